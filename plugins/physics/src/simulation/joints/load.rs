//! Where a joint stands, and what it bears.
//!
//! rapier reports an impulse for each axis, but those are not the parts of a force: before solving, it makes each row of a joint
//! independent of the locked rows before it. A beam that is held at one end would seem to bear no torque. So this makes the same rows,
//! and adds them up.
//!
//! Only the last substep's impulses are kept, and a limit acts only while the joint is past it. At rest, rounding can switch it off for
//! one substep, so that the next bears the load of two. A softer joint does not help: it sags along the load, which turns no hinge.

use rapier3d::prelude::{ImpulseJoint, JointAxesMask, PhysicsWorld, RigidBody, Vector};
use smallvec::SmallVec;

use super::JointState;
use crate::JointKind;

/// rapier locks a turn by the sine of half its angle.
const LOCKED_TURN_SCALE: f32 = 0.5;

/// What one impulse does: a force, and a torque about each body's centre of mass.
#[derive(Clone, Copy, Default)]
struct Row {
    force: Vector,
    torques: [Vector; 2],
}

impl Row {
    fn add(&mut self, other: &Self, times: f32) {
        self.force += other.force * times;
        self.torques[0] += other.torques[0] * times;
        self.torques[1] += other.torques[1] * times;
    }

    /// How much an impulse along one row moves the bodies along the other.
    fn coupling(&self, other: &Self, bodies: [&RigidBody; 2]) -> f32 {
        let mut sum = 0.0;
        for (side, body) in bodies.into_iter().enumerate().filter(|(_, body)| body.is_dynamic()) {
            let mass = body.mass_properties();
            sum += self.force.dot(mass.effective_inv_mass * other.force);
            sum += self.torques[side].dot(mass.effective_world_inv_inertia.mul_vec(other.torques[side]));
        }
        sum
    }
}

pub fn state_of(kind: JointKind, joint: &ImpulseJoint, rapier: &PhysicsWorld) -> Option<JointState> {
    let bodies = [rapier.bodies.get(joint.body1())?, rapier.bodies.get(joint.body2())?];
    let data = &joint.data;
    let first = bodies[0].position() * data.local_frame1;
    let second = bodies[1].position() * data.local_frame2;
    let parameters = &rapier.integration_parameters;
    // The impulses are those of the last substep.
    let per_second = if parameters.dt > 0.0 { parameters.num_solver_iterations as f32 / parameters.dt } else { 0.0 };
    let offset = second.translation - first.translation;
    if matches!(kind, JointKind::Spring | JointKind::Rope) {
        let impulse = data.limits[0].impulse + data.motors[0].impulse;
        return Some(JointState { position: offset.length(), force: impulse.abs() * per_second, torque: 0.0 });
    }

    let arms = bodies.map(|body| second.translation - body.center_of_mass());
    // The first three axes are for moving, and the rest for turning.
    let row_of = |axis: usize| {
        let direction = first.rotation * Vector::AXES[axis % 3];
        match axis {
            0..3 => Row { force: direction, torques: arms.map(|arm| arm.cross(direction)) },
            _ => Row { force: Vector::ZERO, torques: [direction; 2] },
        }
    };
    let has = |mask: JointAxesMask, axis: usize| mask.bits() & (1 << axis) != 0;
    let mut locked = SmallVec::<[Row; 6]>::new();
    let independent = |mut row: Row, locked: &[Row]| {
        for earlier in locked {
            let own = earlier.coupling(earlier, bodies);
            if own > 0.0 {
                row.add(earlier, -row.coupling(earlier, bodies) / own);
            }
        }
        row
    };
    let mut total = Row::default();
    for axis in [3, 4, 5, 0, 1, 2].into_iter().filter(|axis| has(data.locked_axes, *axis)) {
        let row = independent(row_of(axis), &locked);
        total.add(&row, joint.impulses[axis] * if axis < 3 { 1.0 } else { LOCKED_TURN_SCALE });
        locked.push(row);
    }
    for axis in (0..6).filter(|axis| !has(data.locked_axes, *axis)) {
        if has(data.limit_axes, axis) {
            total.add(&independent(row_of(axis), &locked), data.limits[axis].impulse);
        }
        if has(data.motor_axes, axis) {
            total.add(&row_of(axis), data.motors[axis].impulse);
        }
    }

    let position = match kind {
        JointKind::Slider => offset.dot(first.rotation * Vector::X),
        JointKind::Hinge | JointKind::Ball => {
            let turn = first.rotation.inverse() * second.rotation;
            2.0 * (turn.x * turn.w.signum()).atan2(turn.w.abs())
        }
        _ => 0.0,
    };
    let torque = total.torques[1] - arms[1].cross(total.force);
    Some(JointState { position, force: total.force.length() * per_second, torque: torque.length() * per_second })
}
