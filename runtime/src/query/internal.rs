//! What the world and the transform system ask of a query, and games cannot.

use rayon::iter::{IntoParallelIterator, ParallelIterator};
use subscene_schema::{Component, Entity};

use super::iter::Spans;
use super::{Query, QueryData, QueryFilter, ReadOnly, Rows, Term};
use crate::error::Error;
use crate::storage::{BLOCK_CHUNKS, ComponentId, Tick};

/// Waking other threads costs about as much as the transform system's work on this many chunks.
const LEAST_CHUNKS_TO_SHARE: usize = 32;

impl<D: QueryData, F: QueryFilter> Query<'_, D, F> {
    /// The stamp for its writes. Every later change has a later one.
    pub(crate) fn this_run(&self) -> Tick {
        self.ticks.this_run
    }

    /// Like `par_chunks`, but a few chunks are done on this thread.
    pub(crate) fn for_each_chunk<'q>(&'q mut self, each: impl Fn(D::Slice<'q>) + Sync) {
        let state = self.terms.0;
        let spans: Vec<_> = Spans::new(self.alias()).numbered().collect();
        // SAFETY: the query is borrowed exclusively, and yields each span once. Components are `Send` and `Sync`.
        let visit = |span: super::iter::Numbered<'q>| each(unsafe { span.borrow::<D, F>(&state) }.data);
        if spans.len() < LEAST_CHUNKS_TO_SHARE {
            spans.into_iter().for_each(visit);
        } else {
            spans.into_par_iter().for_each(visit);
        }
    }

    /// Gives the matching entities as runs: each a first entity, and how many have indices that count up from it.
    pub(crate) fn for_each_run(&self, mut each: impl FnMut(Entity, u32)) {
        for (_, chunk, rows) in Spans::new(self.alias()) {
            if chunk.stored().run().is_some() {
                each(chunk.entity(rows.start), rows.len() as u32);
                continue;
            }
            for row in rows {
                each(chunk.entity(row), 1);
            }
        }
    }

    /// The archetype and position of each chunk, empty or not, that has been reshaped or has had its `T` written since then.
    pub(crate) fn touched_chunks<T: Component>(&self, since: Tick) -> Result<Vec<(usize, usize)>, Error> {
        let id = self.storage.registry().resolve::<T>()?;
        let mut touched = Vec::new();
        for position in self.matched.list.iter().map(|position| *position as usize) {
            let archetype = &self.storage.archetypes()[position];
            let Some(column) = archetype.column(id) else { continue };
            for (block, first) in archetype.chunks.chunks(BLOCK_CHUNKS).zip((0..).step_by(BLOCK_CHUNKS)) {
                if !archetype.block_touched_since(first, column, since) {
                    continue;
                }
                for (chunk, index) in block.iter().zip(first..) {
                    if chunk.is_reshaped_since(since) || archetype.changed_since(index, column, since) {
                        touched.push((position, index));
                    }
                }
            }
        }
        Ok(touched)
    }

    /// All the rows of a chunk, if it has any and its archetype matches.
    pub(crate) fn whole_chunk(&self, (archetype, index): (usize, usize)) -> Option<D::Slice<'_>>
    where
        D: ReadOnly,
    {
        const { assert!(matches!(<(D, F)>::ROWS, Rows::All)) };
        let chunk = self.chunk_ref(archetype, index).filter(|_| self.matched.flags[archetype])?;
        let len = chunk.stored().len();
        // SAFETY: the chunk has rows, they all match, and the query only reads.
        (len > 0).then(|| unsafe { D::slice(D::fetch(&self.terms.0, chunk), 0..len) })
    }

    /// The archetype and position of each chunk that matches whole and has no linked groups; and the other entities.
    pub(crate) fn split_whole_chunks(&self) -> (Vec<(usize, usize)>, Vec<Entity>) {
        let mut whole = Vec::new();
        let mut rest = Vec::new();
        for (archetype, chunk, rows) in Spans::new(self.alias()) {
            if rows.len() == chunk.stored().len() && !chunk.archetype.has(ComponentId::LINKED) {
                whole.push((archetype, chunk.index));
            } else {
                rest.extend(rows.map(|row| chunk.entity(row)));
            }
        }
        (whole, rest)
    }
}
