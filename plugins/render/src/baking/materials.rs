//! Materials and textures, from designers and from models.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageError, ImageReader, RgbaImage};
use serde::Deserialize;
use subscene_baking::{BakeError, FileRef, ModelImage, ModelMaterial, Reader};
use subscene_runtime::prelude::*;

use crate::{Alpha, ColorSpace, Material, Texture, TextureEncoding};

/// At four bytes each, they take 2 GiB.
const MOST_PIXELS: u64 = 1 << 29;

/// What a designer says of a material. Whatever is left out stays as the model, or the default, has it.
#[derive(Deserialize, Debug, Default)]
pub struct MaterialEdit {
    color: Option<Vec4>,
    metallic: Option<f32>,
    roughness: Option<f32>,
    emissive: Option<Vec3>,
    alpha: Option<Alpha>,
    double_sided: Option<bool>,
    texture: Option<FileRef>,
    metallic_roughness_texture: Option<FileRef>,
    normal_texture: Option<FileRef>,
    emissive_texture: Option<FileRef>,
}

impl MaterialEdit {
    /// `field` is where it is written, for errors.
    pub fn apply(&self, base: Material, field: &str, reader: &mut Reader<'_>) -> Result<Material, BakeError> {
        let mut fractions = [
            ("metallic", self.metallic),
            ("roughness", self.roughness),
            ("color", self.color.map(Vec4::max_element)),
            ("color", self.color.map(Vec4::min_element)),
        ]
        .into_iter();
        if let Some((name, _)) = fractions.find(|(_, value)| value.is_some_and(|value| !(0.0..=1.0).contains(&value))) {
            return Err(BakeError::new(format!("a material's `{name}` runs from 0 to 1")).at(format!("{field}.{name}")));
        }
        let mut replace = |name: &str, file: &Option<FileRef>, space, old| {
            let replaced = file.clone().map_or(Ok(old), |file| texture(&Some(ModelImage::File(file)), space, reader));
            replaced.map_err(|error| error.at(format!("{field}.{name}")))
        };
        let is_see_through = self.color.is_some_and(|color| color.w < 1.0) && base.alpha == Alpha::Opaque;
        Ok(Material {
            color: self.color.unwrap_or(base.color),
            metallic: self.metallic.unwrap_or(base.metallic),
            roughness: self.roughness.unwrap_or(base.roughness),
            emissive: self.emissive.unwrap_or(base.emissive),
            alpha: self.alpha.unwrap_or(if is_see_through { Alpha::Blend } else { base.alpha }),
            double_sided: self.double_sided.unwrap_or(base.double_sided),
            color_texture: replace("texture", &self.texture, ColorSpace::Srgb, base.color_texture)?,
            metallic_roughness_texture: replace(
                "metallic_roughness_texture",
                &self.metallic_roughness_texture,
                ColorSpace::Linear,
                base.metallic_roughness_texture,
            )?,
            normal_texture: replace("normal_texture", &self.normal_texture, ColorSpace::Linear, base.normal_texture)?,
            emissive_texture: replace(
                "emissive_texture",
                &self.emissive_texture,
                ColorSpace::Srgb,
                base.emissive_texture,
            )?,
        })
    }
}

pub fn from_model(material: &ModelMaterial, reader: &mut Reader<'_>) -> Result<Material, BakeError> {
    let ModelMaterial { color, metallic, roughness, emissive, double_sided, .. } = *material;
    Ok(Material {
        color,
        metallic,
        roughness,
        emissive,
        alpha: material
            .alpha_cutoff
            .map_or(if material.is_blended { Alpha::Blend } else { Alpha::Opaque }, Alpha::Mask),
        double_sided,
        color_texture: texture(&material.color_texture, ColorSpace::Srgb, reader)?,
        metallic_roughness_texture: texture(&material.metallic_roughness_texture, ColorSpace::Linear, reader)?,
        normal_texture: texture(&material.normal_texture, ColorSpace::Linear, reader)?,
        emissive_texture: texture(&material.emissive_texture, ColorSpace::Srgb, reader)?,
    })
}

fn texture(
    image: &Option<ModelImage>,
    space: ColorSpace,
    reader: &mut Reader<'_>,
) -> Result<BlobRef<Texture>, BakeError> {
    image.clone().map_or(Ok(BlobRef::NULL), |image| reader.memo((image, space), decode).map(|texture| *texture))
}

fn decode(
    (image, color_space): &(ModelImage, ColorSpace),
    reader: &mut Reader<'_>,
) -> Result<BlobRef<Texture>, BakeError> {
    let (bytes, name) = match image {
        ModelImage::File(file) => (reader.read(file)?, format!("`{}`", file.path())),
        ModelImage::Embedded(bytes) => (&**bytes, "an image inside the model".into()),
        _ => return Err("this kind of image is not supported".into()),
    };
    let pixels = rgba_pixels(bytes).map_err(|cause| format!("{name} {cause}"))?;
    let (width, height) = pixels.dimensions();
    reader.blob(&Texture {
        width,
        height,
        encoding: TextureEncoding::Rgba8,
        color_space: *color_space,
        pixels: pixels.into_raw(),
    })
}

/// An error continues a sentence that starts with the image's name.
fn rgba_pixels(bytes: &[u8]) -> Result<RgbaImage, String> {
    let unreadable = |cause: ImageError| format!("cannot be read as a PNG or a JPEG: {cause}");
    let format = image::guess_format(bytes).map_err(unreadable)?;
    let decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(unreadable)?;
    let (width, height) = decoder.dimensions();
    if u64::from(width) * u64::from(height) > MOST_PIXELS {
        return Err(format!("is {width} × {height} pixels, and the limit is {MOST_PIXELS} pixels in all"));
    }
    Ok(DynamicImage::from_decoder(decoder).map_err(unreadable)?.into_rgba8())
}
