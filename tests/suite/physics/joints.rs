//! Each kind of joint, against a textbook.

use std::f32::consts::{FRAC_PI_2, TAU};

use subscene_physics::*;
use subscene_runtime::prelude::*;

use super::{Sim, assert_about, assert_refused};
use crate::support::*;

/// A small ball named `B`.
fn bob(position: &str, body: &str, joint: &str) -> String {
    format!(
        r#"(name: "B", position: {position}, components: [Collider(shape: Sphere(radius: 0.05)), RigidBody({body}), {joint}]),"#
    )
}

impl Sim {
    fn state(&mut self, path: &str) -> JointState {
        let joint = self.at(path);
        self.physics().joint_state(joint).unwrap()
    }

    /// The mean time between the moments at which a value rises through 0.
    fn period(&mut self, value: impl Fn(&Self) -> f32) -> f32 {
        let mut moments = Vec::new();
        let mut former = value(self);
        for step in 0..1000 {
            let now = value(self.step(1));
            if former < 0.0 && now >= 0.0 {
                moments.push(0.01 * (step as f32 + former / (former - now)));
            }
            former = now;
        }
        (moments[moments.len() - 1] - moments[0]) / (moments.len() - 1) as f32
    }
}

#[test]
fn a_pendulum_has_its_period() {
    for joint in [
        "HingeJoint(anchor: (0, 2, 0), axis: (0, 0, 1))",
        "BallJoint(anchor: (0, 2, 0))",
        "RopeJoint(to_anchor: (0, 2, 0))",
    ] {
        let mut sim = Sim::new(&bob("(0, -2, 0)", "velocity: (0.4, 0, 0)", joint));
        assert_about(sim.period(|sim| sim.position("B").x), TAU * (2.0f32 / 9.81).sqrt(), 0.01);
        assert_about(sim.position("B").length(), 2.0, 0.002);
    }
}

#[test]
fn a_spring_has_its_period_and_its_stretch() {
    let spring = |damping| {
        bob("(0, -1, 0)", "mass: 2", &format!("SpringJoint(to_anchor: (0, 1, 0), stiffness: 50, damping: {damping})"))
    };
    let rest = -1.0 - 2.0 * 9.81 / 50.0;
    assert_about(Sim::new(&spring(0)).period(|sim| sim.position("B").y - rest), TAU * (2.0f32 / 50.0).sqrt(), 0.01);
    let mut sim = Sim::new(&spring(20));
    assert_about(sim.tune(|settings| settings.sleep_after = 9.0).step(300).position("B").y, rest, 0.002);
    assert_about(sim.state("B").force, 2.0 * 9.81, 0.1);
}

#[test]
fn a_rope_is_slack_until_it_is_taut_and_can_be_wound_in() {
    let mut sim = Sim::new(&bob("(0, -1, 0)", "", "RopeJoint(to_anchor: (0, 1, 0), length: 3)"));
    assert_about(sim.step(50).position("B").y, -1.0 - 9.81 / 8.0, 0.02);
    assert_about(sim.step(200).state("B").position, 3.0, 0.005);
    for _ in 0..100 {
        sim.edit::<PhysicsJoint>("B").length -= 0.01;
        sim.step(1);
    }
    assert_about(sim.step(100).position("B").y, -2.0, 0.01);
}

#[test]
fn a_slider_runs_down_its_axis_to_its_limit() {
    // At 30°, it gains half of g.
    let mut sim = Sim::new(&bob("(0, 0, 0)", "", "SliderJoint(axis: (1.732, -1, 0), limits: (-1, 4))"));
    assert_about(sim.step(100).state("B").position, 9.81 / 4.0, 0.02);
    assert_near(sim.step(100).position("B"), (3.464, -2.0, 0.0), 0.01);
}

#[test]
fn hinges_and_ball_joints_stop_at_their_limits() {
    let mut sim = Sim::new(&bob("(1, 0, 0)", "", "HingeJoint(anchor: (-1, 0, 0), axis: (0, 0, 1), limits: (-30, 10))"));
    assert_about(sim.step(100).state("B").position.to_degrees(), -30.0, 0.3);
    assert_near(sim.position("B"), (0.866, -0.5, 0.0), 0.01);
    for motor in ["", "motor: (max_force: 0.01)"] {
        let joint = format!("BallJoint(anchor: (-1, 0, 0), axis: (1, 0, 0), swing: 30, limits: (-5, 20), {motor})");
        let mut sim = Sim::new(&bob("(1, 0, 0)", "", &joint));
        assert_near(sim.step(100).position("B"), (0.866, -0.5, 0.0), 0.01);
    }
    let mut sim = Sim::new(&bob("(0, 0, 0)", "angular_velocity: (0, 90, 0)", "BallJoint(limits: (-5, 20))"));
    assert_about(sim.step(100).state("B").position.to_degrees(), 20.0, 0.3);
}

#[test]
fn motors_keep_a_speed_reach_a_target_and_have_only_their_force() {
    let cube = |joint: &str| Sim::new(&format!(r#"(name: "B", components: [Collider, RigidBody(mass: 6), {joint}])"#));
    assert_about(cube("HingeJoint(motor: (speed: 45))").step(200).state("B").position, FRAC_PI_2, 0.01);
    assert_about(cube("HingeJoint(motor: (speed: 1))").step(500).state("B").position.to_degrees(), 5.0, 0.05);
    assert_about(cube("HingeJoint(motor: (target: -150))").step(150).state("B").position.to_degrees(), -150.0, 0.5);
    assert_about(cube("SliderJoint(motor: (speed: 0.5))").step(200).position("B").y, 1.0, 0.01);
    // Its moment is 1, so a torque of 2 gives it 2 radians a second in a second.
    assert_about(
        cube("HingeJoint(motor: (speed: 900, max_force: 2))").step(100).get::<PhysicsVelocity>("B").angular.y,
        2.0,
        0.02,
    );
    let mut sim = cube("HingeJoint");
    sim.step(200).edit::<PhysicsJoint>("B").motor = Some(Motor::towards(1.0)).into();
    assert_about(sim.step(150).state("B").position, 1.0, 0.01);
}

/// 10 kg, held from 2 m away.
fn beam(joint: &str) -> Sim {
    Sim::new(&format!(
        r#"(name: "B", position: (2, 0, 0), rotation: (20, 0, 0), components: [Collider, RigidBody(mass: 10), {joint}])"#
    ))
}

#[test]
fn a_limit_bears_the_weight_and_at_rest_reads_at_most_twice_that() {
    let hinge = "HingeJoint(anchor: (-2, 0, 0), axis: (0, 0.364, 1), limits: (0, 90))";
    // Rounding decides whether rapier holds a joint that is just at its limit. It surely holds one that is well past it.
    let mut sim = beam(hinge);
    sim.edit::<PhysicsJoint>("B").limits = Some([0.5, FRAC_PI_2]).into();
    let state = sim.step(1).state("B");
    assert_about(state.force, 98.1, 2.0);
    assert_about(state.torque, 196.2, 4.0);

    let mut sim = beam(hinge);
    for _ in 0..50 {
        let state = sim.step(1).state("B");
        assert!(state.force < 2.0 * 98.1 && state.torque < 2.01 * 196.2, "{state:?}");
    }
    assert_about(sim.position("B").y, 0.0, 0.001);
}

#[test]
fn a_joint_bears_the_weight_and_the_moment_and_breaks_beyond_its_strength() {
    let state = beam("FixedJoint(anchor: (-2, 0, 0))").step(40).state("B");
    assert_about(state.force, 98.1, 2.0);
    assert_about(state.torque, 196.2, 4.0);
    for (strength, holds) in [
        ("break_force: 130", true),
        ("break_force: 90", false),
        ("break_torque: 260", true),
        ("break_torque: 180", false),
    ] {
        let mut sim = beam(&format!("FixedJoint(anchor: (-2, 0, 0), {strength})"));
        let broken: Vec<_> = sim.step(100).heard().breaks.iter().map(|event| event.joint).collect();
        assert_eq!(broken, Vec::from_iter((!holds).then_some(sim.at("B"))), "{strength}");
        assert_eq!((sim.get::<PhysicsJoint>("B").is_broken, sim.position("B").y > -0.1), (!holds, holds));
    }
}

#[test]
fn two_joined_bodies_share_their_momentum_and_collide_only_if_asked_to() {
    for (collides, touches) in [(false, 0), (true, 1)] {
        let mut sim = Sim::new(&format!(
            r#"(name: "A", components: [Collider, RigidBody(mass: 3, gravity_factor: 0)], children: [(name: "Hook")]),
            (name: "B", position: (1, 0, 0), components: [Collider, RigidBody(gravity_factor: 0, velocity: (4, 0, 0))],
                children: [(components: [FixedJoint(to: Object("A/Hook"), collides: {collides})])])"#
        ));
        assert_near(sim.step(50).velocity("A"), Vec3::X, 0.01);
        assert_eq!(sim.heard().collisions.len(), touches);
        let first = sim.at("A");
        sim.world.destroy(first).unwrap();
        assert_near(sim.step(5).velocity("B"), Vec3::X, 0.01);
    }
}

const LAMP: &str = r#"Prefab(children: [
    (name: "Link", position: (0, -1, 0), components: [RigidBody, BallJoint(anchor: (0, 1, 0))]),
    (name: "Lamp", position: (0, -2, 0), components: [RigidBody, RopeJoint(to: Object("Link"), length: 2)]),
])"#;

#[test]
fn joints_hold_where_a_prefab_or_a_scene_is_put() {
    let objects = r#"(name: "Placed", prefab: "lamp.prefab.ron", position: (0, 0, 7)), (components: [Follow(target: Prefab("lamp.prefab.ron"))])"#;
    let mut sim = Sim::of(&stock(objects, &[("lamp.prefab.ron", LAMP)]));
    let template = sim.at("lamp.prefab.ron");
    let copies = [(5.0, 1.0), (-5.0, 2.0)].map(|(x, scale)| {
        let copy = sim.world.instantiate(template).unwrap();
        sim.world.set(copy, LocalTransform { scale, ..LocalTransform::at(Vec3::new(x, 10.0, 0.0)) }).unwrap();
        sim.world.find_below(copy, "Lamp").unwrap()
    });
    assert_near(sim.step(200).position("Placed/Lamp"), (0.0, -3.0, 7.0), 0.01);
    for (lamp, expected) in copies.into_iter().zip([(5.0, 7.0, 0.0), (-5.0, 4.0, 0.0)]) {
        assert_near(sim.world.get::<LocalToWorld>(lamp).unwrap().position(), expected, 0.01);
    }

    let placement = LocalTransform { position: Vec3::Y * 9.0, scale: 2.0, rotation: Quat::from_rotation_y(FRAC_PI_2) };
    let mut sim = Sim::placed(
        &bob("(1, 0, 0)", "", "HingeJoint(anchor: (-1, 0, 0), axis: (0, 0, 1), limits: (-30, 0))"),
        placement,
    );
    assert_near(sim.step(150).position("B"), (0.0, 8.0, -1.732), 0.02);
}

#[test]
fn a_live_edit_moves_a_joint_with_its_body() {
    let scratch = Scratch::with_scene(&bob("(0, 0, 0)", "", "BallJoint(anchor: (0, 1, 0))"));
    let mut library = scratch.build();
    let mut sim = Sim::running(Loaded::new(&library, "main"));
    sim.step(10);
    scratch.write("main.subscene.ron", scene(&bob("(5, 0, 0)", "", "BallJoint(anchor: (0, 1, 0))")));
    scratch.build();
    sim.world.live_link(&mut library).unwrap();
    assert_near(sim.step(50).position("B"), (5.0, 0.0, 0.0), 0.01);
}

#[test]
fn a_joint_with_numbers_that_make_no_sense_does_not_act() {
    let mut sim = Sim::new(&bob("(0, 0, 0)", "", "SliderJoint(axis: (1, 0, 0))"));
    let joint = sim.at("B");
    for limits in [[f32::NAN, 1.0], [2.0, 1.0]] {
        sim.edit::<PhysicsJoint>("B").limits = Some(limits).into();
        assert_eq!(sim.step(2).physics().joint_state(joint), None);
        assert!(sim.position("B").is_finite());
    }
}

#[test]
fn a_bad_joint_is_an_error_at_its_line() {
    for (joint, message) in [
        (r#"FixedJoint(to: Object("Wall"))"#, "`Wall` has no body to join to"),
        (r#"FixedJoint(to: Object("B"))"#, "to itself"),
        ("HingeJoint(limits: (10, -10))", "must have the least first"),
        ("HingeJoint(limits: (0, 270))", "from -180 to 180"),
        ("HingeJoint(limits: (-180, 180))", "a gap of at least 10 degrees"),
        ("HingeJoint(axis: (0, 0, 0))", "has no direction"),
        ("HingeJoint(limits: (0, 90), motor: (target: 100))", "must be from 0 to 90"),
        ("SliderJoint(motor: (target: 1, speed: 2))", "cannot go with a `target`"),
        ("BallJoint(swing: -1)", "from 0 to 180"),
        ("SpringJoint(stiffness: 0)", "more than 0"),
        ("RopeJoint", "two ends are one point"),
        ("FixedJoint(break_force: 0)", "more than 0"),
    ] {
        assert_refused(
            &format!("(name: \"Wall\", components: [Collider]), (name: \"B\", components: [RigidBody,\n{joint}])"),
            message,
        );
    }
    assert_refused("(components: [Collider,\nHingeJoint])", "a joint needs a body");
}

#[test]
fn a_projects_own_component_keeps_a_name_that_a_plugin_has_since_taken() {
    let own = "Components({ \"HingeJoint\": (fields: { \"turns\": U32 }), \"CharacterController\": () })";
    let project = stock("(components: [HingeJoint(turns: 3), CharacterController])", &[("own.components.ron", own)]);
    assert_eq!(diagnostics(&project), "");
    assert_eq!(Sim::of(&project).step(1).counts(), (0, 0));
}

#[test]
fn a_motor_reaches_its_target_the_way_that_is_open_whatever_the_arm_and_the_load() {
    let door = |joint: &str| {
        Sim::new(&format!(
            r#"(name: "B", components: [Collider(shape: Box(size: (1, 2, 0.1))), RigidBody(mass: 20), {joint}])"#
        ))
    };
    let mut sim = door("HingeJoint(anchor: (-0.5, 0, 0), limits: (-110, 110), motor: (target: 100))");
    assert_about(sim.step(50).state("B").position.to_degrees(), 100.0, 1.5);
    sim.step(200).edit::<PhysicsJoint>("B").motor = Some(Motor::towards(-100f32.to_radians())).into();
    assert_about(sim.step(100).state("B").position.to_degrees(), -100.0, 0.5);
    assert_about(
        door("HingeJoint(limits: (0, 180), motor: (target: 180))").step(100).state("B").position.abs().to_degrees(),
        180.0,
        0.5,
    );

    let far = "HingeJoint(anchor: (-2, 0, 0), motor: (target: 90))";
    for mut sim in [door(far), Sim::new(&bob("(0, 0, 0)", "", &far.replace("-2", "-0.5")))] {
        let widest = (0..1500).map(|_| sim.step(1).state("B").position).fold(0.0, f32::max);
        assert_about(widest.to_degrees(), 90.0, 2.0);
    }
    let bridge = "HingeJoint(anchor: (0, -1, 0), axis: (1, 0, 0), motor: (target: 80))";
    assert_about(door(bridge).step(200).state("B").position.to_degrees(), 80.0, 0.5);
    assert_about(door("SliderJoint(motor: (target: 2))").step(200).position("B").y, 2.0, 0.005);
}
