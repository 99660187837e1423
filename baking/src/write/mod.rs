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

use crate::assemble::Assembled;
use crate::diagnostic::code;
use crate::log::Log;
use crate::publish::Destination;
use crate::report::Error;
use arrange::Arrangement;

/// A scene's images are remarked on if they take this much, and nine tenths of that is padding.
const NOTABLE_BYTES: u64 = 8 << 20;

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
    let mut padding = 0;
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
        padding += image.padding_bytes;
        entry.sections.push(image.entry);
    }
    if log.errors() > 0 {
        return Ok(None);
    }
    check_padding(&scene, &entry, padding, log);
    for (hash, blob) in large {
        destination.put(&blob_file(&hash), &[blob.bytes()])?;
        entry.large_blobs.push((hash, blob.bytes().len() as u64));
    }
    Ok(Some(entry))
}

fn check_padding<'s>(scene: &Assembled<'_, 's>, entry: &SceneEntry, padding: u64, log: &mut Log<'s>) {
    let bytes: u64 = entry.sections.iter().map(|section| section.bytes).sum();
    if bytes < NOTABLE_BYTES || padding < bytes / 10 * 9 {
        return;
    }
    let entities: u64 = entry.sections.iter().map(|section| u64::from(section.entities)).sum();
    let message = format!(
        "this scene takes {} MiB for {entities} entities in {} sections, and {}% of that is padding",
        bytes >> 20,
        entry.sections.len(),
        100 * padding / bytes,
    );
    let (at, help) = match scene.stage.tree.grid {
        Some(grid) => (grid.at, "make the grid's cells wider, so that each has hundreds of objects"),
        None => (scene.start, "use fewer sections, or fewer different values of shared and chunk components"),
    };
    log.push(at.warning(code::MOSTLY_PADDING, message).help(help));
}
