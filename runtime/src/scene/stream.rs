//! Loading sections in the background, by request or by distance.

use std::time::Duration;

use glam::Vec3;

use super::instance::State;
use super::worker::Request;
use super::{LoadError, SceneInstance, SectionInfo};
use crate::clock;
use crate::components::Aabb;
use crate::error::Error;
use crate::world::World;

/// How many calls of `stream` pass between sweeps for blobs that outlived their scenes and have since lost their last user.
const SWEEP_EVERY: u64 = 256;

/// How far along a section, or a whole instance, is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum LoadState {
    /// Its entities are not in the world.
    Unloaded,
    /// It has been requested, and will appear in a call of [`World::stream`].
    Loading,
    /// Its entities are in the world.
    Loaded,
    /// It could not be loaded. Requesting it tries again.
    Failed(LoadError),
}

/// A section that [`World::stream`] has finished with.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Streamed {
    /// Its instance.
    pub scene: SceneInstance,
    /// Its number.
    pub section: u32,
    /// Whether it loaded.
    pub result: Result<(), LoadError>,
}

impl LoadState {
    /// Whether it is [`Loaded`](Self::Loaded).
    pub fn is_loaded(&self) -> bool {
        matches!(self, Self::Loaded)
    }

    fn of(state: &State) -> Self {
        match state {
            State::Unloaded => Self::Unloaded,
            State::Loading { .. } => Self::Loading,
            State::Loaded(_) => Self::Loaded,
            State::Failed(error) => Self::Failed(error.clone()),
        }
    }
}

impl World {
    /// Starts loading a section in the background, or changes its priority. Higher priorities load first.
    /// [`unload_section`](Self::unload_section) cancels it.
    pub fn request_section(&mut self, scene: SceneInstance, number: u32, priority: i32) -> Result<(), LoadError> {
        let instance = self.scenes().get(scene)?;
        let position = instance.position(number)?;
        let ticket = match instance.sections[position].state {
            State::Loaded(_) => return Ok(()),
            State::Loading { ticket, .. } => {
                self.scenes().worker.set_priority(ticket, priority);
                ticket
            }
            State::Unloaded | State::Failed(_) => {
                let mut job = self.job(scene, position)?;
                job.setting.library = job.setting.library.unhurried();
                let ticket = self.scenes_mut().next_ticket();
                self.scenes_mut().worker.request(Request { ticket, priority, scene, section: number }, job);
                ticket
            }
        };
        self.set_state(scene, position, State::Loading { ticket, priority });
        Ok(())
    }

    /// Requests every section of an instance.
    pub fn request_scene(&mut self, scene: SceneInstance, priority: i32) -> Result<(), LoadError> {
        self.scenes_mut().get_mut(scene)?.wants_all = true;
        let numbers = self.scenes().section_numbers(scene);
        self.wake_empty_cells(scene, |_, _| true);
        numbers.into_iter().try_for_each(|number| self.request_section(scene, number, priority))
    }

    /// Requests the sections whose bounds are within `load` of any of the points, nearest first, and unloads those beyond
    /// `unload` of them all. The gap between the two keeps a section at the edge from coming and going.
    ///
    /// An `unload` that is less than `load` counts as `load`.
    ///
    /// Section 0, and any that has no bounds, is always wanted. One that has failed is not tried again until it has been out
    /// of range.
    pub fn stream_around(
        &mut self,
        scene: SceneInstance,
        points: &[Vec3],
        load: f32,
        unload: f32,
    ) -> Result<(), LoadError> {
        let keeps_state = self.scenes().memory.keeping.contains(&scene);
        let instance = self.scenes_mut().get_mut(scene)?;
        instance.wants_all = false;
        let roamed_grid = instance.grid.filter(|_| keeps_state);
        let placement = instance.setting.placement.unwrap_or_default().to_matrix();
        let mut wanted = Vec::new();
        let mut unwanted = Vec::new();
        for section in &instance.sections {
            let SectionInfo { number, bounds, .. } = SectionInfo::of(&section.entry);
            let bounds = bounds.filter(|_| number != 0).map(|bounds| bounds.transformed(&placement));
            let distance = bounds
                .map_or(0.0, |bounds| points.iter().map(|point| bounds.distance(*point)).fold(f32::INFINITY, f32::min));
            // What lives in a cell may be anywhere in it, and not only where something was baked.
            let to_cell = roamed_grid.and_then(|grid| instance.distance_to_cell(grid, number, points));
            let distance = to_cell.map_or(distance, |to_cell| to_cell.min(distance));
            match section.state {
                State::Unloaded | State::Loading { .. } if distance <= load => wanted.push((distance, number)),
                State::Unloaded => {}
                _ => unwanted.extend((distance > unload.max(load)).then_some(number)),
            }
        }
        if roamed_grid.is_some() {
            if self.roam(scene, unwanted, points, [load, unload.max(load)]) {
                self.release_unused_blobs();
            }
        } else if !unwanted.is_empty() {
            self.put_away(scene, &unwanted);
            self.release_unused_blobs();
        }
        wanted.sort_by(|a, b| a.0.total_cmp(&b.0));
        // The bits of a positive float rise with it.
        wanted
            .into_iter()
            .try_for_each(|(distance, number)| self.request_section(scene, number, -(distance.abs().to_bits() as i32)))
    }

    /// Adds the sections that are ready, each one whole, until `budget` is spent. Call it once a frame.
    ///
    /// It adds at least one if any is ready. Returns those that it added, and those that failed.
    pub fn stream(&mut self, budget: Duration) -> Vec<Streamed> {
        let started = clock::now();
        let mut finished = Vec::new();
        self.scenes().worker.resume_downloaded();
        while let Some((Request { scene, section, .. }, outcome)) = self.scenes().worker.next_done() {
            let Ok(position) = self.scenes().get(scene).and_then(|instance| instance.position(section)) else {
                continue;
            };
            let result = match outcome.map(|prepared| self.adopt(scene, position, prepared)) {
                // The game has registered a type since the request, so the section needs converting after all.
                Ok(Err(LoadError::World(Error::LayoutMismatch { .. }))) => self.load_section(scene, section),
                other => {
                    other.flatten().inspect_err(|error| self.set_state(scene, position, State::Failed(error.clone())))
                }
            };
            finished.push(Streamed { scene, section, result });
            if started.is_none_or(|started| started.elapsed() >= budget) {
                break;
            }
        }
        self.scenes_mut().frames += 1;
        if self.scenes().frames.is_multiple_of(SWEEP_EVERY) {
            self.release_unused_blobs();
        }
        finished
    }

    /// How far along a section is.
    pub fn section_state(&self, scene: SceneInstance, number: u32) -> LoadState {
        let state = self
            .scenes()
            .get(scene)
            .and_then(|instance| Ok(LoadState::of(&instance.sections[instance.position(number)?].state)));
        state.unwrap_or(LoadState::Unloaded)
    }

    /// Where something is missing: the bounds, in the world, of each section of an open scene that is not loaded.
    pub fn unloaded_bounds(&self) -> Vec<Aabb> {
        let mut all = Vec::new();
        for instance in self.scenes().instances.values() {
            let placement = instance.setting.placement.unwrap_or_default().to_matrix();
            for section in instance.sections.iter().filter(|section| !matches!(section.state, State::Loaded(_))) {
                all.extend(SectionInfo::of(&section.entry).bounds.map(|bounds| bounds.transformed(&placement)));
            }
        }
        all
    }

    /// How far along an instance is: failed or loading if any section is, and otherwise loaded if any is.
    pub fn scene_state(&self, scene: SceneInstance) -> LoadState {
        let rank = |state: &&State| {
            [
                matches!(state, State::Failed(_)),
                matches!(state, State::Loading { .. }),
                matches!(state, State::Loaded(_)),
            ]
        };
        let states =
            self.scenes().get(scene).into_iter().flat_map(|instance| &instance.sections).map(|section| &section.state);
        states.max_by_key(rank).map_or(LoadState::Unloaded, LoadState::of)
    }
}
