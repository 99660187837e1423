//! Encoding one section as an image.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use subscene_runtime::query::Include;
use subscene_runtime::reflect::{ComponentId, ComponentView};
use subscene_runtime::transform::{LocalToWorld, LocalTransform};
use subscene_runtime::{Aabb, Component, Disabled, Entity, LinkedEntityGroup, Prefab, World, WorldBounds};
use subscene_schema::blob::BlobData;
use subscene_schema::image::{
    ArchetypeRecord, BlobRecord, CHUNK_BYTES, GroupRecord, LARGE_BLOB_BYTES, LayoutRecord, Metadata, Region, Sealed,
    SectionEntry,
};
use subscene_schema::{Kind, Layout};

use super::arrange::{ArchetypePlan, Arrangement, Member, SectionPlan};
use super::paths::path_table;
use crate::assemble::Extent;
use crate::log::Log;

pub struct Image<'w> {
    pub entry: SectionEntry,
    /// The header and the metadata, padded to where the payload starts.
    pub head: Vec<u8>,
    pub payload: Vec<u8>,
    pub blobs: Vec<&'w Arc<BlobData>>,
    pub referenced_blob_bytes: u64,
    /// What is left unused in its chunks, and before the first.
    pub padding_bytes: u64,
}

struct Encoder<'a, 'w, 's> {
    arrangement: &'a Arrangement<'w, 's>,
    log: &'a mut Log<'s>,
    payload: Vec<u8>,
    spill: Vec<u8>,
    /// The value in hand.
    value: Vec<u8>,
    blobs: HashMap<u64, &'w Arc<BlobData>>,
    referenced_blob_bytes: u64,
}

pub fn encode<'w, 's>(arrangement: &Arrangement<'w, 's>, section: &SectionPlan<'w>, log: &mut Log<'s>) -> Image<'w> {
    let members = || section.archetypes.iter().flat_map(|archetype| archetype.groups.iter().flatten());

    // With room for a usual table of paths, so that it is seldom moved.
    let payload = Vec::with_capacity(
        section.archetypes.iter().map(ArchetypePlan::chunks).sum::<usize>() * CHUNK_BYTES
            + 64 * section.index_span as usize,
    );
    let (spill, value, blobs) = Default::default();
    let mut encoder = Encoder { arrangement, log, payload, spill, value, blobs, referenced_blob_bytes: 0 };

    let layouts: BTreeMap<_, _> = section
        .archetypes
        .iter()
        .flat_map(|plan| &plan.components)
        .map(|(_, layout)| (layout.name(), layout))
        .collect();
    let names: Vec<_> = layouts.keys().copied().collect();
    let mut metadata =
        Metadata { layouts: layouts.values().map(|layout| LayoutRecord::of(layout)).collect(), ..Metadata::default() };
    let mut hasher = blake3::Hasher::new();
    let chunks = || {
        metadata.archetypes = section.archetypes.iter().map(|plan| encoder.archetype(plan, &names)).collect();
        hasher.update(&encoder.payload);
        bounds(arrangement.world, members().copied())
    };
    let (placed, paths) = rayon::join(chunks, || path_table(arrangement, members().copied(), section.index_span));
    let root = |(path, root): &(String, Entity)| {
        Some((path.clone(), arrangement.stored(*root).filter(|_| section.number == 0)?.index()))
    };
    metadata.templates = arrangement.templates.iter().filter_map(root).collect();

    let Encoder { mut payload, spill, blobs, referenced_blob_bytes, .. } = encoder;
    let mut append = |bytes: &[u8]| {
        payload.resize(payload.len().next_multiple_of(16), 0);
        payload.extend_from_slice(bytes);
        Region { start: (payload.len() - bytes.len()) as u64, len: bytes.len() as u64 }
    };
    metadata.spill = append(&spill);
    let (mut blobs, mut types): (Vec<_>, HashMap<_, _>) = (blobs.into_values().collect(), HashMap::default());
    blobs.sort_unstable_by_key(|blob| blob.hash());
    for blob in &blobs {
        let ty = *types.entry(blob.ty().hash()).or_insert_with(|| {
            metadata.blob_types.push(blob.ty().ty().to_parts());
            metadata.blob_types.len() as u32 - 1
        });
        let start = (blob.bytes().len() < LARGE_BLOB_BYTES).then(|| append(blob.bytes()).start);
        metadata.blobs.push(BlobRecord { hash: *blob.hash(), ty, len: blob.bytes().len() as u64, start });
    }
    metadata.paths = append(&paths);
    metadata.paths_hash = blake3::hash(&paths).into();
    metadata.payload_hash = hasher.update(&payload[hasher.count() as usize..]).finalize().into();

    let (mut head, image) = Sealed::seal(Metadata::MAGIC, &metadata);
    let padding = head.len().next_multiple_of(CHUNK_BYTES) - head.len();
    head.resize(head.len() + padding, 0);
    let padding_bytes = (padding + section.archetypes.iter().map(ArchetypePlan::unused_bytes).sum::<usize>()) as u64;
    let bytes = (head.len() + payload.len()) as u64;
    let entities = members().count() as u32;
    let bounds = placed.map(|Aabb { min, max }| [min.into(), max.into()]);
    let entry = SectionEntry { number: section.number, image, bytes, entities, index_span: section.index_span, bounds };
    Image { entry, head, payload, blobs, referenced_blob_bytes, padding_bytes }
}

impl<'w> Encoder<'_, 'w, '_> {
    fn archetype(&mut self, plan: &ArchetypePlan<'w>, names: &[&str]) -> ArchetypeRecord {
        let has = |name| plan.components.iter().any(|(_, layout)| layout.name() == name);
        let is_active = !has(Prefab::SPEC.name) && !has(Disabled::SPEC.name);
        let mut record = ArchetypeRecord {
            components: plan
                .components
                .iter()
                .map(|(_, layout)| names.partition_point(|name| *name < layout.name()) as u32)
                .collect(),
            moves: is_active && has(LocalToWorld::SPEC.name) && has(LocalTransform::SPEC.name),
            ..ArchetypeRecord::default()
        };
        let words = plan.columns.capacity.div_ceil(64);
        let switches = plan.components.iter().filter(|(_, layout)| layout.is_enableable()).count();
        let columns = plan.components.iter().zip(&plan.columns.offsets).map(|(&(id, layout), &at)| (id, &**layout, at));
        let (verbatim, particular): (Vec<_>, Vec<_>) = columns.partition(|(_, layout, _)| is_verbatim(layout));
        for group in &plan.groups {
            record.groups.push(GroupRecord { entities: group.len() as u32, shared_values: Vec::new() });
            for (ordinal, chunk) in group.chunks(plan.columns.capacity).enumerate() {
                let start = self.payload.len();
                let first_word = record.disabled.len();
                self.payload.resize(start + CHUNK_BYTES, 0);
                record.disabled.resize(first_word + switches * words, 0);
                for &(id, _, offset) in verbatim.iter() {
                    self.copy_column(id, chunk, start + offset);
                }
                for (row, &member) in chunk.iter().enumerate().filter(|_| !particular.is_empty()) {
                    let mut views = self.arrangement.world.components(member.entity).into_iter().flatten();
                    let mut word = first_word + row / 64;
                    for &(id, layout, offset) in &particular {
                        let view =
                            views.find(|view| view.id() == id).expect("it has its archetype's components, in order");
                        match layout.kind() {
                            Kind::Shared if row == 0 && ordinal == 0 => {
                                let group = record.groups.last_mut().expect("just pushed");
                                group.shared_values.extend(self.read(member, view, layout));
                            }
                            Kind::Chunk if row == 0 => record.chunk_values.extend(self.read(member, view, layout)),
                            Kind::Shared | Kind::Chunk => {}
                            _ => self.store(member, view, layout, start + offset + row * layout.stored().0),
                        }
                        if layout.is_enableable() {
                            record.disabled[word] |= u64::from(!view.is_enabled()) << (row % 64);
                            word += words;
                        }
                    }
                }
            }
        }
        record
    }

    fn copy_column(&mut self, id: ComponentId, chunk: &[Member], at: usize) {
        self.value.clear();
        let entities = chunk.iter().map(|member| member.entity);
        self.arrangement
            .world
            .append_column(id, entities, &mut self.value)
            .expect("they have their archetype's components");
        self.payload[at..][..self.value.len()].copy_from_slice(&self.value);
    }

    /// The value's bytes, with its references as an image stores them, and its blobs noted.
    fn read(&mut self, member: Member, view: ComponentView<'w>, layout: &Layout) -> &[u8] {
        let arrangement = self.arrangement;
        let mut value = std::mem::take(&mut self.value);
        value.clear();
        view.append_bytes(&mut value);
        if !layout.entity_offsets().is_empty() {
            if layout.name() == LinkedEntityGroup::SPEC.name {
                let is_written =
                    |member: &&[u8; 8]| arrangement.stored(Entity::from_bits(u64::from_le_bytes(**member))).is_some();
                value = value.as_chunks().0.iter().filter(is_written).flatten().copied().collect();
            }
            let mut resolve = |entity| {
                arrangement.stored(entity).unwrap_or_else(|| {
                    let message = format!("its `{}` refers to an entity that is not baked", layout.short_name());
                    self.log.push(
                        arrangement
                            .spot(member)
                            .error(message)
                            .help("that entity is `BakingOnly`, or a baking system destroyed it"),
                    );
                    Entity::NULL
                })
            };
            for element in value.chunks_exact_mut(layout.size()) {
                layout.map_entities(element, &mut resolve);
            }
        }
        if layout.blob_offsets().len() > 0 {
            let mut pending: Vec<_> = value
                .chunks_exact(layout.size())
                .flat_map(|element| layout.blobs_in(element))
                .map(|(id, _)| id)
                .collect();
            while let Some(id) = pending.pop() {
                let Some(blob) = arrangement.world.blobs().data(id) else {
                    let message =
                        format!("its `{}` refers to a blob that was not built in this scene", layout.short_name());
                    self.log.push(arrangement.spot(member).error(message));
                    continue;
                };
                self.referenced_blob_bytes += blob.bytes().len() as u64;
                if self.blobs.insert(id, blob).is_none() {
                    pending.extend(blob.blobs());
                }
            }
        }
        self.value = value;
        &self.value
    }

    /// Writes a plain value or a buffer into its row.
    fn store(&mut self, member: Member, view: ComponentView<'w>, layout: &Layout, mut at: usize) {
        let size = self.read(member, view, layout).len();
        if let Some(shape) = layout.buffer_shape() {
            let len = size / layout.size();
            self.payload[at..at + 4].copy_from_slice(&(len as u32).to_le_bytes());
            at += shape.align();
            if len > shape.inline_capacity() {
                self.payload[at..at + 8].copy_from_slice(&(self.spill.len() as u64).to_le_bytes());
                return self.spill.extend_from_slice(&self.value);
            }
        }
        self.payload[at..at + size].copy_from_slice(&self.value);
    }
}

/// Whether an image holds just the bytes that the world does, so that they can be copied a column at a time.
fn is_verbatim(layout: &Layout) -> bool {
    let has_references = layout.has_entities() || layout.blob_offsets().len() > 0;
    matches!(layout.kind(), Kind::Plain) && !has_references && !layout.is_enableable()
}

/// The box around the members that have a place, templates apart.
fn bounds(world: &World, members: impl Iterator<Item = Member>) -> Option<Aabb> {
    type Placed<'w> = (&'w LocalToWorld, Option<&'w WorldBounds>, Option<&'w Extent>);
    let placed = world.read_filtered::<Placed<'_>, Include<Disabled>>().ok()?;
    let own = |(placed, bounds, extent): Placed<'_>| {
        let own = bounds.map_or_else(|| Aabb::at(placed.position()), |bounds| bounds.aabb);
        extent.map_or(own, |extent| own.union(extent.aabb))
    };
    members.filter_map(|member| placed.get(member.entity).ok().map(own)).reduce(Aabb::union)
}
