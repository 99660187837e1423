//! The values of the transform components, such that recomputing `LocalToWorld` from the others changes nothing.

use glam::{DAffine3, DMat4, Mat4, Vec3};
use subscene_runtime::transform::{LocalToWorld, LocalTransform, PostTransformMatrix};

use super::{Outcome, Pose, TransformUsageFlags};

#[derive(Default)]
pub struct Transforms {
    pub world: Option<LocalToWorld>,
    pub local: Option<LocalTransform>,
    pub post: Option<PostTransformMatrix>,
}

type Split = (LocalTransform, Option<PostTransformMatrix>);

impl Transforms {
    /// For the entity of an object with this pose and this matrix in the world, or for an additional one of its.
    pub fn of(
        matrix: &DAffine3,
        pose: &Pose,
        has_parent: bool,
        is_additional: bool,
        outcome: Outcome,
        flags: TransformUsageFlags,
    ) -> Self {
        if matches!(outcome, Outcome::Dropped | Outcome::Bare | Outcome::Manual) {
            return Self::default();
        }
        let only_world = Self { world: Some(placed(matrix)), ..Self::default() };
        let split = match outcome {
            Outcome::Fixed => return only_world,
            Outcome::Placed if !flags.intersects(TransformUsageFlags::NON_UNIFORM_SCALE) => return only_world,
            Outcome::Attached if is_additional => (LocalTransform::IDENTITY, None),
            _ if outcome == Outcome::Attached || !has_parent => split_local(pose),
            _ => LocalTransform::decompose((*matrix).into()),
        };
        let all = Self::attached(matrix, split, flags);
        Self { local: all.local.filter(|_| outcome != Outcome::Placed), ..all }
    }

    /// For an entity with this matrix in the world, and this transform relative to whatever it follows.
    pub fn attached(matrix: &DAffine3, (mut local, mut post): Split, flags: TransformUsageFlags) -> Self {
        if flags.intersects(TransformUsageFlags::NON_UNIFORM_SCALE) && post.is_none() {
            post = Some(PostTransformMatrix {
                matrix: Mat4::from_scale(Vec3::splat(std::mem::replace(&mut local.scale, 1.0))),
            });
        }
        Self { world: Some(placed(matrix)), local: Some(local), post }
    }
}

fn placed(matrix: &DAffine3) -> LocalToWorld {
    // Adding zero turns -0 into 0, so that equal matrices have equal bytes.
    LocalToWorld { matrix: DMat4::from(*matrix).as_mat4() + Mat4::ZERO }
}

/// Keeps the authored rotation wherever that can be done.
fn split_local(pose: &Pose) -> Split {
    let scale = pose.scale;
    let rotation = pose.rotation.as_quat();
    let authored = LocalTransform { position: pose.position.as_vec3(), scale: scale.x as f32, rotation };
    if scale.x >= 0.0 && scale.min_element() == scale.max_element() {
        return (authored, None);
    }
    match LocalTransform::decompose(pose.matrix().into()) {
        (uniform, None) if scale.min_element() >= 0.0 => (LocalTransform { scale: uniform.scale, ..authored }, None),
        // Two negative axes are a half turn.
        (turned, None) => (turned, None),
        (_, Some(_)) => (
            LocalTransform { scale: 1.0, ..authored },
            Some(PostTransformMatrix { matrix: Mat4::from_scale(scale.as_vec3()) }),
        ),
    }
}
