//! The transform components.
//!
//! Each forces its own alignment, so that glam's `scalar-math` feature, which any crate in a build can turn on, does
//! not change its layout.

use glam::{Affine3A, DMat3, DMat4, DQuat, Mat4, Quat, Vec3};
use subscene_schema::{Component, Entity};

/// Where an entity is in the world. The transform system computes it for entities with a [`LocalTransform`].
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "subscene::LocalToWorld")]
#[repr(C, align(16))]
pub struct LocalToWorld {
    /// From the entity's space to the world's.
    pub matrix: Mat4,
}

/// An entity's position, rotation and uniform scale: relative to its [`Parent`], or else to the world.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "subscene::LocalTransform")]
#[repr(C, align(16))]
pub struct LocalTransform {
    /// Right-handed, with Y up.
    pub position: Vec3,
    /// The same along every axis.
    pub scale: f32,
    /// Normalised.
    pub rotation: Quat,
}

/// Non-uniform scale, shear and mirroring, applied before the [`LocalTransform`].
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "subscene::PostTransformMatrix")]
#[repr(C, align(16))]
pub struct PostTransformMatrix {
    /// `LocalToWorld` is the parent's, times the local transform, times this.
    pub matrix: Mat4,
}

/// Makes an entity's [`LocalTransform`] relative to another entity's [`LocalToWorld`].
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "subscene::Parent")]
#[repr(C)]
pub struct Parent {
    /// While it is not alive, the child stays where it is.
    pub entity: Entity,
}

impl LocalToWorld {
    /// The entity's origin in the world.
    #[inline]
    pub fn position(&self) -> Vec3 {
        self.matrix.w_axis.truncate()
    }

    /// A point of the entity's space in the world's.
    #[inline]
    pub fn transform_point(&self, point: Vec3) -> Vec3 {
        self.matrix.transform_point3(point)
    }
}

impl Default for LocalTransform {
    fn default() -> Self {
        Self::IDENTITY
    }
}

impl LocalTransform {
    /// At the origin, unrotated and unscaled.
    pub const IDENTITY: Self = Self::at(Vec3::ZERO);

    /// At `position`, unrotated and unscaled.
    pub const fn at(position: Vec3) -> Self {
        Self { position, scale: 1.0, rotation: Quat::IDENTITY }
    }

    /// Splits an affine matrix into a transform and, if it is not a similarity, the matrix that makes up the rest.
    ///
    /// It uses only arithmetic and square roots, so every machine gets the same bits.
    pub fn decompose(matrix: DMat4) -> (Self, Option<PostTransformMatrix>) {
        /// How far, relative to its size, a scale may be from uniform.
        const TOLERANCE: f64 = 1e-5;
        let linear = DMat3::from_mat4(matrix);
        // The nearest right-handed axes to the matrix's own. Whatever they leave over is scale and shear.
        let x = linear.x_axis.try_normalize();
        let z = x.and_then(|x| x.cross(linear.y_axis).try_normalize());
        let axes = x.zip(z).map_or(DMat3::IDENTITY, |(x, z)| DMat3::from_cols(x, z.cross(x), z));
        let rest = axes.transpose() * linear;
        let scale = (rest.x_axis.x + rest.y_axis.y + rest.z_axis.z) / 3.0;
        let is_uniform = scale >= 0.0 && rest.abs_diff_eq(DMat3::IDENTITY * scale, TOLERANCE * scale);
        let position = matrix.w_axis.truncate().as_vec3();
        let rotation = DQuat::from_mat3(&axes).normalize().as_quat();
        let post = (!is_uniform).then(|| PostTransformMatrix { matrix: DMat4::from_mat3(rest).as_mat4() });
        (Self { position, scale: if is_uniform { scale as f32 } else { 1.0 }, rotation }, post)
    }

    /// The same transform as a matrix.
    #[inline]
    pub fn to_matrix(&self) -> Mat4 {
        Affine3A::from_scale_rotation_translation(Vec3::splat(self.scale), self.rotation, self.position).into()
    }

    /// The direction that it faces: -Z, rotated, as for a glTF camera.
    pub fn forward(&self) -> Vec3 {
        self.rotation * Vec3::NEG_Z
    }

    /// +X, rotated.
    pub fn right(&self) -> Vec3 {
        self.rotation * Vec3::X
    }

    /// +Y, rotated.
    pub fn up(&self) -> Vec3 {
        self.rotation * Vec3::Y
    }

    /// Turns it about its own axes.
    #[inline]
    pub fn rotate(&mut self, rotation: Quat) {
        self.rotation = (self.rotation * rotation).normalize();
    }

    /// Turns it about its own X axis.
    pub fn rotate_x(&mut self, radians: f32) {
        self.rotate(Quat::from_rotation_x(radians));
    }

    /// Turns it about its own Y axis.
    pub fn rotate_y(&mut self, radians: f32) {
        self.rotate(Quat::from_rotation_y(radians));
    }

    /// Turns it about its own Z axis.
    pub fn rotate_z(&mut self, radians: f32) {
        self.rotate(Quat::from_rotation_z(radians));
    }

    /// Turns [`forward`](Self::forward) towards `target`. It does nothing if that leaves the rotation undecided.
    pub fn look_at(&mut self, target: Vec3, up: Vec3) {
        let back = (self.position - target).normalize_or_zero();
        if let Some(right) = up.cross(back).try_normalize() {
            self.rotation = Quat::from_mat3(&glam::Mat3::from_cols(right, back.cross(right), back));
        }
    }

    /// A point of its own space in its parent's.
    pub fn transform_point(&self, point: Vec3) -> Vec3 {
        self.position + self.rotation * point * self.scale
    }

    /// From its numbers, in the order in which they are stored.
    #[inline]
    pub(crate) fn from_lanes([x, y, z, scale, rotation @ ..]: [f32; 8]) -> Self {
        Self { position: Vec3::new(x, y, z), scale, rotation: Quat::from_array(rotation) }
    }

    #[inline]
    pub(crate) fn to_lanes(self) -> [f32; 8] {
        bytemuck::cast([self.position.extend(self.scale).to_array(), self.rotation.to_array()])
    }

    /// A point of its parent's space in its own.
    pub fn inverse_transform_point(&self, point: Vec3) -> Vec3 {
        self.rotation.inverse() * (point - self.position) / self.scale
    }

    /// A transform relative to this one, as one relative to this one's parent.
    pub fn transform(&self, child: &Self) -> Self {
        Self {
            position: self.transform_point(child.position),
            scale: self.scale * child.scale,
            rotation: self.rotation * child.rotation,
        }
    }
}
