//! Holding bodies still until the section that they would fall onto is loaded.

use foldhash::HashSet;
use rapier3d::parry::bounding_volume::{Aabb as Bounds, BoundingVolume};
use rapier3d::parry::partitioning::{Bvh, BvhBuildStrategy};
use rapier3d::parry::query::ShapeCastOptions;
use rapier3d::prelude::{Ball, Collider, ColliderHandle, PhysicsWorld, Pose, QueryFilter, Ray, RigidBody};
use subscene_runtime::prelude::*;
use subscene_runtime::{Aabb, Error};

use super::Physics;
use crate::WaitsForGround;

#[derive(Clone, Default)]
pub struct Waiting {
    /// The bounds of the sections that were not loaded at the last step.
    missing: Vec<Aabb>,
    tree: Bvh,
    /// The bodies that asked to wait at the last step.
    known: HashSet<Entity>,
    /// Those of them that were held.
    held: Vec<Entity>,
}

/// The straight way down from a body's middle.
struct Fall {
    ray: Ray,
    /// How far the body reaches along it, and a little more.
    feet: f32,
    /// How far to each side it is taken to reach.
    radius: f32,
}

impl Fall {
    fn of(body: &RigidBody, rapier: &PhysicsWorld, down: Vec3) -> Self {
        // A new body's colliders have no place of their own yet.
        let solids =
            body.colliders().iter().map(|handle| &rapier.colliders[*handle]).filter(|collider| !collider.is_sensor());
        let boxes = solids
            .filter_map(|solid| Some(solid.shape().compute_aabb(&(body.position() * solid.position_wrt_parent()?))));
        let bounds =
            boxes.reduce(|all, one| all.merged(&one)).unwrap_or(Bounds::new(body.translation(), body.translation()));
        let half = bounds.half_extents();
        Self {
            ray: Ray::new(bounds.center(), down),
            feet: 1.1 * half.dot(down.abs()),
            radius: 0.9 * half.min_element(),
        }
    }

    /// How far it is to something loaded that does not fall too.
    fn to_ground(&self, body: &RigidBody, rapier: &PhysicsWorld) -> Option<f32> {
        let own = body.colliders().first().map(|handle| &rapier.colliders[*handle]);
        let is_ground = |_: ColliderHandle, collider: &Collider| {
            collider.parent().is_none_or(|other| {
                rapier.bodies[other].is_kinematic() && Some(other) != own.and_then(Collider::parent)
            })
        };
        let mut filter = QueryFilter::new().exclude_sensors().predicate(&is_ground);
        filter.groups = own.map(Collider::collision_groups);
        let (_, hit) = rapier.query_pipeline_with_filter(filter).cast_shape(
            &Pose::from_translation(self.ray.origin),
            self.ray.dir,
            &Ball::new(self.radius),
            ShapeCastOptions::default(),
        )?;
        Some(hit.time_of_impact + self.radius)
    }
}

fn bounds_of(aabb: &Aabb) -> Bounds {
    Bounds::new(aabb.min, aabb.max)
}

/// Where a fall passes through the bounds of a missing section.
struct Crossing {
    section: usize,
    /// How far down the bounds begin and end.
    top: f32,
    bottom: f32,
}

impl Waiting {
    /// Whether a body asked to wait at the last step.
    pub fn has_asked(&self, body: Entity) -> bool {
        self.known.contains(&body)
    }

    /// Returns, for each missing section, whether it has only just gone.
    fn survey(&mut self, missing: Vec<Aabb>) -> Vec<bool> {
        if missing == self.missing {
            return Vec::new();
        }
        let bits_of = |aabb: &Aabb| [aabb.min, aabb.max].map(|corner| corner.to_array().map(f32::to_bits));
        let former: HashSet<_> = self.missing.iter().map(bits_of).collect();
        self.tree = Bvh::from_iter(BvhBuildStrategy::Binned, missing.iter().map(bounds_of).enumerate());
        self.missing = missing;
        self.missing.iter().map(|aabb| !former.contains(&bits_of(aabb))).collect()
    }

    fn crossed_by<'a>(&'a self, fall: &'a Fall) -> impl Iterator<Item = Crossing> {
        let reach = |bounds: Bounds| bounds.loosened(fall.radius).clip_ray_parameters(&fall.ray);
        let near = self.tree.leaves(move |node| reach(node.aabb()).is_some());
        near.filter_map(move |index| {
            let section = index as usize;
            let (top, bottom) = reach(bounds_of(&self.missing[section]))?;
            Some(Crossing { section, top, bottom })
        })
    }
}

pub fn hold_and_release(physics: &mut Physics, world: &World) -> Result<(), Error> {
    let Physics { rapier, mirror, hooks, gravity, .. } = physics;
    let waiting = &mut mirror.waiting;
    let askers: Vec<Entity> = world.read_filtered::<Entity, With<WaitsForGround>>()?.iter().collect();
    if askers.is_empty() && waiting.known.is_empty() {
        return Ok(());
    }
    let has_just_gone = waiting.survey(world.unloaded_bounds());
    let mut held = mirror.joints.bodies_with_unloaded_partners(world);
    for &entity in &askers {
        let Some(tracked) = mirror.bodies.all.get(&entity) else { continue };
        let (Some(body), Some(down)) = (rapier.bodies.get(tracked.handle), gravity.try_normalize()) else { continue };
        let is_new = !waiting.known.contains(&entity);
        let is_at_rest = tracked.is_asleep && !tracked.lacks_ground;
        if waiting.missing.is_empty() || is_at_rest && has_just_gone.is_empty() && !is_new {
            continue;
        }
        let fall = Fall::of(body, rapier, down * body.gravity_scale().signum());
        let crossed: Vec<_> = waiting.crossed_by(&fall).collect();
        if crossed.is_empty() {
            continue;
        }
        // Bounds are coarse. So a body that is jumping about on loaded ground is not stopped by a section that was missing all along,
        // and whose bounds have that ground in them.
        let counts = |section: usize| is_new || tracked.lacks_ground || has_just_gone.get(section) == Some(&true);
        let lacks_ground = fall.to_ground(body, rapier).is_none_or(|depth| {
            let mut above_ground = crossed.iter().filter(|crossing| crossing.top < depth);
            depth > fall.feet && above_ground.any(|crossing| crossing.bottom < depth || counts(crossing.section))
        });
        held.extend(lacks_ground.then_some(entity));
    }

    waiting.known = askers.iter().copied().collect();
    let held: HashSet<Entity> = held.into_iter().filter(|entity| waiting.known.contains(entity)).collect();
    let formerly_held = std::mem::take(&mut waiting.held);
    // In the bodies' own order, which a resumed game shares.
    let mut indices: Vec<usize> =
        askers.iter().chain(&formerly_held).filter_map(|entity| mirror.bodies.all.get_index_of(entity)).collect();
    indices.sort_unstable();
    indices.dedup();
    for index in indices {
        let Some((entity, tracked)) = mirror.bodies.all.get_index_mut(index) else { continue };
        if std::mem::replace(&mut tracked.lacks_ground, held.contains(entity)) != tracked.lacks_ground {
            tracked.configure(rapier, hooks);
            if let Some(body) = rapier.bodies.get_mut(tracked.handle).filter(|_| tracked.lacks_ground) {
                body.set_next_kinematic_position(*body.position());
            }
        }
        waiting.held.extend(tracked.lacks_ground.then_some(*entity));
    }
    Ok(())
}
