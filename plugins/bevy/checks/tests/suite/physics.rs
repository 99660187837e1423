//! Colliders and bodies in avian.

use avian3d::prelude::*;
use bevy::ecs::entity_disabling::Disabled;
use bevy::ecs::system::RunSystemOnce;
use bevy::prelude::*;
use subscene_bevy::*;
use subscene_runtime::PrefabId;

use crate::{Game, assert_near};

const GROUND: &str =
    r#"(name: "Ground", position: (0, -0.5, 0), scale: (50, 1, 50), components: [Collider(friction: 0.8)]),"#;

/// Where a ray first meets a collider.
fn hit(game: &mut Game, from: Vec3, direction: Dir3) -> Option<Vec3> {
    let cast = move |space: SpatialQuery| space.cast_ray(from, direction, 100.0, true, &default());
    game.app.world_mut().run_system_once(cast).unwrap().map(|hit| from + direction * hit.distance)
}

#[test]
fn every_shape_is_as_large_as_it_was_baked_however_it_is_scaled() {
    // An object, and the height of its top above the origin.
    let cases = [
        ("scale: (1, 3, 2), components: [Collider]", 1.5),
        ("scale: (1, 3, 2), rotation: (90, 0, 0), components: [Collider]", 1.0),
        ("scale: (-1, 3, 2), components: [Collider]", 1.5),
        ("scale: (1, -3, 2), components: [Collider(center: (0, 0.25, 0))]", 0.75),
        ("scale: 4, components: [Collider(shape: Sphere())]", 2.0),
        ("scale: (1, 4, 1), components: [Collider(shape: Sphere())]", 2.0),
        ("scale: 2, components: [Collider(shape: Capsule(radius: 0.5, height: 3))]", 3.0),
        ("scale: (1, 2, 1), components: [Collider(shape: Cylinder(radius: 0.5, height: 3))]", 3.0),
        ("scale: 3, components: [MeshRenderer, Collider(shape: TriangleMesh())]", 1.5),
        ("scale: (2, 5, 1), components: [MeshRenderer, Collider(shape: ConvexHull())]", 2.5),
        ("scale: 2, components: [Collider(shape: HeightField(heights: [[0, 0, 0], [0, 1, 0], [0, 0, 0]], size: (4, 3, 4)))]", 6.0),
        ("scale: 2, usage: [Dynamic], children: [(position: (0, 1, 0), scale: (1, 2, 1), components: [Collider])]", 4.0),
        (
            "scale: (1, 2, 1), components: [RigidBody(kinematic: true)], children: [
                (position: (0, 1, 0), rotation: (0, 0, 90), scale: (3, 1, 1), components: [Collider]), (components: [Collider])]",
            5.0,
        ),
    ];
    let objects: String =
        (0..).zip(cases).map(|(at, (fields, _))| format!("(position: ({}, 0, 0), {fields}),", 20 * at)).collect();
    for scale in [1.0, 2.0] {
        let mut game = Game::new(&objects).load((BakedScene::new("main"), Transform::from_scale(Vec3::splat(scale))));
        game.run(4);
        for (at, (fields, top)) in (0u8..).zip(cases) {
            let found =
                hit(&mut game, Vec3::new(20.0 * scale * f32::from(at), 50.0, 0.001), Dir3::NEG_Y).expect(fields);
            assert!((found.y - top * scale).abs() < 0.02, "{fields} reaches {} at a scale of {scale}", found.y);
        }
    }
}

#[test]
fn a_body_waits_for_its_scene_and_comes_to_rest_with_its_mass() {
    let crowd = "(usage: [Dynamic]),".repeat(30_000);
    let ball = r#"(name: "Ball", position: (0, 1, 0), components: [Collider(shape: Sphere(radius: 0.3)), RigidBody(mass: 5)]),"#;
    let mut game = Game::with(&format!("{ball}{crowd}(section: 1, children: [{GROUND}])"));
    assert_near(game.position("Ball"), [0.0, 1.0, 0.0], 0.01);
    game.run(100);
    assert_near(game.position("Ball"), [0.0, 0.3, 0.0], 0.02);
    assert_eq!(game.get::<ComputedMass>(game.at("Ball")).value(), 5.0);
}

#[test]
fn a_body_waits_for_ground_that_is_not_streamed_in() {
    let body = |name: &str, x: u32, waits: bool| {
        format!(
            r#"(name: "{name}", position: ({x}, 2, 0), components: [Collider, RigidBody(waits_for_ground: {waits})]),"#
        )
    };
    let objects = format!("{}{}(section: 1, children: [{GROUND}])", body("Waits", 0, true), body("Falls", 3, false));
    let mut game = Game::new(&objects).load(BakedScene::new("main").streamed());
    game.run(80);
    assert!(game.position("Waits").y == 2.0 && game.position("Falls").y < -2.0);
    let viewer = game.app.world_mut().spawn(StreamAround::default()).id();
    subscene_bevy_checks::run_until(&mut game.app, |world| world.query::<&BakedSection>().iter(world).count() == 2);
    game.run(100);
    game.app.world_mut().despawn(viewer);
    game.run(60);
    assert_near(game.position("Waits"), [0.0, 0.5, 0.0], 0.02);
}

#[test]
fn a_trigger_tells_of_what_enters_and_layers_pass_through() {
    let objects = format!(
        r#"{GROUND} (name: "Goal", position: (0, 1, 0), components: [Collider(trigger: true)]),
        (name: "Ball", position: (0, 3, 0), components: [Collider(shape: Sphere()), RigidBody]),
        (name: "Ghost", position: (5, 3, 0), components: [Collider(collides_with: [3]), RigidBody])"#
    );
    let mut game = Game::with(&objects);
    let [goal, ball] = ["Goal", "Ball"].map(|name| game.at(name));
    game.app.world_mut().entity_mut(goal).observe(|start: On<CollisionStart>, mut commands: Commands| {
        commands.entity(start.collider2).insert(Name::new("entered"));
    });
    game.run(120);
    assert_eq!(game.get::<Name>(ball).as_str(), "entered");
    assert!(game.position("Ball").y < 0.6 && game.position("Ghost").y < -2.0);
}

#[test]
fn live_edits_reshape_colliders_and_turn_them_into_bodies_and_back() {
    let thing = |fields: &str| format!(r#"(name: "T", {fields})"#);
    let mut game = Game::with(&thing("components: [Collider]"));
    for (fields, top, kind) in [
        ("scale: (1, 4, 1), components: [Collider]", Some(2.0), Some(RigidBody::Static)),
        ("scale: (1, 4, 1), components: [Collider(center: (0, 1, 0))]", Some(6.0), Some(RigidBody::Static)),
        ("components: [Collider(shape: Sphere()), RigidBody(kinematic: true)]", Some(0.5), Some(RigidBody::Kinematic)),
        ("components: [RigidBody(kinematic: true)]", None, Some(RigidBody::Kinematic)),
        ("position: (0, 2, 0), components: [Collider]", Some(2.5), Some(RigidBody::Static)),
        ("usage: [Dynamic]", None, None),
    ] {
        game.save(&thing(fields));
        game.run(3);
        let found = hit(&mut game, Vec3::Y * 50.0, Dir3::NEG_Y).map(|point| (point.y * 100.0).round() / 100.0);
        assert_eq!((found, game.app.world().get(game.at("T")).copied()), (top, kind), "{fields}");
        assert_eq!(game.all::<Collider>().len(), usize::from(top.is_some()));
    }
}

#[test]
fn the_bodies_of_a_copy_start_where_its_root_is_put() {
    let mut game = Game::new("");
    let files = [
        ("game.components.ron", r#"Components({ "Keeps": (fields: { "it": Entity }) })"#),
        (
            "cart.prefab.ron",
            "Prefab(components: [Collider, RigidBody], children: [(position: (3, 0, 0), components: [Collider, RigidBody])])",
        ),
    ];
    for (name, text) in files {
        std::fs::write(game.level.scenes().join(name), text).unwrap();
    }
    game.level.save(&format!(r#"{GROUND} (components: [Keeps(it: Prefab("cart.prefab.ron"))])"#));
    game = game.load(BakedScene::new("main"));
    let spawn = |mut commands: Commands| {
        commands.spawn_template(PrefabId::of("cart.prefab.ron")).insert(Transform::from_xyz(10.0, 1.0, 0.0));
    };
    game.app.world_mut().run_system_once(spawn).unwrap();
    game.run(80);
    let mut places: Vec<_> = game.all::<Mass>().into_iter().map(|body| game.get::<Position>(body).0).collect();
    places.sort_by(|a, b| a.x.total_cmp(&b.x));
    assert_near(places[0], [10.0, 0.5, 0.0], 0.02);
    assert_near(places[1], [13.0, 0.5, 0.0], 0.02);
}

#[test]
fn an_inactive_object_is_solid_only_once_it_is_enabled() {
    for collider in ["Collider", "Collider(center: (0, 0, 0.1))"] {
        let mut game = Game::with(&format!(r#"(name: "Door", active: false, components: [{collider}])"#));
        let door = game.at("Door");
        for is_active in [false, true, false, true] {
            match is_active {
                true => game.app.world_mut().entity_mut(door).remove::<Disabled>(),
                false => game.app.world_mut().entity_mut(door).insert(Disabled),
            };
            let ball = game
                .app
                .world_mut()
                .spawn((RigidBody::Dynamic, Collider::sphere(0.1), Transform::from_xyz(0.0, 1.0, 0.0)))
                .id();
            game.run(50);
            assert_eq!(game.get::<Position>(ball).y > 0.5, is_active, "{collider}");
            game.app.world_mut().despawn(ball);
        }
    }
}

#[test]
fn avians_own_joints_wait_for_their_bodies_as_those_come_and_go() {
    let mut game = Game::new("");
    game.app.export_types(game.level.scenes().join("bevy.components.ron"), "").unwrap();
    let rope = r#"DistanceJoint(body1: Object("Hook"), body2: Object("Bob"), anchor1: Local((0, 0, 0)), anchor2: Local((0, 0, 0)),
        limits: (min: 2, max: 2), compliance: 0)"#;
    let crowd = "(usage: [Dynamic]),".repeat(5_000);
    game.level.save(&format!(
        r#"(components: [{rope}]), {crowd} (name: "Hook", section: 1, position: (0, 9, 0), components: [Collider]),
        (name: "Bob", section: 2, position: (0, 7, 0), components: [Collider, RigidBody])"#
    ));
    game = game.load(BakedScene::new("main").streamed());
    for _ in 0..3 {
        game.run(5);
        let viewer = game.app.world_mut().spawn(StreamAround::default()).id();
        subscene_bevy_checks::run_until(&mut game.app, |world| world.query::<&BakedSection>().iter(world).count() == 3);
        // Long enough for it to fall asleep.
        game.run(150);
        assert_near(game.position("Bob"), [0.0, 7.0, 0.0], 0.02);
        let bob = game.at("Bob");
        game.app.world_mut().despawn(viewer);
        game.run(6);
        assert_eq!(game.app.world().entity(bob).archetype().component_count(), 0);
    }
}

#[test]
fn avians_own_components_win_through_live_edits() {
    let mut game = Game::new("");
    game.app.export_types(game.level.scenes().join("bevy.components.ron"), "").unwrap();
    let objects = |x| {
        format!(
            r#"(name: "T", position: ({x}, 0, 0), components: [Collider(friction: {x}), CollisionEventsEnabled,
        Friction(dynamic_coefficient: 7, static_coefficient: 7, combine_rule: Max)])"#
        )
    };
    game.level.save(&objects(0));
    game = game.load(BakedScene::new("main"));
    for x in [0, 1] {
        game.save(&objects(x));
        assert_eq!(game.get::<Friction>(game.at("T")).dynamic_coefficient, 7.0);
        game.get::<CollisionEventsEnabled>(game.at("T"));
    }
    game.save(r#"(name: "T", position: (1, 0, 0), components: [Collider(friction: 1), Visibility(Hidden)])"#);
    assert_eq!(game.get::<Friction>(game.at("T")).dynamic_coefficient, 1.0);
    game.save(r#"(name: "T", position: (1, 0, 0), components: [Collider(friction: 1)])"#);
    assert_eq!(game.get::<Visibility>(game.at("T")), Visibility::Inherited);
}
