//! The game's say in which pairs collide, and how.

use rapier3d::prelude::*;
use subscene_runtime::glam::Vec3;
use subscene_runtime::{Entity, World};

use super::{Physics, entity_of};

/// Where two entities touch, before it is solved.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Contact {
    /// The two.
    pub entities: [Entity; 2],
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
}

impl Hooks {
    /// For a body's colliders. Every pair has one of those.
    pub fn active(&self) -> ActiveHooks {
        let mut active = ActiveHooks::empty();
        active.set(ActiveHooks::FILTER_CONTACT_PAIRS | ActiveHooks::FILTER_INTERSECTION_PAIR, self.filter.is_some());
        active.set(ActiveHooks::MODIFY_SOLVER_CONTACTS, self.editor.is_some());
        active
    }

    pub fn over<'a>(&'a self, world: &'a World) -> impl PhysicsHooks {
        Bound(self, world)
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

    fn activate_hooks(&mut self) {
        let of_bodies: Vec<_> = self.rapier.rigid_bodies().flat_map(|(_, body)| body.colliders()).copied().collect();
        of_bodies.into_iter().for_each(|handle| self.rapier.colliders[handle].set_active_hooks(self.hooks.active()));
    }
}

struct Bound<'a>(&'a Hooks, &'a World);

impl PhysicsHooks for Bound<'_> {
    fn filter_contact_pair(&self, context: &PairFilterContext) -> Option<SolverFlags> {
        self.filter_intersection_pair(context).then(SolverFlags::default)
    }

    fn filter_intersection_pair(&self, context: &PairFilterContext) -> bool {
        let entities = [context.collider1, context.collider2].map(|handle| entity_of(context.colliders, handle));
        self.0.filter.as_ref().is_none_or(|collides| collides(self.1, entities))
    }

    fn modify_solver_contacts(&self, context: &mut ContactModificationContext) {
        let entities = [context.collider1, context.collider2].map(|handle| entity_of(context.colliders, handle));
        let (Some(edit), Some(manifold)) = (&self.0.editor, context.rigid_mut()) else { return };
        let (normal, friction, restitution) = (*manifold.normal, *manifold.friction, *manifold.restitution);
        let mut contact =
            Contact { entities, normal, friction, restitution, surface_velocity: Vec3::ZERO, is_solid: true };
        edit(self.1, &mut contact);
        (*manifold.normal, *manifold.friction, *manifold.restitution) =
            (contact.normal, contact.friction, contact.restitution);
        manifold.solver_contacts.iter_mut().for_each(|point| point.tangent_velocity = contact.surface_velocity);
        if !contact.is_solid {
            manifold.solver_contacts.clear();
        }
    }
}
