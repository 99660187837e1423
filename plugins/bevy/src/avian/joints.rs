//! Avian's own joints, as scenes write them. It panics on one whose bodies it is not simulating, and a scene's come in any order.

use std::any::TypeId;

use avian3d::dynamics::joints::EntityConstraint;
use avian3d::prelude::*;
use bevy_ecs::prelude::*;

use super::waiting::Held;

/// On a twin with a joint.
#[derive(Component)]
pub(super) struct BakedJoint {
    /// Whether its `JointDisabled` is not the game's.
    is_held: bool,
}

/// Called just before a twin gets ordinary components of these types.
pub(crate) fn expect(bevy: &mut World, twin: Entity, types: &[TypeId]) {
    let joints = [
        TypeId::of::<FixedJoint>(),
        TypeId::of::<RevoluteJoint>(),
        TypeId::of::<PrismaticJoint>(),
        TypeId::of::<SphericalJoint>(),
        TypeId::of::<DistanceJoint>(),
    ];
    let has_joint = types.iter().any(|ty| joints.contains(ty)) && !types.contains(&TypeId::of::<JointDisabled>());
    if has_joint && bevy.get::<JointDisabled>(twin).is_none() {
        crate::mirror::insert(bevy, vec![(twin, (JointDisabled, BakedJoint { is_held: true }))]);
    }
}

pub(super) fn hold<J: Component + EntityConstraint<2>>(
    joints: Query<(Entity, &J, &mut BakedJoint, Has<JointDisabled>)>,
    bodies: Query<(&RigidBody, Has<RigidBodyDisabled>), Without<Held>>,
    mut commands: Commands,
) {
    for (entity, joint, mut baked, is_disabled) in joints {
        let is_simulated = |(kind, is_disabled): &(&RigidBody, bool)| !kind.is_static() && !is_disabled;
        let can_act = bodies.get_many(joint.entities()).is_ok_and(|both| both.iter().any(is_simulated));
        if can_act && baked.is_held {
            baked.is_held = false;
            commands.entity(entity).try_remove::<JointDisabled>();
        } else if !can_act && !is_disabled {
            baked.is_held = true;
            commands.entity(entity).try_insert(JointDisabled);
        }
    }
}
