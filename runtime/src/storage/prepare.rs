//! Checking an image's chunks, on any thread, so that a world can adopt them.
//!
//! Preparing checks every `bool`, enum, buffer and reference. Chunks that loading must write to are copied to the pool; so are packed
//! chunks, which the file does not hold whole. The world borrows the rest.

use std::ptr::NonNull;
use std::sync::Arc;

use rayon::prelude::*;
use subscene_schema::image::{CHUNK_BYTES, SectionEntry};
use subscene_schema::{Entity, Kind, Layout};

use super::{BakedFile, Pool};
use crate::image::{Damage, Image, ImageArchetype, ImageChunk, LatePaths};

/// Fewer chunks than this are not worth handing to another thread.
const LEAST_CHUNKS_TO_SHARE: usize = 128;

/// Changes a column's values, which lie end to end. They are checked afterwards.
type Edit<'a> = Option<&'a (dyn Fn(&Layout, &mut [u8]) + Sync)>;
/// From a reference as an image stores it to a handle.
type Resolve<'a> = &'a (dyn Fn(Entity) -> Option<Entity> + Sync);

/// An image whose bytes are a [`BakedFile`]'s, and so stay as they are.
pub struct OpenImage(Arc<Image>);

impl OpenImage {
    pub fn new(file: BakedFile, late_paths: Option<LatePaths>, entry: &SectionEntry) -> Result<Self, Damage> {
        Ok(Self(Arc::new(Image::open(file.bytes().clone(), late_paths, entry)?)))
    }

    pub fn image(&self) -> &Arc<Image> {
        &self.0
    }
}

/// Who is waiting for a section.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    /// The game. As little as possible is copied, and that on all of rayon's threads.
    Blocking,
    /// Nobody. The chunks that the game is going to write are copied now, so that no frame pays for it.
    Background,
}

/// Some archetypes of one image, checked and ready to adopt.
///
/// What [`Storage::adopt`](super::Storage::adopt) relies on holds by construction: every value in these archetypes is valid,
/// none is here twice, and each chunk that has no copy is whole, and aligned for its components.
pub struct PreparedSection {
    pub(super) image: Arc<Image>,
    pub(super) pool: Arc<Pool>,
    pub(super) archetypes: Vec<PreparedArchetype>,
    pace: Pace,
}

/// A chunk of the pool, which this value alone owns.
#[derive(Clone, Copy)]
pub(super) struct Copied(pub NonNull<u8>);

// SAFETY: it points to plain bytes that nothing else does.
unsafe impl Send for Copied {}
// SAFETY: nothing reads or writes through it with only a shared reference.
unsafe impl Sync for Copied {}

pub(super) struct PreparedArchetype {
    /// Its position in the image.
    pub index: usize,
    /// By chunk; `None` for one that will be borrowed.
    pub copies: Vec<Option<Copied>>,
    /// As the record has them, but with references resolved.
    pub shared_values: Vec<u8>,
    pub chunk_values: Vec<u8>,
    pub spilled: Vec<SpilledBuffer>,
}

/// A buffer that exceeds its inline capacity. Its row holds an empty one until the chunk is adopted.
pub(super) struct SpilledBuffer {
    pub chunk: usize,
    /// Where the buffer is in that chunk.
    pub offset: usize,
    pub column: usize,
    pub elements: Vec<u8>,
}

impl Drop for PreparedSection {
    fn drop(&mut self) {
        for prepared in &mut self.archetypes {
            let align = alignment(&self.image.archetypes()[prepared.index]);
            for Copied(chunk) in prepared.copies.drain(..).flatten() {
                // SAFETY: each came from this pool, and `adopt` takes the chunks that it keeps out of the list.
                unsafe { self.pool.give_back(chunk, align) }
            }
        }
    }
}

/// What a world's archetype with the same layouts has as its `align`.
fn alignment(archetype: &ImageArchetype) -> usize {
    archetype.layouts.iter().map(|layout| layout.stored().1).fold(1, usize::max)
}

/// Checks plain values, end to end, and resolves their references.
#[inline]
pub fn fix_values(layout: &Layout, values: &mut [u8], resolve: Resolve<'_>) -> Result<(), Damage> {
    check_values(layout, values)?;
    if !layout.has_entities() {
        return Ok(());
    }
    let mut is_dangling = false;
    for value in values.chunks_exact_mut(layout.size()) {
        layout.map_entities(value, |stored| {
            let handle = resolve(stored);
            is_dangling |= handle.is_none();
            handle.unwrap_or(Entity::NULL)
        });
    }
    if is_dangling { Err(Damage::new(format!("a `{}` refers outside its scene", layout.name()))) } else { Ok(()) }
}

fn check_values(layout: &Layout, values: &[u8]) -> Result<(), Damage> {
    if layout.needs_validation() && !values.chunks_exact(layout.size()).all(|value| layout.is_valid(value)) {
        return Err(Damage::new(format!(
            "a `{}` has a `bool` or an enum out of range, or text that is not UTF-8",
            layout.name()
        )));
    }
    Ok(())
}

/// Whether loading must write to a column of this component.
fn is_rewritten(layout: &Arc<Layout>) -> bool {
    match layout.kind() {
        Kind::Plain => layout.has_entities(),
        kind => matches!(kind, Kind::Buffer { .. }),
    }
}

/// What is done to each value on its way into the world.
#[derive(Clone, Copy)]
struct Fixer<'a> {
    archetype: &'a ImageArchetype,
    resolve: Resolve<'a>,
    edit: Edit<'a>,
}

impl Fixer<'_> {
    fn column(self, layout: &Layout, values: &mut [u8]) -> Result<(), Damage> {
        if let Some(edit) = self.edit {
            edit(layout, values);
        }
        fix_values(layout, values, self.resolve)
    }

    /// `bytes` has one value of each component of this kind, any number of times over.
    fn uniform_values(self, kind: Kind, mut bytes: &mut [u8]) -> Result<(), Damage> {
        while !bytes.is_empty() {
            for (_, layout) in self.archetype.columns_of(kind) {
                let value;
                (value, bytes) = bytes.split_at_mut(layout.size());
                self.column(layout, value)?;
            }
        }
        Ok(())
    }
}

impl PreparedSection {
    pub fn new(OpenImage(image): OpenImage, pool: &Arc<Pool>, pace: Pace) -> Self {
        Self { image, pool: pool.clone(), archetypes: Vec::new(), pace }
    }

    /// Prepares one more archetype; they must come in the image's order. Giving an `edit` forces a copy.
    pub fn with_archetype(mut self, index: usize, resolve: Resolve<'_>, edit: Edit<'_>) -> Result<Self, Damage> {
        assert!(self.archetypes.last().is_none_or(|last| last.index < index), "a chunk would be adopted twice");
        let image = self.image.clone();
        let archetype = &image.archetypes()[index];
        let fixer = Fixer { archetype, resolve, edit };

        let mut shared_values = archetype.record.shared_values.clone();
        fixer.uniform_values(Kind::Shared, &mut shared_values)?;
        let mut chunk_values = archetype.record.chunk_values.clone();
        fixer.uniform_values(Kind::Chunk, &mut chunk_values)?;
        // It joins the list before its chunks are copied, so that an error gives them back to the pool.
        let copies = vec![None; archetype.chunks.len()];
        self.archetypes.push(PreparedArchetype { index, copies, shared_values, chunk_values, spilled: Vec::new() });
        let prepared = self.archetypes.last_mut().expect("the archetype has been added");

        let will_be_written = archetype.record.moves && self.pace == Pace::Background;
        let copies_all = will_be_written || edit.is_some() || archetype.layouts.iter().any(is_rewritten);
        let work = ChunkWork { image: &image, pool: &self.pool, fixer, align: alignment(archetype), copies_all };
        if copies_all && self.pace == Pace::Blocking && archetype.chunks.len() >= 2 * LEAST_CHUNKS_TO_SHARE {
            let shares = archetype.chunks.par_chunks(LEAST_CHUNKS_TO_SHARE);
            let shares = shares.zip(prepared.copies.par_chunks_mut(LEAST_CHUNKS_TO_SHARE));
            for spilled in shares.map(|(chunks, copies)| work.prepare(chunks, copies)).collect::<Vec<_>>() {
                prepared.spilled.extend(spilled?);
            }
        } else {
            prepared.spilled = work.prepare(&archetype.chunks, &mut prepared.copies)?;
        }
        Ok(self)
    }

    pub fn image(&self) -> &Arc<Image> {
        &self.image
    }

    /// The components of the prepared archetypes.
    pub fn layouts(&self) -> impl Iterator<Item = &Arc<Layout>> {
        self.archetypes.iter().flat_map(|prepared| &self.image.archetypes()[prepared.index].layouts)
    }

    /// The chunks that have no copy, in the order of the file.
    pub(super) fn borrowed_chunks(&self) -> impl Iterator<Item = &ImageChunk> {
        self.archetypes.iter().flat_map(|prepared| {
            let chunks = self.image.archetypes()[prepared.index].chunks.iter();
            chunks.filter(|chunk| prepared.copies[chunk.ordinal].is_none())
        })
    }

    /// Does the waiting that reading the borrowed chunks would otherwise do.
    pub fn fault_in(&self) {
        let positions: Vec<_> = self.borrowed_chunks().map(|chunk| chunk.position).collect();
        for adjacent in positions.chunk_by(|a, b| a + CHUNK_BYTES == *b) {
            super::mapping::fault_in(&self.image.bytes()[adjacent[0]..][..adjacent.len() * CHUNK_BYTES]);
        }
    }
}

/// Checks the chunks of one archetype, and copies those that cannot be borrowed.
struct ChunkWork<'a> {
    image: &'a Image,
    pool: &'a Pool,
    fixer: Fixer<'a>,
    align: usize,
    copies_all: bool,
}

impl ChunkWork<'_> {
    fn prepare(&self, chunks: &[ImageChunk], copies: &mut [Option<Copied>]) -> Result<Vec<SpilledBuffer>, Damage> {
        let archetype = self.fixer.archetype;
        let checked: Vec<_> =
            archetype.columns_of(Kind::Plain).filter(|(_, layout)| layout.needs_validation()).collect();
        // A borrowed chunk's address must also be even.
        let is_aligned = |whole: &[u8; CHUNK_BYTES]| whole.as_ptr().addr().is_multiple_of(self.align.max(2));
        let mut spilled = Vec::new();
        for (chunk, copy) in chunks.iter().zip(copies) {
            if self.copies_all || !self.image.whole_chunk(chunk).is_some_and(is_aligned) {
                let data = copy.insert(Copied(self.pool.take(self.align))).0;
                // SAFETY: it was just taken.
                unsafe { self.copy(chunk, data, &mut spilled) }?;
                continue;
            }
            for &(column, layout) in &checked {
                check_values(layout, self.image.column_bytes(archetype, chunk, column))?;
            }
        }
        Ok(spilled)
    }

    /// # Safety
    ///
    /// `data` is a chunk of the pool that nothing else uses.
    unsafe fn copy(
        &self,
        chunk: &ImageChunk,
        data: NonNull<u8>,
        spilled: &mut Vec<SpilledBuffer>,
    ) -> Result<(), Damage> {
        let fixer = self.fixer;
        let columns = &fixer.archetype.columns;
        let source = |column| self.image.column_bytes(fixer.archetype, chunk, column);
        let whole = self.image.whole_chunk(chunk);
        // SAFETY: the caller's promise, and either arm initialises all of it.
        let bytes = unsafe {
            match whole {
                Some(whole) => whole.as_ptr().copy_to_nonoverlapping(data.as_ptr(), CHUNK_BYTES),
                None => data.write_bytes(0, CHUNK_BYTES),
            }
            std::slice::from_raw_parts_mut(data.as_ptr(), CHUNK_BYTES)
        };
        if whole.is_none() {
            for (column, place) in columns.iter().enumerate() {
                bytes[place.offset..][..chunk.rows * place.stride].copy_from_slice(source(column));
            }
        }
        for (column, layout) in fixer.archetype.columns_of(Kind::Plain) {
            fixer.column(layout, &mut bytes[columns[column].offset..][..chunk.rows * layout.size()])?;
        }
        for (column, layout) in fixer.archetype.layouts.iter().enumerate() {
            let Some(shape) = layout.buffer_shape() else { continue };
            for (row, stored) in source(column).chunks_exact(shape.size()).enumerate() {
                let offset = columns[column].offset + row * shape.size();
                let elements = self.image.buffer_elements(layout, stored)?;
                if elements.len() <= shape.inline_capacity() * layout.size() {
                    fixer.column(layout, &mut bytes[offset + shape.align()..][..elements.len()])?;
                    continue;
                }
                let mut elements = elements.to_vec();
                fixer.column(layout, &mut elements)?;
                // A length and a capacity of zero make an empty buffer.
                bytes[offset..offset + 8].fill(0);
                spilled.push(SpilledBuffer { chunk: chunk.ordinal, offset, column, elements });
            }
        }
        Ok(())
    }
}
