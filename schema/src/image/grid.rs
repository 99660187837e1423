//! [`Grid`]: how a scene's `grid` numbers its cells. The bake places objects by it, and a game the entities that roam.

use glam::{DVec2, DVec3, Vec3Swizzles};

/// The first of the grid's sections, far above those that anyone numbers by hand.
const FIRST_SECTION: u32 = 1 << 31;
/// Cells along each axis, centred on the origin. Whatever lies beyond them goes in the outermost.
const CELLS: u32 = 1 << 15;

#[derive(Clone, Copy, Debug, PartialEq, bincode::Encode, bincode::Decode)]
pub struct Grid {
    /// The width of a cell.
    pub cell: f64,
}

impl Grid {
    /// It depends on nothing but the cell, so that an edit in one renumbers no other.
    #[inline]
    pub fn section(self, position: DVec3) -> u32 {
        let index = |at: f64| (((at / self.cell).floor() + f64::from(CELLS / 2)) as u32).min(CELLS - 1);
        FIRST_SECTION + index(position.z) * CELLS + index(position.x)
    }

    /// Whether a section's number is that of a cell.
    #[inline]
    pub fn is_cell(section: u32) -> bool {
        (FIRST_SECTION..FIRST_SECTION + CELLS * CELLS).contains(&section)
    }

    /// Whether a section's number means another place once a scene's grid has changed.
    pub fn renumbers(old: Option<Self>, new: Option<Self>, section: u32) -> bool {
        Self::is_cell(section) && old != new
    }

    /// How far a point is from a cell, leaving height aside. `None` if the section is no cell.
    pub fn distance(self, section: u32, point: DVec3) -> Option<f64> {
        let cell = Self::is_cell(section).then(|| section - FIRST_SECTION)?;
        let least = (DVec2::new((cell % CELLS).into(), (cell / CELLS).into()) - f64::from(CELLS / 2)) * self.cell;
        // The outermost cells have all that lies beyond them.
        let edge = DVec2::splat(f64::from(CELLS / 2) * self.cell);
        let point = point.xz().max(-edge).min(edge);
        Some(point.distance(point.max(least).min(least + self.cell)))
    }
}
