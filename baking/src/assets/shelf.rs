//! The files of the asset cache. Any number of bakes may use them at once, on any number of machines, with no lock.
//!
//! Each is named by a hash, and appears at a stroke. None is flushed, since all that is read is checked against a hash. A file's
//! time of modification says when it was last used.

use std::fs::{self, DirEntry};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use subscene_schema::image::{Hash, hex};

use crate::files;

/// A temporary file that is this old was left by a bake that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(60 * 60);
const TEMPORARY: &str = "part";

#[derive(Clone, Copy)]
pub enum Kind {
    /// The list of what a job made, by the job's key.
    Job,
    /// A large blob's bytes, by its hash.
    Blob,
}

impl Kind {
    fn extension(self) -> &'static str {
        match self {
            Self::Job => "job",
            Self::Blob => "data",
        }
    }
}

pub struct Shelf {
    pub folder: PathBuf,
    /// Whether the folder is this bake's own, and goes when that ends.
    is_temporary: bool,
}

/// A number that no other thread, process or machine will pick.
fn unique() -> String {
    format!("{:016x}", RandomState::new().hash_one(SystemTime::now()))
}

/// Whether it is named as only a cache names its files. The folder is the user's choice, and may hold anything.
fn is_ours(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    let Some((hash, rest)) = name.to_str().and_then(|name| name.split_once('.')) else { return false };
    let extension = rest.rsplit('.').next().unwrap_or_default();
    hash.len() == 64
        && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
        && [Kind::Job.extension(), Kind::Blob.extension(), TEMPORARY].contains(&extension)
}

impl Shelf {
    pub fn at(folder: &Path) -> Self {
        Self { folder: folder.into(), is_temporary: false }
    }

    pub fn temporary() -> Self {
        Self { folder: std::env::temp_dir().join(format!("subscene-{}", unique())), is_temporary: true }
    }

    pub fn path(&self, kind: Kind, hash: &Hash) -> PathBuf {
        self.folder.join(format!("{}.{}", hex(hash), kind.extension()))
    }

    /// The size of a file, if it is there. That counts as a use.
    pub fn find(&self, kind: Kind, hash: &Hash) -> Option<u64> {
        let path = self.path(kind, hash);
        // Opening a pipe would wait for ever.
        let metadata = path.metadata().ok().filter(fs::Metadata::is_file)?;
        // A cache that can only be read is still of use.
        let _ = files::touch(&path);
        Some(metadata.len())
    }

    pub fn write(&self, kind: Kind, hash: &Hash, bytes: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let path = self.path(kind, hash);
        let temporary = path.with_extension(format!("{}.{TEMPORARY}", unique()));
        let written = fs::write(&temporary, bytes).and_then(|()| files::rename(&temporary, &path));
        written.inspect_err(|_| drop(fs::remove_file(&temporary)))
    }

    /// Deletes the files that have gone longest unused, until the rest take at most `most_bytes`.
    pub fn trim(&self, most_bytes: u64) {
        let mut found = Vec::new();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten().filter(is_ours) {
            let Ok(metadata) = entry.metadata() else { continue };
            let used = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
            if entry.path().extension().is_some_and(|extension| extension != TEMPORARY) {
                found.push((used, metadata.len(), entry.path()));
            } else if used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER) {
                let _ = fs::remove_file(entry.path());
            }
        }
        found.sort_unstable();
        let mut total: u64 = found.iter().map(|(_, bytes, _)| bytes).sum();
        for (_, bytes, path) in found {
            if total > most_bytes && fs::remove_file(path).is_ok() {
                total -= bytes;
            }
        }
    }
}

impl Drop for Shelf {
    fn drop(&mut self) {
        if self.is_temporary {
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}
