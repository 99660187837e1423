//! Asking where things are.

use rapier3d::parry::bounding_volume::BoundingVolume;
use rapier3d::parry::query::{ShapeCastOptions, contact};
use rapier3d::prelude::{Collider, ColliderHandle, Pose, QueryFilter, QueryPipeline, Ray, RayIntersection};
use subscene_runtime::prelude::{Entity, LocalTransform, Vec3};

use super::fixtures::{entity_of, owners_of};
use super::{Physics, shapes};
use crate::Geometry;

/// Which colliders a query sees. The default is all that are not triggers.
#[derive(Clone, Copy)]
pub struct HitFilter<'a> {
    layers: u32,
    triggers: bool,
    accepts: Option<&'a dyn Fn(Entity) -> bool>,
}

impl Default for HitFilter<'_> {
    fn default() -> Self {
        Self { layers: u32::MAX, triggers: false, accepts: None }
    }
}

impl<'a> HitFilter<'a> {
    /// Only those in a layer whose bit is set.
    #[must_use]
    pub fn layer_mask(self, layers: u32) -> Self {
        Self { layers, ..self }
    }

    /// Triggers too.
    #[must_use]
    pub fn with_triggers(self) -> Self {
        Self { triggers: true, ..self }
    }

    /// Only the entities that `accepts` does.
    #[must_use]
    pub fn only(self, accepts: &'a dyn Fn(Entity) -> bool) -> Self {
        Self { accepts: Some(accepts), ..self }
    }

    fn passes(&self, collider: &Collider) -> bool {
        (self.layers == u32::MAX || collider.collision_groups().memberships.bits() & self.layers != 0)
            && (self.triggers || !collider.is_sensor())
            && self.accepts.is_none_or(|accepts| accepts(owners_of(collider)[0]))
    }
}

/// What a query found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// Whose collider.
    pub entity: Entity,
    /// The entity that the collider came from: `entity`, or one below that body.
    pub part: Entity,
    /// How far along the cast, or how far apart. Between two shapes that overlap, it is negative.
    pub distance: f32,
    /// The point of that collider.
    pub point: Vec3,
    /// Out of that collider, there; zero if the query started inside it.
    pub normal: Vec3,
}

/// A shape to ask with, and where it is.
fn probe(shape: &Geometry, at: &LocalTransform) -> Option<(rapier3d::prelude::SharedShape, Pose)> {
    Some((shapes::build(shape, at.scale)?, Pose::from_parts(at.position, at.rotation)))
}

fn nearest_first(mut hits: Vec<Hit>) -> Vec<Hit> {
    hits.sort_by(|a, b| a.distance.total_cmp(&b.distance).then(a.entity.cmp(&b.entity)));
    let mut seen = foldhash::HashSet::default();
    hits.retain(|hit| seen.insert(hit.entity));
    hits
}

impl Physics {
    fn ask<T>(&self, filter: HitFilter<'_>, ask: impl FnOnce(QueryPipeline<'_>) -> T) -> T {
        let passes = |_: ColliderHandle, collider: &Collider| filter.passes(collider);
        ask(self.rapier.query_pipeline_with_filter(QueryFilter::new().predicate(&passes)))
    }

    fn hit(&self, handle: ColliderHandle, distance: f32, point: Vec3, normal: Vec3) -> Hit {
        let [entity, part] = owners_of(&self.rapier.colliders[handle]);
        Hit { entity, part, distance, point, normal }
    }

    fn ray_hit(&self, ray: &Ray, handle: ColliderHandle, found: RayIntersection) -> Hit {
        self.hit(handle, found.time_of_impact, ray.point_at(found.time_of_impact), found.normal)
    }

    /// The first thing along a ray, within `reach`.
    pub fn cast_ray(&self, origin: Vec3, direction: Vec3, reach: f32, filter: HitFilter<'_>) -> Option<Hit> {
        let ray = Ray::new(origin, direction.try_normalize()?);
        self.ask(filter, |scene| scene.cast_ray_and_get_normal(&ray, reach, true))
            .map(|(handle, found)| self.ray_hit(&ray, handle, found))
    }

    /// Every entity along a ray, within `reach`, nearest first.
    pub fn cast_ray_all(&self, origin: Vec3, direction: Vec3, reach: f32, filter: HitFilter<'_>) -> Vec<Hit> {
        let Some(ray) = direction.try_normalize().map(|direction| Ray::new(origin, direction)) else {
            return Vec::new();
        };
        nearest_first(self.ask(filter, |scene| {
            scene.intersect_ray(ray, reach, true).map(|(handle, _, found)| self.ray_hit(&ray, handle, found)).collect()
        }))
    }

    /// The first thing that a shape would touch if it moved, within `reach`.
    pub fn cast_collider(
        &self,
        shape: &Geometry,
        from: &LocalTransform,
        direction: Vec3,
        reach: f32,
        filter: HitFilter<'_>,
    ) -> Option<Hit> {
        let ((shape, pose), direction) = (probe(shape, from)?, direction.try_normalize()?);
        let (handle, found) = self.ask(filter, |scene| {
            scene.cast_shape(&pose, direction, &*shape.0, ShapeCastOptions::with_max_time_of_impact(reach))
        })?;
        Some(self.hit(handle, found.time_of_impact, found.witness1, found.normal1))
    }

    /// The nearest thing to a shape, within `reach`.
    pub fn collider_distance(
        &self,
        shape: &Geometry,
        at: &LocalTransform,
        reach: f32,
        filter: HitFilter<'_>,
    ) -> Option<Hit> {
        let ((shape, pose), reach) = (probe(shape, at)?, Some(reach.min(1e18)).filter(|reach| *reach >= 0.0)?);
        let measure = |(handle, collider): (ColliderHandle, &Collider)| {
            let found = contact(collider.position(), collider.shape(), &pose, &*shape.0, reach).ok()??;
            Some(self.hit(handle, found.dist, found.point1, found.normal1))
        };
        let near = self.ask(filter, |scene| {
            scene.intersect_aabb_conservative(shape.compute_aabb(&pose).loosened(reach)).filter_map(measure).collect()
        });
        nearest_first(near).into_iter().next()
    }

    /// The nearest thing to a point, within `reach`.
    pub fn point_distance(&self, point: Vec3, reach: f32, filter: HitFilter<'_>) -> Option<Hit> {
        let (handle, nearest) = self.ask(filter, |scene| scene.project_point(point, reach, true))?;
        Some(self.hit(
            handle,
            point.distance(nearest.point),
            nearest.point,
            (point - nearest.point).normalize_or_zero(),
        ))
    }

    /// Every entity that a shape overlaps, in the order of their handles.
    pub fn overlap(&self, shape: &Geometry, at: &LocalTransform, filter: HitFilter<'_>) -> Vec<Entity> {
        let Some((shape, pose)) = probe(shape, at) else { return Vec::new() };
        let owners = |scene: QueryPipeline<'_>| {
            scene
                .intersect_shape(pose, &*shape.0)
                .map(|(handle, _)| entity_of(&self.rapier.colliders, handle))
                .collect()
        };
        self.ask::<std::collections::BTreeSet<_>>(filter, owners).into_iter().collect()
    }
}
