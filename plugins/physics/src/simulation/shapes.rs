//! From blobs to rapier's shapes. Equal geometry is built once.

use std::sync::{Arc, Weak};

use foldhash::HashMap;
use rapier3d::parry::shape::{HeightField, HeightFieldFlags, Shape};
use rapier3d::parry::utils::Array2;
use rapier3d::prelude::SharedShape;
use subscene_runtime::prelude::{BlobRef, Blobs};

use super::lazy_mesh::{LazyMesh, MeshSource};
use crate::{Geometry, GeometryView, Heights, HeightsView};

/// A mesh with fewer is prepared sooner than another thread wakes.
const MANY_TRIANGLES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ShapeId {
    Geometry(BlobRef<Geometry>),
    Heights(BlobRef<Heights>),
}

#[derive(Clone, Default)]
pub struct Shapes {
    /// With the bits of its scale.
    built: HashMap<(ShapeId, u32), Weak<dyn Shape>>,
    /// What all the sizes of a mesh share.
    meshes: HashMap<ShapeId, Weak<MeshSource>>,
    /// How many there were after the last tidying.
    kept: usize,
    /// Shapes that no collider has, and that are likely to be wanted again.
    spared: Vec<SharedShape>,
}

/// `None` for geometry that is degenerate.
pub fn build(geometry: &Geometry, scale: f32) -> Option<SharedShape> {
    let size = |length: f32| Some(length * scale).filter(|length| length.is_finite() && *length >= 0.0);
    match geometry {
        Geometry::Box { half_size } => {
            Some(SharedShape::cuboid(size(half_size.x)?, size(half_size.y)?, size(half_size.z)?))
        }
        Geometry::Sphere { radius } => Some(SharedShape::ball(size(*radius)?)),
        Geometry::Capsule { radius, half_height } => Some(SharedShape::capsule_y(size(*half_height)?, size(*radius)?)),
        Geometry::Cylinder { radius, half_height } => Some(SharedShape::cylinder(size(*half_height)?, size(*radius)?)),
        Geometry::ConvexHull { points, triangles } => {
            let points: Vec<_> = points.iter().map(|point| point * scale).collect();
            let is_valid = points.iter().all(|point| point.is_finite())
                && triangles.iter().flatten().all(|index| (*index as usize) < points.len());
            if is_valid { SharedShape::convex_mesh(points, triangles) } else { None }
        }
        Geometry::TriangleMesh { points, triangles } => {
            Some(SharedShape::new(LazyMesh::new(Arc::new(MeshSource::new(points, triangles)?), scale)?))
        }
    }
}

fn height_field(grid: HeightsView<'_>, scale: f32) -> Option<SharedShape> {
    let heights = grid.heights.as_slice();
    let columns = grid.columns as usize;
    let rows = heights.len().checked_div(columns)?;
    let size = grid.size * scale;
    if rows < 2 || columns < 2 || !size.is_finite() || !heights.iter().all(|height| height.is_finite()) {
        return None;
    }
    let heights = Array2::from_fn(rows, columns, |row, column| heights[row * columns + column]);
    Some(SharedShape::new(HeightField::with_flags(heights, size, HeightFieldFlags::FIX_INTERNAL_EDGES)))
}

pub const MOST_GROWTH: f32 = 1e6;

/// A ratio of scales, to about four figures. Working a scale out from a matrix leaves noise, and equal sizes should share a shape.
pub fn growth(ratio: f32) -> f32 {
    const DROPPED_BITS: u32 = 9;
    // parry's sums overflow, and it panics, for a shape of about 10¹⁹.
    let ratio = if ratio.is_finite() { ratio.min(MOST_GROWTH) } else { ratio };
    if !ratio.is_finite() || (ratio - 1.0).abs() <= 1e-4 {
        return 1.0;
    }
    f32::from_bits((ratio.to_bits() + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS << DROPPED_BITS)
}

impl Shapes {
    pub fn keep_for_now(&mut self, shapes: impl Iterator<Item = SharedShape>) {
        self.spared.extend(shapes);
    }

    pub fn let_go(&mut self) {
        self.spared = Vec::new();
    }

    pub fn get(&mut self, blobs: &Blobs, id: ShapeId, scale: f32) -> Option<SharedShape> {
        if let Some(shape) = self.built.get(&(id, scale.to_bits())).and_then(Weak::upgrade) {
            return Some(SharedShape(shape));
        }
        if self.built.len() > 2 * self.kept {
            self.built.retain(|_, shape| shape.strong_count() > 0);
            self.meshes.retain(|_, source| source.strong_count() > 0);
            self.kept = self.built.len();
        }
        let shape = match id {
            ShapeId::Heights(heights) => height_field(blobs.get(heights)?, scale)?,
            ShapeId::Geometry(geometry) => match blobs.get(geometry)? {
                GeometryView::TriangleMesh { points, triangles } => {
                    self.mesh(id, points.as_slice(), triangles.as_slice(), scale)?
                }
                other => build(&other.into(), scale)?,
            },
        };
        self.built.insert((id, scale.to_bits()), Arc::downgrade(&shape.0));
        Some(shape)
    }

    fn mesh(
        &mut self,
        id: ShapeId,
        points: &[rapier3d::math::Vector],
        triangles: &[[u32; 3]],
        scale: f32,
    ) -> Option<SharedShape> {
        if let Some(source) = self.meshes.get(&id).and_then(Weak::upgrade) {
            return Some(SharedShape::new(LazyMesh::new(source, scale)?));
        }
        let source = Arc::new(MeshSource::new(points, triangles)?);
        self.meshes.insert(id, Arc::downgrade(&source));
        let mesh = Arc::new(LazyMesh::new(source, scale)?);
        // A mesh's first size is most often its only one, as with terrain. A step that needs it before it is ready waits for it.
        if triangles.len() >= MANY_TRIANGLES {
            let waiting = Arc::downgrade(&mesh);
            rayon::spawn(move || {
                if let Some(mesh) = waiting.upgrade() {
                    mesh.mesh();
                }
            });
        }
        Some(SharedShape(mesh))
    }
}
