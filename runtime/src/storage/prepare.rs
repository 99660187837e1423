//! Checking an image's chunks, on any thread, so that a world can adopt them.
//!
//! Preparing checks every `bool`, enum, buffer and reference. Chunks that loading or the game will write are copied to
//! the pool, because copying a page costs less than faulting it in privately; so are packed chunks, which the file does not
//! hold whole. The rest stay in a copy-on-write mapping.

use std::ptr::NonNull;
use std::sync::Arc;

use subscene_schema::image::{CHUNK_BYTES, SectionEntry};
use subscene_schema::{Entity, Kind, Layout};

use super::{BakedFile, Pool, PrivateMapping};
use crate::image::{Damage, Image, ImageArchetype, ImageChunk};

/// Changes a column's values, which lie end to end. They are checked afterwards.
type Edit<'a> = Option<&'a dyn Fn(&Layout, &mut [u8])>;
/// From a reference as an image stores it to a handle.
type Resolve<'a> = &'a dyn Fn(Entity) -> Option<Entity>;

/// An image, and the very file that it was read from.
pub struct OpenImage {
    image: Arc<Image>,
    file: BakedFile,
}

impl OpenImage {
    pub fn new(file: BakedFile, entry: &SectionEntry) -> Result<Self, Damage> {
        Ok(Self { image: Arc::new(Image::open(file.bytes().clone(), entry)?), file })
    }

    pub fn image(&self) -> &Arc<Image> {
        &self.image
    }
}

/// Some archetypes of one image, checked and ready to adopt.
///
/// What [`Storage::adopt`](super::Storage::adopt) relies on holds by construction: every value in these archetypes is valid,
/// none is here twice, and `mapping` is a mapping of `image` that no other chunk points into.
pub struct PreparedSection {
    pub(super) image: Arc<Image>,
    pub(super) pool: Arc<Pool>,
    /// Made for the first chunk that can stay mapped.
    pub(super) mapping: Option<Arc<PrivateMapping>>,
    pub(super) archetypes: Vec<PreparedArchetype>,
    /// Until [`close_file`](Self::close_file).
    file: Option<BakedFile>,
}

pub(super) struct PreparedArchetype {
    /// Its position in the image.
    pub index: usize,
    /// By chunk; `None` for one that stays mapped, which is never a packed one.
    pub copies: Vec<Option<NonNull<u8>>>,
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

// SAFETY: `copies` points to plain bytes that this value alone owns.
unsafe impl Send for PreparedArchetype {}
// SAFETY: nothing reads or writes through `copies` with only `&self`.
unsafe impl Sync for PreparedArchetype {}

impl Drop for PreparedSection {
    fn drop(&mut self) {
        for chunk in self.archetypes.iter_mut().flat_map(|archetype| archetype.copies.drain(..)).flatten() {
            // SAFETY: each came from this pool, and `adopt` takes the chunks that it keeps out of the list.
            unsafe { self.pool.give_back(chunk) }
        }
    }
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
        return Err(Damage::new(format!("a `{}` has a `bool` or an enum out of range", layout.name())));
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
    pub fn new(OpenImage { image, file }: OpenImage, pool: &Arc<Pool>) -> Self {
        Self { image, pool: pool.clone(), mapping: None, archetypes: Vec::new(), file: Some(file) }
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

        let is_written = archetype.record.moves || edit.is_some() || archetype.layouts.iter().any(is_rewritten);
        if !is_written && self.mapping.is_none() && archetype.chunks.iter().any(|chunk| !chunk.is_packed) {
            self.mapping = self.file.as_ref().and_then(BakedFile::map_privately).map(Arc::new);
        }
        let checked: Vec<_> =
            archetype.columns_of(Kind::Plain).filter(|(_, layout)| layout.needs_validation()).collect();
        for chunk in &archetype.chunks {
            if is_written || chunk.is_packed || self.mapping.is_none() {
                self.copy_chunk(chunk, fixer)?;
                continue;
            }
            for &(column, layout) in &checked {
                check_values(layout, image.column_bytes(archetype, chunk, column))?;
            }
        }
        Ok(self)
    }

    /// Gives the latest archetype a copy of one of its chunks.
    fn copy_chunk(&mut self, chunk: &ImageChunk, fixer: Fixer<'_>) -> Result<(), Damage> {
        let prepared = self.archetypes.last_mut().expect("the archetype has been added");
        let columns = &fixer.archetype.columns;
        let source = |column| self.image.column_bytes(fixer.archetype, chunk, column);
        let whole = self.image.whole_chunk(chunk);
        let data = self.pool.take();
        prepared.copies[chunk.ordinal] = Some(data);
        // SAFETY: the pool's chunk is ours, and either arm initialises all of it.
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
                prepared.spilled.push(SpilledBuffer { chunk: chunk.ordinal, offset, column, elements });
            }
        }
        Ok(())
    }

    /// A process may have few files open, and thousands of sections may wait to be adopted.
    pub fn close_file(&mut self) {
        self.file = None;
    }

    pub fn image(&self) -> &Arc<Image> {
        &self.image
    }

    pub fn mapping(&self) -> Option<&Arc<PrivateMapping>> {
        self.mapping.as_ref()
    }

    /// The components of the prepared archetypes.
    pub fn layouts(&self) -> impl Iterator<Item = &Arc<Layout>> {
        self.archetypes.iter().flat_map(|prepared| &self.image.archetypes()[prepared.index].layouts)
    }

    /// The chunks that stay in the mapping, in the order of the file.
    pub(super) fn mapped_chunks(&self) -> impl Iterator<Item = &ImageChunk> {
        self.archetypes.iter().flat_map(|prepared| {
            let chunks = self.image.archetypes()[prepared.index].chunks.iter();
            chunks.filter(|chunk| prepared.copies[chunk.ordinal].is_none())
        })
    }

    /// Does the waiting that reading the mapped chunks would otherwise do.
    pub fn fault_in(&self) {
        let Some(mapping) = &self.mapping else { return };
        let positions: Vec<_> = self.mapped_chunks().map(|chunk| chunk.position).collect();
        for adjacent in positions.chunk_by(|a, b| a + CHUNK_BYTES == *b) {
            mapping.fault_in(adjacent[0], adjacent.len() * CHUNK_BYTES);
        }
    }
}
