//! What `watch` must look at for itself, as no event tells of it.
//!
//! A watcher follows a folder, not its path. It says nothing when a folder above is replaced or a link is retargeted.
//! Nor does it see the output folder.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use subscene_runtime::schema::image::MANIFEST_FILE;

/// Tells a folder from another that has since taken its path.
#[derive(PartialEq)]
pub struct FolderIdentity {
    pub real_path: PathBuf,
    created: Option<SystemTime>,
    #[cfg(unix)]
    device_and_inode: (u64, u64),
}

impl FolderIdentity {
    fn of(folder: &Path) -> Option<Self> {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        let metadata = folder.metadata().ok().filter(|metadata| metadata.is_dir())?;
        Some(Self {
            real_path: folder.canonicalize().ok()?,
            created: metadata.created().ok(),
            #[cfg(unix)]
            device_and_inode: (metadata.dev(), metadata.ino()),
        })
    }

    /// `None` if any of them is missing.
    pub fn of_all(folders: &[PathBuf]) -> Option<Vec<Self>> {
        folders.iter().map(|folder| Self::of(folder)).collect()
    }
}

/// The parts of the output folder that were there after a bake.
pub struct OutputParts(Vec<PathBuf>);

impl OutputParts {
    pub fn of(out: &Path) -> Self {
        let mut parts = vec![out.join(MANIFEST_FILE)];
        parts.extend([out.join("images"), out.join("blobs")].into_iter().filter(|folder| folder.exists()));
        Self(parts)
    }

    pub fn are_still_there(&self) -> bool {
        self.0.iter().all(|part| part.exists())
    }
}
