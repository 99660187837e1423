//! Convex hulls, and the processor that makes them of a mesh.

use parry3d::math::Vector;
use parry3d::shape::ConvexPolyhedron;
use parry3d::transformation::try_convex_hull;
use parry3d::transformation::vhacd::{VHACD, VHACDParameters};
use serde::Serialize;
use subscene_baking::{BakeError, Job, Processor};
use subscene_runtime::glam::{DAffine3, DVec3};
use subscene_runtime::prelude::*;

use crate::Geometry;

/// What is thinner than this, for its length, is flat as far as floats can tell.
const LEAST_THICKNESS: f64 = 1e-6;
/// parry takes points this near to a face, for the hull's length, to be on it. So a thinner hull is found in a stretched space.
const SLENDER: f64 = 1e-2;

/// From a space in which the points are about as wide as they are long and thick, to their own. `None` if they are flat.
fn rounding_space(points: &[Vec3]) -> Option<DAffine3> {
    let origin = points.first()?.as_dvec3();
    let mut axes = [DVec3::ZERO; 3];
    for found in 0..3 {
        for point in points {
            let mut offset = point.as_dvec3() - origin;
            for axis in &axes[..found] {
                offset = offset.reject_from(*axis);
            }
            if offset.length_squared() > axes[found].length_squared() {
                axes[found] = offset;
            }
        }
        if axes[found].length() <= LEAST_THICKNESS * axes[0].length() {
            return None;
        }
    }
    // Right-handed, so that triangles keep their winding.
    let handedness = axes[0].cross(axes[1]).dot(axes[2]).signum();
    Some(DAffine3::from_cols(axes[0], axes[1], axes[2] * handedness, origin))
}

/// `None` unless the points have a volume.
pub fn hull(points: &[Vec3]) -> Option<Geometry> {
    let space = rounding_space(points)?;
    let is_slender = space.matrix3.z_axis.length() < SLENDER * space.matrix3.x_axis.length();
    let (points, triangles) = if is_slender {
        let inwards = space.inverse();
        let rounded: Vec<Vec3> =
            points.iter().map(|point| inwards.transform_point3(point.as_dvec3()).as_vec3()).collect();
        let (corners, triangles) = try_convex_hull(&rounded).ok()?;
        (corners.iter().map(|corner| space.transform_point3(corner.as_dvec3()).as_vec3()).collect(), triangles)
    } else {
        try_convex_hull(points).ok()?
    };
    ConvexPolyhedron::from_convex_mesh(points.clone(), &triangles)?;
    Some(Geometry::ConvexHull { points, triangles })
}

fn corners_of(points: &[Vec3]) -> Option<Vec<Vec3>> {
    match hull(points)? {
        Geometry::ConvexHull { points, .. } => Some(points),
        _ => None,
    }
}

/// Wraps a mesh in at most `max_parts` hulls.
#[derive(Serialize)]
pub struct Wrap<'a> {
    pub points: &'a [Vec3],
    pub triangles: &'a [[u32; 3]],
    pub max_parts: u32,
}

/// The corners of each hull. There is none if the mesh is flat.
#[derive(Blob)]
pub struct Wrapped {
    pub hulls: Vec<Vec<Vec3>>,
}

impl Wrap<'_> {
    fn decomposed(&self) -> Vec<Vec<Vector>> {
        let mut parameters = VHACDParameters { max_convex_hulls: self.max_parts, ..VHACDParameters::default() };
        loop {
            let parts = VHACD::decompose(&parameters, self.points, self.triangles, true);
            // The parameter only bounds how deep parry cuts. So accept more hollowness until few enough parts are left.
            if parts.voxel_parts().len() <= self.max_parts as usize {
                let hulls = parts.compute_exact_convex_hulls(self.points, self.triangles);
                return hulls.into_iter().map(|(corners, _)| corners).collect();
            }
            parameters.concavity *= 1.6;
        }
    }

    pub fn hulls(&self) -> Vec<Vec<Vec3>> {
        let Some(whole) = corners_of(self.points) else { return Vec::new() };
        if self.max_parts == 1 || self.triangles.is_empty() {
            return vec![whole];
        }
        let mut hulls = Vec::new();
        let thickness = 1e-3 * whole.iter().fold(0f32, |size, corner| size.max(corner.distance(whole[0])));
        for corners in self.decomposed().iter().filter(|corners| !corners.is_empty()) {
            // A part that is only a sheet, as a wall with no thickness is, must not leave a hole.
            hulls.extend(corners_of(corners).or_else(|| corners_of(&thickened(corners, thickness))));
        }
        if hulls.is_empty() { vec![whole] } else { hulls }
    }
}

fn thickened(points: &[Vec3], thickness: f32) -> Vec<Vec3> {
    let mut all = points.to_vec();
    for axis in Vec3::AXES {
        all.extend(points.iter().map(|point| point + axis * thickness));
    }
    all
}

impl Processor for Wrap<'_> {
    type Output = Wrapped;
    const NAME: &'static str = "physics::hulls";
    const VERSION: Option<u32> = Some(1);

    fn process(&self, _: &mut Job<'_>) -> Result<Wrapped, BakeError> {
        Ok(Wrapped { hulls: self.hulls() })
    }

    fn memory(&self, _: &[&[u8]]) -> u64 {
        (16 << 20) + 200 * self.triangles.len() as u64
    }
}
