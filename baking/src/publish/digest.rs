//! What the cache remembers of an output file, to tell later whether it is still what was written.
//!
//! An image's header has the hashes of its parts, and its name is the header's checksum. So the name stands for an intact image,
//! and writing one needs no second pass over its bytes. Any other file is hashed.

use std::path::Path;

use subscene_schema::image::{Hash, Head, image_file};

use crate::read::Fingerprints;

/// `None` unless `name` is an image's.
fn of_intact_image(name: &str) -> Option<Hash> {
    name.ends_with(".image").then(|| blake3::hash(name.as_bytes()).into())
}

/// The digest of a file that is being written, whose contents are `parts` end to end.
pub fn of_parts(name: &str, parts: &[&[u8]]) -> Hash {
    if let Some(digest) = of_intact_image(name) {
        return digest;
    }
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part);
    }
    hasher.finalize().into()
}

/// The digest of the file at `path`, which is read unless its stamp is known. `None` if it is missing, or is a damaged image.
pub fn of_file(name: &str, path: &Path, fingerprints: &Fingerprints) -> Option<Hash> {
    let metadata = path.metadata().ok()?;
    let Some(digest) = of_intact_image(name) else { return fingerprints.hash(path, &metadata) };
    if fingerprints.known(path, &metadata) == Some(digest) {
        return Some(digest);
    }
    if !metadata.is_file() || !is_intact_image(name, &std::fs::read(path).ok()?) {
        return None;
    }
    fingerprints.learn(path, &metadata, digest);
    Some(digest)
}

fn is_intact_image(name: &str, file: &[u8]) -> bool {
    let Ok(Head { checksum, len, metadata, places, .. }) = Head::open(file) else { return false };
    if image_file(&checksum) != name || places.chunks.end != file.len() as u64 {
        return false;
    }
    let parts = [(places.front, metadata.front), (places.paths, metadata.paths), (places.chunks, metadata.chunks)];
    let mut end = len;
    for (place, part) in parts {
        let place = place.start as usize..place.end as usize;
        let is_padded = file.get(end..place.start).is_some_and(|padding| padding.iter().all(|byte| *byte == 0));
        end = place.end;
        if !is_padded || file.get(place).is_none_or(|bytes| blake3::hash(bytes) != part.hash) {
            return false;
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_byte_of_an_image_can_change_unnoticed() {
        let out = tempfile::tempdir().unwrap();
        let scene = r#"Subscene(objects: [(name: "Rock", usage: [Dynamic])])"#;
        let project = crate::Project::in_memory([("main.subscene.ron", scene)]);
        assert!(!project.build(&out).unwrap().has_errors());
        let path = std::fs::read_dir(out.path().join("images")).unwrap().next().unwrap().unwrap().path();
        let name = format!("images/{}", path.file_name().unwrap().display());
        let mut file = std::fs::read(path).unwrap();
        assert!(is_intact_image(&name, &file));
        assert!(!is_intact_image(&image_file(&[0; 32]), &file));
        assert!(!is_intact_image(&name, &[&file[..], &[0]].concat()));
        for at in 0..file.len() {
            assert!(!is_intact_image(&name, &file[..at]), "cut at {at}");
            file[at] ^= 1;
            assert!(!is_intact_image(&name, &file), "changed at {at}");
            file[at] ^= 1;
        }
    }
}
