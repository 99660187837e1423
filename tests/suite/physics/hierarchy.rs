//! Colliders and bodies that are placed, scaled, parented and taken apart.

use std::f32::consts::FRAC_PI_2;
use std::time::Duration;

use subscene_physics::*;
use subscene_runtime::prelude::*;

use super::{FLOOR, Sim, assert_about, ball};
use crate::support::*;

#[test]
fn a_scaled_load_scales_every_collider() {
    let objects = r#"(scale: (4, 1, 0.25), components: [Collider]),
        (position: (9, 0, 0), components: [Collider]),
        (position: (20, 0, 0), scale: (1, 3, 1), components: [Collider, RigidBody(gravity_factor: 0)]),
        (position: (30, 0, 0), scale: (2, 3, 2), components: [MeshRenderer, Collider(shape: TriangleMesh())]),
        (position: (40, 0, 0), usage: [Dynamic], children: [(scale: (1, 3, 1), components: [Collider, RigidBody(kinematic: true)])])"#;
    let mut sim = Sim::placed(objects, LocalTransform { scale: 2.0, ..LocalTransform::IDENTITY });
    sim.step(2);
    for (x, height) in
        [(3.9, Some(1.0)), (4.1, None), (18.9, Some(1.0)), (40.9, Some(3.0)), (61.9, Some(3.0)), (80.9, Some(3.0))]
    {
        sim.assert_height(x, 0.0, height);
    }
}

#[test]
fn a_turned_load_turns_velocities() {
    let objects = ball("B", "(1, 0, 0)", "", "gravity_factor: 0, velocity: (3, 0, 0), angular_velocity: (0, 0, 180)");
    let mut sim = Sim::placed(
        &objects,
        LocalTransform { rotation: Quat::from_rotation_y(FRAC_PI_2), ..LocalTransform::IDENTITY },
    );
    assert_near(sim.get::<PhysicsVelocity>("B").angular, Vec3::X * std::f32::consts::PI, 1e-4);
    assert_near(sim.step(100).position("B"), (0.0, 0.0, -4.0), 1e-3);
}

const CRANE: &str = r#"(name: "B", scale: 2, components: [Collider, RigidBody(kinematic: true)], children: [
    (name: "Pivot", position: (0, 1, 0), children: [(name: "Arm", position: (2, 0, 0), components: [Collider])]),
    (name: "Spare", active: false, position: (-2, 0, 0), components: [Collider]),
])"#;

#[test]
fn a_bodys_child_collider_follows_its_entity_or_goes() {
    let mut sim = Sim::new(CRANE);
    let [body, pivot, arm, spare] = ["B", "B/Pivot", "B/Pivot/Arm", "B/Spare"].map(|path| sim.at(path));
    let hit = sim.step(1).below(4.0, 0.0).unwrap();
    assert_eq!((hit.entity, hit.part, hit.point.y), (body, arm, 3.0));
    assert_eq!(sim.below(0.0, 0.0).unwrap().part, body);

    sim.edit::<LocalTransform>("B/Pivot").rotate_y(FRAC_PI_2);
    sim.step(1).assert_height(4.0, 0.0, None);
    sim.assert_height(0.0, -4.0, Some(3.0));
    sim.edit::<LocalTransform>("B/Pivot/Arm").scale = 0.5;
    sim.step(1).assert_height(0.0, -4.0, Some(2.5));

    sim.assert_height(-4.0, 0.0, None);
    sim.world.set_active(spare, true).unwrap();
    sim.step(1).assert_height(-4.0, 0.0, Some(1.0));
    sim.world.remove::<Parent>(spare).unwrap();
    sim.step(1).assert_height(-4.0, 0.0, None);
    sim.world.destroy(pivot).unwrap();
    assert_eq!(sim.step(1).counts(), (1, 1));
}

#[test]
fn a_collider_that_the_game_puts_below_a_body_is_part_of_it() {
    let mut sim = Sim::new(&format!(
        r#"{} (name: "Sword", position: (0.6, 0, 0), usage: [Dynamic], components: [Collider])"#,
        ball("B", "(9, 0, 0)", "", "gravity_factor: 0, velocity: (1, 0, 0)")
    ));
    let [body, sword] = ["B", "Sword"].map(|path| sim.at(path));
    sim.step(1).world.add(sword, Parent { entity: body }).unwrap();
    assert_near(sim.step(99).velocity("B"), Vec3::X, 1e-5);
    let hit = sim.below(11.0, 0.0).unwrap();
    assert_eq!((hit.entity, hit.part), (body, sword));
    sim.world.destroy(body).unwrap();
    assert_eq!(sim.step(1).below(11.0, 0.0).unwrap().entity, sword);
}

#[test]
fn a_kinematic_child_follows_its_parent_in_the_same_step() {
    for parent in ["kinematic: true", "gravity_factor: 0"] {
        let mut sim = Sim::new(&format!(
            r#"(name: "P", components: [Collider, RigidBody({parent}, velocity: (5, 0, 0))], children: [
                (name: "K", position: (0, 0.7, 0), components: [Collider, RigidBody(kinematic: true, velocity: (0, 0.2, 0))])])"#
        ));
        assert_near(sim.step(100).position("P/K"), (5.0, 0.9, 0.0), 1e-3);
        assert_near(sim.position("P"), (5.0, 0.0, 0.0), 1e-3);
        sim.assert_height(5.49, 0.0, Some(1.4));
        sim.assert_height(4.49, 0.0, None);
    }
}

#[test]
fn a_body_that_is_given_a_parent_collides_where_it_is_drawn() {
    let holder = r#"(name: "P", position: (5, 3, 0), rotation: (0, 90, 30), scale: 2, usage: [Dynamic]),"#;
    let mut sim = Sim::new(&[FLOOR, holder, &ball("B", "(0, 0, 0)", "", "")].concat());
    let [parent, body] = ["P", "B"].map(|path| sim.at(path));
    sim.world.add(body, Parent { entity: parent }).unwrap();
    assert_near(sim.step(400).position("B"), (5.0, 1.0, 0.0), 0.01);
    assert!(sim.physics().is_asleep(body));
    sim.assert_height(5.0, 0.0, Some(2.0));
    sim.edit::<LocalTransform>("P").position.x = -5.0;
    assert_near(sim.step(1).position("B"), (-5.0, 1.0, 0.0), 0.01);
    sim.assert_height(-5.0, 0.0, Some(2.0));
    // With no parent to be drawn by, it stays.
    sim.world.destroy(parent).unwrap();
    assert!(sim.step(1).physics().is_waiting(body));
    sim.assert_height(-5.0, 0.0, Some(2.0));
}

#[test]
fn a_copy_is_only_ever_where_it_was_put() {
    let objects =
        [&ball("B", "(0, 0, 0)", "", "gravity_factor: 0"), r#"(components: [Follow(target: Prefab("z.prefab.ron"))])"#]
            .concat();
    let zone = r#"Prefab(components: [Collider(trigger: true)], children: [(components: [Collider]),
        (name: "Loose", position: (0, 0, 0.2), scale: 0.1, components: [Collider(collides_with: []), RigidBody(gravity_factor: 0)])])"#;
    let mut sim = Sim::of(&stock(&objects, &[("z.prefab.ron", zone)]));
    let template = sim.step(1).at("z.prefab.ron");
    let copy = sim.world.instantiate(template).unwrap();
    *sim.world.get_mut(copy).unwrap() =
        LocalTransform { rotation: Quat::from_rotation_y(FRAC_PI_2), ..LocalTransform::at(Vec3::X * 9.0) };
    sim.step(1).assert_height(9.0, 0.0, Some(0.5));
    let heard = sim.step(5).heard();
    assert_eq!((heard.triggers.len(), heard.collisions.len(), sim.position("B")), (0, 0, Vec3::ZERO));
    let loose = sim.world.find_below(copy, "Loose").unwrap();
    assert_near(sim.world.get::<LocalToWorld>(loose).unwrap().position(), (9.2, 0.0, 0.0), 1e-4);
}

#[test]
fn queries_work_while_paused_and_before_the_first_step() {
    for (paused, milliseconds) in [(true, 10), (true, 0), (false, 0)] {
        let mut sim = Sim::new(&[FLOOR, &ball("B", "(3, 0.5, 0)", "", "")].concat());
        sim.physics().paused = paused;
        sim.schedule.update(&mut sim.loaded.world, Duration::from_millis(milliseconds)).unwrap();
        sim.assert_height(0.0, 0.0, Some(0.0));
        sim.physics().paused = true;
        sim.edit::<LocalTransform>("B").position.x = 7.0;
        sim.step(1).assert_height(7.0, 0.0, Some(1.0));
        assert_eq!(sim.heard().collisions, []);
        sim.physics().paused = false;
        assert_eq!(sim.step(1).heard().collisions.len(), 1);
    }
}

#[test]
fn events_name_the_parts_and_each_trigger_sends_its_own() {
    let guard = r#"(name: "G", components: [RigidBody(kinematic: true)], children: [
        (name: "Sight", scale: 10, components: [Collider(trigger: true)]),
        (name: "Reach", scale: 4, components: [Collider(trigger: true)]),
        (name: "Head", components: [Collider]),
    ]),"#;
    let mut sim = Sim::new(&[guard, &ball("B", "(-8, 0, 0)", "", "gravity_factor: 0, velocity: (8, 0, 0)")].concat());
    let [guard, sight, reach, head, body] = ["G", "G/Sight", "G/Reach", "G/Head", "B"].map(|path| sim.at(path));
    let heard = sim.step(100).heard();
    let entries: Vec<_> =
        heard.triggers.iter().map(|event| (event.trigger, event.trigger_part, event.other, event.touch)).collect();
    assert_eq!(entries, [(guard, sight, body, Touch::Began), (guard, reach, body, Touch::Began)]);
    assert_eq!(heard.collisions[0].parts, if guard < body { [head, body] } else { [body, head] });
}

#[test]
fn a_stretched_capsule_and_a_thin_hull_are_their_own_shapes() {
    let rod = |[x, y, z]: [f32; 3]| {
        let corners = (0..8).map(|bits| {
            format!("({}, {}, {}),", x * (bits & 1) as f32, y * (bits >> 1 & 1) as f32, z * (bits >> 2) as f32)
        });
        format!("Collider(shape: ConvexHull(points: [{}]))", corners.collect::<String>())
    };
    let mut sim = Sim::new(&format!(
        "(position: (0, 0, -9), scale: (1, 3, 1), components: [Collider(shape: Capsule())]),
        (components: [{}]), (position: (0, 0, 9), components: [{}]),
        (position: (0, 99, 99), rotation: (20, 30, 40), components: [RigidBody], children: [(rotation: (5, 6, 7), components: [{}])])",
        rod([200.0, 0.1, 0.1]),
        rod([1000.0, 0.01, 0.02]),
        rod([200.0, 0.1, 0.1]),
    ));
    // The cap is an ellipse of 0.5 by 1.5, from 1.5 up.
    assert_about(sim.step(1).below(0.4, -9.0).unwrap().point.y, 2.4, 0.03);
    sim.assert_height(199.0, 0.05, Some(0.1));
    sim.assert_height(990.0, 9.01, Some(0.01));
}

#[test]
fn a_roster_tells_who_has_left_a_query() {
    let mut world = World::new();
    let all: Vec<Entity> = (0..3000).map(|_| world.spawn(LocalTransform::IDENTITY).unwrap()).collect();
    let mut roster = subscene_runtime::query::Roster::default();
    let mut departed = |world: &World| roster.departed(&world.read::<&LocalTransform>().unwrap());
    assert_eq!(departed(&world), []);
    world.destroy(all[5]).unwrap();
    world.set_active(all[1500], false).unwrap();
    world.add(all[700], Kinematic).unwrap();
    assert_eq!(departed(&world), [all[5], all[1500]]);
    world.remove::<LocalTransform>(all[700]).unwrap();
    assert_eq!((departed(&world), departed(&world)), (vec![all[700]], vec![]));
    world.destroy_all::<With<LocalTransform>>().unwrap();
    assert_eq!(departed(&world).len(), 2997);
}

#[test]
fn a_body_can_be_destroyed_between_the_first_frame_and_the_first_step() {
    let balls: String = (0..4).map(|at| ball(&format!("B{at}"), &format!("({}, 9, 0)", 3 * at), "", "")).collect();
    let mut sim = Sim::new(&balls);
    sim.schedule.update(&mut sim.loaded.world, Duration::ZERO).unwrap();
    let first = sim.at("B0");
    sim.world.destroy(first).unwrap();
    assert_about(sim.step(100).velocity("B3").y, -9.81, 1e-3);
}

#[test]
fn a_copy_of_a_body_that_is_not_linked_has_its_childrens_colliders() {
    let hammer = r#"(name: "H", position: (3, 2, 0), components: [RigidBody], children: [(name: "Head", components: [Collider])])"#;
    let mut sim = Sim::new(&[FLOOR, hammer].concat());
    let [original, head] = ["H", "H/Head"].map(|path| sim.at(path));
    let copy = sim.step(5).world.instantiate(original).unwrap();
    sim.world.get_mut::<LocalTransform>(copy).unwrap().position.x = 10.0;
    sim.step(5).world.destroy(head).unwrap();
    sim.step(200).assert_height(10.0, 0.0, Some(1.0));
    assert_eq!(sim.below(10.0, 0.0).unwrap().part, copy);
}
