//! The filters. `With` is also the condition that `&T` and `&mut T` impose.

use std::marker::PhantomData;
use std::sync::atomic::Ordering;

use subscene_schema::{Component, Entity, Kind};

use super::access::Use;
use super::{ChunkRef, QueryFilter, Rows, Term, Terms};
use crate::error::Error;
use crate::storage::{Archetype, ComponentId, SparseSet};

/// The entity has `T`, switched on.
pub struct With<T>(PhantomData<T>);
/// The entity lacks `T`, or has it switched off.
pub struct Without<T>(PhantomData<T>);
/// The entity has `T`, switched off.
pub struct Off<T>(PhantomData<T>);
/// The entity has `T`, and it may have changed since this system last ran.
///
/// Change is tracked per chunk, by mutable access rather than by value. A system does not see its own writes, and a
/// query outside a system sees everything as changed.
pub struct Changed<T>(PhantomData<T>);
/// Entities with `T` are no longer skipped, where `T` is [`Prefab`](crate::Prefab), [`Disabled`](crate::Disabled), or
/// a member of a write group.
pub struct Include<T>(PhantomData<T>);
/// Any of a tuple of filters holds. With tuples inside, it is the union of several descriptions.
pub struct Or<T>(PhantomData<T>);
/// Skips entities that have a member of the write group of a written component, unless the query mentions that member.
///
/// This is how a game replaces a general system's work for some entities: it gives them a component marked
/// `#[component(write_group = T)]`, and writes their `T` itself. Sparse components do not count.
pub struct WriteGroups;

pub(super) const fn is_sparse<T: Component>() -> bool {
    matches!(T::SPEC.kind, Kind::Sparse)
}

const fn rows_of<T: Component>() -> Rows {
    Rows::by_row_if(T::SPEC.enableable || is_sparse::<T>())
}

impl ChunkRef<'_> {
    #[inline]
    pub(super) fn entity(&self, row: usize) -> Entity {
        self.stored().entity(row)
    }

    fn select_sparse(
        &self,
        id: ComponentId,
        word: usize,
        candidates: u64,
        holds: impl Fn(&SparseSet, Entity) -> bool,
    ) -> u64 {
        let Some(set) = self.rows.sparse(id) else { return 0 };
        self.select_entities(word, candidates, |entity| holds(set, entity))
    }

    /// The candidates for whose entities this holds.
    pub(super) fn select_entities(&self, word: usize, candidates: u64, holds: impl Fn(Entity) -> bool) -> u64 {
        let mut selected = 0;
        let mut rest = candidates;
        while rest != 0 {
            let bit = rest.trailing_zeros();
            rest &= rest - 1;
            selected |= u64::from(holds(self.entity(word * 64 + bit as usize))) << bit;
        }
        selected
    }

    /// The candidates that have `T`, switched on.
    #[inline(always)]
    fn select_with<T: Component>(&self, id: ComponentId, word: usize, candidates: u64) -> u64 {
        if is_sparse::<T>() {
            return self.select_sparse(id, word, candidates, |set, entity| set.get(entity, None).is_some());
        }
        match self.archetype.column(id).map(|column| column.switch) {
            Some(Some(switch)) => {
                candidates & !self.archetype.disabled(self.index, switch, word).load(Ordering::Relaxed)
            }
            Some(None) => candidates,
            None => 0,
        }
    }
}

macro_rules! filter {
    ($filter:ident, $rows:expr, $how:ident, $present:expr, |$id:ident, $archetype:ident| $matches:expr,
     |$chunk:ident, $word:ident, $candidates:ident| $select:expr $(, $more:item)?) => {
        impl<T: Component> QueryFilter for $filter<T> {}

        // SAFETY: it borrows nothing, and claims presence or absence only where `matches` enforces it.
        #[allow(unused_variables)]
        unsafe impl<T: Component> Term for $filter<T> {
            type State = ComponentId;
            const ROWS: Rows = $rows;

            fn describe(terms: &mut Terms<'_>) -> Result<ComponentId, Error> {
                terms.add::<T>(Use::$how, $present)
            }

            #[inline]
            fn matches(&$id: &ComponentId, $archetype: &Archetype) -> bool {
                $matches
            }

            #[inline(always)]
            fn select(&$id: &ComponentId, $chunk: ChunkRef<'_>, $word: usize, $candidates: u64) -> u64 {
                if const { matches!(Self::ROWS, Rows::All) } { $candidates } else { $select }
            }

            $($more)?
        }
    };
}

filter!(
    With,
    rows_of::<T>(),
    Mention,
    Some(true),
    |id, archetype| is_sparse::<T>() || archetype.has(id),
    |chunk, word, candidates| chunk.select_with::<T>(id, word, candidates)
);

filter!(
    Without,
    rows_of::<T>(),
    Mention,
    (!T::SPEC.enableable).then_some(false),
    |id, archetype| T::SPEC.enableable || !archetype.has(id),
    |chunk, word, candidates| candidates & !chunk.select_with::<T>(id, word, candidates)
);

filter!(
    Off,
    {
        assert!(T::SPEC.enableable, "the component needs `#[component(enableable)]`");
        Rows::ByRow
    },
    Mention,
    Some(true),
    |id, archetype| archetype.has(id),
    |chunk, word, candidates| candidates & !chunk.select_with::<T>(id, word, candidates)
);

filter!(Include, Rows::All, Mention, None, |id, archetype| true, |chunk, word, candidates| candidates);

filter!(
    Changed,
    Rows::ByChunk.and(rows_of::<T>()),
    Watch,
    Some(true),
    |id, archetype| With::<T>::matches(&id, archetype),
    |chunk, word, candidates| match chunk.archetype.column(id) {
        Some(column) if chunk.archetype.changed_since(chunk.index, column, chunk.ticks.last_run) => {
            With::<T>::select(&id, chunk, word, candidates)
        }
        Some(_) => 0,
        None =>
            chunk.select_sparse(id, word, candidates, |set, entity| set.changed_since(entity, chunk.ticks.last_run)),
    },
    #[inline(always)]
    fn may_select(id: &ComponentId, chunk: ChunkRef<'_>) -> bool {
        let ChunkRef { archetype, index, ticks, .. } = chunk;
        archetype.column(*id).is_none_or(|column| archetype.block_touched_since(index, column, ticks.last_run))
    }
);

impl QueryFilter for WriteGroups {}

// SAFETY: it borrows and claims nothing.
unsafe impl Term for WriteGroups {
    type State = ();
    const ROWS: Rows = Rows::All;

    fn describe(terms: &mut Terms<'_>) -> Result<(), Error> {
        terms.access.write_groups = true;
        Ok(())
    }

    fn matches((): &(), _: &Archetype) -> bool {
        true
    }

    #[inline(always)]
    fn select((): &(), _: ChunkRef<'_>, _: usize, candidates: u64) -> u64 {
        candidates
    }
}

macro_rules! or {
    ($($name:ident)*) => {
        impl<$($name: QueryFilter),*> QueryFilter for Or<($($name,)*)> {}

        // SAFETY: its parts borrow nothing, and their claims are dropped as optional.
        #[allow(non_snake_case, unused)]
        unsafe impl<$($name: QueryFilter),*> Term for Or<($($name,)*)> {
            type State = <($($name,)*) as Term>::State;
            const ROWS: Rows = <($($name,)*)>::ROWS;

            fn describe(terms: &mut Terms<'_>) -> Result<Self::State, Error> {
                terms.optionally(<($($name,)*)>::describe)
            }

            fn matches(($($name,)*): &Self::State, archetype: &Archetype) -> bool {
                false $(|| $name::matches($name, archetype))*
            }

            #[inline(always)]
            fn may_select(($($name,)*): &Self::State, chunk: ChunkRef<'_>) -> bool {
                false $(|| $name::matches($name, chunk.archetype) && $name::may_select($name, chunk))*
            }

            #[inline(always)]
            fn select(($($name,)*): &Self::State, chunk: ChunkRef<'_>, word: usize, candidates: u64) -> u64 {
                if const { matches!(Self::ROWS, Rows::All) } {
                    return candidates;
                }
                0 $(| if $name::matches($name, chunk.archetype) { $name::select($name, chunk, word, candidates) } else { 0 })*
            }
        }
    };
}

subscene_schema::for_tuples!(or);
