//! Filling a section's chunks.
//!
//! Plain values are copied first, on every thread. Then one thread goes through the chunks for all that depends on order:
//! references, buffers that spill, and the values that are stored beside the chunks.

use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;
use smallvec::SmallVec;
use subscene_runtime::{Aabb, Entity};
use subscene_schema::blob::BlobData;
use subscene_schema::image::{ArchetypeRecord, CHUNK_BYTES, Columns, Links, is_packed};
use subscene_schema::{Kind, Layout};

use super::Scene;
use super::arrange::{Arrangement, Member};
use super::nodes::{NONE, SectionNodes};
use crate::fragment::{Column, RowType};

/// A reference to another section, as the position of the node that first holds it, and as its row has it.
pub type Import = (u32, Entity);

/// All of an image but its paths.
#[derive(Default)]
pub struct Contents<'f> {
    /// Their `components` are yet to be filled in.
    pub archetypes: Vec<ArchetypeRecord>,
    pub whole_chunks: Vec<u8>,
    pub packed_chunks: Vec<u8>,
    pub spill: Vec<u8>,
    pub imports: Vec<Import>,
    pub blobs: HashMap<u64, &'f Arc<BlobData>>,
    pub referenced_blob_bytes: u64,
    pub bounds: Option<Aabb>,
    /// What its chunks take once they are loaded, and how much of that holds values.
    pub loaded_bytes: u64,
    pub used_bytes: u64,
    /// Whether something refers to an entity that is not written.
    pub is_dangling: bool,
}

struct Chunk<'a, 'f> {
    archetype: usize,
    row_type: &'f RowType,
    members: &'a [Member<'f>],
    starts_group: bool,
    bytes: &'a mut [u8],
    /// Where each column starts in `bytes`.
    offsets: SmallVec<[usize; 16]>,
    /// Around what its members cover, and around their `WorldBounds`.
    cover: Option<Aabb>,
    world_bounds: Option<Aabb>,
    /// Each blob that its plain values refer to, and how many times in a row.
    blobs: SmallVec<[(u64, u64); 4]>,
}

/// What each of a chunk's columns takes.
fn column_bytes(row_type: &RowType, rows: usize) -> impl Iterator<Item = usize> {
    row_type.columns.iter().map(move |column| rows * Columns::extent(&column.layout).0)
}

fn has_references(layout: &Layout) -> bool {
    layout.has_entities() || layout.has_blobs()
}

#[inline(always)]
fn copy_cells(cells: &mut [u8], members: &[Member<'_>], offset: usize, width: usize) {
    for (cell, member) in cells.chunks_exact_mut(width).zip(members) {
        cell.copy_from_slice(member.row.bytes(offset, width));
    }
}

fn copy_column(cells: &mut [u8], members: &[Member<'_>], column: &Column) {
    // With a width that the compiler knows, a copy is no call, so the processor can wait for many rows at once.
    match column.width {
        4 => copy_cells(cells, members, column.offset, 4),
        8 => copy_cells(cells, members, column.offset, 8),
        16 => copy_cells(cells, members, column.offset, 16),
        24 => copy_cells(cells, members, column.offset, 24),
        32 => copy_cells(cells, members, column.offset, 32),
        64 => copy_cells(cells, members, column.offset, 64),
        width => copy_cells(cells, members, column.offset, width),
    }
}

impl Chunk<'_, '_> {
    fn copy_plain_values(&mut self) {
        for (column, offset) in self.row_type.columns.iter().zip(&self.offsets) {
            if column.is_buffer() || column.is_uniform() || column.width == 0 {
                continue;
            }
            let cells = &mut self.bytes[*offset..][..column.width * self.members.len()];
            copy_column(cells, self.members, column);
            for slot in column.layout.blob_slots() {
                for cell in cells.chunks_exact(column.width) {
                    let Some(id) = column.layout.blob_at(slot, cell) else { continue };
                    match self.blobs.last_mut() {
                        Some((last, count)) if *last == id => *count += 1,
                        _ => self.blobs.push((id, 1)),
                    }
                }
            }
        }
        let rows = self.members.iter().map(|member| member.row);
        self.cover = rows.clone().filter_map(|row| row.cover(self.row_type)).reduce(Aabb::union);
        if let Some(offset) = self.row_type.world_bounds {
            self.world_bounds = rows.map(|row| row.aabb(offset)).reduce(Aabb::union);
        }
    }
}

/// Gives each chunk its share of the two buffers.
fn lay_out<'a, 'f>(
    arrangement: &'a Arrangement<'f>,
    whole: &'a mut Vec<u8>,
    packed: &'a mut Vec<u8>,
) -> Vec<Chunk<'a, 'f>> {
    let mut chunks = Vec::new();
    let mut packed_sizes = Vec::new();
    for (archetype, plan) in arrangement.archetypes.iter().enumerate() {
        let row_type = plan.row_type;
        for (members, starts_group) in plan.chunks() {
            let mut offsets = SmallVec::new();
            let mut used = 0;
            for bytes in column_bytes(row_type, members.len()) {
                offsets.push(used);
                used += bytes;
            }
            if !is_packed(used) {
                offsets.copy_from_slice(&row_type.geometry.offsets);
            }
            packed_sizes.push(is_packed(used).then_some(used));
            let bytes = &mut [];
            chunks.push(Chunk {
                archetype,
                row_type,
                members,
                starts_group,
                bytes,
                offsets,
                cover: None,
                world_bounds: None,
                blobs: SmallVec::new(),
            });
        }
    }
    *packed = vec![0; packed_sizes.iter().flatten().sum()];
    *whole = vec![0; CHUNK_BYTES * packed_sizes.iter().filter(|size| size.is_none()).count()];
    let mut packed = &mut packed[..];
    let mut whole = &mut whole[..];
    for (chunk, size) in chunks.iter_mut().zip(packed_sizes) {
        let share = match size {
            Some(size) => packed.split_off_mut(..size),
            None => whole.split_off_mut(..CHUNK_BYTES),
        };
        chunk.bytes = share.expect("the buffers were sized for these chunks");
    }
    chunks
}

struct Finisher<'a, 'f> {
    scene: &'a Scene<'f>,
    section: &'a SectionNodes,
    contents: Contents<'f>,
    /// By the node that it leads to.
    import_positions: HashMap<u32, u32>,
    /// The value in hand.
    value: Vec<u8>,
}

pub fn fill<'f>(scene: &Scene<'f>, section: &SectionNodes, arrangement: &Arrangement<'f>) -> Contents<'f> {
    let mut whole_chunks = Vec::new();
    let mut packed_chunks = Vec::new();
    let mut chunks = lay_out(arrangement, &mut whole_chunks, &mut packed_chunks);
    chunks.par_iter_mut().with_min_len(16).for_each(Chunk::copy_plain_values);

    let mut contents = Contents::default();
    for archetype in &arrangement.archetypes {
        let groups = archetype.groups.iter().map(|group| group.len() as u32).collect();
        contents.archetypes.push(ArchetypeRecord { moves: archetype.row_type.moves, groups, ..Default::default() });
    }
    let mut finisher = Finisher { scene, section, contents, import_positions: HashMap::default(), value: Vec::new() };
    for chunk in chunks {
        finisher.finish(chunk);
    }
    Contents { whole_chunks, packed_chunks, ..finisher.contents }
}

impl<'f> Finisher<'_, 'f> {
    fn finish(&mut self, chunk: Chunk<'_, 'f>) {
        let contents = &mut self.contents;
        contents.bounds = contents.bounds.into_iter().chain(chunk.cover).reduce(Aabb::union);
        contents.loaded_bytes += CHUNK_BYTES as u64;
        contents.used_bytes += column_bytes(chunk.row_type, chunk.members.len()).sum::<usize>() as u64;
        for (column, offset) in chunk.row_type.columns.iter().zip(&chunk.offsets) {
            let layout = &*column.layout;
            if column.is_uniform() {
                self.store_uniform_value(&chunk, column);
            } else if column.is_buffer() || layout.has_entities() {
                for (cell, member) in chunk.bytes[*offset..].chunks_exact_mut(layout.stored().0).zip(chunk.members) {
                    if column.is_buffer() {
                        self.store_buffer(*member, column, cell);
                    } else {
                        layout.map_entities(cell, |stored| self.reference(*member, stored));
                    }
                }
            }
            if layout.is_enableable() {
                self.store_switches(&chunk, column);
            }
        }
        for (id, count) in chunk.blobs {
            self.note_blob(id, count);
        }
    }

    fn store_uniform_value(&mut self, chunk: &Chunk<'_, 'f>, column: &Column) {
        let is_shared = column.layout.kind() == Kind::Shared;
        if is_shared && !chunk.starts_group {
            return;
        }
        let mut value = chunk.members[0].row.value(column).to_vec();
        match chunk.world_bounds.filter(|_| column.is_computed) {
            Some(Aabb { min, max }) => value.extend_from_slice(bytemuck::bytes_of(&[min, max])),
            None => self.resolve(chunk.members[0], &column.layout, &mut value),
        }
        let record = &mut self.contents.archetypes[chunk.archetype];
        if is_shared { &mut record.shared_values } else { &mut record.chunk_values }.extend(value);
    }

    fn store_switches(&mut self, chunk: &Chunk<'_, 'f>, column: &Column) {
        let words = &mut self.contents.archetypes[chunk.archetype].disabled;
        let first = words.len();
        words.resize(first + chunk.row_type.geometry.capacity.div_ceil(64), 0);
        for (row, member) in chunk.members.iter().enumerate() {
            words[first + row / 64] |= u64::from(!member.row.is_enabled(column)) << (row % 64);
        }
    }

    /// A buffer's cell has its length, and then either its elements or where they are in the spill.
    fn store_buffer(&mut self, member: Member<'f>, column: &Column, cell: &mut [u8]) {
        let layout = &*column.layout;
        let shape = layout.buffer_shape().expect("it is a buffer");
        let mut elements = std::mem::take(&mut self.value);
        elements.clear();
        elements.extend_from_slice(member.row.elements(column));
        if has_references(layout) {
            for element in elements.chunks_exact_mut(layout.size()) {
                self.resolve(member, layout, element);
            }
        }
        let len = elements.len() / layout.size();
        cell[..4].copy_from_slice(&(len as u32).to_le_bytes());
        let room = &mut cell[shape.align()..];
        if len > shape.inline_capacity() {
            room[..8].copy_from_slice(&(self.contents.spill.len() as u64).to_le_bytes());
            self.contents.spill.extend_from_slice(&elements);
        } else {
            room[..elements.len()].copy_from_slice(&elements);
        }
        self.value = elements;
    }

    /// Rewrites a value's references as an image stores them, and notes its blobs.
    #[inline]
    fn resolve(&mut self, member: Member<'f>, layout: &Layout, value: &mut [u8]) {
        layout.map_entities(value, |stored| self.reference(member, stored));
        for (id, _) in layout.blobs_in(value) {
            self.note_blob(id, 1);
        }
    }

    fn reference(&mut self, member: Member<'f>, stored: Entity) -> Entity {
        let holder = self.section.nodes[member.position as usize];
        let Some(target) = self.scene.nodes.target(holder, stored) else { return Entity::NULL };
        let index = self.scene.indices.get(target as usize).copied().unwrap_or(NONE);
        if index == NONE {
            self.contents.is_dangling = true;
            return Entity::NULL;
        }
        if self.scene.nodes.item(target).1.section == self.section.number {
            return Links::own(index);
        }
        let imports = &mut self.contents.imports;
        Links::import(*self.import_positions.entry(target).or_insert_with(|| {
            imports.push((member.position, stored));
            imports.len() as u32 - 1
        }))
    }

    /// Notes `count` references to a blob, and those in it if it is new.
    #[inline]
    fn note_blob(&mut self, id: u64, count: u64) {
        let mut pending = SmallVec::<[(u64, u64); 8]>::new();
        pending.push((id, count));
        while let Some((id, count)) = pending.pop() {
            let blob = *self.contents.blobs.entry(id).or_insert_with(|| {
                let blob = self.scene.blobs[&id];
                pending.extend(blob.blobs().iter().map(|inner| (*inner, 1)));
                blob
            });
            self.contents.referenced_blob_bytes += count * blob.bytes().len() as u64;
        }
    }
}
