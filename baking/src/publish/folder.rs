//! The output folder. At every moment, even across a crash, its manifest names a whole set of whole files.
//!
//! Files are named by their content and never rewritten, because a game may have them mapped. Each is written under a
//! temporary name, flushed and renamed; the manifest is replaced last, and only then are superseded files moved aside.
//! [`OutputFolder::flushing_late`] gives up the part of that which guards against a loss of power.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use subscene_schema::image::{MANIFEST_FILE, Manifest, OLD_FOLDER};

use crate::Error;

const TEMPORARY_FOLDER: &str = ".tmp";
const CONTENT_FOLDERS: [(&str, &str); 2] = [("images", ".image"), ("blobs", ".blob")];
/// How long a game that holds an old manifest can still load its files.
const KEEP_OLD_FOR: Duration = Duration::from_secs(10 * 60);

/// How many files may wait, open, to be flushed.
const MOST_UNFLUSHED: usize = 32;

pub struct OutputFolder {
    root: PathBuf,
    /// The files that this bake has put, or is putting.
    claimed: Mutex<HashSet<String>>,
    /// `None` if each file is flushed as it is written.
    unflushed: Option<Mutex<Vec<(PathBuf, File)>>>,
    _lock: File,
}

fn failed(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::Write { path: path.into(), cause }
}

impl OutputFolder {
    /// Takes the folder for this bake alone. If another has it, calls `waiting`, and waits.
    pub fn lock(root: &Path, waiting: impl FnOnce()) -> Result<Self, Error> {
        fs::create_dir_all(root).map_err(failed(root))?;
        let path = root.join(".lock");
        let lock = File::options().create(true).append(true).open(&path).map_err(failed(&path))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                waiting();
                lock.lock().map_err(failed(&path))?;
            }
            Err(TryLockError::Error(cause)) if cause.kind() == io::ErrorKind::Unsupported => {}
            Err(TryLockError::Error(cause)) => return Err(failed(&path)(cause)),
        }
        // Whatever is there was left by a bake that was killed.
        let leftovers = fs::read_dir(root.join(TEMPORARY_FOLDER)).into_iter().flatten().flatten();
        leftovers
            .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"bake-"))
            .for_each(|entry| drop(fs::remove_file(entry.path())));
        Ok(Self { root: root.into(), claimed: Mutex::default(), unflushed: None, _lock: lock })
    }

    /// Flushes just after the manifest is replaced, so that a running game does not wait for the disk. If the power fails
    /// in between, the cache has not been saved, so the next bake compares those files and mends them.
    pub fn flushing_late(self) -> Self {
        Self { unflushed: Some(Mutex::default()), ..self }
    }

    fn flush(&self, path: &Path, file: &File) -> io::Result<()> {
        let unflushed = self.unflushed.as_ref().map(|all| all.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(mut all) = unflushed.filter(|all| all.len() < MOST_UNFLUSHED) {
            return file.try_clone().map(|file| all.push((path.into(), file)));
        }
        file.sync_all()
    }

    /// Makes the renames reach the disk. Not every system can say so.
    fn flush_names(&self) {
        if !self.claimed.lock().unwrap_or_else(PoisonError::into_inner).is_empty() {
            CONTENT_FOLDERS
                .iter()
                .for_each(|(folder, _)| drop(File::open(self.root.join(folder)).and_then(|folder| folder.sync_all())));
        }
    }

    /// The current manifest; an empty one if there is none that can be read.
    pub fn manifest(&self) -> Manifest {
        fs::read(self.root.join(MANIFEST_FILE))
            .ok()
            .and_then(|bytes| Manifest::from_bytes(&bytes).ok())
            .unwrap_or_default()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// Returns false if this bake has put the file already.
    pub fn put(&self, name: &str, parts: &[&[u8]]) -> Result<bool, Error> {
        let is_new = self.claimed.lock().unwrap_or_else(PoisonError::into_inner).insert(name.into());
        if is_new { self.replace(&self.path(name), parts, true).map(|()| true) } else { Ok(false) }
    }

    /// Gives `path` these contents at a stroke, unless it has them already.
    pub fn replace(&self, path: &Path, parts: &[&[u8]], read_only: bool) -> Result<(), Error> {
        if has_contents(path, parts).unwrap_or(false) {
            return Ok(());
        }
        let temporaries = self.root.join(TEMPORARY_FOLDER);
        let write = || {
            [&temporaries, path.parent().unwrap_or(&self.root)].into_iter().try_for_each(fs::create_dir_all)?;
            // Opened here, rather than by tempfile, so that the user's umask decides who can read it.
            let mut file =
                tempfile::Builder::new().prefix("bake-").make_in(&temporaries, |path| File::create_new(path))?;
            // In large calls, which the kernel caches as large pages, and later maps far faster.
            parts.iter().try_for_each(|part| file.as_file_mut().write_all(part))?;
            let mut permissions = file.as_file().metadata()?.permissions();
            if read_only {
                permissions.set_readonly(true);
                file.as_file().set_permissions(permissions)?;
            }
            self.flush(path, file.as_file())?;
            file.persist(path).map(drop).map_err(|error| error.error)
        };
        write().map_err(failed(path))
    }

    /// Makes `manifest` the current one, and retires the files that it does not name.
    pub fn publish(&self, manifest: &Manifest) -> Result<(), Error> {
        if self.unflushed.is_none() {
            self.flush_names();
        }
        self.replace(&self.root.join(MANIFEST_FILE), &[&manifest.to_bytes()], false)?;
        if let Some(unflushed) = &self.unflushed {
            let mut all = unflushed.lock().unwrap_or_else(PoisonError::into_inner);
            all.drain(..).try_for_each(|(path, file)| file.sync_all().map_err(failed(&path)))?;
            self.flush_names();
        }
        let current: HashSet<_> =
            manifest.scenes.iter().flat_map(|scene| scene.files()).map(|(name, _)| name).collect();
        let old = self.root.join(OLD_FOLDER);
        // Tidying is best effort: Windows refuses to move a mapped file, and the next bake tries again.
        for name in content_files(&old) {
            let age = fs::metadata(old.join(&name))
                .and_then(|metadata| metadata.modified())
                .map(|at| at.elapsed().unwrap_or_default());
            if current.contains(&name) || age.is_ok_and(|age| age > KEEP_OLD_FOR) {
                drop(fs::remove_file(old.join(name)));
            }
        }
        for name in content_files(&self.root).filter(|name| !current.contains(name)) {
            let (from, to) = (self.root.join(&name), old.join(&name));
            drop(File::open(&from).and_then(|file| file.set_modified(SystemTime::now())));
            drop(fs::create_dir_all(to.parent().unwrap_or(&old)).and_then(|()| fs::rename(from, to)));
        }
        drop(fs::remove_dir(self.root.join(TEMPORARY_FOLDER)));
        // An emptied folder would make the output differ from a clean bake's.
        CONTENT_FOLDERS.iter().for_each(|(folder, _)| drop(fs::remove_dir(self.root.join(folder))));
        Ok(())
    }
}

/// The files under `root` that are named as only `bake` names them.
fn content_files(root: &Path) -> impl Iterator<Item = String> {
    CONTENT_FOLDERS.into_iter().flat_map(move |(folder, suffix)| {
        let names = fs::read_dir(root.join(folder))
            .into_iter()
            .flatten()
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        let is_hash =
            |stem: &str| stem.len() == 32 && stem.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        names
            .filter(move |name| name.strip_suffix(suffix).is_some_and(is_hash))
            .map(move |name| format!("{folder}/{name}"))
            .collect::<Vec<_>>()
    })
}

fn has_contents(path: &Path, parts: &[&[u8]]) -> io::Result<bool> {
    let mut file = BufReader::with_capacity(1 << 18, File::open(path)?);
    for &(mut expected) in parts {
        while !expected.is_empty() {
            let found = file.fill_buf()?;
            let len = found.len().min(expected.len());
            if len == 0 || found[..len] != expected[..len] {
                return Ok(false);
            }
            file.consume(len);
            expected = &expected[len..];
        }
    }
    Ok(file.fill_buf()?.is_empty())
}
