//! Animators in the middle of a fade, through copies, saves, snapshots, live link and edits.

use subscene_animation::{Playback, Player};
use subscene_runtime::prelude::*;
use subscene_runtime::scene::Save;

use super::Stage;
use super::models::*;
use crate::support::*;

const WALKER: &str = r#"(name: "M", section: 1, linked: true, prefab: "m.glb", components: [Animator(clip: "Walk", root_motion: (joint: "Shoulder"))],
    overrides: { "Rig/Shoulder/Elbow/Hand": (children: [(name: "Sword", scale: 0.1, components: [MeshRenderer])]) })"#;

fn scratch(objects: &str) -> Scratch {
    let scratch = Scratch::with_scene(objects);
    scratch.write("m.glb", arm().to_glb());
    scratch
}

fn in_mid_fade(library: &Library) -> Stage {
    let mut stage = Stage::of(Loaded::new(library, "main"));
    stage.step(0.3).player().cross_fade("Raise", 1.0).unwrap();
    stage.step(0.4);
    stage
}

fn corners(stage: &Stage) -> Vec<[f32; 3]> {
    stage.corners().into_iter().map(Into::into).collect()
}

#[test]
fn a_snapshot_a_save_and_a_section_that_is_kept_all_go_on_from_where_they_were() {
    let scratch = scratch(WALKER);
    let library = scratch.build();
    let mut stage = in_mid_fade(&library);
    let snapshot = stage.game.world.snapshot().unwrap();
    let bytes = stage.game.world.save().unwrap().to_bytes().unwrap();
    let expected = corners(stage.step(0.2));

    stage.step(5.0).game.world.restore(&snapshot).unwrap();
    assert_eq!(corners(stage.step(0.2)), expected);

    let mut resumed = Stage::of(Loaded::new(&library, "main"));
    assert_eq!(resumed.game.world.resume(&Save::from_bytes(&bytes).unwrap(), &library).unwrap().losses, []);
    resumed.step(0.2).assert_corners(&expected);

    let mut streamed = in_mid_fade(&library);
    let scene = streamed.game.scene;
    streamed.game.world.keep_state(scene).unwrap();
    streamed.game.world.unload_section(scene, 1).unwrap();
    assert_eq!(streamed.step(9.0).corners(), []);
    streamed.game.world.load_section(scene, 1).unwrap();
    streamed.step(0.2).assert_corners(&expected);
}

#[test]
fn a_save_survives_a_patch_that_reorders_clips_and_says_when_one_is_gone() {
    let scratch = scratch(WALKER);
    let mut stage = in_mid_fade(&scratch.build());
    let save = Save::from_bytes(&stage.game.world.save().unwrap().to_bytes().unwrap()).unwrap();
    let expected = corners(stage.step(0.2));
    let resume_with = |model: &Model| {
        scratch.write("m.glb", model.to_glb());
        let library = scratch.build();
        let mut resumed = Stage::of(Loaded::new(&library, "main"));
        resumed.game.world.resume(&save, &library).unwrap();
        resumed.step(0.2);
        resumed
    };
    let mut model = arm();
    model.json["animations"].as_array_mut().unwrap().reverse();
    model.ramp("Aim", HAND, "scale", &[1.0; 3], &[2.0; 3]);
    resume_with(&model).assert_corners(&expected);
    model.json["animations"][2]["name"] = "Lift".into();
    assert_eq!(resume_with(&model).heard(), "Missing");
}

#[test]
fn a_copy_plays_by_itself() {
    let mut stage = in_mid_fade(&scratch(WALKER).build());
    let original = stage.game.at("M");
    let copy = stage.game.world.instantiate(original).unwrap();
    Player::of(&mut stage.game.world, original).unwrap().play("Bend").unwrap();
    stage.step(0.1).game.world.destroy(original).unwrap();
    assert_eq!(stage.game.world.get::<Buffer<Playback>>(copy).unwrap().len(), 2);
    stage.step(0.1).assert_corners(&corners(in_mid_fade(&scratch(WALKER).build()).step(0.1).step(0.1)));
}

#[test]
fn live_link_swaps_a_clip_a_model_and_a_sword_while_time_goes_on() {
    let playing = |clip: &str, rest: &str| {
        format!(r#"(name: "M", prefab: "m.glb", components: [Animator(clip: "{clip}")], {rest})"#)
    };
    let Running { scratch, mut library, game } = Running::of(scratch(&playing("Walk", "")));
    let mut stage = Stage::of(game);
    stage.step(0.5);
    let mut save = |stage: &mut Stage, path: &str, contents: Vec<u8>| {
        scratch.write(path, contents);
        scratch.build();
        stage.game.world.live_link(&mut library).unwrap();
        stage.step(0.0);
    };
    let half = 0.5f32.sqrt();
    save(&mut stage, "main.subscene.ron", scene(&playing("Bend", "")).into());
    stage.assert_corners(&[[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [1.0 + half, half, 0.0]]);

    let sword = r#"overrides: { "Rig/Shoulder/Elbow/Hand": (children: [(name: "Sword", usage: [Renderable])]) }"#;
    save(&mut stage, "main.subscene.ron", scene(&playing("Bend", sword)).into());
    assert_near(stage.position("M/Rig/Shoulder/Elbow/Hand/Sword"), (1.0 + half, half, 0.0), 1e-3);

    // A new joint comes before the others, so each has another number.
    let mut model = arm();
    let tail = model.push("nodes", serde_json::json!({ "name": "Tail" }));
    model.json["nodes"][0]["children"] = serde_json::json!([tail, SHOULDER, SKIN]);
    model.ramp("Bend", tail, "scale", &[1.0; 3], &[2.0; 3]);
    model.ramp("Bend", SHOULDER, "translation", &[0.0; 3], &[0.0, 0.0, 8.0]);
    save(&mut stage, "m.glb", model.to_glb());
    stage.assert_corners(&[[0.0, 0.0, 5.0], [1.0, 0.0, 4.0], [1.0 + half, half, 4.0]]);
    assert_near(stage.position("M/Rig/Shoulder/Elbow/Hand/Sword"), (1.0 + half, half, 4.0), 1e-3);

    save(&mut stage, "main.subscene.ron", scene(r#"(name: "M", prefab: "m.glb")"#).into());
    stage.assert_corners(&ARM_AT_REST);
    save(&mut stage, "main.subscene.ron", scene(&playing("Walk", "")).into());
    stage.step(0.5).assert_corners(&ARM_AT_REST.map(|[x, y, z]| [x, y, z + 1.0]));
}

#[test]
fn a_session_bakes_each_edit_as_a_clean_bake_would() {
    let filler = "(usage: [Renderable]),".repeat(1500);
    let scratch = scratch(&format!("{WALKER}, {filler}"));
    let mut session = scratch.project().session(scratch.path("baked"));
    let watcher = r#"(components: [Follow(target: Object("M/Rig/Shoulder/Elbow"))])"#;
    for objects in [
        format!("{WALKER}, {filler}"),
        format!("{WALKER}, {filler} {watcher}"),
        format!("{}, {filler} {watcher}", WALKER.replace("Walk", "Bend")),
        format!("{}, {filler}", WALKER.replace("linked: true", &format!("children: [{filler}]"))),
        format!("{WALKER}, {filler}"),
    ] {
        scratch.write("main.subscene.ron", scene(&objects));
        assert!(!session.build().unwrap().has_errors());
        let clean = scratch.project().to_library().unwrap();
        assert_eq!(
            Loaded::new(&Library::open(scratch.path("baked")).unwrap(), "main").state(),
            Loaded::new(&clean, "main").state()
        );
    }
}
