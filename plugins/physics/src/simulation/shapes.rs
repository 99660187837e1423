//! From blobs to rapier's colliders. Equal geometry is built once.

use std::sync::{Arc, Weak};

use foldhash::HashMap;
use rapier3d::parry::shape::{Shape, TriMeshFlags};
use rapier3d::prelude::*;
use subscene_runtime::prelude::{BlobRef, Blobs, Entity, Vec3};

use crate::{Geometry, PhysicsCollider};

#[derive(Clone, Default)]
pub struct Shapes {
    /// By geometry and the bits of its scale.
    built: HashMap<(BlobRef<Geometry>, u32), Weak<dyn Shape>>,
    /// How many there were after the last tidying.
    kept: usize,
}

/// `None` for geometry that is degenerate.
pub fn build(geometry: &Geometry, scale: f32) -> Option<SharedShape> {
    let size = |length: f32| Some(length * scale).filter(|length| length.is_finite() && *length >= 0.0);
    let scaled = |points: &[Vec3], triangles: &[[u32; 3]]| {
        let points: Vec<_> = points.iter().map(|point| point * scale).collect();
        (points.iter().all(|point| point.is_finite())
            && triangles.iter().flatten().all(|index| (*index as usize) < points.len()))
        .then_some(points)
    };
    match geometry {
        Geometry::Box { half_size } => {
            Some(SharedShape::cuboid(size(half_size.x)?, size(half_size.y)?, size(half_size.z)?))
        }
        Geometry::Sphere { radius } => Some(SharedShape::ball(size(*radius)?)),
        Geometry::Capsule { radius, half_height } => Some(SharedShape::capsule_y(size(*half_height)?, size(*radius)?)),
        Geometry::Cylinder { radius, half_height } => Some(SharedShape::cylinder(size(*half_height)?, size(*radius)?)),
        Geometry::ConvexHull { points, triangles } => SharedShape::convex_mesh(scaled(points, triangles)?, triangles),
        Geometry::TriangleMesh { points, triangles } => {
            SharedShape::trimesh_with_flags(scaled(points, triangles)?, triangles.clone(), TriMeshFlags::empty()).ok()
        }
    }
}

/// How much larger an entity is than when its shape was made.
pub fn growth(collider: &PhysicsCollider, scale: f32) -> f32 {
    Some(scale / collider.baked_scale).filter(|growth| growth.is_finite() && (growth - 1.0).abs() > 1e-4).unwrap_or(1.0)
}

impl Shapes {
    fn get(&mut self, blobs: &Blobs, geometry: BlobRef<Geometry>, scale: f32) -> Option<SharedShape> {
        if let Some(shape) = self.built.get(&(geometry, scale.to_bits())).and_then(Weak::upgrade) {
            return Some(SharedShape(shape));
        }
        if self.built.len() > 2 * self.kept {
            self.built.retain(|_, shape| shape.strong_count() > 0);
            self.kept = self.built.len();
        }
        build(&blobs.get(geometry)?.into(), scale)
            .inspect(|shape| _ = self.built.insert((geometry, scale.to_bits()), Arc::downgrade(&shape.0)))
    }

    /// One for each part, in the entity's frame. They have no mass, as a body's is baked.
    pub fn colliders(
        &mut self,
        blobs: &Blobs,
        entity: Entity,
        collider: &PhysicsCollider,
        growth: f32,
    ) -> Vec<ColliderBuilder> {
        let builder = |part: crate::ColliderPartView<'_>| {
            let groups =
                InteractionGroups::all().with_memberships(part.layers.into()).with_filter(part.collides_with.into());
            // A trigger also notices what no force would act on.
            let types = if part.is_trigger {
                ActiveCollisionTypes::all() - ActiveCollisionTypes::FIXED_FIXED
            } else {
                Default::default()
            };
            let builder = ColliderBuilder::new(self.get(blobs, part.geometry, growth)?)
                .position(Pose::from_parts(part.position * growth, part.rotation));
            let builder = builder
                .friction(part.friction)
                .restitution(part.restitution)
                .restitution_combine_rule(CoefficientCombineRule::Max);
            Some(
                builder
                    .density(0.0)
                    .sensor(part.is_trigger)
                    .collision_groups(groups)
                    .active_collision_types(types)
                    .user_data(entity.to_bits().into()),
            )
        };
        blobs.get(collider.shape).into_iter().flat_map(|compound| compound.parts.iter()).filter_map(builder).collect()
    }
}
