//! What an `Animator` makes of a model's objects, and what it says of slips.

use serde_json::json;
use subscene_animation::{Animator, FollowsJoint, Player};
use subscene_baking::Project;
use subscene_runtime::prelude::*;

use super::models::*;
use super::{Stage, animated, with_model};
use crate::gltf::with_files;
use crate::support::*;

fn paths(stage: &Stage) -> Vec<String> {
    stage.game.state().into_keys().collect()
}

/// The arm as `M`, with these overrides, beside these objects.
fn arm_with(overrides: &str, others: &str) -> Project {
    with_model(
        &arm(),
        &format!(r#"(name: "M", prefab: "m.glb", components: [Animator], overrides: {{ {overrides} }}), {others}"#),
    )
}

const HAND_PATH: &str = "M/Rig/Shoulder/Elbow/Hand";

#[test]
fn a_skeleton_is_one_entity_and_a_model_with_no_animator_keeps_all_of_its() {
    assert_eq!(paths(&Stage::new(&animated(&arm(), ""))), ["M", "M/Rig/Skin"]);
    let still = with_model(&arm(), r#"(prefab: "m.glb"), (prefab: "m.glb")"#);
    assert_eq!(Loaded::from(&still).world.len(), 12);
    let warnings = diagnostics(&still);
    assert_eq!(warnings.matches("warning[gltf-animation-skipped]").count(), 1, "{warnings}");
    assert_contains(warnings, "give the placed model an `Animator`");
}

#[test]
fn only_a_joint_that_something_wants_is_an_entity_and_it_follows() {
    let watcher = format!(r#"(name: "W", components: [Follow(target: Object("{HAND_PATH}"))])"#);
    for (overrides, others) in [
        ("", &*watcher),
        (r#""Rig/Shoulder/Elbow/Hand": (components: [Health])"#, ""),
        (r#""Rig/Shoulder/Elbow/Hand": (usage: [Renderable])"#, ""),
        (r#""Rig/Shoulder/Elbow/Hand": (children: [(name: "Sword", usage: [Renderable])])"#, ""),
    ] {
        let project = arm_with(overrides, others);
        assert_near(Loaded::from(&project).get::<LocalTransform>(HAND_PATH).position, (2.0, 0.0, 0.0), 0.0);
        let mut stage = Stage::new(&project);
        assert_eq!(stage.game.world.read::<&FollowsJoint>().unwrap().count(), 1, "{:?}", paths(&stage));
        assert_eq!(stage.game.get::<Parent>(HAND_PATH).entity, stage.game.at("M"));
        assert_near(stage.show("Raise", 1.0).position(HAND_PATH), (0.0, 2.0, 0.0), 1e-3);
    }
}

#[test]
fn a_sword_keeps_up_in_the_same_frame_through_stretch_and_in_world_space() {
    let mut model = arm();
    model.ramp("Raise", SHOULDER, "scale", &[1.0; 3], &[3.0, 1.0, 1.0]);
    let objects = r#"(name: "M", position: (0, 0, 5), prefab: "m.glb", components: [Animator], overrides: {
        "Rig/Shoulder/Elbow": (usage: [Dynamic, WorldSpace]),
        "Rig/Shoulder/Elbow/Hand": (children: [(name: "Sword", position: (1, 1, 0), usage: [Renderable])]),
    })"#;
    let mut stage = Stage::new(&with_model(&model, objects));
    stage.show("Raise", 1.0);
    assert_near(stage.position(&format!("{HAND_PATH}/Sword")), (-1.0, 9.0, 5.0), 1e-3);
    assert_near(stage.position("M/Rig/Shoulder/Elbow"), (0.0, 3.0, 5.0), 1e-3);
}

#[test]
fn a_game_makes_a_socket() {
    let mut stage = Stage::new(&animated(&arm(), ""));
    let animator = stage.game.at("M");
    let socket = Player::socket(&mut stage.game.world, animator, "Hand").unwrap();
    assert_near(
        stage.show("Bend", 1.0).game.world.get::<LocalToWorld>(socket).unwrap().position(),
        (1.0, 1.0, 0.0),
        1e-3,
    );
    assert_contains(
        Player::socket(&mut stage.game.world, animator, "hand").unwrap_err(),
        "no joint `hand`; it has `Hand`",
    );
}

#[test]
fn a_door_opens_wherever_the_animator_is_and_however_it_is_placed() {
    let on_door = r#"overrides: { "House/Door": (components: [Animator(clip: "Open", looping: false, time: 1)]) }"#;
    let on_root = r#"components: [Animator(clip: "Open", looping: false, time: 1)]"#;
    let with_body = on_door.replace("[Anim", "[RigidBody(kinematic: true), Collider(shape: Box()), Anim");
    for (fields, knob, expected) in [
        (format!(r#"prefab: "m.glb", {on_root}"#), "M/House/Door/Knob", (5.0, 0.0, 9.0)),
        (format!(r#"prefab: "m.glb", {on_door}"#), "M/House/Door/Knob", (5.0, 0.0, 9.0)),
        (format!(r#"prefab: "m.glb", {with_body}"#), "M/House/Door/Knob", (5.0, 0.0, 9.0)),
        (format!(r#"prefab: "m.glb#Door", {on_root}"#), "M/Door/Knob", (0.0, 0.0, 9.0)),
        (
            format!(r#"prefab: "m.glb", {on_root}, overrides: {{ "House/Door": (position: (0, 4, 0)) }}"#),
            "M/House/Door/Knob",
            (2.0, 4.0, 9.0),
        ),
    ] {
        let stage = Stage::new(&with_model(&house(), &format!(r#"(name: "M", position: (0, 0, 10), {fields})"#)));
        assert!(stage.position(knob).abs_diff_eq(expected.into(), 1e-3), "{fields}: {}", stage.position(knob));
        assert_eq!(stage.corners().len(), 3);
    }
}

#[test]
fn a_door_at_rest_is_not_marked_as_moved() {
    fn count(moved: Query<(), Changed<LocalTransform>>, mut total: ResMut<usize>) {
        *total = moved.count();
    }
    let mut stage = Stage::new(&animated(&house(), r#"clip: "Open", looping: false"#));
    stage.game.world.insert_resource(0usize);
    stage.schedule.add(Group::PRESENTATION, count);
    assert!(*stage.step(0.5).step(0.6).game.world.resource::<usize>().unwrap() > 0);
    assert_eq!(*stage.step(0.1).game.world.resource::<usize>().unwrap(), 0);
}

#[test]
fn an_override_of_a_joint_is_what_its_clips_play_from() {
    let mut stage = Stage::new(&arm_with(r#""Rig": (scale: 2), "Rig/Shoulder/Elbow": (position: (1, 0, 3))"#, ""));
    stage.show("Bend", 1.0).assert_corners(&[[0.0, 0.0, 2.0], [2.0, 0.0, 6.0], [2.0, 2.0, 6.0]]);
    assert_contains(
        diagnostics(&arm_with(r#""Rig/Skin": (position: (1, 0, 0))"#, "")),
        "warning[skin-not-moved]: `Skin` is moved",
    );
}

/// The arm's joints in another order, with no mesh and one more joint.
fn library() -> Model {
    let mut model = Model::new(json!([
        { "name": "Elbow", "translation": [1, 0, 0] },
        { "name": "Shoulder", "children": [0] },
        { "name": "Tail" },
    ]));
    model.ramp("Take", 0, "rotation", &turned_about_z(0.0), &turned_about_z(-90.0));
    model
}

fn with_library(library: &Model, fields: &str) -> Project {
    let objects = format!(r#"(name: "M", prefab: "m.glb", components: [Animator({fields})])"#);
    with_files(&objects, [("m.glb", arm().to_glb()), ("moves.glb", library.to_glb())])
}

#[test]
fn a_clip_from_another_file_plays_on_joints_of_the_same_names() {
    for (fields, name) in
        [(r#"libraries: ["moves.glb"]"#, "Take"), (r#"clips: { "Drop": (file: "moves.glb") }"#, "Drop")]
    {
        let mut stage = Stage::new(&with_library(&library(), fields));
        stage.show(name, 1.0).assert_corners(&[[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [1.0, -1.0, 0.0]]);
    }
    let mut model = library();
    model.ramp("Take", 2, "scale", &[1.0; 3], &[2.0; 3]);
    model.ramp("Bend", 0, "scale", &[1.0; 3], &[2.0; 3]);
    let warnings = diagnostics(&with_library(&model, r#"libraries: ["moves.glb"]"#));
    assert_contains(
        &warnings,
        "warning[clip-joints-missing]: clips of `moves.glb` move joints or morph targets that this model lacks: `Tail`",
    );
    assert_contains(&warnings, "warning[clip-hidden]: the clip `Bend` of `moves.glb` is hidden");
    model.json["nodes"][0]["name"] = "rig:Elbow".into();
    assert_contains(
        diagnostics(&with_library(&model, r#"libraries: ["moves.glb"]"#)),
        "its joints have other names, such as `rig:Elbow`",
    );
}

#[test]
fn a_clip_is_stored_once_for_all_the_models_and_trims_that_use_it() {
    let mut other = still_arm();
    other.json["nodes"][HAND]["translation"] = json!([4, 0, 0]);
    let objects = r#"(name: "M", prefab: "m.glb", components: [Animator(clips: { "Half": (from: "Bend", end: 0.5) })]),
        (name: "Other", prefab: "other.glb", components: [Animator(libraries: ["m.glb"])])"#;
    let stage = Stage::new(&with_files(objects, [("m.glb", arm().to_glb()), ("other.glb", other.to_glb())]));
    let clip = |path, name| stage.game.world.blob(stage.game.get::<Animator>(path).rig).unwrap().clip(name).unwrap();
    assert_eq!([clip("M", "Half"), clip("Other", "Bend")], [clip("M", "Bend"); 2]);
    assert_ne!(clip("M", "Raise"), clip("M", "Bend"));
}

#[test]
fn clips_with_no_name_one_name_or_accents_can_all_be_played() {
    let mut model = arm();
    model.ramp("E\u{301}lan", HAND, "scale", &[1.0; 3], &[2.0; 3]);
    for (clip, name) in ["", "Same", "Same"].into_iter().enumerate() {
        model.json["animations"][clip]["name"] = name.into();
    }
    for name in ["Clip", "Same", "Same (2)", "\u{c9}lan", "E\u{301}lan"] {
        assert_eq!(diagnostics(&animated(&model, &format!("clip: \"{name}\""))), "");
    }
}

#[test]
fn a_projects_own_animator_component_still_bakes() {
    let files = [("own.components.ron", br#"Components({ "Animator": (fields: { "state": U8 }) })"#.to_vec())];
    let loaded = Loaded::from(&with_files(r#"(name: "A", components: [Animator(state: 3)])"#, files));
    assert_contains(loaded.world.describe(loaded.at("A")).unwrap(), "Animator(state: 3)");
}

#[test]
fn slips_are_shown_where_they_were_written() {
    let mut shown = String::new();
    for fields in [
        r#"clip: "Rase""#,
        r#"clip: "Raise", only: ["Bend"]"#,
        r#"only: ["Bnd"]"#,
        r#"time: 2"#,
        r#"clip: "Raise", looping: false, time: 2"#,
        r#"clips: { "Wlak": (looping: false) }"#,
        r#"clips: { "Half": (from: "Raise", end: 30) }"#,
        r#"clips: { "Raise": (start: 0.6, end: 0.5) }"#,
        r#"clips: { "Raise": (start: 0.5, events: [(time: 0.7, name: "Hit")]) }"#,
        r#"clips: { "Raise": (events: [(time: 0, name: "a name of far more than thirty-two bytes")]) }"#,
        r#"clips: { "Raise": (relative_to: "bend") }"#,
        r#"clips: { "Raise": (loop: false) }"#,
        r#"libraries: ["none.glb"]"#,
        r#"layers: [(name: "Top", mask: { "Elbw": 1 })]"#,
        r#"layers: [(name: "Top"), (name: "Top")]"#,
        r#"layers: [(name: "Top", clip: "Bent")]"#,
        r#"root_motion: (joint: "Hips")"#,
    ] {
        let objects = format!("(prefab: \"m.glb\", components: [\nAnimator({fields})\n])");
        shown += &diagnostics(&with_model(&arm(), &objects));
    }
    shown += &diagnostics(&with_model(&arm(), "(components: [Animator], children: [])"));
    shown += &diagnostics(&with_model(&arm(), r#"(prefab: "m.glb#Skin", components: [Animator])"#));
    shown += &diagnostics(&with_model(&house(), r#"(prefab: "m.glb#Door", components: [Animator(clip: "Turn")])"#));
    shown += &diagnostics(&with_model(
        &arm(),
        r#"(prefab: "m.glb", overrides: { "Rig/Shoulder": (components: [Animator]) })"#,
    ));
    insta::assert_snapshot!(shown);
}

#[test]
fn what_would_do_nothing_is_reported() {
    let villager = std::fs::read(repository().join("scenes/town/villager.glb")).unwrap();
    let said = |fields: &str, animator: &str| {
        let object = format!(r#"(prefab: "v.glb", {fields} components: [Animator({animator})])"#);
        diagnostics(&crate::gltf::with_files(&object, [("v.glb", villager.clone())]))
    };
    let hat =
        r#"overrides: { "Hips/Spine/Head": (children: [(name: "Hat", static: true, components: [MeshRenderer])]) },"#;
    for (fields, animator, message) in [
        (hat, "", "`Hat` is static, so it will not follow its joint"),
        (r#"overrides: { "Hips/Spine/Head": (delete: true) },"#, "", "`Head` is deleted, but it still moves its skin"),
        ("", r#"root_motion: (joint: "Body")"#, "no clip moves `Body`"),
        ("", r#"clips: { "Wave": (relative_to: "Idle", additive: false) }"#, "is additive"),
        ("", r#"clips: { "A": (from: "Wave"), "B": (from: "A") }"#, "`A` is made in `clips` too"),
        ("", r#"clip: "Id""#, "`Idle`"),
    ] {
        assert_contains(said(fields, animator), message);
    }
    assert_eq!(said("static: true,", r#"clip: "Idle""#), "");
    let scratch = Scratch::new();
    scratch.write("v.glb", &villager);
    let (listing, _) = scratch.bake("inspect scenes/v.glb", 0);
    assert!(listing.lines().any(|line| line.contains("\"Walk\"") && line.ends_with(", 1.000 s")), "{listing}");
}

#[test]
fn a_node_that_stands_for_another_model_has_that_ones_clips() {
    let extras = serde_json::json!({ "prefab": "m.glb", "Animator": true });
    let level = Model::new(serde_json::json!([{ "name": "Guard", "extras": extras }]));
    let files = [("m.glb", arm().to_glb()), ("level.glb", level.to_glb())];
    let project = crate::gltf::with_files(r#"(name: "Level", prefab: "level.glb")"#, files);
    assert_eq!(diagnostics(&project), "");
    let mut loaded = Loaded::from(&project);
    let guard = loaded.at("Level/Guard");
    Player::socket(&mut loaded.world, guard, "Hand").unwrap();
}
