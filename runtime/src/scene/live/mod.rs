//! Live link: patching a running world to match a new bake, field by field.
//!
//! The old image is compared with the new, never with the world, so what the game has changed is not mistaken for an edit.

mod changes;
mod check;
mod diff;
mod groups;
mod matching;
mod outline;
mod plan;
mod redeclare;
mod retouch;

use subscene_schema::blob::BlobData;

use super::instance::{Resident, Scenes, Section, State};
use super::translate::Setting;
use super::{Library, LoadError, SceneInstance};
use crate::storage::{ChunkIds, IndexRange};
use crate::world::World;
pub use changes::{Changes, Edit, patched};
use plan::{NewSection, Plan, Planner};
use redeclare::Redeclarations;

impl World {
    /// If `bake` has published since the last call, patches every instance that came from `library`, and brings that up to
    /// date. Call it once a frame; while nothing changes, it reads a few bytes.
    ///
    /// Entities keep their handles, and whatever the designer did not change keeps the value that the game gave it. What the
    /// game destroyed stays destroyed, and copies that it has made of a template stay as they are.
    ///
    /// An error leaves the world and `library` as they were, and is not repeated. The next bake is tried, and so is this one
    /// again once a damaged file has been mended.
    pub fn live_link(&mut self, library: &mut Library) -> Result<Changes, LoadError> {
        library.update(|latest| self.follow(latest))
    }

    fn follow(&mut self, latest: &Library) -> Result<Changes, LoadError> {
        let mut reserved = Vec::new();
        let planned = self.plan_all(latest, &mut reserved);
        for (range, scene) in reserved {
            match planned {
                Ok(_) => self.scenes_mut().note_range(range, scene),
                Err(_) => self.storage.release_range(range),
            }
        }
        let (plans, redeclarations) = planned?;

        // From here on, nothing fails: `check` has seen to that, and says why the steps come in this order.
        let mut changes = Changes::default();
        for plan in &plans {
            self.take_away(plan, &mut changes)?;
        }
        redeclarations.apply(self)?;
        for plan in plans {
            self.add_and_patch(plan, &mut changes)?;
        }

        for instance in self.scenes_mut().instances.values_mut() {
            // A scene that has been deleted stays as it was.
            if instance.setting.library.has_same_source(latest) && latest.manifest().scene(&instance.name).is_some() {
                instance.setting.library = latest.clone();
            }
        }
        if !changes.scenes.is_empty() {
            self.release_unused_blobs();
        }
        Ok(changes)
    }

    /// Works out and checks everything. It changes nothing, but for setting aside the handles that it lists in `reserved`.
    fn plan_all(
        &mut self,
        latest: &Library,
        reserved: &mut Vec<(IndexRange, SceneInstance)>,
    ) -> Result<(Vec<Plan>, Redeclarations), LoadError> {
        let mut known = self.storage.registry().current();
        let registered = known.len();
        let mut surveys = Vec::new();
        for (&scene, instance) in &Scenes::among(&mut self.resources).instances {
            let Some(new) = latest.manifest().scene(&instance.name) else { continue };
            let is_unchanged = new.sections.iter().eq(instance.sections.iter().map(|section| &section.entry));
            if is_unchanged || !instance.setting.library.has_same_source(latest) {
                continue;
            }
            let sections = plan::survey(instance, latest)?;
            for image in sections.iter().filter_map(|section| section.image.as_ref()) {
                redeclare::note(&mut known, image.archetypes().iter().flat_map(|archetype| &archetype.layouts));
            }
            surveys.push((scene, instance, sections));
        }

        let mut plans = Vec::new();
        for (scene, instance, sections) in surveys {
            let reserve = &mut |count| {
                let range = self.storage.reserve_range(count).ok_or(LoadError::WorldFull)?;
                reserved.push((range, scene));
                Ok(range)
            };
            plans.push(Planner { scene, instance, known: &known, reserve }.plan(latest, sections)?);
        }
        for plan in &mut plans {
            groups::leave_out_destroyed(plan, self);
        }
        let redeclarations = Redeclarations::new(self.storage.registry(), &known[registered..])?;
        check::check(self, &plans, &redeclarations)?;
        Ok((plans, redeclarations))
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

    fn add_and_patch(&mut self, plan: Plan, changes: &mut Changes) -> Result<(), LoadError> {
        changes.scenes.push(plan.scene);
        for blob in &plan.blobs {
            self.blobs.hold(blob, 1);
        }
        self.storage.vacate(&ChunkIds::Table(plan.added.iter().map(|(entity, _)| *entity).collect()));
        for (entity, parts) in plan.added {
            self.storage.put_parts(entity, &parts)?;
            changes.added.push(entity);
        }
        for (entity, differences) in plan.changed {
            if self.is_alive(entity) {
                changes.edited.extend(differences.iter().map(|difference| Edit::new(entity, difference)));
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
        let instance = self.scenes_mut().get_mut(scene)?;
        let mut old_states: Vec<_> = instance.sections.drain(..).map(|section| section.state).collect();
        let mut requests = Vec::new();
        for section in sections {
            let state = match (section.image, section.old.map(|old| &mut old_states[old])) {
                (_, Some(State::Loading { priority, .. })) => {
                    requests.push((section.entry.number, *priority));
                    State::Unloaded
                }
                (Some(image), _) if section.will_be_loaded => {
                    let blobs = image.blobs.iter().map(|(record, _)| BlobData::id_of(&record.hash)).collect();
                    State::Loaded(Resident { image, blobs, _mapping: None })
                }
                (None, Some(unchanged)) => std::mem::replace(unchanged, State::Unloaded),
                _ => State::Unloaded,
            };
            instance.sections.push(Section::new(&section.entry, state));
        }
        instance.setting = setting;
        for state in old_states {
            match state {
                State::Loaded(resident) => self.retire(resident),
                // It was being prepared with the old handles.
                State::Loading { ticket, .. } => self.scenes().worker.cancel(ticket),
                State::Unloaded | State::Failed(_) => {}
            }
        }
        requests.into_iter().try_for_each(|(number, priority)| self.request_section(scene, number, priority))
    }
}
