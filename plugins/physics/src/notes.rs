//! Components in which the bakers tell the simulation how a shape was made. Games have no use for them.

use subscene_runtime::prelude::*;

/// On an entity whose scale is not uniform, or whose shape was made at another size than its own.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "physics::BakedScale")]
#[repr(C)]
pub struct BakedScale {
    /// The [`mean_scale`] of what the entity's matrix has beyond a `LocalTransform`.
    pub stretch: f32,
    /// How much larger the entity was than its shape, when its mass was worked out.
    pub growth: f32,
}

/// The uniform scale that changes volumes as the matrix does.
pub fn mean_scale(matrix: Mat4) -> f32 {
    let [x, y, z] = [matrix.x_axis, matrix.y_axis, matrix.z_axis].map(|axis| axis.truncate().as_dvec3());
    libm::cbrt(x.cross(y).dot(z).abs()) as f32
}

/// On a body: the parts that came from one object below it.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "physics::ChildCollider", buffer = 1)]
#[repr(C)]
pub struct ChildCollider {
    /// Where the object stood in the space of `shape`, with its [`mean_scale`].
    pub rest: LocalTransform,
    pub entity: Entity,
    pub shape: BlobRef<crate::Compound>,
    pub first: u32,
    pub count: u32,
    /// Whether `shape` is the body's own. If not, the object was inactive, and it has a shape to itself.
    pub is_merged: bool,
}

/// On an entity that has a [`ChildCollider`]'s parts, or lies between that one and its body.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "physics::PartOf")]
#[repr(C)]
pub struct PartOf {
    pub body: Entity,
}

/// On a body inside a prefab. It is in world space, so nothing else would take it to where the game puts a copy's root.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "physics::StartsWithRoot")]
#[repr(C)]
pub struct StartsWithRoot {
    pub baked: LocalTransform,
    pub baked_root: LocalTransform,
    pub root: Entity,
    pub has_started: bool,
}

/// What undoes a transform.
pub fn inverse(transform: &LocalTransform) -> LocalTransform {
    let rotation = transform.rotation.inverse();
    let scale = transform.scale.recip();
    LocalTransform { position: rotation * -transform.position * scale, scale, rotation }
}
