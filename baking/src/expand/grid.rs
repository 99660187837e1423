//! A scene's `grid`, which numbers the sections of objects by where they are.

use glam::DVec3;
use subscene_schema::image;

use crate::log::{Problem, Spot};
use crate::values::Layer;

#[derive(Clone, Copy)]
pub struct Grid<'s> {
    pub cells: image::Grid,
    /// Where it is written.
    pub at: Spot<'s>,
}

impl<'s> Grid<'s> {
    pub fn read(written: Layer<'s>) -> Result<Self, Problem<'s>> {
        let cell = written.float()?;
        if cell > 0.0 {
            Ok(Self { cells: image::Grid { cell }, at: written.spot() })
        } else {
            Err(written.error("`grid` is the width of a cell, so it must be more than 0"))
        }
    }

    pub fn section(self, position: DVec3) -> u32 {
        self.cells.section(position)
    }
}
