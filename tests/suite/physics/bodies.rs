//! Bodies, queries and events.

use subscene_physics::*;
use subscene_runtime::prelude::*;

use super::{FLOOR, Sim, ball};
use crate::support::*;

#[test]
fn a_body_falls_freely_and_its_mesh_with_it() {
    let cart = r#"(name: "Cart", components: [RigidBody], children: [(name: "Mesh", position: (0, 2, 0), components: [MeshRenderer])]),"#;
    let mut sim = Sim::new(
        &[
            cart,
            &ball("Feather", "(9, 0, 0)", "", "gravity_factor: 0.5, velocity: (3, 0, 0)"),
            &ball("Damped", "(-9, 0, 0)", "", "gravity_factor: 0, linear_damping: 1, velocity: (0, 0, 1)"),
        ]
        .concat(),
    );
    sim.step(100);
    assert_near(sim.velocity("Cart"), (0.0, -9.81, 0.0), 1e-3);
    assert_near(sim.position("Cart/Mesh"), (0.0, 2.0 - 9.81 / 2.0, 0.0), 0.05);
    assert_near(sim.position("Feather"), (12.0, -9.81 / 4.0, 0.0), 0.03);
    assert_near(sim.velocity("Damped"), (0.0, 0.0, (-1f32).exp()), 0.005);
}

#[test]
fn each_shape_rests_at_its_height() {
    let hull = "ConvexHull(points: [(-1, -0.3, -1), (1, -0.3, -1), (1, -0.3, 1), (-1, -0.3, 1), (0, 1, 0), (0, 0, 0)])";
    for (shape, fields, height) in [
        ("Box(size: (1, 3, 1))", "", 1.5),
        ("Sphere()", "scale: 3,", 1.5),
        ("Cylinder()", "scale: (2, 0.25, 2),", 0.25),
        ("Capsule()", "rotation: (90, 0, 0),", 0.5),
        (hull, "", 0.3),
        ("Sphere()", "scale: (4, 1, 4),", 0.5),
    ] {
        let mut sim = Sim::new(&format!(
            "{FLOOR}(name: \"B\", position: (0, 2, 0), {fields} components: [Collider(shape: {shape}), RigidBody])"
        ));
        assert_near(sim.step(200).position("B"), (0.0, height, 0.0), 0.02);
    }
}

#[test]
fn a_bounce_reaches_the_square_of_the_restitution() {
    let mut sim = Sim::new(&[FLOOR, &ball("B", "(0, 4.5, 0)", "restitution: 0.5", "")].concat());
    sim.step(100);
    let highest = (0..70).map(|_| sim.step(1).position("B").y).fold(0.0, f32::max);
    assert!((highest - 0.5 - 4.0 * 0.25).abs() < 0.06, "{highest}");
}

#[test]
fn a_collision_keeps_momentum() {
    for (restitution, light, heavy) in [(0, 1.0, 1.0), (1, -2.0, 2.0)] {
        let bouncy = format!("restitution: {restitution}");
        let mut sim = Sim::new(
            &(ball("Light", "(-2, 0, 0)", &bouncy, "gravity_factor: 0, velocity: (4, 0, 0)")
                + &ball("Heavy", "(0, 0, 0)", &bouncy, "gravity_factor: 0, mass: 3")),
        );
        sim.step(60);
        assert_near(sim.velocity("Light") + 3.0 * sim.velocity("Heavy"), (4.0, 0.0, 0.0), 1e-3);
        assert_near((sim.velocity("Light").x, sim.velocity("Heavy").x, 0.0), (light, heavy, 0.0), 0.05);
    }
}

#[test]
fn impulses_go_by_mass_and_inertia() {
    let mut sim = Sim::new(r#"(name: "B", components: [Collider, RigidBody(mass: 6, gravity_factor: 0)])"#);
    // A unit cube of mass 6 has a moment of 1.
    sim.step(1).world.query::<Body>().unwrap().single().unwrap().apply_impulse_at(Vec3::X * 3.0, Vec3::Z * 0.5);
    sim.step(100);
    assert_near(sim.position("B"), (0.5, 0.0, 0.0), 1e-3);
    assert_near(sim.get::<LocalTransform>("B").rotation.to_scaled_axis(), (0.0, 1.5, 0.0), 0.01);
}

#[test]
fn each_query_gives_its_distance() {
    let mut sim = Sim::new(
        r#"
        (name: "Near", position: (5, 0, 0), scale: 2, components: [Collider]),
        (name: "Far", position: (10, 0, 0), components: [Collider(shape: Sphere(radius: 2), layers: [1])]),
        (name: "Zone", position: (2, 0, 0), components: [Collider(trigger: true)])"#,
    );
    let ([near, far, zone], all, probe) =
        (["Near", "Far", "Zone"].map(|path| sim.at(path)), HitFilter::default(), Geometry::Sphere { radius: 0.5 });
    let (physics, origin) = (&*sim.step(1).physics(), LocalTransform::IDENTITY);
    let brief = |hit: Hit| (hit.entity, (hit.distance * 100.0).round() / 100.0);
    let ray = |reach, filter| physics.cast_ray(Vec3::ZERO, Vec3::X * 7.0, reach, filter).map(brief);
    assert_eq!(
        [ray(99.0, all), ray(3.9, all), ray(99.0, all.with_triggers())],
        [Some((near, 4.0)), None, Some((zone, 1.5))]
    );
    assert_eq!(
        [ray(99.0, all.layer_mask(1 << 1)), ray(99.0, all.only(&|entity| entity != near))],
        [Some((far, 8.0)); 2]
    );
    assert_eq!(
        physics.cast_ray_all(Vec3::ZERO, Vec3::X, 99.0, all).into_iter().map(brief).collect::<Vec<_>>(),
        [(near, 4.0), (far, 8.0)]
    );
    let hits = [
        physics.cast_collider(&probe, &origin, Vec3::X, 99.0, all),
        physics.collider_distance(&probe, &origin, 99.0, all),
        physics.point_distance(Vec3::ZERO, 99.0, all),
    ];
    assert_eq!(hits.map(|hit| hit.map(brief)), [3.5, 3.5, 4.0].map(|distance| Some((near, distance))));
    for hit in hits.into_iter().flatten() {
        assert_near(hit.point, (4.0, 0.0, 0.0), 0.01);
        assert_near(hit.normal, Vec3::NEG_X, 0.01);
    }
    assert_eq!(
        (physics.collider_distance(&probe, &origin, 3.4, all), physics.point_distance(Vec3::ZERO, 3.9, all)),
        (None, None)
    );
    let overlap = |scale| physics.overlap(&probe, &LocalTransform { scale, ..LocalTransform::at(Vec3::X * 6.9) }, all);
    assert_eq!([overlap(1.0), overlap(2.0)], [vec![], vec![near]]);
    assert_eq!(physics.cast_ray(Vec3::NAN, Vec3::ZERO, f32::NAN, all), None);
}

#[test]
fn the_same_run_twice_gives_the_same_bits() {
    let pile: String = (0..24)
        .map(|at| {
            ball(&format!("{at}"), &format!("({}, {at}, {})", at as f32 % 3.0 * 0.3, at as f32 % 5.0 * 0.2), "", "")
        })
        .collect();
    let run = || {
        let mut sim = Sim::new(&[FLOOR, &pile].concat());
        for name in ["3", "9", "4", "17"] {
            let doomed = sim.step(40).at(name);
            sim.world.destroy(doomed).unwrap();
        }
        sim.step(40).state()
    };
    assert_eq!(run(), run());
}

#[test]
fn bodies_follow_their_entities() {
    let objects =
        [FLOOR, &ball("B", "(0, 0.5, 0)", "", ""), r#"(components: [Follow(target: Prefab("b.prefab.ron"))])"#]
            .concat();
    let mut sim = Sim::of(&stock(
        &objects,
        &[(
            "b.prefab.ron",
            "Prefab(position: (5, 5, 5), components: [Collider, RigidBody], children: [(components: [Collider])])",
        )],
    ));
    let ([floor, ball, template], scene) = (["Floor", "B", "b.prefab.ron"].map(|path| sim.at(path)), sim.scene);
    assert_eq!(sim.step(300).counts(), (1, 2));
    let copy = sim.world.instantiate(template).unwrap();
    assert_eq!(sim.step(1).counts(), (2, 4));
    sim.world.set_active(copy, false).unwrap();
    assert_eq!(sim.step(1).counts(), (1, 2));
    sim.world.set_active(copy, true).unwrap();
    assert_eq!(sim.step(1).counts(), (2, 4));
    sim.world.get_mut::<LocalTransform>(ball).unwrap().position.x = -7.0;
    assert_near(sim.step(300).position("B"), (-7.0, 0.5, 0.0), 0.01);
    // It is asleep by now, and must wake.
    sim.world.destroy(floor).and(sim.world.destroy(copy)).unwrap();
    assert!(sim.step(50).position("B").y < -0.5 && sim.counts() == (1, 1));
    sim.world.unload(scene).unwrap();
    assert_eq!(sim.step(1).counts(), (0, 0));
}

#[test]
fn live_edits_move_and_reshape_colliders() {
    let objects = |floor: f32, radius: f32| {
        format!(
            r#"(position: (0, {floor}, 0), components: [Collider]), (name: "B", position: (0, 2, 0), components: [Collider(shape: Sphere(radius: {radius})), RigidBody])"#
        )
    };
    let scratch = Scratch::with_scene(&objects(0.0, 0.5));
    let mut library = scratch.build();
    let mut sim = Sim::running(Loaded::new(&library, "main"));
    assert_near(sim.step(400).position("B"), Vec3::Y, 0.01);
    for (floor, radius) in [(-1.0, 0.5), (-1.0, 0.25)] {
        scratch.write("main.subscene.ron", scene(&objects(floor, radius)));
        scratch.build();
        sim.world.live_link(&mut library).unwrap();
        assert_near(sim.step(400).position("B"), Vec3::Y * (floor + 0.5 + radius), 0.01);
    }
}

#[test]
fn a_kinematic_body_carries_another_and_pausing_stops_both() {
    let mut sim = Sim::new(
        &(ball("B", "(0, 1, 0)", "", "")
            + r#"(name: "Lift", components: [Collider, RigidBody(kinematic: true, velocity: (0, 1, 0))])"#),
    );
    sim.step(100).physics().paused = true;
    sim.step(50);
    assert_near(sim.position("Lift"), Vec3::Y, 1e-3);
    assert_near(sim.position("B"), Vec3::Y * 2.0, 0.02);
    sim.physics().paused = false;
    assert_near(sim.step(10).position("Lift"), Vec3::Y * 1.1, 1e-3);
}

#[test]
fn events_name_pairs_of_entities_once() {
    #[derive(Default)]
    struct Seen(Vec<(&'static str, [Entity; 2], Touch)>);
    fn listen(mut collisions: EventReader<Collision>, mut triggers: EventReader<Trigger>, mut seen: ResMut<Seen>) {
        seen.0.extend(triggers.read().map(|event| ("trigger", [event.trigger, event.other], event.touch)));
        seen.0.extend(collisions.read().map(|event| ("collision", event.entities, event.touch)));
    }
    let mut sim = Sim::new(&[FLOOR, r#"(name: "Zone", position: (0, 3, 0), scale: (9, 1, 9), components: [Collider(trigger: true)]),
        (name: "B", position: (0, 5, 0), components: [RigidBody], children: [(position: (-1, 0, 0), components: [Collider]), (position: (1, 0, 0), components: [Collider])])"#].concat());
    let [floor, zone, body] = ["Floor", "Zone", "B"].map(|path| sim.at(path));
    sim.world.insert_resource(Seen::default());
    sim.schedule.add(Group::SIMULATION, listen);
    sim.step(150).world.destroy(body).unwrap();
    let landed = [floor.min(body), floor.max(body)];
    let expected = [
        ("trigger", [zone, body], Touch::Began),
        ("trigger", [zone, body], Touch::Ended),
        ("collision", landed, Touch::Began),
        ("collision", landed, Touch::Ended),
    ];
    assert_eq!(sim.step(2).world.resource::<Seen>().unwrap().0, expected);
}

#[test]
fn layers_and_hooks_decide_what_collides_and_how() {
    let crate_on_belt = r#"(name: "Crate", position: (0, 0.5, 9), components: [Collider, RigidBody])"#;
    let mut sim = Sim::new(
        &[
            FLOOR,
            &ball("Ghost", "(0, 1, 0)", "collides_with: [1]", ""),
            &ball("Filtered", "(3, 1, 0)", "", ""),
            &ball("Edited", "(6, 1, 0)", "", ""),
            crate_on_belt,
        ]
        .concat(),
    );
    let [floor, filtered, edited] = ["Floor", "Filtered", "Edited"].map(|path| sim.at(path));
    sim.step(1).physics().set_pair_filter(move |_, pair| !pair.contains(&filtered));
    sim.physics().set_contact_editor(move |_, contact| {
        contact.is_solid = !contact.entities.contains(&edited);
        contact.surface_velocity = if contact.entities[0] == floor { Vec3::X } else { Vec3::NEG_X };
    });
    sim.step(100);
    assert!(["Ghost", "Filtered", "Edited"].iter().all(|path| sim.position(path).y < -3.0));
    assert_near(sim.velocity("Crate"), Vec3::X, 0.01);
}

#[test]
fn values_that_are_not_numbers_harm_no_other_body() {
    let mut sim = Sim::new(
        &[
            FLOOR,
            &ball("Good", "(0, 1, 0)", "", ""),
            &ball("Lost", "(3, 1, 0)", "", ""),
            &ball("Wild", "(6, 1, 0)", "", ""),
        ]
        .concat(),
    );
    let [lost, wild] = ["Lost", "Wild"].map(|path| sim.at(path));
    sim.step(5).world.get_mut::<LocalTransform>(lost).unwrap().position = Vec3::NAN;
    sim.world.get_mut::<PhysicsVelocity>(wild).unwrap().linear = Vec3::INFINITY;
    assert_near(sim.step(200).position("Good"), (0.0, 0.5, 0.0), 0.01);
}
