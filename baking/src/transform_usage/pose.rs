//! An object's transform as it was authored.

use glam::{DAffine3, DQuat, DVec3};

/// Relative to its parent, in double precision.
#[derive(Clone, Copy)]
pub struct Pose {
    pub position: DVec3,
    pub rotation: DQuat,
    pub scale: DVec3,
}

impl Pose {
    pub const IDENTITY: Self = Self { position: DVec3::ZERO, rotation: DQuat::IDENTITY, scale: DVec3::ONE };

    #[inline]
    pub fn matrix(&self) -> DAffine3 {
        let mut matrix = DAffine3::from_scale_rotation_translation(DVec3::ONE, self.rotation, self.position);
        for axis in 0..3 {
            let direction = matrix.matrix3.col(axis);
            // A quarter turn leaves 1e-16 where there should be a zero.
            let snapped = DVec3::select(direction.abs().cmplt(DVec3::splat(1e-14)), DVec3::ZERO, direction);
            *matrix.matrix3.col_mut(axis) = snapped * self.scale[axis];
        }
        matrix
    }

    pub fn is_identity(&self) -> bool {
        self.position == DVec3::ZERO && self.scale == DVec3::ONE && self.rotation.xyz() == DVec3::ZERO
    }

    /// This pose once it has been scaled, turned and moved as a whole. `None` if that would shear it.
    pub fn placed(self, position: DVec3, rotation: DQuat, scale: DVec3) -> Option<Self> {
        let mut turn = self.rotation;
        let mut stretch = scale;
        // An uneven scale is along the placement's axes, which are not those of a pose that is turned.
        if scale != DVec3::splat(scale.x) && turn.xyz() != DVec3::ZERO {
            let matrix = DAffine3::from_scale(scale) * DAffine3::from_quat(turn);
            (stretch, turn, _) = matrix.to_scale_rotation_translation();
            let again = DAffine3::from_scale_rotation_translation(stretch, turn.normalize(), DVec3::ZERO);
            if !again.abs_diff_eq(matrix, 1e-5 * scale.abs().max_element()) {
                return None;
            }
        }
        Some(Self {
            position: position + rotation * (self.position * scale),
            rotation: rotation * turn,
            scale: self.scale * stretch,
        })
    }
}
