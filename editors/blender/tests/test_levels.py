"""Building a level, and seeing it in a game."""

import shutil

import bpy
import pytest
from conftest import add, cube, empty, enter, exclude, instance, look, module, row, select


def gates():
    enter("Gate")
    door = cube("Door", (1, 0, 0))
    add("Health")
    lever = cube("Lever", (3, 0, 0))
    add("Opens")
    row(lever, "Opens", "door").target = door
    exclude("Gate")
    instance("Gate", "East", (10, 0, 0))
    instance("Gate", "West", (-10, 0, 0))
    return door


def test_each_lever_opens_its_own_door_which_stays_one_entity_when_it_is_renamed_and_moved(studio):
    door = gates()
    assert studio.save() == []
    game = studio.play()
    before = look(game)
    assert sorted(before) == ["East", "East/Door", "East/Lever", "Level", "West", "West/Door", "West/Lever"]
    shutil.copytree(studio.root / "baked", studio.root / "shipped")

    door.name = "Tür"
    door.location.z = 5
    assert studio.save() == []
    after = look(game, until=lambda world: "East/Tür" in world)
    for gate, x in [("East", 11), ("West", -9)]:
        assert before[f"{gate}/Lever"]["Opens"] == f'(door: "Level/{gate}/Door")'
        assert after[f"{gate}/Lever"]["Opens"] == f'(door: "Level/{gate}/Tür")'
        assert after[f"{gate}/Tür"]["entity"] == before[f"{gate}/Door"]["entity"]
        assert (before[f"{gate}/Door"]["position"], after[f"{gate}/Tür"]["position"]) == ([x, 0, 0], [x, 5, 0])
    studio.bake("diff", "shipped", "baked")


def test_an_override_follows_a_renamed_object_and_the_designer_is_told(studio):
    door = gates()
    override = '{ "East/Door": (components: [Health(max: 7)]) }'
    studio.write(
        "keep.subscene.ron", f'Subscene(objects: [(name: "Level", prefab: "keep.glb", overrides: {override})])'
    )
    assert studio.save() == []
    door.name = "Hatch"
    [(_, message)] = studio.save()
    assert "keep.subscene.ron:1: the model's node `Door` is now called `Hatch`" in message
    assert "max = 7" in studio.bake("explain", "scenes", "keep", "Level/East/Hatch")


def test_entities_and_saves_follow_every_kind_of_rename(studio):
    tower = cube("Tower")
    chest = cube("Chest", parent=tower)
    other = cube("Other")
    studio.save()
    game = studio.play()
    first = look(game)
    entities = {chest: first["Tower/Chest"]["entity"], other: first["Other"]["entity"]}

    def duplicate():
        select(chest)
        bpy.ops.object.duplicate()
        chest.name = "Box/1"

    def swap():
        tower.name, other.name, tower.name = "-", "Keep", "Other"

    steps = [
        (duplicate, "Tower/Box_1", "Other"),
        (lambda: (setattr(tower, "name", "Keep"), setattr(chest, "name", "Trunk")), "Keep/Trunk", "Other"),
        (lambda: setattr(chest, "parent", other), "Other/Trunk", "Other"),
        (swap, "Keep/Trunk", "Keep"),
    ]
    for number, (step, of_chest, of_other) in enumerate(steps):
        shutil.copytree(studio.root / "baked", studio.root / f"shipped{number}")
        step()
        assert studio.save() == []
        world = look(game, until=lambda world, path=of_chest: path in world)
        assert (world[of_chest]["entity"], world[of_other]["entity"]) == (entities[chest], entities[other])
        for earlier in range(number + 1):
            studio.bake("diff", f"shipped{earlier}", "baked")

    bpy.ops.subscene.forget_former_names()
    assert all("FormerPaths" not in entity for entity in studio.world().values())


def test_the_switches_of_objects_and_collections(studio):
    scenery = enter("Scenery")
    scenery.subscene.is_static = True
    add("Enemy", "COLLECTION")
    rock = cube("Rock").subscene
    rock.collider = "ConvexHull"
    rock.section = "NUMBER"
    rock.section_number = 2
    enter(None)
    glass = cube("Glass").subscene
    glass.casts_shadows = False
    glass.is_active = False
    wall = cube("Wall")
    wall.subscene.collider = "TriangleMesh"
    wall.subscene.is_linked = True
    wall.hide_render = True
    cube("Closed eye").hide_set(True)
    bpy.ops.object.light_add(type="POINT")
    bpy.context.object.subscene.light_casts_shadows = True
    bpy.ops.object.camera_add()

    world = studio.world()
    assert {"Static", "Enemy", "PhysicsCollider"} <= world["Rock"].keys() and "Static" not in world["Glass"]
    assert "section = 2" in studio.bake("explain", "scenes", "keep", "Level/Rock")
    assert "Disabled" in world["Glass"] and "casts_shadows: false" in str(world["Glass"])
    assert {"DisableRendering", "PhysicsCollider", "LinkedEntityGroup"} <= world["Wall"].keys()
    assert "DisableRendering" not in world["Closed eye"] and "Camera" in world["Camera"]
    assert "casts_shadows: true" in world["Point"]["Light"]


def test_an_objects_values_go_over_its_meshs_its_materials_and_its_collections(studio):
    kit = enter("Kit")
    add("Health", "COLLECTION")
    add("Opens", "COLLECTION")
    row(kit, "Health", "max").number = 50
    crate = cube("Crate")
    row(kit, "Opens", "door").target = crate
    crate.data.materials.append(bpy.data.materials.new("Oak"))
    for holder, owner, field, value in [("MATERIAL", crate.active_material, "max", 1), ("MESH", crate.data, "max", 2)]:
        add("Health", holder)
        row(owner, "Health", field).number = value
    add("Health")
    row(crate, "Health", "current").number = 0.1
    crate.modifiers.new("Bevel", "BEVEL")
    exclude("Kit")
    first = instance("Kit", "A", (0, 0, 0))
    add("Health")
    row(first, "Health", "current").number = 3
    cube("Crate on top", parent=first)

    world = studio.world()
    assert world["A"]["Health"] == "(current: 3, max: 50)" and world["A"]["Opens"] == '(door: "Level/A/Crate")'
    assert world["A/Crate"]["Health"] == "(current: 0.1, max: 2)" and "Health" not in world["A/Crate on top"]


def test_an_empty_stands_for_a_prefab_which_may_then_move(studio):
    orc = empty("Orc", (1, 2, 3))
    orc.subscene.prefab = "/orc.prefab.ron"
    add("Health")
    row(orc, "Health", "current").number = 9
    spawner = empty("Spawner")
    add("Opens")
    row(spawner, "Opens", "door").prefab = "/orc.prefab.ron"
    world = studio.world()
    assert (world["Orc"]["Health"], world["Orc"]["position"]) == ("(current: 9, max: 30)", [1, 3, -2])
    assert world["Orc"]["LocalToWorld"].startswith("(matrix: [2, 0, 0")

    studio.bake("mv", "scenes", "orc.prefab.ron", "units/grunt.prefab.ron")
    studio.bake("check", "scenes", "--deny-warnings")
    assert studio.world()["Spawner"]["Opens"] == '(door: "units/grunt.prefab.ron")'
    assert row(spawner, "Opens", "door").prefab == "/units/grunt.prefab.ron"


def test_a_collection_that_is_linked_from_another_file_brings_its_components_and_its_past(studio):
    studio.start_file("kit.blend")
    gates()
    bpy.ops.wm.save_mainfile()
    bpy.data.objects["Door"].name = "Hatch"
    bpy.ops.wm.save_mainfile()
    studio.start_file("keep.blend")
    bpy.ops.wm.link(directory=str(studio.root / "art/kit.blend/Collection"), filename="Gate", instance_collections=True)
    cube("Hatch")
    world = studio.world()
    assert world["Gate/Lever"]["Opens"] == '(door: "Level/Gate/Hatch")' and "FormerPaths" in world["Gate/Hatch"]


def test_an_object_may_hang_on_a_bone_and_a_save_leaves_the_mode_as_it_was(studio):
    bpy.ops.object.armature_add()
    rig = bpy.context.object
    sword = cube("Sword", parent=rig)
    sword.parent_type = "BONE"
    sword.parent_bone = "Bone"
    lever = cube("Lever")
    add("Opens")
    row(lever, "Opens", "door").target = sword
    studio.write("project.settings.ron", 'Settings(allow: ["gltf-animation-skipped"])')
    studio.save()
    bpy.ops.object.mode_set(mode="EDIT")
    assert studio.world()["Lever"]["Opens"] == '(door: "Level/Armature/Bone/Sword")'
    assert lever.mode == "EDIT"


def test_an_export_from_the_file_menu_has_the_components_too(studio):
    cube("Crate")
    add("Enemy")
    studio.save()
    bpy.ops.export_scene.gltf(filepath=str(studio.scenes / "keep.glb"))
    assert "Enemy" in studio.bake("explain", "scenes", "keep", "Level/Crate")


def test_nothing_is_overwritten_that_is_not_this_levels_own(studio):
    cube("Crate")
    studio.write("keep.glb", "A model.")
    with pytest.raises(RuntimeError, match="was not exported by this add-on"):
        bpy.ops.subscene.set_up()
    level = bpy.context.scene.subscene_level
    level.output = "../outside"
    with pytest.raises(RuntimeError, match="is not in the scenes folder"):
        bpy.ops.subscene.set_up()
    level.output = "levels/one"
    assert studio.save() == []
    exported = (studio.scenes / "levels/one.glb").read_bytes()

    cube("More")
    bpy.ops.wm.save_as_mainfile(filepath=str(studio.root / "art/backup.blend"), copy=True)
    bpy.ops.wm.save_as_mainfile(filepath=str(studio.root / "art/second.blend"))
    assert "is the export of `keep.blend`" in studio.save()[0][1]
    assert (studio.scenes / "levels/one.glb").read_bytes() == exported
    assert sorted(path.name for path in (studio.scenes / "levels").iterdir()) == ["one.glb", "one.subscene.ron"]


def test_a_fault_in_the_add_on_leaves_the_last_export(studio, monkeypatch):
    cube("Crate")
    studio.save()
    exported = (studio.scenes / "keep.glb").read_bytes()
    cube("More")
    monkeypatch.setattr(module("nodes").Level, "describe", None)
    assert "Not exported" in studio.save()[0][1]
    assert (studio.scenes / "keep.glb").read_bytes() == exported
