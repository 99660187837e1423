//! The joints as they are written. Each belongs to the nearest body on or above its object, and is at rest as the scene stands.

use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker, ObjectRef, TransformUsageFlags as Usage};
use subscene_runtime::prelude::*;

use super::body::{nearest_body, root_of};
use super::require;
use crate::notes::inverse;
use crate::{JointKind, Motor, PhysicsJoint};

/// Declares a joint with the fields that all have, then its own.
macro_rules! joint {
    ($(#[$about:meta])* $name:ident, $full_name:literal { $($fields:tt)* }) => {
        $(#[$about])*
        #[derive(Authoring, Deserialize, Default)]
        #[authoring(name = $full_name)]
        #[serde(default)]
        pub struct $name {
            /// An object with a body on or above it. Without this, the joint holds to the world.
            to: Option<ObjectRef>,
            /// Where the joint is, in this object's space.
            anchor: Vec3,
            /// It breaks under more than this.
            break_force: Option<f32>,
            /// It breaks under more than this.
            break_torque: Option<f32>,
            /// Whether the two bodies collide. By default, only a spring's and a rope's do.
            collides: Option<bool>,
            $($fields)*
        }

        impl $name {
            fn link(&self) -> Link {
                let Self { to, anchor, break_force, break_torque, collides, .. } = *self;
                Link { to, anchor, break_force, break_torque, collides }
            }
        }
    };
}

joint! {
    /// Holds a body rigidly.
    FixedJoint, "physics::FixedJoint" {}
}

joint! {
    /// Lets a body turn about an axis.
    HingeJoint, "physics::HingeJoint" {
        /// In this object's space. The default is Y.
        axis: Option<Vec3>,
        /// The least and the greatest angle, in degrees from -180 to 180. It starts at 0.
        limits: Option<[f32; 2]>,
        /// `(speed:)` in degrees a second, or `(target:, frequency:)`; and a `max_force`, which is a torque.
        motor: Option<WrittenMotor>,
    }
}

joint! {
    /// Lets a body move along an axis.
    SliderJoint, "physics::SliderJoint" {
        /// In this object's space. The default is Y.
        axis: Option<Vec3>,
        /// The least and the greatest offset. It starts at 0.
        limits: Option<[f32; 2]>,
        /// `(speed:)` or `(target:, frequency:)`; and a `max_force`.
        motor: Option<WrittenMotor>,
    }
}

joint! {
    /// Lets a body turn every way about a point.
    BallJoint, "physics::BallJoint" {
        /// In this object's space. The default is Y.
        axis: Option<Vec3>,
        /// How far the axis may lean, in degrees.
        swing: Option<f32>,
        /// The least and the greatest twist about the axis, in degrees from -180 to 180.
        limits: Option<[f32; 2]>,
        /// As a hinge's, for the twist. It also brakes the swing, or with a `target`, straightens it.
        motor: Option<WrittenMotor>,
    }
}

joint! {
    /// Pulls two points towards a distance apart.
    SpringJoint, "physics::SpringJoint" {
        /// The other point, in the space of the object `to`; or with none, in this object's.
        to_anchor: Vec3,
        /// At rest. The default is the distance in the scene.
        length: Option<f32>,
        /// The force for each unit of stretch. The default is 100.
        stiffness: Option<f32>,
        /// The force for each unit of speed. The default is 1.
        damping: Option<f32>,
    }
}

joint! {
    /// Keeps two points within a distance.
    RopeJoint, "physics::RopeJoint" {
        /// The other point, in the space of the object `to`; or with none, in this object's.
        to_anchor: Vec3,
        /// The default is the distance in the scene.
        length: Option<f32>,
    }
}

#[derive(Deserialize, Default)]
#[serde(default, rename = "Motor")]
struct WrittenMotor {
    speed: Option<f32>,
    target: Option<f32>,
    frequency: Option<f32>,
    max_force: Option<f32>,
}

struct Link {
    to: Option<ObjectRef>,
    anchor: Vec3,
    break_force: Option<f32>,
    break_torque: Option<f32>,
    collides: Option<bool>,
}

fn positive(value: Option<f32>, default: f32, field: &str) -> Result<f32, BakeError> {
    require(value.is_none_or(|value| value > 0.0), field, "must be more than 0")?;
    Ok(value.unwrap_or(default))
}

impl Link {
    /// Also returns the distance between the two anchors. `to_anchor` is `None` where they are one point.
    fn joint(
        &self,
        kind: JointKind,
        axis: Option<Vec3>,
        to_anchor: Option<Vec3>,
        baker: &mut Baker,
    ) -> Result<(PhysicsJoint, f32), BakeError> {
        let object = baker.object();
        let Some((body, _)) = nearest_body(object, baker) else {
            return Err(
                BakeError::new("a joint needs a body to hold").help("put a `RigidBody` on this object or above it")
            );
        };
        let other = self.to.map(|to| other_body(to, body, baker)).transpose()?;
        let matrix = baker.world_matrix(object);
        let baked = baker.world_transform(body);
        let origin = origin_of(object, baker);
        let other_baked = other.map_or(origin, |other| baker.world_transform(other));
        if baked.scale == 0.0 || other_baked.scale == 0.0 {
            return Err("a joint cannot hold a body whose scale is zero".into());
        }

        let axis = matrix.transform_vector3(axis.unwrap_or(Vec3::Y)).try_normalize();
        let axis = axis.ok_or_else(|| BakeError::new("`axis` has no direction").at("axis"))?;
        let rotation = Quat::from_rotation_arc(Vec3::X, axis);
        let near = matrix.transform_point3(self.anchor);
        let far = to_anchor.map_or(near, |point| baker.world_matrix(self.to.unwrap_or(object)).transform_point3(point));
        let within = |space: &LocalTransform, position: Vec3| LocalTransform {
            scale: 1.0,
            ..inverse(space).transform(&LocalTransform { position, scale: 1.0, rotation })
        };

        let other_entity = other.map_or(Entity::NULL, |other| baker.entity_of(other, Usage::NONE));
        let mut joint = PhysicsJoint::new(kind, baker.entity_of(body, Usage::NONE), other_entity);
        joint.frame = within(&baked, near);
        joint.other_frame = within(&other_baked, far);
        joint.baked = Some(inverse(&origin).transform(&baked)).into();
        joint.break_force = positive(self.break_force, f32::MAX, "break_force")?;
        joint.break_torque = positive(self.break_torque, f32::MAX, "break_torque")?;
        joint.collides = self.collides.unwrap_or(joint.collides);
        Ok((joint, near.distance(far)))
    }

    /// A spring or a rope.
    fn tether(&self, kind: JointKind, to_anchor: Vec3, baker: &mut Baker) -> Result<(PhysicsJoint, f32), BakeError> {
        require(self.break_torque.is_none(), "break_torque", "does nothing here: this joint only pulls")?;
        self.joint(kind, None, Some(to_anchor), baker)
    }
}

/// What stands for the world. In a prefab it is the root, as moving a template's root must not move its copies' anchors.
fn origin_of(object: ObjectRef, baker: &mut Baker) -> LocalTransform {
    if !baker.is_in_template(object) {
        return LocalTransform::IDENTITY;
    }
    let root = root_of(object, baker);
    LocalTransform { scale: 1.0, ..baker.world_transform(root) }
}

fn other_body(to: ObjectRef, body: ObjectRef, baker: &mut Baker) -> Result<ObjectRef, BakeError> {
    let error = match nearest_body(to, baker) {
        Some((other, _)) if other != body => return Ok(other),
        Some(_) => BakeError::new("this would join a body to itself"),
        None => BakeError::new(format!("`{}` has no body to join to", baker.path(to)))
            .help("give it a `RigidBody`, which may be kinematic; or leave out `to`, to hold to the world"),
    };
    Err(error.at("to"))
}

/// Sets the limits and the motor, which for all but a slider are written in degrees.
fn drive(joint: &mut PhysicsJoint, limits: Option<[f32; 2]>, motor: Option<&WrittenMotor>) -> Result<(), BakeError> {
    let is_angle = joint.kind != JointKind::Slider;
    let unit = if is_angle { 1f32.to_radians() } else { 1.0 };
    let widest = if is_angle { 180.0 } else { f32::MAX };
    let [least, greatest] = limits.unwrap_or([-widest, widest]);
    require(least <= greatest, "limits", "must have the least first")?;
    require(-widest <= least && greatest <= widest, "limits", "run from -180 to 180 degrees")?;
    // Both ends would be the same angle, which stops nothing.
    let leaves_gap = limits.is_none() || greatest - least <= 2.0 * widest - 10.0;
    require(leaves_gap, "limits", "leave a gap of at least 10 degrees; for a joint that turns freely, leave them out")?;
    joint.limits = limits.map(|limits| limits.map(|limit| limit * unit)).into();

    let Some(written) = motor else { return Ok(()) };
    let mut motor = Motor::at_speed(written.speed.unwrap_or(0.0) * unit);
    if let Some(target) = written.target {
        require(
            written.speed.is_none(),
            "motor.speed",
            "cannot go with a `target`; `frequency` says how soon that is reached",
        )?;
        require((least..=greatest).contains(&target), "motor.target", &format!("must be from {least} to {greatest}"))?;
        motor.target = Some(target * unit).into();
    } else {
        require(written.frequency.is_none(), "motor.frequency", "needs a `target`")?;
    }
    motor.frequency = positive(written.frequency, motor.frequency, "motor.frequency")?;
    motor.max_force = positive(written.max_force, motor.max_force, "motor.max_force")?;
    joint.motor = Some(motor).into();
    Ok(())
}

fn add(joint: PhysicsJoint, baker: &mut Baker) -> Result<(), BakeError> {
    // It asks for a place, since its object's transform has been used.
    let entity = baker.entity(Usage::RENDERABLE);
    baker.add(entity, joint)
}

pub fn bake_fixed(fixed: &FixedJoint, baker: &mut Baker) -> Result<(), BakeError> {
    let (joint, _) = fixed.link().joint(JointKind::Fixed, None, None, baker)?;
    add(joint, baker)
}

pub fn bake_hinge(hinge: &HingeJoint, baker: &mut Baker) -> Result<(), BakeError> {
    let (mut joint, _) = hinge.link().joint(JointKind::Hinge, hinge.axis, None, baker)?;
    drive(&mut joint, hinge.limits, hinge.motor.as_ref())?;
    add(joint, baker)
}

pub fn bake_slider(slider: &SliderJoint, baker: &mut Baker) -> Result<(), BakeError> {
    let (mut joint, _) = slider.link().joint(JointKind::Slider, slider.axis, None, baker)?;
    drive(&mut joint, slider.limits, slider.motor.as_ref())?;
    add(joint, baker)
}

pub fn bake_ball(ball: &BallJoint, baker: &mut Baker) -> Result<(), BakeError> {
    let (mut joint, _) = ball.link().joint(JointKind::Ball, ball.axis, None, baker)?;
    drive(&mut joint, ball.limits, ball.motor.as_ref())?;
    require(ball.swing.is_none_or(|swing| (0.0..=180.0).contains(&swing)), "swing", "runs from 0 to 180 degrees")?;
    joint.swing = ball.swing.map(f32::to_radians).into();
    add(joint, baker)
}

pub fn bake_spring(spring: &SpringJoint, baker: &mut Baker) -> Result<(), BakeError> {
    let (mut joint, distance) = spring.link().tether(JointKind::Spring, spring.to_anchor, baker)?;
    joint.length = spring.length.unwrap_or(distance);
    joint.stiffness = positive(spring.stiffness, joint.stiffness, "stiffness")?;
    joint.damping = spring.damping.unwrap_or(joint.damping);
    require(joint.length >= 0.0, "length", "cannot be negative")?;
    require(joint.damping >= 0.0, "damping", "cannot be negative")?;
    add(joint, baker)
}

pub fn bake_rope(rope: &RopeJoint, baker: &mut Baker) -> Result<(), BakeError> {
    let (mut joint, distance) = rope.link().tether(JointKind::Rope, rope.to_anchor, baker)?;
    joint.length = positive(rope.length, distance, "length")?;
    if joint.length == 0.0 {
        return Err(BakeError::new("this rope's two ends are one point").help("give it a `to_anchor` or a `length`"));
    }
    add(joint, baker)
}
