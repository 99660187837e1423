//! [`Library`]: an output folder of `bake`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use subscene_schema::SceneId;
use subscene_schema::blob::{BlobData, BlobType, SharedBytes};
use subscene_schema::image::{
    HEADER_BYTES, MANIFEST_FILE, Manifest, OLD_FOLDER, Region, SceneEntry, SectionEntry, blob_file, image_file,
};

use super::LoadError;
use super::image::{Damage, Image};
use crate::storage::map_read_only;
use crate::{Aabb, World};

/// The scenes in an output folder, as its manifest named them when it was opened. Clones are cheap.
///
/// Loading maps the folder's files. For any bytes in them it gives an error or a memory-safe world, on one condition:
/// **nothing changes or truncates a file while it is mapped.** `bake` never does; it writes new, read-only files.
/// Where that cannot be promised, use [`from_storage`](Self::from_storage), which copies.
#[derive(Clone)]
pub struct Library {
    source: Source,
    manifest: Arc<Manifest>,
    /// The header of the latest manifest that was looked at, which live link may have refused.
    seen: Vec<u8>,
    strict: bool,
    verified: bool,
}

/// What the manifest says of one section.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SectionInfo {
    /// Its number.
    pub number: u32,
    /// How many entities it has.
    pub entities: u32,
    /// The size of its image.
    pub bytes: u64,
    /// The box around its entities' `WorldBounds`, or positions; `None` if nothing in it has a place.
    pub bounds: Option<Aabb>,
}

impl SectionInfo {
    pub(super) fn of(entry: &SectionEntry) -> Self {
        let bounds = entry.bounds.map(|[min, max]| Aabb { min: min.into(), max: max.into() });
        Self { number: entry.number, entities: entry.entities, bytes: entry.bytes, bounds }
    }
}

/// Somewhere to read an output folder's files from, such as an archive, an Android asset or a download.
pub trait Storage: Send + Sync + 'static {
    /// The whole of a file, by its `/`-separated path in the output folder.
    fn read(&self, path: &str) -> io::Result<Vec<u8>>;
}

impl<F: Fn(&str) -> io::Result<Vec<u8>> + Send + Sync + 'static> Storage for F {
    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        self(path)
    }
}

#[derive(Clone)]
enum Source {
    Folder(Arc<Path>),
    Custom(Arc<dyn Storage>),
}

impl Source {
    fn path(&self, name: &str) -> PathBuf {
        match self {
            Self::Folder(folder) => folder.join(name),
            Self::Custom(_) => name.into(),
        }
    }

    /// The start of the manifest, which differs whenever the rest does.
    fn read_header(&self) -> io::Result<Vec<u8>> {
        let mut header = Vec::with_capacity(HEADER_BYTES);
        match self {
            Self::Folder(folder) => {
                _ = File::open(folder.join(MANIFEST_FILE))?.take(HEADER_BYTES as u64).read_to_end(&mut header)?
            }
            Self::Custom(storage) => header.extend(storage.read(MANIFEST_FILE)?.into_iter().take(HEADER_BYTES)),
        }
        Ok(header)
    }

    /// The manifest, and its header.
    fn read_manifest(&self) -> Result<(Manifest, Vec<u8>), LoadError> {
        let (file, bytes) = match self {
            Self::Folder(folder) => (&**folder, std::fs::read(folder.join(MANIFEST_FILE))),
            Self::Custom(storage) => (Path::new("the storage"), storage.read(MANIFEST_FILE)),
        };
        let bytes = bytes.map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => LoadError::NotBaked(file.into()),
            _ => LoadError::Io { file: self.path(MANIFEST_FILE), cause: cause.into() },
        })?;
        let manifest =
            Manifest::from_bytes(&bytes).map_err(|error| LoadError::format(self.path(MANIFEST_FILE), error))?;
        Ok((manifest, bytes[..HEADER_BYTES].into()))
    }

    /// A file's bytes, and the file itself if they are mapped.
    fn open(&self, name: &str) -> io::Result<(SharedBytes, Option<File>)> {
        match self {
            Self::Folder(folder) => {
                let file = File::open(folder.join(name))?;
                Ok((SharedBytes::new(map_read_only(&file)?), Some(file)))
            }
            Self::Custom(storage) => Ok((SharedBytes::copy_of(&storage.read(name)?), None)),
        }
    }
}

impl Library {
    /// Reads a folder's manifest.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, LoadError> {
        Self::new(Source::Folder(folder.as_ref().into()))
    }

    /// Reads the manifest from `storage`. Loading then copies each file, and needs no file system.
    pub fn from_storage(storage: impl Storage) -> Result<Self, LoadError> {
        Self::new(Source::Custom(Arc::new(storage)))
    }

    fn new(source: Source) -> Result<Self, LoadError> {
        let (manifest, seen) = source.read_manifest()?;
        Ok(Self { manifest: manifest.into(), source, seen, strict: false, verified: false })
    }

    /// Makes loading refuse a component whose layout differs from the code's, rather than convert it. For release builds.
    #[must_use]
    pub fn strict(self) -> Self {
        Self { strict: true, ..self }
    }

    /// Makes loading check the hash of every byte that it uses, which means reading them all.
    #[must_use]
    pub fn verified(self) -> Self {
        Self { verified: true, ..self }
    }

    /// Loads every section into a world of its own, with every hash checked. Returns what is wrong.
    pub fn verify(&self) -> Vec<LoadError> {
        let library = self.clone().verified();
        let check = |scene: &SceneEntry| {
            let mut world = World::new();
            let opened = world.open_scene(&library, &scene.name, None);
            let mut cycle = |number| {
                opened
                    .clone()
                    .and_then(|opened| world.load_section(opened, number).and(world.unload_section(opened, number)))
            };
            scene.sections.iter().filter_map(|section| cycle(section.number).err()).collect::<Vec<_>>()
        };
        self.manifest.scenes.iter().flat_map(check).collect()
    }

    /// Whether `bake` has published since this was opened, or since [`World::live_link`] last looked. It reads a few bytes.
    pub fn has_changed(&self) -> bool {
        self.source.read_header().is_ok_and(|header| header != self.seen)
    }

    /// The library as it is now, if that differs. Whatever comes of it, the same change is not noticed twice.
    pub(super) fn successor(&mut self) -> Result<Option<Self>, LoadError> {
        let Some(header) = self.source.read_header().ok().filter(|header| *header != self.seen) else {
            return Ok(None);
        };
        self.seen = header;
        let (manifest, seen) = self.source.read_manifest()?;
        Ok(Some(Self { manifest: manifest.into(), seen, ..self.clone() }))
    }

    pub(super) fn has_same_source(&self, other: &Self) -> bool {
        match (&self.source, &other.source) {
            (Source::Folder(a), Source::Folder(b)) => a == b,
            (Source::Custom(a), Source::Custom(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    pub(super) fn is_strict(&self) -> bool {
        self.strict
    }

    /// A scene's sections, in order of number. No image is read.
    pub fn sections(&self, scene: &str) -> Result<impl Iterator<Item = SectionInfo> + use<'_>, LoadError> {
        Ok(self.scene(scene)?.sections.iter().map(SectionInfo::of))
    }

    /// The scenes' names, in order.
    pub fn scenes(&self) -> impl Iterator<Item = &str> {
        self.manifest.scenes.iter().map(|scene| scene.name.as_str())
    }

    /// The name of the scene that a `Scene("..")` field refers to.
    pub fn scene_name(&self, id: SceneId) -> Option<&str> {
        self.scenes().find(|name| SceneId::of(name) == id)
    }

    #[doc(hidden)]
    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    pub(super) fn scene(&self, name: &str) -> Result<&SceneEntry, LoadError> {
        self.manifest.scene(name).ok_or_else(|| LoadError::UnknownScene {
            name: name.into(),
            available: self.scenes().map(Into::into).collect(),
        })
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.source.path(name)
    }

    /// Opens a file, from among the superseded ones if a later bake has moved it there.
    fn map(&self, name: &str) -> Result<(SharedBytes, Option<File>), LoadError> {
        let missing = |cause: &io::Error| cause.kind() == io::ErrorKind::NotFound;
        let superseded =
            |cause| if missing(&cause) { self.source.open(&format!("{OLD_FOLDER}/{name}")) } else { Err(cause) };
        self.source.open(name).or_else(superseded).map_err(|cause| {
            if missing(&cause) && self.source.read_manifest().is_ok_and(|(now, _)| now != *self.manifest) {
                return LoadError::Outdated(self.path(name));
            }
            LoadError::Io { file: self.path(name), cause: cause.into() }
        })
    }

    pub(super) fn open_image(&self, section: &SectionEntry) -> Result<(Arc<Image>, Option<File>), LoadError> {
        let (bytes, file) = self.map(&image_file(&section.image))?;
        let image = Image::open(bytes, section)
            .and_then(|image| if self.verified { image.verify().map(|()| image) } else { Ok(image) });
        Ok((Arc::new(image.map_err(|error| self.damaged(section, error))?), file))
    }

    pub(super) fn damaged(&self, section: &SectionEntry, error: Damage) -> LoadError {
        LoadError::format(self.path(&image_file(&section.image)), error)
    }

    /// An image's blobs, each checked against its type.
    pub(super) fn open_blobs(&self, section: &SectionEntry, image: &Image) -> Result<Vec<Arc<BlobData>>, LoadError> {
        let open = |(record, ty): &(subscene_schema::image::BlobRecord, Arc<BlobType>)| {
            let file = || if record.start.is_some() { image_file(&section.image) } else { blob_file(&record.hash) };
            let damaged = |cause: String| LoadError::Damaged { file: self.path(&file()), cause };
            let bytes = match record.start {
                Some(start) => {
                    image.region(Region { start, len: record.len }).map_err(|error| damaged(error.to_string()))?
                }
                None => self.map(&file())?.0,
            };
            if bytes.len() as u64 != record.len {
                return Err(damaged("its size is not the one in the image".into()));
            }
            if self.verified && BlobType::hash_of(ty, &bytes) != record.hash {
                return Err(damaged("a blob has the wrong hash".into()));
            }
            BlobData::new(Arc::clone(ty), record.hash, bytes)
                .map(Arc::new)
                .map_err(|error| damaged(format!("in a blob, {error}")))
        };
        image.blobs.iter().map(open).collect()
    }
}

impl std::fmt::Debug for Library {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Library").field("scenes", &self.scenes().collect::<Vec<_>>()).finish_non_exhaustive()
    }
}
