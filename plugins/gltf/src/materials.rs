//! Materials, and the texture coordinates that they use.

use subscene_baking::{ModelImage, ModelMaterial};
use subscene_runtime::glam::{Affine2, Mat2, Vec2, Vec3};

use crate::file::{Gltf, Located, locate};
use crate::json::{Material, TextureUse, item};

impl Gltf<'_> {
    /// `None` for a texture whose only image is in a format that an extension adds.
    fn image(&self, texture: &Option<TextureUse>) -> Result<Option<ModelImage>, String> {
        let texture =
            texture.as_ref().map(|texture| item(&self.root.textures, texture.index, "texture")).transpose()?;
        let Some(index) = texture.and_then(|texture| texture.source) else { return Ok(None) };
        let image = item(&self.root.images, index, "image")?;
        Ok(Some(match (image.uri.as_deref().map(|uri| locate(&self.file, uri)).transpose()?, image.buffer_view) {
            (Some(Located::File(file)), _) => ModelImage::File(file),
            (Some(Located::Embedded(bytes)), _) => ModelImage::Embedded(bytes.into()),
            (None, Some(view)) => ModelImage::Embedded(self.view(view)?.0.into()),
            (None, None) => return Err(format!("the image {index} has no data")),
        }))
    }

    pub fn material(&self, source: &Material) -> Result<ModelMaterial, String> {
        let pbr = &source.pbr_metallic_roughness;
        let mut material = ModelMaterial::default();
        material.color = pbr.base_color_factor.unwrap_or([1.0; 4]).into();
        material.metallic = pbr.metallic_factor.unwrap_or(1.0);
        material.roughness = pbr.roughness_factor.unwrap_or(1.0);
        material.emissive =
            Vec3::from(source.emissive_factor) * source.extensions.emission.emissive_strength.unwrap_or(1.0);
        material.alpha_cutoff = (source.alpha_mode == "MASK").then(|| source.alpha_cutoff.unwrap_or(0.5));
        material.is_blended = source.alpha_mode == "BLEND";
        material.double_sided = source.double_sided;
        material.color_texture = self.image(&pbr.base_color_texture)?;
        material.metallic_roughness_texture = self.image(&pbr.metallic_roughness_texture)?;
        material.normal_texture = self.image(&source.normal_texture)?;
        material.emissive_texture = self.image(&source.emissive_texture)?;
        Ok(material)
    }
}

/// The set of texture coordinates that a material's first texture uses, and how it transforms them. A mesh has one set.
pub fn coordinates(material: &Material) -> (usize, Affine2) {
    let pbr = &material.pbr_metallic_roughness;
    let mut textures = [
        &pbr.base_color_texture,
        &material.emissive_texture,
        &material.normal_texture,
        &pbr.metallic_roughness_texture,
    ]
    .into_iter()
    .flatten();
    let Some(texture) = textures.next() else { return (0, Affine2::IDENTITY) };
    let Some(transform) = &texture.extensions.texture_transform else { return (texture.tex_coord, Affine2::IDENTITY) };
    let (sine, cosine) = libm::sincosf(transform.rotation);
    let scale = transform.scale.map_or(Vec2::ONE, Vec2::from);
    let linear = Mat2::from_cols(Vec2::new(cosine, -sine) * scale.x, Vec2::new(sine, cosine) * scale.y);
    (transform.tex_coord.unwrap_or(texture.tex_coord), Affine2::from_mat2_translation(linear, transform.offset.into()))
}
