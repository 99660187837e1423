//! Driving hinges and sliders to their targets, and keeping driven bodies awake.
//!
//! rapier's own motor for a target is a spring. That sags under a load, swings wildly if the anchor is far from the centre of mass, and
//! takes the short way round even if a limit is in that way. So before each step, this sets a speed that follows the distance left.

use std::f32::consts::{PI, TAU};

use rapier3d::prelude::{ImpulseJoint, JointAxis, PhysicsWorld, Vector};

use super::{Physics, TrackedJoint, load};
use crate::{JointKind, Motor, PhysicsJoint};

/// A motor's speed is the distance left, times this and its frequency. That leaves a hundredth after `1 / frequency` seconds.
const EAGERNESS: f32 = 4.6;
/// Slower than this, a motor has stalled or arrived.
const STILL: f32 = 1e-3;

fn wrapped(angle: f32) -> f32 {
    (angle + PI).rem_euclid(TAU) - PI
}

/// How long a hinge takes to reach a new speed. In each pass, rapier turns a body about its own centre, and the hinge then shares that
/// out over the whole swing.
fn lag(joint: &ImpulseJoint, rapier: &PhysicsWorld, seconds: f32) -> f32 {
    let mut passes = 0f32;
    for (handle, frame) in [(joint.body1(), joint.data.local_frame1), (joint.body2(), joint.data.local_frame2)] {
        let Some(body) = rapier.bodies.get(handle).filter(|body| body.is_dynamic()) else { continue };
        let pivot = body.position() * frame;
        let axis = pivot.rotation * Vector::X;
        let arm = (body.center_of_mass() - pivot.translation).reject_from_normalized(axis);
        let inverse_inertia = axis.dot(body.mass_properties().effective_world_inv_inertia.mul_vec(axis));
        let own = body.mass() * arm.length_squared() * inverse_inertia;
        // The body that is easier to turn does the turning.
        passes = if passes == 0.0 { own } else { passes.min(own) };
    }
    let parameters = &rapier.integration_parameters;
    passes * seconds / (parameters.num_solver_iterations * (parameters.num_internal_pgs_iterations + 1)) as f32
}

fn speed_towards(
    target: f32,
    (joint, motor): (&PhysicsJoint, Motor),
    built: &ImpulseJoint,
    rapier: &PhysicsWorld,
    seconds: f32,
) -> f32 {
    let Some(state) = load::state_of(joint.kind, built, rapier) else { return 0.0 };
    let mut rate = (EAGERNESS * motor.frequency).min(0.5 / seconds);
    if joint.kind == JointKind::Slider {
        return (target - state.position) * rate;
    }
    rate = rate.min(0.3 / lag(built, rapier, seconds));
    match joint.limits.get() {
        Some([least, greatest]) => {
            let middle = least.midpoint(greatest);
            (target - middle - wrapped(state.position - middle)) * rate
        }
        None => wrapped(target - state.position) * rate,
    }
}

pub fn drive(physics: &mut Physics, seconds: f32) {
    let Physics { rapier, mirror, .. } = physics;
    for TrackedJoint { joint, built } in mirror.joints.all.values() {
        let (Some(motor), Some(built)) = (joint.motor.get(), built) else { continue };
        let mut speed = motor.speed;
        if let (Some(target), JointKind::Hinge | JointKind::Slider) = (motor.target.get(), joint.kind) {
            let Some(found) = rapier.impulse_joints.get(built.handle) else { continue };
            let (axis, unit) = match joint.kind {
                JointKind::Slider => {
                    (JointAxis::LinX, joint.baked.get().map_or(1.0, |baked| built.ends[1].1 / baked.scale))
                }
                _ => (JointAxis::AngX, 1.0),
            };
            speed = speed_towards(target * unit, (joint, motor), found, rapier, seconds);
            if found.data.motors[axis as usize].target_vel != speed
                && let Some(found) = rapier.impulse_joints.get_mut(built.handle, false)
            {
                found.data.motors[axis as usize].target_vel = speed;
            }
        }
        // A slow motor turns its body too slowly to keep it from falling asleep.
        for (handle, _) in built.ends.into_iter().filter(|_| speed.abs() > STILL) {
            let body = rapier.bodies.get(handle).filter(|body| body.is_dynamic());
            if body.is_some_and(|body| body.linvel().length() + body.angvel().length() > STILL / 10.0) {
                rapier.wake_up(handle, true);
            }
        }
    }
}
