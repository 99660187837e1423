//! [`PbrMaterial`], and how its textures are laid on.

use subscene_runtime::glam::Affine2;
use subscene_runtime::prelude::*;

use super::GpuTexture;
use crate::Alpha;

/// A surface, with the meanings of glTF and its extensions. Colours are linear, and each texture multiplies its factor.
///
/// ```
/// let mut glass = subscene_render::PbrMaterial::default();
/// glass.transmission = 1.0;
/// ```
#[derive(Blob, Clone, Debug, PartialEq)]
#[blob(non_exhaustive)]
#[non_exhaustive]
pub struct PbrMaterial {
    /// Red, green, blue and alpha.
    pub color: Vec4,
    /// From 0 to 1.
    pub metallic: f32,
    /// From 0 to 1.
    pub roughness: f32,
    /// The light that it gives off.
    pub emissive: Vec3,
    /// What its alpha does.
    pub alpha: Alpha,
    /// Whether the backs of triangles are drawn.
    pub double_sided: bool,
    /// Whether it shows its colour as it is, whatever the lights.
    pub unlit: bool,
    /// Multiplies the x and y of the normal map.
    pub normal_scale: f32,
    /// From 0, where the occlusion map has no effect, to 1.
    pub occlusion_strength: f32,
    /// How much light goes through, from 0 to 1.
    pub transmission: f32,
    /// Of the volume below the surface, in the mesh's own units. At 0 it is a thin wall.
    pub thickness: f32,
    /// How far white light goes in that volume before it has `attenuation_color`. It may be infinite.
    pub attenuation_distance: f32,
    /// See `attenuation_distance`.
    pub attenuation_color: Vec3,
    /// Its index of refraction.
    pub ior: f32,
    /// How strongly it reflects where it is no metal, from 0 to 1.
    pub specular: f32,
    /// Tints that reflection.
    pub specular_color: Vec3,
    /// The strength of a clear layer on top, from 0 to 1.
    pub clearcoat: f32,
    /// That layer's, from 0 to 1.
    pub clearcoat_roughness: f32,
    /// Multiplies the x and y of that layer's normal map.
    pub clearcoat_normal_scale: f32,
    /// How far highlights stretch, from 0 to 1.
    pub anisotropy_strength: f32,
    /// Which way they do, in radians anticlockwise from the tangent.
    pub anisotropy_rotation: f32,
    /// At most one for each slot.
    pub textures: Vec<MaterialTexture>,
}

impl Default for PbrMaterial {
    fn default() -> Self {
        Self {
            color: Vec4::ONE,
            metallic: 0.0,
            roughness: 0.8,
            emissive: Vec3::ZERO,
            alpha: Alpha::Opaque,
            double_sided: false,
            unlit: false,
            normal_scale: 1.0,
            occlusion_strength: 1.0,
            transmission: 0.0,
            thickness: 0.0,
            attenuation_distance: f32::INFINITY,
            attenuation_color: Vec3::ONE,
            ior: 1.5,
            specular: 1.0,
            specular_color: Vec3::ONE,
            clearcoat: 0.0,
            clearcoat_roughness: 0.0,
            clearcoat_normal_scale: 1.0,
            anisotropy_strength: 0.0,
            anisotropy_rotation: 0.0,
            textures: Vec::new(),
        }
    }
}

impl From<PbrMaterialView<'_>> for PbrMaterial {
    fn from(view: PbrMaterialView<'_>) -> Self {
        Self {
            color: view.color,
            metallic: view.metallic,
            roughness: view.roughness,
            emissive: view.emissive,
            alpha: view.alpha.into(),
            double_sided: view.double_sided,
            unlit: view.unlit,
            normal_scale: view.normal_scale,
            occlusion_strength: view.occlusion_strength,
            transmission: view.transmission,
            thickness: view.thickness,
            attenuation_distance: view.attenuation_distance,
            attenuation_color: view.attenuation_color,
            ior: view.ior,
            specular: view.specular,
            specular_color: view.specular_color,
            clearcoat: view.clearcoat,
            clearcoat_roughness: view.clearcoat_roughness,
            clearcoat_normal_scale: view.clearcoat_normal_scale,
            anisotropy_strength: view.anisotropy_strength,
            anisotropy_rotation: view.anisotropy_rotation,
            textures: view.textures.iter().map(MaterialTexture::from).collect(),
        }
    }
}

impl PbrMaterial {
    /// The texture in a slot.
    pub fn texture(&self, slot: TextureSlot) -> Option<&MaterialTexture> {
        self.textures.iter().find(|texture| texture.slot == slot)
    }
}

/// What a texture is for, and which of its channels count.
#[derive(Blob, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum TextureSlot {
    /// All four.
    Color,
    /// Roughness in green, and metalness in blue.
    MetallicRoughness,
    /// A normal's x in red and its y in green, each from -1 to 1. Its z is what makes its length 1.
    Normal,
    /// Red.
    Occlusion,
    /// Red, green and blue.
    Emissive,
    /// Red.
    Transmission,
    /// Green.
    Thickness,
    /// Alpha.
    Specular,
    /// Red, green and blue.
    SpecularColor,
    /// Red.
    Clearcoat,
    /// Green.
    ClearcoatRoughness,
    /// As for `Normal`.
    ClearcoatNormal,
    /// A direction in red and green, and the strength in blue.
    Anisotropy,
}

/// One of a material's textures, and how it is laid on.
#[derive(Blob, Clone, Copy, Debug, PartialEq)]
#[blob(non_exhaustive)]
#[non_exhaustive]
pub struct MaterialTexture {
    /// What it is for.
    pub slot: TextureSlot,
    /// Its pixels.
    pub texture: BlobRef<GpuTexture>,
    /// Which of the mesh's coordinates it uses: 0 or 1.
    pub uv_set: u8,
    /// From those to the texture's, as the columns of `uv_transform`.
    pub transform: [Vec2; 3],
    /// How it is sampled.
    pub sampler: Sampler,
}

impl MaterialTexture {
    /// One that is smooth, repeats, and uses the first set of coordinates as it is.
    pub fn new(slot: TextureSlot, texture: BlobRef<GpuTexture>) -> Self {
        Self { slot, texture, uv_set: 0, transform: [Vec2::X, Vec2::Y, Vec2::ZERO], sampler: Sampler::default() }
    }

    /// From the mesh's coordinates to the texture's.
    pub fn uv_transform(&self) -> Affine2 {
        let [x_axis, y_axis, offset] = self.transform;
        Affine2::from_cols(x_axis, y_axis, offset)
    }
}

impl From<MaterialTextureView<'_>> for MaterialTexture {
    fn from(view: MaterialTextureView<'_>) -> Self {
        let MaterialTextureView { slot, texture, uv_set, transform, sampler } = view;
        let SamplerView { wrap, magnify, minify, mipmap } = sampler;
        Self { slot, texture, uv_set, transform, sampler: Sampler { wrap, magnify, minify, mipmap } }
    }
}

/// How a texture is sampled. The default is smooth, and repeats.
#[derive(Blob, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[blob(non_exhaustive)]
#[non_exhaustive]
pub struct Sampler {
    /// Across the texture, and down it.
    pub wrap: [Wrap; 2],
    /// Where a pixel is enlarged.
    pub magnify: Filter,
    /// Where it is shrunk.
    pub minify: Filter,
    /// Between two levels.
    pub mipmap: Filter,
}

/// What lies beyond a texture's edge.
#[derive(Blob, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "bake", derive(serde::Deserialize))]
#[non_exhaustive]
pub enum Wrap {
    /// The texture again.
    #[default]
    Repeat,
    /// Its mirror image.
    Mirror,
    /// The pixels of the edge.
    Clamp,
}

/// What lies between pixels.
#[derive(Blob, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "bake", derive(serde::Deserialize))]
#[non_exhaustive]
pub enum Filter {
    /// A blend of them.
    #[default]
    Linear,
    /// The nearest, as pixel art wants.
    Nearest,
}
