//! Walking a query's chunks as spans of consecutive matching rows.
//!
//! Enable bits and sparse components only make the spans shorter, so the loop over a span is the same tight one for
//! every query.

use std::ops::Range;

use subscene_schema::image::MAX_CHUNK_ROWS;

use super::{ChunkRef, Query, QueryData, QueryFilter, Rows, Term};
use crate::storage::BLOCK_CHUNKS;

/// How many rows are visited between hints about the next chunk.
pub(super) const PREFETCH_ROWS: usize = 16;
/// A smaller archetype is likely to be in a cache, where hints only get in the way of vectorising.
const PREFETCH_FROM_CHUNKS: usize = 256;

/// Yields each matching row once, which is what makes handing out mutable borrows sound.
pub(super) struct Spans<'w, D: QueryData, F: QueryFilter> {
    pub query: Query<'w, D, F>,
    /// A position in the query's list of archetypes.
    archetype: usize,
    chunk: usize,
    /// The first row of `chunk` that has not been looked at.
    row: usize,
    /// The chunk's selected rows. All are chosen before any is yielded, as writing to one would count as a change to the rest.
    selected: [u64; MAX_CHUNK_ROWS / 64],
}

impl<'w, D: QueryData, F: QueryFilter> Spans<'w, D, F> {
    pub fn new(query: Query<'w, D, F>) -> Self {
        Self { query, archetype: 0, chunk: 0, row: 0, selected: [0; _] }
    }

    /// The next span in a chunk of `len` rows, where rows are selected one by one.
    #[inline]
    fn next_in_chunk(&mut self, chunk: ChunkRef<'_>, len: usize) -> Option<Range<usize>> {
        if self.row == 0 {
            for word in 0..len.div_ceil(64) {
                let in_use = u64::MAX >> (64 - (len - word * 64).min(64));
                self.selected[word] = <(D, F)>::select(&self.query.terms, chunk, word, in_use);
            }
        }
        let mut start = None;
        while self.row < len {
            let word = self.row / 64;
            let bit = self.row % 64;
            let selected = self.selected[word] >> bit;
            let step = if start.is_some() { selected.trailing_ones() } else { selected.trailing_zeros() } as usize;
            if step >= 64 - bit {
                self.row = (word + 1) * 64;
                continue;
            }
            self.row += step;
            match start {
                Some(start) => return Some(start..self.row),
                None => start = Some(self.row),
            }
        }
        start.map(|start| start..len)
    }
}

impl<'w, D: QueryData, F: QueryFilter> Iterator for Spans<'w, D, F> {
    /// The archetype's position in the world, the chunk, and rows that are never none.
    type Item = (usize, ChunkRef<'w>, Range<usize>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let position = *self.query.matched.list.get(self.archetype)? as usize;
            let Some(chunk) = self.query.chunk_ref(position, self.chunk) else {
                self.archetype += 1;
                self.chunk = 0;
                continue;
            };
            if self.chunk.is_multiple_of(BLOCK_CHUNKS)
                && self.row == 0
                && !<(D, F)>::may_select(&self.query.terms, chunk)
            {
                self.chunk += BLOCK_CHUNKS;
                continue;
            }
            let len = chunk.stored().len();
            let span = match <(D, F)>::ROWS {
                _ if len == 0 || (self.row == 0 && !self.query.has_wanted_values(chunk)) => None,
                Rows::ByRow => self.next_in_chunk(chunk, len),
                _ => (<(D, F)>::select(&self.query.terms, chunk, 0, 1) != 0).then_some(0..len),
            };
            if span.is_none() || !matches!(<(D, F)>::ROWS, Rows::ByRow) {
                self.chunk += 1;
                self.row = 0;
            }
            if let Some(span) = span {
                return Some((position, chunk, span));
            }
        }
    }
}

/// A query's items, entity by entity. `for_each` is faster than a `for` loop, as it lets the compiler vectorise.
pub struct Iter<'w, D: QueryData, F: QueryFilter> {
    spans: Spans<'w, D, F>,
    /// Set whenever `rows` is not empty.
    fetch: Option<D::Fetch<'w>>,
    rows: Range<usize>,
}

impl<'w, D: QueryData, F: QueryFilter> IntoIterator for Query<'w, D, F> {
    type Item = D::Item<'w>;
    type IntoIter = Iter<'w, D, F>;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        const { assert!(!D::WRITES_CHUNK, "a chunk component can only be written by chunk; use `chunks_mut`") };
        Iter { spans: Spans::new(self), fetch: None, rows: 0..0 }
    }
}

impl<'w, D: QueryData, F: QueryFilter> Iterator for Iter<'w, D, F> {
    type Item = D::Item<'w>;

    #[inline(always)]
    fn next(&mut self) -> Option<D::Item<'w>> {
        if self.rows.start == self.rows.end {
            let (_, chunk, rows) = self.spans.next()?;
            // SAFETY: a span's chunk matches and has rows.
            (self.fetch, self.rows) = (Some(unsafe { D::fetch(&self.spans.query.terms.0, chunk) }), rows);
        }
        self.rows.start += 1;
        // SAFETY: the query holds the right to its borrows for `'w`, and each row comes up once.
        Some(unsafe { D::item(self.fetch.unwrap_unchecked(), self.rows.start - 1) })
    }

    #[inline]
    fn fold<B, G: FnMut(B, Self::Item) -> B>(mut self, mut folded: B, mut fold: G) -> B {
        if let Some(fetch) = self.fetch {
            // SAFETY: as in `next`.
            folded = self.rows.fold(folded, |folded, row| fold(folded, unsafe { D::item(fetch, row) }));
        }
        if !matches!(<(D, F)>::ROWS, Rows::All) || self.spans.query.has_value_filter() {
            let state = self.spans.query.terms.0;
            for (_, chunk, rows) in &mut self.spans {
                // SAFETY: as in `next`.
                folded = unsafe { fold_span::<D, B>(&state, chunk, rows, folded, &mut fold) };
            }
            return folded;
        }
        // Every row matches, so there is nothing to ask of each chunk. That counts where chunks are nearly empty.
        let Spans { query, archetype: first_archetype, chunk: mut first_chunk, .. } = self.spans;
        let rows = query.storage.rows();
        let list = &query.matched.list[first_archetype..];
        for (turn, position) in list.iter().enumerate() {
            if let Some(coming) = list.get(turn + 3) {
                rows.archetypes[*coming as usize].prefetch_tables();
            }
            let archetype = &rows.archetypes[*position as usize];
            for index in std::mem::take(&mut first_chunk)..archetype.chunks.len() {
                let chunk = ChunkRef { rows, archetype, index, ticks: query.ticks };
                let len = chunk.stored().len();
                if len > 0 {
                    // SAFETY: as in `next`; `Spans` has yielded only the chunks before this one.
                    folded = unsafe { fold_span::<D, B>(&query.terms.0, chunk, 0..len, folded, &mut fold) };
                }
            }
        }
        folded
    }
}

/// # Safety
///
/// The rows are selected by a query with this state that holds its borrows for `'w`, and have not been yielded.
#[inline(always)]
unsafe fn fold_span<'w, D: QueryData, B>(
    state: &D::State,
    chunk: ChunkRef<'w>,
    Range { mut start, end }: Range<usize>,
    mut folded: B,
    fold: &mut impl FnMut(B, D::Item<'w>) -> B,
) -> B {
    // SAFETY: the caller's promise.
    let fetch = unsafe { D::fetch(state, chunk) };
    // SAFETY: the caller's promise, and each row is visited once.
    let mut visit = |folded, row| fold(folded, unsafe { D::item(fetch, row) });
    if chunk.archetype.chunks.len() >= PREFETCH_FROM_CHUNKS {
        let to_next_chunk = chunk.to_next_chunk();
        while start + PREFETCH_ROWS <= end {
            D::prefetch(fetch, start, to_next_chunk);
            folded = (0..PREFETCH_ROWS).fold(folded, |folded, offset| visit(folded, start + offset));
            start += PREFETCH_ROWS;
        }
    }
    (start..end).fold(folded, visit)
}

/// Consecutive matching entities of one chunk. A chunk with entities switched off comes as several of these.
#[non_exhaustive]
pub struct Chunk<'w, D: QueryData> {
    /// The slices. A shared or chunk component's has one element.
    pub data: D::Slice<'w>,
    /// How many entities.
    pub len: usize,
    /// Its position among the query's chunks: a sort key that does not depend on threads.
    pub index: usize,
    /// The position of its first entity among the query's entities.
    pub first_entity_index: usize,
}

/// A span with its place in the query's order.
#[derive(Clone)]
pub(super) struct Numbered<'w> {
    pub chunk: ChunkRef<'w>,
    pub rows: Range<usize>,
    pub index: usize,
    pub first_entity_index: usize,
}

impl<'w, D: QueryData, F: QueryFilter> Spans<'w, D, F> {
    pub fn numbered(self) -> impl Iterator<Item = Numbered<'w>> + use<'w, D, F> {
        self.enumerate().scan(0, |entities, (index, (_, chunk, rows))| {
            let first_entity_index = std::mem::replace(entities, *entities + rows.len());
            Some(Numbered { chunk, rows, index, first_entity_index })
        })
    }
}

impl<'w> Numbered<'w> {
    /// # Safety
    ///
    /// This came from a query with these terms that holds its borrows for `'w`, and is used once.
    #[inline]
    pub unsafe fn borrow<D: QueryData, F: QueryFilter>(self, state: &D::State) -> Chunk<'w, D> {
        const {
            let splits = matches!(<(D, F)>::ROWS, Rows::ByRow);
            assert!(!(D::WRITES_CHUNK && splits), "a query that writes a chunk component cannot select single rows");
        }
        let Self { chunk, rows, index, first_entity_index } = self;
        // SAFETY: the caller's promise; a chunk that lends its own value mutably comes as one span.
        Chunk { len: rows.len(), data: unsafe { D::slice(D::fetch(state, chunk), rows) }, index, first_entity_index }
    }
}
