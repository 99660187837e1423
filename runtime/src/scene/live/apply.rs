//! Carrying out a patch. This is all of live link that must be done on the game's thread.

use std::sync::Arc;

use subscene_schema::AssetEntry;
use subscene_schema::blob::BlobData;

use super::changes::{Changes, Edit};
use super::plan::{Patch, Plan};
use super::redeclare::Redeclarations;
use super::survey::NewSection;
use super::{check, copies, diff, groups};
use crate::scene::instance::{Resident, Scenes, Section, State};
use crate::scene::translate::Setting;
use crate::scene::{Library, LoadError, SceneInstance};
use crate::storage::{ChunkIds, IndexRange};
use crate::world::World;

/// The handles that have been set aside for each instance's new entities.
pub type Reserved = Vec<(SceneInstance, IndexRange)>;

impl World {
    pub(super) fn give_back(&mut self, reserved: Reserved) {
        for (_, range) in reserved {
            self.storage.release_range(range);
        }
    }

    /// Applies a patch that was planned for the world as it is, and returns the library that the world is then up to date with.
    pub(super) fn apply_patch(
        &mut self,
        patch: Result<Patch, LoadError>,
        reserved: Reserved,
    ) -> Result<(Library, Changes), LoadError> {
        let (Patch { latest, plans, replaced, .. }, redeclarations) =
            match patch.and_then(|patch| self.check_patch(patch)) {
                Ok(checked) => checked,
                Err(error) => {
                    self.give_back(reserved);
                    return Err(error);
                }
            };
        for (scene, range) in reserved {
            self.scenes_mut().note_range(range, scene);
        }

        // From here on, nothing fails: `check` has seen to that, and says why the steps come in this order.
        let mut changes = Changes::default();
        let is_edit = !plans.is_empty();
        let edits: Vec<_> = plans.iter().map(|plan| (plan.scene, &plan.removed[..])).collect();
        let interlude = self.before_edit(&edits);
        for plan in &plans {
            self.take_away(plan, &mut changes)?;
        }
        redeclarations.apply(self)?;
        for plan in plans {
            self.add_and_patch(plan, &mut changes)?;
        }
        // Their sections have pinned them already.
        for blob in replaced {
            self.take_in(&blob, &mut changes);
            self.blobs.unpin(blob.id());
        }

        for instance in self.scenes_mut().instances.values_mut() {
            // A scene that has been deleted stays as it was.
            if instance.setting.library.has_same_source(&latest) && latest.manifest().scene(&instance.name).is_some() {
                instance.setting.library = latest.clone();
            }
        }
        changes.assets.sort();
        if is_edit {
            self.scenes_mut().edits += 1;
            self.after_edit(interlude);
        }
        if !changes.scenes.is_empty() || !changes.assets.is_empty() {
            self.release_unused_blobs();
        }
        Ok((latest, changes))
    }

    /// Fits a patch to what the game has done to its entities, and makes sure that it will succeed.
    fn check_patch(&mut self, mut patch: Patch) -> Result<(Patch, Redeclarations), LoadError> {
        for plan in &mut patch.plans {
            groups::leave_out_destroyed(plan, self);
        }
        let redeclarations = Redeclarations::new(self.storage.registry(), &patch.noted)?;
        patch.replaced.iter().try_for_each(|blob| self.blobs.check(blob))?;
        let mut for_copies = Vec::new();
        if self.scenes().links_copies {
            for plan in &mut patch.plans {
                copies::extend_to_copies(plan, self, &mut for_copies);
            }
        }
        if let Err(error) = check::check(self, &patch.plans, &redeclarations) {
            for entity in for_copies {
                self.storage.cancel_reservation(entity);
            }
            return Err(error.into());
        }
        Ok((patch, redeclarations))
    }

    fn take_away(&mut self, plan: &Plan, changes: &mut Changes) -> Result<(), LoadError> {
        changes.removed.extend(plan.removed.iter().filter(|entity| self.is_alive(**entity)));
        self.storage.clear(&ChunkIds::Table(plan.removed.as_slice().into()));
        for (entity, differences) in &plan.changed {
            if self.is_alive(*entity) {
                diff::apply_removals(&mut self.storage, *entity, differences)?;
            }
        }
        Ok(())
    }

    /// Pins a blob. For an asset's entry, that makes it the one in use.
    fn take_in(&mut self, blob: &Arc<BlobData>, changes: &mut Changes) {
        let is_news = self.blobs.data(blob.id()).is_none_or(|held| held.hash() != blob.hash());
        changes.assets.extend(AssetEntry::of(blob).filter(|_| is_news).map(|entry| entry.path.into()));
        self.blobs.hold(blob, 1);
    }

    fn add_and_patch(&mut self, plan: Plan, changes: &mut Changes) -> Result<(), LoadError> {
        changes.scenes.push(plan.scene);
        self.blobs.lineage.note(plan.successions);
        for blob in &plan.blobs {
            self.take_in(blob, changes);
        }
        for id in plan.dropped_blobs {
            self.blobs.unpin(id);
        }
        self.storage.vacate(&ChunkIds::Table(plan.added.iter().map(|(entity, _)| *entity).collect()));
        for (entity, parts) in plan.added {
            self.storage.put_parts(entity, &parts)?;
            changes.added.push(entity);
        }
        for (entity, differences) in plan.changed {
            if self.is_alive(entity) {
                let edits = differences.iter().filter(|difference| !difference.is_void());
                changes.edited.extend(edits.map(|difference| Edit::new(entity, difference)));
                diff::apply_values(&mut self.storage, entity, differences)?;
            }
        }
        groups::wake(&plan.freed, self)?;
        groups::follow_switches(&plan.groups, self)?;
        self.scenes_mut().get_mut(plan.scene)?.note_conversions(plan.conversions);
        self.replace_sections(plan.scene, plan.setting, plan.sections)
    }

    fn replace_sections(
        &mut self,
        scene: SceneInstance,
        setting: Setting,
        sections: Vec<NewSection>,
    ) -> Result<(), LoadError> {
        let instance = Scenes::among(&mut self.resources).get_mut(scene)?;
        let mut olds = std::mem::replace(&mut instance.sections, Vec::with_capacity(sections.len()));
        instance.grid = setting.library.scene(&instance.name).map_or(instance.grid, |scene| scene.grid);
        instance.setting = setting;
        let mut requests = Vec::new();
        for section in sections {
            let old = section.old.map(|old| &mut olds[old]);
            if let Some(Section { state: State::Loading { priority, .. }, .. }) = old {
                requests.push((section.entry.number, *priority));
            }
            instance.sections.push(succeed(old, section));
        }
        for old in &mut olds {
            match std::mem::replace(&mut old.state, State::Unloaded) {
                State::Loaded(resident) => self.retire(resident),
                // It was being prepared with the old handles.
                State::Loading { ticket, .. } => self.scenes().worker.cancel(ticket),
                State::Unloaded | State::Failed(_) => {}
            }
        }
        self.scenes().worker.dispose_of(olds);
        requests.into_iter().try_for_each(|(number, priority)| self.request_section(scene, number, priority))
    }
}

/// Makes a section of the new bake, taking from the old one whatever it keeps.
fn succeed(old: Option<&mut Section>, new: NewSection) -> Section {
    let mut section = Section::new(&new.entry, State::Unloaded);
    if let Some(old) = old {
        if !matches!(old.state, State::Loading { .. }) {
            std::mem::swap(&mut section.state, &mut old.state);
        }
        if new.indices.is_none() {
            std::mem::swap(&mut section.indices, &mut old.indices);
        }
    }
    if let Some(indices) = new.indices {
        section.indices = indices;
    }
    let Some(contents) = new.contents.filter(|_| new.will_be_loaded) else { return section };
    if let State::Loaded(resident) = &mut section.state {
        resident.contents = contents;
        if let Some(blobs) = new.blobs {
            resident.blobs = blobs.into();
        }
    } else {
        section.state = State::Loaded(Resident { contents, blobs: new.blobs.unwrap_or_default().into(), loaded_at: 0 });
    }
    section
}
