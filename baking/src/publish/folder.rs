//! The output folder. At every moment, even across a crash, its manifest names a whole set of whole files.
//!
//! Files are named by their content and never rewritten, because a game may have them mapped. Each is written under a
//! temporary name, flushed and renamed; the manifest is replaced last, and only then are superseded files moved aside.
//! [`OutputFolder::flushing_late`] gives up the part of that which guards against a loss of power.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, Once, PoisonError};

use subscene_schema::image::{MANIFEST_FILE, Manifest};

use super::files;
use super::retire::{self, CONTENT_FOLDERS};
use crate::report::Error;

const TEMPORARY_FOLDER: &str = ".tmp";
const TEMPORARY_PREFIX: &str = "bake-";
/// How many files may wait, open, to be flushed.
const MOST_UNFLUSHED: usize = 32;

pub struct OutputFolder {
    root: PathBuf,
    /// The manifest as this bake found it, or why it could not be read. It is empty if there was none.
    published: Result<Manifest, String>,
    /// The files that this bake has put, or is putting.
    claimed: Mutex<HashSet<String>>,
    /// `None` if each file is flushed as it is written.
    unflushed: Option<Mutex<Vec<(PathBuf, File)>>>,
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
        let path = root.join(".lock");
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
            claimed: Mutex::default(),
            unflushed: None,
            temporaries: AtomicU32::new(0),
            pruned: Once::new(),
            _lock: lock,
        })
    }

    /// Flushes just after the manifest is replaced, so that a running game does not wait for the disk. If the power fails
    /// in between, the cache has not been saved, so the next bake compares those files and mends them.
    pub fn flushing_late(self) -> Self {
        Self { unflushed: Some(Mutex::default()), ..self }
    }

    fn flush(&self, path: &Path, file: &File) -> io::Result<()> {
        let unflushed = self.unflushed.as_ref().map(|all| all.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(mut all) = unflushed.filter(|all| all.len() < MOST_UNFLUSHED) {
            all.push((path.into(), file.try_clone()?));
            return Ok(());
        }
        files::flush(file)
    }

    /// Makes the renames reach the disk.
    fn flush_names(&self) {
        if self.claimed.lock().unwrap_or_else(PoisonError::into_inner).is_empty() {
            return;
        }
        for (folder, _) in CONTENT_FOLDERS {
            // Windows cannot open a folder as a file, and has no need to.
            let _ = File::open(self.root.join(folder)).and_then(|folder| folder.sync_all());
        }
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

    /// Writes a file that is named by its contents. Returns false if this bake has put it already.
    pub fn put(&self, name: &str, parts: &[&[u8]]) -> Result<bool, Error> {
        let is_new = self.claimed.lock().unwrap_or_else(PoisonError::into_inner).insert(name.into());
        if is_new {
            self.replace(&self.path(name), parts, true)?;
        }
        Ok(is_new)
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
        self.flush(path, &file)
    }

    /// Makes `manifest` the current one, and retires the files that it does not name.
    pub fn publish(&self, manifest: &Manifest) -> Result<(), Error> {
        if self.unflushed.is_none() {
            self.flush_names();
        }
        self.replace(&self.path(MANIFEST_FILE), &[&manifest.to_bytes()], false)?;
        if let Some(unflushed) = &self.unflushed {
            for (path, file) in unflushed.lock().unwrap_or_else(PoisonError::into_inner).drain(..) {
                files::flush(&file).map_err(failed(&path))?;
            }
            self.flush_names();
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
