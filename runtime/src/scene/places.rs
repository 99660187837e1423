//! Sections by instance and number, as kept state and saves know them.

use std::collections::BTreeMap;

use subscene_schema::Entity;
use subscene_schema::image::Grid;

use super::SceneInstance;
use super::instance::{Scenes, Section, State};
use super::state::{Loss, Place};

/// A game that never asks for its losses does not run out of memory for them.
const MOST_LOSSES: usize = 1 << 20;

impl Scenes {
    /// The instance and the section that brought an entity, and its index there.
    pub(super) fn origin(&self, entity: Entity) -> Option<(SceneInstance, &Section, u32)> {
        let (_, (range, scene)) = self.ranges.range(..=entity.index()).next_back()?;
        range.offset_of(entity)?;
        self.instances.get(scene)?.origin(entity).map(|(section, index)| (*scene, section, index))
    }

    pub(super) fn place_of(&self, entity: Entity) -> Option<(Place, u32)> {
        self.origin(entity).map(|(scene, section, index)| ((scene, section.entry.number), index))
    }

    pub(super) fn section(&self, (scene, number): Place) -> Option<&Section> {
        let sections = &self.instances.get(&scene)?.sections;
        sections.get(sections.binary_search_by_key(&number, |section| section.entry.number).ok()?)
    }

    pub(super) fn section_mut(&mut self, (scene, number): Place) -> Option<&mut Section> {
        let instance = self.instances.get_mut(&scene)?;
        let position = instance.position(number).ok()?;
        instance.sections.get_mut(position)
    }

    /// Empty for an instance that is not there.
    pub(super) fn section_numbers(&self, scene: SceneInstance) -> Vec<u32> {
        let sections = self.instances.get(&scene).into_iter().flat_map(|instance| &instance.sections);
        sections.map(|section| section.entry.number).collect()
    }

    pub(super) fn is_loaded(&self, place: Place) -> bool {
        self.section(place).is_some_and(|section| section.contents().is_some())
    }

    /// Whether it is a section, or a cell that entities can live in.
    pub(super) fn exists(&self, place: Place) -> bool {
        let has_grid = || self.get(place.0).is_ok_and(|instance| instance.grid.is_some());
        self.section(place).is_some() || (Grid::is_cell(place.1) && has_grid())
    }

    /// By ticket, each section that is loading, with its priority.
    pub(super) fn requests(&self) -> BTreeMap<u64, (Place, i32)> {
        let mut all = BTreeMap::new();
        for (scene, instance) in &self.instances {
            for section in &instance.sections {
                if let State::Loading { ticket, priority } = section.state {
                    all.insert(ticket, ((*scene, section.entry.number), priority));
                }
            }
        }
        all
    }

    /// What a report calls a section.
    pub(super) fn label(&self, (scene, number): Place) -> String {
        format!("{}: section {number}", self.get(scene).map_or("", |instance| &instance.name))
    }

    pub(super) fn note_losses(&mut self, losses: Vec<Loss>) {
        self.losses.extend(losses.into_iter().take(MOST_LOSSES.saturating_sub(self.losses.len())));
    }
}
