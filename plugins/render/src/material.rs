//! [`Material`] and [`Texture`].

use subscene_runtime::prelude::*;

/// A metallic-roughness surface, with glTF's meanings. Colours are linear, and each texture, which may be null, multiplies its
/// factor.
#[derive(Blob, Clone, Copy, Debug, PartialEq)]
pub struct Material {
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
    /// For `color`.
    pub color_texture: BlobRef<Texture>,
    /// Roughness in green, and metalness in blue.
    pub metallic_roughness_texture: BlobRef<Texture>,
    /// In tangent space. Meshes have no tangents; derive them from their UVs.
    pub normal_texture: BlobRef<Texture>,
    /// For `emissive`.
    pub emissive_texture: BlobRef<Texture>,
}

/// What a material's alpha does.
#[derive(Blob, Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "bake", derive(serde::Deserialize))]
pub enum Alpha {
    /// Nothing.
    Opaque,
    /// What is less opaque than this is cut out.
    Mask(f32),
    /// It blends with what is behind.
    Blend,
}

impl Default for Material {
    fn default() -> Self {
        Self {
            color: Vec4::ONE,
            metallic: 0.0,
            roughness: 0.8,
            emissive: Vec3::ZERO,
            alpha: Alpha::Opaque,
            double_sided: false,
            color_texture: BlobRef::NULL,
            metallic_roughness_texture: BlobRef::NULL,
            normal_texture: BlobRef::NULL,
            emissive_texture: BlobRef::NULL,
        }
    }
}

/// An image that repeats in both directions.
#[derive(Blob, Clone, Debug, PartialEq)]
pub struct Texture {
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// How `pixels` are stored.
    pub encoding: TextureEncoding,
    /// What their numbers mean.
    pub color_space: ColorSpace,
    /// Row by row from the top, with no padding and no mipmaps.
    pub pixels: Vec<u8>,
}

impl<'a> TextureView<'a> {
    /// Its pixels, if they are encoded as [`TextureEncoding::Rgba8`] and there are as many as its size says.
    pub fn rgba8(&self) -> Option<&'a [u8]> {
        let is_whole = self.pixels.len() as u128 == 4 * u128::from(self.width) * u128::from(self.height);
        (self.encoding == TextureEncoding::Rgba8 && is_whole).then(|| self.pixels.as_slice())
    }
}

/// How a texture's pixels are stored.
#[derive(Blob, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TextureEncoding {
    /// A byte each of red, green, blue and alpha, not premultiplied.
    Rgba8,
}

/// What a texture's numbers mean.
#[derive(Blob, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ColorSpace {
    /// Colours, which a sampler must decode.
    Srgb,
    /// Data, such as normals.
    Linear,
}
