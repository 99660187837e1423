//! From the assembled world to a scene's files: an image per section, and its large blobs.
//!
//! The order of everything follows the order of the scene's objects, so the bytes depend on nothing but the sources.

mod arrange;
mod image;
mod partition;
mod paths;

use std::collections::BTreeMap;
use std::sync::Arc;

use subscene_schema::blob::BlobData;
use subscene_schema::image::{LARGE_BLOB_BYTES, SceneEntry, blob_file, image_file};

use crate::Error;
use crate::diagnostic::Log;
use crate::publish::Destination;
use crate::scene::Assembled;
use arrange::Arrangement;

/// Writes the files, unless the world has errors.
pub fn write<'s>(
    name: &str,
    mut scene: Assembled<'_, 's>,
    destination: &Destination<'_>,
    log: &mut Log<'s>,
) -> Result<Option<SceneEntry>, Error> {
    partition::bound_chunks(&mut scene);
    let arrangement = Arrangement::new(scene.stage.tree, &scene.assembly, scene.start, log);
    let mut entry = SceneEntry {
        name: name.into(),
        sections: vec![],
        large_blobs: vec![],
        small_blob_bytes: 0,
        referenced_blob_bytes: 0,
    };
    let mut large = BTreeMap::<_, &Arc<BlobData>>::new();
    for section in &arrangement.sections {
        let image = image::encode(&arrangement, section, log);
        if log.errors() == 0 {
            destination.put(&image_file(&image.entry.image), &[&image.head, &image.payload])?;
        }
        for blob in image.blobs {
            match blob.bytes().len() {
                LARGE_BLOB_BYTES.. => drop(large.insert(*blob.hash(), blob)),
                small => entry.small_blob_bytes += small as u64,
            }
        }
        entry.referenced_blob_bytes += image.referenced_blob_bytes;
        entry.sections.push(image.entry);
    }
    if log.errors() > 0 {
        return Ok(None);
    }
    for (hash, blob) in large {
        destination.put(&blob_file(&hash), &[blob.bytes()])?;
        entry.large_blobs.push((hash, blob.bytes().len() as u64));
    }
    Ok(Some(entry))
}
