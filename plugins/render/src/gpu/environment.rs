//! What surrounds a whole scene: ambient light, sky and fog.

use subscene_runtime::prelude::*;

use super::GpuTexture;

/// A scene's surroundings. If several are loaded, it is the renderer's choice which counts.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "render::Environment")]
#[repr(C)]
pub struct Environment {
    /// What they are.
    pub atmosphere: BlobRef<Atmosphere>,
}

/// Each part that is `None` is left to the renderer. Colours are linear.
#[derive(Blob, Clone, Debug, Default, PartialEq)]
#[blob(non_exhaustive)]
#[non_exhaustive]
pub struct Atmosphere {
    /// Light from all around. At 1, it alone makes a white surface white.
    pub ambient: Option<Vec3>,
    /// What is seen where nothing is drawn.
    pub sky: Option<Sky>,
    /// What hides things with distance.
    pub fog: Option<Fog>,
}

/// What is seen where nothing is drawn.
#[derive(Blob, Clone, Copy, Debug, Default, PartialEq)]
#[blob(non_exhaustive)]
#[non_exhaustive]
pub struct Sky {
    /// It multiplies the texture, if there is one.
    pub color: Vec3,
    /// An equirectangular panorama whose top is straight up. Its middle lies along +X, with +Z to the right. It may be null.
    pub texture: BlobRef<GpuTexture>,
}

/// Fog that thickens evenly between two distances from the eye.
#[derive(Blob, Clone, Copy, Debug, Default, PartialEq)]
#[blob(non_exhaustive)]
#[non_exhaustive]
pub struct Fog {
    /// What things fade to.
    pub color: Vec3,
    /// Nearer than this, there is none.
    pub start: f32,
    /// From here on, only fog is seen.
    pub end: f32,
}
