//! What queries fetch: components, handles, optional parts and enable bits.

use std::marker::PhantomData;
use std::ops::Range;

use subscene_schema::{Component, Entity, Kind};

use super::access::Use;
use super::filter::is_sparse;
use super::iter::PREFETCH_ROWS;
use super::{ChunkRef, QueryData, ReadOnly, Rows, Term, Terms, With};
use crate::error::Error;
use crate::storage::{self, Archetype, ComponentId};

/// Implements [`Term`] from one expression per item.
macro_rules! term {
    ([$($generics:tt)*] $ty:ty, $state:ty, $rows:expr, |$terms:pat_param| $describe:expr,
     |$matched:pat_param, $archetype:pat_param| $matches:expr, $select:expr) => {
        // SAFETY: see the `QueryData` impl that follows each use.
        unsafe impl<$($generics)*> Term for $ty {
            type State = $state;
            const ROWS: Rows = $rows;

            fn describe($terms: &mut Terms<'_>) -> Result<$state, Error> {
                $describe
            }

            #[inline]
            fn matches($matched: &$state, $archetype: &Archetype) -> bool {
                $matches
            }

            #[inline(always)]
            fn select(state: &$state, chunk: ChunkRef<'_>, word: usize, candidates: u64) -> u64 {
                $select(state, chunk, word, candidates)
            }
        }
    };
}

#[inline(always)]
fn every_row<S>(_: &S, _: ChunkRef<'_>, _: usize, candidates: u64) -> u64 {
    candidates
}

/// Where a chunk's values of one component are.
#[doc(hidden)]
pub struct Values<'w, T> {
    first: *mut T,
    /// For a sparse component. Otherwise unused, and optimised away.
    chunk: ChunkRef<'w>,
    id: ComponentId,
}

impl<T> Clone for Values<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Values<'_, T> {}

impl<'w, T: Component> Values<'w, T> {
    /// Whether one value serves the whole chunk.
    const UNIFORM: bool = matches!(T::SPEC.kind, Kind::Shared | Kind::Chunk);

    /// The chunk must have rows, and its archetype must have `id`, unless `T` is sparse.
    #[inline(always)]
    unsafe fn new(id: ComponentId, chunk: ChunkRef<'w>, write: bool) -> Self {
        if is_sparse::<T>() {
            return Self { first: std::ptr::null_mut(), chunk, id };
        }
        let archetype = chunk.archetype;
        // SAFETY: the caller's promise, and a chunk is referred to with its own world and archetype.
        let first = unsafe {
            let place = archetype.place(id);
            if write {
                archetype.stamp_place(chunk.index, place, chunk.ticks.this_run);
            }
            if Self::UNIFORM {
                archetype.uniform_value(T::SPEC.kind, chunk.index, place.offset as usize)
            } else if size_of::<T>() == 0 {
                std::ptr::dangling_mut::<T>().cast()
            } else if write {
                chunk.stored().data_mut(&chunk.rows.pool, archetype.align).add(place.offset as usize)
            } else {
                chunk.stored().data().add(place.offset as usize)
            }
        };
        Self { first: first.cast(), chunk, id }
    }

    #[inline(always)]
    fn at(self, row: usize, write: bool) -> *mut T {
        if is_sparse::<T>() {
            let stamp = write.then_some(self.chunk.ticks.this_run);
            let value = self.chunk.rows.sparse(self.id).and_then(|set| set.get(self.chunk.entity(row), stamp));
            return value.expect("the row was selected for having this component").cast();
        }
        if Self::UNIFORM { self.first } else { self.first.wrapping_add(row) }
    }

    /// The processor's own prefetcher loses its stride at the end of each chunk's column.
    #[inline(always)]
    fn prefetch(self, row: usize, to_next_chunk: isize) {
        if const { !Self::UNIFORM && !is_sparse::<T>() && size_of::<T>() <= 64 } {
            let ahead = self.first.wrapping_add(row).cast::<u8>().wrapping_offset(to_next_chunk);
            for offset in (0..PREFETCH_ROWS * size_of::<T>()).step_by(64) {
                storage::prefetch(ahead.wrapping_add(offset));
            }
        }
    }

    #[inline(always)]
    fn range(self, rows: Range<usize>) -> *mut [T] {
        const { assert!(!is_sparse::<T>(), "a sparse component has no slices; iterate by entity") };
        std::ptr::slice_from_raw_parts_mut(self.at(rows.start, false), if Self::UNIFORM { 1 } else { rows.len() })
    }
}

term!([T: Component] &T, ComponentId, With::<T>::ROWS, |terms| terms.add::<T>(Use::Read, Some(true)),
    |id, archetype| With::<T>::matches(id, archetype), With::<T>::select);

// SAFETY: it declares a read of `T`, whose id is bound to that type (storage invariant 3).
unsafe impl<T: Component> QueryData for &T {
    type Item<'w> = &'w T;
    /// A shared or chunk component's slice has one element.
    type Slice<'w> = &'w [T];
    type Fetch<'w> = Values<'w, T>;
    const WRITES_CHUNK: bool = false;

    #[inline(always)]
    unsafe fn fetch<'w>(id: &ComponentId, chunk: ChunkRef<'w>) -> Values<'w, T> {
        // SAFETY: the archetype matches.
        unsafe { Values::new(*id, chunk, false) }
    }

    #[inline(always)]
    unsafe fn item<'w>(values: Self::Fetch<'w>, row: usize) -> Self::Item<'w> {
        // SAFETY: the caller's promise.
        unsafe { &*values.at(row, false) }
    }

    #[inline(always)]
    unsafe fn slice<'w>(values: Self::Fetch<'w>, rows: Range<usize>) -> Self::Slice<'w> {
        // SAFETY: the caller's promise.
        unsafe { &*values.range(rows) }
    }

    #[inline(always)]
    fn prefetch(values: Self::Fetch<'_>, row: usize, to_next_chunk: isize) {
        values.prefetch(row, to_next_chunk);
    }
}

// SAFETY: it only gives shared references.
unsafe impl<T: Component> ReadOnly for &T {}

term!([T: Component] &mut T, ComponentId, With::<T>::ROWS,
    |terms| {
        const { assert!(!matches!(T::SPEC.kind, Kind::Shared), "a shared value is immutable; `add` another") };
        terms.add::<T>(Use::Write, Some(true))
    },
    |id, archetype| With::<T>::matches(id, archetype), With::<T>::select);

// SAFETY: it declares a write of `T`. Rows have values of their own, except for shared components, which `describe`
// refuses, and chunk components, which `WRITES_CHUNK` confines to one borrow per chunk.
unsafe impl<T: Component> QueryData for &mut T {
    type Item<'w> = &'w mut T;
    type Slice<'w> = &'w mut [T];
    type Fetch<'w> = Values<'w, T>;
    const WRITES_CHUNK: bool = Values::<T>::UNIFORM;

    #[inline(always)]
    unsafe fn fetch<'w>(id: &ComponentId, chunk: ChunkRef<'w>) -> Values<'w, T> {
        // SAFETY: the archetype matches.
        unsafe { Values::new(*id, chunk, true) }
    }

    #[inline(always)]
    unsafe fn item<'w>(values: Self::Fetch<'w>, row: usize) -> Self::Item<'w> {
        // SAFETY: the caller's promise.
        unsafe { &mut *values.at(row, true) }
    }

    #[inline(always)]
    unsafe fn slice<'w>(values: Self::Fetch<'w>, rows: Range<usize>) -> Self::Slice<'w> {
        // SAFETY: the caller's promise.
        unsafe { &mut *values.range(rows) }
    }

    #[inline(always)]
    fn prefetch(values: Self::Fetch<'_>, row: usize, to_next_chunk: isize) {
        values.prefetch(row, to_next_chunk);
    }
}

/// The handles of consecutive entities of a chunk. A loaded chunk stores none, so this is not a slice.
#[derive(Clone)]
pub struct EntityIds<'w> {
    chunk: &'w storage::Chunk,
    rows: Range<usize>,
}

impl Iterator for EntityIds<'_> {
    type Item = Entity;

    #[inline]
    fn next(&mut self) -> Option<Entity> {
        self.nth(0)
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<Entity> {
        self.rows.nth(n).map(|row| self.chunk.entity(row))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.rows.size_hint()
    }
}

impl ExactSizeIterator for EntityIds<'_> {}

term!([] Entity, (), Rows::All, |_| Ok(()), |_, _| true, every_row);

// SAFETY: it borrows no component.
unsafe impl QueryData for Entity {
    type Item<'w> = Entity;
    type Slice<'w> = EntityIds<'w>;
    type Fetch<'w> = &'w storage::Chunk;
    const WRITES_CHUNK: bool = false;

    #[inline(always)]
    unsafe fn fetch<'w>((): &(), chunk: ChunkRef<'w>) -> Self::Fetch<'w> {
        chunk.stored()
    }

    #[inline(always)]
    unsafe fn item<'w>(chunk: Self::Fetch<'w>, row: usize) -> Self::Item<'w> {
        chunk.entity(row)
    }

    #[inline(always)]
    unsafe fn slice<'w>(chunk: Self::Fetch<'w>, rows: Range<usize>) -> Self::Slice<'w> {
        EntityIds { chunk, rows }
    }
}

// SAFETY: it gives a copy of the handle, and borrows no component.
unsafe impl ReadOnly for Entity {}

term!([D: QueryData] Option<D>, D::State, Rows::All, |terms| terms.optionally(D::describe), |_, _| true, every_row);

// SAFETY: it borrows what `D` declares, and only where `D` matches and selects the row.
unsafe impl<D: QueryData> QueryData for Option<D> {
    type Item<'w> = Option<D::Item<'w>>;
    type Slice<'w> = Option<D::Slice<'w>>;
    type Fetch<'w> = Option<(D::Fetch<'w>, D::State, ChunkRef<'w>)>;
    const WRITES_CHUNK: bool = D::WRITES_CHUNK;

    #[inline(always)]
    unsafe fn fetch<'w>(state: &D::State, chunk: ChunkRef<'w>) -> Self::Fetch<'w> {
        // SAFETY: `D` matches.
        D::matches(state, chunk.archetype).then(|| (unsafe { D::fetch(state, chunk) }, *state, chunk))
    }

    #[inline(always)]
    unsafe fn item<'w>(fetch: Self::Fetch<'w>, row: usize) -> Self::Item<'w> {
        let (fetch, state, chunk) = fetch?;
        // SAFETY: `D` selects the row.
        (D::select(&state, chunk, row / 64, 1 << (row % 64)) != 0).then(|| unsafe { D::item(fetch, row) })
    }

    #[inline(always)]
    unsafe fn slice<'w>(fetch: Self::Fetch<'w>, rows: Range<usize>) -> Self::Slice<'w> {
        const { assert!(matches!(D::ROWS, Rows::All), "this is optional row by row; use `Option<Present<_>>`") };
        // SAFETY: `D` selects every row.
        fetch.map(|(fetch, ..)| unsafe { D::slice(fetch, rows) })
    }
}

// SAFETY: `D` does not write.
unsafe impl<D: ReadOnly> ReadOnly for Option<D> {}

/// Fetches `D` whether its components are switched on or off.
pub struct Present<D>(PhantomData<D>);

macro_rules! present {
    ($reference:ty) => {
        term!(['a, T: Component] Present<$reference>, ComponentId,
            {
                assert!(T::SPEC.enableable, "the component needs `#[component(enableable)]`");
                Rows::All
            },
            |terms| <$reference>::describe(terms), |id, archetype| archetype.has(*id), every_row);

        // SAFETY: it is the reference, for rows that hold a valid value even while it is switched off.
        unsafe impl<'a, T: Component> QueryData for Present<$reference> {
            type Item<'w> = <$reference as QueryData>::Item<'w>;
            type Slice<'w> = <$reference as QueryData>::Slice<'w>;
            type Fetch<'w> = Values<'w, T>;
            const WRITES_CHUNK: bool = <$reference>::WRITES_CHUNK;

            #[inline(always)]
            unsafe fn fetch<'w>(id: &ComponentId, chunk: ChunkRef<'w>) -> Values<'w, T> {
                // SAFETY: the caller's promise.
                unsafe { <$reference>::fetch(id, chunk) }
            }

            #[inline(always)]
            unsafe fn item<'w>(values: Self::Fetch<'w>, row: usize) -> Self::Item<'w> {
                // SAFETY: the caller's promise.
                unsafe { <$reference>::item(values, row) }
            }

            #[inline(always)]
            unsafe fn slice<'w>(values: Self::Fetch<'w>, rows: Range<usize>) -> Self::Slice<'w> {
                // SAFETY: the caller's promise.
                unsafe { <$reference>::slice(values, rows) }
            }
        }
    };
}

present!(&'a T);
present!(&'a mut T);

// SAFETY: it only gives shared references.
unsafe impl<T: Component> ReadOnly for Present<&T> {}

/// An entity's enable bit for `T`. As query data it matches wherever `T` is present, on or off.
pub struct Switch<'w, T> {
    chunk: ChunkRef<'w>,
    id: ComponentId,
    row: usize,
    component: PhantomData<fn() -> T>,
}

impl<T> Switch<'_, T> {
    /// Whether the component is on.
    #[inline]
    pub fn is_on(&self) -> bool {
        let switch = self.chunk.archetype.column(self.id).and_then(|column| column.switch);
        switch.is_none_or(|switch| self.chunk.archetype.is_enabled(self.chunk.index, self.row, switch))
    }

    /// Switches it, with no structural change. This counts as a change to the component.
    #[inline]
    pub fn set(&mut self, on: bool) {
        let ChunkRef { archetype, index, ticks, .. } = self.chunk;
        if let Some((column, switch)) = archetype.column(self.id).and_then(|column| Some((column, column.switch?))) {
            archetype.set_enabled(index, self.row, switch, on);
            archetype.stamp(index, column, ticks.this_run);
        }
    }
}

/// The enable bits of consecutive entities of a chunk.
pub struct Switches<'w, T>(ChunkRef<'w>, ComponentId, Range<usize>, PhantomData<fn() -> T>);

impl<'w, T> Iterator for Switches<'w, T> {
    type Item = Switch<'w, T>;

    fn next(&mut self) -> Option<Self::Item> {
        self.2.next().map(|row| Switch { chunk: self.0, id: self.1, row, component: PhantomData })
    }
}

term!([T: Component] Switch<'_, T>, ComponentId, Rows::All,
    |terms| {
        const { assert!(T::SPEC.enableable, "the component needs `#[component(enableable)]`") };
        terms.add::<T>(Use::Toggle, Some(true))
    },
    |id, archetype| archetype.has(*id), every_row);

// SAFETY: it borrows no component, and enable bits are atomic.
unsafe impl<T: Component> QueryData for Switch<'_, T> {
    type Item<'w> = Switch<'w, T>;
    type Slice<'w> = Switches<'w, T>;
    type Fetch<'w> = (ChunkRef<'w>, ComponentId);
    const WRITES_CHUNK: bool = false;

    #[inline(always)]
    unsafe fn fetch<'w>(id: &ComponentId, chunk: ChunkRef<'w>) -> Self::Fetch<'w> {
        (chunk, *id)
    }

    #[inline(always)]
    unsafe fn item<'w>((chunk, id): Self::Fetch<'w>, row: usize) -> Self::Item<'w> {
        Switch { chunk, id, row, component: PhantomData }
    }

    #[inline(always)]
    unsafe fn slice<'w>((chunk, id): Self::Fetch<'w>, rows: Range<usize>) -> Self::Slice<'w> {
        Switches(chunk, id, rows, PhantomData)
    }
}
