//! [`Image`]: a section's file, whose metadata is known to be consistent and to fit the file.
//!
//! Nothing here reads a chunk unless asked to, so opening an image takes time in proportion to its metadata.

mod archetype;
mod contents;
mod path_index;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use subscene_schema::blob::{BlobType, SharedBytes};
pub use subscene_schema::image::FormatError as Damage;
use subscene_schema::image::{
    Alias, BlobRecord, CHUNK_BYTES, Hash, Head, INDEX_PAGE, Metadata, Part, PathTable, Region, SectionEntry,
    SortedPaths, require,
};
use subscene_schema::{Kind, Layout, PrefabId, Type};

use archetype::Room;
pub use archetype::{ImageArchetype, ImageChunk};
pub use contents::Contents;

pub struct Image {
    bytes: SharedBytes,
    format: u32,
    /// How many entity indices it takes.
    index_span: u32,
    /// Where the metadata ends.
    head_len: usize,
    front: Hashed,
    paths: Hashed,
    /// What `paths` covers. Out of a compressed pack, it is not part of `bytes`.
    path_bytes: SharedBytes,
    chunks: Hashed,
    /// Private, so that no other module can undo what `open` has checked. Storage relies on that.
    archetypes: Vec<ImageArchetype>,
    /// With their types.
    pub blobs: Vec<(BlobRecord, Arc<BlobType>)>,
    /// Each one's path, and its root's index.
    pub templates: Vec<(String, u32)>,
    pub aliases: Vec<Alias>,
    /// The same by id, once one has been asked for.
    template_roots: OnceLock<HashMap<PrefabId, u32>>,
    spill: SharedBytes,
    /// For each page of indices, its archetype and chunk. Only live link asks for it.
    pages: OnceLock<Vec<(usize, usize)>>,
}

/// An image's paths, and the padding after them, where its own bytes have only zeroes.
pub struct LatePaths {
    pub start: usize,
    pub bytes: SharedBytes,
}

/// Bytes that are within the file, and the hash that they should have.
struct Hashed {
    range: Range<usize>,
    hash: Hash,
    /// Whether they have it, once that has been asked.
    is_intact: OnceLock<bool>,
}

/// One entity of an image.
#[derive(Clone, Copy)]
pub struct ImageRow {
    pub archetype: usize,
    pub chunk: ImageChunk,
    pub row: usize,
}

impl ImageRow {
    pub fn index(&self) -> u32 {
        self.chunk.first_index + self.row as u32
    }

    /// The entity so many rows further on in its chunk.
    pub fn later(&self, rows: usize) -> Self {
        Self { row: self.row + rows, ..*self }
    }
}

impl Hashed {
    fn new(place: Range<u64>, part: Part, file: &[u8]) -> Result<Self, Damage> {
        require(place.end <= file.len() as u64, "a part of it is out of range")?;
        Ok(Self { range: place.start as usize..place.end as usize, hash: part.hash, is_intact: OnceLock::new() })
    }

    /// `own` is the bytes that it covers.
    fn is_intact(&self, own: &[u8]) -> bool {
        *self.is_intact.get_or_init(|| blake3::hash(own) == self.hash)
    }

    fn region(&self, file: &SharedBytes, region: Region) -> Result<SharedBytes, Damage> {
        let whole = file.slice(self.range.start as u64, self.range.len() as u64);
        let part = whole.and_then(|whole| whole.slice(region.start, region.len));
        part.ok_or_else(|| Damage::new("a part of it is out of range"))
    }
}

fn layouts_of(metadata: &Metadata) -> Result<Vec<Arc<Layout>>, Damage> {
    require(metadata.layouts.is_sorted_by(|a, b| a.name < b.name), "its components are out of order")?;
    let mut layouts = Vec::new();
    for record in &metadata.layouts {
        let layout = record.to_layout();
        layouts.push(layout.map_err(|error| Damage::new(format!("the component `{}`: {error}", record.name)))?.into());
    }
    Ok(layouts)
}

fn blobs_of(metadata: &Metadata) -> Result<Vec<(BlobRecord, Arc<BlobType>)>, Damage> {
    let mut types = Vec::new();
    for parts in &metadata.blob_types {
        let ty = Type::from_parts(parts).and_then(BlobType::new);
        types.push(ty.map_err(|error| Damage::new(format!("a blob's type: {error}")))?);
    }
    let mut blobs = Vec::with_capacity(metadata.blobs.len());
    for record in &metadata.blobs {
        let ty = types.get(record.ty as usize).ok_or_else(|| Damage::new("a blob has no type"))?;
        blobs.push((record.clone(), ty.clone()));
    }
    Ok(blobs)
}

impl Image {
    pub fn open(bytes: SharedBytes, late_paths: Option<LatePaths>, entry: &SectionEntry) -> Result<Self, Damage> {
        let Head { version, checksum, len, metadata, places } = Head::open(&bytes)?;
        require(checksum == entry.image && version == entry.format, "it is not the image that the manifest names")?;
        require(bytes.len() as u64 == entry.bytes, "its size is not the one in the manifest")?;
        let front = Hashed::new(places.front, metadata.front, &bytes)?;
        let paths = Hashed::new(places.paths, metadata.paths, &bytes)?;
        let chunks = Hashed::new(places.chunks, metadata.chunks, &bytes)?;
        require(chunks.range.end == bytes.len(), "it is longer than its parts")?;
        let path_bytes = match late_paths {
            Some(late) if (late.start, late.start + late.bytes.len()) != (paths.range.start, chunks.range.start) => {
                None
            }
            Some(late) => late.bytes.slice(0, metadata.paths.len),
            None => bytes.slice(paths.range.start as u64, metadata.paths.len),
        };
        let path_bytes = path_bytes.ok_or_else(|| Damage::new("its paths are not where its pack says"))?;

        // Before the chunks are listed. A packed one may take no bytes, so only the manifest bounds their number.
        let groups = metadata.archetypes.iter().flat_map(|archetype| &archetype.groups);
        let entities: u64 = groups.map(|entities| u64::from(*entities)).sum();
        require(entities == u64::from(entry.entities), "its entities are not those in the manifest")?;

        let layouts = layouts_of(&metadata)?;
        let blobs = blobs_of(&metadata)?;
        let packed = (version > 1).then(|| front.range.clone());
        let mut room = Room { packed, whole: chunks.range.clone(), next_index: 0 };
        let mut archetypes = Vec::with_capacity(metadata.archetypes.len());
        for record in metadata.archetypes {
            archetypes.push(ImageArchetype::new(record, &layouts, &mut room)?);
        }
        let index_span = room.next_index;
        require(index_span == entry.index_span, "its entities are not those in the manifest")?;
        require(metadata.templates.iter().all(|(_, root)| *root < index_span), "a template is out of range")?;

        Ok(Self {
            spill: front.region(&bytes, metadata.spill)?,
            bytes,
            format: version,
            index_span,
            head_len: len,
            front,
            paths,
            path_bytes,
            chunks,
            archetypes,
            blobs,
            templates: metadata.templates,
            aliases: metadata.aliases,
            template_roots: OnceLock::new(),
            pages: OnceLock::new(),
        })
    }

    pub fn archetypes(&self) -> &[ImageArchetype] {
        &self.archetypes
    }

    /// Where its front and its paths start.
    pub fn part_starts(&self) -> [usize; 2] {
        [self.front.range.start, self.paths.range.start]
    }

    /// The whole file, though it may have zeroes for its paths.
    pub fn bytes(&self) -> &SharedBytes {
        &self.bytes
    }

    /// The index of a template's root.
    pub fn template(&self, id: PrefabId) -> Option<u32> {
        let by_id = || self.templates.iter().map(|(path, root)| (PrefabId::of(path), *root)).collect();
        self.template_roots.get_or_init(by_id).get(&id).copied()
    }

    pub fn index_span(&self) -> u32 {
        self.index_span
    }

    pub fn format(&self) -> u32 {
        self.format
    }

    /// Checks every byte that the metadata's own checksum does not cover.
    pub fn verify(&self) -> Result<(), Damage> {
        // In format 1, the other parts lie within the front.
        let parts: &[_] = if self.format == 1 { &[&self.front] } else { &[&self.front, &self.paths, &self.chunks] };
        let mut end = self.head_len;
        for part in parts {
            require(self.bytes[end..part.range.start].iter().all(|byte| *byte == 0), "its padding is not zero")?;
            let own = if std::ptr::eq(*part, &self.paths) { &self.path_bytes } else { &self.bytes[part.range.clone()] };
            require(part.is_intact(own), "its contents have the wrong checksum")?;
            end = part.range.end;
        }
        Ok(())
    }

    /// The entity with this index, if there is one.
    #[inline]
    pub fn row_at(&self, index: u32) -> Option<ImageRow> {
        let pages = self.pages.get_or_init(|| self.list_pages());
        let &(archetype, ordinal) = pages.get((index / INDEX_PAGE) as usize)?;
        let chunk = self.archetypes[archetype].chunks[ordinal];
        let row = (index - chunk.first_index) as usize;
        (row < chunk.rows).then_some(ImageRow { archetype, chunk, row })
    }

    fn list_pages(&self) -> Vec<(usize, usize)> {
        let mut pages = Vec::new();
        for (archetype, stored) in self.archetypes.iter().enumerate() {
            for chunk in &stored.chunks {
                pages.extend(std::iter::repeat_n((archetype, chunk.ordinal), chunk.rows.div_ceil(INDEX_PAGE as usize)));
            }
        }
        pages
    }

    /// The unchecked values of a plain component, for so many rows of one chunk.
    #[inline]
    pub fn plain_values(&self, first: &ImageRow, column: usize, rows: usize) -> &[u8] {
        let archetype = &self.archetypes[first.archetype];
        let stride = archetype.columns[column].stride;
        &self.column_bytes(archetype, &first.chunk, column)[first.row * stride..][..rows * stride]
    }

    /// An archetype's entities, in order of index.
    pub fn rows(&self, archetype: usize) -> impl Iterator<Item = ImageRow> {
        let chunks = self.archetypes[archetype].chunks.iter();
        chunks.flat_map(move |&chunk| (0..chunk.rows).map(move |row| ImageRow { archetype, chunk, row }))
    }

    /// The unchecked bytes of one of an entity's values, or of a buffer's elements, and whether it is switched on.
    pub fn stored(&self, at: &ImageRow, column: usize) -> Result<(&[u8], bool), Damage> {
        let archetype = &self.archetypes[at.archetype];
        let layout = &archetype.layouts[column];
        let stride = archetype.columns[column].stride;
        let in_chunk = &self.column_bytes(archetype, &at.chunk, column)[at.row * stride..][..stride];
        let bytes = match layout.kind() {
            Kind::Shared | Kind::Chunk => archetype.uniform_value(&at.chunk, column),
            Kind::Buffer { .. } => self.buffer_elements(layout, in_chunk)?,
            _ => in_chunk,
        };
        Ok((bytes, archetype.is_enabled(&at.chunk, column, at.row)))
    }

    /// Some of the front.
    pub fn region(&self, region: Region) -> Result<SharedBytes, Damage> {
        self.front.region(&self.bytes, region)
    }

    /// All of a chunk, unless it is packed.
    #[inline]
    pub fn whole_chunk(&self, chunk: &ImageChunk) -> Option<&[u8; CHUNK_BYTES]> {
        if chunk.is_packed { None } else { self.bytes[chunk.position..].first_chunk() }
    }

    /// The unchecked bytes of a column's used rows.
    #[inline]
    pub fn column_bytes(&self, archetype: &ImageArchetype, chunk: &ImageChunk, column: usize) -> &[u8] {
        let column = &archetype.columns[column];
        if column.stride == 0 {
            return &[];
        }
        let offset = if chunk.is_packed { chunk.rows * column.preceding } else { column.offset };
        &self.bytes[chunk.position + offset..][..chunk.rows * column.stride]
    }

    /// The elements of the stored buffer that `stored` starts with.
    pub fn buffer_elements<'a>(&'a self, layout: &Layout, stored: &'a [u8]) -> Result<&'a [u8], Damage> {
        self.try_buffer_elements(layout, stored)
            .ok_or_else(|| Damage::new(format!("a `{}` buffer is out of range", layout.name())))
    }

    fn try_buffer_elements<'a>(&'a self, layout: &Layout, stored: &'a [u8]) -> Option<&'a [u8]> {
        let shape = layout.buffer_shape()?;
        let [len, heap_capacity]: [u32; 2] = bytemuck::pod_read_unaligned(&stored[..8]);
        // In a world, a capacity means that a heap pointer follows. An image must never pass for that.
        if heap_capacity != 0 {
            return None;
        }
        let inline = &stored[shape.align()..shape.size()];
        let size = (len as usize).checked_mul(layout.size())?;
        if len as usize <= shape.inline_capacity() {
            return inline.get(..size);
        }
        let offset: u64 = bytemuck::pod_read_unaligned(&inline[..8]);
        self.spill.get(usize::try_from(offset).ok()?..)?.get(..size)
    }

    /// The bytes of the path table, which are checked at their first use.
    fn path_bytes(&self) -> Option<&[u8]> {
        self.paths.is_intact(&self.path_bytes).then_some(&self.path_bytes)
    }

    /// The path table, as format 1 has it.
    fn sorted_paths(&self) -> Option<SortedPaths<'_>> {
        SortedPaths::new(self.path_bytes()?)
    }

    /// The path table. The order of its nodes, and how they are named, depend on the format.
    pub fn paths(&self) -> Result<PathTable<'_>, Damage> {
        let table = match self.format {
            1 => self.sorted_paths().map(|sorted| sorted.table),
            _ => self.path_bytes().and_then(PathTable::new),
        };
        table.ok_or_else(|| Damage::new("its object paths have the wrong checksum"))
    }
}
