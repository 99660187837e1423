//! Where a library's files come from.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use subscene_schema::image::{HEADER_BYTES, MANIFEST_FILE, Manifest};

use super::LoadError;
use crate::storage::BakedFile;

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
pub enum Source {
    Folder(Arc<Path>),
    Custom(Arc<dyn Storage>),
}

/// Something that differs once a file has been replaced.
#[derive(Clone, PartialEq)]
pub enum Stamp {
    Unreadable,
    /// The size, and the times of modification and creation.
    Metadata(u64, Option<SystemTime>, Option<SystemTime>),
    Contents(blake3::Hash),
}

impl Source {
    /// How a file is named in errors.
    pub fn path(&self, name: &str) -> PathBuf {
        match self {
            Self::Folder(folder) => folder.join(name),
            Self::Custom(_) => name.into(),
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Folder(a), Self::Folder(b)) => Arc::ptr_eq(a, b) || a == b,
            (Self::Custom(a), Self::Custom(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// The start of the manifest, which differs whenever the rest does.
    pub fn read_header(&self) -> io::Result<Vec<u8>> {
        let mut header = Vec::with_capacity(HEADER_BYTES);
        match self {
            Self::Folder(folder) => {
                File::open(folder.join(MANIFEST_FILE))?.take(HEADER_BYTES as u64).read_to_end(&mut header)?;
            }
            Self::Custom(storage) => header.extend(storage.read(MANIFEST_FILE)?.into_iter().take(HEADER_BYTES)),
        }
        Ok(header)
    }

    /// The manifest, and its header.
    pub fn read_manifest(&self) -> Result<(Manifest, Vec<u8>), LoadError> {
        let (whole, bytes) = match self {
            Self::Folder(folder) => (&**folder, std::fs::read(folder.join(MANIFEST_FILE))),
            Self::Custom(storage) => (Path::new("the storage"), storage.read(MANIFEST_FILE)),
        };
        let bytes = bytes.map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => LoadError::NotBaked(whole.into()),
            _ => LoadError::Io { file: self.path(MANIFEST_FILE), cause: cause.into() },
        })?;
        let manifest =
            Manifest::from_bytes(&bytes).map_err(|error| LoadError::format(self.path(MANIFEST_FILE), error))?;
        Ok((manifest, bytes[..HEADER_BYTES].into()))
    }

    pub fn open(&self, name: &str) -> io::Result<BakedFile> {
        match self {
            Self::Folder(folder) => BakedFile::new(File::open(folder.join(name))?),
            Self::Custom(storage) => Ok(BakedFile::of(storage.read(name)?)),
        }
    }

    /// The stamp of a file that [`path`](Self::path) has named.
    pub fn stamp(&self, path: &Path) -> Stamp {
        let stamp = match self {
            // Opening it shows whether it has become readable, which its metadata would not.
            Self::Folder(_) => File::open(path)
                .and_then(|file| file.metadata())
                .map(|found| Stamp::Metadata(found.len(), found.modified().ok(), found.created().ok())),
            Self::Custom(storage) => {
                storage.read(&path.to_string_lossy()).map(|bytes| Stamp::Contents(blake3::hash(&bytes)))
            }
        };
        stamp.unwrap_or(Stamp::Unreadable)
    }
}
