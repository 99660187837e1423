//! Settings, smooth motion, outlines, and the way through to rapier.

use std::time::Duration;

use subscene_physics::*;
use subscene_runtime::prelude::*;

use super::{FLOOR, Sim, assert_about, ball};
use crate::support::*;

#[test]
fn the_limits_on_speed_are_settings() {
    let objects =
        ball("B", "(0, 0, 0)", "", "gravity_factor: 0, velocity: (900, 0, 0), angular_velocity: (0, 6000, 0)");
    let speeds = |sim: &mut Sim| {
        let velocity = sim.step(5).get::<PhysicsVelocity>("B");
        (velocity.linear.x.round(), velocity.angular.y.to_degrees().round())
    };
    assert_eq!(speeds(&mut Sim::new(&objects)), (400.0, 4500.0));
    let unlimited =
        |settings: &mut PhysicsSettings| (settings.max_speed, settings.limits_spin) = (f32::INFINITY, false);
    assert_eq!(speeds(Sim::new(&objects).tune(unlimited)), (900.0, 6000.0));
}

#[test]
fn sleep_is_a_setting_and_a_bad_one_is_refused() {
    let mut sim = Sim::new(&[FLOOR, &ball("B", "(0, 0.5, 0)", "", "")].concat());
    let body = sim.at("B");
    assert!(!sim.step(10).tune(|settings| settings.sleep_after = 2.0).step(150).physics().is_asleep(body));
    assert!(sim.step(100).physics().is_asleep(body));
    let mut settings = sim.physics().settings();
    settings.substeps = 0;
    assert_contains(sim.physics().set_settings(settings).unwrap_err(), "`substeps` must be from 1 to 256");
    assert_eq!(sim.physics().settings().substeps, 4);
}

#[test]
fn a_kinematic_body_reports_a_wall_if_asked_to() {
    for (asks, expected) in [(false, &[][..]), (true, &[Touch::Began, Touch::Ended])] {
        let mut sim = Sim::new(&format!(
            "(position: (3, 0, 0), components: [Collider]), {}",
            ball("B", "(0, 0, 0)", "", &format!("kinematic: true, velocity: (6, 0, 0), reports_obstacles: {asks}"))
        ));
        let touches: Vec<_> = sim.step(100).heard().collisions.iter().map(|event| event.touch).collect();
        assert_eq!(touches, expected);
        assert_near(sim.position("B"), (6.0, 0.0, 0.0), 1e-3);
    }
}

#[test]
fn a_smooth_body_and_its_children_move_evenly_between_steps() {
    for kind in ["gravity_factor: 0", "kinematic: true"] {
        let mut sim = Sim::new(&format!(
            r#"(name: "B", scale: (1, 2, 1), components: [RigidBody({kind}, velocity: (10, 0, 0), angular_velocity: (0, 90, 0), smooth: true)],
                children: [(name: "Mesh", position: (0, 1, 0), components: [MeshRenderer])])"#
        ));
        sim.step(1);
        for frame in 1..=20 {
            sim.schedule.update(&mut sim.loaded.world, Duration::from_millis(3)).unwrap();
            let seconds = 0.003 * frame as f32;
            assert_near(sim.position("B/Mesh"), (10.0 * seconds, 2.0, 0.0), 1e-4);
            let facing = sim.get::<LocalToWorld>("B").matrix.z_axis;
            assert_about(facing.x.asin().to_degrees(), 90.0 * seconds, 0.01);
        }
        // A teleport leaves no streak.
        sim.edit::<LocalTransform>("B").position.x = 100.0;
        sim.schedule.update(&mut sim.loaded.world, Duration::from_millis(3)).unwrap();
        assert_about(sim.position("B").x, 100.0, 1e-4);
    }
}

#[test]
fn outlines_show_each_collider_and_joint() {
    let mut sim = Sim::new(
        r#"(position: (9, 0, 0), components: [MeshRenderer, Collider(shape: TriangleMesh())]),
        (position: (-9, 0, 0), components: [Collider(trigger: true)]), (components: [Collider, RigidBody, FixedJoint])"#,
    );
    let mut middles = std::collections::HashMap::<Outline, Vec<f32>>::new();
    sim.step(1).physics().outlines(|from, to, outline| middles.entry(outline).or_default().push((from.x + to.x) / 2.0));
    for (outline, x) in
        [(Outline::Static, 9.0), (Outline::Trigger, -9.0), (Outline::Dynamic, 0.0), (Outline::Joint, 0.0)]
    {
        assert!(middles[&outline].iter().all(|middle| (middle - x).abs() < 0.51), "{outline:?}");
    }
    assert_eq!(middles[&Outline::Dynamic].len(), 12);
}

#[test]
fn a_game_can_reach_rapier() {
    let mut sim = Sim::new(&ball("B", "(0, 0, 0)", "", "velocity: (1, 0, 0)"));
    let body = sim.at("B");
    let physics = sim.step(1).physics();
    let handle = physics.rapier_body(body).unwrap();
    let floor = rapier3d::prelude::ColliderBuilder::cuboid(9.0, 0.5, 9.0).translation(Vec3::NEG_Y * 2.0).friction(0.0);
    let floor = physics.rapier_mut().insert_collider(floor, None);
    physics.rapier_mut().bodies[handle].lock_rotations(true, true);
    assert_eq!(Physics::entity_of_collider(&physics.rapier().colliders[floor]), None);
    assert_about(sim.step(100).position("B").y, -1.0, 0.01);
    assert_eq!(sim.get::<LocalTransform>("B").rotation, Quat::IDENTITY);
    // Even this must not panic.
    sim.physics().rapier_mut().remove_body(handle);
    sim.edit::<LocalTransform>("B").scale = 2.0;
    sim.step(2).world.destroy(body).unwrap();
    assert_eq!(sim.step(1).counts().0, 0);
}
