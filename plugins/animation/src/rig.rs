//! [`Rig`]: all that the copies of one animated model share.
//!
//! While it is being made, a pose is a list of *slots*, each a SIMD register:
//!
//! ```text
//! | rotation, position, scale | the same for each further joint | four morph weights | four more …
//! ```

use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

use crate::{Clip, JointPose, Name};

pub const SLOTS_PER_JOINT: usize = 3;
/// The parent of a joint that hangs on the animator, and the slot of a channel that has no joint here.
#[cfg_attr(not(feature = "bake"), expect(dead_code))]
pub const NONE: u16 = u16::MAX;

/// A skeleton, its skins and its clips. A *joint* is any node that a clip or a skin uses, or an ancestor of one.
#[derive(Blob, Debug, Default)]
#[blob(non_exhaustive)]
pub struct Rig {
    /// By joint. Each comes before its children.
    pub(crate) parents: Vec<u16>,
    pub(crate) joint_names: Vec<String>,
    /// The hashes of those names in rising order, and the joint of each.
    pub(crate) joint_hashes: Vec<u64>,
    pub(crate) joints_by_hash: Vec<u16>,
    /// Whether joint 0 is the animator's own entity. Its pose then moves that entity, and not what is within it.
    pub(crate) moves_itself: bool,
    /// By slot.
    pub(crate) rest: Vec<Vec4>,
    /// The joints that a scene has moved from where their file has them, in order, and by what in their parent's space.
    pub(crate) offset_joints: Vec<u16>,
    pub(crate) offsets: Vec<Mat4>,
    /// For each skin's joints, end to end.
    pub(crate) skin_joints: Vec<u16>,
    pub(crate) inverse_binds: Vec<Mat4>,
    /// The joints that hold vertices, and for each the centre and the half size of a box around those, in its own space.
    pub(crate) box_joints: Vec<u16>,
    pub(crate) boxes: Vec<Vec4>,
    /// By morph weight. Empty for padding.
    pub(crate) morph_names: Vec<String>,
    /// By clip, in the order of the hashes.
    pub(crate) clip_hashes: Vec<u64>,
    pub(crate) clip_names: Vec<String>,
    pub(crate) clips: Vec<ClipEntry>,
    pub(crate) bindings: Vec<Binding>,
    /// The base layer is first.
    pub(crate) layers: Vec<Layer>,
    /// The topmost joint above the one whose motion is the animator's, or [`NONE`].
    pub(crate) motion_carrier: u16,
    /// The joint whose motion is the animator's. `None` stands for the carrier.
    pub(crate) motion_joint: Option<u16>,
    pub(crate) bounds: Aabb,
}

/// A clip as one rig plays it.
#[derive(Blob, Debug)]
pub struct ClipEntry {
    pub clip: BlobRef<Clip>,
    /// A position in the rig's bindings.
    pub binding: u32,
    /// The part of the clip that is played, in seconds.
    pub start: f32,
    pub duration: f32,
    pub looping: bool,
    /// If it is additive, the clip whose first frame it is taken relative to.
    pub reference: Option<u64>,
    /// In order of time.
    pub markers: Vec<Marker>,
    /// For root motion: how far the animator has been carried and turned, at even steps through the part that is played.
    pub path: Vec<Vec4>,
}

/// A named event.
#[derive(Blob, Debug)]
pub struct Marker {
    pub time: f32,
    pub name: ShortString<32>,
}

/// Where a clip's channels go. A clip knows nothing of a skeleton, so that several can share it.
#[derive(Blob, Debug, PartialEq)]
pub struct Binding {
    /// By channel.
    pub slots: Vec<u16>,
    /// By channel: its value at rest in the clip's file, which the clip's curves are relative to.
    pub rest: Vec<Vec4>,
    /// Whether those are the rig's own values at rest.
    pub has_same_rest: bool,
}

#[derive(Blob, Debug)]
pub struct Layer {
    pub name: String,
    pub hash: u64,
    /// By slot, how much the layer counts. Empty if it counts fully everywhere.
    pub mask: Vec<f32>,
}

impl Rig {
    pub(crate) const BASE_LAYER: Name = Name::of("");
}

impl<'a> RigView<'a> {
    /// A joint's position among an animator's [`JointPose`]s and [`JointMatrix`](crate::JointMatrix)es.
    pub fn joint(&self, name: &str) -> Option<usize> {
        self.find_joint(Name::of(name))
    }

    /// Each joint's name, in that order. A second `Arm` is `Arm (2)`.
    pub fn joint_names(&self) -> impl ExactSizeIterator<Item = &'a str> + use<'a> {
        self.joint_names.iter()
    }

    /// A joint's parent, unless it hangs on the animator.
    pub fn parent(&self, joint: usize) -> Option<usize> {
        self.parents.get(joint).map(usize::from).filter(|parent| *parent < joint)
    }

    /// From a joint's space to the animator's, in a pose that has no matrices yet.
    pub fn matrix_of(&self, joint: usize, pose: &[JointPose]) -> Mat4 {
        let mut matrix = Mat4::IDENTITY;
        for above in std::iter::successors(Some(joint), |below| self.parent(*below)) {
            if let Some(local) = pose.get(above).filter(|_| above > 0 || !self.moves_itself) {
                matrix = self.offset(above).unwrap_or_default() * local.to_matrix() * matrix;
            }
        }
        matrix
    }

    /// The positions among an animator's [`MorphWeight`](crate::MorphWeight)s of each mesh's target of this name.
    pub fn morph_targets<'n>(&self, name: &'n str) -> impl Iterator<Item = usize> + use<'a, 'n> {
        let names = self.morph_names.iter().enumerate();
        names.filter(move |(_, known)| *known == name && !name.is_empty()).map(|(position, _)| position)
    }

    /// Each clip's name, in no useful order.
    pub fn clip_names(&self) -> impl ExactSizeIterator<Item = &'a str> + use<'a> {
        self.clip_names.iter()
    }

    /// How many seconds a clip lasts, once it is trimmed.
    pub fn duration(&self, clip: &str) -> Option<f32> {
        self.entry(Name::of(clip)).map(|entry| entry.duration)
    }

    /// A clip's compressed curves.
    pub fn clip(&self, clip: &str) -> Option<BlobRef<Clip>> {
        self.entry(Name::of(clip)).map(|entry| entry.clip)
    }

    /// In the animator's space, a box around the model at rest and in every frame of every clip that is not additive.
    pub fn bounds(&self) -> Aabb {
        Aabb { min: self.bounds.min, max: self.bounds.max }
    }

    pub(crate) fn find_joint(&self, name: Name) -> Option<usize> {
        let position = self.joint_hashes.as_slice().binary_search(&name.hash).ok()?;
        self.joints_by_hash.get(position).map(usize::from)
    }

    pub(crate) fn entry(&self, clip: Name) -> Option<ClipEntryView<'a>> {
        self.clips.get(self.clip_hashes.as_slice().binary_search(&clip.hash).ok()?)
    }

    pub(crate) fn offset(&self, joint: usize) -> Option<Mat4> {
        self.offsets.get(self.offset_joints.as_slice().binary_search(&u16::try_from(joint).ok()?).ok()?)
    }
}

impl ClipEntryView<'_> {
    /// How far root motion has carried and turned the animator at a time.
    pub fn travelled(&self, time: f32) -> Travel {
        let path = self.path.as_slice();
        let Some(last) = path.len().checked_sub(1) else { return Travel::default() };
        let position = (time / self.duration * last as f32).max(0.0).min(last as f32);
        let before = position as usize;
        let point = path[before.min(last)].lerp(path[(before + 1).min(last)], position - before as f32);
        Travel { translation: point.truncate(), turn: point.w }
    }
}

/// A step, and then a turn about Y.
#[derive(Clone, Copy, Default)]
pub struct Travel {
    pub translation: Vec3,
    pub turn: f32,
}

impl Travel {
    pub fn rotation(self) -> Quat {
        Quat::from_rotation_y(self.turn)
    }

    /// This, and then `next` from where this leads.
    pub fn then(self, next: Self) -> Self {
        Self { translation: self.translation + self.rotation() * next.translation, turn: self.turn + next.turn }
    }

    pub fn reversed(self) -> Self {
        Self { translation: self.rotation().conjugate() * -self.translation, turn: -self.turn }
    }
}

/// Reads rigs, and keeps the last, as neighbours mostly share one.
pub struct Rigs<'b> {
    blobs: &'b Blobs,
    last: BlobRef<Rig>,
    view: Option<RigView<'b>>,
}

impl<'b> Rigs<'b> {
    pub fn new(blobs: &'b Blobs) -> Self {
        Self { blobs, last: BlobRef::NULL, view: None }
    }

    #[inline]
    pub fn get(&mut self, rig: BlobRef<Rig>) -> Option<&RigView<'b>> {
        if rig != self.last {
            self.last = rig;
            self.view = self.blobs.get(rig);
        }
        self.view.as_ref()
    }
}
