//! Playing at the edges: clips that turn round, blends that change, odd numbers, and damaged blobs.

use std::sync::Arc;

use subscene_animation::{
    Animator, Attention, FollowsJoint, JointMatrix, JointPose, MorphWeight, Name, POSE, Playback, Player, Posed,
};
use subscene_runtime::prelude::*;
use subscene_runtime::scene::Save;
use subscene_runtime::schema::blob::{BlobData, SharedBytes};

use super::models::*;
use super::{Stage, animated, with_model};
use crate::support::*;

const CARRIED: &str = r#"clip: "Walk", root_motion: (joint: "Shoulder")"#;

/// The arm, with `Stroll`, which is `Walk` in three seconds, and `Stand`, which has one frame.
fn walker() -> Model {
    let mut model = arm();
    model.curve("Stroll", SHOULDER, "translation", "LINEAR", &[0.0, 3.0], &[0.0, 0.0, 0.0, 0.0, 0.0, 2.0]);
    model.curve("Stand", SHOULDER, "translation", "LINEAR", &[0.0], &[0.0; 3]);
    model
}

fn playing(fields: &str) -> Stage {
    Stage::new(&animated(&walker(), fields))
}

/// In the animator's space.
fn place_of(stage: &Stage, joint: &str) -> Vec3 {
    let rig = stage.game.world.blob(stage.game.get::<Animator>("M").rig).unwrap();
    stage.game.get::<Buffer<JointMatrix>>("M")[rig.joint(joint).unwrap()].matrix.w_axis.truncate()
}

fn playback(stage: &mut Stage, clip: &str) -> Playback {
    *stage.player().playback(clip).unwrap()
}

fn animator(stage: &mut Stage) -> &mut Animator {
    let entity = stage.game.at("M");
    stage.game.world.get_mut(entity).unwrap()
}

#[track_caller]
fn assert_phase(stage: &mut Stage, clip: &str, expected: f32) {
    let duration = stage.player().rig().duration(clip).unwrap();
    let phase = playback(stage, clip).time / duration;
    assert!((phase - expected).abs() < 1e-4, "`{clip}` is at {phase}, and not at {expected}");
}

#[test]
fn a_finished_clip_can_finish_again_within_one_frame() {
    let mut stage = playing(r#"clip: "Walk", looping: false"#);
    assert_eq!(stage.step(2.0).heard(), "Finished");
    stage.player().playback("Walk").unwrap().speed = -1.0;
    assert_eq!(stage.step(2.0).step(2.0).heard(), "Finished");
    stage.player().playback("Walk").unwrap().time = 0.1;
    assert_eq!(stage.step(0.2).step(0.2).heard(), "Finished");
}

#[test]
fn a_paused_clip_that_is_wound_back_is_not_finished() {
    let mut stage = playing(r#"clip: "Walk", looping: false"#);
    animator(stage.step(2.0)).speed = 0.0;
    assert!(playback(stage.step(0.1), "Walk").is_finished());
    stage.player().playback("Walk").unwrap().time = 0.5;
    assert!(!playback(stage.step(0.1), "Walk").is_finished());
}

#[test]
fn a_clip_that_plays_backwards_shows_its_end_before_any_time_has_passed() {
    let stage = playing(r#"clip: "Walk", looping: false, speed: -1"#);
    assert_near(place_of(&stage, "Shoulder"), (0.0, 0.0, 2.0), 1e-3);
}

#[test]
fn a_weight_that_is_no_number_can_be_faded_from() {
    for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -3.0] {
        let mut stage = playing(r#"clip: "Walk""#);
        stage.player().playback("Walk").unwrap().weight = bad;
        stage.player().set_weight("Bend", 1.0).unwrap().weight = bad;
        stage.player().cross_fade("Walk", 0.2).unwrap();
        assert_near(place_of(stage.step(0.25), "Shoulder"), (0.0, 0.0, 0.5), 1e-3);
        assert!(stage.player().playback("Bend").is_none(), "{bad}");
    }
}

#[test]
fn a_clip_of_one_frame_does_not_set_the_pace_of_a_blend() {
    let mut stage = playing("");
    stage.player().blend(&[("Stand", 0.9), ("Walk", 0.1)], 0.0).unwrap();
    assert_phase(stage.step(0.25), "Walk", 0.25);
    stage.player().blend(&[("Stand", 0.8), ("Walk", 0.1), ("Stroll", 0.1)], 0.0).unwrap();
    assert_phase(&mut stage, "Stroll", 0.25);
}

#[test]
fn a_blend_that_is_left_and_taken_up_again_is_in_step() {
    let mix = [("Walk", 0.5), ("Stroll", 0.5)];
    let mut stage = playing("");
    stage.player().blend(&mix, 0.0).unwrap();
    stage.step(0.2).player().cross_fade("Walk", 1.0).unwrap();
    stage.step(0.5).player().blend(&mix, 0.0).unwrap();
    stage.step(0.2);
    assert_phase(&mut stage, "Walk", 0.7);
    assert_phase(&mut stage, "Stroll", 0.7);
}

#[test]
fn a_blend_that_changes_in_every_frame_lets_go_of_the_clip_before_it() {
    let mut stage = playing(r#"clip: "Bend""#);
    for frame in 0..45 {
        let pace = 0.25 + frame as f32 / 100.0;
        stage.player().blend(&[("Walk", pace), ("Stroll", 1.0 - pace)], 0.1).unwrap();
        let playbacks = stage.step(1.0 / 60.0).game.get::<Buffer<Playback>>("M");
        let total: f32 = playbacks.iter().map(|playback| playback.weight).sum();
        assert!((total - 1.0).abs() < 2e-3, "{total}");
    }
    assert!(stage.player().playback("Bend").is_none());
}

#[test]
fn a_fade_of_no_time_cuts_short_other_fades_even_while_paused() {
    let mut stage = playing(r#"clip: "Bend""#);
    stage.player().cross_fade("Raise", 1.0).unwrap();
    stage.step(0.5).player().cross_fade("Walk", 0.0).unwrap().time = 0.5;
    animator(&mut stage).speed = 0.0;
    assert_near(place_of(stage.step(0.1), "Hand"), (2.0, 0.0, 1.0), 1e-3);
    assert_eq!(stage.game.get::<Buffer<Playback>>("M").len(), 1);
}

#[test]
fn a_clip_that_has_faded_out_starts_afresh() {
    let mut stage = playing(r#"clip: "Walk""#);
    stage.step(0.3).player().cross_fade("Bend", 0.1).unwrap();
    assert_eq!(stage.step(0.2).player().cross_fade("Walk", 0.1).unwrap().time, 0.0);
}

#[test]
fn a_loop_that_is_set_to_its_end_shows_its_last_frame() {
    let mut stage = playing(r#"clip: "Walk""#);
    stage.player().playback("Walk").unwrap().time = 1.0;
    assert_near(place_of(stage.step(0.0), "Shoulder"), (0.0, 0.0, 2.0), 1e-3);
}

#[test]
fn a_frame_of_any_length_ends_at_the_right_time() {
    for (speed, expected) in [(1, 0.25), (-1, 0.75)] {
        let mut stage = playing(&format!(r#"clip: "Walk", speed: {speed}"#));
        assert_eq!(stage.step(900.25).heard().matches("Looped").count(), 64);
        assert_phase(&mut stage, "Walk", expected);
    }
}

#[test]
fn an_additive_turn_on_its_own_reference_gives_the_clip() {
    let mut model = arm();
    let aside = Quat::from_rotation_y(1.0);
    let raised = Quat::from_rotation_z(1.0) * aside;
    model.ramp("Aside", SHOULDER, "rotation", &aside.to_array(), &aside.to_array());
    model.ramp("Lift", SHOULDER, "rotation", &aside.to_array(), &raised.to_array());
    let fields = r#"clip: "Aside", looping: false, clips: { "Lift": (additive: true) }"#;
    let mut stage = Stage::new(&animated(&model, fields));
    stage.player().set_weight("Lift", 1.0).unwrap();
    assert_near(place_of(stage.step(1.0), "Hand"), raised * Vec3::X * 2.0, 2e-3);
}

#[test]
fn root_motion_that_turns_retraces_its_steps_backwards() {
    let mut model = arm();
    model.ramp("Walk", SHOULDER, "rotation", &turned_about_y(0.0), &turned_about_y(90.0));
    let mut stage = Stage::new(&animated(&model, r#"clip: "Walk", root_motion: (joint: "Shoulder", turning: true)"#));
    assert_near(stage.step(2.0).position("M"), (2.0, 0.0, 2.0), 2e-3);
    animator(stage.step(0.5)).speed = -1.0;
    for _ in 0..10 {
        stage.step(0.25);
    }
    assert_near(stage.position("M"), Vec3::ZERO, 2e-3);
}

#[test]
fn root_motion_takes_its_last_step_under_a_turned_and_scaled_parent() {
    let objects = format!(
        r#"(name: "Raft", rotation: (0, 90, 0), scale: 3, usage: [Dynamic], children: [
            (name: "M", prefab: "m.glb", components: [Animator({CARRIED}, looping: false)])])"#
    );
    let mut stage = Stage::new(&with_model(&arm(), &objects));
    assert_near(stage.step(0.7).step(0.7).step(0.7).position("Raft/M"), (6.0, 0.0, 0.0), 2e-3);
}

#[test]
fn a_fade_from_root_motion_that_turns_leaves_the_pose_in_place() {
    let mut model = walker();
    model.ramp("Walk", SHOULDER, "rotation", &turned_about_y(0.0), &turned_about_y(90.0));
    let fields = r#"clip: "Walk", looping: false, root_motion: (joint: "Shoulder", turning: true)"#;
    for next in [&[("Stand", 1.0)][..], &[("Stroll", 1.0)], &[]] {
        let mut stage = Stage::new(&animated(&model, fields));
        stage.step(1.0).player().blend(next, 1.0).unwrap();
        assert_near(place_of(stage.step(0.5), "Shoulder"), Vec3::ZERO, 2e-3);
        assert_near(place_of(&stage, "Hand"), (2.0, 0.0, 0.0), 2e-3);
    }
}

#[test]
fn root_motion_stops_when_the_rig_is_gone() {
    let mut stage = playing(CARRIED);
    animator(stage.step(0.5)).rig = BlobRef::NULL;
    assert_near(stage.step(0.5).position("M"), (0.0, 0.0, 1.0), 1e-3);
}

#[test]
fn a_layer_over_root_motion_leaves_the_pose_in_place() {
    let mut places = Vec::new();
    for layer in [
        r#"clip: "Bend""#,
        r#"clip: "Stand", weight: 0.5"#,
        r#"clip: "Stand", mask: { "Elbow": 1 }"#,
        r#"clip: "Stand""#,
        r#"clip: "Stroll""#,
        r#"clip: "Stroll", mask: { "Shoulder": 1 }"#,
    ] {
        let mut stage = playing(&format!(r#"{CARRIED}, layers: [(name: "Top", {layer})]"#));
        places.push(place_of(stage.step(0.75), "Shoulder"));
    }
    assert!(places.iter().all(|place| place.length() < 1e-3), "{places:?}");
}

#[test]
fn a_node_that_animates_itself_comes_into_view() {
    let mut model = house();
    model.ramp("Fly", 1, "translation", &[3.0, 0.0, 0.0], &[103.0, 0.0, 0.0]);
    let objects = r#"(name: "M", prefab: "m.glb", overrides: { "House/Door": (components: [Animator(clip: "Fly")]) })"#;
    let mut stage = Stage::new(&with_model(&model, objects));
    stage.game.world.insert_resource(Attention::default().within(10.0, Vec3::X * 55.0));
    assert_near(stage.step(0.25).step(0.25).position("M/House/Door"), (55.0, 0.0, 0.0), 1e-2);
}

#[test]
fn a_follower_with_no_parent_goes_with_an_animator_that_is_skipped() {
    let mut stage = playing(CARRIED);
    let follows = FollowsJoint::new(stage.game.at("M"), Name::of("Hand"));
    let follower = stage.game.world.spawn((follows, LocalTransform::IDENTITY, LocalToWorld::default())).unwrap();
    stage.step(0.0).game.world.insert_resource(Attention::default().where_seen(|_| false));
    stage.step(0.5).step(0.0);
    assert_near(stage.game.world.get::<LocalToWorld>(follower).unwrap().position(), (2.0, 0.0, 1.0), 1e-3);
}

/// What the game does to each pose in the next frame.
struct Meddling(Option<Meddler>);
type Meddler = fn(&mut Buffer<JointPose>, &mut Buffer<MorphWeight>);

fn meddle(poses: Query<(&mut Buffer<JointPose>, &mut Buffer<MorphWeight>)>, mut meddling: ResMut<Meddling>) {
    let Some(change) = meddling.0.take() else { return };
    for (pose, weights) in poses {
        change(pose, weights);
    }
}

#[test]
fn a_pose_that_the_game_spoils_is_whole_in_the_next_frame() {
    let meddlings = [
        Meddling(Some(|pose, _| pose.clear())),
        Meddling(Some(|pose, _| pose.push(pose[0]))),
        Meddling(Some(|_, weights| weights.push(MorphWeight { weight: 1.0 }))),
        Meddling(Some(|pose, _| pose[0].position = Vec3::NAN)),
    ];
    for meddling in meddlings {
        let mut stage = playing(r#"clip: "Walk""#);
        stage.schedule.add(POSE, meddle);
        stage.game.world.insert_resource(meddling);
        stage.game.world.insert_resource(Attention::default().where_seen(|bounds| bounds.max.z > 0.0));
        assert!(stage.step(0.25).step(0.25).game.get::<Posed>("M").is_fresh);
        stage.assert_corners(&ARM_AT_REST.map(|[x, y, z]| [x, y, z + 1.0]));
    }
}

#[test]
fn a_copy_and_its_socket_go_on_after_a_save() {
    let scratch =
        Scratch::with_scene(r#"(name: "M", linked: true, prefab: "m.glb", components: [Animator(clip: "Walk")])"#);
    scratch.write("m.glb", arm().to_glb());
    let library = scratch.build();
    let mut stage = Stage::of(Loaded::new(&library, "main"));
    let original = stage.game.at("M");
    let copy = stage.game.world.instantiate(original).unwrap();
    Player::of(&mut stage.game.world, copy).unwrap().play("Raise").unwrap();
    Player::socket(&mut stage.game.world, copy, "Hand").unwrap();
    let bytes = stage.step(0.25).game.world.save().unwrap().to_bytes().unwrap();
    let expected: Vec<_> = stage.step(0.25).corners().into_iter().map(Into::into).collect();

    let mut resumed = Stage::of(Loaded::new(&library, "main"));
    resumed.game.world.resume(&Save::from_bytes(&bytes).unwrap(), &library).unwrap();
    resumed.step(0.25).assert_corners(&expected);
    let sockets = resumed.game.world.read::<(&FollowsJoint, &LocalToWorld)>().unwrap();
    let (_, placed) = sockets.into_iter().next().unwrap();
    assert_near(placed.position(), (2f32.sqrt(), 2f32.sqrt(), 0.0), 2e-3);
}

fn damaged(intact: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = intact.to_vec();
    for _ in 0..random.usize(1..6) {
        let position = random.usize(..bytes.len());
        bytes[position] = [0, 0xff, 0x7f, random.u8(..)][random.usize(..4)];
    }
    bytes
}

/// The bits of a reference to the new blob, unless the bytes are refused.
fn add_like(world: &mut World, model: &BlobData, bytes: &[u8]) -> Option<u64> {
    let blob = BlobData::new(model.ty().clone(), model.ty().hash_of(bytes), SharedBytes::copy_of(bytes)).ok()?;
    let id = blob.id();
    world.add_blob_data(&Arc::new(blob)).unwrap();
    Some(id)
}

#[test]
fn a_damaged_clip_or_rig_never_panics() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut model = walker();
    let times: Vec<_> = (0..40).map(|key| (key * key) as f32 / 1500.0).collect();
    let values: Vec<_> = (0..160).map(|_| random.f32() + 0.1).collect();
    model.curve("Walk", ELBOW, "rotation", "LINEAR", &times, &values);
    model.curve("Walk", HAND, "scale", "STEP", &times, &values[..120]);
    let objects = r#"(name: "M", prefab: "m.glb", overrides: { "Rig": (scale: 2) }, components: [Animator(
        clips: { "Walk": (events: [(time: 0.5, name: "Step")]), "Bend": (relative_to: "Walk") },
        layers: [(name: "Top", mask: { "Elbow": 0.5 })],
        root_motion: (joint: "Shoulder", turning: true),
    )])"#;
    let mut stage = Stage::of(Loaded::from(&with_model(&model, objects)));
    let entity = stage.game.at("M");
    Player::socket(&mut stage.game.world, entity, "Hand").unwrap();
    let rig_id = animator(&mut stage).rig.to_bits();
    let clip_id = stage.player().rig().clip("Walk").unwrap().to_bits();
    let rig = stage.game.world.blobs().data(rig_id).unwrap().clone();
    let clip = stage.game.world.blobs().data(clip_id).unwrap().clone();
    let clip_in_rig = rig.bytes().windows(8).position(|window| window == clip_id.to_le_bytes()).unwrap();

    let mut played = 0;
    for round in 0..6000 {
        let world = &mut stage.game.world;
        let mut rig_bytes = rig.bytes().to_vec();
        if round % 2 == 0 {
            let Some(id) = add_like(world, &clip, &damaged(clip.bytes(), &mut random)) else { continue };
            rig_bytes[clip_in_rig..][..8].copy_from_slice(&id.to_le_bytes());
        } else {
            rig_bytes = damaged(&rig_bytes, &mut random);
        }
        let Some(id) = add_like(world, &rig, &rig_bytes) else { continue };
        animator(&mut stage).rig = BlobRef::from_bits(id);

        // Damage may have taken any of these names.
        let mut player = stage.player();
        player.blend(&[("Walk", 0.6), ("Stroll", 0.4)], 0.0).ok();
        player.set_weight("Bend", 0.5).ok();
        if let Ok(mut top) = player.layer("Top") {
            top.cross_fade("Walk", 0.1).ok();
        }
        stage.step(random.f32()).step(random.f32()).heard();
        played += 1;
    }
    assert!(played > 1000, "only {played} were played");
}

#[test]
fn a_fade_covers_the_same_ground_at_any_frame_rate() {
    for frames in [2, 8, 100] {
        let mut stage = playing(CARRIED);
        stage.player().cross_fade("Stand", 0.4).unwrap();
        for _ in 0..frames {
            stage.step(0.4 / frames as f32);
        }
        let pace = playing(CARRIED).step(0.1).position("M").length() / 0.1;
        assert!((stage.position("M").length() - pace * 0.2).abs() < 1e-3, "{frames}: {}", stage.position("M"));
    }
}

#[test]
fn an_event_has_its_clips_share_and_one_clip_of_a_blend_leads() {
    let steps = r#"(events: [(time: 0, name: "Step")])"#;
    for (weights, shares) in [([3.0, 1.0], [0.75, 0.25]), ([0.5, 0.5], [0.5, 0.5])] {
        let mut stage = playing(&format!(r#"clips: {{ "Walk": {steps}, "Stroll": {steps} }}"#));
        stage.player().blend(&[("Walk", weights[0]), ("Stroll", weights[1])], 0.0).unwrap();
        let heard = &stage.step(0.01).game.world.resource::<super::Heard>().unwrap().0;
        let seen: Vec<_> = heard.iter().map(|event| (event.weight, event.is_leading)).collect();
        assert_eq!(seen, [(shares[0], true), (shares[1], false)]);
    }
}
