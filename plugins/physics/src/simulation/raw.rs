//! The way through to rapier itself.

use rapier3d::prelude::{Collider, ImpulseJointHandle, PhysicsWorld, RigidBodyHandle};
use subscene_runtime::Entity;

use super::Physics;
use super::fixtures::owners_of;

impl Physics {
    /// rapier's world. A triangle mesh in it is a shape of our own: reach it with `as_typed_shape`.
    pub fn rapier(&self) -> &PhysicsWorld {
        &self.rapier
    }

    /// rapier's world, to change. Snapshots keep what is done to it, and saves do not.
    ///
    /// What a component says is set again only when that component changes. Leave the `user_data` of your own colliders at 0.
    pub fn rapier_mut(&mut self) -> &mut PhysicsWorld {
        &mut self.rapier
    }

    /// An entity's body, from the build after it arrived. The handle changes if the entity is deactivated or unloaded.
    pub fn rapier_body(&self, entity: Entity) -> Option<RigidBodyHandle> {
        Some(self.mirror.bodies.all.get(&entity)?.handle)
    }

    /// The joint of an entity with a `PhysicsJoint`, while it acts.
    pub fn rapier_joint(&self, entity: Entity) -> Option<ImpulseJointHandle> {
        self.mirror.joints.handle_of(entity)
    }

    /// The entity that one of rapier's colliders belongs to.
    pub fn entity_of_collider(collider: &Collider) -> Option<Entity> {
        (collider.user_data != 0).then(|| owners_of(collider)[0])
    }
}
