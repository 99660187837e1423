//! Live link: patching a running world to match a new bake, field by field.
//!
//! The old image is compared with the new, never with the world, so what the game has changed is not mistaken for an edit.

mod changes;
mod diff;
mod matching;
mod outline;
mod plan;
mod redeclare;
mod retouch;

use std::sync::Arc;

use subscene_schema::image::Columns;

use super::instance::{Resident, Section, State};
use super::{Library, LoadError, SceneInstance};
use crate::storage::{ChunkIds, ComponentInfo, IndexRange};
use crate::{Error, World};
pub use changes::{Changes, Edit, patched};
use diff::Difference;
use plan::{Plan, Planner};

impl World {
    /// If `bake` has published since the last call, patches every instance that came from `library`, and brings that up to
    /// date. Call it once a frame; while nothing changes, it reads a few bytes.
    ///
    /// Entities keep their handles, and whatever the designer did not change keeps the value that the game gave it. What the
    /// game destroyed stays destroyed, and copies that it has made of a template stay as they are.
    ///
    /// An error leaves the world and `library` as they were, and is not repeated until the next bake.
    pub fn live_link(&mut self, library: &mut Library) -> Result<Changes, LoadError> {
        let Some(latest) = library.successor()? else { return Ok(Changes::default()) };
        let (mut known, mut reserved) = (self.storage.registry.current(), Vec::new());
        let declared = known.len();
        let plans = self.plan_all(&latest, &mut known, &mut reserved).inspect_err(|_| {
            reserved.iter().for_each(|(range, _)| self.storage.rows.entities.release_range(*range));
        })?;
        reserved.into_iter().for_each(|(range, scene)| self.scenes.note_range(range, scene));
        known[declared..].iter().try_for_each(|info| self.redeclare(info))?;
        let mut changes = Changes::default();
        plans.into_iter().try_for_each(|(scene, plan)| self.carry_out(scene, plan, &mut changes))?;
        for instance in
            self.scenes.instances.values_mut().filter(|instance| instance.setting.library.has_same_source(&latest))
        {
            // A scene that has been deleted stays as it was.
            if latest.scene(&instance.name).is_ok() {
                instance.setting.library = latest.clone();
            }
        }
        if !changes.scenes.is_empty() {
            self.release_unused_blobs();
        }
        *library = latest;
        Ok(changes)
    }

    fn plan_all(
        &mut self,
        latest: &Library,
        known: &mut Vec<Arc<ComponentInfo>>,
        reserved: &mut Vec<(IndexRange, SceneInstance)>,
    ) -> Result<Vec<(SceneInstance, Plan)>, LoadError> {
        let (mut surveys, mut plans) = (Vec::new(), Vec::new());
        for (scene, instance) in
            self.scenes.instances.iter().filter(|(_, instance)| instance.setting.library.has_same_source(latest))
        {
            if latest
                .scene(&instance.name)
                .is_ok_and(|new| !new.sections.iter().eq(instance.sections.iter().map(|section| &section.entry)))
            {
                let sections = plan::survey(instance, latest)?;
                let images = sections.iter().filter_map(|section| section.image.as_ref());
                redeclare::note(
                    known,
                    images.flat_map(|image| &image.archetypes).flat_map(|archetype| &archetype.layouts),
                );
                surveys.push((*scene, instance, sections));
            }
        }
        for (scene, instance, sections) in surveys {
            let reserve = &mut |count| {
                let range = self.storage.rows.entities.try_take_range(count, true).ok_or(LoadError::WorldFull)?;
                reserved.push((range, scene));
                Ok(range)
            };
            plans.push((scene, Planner { instance, known, reserve }.plan(latest, sections)?));
        }
        plans.iter().try_for_each(|(_, plan)| self.check_plan(plan))?;
        Ok(plans)
    }

    /// Checks what depends on the world: that blobs do not clash, and that each entity will fit a chunk.
    fn check_plan(&self, plan: &Plan) -> Result<(), Error> {
        plan.blobs.iter().try_for_each(|blob| self.blobs.check(blob))?;
        let fits = |mut layouts: Vec<(&str, (usize, usize))>| {
            layouts.sort_unstable();
            let names = || layouts.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
            Columns::fit(&layouts.iter().map(|(_, extent)| *extent).collect::<Vec<_>>())
                .map(drop)
                .ok_or_else(|| Error::TooLarge(names()))
        };
        plan.added.iter().try_for_each(|(_, parts)| {
            fits(parts.iter().map(|part| (part.layout.name(), Columns::extent(&part.layout))).collect())
        })?;
        for (entity, differences) in
            plan.changed.iter().filter(|(_, all)| all.iter().any(|each| matches!(each, Difference::Added(_))))
        {
            let untouched = self
                .components(*entity)
                .into_iter()
                .flatten()
                .filter(|view| differences.iter().all(|each| each.layout().name() != view.name()));
            let given =
                differences.iter().filter(|each| !matches!(each, Difference::Removed(_))).map(Difference::layout);
            fits(
                untouched
                    .map(|view| (view.name(), view.extent()))
                    .chain(given.map(|layout| (layout.name(), Columns::extent(layout))))
                    .collect(),
            )?;
        }
        Ok(())
    }

    fn carry_out(&mut self, scene: SceneInstance, plan: Plan, changes: &mut Changes) -> Result<(), LoadError> {
        let Plan { setting, sections, blobs, removed, added, changed, conversions } = plan;
        blobs.iter().for_each(|blob| self.blobs.hold(blob, 1));
        changes.scenes.push(scene);
        changes.removed.extend(removed.iter().filter(|entity| self.is_alive(**entity)));
        self.storage.clear(&ChunkIds::Table(removed.into()));
        self.storage.rows.vacate(&ChunkIds::Table(added.iter().map(|(entity, _)| *entity).collect()));
        for (entity, parts) in added {
            self.storage.put_parts(entity, &parts)?;
            changes.added.push(entity);
        }
        for (entity, differences) in changed {
            if self.is_alive(entity) {
                changes.edited.extend(differences.iter().map(|difference| Edit::new(entity, difference)));
                diff::apply(&mut self.storage, entity, differences)?;
            }
        }
        self.scenes.get_mut(scene)?.note_conversions(conversions);
        self.replace_sections(scene, setting, sections)
    }

    fn replace_sections(
        &mut self,
        scene: SceneInstance,
        setting: super::translate::Setting,
        sections: Vec<plan::NewSection>,
    ) -> Result<(), LoadError> {
        let instance = self.scenes.get_mut(scene)?;
        let mut states: Vec<_> = instance.sections.drain(..).map(|section| section.state).collect();
        let mut requests = Vec::new();
        for section in sections {
            let old = section.old.map(|old| &mut states[old]);
            if let Some(State::Loading { priority, .. }) = &old {
                requests.push((section.entry.number, *priority));
            }
            let state = match (section.image, old) {
                _ if !section.will_be_loaded => State::Unloaded,
                (Some(image), _) => State::Loaded(Resident { image, _mapping: None }),
                (None, old) => old.map_or(State::Unloaded, |old| std::mem::replace(old, State::Unloaded)),
            };
            instance.sections.push(Section::new(&section.entry, state));
        }
        instance.setting = setting;
        for state in states {
            match state {
                State::Loaded(resident) => self.retire(resident),
                // It was being prepared with the old handles.
                State::Loading { ticket, .. } => self.scenes.worker.cancel(ticket),
                State::Unloaded | State::Failed(_) => {}
            }
        }
        requests.into_iter().try_for_each(|(number, priority)| self.request_section(scene, number, priority))
    }
}
