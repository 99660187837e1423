//! Moving the entities that follow joints.

use rayon::iter::ParallelExtend;
use subscene_runtime::Error;
use subscene_runtime::glam::Mat3A;
use subscene_runtime::prelude::*;

use crate::rig::Rigs;
use crate::{Animator, FollowsJoint, JointMatrix, JointPose, Posed};

type Skeleton = (&'static Animator, &'static Posed, &'static Buffer<JointPose>, &'static Buffer<JointMatrix>);
type Follower = (
    Entity,
    &'static FollowsJoint,
    Option<&'static Parent>,
    &'static LocalTransform,
    Option<&'static PostTransformMatrix>,
);
type Transform = (&'static mut LocalTransform, Option<&'static mut PostTransformMatrix>);

/// Where a follower is to go.
pub struct Move {
    entity: Entity,
    local: LocalTransform,
    post: Mat4,
}

/// Only those that move are written to, so a door that is shut costs the transform system and physics nothing.
pub fn follow_joints(
    mut followers: Either<Query<Follower>, Query<Transform, With<FollowsJoint>>>,
    skeletons: Query<Skeleton>,
    places: Query<&LocalToWorld>,
    blobs: &Blobs,
    mut moves: Local<Vec<Move>>,
) -> Result<(), Error> {
    moves.par_extend(followers.first()?.par_chunks().flat_map_iter(|chunk| {
        let (entities, follows, parents, locals, posts) = chunk.data;
        let skeletons = &skeletons;
        let places = &places;
        let mut rigs = Rigs::new(blobs);
        entities.enumerate().filter_map(move |(row, entity)| {
            let parent = parents.map(|parents| parents[row].entity);
            let matrix = matrix_for(&follows[row], parent, skeletons, places, &mut rigs)?;
            let (local, post) = split(&matrix, posts.is_some());
            let is_there = local == locals[row] && posts.is_none_or(|posts| posts[row].matrix == post);
            (!is_there && matrix.is_finite()).then_some(Move { entity, local, post })
        })
    }));
    let mut transforms = followers.second()?;
    for Move { entity, local, post } in moves.drain(..) {
        let (own_local, own_post) = transforms.get_mut(entity)?;
        *own_local = local;
        if let Some(own_post) = own_post {
            own_post.matrix = post;
        }
    }
    Ok(())
}

/// From a follower's space to its parent's, or to the world's. `None` if that cannot have changed, or is not known.
fn matrix_for(
    follows: &FollowsJoint,
    parent: Option<Entity>,
    skeletons: &Query<Skeleton>,
    places: &Query<&LocalToWorld>,
    rigs: &mut Rigs<'_>,
) -> Option<Mat4> {
    let (animator, posed, pose, matrices) = skeletons.get(follows.animator).ok()?;
    // A skipped animator keeps its pose but may still move, and a follower with no parent is not carried along.
    let rig = rigs.get(posed.rig).filter(|_| posed.is_fresh || parent.is_none())?;
    let joint = rig.find_joint(follows.joint)?;
    let local = || Some(rig.offset(joint).unwrap_or_default() * pose.get(joint)?.to_matrix());
    match parent {
        Some(parent) if parent == follows.animator => Some(matrices.get(joint)?.matrix),
        Some(_) => local(),
        None if joint == 0 && rig.moves_itself => Some(places.get(animator.above).ok()?.matrix * local()?),
        None => Some(places.get(follows.animator).ok()?.matrix * matrices.get(joint)?.matrix),
    }
}

/// An entity has a `PostTransformMatrix` if any clip stretches or mirrors it.
fn split(matrix: &Mat4, has_post: bool) -> (LocalTransform, Mat4) {
    if has_post {
        let (local, post) = LocalTransform::decompose(matrix.as_dmat4());
        return (local, post.unwrap_or_default().matrix);
    }
    let linear = Mat3A::from_mat4(*matrix);
    let scale = linear.x_axis.length();
    let rotation =
        if scale.recip().is_finite() { Quat::from_mat3a(&(linear / scale)).normalize() } else { Quat::IDENTITY };
    (LocalTransform { position: matrix.w_axis.truncate(), scale, rotation }, Mat4::IDENTITY)
}
