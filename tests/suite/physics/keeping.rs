//! The simulation in snapshots and saves.

use subscene_physics::*;
use subscene_runtime::prelude::*;
use subscene_runtime::scene::Save;

use super::{FLOOR, Sim, ball};
use crate::support::*;

/// Twelve toppling boxes, a chain that breaks, and a character on a lift.
fn busy() -> String {
    let mut objects = FLOOR.to_owned();
    for level in 0..12 {
        let position = (0.2 * level as f32, 0.5 + level as f32, 0.03 * (level % 3) as f32);
        objects += &format!(r#"(name: "Box{level}", position: {position:?}, components: [Collider, RigidBody]),"#);
    }
    objects
        + r#"(name: "Link", position: (-5, 6, 0), components: [Collider, RigidBody, HingeJoint(anchor: (-1, 0, 0), axis: (0, 0, 1))]),
        (name: "Weight", position: (-3, 6, 0), components: [Collider, RigidBody(mass: 9), RopeJoint(to: Object("Link"), break_force: 150)]),
        (name: "Lift", position: (9, 1, 0), scale: (5, 1, 5), components: [Collider, RigidBody(kinematic: true, velocity: (0.5, 0.5, 0))]),
        (name: "Hero", position: (9, 1.6, 0), components: [CharacterController(smooth: true, waits_for_ground: true)])"#
}

impl Sim {
    fn places(&self) -> Vec<(String, LocalTransform, PhysicsVelocity)> {
        let bodies = self.world.read::<(Entity, &LocalTransform, &PhysicsVelocity)>().unwrap();
        let mut all: Vec<_> = bodies
            .iter()
            .map(|(body, local, velocity)| (self.world.path_of(body).unwrap().to_string(), *local, *velocity))
            .collect();
        all.sort_by(|one, other| one.0.cmp(&other.0));
        all
    }

    /// A new game, which has resumed this one's save.
    pub(super) fn resumed(&mut self, objects: &str) -> Self {
        let capture = self.world.save().unwrap();
        assert!(capture.left_out().iter().all(|loss| loss.to_string().contains("event")), "{:?}", capture.left_out());
        let save = Save::from_bytes(&capture.to_bytes().unwrap()).unwrap();
        let mut other = Self::new(&ball("Stray", "(0, 0, 0)", "", ""));
        let resumed = other.step(3).world.resume(&save, &stock(objects, &[]).to_library().unwrap()).unwrap();
        assert!(resumed.losses.is_empty(), "{:?}", resumed.losses);
        other.scene = resumed.scene("main").unwrap();
        other
    }
}

#[test]
fn a_snapshot_replays_to_the_same_bits_even_after_a_wrong_guess() {
    let mut sim = Sim::new(&busy());
    sim.step(110).hero().walk = Vec3::Z * 0.5;
    let snapshot = sim.world.snapshot().unwrap();
    let first = sim.step(120).places();
    assert!(sim.get::<PhysicsJoint>("Weight").is_broken);
    assert!(sim.position("Box11").y < 9.0, "{}", sim.position("Box11"));
    for doomed in ["Floor", "Link", "Box3"] {
        sim.world.restore(&snapshot).unwrap();
        let doomed = sim.at(doomed);
        sim.world.destroy(doomed).unwrap();
        assert_ne!(sim.step(120).places(), first);
        sim.world.restore(&snapshot).unwrap();
        assert_eq!(sim.step(120).places(), first);
    }
}

#[test]
fn a_game_that_starts_afresh_as_it_saves_goes_on_just_as_its_save_does() {
    let mut sim = Sim::new(&busy());
    sim.step(110).hero().walk = Vec3::Z * 0.5;
    sim.physics().start_afresh();
    let mut other = sim.resumed(&busy());
    assert_eq!(other.step(120).places(), sim.step(120).places());
    assert!(other.get::<PhysicsJoint>("Weight").is_broken && other.position("Box11").y < 9.0);
}

#[test]
fn saving_changes_nothing_in_the_game_that_goes_on() {
    let mut sim = Sim::new(&busy());
    sim.step(60).resumed(&busy());
    assert_eq!(sim.step(120).places(), Sim::new(&busy()).step(180).places());
}

#[test]
fn a_save_keeps_sleep_settings_and_what_was_touching() {
    let stack: String = (0..3)
        .map(|level| {
            format!(r#"(name: "Box{level}", position: (0, {level}.5, 0), components: [Collider, RigidBody]),"#)
        })
        .collect();
    let zone = r#"(name: "Zone", position: (0, 0.4, 0), scale: 0.5, components: [Collider(trigger: true)]),"#;
    let objects = [FLOOR, zone, &stack].concat();
    let mut sim = Sim::new(&objects);
    sim.physics().gravity.y = -5.0;
    sim.tune(|settings| settings.substeps = 7).step(300);
    let mut other = sim.resumed(&objects);
    let top = other.at("Box2");
    assert_eq!((other.physics().gravity.y, other.physics().settings().substeps), (-5.0, 7));
    let heard = other.step(5).heard();
    assert_eq!((heard.triggers, heard.collisions), (vec![], vec![]));
    assert!(other.physics().is_asleep(top));
    assert_eq!(other.places(), sim.places());

    // They wake as one, and the zone tells of the leaving.
    let floor = other.at("Floor");
    other.world.destroy(floor).unwrap();
    let lowest = other.at("Box0");
    let heard = other.step(100).heard();
    let touches: Vec<_> =
        heard.triggers.iter().filter(|event| event.other == lowest).map(|event| event.touch).collect();
    assert_eq!(touches, [Touch::Ended]);
    assert!(other.position("Box2").y < 0.5);
}

#[test]
fn a_sleeper_whose_floor_a_patch_has_lowered_falls_to_it() {
    let sleeper = ball("B", "(0, 0.5, 0)", "", "");
    let mut sim = Sim::new(&[FLOOR, &sleeper].concat());
    let mut other = sim.step(300).resumed(&[&FLOOR.replace("-0.5", "-2.5"), &*sleeper].concat());
    assert_near(other.step(200).position("B"), (0.0, -1.5, 0.0), 0.01);
}
