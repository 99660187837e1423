//! Making a [`PreparedSection`]'s chunks a world's own.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use foldhash::HashSet;
use subscene_schema::{Entity, Kind};

use super::archetype::{NONE, SharedValues};
use super::prepare::{Copied, PreparedArchetype};
use super::value::Value;
use super::{Archetype, ChunkIds, Location, PreparedSection, Storage};
use crate::error::Error;
use crate::image::{Image, ImageArchetype, ImageChunk};

/// Why a section was not adopted. No entity has been added.
pub enum Refusal {
    /// Its components do not agree with the world's.
    Components(Error),
    /// There is not a vacant handle of its own for each of its entities.
    Handles,
}

/// Where one archetype's chunks come from, and where they go.
struct Adoption<'a> {
    source: &'a ImageArchetype,
    target: usize,
    image: &'a Image,
    /// The image's position among the world's mappings, if any chunk is borrowed.
    mapping: u32,
    ids: &'a ChunkIds,
}

impl Storage {
    /// Adds a section's entities, under these handles. Whatever still has one of them is given another.
    pub fn adopt(&mut self, mut section: PreparedSection, ids: &ChunkIds) -> Result<(), Refusal> {
        assert!(Arc::ptr_eq(&section.pool, &self.rows.pool), "chunks were prepared for another world");
        let image = section.image.clone();
        let mut targets = Vec::new();
        for prepared in &section.archetypes {
            targets.push(self.archetype_like(&image.archetypes()[prepared.index]).map_err(Refusal::Components)?);
        }
        self.vacate(ids);
        if !self.has_handles_for(&section, ids) {
            return Err(Refusal::Handles);
        }

        let mapping = match section.borrowed_chunks().count() {
            0 => NONE,
            count => self.rows.mappings.insert(image.bytes().clone(), count),
        };
        for (prepared, target) in section.archetypes.iter_mut().zip(targets) {
            let adoption =
                Adoption { source: &image.archetypes()[prepared.index], target, image: &image, mapping, ids };
            // SAFETY: the target came from `archetype_like`, and `has_handles_for` has accepted the ids.
            unsafe { self.adopt_archetype(prepared, &adoption) };
        }
        Ok(())
    }

    /// A matching layout has the same size and name, so the archetype's columns are where the image has them.
    fn archetype_like(&mut self, source: &ImageArchetype) -> Result<usize, Error> {
        let ids = source.layouts.iter().map(|layout| self.registry.register_baked(layout));
        let ids = ids.collect::<Result<_, _>>()?;
        self.archetype_of(ids)
    }

    /// Two rows with one handle would let a query lend out one sparse value twice, so this is a matter of soundness.
    fn has_handles_for(&self, section: &PreparedSection, ids: &ChunkIds) -> bool {
        if ids.span() < section.image.index_span() {
            return false;
        }
        let table = match ids {
            // `vacate` has emptied the pages, and no two chunks of an image share an index.
            ChunkIds::Run(range) => return self.rows.entities.is_pinned(*range),
            ChunkIds::Table(table) => table,
        };
        let mut seen = HashSet::default();
        let chunks = section.archetypes.iter().flat_map(|prepared| &section.image.archetypes()[prepared.index].chunks);
        let mut handles = chunks.flat_map(|chunk| handles_of(table, chunk));
        handles.all(|entity| self.is_vacant(*entity) && seen.insert(*entity))
    }

    /// # Safety
    ///
    /// `prepared` was prepared from the source, whose layouts the target's match, and each of its entities has a vacant handle
    /// of its own.
    unsafe fn adopt_archetype(&mut self, prepared: &mut PreparedArchetype, adoption: &Adoption<'_>) {
        let Adoption { source, target, .. } = *adoption;
        let copies = std::mem::take(&mut prepared.copies);
        for buffer in &prepared.spilled {
            let layout = &source.layouts[buffer.column];
            let shape = layout.buffer_shape().expect("only buffers spill");
            let len = buffer.elements.len() / layout.size();
            let Copied(chunk) = copies[buffer.chunk].expect("a chunk with a buffer is copied");
            // SAFETY: preparing left an empty buffer there, and checked the elements.
            unsafe { shape.append(chunk.as_ptr().add(buffer.offset), buffer.elements.as_ptr(), len) };
        }

        let archetype = &mut self.rows.archetypes[target];
        archetype.sort_holes();
        archetype.reserve_chunks(source.chunks.len());
        let mut groups = Vec::new();
        for group in 0..source.record.groups.len() {
            let values = &prepared.shared_values[source.shared_range(group)];
            // SAFETY: preparing checked these bytes against matching layouts.
            groups.push(unsafe { group_with(archetype, values) });
        }

        let mut chunk_values = &prepared.chunk_values[..];
        let mut disabled = source.record.disabled.iter();
        for chunk in &source.chunks {
            let (data, mapping) = memory_of(chunk, &copies, adoption);
            let archetype = &mut self.rows.archetypes[target];
            let index = archetype.add_chunk(data, mapping, groups[chunk.group]);
            for (column, stored) in &archetype.chunk_values {
                let size = archetype.columns[*column].info.size;
                let value = chunk_values.split_off(..size).expect("the image has each chunk value");
                // SAFETY: `add_chunk` made room, and preparing checked the bytes.
                unsafe { value.as_ptr().copy_to_nonoverlapping(stored.at(index), size) };
            }
            for (word, bits) in archetype.disabled_words(index).iter().zip(&mut disabled) {
                word.store(*bits, Ordering::Relaxed);
            }
            // SAFETY: preparing checked every value in these rows, and the caller their handles.
            unsafe { self.commit_rows(index, chunk, adoption) };
        }
    }

    /// Gives an empty chunk its rows.
    ///
    /// # Safety
    ///
    /// The rows hold valid values, and each has a vacant handle of its own.
    unsafe fn commit_rows(&mut self, index: usize, chunk: &ImageChunk, adoption: &Adoption<'_>) {
        let target = adoption.target;
        let rows = &mut self.rows;
        let table = match adoption.ids {
            ChunkIds::Run(range) => {
                // SAFETY: the caller's promise.
                return unsafe { rows.commit_run(target, index, range.entity(chunk.first_index), chunk.rows) };
            }
            ChunkIds::Table(table) => table,
        };
        let tick = rows.tick();
        let archetype = &mut rows.archetypes[target];
        archetype.len += chunk.rows;
        archetype.note_reshaped(index, tick);
        let stored = &mut archetype.chunks[index];
        stored.ids.extend(handles_of(table, chunk));
        stored.len = chunk.rows as u32;
        stored.arrived = tick;
        for (row, entity) in stored.ids.iter().enumerate() {
            rows.entities.set(*entity, Location::new(target, index, row));
        }
        rows.note_new_rows(target, index, 0..chunk.rows);
    }
}

fn handles_of<'t>(table: &'t [Entity], chunk: &ImageChunk) -> &'t [Entity] {
    &table[chunk.first_index as usize..][..chunk.rows]
}

/// A chunk's bytes, and the mapping that holds them.
fn memory_of(chunk: &ImageChunk, copies: &[Option<Copied>], adoption: &Adoption<'_>) -> (NonNull<u8>, u32) {
    if let Some(Copied(copy)) = copies[chunk.ordinal] {
        return (copy, NONE);
    }
    let whole = adoption.image.whole_chunk(chunk).expect("preparing copies every chunk that is not whole");
    (NonNull::from_ref(whole).cast(), adoption.mapping)
}

/// The archetype's group with these shared values.
///
/// # Safety
///
/// `bytes` has a valid value of each shared column, end to end.
unsafe fn group_with(archetype: &mut Archetype, mut bytes: &[u8]) -> u32 {
    let mut shared = SharedValues::new();
    for column in archetype.columns.iter().filter(|column| column.kind == Kind::Shared) {
        let value = bytes.split_off(..column.info.size).expect("the image has each shared value");
        // SAFETY: the caller's promise; a baked value is plain data, so the bytes need not be given up.
        shared.push(Arc::new(unsafe { Value::take(&column.info, value.as_ptr()) }));
    }
    archetype.group_for(&shared)
}
