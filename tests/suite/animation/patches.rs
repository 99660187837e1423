//! Changes to an `Animator` in the scene, which reach a running game and an old save alike.

use subscene_animation::{Name, Playback};
use subscene_runtime::prelude::*;
use subscene_runtime::scene::Save;

use super::Stage;
use super::models::arm;
use crate::support::*;

fn objects(fields: &str) -> String {
    format!(r#"(name: "M", prefab: "m.glb", components: [Animator({fields})])"#)
}

/// Each playback's layer, clip, weight and looping, in the order of that text.
fn playing(stage: &Stage) -> Vec<String> {
    let spell = |name: Name| ["", "L", "Walk", "Bend", "Raise"].into_iter().find(|known| name == *known).unwrap();
    let mut all = Vec::new();
    for playback in stage.game.get::<Buffer<Playback>>("M").iter() {
        let ending = if playback.looping { "loops" } else { "once" };
        all.push(format!("{}/{} {} {ending}", spell(playback.layer), spell(playback.clip), playback.weight));
    }
    all.sort();
    all
}

/// The game plays, and then the fields change: by a live edit, and by a patch.
#[track_caller]
fn assert_follows(before: &str, play: impl Fn(&mut Stage), after: &str, expected: &[&str]) {
    let scratch = Scratch::with_scene(&objects(before));
    scratch.write("m.glb", arm().to_glb());
    let Running { scratch, mut library, game } = Running::of(scratch);
    let mut stage = Stage::of(game);
    play(&mut stage);
    let save = Save::from_bytes(&stage.step(0.25).game.world.save().unwrap().to_bytes().unwrap()).unwrap();

    scratch.write("main.subscene.ron", scene(&objects(after)));
    let patched = scratch.build();
    stage.game.world.live_link(&mut library).unwrap();
    assert_eq!(playing(stage.step(0.0)), expected, "after a live edit");

    let mut resumed = Stage::of(Loaded::new(&patched, "main"));
    let outcome = resumed.game.world.resume(&save, &patched).unwrap();
    assert_eq!(outcome.losses, []);
    resumed.game.scene = outcome.scene("main").unwrap();
    assert_eq!(playing(resumed.step(0.0)), expected, "after a patch");
}

fn plays(clip: &'static str) -> impl Fn(&mut Stage) {
    move |stage| {
        stage.player().play(clip).unwrap();
    }
}

const WALKING: &str = r#"clip: "Walk""#;
const LAYERED: &str = r#"clip: "Walk", layers: [(name: "L", clip: "Bend")]"#;

#[test]
fn an_animator_that_the_game_has_left_alone_takes_each_change() {
    assert_follows(WALKING, |_| {}, r#"clip: "Raise""#, &["/Raise 1 loops"]);
    assert_follows(WALKING, |_| {}, r#"clip: "Raise", only: ["Raise"]"#, &["/Raise 1 loops"]);
    assert_follows(WALKING, |_| {}, r#"clip: "Walk", looping: false"#, &["/Walk 1 once"]);
    assert_follows(WALKING, |_| {}, LAYERED, &["/Walk 1 loops", "L/Bend 1 loops"]);
    assert_follows(LAYERED, |_| {}, WALKING, &["/Walk 1 loops"]);
    assert_follows("", |_| {}, WALKING, &["/Walk 1 loops"]);
}

#[test]
fn a_paused_animator_takes_each_change_once() {
    let paused = |fields: &str| format!("{fields}, speed: 0");
    assert_follows(&paused(WALKING), |_| {}, &paused(LAYERED), &["/Walk 1 loops", "L/Bend 1 loops"]);
}

#[test]
fn a_change_reaches_its_own_layer_after_the_game_has_reordered_the_playbacks() {
    assert_follows(LAYERED, plays("Walk"), &LAYERED.replace("Walk", "Raise"), &["/Raise 1 loops", "L/Bend 1 loops"]);
    let lighter = LAYERED.replace(")]", ", weight: 0.25)]");
    assert_follows(LAYERED, plays("Raise"), &lighter, &["/Raise 1 loops", "L/Bend 0.25 loops"]);
}

#[test]
fn a_change_to_looping_reaches_its_own_clip() {
    let once = |clip: &str| format!(r#"{WALKING}, clips: {{ "{clip}": (looping: false) }}"#);
    assert_follows(WALKING, plays("Raise"), &once("Raise"), &["/Raise 1 once"]);
    assert_follows(WALKING, plays("Raise"), &once("Walk"), &["/Raise 1 loops"]);
}

#[test]
fn what_the_game_has_chosen_stays() {
    assert_follows(WALKING, plays("Raise"), r#"clip: "Bend""#, &["/Raise 1 loops"]);
    let silence = |stage: &mut Stage| stage.player().layer("L").unwrap().fade_out(0.0).unwrap();
    assert_follows(LAYERED, silence, &LAYERED.replace("Bend", "Raise"), &["/Walk 1 loops"]);
    let stop_looping = |stage: &mut Stage| stage.player().playback("Walk").unwrap().looping = false;
    assert_follows(WALKING, stop_looping, LAYERED, &["/Walk 1 once", "L/Bend 1 loops"]);
}
