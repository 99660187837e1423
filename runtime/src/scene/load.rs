//! Loading and unloading, on the caller's thread. All that can fail is done before the world changes.

use std::sync::Arc;

use subscene_schema::Entity;
use subscene_schema::image::SceneEntry;

use super::instance::{Handles, Instance, Resident, Scenes, Section, State};
use super::prepare::{Job, Prepared};
use super::state::{Lookout, Place};
use super::translate::Setting;
use super::{Library, LoadError, OwnedBy, SceneInstance};
use crate::components::LocalTransform;
use crate::error::Error;
use crate::image::Damage;
use crate::storage::{ChunkIds, Refusal};
use crate::world::World;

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
        let scene = SceneInstance(self.scenes().latest + 1);
        self.open_scene_as(scene, library, name, placement).map(|()| scene)
    }

    pub(super) fn open_scene_as(
        &mut self,
        scene: SceneInstance,
        library: &Library,
        name: &str,
        placement: Option<LocalTransform>,
    ) -> Result<(), LoadError> {
        let &SceneEntry { sections: ref entries, grid, .. } = library.scene(name)?;
        let span = entries.iter().try_fold(0u32, |span, entry| span.checked_add(entry.index_span));
        let range = span.and_then(|span| self.storage.reserve_range(span)).ok_or(LoadError::WorldFull)?;
        let mut unassigned = range;
        let mut handles = Vec::new();
        for entry in entries {
            let own = unassigned.take_front(entry.index_span).expect("a manifest's sections take whole pages");
            handles.push((entry.number, ChunkIds::Run(own)));
        }
        let setting = Setting { library: library.clone(), handles: Arc::new(Handles(handles)), placement };
        let sections = entries.iter().map(|entry| Section::new(entry, State::Unloaded)).collect();
        let instance = Instance {
            name: name.into(),
            setting,
            sections,
            wants_all: false,
            conversions: Vec::new(),
            grid,
            lookout: Lookout::default(),
        };

        if library.is_strict() {
            self.blobs.lineage.make_strict();
        }
        let scenes = self.scenes_mut();
        scenes.latest = scenes.latest.max(scene.0);
        scenes.note_range(range, scene);
        scenes.instances.insert(scene, instance);
        Ok(())
    }

    fn load_whole(&mut self, scene: SceneInstance) -> Result<SceneInstance, LoadError> {
        self.load_every_section(scene).map(|()| scene).inspect_err(|_| self.close(scene, &[]))
    }

    fn load_every_section(&mut self, scene: SceneInstance) -> Result<(), LoadError> {
        let instance = self.scenes_mut().get_mut(scene)?;
        instance.wants_all = true;
        instance.setting.library.prefetch(&instance.name)?;
        let mut all = Vec::new();
        for position in 0..instance.sections.len() {
            let prepared = self.job(scene, position)?.run()?;
            self.admit(&prepared)?;
            all.push(prepared);
        }
        for (position, prepared) in all.into_iter().enumerate() {
            self.adopt(scene, position, prepared)?;
        }
        Ok(())
    }

    /// Loads one section now, unless it is loaded already.
    pub fn load_section(&mut self, scene: SceneInstance, number: u32) -> Result<(), LoadError> {
        let instance = self.scenes().get(scene)?;
        let position = instance.position(number)?;
        if instance.sections[position].contents().is_some() {
            return Ok(());
        }
        self.evict((scene, number));
        let loaded = self.job(scene, position)?.run().and_then(|prepared| self.adopt(scene, position, prepared));
        if let Err(error) = &loaded
            && !error.is_pending()
        {
            self.set_state(scene, position, State::Failed(error.clone()));
        }
        loaded
    }

    pub(super) fn set_state(&mut self, scene: SceneInstance, position: usize, state: State) {
        if let Ok(instance) = self.scenes_mut().get_mut(scene) {
            instance.sections[position].state = state;
        }
    }

    pub(super) fn job(&self, scene: SceneInstance, position: usize) -> Result<Job, LoadError> {
        let instance = self.scenes().get(scene)?;
        Ok(Job {
            setting: instance.setting.clone(),
            entry: instance.sections[position].entry.clone(),
            pool: self.storage.rows().pool.clone(),
            known: self.storage.registry().current(),
        })
    }

    /// Checks that the world can take a section, and tells it of the components.
    fn admit(&mut self, prepared: &Prepared) -> Result<(), LoadError> {
        for blob in &prepared.blobs {
            self.blobs.check_arrival(blob)?;
        }
        self.blobs.lineage.note(prepared.successions.iter().copied());
        for layout in prepared.chunks.layouts() {
            self.storage.register_baked(layout)?;
        }
        // One entity stands for its whole archetype.
        for (_, parts) in prepared.converted.iter().filter_map(|entities| entities.first()) {
            let ids: Vec<_> = parts.iter().map(|part| self.register_layout(&part.layout)).collect::<Result<_, _>>()?;
            self.storage.check_edit(Entity::NULL, &ids, &[])?;
        }
        Ok(())
    }

    pub(super) fn adopt(&mut self, scene: SceneInstance, position: usize, prepared: Prepared) -> Result<(), LoadError> {
        self.admit(&prepared)?;
        let place = (scene, prepared.contents.number);
        let lifted = self.lift_absentees(place);
        let outcome = self.adopt_as_baked(scene, position, prepared);
        if outcome.is_ok() {
            self.wake(place, lifted)
        } else {
            self.put_back(lifted)
        }
        outcome
    }

    fn adopt_as_baked(&mut self, scene: SceneInstance, position: usize, prepared: Prepared) -> Result<(), LoadError> {
        let Prepared { contents, chunks, converted, conversions, blobs, .. } = prepared;
        let instance = Scenes::among(&mut self.resources).get_mut(scene)?;
        let ids = instance.ids(position);
        self.storage.adopt(chunks, ids).map_err(|refusal| match refusal {
            Refusal::Components(error) => LoadError::World(error),
            Refusal::Handles => {
                let damage = Damage::new("its entities are not those that the scene was opened with");
                instance.setting.library.damaged(&instance.sections[position].entry, damage)
            }
        })?;
        for (index, parts) in converted.into_iter().flatten() {
            self.storage.put_parts(ids.get(index).unwrap_or_default(), &parts)?;
        }
        // What a replaced asset brings is kept by that asset's entry.
        let (blobs, brought) = blobs.split_at(blobs.len().min(contents.image.blobs.len()));
        for blob in blobs {
            self.blobs.hold(blob, 1);
        }
        for blob in brought {
            self.blobs.hold(blob, 0);
        }
        instance.note_conversions(conversions);
        let blobs = blobs.iter().map(|blob| blob.id()).collect();
        let section = &mut instance.sections[position];
        section.state = State::Loaded(Resident { contents, blobs, loaded_at: self.storage.rows().advance_tick() });
        section.kept_for_absentees = None;
        Ok(())
    }

    /// Why loading this instance was slow: for each component that had to be converted, or whose blobs had to be, the first
    /// thing that differs from its baked form. Baking again empties it.
    pub fn conversions(&self, scene: SceneInstance) -> &[Error] {
        self.scenes().get(scene).map_or(&[], |instance| &instance.conversions)
    }

    /// Instantiates a template so that the copy goes when `scene` is unloaded.
    pub fn instantiate_into(&mut self, template: Entity, scene: SceneInstance) -> Result<Entity, Error> {
        self.instantiate(template).and_then(|copy| self.add(copy, OwnedBy(scene)).map(|()| copy))
    }

    /// Removes the entities that a section brought, wherever they are now, or cancels its loading. Their handles are valid
    /// again after a reload. In an instance that [keeps state](Self::keep_state), it removes those that live there now.
    pub fn unload_section(&mut self, scene: SceneInstance, number: u32) -> Result<(), LoadError> {
        let instance = self.scenes_mut().get_mut(scene)?;
        instance.position(number)?;
        instance.wants_all = false;
        self.put_away(scene, &[number]);
        self.release_unused_blobs();
        Ok(())
    }

    /// Removes an instance: every section, and what is [`OwnedBy`] it. Its handles never come back, except for those of
    /// entities that [live elsewhere](Self::move_out_of_scene), which stay.
    pub fn unload(&mut self, scene: SceneInstance) -> Result<(), LoadError> {
        self.scenes().get(scene)?;
        let survivors = self.part_with(scene)?;
        self.close(scene, &survivors);
        self.release_unused_blobs();
        Ok(())
    }

    /// The handles of `survivors` stay valid, whether they are alive or parked.
    pub(super) fn close(&mut self, scene: SceneInstance, survivors: &[Entity]) {
        let numbers = self.scenes().section_numbers(scene);
        let lifted = self.lift(survivors.iter().copied());
        for number in numbers {
            self.evict((scene, number));
        }
        self.put_back(lifted);
        let scenes = Scenes::among(&mut self.resources);
        scenes.instances.remove(&scene);
        for (_, (range, _)) in scenes.ranges.extract_if(.., |_, (_, owner)| *owner == scene) {
            match survivors {
                [] => self.storage.release_range(range),
                _ => self.storage.surrender_range(range, survivors),
            }
        }
    }

    /// Leaves a section unloaded, whatever it was, and keeps nothing of it. Its blobs are left for a sweep.
    pub(super) fn evict(&mut self, (scene, number): Place) {
        let Ok(instance) = Scenes::among(&mut self.resources).get_mut(scene) else { return };
        let Ok(position) = instance.position(number) else { return };
        match std::mem::replace(&mut instance.sections[position].state, State::Unloaded) {
            State::Loaded(resident) => {
                self.storage.clear(instance.ids(position));
                self.retire(resident);
            }
            State::Loading { ticket, .. } => self.scenes().worker.cancel(ticket),
            State::Unloaded | State::Failed(_) => {}
        }
    }

    pub(super) fn retire(&mut self, resident: Resident) {
        for id in resident.blobs.iter() {
            self.blobs.unpin(*id);
        }
        self.scenes().worker.dispose_of(resident);
    }
}
