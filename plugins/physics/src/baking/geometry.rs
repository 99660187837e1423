//! Storing a geometry as a blob, with what a body needs to know of it.

use parry3d::mass_properties::MassProperties;
use subscene_baking::{BakeError, Reader};
use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

use super::hulls;
use crate::{Geometry, Heights};

#[derive(Clone, Copy)]
pub struct Built {
    /// Null for a height field.
    pub geometry: BlobRef<Geometry>,
    /// Null for all else.
    pub heights: BlobRef<Heights>,
    pub mass: MassProperties,
    pub bounds: Aabb,
}

pub fn bounds_of(points: impl Iterator<Item = Vec3>) -> Aabb {
    points.map(Aabb::at).reduce(Aabb::union).unwrap_or_default()
}

pub fn store(geometry: Geometry, reader: &mut Reader<'_>) -> Result<Built, BakeError> {
    let around = |half: Vec3| Aabb { min: -half, max: half };
    let bounds = match &geometry {
        Geometry::Box { half_size } => around(*half_size),
        Geometry::Sphere { radius } => around(Vec3::splat(*radius)),
        Geometry::Capsule { radius, half_height } => around(Vec3::splat(*radius) + Vec3::Y * half_height),
        Geometry::Cylinder { radius, half_height } => around(Vec3::splat(*radius).with_y(*half_height)),
        Geometry::ConvexHull { points, .. } | Geometry::TriangleMesh { points, .. } => {
            bounds_of(points.iter().copied())
        }
    };
    let mass = super::mass::of_geometry(&geometry);
    Ok(Built { geometry: reader.blob(&geometry)?, heights: BlobRef::NULL, mass, bounds })
}

fn stretched(points: &[Vec3], stretch: Mat4) -> Vec<Vec3> {
    points.iter().map(|point| stretch.transform_point3(*point)).collect()
}

pub fn no_volume() -> BakeError {
    BakeError::new("these points enclose no volume, so they have no convex hull")
        .help("for something flat, use `FittedBox`, or if it is static, `TriangleMesh`")
}

pub fn convex_hull(points: &[Vec3], stretch: Mat4) -> Result<Geometry, BakeError> {
    hulls::hull(&stretched(points, stretch)).ok_or_else(no_volume)
}

pub fn check_indices(point_count: usize, triangles: &[[u32; 3]]) -> Result<(), BakeError> {
    match triangles.iter().flatten().find(|index| **index as usize >= point_count) {
        Some(index) => Err(format!("a triangle uses the point {index}, and there are only {point_count}").into()),
        None => Ok(()),
    }
}

pub fn triangle_mesh(points: &[Vec3], triangles: &[[u32; 3]], stretch: Mat4) -> Result<Geometry, BakeError> {
    check_indices(points.len(), triangles)?;
    let points = stretched(points, stretch);
    let is_mirrored = stretch.determinant() < 0.0;
    let mut kept = Vec::with_capacity(triangles.len());
    for &[first, second, third] in triangles {
        let [a, b, c] = [first, second, third].map(|index| points[index as usize]);
        if (b - a).cross(c - a).length_squared() > 0.0 {
            kept.push(if is_mirrored { [first, third, second] } else { [first, second, third] });
        }
    }
    if kept.is_empty() {
        return Err("this has no triangle with an area".into());
    }
    Ok(Geometry::TriangleMesh { points, triangles: kept })
}
