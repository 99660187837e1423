//! The components that make an entity visible, a camera or a light.

use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

use crate::{Material, Mesh};

/// What an entity is drawn with. Either may be swapped at run time.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "render::MaterialMeshInfo")]
#[repr(C)]
pub struct MaterialMeshInfo {
    /// Its shape.
    pub mesh: BlobRef<Mesh>,
    /// Its surface.
    pub material: BlobRef<Material>,
}

/// The box around an entity's mesh, in the entity's own space.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "render::RenderBounds")]
#[repr(C)]
pub struct RenderBounds {
    /// The box.
    pub aabb: Aabb,
}

/// Who sees an entity. Entities with different values never share a chunk or a batch.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[component(name = "render::RenderFilter", shared)]
#[repr(C)]
pub struct RenderFilter {
    /// From 0 to 31. A view sees the layers whose bits it has set.
    pub layer: u8,
    /// Whether it casts shadows.
    pub casts_shadows: bool,
    /// Whether shadows fall on it.
    pub receives_shadows: bool,
}

impl Default for RenderFilter {
    fn default() -> Self {
        Self { layer: 0, casts_shadows: true, receives_shadows: true }
    }
}

/// Hides an entity, and leaves it active.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "render::DisableRendering")]
#[repr(C)]
pub struct DisableRendering;

/// Multiplies the colour of this entity's material, without splitting its batch.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "render::BaseColor")]
#[repr(C)]
pub struct BaseColor {
    /// Linear red, green, blue and alpha.
    pub color: Vec4,
}

impl Default for BaseColor {
    fn default() -> Self {
        Self { color: Vec4::ONE }
    }
}

/// Light that this entity gives off, on top of what its material does.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "render::EmissiveColor")]
#[repr(C)]
pub struct EmissiveColor {
    /// Linear.
    pub color: Vec3,
}

/// Makes an entity visible only at some distances from the view. `LodGroup` bakes to these.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "render::LodRange")]
#[repr(C)]
pub struct LodRange {
    /// The least distance.
    pub from: f32,
    /// The distance at which it is no longer drawn.
    pub until: f32,
    /// The point that distance is measured to, in the entity's own space, so that a group's members switch together.
    pub origin: Vec3,
}

/// A further range that must hold as well as the entity's [`LodRange`], from a `LodGroup` around its own that stands elsewhere.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "render::OuterLodRange", buffer = 1)]
#[repr(C)]
pub struct OuterLodRange {
    /// The least distance.
    pub from: f32,
    /// The distance at which it is no longer drawn.
    pub until: f32,
    /// Where that group stands, in the entity's own space.
    pub origin: Vec3,
}

/// A point of view. It looks along its -Z, with Y up, and its scale is ignored.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "render::Camera")]
#[repr(C)]
pub struct Camera {
    /// From bottom to top, in degrees.
    pub field_of_view: f32,
    /// If more than 0, the camera is orthographic, and sees this much from bottom to top.
    pub orthographic_height: f32,
    /// The least distance that it sees.
    pub near: f32,
    /// The greatest.
    pub far: f32,
    /// A bit for each layer that it sees.
    pub layers: u32,
}

impl Default for Camera {
    fn default() -> Self {
        Self { field_of_view: 50.0, orthographic_height: 0.0, near: 0.1, far: 1000.0, layers: u32::MAX }
    }
}

/// How a [`Light`] spreads.
#[derive(Plain, Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum LightKind {
    /// From infinitely far, along its -Z.
    Directional,
    /// In all directions.
    Point,
    /// In a cone about its -Z.
    Spot,
}

/// A source of light.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "render::Light")]
#[repr(C)]
pub struct Light {
    /// How it spreads.
    pub kind: LightKind,
    /// Whether it casts shadows.
    pub casts_shadows: bool,
    /// Linear.
    pub color: Vec3,
    /// At 1, a white surface that faces it is white; for a point or a spot, from a distance of 1.
    pub intensity: f32,
    /// How far a point or a spot reaches.
    pub range: f32,
    /// In degrees from a spot's axis: where it starts to fade.
    pub inner_angle: f32,
    /// Where it has faded out.
    pub outer_angle: f32,
}

impl Default for Light {
    fn default() -> Self {
        Self {
            kind: LightKind::Directional,
            casts_shadows: true,
            color: Vec3::ONE,
            intensity: 1.0,
            range: 20.0,
            inner_angle: 0.0,
            outer_angle: 45.0,
        }
    }
}
