//! Carrying state across a live edit.
//!
//! Live link knows only of loaded sections, and takes each entity to be at its origin. What it would therefore miss, double or destroy
//! is recorded before the edit, and applied to the new bake afterwards.

use foldhash::{HashMap, HashSet};
use subscene_schema::Entity;
use subscene_schema::image::Grid;

use super::park::Lifted;
use super::wake::Waking;
use super::{Base, Based, Loss, Place, Record, Recorder};
use crate::scene::{LoadError, SceneInstance};
use crate::world::World;

/// What [`World::before_edit`] has noted.
#[derive(Default)]
pub struct Interlude {
    /// Each edited instance's old grid.
    grids: HashMap<SceneInstance, Option<Grid>>,
    /// Living entities whose origins are unloaded, or are about to be, each with its old base.
    absentees: Vec<Based>,
    /// The same entities, which are out of the edit's way.
    lifted: Lifted,
    /// Records of the others that the edit removes, as it may only be moving them to an unloaded section.
    leavers: Vec<Record>,
}

impl World {
    /// `edits` has each instance that is edited, with the entities that are to leave its loaded sections.
    pub(in crate::scene) fn before_edit(&mut self, edits: &[(SceneInstance, &[Entity])]) -> Interlude {
        let mut interlude = Interlude::default();
        if edits.is_empty() || self.scenes().memory.is_unused() {
            return interlude;
        }
        if let Err(error) = self.record_for_edit(edits, &mut interlude) {
            let cause = format!("not all state could be kept: {error}");
            self.scenes_mut().note_losses(vec![Loss::new("a live edit", cause)]);
        }
        interlude.lifted = self.lift(interlude.absentees.iter().map(|based| based.record.entity));
        interlude
    }

    fn record_for_edit(&self, edits: &[(SceneInstance, &[Entity])], into: &mut Interlude) -> Result<(), LoadError> {
        let scenes = self.scenes();
        let mut removed: HashSet<Entity> = HashSet::default();
        for &(scene, entities) in edits {
            into.grids.insert(scene, scenes.get(scene)?.grid);
            removed.extend(entities);
        }
        let mut bases = self.bases();
        let census = self.census(&mut bases);
        let mut absentees = Vec::new();
        for &entity in census.keys() {
            let Some((origin, _)) = scenes.place_of(entity) else { continue };
            if into.grids.contains_key(&origin.0) && (!scenes.is_loaded(origin) || removed.contains(&entity)) {
                absentees.push(entity);
            }
        }

        let mut recorder = Recorder::new(self, &mut bases);
        for &(scene, entities) in edits {
            for &entity in entities {
                if scenes.memory.visiting.contains(&entity) {
                    into.leavers.push(Record::new(entity, Base::Away));
                } else if scenes.memory.keeping.contains(&scene) && !census.contains_key(&entity) {
                    recorder.at_home(entity)?;
                }
            }
        }
        into.leavers.append(&mut recorder.records);

        recorder.others(&absentees)?;
        for record in recorder.records {
            let parts = bases.parts(scenes, record.entity)?.unwrap_or_default();
            into.absentees.push(Based { record, parts });
        }
        Ok(())
    }

    pub(in crate::scene) fn after_edit(&mut self, interlude: Interlude) {
        let Interlude { mut grids, absentees, lifted, leavers } = interlude;
        if grids.is_empty() {
            return;
        }
        let living: HashSet<_> = lifted.handles().collect();
        self.put_back(lifted);
        // In another grid, a cell's number means another place.
        grids.retain(|scene, old| self.scenes().get(*scene).is_ok_and(|instance| instance.grid != *old));
        let is_renumbered = |(scene, number): Place| grids.contains_key(&scene) && Grid::is_cell(number);

        let mut waking = self.waking();
        self.undo_moves(is_renumbered, &mut waking);
        self.refile_records(is_renumbered, &living);
        for record in leavers {
            // A record that cannot be parked is for an entity that the edit has really removed.
            self.scenes_mut().file(None, record);
        }
        let mut updated = Vec::new();
        for absentee in absentees {
            let entity = absentee.record.entity;
            if let Err(error) = self.follow_edit(absentee, &mut waking) {
                let label = waking.bases.label(self.scenes(), entity);
                waking.losses.push(Loss::new(label, format!("the edit has not reached it: {error}")));
            }
            updated.push(entity);
        }
        self.refresh_matrices(&updated);
        self.scenes_mut().note_losses(waking.losses);
    }

    /// Forgets the moves to sections that are no longer there.
    fn undo_moves(&mut self, is_renumbered: impl Fn(Place) -> bool, waking: &mut Waking) {
        for (&entity, residence) in self.scenes().memory.moved.clone().iter() {
            if residence.is_some_and(|place| is_renumbered(place) || !self.scenes().exists(place)) {
                self.move_back(entity);
                waking.losses.push(Loss::of_move(waking.bases.label(self.scenes(), entity)));
            }
        }
    }

    /// Sends each parked record to where its object is now, and wakes those that have nowhere to wait.
    fn refile_records(&mut self, is_renumbered: impl Fn(Place) -> bool, living: &HashSet<Entity>) {
        let scenes = self.scenes_mut();
        let mut taken = Vec::new();
        for place in scenes.memory.parked.keys().copied().collect::<Vec<_>>() {
            taken.push((place, scenes.memory.take(place)));
        }
        let mut due = Vec::new();
        for (place, records) in taken {
            for record in records {
                // Waking is what reports a visitor whose object has been deleted.
                let is_deleted = matches!(record.base, Base::Visitor) && scenes.place_of(record.entity).is_none();
                let can_wait = !is_deleted && !is_renumbered(place);
                due.extend(scenes.file(can_wait.then_some(place), record));
            }
        }
        let due = self.settle_absentees(due, living);
        self.wake_records(due);
    }

    /// Changes a living entity in place, so that it keeps even what a record cannot hold.
    fn follow_edit(&mut self, absentee: Based, waking: &mut Waking) -> Result<(), LoadError> {
        let Based { record, parts: old_base } = absentee;
        let entity = record.entity;
        let Some(new_base) = waking.bases.parts(self.scenes(), entity)? else {
            self.storage.erase(entity);
            let label = waking.bases.label(self.scenes(), entity);
            waking.losses.push(Loss::new(label, "it had left its section, and its object is no longer there"));
            return Ok(());
        };
        if !self.scenes().memory.away.contains(&entity) {
            self.scenes_mut().file(None, Record::new(entity, Base::Away));
        }
        let mut values = self.values_of(&record, new_base.clone(), waking)?;
        self.remove_missing(entity, &old_base, &values)?;
        // Only what the edit has added or changed is written.
        values.retain(|value| {
            let new = new_base.iter().find(|new| new.layout.name() == value.layout.name());
            new.is_some_and(|new| !old_base.iter().any(|old| old.is_same(new)))
        });
        Ok(self.storage.put_parts(entity, &values)?)
    }
}
