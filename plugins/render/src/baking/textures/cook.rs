//! The processors that make textures.

use serde::Serialize;
use subscene_baking::{BakeError, Job, Processor};

use super::coverage::Coverage;
use super::encode::encode;
use super::picture::{Picture, Role, Samples};
use super::resize::resized;
use super::specular::Factors;
use crate::baking::images;
use crate::baking::settings::{Compression, Quality};
use crate::{ColorSpace, GpuTexture, Texture, TextureEncoding, TextureFormat};

/// An image this small or this thin is often a palette, in which each pixel counts, and compressing it would save little.
const MOST_PIXELS_KEPT_EXACT: usize = 64 * 64;
const LEAST_SIDE_COMPRESSED: usize = 16;

#[derive(Serialize)]
pub struct Cook {
    pub role: Role,
    /// The alpha below which it is cut out.
    pub cutoff: Option<f32>,
    /// If set, the sources are the images of a specular-glossiness material: those of the two that it has.
    pub conversion: Option<(Factors, [bool; 2])>,
    pub compression: Compression,
    /// Whether the compression is only the target's, which gives way for a small image.
    pub may_stay_exact: bool,
    pub quality: Quality,
    pub max_size: u32,
    pub has_mipmaps: bool,
}

impl Cook {
    /// Also tells whether it may be brighter than white.
    fn picture(&self, sources: &[&[u8]]) -> Result<(Picture, bool), BakeError> {
        let Some((factors, are_present)) = self.conversion else {
            let picture = Picture::new(images::decode(sources[0])?, self.role);
            let is_hdr = self.role.is_color() && matches!(picture.samples, Samples::Floats(_));
            return Ok((picture, is_hdr));
        };
        let mut sources = sources.iter();
        let mut pictures = [None, None];
        for (picture, is_present) in pictures.iter_mut().zip(are_present) {
            if is_present && let Some(source) = sources.next() {
                *picture = Some(Picture::new(images::decode(source)?, Role::Color));
            }
        }
        Ok((factors.convert_pictures(pictures, self.role), false))
    }

    fn format(&self, width: usize, height: usize, is_hdr: bool) -> TextureFormat {
        let is_small = width * height <= MOST_PIXELS_KEPT_EXACT || width.min(height) < LEAST_SIDE_COMPRESSED;
        let compression = if is_small && self.may_stay_exact { Compression::Uncompressed } else { self.compression };
        match (compression, self.role) {
            // BC6H has no alpha.
            (Compression::Bc, Role::Color) if is_hdr => TextureFormat::Bc6h,
            _ if is_hdr => TextureFormat::Rgba16Float,
            (Compression::Float, _) => TextureFormat::Rgba16Float,
            (Compression::Bc, Role::Single) => TextureFormat::Bc4,
            (Compression::Bc, Role::Normal) => TextureFormat::Bc5,
            (Compression::Bc, _) => TextureFormat::Bc7,
            (Compression::Astc4x4, _) => TextureFormat::Astc4x4,
            (Compression::Astc6x6, _) => TextureFormat::Astc6x6,
            (Compression::Uncompressed, Role::Single) => TextureFormat::R8,
            (Compression::Uncompressed, Role::Normal) => TextureFormat::Rg8,
            (Compression::Uncompressed, _) => TextureFormat::Rgba8,
        }
    }

    /// A side of the largest level. GPUs want whole blocks, and padding would shift the texture on its mesh.
    fn in_whole_blocks(&self, side: usize, format: TextureFormat) -> usize {
        let block = format.block_size() as usize;
        side.next_multiple_of(block).min(self.max_size as usize / block * block).max(block)
    }
}

/// The size, in proportion, at which neither side is above `most`.
fn fitted(picture: &Picture, most: u32) -> [usize; 2] {
    let sides = [picture.width as u64, picture.height as u64];
    let longest = sides[0].max(sides[1]);
    sides.map(|side| ((side * longest.min(most.into()) + longest / 2) / longest).max(1) as usize)
}

impl Processor for Cook {
    type Output = GpuTexture;
    const NAME: &str = "subscene-render::texture";
    const VERSION: Option<u32> = Some(1);

    fn process(&self, job: &mut Job<'_>) -> Result<GpuTexture, BakeError> {
        let (mut level, is_hdr) = self.picture(job.sources())?;
        let coverage = self.cutoff.and_then(|cutoff| Coverage::of(&level, cutoff));
        let [width, height] = fitted(&level, self.max_size);
        let format = self.format(width, height, is_hdr);
        let [width, height] = [width, height].map(|side| self.in_whole_blocks(side, format));
        let level_count = if self.has_mipmaps { width.max(height).ilog2() + 1 } else { 1 };

        let mut data = Vec::new();
        for number in 0..level_count {
            let size = [width, height].map(|side| (side >> number).max(1));
            let mut alpha_scale = 1.0;
            if size != [level.width, level.height] {
                level = resized(&level, size[0], size[1]);
                alpha_scale = coverage.as_ref().map_or(1.0, |coverage| coverage.scale_for(&level));
            }
            encode(&level, alpha_scale, format, self.quality, &mut data)?;
        }
        let is_float = matches!(format, TextureFormat::Rgba16Float | TextureFormat::Bc6h);
        let color_space = if self.role.is_color() && !is_float { ColorSpace::Srgb } else { ColorSpace::Linear };
        Ok(GpuTexture { width: width as u32, height: height as u32, format, color_space, level_count, data })
    }

    fn memory(&self, sources: &[&[u8]]) -> u64 {
        // The image, a level of floats, and that level's bytes.
        const BYTES_PER_PIXEL: u64 = 24;
        sources.iter().map(|source| BYTES_PER_PIXEL * images::pixel_count(source)).sum()
    }
}

/// For a bake with no target.
#[derive(Serialize)]
pub struct Decode {
    pub is_color: bool,
}

impl Processor for Decode {
    type Output = Texture;
    const NAME: &str = "subscene-render::plain-texture";
    const VERSION: Option<u32> = Some(1);

    fn process(&self, job: &mut Job<'_>) -> Result<Texture, BakeError> {
        let image = images::decode(job.sources()[0])?;
        let (width, height) = (image.width(), image.height());
        let pixels = match image.color() {
            image::ColorType::Rgb32F | image::ColorType::Rgba32F if self.is_color => {
                Picture::new(image, Role::Color).to_bytes(1.0).into_flattened()
            }
            _ => image.into_rgba8().into_raw(),
        };
        let color_space = if self.is_color { ColorSpace::Srgb } else { ColorSpace::Linear };
        Ok(Texture { width, height, encoding: TextureEncoding::Rgba8, color_space, pixels })
    }

    fn memory(&self, sources: &[&[u8]]) -> u64 {
        12 * images::pixel_count(sources[0])
    }
}
