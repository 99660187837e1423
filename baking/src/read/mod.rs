//! Reading the scenes folder, and recording what was read.

mod fingerprints;
mod folder;
mod inputs;
mod overlay;
mod parts;
mod scan;
mod sources;
mod spelling;

pub use fingerprints::{Fingerprints, Table};
pub use folder::{Folder, Found, Unreadable};
pub use inputs::{Input, Inputs};
pub use overlay::{Overlaid, Overlay};
pub use parts::FileParts;
pub use sources::{Parsed, SceneFile, Sources, Store};

/// Hashes on every thread, if there are enough bytes for that to pay.
pub fn hash(bytes: &[u8]) -> subscene_schema::image::Hash {
    const LEAST_BYTES_TO_SHARE: usize = 512 << 10;
    if bytes.len() < LEAST_BYTES_TO_SHARE {
        return blake3::hash(bytes).into();
    }
    blake3::Hasher::new().update_rayon(bytes).finalize().into()
}
