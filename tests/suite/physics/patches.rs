//! Joints and sleeping bodies through saves, patches, copies and live edits.

use std::f32::consts::FRAC_PI_2;

use subscene_physics::*;
use subscene_runtime::prelude::*;
use subscene_runtime::scene::Save;

use super::{FLOOR, Sim, assert_about, ball};
use crate::support::*;

const ROPE: &str = "RopeJoint(to_anchor: (0, 2, 0))";
const SPAWNER: &str = r#"(components: [Follow(target: Prefab("p.prefab.ron"))]),"#;

fn lamp(joint: &str) -> String {
    format!(r#"{FLOOR} (name: "Lamp", position: (0, 5, 0), components: [Collider, RigidBody, {joint}]),"#)
}

/// Its hinge is half a unit towards -X.
fn door(position: &str, hinge: &str) -> String {
    format!(
        r#"(name: "Door", position: {position}, components: [Collider, RigidBody, HingeJoint(anchor: (-0.5, 0, 0), {hinge})]),"#
    )
}

impl Sim {
    /// Once the body at `path` has fallen asleep.
    fn asleep(objects: &str, path: &str) -> Self {
        let mut sim = Self::new(objects);
        let body = sim.at(path);
        assert!(sim.step(200).physics().is_asleep(body));
        sim
    }

    /// A new game that has resumed this one's save, and its losses.
    fn patched(&mut self, objects: &str) -> (Self, Vec<String>) {
        let save = Save::from_bytes(&self.world.save().unwrap().to_bytes().unwrap()).unwrap();
        let mut other = Self::new("");
        let resumed = other.world.resume(&save, &stock(objects, &[]).to_library().unwrap()).unwrap();
        other.scene = resumed.scene("main").unwrap();
        (other, resumed.losses.iter().map(ToString::to_string).collect())
    }

    fn hinge_of(&self, door: Entity) -> Vec3 {
        self.world.get::<LocalTransform>(door).unwrap().transform_point(Vec3::X * -0.5)
    }
}

#[test]
fn a_joint_to_a_destroyed_body_does_not_hold_to_the_world_after_a_save() {
    let objects = lamp(ROPE);
    for is_baked in [true, false] {
        let mut sim = Sim::asleep(&objects, "Lamp");
        let lamp = sim.at("Lamp");
        let body = (PhysicsBody::default(), PhysicsMass::default(), PhysicsVelocity::default(), Kinematic);
        let hook = sim.world.spawn((LocalTransform::at(Vec3::Y * 6.0), body)).unwrap();
        if is_baked {
            sim.edit::<PhysicsJoint>("Lamp").other = hook;
        } else {
            *sim.edit("Lamp") = PhysicsJoint::new(JointKind::Rope, lamp, hook);
        }
        sim.step(1).world.destroy(hook).unwrap();
        let mut other = sim.resumed(&objects);
        let lamp = other.at("Lamp");
        assert_eq!(other.step(5).physics().joint_state(lamp), None);
    }
}

#[test]
fn a_sleeper_on_a_joint_stays_asleep_through_a_save() {
    let mut other = Sim::asleep(&lamp(ROPE), "Lamp").resumed(&lamp(ROPE));
    let lamp = other.at("Lamp");
    assert!(other.step(2).physics().is_asleep(lamp));
}

#[test]
fn a_sleeper_follows_a_patch_to_its_joint() {
    let mut sim = Sim::asleep(&lamp(ROPE), "Lamp");
    let mut longer = sim.resumed(&lamp("RopeJoint(to_anchor: (0, 2, 0), length: 4)"));
    assert_about(longer.step(300).position("Lamp").y, 3.0, 0.02);

    let (mut cut, losses) = sim.patched(&lamp(""));
    assert_about(cut.step(300).position("Lamp").y, 0.5, 0.02);
    assert!(losses.iter().all(|loss| !loss.contains("no type is registered")), "{losses:?}");

    let mut driven = Sim::asleep(&door("(0.5, 1, 0)", ""), "Door").resumed(&door("(0.5, 1, 0)", "motor: (target: 90)"));
    assert_near(driven.step(200).position("Door"), (0.0, 1.0, -0.5), 0.02);
}

#[test]
fn a_sleeper_follows_what_the_game_did_just_before_it_saved() {
    let changes: [fn(&mut Sim); 4] = [
        |sim| sim.edit::<PhysicsJoint>("Lamp").is_broken = true,
        |sim| sim.edit::<PhysicsBody>("Lamp").gravity_factor = -1.0,
        |sim| sim.physics().gravity.y = 9.0,
        |sim| {
            sim.physics().paused = true;
            sim.edit::<PhysicsJoint>("Lamp").is_broken = true;
            sim.step(2).physics().paused = false;
        },
    ];
    for change in changes {
        let mut sim = Sim::asleep(&lamp(ROPE), "Lamp");
        change(&mut sim);
        let mut other = sim.resumed(&lamp(ROPE));
        sim.physics().start_afresh();
        assert!((sim.step(50).position("Lamp").y - 5.0).abs() > 1.0);
        assert_eq!(other.step(50).position("Lamp"), sim.position("Lamp"));
    }
}

#[test]
fn a_sleeper_follows_a_patch_that_raises_thickens_or_tilts_its_floor() {
    let sleeper = ball("B", "(0, 0.5, 0)", "", "");
    let mut sim = Sim::asleep(&[FLOOR, &sleeper].concat(), "B");
    for floor in [FLOOR.replace("-0.5", "-0.2"), FLOOR.replace("40, 1, 40", "40, 1.6, 40")] {
        assert_about(sim.resumed(&(floor + &sleeper)).step(200).position("B").y, 0.8, 0.02);
    }
    let tilted = FLOOR.replace("scale", "rotation: (0, 0, 20), scale");
    assert!(sim.resumed(&(tilted + &sleeper)).step(200).position("B").x < -1.0);
}

#[test]
fn a_patch_that_moves_a_room_takes_a_crate_that_has_only_settled() {
    let room = |x: i32| {
        format!(
            r#"(name: "Room", position: ({x}, 0, 0), children: [{FLOOR}
                (name: "Crate", position: (0, 0.5, 0), components: [Collider, RigidBody]),
                (name: "Pushed", position: (5, 0.5, 0), components: [Collider, RigidBody(velocity: (1, 0, 0))])])"#
        )
    };
    let mut sim = Sim::asleep(&room(0), "Room/Crate");
    let mut other = sim.resumed(&room(10));
    assert_near(other.step(100).position("Room/Crate"), (10.0, 0.5, 0.0), 0.01);
    assert_near(other.position("Room/Pushed"), sim.position("Room/Pushed"), 0.01);
}

#[test]
fn a_patch_that_moves_a_swung_door_takes_it_along() {
    let mut sim = Sim::new(&door("(0.5, 2, 0)", "break_force: 2000, motor: (target: 90, max_force: 5)"));
    let mut other =
        sim.step(300).resumed(&door("(10.5, 2, 0)", "break_force: 2000, motor: (target: 90, max_force: 5)"));
    assert_near(other.step(1).position("Door"), (10.0, 2.0, -0.5), 0.02);
    assert_eq!(other.step(50).heard().breaks, []);
    assert_near(other.position("Door"), (10.0, 2.0, -0.5), 0.02);
}

#[test]
fn a_copy_of_a_door_that_has_been_simulated_has_a_hinge_of_its_own() {
    let objects = door("(0.5, 1, 0)", "");
    let mut sim = Sim::asleep(&objects, "Door");
    let original = sim.at("Door");
    let copy = sim.world.instantiate(original).unwrap();
    sim.world.get_mut::<LocalTransform>(copy).unwrap().position.x = 10.5;
    sim.world.get_mut::<PhysicsVelocity>(copy).unwrap().angular.y = 2.0;
    assert_near(sim.step(100).hinge_of(copy), (10.0, 1.0, 0.0), 0.01);
    assert_near(sim.position("Door"), (0.5, 1.0, 0.0), 0.01);

    let mut other = sim.resumed(&objects);
    let joints = other.step(50).world.read_filtered::<Entity, With<PhysicsJoint>>().unwrap().iter().collect::<Vec<_>>();
    let copy = joints.into_iter().find(|joint| *joint != other.at("Door")).unwrap();
    assert_near(other.hinge_of(copy), (10.0, 1.0, 0.0), 0.01);
}

#[test]
fn a_live_edit_moves_a_body_inside_a_prefab_within_each_copy() {
    let prefab = |root: &str, position: &str| {
        format!("Prefab({root} usage: [Dynamic], children: [{}])", door(position, "break_force: 5000"))
    };
    let scratch = Scratch::with_scene(SPAWNER);
    scratch.write("p.prefab.ron", prefab("", "(0.5, 2, 0)"));
    let Running { scratch, mut library, game } = Running::of(scratch);
    let mut sim = Sim::running(game);
    sim.world.live_link_copies(true);
    let template = sim.at("p.prefab.ron");
    let copy = sim.world.instantiate(template).unwrap();
    *sim.world.get_mut(copy).unwrap() =
        LocalTransform { rotation: Quat::from_rotation_y(FRAC_PI_2), ..LocalTransform::at(Vec3::X * 10.0) };
    let door = sim.step(20).world.find_below(copy, "Door").unwrap();

    // Where the template's root stands means nothing to a copy.
    for root in ["", "position: (7, 7, 7), rotation: (0, 30, 0),"] {
        scratch.write("p.prefab.ron", prefab(root, "(1.5, 3, 0)"));
        scratch.build();
        sim.world.live_link(&mut library).unwrap();
        assert_near(sim.step(50).hinge_of(door), (10.0, 3.0, -1.0), 0.01);
        assert_eq!(sim.heard().breaks, []);
    }
}
