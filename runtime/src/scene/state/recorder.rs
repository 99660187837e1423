//! [`Recorder`]: making records of the entities that a world has.

use std::sync::Arc;

use foldhash::HashSet;
use subscene_schema::{Component, Entity, Layout};

use super::matrices::follows_transform;
use super::suspects::{Findings, Search};
use super::{Base, Bases, Change, Fields, Loss, Place, Record};
use crate::components::{InstanceOf, LinkedEntityGroup, Transient};
use crate::scene::LoadError;
use crate::scene::instance::State;
use crate::scene::translate::{Part, known_as};
use crate::scene::twins::Twins;
use crate::storage::{ComponentInfo, Held};
use crate::world::World;

/// Cleanup components belong to the systems that made them, which will make them again.
pub fn is_saved(info: &ComponentInfo) -> bool {
    !info.cleanup && !info.spec().is_some_and(|spec| spec.transient)
}

pub struct Recorder<'w> {
    world: &'w World,
    bases: &'w mut Bases,
    pub records: Vec<Record>,
    pub losses: Vec<Loss>,
}

impl<'w> Recorder<'w> {
    pub fn new(world: &'w World, bases: &'w mut Bases) -> Self {
        Self { world, bases, records: Vec::new(), losses: Vec::new() }
    }

    /// Records what differs in a section, if it is loaded, except for the entities that live elsewhere.
    pub fn section(&mut self, place: Place, is_elsewhere: impl Fn(Entity) -> bool) -> Result<(), LoadError> {
        let world = self.world;
        let storage = &world.storage;
        let scenes = world.scenes();
        let instance = scenes.get(place.0)?;
        let Ok(position) = instance.position(place.1) else { return Ok(()) };
        let State::Loaded(resident) = &instance.sections[position].state else { return Ok(()) };
        let translator = self.bases.translator(scenes, place)?;
        let search = Search {
            storage,
            translator: &translator,
            ids: instance.ids(position),
            loaded_at: resident.loaded_at,
            is_orphan: &|entity| world.is_orphan(entity),
        };
        let Findings { mut suspects, mut edits } = search.run()?;
        for set in storage.rows().sparse_sets().iter().filter(|set| is_saved(&set.info) && set.entities().len() > 0) {
            let has_value = |index: &u32| search.ids.get(*index).is_some_and(|entity| set.get(entity, None).is_some());
            suspects.extend((0..search.ids.span()).filter(has_value));
        }
        suspects.sort_unstable();
        suspects.dedup();

        edits.sort_by_key(|(index, _)| *index);
        self.records.reserve(edits.len());
        for (index, fields) in edits.into_iter().filter(|(index, _)| suspects.binary_search(index).is_err()) {
            if let Some(entity) = search.ids.get(index).filter(|entity| !is_elsewhere(*entity)) {
                self.edit(entity, fields);
            }
        }
        for entity in suspects.into_iter().filter_map(|index| search.ids.get(index)) {
            if !is_elsewhere(entity) && !scenes.memory.visiting.contains(&entity) {
                self.at_home(entity)?;
            }
        }
        Ok(())
    }

    /// Records one entity of a loaded section, unless it is as it was baked.
    pub fn at_home(&mut self, entity: Entity) -> Result<(), LoadError> {
        let scenes = self.world.scenes();
        if !self.world.is_alive(entity) {
            self.records.push(Record::new(entity, Base::Destroyed(self.bases.members(scenes, entity)?)));
            return Ok(());
        }
        let parts = self.bases.parts(scenes, entity)?.unwrap_or_default();
        let record = self.record(entity, Base::Baked, &parts)?;
        if !record.changes.is_empty() {
            self.records.push(record);
        }
        Ok(())
    }

    fn edit(&mut self, entity: Entity, fields: Fields) {
        if self.records.last().is_none_or(|last| last.entity != entity) {
            self.records.push(Record { changes: Vec::with_capacity(1), ..Record::new(entity, Base::Baked) });
        }
        if let Some(record) = self.records.last_mut() {
            record.blobs.extend(fields.blobs().into_iter().filter_map(|id| self.world.blobs.data(id).cloned()));
            record.changes.push(Change::Set { fields, enabled: None, is_added: false });
        }
    }

    /// Records living entities that no section's records cover: visitors, copies, and whatever else was spawned.
    pub fn others(&mut self, entities: &[Entity]) -> Result<(), LoadError> {
        let world = self.world;
        let is_baked = |entity: &Entity| world.scenes().place_of(*entity).is_some();
        let mut unrecorded: HashSet<_> = entities.iter().copied().filter(|entity| !is_baked(entity)).collect();
        for &entity in entities {
            if is_baked(&entity) {
                let parts = self.bases.parts(world.scenes(), entity)?.unwrap_or_default();
                let record = self.record(entity, Base::Visitor, &parts)?;
                self.records.push(record);
            } else if let Ok(&InstanceOf { template }) = world.get(entity) {
                self.copy(entity, template, &mut unrecorded)?;
            }
        }
        for &entity in entities.iter().filter(|entity| unrecorded.contains(*entity)) {
            let record = self.record(entity, Base::Nothing, &[])?;
            self.records.push(record);
        }
        Ok(())
    }

    fn copy(&mut self, root: Entity, template: Entity, unrecorded: &mut HashSet<Entity>) -> Result<(), LoadError> {
        let originals = self.bases.template(self.world.scenes(), template)?;
        if originals.is_empty() || !unrecorded.contains(&root) {
            return Ok(());
        }
        let twins = Twins::of(root, template, originals.iter().map(|(original, _)| *original), self.world);
        for (original, parts) in originals.iter() {
            let twin = twins.0[original];
            if !unrecorded.remove(&twin) {
                continue;
            }
            let base = match twin == root {
                true => {
                    Base::Copy { template, twins: originals.iter().map(|(each, _)| (*each, twins.0[each])).collect() }
                }
                false => Base::Member(*original),
            };
            let record =
                self.record(twin, base, &twins.copy_of(*original, parts, twin == root, &self.world.storage))?;
            self.records.push(record);
        }
        Ok(())
    }

    fn record(&mut self, entity: Entity, base: Base, parts: &[Part]) -> Result<Record, LoadError> {
        let world = self.world;
        let mut record = Record::new(entity, base);
        if world.has::<Transient>(entity) {
            return Ok(record);
        }
        let has_derived_matrix = !parts.is_empty() && world.has_derived_matrix(entity);
        let mut missing: Vec<_> = parts.iter().collect();
        let mut bytes = Vec::new();
        for view in world.components(entity)? {
            let part = missing.iter().position(|part| part.layout.name() == view.name()).map(|at| missing.remove(at));
            let is_derived = part.is_some() && has_derived_matrix && follows_transform(view.name());
            if is_derived || !is_saved(world.storage.registry().info(view.id())) {
                continue;
            }
            if let Some(layout) = view.layout() {
                bytes.clear();
                view.append_bytes(&mut bytes);
                record.changes.extend(change(layout, &bytes, view.is_enabled(), part));
            } else if let Some(held) = Held::of(&view) {
                record.changes.push(Change::Managed(held));
            } else {
                let cause =
                    "it is managed and is not `Clone`, so it cannot be kept; mark it `transient` if it need not be";
                let loss = Loss::new(format!("the component `{}`", view.name()), cause);
                if !self.losses.contains(&loss) {
                    self.losses.push(loss);
                }
            }
        }
        for name in missing.iter().map(|part| part.layout.name()) {
            if known_as(&self.bases.known, name).is_none_or(|info| is_saved(info)) {
                record.changes.push(Change::Removed(name.into()));
            }
        }
        record.hold_blobs(world.blobs());
        Ok(record)
    }
}

fn change(layout: &Arc<Layout>, bytes: &[u8], enabled: bool, base: Option<&Part>) -> Option<Change> {
    let Some(base) = base else {
        let enabled = layout.is_enableable().then_some(enabled);
        return Some(Change::Set { fields: Fields::differing(layout, bytes, None), enabled, is_added: true });
    };
    if base.bytes == bytes && base.enabled == enabled {
        return None;
    }
    if layout.name() == LinkedEntityGroup::SPEC.name {
        let current = Part { bytes: bytes.into(), ..base.clone() };
        let missing_from = |one: &Part, other: &Part| {
            let in_other: HashSet<_> = other.members().collect();
            one.members().filter(|member| !in_other.contains(member)).collect()
        };
        return Some(Change::Regrouped { joined: missing_from(&current, base), left: missing_from(base, &current) });
    }
    let enabled = (enabled != base.enabled).then_some(enabled);
    Some(Change::Set { fields: Fields::differing(layout, bytes, Some(&base.bytes)), enabled, is_added: false })
}
