"""Where Blender's own exporter goes wrong."""

import bpy
import pytest
from conftest import add, cube, empty, enter, exclude, instance, row, select


def seen_in_blender():
    """Where each mesh is drawn, in the game's axes."""
    drawn = bpy.context.evaluated_depsgraph_get().object_instances
    places = [each.matrix_world.translation.copy() for each in drawn if each.object.type == "MESH"]
    return sorted([round(lane, 2) for lane in (x, z, -y)] for x, y, z in places)


def seen_in_game(world):
    drawn = [entity for entity in world.values() if "MaterialMeshInfo" in entity]
    return sorted([round(lane, 2) for lane in entity["position"]] for entity in drawn)


def lift(item):
    item.keyframe_insert("location", frame=1)
    item.location.z += 5
    item.keyframe_insert("location", frame=20)
    bpy.context.scene.frame_set(1)


@pytest.mark.parametrize("is_animated", [False, True])
def test_instances_with_offsets_and_children_are_where_blender_draws_them(studio, is_animated):
    enter("Gate").instance_offset = (50, 0, 3)
    door = cube("Door", (51, 0, 3))
    if is_animated:
        lift(door)
        add("Animator")
        row(door, "Animator", "clip").text = "DoorAction"
    cube("Knob", (0, 1, 0), door)
    exclude("Gate")
    enter("Room").instance_offset = (0, 7, 0)
    inner = instance("Gate", "Inner", (0, 10, 0))
    inner.rotation_euler.z = 1
    cube("Sign", (0, 0, 1), cube("Post", (2, 0, 1), inner))
    exclude("Room")
    outer = instance("Room", "Outer", (100, 0, 0))
    outer.rotation_euler.x = 0.5
    outer.scale = (2, 2, 2)
    instance("Gate", "Porch", (0, 0, 4)).parent = outer

    world = studio.world()
    assert seen_in_game(world) == seen_in_blender()
    assert world["Outer"]["position"] == pytest.approx([100, 0, 0], abs=1e-3)


def test_what_is_disabled_in_viewports_keeps_its_place_and_its_modifiers(studio):
    wall = cube("Wall", (1, 2, 3))
    wall.modifiers.new("Array", "ARRAY")
    enter("Kit")
    cube("Door", (4, 0, 0))
    exclude("Kit")
    instance("Kit", "Copy", (0, 9, 0))
    shown = studio.world()
    for each in [wall, bpy.data.collections["Kit"]]:
        each.hide_viewport = True
    studio.save()
    bpy.ops.wm.revert_mainfile()
    assert studio.world() == shown and bpy.data.objects["Wall"].hide_viewport


def test_what_cannot_be_exported_is_named(studio):
    outsider = empty("Outsider")
    enter("Kit")
    cube("Stray", parent=outsider)
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for direction in ["INPUT", "OUTPUT"]:
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")
    first, middle, last = map(tree.nodes.new, ["NodeGroupInput", "GeometryNodeGeometryToInstance", "NodeGroupOutput"])
    tree.links.new(first.outputs[0], middle.inputs[0])
    tree.links.new(middle.outputs[0], last.inputs[0])
    cube("Meadow").modifiers.new("Scatter", "NODES").node_group = tree
    exclude("Kit")
    instance("Kit", "Copy", (0, 0, 0))
    bpy.ops.object.light_add(type="AREA")
    stretched = cube("Stretched")
    stretched.scale.y = 4
    turned = cube("Turned")
    turned.rotation_euler.z = 0.7
    select(stretched)
    turned.select_set(True)
    bpy.ops.object.parent_set(keep_transform=True)
    add("Health")
    row(stretched, "Health", "max").number = 7
    stretched["Health.max"] = 8

    said = dict(studio.save())
    assert sorted(said) == ["Area", "Copy", "Copy/Meadow", "Stretched", "Turned"]
    assert "`Stray` is left out" in said["Copy"] and "Realize Instances" in said["Copy/Meadow"]
    assert "distorted" in said["Turned"] and "`Health.max` is left out" in said["Stretched"]
    assert "Meadow" not in bpy.context.scene.collection.objects


def linked_gate(studio):
    studio.start_file("kit.blend")
    enter("Gate")
    door = cube("Door")
    lever = cube("Lever")
    add("Opens")
    row(lever, "Opens", "door").target = door
    bpy.ops.wm.save_mainfile()
    studio.start_file("keep.blend")
    with bpy.data.libraries.load(str(studio.root / "art/kit.blend"), link=True) as (_, wanted):
        wanted.collections = ["Gate"]
    return instance("Gate", "A", (0, 0, 0))


def test_a_library_override_opens_its_own_door(studio):
    first = linked_gate(studio)
    instance("Gate", "B", (9, 0, 0))
    select(first)
    bpy.ops.object.make_override_library()
    studio.save()
    bpy.ops.wm.revert_mainfile()
    assert studio.world()["Lever"]["Opens"] == '(door: "Level/Door")'


def test_a_level_that_has_lost_a_linked_file_is_not_exported(studio):
    linked_gate(studio)
    studio.save()
    exported = (studio.scenes / "keep.glb").read_bytes()
    (studio.root / "art/kit.blend").unlink()
    bpy.ops.wm.revert_mainfile()
    assert "`Gate` is missing from" in studio.save()[0][1]
    assert (studio.scenes / "keep.glb").read_bytes() == exported


def test_a_renamed_file_is_the_same_level_and_an_appended_object_has_no_past(studio):
    studio.start_file("kit.blend")
    gate = cube("Door")
    bpy.ops.wm.save_mainfile()
    gate.name = "Gate"
    bpy.ops.wm.save_mainfile()
    studio.start_file("keep.blend")
    cube("Door")
    studio.save()
    bpy.ops.wm.open_mainfile(filepath=str((studio.root / "art/keep.blend").rename(studio.root / "art/castle.blend")))
    bpy.ops.wm.append(directory=str(studio.root / "art/kit.blend/Object"), filename="Gate")
    assert "FormerPaths" not in studio.world()["Gate"]
