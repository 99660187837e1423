//! Format 1, which is only read. Its records are positional, so these types never change.

use bincode::Decode;

use super::{CHUNK_BYTES, FormatError, Hash, Part, PathTable, Places, Region, TypePart, decode};
use crate::names::SEPARATOR;

#[derive(Decode)]
struct Scene {
    name: String,
    sections: Vec<Section>,
    large_blobs: Vec<(Hash, u64)>,
    small_blob_bytes: u64,
    referenced_blob_bytes: u64,
}

#[derive(Decode)]
struct Section {
    number: u32,
    image: Hash,
    bytes: u64,
    entities: u32,
    index_span: u32,
    bounds: Option<[[f32; 3]; 2]>,
}

#[derive(Decode)]
struct Metadata {
    layouts: Vec<Layout>,
    archetypes: Vec<Archetype>,
    blob_types: Vec<Vec<TypePart>>,
    blobs: Vec<Blob>,
    templates: Vec<(String, u32)>,
    spill: Region,
    paths: Region,
    paths_hash: Hash,
    payload_hash: Hash,
}

#[derive(Decode)]
struct Layout {
    name: String,
    kind: u32,
    buffer_capacity: u32,
    enableable: bool,
    ty: Vec<TypePart>,
}

#[derive(Decode)]
struct Archetype {
    components: Vec<u32>,
    moves: bool,
    /// Each one's count of entities, and its shared values.
    groups: Vec<(u32, Vec<u8>)>,
    chunk_values: Vec<u8>,
    disabled: Vec<u64>,
}

#[derive(Decode)]
struct Blob {
    hash: Hash,
    ty: u32,
    len: u64,
    start: Option<u64>,
}

fn section(Section { number, image, bytes, entities, index_span, bounds }: Section) -> super::SectionEntry {
    super::SectionEntry {
        number,
        image,
        bytes,
        entities,
        index_span,
        bounds,
        format: 1,
        links: None,
        has_former_paths: false,
    }
}

fn scene(Scene { name, sections, large_blobs, small_blob_bytes, referenced_blob_bytes }: Scene) -> super::SceneEntry {
    let sections = sections.into_iter().map(section).collect();
    super::SceneEntry { name, sections, large_blobs, small_blob_bytes, referenced_blob_bytes, grid: None }
}

pub(super) fn manifest(body: &[u8]) -> Result<super::Manifest, FormatError> {
    Ok(super::Manifest { scenes: decode::<Vec<Scene>>(body)?.into_iter().map(scene).collect() })
}

fn layout(Layout { name, kind, buffer_capacity, enableable, ty }: Layout) -> super::LayoutRecord {
    super::LayoutRecord { name, kind, buffer_capacity, enableable, ty }
}

fn archetype(Archetype { components, moves, groups, chunk_values, disabled }: Archetype) -> super::ArchetypeRecord {
    let (groups, shared): (Vec<_>, Vec<_>) = groups.into_iter().unzip();
    super::ArchetypeRecord { components, moves, groups, shared_values: shared.concat(), chunk_values, disabled }
}

fn blob(Blob { hash, ty, len, start }: Blob) -> super::BlobRecord {
    super::BlobRecord { hash, ty, len, start }
}

/// The one payload, which has the chunks and then all else, stands for the front. The other parts lie within it.
pub(super) fn metadata(
    body: &[u8],
    head_len: usize,
    file_len: usize,
) -> Result<(super::Metadata, Places), FormatError> {
    let old: Metadata = decode(body)?;
    let start = head_len.next_multiple_of(CHUNK_BYTES) as u64;
    let payload = start..start.max(file_len as u64);
    let paths_start = start.saturating_add(old.paths.start);
    let metadata = super::Metadata {
        aliases: Vec::new(),
        layouts: old.layouts.into_iter().map(layout).collect(),
        archetypes: old.archetypes.into_iter().map(archetype).collect(),
        blob_types: old.blob_types,
        blobs: old.blobs.into_iter().map(blob).collect(),
        templates: old.templates,
        spill: old.spill,
        front: Part { len: payload.end - payload.start, hash: old.payload_hash },
        paths: Part { len: old.paths.len, hash: old.paths_hash },
        chunks: Part::default(),
    };
    let paths = paths_start..paths_start.saturating_add(old.paths.len);
    Ok((metadata, Places { front: payload.clone(), paths, chunks: payload }))
}

/// A table of paths whose nodes are sorted by parent and then by name, so that one binary search finds a child. Each name is as
/// a path has it.
#[derive(Clone, Copy)]
pub struct SortedPaths<'a> {
    pub table: PathTable<'a>,
    /// By entity index.
    node_of: &'a [u32],
}

impl<'a> SortedPaths<'a> {
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let (counts, rest) = bytes.split_at_checked(8)?;
        let [nodes, indices]: [u32; 2] = bytemuck::pod_read_unaligned(counts);
        let (nodes, rest) = rest.split_at_checked((nodes as usize).checked_mul(super::paths::NODE_BYTES)?)?;
        let (node_of, names) = rest.split_at_checked((indices as usize).checked_mul(4)?)?;
        Some(Self { table: PathTable::of_parts(nodes, names)?, node_of: bytemuck::try_cast_slice(node_of).ok()? })
    }

    fn child(&self, parent: Option<u32>, name: &str) -> Option<u32> {
        let mut low = 0;
        let mut high = self.table.node_count();
        while low < high {
            let middle = low + (high - low) / 2;
            let node = self.table.node(middle)?;
            match (node.parent, node.name).cmp(&(parent, name.as_bytes())) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Greater => high = middle,
                std::cmp::Ordering::Equal => return Some(middle),
            }
        }
        None
    }

    /// The index of the entity that these names lead to.
    pub fn find<'n>(&self, names: impl Iterator<Item = &'n str>) -> Option<u32> {
        let mut found = None;
        for name in names {
            found = Some(self.child(found, name)?);
        }
        self.table.node(found?)?.entity
    }

    pub fn path_of(&self, entity: u32) -> Option<String> {
        let mut names = Vec::new();
        let mut next = Some(*self.node_of.get(entity as usize)?);
        while let Some(position) = next {
            let node = self.table.node(position)?;
            names.push(str::from_utf8(node.name).ok()?);
            next = node.parent;
        }
        names.reverse();
        Some(names.join(SEPARATOR.encode_utf8(&mut [0; 4])))
    }
}
