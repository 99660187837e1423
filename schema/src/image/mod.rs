//! The baked formats, as `docs/image-format.md` specifies them. Only Subscene's own crates use this module.

mod aliases;
mod columns;
mod container;
mod filter;
mod format1;
mod grid;
mod links;
mod manifest;
mod metadata;
pub mod pack;
mod paths;
mod record;
pub mod save;

pub use aliases::Alias;
pub use columns::Columns;
pub use container::{FormatError, HEADER_BYTES, Hash, Sealed, decode, encode, hex, require};
pub use filter::{Filter, Run, Table, words_of};
pub use format1::SortedPaths;
pub use grid::Grid;
pub use links::{Links, Target};
pub use manifest::{LinksEntry, Manifest, SceneEntry, SectionEntry, blob_file, image_file};
pub use metadata::{ArchetypeRecord, BlobRecord, Head, LayoutRecord, Metadata, Part, Places, Region};
pub use paths::{PathNode, PathTable};

pub use crate::types::wire::TypePart;

/// The version of every baked format.
pub const FORMAT_VERSION: u32 = 2;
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
/// The file that a bake locks while it has an output folder.
pub const LOCK_FILE: &str = ".lock";
/// Where superseded files wait for games that still hold an old manifest.
pub const OLD_FOLDER: &str = ".old";
/// Where each live-linked game keeps a list of the scenes that it has open, and holds a shared lock on that list.
pub const LIVE_FOLDER: &str = ".live";
/// The extension of such a list. Each name in it ends with a zero byte.
pub const OPEN_SCENES_EXTENSION: &str = "open";

/// How many entity indices a chunk of `rows` entities takes.
pub fn index_span(rows: usize) -> u32 {
    (rows as u32).next_multiple_of(INDEX_PAGE)
}

/// Whether a chunk whose rows take this many bytes is stored without its unused room. Loading then copies it.
pub fn is_packed(used_bytes: usize) -> bool {
    used_bytes <= CHUNK_BYTES / 2
}
