//! From an animator's pose to its matrices and its bounds.

use subscene_runtime::Aabb;
use subscene_runtime::glam::Vec4Swizzles;
use subscene_runtime::prelude::*;

use super::resized;
use crate::rig::Rigs;
use crate::{JointMatrix, JointPose, Posed, RigView, SkinMatrix};

type Skinned =
    (&'static mut Posed, &'static Buffer<JointPose>, &'static mut Buffer<JointMatrix>, &'static mut Buffer<SkinMatrix>);

pub fn make_matrices(mut animators: Query<Skinned>, blobs: &Blobs) {
    animators.par_chunks().for_each(|chunk| {
        let mut rigs = Rigs::new(blobs);
        let (posed, poses, joints, skins) = chunk.data;
        for (row, posed) in posed.iter_mut().enumerate().filter(|(_, posed)| posed.is_fresh) {
            let Some(rig) = rigs.get(posed.rig) else { continue };
            let joints = bytemuck::cast_slice_mut(resized(&mut joints[row], poses[row].len()));
            place_joints(rig, &poses[row], joints);
            bind(rig, joints, resized(&mut skins[row], rig.skin_joints.len()));
            posed.bounds = bounds_of(rig, joints);
        }
    });
}

fn bind(rig: &RigView<'_>, joints: &[Mat4], skins: &mut [SkinMatrix]) {
    let bound = rig.skin_joints.as_slice().iter().zip(rig.inverse_binds.as_slice());
    for (skin, (joint, inverse_bind)) in skins.iter_mut().zip(bound) {
        if let Some(joint) = joints.get(usize::from(*joint)) {
            skin.matrix = product(joint, inverse_bind);
        }
    }
}

/// The matrix applied to the first three lanes of a vector, with no translation.
#[inline]
fn turned(matrix: &Mat4, vector: Vec4) -> Vec4 {
    matrix.x_axis * vector.xxxx() + matrix.y_axis * vector.yyyy() + matrix.z_axis * vector.zzzz()
}

/// Both are affine, which saves a quarter of the work.
#[inline]
fn product(outer: &Mat4, inner: &Mat4) -> Mat4 {
    Mat4::from_cols(
        turned(outer, inner.x_axis),
        turned(outer, inner.y_axis),
        turned(outer, inner.z_axis),
        turned(outer, inner.w_axis) + outer.w_axis,
    )
}

/// The same as [`JointPose::to_matrix`], all in SIMD registers. The last row is left with rubbish, which `product` does not read.
#[inline]
fn local_matrix(pose: &JointPose) -> Mat4 {
    let [q, position, scale]: [Vec4; 3] = bytemuck::cast(*pose);
    let twice = q + q;
    let x = Vec4::X
        + q.yxxx() * twice.yyzz() * Vec4::new(-1.0, 1.0, 1.0, 0.0)
        + q.zwww() * twice.zzyy() * Vec4::new(-1.0, 1.0, -1.0, 0.0);
    let y = Vec4::Y
        + q.xxyy() * twice.yxzz() * Vec4::new(1.0, -1.0, 1.0, 0.0)
        + q.wzww() * twice.zzxx() * Vec4::new(-1.0, -1.0, 1.0, 0.0);
    let z = Vec4::Z
        + q.xyxx() * twice.zzxx() * Vec4::new(1.0, 1.0, -1.0, 0.0)
        + q.wwyy() * twice.yxyy() * Vec4::new(1.0, -1.0, -1.0, 0.0);
    Mat4::from_cols(x * scale.xxxx(), y * scale.yyyy(), z * scale.zzzz(), position)
}

fn place_joints(rig: &RigView<'_>, pose: &[JointPose], matrices: &mut [Mat4]) {
    let has_offsets = !rig.offsets.is_empty();
    for (joint, (local, parent)) in pose.iter().zip(rig.parents.as_slice()).enumerate() {
        let mut above = matrices[..joint].get(usize::from(*parent)).copied().unwrap_or(Mat4::IDENTITY);
        if has_offsets && let Some(offset) = rig.offset(joint) {
            above = product(&above, &offset);
        }
        let is_animator = joint == 0 && rig.moves_itself;
        matrices[joint] = if is_animator { Mat4::IDENTITY } else { product(&above, &local_matrix(local)) };
    }
}

/// The baked bounds hold for clips. A blend, or the game's own pose, may reach further.
fn bounds_of(rig: &RigView<'_>, joints: &[Mat4]) -> Aabb {
    let mut min = rig.bounds.min.extend(0.0);
    let mut max = rig.bounds.max.extend(0.0);
    for (joint, [center, half]) in rig.box_joints.as_slice().iter().zip(rig.boxes.as_slice().as_chunks().0) {
        let Some(matrix) = joints.get(usize::from(*joint)) else { continue };
        let center = turned(matrix, *center) + matrix.w_axis;
        let half = turned(&matrix.abs(), *half);
        min = min.min(center - half);
        max = max.max(center + half);
    }
    let bounds = Aabb { min: min.truncate(), max: max.truncate() };
    // After one NaN in a pose, `Attention` would find such bounds nowhere, and never have the animator posed again.
    if bounds.min.is_finite() && bounds.max.is_finite() { bounds } else { rig.bounds() }
}
