//! Skins, morphs and clips on Bevy's player, against Subscene's own.

use std::time::Duration;

use bevy::mesh::morph::MorphWeights;
use bevy::prelude::*;
use subscene_animation::{Deformed, FollowsJoint};
use subscene_bevy::*;
use subscene_runtime::transform::LocalToWorld;

use crate::{Game, assert_near};

const HAND: &str = "Hips/Spine/Arm.R/Forearm.R/Hand.R";

fn villager(animator: &str, overrides: &str) -> String {
    format!(
        r#"(name: "V", prefab: "villager.glb", position: (1, 2, 3), rotation: (0, 40, 0), components: [Animator({animator})],
            overrides: {{ "{HAND}": (children: [(name: "Sword", position: (0, 1, 0), components: [MeshRenderer])]), {overrides} }})"#
    )
}

/// Every skin matrix, morph weight and follower of a joint.
#[track_caller]
fn assert_posed_as_by_subscene(game: &mut Game) {
    game.run(2);
    let (mut world, mut schedule, _) = game.level.running();
    schedule.update(&mut world, Duration::ZERO).unwrap();
    let (deformed, placed) = world.read::<(&Deformed, &LocalToWorld)>().unwrap().single().unwrap();
    let pose = deformed.pose(&world).unwrap();
    let found = game.skin_matrices();
    assert_eq!(found.len(), pose.matrices.len());
    for (found, expected) in found.iter().zip(pose.matrices) {
        assert!(found.abs_diff_eq(placed.matrix * *expected, 2e-3), "{found} is not {}", placed.matrix * *expected);
    }
    let [holder] = game.all::<MorphWeights>()[..] else { panic!("there is not one set of weights") };
    assert!((game.get::<MorphWeights>(holder).weights()[0] - pose.weights[0]).abs() < 1e-3);
    for (entity, _, placed) in world.read::<(subscene_runtime::Entity, &FollowsJoint, &LocalToWorld)>().unwrap() {
        assert_near(game.position(&world.path_of(entity).unwrap()), placed.matrix.w_axis.truncate(), 2e-3);
    }
}

#[test]
fn each_clip_poses_as_it_does_in_subscene_through_live_edits() {
    let mut game = Game::with(&villager("", ""));
    assert_posed_as_by_subscene(&mut game);
    let clips: Vec<_> = game.get::<BakedClips>(game.at("V")).names().map(String::from).collect();
    assert_eq!(clips, ["Idle", "Walk", "Wave"]);
    let count = game.app.world().entities().count_spawned();
    for clip in clips {
        for time in [0.13, 0.6] {
            game.save(&villager(&format!("clip: {clip:?}, time: {time}, speed: 0"), ""));
            assert_posed_as_by_subscene(&mut game);
        }
    }
    assert_eq!(game.app.world().entities().count_spawned(), count);

    let head = game.get::<BakedSkeleton>(game.at("V")).joint("Head").unwrap();
    let hat = game.app.world_mut().spawn(ChildOf(head)).id();
    let trimmed = r#"clip: "Hail", time: 0.2, speed: 0, clips: { "Hail": (from: "Wave", start: 0.25, end: 0.75) }"#;
    game.save(&villager(trimmed, r#""Hips/Spine": (rotation: (20, 0, 0), scale: (1, 2, 1))"#));
    assert_posed_as_by_subscene(&mut game);
    assert_eq!(game.get::<ChildOf>(hat).parent(), head);

    game.save(r#"(name: "V", prefab: "villager.glb", usage: [Dynamic])"#);
    assert!(game.all::<BakedSkeleton>().is_empty() && game.all::<AnimationPlayer>().is_empty());
    assert!(game.all::<bevy::mesh::skinning::SkinnedMesh>().is_empty() && game.all::<Mesh3d>().len() == 1);
}

#[test]
fn copies_share_their_assets_play_apart_and_send_their_events() {
    let walker = |name| {
        let animator = r#"Animator(clip: "Walk", clips: { "Walk": (events: [(time: 0.25, name: "Step")]) })"#;
        format!(r#"(name: "{name}", prefab: "villager.glb", components: [{animator}]),"#)
    };
    let mut game = Game::with(&["A", "B", "C"].map(walker).concat());
    #[derive(Resource, Default)]
    struct Heard(Vec<(Entity, String)>);
    let hear =
        |event: On<ClipEvent>, mut heard: ResMut<Heard>| heard.0.push((event.trigger().target, event.name.clone()));
    game.app.init_resource::<Heard>().add_observer(hear);

    let [a, b, c] = ["A", "B", "C"].map(|name| game.at(name));
    let wave = game.get::<BakedClips>(b).node("Wave").unwrap();
    game.app.world_mut().get_mut::<AnimationPlayer>(b).unwrap().stop_all().play(wave);
    game.app.world_mut().despawn(c);
    game.run(32);
    assert_eq!(game.app.world().resource::<Heard>().0, [(a, "Step".into())]);
    let arms = [a, b].map(|it| *game.get::<Transform>(game.get::<BakedSkeleton>(it).joint("Arm.R").unwrap()));
    assert_ne!(arms[0], arms[1]);
    assert_eq!(game.app.world().resource::<Assets<AnimationClip>>().len(), 3);
    assert_eq!(game.app.world().resource::<Assets<Mesh>>().len(), 1);

    game.app.world_mut().despawn(game.root);
    game.run(5);
    assert!(game.all::<Transform>().is_empty() && game.app.world().resource::<Assets<AnimationClip>>().is_empty());
}

#[test]
fn a_node_that_has_its_own_animator_moves_from_where_the_scene_puts_it() {
    let door = r#"{ "asset": { "version": "2.0" }, "scenes": [{ "nodes": [0] }],
        "nodes": [{ "name": "Frame", "translation": [0, 5, 0], "children": [1] }, { "name": "Door", "children": [2] }, { "name": "Knob", "translation": [0, 0, 1] }],
        "animations": [{ "name": "Slide", "channels": [{ "sampler": 0, "target": { "node": 1, "path": "translation" } }], "samplers": [{ "input": 0, "output": 1 }] }],
        "accessors": [{ "bufferView": 0, "componentType": 5126, "count": 2, "type": "SCALAR", "min": [0], "max": [1] },
            { "bufferView": 0, "byteOffset": 8, "componentType": 5126, "count": 2, "type": "VEC3" }],
        "bufferViews": [{ "buffer": 0, "byteLength": 32 }], "buffers": [{ "byteLength": 32, "uri": "door.bin" }] }"#;
    let mut game = Game::new("");
    let numbers = [0f32, 1.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0];
    std::fs::write(game.level.scenes().join("door.bin"), numbers.map(f32::to_le_bytes).concat()).unwrap();
    std::fs::write(game.level.scenes().join("door.gltf"), door).unwrap();
    let objects = |x: u32| {
        let animator = r#"Animator(clip: "Slide", time: 0.5, speed: 0)"#;
        let overrides = format!(r#""Frame/Door": (components: [{animator}]), "Frame/Door/Knob": (usage: [Dynamic])"#);
        format!(r#"(name: "D", prefab: "door.gltf", position: ({x}, 0, 0), overrides: {{ {overrides} }})"#)
    };
    game.level.save(&objects(10));
    game = game.load(BakedScene::new("main"));
    for x in [10, 20, 30] {
        game.save(&objects(x));
        game.run(3);
        assert_near(game.position("D/Frame/Door/Knob"), [x as f32 + 1.0, 5.0, 1.0], 2e-3);
    }
    game.app.world_mut().entity_mut(game.root).remove::<BakedScene>();
    game.run(1);
    assert_eq!(game.all::<Transform>(), [game.root]);
}

#[test]
fn a_mesh_is_skinned_whenever_the_section_of_its_animator_is_there() {
    let objects = r#"(name: "V", prefab: "villager.glb", section: 1, components: [Animator], overrides: { "Body": (section: 0) })"#;
    let mut game = Game::new(objects).load(BakedScene::new("main").streamed());
    for _ in 0..2 {
        assert_eq!((game.all::<Mesh3d>().len(), game.all::<bevy::mesh::skinning::SkinnedMesh>().len()), (1, 0));
        let viewer = game.app.world_mut().spawn(StreamAround::default()).id();
        subscene_bevy_checks::run_until(&mut game.app, |world| world.query::<&BakedSection>().iter(world).count() == 2);
        assert_posed_as_by_subscene(&mut game);
        game.app.world_mut().despawn(viewer);
        game.run(4);
    }
}
