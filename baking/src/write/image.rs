//! Encoding one section as an image.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use subscene_runtime::{Aabb, Buffer, Component, FormerPath};
use subscene_schema::Layout;
use subscene_schema::blob::BlobData;
use subscene_schema::image::{
    Alias, BlobRecord, FORMAT_VERSION, LARGE_BLOB_BYTES, LayoutRecord, Metadata, Part, Region, Sealed, SectionEntry,
};

use super::arrange::Arrangement;
use super::chunks::{self, Import};
use super::nodes::SectionNodes;
use super::{Scene, paths};

/// What is known of a section once its image is written. It holds for as long as the section has the same items.
#[derive(Clone)]
pub struct Summary {
    /// With no links yet.
    pub entry: SectionEntry,
    pub imports: Vec<Import>,
    pub large_blobs: Vec<Arc<BlobData>>,
    pub small_blob_bytes: u64,
    pub referenced_blob_bytes: u64,
    pub loaded_bytes: u64,
    pub used_bytes: u64,
}

pub struct Image {
    pub summary: Summary,
    /// The file is these, end to end.
    pub parts: [Vec<u8>; 4],
}

fn part(bytes: &[u8]) -> Part {
    Part { len: bytes.len() as u64, hash: crate::read::hash(bytes) }
}

fn append_aligned(front: &mut Vec<u8>, bytes: &[u8]) -> Region {
    front.resize(front.len().next_multiple_of(16), 0);
    let start = front.len() as u64;
    front.extend_from_slice(bytes);
    Region { start, len: bytes.len() as u64 }
}

fn list_layouts(arrangement: &Arrangement<'_>, metadata: &mut Metadata) {
    let mut layouts = BTreeMap::<&str, &Layout>::new();
    for column in arrangement.archetypes.iter().flat_map(|archetype| &archetype.row_type.columns) {
        layouts.insert(column.layout.name(), &column.layout);
    }
    metadata.aliases = layouts.values().flat_map(|layout| Alias::of(layout)).collect();
    metadata.layouts = layouts.into_values().map(LayoutRecord::of).collect();
    for (archetype, record) in arrangement.archetypes.iter().zip(&mut metadata.archetypes) {
        for column in &archetype.row_type.columns {
            let position = metadata.layouts.partition_point(|layout| *layout.name < *column.layout.name());
            record.components.push(position as u32);
        }
    }
}

/// Lists the blobs, and adds the small ones to the front.
fn list_blobs(blobs: &[&Arc<BlobData>], front: &mut Vec<u8>, metadata: &mut Metadata) {
    let mut types = HashMap::default();
    for blob in blobs {
        let ty = *types.entry(blob.ty().hash()).or_insert_with(|| {
            metadata.blob_types.push(blob.ty().ty().to_parts());
            metadata.blob_types.len() as u32 - 1
        });
        let start = (blob.bytes().len() < LARGE_BLOB_BYTES).then(|| append_aligned(front, blob.bytes()).start);
        metadata.blobs.push(BlobRecord { hash: *blob.hash(), ty, len: blob.bytes().len() as u64, start });
    }
}

/// `None` if its pieces do not fit together.
pub fn encode<'f>(scene: &Scene<'f>, section: &SectionNodes, arrangement: &Arrangement<'f>) -> Option<Image> {
    let (contents, paths) = rayon::join(
        || chunks::fill(scene, section, arrangement),
        || paths::table(&scene.nodes, section, &arrangement.indices).map(|table| (part(&table), table)),
    );
    let (paths_part, paths) = paths.filter(|_| !contents.is_dangling)?;
    let mut metadata = Metadata { archetypes: contents.archetypes, paths: paths_part, ..Metadata::default() };
    list_layouts(arrangement, &mut metadata);
    if section.number == 0 {
        metadata.templates = scene.template_roots();
    }
    let mut front = contents.packed_chunks;
    metadata.spill = append_aligned(&mut front, &contents.spill);
    let mut blobs: Vec<_> = contents.blobs.into_values().collect();
    blobs.sort_unstable_by_key(|blob| blob.hash());
    list_blobs(&blobs, &mut front, &mut metadata);
    metadata.front = part(&front);
    metadata.chunks = part(&contents.whole_chunks);

    let (head, image) = Sealed::seal(Metadata::MAGIC, &metadata);
    let places = metadata.places(head.len());
    let mut parts = [head, front, paths, contents.whole_chunks];
    let starts = [0, places.front.start, places.paths.start, places.chunks.start];
    for (bytes, [start, next]) in parts.iter_mut().zip(starts.array_windows()) {
        bytes.resize((next - start) as usize, 0);
    }

    let groups = metadata.archetypes.iter().flat_map(|archetype| &archetype.groups);
    let entry = SectionEntry {
        number: section.number,
        image,
        bytes: places.chunks.end,
        entities: groups.sum(),
        index_span: arrangement.index_span,
        has_former_paths: metadata.layouts.iter().any(|layout| layout.name == Buffer::<FormerPath>::SPEC.name),
        bounds: contents.bounds.map(|Aabb { min, max }| [min.into(), max.into()]),
        format: FORMAT_VERSION,
        links: None,
    };
    let (large, small): (Vec<_>, Vec<_>) = blobs.into_iter().partition(|blob| blob.bytes().len() >= LARGE_BLOB_BYTES);
    let summary = Summary {
        entry,
        imports: contents.imports,
        large_blobs: large.into_iter().cloned().collect(),
        small_blob_bytes: small.iter().map(|blob| blob.bytes().len() as u64).sum(),
        referenced_blob_bytes: contents.referenced_blob_bytes,
        loaded_bytes: contents.loaded_bytes,
        used_bytes: contents.used_bytes,
    };
    Some(Image { summary, parts })
}
