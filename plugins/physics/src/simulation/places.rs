//! Where entities are now. A `LocalToWorld` is as of the last frame, so this works up from the `LocalTransform`s.

use rapier3d::prelude::Pose;
use smallvec::SmallVec;
use subscene_runtime::prelude::*;

use crate::notes::{BakedScale, mean_scale};
use crate::{PhysicsBody, PhysicsVelocity};

/// A chain of parents that is longer than this is taken to be a cycle.
pub const DEEPEST: usize = 1024;

#[derive(Aspect)]
pub struct Node<'a> {
    pub local: Option<&'a LocalTransform>,
    pub post: Option<&'a PostTransformMatrix>,
    pub parent: Option<&'a Parent>,
    pub placed: Option<&'a LocalToWorld>,
    pub scale: Option<&'a BakedScale>,
    pub body: Option<&'a PhysicsBody>,
    pub velocity: Option<&'a PhysicsVelocity>,
    pub disabled: Option<&'a Disabled>,
}

pub type Places<'w> = Query<'w, Node<'static>, Include<Disabled>>;

pub fn pose_of(transform: &LocalTransform) -> Pose {
    Pose::from_parts(transform.position, transform.rotation)
}

pub fn local_matrix(local: &LocalTransform, post: Option<&PostTransformMatrix>) -> Mat4 {
    post.map_or_else(|| local.to_matrix(), |post| local.to_matrix() * post.matrix)
}

/// A matrix as a rigid frame, with the scale that `PhysicsCollider::baked_scale` is compared with.
pub fn frame_of(matrix: Mat4, baked: Option<&BakedScale>) -> LocalTransform {
    let mut frame = LocalTransform::decompose(matrix.as_dmat4()).0;
    if let Some(baked) = baked {
        frame.scale = mean_scale(matrix) / baked.stretch;
    }
    frame
}

/// Where a velocity in world space takes a transform below a parent with this matrix.
pub fn advanced(local: &LocalTransform, above: Mat4, velocity: &PhysicsVelocity, seconds: f32) -> LocalTransform {
    if *velocity == PhysicsVelocity::default() || seconds == 0.0 {
        return *local;
    }
    let mut shift = velocity.linear * seconds;
    let mut turn = velocity.angular * seconds;
    if above != Mat4::IDENTITY {
        shift = above.inverse().transform_vector3(shift);
        turn = frame_of(above, None).rotation.inverse() * turn;
    }
    let rotation = (Quat::from_scaled_axis(turn) * local.rotation).normalize();
    LocalTransform { position: local.position + shift, rotation, ..*local }
}

/// An entity's matrix once each body in its chain has moved for so long. `None` if it has no place, or an ancestor is not alive.
pub fn matrix_after(places: &Places<'_>, entity: Entity, seconds: f32) -> Option<Mat4> {
    let mut chain = SmallVec::<[_; 4]>::new();
    let mut matrix = Mat4::IDENTITY;
    let mut next = Some(entity);
    while let Some(entity) = next {
        let node = places.get(entity).ok().filter(|_| chain.len() < DEEPEST)?;
        let Some(local) = node.local else {
            matrix = node.placed?.matrix;
            break;
        };
        chain.push((local, node.post, node.body.and(node.velocity)));
        next = node.parent.map(|parent| parent.entity);
    }
    for (local, post, velocity) in chain.into_iter().rev() {
        let local = velocity.map_or(*local, |velocity| advanced(local, matrix, velocity, seconds));
        matrix *= local_matrix(&local, post);
    }
    Some(matrix)
}

pub fn matrix(places: &Places<'_>, entity: Entity) -> Option<Mat4> {
    matrix_after(places, entity, 0.0)
}

/// An entity's [`frame_of`], after so long. For one with no parent, it has the very bits of its `LocalTransform`.
pub fn frame_after(places: &Places<'_>, entity: Entity, seconds: f32) -> Option<LocalTransform> {
    let node = places.get(entity).ok()?;
    if let (Some(local), None) = (node.local, node.parent) {
        return Some(node.velocity.map_or(*local, |velocity| advanced(local, Mat4::IDENTITY, velocity, seconds)));
    }
    Some(frame_of(matrix_after(places, entity, seconds)?, node.scale))
}

pub fn frame(places: &Places<'_>, entity: Entity) -> Option<LocalTransform> {
    frame_after(places, entity, 0.0)
}

/// The nearest body above an entity, and the matrix from the entity's space to that body's.
pub fn body_above(places: &Places<'_>, entity: Entity) -> Option<(Entity, Mat4)> {
    let mut node = places.get(entity).ok()?;
    let mut to_body = Mat4::IDENTITY;
    for _ in 0..DEEPEST {
        let parent = node.parent?.entity;
        to_body = local_matrix(node.local?, node.post) * to_body;
        node = places.get(parent).ok()?;
        if node.body.is_some() {
            return Some((parent, to_body));
        }
    }
    None
}

/// The scale and shear that an entity has within its rigid frame.
pub fn stretch(places: &Places<'_>, entity: Entity) -> Option<Mat4> {
    let node = places.get(entity).ok()?;
    if let (Some(local), None) = (node.local, node.parent) {
        return Some(local_matrix(&LocalTransform { scale: local.scale, ..LocalTransform::IDENTITY }, node.post));
    }
    let (frame, uneven) = LocalTransform::decompose(matrix(places, entity)?.as_dmat4());
    Some(uneven.map_or(Mat4::from_scale(Vec3::splat(frame.scale)), |uneven| uneven.matrix))
}

/// Orders entities by where they are, which unlike their handles is the same after a save is resumed.
pub fn order_of(frame: &LocalTransform) -> [u32; 7] {
    let [x, y, z] = frame.position.to_array();
    let [a, b, c, d] = frame.rotation.to_array();
    [x, z, y, a, b, c, d].map(f32::to_bits)
}
