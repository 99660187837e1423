//! The viewer's actions. `viewer/tests/dragging.rs` does them with a mouse.

use subscene_baking::editing::{Change, Placed, Posing, Refusal};
use subscene_runtime::glam::{DQuat, DVec3};
use subscene_runtime::prelude::*;

use super::*;

/// The scene's text after an action, which must bake, and which must then be undone.
#[track_caller]
fn after(
    scratch: &Scratch,
    path: &str,
    action: impl FnOnce(&mut Workspace, &Placed) -> Result<Change, Refusal>,
) -> (String, Loaded) {
    let before = scratch.sources();
    let mut workspace = scratch.workspace();
    let placed = workspace.placed(&file("main.subscene.ron"), path).unwrap();
    let change = action(&mut workspace, &placed).unwrap_or_else(|refusal| panic!("{refusal}"));
    workspace.write(&change).unwrap();
    let result = (scratch.read("main.subscene.ron"), Loaded::from(&scratch.project()));
    workspace.write(&change.inverse()).unwrap();
    assert!(scratch.sources() == before);
    result
}

#[test]
fn a_pose_changes_the_least_text_that_it_can() {
    let scratch = village();
    let up = Posing::Position(DVec3::new(9.0, 0.1 + 0.2, 0.0));
    let turned = Posing::Rotation(DQuat::from_rotation_y(-120f64.to_radians()));
    for (path, posing, old, new) in [
        ("Mill", up, "(9, 0, 0)", "(9, 0.3, 0)"),
        ("Mill", turned, "(9, 0, 0)", "(9, 0, 0), rotation: (0, -120, 0)"),
        ("Keep", Posing::Scale(DVec3::splat(2.0)), "\"Keep\",", "\"Keep\", scale: 2,"),
        ("Mühle/Roof/Sails", up, "\": (components", "\": (position: (9, 0.3, 0), components"),
        ("Mühle/Roof", up, "9)]),\n", "9)]),\n        \"Roof\": (position: (9, 0.3, 0)),\n"),
        ("Mill/Roof/Vane", up, "(9, 0, 0)", "(9, 0, 0), overrides: { \"Roof/Vane\": (position: (9, 0.3, 0)) }"),
        (
            "Arm/Rig",
            Posing::Scale(DVec3::new(1.0, 2.0, 1.0)),
            "\"Raise\")]",
            "\"Raise\")], overrides: { \"Rig\": (scale: (1, 2, 1)) }",
        ),
    ] {
        assert_eq!(
            after(&scratch, path, |workspace, placed| workspace.pose(placed, posing)).0,
            MAIN.replacen(old, new, 1)
        );
    }
    let objects = "(name: \"A\", position: Vec3(9.000, /* up */ 0, 0x0), rotation: (0, 240.0, 5))";
    scratch.write("main.subscene.ron", scene(objects));
    for (posing, old, new) in [(up, "*/ 0", "*/ 0.3"), (turned, "5)", "0)")] {
        assert_eq!(
            after(&scratch, "A", |workspace, placed| workspace.pose(placed, posing)).0,
            scene(&objects.replace(old, new))
        );
    }
}

#[test]
fn a_selection_knows_its_source_and_its_instance() {
    let scratch = village();
    let placed = scratch.workspace().placed(&file("main.subscene.ron"), "Mill/Roof/Vane+1").unwrap();
    assert_eq!(placed.stops, ["Mill", "Mill/Roof", "Mill/Roof/Vane"]);
    assert_eq!(placed.components, ["Tower", "Follow"]);
    assert!(placed.source.to_string().ends_with("mill.prefab.ron:5:16"));
    assert_eq!(placed.parent_to_world.translation, DVec3::new(9.0, 3.0, 0.0));
}

#[test]
fn placing_and_deleting() {
    let scratch = village();
    let place = |workspace: &mut Workspace, at: &Placed| {
        Ok(workspace.place(&at.scene, &file("props/mill.prefab.ron"), DVec3::X)?.0)
    };
    let added = "    (name: \"Mill 2\", prefab: \"props/mill.prefab.ron\", position: (1, 0, 0)),\n";
    assert_eq!(after(&scratch, "Keep", place).0, MAIN.replace("\n])", &format!("\n{added}])")));

    let without_keep: String = MAIN.split_inclusive('\n').filter(|line| !line.contains("\"Keep\"")).collect();
    assert_eq!(after(&scratch, "Keep", Workspace::delete).0, without_keep);
    assert_contains(&after(&scratch, "Mill/Roof", Workspace::delete).0, "overrides: { \"Roof\": (delete: true) }");
}

#[test]
fn a_copy_refers_to_its_own_parts_and_has_no_past() {
    let scratch = village();
    let duplicate = |workspace: &mut Workspace, placed: &Placed| Ok(workspace.duplicate(placed)?.0);
    let (_, game) = after(&scratch, "Mill/Roof", duplicate);
    assert_eq!(game.get::<Follow>("Mill/Roof 2/Vane").target, game.at("Mill/Roof 2/Sails"));
    assert_eq!(game.get::<Follow>("Mill/Roof 2/Sails").target, game.at("Mill/Roof 2/Vane"));
    let (_, game) = after(&scratch, "Mill/Roof/Vane", duplicate);
    assert_eq!(game.get::<Follow>("Mill/Roof/Vane 2").target, game.at("Mill/Roof/Sails"));

    let gate = r#"(
        name: "Gate 7",
        was: "Door", // Before the siege.
        children: [(name: "Lever", components: [Follow(target: Object("Gate 7"))])],
    )"#;
    scratch.write("main.subscene.ron", format!("Subscene(objects: [\n    {gate},\n])"));
    let copy = gate.replace("Gate 7", "Gate 2").replace("        was: \"Door\", // Before the siege.\n", "");
    assert_eq!(after(&scratch, "Gate 7", duplicate).0, format!("Subscene(objects: [\n    {gate},\n    {copy},\n])"));

    scratch.write("house.glb", models::house().to_glb());
    let objects = r#"(name: "H", prefab: "house.glb"), (name: "Map", components: [TileMap(rows: [" a"], legend: { 'a': "props/mill.prefab.ron" })])"#;
    scratch.write("main.subscene.ron", scene(objects));
    assert_contains(
        &after(&scratch, "H/House/Door", duplicate).0,
        "children: [(name: \"Door 2\", prefab: \"house.glb#Door\", overrides: { \"Door\": (rotation: (0, 0, 0), scale: 1) }, position: ",
    );
    assert_eq!(
        after(&scratch, "Map/1,0", duplicate).1.get::<LocalToWorld>("Map/1,0 2/Roof/Sails").position(),
        Vec3::new(1.0, 3.0, 0.0)
    );
}

#[test]
fn an_action_that_would_break_or_lose_something_is_refused() {
    let scratch = village();
    let mut workspace = scratch.workspace();
    let main = file("main.subscene.ron");
    let mut refusal = |path: &str, action: fn(&mut Workspace, &Placed) -> Result<Change, Refusal>| {
        let placed = workspace.placed(&main, path).unwrap();
        action(&mut workspace, &placed).unwrap_err().to_string()
    };
    assert_contains(refusal("Mill", Workspace::delete), "the path at main.subscene.ron:8:");
    assert_contains(refusal("Mill/Roof/Vane", Workspace::delete), "the path at props/mill.prefab.ron:4:");
    assert_contains(
        refusal("Mühle/Roof", |workspace, placed| Ok(workspace.duplicate(placed)?.0)),
        "would lack the override",
    );

    scratch.write(
        "main.subscene.ron",
        scene(r##"(), (position: (1, 0, 0)), (position: (2, 0, 0)), (name: "A", look_at: Object("#1"))"##),
    );
    assert_contains(refusal("#0", Workspace::delete), "needs this object");
    assert_contains(
        refusal("A", |workspace, placed| workspace.pose(placed, Posing::Rotation(DQuat::IDENTITY))),
        "`look_at`",
    );

    let placed = workspace.placed(&main, "#2").unwrap();
    scratch.write("main.subscene.ron", scene("(), (), (), ()"));
    assert_contains(workspace.delete(&placed).unwrap_err().to_string(), "has changed meanwhile");
    scratch.write("main.subscene.ron", scene("() ()"));
    assert_contains(workspace.delete(&placed).unwrap_err().to_string(), "has syntax errors");
}
