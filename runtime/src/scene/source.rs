//! A place with named files: a folder, a game's own storage, or a folder of downloads.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use subscene_schema::image::{FormatError, HEADER_BYTES};

use super::{Downloads, LoadError};
use crate::storage::BakedFile;

/// Somewhere to read an output folder's files from, such as an archive or Android's assets.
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
pub enum Source {
    Folder(Arc<Path>),
    Custom(Arc<dyn Storage>),
    /// With what each path starts with.
    Remote(Downloads, Arc<str>),
}

/// Something that differs once a file has been replaced.
#[derive(Clone, PartialEq)]
pub enum Stamp {
    Unreadable,
    /// The size, and the times of modification and creation.
    Metadata(u64, Option<SystemTime>, Option<SystemTime>),
    Contents(blake3::Hash),
}

/// The start of a manifest or a pack, which differs whenever the rest does.
pub fn read_header(file: &Path) -> io::Result<Vec<u8>> {
    let mut header = Vec::with_capacity(HEADER_BYTES);
    File::open(file)?.take(HEADER_BYTES as u64).read_to_end(&mut header)?;
    Ok(header)
}

pub fn map(file: &Path) -> Result<BakedFile, LoadError> {
    File::open(file).and_then(BakedFile::new).map_err(|cause| LoadError::Io { file: file.into(), cause: cause.into() })
}

impl Source {
    /// How a file is named in errors.
    pub fn path(&self, name: &str) -> PathBuf {
        match self {
            Self::Folder(folder) => folder.join(name),
            Self::Custom(_) => name.into(),
            Self::Remote(_, prefix) => format!("{prefix}{name}").into(),
        }
    }

    pub fn open(&self, name: &str) -> Result<BakedFile, LoadError> {
        match self {
            Self::Folder(folder) => map(&folder.join(name)),
            Self::Custom(storage) => storage
                .read(name)
                .map(BakedFile::of)
                .map_err(|cause| LoadError::Io { file: name.into(), cause: cause.into() }),
            Self::Remote(downloads, prefix) => downloads.read(&format!("{prefix}{name}")),
        }
    }

    /// Asks for a file that has to be downloaded, unless it is here.
    pub fn expect(&self, name: &str) -> Result<(), LoadError> {
        match self {
            Self::Remote(downloads, prefix) => downloads.expect(&format!("{prefix}{name}")),
            _ => Ok(()),
        }
    }

    /// The error for one of its files. A download is not kept, so the next attempt fetches it again.
    pub fn damaged(&self, name: &str, error: FormatError) -> LoadError {
        if let Self::Remote(downloads, prefix) = self {
            downloads.forget(&format!("{prefix}{name}"));
        }
        LoadError::format(self.path(name), error)
    }

    /// The stamp of a file, if [`path`](Self::path) has named it.
    pub fn stamp(&self, path: &Path) -> Option<Stamp> {
        let stamp = match self {
            // Opening it shows whether it has become readable, which its metadata would not.
            Self::Folder(folder) if path.starts_with(folder) => File::open(path)
                .and_then(|file| file.metadata())
                .map(|found| Stamp::Metadata(found.len(), found.modified().ok(), found.created().ok())),
            Self::Custom(storage) if path.is_relative() => {
                storage.read(&path.to_string_lossy()).map(|bytes| Stamp::Contents(blake3::hash(&bytes)))
            }
            _ => return None,
        };
        Some(stamp.unwrap_or(Stamp::Unreadable))
    }
}
