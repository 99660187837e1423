//! `RigidBody` and `CharacterController`, which each make one shape of the colliders on and below their object.

use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker, ObjectRef, TransformUsageFlags as Usage};
use subscene_runtime::prelude::*;

use super::collider::{Collider, Part, ShapeSpace, compound};
use super::{mass, require};
use crate::notes::{ChildCollider, PartOf, StartsWithRoot, mean_scale};
use crate::{Character, Kinematic, PhysicsBody, PhysicsVelocity, ReportsObstacles, SmoothMotion, WaitsForGround};

/// Makes an object move by physics, with the colliders on it and below it as one shape.
#[derive(Authoring, Deserialize)]
#[authoring(name = "physics::RigidBody")]
#[serde(default)]
pub struct RigidBody {
    /// Whether it moves only by its velocity, with its parent, or as the game moves it.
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
    /// Whether it is drawn between steps, so that it moves evenly at any frame rate.
    smooth: bool,
    /// Whether it keeps still while the section below it is not loaded.
    waits_for_ground: bool,
    /// Whether a kinematic body sends events for static colliders and other kinematic bodies too.
    reports_obstacles: bool,
}

impl Default for RigidBody {
    fn default() -> Self {
        Self {
            kinematic: false,
            mass: 1.0,
            linear_damping: 0.0,
            angular_damping: 0.0,
            gravity_factor: 1.0,
            velocity: Vec3::ZERO,
            angular_velocity: Vec3::ZERO,
            fast: false,
            smooth: false,
            waits_for_ground: false,
            reports_obstacles: false,
        }
    }
}

/// Makes an object walk where the game steers it, as a capsule that stands on its origin.
#[derive(Authoring, Deserialize)]
#[authoring(name = "physics::CharacterController")]
#[serde(default)]
pub struct CharacterController {
    radius: f32,
    /// With the capsule's caps.
    height: f32,
    /// The steepest ground that it stands on, in degrees.
    max_slope: f32,
    /// The highest ledge that it walks onto.
    step_height: f32,
    /// How far the ground may drop in a step, and it still keeps to it.
    snap: f32,
    /// The greatest force with which it pushes a body.
    push_force: f32,
    gravity_factor: f32,
    /// The layers that it is in, from 0 to 31.
    layers: Vec<u8>,
    /// The layers that it collides with; without this, all.
    collides_with: Option<Vec<u8>>,
    /// Whether it is drawn between steps, so that it moves evenly at any frame rate.
    smooth: bool,
    /// Whether it keeps still while the section below it is not loaded.
    waits_for_ground: bool,
}

impl Default for CharacterController {
    fn default() -> Self {
        let Character { radius, height, step_height, snap, push_force, .. } = Character::default();
        Self {
            radius,
            height,
            max_slope: 45.0,
            step_height,
            snap,
            push_force,
            gravity_factor: 1.0,
            layers: vec![0],
            collides_with: None,
            smooth: false,
            waits_for_ground: false,
        }
    }
}

pub fn is_body(object: ObjectRef, baker: &mut Baker) -> bool {
    baker.has(object, RigidBody::NAME) || baker.has(object, CharacterController::NAME)
}

/// The nearest body on or above an object, and the matrix from the object's space to that one's.
pub fn nearest_body(object: ObjectRef, baker: &mut Baker) -> Option<(ObjectRef, Mat4)> {
    let mut below = Vec::new();
    let mut body = object;
    while !is_body(body, baker) {
        below.push(body);
        body = baker.parent(body)?;
    }
    Some((body, below.into_iter().rfold(Mat4::IDENTITY, |matrix, next| matrix * baker.local_matrix(next))))
}

/// A collider on or below a body.
struct Found {
    object: ObjectRef,
    collider: Collider,
    to_body: Mat4,
}

/// Finds the colliders on and below an object, down to the next body.
fn gather(object: ObjectRef, to_body: Mat4, baker: &mut Baker, found: &mut Vec<Found>) -> Result<(), BakeError> {
    found.extend(baker.get::<Collider>(object)?.map(|collider| Found { object, collider, to_body }));
    for child in baker.children(object) {
        if !is_body(child, baker) {
            gather(child, to_body * baker.local_matrix(child), baker, found)?;
        }
    }
    Ok(())
}

/// Tells the simulation to watch each collider below the body, and each object between the two.
fn mark_parts(body: Entity, found: &[Found], baker: &mut Baker) -> Result<(), BakeError> {
    let mut marked = foldhash::HashSet::from_iter([baker.object()]);
    for Found { object, .. } in found {
        let mut next = Some(*object);
        while let Some(between) = next.filter(|between| marked.insert(*between)) {
            baker.add_if_kept(between, PartOf { body })?;
            next = baker.parent(between);
        }
    }
    Ok(())
}

/// Gives a body its shape and its mass. `capsule` is a character's own collider.
fn add_colliders(entity: Entity, capsule: Option<Collider>, mass: f32, baker: &mut Baker) -> Result<(), BakeError> {
    let body = baker.object();
    let mut found = Vec::new();
    gather(body, Mat4::IDENTITY, baker, &mut found)?;
    let space = ShapeSpace::of(body, found.iter().any(|found| found.collider.is_of_model()), baker);
    let mut merged: Vec<Part> = Vec::new();
    if let Some(capsule) = capsule {
        merged = capsule.parts(body, space.stretch, false, baker)?;
    }
    let mut children = Vec::new();
    for Found { object, collider, to_body } in &found {
        let matrix = space.stretch * *to_body;
        // A collider with errors is reported by its own baker.
        let Ok(parts) = collider.parts(*object, matrix, false, baker) else { continue };
        let is_merged = baker.is_active(*object) == baker.is_active(body);
        if *object != body {
            children.push(ChildCollider {
                rest: LocalTransform { scale: mean_scale(matrix), ..LocalTransform::decompose(matrix.as_dmat4()).0 },
                entity: baker.entity_of(*object, Usage::RENDERABLE),
                shape: if is_merged { BlobRef::NULL } else { compound(&parts, baker)? },
                first: if is_merged { merged.len() as u32 } else { 0 },
                count: parts.len() as u32,
                is_merged,
            });
        }
        if is_merged {
            merged.extend(parts);
        }
    }
    baker.add(entity, mass::of(&merged, mass, space.scale.growth))?;
    space.note_scale(entity, baker)?;
    let shape = space.add_shape(entity, &merged, baker)?;
    if children.is_empty() {
        return Ok(());
    }
    for child in children.iter_mut().filter(|child| child.is_merged) {
        child.shape = shape;
    }
    mark_parts(entity, &found, baker)?;
    baker.add(entity, Buffer::from_iter(children))
}

/// The topmost object on or above this one.
pub fn root_of(object: ObjectRef, baker: &mut Baker) -> ObjectRef {
    let mut root = object;
    while let Some(above) = baker.parent(root) {
        root = above;
    }
    root
}

/// The entity of a body that does not follow its parent.
fn free_entity(baker: &mut Baker) -> Result<Entity, BakeError> {
    let entity = baker.entity(Usage::DYNAMIC | Usage::WORLD_SPACE);
    let object = baker.object();
    if !baker.is_in_template(object) {
        return Ok(entity);
    }
    let root = root_of(object, baker);
    if root != object {
        let start = StartsWithRoot {
            baked: baker.world_transform(object),
            baked_root: baker.world_transform(root),
            root: baker.entity_of(root, Usage::NONE),
            has_started: false,
        };
        baker.add(entity, start)?;
    }
    Ok(entity)
}

fn add_if<T: Component + Clone>(is_wanted: bool, tag: T, entity: Entity, baker: &mut Baker) -> Result<(), BakeError> {
    if is_wanted { baker.add(entity, tag) } else { Ok(()) }
}

pub fn bake_rigid_body(body: &RigidBody, baker: &mut Baker) -> Result<(), BakeError> {
    let RigidBody { linear_damping, angular_damping, gravity_factor, fast: is_fast, .. } = *body;
    require(body.mass > 0.0, "mass", "must be more than 0")?;
    require(linear_damping >= 0.0, "linear_damping", "cannot be negative")?;
    require(angular_damping >= 0.0, "angular_damping", "cannot be negative")?;
    require(
        !body.reports_obstacles || body.kinematic,
        "reports_obstacles",
        "is for a kinematic body: any other always does",
    )?;
    let entity = if body.kinematic { baker.entity(Usage::DYNAMIC) } else { free_entity(baker)? };
    add_colliders(entity, None, body.mass, baker)?;
    baker.add(entity, PhysicsBody { linear_damping, angular_damping, gravity_factor, is_fast })?;
    baker
        .add(entity, PhysicsVelocity { linear: body.velocity, angular: body.angular_velocity.map(f32::to_radians) })?;
    add_if(body.kinematic, Kinematic, entity, baker)?;
    add_if(body.smooth, SmoothMotion, entity, baker)?;
    add_if(body.waits_for_ground, WaitsForGround, entity, baker)?;
    add_if(body.reports_obstacles, ReportsObstacles, entity, baker)
}

pub fn bake_character(written: &CharacterController, baker: &mut Baker) -> Result<(), BakeError> {
    let CharacterController { radius, height, step_height, snap, push_force, gravity_factor, .. } = *written;
    let object = baker.object();
    if baker.has(object, RigidBody::NAME) {
        return Err(BakeError::new("a character is a body already").help("remove this object's `RigidBody`"));
    }
    require(radius > 0.0, "radius", "must be more than 0")?;
    require(height >= 2.0 * radius, "height", "includes the caps, so it must be at least twice the radius")?;
    require((0.0..90.0).contains(&written.max_slope), "max_slope", "runs from 0 to below 90 degrees")?;
    require((0.0..height).contains(&step_height), "step_height", "runs from 0 to below the `height`")?;
    require(snap >= 0.0, "snap", "cannot be negative")?;
    require(push_force >= 0.0, "push_force", "cannot be negative")?;
    let (frame, uneven) = LocalTransform::decompose(baker.world_matrix(object).as_dmat4());
    if uneven.is_some() || frame.scale == 0.0 {
        let error = BakeError::new("a character's scale must be more than 0, and the same along each axis");
        return Err(error.help("set its `radius` and `height`, and put the stretched mesh on a child"));
    }
    let entity = free_entity(baker)?;
    let capsule = Collider::of_character(radius, height, &written.layers, written.collides_with.as_deref());
    add_colliders(entity, Some(capsule), 1.0, baker)?;
    let max_slope = written.max_slope.to_radians();
    baker
        .add(entity, Character { radius, height, max_slope, step_height, snap, push_force, ..Character::default() })?;
    baker.add(entity, PhysicsBody { gravity_factor, ..PhysicsBody::default() })?;
    baker.add(entity, PhysicsVelocity::default())?;
    baker.add(entity, Kinematic)?;
    add_if(written.smooth, SmoothMotion, entity, baker)?;
    add_if(written.waits_for_ground, WaitsForGround, entity, baker)
}
