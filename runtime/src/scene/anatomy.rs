//! What a packer needs to know of a library: its files' bytes, and where the columns in them are.

use std::path::Path;

use subscene_schema::blob::{BlobData, SharedBytes};
use subscene_schema::image::pack::FileId;
use subscene_schema::image::{CHUNK_BYTES, Manifest, SectionEntry, Table};

use super::{Library, LoadError};
use crate::image::{ImageArchetype, ImageChunk};
use crate::storage::Pace;

/// The inside of an image.
pub struct Anatomy {
    /// The whole file.
    pub bytes: SharedBytes,
    /// Where its front and its paths start.
    pub seams: [usize; 2],
    /// The columns of packed chunks, the lists in small blobs, and the nodes of its paths.
    pub tables: Vec<Table>,
    /// For each archetype, its whole chunks, and the columns in each.
    pub whole_chunks: Vec<(Table, Vec<Table>)>,
    /// Those that are files of their own.
    pub large_blobs: Vec<BlobData>,
}

/// The columns of one chunk, from its start.
fn columns_of(archetype: &ImageArchetype) -> Vec<Table> {
    let stored = archetype.columns.iter().filter(|column| column.stride > 0);
    stored.map(|column| Table { start: column.offset, width: column.stride, count: archetype.capacity }).collect()
}

impl Library {
    #[doc(hidden)]
    pub fn read_file(&self, id: FileId) -> Result<SharedBytes, LoadError> {
        Ok(self.stack().open(id, Pace::Blocking)?.bytes().clone())
    }

    /// The name and the manifest of each game, DLC or mod in it, with its patches; and whether its last layer belongs to that one.
    #[doc(hidden)]
    pub fn editions(&self) -> impl Iterator<Item = (&Path, &Manifest, bool)> {
        let last = self.stack().layers().next_back().map(|layer| layer.name());
        let editions = self.stack().editions.iter();
        editions.map(move |edition| (&*edition.name, &*edition.manifest, Some(&edition.name) == last.as_ref()))
    }

    #[doc(hidden)]
    pub fn dissect(&self, section: &SectionEntry) -> Result<Anatomy, LoadError> {
        let image = self.clone().verified().open_image(section)?.image().clone();
        let [front, paths] = image.part_starts();
        let mut tables = Vec::new();
        let mut whole_chunks = Vec::new();
        for archetype in image.archetypes() {
            let (packed, whole): (Vec<&ImageChunk>, Vec<_>) =
                archetype.chunks.iter().partition(|chunk| chunk.is_packed);
            for chunk in packed {
                let mut start = chunk.position;
                for column in columns_of(archetype) {
                    start = tables.push_mut(Table { start, width: column.width, count: chunk.rows }).end();
                }
            }
            if let Some(first) = whole.first() {
                let chunks = Table { start: first.position, width: CHUNK_BYTES, count: whole.len() };
                whole_chunks.push((chunks, columns_of(archetype)));
            }
        }
        let mut large_blobs = Vec::new();
        for (record, ty) in &image.blobs {
            let blob = self.open_blob(section, &image, record, ty)?;
            match record.start {
                Some(start) => tables.extend(blob.lists().into_iter().map(|list| list.after(front + start as usize))),
                None => large_blobs.push(blob),
            }
        }
        if let (2.., Ok(table)) = (image.format(), image.paths()) {
            tables.push(table.nodes().after(paths));
        }
        Ok(Anatomy { bytes: image.bytes().clone(), seams: [front, paths], tables, whole_chunks, large_blobs })
    }
}
