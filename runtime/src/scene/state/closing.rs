//! Removing an instance, while some of its entities, or copies of its templates, live on elsewhere.

use std::sync::Arc;

use foldhash::HashSet;
use subscene_schema::Entity;

use super::wake::{Waking, managed};
use super::{Base, Based, Change, Fields, Loss, Record, copies_together};
use crate::components::{Disabled, Prefab};
use crate::error::Error;
use crate::query::Include;
use crate::scene::{OwnedBy, SceneInstance};
use crate::world::World;

impl World {
    /// Destroys what an instance owns, and what has come to live in it. Returns those of its entities that live elsewhere.
    pub(in crate::scene) fn part_with(&mut self, scene: SceneInstance) -> Result<Vec<Entity>, Error> {
        let numbers = self.scenes().section_numbers(scene);
        self.announce_unloading(scene, &numbers);

        let mut residents = Vec::new();
        let mut outsiders = HashSet::default();
        let mut survivors = Vec::new();
        for (entity, residence) in self.census_for_closing(scene) {
            if residence.is_some_and(|(home, _)| home == scene) {
                residents.push(entity);
                continue;
            }
            outsiders.insert(entity);
            if self.scene_of(entity) == Some(scene) {
                survivors.push(entity);
            }
        }
        self.destroy_owned(scene, &outsiders)?;
        for entity in residents {
            // Those that it owned are gone already.
            let _ = self.storage.destroy(entity);
        }
        for number in self.scenes().memory.parked_in(scene).collect::<Vec<_>>() {
            for record in self.scenes_mut().memory.take((scene, number)).iter().filter(|record| !record.is_at_home()) {
                self.storage.cancel_reservation(record.entity);
            }
        }
        survivors.extend(self.make_records_independent_of(scene));
        let memory = &mut self.scenes_mut().memory;
        memory.keeping.remove(&scene);
        Arc::make_mut(&mut memory.moved).retain(|_, residence| residence.is_none_or(|(home, _)| home != scene));
        Ok(survivors)
    }

    /// Their groups go with them, except for the `outsiders`, which live elsewhere.
    fn destroy_owned(&mut self, scene: SceneInstance, outsiders: &HashSet<Entity>) -> Result<(), Error> {
        let mut owned = Vec::new();
        for (entity, owner) in self.read_filtered::<(Entity, &OwnedBy), (Include<Disabled>, Include<Prefab>)>()? {
            if owner.0 == scene {
                owned.push(entity);
            }
        }
        owned.reverse();
        while let Some(entity) = owned.pop() {
            if self.is_alive(entity) && !outsiders.contains(&entity) {
                owned.extend(self.listed_members(entity));
                self.storage.destroy(entity)?;
            }
        }
        Ok(())
    }

    /// Returns the instance's own entities among them.
    fn make_records_independent_of(&mut self, scene: SceneInstance) -> Vec<Entity> {
        let depends = |world: &World, record: &Record| match record.base {
            Base::Visitor => world.scene_of(record.entity) == Some(scene),
            Base::Copy { template, .. } => world.scene_of(template) == Some(scene),
            _ => false,
        };
        let mut own = Vec::new();
        let mut waking = self.waking();
        for (&place, records) in self.scenes().memory.parked.clone().iter() {
            if !records.iter().any(|record| depends(self, record)) {
                continue;
            }
            for mut together in copies_together(self.scenes_mut().memory.take(place)) {
                if depends(self, &together[0]) {
                    let based = self.find_bases(together, &mut waking);
                    together = based.into_iter().filter_map(|based| self.in_full(based, &mut waking)).collect();
                    let handles = together.iter().map(|record| record.entity);
                    own.extend(handles.filter(|entity| self.scene_of(*entity) == Some(scene)));
                }
                self.scenes_mut().memory.park(place, together);
            }
        }
        self.scenes_mut().note_losses(waking.losses);
        own
    }

    /// The same entity as a record that needs no base.
    fn in_full(&mut self, Based { record, parts }: Based, waking: &mut Waking) -> Option<Record> {
        let parts = self.values_of(&record, parts, waking).map_err(|error| {
            let label = waking.bases.label_record(self.scenes(), &record);
            waking.losses.push(Loss::new(label, format!("it is dropped: {error}")));
        });
        let mut full = Record::new(record.entity, Base::Nothing);
        for part in parts.ok()? {
            let fields = Fields::differing(&part.layout, &part.bytes, None);
            full.changes.push(Change::Set { fields, enabled: Some(part.enabled), is_added: true });
        }
        full.changes.extend(managed(&record).cloned().map(Change::Managed));
        full.blobs = record.blobs;
        full.hold_blobs(&self.blobs);
        Some(full)
    }
}
