//! What a bake with a target draws with. Each type can gain fields and variants, and old output then migrates as it loads.

#[cfg(feature = "decode")]
mod decode;
mod deformation;
mod environment;
mod material;
mod mesh;
mod plain;
mod quantize;
mod texture;

use subscene_runtime::prelude::*;

pub use deformation::{Deformable, Deformation, DeformationView, MorphTarget, MorphTargetView};
pub use environment::{Atmosphere, AtmosphereView, Environment, Fog, FogView, Sky, SkyView};
pub use material::{
    Filter, MaterialTexture, MaterialTextureView, PbrMaterial, PbrMaterialView, Sampler, SamplerView, TextureSlot, Wrap,
};
pub use mesh::{
    GpuMesh, GpuMeshView, IndexFormat, MeshData, Semantic, UvRange, UvRangeView, VertexChannel, VertexChannelView,
    VertexFormat,
};
pub use quantize::Precision;
pub use texture::{GpuTexture, GpuTextureView, TextureFormat, TextureLevel};

/// What an entity is drawn with, in a bake that has a target. Either may be swapped at run time.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "render::Drawable")]
#[repr(C)]
pub struct Drawable {
    /// Its shape.
    pub mesh: BlobRef<GpuMesh>,
    /// Its surface.
    pub material: BlobRef<PbrMaterial>,
}
