//! How a model's surfaces look.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{Affine2, Vec3, Vec4};

use crate::values::FileRef;

/// A metallic-roughness material, with glTF's meanings.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are glTF's")]
pub struct ModelMaterial {
    /// It is empty if the material has none.
    pub name: String,
    pub color: Vec4,
    pub metallic: f32,
    pub roughness: f32,
    pub emissive: Vec3,
    /// If set, what is less opaque than this is cut out.
    pub alpha_cutoff: Option<f32>,
    pub is_blended: bool,
    pub double_sided: bool,
    /// These four are for [`ModelPart::uvs`](super::ModelPart::uvs). A reader that fills `textures` fills them too.
    pub color_texture: Option<ModelImage>,
    pub metallic_roughness_texture: Option<ModelImage>,
    pub normal_texture: Option<ModelImage>,
    pub emissive_texture: Option<ModelImage>,
    /// Every texture, with how it is laid on. If there are none, the four above are all.
    pub textures: BTreeMap<ModelTextureSlot, ModelTexture>,
    pub is_unlit: bool,
    pub normal_scale: f32,
    pub occlusion_strength: f32,
    pub transmission: f32,
    pub thickness: f32,
    /// Infinite where light is not absorbed.
    pub attenuation_distance: f32,
    pub attenuation_color: Vec3,
    pub ior: f32,
    pub specular: f32,
    pub specular_color: Vec3,
    pub clearcoat: f32,
    pub clearcoat_roughness: f32,
    pub clearcoat_normal_scale: f32,
    pub anisotropy_strength: f32,
    /// In radians.
    pub anisotropy_rotation: f32,
    /// If set, it takes the place of `color`, `metallic`, `roughness` and their textures.
    pub specular_glossiness: Option<ModelSpecularGlossiness>,
}

/// The basic factors are zero, and the rest are what has no effect.
impl Default for ModelMaterial {
    fn default() -> ModelMaterial {
        Self {
            name: String::new(),
            color: Vec4::ZERO,
            metallic: 0.0,
            roughness: 0.0,
            emissive: Vec3::ZERO,
            alpha_cutoff: None,
            is_blended: false,
            double_sided: false,
            color_texture: None,
            metallic_roughness_texture: None,
            normal_texture: None,
            emissive_texture: None,
            textures: BTreeMap::new(),
            is_unlit: false,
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
            specular_glossiness: None,
        }
    }
}

/// The factors of the older way to describe a surface. Its textures are in the slots `Diffuse` and `SpecularGlossiness`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are glTF's")]
pub struct ModelSpecularGlossiness {
    pub diffuse: Vec4,
    pub specular: Vec3,
    pub glossiness: f32,
}

impl Default for ModelSpecularGlossiness {
    fn default() -> Self {
        Self { diffuse: Vec4::ONE, specular: Vec3::ONE, glossiness: 1.0 }
    }
}

/// What a texture is for. Its channels mean what they do in glTF.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are glTF's")]
pub enum ModelTextureSlot {
    Color,
    MetallicRoughness,
    Normal,
    Occlusion,
    Emissive,
    Transmission,
    Thickness,
    Specular,
    SpecularColor,
    Clearcoat,
    ClearcoatRoughness,
    ClearcoatNormal,
    Anisotropy,
    Diffuse,
    SpecularGlossiness,
}

/// An image, and how it is laid on a surface.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ModelTexture {
    /// Textures that share an embedded image share its `Arc`.
    pub image: ModelImage,
    /// What a message calls an embedded image: its name, or else its number.
    pub image_name: String,
    /// A position in [`ModelPart::uv_sets`](super::ModelPart::uv_sets).
    pub uv_set: usize,
    /// From those coordinates to the image's.
    pub transform: Affine2,
    /// How the image is sampled.
    pub sampler: ModelSampler,
}

impl ModelTexture {
    /// One that is smooth, repeats, and uses the first set of coordinates as it is.
    pub fn new(image: ModelImage) -> Self {
        let sampler = ModelSampler::default();
        Self { image, image_name: String::new(), uv_set: 0, transform: Affine2::IDENTITY, sampler }
    }
}

/// How an image is sampled. The default is smooth, with mipmaps, and repeats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelSampler {
    /// Across the image, and down it.
    pub wrap: [ModelWrap; 2],
    /// Whether pixels are squares when they are enlarged.
    pub magnifies_nearest: bool,
    /// Whether one pixel is picked when they are shrunk.
    pub minifies_nearest: bool,
    /// Whether one mipmap is picked, not a blend of two.
    pub picks_nearest_mipmap: bool,
    /// Whether only the full image is used.
    pub ignores_mipmaps: bool,
}

/// What lies beyond an image's edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelWrap {
    /// The image again.
    #[default]
    Repeat,
    /// Its mirror image.
    Mirror,
    /// The pixels of the edge.
    Clamp,
}

/// An image that is still encoded: as PNG, JPEG, WebP, KTX2 or Radiance HDR.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ModelImage {
    /// In a file of its own.
    File(FileRef),
    /// Inside the model.
    Embedded(Arc<[u8]>),
}
