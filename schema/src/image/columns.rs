//! Where a chunk's columns go. The baker and the runtime both ask here, which is why a chunk can be adopted as it is.

use super::{CHUNK_BYTES, MAX_CHUNK_ROWS};
use crate::{Kind, Layout};

const CACHE_LINE: usize = 64;

/// The geometry of an archetype's chunks.
#[derive(Debug)]
pub struct Columns {
    /// Entities per chunk; at least 1.
    pub capacity: usize,
    /// Where each column starts.
    pub offsets: Vec<usize>,
}

impl Columns {
    /// The size and alignment that a component takes in a row. Shared and chunk components take no room in a chunk.
    pub fn extent(layout: &Layout) -> (usize, usize) {
        if matches!(layout.kind(), Kind::Shared | Kind::Chunk) { (0, 1) } else { layout.stored() }
    }

    /// [`fit`](Self::fit) for baked components.
    pub fn of<'a>(layouts: impl Iterator<Item = &'a Layout>) -> Option<Self> {
        Self::fit(&layouts.map(Self::extent).collect::<Vec<_>>())
    }

    /// Fits as many rows as possible of columns with these sizes and alignments, given in order of component name.
    /// `None` if not even one fits.
    pub fn fit(columns: &[(usize, usize)]) -> Option<Self> {
        let row = columns.iter().fold(0usize, |sum, (size, _)| sum.saturating_add(*size));
        (1..=(CHUNK_BYTES / row.max(1)).min(MAX_CHUNK_ROWS)).rev().find_map(|capacity| {
            let mut end = 0usize;
            let place = |&(size, align): &(usize, usize)| {
                if size == 0 {
                    return 0;
                }
                let start = end.next_multiple_of(align.max(CACHE_LINE));
                end = start + size * capacity;
                start
            };
            let offsets = columns.iter().map(place).collect();
            (end <= CHUNK_BYTES).then_some(Self { capacity, offsets })
        })
    }
}
