//! Collision shapes, as blobs.

use subscene_runtime::prelude::*;

/// What an entity collides as. With no [`PhysicsBody`](crate::PhysicsBody), it is static, and stands at its `LocalToWorld`.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "physics::PhysicsCollider")]
#[repr(C)]
pub struct PhysicsCollider {
    /// Its shape, with scale baked in.
    pub shape: BlobRef<Compound>,
    /// The entity's scale when the shape was made. If the entity's differs, the shape is scaled to match.
    pub baked_scale: f32,
}

impl Default for PhysicsCollider {
    fn default() -> Self {
        Self { shape: BlobRef::NULL, baked_scale: 1.0 }
    }
}

/// All of one entity's shapes.
#[derive(Blob, Clone, Debug, Default, PartialEq)]
pub struct Compound {
    /// One for each collider that was merged into it.
    pub parts: Vec<ColliderPart>,
}

/// One shape, where it stands in its entity's space, and its surface.
#[derive(Blob, Clone, Copy, Debug, PartialEq)]
pub struct ColliderPart {
    /// The shape.
    pub geometry: BlobRef<Geometry>,
    /// Its origin.
    pub position: Vec3,
    /// Its axes.
    pub rotation: Quat,
    /// Two surfaces that touch use the mean of theirs.
    pub friction: f32,
    /// From 0, for no bounce, to 1. Two surfaces that touch use the greater of theirs.
    pub restitution: f32,
    /// A bit for each layer that it is in.
    pub layers: u32,
    /// A bit for each layer that it collides with. Two parts collide only if each collides with the other.
    pub collides_with: u32,
    /// Whether things pass through it, and are reported.
    pub is_trigger: bool,
}

impl ColliderPart {
    /// A solid part at the origin, in layer 0, that collides with everything.
    pub fn new(geometry: BlobRef<Geometry>) -> Self {
        Self {
            geometry,
            position: Vec3::ZERO,
            rotation: Quat::IDENTITY,
            friction: 0.5,
            restitution: 0.0,
            layers: 1,
            collides_with: u32::MAX,
            is_trigger: false,
        }
    }
}

/// A shape, centred on its origin. Capsules and cylinders stand along Y.
#[derive(Blob, Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields are the usual ones")]
pub enum Geometry {
    Box {
        half_size: Vec3,
    },
    Sphere {
        radius: f32,
    },
    /// `half_height` is from the middle to the centre of a cap.
    Capsule {
        radius: f32,
        half_height: f32,
    },
    Cylinder {
        radius: f32,
        half_height: f32,
    },
    /// A closed convex surface, whose triangles are anticlockwise from outside.
    ConvexHull {
        points: Vec<Vec3>,
        triangles: Vec<[u32; 3]>,
    },
    TriangleMesh {
        points: Vec<Vec3>,
        triangles: Vec<[u32; 3]>,
    },
}

impl From<GeometryView<'_>> for Geometry {
    fn from(view: GeometryView<'_>) -> Self {
        match view {
            GeometryView::Box { half_size } => Self::Box { half_size },
            GeometryView::Sphere { radius } => Self::Sphere { radius },
            GeometryView::Capsule { radius, half_height } => Self::Capsule { radius, half_height },
            GeometryView::Cylinder { radius, half_height } => Self::Cylinder { radius, half_height },
            GeometryView::ConvexHull { points, triangles } => {
                Self::ConvexHull { points: points.as_slice().into(), triangles: triangles.as_slice().into() }
            }
            GeometryView::TriangleMesh { points, triangles } => {
                Self::TriangleMesh { points: points.as_slice().into(), triangles: triangles.as_slice().into() }
            }
        }
    }
}

/// Ground as a grid of heights, centred on its origin along X and Z.
#[derive(Blob, Clone, Debug, PartialEq)]
#[blob(non_exhaustive)]
#[non_exhaustive]
pub struct Heights {
    /// Row by row from -Z, and each from -X.
    pub heights: Vec<f32>,
    /// How many are in a row.
    pub columns: u32,
    /// Its width, what the heights are multiplied by, and its depth.
    pub size: Vec3,
}

impl Heights {
    /// It needs at least two rows and two columns.
    pub fn new(heights: Vec<f32>, columns: u32, size: Vec3) -> Self {
        Self { heights, columns, size }
    }
}

/// The shape of each part of a static [`PhysicsCollider`] whose `geometry` is null.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "physics::ColliderHeights")]
#[repr(C)]
pub struct ColliderHeights {
    /// The grid.
    pub heights: BlobRef<Heights>,
}
