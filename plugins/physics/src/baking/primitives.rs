//! Boxes and round shapes. Each stays what it is where its stretch allows, and otherwise becomes a hull.

use parry3d::shape::{Ball, Capsule, Cuboid, Cylinder};
use subscene_baking::BakeError;
use subscene_runtime::prelude::*;

use super::geometry::convex_hull;
use super::require;
use crate::Geometry;

const TOLERANCE: f32 = 1e-4;

/// The scale along each axis, unless there is shear too.
pub fn axis_scales(stretch: Mat4) -> Option<Vec3> {
    let diagonal = Vec3::new(stretch.x_axis.x, stretch.y_axis.y, stretch.z_axis.z);
    stretch.abs_diff_eq(Mat4::from_scale(diagonal), TOLERANCE * diagonal.abs().max_element()).then_some(diagonal)
}

/// The scales across and along Y, if circles about Y stay circles.
fn round_scales(stretch: Mat4) -> Option<(f32, f32)> {
    let scale = axis_scales(stretch)?.abs();
    ((scale.x - scale.z).abs() <= TOLERANCE * scale.max_element()).then_some((scale.x, scale.y))
}

fn uniform_scale(stretch: Mat4) -> Option<f32> {
    let (across, along) = round_scales(stretch)?;
    ((across - along).abs() <= TOLERANCE * across.max(along)).then_some(across)
}

pub fn cuboid(size: Vec3, stretch: Mat4) -> Result<Geometry, BakeError> {
    require(size.min_element() > 0.0, "size", "must be more than 0 along each axis")?;
    match axis_scales(stretch) {
        Some(scale) => Ok(Geometry::Box { half_size: size * scale.abs() / 2.0 }),
        None => convex_hull(&Cuboid::new(size / 2.0).to_trimesh().0, stretch),
    }
}

pub fn sphere(radius: f32, stretch: Mat4) -> Result<Geometry, BakeError> {
    require(radius > 0.0, "radius", "must be more than 0")?;
    match uniform_scale(stretch) {
        Some(scale) => Ok(Geometry::Sphere { radius: radius * scale }),
        None => convex_hull(&Ball::new(radius).to_trimesh(16, 12).0, stretch),
    }
}

pub fn capsule(radius: f32, height: f32, stretch: Mat4) -> Result<Geometry, BakeError> {
    require(radius > 0.0, "radius", "must be more than 0")?;
    require(height >= 2.0 * radius, "height", "includes the caps, so it must be at least twice the radius")?;
    match uniform_scale(stretch) {
        Some(scale) => {
            Ok(Geometry::Capsule { radius: radius * scale, half_height: height * scale / 2.0 - radius * scale })
        }
        None => convex_hull(&Capsule::new_y(height / 2.0 - radius, radius).to_trimesh(16, 12).0, stretch),
    }
}

pub fn cylinder(radius: f32, height: f32, stretch: Mat4) -> Result<Geometry, BakeError> {
    require(radius > 0.0, "radius", "must be more than 0")?;
    require(height > 0.0, "height", "must be more than 0")?;
    match round_scales(stretch) {
        Some((across, along)) => Ok(Geometry::Cylinder { radius: radius * across, half_height: height * along / 2.0 }),
        None => convex_hull(&Cylinder::new(height / 2.0, radius).to_trimesh(24).0, stretch),
    }
}
