//! Where baked files go.

mod folder;

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

pub use folder::OutputFolder;

use crate::Error;

pub enum Destination {
    /// For `check`.
    Nowhere,
    Memory(Mutex<HashMap<String, Vec<u8>>>),
    Folder(OutputFolder),
}

impl Destination {
    /// Stores a file whose name is the hash of its contents, which are `parts` end to end.
    pub fn put(&self, name: &str, parts: &[&[u8]]) -> Result<(), Error> {
        match self {
            Self::Nowhere => {}
            Self::Memory(files) => {
                drop(files.lock().unwrap_or_else(PoisonError::into_inner).insert(name.into(), parts.concat()))
            }
            Self::Folder(folder) => folder.put(name, parts)?,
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
