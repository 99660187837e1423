//! Turning an image's chunks into a world's: [`PreparedArchetype::new`] on any thread, then [`Storage::adopt`].
//!
//! Preparing checks every `bool`, enum, buffer and reference. Chunks that loading or the game will write are copied to
//! the pool, because copying a page costs less than faulting it in privately; the rest stay in a copy-on-write mapping.

use std::fs::File;
use std::io;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use memmap2::{Mmap, MmapOptions, MmapRaw};
use subscene_schema::image::CHUNK_BYTES;
use subscene_schema::{Entity, Kind, Layout};

use super::archetype::{NONE, SharedValues};
use super::value::Value;
use super::{ComponentId, IndexRange, Location, Pool, Storage};
use crate::Error;
use crate::scene::image::{Damage, Image, ImageArchetype, ImageChunk};

/// Maps a baked file. `bake` never changes one, and makes it read-only; the documentation of `Library` states that
/// nothing else may while it is mapped.
pub fn map_read_only(file: &File) -> io::Result<Mmap> {
    // SAFETY: as above.
    unsafe { Mmap::map(file) }
}

/// A copy-on-write mapping of a whole image.
pub struct PrivateMapping {
    map: MmapRaw,
}

impl PrivateMapping {
    pub fn new(file: &File) -> io::Result<Self> {
        // SAFETY: as for `map_read_only`; our writes never reach the file.
        Ok(Self { map: unsafe { MmapOptions::new().no_reserve_swap().map_copy(file) }?.into() })
    }

    /// Reads these bytes from the disk and maps them now, so that whoever touches them first does not wait.
    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    fn fault_in(&self, start: usize, len: usize) {
        #[cfg(target_os = "linux")]
        let _ = self.map.advise_range(memmap2::Advice::PopulateRead, start, len);
    }
}

/// The mappings that chunks point into, each with a count of those chunks.
#[derive(Default)]
pub struct Mappings(Vec<Option<(Arc<PrivateMapping>, usize)>>);

impl Mappings {
    fn insert(&mut self, mapping: Arc<PrivateMapping>, chunks: usize) -> u32 {
        let index = self.0.iter().position(Option::is_none).unwrap_or(self.0.len());
        self.0.resize_with(self.0.len().max(index + 1), || None);
        self.0[index] = Some((mapping, chunks));
        index as u32
    }

    pub fn release(&mut self, index: u32) {
        self.0[index as usize].take_if(|(_, chunks)| {
            *chunks -= 1;
            *chunks == 0
        });
    }

    pub fn chunks(&self) -> usize {
        self.0.iter().flatten().map(|(_, chunks)| chunks).sum()
    }
}

/// The handles of a section's entities, by their index in its image.
#[derive(Clone)]
pub enum ChunkIds {
    Run(IndexRange),
    /// Null at the indices that no entity has.
    Table(Arc<[Entity]>),
}

impl ChunkIds {
    /// One past the last index.
    pub fn span(&self) -> u32 {
        match self {
            Self::Run(range) => range.len,
            Self::Table(table) => table.len() as u32,
        }
    }

    #[inline]
    pub fn get(&self, index: u32) -> Option<Entity> {
        match self {
            Self::Run(range) => (index < range.len).then(|| range.entity(index)),
            Self::Table(table) => table.get(index as usize).copied().filter(|entity| !entity.is_null()),
        }
    }
}

/// One archetype of an image, checked and ready to adopt.
pub struct PreparedArchetype {
    image: Arc<Image>,
    index: usize,
    pool: Arc<Pool>,
    /// Empty if the chunks stay mapped. Their buffers are still in the image's form.
    copies: Vec<NonNull<u8>>,
    /// With references resolved.
    shared_values: Vec<Vec<u8>>,
    chunk_values: Vec<u8>,
    /// For each buffer that exceeds its inline capacity: its chunk, its offset there, its column, and its elements.
    spilled: Vec<(usize, usize, usize, Vec<u8>)>,
}

// SAFETY: the chunks are plain bytes that this value owns.
unsafe impl Send for PreparedArchetype {}
// SAFETY: likewise, and `&self` gives no access to them.
unsafe impl Sync for PreparedArchetype {}

impl Drop for PreparedArchetype {
    fn drop(&mut self) {
        // SAFETY: `adopt` takes the chunks that it keeps out of the list.
        self.copies.drain(..).for_each(|chunk| unsafe { self.pool.give_back(chunk) });
    }
}

type Edit<'a> = Option<&'a dyn Fn(&Layout, &mut [u8])>;
type Resolve<'a> = &'a dyn Fn(Entity) -> Option<Entity>;

/// Checks plain values, end to end, and resolves their references.
#[inline]
pub fn fix_values(layout: &Layout, values: &mut [u8], resolve: Resolve<'_>) -> Result<(), Damage> {
    check_values(layout, values)?;
    let mut dangling = false;
    if !layout.entity_offsets().is_empty() {
        for value in values.chunks_exact_mut(layout.size()) {
            layout.map_entities(value, |entity| {
                resolve(entity).unwrap_or_else(|| {
                    dangling = true;
                    Entity::NULL
                })
            });
        }
    }
    if dangling { Err(Damage::new(format!("a `{}` refers outside its scene", layout.name()))) } else { Ok(()) }
}

fn check_values(layout: &Layout, values: &[u8]) -> Result<(), Damage> {
    if layout.needs_validation() && !values.chunks_exact(layout.size()).all(|value| layout.is_valid(value)) {
        return Err(Damage::new(format!("a `{}` has a `bool` or an enum out of range", layout.name())));
    }
    Ok(())
}

impl PreparedArchetype {
    /// `edit` may change each copied column that has no references; giving one forces a copy.
    pub fn new(
        image: &Arc<Image>,
        index: usize,
        pool: &Arc<Pool>,
        may_stay_mapped: bool,
        resolve: Resolve<'_>,
        edit: Edit<'_>,
    ) -> Result<Self, Damage> {
        let archetype = &image.archetypes[index];
        let mut prepared = Self {
            image: image.clone(),
            index,
            pool: pool.clone(),
            copies: Vec::new(),
            shared_values: archetype.record.groups.iter().map(|group| group.shared_values.clone()).collect(),
            chunk_values: archetype.record.chunk_values.clone(),
            spilled: Vec::new(),
        };
        let fix_all = |kind, mut bytes: &mut [u8]| {
            while !bytes.is_empty() {
                for (layout, _) in archetype.columns_of(kind) {
                    let value;
                    (value, bytes) = bytes.split_at_mut(layout.size());
                    fix_values(layout, value, resolve)?;
                    edit.inspect(|edit| edit(layout, value));
                }
            }
            Ok(())
        };
        prepared.shared_values.iter_mut().try_for_each(|values| fix_all(Kind::Shared, values))?;
        fix_all(Kind::Chunk, &mut prepared.chunk_values)?;

        let is_rewritten = |layout: &Arc<Layout>| match layout.kind() {
            Kind::Plain => !layout.entity_offsets().is_empty(),
            kind => matches!(kind, Kind::Buffer { .. }),
        };
        if !may_stay_mapped || archetype.record.moves || edit.is_some() || archetype.layouts.iter().any(is_rewritten) {
            archetype.chunks().try_for_each(|chunk| prepared.copy(archetype, &chunk, resolve, edit))?;
            return Ok(prepared);
        }
        for (layout, offset) in archetype.columns_of(Kind::Plain).filter(|(layout, _)| layout.needs_validation()) {
            let column = |chunk: ImageChunk| &image.chunk_bytes(&chunk)[offset..][..chunk.rows * layout.size()];
            archetype.chunks().try_for_each(|chunk| check_values(layout, column(chunk)))?;
        }
        Ok(prepared)
    }

    fn copy(
        &mut self,
        archetype: &ImageArchetype,
        chunk: &ImageChunk,
        resolve: Resolve<'_>,
        edit: Edit<'_>,
    ) -> Result<(), Damage> {
        let (data, source) = (self.pool.take(), &self.image.chunk_bytes(chunk)[..CHUNK_BYTES]);
        self.copies.push(data);
        // SAFETY: the pool's chunk is ours, and the copy initialises all of it.
        let bytes = unsafe {
            source.as_ptr().copy_to_nonoverlapping(data.as_ptr(), CHUNK_BYTES);
            std::slice::from_raw_parts_mut(data.as_ptr(), CHUNK_BYTES)
        };
        for (layout, offset) in archetype.columns_of(Kind::Plain) {
            let column = &mut bytes[offset..][..chunk.rows * layout.size()];
            edit.inspect(|edit| edit(layout, column));
            fix_values(layout, column, resolve)?;
        }
        for (column, layout) in archetype.layouts.iter().enumerate() {
            let Some(shape) = layout.buffer_shape() else { continue };
            for at in (0..chunk.rows).map(|row| archetype.offsets[column] + row * shape.size()) {
                let elements = self.image.buffer_elements(layout, &source[at..])?;
                if elements.len() <= shape.inline_capacity() * layout.size() {
                    fix_values(layout, &mut bytes[at + shape.align()..][..elements.len()], resolve)?;
                } else {
                    let mut elements = elements.to_vec();
                    fix_values(layout, &mut elements, resolve)?;
                    bytes[at..at + 8].fill(0);
                    self.spilled.push((chunk.ordinal, at, column, elements));
                }
            }
        }
        Ok(())
    }

    pub fn layouts(&self) -> &[Arc<Layout>] {
        &self.image.archetypes[self.index].layouts
    }

    /// Does the waiting that reading the mapped chunks would otherwise do.
    pub fn fault_in(&self, mapping: &PrivateMapping) {
        if let Some(first) = self.image.archetypes[self.index].chunks().next().filter(|_| self.mapped_chunks() > 0) {
            mapping.fault_in(first.position, self.mapped_chunks() * CHUNK_BYTES);
        }
    }

    fn mapped_chunks(&self) -> usize {
        if self.copies.is_empty() { self.image.archetypes[self.index].chunk_count } else { 0 }
    }
}

impl Storage {
    /// Adds the prepared archetypes of one image. It changes nothing but the registry if it fails.
    ///
    /// `mapping` maps that same image, and is needed if any chunk stays mapped; no other call is given it. The handles
    /// in `ids` are pinned and distinct.
    pub fn adopt(
        &mut self,
        prepared: Vec<PreparedArchetype>,
        mapping: Option<Arc<PrivateMapping>>,
        ids: &ChunkIds,
    ) -> Result<(), Error> {
        let mut targets = Vec::new();
        for each in &prepared {
            assert!(Arc::ptr_eq(&each.pool, &self.rows.pool), "chunks were prepared for another world");
            // A matching layout has the same size and name, so the columns are where the image has them.
            let layouts = each.image.archetypes[each.index].layouts.iter();
            let ids: Vec<ComponentId> =
                layouts.map(|layout| self.registry.register_layout(layout)).collect::<Result<_, _>>()?;
            targets.push(self.archetype_of(ids)?);
        }
        self.rows.vacate(ids);
        let mapped: usize = prepared.iter().map(PreparedArchetype::mapped_chunks).sum();
        let mapping = mapping.filter(|_| mapped > 0).map(|mapping| {
            let start = NonNull::new(mapping.map.as_mut_ptr()).expect("a mapping has an address");
            let bytes = NonNull::slice_from_raw_parts(start, mapping.map.len());
            (self.rows.mappings.insert(mapping, mapped), bytes)
        });
        prepared.into_iter().zip(targets).for_each(|(each, target)| self.adopt_chunks(each, target, mapping, ids));
        Ok(())
    }

    fn adopt_chunks(
        &mut self,
        mut prepared: PreparedArchetype,
        target: usize,
        mapping: Option<(u32, NonNull<[u8]>)>,
        ids: &ChunkIds,
    ) {
        let (source, rows) = (&prepared.image.archetypes[prepared.index], &mut self.rows);
        let copies = std::mem::take(&mut prepared.copies);
        for (chunk, offset, column, elements) in &prepared.spilled {
            let layout = &source.layouts[*column];
            let shape = layout.buffer_shape().expect("only buffers spill");
            // SAFETY: `copy` left an empty buffer there, and checked the elements.
            unsafe {
                shape.append(copies[*chunk].as_ptr().add(*offset), elements.as_ptr(), elements.len() / layout.size())
            };
        }
        let archetype = &mut rows.archetypes[target];
        archetype.sort_holes();
        archetype.reserve_chunks(source.chunk_count);
        let group_of = |mut bytes: &[u8]| {
            let columns = archetype.columns.iter().filter(|column| column.kind == Kind::Shared);
            let value = |column: &super::Column| {
                let value = bytes.split_off(..column.info.size).expect("the image has each shared value");
                // SAFETY: preparing checked these bytes against a matching layout.
                Arc::new(unsafe { Value::take(&column.info, value.as_ptr()) })
            };
            let shared: SharedValues = columns.map(value).collect();
            archetype.group_for(&shared)
        };
        let groups: Vec<u32> = prepared.shared_values.iter().map(Vec::as_slice).map(group_of).collect();
        let (mut chunk_values, mut disabled) = (&prepared.chunk_values[..], source.record.disabled.iter());
        for chunk in source.chunks() {
            let (data, mapping) = match (copies.get(chunk.ordinal), mapping) {
                (Some(copy), _) => (*copy, NONE),
                (None, Some((index, bytes))) if chunk.position + CHUNK_BYTES <= bytes.len() => {
                    // SAFETY: just checked to be inside the mapping, which now lives as long as the chunk.
                    (unsafe { bytes.cast::<u8>().add(chunk.position) }, index)
                }
                (None, _) => unreachable!("a mapped chunk needs a mapping of its image"),
            };
            let archetype = &mut rows.archetypes[target];
            let index = archetype.add_chunk(data, mapping, groups[chunk.group]);
            for (column, stored) in &archetype.chunk_values {
                let value =
                    chunk_values.split_off(..archetype.columns[*column].info.size).expect("the image has each value");
                // SAFETY: `add_chunk` made room, and preparing checked the bytes.
                unsafe { value.as_ptr().copy_to_nonoverlapping(stored.at(index), value.len()) };
            }
            archetype
                .disabled_words(index)
                .iter()
                .zip(&mut disabled)
                .for_each(|(word, bits)| word.store(*bits, Ordering::Relaxed));
            match ids {
                ChunkIds::Run(range) => {
                    let first = range.entity(chunk.first_index);
                    // SAFETY: preparing checked every value in these rows.
                    unsafe { rows.commit_run(target, index, first, chunk.rows) };
                }
                ChunkIds::Table(table) => {
                    let (tick, stored) = (*rows.tick.get_mut(), &mut archetype.chunks[index]);
                    stored.ids.extend(&table[chunk.first_index as usize..][..chunk.rows]);
                    (stored.len, stored.arrived) = (chunk.rows as u32, tick);
                    (archetype.len, archetype.reshaped) = (archetype.len + chunk.rows, tick);
                    for (row, entity) in stored.ids.iter().enumerate() {
                        rows.entities.set(*entity, Location::new(target, index, row));
                    }
                }
            }
        }
    }
}
