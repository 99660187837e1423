//! Where baked files go.

mod digest;
mod flusher;
mod folder;
mod live;
mod merge;
mod origins;
mod retire;

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

pub use folder::{OutputFolder, is_baked_file};
pub use live::open_scenes;
pub use merge::merge;
pub use origins::{blob_origins, note_origins};

use crate::read::Fingerprints;
use crate::report::Error;

pub enum Destination<'f> {
    /// For `check`.
    Nowhere,
    Memory(Mutex<HashMap<String, Vec<u8>>>),
    /// With where to note the digest of each file.
    Folder(&'f OutputFolder, &'f Fingerprints),
}

impl Destination<'_> {
    /// Stores a file whose name is the hash of its contents, which are `parts` end to end.
    pub fn put(&self, name: &str, parts: &[&[u8]]) -> Result<(), Error> {
        match self {
            Self::Nowhere => {}
            Self::Memory(files) => {
                drop(files.lock().unwrap_or_else(PoisonError::into_inner).insert(name.into(), parts.concat()))
            }
            Self::Folder(folder, fingerprints) => {
                let path = folder.path(name);
                // Writing mostly waits for the disk.
                let (is_new, digest) = rayon::join(|| folder.put(name, parts), || digest::of_parts(name, parts));
                if is_new? && let Ok(metadata) = path.metadata() {
                    fingerprints.vouch(&path, &metadata, digest);
                }
            }
        }
        Ok(())
    }

    /// A file that was put in memory.
    pub fn get(&self, name: &str) -> std::io::Result<Vec<u8>> {
        let Self::Memory(files) = self else { return Err(std::io::ErrorKind::Unsupported.into()) };
        files
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(name)
            .cloned()
            .ok_or(std::io::ErrorKind::NotFound.into())
    }
}
