//! The character controller.

use subscene_physics::*;
use subscene_runtime::prelude::*;

use super::{FLOOR, Sim, assert_about, assert_refused};
use crate::support::*;

fn hero_on(objects: &str, fields: &str) -> Sim {
    let mut sim = Sim::new(&format!(
        r#"{objects} (name: "Hero", position: (0, 0.01, 0), components: [CharacterController({fields})])"#
    ));
    sim.step(10);
    sim
}

/// A box between two corners in X and Y, 8 deep.
fn block([left, bottom]: [f32; 2], [right, top]: [f32; 2], body: &str) -> String {
    let position = ((left + right) / 2.0, (bottom + top) / 2.0, 0);
    format!("(position: {position:?}, scale: {:?}, components: [Collider, {body}]),", (right - left, top - bottom, 8))
}

/// A slope through (1, 0), which rises along X.
fn ramp(degrees: f32, shape: &str) -> String {
    format!(
        "(position: (1, 0, 0), rotation: (0, 0, {degrees}), children: [(position: (0, -0.5, 0), scale: (40, 1, 8), components: [MeshRenderer, Collider(shape: {shape})])]),"
    )
}

impl Sim {
    pub(super) fn hero(&mut self) -> &mut Character {
        self.edit("Hero")
    }

    /// Returns in how many of the steps it was in the air.
    fn walk(&mut self, velocity: impl Into<Vec3>, steps: u32) -> usize {
        self.hero().walk = velocity.into();
        (0..steps).filter(|_| !self.step(1).hero().is_grounded()).count()
    }
}

#[test]
fn it_keeps_its_pace_on_any_flat_floor() {
    let tiles: String = (0..100)
        .map(|at| format!("(position: ({}, -0.5, {}), components: [Collider]),", at % 10 - 1, at / 10 - 1))
        .collect();
    let vast = "(position: (70, -0.5, 30), scale: (2000, 1, 2000), components: [Collider]),";
    let mesh = "(scale: 400, components: [MeshRenderer(mesh: Plane), Collider(shape: TriangleMesh())]),";
    for floor in [FLOOR, &tiles, vast, mesh] {
        let mut sim = hero_on(floor, "");
        sim.hero().walk = Vec3::new(3.0, 5.0, 2.0);
        for _ in 0..200 {
            assert_near(sim.step(1).velocity("Hero").with_y(0.0), (3.0, 0.0, 2.0), 0.05);
            assert!(
                sim.hero().is_grounded() && sim.position("Hero").y.abs() < 0.002,
                "{floor:.60}: {}",
                sim.position("Hero")
            );
        }
        assert_near(sim.position("Hero"), (6.0, 0.0, 4.0), 0.01);
        assert_eq!(sim.heard().bumps, []);
    }
}

#[test]
fn a_jump_has_its_height_and_its_time_and_a_ceiling_ends_it() {
    let mut sim = hero_on(FLOOR, "");
    assert!(sim.hero().jump(4.905) && !sim.step(1).hero().jump(9.0));
    assert_about(sim.step(49).position("Hero").y, 4.905 / 4.0, 0.003);
    assert_about(sim.walk(Vec3::ZERO, 100) as f32, 49.0, 1.0);

    let mut sim = hero_on(&[FLOOR, &block([-2.0, 2.3], [2.0, 3.0], "")].concat(), "");
    sim.hero().jump(6.0);
    let highest = (0..50).map(|_| sim.step(1).position("Hero").y).fold(0.0, f32::max);
    assert_about(highest, 0.5, 0.005);
    assert!(sim.hero().is_grounded());
    assert_near(sim.heard().bumps[0].normal, Vec3::NEG_Y, 0.01);
}

#[test]
fn it_slides_along_a_wall_and_stops_in_a_corner() {
    let wall = block([2.0, 0.0], [3.0, 3.0], "");
    let mut sim =
        hero_on(&[FLOOR, &wall, "(position: (0, 1, 4), scale: (9, 2, 2), components: [Collider]),"].concat(), "");
    sim.walk((4.0, 0.0, 1.0), 200);
    assert_near(sim.position("Hero"), (1.6, 0.0, 2.0), 0.01);
    assert_eq!(sim.walk((4.0, 0.0, 1.0), 200), 0);
    assert_near(sim.position("Hero"), (1.6, 0.0, 2.6), 0.01);
    assert_near(sim.velocity("Hero"), Vec3::ZERO, 0.01);
    // No speed takes it through.
    sim.walk((900.0, 0.0, 0.0), 3);
    assert_about(sim.position("Hero").x, 1.6, 0.01);
}

#[test]
fn it_climbs_stands_on_and_descends_a_gentle_slope() {
    for shape in ["Box()", "TriangleMesh()"] {
        let mut sim = hero_on(&[FLOOR, &ramp(40.0, shape)].concat(), "");
        assert_eq!(sim.walk((2.0, 0.0, 0.0), 300), 0);
        // A round foot of 0.4 stands r / cos - r above the slope.
        let (sin, cos) = 40f32.to_radians().sin_cos();
        assert_near(sim.position("Hero"), (6.0, 5.0 * sin / cos + 0.4 / cos - 0.4, 0.0), 0.03);
        let rest = sim.position("Hero");
        sim.walk(Vec3::ZERO, 500);
        assert_near(sim.position("Hero"), rest, 1e-3);
        assert_near(sim.hero().ground().unwrap().1, (-sin, cos, 0.0), 0.01);
        assert_eq!(sim.walk((-8.0, 0.0, 0.0), 100), 0);
        assert_near(sim.position("Hero"), (-2.0, 0.0, 0.0), 0.03);
    }
}

#[test]
fn it_cannot_climb_a_steep_slope_and_slides_down_one() {
    for shape in ["Box()", "TriangleMesh()"] {
        let mut sim = hero_on(&[FLOOR, &ramp(50.0, shape)].concat(), "");
        assert_eq!(sim.walk((4.0, 0.0, 0.5), 200), 0);
        assert_near(sim.position("Hero"), (1.0 - 0.4 * 25f32.to_radians().tan(), 0.0, 1.0), 0.02);
        sim.edit::<LocalTransform>("Hero").position = Vec3::new(4.0, 4.0, 0.0);
        assert!(sim.walk(Vec3::ZERO, 200) > 50);
        assert_about(sim.position("Hero").y, 0.0, 0.01);
    }
}

#[test]
fn it_takes_steps_up_to_its_height_at_any_pace() {
    for pace in [0.5, 2.0, 9.0] {
        for (riser, top) in [(0.1, 0.5), (0.29, 1.45), (0.33, 0.0)] {
            let stairs: String =
                (0..5).map(|at| block([1.0 + 0.28 * at as f32, 0.0], [9.0, riser * (at + 1) as f32], "")).collect();
            let mut sim = hero_on(&[FLOOR, &stairs].concat(), "");
            let steps = (450.0 / pace) as u32;
            assert_eq!(sim.walk((pace, 0.0, 0.0), steps), 0, "{pace}, {riser}");
            let reached = sim.position("Hero");
            assert!((reached.y - top).abs() < 0.01 && (top == 0.0 || reached.x > 4.3), "{pace}, {riser}: {reached}");
            assert_eq!(sim.walk((-pace, 0.0, 0.0), steps), 0, "{pace}, {riser}");
            assert_about(sim.position("Hero").y, 0.0, 0.01);
        }
    }
}

#[test]
fn it_falls_from_a_ledge_that_is_higher_than_its_snap() {
    let mut sim = hero_on(&[block([-1.0, -1.0], [1.0, 0.0], ""), block([-9.0, -3.0], [9.0, -2.0], "")].concat(), "");
    assert!(sim.walk((3.0, 0.0, 0.0), 150) > 50);
    assert_about(sim.position("Hero").y, -2.0, 0.01);
}

#[test]
fn platforms_carry_and_turn_it() {
    let platform = |motion: &str| block([-2.0, -1.0], [4.0, 0.0], &format!("RigidBody(kinematic: true, {motion})"));
    for velocity in [(2.0, 0.0, 0.0), (0.0, 6.0, 0.0), (1.0, -0.05, 1.0)] {
        let mut sim = hero_on(&platform(&format!("velocity: {velocity:?}")), "");
        let start = sim.step(20).position("Hero");
        assert_eq!(sim.walk(Vec3::ZERO, 200), 0, "{velocity:?}");
        assert_near(sim.position("Hero") - start, Vec3::from(velocity) * 2.0, 0.01);
    }
    // A lift that drops faster than things fall.
    let mut sim = hero_on(&platform(""), "");
    sim.edit::<PhysicsVelocity>("#0").linear.y = -20.0;
    assert_eq!(sim.walk(Vec3::ZERO, 50), 0);

    let mut sim = hero_on(&platform(""), "");
    sim.edit::<PhysicsVelocity>("#0").angular.y = 90f32.to_radians();
    assert_near(sim.step(100).position("Hero"), (1.0, 0.0, 1.0), 0.01);
    assert_near(sim.get::<LocalTransform>("Hero").forward(), Vec3::NEG_X, 0.01);

    // It lands on the spot that it jumped from.
    let mut sim = hero_on(&platform("velocity: (3, 0, 0)"), "");
    let offset = sim.position("Hero") - sim.position("#0");
    sim.hero().jump(4.0);
    assert_near(sim.step(150).position("Hero") - sim.position("#0"), offset, 0.04);
}

#[test]
fn a_platform_that_the_game_moves_by_its_transform_carries_it_too() {
    let mut sim = hero_on(r#"(name: "P", position: (0, -0.5, 0), usage: [Dynamic], components: [Collider]),"#, "");
    for _ in 0..100 {
        sim.edit::<LocalTransform>("P").position += Vec3::new(0.03, 0.02, 0.0);
        sim.step(1);
    }
    assert_near(sim.position("Hero"), (3.0, 2.0, 0.0), 0.01);
}

#[test]
fn a_moving_wall_shoves_it_and_it_gets_out_of_what_it_starts_in() {
    let mut sim = hero_on(
        &[FLOOR, &block([-2.0, 0.0], [-1.0, 3.0], "RigidBody(kinematic: true, velocity: (2, 0, 0))")].concat(),
        "",
    );
    assert_near(sim.step(190).position("Hero"), (3.4, 0.0, 0.0), 0.02);
    sim.edit::<LocalTransform>("Hero").position = Vec3::new(9.0, -0.2, 0.0);
    assert_near(sim.step(2).position("Hero"), (9.0, 0.0, 0.0), 0.01);
}

#[test]
fn it_pushes_what_its_force_can_move() {
    // Friction holds a crate with µmg: 98 and 981 newtons.
    for (mass, least, most) in [(20, 5.0, 6.01), (200, 0.55, 0.62)] {
        let crate_ =
            format!(r#"(name: "Crate", position: (1.5, 0.5, 0), components: [Collider, RigidBody(mass: {mass})]),"#);
        let mut sim = hero_on(&[FLOOR, &crate_].concat(), "");
        sim.walk((2.0, 0.0, 0.0), 300);
        let reached = sim.position("Hero").x;
        assert!((least..most).contains(&reached), "{mass}: {reached}");
        assert_near(sim.position("Crate"), (reached + 0.9, 0.5, 0.0), 0.05);
        assert_eq!(sim.heard().bumps[0].other, sim.at("Crate"));
    }
}

#[test]
fn it_sets_off_triggers_and_obeys_layers_and_other_characters() {
    let others = r#"(name: "Zone", position: (2, 1, 0), components: [Collider(trigger: true)]),
        (position: (4, 1, 0), components: [Collider(layers: [1])]),
        (name: "Guard", position: (7, 0, 0), components: [CharacterController]),"#;
    let mut sim = hero_on(&[FLOOR, others].concat(), "collides_with: [0]");
    sim.walk((4.0, 0.0, 0.0), 200);
    assert_near(sim.position("Hero"), (6.2, 0.0, 0.0), 0.02);
    let [zone, hero] = ["Zone", "Hero"].map(|path| sim.at(path));
    let crossings: Vec<_> =
        sim.heard().triggers.iter().map(|event| (event.trigger, event.other, event.touch)).collect();
    assert_eq!(crossings, [(zone, hero, Touch::Began), (zone, hero, Touch::Ended)]);
    assert_eq!(sim.below(6.2, 0.0).unwrap().entity, hero);
}

#[test]
fn numbers_that_make_no_sense_do_not_lose_it() {
    let mut sim = hero_on(FLOOR, "");
    sim.hero().rise = f32::NAN;
    sim.walk(Vec3::NAN, 5);
    sim.hero().radius = -1.0;
    assert_near(sim.step(5).position("Hero"), Vec3::ZERO, 0.01);
    sim.hero().radius = 1e20;
    assert_near(sim.step(5).position("Hero"), Vec3::ZERO, 0.01);

    let mut sim =
        hero_on(&[FLOOR, r#"(name: "B", components: [Collider(shape: Cylinder()), RigidBody]),"#].concat(), "");
    for name in ["B", "Hero"] {
        sim.edit::<LocalTransform>(name).scale = 1e20;
        assert!(sim.step(5).get::<LocalTransform>(name).position.is_finite());
    }
}

#[test]
fn a_bad_character_is_an_error_at_its_line() {
    for (fields, message) in [
        ("components: [CharacterController(height: 0.5)]", "twice the radius"),
        ("components: [CharacterController(max_slope: 90)]", "below 90"),
        ("components: [CharacterController(step_height: 2)]", "below the `height`"),
        ("components: [CharacterController, RigidBody]", "a body already"),
        ("scale: (1, 2, 1), components: [CharacterController]", "the same along each axis"),
    ] {
        assert_refused(&format!("\n({fields})"), message);
    }
}

#[test]
fn one_that_has_no_room_is_not_pushed_through_the_floor_or_a_wall() {
    let mesh = "(scale: 40, components: [MeshRenderer(mesh: Plane), Collider(shape: TriangleMesh())]),";
    let field = "(components: [Collider(shape: HeightField(heights: [[0, 0], [0, 0]], size: (20, 1, 20)))]),";
    for floor in [FLOOR, mesh, field] {
        let mut sim = hero_on(&[floor, &block([-2.0, 1.2], [2.0, 2.2], "")].concat(), "height: 1");
        assert!(!sim.hero().is_squeezed());
        sim.hero().height = 1.8;
        assert_near(sim.step(100).position("Hero"), Vec3::ZERO, 0.01);
        assert!(sim.hero().is_squeezed());
        sim.walk((3.0, 0.0, 0.0), 100);
        assert!(!sim.hero().is_squeezed() && sim.hero().is_grounded() && sim.position("Hero").x > 2.3);

        let press = block([-2.0, 2.5], [2.0, 3.5], "RigidBody(kinematic: true, velocity: (0, -1, 0))");
        let mut sim = hero_on(&[floor, &press].concat(), "");
        let lowest = (0..500).map(|_| sim.step(1).position("Hero").y).fold(0.0, f32::min);
        assert!(lowest > -0.02, "{lowest}");
    }
    let ram = block([-3.0, 0.0], [-1.0, 3.0], "RigidBody(kinematic: true, velocity: (1, 0, 0))");
    let mut sim = hero_on(&[FLOOR, &ram, &block([1.0, 0.0], [1.2, 3.0], "")].concat(), "");
    let furthest = (0..500).map(|_| sim.step(1).position("Hero").x).fold(0.0, f32::max);
    assert_about(furthest, 0.6, 0.02);
}

#[test]
fn a_jump_keeps_the_speed_of_a_platform_at_any_frame_rate_and_a_teleport_does_not() {
    let platform =
        r#"(name: "P", position: (0, -0.5, 0), scale: (9, 1, 9), usage: [Dynamic], components: [Collider]),"#;
    for milliseconds in [4, 10, 17, 33, 50] {
        let mut sim = hero_on(platform, "");
        let frame = std::time::Duration::from_millis(milliseconds);
        for count in 0..1200 / milliseconds {
            sim.edit::<LocalTransform>("P").position.x += 3.0 * frame.as_secs_f32();
            if count == 1000 / milliseconds {
                assert!(sim.hero().jump(4.0));
            }
            sim.schedule.update(&mut sim.loaded.world, frame).unwrap();
        }
        assert_about(sim.velocity("Hero").x, 3.0, 0.15);
        sim.edit::<LocalTransform>("Hero").position.y += 50.0;
        assert_eq!(sim.step(2).velocity("Hero").x, 0.0);
    }
    let mut sim = hero_on(platform, "");
    sim.edit::<LocalTransform>("P").position.x += 10.0;
    sim.hero().jump(4.0);
    assert_about(sim.step(20).position("Hero").x, 10.0, 0.01);
}
