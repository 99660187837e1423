//! [`Image`]: a section's file, whose metadata is known to be consistent and to fit the file.
//!
//! Nothing here reads a chunk unless asked to, so opening an image takes time in proportion to its metadata.

use std::sync::{Arc, OnceLock};

use subscene_schema::blob::{BlobType, SharedBytes};
pub use subscene_schema::image::FormatError as Damage;
use subscene_schema::image::{
    ArchetypeRecord, BlobRecord, CHUNK_BYTES, Columns, Hash, Metadata, PathTable, Region, Sealed, SectionEntry,
    index_span,
};
use subscene_schema::{Kind, Layout, Type};

pub struct Image {
    bytes: SharedBytes,
    /// How many entity indices it takes.
    index_span: u32,
    /// Where the metadata ends, and where the payload starts.
    head: usize,
    payload: usize,
    /// Private, so that no other module can undo what `open` has checked. Storage relies on that.
    archetypes: Vec<ImageArchetype>,
    /// With their types.
    pub blobs: Vec<(BlobRecord, Arc<BlobType>)>,
    pub templates: Vec<(String, u32)>,
    spill: SharedBytes,
    paths: SharedBytes,
    paths_hash: Hash,
    paths_intact: OnceLock<bool>,
    payload_hash: Hash,
}

/// An archetype whose record has a value for each of its groups and chunks.
pub struct ImageArchetype {
    pub record: ArchetypeRecord,
    /// In order of name.
    pub layouts: Vec<Arc<Layout>>,
    /// Where each column starts in a chunk.
    pub offsets: Vec<usize>,
    pub capacity: usize,
    pub chunk_count: usize,
    /// Where its first chunk is in the file, and the index of that chunk's first entity.
    position: usize,
    first_index: u32,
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
}

fn require(holds: bool, cause: &str) -> Result<(), Damage> {
    if holds { Ok(()) } else { Err(Damage::new(cause)) }
}

impl ImageArchetype {
    fn new(
        record: ArchetypeRecord,
        layouts: &[Arc<Layout>],
        position: usize,
        first_index: u32,
        file_len: usize,
    ) -> Result<Self, Damage> {
        let listed: Option<Vec<_>> =
            record.components.iter().map(|index| layouts.get(*index as usize).cloned()).collect();
        let layouts = listed.filter(|_| record.components.is_sorted_by(|a, b| a < b));
        let layouts = layouts.ok_or_else(|| Damage::new("an archetype's components are not valid"))?;
        let fit = Columns::of(layouts.iter().map(|layout| &**layout));
        let Columns { capacity, offsets } = fit.ok_or_else(|| Damage::new("an archetype does not fit a chunk"))?;
        let chunks = record.groups.iter().map(|group| u64::from(group.entities).div_ceil(capacity as u64)).sum::<u64>();
        require(chunks <= (file_len.saturating_sub(position) / CHUNK_BYTES) as u64, "its chunks do not fit the file")?;

        let archetype =
            Self { record, layouts, offsets, capacity, chunk_count: chunks as usize, position, first_index };
        require(archetype.has_every_value(), "an archetype lacks some of its values")?;
        require(archetype.unused_rows_are_on(), "an unused row is off")?;
        Ok(archetype)
    }

    /// The size of one value of each component of this kind.
    fn size_of_all(&self, kind: Kind) -> u64 {
        self.columns_of(kind).map(|(layout, _)| layout.size() as u64).sum()
    }

    fn has_every_value(&self) -> bool {
        let ArchetypeRecord { groups, chunk_values, disabled, .. } = &self.record;
        let chunks = self.chunk_count as u64;
        let shared_size = self.size_of_all(Kind::Shared);
        groups.iter().all(|group| group.entities > 0 && group.shared_values.len() as u64 == shared_size)
            && chunk_values.len() as u64 == chunks * self.size_of_all(Kind::Chunk)
            && disabled.len() as u64 == chunks * self.words_per_chunk() as u64
    }

    /// Storage takes it for granted that an entity which moves into a free row starts switched on.
    fn unused_rows_are_on(&self) -> bool {
        if self.record.disabled.is_empty() {
            return true;
        }
        let words_per_column = self.capacity.div_ceil(64);
        for (chunk, words) in self.chunks().zip(self.record.disabled.chunks(self.words_per_chunk())) {
            for (index, bits) in words.iter().enumerate() {
                let rows_in_word = chunk.rows.saturating_sub(index % words_per_column * 64).min(64);
                if bits.unbounded_shr(rows_in_word as u32) != 0 {
                    return false;
                }
            }
        }
        true
    }

    pub fn words_per_chunk(&self) -> usize {
        self.layouts.iter().filter(|layout| layout.is_enableable()).count() * self.capacity.div_ceil(64)
    }

    /// The layouts of one kind, with their offsets.
    pub fn columns_of(&self, kind: Kind) -> impl Iterator<Item = (&Arc<Layout>, usize)> {
        self.layouts.iter().zip(self.offsets.iter().copied()).filter(move |(layout, _)| layout.kind() == kind)
    }

    pub fn chunks(&self) -> impl Iterator<Item = ImageChunk> {
        let rows_of = |(group, record): (usize, &subscene_schema::image::GroupRecord)| {
            let entities = record.entities as usize;
            let capacity = self.capacity;
            (0..entities).step_by(capacity).map(move |done| (group, capacity.min(entities - done)))
        };
        let all = self.record.groups.iter().enumerate().flat_map(rows_of).enumerate();
        all.scan(self.first_index, |next, (ordinal, (group, rows))| {
            let first_index = std::mem::replace(next, next.saturating_add(index_span(rows)));
            Some(ImageChunk { ordinal, group, position: self.position + ordinal * CHUNK_BYTES, first_index, rows })
        })
    }
}

impl Image {
    pub fn open(bytes: SharedBytes, entry: &SectionEntry) -> Result<Self, Damage> {
        let Sealed { record: metadata, checksum, len } = Sealed::<Metadata>::open(Metadata::MAGIC, &bytes)?;
        require(checksum == entry.image, "it is not the image that the manifest names")?;
        require(bytes.len() as u64 == entry.bytes, "its size is not the one in the manifest")?;
        let payload = len.next_multiple_of(CHUNK_BYTES);

        require(metadata.layouts.is_sorted_by(|a, b| a.name < b.name), "its components are out of order")?;
        let layouts = metadata.layouts.iter().map(|record| {
            record
                .to_layout()
                .map(Arc::new)
                .map_err(|error| Damage::new(format!("the component `{}`: {error}", record.name)))
        });
        let layouts = layouts.collect::<Result<Vec<_>, _>>()?;

        let mut archetypes = Vec::new();
        let mut position = payload;
        let mut span = 0;
        let mut entities = 0;
        for record in metadata.archetypes {
            entities += record.groups.iter().map(|group| u64::from(group.entities)).sum::<u64>();
            let archetype = ImageArchetype::new(record, &layouts, position, span, bytes.len())?;
            position += archetype.chunk_count * CHUNK_BYTES;
            span =
                archetype.chunks().last().map_or(span, |last| last.first_index.saturating_add(index_span(last.rows)));
            archetypes.push(archetype);
        }
        require(
            (span, entities) == (entry.index_span, entry.entities.into()),
            "its entities are not those in the manifest",
        )?;
        require(metadata.templates.iter().all(|(_, root)| *root < span), "a template is out of range")?;

        let blob_type = |parts: &Vec<_>| {
            Type::from_parts(parts)
                .and_then(BlobType::new)
                .map_err(|error| Damage::new(format!("a blob's type: {error}")))
        };
        let blob_types = metadata.blob_types.iter().map(blob_type).collect::<Result<Vec<_>, _>>()?;
        let typed = |record: BlobRecord| blob_types.get(record.ty as usize).cloned().map(|ty| (record, ty));
        let blobs = metadata
            .blobs
            .into_iter()
            .map(typed)
            .collect::<Option<_>>()
            .ok_or_else(|| Damage::new("a blob has no type"))?;

        let region = |region| payload_region(&bytes, payload, region);
        Ok(Self {
            spill: region(metadata.spill)?,
            paths: region(metadata.paths)?,
            bytes,
            index_span: span,
            head: len,
            payload,
            archetypes,
            blobs,
            templates: metadata.templates,
            paths_hash: metadata.paths_hash,
            paths_intact: OnceLock::new(),
            payload_hash: metadata.payload_hash,
        })
    }

    pub fn archetypes(&self) -> &[ImageArchetype] {
        &self.archetypes
    }

    pub fn index_span(&self) -> u32 {
        self.index_span
    }

    /// Checks every byte that the metadata's own checksum does not cover.
    pub fn verify(&self) -> Result<(), Damage> {
        require(self.bytes[self.head..self.payload].iter().all(|byte| *byte == 0), "its padding is not zero")?;
        require(blake3::hash(&self.bytes[self.payload..]) == self.payload_hash, "its contents have the wrong checksum")
    }

    /// Whether the two can differ only in their chunks' bytes and their blobs, so that a row of one is that row of the other.
    pub fn has_same_shape(&self, other: &Self) -> bool {
        let is_same_layout = |(a, b): (&Arc<Layout>, &Arc<Layout>)| a.name() == b.name() && a.matches(b).is_ok();
        let is_same = |(a, b): (&ImageArchetype, &ImageArchetype)| {
            a.record == b.record && a.layouts.iter().zip(&b.layouts).all(is_same_layout)
        };
        (self.payload, self.paths_hash, self.archetypes.len())
            == (other.payload, other.paths_hash, other.archetypes.len())
            && *self.spill == *other.spill
            && self.archetypes.iter().zip(&other.archetypes).all(is_same)
    }

    /// An archetype's entities, in order of index.
    pub fn rows(&self, archetype: usize) -> impl Iterator<Item = ImageRow> {
        self.archetypes[archetype]
            .chunks()
            .flat_map(move |chunk| (0..chunk.rows).map(move |row| ImageRow { archetype, chunk, row }))
    }

    /// The unchecked bytes of one of an entity's values, or of a buffer's elements, and whether it is switched on.
    pub fn stored(&self, at: &ImageRow, column: usize) -> Result<(&[u8], bool), Damage> {
        let archetype = &self.archetypes[at.archetype];
        let record = &archetype.record;
        let layout = &archetype.layouts[column];
        let earlier = &archetype.layouts[..column];
        let size_of_kind = |layouts: &[Arc<Layout>]| {
            layouts.iter().filter(|other| other.kind() == layout.kind()).map(|other| other.size()).sum::<usize>()
        };
        let in_chunk = || &self.chunk_bytes(&at.chunk)[archetype.offsets[column] + at.row * layout.stored().0..];
        let bytes = match layout.kind() {
            Kind::Shared => &record.groups[at.chunk.group].shared_values[size_of_kind(earlier)..][..layout.size()],
            Kind::Chunk => {
                &record.chunk_values[at.chunk.ordinal * size_of_kind(&archetype.layouts) + size_of_kind(earlier)..]
                    [..layout.size()]
            }
            Kind::Buffer { .. } => self.buffer_elements(layout, in_chunk())?,
            _ => &in_chunk()[..layout.size()],
        };
        let is_off = layout.is_enableable() && {
            let switch = earlier.iter().filter(|other| other.is_enableable()).count();
            let word =
                at.chunk.ordinal * archetype.words_per_chunk() + switch * archetype.capacity.div_ceil(64) + at.row / 64;
            record.disabled[word] >> (at.row % 64) & 1 == 1
        };
        Ok((bytes, !is_off))
    }

    pub fn region(&self, region: Region) -> Result<SharedBytes, Damage> {
        payload_region(&self.bytes, self.payload, region)
    }

    #[inline]
    pub fn chunk_bytes(&self, chunk: &ImageChunk) -> &[u8] {
        &self.bytes[chunk.position..][..CHUNK_BYTES]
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

    /// The path table, which is checked at its first use.
    pub fn paths(&self) -> Result<PathTable<'_>, Damage> {
        let intact = *self.paths_intact.get_or_init(|| blake3::hash(&self.paths) == self.paths_hash);
        PathTable::new(&self.paths)
            .filter(|_| intact)
            .ok_or_else(|| Damage::new("its object paths have the wrong checksum"))
    }
}

fn payload_region(bytes: &SharedBytes, payload: usize, region: Region) -> Result<SharedBytes, Damage> {
    bytes
        .slice(region.start.saturating_add(payload as u64), region.len)
        .ok_or_else(|| Damage::new("a part of it is out of range"))
}
