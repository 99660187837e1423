//! The manifest: which images and blobs make up an output folder right now.

use bincode::{Decode, Encode};

use super::{CHUNK_BYTES, FormatError, Hash, INDEX_PAGE, MAX_CHUNK_ROWS, Sealed, hex};

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct Manifest {
    /// In order of name.
    pub scenes: Vec<SceneEntry>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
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
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct SectionEntry {
    pub number: u32,
    /// The image's checksum, which names its file.
    pub image: Hash,
    pub bytes: u64,
    pub entities: u32,
    /// How many entity indices the section takes.
    pub index_span: u32,
    /// The least and greatest corner of what it holds, if anything in it has a place.
    pub bounds: Option<[[f32; 3]; 2]>,
}

/// An image's path in an output folder.
pub fn image_file(checksum: &Hash) -> String {
    format!("images/{}.image", hex(&checksum[..16]))
}

/// A large blob's path in an output folder.
pub fn blob_file(hash: &Hash) -> String {
    format!("blobs/{}.blob", hex(&hash[..16]))
}

impl SceneEntry {
    /// The paths of the files that the scene needs, with their sizes.
    pub fn files(&self) -> impl Iterator<Item = (String, u64)> {
        let images = self.sections.iter().map(|section| (image_file(&section.image), section.bytes));
        images.chain(self.large_blobs.iter().map(|(hash, bytes)| (blob_file(hash), *bytes)))
    }
}

impl Manifest {
    pub const MAGIC: &[u8; 8] = b"SUBSCMAN";

    pub fn to_bytes(&self) -> Vec<u8> {
        Sealed::seal(Self::MAGIC, self).0
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let Sealed { record: manifest, len, .. } = Sealed::<Self>::open(Self::MAGIC, bytes)?;
        let sound = |scene: &SceneEntry| {
            // An entity takes a page of indices at worst, and a page's chunk takes room in the image.
            let plausible = |section: &SectionEntry| {
                let pages = section.index_span / INDEX_PAGE;
                section.index_span.is_multiple_of(INDEX_PAGE)
                    && pages <= section.entities
                    && u64::from(section.index_span) <= section.bytes / (CHUNK_BYTES / MAX_CHUNK_ROWS) as u64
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
