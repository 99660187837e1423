//! The grid's part in streaming by distance: cells in which nothing was baked, and entities that wander out of range.

use glam::Vec3;
use subscene_schema::image::Grid;

use crate::scene::SceneInstance;
use crate::scene::instance::{Instance, State};
use crate::world::World;

/// Looking for strays visits every entity that can move, so it is done only this often while the points stay in their cells.
const CALLS_BETWEEN_SEARCHES: u32 = 64;

/// What an instance remembers of the last search for strays.
#[derive(Clone, Default)]
pub struct Lookout {
    cells: Vec<u32>,
    calls_since: u32,
}

impl Instance {
    fn in_scene(&self, point: Vec3) -> Vec3 {
        self.setting.placement.map_or(point, |placed| placed.inverse_transform_point(point))
    }

    pub(in crate::scene) fn cell_at(&self, point: Vec3) -> Option<u32> {
        Some(self.grid?.section(self.in_scene(point).as_dvec3()))
    }

    /// How far a cell is from the nearest of the points. `None` if the section is no cell.
    pub(in crate::scene) fn distance_to_cell(&self, grid: Grid, number: u32, points: &[Vec3]) -> Option<f32> {
        let scale = self.setting.placement.map_or(1.0, |placed| placed.scale.abs());
        let distances = points.iter().filter_map(|point| grid.distance(number, self.in_scene(*point).as_dvec3()));
        Grid::is_cell(number).then(|| distances.fold(f64::INFINITY, f64::min) as f32 * scale)
    }
}

impl World {
    /// Unloads `unwanted`, with the entities that have strayed into other cells beyond `unload`. Wakes those within `load` that wait in a
    /// cell with no section. Returns whether anything went.
    pub(in crate::scene) fn roam(
        &mut self,
        scene: SceneInstance,
        mut unwanted: Vec<u32>,
        points: &[Vec3],
        [load, unload]: [f32; 2],
    ) -> bool {
        self.announce_unloading(scene, &unwanted);
        let Ok(instance) = self.scenes_mut().get_mut(scene) else { return false };
        let Some(grid) = instance.grid else { return false };
        let cells: Vec<_> = points.iter().filter_map(|point| instance.cell_at(*point)).collect();
        let lookout = &mut instance.lookout;
        lookout.calls_since += 1;
        if !unwanted.is_empty() || lookout.cells != cells || lookout.calls_since >= CALLS_BETWEEN_SEARCHES {
            *lookout = Lookout { cells, calls_since: 0 };
            let mut bases = self.bases();
            let census = self.census(&mut bases);
            let Ok(instance) = self.scenes().get(scene) else { return false };
            let is_out_of_range = |number: &u32| {
                let section = self.scenes().section((scene, *number));
                section.is_none_or(|section| matches!(section.state, State::Unloaded))
                    && instance.distance_to_cell(grid, *number, points).is_some_and(|distance| distance > unload)
            };
            let inhabited = census.values().flatten().filter(|(home, _)| *home == scene).map(|(_, number)| *number);
            unwanted.extend(inhabited.filter(is_out_of_range));
            unwanted.sort_unstable();
            unwanted.dedup();
            self.park_sections(scene, &unwanted, &census, &mut bases);
        }
        self.wake_empty_cells(scene, |instance, number| {
            instance.distance_to_cell(grid, number, points).is_some_and(|distance| distance <= load)
        });
        !unwanted.is_empty()
    }

    /// Wakes what is parked in the wanted cells that have no section to load.
    pub(in crate::scene) fn wake_empty_cells(
        &mut self,
        scene: SceneInstance,
        is_wanted: impl Fn(&Instance, u32) -> bool,
    ) {
        let Ok(instance) = self.scenes().get(scene) else { return };
        let is_due = |number: &u32| self.scenes().section((scene, *number)).is_none() && is_wanted(instance, *number);
        for number in self.scenes().memory.parked_in(scene).filter(is_due).collect::<Vec<_>>() {
            let records = self.scenes_mut().memory.take((scene, number));
            self.wake_records(records);
        }
    }
}
