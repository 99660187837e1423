//! Telling rapier of what the game has added, changed and removed.
//!
//! An entity that arrives in a chunk counts as a change, so change filters find what is new. What has gone is only looked for when
//! an entity has left.

use rapier3d::prelude::{
    ActiveEvents, ColliderHandle, MassProperties, Pose, RigidBody, RigidBodyBuilder, RigidBodyHandle, RigidBodyType,
};
use subscene_runtime::prelude::*;

use super::Physics;
use super::shapes::growth;
use crate::{Kinematic, PhysicsBody, PhysicsCollider, PhysicsMass, PhysicsVelocity};

/// In order of arrival, which makes runs repeat. It is mostly the order of both the chunks and rapier's tables too, so a pass over
/// all three reads memory in order.
pub type Tracked<T> = indexmap::IndexMap<Entity, T, foldhash::fast::RandomState>;

#[derive(Clone)]
pub struct TrackedStatic {
    /// Each with its pose in the entity's frame.
    colliders: Vec<(ColliderHandle, Pose)>,
    shape: (PhysicsCollider, f32),
    matrix: Mat4,
}

#[derive(Clone)]
pub struct TrackedBody {
    pub handle: RigidBodyHandle,
    /// With its growth.
    shape: Option<(PhysicsCollider, f32)>,
    settings: Option<(PhysicsBody, PhysicsMass, bool)>,
    /// What the simulation last wrote, so that anything else is the game's doing.
    pub exported: (LocalTransform, PhysicsVelocity),
    pub is_asleep: bool,
}

type IsBody = (With<PhysicsBody>, With<LocalTransform>);
type IsStatic = Or<(Without<PhysicsBody>, Without<LocalTransform>)>;
type StaticData<'a> = (Entity, &'a PhysicsCollider, &'a LocalToWorld);
type BodyData<'a> = (
    Entity,
    &'a PhysicsBody,
    &'a PhysicsMass,
    &'a PhysicsVelocity,
    &'a LocalTransform,
    Option<&'a PhysicsCollider>,
    Option<&'a Kinematic>,
);
type BodyChanged = Or<(
    Changed<LocalTransform>,
    Changed<PhysicsVelocity>,
    Changed<PhysicsBody>,
    Changed<PhysicsMass>,
    Changed<PhysicsCollider>,
    With<Kinematic>,
)>;

fn pose_of(transform: &LocalTransform) -> Pose {
    Pose::from_parts(transform.position, transform.rotation)
}

#[allow(clippy::type_complexity, reason = "a system's parameters are its documentation")]
pub fn build_statics(
    mut physics: ResMut<Physics>,
    all: Query<StaticData, IsStatic>,
    changed: Query<StaticData, (IsStatic, Or<(Changed<PhysicsCollider>, Changed<LocalToWorld>)>)>,
    blobs: &Blobs,
) {
    let Physics { rapier, statics, shapes, .. } = &mut *physics;
    if all.is_reshaped() {
        let gone = statics.extract_if(.., |entity, _| !all.contains(*entity));
        gone.flat_map(|(_, tracked)| tracked.colliders).for_each(|(handle, _)| drop(rapier.remove_collider(handle)));
    }
    for (entity, collider, placed) in changed {
        let known = statics.get(&entity);
        if known.is_some_and(|known| (known.shape.0, known.matrix) == (*collider, placed.matrix))
            || !placed.matrix.is_finite()
        {
            continue;
        }
        let frame = LocalTransform::decompose(placed.matrix.as_dmat4()).0;
        let (shape, pose) = ((*collider, growth(collider, frame.scale)), pose_of(&frame));
        let colliders = match statics.swap_remove(&entity) {
            Some(known) if known.shape == shape => {
                known.colliders.iter().for_each(|(handle, own)| rapier.colliders[*handle].set_position(pose * *own));
                known.colliders
            }
            outdated => {
                outdated
                    .into_iter()
                    .flat_map(|known| known.colliders)
                    .for_each(|(handle, _)| drop(rapier.remove_collider(handle)));
                let builders = shapes
                    .colliders(blobs, entity, collider, shape.1)
                    .into_iter()
                    .map(|builder| (builder.position, builder));
                builders
                    .map(|(own, builder)| (rapier.insert_collider(builder.position(pose * own), None), own))
                    .collect()
            }
        };
        statics.insert(entity, TrackedStatic { colliders, shape, matrix: placed.matrix });
    }
}

pub fn build_bodies(
    mut physics: ResMut<Physics>,
    all: Query<BodyData, IsBody>,
    changed: Query<BodyData, BodyChanged>,
    time: Res<Time>,
    blobs: &Blobs,
) {
    let Physics { rapier, bodies, shapes, hooks, .. } = &mut *physics;
    if all.is_reshaped() {
        bodies
            .extract_if(.., |entity, _| !all.contains(*entity))
            .for_each(|(_, tracked)| drop(rapier.remove_body(tracked.handle)));
    }
    let mut next = 0;
    for (entity, settings, mass, velocity, transform, collider, kinematic) in changed {
        if bodies.get_index(next).is_none_or(|(expected, _)| *expected != entity) {
            let entry = bodies.entry(entity);
            next = entry.index();
            entry.or_insert_with(|| {
                let handle = rapier.insert_body(RigidBodyBuilder::dynamic().pose(pose_of(transform)));
                TrackedBody {
                    handle,
                    shape: None,
                    settings: None,
                    exported: (*transform, PhysicsVelocity::default()),
                    is_asleep: false,
                }
            });
        }
        let tracked = &mut bodies[next];
        next += 1;
        let shape = collider.map(|collider| (*collider, growth(collider, transform.scale)));
        if std::mem::replace(&mut tracked.shape, shape) != shape {
            rapier.bodies[tracked.handle]
                .colliders()
                .to_vec()
                .into_iter()
                .for_each(|old| drop(rapier.remove_collider(old)));
            for builder in
                shape.into_iter().flat_map(|(collider, growth)| shapes.colliders(blobs, entity, &collider, growth))
            {
                rapier.insert_collider(
                    builder.active_events(ActiveEvents::COLLISION_EVENTS).active_hooks(hooks.active()),
                    Some(tracked.handle),
                );
            }
            tracked.settings = None;
        }
        // Borrowing a body mutably makes rapier look at it again, so that waits until something is known to differ.
        let (wanted, (pose, speed)) = ((*settings, *mass, kinematic.is_some()), tracked.exported);
        let is_new = tracked.settings.replace(wanted) != Some(wanted);
        if is_new {
            configure(&mut rapier.bodies[tracked.handle], wanted, shape.map_or(1.0, |(_, growth)| growth));
        }
        if kinematic.is_some() {
            let turned = Quat::from_scaled_axis(velocity.angular * time.delta_seconds()) * transform.rotation;
            let next =
                Pose::from_parts(transform.position + velocity.linear * time.delta_seconds(), turned.normalize());
            rapier.bodies[tracked.handle].set_next_kinematic_position(next);
            continue;
        }
        if pose != *transform {
            rapier.bodies[tracked.handle].set_position(pose_of(transform), true);
        }
        if speed != *velocity || is_new {
            rapier.bodies[tracked.handle].set_linvel(velocity.linear, true);
            rapier.bodies[tracked.handle].set_angvel(velocity.angular, true);
        }
        tracked.exported = (*transform, *velocity);
    }
}

fn configure(body: &mut RigidBody, (settings, mass, is_kinematic): (PhysicsBody, PhysicsMass, bool), growth: f32) {
    body.set_body_type(if is_kinematic { RigidBodyType::KinematicPositionBased } else { RigidBodyType::Dynamic }, true);
    body.set_linear_damping(settings.linear_damping);
    body.set_angular_damping(settings.angular_damping);
    body.set_gravity_scale(settings.gravity_factor, true);
    body.enable_ccd(settings.is_fast);
    let properties = MassProperties::with_principal_inertia_frame(
        mass.center * growth,
        mass.mass,
        mass.inertia * growth * growth,
        mass.orientation,
    );
    body.set_additional_mass_properties(properties, true);
}
