//! An image's metadata: everything about a section that is not in its chunks.

use std::ops::Range;

use bincode::{Decode, Encode};

use super::record::record;
use super::{Alias, CHUNK_BYTES, FormatError, Hash, Sealed, TypePart, decode, format1};
use crate::{Kind, Layout, Type, TypeError};

record! {
    pub struct Metadata {
        /// In order of name.
        pub layouts: Vec<LayoutRecord>,
        /// In the order of their chunks.
        pub archetypes: Vec<ArchetypeRecord>,
        pub blob_types: Vec<Vec<TypePart>>,
        /// In order of hash.
        pub blobs: Vec<BlobRecord>,
        /// Each template's path, and the index of its root.
        pub templates: Vec<(String, u32)>,
        /// The elements of buffers that exceed their inline capacity.
        pub spill: Region,
        /// The parts that follow the metadata. The front has the packed chunks, the spill and the small blobs.
        pub front: Part,
        pub paths: Part,
        pub chunks: Part,
        /// The former names in its layouts. Only `bake diff` reads them, as a game has its own types'.
        pub aliases: Vec<Alias>,
    }
}

/// Some of an image's front.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
pub struct Region {
    pub start: u64,
    pub len: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
pub struct Part {
    pub len: u64,
    pub hash: Hash,
}

record! {
    pub struct LayoutRecord {
        pub name: String,
        pub kind: u32,
        pub buffer_capacity: u32,
        pub enableable: bool,
        pub ty: Vec<TypePart>,
    }
}

record! {
    pub struct ArchetypeRecord {
        /// Positions in `layouts`, ascending.
        pub components: Vec<u32>,
        /// Whether the game is expected to write to these entities, so that copying them beats faulting them in.
        pub moves: bool,
        /// How many entities each group has. They share their shared values, start a new chunk, and fill each before the next.
        pub groups: Vec<u32>,
        /// For each group, for each shared component, its value.
        pub shared_values: Vec<u8>,
        /// For each chunk, for each chunk component, its value.
        pub chunk_values: Vec<u8>,
        /// For each chunk, for each enableable component, a bit per row of the capacity, in whole words; set means off.
        pub disabled: Vec<u64>,
    }
}

record! {
    pub struct BlobRecord {
        pub hash: Hash,
        /// A position in `blob_types`.
        pub ty: u32,
        pub len: u64,
        /// Where it is in the front, unless it is a file of its own.
        pub start: Option<u64>,
    }
}

/// Where an image's parts are in its file. Nothing says yet that they fit.
pub struct Places {
    pub front: Range<u64>,
    pub paths: Range<u64>,
    pub chunks: Range<u64>,
}

/// The start of an image of any version, as the latest has it.
pub struct Head {
    pub version: u32,
    pub checksum: Hash,
    /// Where the metadata ends.
    pub len: usize,
    pub metadata: Metadata,
    pub places: Places,
}

impl Metadata {
    pub const MAGIC: &[u8; 8] = b"SUBSCIMG";

    /// Where the parts go, after a header and metadata of this length.
    pub fn places(&self, head_len: usize) -> Places {
        let after = |end: u64, alignment: u64, part: Part| {
            let start = if part.len == 0 { Some(end) } else { end.checked_next_multiple_of(alignment) };
            let start = start.unwrap_or(u64::MAX);
            start..start.saturating_add(part.len)
        };
        let front = after(head_len as u64, 16, self.front);
        let paths = after(front.end, 16, self.paths);
        let chunks = after(paths.end, CHUNK_BYTES as u64, self.chunks);
        Places { front, paths, chunks }
    }
}

impl Head {
    pub fn open(file: &[u8]) -> Result<Self, FormatError> {
        let Sealed { version, body, checksum, len } = Sealed::open(Metadata::MAGIC, file)?;
        if version == 1 {
            let (metadata, places) = format1::metadata(body, len, file.len())?;
            return Ok(Self { version, checksum, len, metadata, places });
        }
        let metadata: Metadata = decode(body)?;
        Ok(Self { version, checksum, len, places: metadata.places(len), metadata })
    }
}

impl LayoutRecord {
    pub fn of(layout: &Layout) -> Self {
        let (kind, buffer_capacity) = match layout.kind() {
            Kind::Plain | Kind::Sparse => (0, 0),
            Kind::Buffer { capacity } => (1, capacity),
            Kind::Shared => (2, 0),
            Kind::Chunk => (3, 0),
        };
        let name = layout.name().into();
        let enableable = layout.is_enableable();
        Self { name, kind, buffer_capacity, enableable, ty: layout.ty().to_parts() }
    }

    pub fn to_layout(&self) -> Result<Layout, TypeError> {
        let kind = match self.kind {
            0 => Kind::Plain,
            1 => Kind::Buffer { capacity: self.buffer_capacity },
            2 => Kind::Shared,
            3 => Kind::Chunk,
            other => return Err(TypeError::new(format!("the kind {other} needs a newer version of Subscene"))),
        };
        Layout::new(&self.name, kind, self.enableable, Type::from_parts(&self.ty)?)
    }
}
