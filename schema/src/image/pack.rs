//! A pack's header and index, as `docs/pack-format.md` specifies them.

use std::ops::Range;

use bincode::{Decode, Encode};

use super::record::record;
use super::{Filter, FormatError, Hash, Manifest, Sealed, decode, hex, require};

/// The latest version of the format.
pub const VERSION: u32 = 1;
pub const MAGIC: &[u8; 8] = b"SUBSCPAK";
/// The room that the header has, so that nothing moves when its numbers grow.
pub const HEAD_BYTES: u64 = 128;
/// The most that an index unpacks to.
pub const MOST_INDEX_BYTES: u64 = 32 << 20;
/// The most that a compressed block unpacks to.
pub const MOST_BLOCK_BYTES: u64 = 4 << 20;
/// Reading a span unpacks all of its block, so this bounds how often that can be asked for.
pub const MOST_SPANS_IN_BLOCK: usize = 256;

/// The most that [`PackedFile::earlier`] may be, for a file of this size. It is unpacked whole.
pub fn most_earlier_bytes(file_bytes: u64) -> u64 {
    file_bytes.saturating_mul(4).saturating_add(64 << 10)
}

/// The first half of a hash, which is what names a file.
pub type ShortHash = [u8; 16];

/// What a pack of this size may unpack to, unless the game says otherwise.
pub fn usual_limit(pack_bytes: u64) -> u64 {
    pack_bytes.saturating_mul(256).saturating_add(1 << 30)
}

/// The path of a loose pack's part, from the folder that the pack is in.
pub fn part_file(hash: &ShortHash) -> String {
    format!("parts/{}.part", hex(hash))
}

pub fn short_hash(hash: &Hash) -> ShortHash {
    std::array::from_fn(|index| hash[index])
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Encode, Decode)]
pub enum Codec {
    #[default]
    Stored,
    Lz4,
    Zstd,
}

/// Bytes that are compressed together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Encode, Decode)]
pub struct Block {
    /// A position in [`Index::parts`]; with none, the block is in the pack's own file.
    pub part: Option<u32>,
    pub start: u64,
    pub len: u64,
    pub codec: Codec,
    pub unpacked_len: u64,
    pub checksum: [u8; 8],
}

impl Block {
    pub fn checksum_of(stored: &[u8]) -> [u8; 8] {
        let hash = blake3::hash(stored);
        std::array::from_fn(|index| hash.as_bytes()[index])
    }
}

/// A file of an output folder. It is only a hash, so it cannot lead anywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub enum FileId {
    Image(ShortHash),
    Blob(ShortHash),
}

impl FileId {
    pub fn image(checksum: &Hash) -> Self {
        Self::Image(short_hash(checksum))
    }

    pub fn blob(hash: &Hash) -> Self {
        Self::Blob(short_hash(hash))
    }

    /// Its path in an output folder.
    pub fn path(&self) -> String {
        match self {
            Self::Image(hash) => format!("images/{}.image", hex(hash)),
            Self::Blob(hash) => format!("blobs/{}.blob", hex(hash)),
        }
    }
}

/// Some of a file.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub struct Span {
    /// A position in [`Index::blocks`]; with none, the bytes are zero.
    pub block: Option<u32>,
    /// Within what that unpacks to.
    pub start: u64,
    /// In the file. A filter may store it in less.
    pub len: u64,
    /// A position in [`Index::filters`].
    pub filter: Option<u32>,
    /// Where in [`PackedFile::earlier`] the bytes start that are then added to these, one by one.
    pub adds: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct PackedFile {
    pub id: FileId,
    /// The file is these, end to end.
    pub spans: Vec<Span>,
    /// A file of a layer below, which it has some bytes in common with.
    pub earlier: Option<FileId>,
    /// The positions of the spans that have an image's paths, if those are large. Many games never ask for them.
    pub paths: Option<Range<u32>>,
}

pub fn total_len(spans: &[Span]) -> u64 {
    spans.iter().map(|span| span.len).fold(0, u64::saturating_add)
}

/// Another pack or folder, which this pack was made against.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Base {
    /// What its file was called then. It is only for messages.
    pub name: String,
    /// Its [`Manifest::id`].
    pub id: ShortHash,
}

/// Where one of a scene's named assets is.
#[derive(Clone, Copy, Debug, PartialEq, Encode, Decode)]
pub struct AssetPlace {
    /// The hash of its entry, which starts with the asset's id.
    pub entry: ShortHash,
    pub section: u32,
}

record! {
    pub struct Index {
        /// Of the scenes that are not kept.
        pub manifest: Vec<u8>,
        /// What this is a patch for, and the scenes that it leaves as they are there.
        pub patches: Option<(Base, Vec<String>)>,
        /// The others whose files it uses.
        pub needs: Vec<Base>,
        pub parts: Vec<ShortHash>,
        pub blocks: Vec<Block>,
        pub filters: Vec<Filter>,
        pub files: Vec<PackedFile>,
        /// For each scene of the manifest.
        pub assets: Vec<Vec<AssetPlace>>,
    }
}

record! {
    pub struct PackHead {
        /// It ends the file.
        pub index: Block,
    }
}

fn fits(start: u64, len: u64, room: u64) -> bool {
    start.checked_add(len).is_some_and(|end| end <= room)
}

impl PackHead {
    pub fn to_bytes(&self) -> Vec<u8> {
        Sealed::seal_as(MAGIC, VERSION, self).0
    }

    pub fn open(file: &[u8]) -> Result<Self, FormatError> {
        let head: Self = decode(Sealed::open_up_to(MAGIC, VERSION, file)?.body)?;
        let Block { part, start, len, unpacked_len, .. } = head.index;
        require(part.is_none() && fits(start, len, file.len() as u64), "it is truncated")?;
        require(start + len == file.len() as u64, "it has bytes after its end")?;
        require(unpacked_len <= MOST_INDEX_BYTES, "its index is beyond the limit of 32 MiB")?;
        // A true index is mostly hashes, which do not compress.
        require(unpacked_len <= (1 << 20) + 64 * len, "its index unpacks to more than the limit of 64 times its size")?;
        Ok(head)
    }
}

impl Index {
    /// Checks that every position and size fits what it refers to. Only a part's length and an earlier file's are left to the reader.
    pub fn check(&self, pack_bytes: u64) -> Result<(), FormatError> {
        for block in &self.blocks {
            let is_there = match block.part {
                Some(part) => (part as usize) < self.parts.len(),
                None => fits(block.start, block.len, pack_bytes),
            };
            require(is_there, "a block is out of range")?;
            require(block.len <= block.unpacked_len, "a block is larger than what it holds")?;
            match block.codec {
                Codec::Stored => require(block.len == block.unpacked_len, "a block has two sizes")?,
                _ => require(block.unpacked_len <= MOST_BLOCK_BYTES, "a block is beyond the limit of 4 MiB")?,
            }
        }
        for PackedFile { spans, paths, .. } in &self.files {
            let are_there = |paths: &Range<u32>| spans.get(paths.start as usize..paths.end as usize).is_some();
            require(paths.as_ref().is_none_or(are_there), "a file's paths are out of range")?;
        }
        let sizes: Vec<_> = self.filters.iter().map(Filter::sizes).collect();
        let mut uses = vec![0; self.blocks.len()];
        let mut latest = 0;
        for (file, span) in self.files.iter().flat_map(|file| file.spans.iter().map(move |span| (file, span))) {
            let found = span.filter.map_or(Some([span.len; 2]), |filter| *sizes.get(filter as usize)?);
            let [_, stored_len] = found
                .filter(|[len, _]| *len == span.len)
                .ok_or_else(|| FormatError::new("a filter does not fit its span"))?;
            let Some(position) = span.block.map(|block| block as usize) else {
                require(file.earlier.is_some() && span.adds.is_some() && span.filter.is_none(), "a span has no bytes")?;
                continue;
            };
            let room = self.blocks.get(position).map(|block| block.unpacked_len);
            require(room.is_some_and(|room| fits(span.start, stored_len, room)), "a span is out of range")?;
            // Or one file could have its blocks unpacked again and again.
            require(std::mem::replace(&mut latest, position) <= position, "its spans are out of order")?;
            uses[position] += 1;
            require(uses[position] <= MOST_SPANS_IN_BLOCK, "a block has more than the limit of 256 spans")?;
        }
        Ok(())
    }

    /// The most that reading its blocks, or its files, or any one of its scenes unpacks.
    pub fn unpacked_bytes(&self, manifest: &Manifest) -> u64 {
        fn total(sizes: impl Iterator<Item = u64>) -> u64 {
            sizes.fold(0, u64::saturating_add)
        }
        let blocks = total(self.blocks.iter().map(|block| block.unpacked_len));
        let files = total(self.files.iter().map(|file| total_len(&file.spans)));
        let scenes = manifest.scenes.iter().map(|scene| total(scene.file_ids().map(|(_, bytes)| bytes)));
        scenes.fold(blocks.max(files), u64::max)
    }
}
