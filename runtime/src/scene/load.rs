//! Loading and unloading, on the caller's thread. All that can fail is done before the world changes.

use std::sync::Arc;

use subscene_schema::blob::BlobData;

use super::instance::{Handles, Instance, Resident, Section, State};
use super::prepare::{Job, Prepared};
use super::translate::Setting;
use super::{Library, LoadError, OwnedBy, SceneInstance};
use crate::query::Include;
use crate::storage::{ChunkIds, IndexRange};
use crate::transform::LocalTransform;
use crate::{Disabled, Entity, Error, Prefab, World};

impl World {
    /// Loads every section of a scene, as a new instance. Its entities are ordinary ones, and its files never change.
    pub fn load(&mut self, library: &Library, name: &str) -> Result<SceneInstance, LoadError> {
        self.open_scene(library, name, None).and_then(|scene| self.load_whole(scene))
    }

    /// The same, with the scene's origin moved, turned and scaled to `placement`. What has a place is copied, not mapped.
    pub fn load_at(
        &mut self,
        library: &Library,
        name: &str,
        placement: LocalTransform,
    ) -> Result<SceneInstance, LoadError> {
        self.open_scene(library, name, Some(placement)).and_then(|scene| self.load_whole(scene))
    }

    /// Makes an instance with no section loaded. It reserves its entities' handles, so that references between sections
    /// hold whichever are loaded.
    pub fn open_scene(
        &mut self,
        library: &Library,
        name: &str,
        placement: Option<LocalTransform>,
    ) -> Result<SceneInstance, LoadError> {
        let entries = &library.scene(name)?.sections;
        let span = entries.iter().try_fold(0u32, |span, entry| span.checked_add(entry.index_span));
        let range =
            span.and_then(|span| self.storage.rows.entities.try_take_range(span, true)).ok_or(LoadError::WorldFull)?;
        let handles = entries.iter().scan(0, |offset, entry| {
            let first = range.entity(std::mem::replace(offset, *offset + entry.index_span));
            Some((entry.number, ChunkIds::Run(IndexRange { first, len: entry.index_span })))
        });
        let setting = Setting { library: library.clone(), handles: Arc::new(Handles(handles.collect())), placement };
        let sections = entries.iter().map(|entry| Section::new(entry, State::Unloaded)).collect();
        self.scenes.next += 1;
        let scene = SceneInstance(self.scenes.next);
        self.scenes.note_range(range, scene);
        self.scenes.instances.insert(
            scene,
            Instance { name: name.into(), setting, sections, wants_all: false, conversions: Vec::new() },
        );
        Ok(scene)
    }

    fn load_whole(&mut self, scene: SceneInstance) -> Result<SceneInstance, LoadError> {
        let instance = self.scenes.get_mut(scene)?;
        instance.wants_all = true;
        let positions = 0..instance.sections.len();
        let prepare =
            |position| self.job(scene, position)?.run().and_then(|prepared| self.admit(&prepared).map(|()| prepared));
        let prepared: Result<Vec<_>, _> = positions.map(prepare).collect();
        let adopted = prepared.and_then(|all| {
            all.into_iter().enumerate().try_for_each(|(position, each)| self.adopt(scene, position, each))
        });
        adopted.map(|()| scene).inspect_err(|_| self.close(scene))
    }

    /// Loads one section now, unless it is loaded already.
    pub fn load_section(&mut self, scene: SceneInstance, number: u32) -> Result<(), LoadError> {
        let instance = self.scenes.get(scene)?;
        let position = instance.position(number)?;
        if instance.sections[position].image().is_some() {
            return Ok(());
        }
        self.evict(scene, position);
        let loaded = self.job(scene, position)?.run().and_then(|prepared| self.adopt(scene, position, prepared));
        loaded.inspect_err(|error| self.set_state(scene, position, State::Failed(error.clone())))
    }

    pub(super) fn set_state(&mut self, scene: SceneInstance, position: usize, state: State) {
        self.scenes.instances.entry(scene).and_modify(|instance| instance.sections[position].state = state);
    }

    pub(super) fn job(&self, scene: SceneInstance, position: usize) -> Result<Job, LoadError> {
        let Instance { setting, sections, .. } = self.scenes.get(scene)?;
        let (pool, known) = (self.storage.rows.pool.clone(), self.storage.registry.current());
        Ok(Job { setting: setting.clone(), entry: sections[position].entry.clone(), pool, known })
    }

    /// Checks that the world can take a section, and tells it of the components.
    fn admit(&mut self, prepared: &Prepared) -> Result<(), LoadError> {
        prepared.blobs.iter().try_for_each(|blob| self.blobs.check(blob))?;
        prepared
            .archetypes
            .iter()
            .flat_map(|archetype| archetype.layouts())
            .try_for_each(|layout| self.register_layout(layout).map(drop))?;
        for (_, parts) in prepared.converted.iter().filter_map(|entities| entities.first()) {
            let ids: Vec<_> = parts.iter().map(|part| self.register_layout(&part.layout)).collect::<Result<_, _>>()?;
            self.storage.check_edit(Entity::NULL, &ids, &[])?;
        }
        Ok(())
    }

    pub(super) fn adopt(&mut self, scene: SceneInstance, position: usize, prepared: Prepared) -> Result<(), LoadError> {
        self.admit(&prepared)?;
        let Prepared { image, mapping, archetypes, converted, conversions, blobs } = prepared;
        let instance = self.scenes.get_mut(scene)?;
        self.storage.adopt(archetypes, mapping.clone(), instance.ids(position))?;
        for (index, parts) in converted.into_iter().flatten() {
            self.storage.put_parts(instance.ids(position).get(index).unwrap_or_default(), &parts)?;
        }
        blobs.iter().for_each(|blob| self.blobs.hold(blob, 1));
        instance.note_conversions(conversions);
        instance.sections[position].state = State::Loaded(Resident { image, _mapping: mapping });
        Ok(())
    }

    /// Why loading this instance was slow: for each component that had to be converted, the first thing that differs from
    /// its baked form. Baking again empties it.
    pub fn conversions(&self, scene: SceneInstance) -> &[Error] {
        self.scenes.get(scene).map_or(&[], |instance| &instance.conversions)
    }

    /// Instantiates a template so that the copy goes when `scene` is unloaded.
    pub fn instantiate_into(&mut self, template: Entity, scene: SceneInstance) -> Result<Entity, Error> {
        self.instantiate(template).and_then(|copy| self.add(copy, OwnedBy(scene)).map(|()| copy))
    }

    /// Removes the entities that a section brought, wherever they are now, or cancels its loading. Their handles are valid
    /// again after a reload.
    pub fn unload_section(&mut self, scene: SceneInstance, number: u32) -> Result<(), LoadError> {
        let instance = self.scenes.get_mut(scene)?;
        let position = instance.position(number)?;
        instance.wants_all = false;
        self.evict(scene, position);
        self.release_unused_blobs();
        Ok(())
    }

    /// Removes an instance: every section, and what is [`OwnedBy`] it. Its handles never come back.
    pub fn unload(&mut self, scene: SceneInstance) -> Result<(), LoadError> {
        self.scenes.get(scene)?;
        let owners = self.read_filtered::<(Entity, &OwnedBy), (Include<Disabled>, Include<Prefab>)>()?;
        let owned: Vec<_> =
            owners.into_iter().filter(|(_, owner)| owner.0 == scene).map(|(entity, _)| entity).collect();
        // One may be gone already, with the group of another.
        owned.into_iter().for_each(|entity| _ = self.destroy(entity));
        self.close(scene);
        self.release_unused_blobs();
        Ok(())
    }

    fn close(&mut self, scene: SceneInstance) {
        (0..self.scenes.get(scene).map_or(0, |instance| instance.sections.len()))
            .for_each(|position| self.evict(scene, position));
        self.scenes.instances.remove(&scene);
        for (_, (range, _)) in self.scenes.ranges.extract_if(.., |_, (_, owner)| *owner == scene) {
            self.storage.rows.vacate(&ChunkIds::Run(range));
            self.storage.rows.entities.release_range(range);
        }
    }

    /// Leaves a section unloaded, whatever it was. Its blobs are left for a sweep.
    pub(super) fn evict(&mut self, scene: SceneInstance, position: usize) {
        let Some(instance) = self.scenes.instances.get_mut(&scene) else { return };
        match std::mem::replace(&mut instance.sections[position].state, State::Unloaded) {
            State::Loaded(resident) => {
                self.storage.clear(instance.ids(position));
                self.retire(resident);
            }
            State::Loading { ticket, .. } => self.scenes.worker.cancel(ticket),
            State::Unloaded | State::Failed(_) => {}
        }
    }

    pub(super) fn retire(&mut self, resident: Resident) {
        resident.image.blobs.iter().for_each(|(record, _)| self.blobs.unpin(BlobData::id_of(&record.hash)));
        self.scenes.worker.dispose_of(resident);
    }
}
