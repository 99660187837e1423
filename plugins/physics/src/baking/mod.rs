//! `Collider` and `RigidBody`.

mod geometry;
mod mass;

use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker, Extent, ObjectRef, Plugin, TransformUsageFlags as Usage};
use subscene_runtime::prelude::*;

use crate::{ColliderPart, Compound, Kinematic, PhysicsBody, PhysicsCollider, PhysicsVelocity};
use geometry::{Built, Shape};

/// `Collider` and `RigidBody`.
pub fn plugin() -> Plugin {
    Plugin::new("physics").baker(bake_collider).baker(bake_rigid_body)
}

/// Gives an object a shape. It is part of the nearest `RigidBody` on or above the object; with none, it is static.
#[derive(Authoring, Deserialize)]
#[authoring(name = "physics::Collider")]
#[serde(default)]
struct Collider {
    /// `Box(size:)`, `Sphere(radius:)`, `Capsule(radius:, height:)` or `Cylinder(radius:, height:)`, which by default match the
    /// built-in meshes; or `ConvexHull` or `TriangleMesh`, of `(file: "model.glb")`, of `(file: "model.glb", mesh: "Door")` or
    /// of `(points:, triangles:)`.
    shape: Shape,
    /// The shape's origin.
    center: Vec3,
    friction: f32,
    /// From 0, for no bounce, to 1.
    restitution: f32,
    /// The layers that it is in, from 0 to 31.
    layers: Vec<u8>,
    /// The layers that it collides with; without this, all.
    collides_with: Option<Vec<u8>>,
    /// Whether things pass through it, and are reported.
    trigger: bool,
}

impl Default for Collider {
    fn default() -> Self {
        let ColliderPart { friction, restitution, .. } = ColliderPart::new(BlobRef::NULL);
        Self {
            shape: Shape::Box { size: Vec3::ONE },
            center: Vec3::ZERO,
            friction,
            restitution,
            layers: vec![0],
            collides_with: None,
            trigger: false,
        }
    }
}

/// Makes an object move by physics, with the colliders on it and below it as one shape.
#[derive(Authoring, Deserialize)]
#[authoring(name = "physics::RigidBody")]
#[serde(default)]
struct RigidBody {
    /// Whether it moves only by its velocity, or as the game moves it.
    kinematic: bool,
    /// Spread evenly through its colliders.
    mass: f32,
    linear_damping: f32,
    angular_damping: f32,
    gravity_factor: f32,
    /// At the start, in world space.
    velocity: Vec3,
    /// In degrees a second, about this axis.
    angular_velocity: Vec3,
    /// Whether its path between steps is swept, as a bullet's must be.
    fast: bool,
}

impl Default for RigidBody {
    fn default() -> Self {
        let (velocity, angular_velocity) = Default::default();
        Self {
            kinematic: false,
            mass: 1.0,
            linear_damping: 0.0,
            angular_damping: 0.0,
            gravity_factor: 1.0,
            velocity,
            angular_velocity,
            fast: false,
        }
    }
}

fn require(holds: bool, field: &str, rule: &str) -> Result<(), BakeError> {
    if holds {
        Ok(())
    } else {
        Err(BakeError::new(format!("`{}` {rule}", field.rsplit('.').next().unwrap_or(field))).at(field))
    }
}

fn mask(layers: &[u8], field: &str) -> Result<u32, BakeError> {
    require(layers.iter().all(|layer| *layer < 32), field, "holds layers from 0 to 31")?;
    Ok(layers.iter().fold(0, |mask, layer| mask | 1 << layer))
}

/// The scale and shear that an object has within the rigid frame that the simulation moves. It is rounded, so that equal objects
/// get equal blobs however they are turned.
fn stretch(frame: LocalTransform, world: Mat4) -> Mat4 {
    let linear = (Mat4::from_quat(frame.rotation.inverse()) * Mat4 { w_axis: Vec4::W, ..world }).to_cols_array();
    let size = linear[..12].iter().fold(0f32, |size, lane| size.max(lane.abs()));
    let round = |lane: f32| if lane.abs() < size * 1e-6 { 0.0 } else { format!("{lane:.4e}").parse().unwrap_or(lane) };
    Mat4 { w_axis: Vec4::W, ..Mat4::from_cols_array(&linear.map(round)) }
}

impl Collider {
    /// `matrix` leads from the collider's object to the frame of the entity that will have the part.
    fn part(&self, matrix: Mat4, baker: &mut Baker) -> Result<(ColliderPart, Built), BakeError> {
        require(self.friction >= 0.0, "friction", "cannot be negative")?;
        require((0.0..=1.0).contains(&self.restitution), "restitution", "runs from 0 to 1")?;
        let (layers, collides_with) = (
            mask(&self.layers, "layers")?,
            self.collides_with.as_ref().map_or(Ok(u32::MAX), |layers| mask(layers, "collides_with"))?,
        );
        let (pose, rest) = LocalTransform::decompose((matrix * Mat4::from_translation(self.center)).as_dmat4());
        let built =
            self.shape.build(rest.map_or(Mat4::from_scale(Vec3::splat(pose.scale)), |rest| rest.matrix), baker)?;
        let Self { friction, restitution, trigger: is_trigger, .. } = *self;
        let (position, rotation) = (pose.position, pose.rotation);
        Ok((
            ColliderPart {
                geometry: built.geometry,
                position,
                rotation,
                friction,
                restitution,
                layers,
                collides_with,
                is_trigger,
            },
            built,
        ))
    }
}

fn body_stretch(body: ObjectRef, baker: &mut Baker) -> Mat4 {
    stretch(baker.world_transform(body), baker.world_matrix(body))
}

fn bake_collider(collider: &Collider, baker: &mut Baker) -> Result<(), BakeError> {
    let (mut chain, mut next) = (Vec::new(), Some(baker.object()));
    while let Some(object) = next {
        if baker.get::<RigidBody>(object)?.is_some() {
            // The body's baker adds it. Building it here puts any error at its own line.
            let matrix = chain
                .into_iter()
                .rfold(body_stretch(object, baker), |matrix, below| matrix * baker.local_matrix(below));
            return collider.part(matrix, baker).map(drop);
        }
        chain.push(object);
        next = baker.parent(object);
    }
    let world = baker.world_matrix(baker.object());
    let frame = LocalTransform::decompose(world.as_dmat4()).0;
    let (part, entity) = (collider.part(stretch(frame, world), baker)?, baker.entity(Usage::RENDERABLE));
    add_shape(entity, frame, &[part], baker)
}

fn add_shape(
    entity: Entity,
    frame: LocalTransform,
    parts: &[(ColliderPart, Built)],
    baker: &mut Baker,
) -> Result<(), BakeError> {
    let placed = |(part, built): &(ColliderPart, Built)| {
        built.bounds.transformed(
            &(Mat4::from_rotation_translation(frame.rotation, frame.position)
                * Mat4::from_rotation_translation(part.rotation, part.position)),
        )
    };
    let Some(aabb) = parts.iter().map(placed).reduce(subscene_runtime::Aabb::union) else { return Ok(()) };
    let shape = baker.blob(&Compound { parts: parts.iter().map(|(part, _)| *part).collect() })?;
    baker.add(entity, Extent { aabb })?;
    baker.add(entity, PhysicsCollider { shape, baked_scale: frame.scale })
}

/// The parts on and below an object, down to the next body. One with errors is left out, and reported by its own baker.
fn gather(
    object: ObjectRef,
    matrix: Mat4,
    baker: &mut Baker,
    parts: &mut Vec<(ColliderPart, Built)>,
) -> Result<(), BakeError> {
    parts.extend(baker.get::<Collider>(object)?.and_then(|collider| collider.part(matrix, baker).ok()));
    for child in baker.children(object) {
        if baker.get::<RigidBody>(child)?.is_none() && baker.is_active(child) == baker.is_active(object) {
            gather(child, matrix * baker.local_matrix(child), baker, parts)?;
        }
    }
    Ok(())
}

fn bake_rigid_body(body: &RigidBody, baker: &mut Baker) -> Result<(), BakeError> {
    let RigidBody { linear_damping, angular_damping, gravity_factor, fast: is_fast, .. } = *body;
    require(body.mass > 0.0, "mass", "must be more than 0")?;
    require(linear_damping >= 0.0, "linear_damping", "cannot be negative")?;
    require(angular_damping >= 0.0, "angular_damping", "cannot be negative")?;
    let (object, entity, mut parts) = (baker.object(), baker.entity(Usage::DYNAMIC | Usage::WORLD_SPACE), Vec::new());
    gather(object, body_stretch(object, baker), baker, &mut parts)?;
    baker.add(entity, mass::of(&parts, body.mass))?;
    add_shape(entity, baker.world_transform(object), &parts, baker)?;
    baker.add(entity, PhysicsBody { linear_damping, angular_damping, gravity_factor, is_fast })?;
    baker
        .add(entity, PhysicsVelocity { linear: body.velocity, angular: body.angular_velocity.map(f32::to_radians) })?;
    if body.kinematic { baker.add(entity, Kinematic) } else { Ok(()) }
}
