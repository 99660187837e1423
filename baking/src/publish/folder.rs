//! The output folder. At every moment, even across a crash, its manifest names a whole set of whole files.
//!
//! Files are named by their content and never rewritten, because a game may have them mapped. Each is written under a
//! temporary name and renamed. Once all are flushed, the manifest is replaced, and only then are superseded files moved aside.
//! [`OutputFolder::flushing_late`] gives up the part of that which guards against a loss of power.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, Once, PoisonError};

use subscene_schema::image::{Hash, LOCK_FILE, MANIFEST_FILE, Manifest, SceneEntry};

use super::digest;
use super::flusher::Flusher;
use super::retire::{self, CONTENT_FOLDERS};
use crate::files;
use crate::read::Fingerprints;
use crate::report::Error;

const TEMPORARY_FOLDER: &str = ".tmp";
const TEMPORARY_PREFIX: &str = "bake-";

pub struct OutputFolder {
    root: PathBuf,
    /// The manifest as this bake found it, or why it could not be read. It is empty if there was none.
    published: Result<Manifest, String>,
    /// The manifest that [`publish_early`](Self::publish_early) last wrote.
    interim: Mutex<Option<Manifest>>,
    /// The files that this bake has put, or is putting; each with whether it is written, which is locked while it is being.
    claimed: Mutex<HashMap<String, Arc<Mutex<bool>>>>,
    flusher: Flusher,
    temporaries: AtomicU32,
    pruned: Once,
    _lock: File,
}

/// Whether a path, relative to an output folder, is one that a game reads.
pub fn is_baked_file(name: &Path) -> bool {
    name == Path::new(MANIFEST_FILE) || CONTENT_FOLDERS.iter().any(|(folder, _)| name.starts_with(folder))
}

fn failed(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Write { path: path.into(), cause }
}

fn take_lock(path: &Path, waiting: impl FnOnce()) -> io::Result<File> {
    let file = files::open_for_locking(path)?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            waiting();
            file.lock()?;
        }
        // Some network file systems have no locks, and a bake there is still better than none.
        Err(TryLockError::Error(cause)) if cause.kind() == ErrorKind::Unsupported => {}
        Err(TryLockError::Error(cause)) => return Err(cause),
    }
    Ok(file)
}

fn read_manifest(path: &Path) -> Result<Manifest, String> {
    match fs::read(path) {
        Ok(bytes) => Manifest::from_bytes(&bytes).map_err(|error| error.to_string()),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Manifest::default()),
        Err(cause) => Err(cause.to_string()),
    }
}

impl OutputFolder {
    /// Takes the folder for this bake alone. If another has it, calls `waiting`, and waits.
    pub fn lock(root: &Path, waiting: impl FnOnce()) -> Result<Self, Error> {
        fs::create_dir_all(root).map_err(failed(root))?;
        let path = root.join(LOCK_FILE);
        let lock = take_lock(&path, waiting).map_err(failed(&path))?;
        // Whatever is there was left by a bake that was killed.
        for entry in fs::read_dir(root.join(TEMPORARY_FOLDER)).into_iter().flatten().flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes()) {
                let _ = files::remove(&entry.path());
            }
        }
        Ok(Self {
            root: root.into(),
            published: read_manifest(&root.join(MANIFEST_FILE)),
            interim: Mutex::default(),
            claimed: Mutex::default(),
            flusher: Flusher::default(),
            temporaries: AtomicU32::new(0),
            pruned: Once::new(),
            _lock: lock,
        })
    }

    /// Flushes just after the manifest is replaced, so that a running game does not wait for the disk. If the power fails
    /// in between, the cache has not been saved, so the next bake compares those files and mends them.
    pub fn flushing_late(mut self) -> Self {
        self.flusher.is_late = true;
        self
    }

    /// Makes the files that were put, and their names, reach the disk.
    fn flush(&self) -> Result<(), Error> {
        self.flusher.finish()?;
        if self.claimed.lock().unwrap_or_else(PoisonError::into_inner).is_empty() {
            return Ok(());
        }
        for (folder, _) in CONTENT_FOLDERS {
            // Windows cannot open a folder as a file, and has no need to.
            let _ = File::open(self.root.join(folder)).and_then(|folder| folder.sync_all());
        }
        Ok(())
    }

    /// The manifest as this bake found it.
    pub fn published(&self) -> Result<&Manifest, Error> {
        let path = self.path(MANIFEST_FILE);
        self.published.as_ref().map_err(|cause| Error::UnreadableManifest { path, cause: cause.clone() })
    }

    fn published_bytes(&self) -> u64 {
        self.published.as_ref().map_or(0, Manifest::file_bytes)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Something that differs if a file's contents do. `None` if the file is missing, or is known to be damaged.
    pub fn digest(&self, name: &str, fingerprints: &Fingerprints) -> Option<Hash> {
        digest::of_file(name, &self.path(name), fingerprints)
    }

    /// Writes a file that is named by its contents. Returns false if this bake has put it already.
    pub fn put(&self, name: &str, parts: &[&[u8]]) -> Result<bool, Error> {
        let claim = self.claimed.lock().unwrap_or_else(PoisonError::into_inner).entry(name.into()).or_default().clone();
        // If another scene is writing the same file, this one waits, as it may be published as soon as it is done.
        let mut is_written = claim.lock().unwrap_or_else(PoisonError::into_inner);
        if *is_written {
            return Ok(false);
        }
        self.replace(&self.path(name), parts, true)?;
        *is_written = true;
        Ok(true)
    }

    /// Gives `path` these contents, unless it has them already.
    fn replace(&self, path: &Path, parts: &[&[u8]], read_only: bool) -> Result<(), Error> {
        if files::has_contents(path, parts).unwrap_or(false) {
            return Ok(());
        }
        // Before writing, or a disk that old files have filled would never be cleared.
        self.pruned.call_once(|| retire::prune(&self.root, retire::room_beside(self.published_bytes())));
        let mut written = self.write(path, parts, read_only);
        if written
            .as_ref()
            .is_err_and(|cause| matches!(cause.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
        {
            retire::prune(&self.root, 0);
            written = self.write(path, parts, read_only);
        }
        written.map_err(failed(path))
    }

    /// A name that no other thread or process is using.
    fn temporary_path(&self) -> PathBuf {
        let number = self.temporaries.fetch_add(1, Ordering::Relaxed);
        self.root.join(TEMPORARY_FOLDER).join(format!("{TEMPORARY_PREFIX}{}-{number}", std::process::id()))
    }

    fn write(&self, path: &Path, parts: &[&[u8]], read_only: bool) -> io::Result<()> {
        fs::create_dir_all(self.root.join(TEMPORARY_FOLDER))?;
        fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
        let temporary = self.temporary_path();
        let written = self.write_temporary(&temporary, path, parts, read_only).and_then(|()| {
            // A damaged file is being mended. On Windows it cannot be replaced, as it is read-only and may be mapped.
            if cfg!(windows) && read_only && path.exists() {
                let aside = self.temporary_path();
                files::rename(path, &aside)?;
                let _ = files::remove(&aside);
            }
            files::rename(&temporary, path)
        });
        written.inspect_err(|_| drop(files::remove(&temporary)))
    }

    fn write_temporary(&self, temporary: &Path, path: &Path, parts: &[&[u8]], read_only: bool) -> io::Result<()> {
        let mut file = File::create_new(temporary)?;
        // In large calls, which the kernel caches as large pages, and later maps far faster.
        for part in parts {
            file.write_all(part)?;
        }
        if read_only {
            files::make_read_only(&file)?;
        }
        // The flusher keeps a file open, so on Windows the bake's next manifest could not replace an early one.
        let may_delay_manifest = self.flusher.is_late && !cfg!(windows);
        // The manifest replaces a good one, so it must be whole before it has its name.
        if read_only || may_delay_manifest { self.flusher.add(path, &file) } else { files::flush(&file) }
    }

    fn replace_manifest(&self, manifest: &Manifest) -> Result<(), Error> {
        if !self.flusher.is_late {
            self.flush()?;
        }
        self.replace(&self.path(MANIFEST_FILE), &[&manifest.to_bytes()], false)
    }

    /// Lets games have these scenes, whose files have been put, while the others stay as they were.
    ///
    /// Any thread can call it, any number of times, while others put files. It writes only the manifest, and leaves retiring
    /// and late flushing to [`publish`](Self::publish), which must follow.
    pub fn publish_early<'s>(&self, scenes: impl IntoIterator<Item = &'s SceneEntry>) -> Result<(), Error> {
        // With no list of the other scenes, a manifest would say that they are gone.
        let Ok(published) = &self.published else { return Ok(()) };
        let mut interim = self.interim.lock().unwrap_or_else(PoisonError::into_inner);
        let manifest = interim.get_or_insert_with(|| published.clone());
        let mut has_changed = false;
        for scene in scenes {
            match manifest.scenes.binary_search_by(|listed| listed.name.cmp(&scene.name)) {
                Ok(position) if manifest.scenes[position] == *scene => continue,
                Ok(position) => manifest.scenes[position] = scene.clone(),
                Err(position) => manifest.scenes.insert(position, scene.clone()),
            }
            has_changed = true;
        }
        if has_changed { self.replace_manifest(manifest) } else { Ok(()) }
    }

    /// Makes `manifest` the current one, and retires the files that it does not name. Nothing may be put meanwhile.
    pub fn publish(&self, manifest: &Manifest) -> Result<(), Error> {
        self.replace_manifest(manifest)?;
        if self.flusher.is_late {
            self.flush()?;
        }

        let current = manifest.scenes.iter().flat_map(|scene| scene.files()).map(|(name, _)| name).collect();
        retire::retire(&self.root, &current);
        retire::prune(&self.root, retire::room_beside(self.published_bytes().max(manifest.file_bytes())));
        // An emptied folder would make the output differ from a clean bake's. One that is not empty is refused.
        for folder in CONTENT_FOLDERS.map(|(folder, _)| folder).into_iter().chain([TEMPORARY_FOLDER]) {
            let _ = fs::remove_dir(self.root.join(folder));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use subscene_runtime::scene::Library;

    use super::*;

    /// Bakes the scenes `a`, `b` and `c`, which differ from each other and from those of any other `version`.
    fn bake(version: u32) -> (tempfile::TempDir, Manifest) {
        let out = tempfile::tempdir().unwrap();
        let files = ["a", "b", "c"].map(|name| {
            (
                format!("{name}.subscene.ron"),
                format!("Subscene(objects: [(name: \"{name}{version}\", usage: [Dynamic])])"),
            )
        });
        let project = crate::Project::in_memory(files.iter().map(|(name, text)| (name.as_str(), text.as_str())));
        assert!(!project.build(&out).unwrap().has_errors());
        let manifest = read_manifest(&out.path().join(MANIFEST_FILE)).unwrap();
        (out, manifest)
    }

    #[test]
    fn each_early_manifest_names_whole_files_and_keeps_the_other_scenes() {
        let (out, mut expected) = bake(1);
        let (elsewhere, new) = bake(2);
        let folder = OutputFolder::lock(out.path(), || ()).unwrap().flushing_late();
        for (name, _) in new.scenes.iter().flat_map(SceneEntry::files) {
            folder.put(&name, &[&fs::read(elsewhere.path().join(&name)).unwrap()]).unwrap();
        }
        let assert_published = |expected: &Manifest| {
            let library = Library::open(&out).unwrap();
            assert!(library.manifest() == expected);
            assert!(library.verify().is_empty());
        };
        for position in [2, 0] {
            folder.publish_early([&new.scenes[position]]).unwrap();
            expected.scenes[position] = new.scenes[position].clone();
            assert_published(&expected);
        }
        folder.publish(&new).unwrap();
        assert_published(&new);
        assert_eq!(fs::read_dir(out.path().join("images")).unwrap().count(), 3);
    }
}
