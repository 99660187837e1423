//! From a shape as it is written, and its scale, to a geometry blob.

use std::collections::HashMap;

use parry3d::mass_properties::MassProperties;
use parry3d::shape::{Ball, Capsule, ConvexPolyhedron, Cuboid, Cylinder};
use serde::Deserialize;
use subscene_baking::{BakeError, FileRef, MeshName, ModelTopology, Reader};
use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

use super::require;
use crate::Geometry;

#[derive(Deserialize, Debug)]
pub enum Shape {
    Box {
        #[serde(default = "unit")]
        size: Vec3,
    },
    Sphere {
        #[serde(default = "half")]
        radius: f32,
    },
    Capsule {
        #[serde(default = "half")]
        radius: f32,
        #[serde(default = "two")]
        height: f32,
    },
    Cylinder {
        #[serde(default = "half")]
        radius: f32,
        #[serde(default = "two")]
        height: f32,
    },
    ConvexHull(Surface),
    TriangleMesh(Surface),
}

#[derive(Deserialize, Debug, Default)]
#[serde(default)]
pub struct Surface {
    file: Option<FileRef>,
    /// One of the file's meshes, by its name or its number; without it, the whole model.
    mesh: Option<MeshName>,
    points: Vec<Vec3>,
    triangles: Vec<[u32; 3]>,
}

fn unit() -> Vec3 {
    Vec3::ONE
}

fn half() -> f32 {
    0.5
}

fn two() -> f32 {
    2.0
}

#[derive(Clone, Copy)]
pub struct Built {
    pub geometry: BlobRef<Geometry>,
    pub mass: MassProperties,
    pub bounds: Aabb,
}

fn store(geometry: Geometry, reader: &mut Reader<'_>) -> Result<Built, BakeError> {
    let around = |half: Vec3| Aabb { min: -half, max: half };
    let bounds = match &geometry {
        Geometry::Box { half_size } => around(*half_size),
        Geometry::Sphere { radius } => around(Vec3::splat(*radius)),
        Geometry::Capsule { radius, half_height } => around(Vec3::splat(*radius) + Vec3::Y * half_height),
        Geometry::Cylinder { radius, half_height } => around(Vec3::splat(*radius).with_y(*half_height)),
        Geometry::ConvexHull { points, .. } | Geometry::TriangleMesh { points, .. } => {
            points.iter().copied().map(Aabb::at).reduce(Aabb::union).unwrap_or_default()
        }
    };
    Ok(Built { bounds, geometry: reader.blob(&geometry)?, mass: super::mass::of_geometry(&geometry) })
}

impl Shape {
    /// `stretch` holds only scale and shear.
    pub fn build(&self, stretch: Mat4, reader: &mut Reader<'_>) -> Result<Built, BakeError> {
        require(stretch.determinant().is_normal(), "shape", "has no volume, because the object's scale is zero")?;
        let built = match self {
            Self::ConvexHull(surface) => surface.build(true, stretch, reader),
            Self::TriangleMesh(surface) => surface.build(false, stretch, reader),
            _ => self.check().and_then(|()| self.primitive(stretch)).and_then(|geometry| store(geometry, reader)),
        };
        built.map_err(|error| error.at("shape"))
    }

    fn check(&self) -> Result<(), BakeError> {
        match *self {
            Self::Box { size } => require(size.min_element() > 0.0, "size", "must be more than 0 along each axis"),
            Self::Sphere { radius } | Self::Capsule { radius, .. } | Self::Cylinder { radius, .. } if radius <= 0.0 => {
                require(false, "radius", "must be more than 0")
            }
            Self::Capsule { radius, height } => {
                require(height >= 2.0 * radius, "height", "includes the caps, so it must be at least twice the radius")
            }
            Self::Cylinder { height, .. } => require(height > 0.0, "height", "must be more than 0"),
            _ => Ok(()),
        }
    }

    /// The same kind of shape where the stretch allows, and otherwise a hull of it.
    fn primitive(&self, stretch: Mat4) -> Result<Geometry, BakeError> {
        let diagonal = Vec3::new(stretch.x_axis.x, stretch.y_axis.y, stretch.z_axis.z);
        let (scale, tolerance) = (diagonal.abs(), 1e-4 * diagonal.abs().max_element());
        let is_aligned = stretch.abs_diff_eq(Mat4::from_scale(diagonal), tolerance);
        let is_round = is_aligned && (scale.x - scale.z).abs() <= tolerance;
        let (points, _) = match *self {
            Self::Box { size } if is_aligned => return Ok(Geometry::Box { half_size: size * scale / 2.0 }),
            Self::Sphere { radius } if is_round && (scale.x - scale.y).abs() <= tolerance => {
                return Ok(Geometry::Sphere { radius: radius * scale.x });
            }
            Self::Capsule { radius, height } if is_round && height * scale.y >= 2.0 * radius * scale.x => {
                return Ok(Geometry::Capsule {
                    radius: radius * scale.x,
                    half_height: height * scale.y / 2.0 - radius * scale.x,
                });
            }
            Self::Cylinder { radius, height } if is_round => {
                return Ok(Geometry::Cylinder { radius: radius * scale.x, half_height: height * scale.y / 2.0 });
            }
            Self::Box { size } => Cuboid::new(size / 2.0).to_trimesh(),
            Self::Sphere { radius } => Ball::new(radius).to_trimesh(16, 12),
            Self::Capsule { radius, height } => Capsule::new_y(height / 2.0 - radius, radius).to_trimesh(16, 12),
            Self::Cylinder { radius, height } => Cylinder::new(height / 2.0, radius).to_trimesh(24),
            Self::ConvexHull(_) | Self::TriangleMesh(_) => Default::default(),
        };
        from_points(true, points, Vec::new(), stretch)
    }
}

impl Surface {
    fn build(&self, is_hull: bool, stretch: Mat4, reader: &mut Reader<'_>) -> Result<Built, BakeError> {
        match (&self.file, self.points.is_empty()) {
            (Some(file), true) => Ok(*reader.memo(
                (file.clone(), self.mesh.clone(), is_hull, stretch.to_cols_array().map(f32::to_bits)),
                from_model,
            )?),
            (None, false) => store(from_points(is_hull, self.points.clone(), self.triangles.clone(), stretch)?, reader),
            _ => Err("this takes either a `file` or `points`".into()),
        }
    }
}

fn from_model(
    (file, mesh, is_hull, stretch): &(FileRef, Option<MeshName>, bool, [u32; 16]),
    reader: &mut Reader<'_>,
) -> Result<Built, BakeError> {
    let model = reader.model(file)?;
    let parts = match mesh {
        Some(mesh) => model.parts(Some(model.find_mesh(mesh)?))?,
        None => model.parts_with_hidden()?,
    };
    let (mut points, mut triangles, mut welded) = (Vec::new(), Vec::new(), HashMap::new());
    for part in parts.iter().filter(|part| part.topology == ModelTopology::Triangles) {
        // A model repeats a corner for each normal that it has.
        let mut weld = |index: u32| {
            let point = part.positions[index as usize] + Vec3::ZERO;
            *welded.entry(point.to_array().map(f32::to_bits)).or_insert_with(|| {
                points.push(point);
                points.len() as u32 - 1
            })
        };
        triangles.extend(part.indices.as_chunks().0.iter().map(|corners| corners.map(&mut weld)));
    }
    store(from_points(*is_hull, points, triangles, Mat4::from_cols_array(&stretch.map(f32::from_bits)))?, reader)
}

fn from_points(
    is_hull: bool,
    mut points: Vec<Vec3>,
    mut triangles: Vec<[u32; 3]>,
    stretch: Mat4,
) -> Result<Geometry, BakeError> {
    points.iter_mut().for_each(|point| *point = stretch.transform_point3(*point));
    if is_hull {
        return hull(&points).ok_or_else(|| {
            BakeError::new("these points enclose no volume, so they have no convex hull")
                .help("for something flat, use `TriangleMesh`")
        });
    }
    if let Some(index) = triangles.iter().flatten().find(|index| **index as usize >= points.len()) {
        return Err(format!("a triangle uses the point {index}, and there are only {}", points.len()).into());
    }
    triangles.retain(|corners| {
        let [a, b, c] = corners.map(|index| points[index as usize]);
        (b - a).cross(c - a).length_squared() > 0.0
    });
    if stretch.determinant() < 0.0 {
        triangles.iter_mut().for_each(|corners| corners.swap(1, 2));
    }
    if triangles.is_empty() {
        Err("this has no triangle with an area".into())
    } else {
        Ok(Geometry::TriangleMesh { points, triangles })
    }
}

/// `None` unless it has a volume.
pub fn hull(points: &[Vec3]) -> Option<Geometry> {
    let (points, triangles) =
        parry3d::transformation::try_convex_hull(Some(points).filter(|points| points.len() > 3)?).ok()?;
    let size = points.iter().fold(0f32, |size, point| size.max(point.distance(points[0])));
    let has_volume = MassProperties::from_convex_polyhedron(1.0, &points, &triangles).mass() > 1e-7 * size.powi(3);
    (has_volume && ConvexPolyhedron::from_convex_mesh(points.clone(), &triangles).is_some())
        .then_some(Geometry::ConvexHull { points, triangles })
}
