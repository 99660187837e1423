//! From an image, what it is for, and the settings, to a texture.

#[cfg(feature = "astc")]
mod astc;
mod cook;
mod coverage;
mod encode;
mod picture;
mod resize;
mod source;
mod specular;

use subscene_baking::{BakeError, Reader, Target};
use subscene_runtime::prelude::*;

pub use picture::Role;
pub use source::{Image, Images, Source};
pub use specular::{Converted, Factors};

use super::settings::{Compression, Preset, TEXTURES, TextureSettings};
use crate::{Filter, GpuTexture, Texture};
use cook::{Cook, Decode};

pub const NO_ASTC: &str =
    "ASTC textures need a `bake` that is built with the feature `astc`: install it with `--features astc`";

/// What a material wants of an image.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Request {
    pub source: Source,
    pub role: Role,
    /// The bits of the alpha below which it is cut out.
    pub cutoff: Option<u32>,
    /// The filter that a designer has written in the material, which wins over the settings'.
    pub written_filter: Option<Filter>,
    /// What a model's sampler says, which gives way to the settings.
    pub is_pixel_art: bool,
    pub has_mipmaps: bool,
}

pub struct Cooked {
    pub texture: BlobRef<GpuTexture>,
    /// What to use in place of a model's.
    pub filter: Option<Filter>,
}

impl Request {
    pub fn new(source: Source, role: Role) -> Self {
        Self { source, role, cutoff: None, written_filter: None, is_pixel_art: false, has_mipmaps: true }
    }
}

pub fn cooked(request: &Request, reader: &mut Reader<'_>) -> Result<Cooked, BakeError> {
    let images = request.source.images();
    let settings: TextureSettings = reader.settings(TEXTURES, &images[0].owners())?;
    let filter = request.written_filter.or(settings.filter);
    if reader.target() == Some(Target::Server) {
        return Ok(Cooked { texture: BlobRef::NULL, filter });
    }
    let preset = match filter.map_or(request.is_pixel_art, |filter| filter == Filter::Nearest) {
        // Each of its pixels is seen, so only the settings may change one.
        true => Preset { format: Compression::Uncompressed, max_size: u32::MAX },
        false => Preset::of(reader.target()),
    };
    let conversion = match &request.source {
        Source::Image(_) => None,
        Source::SpecularGlossiness(factors, images) => Some((*factors, images.each_ref().map(Option::is_some))),
    };
    let cook = Cook {
        role: request.role,
        cutoff: request.cutoff.map(f32::from_bits),
        conversion,
        compression: settings.format.unwrap_or(preset.format),
        may_stay_exact: settings.format.is_none(),
        quality: settings.quality,
        max_size: settings.max_size.map_or(preset.max_size, u32::from),
        has_mipmaps: settings.mipmaps.unwrap_or(request.has_mipmaps),
    };
    // Here, as a shared cache may have the result, and what a program can bake should not depend on that.
    if !cfg!(feature = "astc") && matches!(cook.compression, Compression::Astc4x4 | Compression::Astc6x6) {
        return Err(NO_ASTC.into());
    }
    let sources: Vec<_> = images.iter().map(|image| image.to_asset_source(reader)).collect::<Result<_, _>>()?;
    Ok(Cooked { texture: reader.process(&cook, &sources)?.to_ref(), filter })
}

/// For a bake with no target.
pub fn plain((image, is_color): &(Image, bool), reader: &mut Reader<'_>) -> Result<BlobRef<Texture>, BakeError> {
    let source = image.to_asset_source(reader)?;
    Ok(reader.process(&Decode { is_color: *is_color }, &[source])?.to_ref())
}
