//! The game's say in which pairs collide, and how.

use rapier3d::prelude::*;
use subscene_runtime::glam::Vec3;
use subscene_runtime::transform::Parent;
use subscene_runtime::{Entity, World};

use super::fixtures::{entity_of, owners_of};
use super::places::DEEPEST;
use super::{Physics, seams};

/// Where two entities touch, before it is solved.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Contact {
    /// The two.
    pub entities: [Entity; 2],
    /// For each, the entity whose collider it is: the same one, or one below it.
    pub parts: [Entity; 2],
    /// From the first to the second.
    pub normal: Vec3,
    /// Of the two surfaces together.
    pub friction: f32,
    /// Of the two surfaces together.
    pub restitution: f32,
    /// How fast friction drags the second along the first, as a conveyor belt does.
    pub surface_velocity: Vec3,
    /// Clear it to let them pass through each other in this step.
    pub is_solid: bool,
}

type PairFilter = dyn Fn(&World, [Entity; 2]) -> bool + Send + Sync;
type ContactEditor = dyn Fn(&World, &mut Contact) + Send + Sync;

#[derive(Default)]
pub struct Hooks {
    filter: Option<Box<PairFilter>>,
    editor: Option<Box<ContactEditor>>,
    pub seam_tolerance: f32,
}

impl Hooks {
    /// For a collider of this body. rapier works out a pair's contacts afresh in each step if either has a hook, so most have none.
    pub fn active(&self, body: Option<&RigidBody>) -> ActiveHooks {
        let mut active = ActiveHooks::empty();
        if self.seam_tolerance > 0.0 && !body.is_some_and(RigidBody::is_dynamic) {
            active |= ActiveHooks::MODIFY_SOLVER_CONTACTS;
        }
        // Every pair has a body, so the game's hooks need only be on those.
        let Some(body) = body else { return active };
        if self.filter.is_some() || body.is_kinematic() {
            active |= ActiveHooks::FILTER_CONTACT_PAIRS | ActiveHooks::FILTER_INTERSECTION_PAIR;
        }
        if self.editor.is_some() {
            active |= ActiveHooks::MODIFY_SOLVER_CONTACTS;
        }
        active
    }

    fn activate(&self, rapier: &mut PhysicsWorld, handle: ColliderHandle) {
        let collider = &rapier.colliders[handle];
        let active = self.active(collider.parent().and_then(|body| rapier.bodies.get(body)));
        if collider.active_hooks() != active {
            rapier.colliders[handle].set_active_hooks(active);
        }
    }

    pub fn activate_for_body(&self, rapier: &mut PhysicsWorld, body: RigidBodyHandle) {
        for handle in rapier.bodies[body].colliders().to_vec() {
            self.activate(rapier, handle);
        }
    }

    pub fn lets_collide(&self, world: &World, entities: [Entity; 2]) -> bool {
        self.filter.as_ref().is_none_or(|collides| collides(world, entities))
    }

    pub fn over<'a>(&'a self, world: &'a World, gravity: Vec3) -> impl PhysicsHooks {
        Bound { hooks: self, world, up: -gravity.normalize_or_zero() }
    }
}

impl Physics {
    /// Asks `collides` about each pair that comes near, before any contact is made. It can read all of the world but this resource.
    pub fn set_pair_filter(&mut self, collides: impl Fn(&World, [Entity; 2]) -> bool + Send + Sync + 'static) {
        self.hooks.filter = Some(Box::new(collides));
        self.activate_hooks();
    }

    /// Lets `edit` change each contact, in each step. It can read all of the world but this resource.
    pub fn set_contact_editor(&mut self, edit: impl Fn(&World, &mut Contact) + Send + Sync + 'static) {
        self.hooks.editor = Some(Box::new(edit));
        self.activate_hooks();
    }

    pub(super) fn activate_hooks(&mut self) {
        let handles: Vec<_> = self.rapier.colliders.iter().map(|(handle, _)| handle).collect();
        for handle in handles {
            self.hooks.activate(&mut self.rapier, handle);
        }
    }
}

pub fn is_below(world: &World, entity: Entity, ancestor: Entity) -> bool {
    let parent_of = |child: &Entity| Some(world.get::<Parent>(*child).ok()?.entity);
    std::iter::successors(parent_of(&entity), parent_of).take(DEEPEST).any(|above| above == ancestor)
}

struct Bound<'a> {
    hooks: &'a Hooks,
    world: &'a World,
    up: Vec3,
}

impl PhysicsHooks for Bound<'_> {
    fn filter_contact_pair(&self, context: &PairFilterContext) -> Option<SolverFlags> {
        let [first, second] = [context.collider1, context.collider2].map(|handle| entity_of(context.colliders, handle));
        let is_kinematic = |body: Option<RigidBodyHandle>| body.is_some_and(|body| context.bodies[body].is_kinematic());
        // A kinematic child would push its parent, follow it, and push it again.
        let is_carried = is_kinematic(context.rigid_body1) && is_below(self.world, first, second)
            || is_kinematic(context.rigid_body2) && is_below(self.world, second, first);
        (!is_carried && self.hooks.lets_collide(self.world, [first, second])).then(SolverFlags::default)
    }

    fn filter_intersection_pair(&self, context: &PairFilterContext) -> bool {
        let entities = [context.collider1, context.collider2].map(|handle| entity_of(context.colliders, handle));
        self.hooks.lets_collide(self.world, entities)
    }

    fn modify_solver_contacts(&self, context: &mut ContactModificationContext) {
        if self.hooks.seam_tolerance > 0.0 {
            seams::smooth(context, self.hooks.seam_tolerance, self.up);
        }
        let Some(edit) = &self.hooks.editor else { return };
        let [first, second] =
            [context.collider1, context.collider2].map(|handle| owners_of(&context.colliders[handle]));
        let Some(manifold) = context.rigid_mut() else { return };
        let mut contact = Contact {
            entities: [first[0], second[0]],
            parts: [first[1], second[1]],
            normal: *manifold.normal,
            friction: *manifold.friction,
            restitution: *manifold.restitution,
            surface_velocity: Vec3::ZERO,
            is_solid: true,
        };
        edit(self.world, &mut contact);
        *manifold.normal = contact.normal;
        *manifold.friction = contact.friction;
        *manifold.restitution = contact.restitution;
        for point in manifold.solver_contacts.iter_mut() {
            point.tangent_velocity = contact.surface_velocity;
        }
        if !contact.is_solid {
            manifold.solver_contacts.clear();
        }
    }
}
