//! [`Library`]: the scenes that a game can load.

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use subscene_schema::SceneId;
use subscene_schema::blob::{BlobData, BlobType, SharedBytes, WeakBlob};
use subscene_schema::image::pack::FileId;
use subscene_schema::image::{BlobRecord, Manifest, Region, SceneEntry, SectionEntry};

use super::old_blobs::ConvertedBlobs;
use super::replacements::Replacements;
use super::source::Storage;
use super::stack::Stack;
use super::updates::Updates;
use super::{Layer, LoadError};
use crate::components::Aabb;
use crate::image::{Contents, Damage, Image};
use crate::storage::{OpenImage, Pace};

/// The scenes in an output folder or a pack, or in a [stack](Self::with) of them, as they were when it was opened. Clones are cheap.
///
/// Loading maps packs, and a folder's larger files. For any bytes in them it gives an error or a memory-safe world, on one condition:
/// **nothing changes or truncates a file while it is mapped.** `bake` never does; it writes new files.
/// Where that cannot be promised, use [`from_storage`](Self::from_storage) or [`Layer::from_bytes`], which map nothing.
#[derive(Clone)]
pub struct Library {
    stack: Arc<Stack>,
    manifest: Arc<Manifest>,
    replacements: Arc<Replacements>,
    updates: Updates,
    /// The blobs with files of their own that some world still holds, so that the next section to bring one need not read it.
    large_blobs: Arc<Mutex<HashMap<FileKey, WeakBlob>>>,
    converted_blobs: Arc<ConvertedBlobs>,
    /// The links files that have been opened, as all of a scene's sections share one; each with whether its hash has been checked.
    links_files: Arc<Mutex<HashMap<FileKey, SharedBytes>>>,
    strict: bool,
    verified: bool,
    /// For unpacking.
    pace: Pace,
}

/// A file, and whether its hash has been checked. However an image refers to it, it is then in memory only once.
type FileKey = (FileId, bool);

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
    /// Reads the manifest of an output folder, or the index of a pack.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, LoadError> {
        Self::from_layer(folder)
    }

    /// Reads the manifest from `storage`. Loading then needs no file system, and uses each file in the buffer that `storage` returns.
    pub fn from_storage(storage: impl Storage) -> Result<Self, LoadError> {
        Self::from_layer(Layer::from_storage(storage))
    }

    /// Opens any kind of layer: one that is embedded, in memory, or downloaded.
    pub fn from_layer(layer: impl Into<Layer>) -> Result<Self, LoadError> {
        let empty = Self {
            stack: Arc::default(),
            manifest: Arc::default(),
            replacements: Arc::default(),
            updates: Updates::new(Vec::new()),
            large_blobs: Arc::default(),
            converted_blobs: Arc::default(),
            links_files: Arc::default(),
            strict: false,
            verified: false,
            pace: Pace::Blocking,
        };
        empty.with(layer)
    }

    /// This library with a patch, a DLC or a mod on top. A patch takes the place of what it was made for. Anything else adds its scenes
    /// and named assets, and replaces those of the same names. Add layers before loading, as a world has one version of each asset:
    /// that of the section which it loaded last.
    pub fn with(&self, layer: impl Into<Layer>) -> Result<Self, LoadError> {
        let mut stack = Stack::clone(&self.stack);
        stack.push(layer.into())?;
        self.on(stack)
    }

    fn on(&self, stack: Stack) -> Result<Self, LoadError> {
        let mut library = Self {
            manifest: stack.manifest(),
            updates: Updates::new(stack.header.clone()),
            stack: stack.into(),
            links_files: Arc::default(),
            ..self.clone()
        };
        if library.stack.editions.len() > 1 {
            library.replacements = library.find_assets()?.into();
        }
        Ok(library)
    }

    /// Asks for all of a scene's files that have to be [downloaded](super::Downloads). It is [`Pending`](LoadError::Pending) until they
    /// are here.
    pub fn prefetch(&self, scene: &str) -> Result<(), LoadError> {
        self.stack.expect(self.scene(scene)?.file_ids().map(|(id, _)| id))
    }

    /// Whether any of these has been asked for, and not supplied.
    pub(super) fn awaits(&self, files: &[String]) -> bool {
        let mut all = self.stack.layers().filter_map(Layer::downloads);
        all.any(|downloads| files.iter().any(|file| downloads.is_awaited(file)))
    }

    pub(super) fn keep_downloads(&self) {
        self.stack.layers().filter_map(Layer::downloads).for_each(super::Downloads::keep_all);
    }

    /// For the loading thread, which leaves the other cores to the game.
    pub(super) fn unhurried(&self) -> Self {
        Self { pace: Pace::Background, ..self.clone() }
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
        self.updates.has_new_manifest(&self.stack)
    }

    /// Whether it is worth trying to follow the folder now. The same change is not noticed twice.
    pub(super) fn poll(&mut self) -> bool {
        self.updates.poll(&self.stack)
    }

    /// The library as its folder has it now.
    pub(super) fn latest(&self) -> Result<Self, LoadError> {
        self.on(self.stack.reopened()?)
    }

    /// Becomes the [`latest`](Self::latest), if a world has followed that. An error is returned only the first time.
    pub(super) fn conclude<T: Default>(&mut self, followed: Result<(Self, T), LoadError>) -> Result<T, LoadError> {
        match followed {
            Ok((latest, outcome)) => {
                *self = latest;
                Ok(outcome)
            }
            Err(error) if error.is_pending() => {
                self.updates = Updates::new(self.stack.header.clone());
                Ok(T::default())
            }
            Err(error) if self.updates.refuse(&error) => Err(error),
            Err(_) => Ok(T::default()),
        }
    }

    /// The error for a game's `Storage` or `Default` that has panicked on the loading thread.
    pub(super) fn panicked(&self) -> LoadError {
        let file = self.stack.layers().next().map(Layer::name).unwrap_or_default();
        LoadError::Io { file, cause: io::Error::other("the loading thread panicked").into() }
    }

    pub(super) fn stack(&self) -> &Arc<Stack> {
        &self.stack
    }

    pub(super) fn replacements(&self) -> &Replacements {
        &self.replacements
    }

    pub(super) fn has_same_source(&self, other: &Self) -> bool {
        self.stack.is_same(&other.stack)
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

    pub(super) fn open_image(&self, section: &SectionEntry) -> Result<OpenImage, LoadError> {
        let id = FileId::image(&section.image);
        self.stack.expect([id].into_iter().chain(section.links.as_ref().map(|links| FileId::blob(&links.file))))?;
        // Checking reads it all anyway.
        let lazily = if self.verified { None } else { self.stack.open_lazily(id, self.pace)? };
        let (file, late_paths) = match lazily {
            Some((file, late_paths)) => (file, Some(late_paths)),
            None => (self.stack.open(id, self.pace)?, None),
        };
        let open = OpenImage::new(file, late_paths, section).map_err(|error| self.damaged(section, error))?;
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
        let id = FileId::blob(&links.file);
        let damaged = |error| self.stack.damaged(id, error);
        let key = (id, self.verified);
        let links_files = || self.links_files.lock().unwrap_or_else(PoisonError::into_inner);
        // It is put back only if all is well, so that a file which has been mended is read again.
        let held = links_files().remove(&key);
        let file = match held {
            Some(file) => file,
            None => {
                let file = self.stack.open(id, self.pace)?.bytes().clone();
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
        self.stack.damaged(FileId::image(&section.image), error)
    }

    /// An image's blobs, each checked against its type. Any beyond those that it lists belong to assets that a higher layer replaces.
    pub(super) fn open_blobs(&self, section: &SectionEntry, image: &Image) -> Result<Vec<Arc<BlobData>>, LoadError> {
        let large = image.blobs.iter().filter(|(record, _)| record.start.is_none() && self.held_blob(record).is_none());
        self.stack.expect(large.map(|(record, _)| FileId::blob(&record.hash)))?;
        let opened = image.blobs.iter().map(|(record, ty)| self.open_blob(section, image, record, ty).map(Arc::new));
        let mut blobs = opened.collect::<Result<_, _>>()?;
        self.replace_assets(&mut blobs)?;
        Ok(blobs)
    }

    fn held_blob(&self, record: &BlobRecord) -> Option<BlobData> {
        let large_blobs = self.large_blobs.lock().unwrap_or_else(PoisonError::into_inner);
        large_blobs.get(&(FileId::blob(&record.hash), self.verified))?.upgrade()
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
        let id = FileId::blob(&record.hash);
        let is_as_listed = |held: &BlobData| {
            (held.hash(), held.ty().hash(), held.bytes().len() as u64) == (&record.hash, ty.hash(), record.len)
        };
        let bytes = match self.held_blob(record) {
            Some(held) if is_as_listed(&held) => return Ok(held),
            Some(held) => held.bytes().clone(),
            None => self.stack.open(id, self.pace)?.bytes().clone(),
        };
        let blob = self.check_blob(bytes, record, ty).map_err(|error| self.stack.damaged(id, error))?;

        let mut large_blobs = self.large_blobs.lock().unwrap_or_else(PoisonError::into_inner);
        // Just before the table would grow, so that forgetting costs no more than growing does.
        if large_blobs.len() == large_blobs.capacity() {
            large_blobs.retain(|_, blob| blob.upgrade().is_some());
        }
        large_blobs.insert((id, self.verified), WeakBlob::of(&blob));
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
