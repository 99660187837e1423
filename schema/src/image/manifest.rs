//! The manifest: which images and blobs make up an output folder right now.

use super::pack::{FileId, ShortHash, short_hash};
use super::paths::NODE_BYTES;
use super::record::record;
use super::{FormatError, Grid, Hash, INDEX_PAGE, Sealed, decode, format1};

record! {
    pub struct Manifest {
        /// In order of name.
        pub scenes: Vec<SceneEntry>,
    }
}

record! {
    pub struct SceneEntry {
        pub name: String,
        /// In order of number.
        pub sections: Vec<SectionEntry>,
        /// The blobs that are files of their own, with their sizes, in order of hash.
        pub large_blobs: Vec<(Hash, u64)>,
        /// The size of the blobs inside the images.
        pub small_blob_bytes: u64,
        /// What the scene's blobs would take if every reference had a copy.
        pub referenced_blob_bytes: u64,
        pub grid: Option<Grid>,
    }
}

record! {
    pub struct SectionEntry, at least 32 bytes {
        pub number: u32,
        /// The image's checksum, which names its file.
        pub image: Hash,
        pub bytes: u64,
        pub entities: u32,
        /// How many entity indices the section takes.
        pub index_span: u32,
        /// The least and greatest corner of what it holds, if anything in it has a place.
        pub bounds: Option<[[f32; 3]; 2]>,
        /// The image's format version. A scene that fails to bake keeps its images, whatever the manifest's has become.
        pub format: u32,
        pub links: Option<LinksEntry>,
        /// Whether any of its objects has a `was`.
        pub has_former_paths: bool,
    }
}

record! {
    /// A section's part of its scene's links file.
    pub struct LinksEntry {
        /// The hash of the whole file, which names it.
        pub file: Hash,
        pub start: u64,
        pub len: u64,
        pub hash: Hash,
        /// How many entities of other sections it refers to.
        pub imports: u32,
    }
}

/// An image's path in an output folder.
pub fn image_file(checksum: &Hash) -> String {
    FileId::image(checksum).path()
}

/// The path of a large blob, or of a links file, in an output folder.
pub fn blob_file(hash: &Hash) -> String {
    FileId::blob(hash).path()
}

impl SectionEntry {
    /// Whether the two have the same entities at the same indices. What those refer to may differ.
    pub fn has_same_image(&self, other: &Self) -> bool {
        // Handles are set aside by what an entry says, be that true or not, so the checksum alone will not do.
        let claims = |entry: &Self| (entry.number, entry.image, entry.bytes, entry.entities, entry.index_span);
        claims(self) == claims(other) && self.format == other.format
    }
}

impl SceneEntry {
    /// The paths of the files that the scene needs, with their sizes.
    pub fn files(&self) -> impl Iterator<Item = (String, u64)> {
        self.file_ids().map(|(id, bytes)| (id.path(), bytes))
    }

    pub fn file_ids(&self) -> impl Iterator<Item = (FileId, u64)> {
        let images = self.sections.iter().map(|section| (FileId::image(&section.image), section.bytes));
        images.chain(self.links_file()).chain(self.large_blobs.iter().map(|(hash, bytes)| (FileId::blob(hash), *bytes)))
    }

    pub fn links_file(&self) -> Option<(FileId, u64)> {
        let last = self.sections.iter().rev().find_map(|section| section.links.as_ref())?;
        Some((FileId::blob(&last.file), last.start.saturating_add(last.len)))
    }
}

impl Manifest {
    pub const MAGIC: &[u8; 8] = b"SUBSCMAN";

    pub fn to_bytes(&self) -> Vec<u8> {
        Sealed::seal(Self::MAGIC, self).0
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let Sealed { version, body, len, .. } = Sealed::open(Self::MAGIC, bytes)?;
        let manifest: Self = if version == 1 { format1::manifest(body)? } else { decode(body)? };
        let sound = |scene: &SceneEntry| {
            // An entity takes a page of indices at worst, and takes room in the image for its path.
            let plausible = |section: &SectionEntry| {
                let pages = section.index_span / INDEX_PAGE;
                section.index_span.is_multiple_of(INDEX_PAGE)
                    && pages <= section.entities
                    && u64::from(section.entities) <= section.bytes / NODE_BYTES as u64
                    && section.number < u32::MAX
            };
            scene.sections.is_sorted_by(|a, b| a.number < b.number) && scene.sections.iter().all(plausible)
        };
        if len != bytes.len()
            || !manifest.scenes.is_sorted_by(|a, b| a.name < b.name)
            || !manifest.scenes.iter().all(sound)
        {
            return Err(FormatError::new("its entries are inconsistent"));
        }
        Ok(manifest)
    }

    /// What a patch knows its base by. It is made of the contents alone, so it is the same in a folder, in any pack, and in later versions.
    pub fn id(&self) -> ShortHash {
        let mut hasher = blake3::Hasher::new();
        for scene in &self.scenes {
            let links = |section: &SectionEntry| section.links.as_ref().map(|links| links.file);
            let sections: Vec<_> =
                scene.sections.iter().map(|section| (section.number, section.image, links(section))).collect();
            hasher.update(&super::encode(&(&scene.name, sections)));
        }
        short_hash(hasher.finalize().as_bytes())
    }

    pub fn scene(&self, name: &str) -> Option<&SceneEntry> {
        self.scenes.binary_search_by(|scene| scene.name.as_str().cmp(name)).ok().map(|index| &self.scenes[index])
    }

    /// The size of all the images and blobs.
    pub fn file_bytes(&self) -> u64 {
        let files: std::collections::BTreeMap<_, _> = self.scenes.iter().flat_map(SceneEntry::files).collect();
        files.into_values().fold(0, u64::saturating_add)
    }

    /// The bytes of blobs as stored, and the bytes that storing each only once has saved.
    pub fn blob_bytes(&self) -> (u64, u64) {
        let large: std::collections::BTreeMap<_, _> =
            self.scenes.iter().flat_map(|scene| scene.large_blobs.iter().copied()).collect();
        let small = self.scenes.iter().map(|scene| scene.small_blob_bytes);
        let stored = large.into_values().chain(small).fold(0, u64::saturating_add);
        let referenced = self.scenes.iter().map(|scene| scene.referenced_blob_bytes).fold(0, u64::saturating_add);
        (stored, referenced.saturating_sub(stored))
    }
}
