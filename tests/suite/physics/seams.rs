//! Sliding and rolling over floors that are made of many pieces.

use subscene_runtime::prelude::*;

use super::{FLOOR, Sim, assert_about};

/// Each has its top at 0, from -2.5 to 13.5 along X.
fn floors() -> Vec<(&'static str, String)> {
    let tiled = |tile: &str| {
        let at = |index: i32| format!("(position: ({}, 0, {}), children: [{tile}]),", index / 3 - 2, index % 3 - 1);
        (0..48).map(at).collect::<String>()
    };
    let slab = |shape: &str| format!("(position: (0, -0.5, 0), components: [MeshRenderer, Collider(shape: {shape})])");
    let flat = format!("heights: [{}], size: (16, 1, 16)", format!("[{}],", "0,".repeat(17)).repeat(17));
    let field = |shape: &str| {
        format!(
            "(position: (5.5, 0, 0), components: [MeshRenderer(mesh: HeightField({flat})), Collider(shape: {shape})]),"
        )
    };
    vec![
        ("one box", FLOOR.into()),
        ("one mesh", field("TriangleMesh()")),
        ("a height field", field("HeightField()")),
        ("boxes", tiled(&slab("Box()"))),
        ("hulls", tiled(&slab("ConvexHull()"))),
        ("meshes of boxes", tiled(&slab("TriangleMesh()"))),
        ("flat meshes", tiled("(components: [MeshRenderer(mesh: Plane), Collider(shape: TriangleMesh())])")),
        (
            "a kinematic body",
            format!("(components: [RigidBody(kinematic: true)], children: [{}]),", tiled(&slab("Box()"))),
        ),
    ]
}

fn thrown(floor: &str, start: Vec3, size: f32, shape: &str) -> Sim {
    let Vec3 { x, y, z } = start + Vec3::Y * size / 2.0;
    Sim::new(&format!(
        r#"{floor} (name: "B", position: ({x}, {y}, {z}), scale: {size}, components: [Collider(shape: {shape}), RigidBody(velocity: (10, 0, 0))])"#
    ))
}

#[test]
fn a_crate_slides_as_far_on_any_flat_floor() {
    for (name, floor) in floors() {
        for (start, size) in
            [(Vec3::ZERO, 1.0), (Vec3::Z * 0.5, 1.0), (Vec3::new(0.13, 0.0, 0.4), 0.6), (Vec3::X * 0.2, 0.2)]
        {
            let mut sim = thrown(&floor, start, size, "Box()");
            let mut lean = 0f32;
            for _ in 0..250 {
                lean = lean.max(sim.step(1).get::<LocalTransform>("B").up().angle_between(Vec3::Y));
            }
            // v² / 2µg
            let slid = sim.position("B") - start - Vec3::Y * size / 2.0;
            // rapier sweeps a body that goes half its own width in a step, and ends the step at a seam that it meets.
            let least = if size < 0.5 { 9.0 } else { 10.1 };
            assert!(
                (least..10.3).contains(&slid.x) && slid.y.abs() < 0.001 && lean < 0.02,
                "{name}, {start}, {size}: {slid}, {lean}"
            );
        }
    }
}

#[test]
fn a_ball_does_not_hop_at_seams() {
    for (name, floor) in floors() {
        for start in [Vec3::ZERO, Vec3::new(0.13, 0.0, 0.5)] {
            let mut sim = thrown(&floor, start, 1.0, "Sphere()");
            let highest = (0..130).map(|_| sim.step(1).position("B").y).fold(0.0, f32::max);
            // Sliding turns to rolling at 5/7 of the speed.
            let speed = sim.velocity("B").x;
            assert!(highest < 0.502 && (speed - 7.14).abs() < 0.05, "{name}, {start}: {highest}, {speed}");
        }
    }
}

#[test]
fn without_the_tolerance_a_crate_trips() {
    let (_, boxes) = floors().swap_remove(3);
    let mut sim = thrown(&boxes, Vec3::ZERO, 1.0, "Box()");
    assert!(sim.tune(|settings| settings.seam_tolerance = 0.0).step(250).position("B").x < 9.0);
}

#[test]
fn real_edges_still_count() {
    // A kerb of 3 cm stops a slow crate.
    let kerb = "(position: (3, 0, 0), scale: (4, 0.06, 4), components: [Collider(friction: 0)]),";
    let mut sim = Sim::new(&format!(
        r#"{FLOOR} {kerb} (name: "B", position: (0, 0.5, 0), components: [Collider, RigidBody(velocity: (2.5, 0, 0))])"#
    ));
    assert_about(sim.step(200).position("B").x, 0.5, 0.03);

    // A plank holds by 3 mm at each end, and a coin stands on a seam.
    let mut sim = Sim::new(
        r#"(position: (-1, -0.5, 0), components: [Collider]), (position: (1, -0.5, 0), components: [Collider]),
        (position: (2, -0.5, 0), components: [Collider]),
        (name: "Plank", position: (0, 0.06, 0), scale: (1.006, 0.1, 0.5), components: [Collider, RigidBody]),
        (name: "Coin", position: (1.5, 0.02, 0), scale: (0.004, 0.03, 0.03), components: [Collider, RigidBody])"#,
    );
    assert_about(sim.step(200).position("Plank").y, 0.05, 0.005);
    assert!(sim.position("Coin").y > 0.0);
}
