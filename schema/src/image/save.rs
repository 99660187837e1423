//! A saved game, as `docs/save-format.md` specifies it.
//!
//! Entities are numbered from 1, by their place in [`Body::identities`]. An instance is known by its [`Scene::number`].

use bincode::{Decode, Encode};

use super::record::record;
use super::{FormatError, Grid, HEADER_BYTES, Hash, LayoutRecord, Sealed, TypePart, decode};
use crate::Entity;

pub const VERSION: u32 = 1;
pub const MAGIC: &[u8; 8] = b"SUBSCSAV";
const BODY_MAGIC: &[u8; 8] = b"SUBSCWLD";
pub const MOST_HEADER_BYTES: usize = 16 << 20;
pub const MOST_BYTES: usize = 512 << 20;
pub const MOST_ENTITIES: usize = 8_000_000;
pub const MOST_LAYOUTS: usize = 8192;
/// In all its layouts together, counting each element of an array and each variant of an enum.
pub const MOST_FIELDS: usize = 4_000_000;

/// The start of a blake3 hash.
pub type Mark = [u8; 8];
/// The bits of three floats.
pub type Position = [u32; 3];

/// What stands for an entity's number in a value. 0 is null.
pub fn numbered(number: u32) -> Entity {
    if number == 0 { Entity::NULL } else { Entity::new(number, 1) }
}

record! {
    pub struct Header {
        /// The game's own.
        pub data: Vec<u8>,
    }
}

record! {
    pub struct Body {
        /// The header's checksum.
        pub header: Hash,
        pub clock: Option<Clock>,
        pub layouts: Vec<LayoutRecord>,
        /// Components' names, and parts of paths.
        pub texts: Vec<String>,
        /// Sets of components, each as positions in `texts`.
        pub shapes: Vec<Vec<u32>>,
        pub scenes: Vec<Scene>,
        pub origins: Vec<Origin>,
        pub identities: Vec<Identity>,
        pub batches: Vec<Batch>,
        pub blob_types: Vec<Vec<TypePart>>,
        pub blobs: Vec<Blob>,
        /// The ids of the blobs that are to come from the library, each with its path if it is a named asset.
        pub borrowed: Vec<(u64, String)>,
        /// The entities that the game has moved to an instance's section, or out of every scene.
        pub moved: Vec<(u32, Option<(u64, u32)>)>,
        /// Each registered resource's name, and its RON unless the world had none.
        pub resources: Vec<(String, Option<String>)>,
        /// The highest number that an instance has had. A saved value may still name one that has been unloaded.
        pub latest_scene: u64,
    }
}

/// Times are in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
pub struct Clock {
    pub frame: u64,
    pub delta: u64,
    pub elapsed: u64,
    /// How far the fixed step is behind.
    pub lag: u64,
}

record! {
    /// An open instance.
    pub struct Scene {
        pub number: u64,
        pub name: String,
        /// A position, a scale and a rotation.
        pub placement: Option<[f32; 8]>,
        pub keeps_state: bool,
        pub wants_all: bool,
        pub grid: Option<Grid>,
        pub loaded: Vec<u32>,
        /// The sections that were on their way, each with its priority.
        pub loading: Vec<(u32, i32)>,
        /// The former paths that the scene declared already, which therefore say nothing of this save's paths.
        pub renames: Vec<Mark>,
    }
}

/// A section that objects were baked in.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Origin {
    pub scene: u64,
    pub section: u32,
    pub image: Hash,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Identity {
    Spawned,
    /// `origin` is a position in `origins`, and `index` is the entity's in that image.
    Baked {
        origin: u32,
        index: u32,
        name: Name,
        /// Whether it was baked with a `Parent`, which its `LocalTransform` is relative to.
        has_parent: bool,
    },
}

/// What an object is known by once its image has changed.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Name {
    Path(String),
    Likeness(Likeness),
    /// It has no name, and nothing tells it from another.
    Unknown,
}

/// An unnamed object, or something named below one. `below` and `rest` are positions in `texts`, and `shape` one in `shapes`.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Likeness {
    /// The path down to the first unnamed object.
    pub below: u32,
    pub position: [f32; 3],
    /// A hash of its whole transform, and of its path from `below` on without the numbers.
    pub pose: [u8; 4],
    pub shape: u32,
    /// A hash of its values, if another stood in the same place.
    pub content: Option<Mark>,
    /// What follows the unnamed object's path, as in `/Lid`.
    pub rest: u32,
}

record! {
    pub struct Batch {
        /// For what waits in an unloaded section: its instance and its number.
        pub parked_in: Option<(u64, u32)>,
        pub records: Vec<Record>,
    }
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Record {
    pub entity: u32,
    pub base: Base,
    pub changes: Vec<Change>,
}

/// What a record is a difference from.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Base {
    Baked,
    /// It has the others that its baked group listed.
    Destroyed(Vec<u32>),
    /// It is baked, and belongs to another section now.
    Visitor,
    /// The root of a copy: its template, and for each other entity of that, the copy's, or 0.
    Copy(u32, Vec<(u32, u32)>),
    /// The copy of this entity, in the last `Copy`.
    Member(u32),
    Nothing,
}

/// `layout` is a position in `layouts`, and `name` one in `texts`.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub enum Change {
    Removed {
        name: u32,
    },
    /// The fields' numbers, and their bytes end to end. A buffer is one field, 0.
    Set {
        layout: u32,
        fields: Vec<u16>,
        bytes: Vec<u8>,
        enabled: Option<bool>,
        is_added: bool,
    },
    Regrouped {
        joined: Vec<u32>,
        left: Vec<u32>,
    },
    Managed {
        name: u32,
        text: String,
        enabled: bool,
    },
}

record! {
    pub struct Blob {
        /// A position in `blob_types`.
        pub ty: u32,
        pub bytes: Vec<u8>,
    }
}

pub fn to_bytes(header: &Header, mut body: Body) -> Vec<u8> {
    let (mut file, checksum) = Sealed::seal_as(MAGIC, VERSION, header);
    body.header = checksum;
    file.extend(Sealed::seal_as(BODY_MAGIC, VERSION, &body).0);
    file
}

/// How many bytes the header takes, by what its first [`HEADER_BYTES`] claim.
pub fn header_len(start: &[u8]) -> u64 {
    let claimed = start.get(16..24).map_or(0, bytemuck::pod_read_unaligned::<u64>);
    // Its record has a few bytes besides the game's.
    HEADER_BYTES as u64 + claimed.min(MOST_HEADER_BYTES as u64 + 64)
}

pub fn read_header(file: &[u8]) -> Result<Header, FormatError> {
    decode(Sealed::open_up_to(MAGIC, VERSION, file)?.body)
}

pub fn from_bytes(file: &[u8]) -> Result<(Header, Body), FormatError> {
    let first = Sealed::open_up_to(MAGIC, VERSION, file)?;
    let second = Sealed::open_up_to(BODY_MAGIC, VERSION, &file[first.len..])?;
    let body: Body = decode(second.body)?;
    if first.len + second.len != file.len() || body.header != first.checksum {
        return Err(FormatError::new("its parts do not belong together"));
    }
    Ok((decode(first.body)?, body))
}
