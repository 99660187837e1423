//! A triangle mesh that is prepared only when something comes near it.
//!
//! Preparing one takes about a millisecond for each thousand triangles, and eight times its blob's memory. So doing that as it arrives
//! would stall the step, and most of a thousand scattered rocks are never touched.

use std::sync::{Arc, OnceLock};

use rapier3d::parry::bounding_volume::{Aabb, BoundingSphere};
use rapier3d::parry::query::{PointProjection, PointQuery, Ray, RayCast, RayIntersection};
use rapier3d::parry::shape::{CompositeShape, FeatureId, Shape, ShapeType, TriMesh, TriMeshFlags, TypedShape};
use rapier3d::prelude::{MassProperties, Vector};

/// Checked: it has a triangle, its indices are in range, and its points are finite.
pub struct MeshSource {
    points: Vec<Vector>,
    triangles: Vec<[u32; 3]>,
    bounds: Aabb,
}

impl MeshSource {
    pub fn new(points: &[Vector], triangles: &[[u32; 3]]) -> Option<Self> {
        let is_valid = !triangles.is_empty()
            && points.iter().all(|point| point.is_finite())
            && triangles.iter().flatten().all(|index| (*index as usize) < points.len());
        is_valid.then(|| Self {
            points: points.to_vec(),
            triangles: triangles.to_vec(),
            bounds: Aabb::from_points(points.iter().copied()),
        })
    }
}

#[derive(Clone)]
pub struct LazyMesh {
    source: Arc<MeshSource>,
    scale: f32,
    mesh: OnceLock<TriMesh>,
}

impl LazyMesh {
    pub fn new(source: Arc<MeshSource>, scale: f32) -> Option<Self> {
        let lazy = Self { source, scale, mesh: OnceLock::new() };
        let bounds = lazy.compute_local_aabb();
        (scale > 0.0 && bounds.mins.is_finite() && bounds.maxs.is_finite()).then_some(lazy)
    }

    pub fn mesh(&self) -> &TriMesh {
        self.mesh.get_or_init(|| {
            let points = self.source.points.iter().map(|point| point * self.scale).collect();
            // Without the flag, bodies catch on the edges between triangles that lie flat.
            TriMesh::with_flags(points, self.source.triangles.clone(), TriMeshFlags::FIX_INTERNAL_EDGES_TWO_SIDED)
                .expect("parry refuses only a mesh with no triangles")
        })
    }
}

impl RayCast for LazyMesh {
    fn cast_local_ray_and_get_normal(&self, ray: &Ray, reach: f32, solid: bool) -> Option<RayIntersection> {
        self.mesh().cast_local_ray_and_get_normal(ray, reach, solid)
    }
}

impl PointQuery for LazyMesh {
    fn project_local_point(&self, point: Vector, solid: bool) -> PointProjection {
        self.mesh().project_local_point(point, solid)
    }

    fn project_local_point_and_get_feature(&self, point: Vector) -> (PointProjection, FeatureId) {
        self.mesh().project_local_point_and_get_feature(point)
    }
}

impl Shape for LazyMesh {
    fn compute_local_aabb(&self) -> Aabb {
        Aabb::new(self.source.bounds.mins * self.scale, self.source.bounds.maxs * self.scale)
    }

    fn compute_local_bounding_sphere(&self) -> BoundingSphere {
        self.compute_local_aabb().bounding_sphere()
    }

    fn clone_dyn(&self) -> Box<dyn Shape> {
        Box::new(self.clone())
    }

    fn scale_dyn(&self, scale: Vector, subdivisions: u32) -> Option<Box<dyn Shape>> {
        self.mesh().scale_dyn(scale, subdivisions)
    }

    /// A body's mass is baked.
    fn mass_properties(&self, _: f32) -> MassProperties {
        MassProperties::default()
    }

    /// Not `TriMesh`, which parry would downcast to.
    fn shape_type(&self) -> ShapeType {
        ShapeType::Custom
    }

    fn as_typed_shape(&self) -> TypedShape<'_> {
        TypedShape::TriMesh(self.mesh())
    }

    fn ccd_thickness(&self) -> f32 {
        0.0
    }

    fn ccd_angular_thickness(&self) -> f32 {
        std::f32::consts::FRAC_PI_4
    }

    fn as_composite_shape(&self) -> Option<&(dyn CompositeShape + Sync)> {
        Some(self.mesh())
    }
}
