//! A scene's `grid`, which numbers the sections of static objects by where they are.

use glam::DVec3;

use crate::log::{Problem, Spot};
use crate::values::Layer;

/// The first of the grid's sections, far above those that anyone numbers by hand.
const FIRST_SECTION: u32 = 1 << 31;
/// Cells along each axis, centred on the origin. Whatever lies beyond them goes in the outermost.
const CELLS: u32 = 1 << 15;

#[derive(Clone, Copy)]
pub struct Grid<'s> {
    cell: f64,
    /// Where it is written.
    pub at: Spot<'s>,
}

impl<'s> Grid<'s> {
    pub fn read(written: Layer<'s>) -> Result<Self, Problem<'s>> {
        let cell = written.float()?;
        if cell > 0.0 {
            Ok(Self { cell, at: written.spot() })
        } else {
            Err(written.error("`grid` is the width of a cell, so it must be more than 0"))
        }
    }

    /// It depends on nothing but the cell, so that an edit in one renumbers no other.
    pub fn section(self, position: DVec3) -> u32 {
        let index = |at: f64| (((at / self.cell).floor() + f64::from(CELLS / 2)) as u32).min(CELLS - 1);
        FIRST_SECTION + index(position.z) * CELLS + index(position.x)
    }
}
