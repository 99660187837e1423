//! Bringing records back into the world.

use foldhash::HashSet;
use subscene_schema::Entity;

use super::park::Lifted;
use super::{Base, Based, Bases, Change, Fitter, Loss, Place, Record, copies_together};
use crate::scene::LoadError;
use crate::scene::instance::Scenes;
use crate::scene::translate::Part;
use crate::storage::Held;
use crate::world::World;

/// What waking several records shares.
pub(super) struct Waking {
    pub bases: Bases,
    pub losses: Vec<Loss>,
    /// The sections whose blobs have been brought.
    with_blobs: HashSet<Place>,
}

impl World {
    pub(super) fn waking(&self) -> Waking {
        Waking { bases: self.bases(), losses: Vec::new(), with_blobs: HashSet::default() }
    }

    /// Before a section is adopted: makes way for it, where its entities are alive elsewhere.
    pub(in crate::scene) fn lift_absentees(&mut self, place: Place) -> Lifted {
        let mut living = if self.scenes().memory.is_unused() { Vec::new() } else { self.occupants(place) };
        living.retain(|entity| self.is_alive(*entity));
        self.lift(living)
    }

    /// What has a section's handles.
    pub(super) fn occupants(&self, (scene, number): Place) -> Vec<Entity> {
        let ids = self.scenes().get(scene).and_then(|instance| Ok(instance.ids(instance.position(number)?)));
        ids.map(|ids| self.storage.occupants(ids)).unwrap_or_default()
    }

    /// Once a section has been adopted.
    pub(in crate::scene) fn wake(&mut self, place: Place, lifted: Lifted) {
        let living: HashSet<_> = lifted.handles().collect();
        self.put_back(lifted);
        let records = self.scenes_mut().memory.take(place);
        let records = self.settle_absentees(records, &living);
        if !records.is_empty() {
            self.wake_records(records);
        }
    }

    /// Deals with the [`Base::Away`]s among records whose origins have just brought their entities afresh, and returns the other records.
    /// The `living` were alive before that, and have been put back.
    pub(super) fn settle_absentees(&mut self, mut records: Vec<Record>, living: &HashSet<Entity>) -> Vec<Record> {
        // These have been taken out of the memory, but are about to be woken.
        let is_visitor = |record: &&Record| matches!(record.base, Base::Visitor);
        let visitors: HashSet<_> = records.iter().filter(is_visitor).map(|record| record.entity).collect();
        for Record { entity, .. } in records.extract_if(.., |record| matches!(record.base, Base::Away)) {
            if living.contains(&entity) {
                continue;
            }
            if self.scenes().memory.visiting.contains(&entity) {
                self.storage.erase(entity);
            } else if !visitors.contains(&entity) {
                // It was destroyed while it was away.
                self.move_back(entity);
                if self.scene_of(entity).is_some_and(|scene| self.scenes().memory.keeping.contains(&scene)) {
                    self.storage.erase(entity);
                }
            }
        }
        records
    }

    /// Those that are at home must have their origins loaded.
    pub(in crate::scene) fn wake_records(&mut self, records: Vec<Record>) {
        let mut waking = self.waking();
        let mut woken = Vec::new();
        // What a patch has put in a destroyed group goes too, unless the game has a say of its own.
        let recorded: HashSet<_> = records.iter().map(|record| record.entity).collect();
        for together in copies_together(records) {
            for Based { record, parts } in self.find_bases(together, &mut waking) {
                let outcome = match &record.base {
                    Base::Destroyed(known) => self.destroy_again(record.entity, known, &recorded, &mut waking.bases),
                    _ => self.rebuild(&record, parts, &mut waking),
                };
                if let Err(error) = outcome {
                    let label = waking.bases.label_record(self.scenes(), &record);
                    waking.losses.push(Loss::new(label, format!("its state is dropped: {error}")));
                    self.storage.cancel_reservation(record.entity);
                }
                woken.push(record.entity);
            }
        }
        self.refresh_matrices(&woken);
        self.scenes_mut().note_losses(waking.losses);
    }

    pub(super) fn find_bases(&mut self, together: Vec<Record>, waking: &mut Waking) -> Vec<Based> {
        let scenes = Scenes::among(&mut self.resources);
        let handles: Vec<_> = together.iter().map(|record| record.entity).collect();
        waking.bases.find(scenes, &mut self.storage, together, &mut waking.losses).unwrap_or_else(|error| {
            let label = waking.bases.label(scenes, handles[0]);
            waking.losses.push(Loss::new(label, format!("its state is dropped: {error}")));
            for entity in handles {
                self.storage.cancel_reservation(entity);
            }
            Vec::new()
        })
    }

    fn destroy_again(
        &mut self,
        root: Entity,
        known: &[Entity],
        recorded: &HashSet<Entity>,
        bases: &mut Bases,
    ) -> Result<(), LoadError> {
        let mut seen: HashSet<_> = known.iter().copied().collect();
        let mut pending = vec![root];
        while let Some(entity) = pending.pop() {
            let members = bases.members(self.scenes(), entity)?;
            pending.extend(members.into_iter().filter(|member| !recorded.contains(member) && seen.insert(*member)));
            let _ = self.storage.destroy(entity);
        }
        Ok(())
    }

    /// A record's values, with the blobs that they need held by the world.
    pub(super) fn values_of(
        &mut self,
        record: &Record,
        mut parts: Vec<Part>,
        waking: &mut Waking,
    ) -> Result<Vec<Part>, LoadError> {
        let mut fitter = Fitter { known: &waking.bases.known, lineage: &self.blobs.lineage, refusals: Vec::new() };
        fitter.apply(&record.changes, &mut parts);
        for refusal in fitter.refusals.into_iter().filter(|_| !record.is_reported) {
            waking.losses.push(Loss::new(waking.bases.label_record(self.scenes(), record), refusal));
        }
        let source = match record.base {
            Base::Copy { template: original, .. } | Base::Member(original) => original,
            _ => record.entity,
        };
        if let Some((origin, _)) = self.scenes().place_of(source)
            && !self.scenes().is_loaded(origin)
            && waking.with_blobs.insert(origin)
        {
            let translator = waking.bases.translator(self.scenes(), origin)?;
            let blobs = translator.setting.library.open_blobs(&translator.entry, &translator.contents.image)?;
            translator.convert_blobs(&blobs)?;
            for blob in &blobs {
                self.blobs.check_arrival(blob)?;
                self.blobs.hold(blob, 0);
            }
            if let Some(section) = self.scenes_mut().section_mut(origin) {
                section.kept_for_absentees = Some(translator.contents.clone());
            }
        }
        Ok(parts)
    }

    fn rebuild(&mut self, record: &Record, base: Vec<Part>, waking: &mut Waking) -> Result<(), LoadError> {
        let entity = record.entity;
        let mut parts = self.values_of(record, base.clone(), waking)?;
        if matches!(record.base, Base::Baked) {
            // An edit has removed it, or it went with a destroyed group.
            self.storage.locate(entity)?;
            self.remove_missing(entity, &base, &parts)?;
            // The game removed those components long ago, so `Removed` must not tell of that again.
            self.storage.forget_losses(entity);
            parts.retain(|part| !base.iter().any(|baked| baked.is_same(part)));
        } else {
            self.storage.erase(entity);
        }
        self.storage.put_parts(entity, &parts)?;
        for held in managed(record) {
            self.storage.put_held(entity, held)?;
        }
        Ok(())
    }

    /// Takes from a living entity the components that `before` has and `after` lacks.
    pub(super) fn remove_missing(&mut self, entity: Entity, before: &[Part], after: &[Part]) -> Result<(), LoadError> {
        let mut gone = Vec::new();
        for name in before.iter().map(|part| part.layout.name()) {
            if after.iter().all(|part| part.layout.name() != name) {
                gone.extend(self.storage.registry().named(name));
            }
        }
        Ok(self.storage.edit_raw(entity, &[], &gone)?)
    }
}

impl Scenes {
    /// Parks a record that was in `place`, or gives it back if its section is loaded or gone.
    pub(in crate::scene) fn file(&mut self, place: Option<Place>, record: Record) -> Option<Record> {
        let place = if record.is_at_home() { self.place_of(record.entity).map(|(origin, _)| origin) } else { place };
        match place.filter(|place| self.exists(*place) && !self.is_loaded(*place)) {
            Some(place) => self.memory.park(place, [record]),
            None => return Some(record),
        }
        None
    }
}

pub(super) fn managed(record: &Record) -> impl Iterator<Item = &Held> {
    record.changes.iter().filter_map(|change| if let Change::Managed(held) = change { Some(held) } else { None })
}
