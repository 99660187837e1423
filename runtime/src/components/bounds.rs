//! Boxes around entities, chunks and sections.

use glam::{Mat4, Vec3};
use subscene_schema::{Blob, Component, Plain};

/// A box with its edges along the axes.
#[derive(Plain, Blob, Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Aabb {
    /// The least corner.
    pub min: Vec3,
    /// The greatest corner.
    pub max: Vec3,
}

/// The box around an entity, in world space. Sections' bounds are made from these.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "subscene::WorldBounds")]
#[repr(C)]
pub struct WorldBounds {
    /// The box.
    pub aabb: Aabb,
}

/// A box around all the [`WorldBounds`] of a chunk. Baking gives it to entities that never move. After a live edit, it may be
/// larger than it need be.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "subscene::ChunkBounds", chunk)]
#[repr(C)]
pub struct ChunkBounds {
    /// The box.
    pub aabb: Aabb,
}

impl Aabb {
    /// The box of one point.
    pub fn at(point: Vec3) -> Self {
        Self { min: point, max: point }
    }

    /// Its middle.
    #[inline]
    pub fn center(&self) -> Vec3 {
        (self.min + self.max) * 0.5
    }

    /// From its middle to its greatest corner.
    #[inline]
    pub fn half_size(&self) -> Vec3 {
        (self.max - self.min) * 0.5
    }

    /// The least box around both.
    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// The least box around this one, once an affine matrix has moved it.
    #[inline]
    pub fn transformed(&self, matrix: &Mat4) -> Self {
        let center = matrix.transform_point3(self.center());
        let half = self.half_size();
        let half =
            (matrix.x_axis.abs() * half.x + matrix.y_axis.abs() * half.y + matrix.z_axis.abs() * half.z).truncate();
        Self { min: center - half, max: center + half }
    }

    /// How far a point is from it; 0 inside.
    pub fn distance(&self, point: Vec3) -> f32 {
        point.distance(point.max(self.min).min(self.max))
    }
}
