//! When each entity last gained or lost a component, for the `Added` and `Removed` filters.
//!
//! It is kept only for the components that some system's query asks this of, so the others cost nothing.
#![forbid(unsafe_code)]

use std::ops::Range;

use subscene_schema::Entity;

use super::retiming::Retiming;
use super::{ComponentId, Location, Plan, Rows, Storage, Tick};
use crate::paged::Paged;

#[derive(Clone, Copy, Default)]
struct Transition {
    /// The entity's; 0 if nothing is known.
    version: u32,
    is_gain: bool,
    /// A restore caused it or undid it, so it is news only to an observer that was there before. No first run sees it.
    is_outside_history: bool,
    tick: Tick,
}

/// One component's latest transitions, by entity index.
pub struct Transitions {
    id: ComponentId,
    latest: Paged<Transition>,
}

/// The transitions of one component that someone had yet to see at a snapshot, by entity index. A first run sees every loss.
pub struct Recent(Vec<(u32, Transition)>);

/// Entities, and for each watched component in turn, whether each of them has it.
pub struct Holdings(Vec<Entity>, Vec<bool>);

impl Transition {
    fn is_loss_in_history(&self) -> bool {
        self.version != 0 && !self.is_gain && !self.is_outside_history
    }
}

impl Transitions {
    pub(super) fn since(&self, tick: Tick) -> Recent {
        let recent = self.latest.iter().filter(|(_, latest)| latest.tick > tick || latest.is_loss_in_history());
        Recent(recent.map(|(index, latest)| (index, *latest)).collect())
    }

    #[inline]
    fn of(&self, entity: Entity) -> Option<Transition> {
        Some(self.latest.get(entity.index())).filter(|latest| latest.version == entity.version())
    }

    fn note(&mut self, entity: Entity, is_gain: bool, tick: Tick) {
        *self.latest.get_mut(entity.index()) =
            Transition { version: entity.version(), is_gain, is_outside_history: false, tick };
    }

    /// Notes a change that a restore has made, which the systems that it rolls back do not see.
    fn note_restored(&mut self, entity: Entity, is_gain: bool, retiming: &Retiming) {
        *self.latest.get_mut(entity.index()) =
            Transition { version: entity.version(), is_gain, is_outside_history: true, tick: retiming.of(0) };
    }

    fn take_losses_out_of_history(&mut self) {
        let losses = self.latest.iter().filter(|(_, latest)| latest.is_loss_in_history());
        let indices: Vec<_> = losses.map(|(index, _)| index).collect();
        for index in indices {
            self.latest.get_mut(index).is_outside_history = true;
        }
    }

    /// Puts back what a snapshot knew of a living entity.
    fn put_back(&mut self, entity: Entity, mut transition: Transition, retiming: &Retiming) {
        if retiming.is_unseen(transition.tick) {
            transition.tick = retiming.of(transition.tick);
        } else if let Some(later) = self.of(entity) {
            // An observer that is not rolled back may have yet to see this one.
            transition.tick = later.tick;
        }
        *self.latest.get_mut(entity.index()) = transition;
    }

    /// A scene's handles come back with their section, and must then have no history.
    fn forget(&mut self, entity: Entity) {
        if self.of(entity).is_some() {
            *self.latest.get_mut(entity.index()) = Transition::default();
        }
    }

    /// Whether an entity that has the component has gained it since then.
    #[inline]
    pub fn is_gained_since(&self, entity: Entity, tick: Tick) -> bool {
        self.of(entity).is_some_and(|latest| latest.tick > tick)
    }

    /// Whether an entity that lacks the component has lost it since then.
    #[inline]
    pub fn is_lost_since(&self, entity: Entity, tick: Tick) -> bool {
        let Some(latest) = self.of(entity) else { return false };
        let is_first_run = tick == 0;
        !latest.is_gain && latest.tick > tick && !(is_first_run && latest.is_outside_history)
    }
}

impl Storage {
    /// Keeps a component's transitions from now on.
    pub fn watch(&mut self, id: ComponentId) {
        if self.rows.transitions(id).is_none() {
            self.rows.watched.push(Transitions { id, latest: Paged::default() });
        }
    }

    /// Makes it as if an entity had never had the components that it has lost.
    pub fn forget_losses(&mut self, entity: Entity) {
        for watched in &mut self.rows.watched {
            if watched.of(entity).is_some_and(|latest| !latest.is_gain) {
                watched.forget(entity);
            }
        }
    }
}

impl Rows {
    #[inline]
    pub fn transitions(&self, id: ComponentId) -> Option<&Transitions> {
        self.watched.iter().find(|watched| watched.id == id)
    }

    /// Notes what `plan` is about to do to an entity.
    #[inline(never)]
    pub(super) fn note_move(&mut self, entity: Entity, from: Option<Location>, plan: &Plan) {
        let tick = self.tick();
        for index in 0..self.watched.len() {
            let id = self.watched[index].id;
            let has_sparse = self.sparse(id).is_some_and(|set| set.get(entity, None).is_some());
            let had = has_sparse || from.is_some_and(|from| self.archetypes[from.archetype()].has(id));
            let will_have = self.archetypes[plan.target].has(id)
                || plan.added.iter().any(|added| added.id == id)
                || (has_sparse && !plan.removed_sparse.contains(&id));
            if had != will_have {
                self.watched[index].note(entity, will_have, tick);
            } else if from.is_none() {
                self.watched[index].forget(entity);
            }
        }
    }

    /// Notes that these rows are new entities, which have gained all that they have.
    #[inline]
    pub(super) fn note_new_rows(&mut self, archetype: usize, chunk: usize, rows: Range<usize>) {
        let tick = *self.tick.get_mut();
        let archetype = &self.archetypes[archetype];
        for watched in &mut self.watched {
            let is_gained = archetype.has(watched.id);
            for entity in rows.clone().map(|row| archetype.chunks[chunk].entity(row)) {
                if is_gained { watched.note(entity, true, tick) } else { watched.forget(entity) }
            }
        }
    }

    fn holds(&self, entity: Entity, id: ComponentId) -> bool {
        let in_chunk = self.entities.locate(entity).is_some_and(|at| self.archetypes[at.archetype()].has(id));
        in_chunk || self.sparse(id).is_some_and(|set| set.get(entity, None).is_some())
    }

    pub(super) fn holdings(&self, entities: Vec<Entity>) -> Holdings {
        let mut held = Vec::new();
        for watched in &self.watched {
            held.extend(entities.iter().map(|entity| self.holds(*entity, watched.id)));
        }
        Holdings(entities, held)
    }

    /// Notes what a restore has done since `before`, which only outside observers see, and then what the systems had yet to see.
    ///
    /// Only living entities are noted, as one that is gone may share its index with one that is back.
    pub(super) fn restore_transitions(&mut self, before: Holdings, recent: &[Recent], retiming: &Retiming) {
        let Holdings(entities, held) = before;
        let mut held = held.into_iter();
        for index in 0..self.watched.len() {
            self.watched[index].take_losses_out_of_history();
            for (&entity, had) in entities.iter().zip(&mut held) {
                let has = self.holds(entity, self.watched[index].id);
                // One that gained the component and was then destroyed may still have it, for all that an observer knows.
                let is_outdated = self.watched[index].of(entity).is_some_and(|latest| latest.is_gain != has);
                if (has != had || is_outdated) && self.entities.locate(entity).is_some() {
                    self.watched[index].note_restored(entity, has, retiming);
                }
            }
        }
        for (watched, recent) in self.watched.iter_mut().zip(recent) {
            for &(index, transition) in &recent.0 {
                let entity = Entity::new(index, transition.version);
                if self.entities.locate(entity).is_some() {
                    watched.put_back(entity, transition, retiming);
                }
            }
        }
    }

    pub(super) fn note_renaming(&mut self, old: Entity, new: Entity) {
        for watched in &mut self.watched {
            if let Some(latest) = watched.of(old) {
                *watched.latest.get_mut(new.index()) = Transition { version: new.version(), ..latest };
            }
        }
    }
}
