//! When each entity last gained or lost a component, for the `Added` and `Removed` filters.
//!
//! It is kept only for the components that some system's query asks this of, so the others cost nothing.
#![forbid(unsafe_code)]

use std::ops::Range;

use subscene_schema::Entity;

use super::{ComponentId, Location, Plan, Rows, Storage, Tick};
use crate::paged::Paged;

#[derive(Clone, Copy, Default)]
struct Transition {
    /// The entity's; 0 if nothing is known.
    version: u32,
    is_gain: bool,
    tick: Tick,
}

/// One component's latest transitions, by entity index.
pub struct Transitions {
    id: ComponentId,
    latest: Paged<Transition>,
}

impl Transitions {
    #[inline]
    fn of(&self, entity: Entity) -> Option<Transition> {
        Some(self.latest.get(entity.index())).filter(|latest| latest.version == entity.version())
    }

    fn note(&mut self, entity: Entity, is_gain: bool, tick: Tick) {
        *self.latest.get_mut(entity.index()) = Transition { version: entity.version(), is_gain, tick };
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
        self.of(entity).is_some_and(|latest| !latest.is_gain && latest.tick > tick)
    }
}

impl Storage {
    /// Keeps a component's transitions from now on.
    pub fn watch(&mut self, id: ComponentId) {
        if self.rows.transitions(id).is_none() {
            self.rows.watched.push(Transitions { id, latest: Paged::default() });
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

    pub(super) fn note_renaming(&mut self, old: Entity, new: Entity) {
        for watched in &mut self.watched {
            if let Some(latest) = watched.of(old) {
                watched.note(new, latest.is_gain, latest.tick);
            }
        }
    }
}
