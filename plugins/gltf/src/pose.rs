//! A node's transform, in double precision: a survey may put a house five million metres from an origin that cancels that out.

use subscene_runtime::glam::{DAffine3, DMat4, DQuat, DVec3};
use subscene_runtime::transform::scale_rotation_position;

use crate::json::Node;

/// How far from right angles a matrix's axes may be.
const SHEAR_TOLERANCE: f32 = 1e-3;

#[derive(Clone, Copy)]
pub struct Pose {
    pub position: DVec3,
    pub rotation: DQuat,
    pub scale: DVec3,
}

impl Pose {
    pub fn new(position: DVec3, rotation: DQuat, scale: DVec3) -> Result<Self, String> {
        let rotation = rotation / rotation.length();
        if rotation.is_finite() { Ok(Self { position, rotation, scale }) } else { Err("its rotation is zero".into()) }
    }

    pub fn of(node: &Node) -> Result<Self, String> {
        if let Some(matrix) = &node.matrix {
            let pose = Self::from_matrix(DAffine3::from_mat4(DMat4::from_cols_array(matrix)));
            return pose.ok_or_else(|| "its matrix has shear, which glTF forbids; apply it to the mesh".into());
        }
        let rotation = node.rotation.map_or(DQuat::IDENTITY, DQuat::from_array);
        Self::new(node.translation.unwrap_or_default().into(), rotation, node.scale.map_or(DVec3::ONE, DVec3::from))
    }

    /// `None` if the matrix has shear.
    pub fn from_matrix(matrix: DAffine3) -> Option<Self> {
        let (rough_scale, rough_rotation, _) =
            scale_rotation_position(&DMat4::from(matrix).as_mat4(), SHEAR_TOLERANCE)?;
        if matrix.matrix3.determinant() == 0.0 {
            // glam cannot split a matrix that scales an axis to nothing.
            return Self::new(matrix.translation, rough_rotation.as_dquat(), rough_scale.as_dvec3()).ok();
        }
        let (scale, rotation, position) = matrix.to_scale_rotation_translation();
        Self::new(position, rotation, scale).ok()
    }

    pub fn matrix(self) -> DAffine3 {
        DAffine3::from_scale_rotation_translation(self.scale, self.rotation, self.position)
    }
}
