//! One entity's colliders in rapier, and bringing them into line with what it should have.

use std::hash::{Hash, Hasher};
use std::ops::Range;

use foldhash::HashMap;
use rapier3d::prelude::*;
use smallvec::SmallVec;
use subscene_runtime::prelude::{BlobRef, Blobs, Entity, LocalTransform};

use super::hooks::Hooks;
use super::shapes::{ShapeId, Shapes, growth};
use crate::{ColliderPartView, Compound, Heights};

/// The entity that a collider belongs to, and the one that it came from: that entity again, or one below it.
pub fn owners_of(collider: &Collider) -> [Entity; 2] {
    [collider.user_data as u64, (collider.user_data >> 64) as u64].map(Entity::from_bits)
}

pub fn entity_of(colliders: &ColliderSet, handle: ColliderHandle) -> Entity {
    colliders.get(handle).map_or(Entity::NULL, |collider| owners_of(collider)[0])
}

/// All that decides a collider, but for its place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Identity {
    part: Entity,
    shape: BlobRef<Compound>,
    heights: BlobRef<Heights>,
    index: u32,
    growth: u32,
}

#[derive(Clone)]
pub struct Fixture {
    pub handle: ColliderHandle,
    identity: Identity,
}

impl Fixture {
    /// A blob's reference is a hash of its contents, so this covers the geometry, the surface and the layers.
    pub fn hash_shape(&self, hasher: &mut impl Hasher) {
        let Identity { part: _, shape, heights, index, growth } = self.identity;
        (shape, heights, index, growth).hash(hasher);
    }
}

pub type Fixtures = SmallVec<[Fixture; 1]>;

/// Some of a shape's parts.
pub struct Wanted {
    pub part: Entity,
    pub shape: BlobRef<Compound>,
    pub heights: BlobRef<Heights>,
    pub parts: Range<u32>,
    /// From the shape's space to the body's, or with no body, to the world.
    pub frame: LocalTransform,
}

/// Whose the colliders are.
#[derive(Clone, Copy)]
pub struct Holder {
    pub entity: Entity,
    pub body: Option<RigidBodyHandle>,
    pub reports_obstacles: bool,
}

pub struct Workshop<'a> {
    pub rapier: &'a mut PhysicsWorld,
    pub shapes: &'a mut Shapes,
    pub hooks: &'a Hooks,
    pub blobs: &'a Blobs,
}

pub fn remove_all(rapier: &mut PhysicsWorld, fixtures: &mut Fixtures) {
    for fixture in fixtures.drain(..) {
        rapier.remove_collider(fixture.handle);
    }
}

impl Workshop<'_> {
    /// Colliders that only move are kept, so that their contacts last and they send no events.
    pub fn refit(&mut self, fixtures: &mut Fixtures, holder: Holder, wanted: &[Wanted]) {
        let former = std::mem::take(fixtures);
        let mut spare: HashMap<_, _> = former.iter().map(|fixture| (fixture.identity, fixture.handle)).collect();
        for run in wanted {
            let Some(compound) = self.blobs.get(run.shape) else { continue };
            let growth = growth(run.frame.scale);
            let frame = Pose::from_parts(run.frame.position, run.frame.rotation);
            for index in run.parts.clone() {
                let Some(part) = compound.parts.get(index as usize) else { break };
                let identity = Identity {
                    part: run.part,
                    shape: run.shape,
                    heights: run.heights,
                    index,
                    growth: growth.to_bits(),
                };
                let pose = frame * Pose::from_parts(part.position * growth, part.rotation);
                let kept = spare.remove(&identity).filter(|handle| self.move_to(*handle, pose));
                let handle = kept.or_else(|| self.insert(part, identity, pose, holder));
                fixtures.extend(handle.map(|handle| Fixture { handle, identity }));
            }
        }
        for fixture in former.iter().filter(|fixture| spare.contains_key(&fixture.identity)) {
            self.rapier.remove_collider(fixture.handle);
        }
    }

    /// Returns whether the collider is still there.
    fn move_to(&mut self, handle: ColliderHandle, pose: Pose) -> bool {
        let Some(collider) = self.rapier.colliders.get(handle) else { return false };
        // Borrowing a collider mutably makes rapier look at it again, so that waits until it is known to have moved.
        match collider.parent() {
            None if *collider.position() != pose => self.rapier.colliders[handle].set_position(pose),
            Some(body) if collider.position_wrt_parent() != Some(&pose) => {
                self.rapier.colliders[handle].set_position_wrt_parent(pose);
                self.rapier.wake_up(body, true);
            }
            _ => {}
        }
        true
    }

    fn insert(
        &mut self,
        part: ColliderPartView<'_>,
        identity: Identity,
        pose: Pose,
        holder: Holder,
    ) -> Option<ColliderHandle> {
        let id =
            if part.geometry.is_null() { ShapeId::Heights(identity.heights) } else { ShapeId::Geometry(part.geometry) };
        let shape = self.shapes.get(self.blobs, id, f32::from_bits(identity.growth))?;
        let groups =
            InteractionGroups::all().with_memberships(part.layers.into()).with_filter(part.collides_with.into());
        // A trigger also notices what no force would act on.
        let types = if part.is_trigger || holder.reports_obstacles {
            ActiveCollisionTypes::all() - ActiveCollisionTypes::FIXED_FIXED
        } else {
            ActiveCollisionTypes::default()
        };
        let body = holder.body.and_then(|handle| self.rapier.bodies.get(handle));
        let collider = ColliderBuilder::new(shape)
            .position(pose)
            .friction(part.friction)
            .restitution(part.restitution)
            .restitution_combine_rule(CoefficientCombineRule::Max)
            // A body's mass is baked.
            .density(0.0)
            .sensor(part.is_trigger)
            .collision_groups(groups)
            .active_collision_types(types)
            .active_events(if body.is_some() { ActiveEvents::COLLISION_EVENTS } else { ActiveEvents::empty() })
            .active_hooks(self.hooks.active(body))
            .user_data(u128::from(holder.entity.to_bits()) | u128::from(identity.part.to_bits()) << 64);
        let parent = holder.body.filter(|_| body.is_some());
        Some(self.rapier.insert_collider(collider, parent))
    }
}
