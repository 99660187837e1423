//! Fades, blends, layers, events and root motion.

use subscene_animation::{Animator, Attention, Playback, Posed, RootMotion};
use subscene_runtime::prelude::*;

use super::models::*;
use super::{Stage, animated};
use crate::support::*;

/// Clips that hold the shoulder at these places, and last so long.
fn postures() -> Model {
    let mut model = arm();
    for (clip, place, seconds) in
        [("X", [8.0, 0.0, 0.0], 1.0), ("Y", [0.0, 8.0, 0.0], 3.0), ("Z", [0.0, 0.0, 8.0], 1.0)]
    {
        model.curve(clip, SHOULDER, "translation", "LINEAR", &[seconds], &place);
    }
    model
}

impl Stage {
    /// In the animator's space.
    fn joint(&self, name: &str) -> Vec3 {
        let joint = self.game.world.blob(self.game.get::<Animator>("M").rig).unwrap().joint(name).unwrap();
        self.game.get::<Buffer<subscene_animation::JointMatrix>>("M")[joint].matrix.w_axis.truncate()
    }

    fn playbacks(&self) -> &[Playback] {
        self.game.get::<Buffer<Playback>>("M")
    }
}

#[test]
fn a_clip_loops_or_stops_at_any_speed() {
    for (fields, seconds, expected) in [
        ("", 2.25, 0.5),
        ("looping: false", 2.25, 2.0),
        ("speed: 0.5, time: 0.25", 1.0, 1.5),
        ("time: 7.25", 0.0, 0.5),
        ("speed: -1", 1.25, 1.5),
        ("speed: -1, looping: false", 0.25, 1.5),
        ("speed: 0, time: 0.5", 9.0, 1.0),
        ("speed: 1000", 0.10025, 0.5),
        (r#"clips: { "Walk": (start: 0.5, end: 0.75) }"#, 0.375, 1.25),
    ] {
        let mut stage = Stage::new(&animated(&arm(), &format!(r#"clip: "Walk", {fields}"#)));
        let actual = stage.step(seconds).joint("Shoulder").z;
        assert!((actual - expected).abs() < 2e-3, "{fields}: {actual}");
    }
}

#[test]
fn a_cross_fade_can_be_asked_for_in_every_frame() {
    let mut stage = Stage::new(&animated(&postures(), r#"clip: "X""#));
    for expected in [(6.0, 2.0, 0.0), (4.0, 4.0, 0.0), (2.0, 6.0, 0.0), (0.0, 8.0, 0.0), (0.0, 8.0, 0.0)] {
        stage.player().cross_fade("Y", 1.0).unwrap();
        assert_near(stage.step(0.25).joint("Shoulder"), expected, 1e-3);
    }
    assert!(matches!(stage.playbacks(), [only] if only.clip == "Y" && only.time == 1.25));
}

#[test]
fn fades_that_interrupt_each_other_never_show_the_pose_at_rest() {
    let mut stage = Stage::new(&animated(&postures(), r#"clip: "X", clips: { "Z": (looping: false) }"#));
    let mut random = fastrand::Rng::with_seed(18);
    for _ in 0..300 {
        let before = stage.joint("Shoulder");
        if random.bool() {
            stage.player().cross_fade(["X", "Y", "Z"][random.usize(..3)], 0.2 + random.f32()).unwrap();
        }
        let after = stage.step(0.02).joint("Shoulder");
        assert!((after.element_sum() - 8.0).abs() < 0.01 && after.distance(before) < 1.2, "{before} to {after}");
        assert!(stage.playbacks().len() < 100);
    }
}

#[test]
fn rotations_blend_the_short_way_even_far_from_rest() {
    let mut model = arm();
    model.curve("A", SHOULDER, "rotation", "LINEAR", &[1.0], &turned_about_z(170.0));
    model.curve("B", SHOULDER, "rotation", "LINEAR", &[1.0], &turned_about_z(-170.0));
    let mut stage = Stage::new(&animated(&model, ""));
    stage.player().blend(&[("A", 1.0), ("B", 1.0)], 0.0).unwrap();
    assert_near(stage.step(0.0).joint("Hand"), (-2.0, 0.0, 0.0), 1e-3);
}

#[test]
fn a_joint_that_the_next_clip_leaves_out_goes_back_to_rest() {
    let mut stage = Stage::new(&animated(&postures(), r#"clip: "X""#));
    stage.player().cross_fade("Bend", 1.0).unwrap();
    assert_near(stage.step(0.5).joint("Shoulder"), (4.0, 0.0, 0.0), 1e-3);
    assert_near(stage.step(0.5).joint("Shoulder"), Vec3::ZERO, 1e-3);
}

#[test]
fn the_clips_of_a_blend_keep_in_step() {
    let mut stage = Stage::new(&animated(&postures(), r#"clip: "X", time: 0.25"#));
    stage.player().blend(&[("X", 0.5), ("Y", 0.5)], 0.0).unwrap();
    assert_near(stage.step(1.0).joint("Shoulder"), (4.0, 4.0, 0.0), 1e-3);
    // They take two seconds to go round, which is the mean of one and three.
    assert_eq!(Vec::from_iter(stage.playbacks().iter().map(|playback| playback.time)), [0.75, 2.25]);
}

#[test]
fn a_layer_counts_as_its_mask_and_its_weight_say() {
    let mut model = postures();
    model.curve("Y", HAND, "translation", "LINEAR", &[0.0], &[1.0, 4.0, 0.0]);
    for (layer, shoulder, hand) in [
        ("", (0.0, 8.0, 0.0), (2.0, 12.0, 0.0)),
        ("weight: 0.25", (6.0, 2.0, 0.0), (8.0, 3.0, 0.0)),
        (r#"mask: { "Elbow": 1 }"#, (8.0, 0.0, 0.0), (10.0, 4.0, 0.0)),
        (r#"mask: { "Elbow": 0 }"#, (0.0, 8.0, 0.0), (2.0, 8.0, 0.0)),
        (r#"mask: { "Rig": 0.5, "Hand": 0 }"#, (4.0, 4.0, 0.0), (6.0, 4.0, 0.0)),
    ] {
        let mut stage =
            Stage::new(&animated(&model, &format!(r#"clip: "X", layers: [(name: "Top", clip: "Y", {layer})]"#)));
        assert_near(stage.joint("Shoulder"), shoulder, 1e-3);
        assert_near(stage.joint("Hand"), hand, 1e-3);
        stage.player().layer("Top").unwrap().fade_out(0.1).unwrap();
        assert_near(stage.step(0.2).joint("Hand"), (10.0, 0.0, 0.0), 1e-3);
        assert_eq!(stage.playbacks().len(), 1);
    }
}

#[test]
fn clips_of_different_nodes_play_at_once_on_layers() {
    let fields = r#"clip: "Open", looping: false, layers: [(name: "Wind", clip: "Turn")]"#;
    let mut stage = Stage::new(&animated(&house(), fields));
    assert_near(stage.step(1.0).position("M/House/Door/Knob"), (5.0, 0.0, -1.0), 1e-3);
    assert_near(stage.position("M/House/Sail"), (2.0, 1.0, 0.0), 1e-3);
}

#[test]
fn an_additive_clip_adds_what_it_has_changed() {
    let mut model = postures();
    model.ramp("Nudge", SHOULDER, "translation", &[0.0, 5.0, 0.0], &[0.0, 7.0, 0.0]);
    model.ramp("Nudge", SHOULDER, "rotation", &turned_about_z(40.0), &turned_about_z(130.0));
    model.ramp("Nudge", SHOULDER, "scale", &[2.0; 3], &[6.0; 3]);
    let mut stage = Stage::new(&animated(&model, r#"clip: "X", looping: false, clips: { "Nudge": (additive: true) }"#));
    stage.player().set_weight("Nudge", 1.0).unwrap();
    assert_near(stage.step(0.0).joint("Hand"), (10.0, 0.0, 0.0), 1e-3);
    assert_near(stage.step(1.0).joint("Hand"), (8.0, 8.0, 0.0), 2e-3);
    stage.player().set_weight("Nudge", 0.5).unwrap();
    assert_near(stage.step(0.0).joint("Hand"), (8.0 + 8f32.sqrt(), 1.0 + 8f32.sqrt(), 0.0), 2e-3);

    let fields = r#"clip: "X", clips: { "Y": (relative_to: "Z") }, layers: [(name: "Aim", clip: "Y")]"#;
    assert_near(Stage::new(&animated(&model, fields)).joint("Shoulder"), (8.0, 8.0, -8.0), 1e-3);
}

const EVENTS: &str = r#"clip: "Walk", clips: { "Walk": (events: [(time: 1, name: "end"), (time: 0, name: "start"), (time: 0.5, name: "mid")]) }"#;

#[test]
fn each_event_is_sent_once_a_round_whatever_the_frame_rate() {
    for frames in [1, 2, 8, 9, 137] {
        for (speed, expected) in [(1, "start mid end Looped "), (-1, "end mid start Looped ")] {
            let mut stage = Stage::new(&animated(&arm(), &format!("{EVENTS}, speed: {speed}")));
            for _ in 0..frames {
                stage.step(2.25 / frames as f32);
            }
            let first = expected.split(' ').next().unwrap();
            assert_eq!(stage.heard(), expected.repeat(2) + first, "in {frames} frames");
        }
    }
}

#[test]
fn a_clip_finishes_once_and_can_be_played_back() {
    let mut stage = Stage::new(&animated(&arm(), &format!("{EVENTS}, looping: false")));
    assert_eq!(stage.step(5.0).step(0.0).step(1.0).heard(), "start mid end Finished");
    assert!(stage.player().cross_fade("Walk", 0.1).unwrap().is_finished());
    stage.player().playback("Walk").unwrap().speed = -1.0;
    assert_eq!(stage.step(0.75).heard(), "mid");
    assert!(!stage.playbacks()[0].is_finished());
    assert_eq!(stage.step(0.75).step(0.1).heard(), "start Finished");
    stage.player().play("Walk").unwrap().time = 0.75;
    assert_eq!(stage.step(0.1).heard(), "");
}

#[test]
fn a_clip_of_one_frame_finishes_and_never_loops() {
    let mut model = arm();
    model.curve("Pose", SHOULDER, "translation", "LINEAR", &[0.0], &[0.0, 3.0, 0.0]);
    for (looping, expected) in [(true, ""), (false, "Finished")] {
        let mut stage = Stage::new(&animated(&model, &format!(r#"clip: "Pose", looping: {looping}"#)));
        assert_eq!(stage.step(0.1).step(0.1).heard(), expected);
        assert_near(stage.joint("Shoulder"), (0.0, 3.0, 0.0), 1e-3);
    }
}

#[test]
fn numbers_that_are_not_finite_do_no_lasting_harm() {
    let mut stage = Stage::new(&animated(&arm(), r#"clip: "Walk", root_motion: (joint: "Shoulder")"#));
    for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX] {
        assert!(stage.player().cross_fade("Bend", -bad.abs()).is_err());
        stage.player().play("Walk").unwrap().speed = bad;
        stage.step(0.1).player().play("Walk").unwrap().time = bad;
        stage.step(0.1).player().play("Walk").unwrap().weight = bad;
        assert!(stage.step(0.1).corners().iter().all(|corner| corner.is_finite()));
    }
}

#[test]
fn a_name_that_is_not_there_changes_nothing_and_says_what_is() {
    let mut stage = Stage::new(&animated(&arm(), r#"clip: "Walk""#));
    let before = stage.playbacks().to_vec();
    let error = stage.player().blend(&[("Bend", 1.0), ("Rase", 1.0)], 0.1).unwrap_err();
    assert_contains(error, "this animator has no clip `Rase`; it has `Raise`, ");
    assert_contains(stage.player().layer("Top").err().unwrap(), "no layer `Top`; it has none");
    assert_eq!(stage.playbacks(), before);
}

#[test]
fn root_motion_carries_the_entity_round_after_round_and_leaves_the_pose_in_place() {
    let objects = r#"(name: "M", rotation: (0, 90, 0), scale: 2, prefab: "m.glb",
        components: [Animator(clip: "Walk", root_motion: (joint: "Shoulder"))])"#;
    for frames in [1, 7] {
        let mut stage = Stage::new(&super::with_model(&arm(), objects));
        for _ in 0..frames {
            stage.step(3.5 / frames as f32);
        }
        assert_near(stage.position("M"), (14.0, 0.0, 0.0), 1e-3);
        assert_near(stage.joint("Shoulder"), Vec3::ZERO, 1e-3);
    }
    let mut stage = Stage::new(&animated(&arm(), r#"clip: "Walk", root_motion: (joint: "Shoulder", applied: false)"#));
    stage.player().set_weight("Bend", 1.0).unwrap();
    assert_near(stage.step(0.5).game.get::<RootMotion>("M").translation, (0.0, 0.0, 0.5), 1e-3);
    assert_near(stage.position("M"), Vec3::ZERO, 0.0);
}

#[test]
fn root_motion_that_turns_and_climbs_looks_as_the_clip_does() {
    let mut model = arm();
    model.ramp("Stairs", SHOULDER, "translation", &[0.0; 3], &[1.0, 1.0, 1.0]);
    model.ramp("Stairs", SHOULDER, "rotation", &turned_about_y(0.0), &turned_about_y(90.0));
    let objects = |motion: &str| {
        format!(
            r#"(name: "M", prefab: "m.glb", overrides: {{ "Rig": (scale: 2) }}, components: [Animator(clip: "Stairs", {motion})])"#
        )
    };
    let mut plain = Stage::new(&super::with_model(&model, &objects("")));
    let motion = r#"root_motion: (joint: "Shoulder", turning: true, climbing: true)"#;
    let mut carried = Stage::new(&super::with_model(&model, &objects(motion)));
    let expected: Vec<_> = plain.step(0.6).corners().into_iter().map(Into::into).collect();
    carried.step(0.6).assert_corners(&expected);
    // Four quarter turns bring it back, four flights up.
    assert_near(carried.step(3.4).position("M"), (0.0, 8.0, 0.0), 2e-3);
}

#[test]
fn what_nobody_sees_is_not_posed_and_its_time_goes_on() {
    let mut stage = Stage::of(Loaded::from(&animated(&arm(), EVENTS)));
    let far = Attention::default().within(10.0, Vec3::X * 50.0);
    stage.game.world.insert_resource(far);
    assert_eq!(stage.step(0.75).heard(), "start mid");
    assert!(!stage.game.get::<Posed>("M").is_fresh);
    stage.assert_corners(&ARM_AT_REST);

    // Only the walk's far end is in view.
    stage.game.world.insert_resource(Attention::default().where_seen(|bounds| bounds.max.z > 2.9));
    assert_near(stage.step(0.0).joint("Shoulder"), (0.0, 0.0, 1.5), 1e-3);

    stage.game.world.insert_resource(Attention::default().where_seen(|_| false));
    let animator = stage.game.at("M");
    stage.game.world.get_mut::<Animator>(animator).unwrap().always_posed = true;
    assert_near(stage.step(0.5).joint("Shoulder"), (0.0, 0.0, 0.5), 1e-3);
    stage.game.world.never_save_resource::<super::Heard>();
    assert_eq!(stage.step(0.0).step(0.0).game.world.save().unwrap().left_out(), []);
}
