"""Widgets, declarations that change, and the list of problems."""

import json
from types import SimpleNamespace

import bpy
import pytest
from conftest import DECLARATIONS, add, cube, enter, exclude, instance, module, press, row, select


def test_every_kind_of_widget_reaches_the_game(studio):
    studio.write("items/axe.ron", "(weight: 2)")
    foe = cube("Foe")
    sign = cube("Sign")
    for component in ["Sign", "Order", "Waypoint"]:
        add(component)
    text = '"); __import__("os") \\ é'
    row(sign, "Sign", "text").text = text
    row(sign, "Sign", "lit").tick = True
    row(sign, "Sign", "ink_color").rgba = (0.5, 0, 1, 0.25)
    row(sign, "Sign", "turn").numbers[1] = 180
    row(sign, "Sign", "cell").wholes[1] = -4
    row(sign, "Sign", "key").raw = "18446744073709551615"
    row(sign, "Sign", "size").number = 1.5
    row(sign, "Sign", "item").file = "//../scenes/items/axe.ron"
    press("set", "Sign", "pair")
    row(sign, "Sign", "pair", 1).whole = 300
    row(sign, "Order").variant = "Walk"
    press("set", "Order")
    row(sign, "Order", "Walk").numbers[0] = 2
    row(sign, "Order").variant = "Attack"
    for wait in [1, 2, 3]:
        press("add_item", "Waypoint")
        row(sign, "Waypoint", wait - 1, "wait").number = wait
    press("remove", "Waypoint", 1)
    row(sign, "Order", "Attack", "target").target = foe

    baked = studio.world()["Sign"]
    expected = (
        f"(text: {json.dumps(text, ensure_ascii=False)}, lit: true, ink_color: [0.5, 0, 1, 0.25], turn: [0, 1, 0, "
    )
    assert baked["Sign"].startswith(expected)
    assert "cell: [0, -4], key: 18446744073709551615, size: Some(1.5)" in baked["Sign"] and "[0, 255]" in baked["Sign"]
    assert row(sign, "Sign", "item").stored == '"/items/axe.ron"'
    assert "Attack(target: " in baked["Order"]
    assert baked["Waypoint"] == "[(point: [0, 0, 0], wait: 1), (point: [0, 0, 0], wait: 3)]"

    press("remove", "Sign", "size")
    foe.select_set(True)
    press("copy_to_selected", "Sign")
    press("remove", "Sign")
    world = studio.world()
    assert "Sign" not in world["Sign"] and "size: None" in world["Foe"]["Sign"] and "lit: true" in world["Foe"]["Sign"]


def test_a_plugins_component_with_variants_maps_and_nested_fields(studio):
    crate = cube("Crate")
    crate.data.materials.append(bpy.data.materials.new("Oak"))
    add("Collider")
    add("MeshRenderer")
    row(crate, "Collider", "shape").variant = "Sphere"
    press("add_item", "Collider", "layers")
    row(crate, "Collider", "shape", "Sphere", "radius").number = 4
    row(crate, "Collider", "layers", 1).whole = 5
    press("add_item", "MeshRenderer", "named_materials")
    row(crate, "MeshRenderer", "named_materials", 0, "key").text = "Oak"
    row(crate, "MeshRenderer", "named_materials", 0, "value", "color").rgba = (1, 0, 0, 1)
    assert studio.save() == []
    explained = studio.bake("explain", "scenes", "keep", "Level/Crate")
    for expected in ["shape.radius = 4.0", "layers = [0, 5]", "Oak.color = [1.0, 0.0, 0.0]", 'mesh.file = "/keep.glb"']:
        assert expected in explained


def test_values_that_no_longer_fit_are_kept_and_shown_and_come_back(studio):
    crate = cube("Crate")
    for component in ["Health", "Enemy", "Order"]:
        add(component)
    row(crate, "Health", "current").number = 2.5
    row(crate, "Health", "max").number = 7
    row(crate, "Order").variant = "Walk"
    studio.save()

    changed = DECLARATIONS.replace('"current": F32', '"current": U8').replace('"Enemy": (),', "").replace("Walk", "Run")
    studio.write("game.components.ron", changed)
    assert studio.save() == [
        ("Crate", "Health.current is 2.5, which no longer fits, and is left out"),
        ("Crate", "Enemy no longer fits, and is left out"),
        ("Crate", 'Order is "Walk", which no longer fits, and is left out'),
    ]
    assert "max = 7" in studio.bake("explain", "scenes", "keep", "Level/Crate")
    add("Opens")
    bpy.ops.wm.revert_mainfile()
    bpy.ops.subscene.refresh()
    assert "No longer fits: Health.current 2.5" in " ".join(draw("object").labels)

    studio.write("game.components.ron", DECLARATIONS)
    for arguments in ["component Health Life", "field Life.current now", "field Order.Walk Stroll"]:
        studio.bake("rename", "scenes", *arguments.split())
    baked = studio.world()["Crate"]
    assert (baked["Life"], "Enemy" in baked, "Stroll" in baked["Order"]) == ("(now: 2.5, max: 7)", True, True)

    studio.write("game.components.ron", "Components({})")
    bpy.ops.subscene.refresh()
    for component in ["Health", "Enemy", "Order"]:
        press("discard", component)
    assert studio.save() == [] and not bpy.context.object.subscene.rows


def test_the_bakes_errors_are_listed_and_a_click_selects_the_object(studio):
    enter("Kit")
    inner = cube("Inner")
    inner["Health"] = "(curent: 1)"
    exclude("Kit")
    holder = instance("Kit", "Copy", (0, 0, 0))
    ball = cube("Ball")
    add("RigidBody")
    row(ball, "RigidBody", "mass").number = -1
    cube("Fine")
    [(first, error), (second, warning)] = studio.save()
    assert (first, second) == ("Ball", "Copy/Inner") and "mass" in error and "did you mean `current`?" in warning
    assert bpy.context.window_manager.subscene.status == "Exported, with errors"
    for position, expected in enumerate([ball, holder]):
        bpy.ops.subscene.show_problem(position=position)
        assert bpy.context.selected_objects == [expected] and bpy.context.object == expected
    assert "subscene.show_problem" in draw("problems").operators


@pytest.mark.parametrize("how", ["in the viewport", "in the outliner", "into two instances"])
def test_a_reference_that_has_lost_its_object_fails_the_bake(studio, how):
    enter("Kit")
    door = cube("Door")
    enter(None)
    lever = cube("Lever")
    add("Opens")
    row(lever, "Opens", "door").target = door
    assert studio.save() == []
    if how == "in the viewport":
        select(door)
        bpy.ops.object.delete()
    elif how == "in the outliner":
        bpy.data.objects.remove(door)
    else:
        exclude("Kit")
        for name in "AB":
            instance("Kit", name, (0, 0, 0))
    [(owner, message)] = studio.save()
    assert owner == "Lever" and message.startswith("Opens.door: `Door` is")
    studio.bake("check", "scenes", status=1)


def test_custom_properties_need_no_add_on(studio):
    enter("Gate")
    door = cube("Door")
    lever = cube("Lever")
    lever["Opens"] = door
    lever["Enemy"] = True
    lever["Health.max"] = 3
    lever["static"] = True
    exclude("Gate")
    for name in "AB":
        instance("Gate", name, (0, 0, 0))
    baked = studio.world()["B/Lever"]
    assert baked["Opens"] == '(door: "Level/B/Door")' and {"Enemy", "Static"} <= baked.keys()
    assert baked["Health"] == "(current: 100, max: 3)"


def test_a_missing_program_and_broken_declarations_are_explained(studio):
    cube("Crate")
    studio.save()
    studio.write("game.components.ron", "Components({")
    assert "`bake` cannot list the components: error: " in studio.save()[0][1]
    bpy.context.window_manager.subscene.program = "no-such-bake; echo"
    assert "There is no program `no-such-bake; echo`" in studio.save()[0][1]
    assert b"no-such-bake" not in (studio.root / "art/keep.blend").read_bytes()


class Layout:
    """Blender draws no panel without a window. This checks each call against what Blender's own layout takes."""

    def __init__(self):
        self.labels = []
        self.widgets = []
        self.operators = []

    def __getattr__(self, name):
        parameters = bpy.types.UILayout.bl_rna.functions[name].parameters

        def call(*positional, **named):
            assert all(key in parameters for key in named), (name, named)
            assert "icon" not in named or named["icon"] in parameters["icon"].enum_items
            if name == "label":
                self.labels.append(named["text"])
            elif name == "prop":
                self.widgets.append((positional[1], getattr(*positional)))
            elif name == "operator":
                getattr(bpy.ops.subscene, positional[0].split(".")[1]).get_rna_type()
                self.operators.append(positional[0])
                return SimpleNamespace()
            return self

        return call


def draw(panel):
    panel = getattr(bpy.types, f"SUBSCENE_PT_{panel}")
    assert not hasattr(panel, "poll") or panel.poll(bpy.context)
    bases = [base for base in reversed(panel.__mro__) if base.__module__ == module("panels").__name__]
    own = {name: value for base in bases for name, value in vars(base).items() if not name.startswith("__")}
    drawn = type("Drawn", (), {**own, "layout": Layout()})()
    drawn.draw(bpy.context)
    return drawn.layout


def test_every_component_can_be_added_opened_and_drawn(studio):
    enter("Kit")
    crate = cube("Crate")
    crate.data.materials.append(bpy.data.materials.new("Oak"))
    schema = module("project").Current.schema
    for component in schema.components:
        add(component.name)
    for _ in range(2):
        fields = list(module("values").Sheet(schema, crate.subscene.rows).fields())
        for key, kind in [(field.slot.key, field.slot.kind) for field in fields if not field.is_set]:
            if kind in ("list", "map", "struct", "tuple", "enum") and len(key) < 4:
                press("add_item" if kind in ("list", "map") else "set", *key)
    widgets = {name for name, _ in draw("object").widgets}
    assert {
        "tick",
        "whole",
        "number",
        "numbers",
        "wholes",
        "rgb",
        "rgba",
        "variant",
        "file",
        "prefab",
        "target",
    } < widgets
    for panel in ["collection", "mesh", "material"]:
        assert "subscene.add_component" in draw(panel).operators
    assert "subscene.set_up" in draw("level").operators
    assert not any("has a fault" in message for _, message in studio.save())
