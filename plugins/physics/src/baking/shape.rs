//! From a shape as it is written, and its matrix, to pieces of geometry.

use serde::Deserialize;
use subscene_baking::{BakeError, Baker, FileRef, MeshName, ObjectRef, Reader};
use subscene_render::{DrawnMesh, HeightField};
use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

use super::geometry::{self, Built, bounds_of, store};
use super::surfaces::{self, MatrixBits, Source, bits_of, matrix_of};
use super::{primitives, require};
use crate::Heights;

const MOST_PARTS: u32 = 256;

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
    ConvexParts(Surface),
    FittedBox(Surface),
    HeightField(HeightField),
}

#[derive(Deserialize, Debug, Default)]
#[serde(default)]
pub struct Surface {
    file: Option<FileRef>,
    /// One of the file's meshes, by its name or its number; without it, the whole model.
    mesh: Option<MeshName>,
    points: Vec<Vec3>,
    triangles: Vec<[u32; 3]>,
    /// Whether what is drawn below an object counts, though it has a mesh of its own.
    whole: bool,
    /// For `ConvexParts`.
    max_parts: Option<u32>,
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

/// A geometry, and where it stands in the frame of the entity that will have it.
#[derive(Clone, Copy)]
pub struct Piece {
    pub position: Vec3,
    pub rotation: Quat,
    pub built: Built,
}

/// A rigid frame, and the scale and shear that are left over.
fn split(matrix: Mat4) -> (LocalTransform, Mat4) {
    let (frame, rest) = LocalTransform::decompose(matrix.as_dmat4());
    (frame, rest.map_or(Mat4::from_scale(Vec3::splat(frame.scale)), |rest| rest.matrix))
}

impl Shape {
    /// Whether it is made of a model, and so is too large to store again for each size.
    pub fn is_of_model(&self) -> bool {
        match self {
            Self::ConvexHull(surface) | Self::TriangleMesh(surface) | Self::ConvexParts(surface) => {
                surface.points.is_empty()
            }
            _ => false,
        }
    }

    /// `matrix` leads from the shape to the frame of the entity that will have it.
    pub fn build(
        &self,
        object: ObjectRef,
        matrix: Mat4,
        is_static: bool,
        baker: &mut Baker,
    ) -> Result<Vec<Piece>, BakeError> {
        require(
            split(matrix).1.determinant().is_normal(),
            "shape",
            "has no volume, because the object's scale is zero",
        )?;
        self.pieces(object, matrix, is_static, baker).map_err(|error| error.at("shape"))
    }

    fn pieces(
        &self,
        object: ObjectRef,
        matrix: Mat4,
        is_static: bool,
        baker: &mut Baker,
    ) -> Result<Vec<Piece>, BakeError> {
        if let Self::ConvexHull(surface) | Self::TriangleMesh(surface) | Self::FittedBox(surface) = self {
            require(surface.max_parts.is_none(), "max_parts", "is only for `ConvexParts`")?;
        }
        let (mut frame, stretch) = split(matrix);
        let all = match self {
            Self::Box { size } => vec![store(primitives::cuboid(*size, stretch)?, baker)?],
            Self::Sphere { radius } => vec![store(primitives::sphere(*radius, stretch)?, baker)?],
            Self::Capsule { radius, height } => vec![store(primitives::capsule(*radius, *height, stretch)?, baker)?],
            Self::Cylinder { radius, height } => vec![store(primitives::cylinder(*radius, *height, stretch)?, baker)?],
            Self::TriangleMesh(surface) => {
                let key = (surface.source(object, baker)?, bits_of(stretch));
                vec![*baker.memo(key, triangle_mesh)?]
            }
            Self::ConvexHull(surface) => {
                let key = (surface.source(object, baker)?, 1, bits_of(stretch));
                baker.memo(key, convex_parts)?.to_vec()
            }
            Self::ConvexParts(surface) => {
                let max_parts = surface.max_parts.unwrap_or(16);
                require((1..=MOST_PARTS).contains(&max_parts), "max_parts", &format!("runs from 1 to {MOST_PARTS}"))?;
                let key = (surface.source(object, baker)?, max_parts, bits_of(stretch));
                baker.memo(key, convex_parts)?.to_vec()
            }
            Self::FittedBox(surface) => {
                let source = surface.source(object, baker)?;
                let (place, size) = *baker.memo(source, fitted_box)?;
                let (fitted_frame, stretch) = split(matrix * place);
                frame = fitted_frame;
                vec![store(primitives::cuboid(size, stretch)?, baker)?]
            }
            Self::HeightField(field) => {
                let key = (written_or_drawn(field, object, baker)?, bits_of(stretch), is_static);
                vec![*baker.memo(key, height_field)?]
            }
        };
        Ok(all.into_iter().map(|built| Piece { position: frame.position, rotation: frame.rotation, built }).collect())
    }
}

impl Surface {
    fn source(&self, object: ObjectRef, baker: &mut Baker) -> Result<Source, BakeError> {
        let is_drawn = self.file.is_none() && self.points.is_empty();
        require(is_drawn || !self.whole, "whole", "is about what is drawn, so it cannot go with a `file` or `points`")?;
        if is_drawn {
            require(self.mesh.is_none(), "mesh", "needs a `file`")?;
            require(self.triangles.is_empty(), "triangles", "needs `points`")?;
            return Source::drawn(object, self.whole, baker);
        }
        match &self.file {
            Some(_) if !self.points.is_empty() => Err("this takes either a `file` or `points`".into()),
            Some(file) => Ok(Source::Model { file: file.clone(), mesh: self.mesh.clone() }),
            None => {
                let points = self.points.iter().map(|point| point.to_array().map(f32::to_bits)).collect();
                Ok(Source::Listed { points, triangles: self.triangles.clone() })
            }
        }
    }
}

fn triangle_mesh((source, stretch): &(Source, MatrixBits), reader: &mut Reader<'_>) -> Result<Built, BakeError> {
    let mesh = source.load(reader)?;
    store(geometry::triangle_mesh(&mesh.points, &mesh.triangles, matrix_of(stretch))?, reader)
}

fn convex_parts(
    (source, max_parts, stretch): &(Source, u32, MatrixBits),
    reader: &mut Reader<'_>,
) -> Result<Vec<Built>, BakeError> {
    let stretch = matrix_of(stretch);
    if matches!(source, Source::Listed { .. }) && *max_parts == 1 {
        return Ok(vec![store(geometry::convex_hull(&source.load(reader)?.points, stretch)?, reader)?]);
    }
    let hulls = reader.memo((source.clone(), *max_parts), surfaces::wrap)?;
    if hulls.is_empty() {
        return Err(geometry::no_volume());
    }
    hulls.iter().map(|corners| store(geometry::convex_hull(corners, stretch)?, reader)).collect()
}

/// A box's place and size. It lies along the object's axes, unless a turned one is much smaller.
fn fitted_box(source: &Source, reader: &mut Reader<'_>) -> Result<(Mat4, Vec3), BakeError> {
    let points = source.load(reader)?.points;
    let Aabb { min, max } = bounds_of(points.iter().copied());
    if min == max {
        return Err("this has no size to fit a box to".into());
    }
    // Something flat still gets a box.
    let least = Vec3::splat(1e-3 * (max - min).max_element());
    let upright = (max - min).max(least);
    let (pose, turned) = parry3d::utils::obb(&points);
    let turned = (turned.half_extents * 2.0).max(least);
    if turned.element_product() < 0.8 * upright.element_product() {
        return Ok((Mat4::from_rotation_translation(pose.rotation, pose.translation), turned));
    }
    Ok((Mat4::from_translation((min + max) / 2.0), upright))
}

fn written_or_drawn(field: &HeightField, object: ObjectRef, baker: &mut Baker) -> Result<HeightField, BakeError> {
    if !field.is_blank() {
        return Ok(field.clone());
    }
    let drawn = DrawnMesh::of(object, baker)?.and_then(|mesh| mesh.height_field().cloned());
    drawn.ok_or_else(|| "this object draws no `HeightField`, so this takes either an `image` or `heights`".into())
}

/// A grid can be neither sheared nor mirrored, nor be part of a body. Those get its triangles.
fn height_field(
    (field, stretch, is_static): &(HeightField, MatrixBits, bool),
    reader: &mut Reader<'_>,
) -> Result<Built, BakeError> {
    let grid = field.grid(reader)?;
    let stretch = matrix_of(stretch);
    let Some(scale) = primitives::axis_scales(stretch).filter(|scale| *is_static && scale.min_element() > 0.0) else {
        let mesh = grid.mesh();
        return store(geometry::triangle_mesh(&mesh.positions, mesh.indices.as_chunks().0, stretch)?, reader);
    };
    let size = grid.size * scale;
    let Aabb { min, max } = bounds_of(grid.heights.iter().map(|height| Vec3::Y * height * size.y));
    let half = size.with_y(0.0) / 2.0;
    Ok(Built {
        geometry: BlobRef::NULL,
        heights: reader.blob(&Heights::new(grid.heights, grid.columns as u32, size))?,
        mass: Default::default(),
        bounds: Aabb { min: min - half, max: max + half },
    })
}
