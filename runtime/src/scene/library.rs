//! [`Library`]: an output folder of `bake`.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use subscene_schema::SceneId;
use subscene_schema::blob::{BlobData, BlobType, SharedBytes, WeakBlob};
use subscene_schema::image::{
    BlobRecord, Hash, Manifest, OLD_FOLDER, Region, SceneEntry, SectionEntry, blob_file, image_file,
};

use super::LoadError;
use super::old_blobs::ConvertedBlobs;
use super::source::{Source, Storage};
use super::updates::Updates;
use crate::components::Aabb;
use crate::image::{Contents, Damage, Image};
use crate::storage::{BakedFile, OpenImage};

/// The scenes in an output folder, as its manifest named them when it was opened. Clones are cheap.
///
/// Loading maps the folder's larger files. For any bytes in them it gives an error or a memory-safe world, on one condition:
/// **nothing changes or truncates a file while it is mapped.** `bake` never does; it writes new, read-only files.
/// Where that cannot be promised, use [`from_storage`](Self::from_storage), which maps nothing.
#[derive(Clone)]
pub struct Library {
    source: Source,
    manifest: Arc<Manifest>,
    updates: Updates,
    /// The blobs with files of their own that some world still holds, so that the next section to bring one need not read it.
    large_blobs: Arc<Mutex<HashMap<BlobKey, WeakBlob>>>,
    converted_blobs: Arc<ConvertedBlobs>,
    /// The links files that have been opened, as all of a scene's sections share one; each with whether its hash has been checked.
    links_files: Arc<Mutex<HashMap<(Hash, bool), SharedBytes>>>,
    strict: bool,
    verified: bool,
}

/// A blob's hash, its type's hash, and whether its hash has been checked.
type BlobKey = (Hash, Hash, bool);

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

impl Library {
    /// Reads a folder's manifest.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, LoadError> {
        Self::new(Source::Folder(folder.as_ref().into()))
    }

    /// Reads the manifest from `storage`. Loading then needs no file system, and uses each file in the buffer that `storage` returns.
    pub fn from_storage(storage: impl Storage) -> Result<Self, LoadError> {
        Self::new(Source::Custom(Arc::new(storage)))
    }

    fn new(source: Source) -> Result<Self, LoadError> {
        let (manifest, header) = source.read_manifest()?;
        Ok(Self {
            source,
            manifest: manifest.into(),
            updates: Updates::new(header),
            large_blobs: Arc::default(),
            converted_blobs: Arc::default(),
            links_files: Arc::default(),
            strict: false,
            verified: false,
        })
    }

    /// Makes loading refuse a component or blob whose layout differs from the code's, rather than convert it. For release builds.
    #[must_use]
    pub fn strict(self) -> Self {
        Self { strict: true, ..self }
    }

    /// Makes loading check the hash of every byte that it uses, which means reading them all.
    #[must_use]
    pub fn verified(self) -> Self {
        Self { verified: true, ..self }
    }

    /// Whether `bake` has published since this was opened, or since [`live_link`](crate::World::live_link) last looked. It reads a few bytes.
    pub fn has_changed(&self) -> bool {
        self.updates.has_new_manifest(&self.source)
    }

    /// Whether it is worth trying to follow the folder now. The same change is not noticed twice.
    pub(super) fn poll(&mut self) -> bool {
        self.updates.poll(&self.source)
    }

    /// The library as its folder has it now.
    pub(super) fn latest(&self) -> Result<Self, LoadError> {
        let (manifest, header) = self.source.read_manifest()?;
        let updates = Updates::new(header);
        Ok(Self { manifest: manifest.into(), updates, links_files: Arc::default(), ..self.clone() })
    }

    /// Becomes the [`latest`](Self::latest), if a world has followed that. An error is returned only the first time.
    pub(super) fn conclude<T: Default>(&mut self, followed: Result<(Self, T), LoadError>) -> Result<T, LoadError> {
        match followed {
            Ok((latest, outcome)) => {
                *self = latest;
                Ok(outcome)
            }
            Err(error) if self.updates.refuse(&error) => Err(error),
            Err(_) => Ok(T::default()),
        }
    }

    /// The error for a game's `Storage` or `Default` that has panicked on the loading thread.
    pub(super) fn panicked(&self) -> LoadError {
        LoadError::Io { file: self.path(""), cause: io::Error::other("the loading thread panicked").into() }
    }

    pub(super) fn source(&self) -> &Source {
        &self.source
    }

    pub(super) fn has_same_source(&self, other: &Self) -> bool {
        self.source.is_same(&other.source)
    }

    pub(super) fn converted_blobs(&self) -> &ConvertedBlobs {
        &self.converted_blobs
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
    fn open_file(&self, name: &str) -> Result<BakedFile, LoadError> {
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

    pub(super) fn open_image(&self, section: &SectionEntry) -> Result<OpenImage, LoadError> {
        let file = self.open_file(&image_file(&section.image))?;
        let open = OpenImage::new(file, section).map_err(|error| self.damaged(section, error))?;
        if self.verified {
            open.image().verify().map_err(|error| self.damaged(section, error))?;
        }
        Ok(open)
    }

    /// An image with its section's links, which are checked.
    pub(super) fn open_links(&self, section: &SectionEntry, image: Arc<Image>) -> Result<Arc<Contents>, LoadError> {
        let Some(links) = &section.links else {
            return Contents::new(section, image, None).map(Arc::new).map_err(|error| self.damaged(section, error));
        };
        let name = blob_file(&links.file);
        let damaged = |error| LoadError::format(self.path(&name), error);
        let key = (links.file, self.verified);
        let links_files = || self.links_files.lock().unwrap_or_else(PoisonError::into_inner);
        // It is put back only if all is well, so that a file which has been mended is read again.
        let held = links_files().remove(&key);
        let file = match held {
            Some(file) => file,
            None => {
                let file = self.open_file(&name)?.bytes().clone();
                if self.verified && blake3::hash(&file) != links.file {
                    return Err(damaged(Damage::new("it has the wrong hash")));
                }
                file
            }
        };
        let contents = Contents::new(section, image, Some(&file)).map_err(damaged)?;
        contents.check_links().map_err(damaged)?;
        links_files().insert(key, file);
        Ok(Arc::new(contents))
    }

    pub(super) fn open_contents(&self, section: &SectionEntry) -> Result<Arc<Contents>, LoadError> {
        self.open_links(section, self.open_image(section)?.image().clone())
    }

    pub(super) fn damaged(&self, section: &SectionEntry, error: Damage) -> LoadError {
        LoadError::format(self.path(&image_file(&section.image)), error)
    }

    /// An image's blobs, each checked against its type.
    pub(super) fn open_blobs(&self, section: &SectionEntry, image: &Image) -> Result<Vec<Arc<BlobData>>, LoadError> {
        image.blobs.iter().map(|(record, ty)| self.open_blob(section, image, record, ty).map(Arc::new)).collect()
    }

    pub(super) fn open_blob(
        &self,
        section: &SectionEntry,
        image: &Image,
        record: &BlobRecord,
        ty: &Arc<BlobType>,
    ) -> Result<BlobData, LoadError> {
        if let Some(start) = record.start {
            let blob =
                image.region(Region { start, len: record.len }).and_then(|bytes| self.check_blob(bytes, record, ty));
            return blob.map_err(|error| self.damaged(section, error));
        }
        let key = (record.hash, *ty.hash(), self.verified);
        let large_blobs = || self.large_blobs.lock().unwrap_or_else(PoisonError::into_inner);
        let held = large_blobs().get(&key).and_then(WeakBlob::upgrade);
        if let Some(blob) = held.filter(|blob| blob.bytes().len() as u64 == record.len) {
            return Ok(blob);
        }
        let name = blob_file(&record.hash);
        let bytes = self.open_file(&name)?.bytes().clone();
        let blob = self.check_blob(bytes, record, ty).map_err(|error| LoadError::format(self.path(&name), error))?;

        let mut large_blobs = large_blobs();
        // Just before the table would grow, so that forgetting costs no more than growing does.
        if large_blobs.len() == large_blobs.capacity() {
            large_blobs.retain(|_, blob| blob.upgrade().is_some());
        }
        large_blobs.insert(key, WeakBlob::of(&blob));
        Ok(blob)
    }

    fn check_blob(&self, bytes: SharedBytes, record: &BlobRecord, ty: &Arc<BlobType>) -> Result<BlobData, Damage> {
        if bytes.len() as u64 != record.len {
            return Err(Damage::new("its size is not the one in the image"));
        }
        if self.verified && ty.hash_of(&bytes) != record.hash {
            return Err(Damage::new("a blob has the wrong hash"));
        }
        BlobData::new(ty.clone(), record.hash, bytes).map_err(|error| Damage::new(format!("in a blob, {error}")))
    }
}

impl std::fmt::Debug for Library {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Library").field("scenes", &self.scenes().collect::<Vec<_>>()).finish_non_exhaustive()
    }
}
