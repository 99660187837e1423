//! The filters for entities that have gained or lost a component.

use std::marker::PhantomData;

use subscene_schema::Component;

use super::access::Use;
use super::filter::is_sparse;
use super::{ChunkRef, QueryFilter, Rows, Term, Terms, With};
use crate::error::Error;
use crate::storage::{Archetype, ComponentId};

/// The entity has `T`, and has gained it since this system last ran: by `add`, or by being spawned, instantiated or loaded with it.
///
/// Unlike [`Changed`](super::Changed), it goes by entity. Replacing a `T`, or switching it on, is no gain. A system's first run, and a
/// query outside a system, see every `T` as added.
///
/// ```
/// # use subscene_runtime::prelude::*;
/// #[derive(Default)]
/// struct Census(usize);
///
/// fn count(newcomers: Query<(), Added<LocalTransform>>, mut census: ResMut<Census>) {
///     census.0 += newcomers.count();
/// }
///
/// let (mut world, mut schedule) = (World::new(), Schedule::new());
/// world.insert_resource(Census::default());
/// schedule.add(Group::SIMULATION, count);
/// for _ in 0..3 {
///     world.spawn(LocalTransform::IDENTITY)?;
///     schedule.update(&mut world, Default::default())?;
/// }
/// assert_eq!(world.resource::<Census>()?.0, 3);
/// # Ok::<(), subscene_runtime::Error>(())
/// ```
pub struct Added<T>(PhantomData<T>);

/// The entity lacks `T`, and has lost it since this system last ran, however many frames ago that was.
///
/// No query finds an entity that is gone. To hear of those too, give them a `#[component(cleanup)]`: a destroyed entity then stays,
/// and has lost all its other components. Losses are recorded from the first update in which any system asks for them, and a
/// system's first run sees all of those.
pub struct Removed<T>(PhantomData<T>);

impl ChunkRef<'_> {
    /// Gaining or losing a `T` moves an entity to another chunk, unless `T` is sparse.
    #[inline(always)]
    fn may_have_transitions<T: Component>(self) -> bool {
        is_sparse::<T>() || self.stored().is_reshaped_since(self.ticks.last_run)
    }

    #[inline(always)]
    fn block_may_have_transitions<T: Component>(self) -> bool {
        is_sparse::<T>() || self.archetype.block_reshaped_since(self.index, self.ticks.last_run)
    }
}

impl<T: Component> QueryFilter for Added<T> {}

// SAFETY: it borrows nothing, and claims what `With` does.
unsafe impl<T: Component> Term for Added<T> {
    type State = ComponentId;
    const ROWS: Rows = Rows::ByRow;

    fn describe(terms: &mut Terms<'_>) -> Result<ComponentId, Error> {
        With::<T>::describe(terms).inspect(|id| terms.watch(*id))
    }

    fn matches(id: &ComponentId, archetype: &Archetype) -> bool {
        With::<T>::matches(id, archetype)
    }

    #[inline(always)]
    fn may_select(_: &ComponentId, chunk: ChunkRef<'_>) -> bool {
        chunk.block_may_have_transitions::<T>()
    }

    #[inline]
    fn select(id: &ComponentId, chunk: ChunkRef<'_>, word: usize, candidates: u64) -> u64 {
        if !chunk.may_have_transitions::<T>() {
            return 0;
        }
        let holders = With::<T>::select(id, chunk, word, candidates);
        match (chunk.rows.transitions(*id), chunk.ticks.last_run) {
            (Some(transitions), last_run @ 1..) => {
                chunk.select_entities(word, holders, |entity| transitions.is_gained_since(entity, last_run))
            }
            _ => holders,
        }
    }
}

impl<T: Component> QueryFilter for Removed<T> {}

// SAFETY: it borrows nothing, and `matches` enforces the absence that it claims.
unsafe impl<T: Component> Term for Removed<T> {
    type State = ComponentId;
    const ROWS: Rows = Rows::ByRow;

    fn describe(terms: &mut Terms<'_>) -> Result<ComponentId, Error> {
        terms.add::<T>(Use::Mention, Some(false)).inspect(|id| terms.watch(*id))
    }

    fn matches(id: &ComponentId, archetype: &Archetype) -> bool {
        !archetype.has(*id)
    }

    #[inline(always)]
    fn may_select(_: &ComponentId, chunk: ChunkRef<'_>) -> bool {
        chunk.block_may_have_transitions::<T>()
    }

    #[inline]
    fn select(id: &ComponentId, chunk: ChunkRef<'_>, word: usize, candidates: u64) -> u64 {
        match chunk.rows.transitions(*id) {
            Some(transitions) if chunk.may_have_transitions::<T>() => {
                chunk
                    .select_entities(word, candidates, |entity| transitions.is_lost_since(entity, chunk.ticks.last_run))
            }
            _ => 0,
        }
    }
}
