//! What a character's capsule would meet.
//!
//! The capsule that is cast is thinner than the character by a *skin*, and is kept that far from everything. So a cast never starts in
//! contact, where its result would be noise.

use rapier3d::parry::bounding_volume::{Aabb, BoundingVolume};
use rapier3d::parry::query::contact;
use rapier3d::prelude::{Capsule, Collider, ColliderHandle, Pose, QueryFilterFlags, QueryPipeline, Ray};
use subscene_runtime::prelude::*;

use super::sweep::{nearest, pieces_near, sweep};

#[derive(Clone, Copy)]
pub struct Probe<'a> {
    pub scene: QueryPipeline<'a>,
    /// From the feet.
    pub capsule: Capsule,
    pub skin: f32,
    pub up: Vec3,
    /// How far up the normal of ground that can be stood on points, at least.
    pub least_rise: f32,
}

#[derive(Clone, Copy)]
pub struct Obstacle {
    pub collider: ColliderHandle,
    /// How far the feet can go towards it. It is negative if they are too near already.
    pub distance: f32,
    pub point: Vec3,
    pub normal: Vec3,
}

impl Probe<'_> {
    pub fn is_walkable(&self, normal: Vec3) -> bool {
        normal.dot(self.up) >= self.least_rise
    }

    pub fn cast(&self, feet: Vec3, direction: Vec3, reach: f32) -> Option<Obstacle> {
        // At a slant, the skin is longer.
        const MOST_SKINS: f32 = 4.0;
        let mut farthest = reach + MOST_SKINS * self.skin;
        let capsule = self.capsule_at(feet);
        let around = capsule.local_aabb().merged(&self.capsule_at(feet + direction * farthest).local_aabb());
        let mut first = None;
        for (handle, collider) in self.scene.intersect_aabb_conservative(around) {
            let pose = collider.position();
            let heading = pose.rotation.inverse() * direction;
            pieces_near(collider, &around, &capsule, |piece, axis| {
                let Some((travelled, found)) = sweep(piece, axis, capsule.radius, heading, farthest) else { return };
                farthest = travelled;
                let distance = travelled - self.skin / (-heading.dot(found.normal)).max(MOST_SKINS.recip());
                let (point, normal) = (pose * found.point, pose.rotation * found.normal);
                first = Some(Obstacle { collider: handle, distance, point, normal });
            });
        }
        first.filter(|hit| hit.distance <= reach)
    }

    fn capsule_at(&self, feet: Vec3) -> Capsule {
        self.capsule.transform_by(&Pose::from_translation(feet))
    }

    /// What the feet would stand on within `reach`, with the normal of its surface.
    pub fn ground_below(&self, feet: Vec3, reach: f32) -> Option<Obstacle> {
        let hit = self.cast(feet, -self.up, reach)?;
        Some(Obstacle { normal: self.surface_at(&hit)?, ..hit })
    }

    /// The normal of the walkable surface that was hit. On a step's edge, that is the tread's, though the contact's own is steep.
    pub fn surface_at(&self, hit: &Obstacle) -> Option<Vec3> {
        if hit.normal.dot(self.up) <= 0.0 {
            return None;
        }
        let inwards = (-hit.normal).reject_from_normalized(self.up).normalize_or_zero();
        let ray = Ray::new(hit.point + (inwards + 2.0 * self.up) * self.skin, -self.up);
        let surface = self.scene.cast_ray_and_get_normal(&ray, 4.0 * self.skin, true).map(|(_, found)| found.normal);
        surface.into_iter().chain([hit.normal]).find(|normal| self.is_walkable(*normal))
    }

    /// Where the feet must go to be clear of all that does not give way, and whether they are still not. The simulation pushes the
    /// rest out.
    pub fn pushed_out(&self, mut feet: Vec3) -> (Vec3, bool) {
        const ROUNDS: usize = 4;
        let mut shortfall = 0.0;
        for _ in 0..ROUNDS {
            let start = feet;
            let around = self.capsule_at(feet).local_aabb().loosened(self.skin);
            shortfall = 0f32;
            for (_, collider) in self.scene.intersect_aabb_conservative(around) {
                if collider.parent().is_none_or(|body| !self.scene.bodies[body].is_dynamic()) {
                    let way = self.way_out_of(collider, &around, feet);
                    let went = self.as_far_as_possible(feet, way);
                    shortfall = shortfall.max((way - went).dot(way.normalize_or_zero()));
                    feet += went;
                }
            }
            if feet == start {
                break;
            }
        }
        (feet, shortfall > 2.0 * self.skin)
    }

    /// Being pushed out of one thing must not take it through another. It slides along the first that it meets.
    fn as_far_as_possible(&self, feet: Vec3, mut way: Vec3) -> Vec3 {
        let mut probe = *self;
        // A body gives way, unless it is underfoot.
        if way.dot(self.up) > -0.5 * way.length() {
            probe.scene.filter.flags |= QueryFilterFlags::EXCLUDE_DYNAMIC;
        }
        let mut went = Vec3::ZERO;
        for _ in 0..2 {
            let Some(direction) = way.try_normalize() else { break };
            let Some(hit) = probe.cast(feet + went, direction, way.length()) else { return went + way };
            let clear = direction * hit.distance.max(0.0);
            went += clear;
            way = (way - clear).reject_from_normalized(hit.normal);
        }
        went
    }

    /// Out of the piece that it is deepest in.
    fn way_out_of(&self, collider: &Collider, around: &Aabb, feet: Vec3) -> Vec3 {
        let radius = self.capsule.radius;
        let mut longest = Vec3::ZERO;
        pieces_near(collider, around, &self.capsule_at(feet), |piece, axis| {
            let found = nearest(piece, axis).map(|found| (found.normal, found.distance - radius)).or_else(|| {
                let deep =
                    contact(&Pose::IDENTITY, piece, &Pose::IDENTITY, &Capsule::new(axis[0], axis[1], radius), 0.0);
                deep.ok()?.map(|deep| (deep.normal1, deep.dist))
            });
            if let Some((normal, gap)) = found
                && gap < self.skin / 2.0
                && self.skin - gap > longest.length()
            {
                longest = normal * (self.skin - gap);
            }
        });
        collider.rotation() * longest
    }
}
