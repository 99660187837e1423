//! Which source each large blob of an output folder was made from, for `bake inspect`. The file does not ship.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use foldhash::HashSet;
use subscene_schema::image::{Hash, Manifest, Sealed, decode};

const FILE: &str = ".origins";
const MAGIC: &[u8; 8] = b"SUBSCORI";

/// By each blob's hash, in words. It is empty if the file is missing or damaged.
pub fn blob_origins(out: &Path) -> BTreeMap<Hash, String> {
    let bytes = fs::read(out.join(FILE)).unwrap_or_default();
    Sealed::open(MAGIC, &bytes).and_then(|sealed| decode(sealed.body)).unwrap_or_default()
}

/// Adds these, and drops those that the manifest no longer has.
pub fn note_origins(out: &Path, mut new: BTreeMap<Hash, String>, manifest: &Manifest) {
    if new.is_empty() {
        return;
    }
    let earlier = blob_origins(out);
    let mut all = earlier.clone();
    all.append(&mut new);
    let published: HashSet<_> =
        manifest.scenes.iter().flat_map(|scene| &scene.large_blobs).map(|(hash, _)| hash).collect();
    all.retain(|hash, _| published.contains(hash));
    if all != earlier {
        // Without it, `inspect` only says that it does not know.
        let _ = fs::write(out.join(FILE), Sealed::seal(MAGIC, &all).0);
    }
}
