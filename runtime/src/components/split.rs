//! From a matrix to the scale, rotation and position that other tools and engines store.

use glam::{Mat3, Mat4, Quat, Vec3};

/// A matrix as a scale along each axis, then a rotation, then a position; `None` if it has shear beyond `tolerance`, which is the
/// cosine between two axes. Unlike glam's, it is right for axes that are scaled to nothing. A mirror is given to X.
#[inline]
pub fn scale_rotation_position(matrix: &Mat4, tolerance: f32) -> Option<(Vec3, Quat, Vec3)> {
    let linear = Mat3::from_mat4(*matrix);
    let mirror = if linear.determinant() < 0.0 { -1.0 } else { 1.0 };
    let scale = Vec3::new(mirror * linear.x_axis.length(), linear.y_axis.length(), linear.z_axis.length());
    let mut axes = [linear.x_axis / scale.x, linear.y_axis / scale.y, linear.z_axis / scale.z];
    if !axes.iter().all(|axis| axis.is_finite()) {
        axes = completed(axes.map(|axis| Some(axis).filter(|axis| axis.is_finite())));
    }
    let [x, y, z] = axes;
    let is_square = Vec3::new(x.dot(y), y.dot(z), z.dot(x)).abs().max_element() <= tolerance;
    is_square.then(|| (scale, Quat::from_mat3(&Mat3::from_cols(x, y, z)).normalize(), matrix.w_axis.truncate()))
}

/// An axis that is scaled to nothing may point anywhere that keeps the three at right angles.
#[cold]
fn completed(mut axes: [Option<Vec3>; 3]) -> [Vec3; 3] {
    for axis in [0, 1, 2, 0, 1, 2] {
        let next = axes[(axis + 1) % 3];
        let last = axes[(axis + 2) % 3];
        axes[axis] = axes[axis]
            .or(next.zip(last).map(|(next, last)| next.cross(last)))
            .or(next.or(last).map(|other| other.any_orthonormal_vector()));
    }
    [0, 1, 2].map(|axis| axes[axis].unwrap_or(Vec3::AXES[axis]))
}
