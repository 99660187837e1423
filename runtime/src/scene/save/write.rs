//! Turning a [`Capture`] into bytes. It needs the baked output and no world.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use subscene_schema::image::save::{self, Body, Header, Identity, Origin};
use subscene_schema::image::{LARGE_BLOB_BYTES, LayoutRecord};
use subscene_schema::renumbering::Renumbering;
use subscene_schema::{AssetEntry, Entity, Layout};

use super::likeness::has_parent;
use super::naming::Namer;
use super::renames::Renames;
use super::{Capture, SaveError};
use crate::components::LocalTransform;
use crate::scene::SceneInstance;
use crate::scene::instance::{Instance, State};
use crate::scene::state::{Base, Bases, Change, Place, Record};

struct Writer<'c> {
    capture: &'c Capture,
    bases: Bases,
    body: Body,
    namer: Namer,
    /// By address.
    layouts: HashMap<*const Layout, u32>,
    /// The spawned entities that have records. A reference to any other is saved as null.
    spawned: HashSet<Entity>,
    /// In order of number, which `renumbering` has too.
    numbered: Vec<Entity>,
    renumbering: Renumbering,
}

impl Capture {
    /// The save's bytes, for a game that stores them itself.
    pub fn to_bytes(&self) -> Result<Vec<u8>, SaveError> {
        if self.header.len() > save::MOST_HEADER_BYTES {
            return Err(SaveError::TooLarge(format!("its header has over {} MiB", save::MOST_HEADER_BYTES >> 20)));
        }
        let body = Writer::new(self).write()?;
        super::file::check_counts(&body)?;
        // What could not be read back must not be written.
        super::file::layouts_of(&body)?;
        let bytes = save::to_bytes(&Header { data: self.header.clone() }, body);
        super::file::check_len(bytes.len())?;
        Ok(bytes)
    }

    fn batches(&self) -> impl Iterator<Item = (Option<Place>, &[Record])> {
        let parked = self.scenes.memory.parked.iter().map(|(place, records)| (Some(*place), &records[..]));
        [(None, &self.records[..])].into_iter().chain(parked)
    }
}

impl<'c> Writer<'c> {
    fn new(capture: &'c Capture) -> Self {
        let records = capture.batches().flat_map(|(_, records)| records);
        let mut renumbering = Renumbering::default();
        renumbering.entities.reserve(capture.batches().map(|(_, records)| records.len()).sum());
        Self {
            capture,
            bases: Bases::new(capture.known.clone()),
            body: Body { clock: capture.clock, latest_scene: capture.scenes.latest, ..Body::default() },
            namer: Namer::default(),
            layouts: HashMap::default(),
            spawned: records.filter(|record| !record.is_at_home()).map(|record| record.entity).collect(),
            numbered: Vec::new(),
            renumbering,
        }
    }

    fn write(mut self) -> Result<Body, SaveError> {
        let capture = self.capture;
        for (place, records) in capture.batches() {
            let mut batch = save::Batch {
                parked_in: place.map(|(scene, number)| (scene.0, number)),
                records: Vec::with_capacity(records.len()),
            };
            for record in records {
                batch.records.extend(self.record(record, place)?);
            }
            self.body.batches.push(batch);
        }
        for (codec, value) in capture.registry.resources.iter().zip(&capture.resources) {
            let text = value.as_ref().map(|value| self.text(&codec.name, || (codec.encode)(value))).transpose()?;
            self.body.resources.push((codec.name.clone(), text));
        }
        for (&entity, residence) in capture.scenes.memory.moved.iter() {
            let number = self.number(entity);
            self.body.moved.extend((number != 0).then(|| (number, residence.map(|(scene, number)| (scene.0, number)))));
        }
        for (&scene, instance) in &capture.scenes.instances {
            self.body.scenes.push(self.scene(scene, instance)?);
        }
        self.identify()?;
        self.list_blobs();
        Ok(Body { texts: self.namer.texts.values, shapes: self.namer.shapes.values, ..self.body })
    }

    /// 0 for an entity that the save does not have.
    fn number(&mut self, entity: Entity) -> u32 {
        if let Some(known) = self.renumbering.entities.get(&entity) {
            return known.index();
        }
        if !self.spawned.contains(&entity) && self.capture.scenes.place_of(entity).is_none() {
            return 0;
        }
        self.numbered.push(entity);
        self.renumbering.entities.insert(entity, save::numbered(self.numbered.len() as u32));
        self.numbered.len() as u32
    }

    fn numbers(&mut self, entities: &[Entity]) -> Vec<u32> {
        entities.iter().map(|entity| self.number(*entity)).filter(|number| *number != 0).collect()
    }

    /// What serde makes of a value. A first pass only finds the handles in it.
    fn text(&mut self, name: &str, encode: impl Fn() -> Result<String, String>) -> Result<String, SaveError> {
        let mut text = self.renumbering.during(&encode);
        let seen = std::mem::take(&mut self.renumbering.seen_entities);
        if !self.numbers(&seen).is_empty() {
            text = self.renumbering.during(&encode);
            self.renumbering.seen_entities.clear();
        }
        text.map_err(|cause| SaveError::Value { name: name.into(), cause })
    }

    fn record(&mut self, record: &Record, place: Option<Place>) -> Result<Option<save::Record>, SaveError> {
        let scenes = &self.capture.scenes;
        let base = match &record.base {
            Base::Baked => save::Base::Baked,
            Base::Visitor => save::Base::Visitor,
            Base::Destroyed(members) => save::Base::Destroyed(self.numbers(members)),
            Base::Away => {
                let keeps = place.is_some_and(|(scene, _)| scenes.memory.keeping.contains(&scene));
                if self.spawned.contains(&record.entity) || !keeps {
                    return Ok(None);
                }
                let members = self.bases.members(scenes, record.entity)?;
                save::Base::Destroyed(self.numbers(&members))
            }
            Base::Copy { template, twins } => {
                let twins =
                    twins[1..].iter().map(|(original, twin)| (self.number(*original), self.number(*twin))).collect();
                save::Base::Copy(self.number(*template), twins)
            }
            Base::Member(original) => save::Base::Member(self.number(*original)),
            Base::Nothing => save::Base::Nothing,
        };
        let mut changes = Vec::with_capacity(record.changes.len());
        for change in &record.changes {
            changes.extend(self.change(change)?);
        }
        Ok(Some(save::Record { entity: self.number(record.entity), base, changes }))
    }

    /// `None` for what the capture has listed as left out.
    fn change(&mut self, change: &Change) -> Result<Option<save::Change>, SaveError> {
        Ok(Some(match change {
            Change::Removed(name) => save::Change::Removed { name: self.namer.texts.position(name.clone()) },
            Change::Set { fields, enabled, is_added } => {
                let mut fields = fields.clone();
                fields.map_entities(|entity| save::numbered(self.number(entity)));
                self.renumbering.seen_blobs.extend(fields.blobs());
                let layout = self.layout(&fields.layout);
                save::Change::Set {
                    layout,
                    fields: fields.numbers.into_vec(),
                    bytes: fields.bytes.into_vec(),
                    enabled: *enabled,
                    is_added: *is_added,
                }
            }
            Change::Regrouped { joined, left } => {
                save::Change::Regrouped { joined: self.numbers(joined), left: self.numbers(left) }
            }
            Change::Managed(held) => {
                let Some(codec) = self.capture.registry.component(held.name()) else { return Ok(None) };
                let text = self.text(codec.name, || (codec.encode)(held))?;
                save::Change::Managed {
                    name: self.namer.texts.position(codec.name.into()),
                    text,
                    enabled: held.enabled,
                }
            }
        }))
    }

    fn layout(&mut self, layout: &Arc<Layout>) -> u32 {
        let listed = &mut self.body.layouts;
        *self.layouts.entry(Arc::as_ptr(layout)).or_insert_with(|| {
            // Parked records may have theirs from an earlier save.
            let record = LayoutRecord::of(layout);
            let position = listed.iter().position(|other| *other == record).unwrap_or(listed.len());
            listed.extend((position == listed.len()).then_some(record));
            position as u32
        })
    }

    fn scene(&self, scene: SceneInstance, instance: &Instance) -> Result<save::Scene, SaveError> {
        let mut saved = save::Scene {
            number: scene.0,
            name: instance.name.clone(),
            placement: instance.setting.placement.map(LocalTransform::to_lanes),
            keeps_state: self.capture.scenes.memory.keeping.contains(&scene),
            wants_all: instance.wants_all,
            grid: instance.grid,
            ..save::Scene::default()
        };
        for section in &instance.sections {
            match section.state {
                State::Loaded(_) => saved.loaded.push(section.entry.number),
                State::Loading { priority, .. } => saved.loading.push((section.entry.number, priority)),
                State::Unloaded | State::Failed(_) => {}
            }
        }
        Ok(save::Scene { renames: Renames::of(instance)?.marks(), ..saved })
    }

    fn identify(&mut self) -> Result<(), SaveError> {
        let scenes = &self.capture.scenes;
        self.body.identities = vec![Identity::Spawned; self.numbered.len()];
        let mut by_origin: BTreeMap<Place, (Vec<usize>, Vec<u32>)> = BTreeMap::new();
        for (position, entity) in self.numbered.iter().enumerate() {
            if let Some((place, index)) = scenes.place_of(*entity) {
                let (positions, indices) = by_origin.entry(place).or_default();
                positions.push(position);
                indices.push(index);
            }
        }
        for (place, (positions, indices)) in by_origin {
            let translator = self.bases.translator(scenes, place)?;
            let origin = self.body.origins.len() as u32;
            self.body.origins.push(Origin { scene: place.0.0, section: place.1, image: translator.entry.image });
            let names = self.namer.name(&translator.contents, &indices);
            for ((position, index), name) in positions.into_iter().zip(indices).zip(names) {
                self.body.identities[position] =
                    Identity::Baked { origin, index, name, has_parent: has_parent(&translator.contents, index) };
            }
        }
        Ok(())
    }

    /// An asset is saved as its path, and a large baked blob as its hash. Any other blob is saved whole, as a patch may change it.
    fn list_blobs(&mut self) {
        let blobs = &self.capture.blobs;
        let mut pending = std::mem::take(&mut self.renumbering.seen_blobs);
        let mut listed = BTreeSet::new();
        let mut types = HashMap::default();
        while let Some(id) = pending.pop() {
            if id == 0 || !listed.insert(id) {
                continue;
            }
            let Some(blob) = blobs.data(id) else {
                self.body.borrowed.push((id, String::new()));
                continue;
            };
            let is_large = blob.bytes().len() >= LARGE_BLOB_BYTES && blobs.is_pinned(id);
            if let Some(asset) = AssetEntry::of(blob) {
                self.body.borrowed.push((id, asset.path.into()));
            } else if is_large {
                self.body.borrowed.push((id, String::new()));
            } else {
                pending.extend(blob.blobs());
                let ty = *types.entry(*blob.ty().hash()).or_insert_with(|| {
                    self.body.blob_types.push(blob.ty().ty().to_parts());
                    self.body.blob_types.len() as u32 - 1
                });
                self.body.blobs.push(save::Blob { ty, bytes: blob.bytes().to_vec() });
            }
        }
    }
}
