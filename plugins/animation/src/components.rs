//! The components of an animated model, and of its meshes.

use bytemuck::{Pod, Zeroable};
use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

use crate::opening::Opening;
use crate::{Name, Rig};

/// Makes an entity a skeleton. Choose what it plays with a [`Player`](crate::Player).
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "animation::Animator")]
#[repr(C)]
#[non_exhaustive]
pub struct Animator {
    /// Its joints, skins and clips.
    pub rig: BlobRef<Rig>,
    /// What the scene has it play at first.
    pub(crate) opening: BlobRef<Opening>,
    /// What `opening` was at its last update. It is baked null, so that a save has it.
    pub(crate) followed_opening: BlobRef<Opening>,
    /// If it is itself a node that its clips move, that node's parent.
    pub(crate) above: Entity,
    /// Multiplies the speed of all that it plays, and of fades. 0 pauses it.
    pub speed: f32,
    /// Whether it is posed even where [`Attention`](crate::Attention) would skip it: for hit boxes, say.
    pub always_posed: bool,
}

/// A joint's transform relative to its parent. An animator has one for each joint, written afresh each frame.
#[derive(Component, Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[component(name = "animation::JointPose", buffer = 1, transient)]
#[repr(C, align(16))]
pub struct JointPose {
    /// Normalised.
    pub rotation: Quat,
    /// In its parent's space.
    pub position: Vec3,
    /// These two make each field a whole SIMD register.
    after_position: f32,
    /// Along its own axes.
    pub scale: Vec3,
    after_scale: f32,
}

impl JointPose {
    /// From the joint's space to its parent's.
    #[inline]
    pub fn to_matrix(&self) -> Mat4 {
        Mat4::from_scale_rotation_translation(self.scale, self.rotation, self.position)
    }
}

/// How much of a morph target is applied. An animator has one for each target of each of its meshes, written afresh each frame.
#[derive(Component, Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[component(name = "animation::MorphWeight", buffer = 2, transient)]
#[repr(C)]
pub struct MorphWeight {
    /// Usually from 0 to 1.
    pub weight: f32,
}

/// Where a joint has ended up. An animator has one for each joint.
#[derive(Component, Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[component(name = "animation::JointMatrix", buffer = 1, transient)]
#[repr(C, align(16))]
pub struct JointMatrix {
    /// From the joint's space to the animator's.
    pub matrix: Mat4,
}

/// What a joint does to the vertices that it holds. An animator has one for each joint of each of its skins.
#[derive(Component, Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[component(name = "animation::SkinMatrix", buffer = 1, transient)]
#[repr(C, align(16))]
pub struct SkinMatrix {
    /// From the unposed mesh's space to the animator's.
    pub matrix: Mat4,
}

/// What became of an animator in the latest frame.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "animation::Posed", transient)]
#[repr(C)]
#[non_exhaustive]
pub struct Posed {
    /// The rig that its buffers were filled for.
    pub(crate) rig: BlobRef<Rig>,
    /// In the animator's space, a box around the model in every frame of every clip, and around its skins as they are now.
    pub bounds: Aabb,
    /// Whether it was posed, and not skipped for want of [`Attention`](crate::Attention).
    pub is_fresh: bool,
}

/// How far an animator's clips carried it in the latest frame, in its own space.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "animation::RootMotion")]
#[repr(C)]
#[non_exhaustive]
pub struct RootMotion {
    /// The step.
    pub translation: Vec3,
    /// About Y, in radians. It follows the step.
    pub turn: f32,
    /// Whether the animator's `LocalTransform` is moved by it. If not, that is left to the game.
    pub is_applied: bool,
}

/// Makes an entity's `LocalTransform` follow a joint.
///
/// The entity's `Parent` is the animator, or the entity of the joint's parent. With none, it follows in world space.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "animation::FollowsJoint")]
#[repr(C)]
#[non_exhaustive]
pub struct FollowsJoint {
    /// The entity with the [`Animator`].
    pub animator: Entity,
    /// The joint.
    pub joint: Name,
}

impl FollowsJoint {
    /// [`Player::socket`](crate::Player::socket) does the same, and checks the name.
    pub fn new(animator: Entity, joint: Name) -> Self {
        Self { animator, joint }
    }
}

/// On an entity that draws a mesh which a skin or morph targets change. It has no `RenderBounds`.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "animation::Deformed")]
#[repr(C)]
#[non_exhaustive]
pub struct Deformed {
    /// The entity with the [`Animator`].
    pub animator: Entity,
    /// The position of its skin among that entity's [`SkinMatrix`]es.
    pub first_matrix: u32,
    /// 0 if it has no skin.
    pub matrices: u32,
    /// The position of its targets among that entity's [`MorphWeight`]s.
    pub first_weight: u32,
    /// 0 if it has no morph targets.
    pub weights: u32,
    /// If it has no skin, the box in its own space that its targets keep it within.
    pub bounds: Aabb,
}

/// What a mesh is drawn with in this frame. Both lists can be uploaded as they are.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct MeshPose<'w> {
    /// For each of its skin's joints, from the unposed mesh's space to its entity's.
    pub matrices: &'w [Mat4],
    /// For each of its morph targets.
    pub weights: &'w [f32],
}

impl Deformed {
    /// `None` if its animator is gone, or has not been posed since it was loaded or made.
    pub fn pose<'w>(&self, world: &'w World) -> Option<MeshPose<'w>> {
        let matrices = world.get::<Buffer<SkinMatrix>>(self.animator).ok()?;
        let matrices = matrices.get(self.first_matrix as usize..)?.get(..self.matrices as usize)?;
        let weights = world.get::<Buffer<MorphWeight>>(self.animator).ok()?;
        let weights = weights.get(self.first_weight as usize..)?.get(..self.weights as usize)?;
        Some(MeshPose { matrices: bytemuck::cast_slice(matrices), weights: bytemuck::cast_slice(weights) })
    }
}
