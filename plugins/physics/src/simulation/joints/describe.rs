//! A joint, as rapier takes it. Its first body is the other, so that positive is the held body's way along the axis.

use std::f32::consts::TAU;

use rapier3d::prelude::{GenericJoint, JointAxesMask, JointAxis, MotorModel, Pose, RopeJoint, SpringJoint};

use crate::{JointKind, Motor, PhysicsJoint};

/// How hard a motor with no target makes up a shortfall of speed, per second. This much leaves it to `max_force` alone.
const MOTOR_GRIP: f32 = 1e5;

fn drive(joint: &mut GenericJoint, axis: JointAxis, motor: Motor, unit: f32) {
    match motor.target.get() {
        Some(target) => {
            // Critically damped.
            let rate = TAU * motor.frequency;
            joint.set_motor_position(axis, target * unit, rate * rate, 2.0 * rate)
        }
        None => joint.set_motor_velocity(axis, motor.speed * unit, MOTOR_GRIP),
    };
    joint.set_motor_model(axis, MotorModel::AccelerationBased).set_motor_max_force(axis, motor.max_force);
}

/// Whether rapier can take its numbers. The game may have written anything.
fn is_sound(joint: &PhysicsJoint) -> bool {
    let mut amounts = vec![joint.length, joint.stiffness, joint.damping];
    amounts.extend(joint.swing.get());
    amounts.extend(joint.limits.get().map(|[least, greatest]| greatest - least));
    if let Some(motor) = joint.motor.get() {
        amounts.extend([motor.speed.abs(), motor.target.get().unwrap_or(0.0).abs(), motor.frequency, motor.max_force]);
    }
    amounts.iter().all(|amount| *amount >= 0.0)
}

/// `None` if its numbers make no sense.
pub fn describe(joint: &PhysicsJoint, [other_scale, scale]: [f32; 2]) -> Option<GenericJoint> {
    let growth = joint.baked.get().map_or(1.0, |baked| scale / baked.scale);
    let mut built = match joint.kind {
        JointKind::Fixed => GenericJoint::new(JointAxesMask::LOCKED_FIXED_AXES),
        JointKind::Hinge => GenericJoint::new(JointAxesMask::LOCKED_REVOLUTE_AXES),
        JointKind::Slider => GenericJoint::new(JointAxesMask::LOCKED_PRISMATIC_AXES),
        JointKind::Ball => GenericJoint::new(JointAxesMask::LOCKED_SPHERICAL_AXES),
        JointKind::Spring => SpringJoint::new(joint.length * growth, joint.stiffness, joint.damping).data,
        JointKind::Rope => RopeJoint::new(joint.length * growth).data,
    };
    let other_frame = match joint.placement.get() {
        Some(placement) if joint.other.is_null() => placement.transform(&joint.other_frame),
        _ => joint.other_frame,
    };
    built.local_frame1 = Pose::from_parts(other_frame.position * other_scale, other_frame.rotation);
    built.local_frame2 = Pose::from_parts(joint.frame.position * scale, joint.frame.rotation);
    built.contacts_enabled = joint.collides;

    let free = match joint.kind {
        JointKind::Hinge | JointKind::Ball => Some((JointAxis::AngX, 1.0)),
        JointKind::Slider => Some((JointAxis::LinX, growth)),
        _ => None,
    };
    if let Some((axis, unit)) = free {
        if let Some(limits) = joint.limits.get() {
            built.set_limits(axis, limits.map(|limit| limit * unit));
        }
        if let Some(motor) = joint.motor.get() {
            // `motors` gives a hinge or a slider the speed for its target, in each step.
            let is_steered = joint.kind != JointKind::Ball && motor.target.get().is_some();
            let motor = if is_steered { Motor { target: None.into(), speed: 0.0, ..motor } } else { motor };
            drive(&mut built, axis, motor, unit);
        }
    }
    if joint.kind == JointKind::Ball {
        for axis in [JointAxis::AngY, JointAxis::AngZ] {
            if let Some(motor) = joint.motor.get() {
                drive(&mut built, axis, motor, 0.0);
            }
            // rapier has no motor for a cone, so with one, the swing is limited about each axis apart.
            if let Some(swing) = joint.swing.get() {
                built.set_limits(axis, [-swing, swing]);
            }
        }
        if joint.motor.get().is_none()
            && let Some(swing) = joint.swing.get()
        {
            built.coupled_axes = JointAxesMask::ANG_Y | JointAxesMask::ANG_Z;
            built.set_limits(JointAxis::AngY, [0.0, swing]);
        }
    }
    let is_finite = built.local_frame1.is_finite() && built.local_frame2.is_finite() && growth.is_finite();
    (is_finite && is_sound(joint)).then_some(built)
}
