//! The baked formats, as `docs/image-format.md` specifies them. Only Subscene's own crates use this module.

mod columns;
mod container;
mod manifest;
mod metadata;
mod paths;

pub use columns::Columns;
pub use container::{FormatError, HEADER_BYTES, Hash, Sealed, decode, encode, hex};
pub use manifest::{Manifest, SceneEntry, SectionEntry, blob_file, image_file};
pub use metadata::{ArchetypeRecord, BlobRecord, GroupRecord, LayoutRecord, Metadata, Region};
pub use paths::{PathNode, PathTable};

pub use crate::types::wire::TypePart;

/// The version of every baked format.
pub const FORMAT_VERSION: u32 = 1;
/// The size of a chunk, and its alignment in an image.
pub const CHUNK_BYTES: usize = 16 * 1024;
/// The most entities in a chunk.
pub const MAX_CHUNK_ROWS: usize = 1024;
/// Each chunk's entity indices start at a multiple of this, so that finding an entity needs no table per entity.
pub const INDEX_PAGE: u32 = 128;
/// A blob of this size or more is a file of its own.
pub const LARGE_BLOB_BYTES: usize = 16 * 1024;
/// The manifest's name in an output folder.
pub const MANIFEST_FILE: &str = "subscene.manifest";
/// Where superseded files wait for games that still hold an old manifest.
pub const OLD_FOLDER: &str = ".old";

/// How many entity indices a chunk of `rows` entities takes.
pub fn index_span(rows: usize) -> u32 {
    (rows as u32).next_multiple_of(INDEX_PAGE)
}
