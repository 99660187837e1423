//! Bodies and joints while sections come and go.

use subscene_physics::PhysicsJoint;
use subscene_runtime::prelude::*;

use super::{Sim, assert_about, ball};
use crate::support::*;

const GROUND: &str = "(section: 1, position: (0, -0.5, 0), scale: (40, 1, 40), components: [Collider]),";

impl Sim {
    fn section(&mut self, number: u32, is_loaded: bool) -> &mut Self {
        let scene = self.scene;
        if is_loaded {
            self.world.load_section(scene, number).unwrap()
        } else {
            self.world.unload_section(scene, number).unwrap()
        }
        self
    }
}

#[test]
fn a_body_waits_for_its_ground_if_it_asks_to() {
    let sea = "(position: (0, -30.5, 0), scale: (900, 1, 900), components: [Collider]),";
    for beneath in ["", sea] {
        let mut sim = Sim::new(&format!(
            r#"{GROUND} {beneath} {} {} {} (name: "Hero", position: (5, 1, 0), components: [CharacterController(waits_for_ground: true)])"#,
            ball("Patient", "(0, 3, 0)", "", "waits_for_ground: true, velocity: (0, 0, 0.1), angular_damping: 9"),
            ball("Hasty", "(3, 3, 0)", "", ""),
            ball("Offshore", "(99, 3, 0)", "", "waits_for_ground: true"),
        ));
        let patient = sim.at("Patient");
        sim.section(1, false).step(200);
        assert_eq!((sim.position("Patient").y, sim.position("Hero").y), (3.0, 1.0));
        assert!(
            sim.physics().is_waiting(patient) && sim.position("Hasty").y < -9.0 && sim.position("Offshore").y < -9.0
        );
        assert_near(sim.section(1, true).step(10).velocity("Patient"), (0.0, -0.981, 0.1), 1e-3);
        sim.step(400);
        for is_loaded in [true, false, true] {
            assert_about(sim.section(1, is_loaded).step(100).position("Patient").y, 0.5, 0.01);
            assert_about(sim.position("Hero").y, 0.0, 0.01);
            assert_eq!(sim.physics().is_waiting(patient), !is_loaded);
        }
    }
}

#[test]
fn a_missing_section_around_it_does_not_stop_a_character_on_loaded_ground() {
    let cave = "(section: 2, scale: 30, components: [MeshRenderer]),";
    let mut sim = Sim::new(&format!(
        r#"{GROUND} {cave} (name: "Hero", components: [CharacterController(waits_for_ground: true)])"#
    ));
    assert!(sim.section(2, false).step(10).hero().jump(5.0));
    assert_about(sim.step(150).position("Hero").y, 0.0, 0.01);
}

#[test]
fn a_joint_acts_whenever_both_of_its_sections_are_loaded() {
    let objects = |waits: bool| {
        format!(
            r#"(name: "Beam", section: 1, position: (0, 5, 0), components: [RigidBody(kinematic: true)]),
            (name: "Lamp", section: 2, position: (0, 3, 0), components: [RigidBody(waits_for_ground: {waits}), RopeJoint(to: Object("Beam"))])"#
        )
    };
    let mut sim = Sim::new(&objects(false));
    assert_about(sim.step(50).section(2, false).step(5).section(2, true).step(50).position("Lamp").y, 3.0, 0.01);
    assert!(sim.section(1, false).step(50).position("Lamp").y < 2.0);
    assert!(sim.section(1, true).step(1000).position("Lamp").y > 2.99);

    let mut sim = Sim::new(&objects(true));
    for is_loaded in [false, true, false, true] {
        assert_about(sim.section(1, is_loaded).step(50).position("Lamp").y, 3.0, 0.01);
    }
    // What is destroyed is not waited for.
    let beam = sim.at("Beam");
    sim.world.destroy(beam).unwrap();
    assert!(sim.step(50).position("Lamp").y < 2.0);
}

#[test]
fn a_character_that_comes_onto_a_missing_tile_waits_although_a_sea_bed_is_loaded() {
    for teleports in [true, false] {
        let mut sim = Sim::new(
            r#"(position: (0, -30, 0), scale: (400, 1, 400), components: [Collider]),
            (position: (0, -0.5, 0), scale: (10, 1, 10), components: [Collider]),
            (section: 1, position: (25, -0.5, 0), scale: (40, 1, 10), components: [Collider]),
            (name: "Hero", components: [CharacterController(waits_for_ground: true)])"#,
        );
        let hero = sim.section(1, false).step(20).at("Hero");
        if teleports {
            sim.edit::<LocalTransform>("Hero").position = Vec3::new(25.0, 0.1, 0.0);
        } else {
            sim.hero().walk = Vec3::X * 3.0;
        }
        assert!(sim.step(300).physics().is_waiting(hero));
        assert_about(sim.section(1, true).step(50).position("Hero").y, 0.0, 0.02);
    }
}

#[test]
fn a_body_waits_for_a_partner_that_has_taken_the_joint_away_with_it() {
    let objects = r#"(name: "Beam", section: 1, position: (0, 5, 0), components: [RigidBody(kinematic: true), RopeJoint(to: Object("Lamp"))]),
        (name: "Lamp", position: (0, 3, 0), components: [RigidBody(waits_for_ground: true)])"#;
    let mut sim = Sim::new(objects);
    assert_about(sim.step(20).section(1, false).step(50).position("Lamp").y, 3.0, 0.01);
    let mut sim = sim.resumed(objects);
    assert_about(sim.step(50).position("Lamp").y, 3.0, 0.01);
    let beam = sim.section(1, true).step(5).at("Beam");
    sim.world.destroy(beam).unwrap();
    assert!(sim.step(50).position("Lamp").y < 2.0);
}

#[test]
fn a_body_waits_for_a_partner_that_was_moved_to_an_unloaded_section() {
    for is_spawned in [false, true] {
        let mut sim = Sim::new(
            r#"(section: 1, position: (90, 0, 0), usage: [Renderable]),
            (name: "Beam", position: (0, 5, 0), components: [RigidBody(kinematic: true)]),
            (name: "Lamp", position: (0, 3, 0), components: [RigidBody(waits_for_ground: true), RopeJoint(to: Object("Beam"))])"#,
        );
        let scene = sim.scene;
        sim.world.keep_state(scene).unwrap();
        let mut beam = sim.at("Beam");
        if is_spawned {
            beam = sim.world.instantiate(beam).unwrap();
            sim.edit::<PhysicsJoint>("Lamp").other = beam;
        }
        sim.world.move_to_section(beam, scene, 1).unwrap();
        assert_about(sim.step(20).section(1, false).step(50).position("Lamp").y, 3.0, 0.01);
        sim.section(1, true).step(5).world.destroy(beam).unwrap();
        assert!(sim.step(50).position("Lamp").y < 2.0);
    }
}
