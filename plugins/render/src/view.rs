//! [`View`]: what a camera can see.

use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

use crate::Camera;

/// A frustum, the point that levels of detail are measured from, and the layers that are seen.
#[derive(Clone, Copy, Debug)]
pub struct View {
    /// Six planes, in two groups of four so that each group is tested at once: the x, y and z of their inward normals, and their
    /// offsets.
    planes: [[Vec4; 4]; 2],
    /// Where the eye is.
    pub position: Vec3,
    /// A bit for each layer that is seen.
    pub layers: u32,
}

impl View {
    /// From a matrix from the world to clip space, where depth runs from 0 to 1, or from 1 to 0.
    pub fn new(clip_from_world: Mat4, position: Vec3) -> Self {
        let [x, y, z, w] = [0, 1, 2, 3].map(|row| clip_from_world.row(row));
        let lanes = |[a, b, c, d]: [Vec4; 4]| [0, 1, 2, 3].map(|axis| Vec4::new(a[axis], b[axis], c[axis], d[axis]));
        Self {
            planes: [lanes([w + x, w - x, w + y, w - y]), lanes([z, w - z, Vec4::W, Vec4::W])],
            position,
            layers: u32::MAX,
        }
    }

    /// A camera's, for a picture of this width over height. Any scale in `placed` is ignored.
    pub fn of(camera: &Camera, placed: &LocalToWorld, aspect: f32) -> Self {
        let Camera { near, far, layers, .. } = *camera;
        let (scale, depth, w) = match camera.orthographic_height {
            0.0 => (
                1.0 / (camera.field_of_view.to_radians() / 2.0).tan(),
                Vec2::new(far, far * near) / (near - far),
                Vec2::NEG_X,
            ),
            height => (2.0 / height, Vec2::new(1.0, near) / (near - far), Vec2::Y),
        };
        let projection = Mat4::from_cols(
            Vec4::X * scale / aspect,
            Vec4::Y * scale,
            Vec4::new(0.0, 0.0, depth.x, w.x),
            Vec4::new(0.0, 0.0, depth.y, w.y),
        );
        Self { layers, ..Self::new(projection * without_scale(&placed.matrix).inverse(), placed.position()) }
    }

    /// One that sees all around, and so only chooses levels of detail: for shadows, which what is out of sight can cast.
    pub fn all_around(position: Vec3) -> Self {
        Self::new(Mat4::from_diagonal(Vec4::W), position)
    }

    /// For each group of planes, how far inside each the box's centre is, and how far the box reaches towards it.
    #[inline]
    fn measure(&self, aabb: &Aabb) -> [(Vec4, Vec4); 2] {
        let center = aabb.center();
        let half = aabb.half_size();
        let measure = |[x, y, z, offset]: &[Vec4; 4]| {
            (
                x * center.x + y * center.y + z * center.z + offset,
                x.abs() * half.x + y.abs() * half.y + z.abs() * half.z,
            )
        };
        [measure(&self.planes[0]), measure(&self.planes[1])]
    }

    /// Whether any of the box may be in view.
    #[inline]
    pub fn touches(&self, aabb: &Aabb) -> bool {
        let [a, b] = self.measure(aabb);
        (a.0 + a.1).min(b.0 + b.1).cmpge(Vec4::ZERO).all()
    }

    /// Whether all of it is.
    #[inline]
    pub fn contains(&self, aabb: &Aabb) -> bool {
        let [a, b] = self.measure(aabb);
        (a.0 - a.1).min(b.0 - b.1).cmpge(Vec4::ZERO).all()
    }
}

/// The same position, line of sight and way up, with unit axes at right angles.
fn without_scale(matrix: &Mat4) -> Mat4 {
    let back = matrix.z_axis.truncate().normalize_or(Vec3::Z);
    let right = matrix.y_axis.truncate().cross(back).normalize_or(back.any_orthonormal_vector());
    Mat4::from_cols(right.extend(0.0), back.cross(right).extend(0.0), back.extend(0.0), matrix.w_axis)
}
