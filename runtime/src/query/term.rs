//! The traits behind everything that can appear in a query, and their tuples and aspects.

use super::Terms;
use crate::error::Error;
use crate::storage::{self, Archetype, Tick};

#[derive(Clone, Copy)]
pub(crate) struct Ticks {
    /// What counts as changed is later than this.
    pub last_run: Tick,
    /// The stamp for this query's writes.
    pub this_run: Tick,
}

/// One chunk, as a query sees it.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct ChunkRef<'w> {
    pub(super) rows: &'w storage::Rows,
    pub(super) archetype: &'w Archetype,
    /// Always that of a chunk that the archetype has.
    pub(super) index: usize,
    pub(super) ticks: Ticks,
}

impl<'w> ChunkRef<'w> {
    #[inline(always)]
    pub(super) fn stored(self) -> &'w storage::Chunk {
        debug_assert!(self.index < self.archetype.chunks.len(), "a query reads a chunk that is not there");
        // SAFETY: see `index`.
        unsafe { self.archetype.chunks.get_unchecked(self.index) }
    }

    /// In bytes, or 0 for the last chunk.
    #[inline]
    pub(super) fn to_next_chunk(self) -> isize {
        let Some(next) = self.archetype.chunks.get(self.index + 1) else { return 0 };
        next.data().addr().wrapping_sub(self.stored().data().addr()) as isize
    }
}

/// How finely a term can tell entities apart, beyond their archetype.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq)]
pub enum Rows {
    All,
    ByChunk,
    ByRow,
}

impl Rows {
    pub const fn and(self, other: Self) -> Self {
        if self as u8 > other as u8 { self } else { other }
    }

    pub const fn by_row_if(condition: bool) -> Self {
        if condition { Self::ByRow } else { Self::All }
    }
}

/// A condition on entities.
///
/// # Safety
///
/// `describe` must declare every access that the term makes, and may only claim to require or exclude what `matches`
/// does.
#[doc(hidden)]
pub unsafe trait Term {
    type State: Copy + Send + Sync + 'static;
    const ROWS: Rows;

    fn describe(terms: &mut Terms<'_>) -> Result<Self::State, Error>;

    fn matches(state: &Self::State, archetype: &Archetype) -> bool;

    /// False if no row can pass in the whole block that has this chunk, because nothing there has changed.
    #[inline(always)]
    fn may_select(_: &Self::State, _: ChunkRef<'_>) -> bool {
        true
    }

    /// Which `candidates` pass, among the 64 rows from `word * 64` of a chunk whose archetype matches.
    fn select(state: &Self::State, chunk: ChunkRef<'_>, word: usize, candidates: u64) -> u64;
}

/// A condition that fetches nothing. See [the module](super) for the list.
pub trait QueryFilter: Term {}

/// What a query fetches. See [the module](super) for the list; implement it with `#[derive(Aspect)]`.
///
/// # Safety
///
/// It may borrow only what it has declared.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be fetched by a query",
    note = "fetch a component as `&T` or `&mut T`; filters such as `With` go in the query's second parameter"
)]
pub unsafe trait QueryData: Term {
    /// What it gives for one entity.
    type Item<'w>;
    /// What it gives for consecutive entities of a chunk.
    type Slice<'w>;

    #[doc(hidden)]
    type Fetch<'w>: Copy;
    /// Whether it borrows a value mutably that all of a chunk's entities see.
    #[doc(hidden)]
    const WRITES_CHUNK: bool;

    /// # Safety
    ///
    /// The chunk is not empty, and its archetype matches.
    #[doc(hidden)]
    unsafe fn fetch<'w>(state: &Self::State, chunk: ChunkRef<'w>) -> Self::Fetch<'w>;

    /// # Safety
    ///
    /// The row is in use and was selected, and nothing else holds a conflicting borrow of it for `'w`.
    #[doc(hidden)]
    unsafe fn item<'w>(fetch: Self::Fetch<'w>, row: usize) -> Self::Item<'w>;

    /// # Safety
    ///
    /// As for `item`, for each row.
    #[doc(hidden)]
    unsafe fn slice<'w>(fetch: Self::Fetch<'w>, rows: std::ops::Range<usize>) -> Self::Slice<'w>;

    /// Hints that `PREFETCH_ROWS` rows from `row` of the next chunk, which is so many bytes away, will soon be read.
    #[doc(hidden)]
    #[inline(always)]
    fn prefetch(_fetch: Self::Fetch<'_>, _row: usize, _to_next_chunk: isize) {}
}

/// Query data that borrows nothing mutably.
///
/// # Safety
///
/// Its items must not allow writing to a component.
#[diagnostic::on_unimplemented(
    message = "`{Self}` writes, so it needs exclusive access",
    note = "use `World::query` rather than `read`, and `iter_mut` or `get_mut` rather than `iter` or `get`"
)]
pub unsafe trait ReadOnly: QueryData {}

macro_rules! tuple {
    ($($name:ident)*) => {
        // SAFETY: each part declares its own accesses, and all must match.
        #[allow(non_snake_case, unused)]
        unsafe impl<$($name: Term),*> Term for ($($name,)*) {
            type State = ($($name::State,)*);
            const ROWS: Rows = Rows::All $(.and($name::ROWS))*;

            fn describe(terms: &mut Terms<'_>) -> Result<Self::State, Error> {
                Ok(($($name::describe(terms)?,)*))
            }

            fn matches(($($name,)*): &Self::State, archetype: &Archetype) -> bool {
                true $(&& $name::matches($name, archetype))*
            }

            #[inline(always)]
            fn may_select(($($name,)*): &Self::State, chunk: ChunkRef<'_>) -> bool {
                true $(&& $name::may_select($name, chunk))*
            }

            #[inline(always)]
            fn select(($($name,)*): &Self::State, chunk: ChunkRef<'_>, word: usize, candidates: u64) -> u64 {
                $(let candidates = $name::select($name, chunk, word, candidates);)*
                candidates
            }
        }

        impl<$($name: QueryFilter),*> QueryFilter for ($($name,)*) {}

        // SAFETY: it borrows what its parts do, and `Terms` refuses parts that alias each other.
        #[allow(non_snake_case, unused, clippy::unused_unit)]
        unsafe impl<$($name: QueryData),*> QueryData for ($($name,)*) {
            type Item<'w> = ($($name::Item<'w>,)*);
            type Slice<'w> = ($($name::Slice<'w>,)*);
            type Fetch<'w> = ($($name::Fetch<'w>,)*);
            const WRITES_CHUNK: bool = false $(|| $name::WRITES_CHUNK)*;

            #[inline(always)]
            unsafe fn fetch<'w>(($($name,)*): &Self::State, chunk: ChunkRef<'w>) -> Self::Fetch<'w> {
                // SAFETY: what the caller promises of the tuple holds of each part.
                unsafe { ($($name::fetch($name, chunk),)*) }
            }

            #[inline(always)]
            unsafe fn item<'w>(($($name,)*): Self::Fetch<'w>, row: usize) -> Self::Item<'w> {
                // SAFETY: what the caller promises of the tuple holds of each part.
                unsafe { ($($name::item($name, row),)*) }
            }

            #[inline(always)]
            unsafe fn slice<'w>(($($name,)*): Self::Fetch<'w>, rows: std::ops::Range<usize>) -> Self::Slice<'w> {
                // SAFETY: what the caller promises of the tuple holds of each part.
                unsafe { ($($name::slice($name, rows.clone()),)*) }
            }

            #[inline(always)]
            fn prefetch(($($name,)*): Self::Fetch<'_>, row: usize, to_next_chunk: isize) {
                $($name::prefetch($name, row, to_next_chunk);)*
            }
        }

        // SAFETY: no part writes.
        unsafe impl<$($name: ReadOnly),*> ReadOnly for ($($name,)*) {}
    };
}

subscene_schema::for_tuples!(tuple);

/// What `#[derive(Aspect)]` expands to: the struct does all that the tuple of its fields does.
#[doc(hidden)]
#[macro_export]
macro_rules! __aspect {
    ($aspect:ident, $fields:ty, |$parts:pat_param| $assemble:expr) => {
        const _: () = {
            // A safe function, so that what the caller wrote is not inside an unsafe one.
            #[inline(always)]
            fn __assemble<'w>($parts: <$fields as $crate::query::QueryData>::Item<'w>) -> $aspect<'w> {
                $assemble
            }

            // SAFETY: every item forwards to the tuple.
            unsafe impl $crate::query::Term for $aspect<'_> {
                type State = <$fields as $crate::query::Term>::State;
                const ROWS: $crate::query::Rows = <$fields as $crate::query::Term>::ROWS;

                fn describe(
                    terms: &mut $crate::query::Terms<'_>,
                ) -> ::core::result::Result<Self::State, $crate::Error> {
                    <$fields as $crate::query::Term>::describe(terms)
                }

                fn matches(state: &Self::State, archetype: &$crate::query::Archetype) -> bool {
                    <$fields as $crate::query::Term>::matches(state, archetype)
                }

                #[inline(always)]
                fn select(
                    state: &Self::State,
                    chunk: $crate::query::ChunkRef<'_>,
                    word: usize,
                    candidates: u64,
                ) -> u64 {
                    <$fields as $crate::query::Term>::select(state, chunk, word, candidates)
                }
            }

            // SAFETY: every item forwards to the tuple.
            unsafe impl $crate::query::QueryData for $aspect<'_> {
                type Item<'w> = $aspect<'w>;
                type Slice<'w> = <$fields as $crate::query::QueryData>::Slice<'w>;
                type Fetch<'w> = <$fields as $crate::query::QueryData>::Fetch<'w>;
                const WRITES_CHUNK: bool = <$fields as $crate::query::QueryData>::WRITES_CHUNK;

                #[inline(always)]
                unsafe fn fetch<'w>(state: &Self::State, chunk: $crate::query::ChunkRef<'w>) -> Self::Fetch<'w> {
                    // SAFETY: the caller's promise.
                    unsafe { <$fields as $crate::query::QueryData>::fetch(state, chunk) }
                }

                #[inline(always)]
                unsafe fn item<'w>(fetch: Self::Fetch<'w>, row: usize) -> Self::Item<'w> {
                    // SAFETY: the caller's promise.
                    __assemble(unsafe { <$fields as $crate::query::QueryData>::item(fetch, row) })
                }

                #[inline(always)]
                unsafe fn slice<'w>(fetch: Self::Fetch<'w>, rows: ::core::ops::Range<usize>) -> Self::Slice<'w> {
                    // SAFETY: the caller's promise.
                    unsafe { <$fields as $crate::query::QueryData>::slice(fetch, rows) }
                }

                #[inline(always)]
                fn prefetch(fetch: Self::Fetch<'_>, row: usize, to_next_chunk: isize) {
                    <$fields as $crate::query::QueryData>::prefetch(fetch, row, to_next_chunk);
                }
            }

            // SAFETY: by the bound, whose binder lets it be false without being an error.
            unsafe impl $crate::query::ReadOnly for $aspect<'_> where for<'unused> $fields: $crate::query::ReadOnly {}
        };
    };
}
