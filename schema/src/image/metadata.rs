//! An image's metadata: everything about a section that is not in its chunks.

use bincode::{Decode, Encode};

use super::{Hash, TypePart};
use crate::{Kind, Layout, Type, TypeError};

#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct Metadata {
    /// In order of name.
    pub layouts: Vec<LayoutRecord>,
    /// Their chunks come first in the payload, in this order.
    pub archetypes: Vec<ArchetypeRecord>,
    pub blob_types: Vec<Vec<TypePart>>,
    /// In order of hash.
    pub blobs: Vec<BlobRecord>,
    /// Each template's path, and the index of its root.
    pub templates: Vec<(String, u32)>,
    /// The elements of buffers that exceed their inline capacity.
    pub spill: Region,
    pub paths: Region,
    pub paths_hash: Hash,
    pub payload_hash: Hash,
}

impl Metadata {
    pub const MAGIC: &[u8; 8] = b"SUBSCIMG";
}

/// Part of the payload, which starts at the first multiple of the chunk size after the metadata.
#[derive(Clone, Copy, Debug, Default, Encode, Decode)]
pub struct Region {
    pub start: u64,
    pub len: u64,
}

#[derive(Clone, Debug, Encode, Decode)]
pub struct LayoutRecord {
    pub name: String,
    pub kind: u32,
    pub buffer_capacity: u32,
    pub enableable: bool,
    pub ty: Vec<TypePart>,
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct ArchetypeRecord {
    /// Positions in `layouts`, ascending.
    pub components: Vec<u32>,
    /// Whether the game is expected to write to these entities, so that copying them beats faulting them in.
    pub moves: bool,
    pub groups: Vec<GroupRecord>,
    /// For each chunk, for each chunk component, its value.
    pub chunk_values: Vec<u8>,
    /// For each chunk, for each enableable component, a bit per row of the capacity, in whole words; set means off.
    pub disabled: Vec<u64>,
}

/// Entities with the same shared values. They start a new chunk, and fill each before the next.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct GroupRecord {
    pub entities: u32,
    /// The value of each shared component.
    pub shared_values: Vec<u8>,
}

#[derive(Clone, Debug, Encode, Decode)]
pub struct BlobRecord {
    pub hash: Hash,
    /// A position in `blob_types`.
    pub ty: u32,
    pub len: u64,
    /// Where it is in the payload, unless it is a file of its own.
    pub start: Option<u64>,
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
