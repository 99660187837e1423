//! [`ImageArchetype`]: where an archetype's chunks and values are in an image.

use std::ops::Range;
use std::sync::Arc;

use subscene_schema::image::{ArchetypeRecord, CHUNK_BYTES, Columns, index_span, is_packed};
use subscene_schema::{Kind, Layout};

use super::{Damage, require};

/// An archetype whose chunks lie within its file, and whose record has a value for each of its groups and chunks.
pub struct ImageArchetype {
    pub record: ArchetypeRecord,
    /// In order of name.
    pub layouts: Vec<Arc<Layout>>,
    /// One for each layout.
    pub columns: Vec<ImageColumn>,
    pub capacity: usize,
    pub chunks: Vec<ImageChunk>,
    /// The size of one value of each shared component, and of each chunk component.
    shared_size: usize,
    chunk_values_size: usize,
    /// How many of its components are enableable.
    switches: usize,
}

/// Where one component's values are.
#[derive(Clone, Copy)]
pub struct ImageColumn {
    /// Where it starts in a whole chunk.
    pub offset: usize,
    /// What it takes in a row; nothing, for a shared or chunk component.
    pub stride: usize,
    /// What the earlier columns take in a row or, for a shared or chunk component, among the values of that kind.
    pub(super) preceding: usize,
    /// Its position among the enableable components.
    switch: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct ImageChunk {
    /// Its position among its archetype's chunks.
    pub ordinal: usize,
    pub group: usize,
    /// Where it is in the file.
    pub position: usize,
    pub first_index: u32,
    pub rows: usize,
    /// Whether the file has only its used rows, column after column.
    pub is_packed: bool,
}

/// Hands out the file's bytes, and entity indices, to one chunk after another.
pub(super) struct Room {
    /// What is left for packed chunks; `None` in format 1, which packs none.
    pub packed: Option<Range<usize>>,
    pub whole: Range<usize>,
    pub next_index: u32,
}

impl Room {
    fn take(&mut self, ordinal: usize, group: usize, rows: usize, row_size: usize) -> Result<ImageChunk, Damage> {
        let (left, len, is_packed) = match &mut self.packed {
            Some(packed) if is_packed(rows * row_size) => (packed, rows * row_size, true),
            _ => (&mut self.whole, CHUNK_BYTES, false),
        };
        require(len <= left.len(), "its chunks do not fit the file")?;
        let position = left.start;
        left.start += len;

        let first_index = self.next_index;
        let next_index = first_index.checked_add(index_span(rows));
        self.next_index = next_index.ok_or_else(|| Damage::new("it has too many entities"))?;
        Ok(ImageChunk { ordinal, group, position, first_index, rows, is_packed })
    }
}

impl ImageArchetype {
    pub(super) fn new(record: ArchetypeRecord, all: &[Arc<Layout>], room: &mut Room) -> Result<Self, Damage> {
        let listed: Option<Vec<_>> = record.components.iter().map(|index| all.get(*index as usize).cloned()).collect();
        let layouts = listed.filter(|_| record.components.is_sorted_by(|a, b| a < b));
        let layouts = layouts.ok_or_else(|| Damage::new("an archetype's components are not valid"))?;
        let fit = Columns::of(layouts.iter().map(|layout| &**layout));
        let Columns { capacity, offsets } = fit.ok_or_else(|| Damage::new("an archetype does not fit a chunk"))?;

        let mut row_size = 0;
        let mut shared_size = 0;
        let mut chunk_values_size = 0;
        let mut switches = 0;
        let mut columns = Vec::with_capacity(layouts.len());
        for (layout, offset) in layouts.iter().zip(offsets) {
            let total: &mut usize = match layout.kind() {
                Kind::Shared => &mut shared_size,
                Kind::Chunk => &mut chunk_values_size,
                _ => &mut row_size,
            };
            let switch = layout.is_enableable().then_some(switches);
            columns.push(ImageColumn { offset, stride: Columns::extent(layout).0, preceding: *total, switch });
            *total = total.saturating_add(layout.stored().0);
            switches += usize::from(layout.is_enableable());
        }

        let mut chunks = Vec::with_capacity(record.groups.len());
        for (group, &entities) in record.groups.iter().enumerate() {
            let mut left = entities as usize;
            require(left > 0, "an archetype has an empty group")?;
            while left > 0 {
                let rows = left.min(capacity);
                chunks.push(room.take(chunks.len(), group, rows, row_size)?);
                left -= rows;
            }
        }

        let archetype = Self { record, layouts, columns, capacity, chunks, shared_size, chunk_values_size, switches };
        require(archetype.has_every_value(), "an archetype lacks some of its values")?;
        require(archetype.unused_rows_are_on(), "an unused row is off")?;
        Ok(archetype)
    }

    fn has_every_value(&self) -> bool {
        let ArchetypeRecord { groups, shared_values, chunk_values, disabled, .. } = &self.record;
        groups.len().checked_mul(self.shared_size) == Some(shared_values.len())
            && self.chunks.len().checked_mul(self.chunk_values_size) == Some(chunk_values.len())
            && self.chunks.len().checked_mul(self.words_per_chunk()) == Some(disabled.len())
    }

    /// Storage takes it for granted that an entity which moves into a free row starts switched on.
    fn unused_rows_are_on(&self) -> bool {
        if self.record.disabled.is_empty() {
            return true;
        }
        let words_per_column = self.capacity.div_ceil(64);
        for (chunk, words) in self.chunks.iter().zip(self.record.disabled.chunks(self.words_per_chunk())) {
            for (index, bits) in words.iter().enumerate() {
                let rows_in_word = chunk.rows.saturating_sub(index % words_per_column * 64).min(64);
                if bits.unbounded_shr(rows_in_word as u32) != 0 {
                    return false;
                }
            }
        }
        true
    }

    fn words_per_chunk(&self) -> usize {
        self.switches * self.capacity.div_ceil(64)
    }

    /// The layouts of one kind, with their columns' positions.
    pub fn columns_of(&self, kind: Kind) -> impl Iterator<Item = (usize, &Arc<Layout>)> {
        self.layouts.iter().enumerate().filter(move |(_, layout)| layout.kind() == kind)
    }

    /// Where a group's values are in the record's `shared_values`.
    pub fn shared_range(&self, group: usize) -> Range<usize> {
        group * self.shared_size..(group + 1) * self.shared_size
    }

    /// The unchecked value that all of a chunk's rows have of a shared or chunk component.
    #[inline]
    pub fn uniform_value(&self, chunk: &ImageChunk, column: usize) -> &[u8] {
        let layout = &self.layouts[column];
        let values = match layout.kind() {
            Kind::Shared => &self.record.shared_values[chunk.group * self.shared_size..],
            _ => &self.record.chunk_values[chunk.ordinal * self.chunk_values_size..],
        };
        &values[self.columns[column].preceding..][..layout.size()]
    }

    #[inline]
    pub fn is_enabled(&self, chunk: &ImageChunk, column: usize, row: usize) -> bool {
        let Some(switch) = self.columns[column].switch else { return true };
        let word = chunk.ordinal * self.words_per_chunk() + switch * self.capacity.div_ceil(64) + row / 64;
        self.record.disabled[word] >> (row % 64) & 1 == 0
    }
}
