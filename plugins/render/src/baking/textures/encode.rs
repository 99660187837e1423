//! From one level's pixels to its bytes in a GPU's format.

use block_compression::encode::{compress_rgba8, compress_rgba16};
use block_compression::{BC6HSettings, BC7Settings, CompressionVariant};
use rayon::prelude::*;
use subscene_baking::BakeError;

use super::picture::Picture;
use crate::TextureFormat;
use crate::baking::settings::Quality;

/// A row of blocks, as pixels. Beyond the picture's edge, it repeats that edge.
pub fn strip<T: Copy>(pixels: &[T], width: usize, row: usize, block: usize) -> Vec<T> {
    let padded_width = width.next_multiple_of(block);
    let last_y = pixels.len() / width - 1;
    let mut strip = Vec::with_capacity(padded_width * block);
    for y in row * block..(row + 1) * block {
        let line = &pixels[y.min(last_y) * width..][..width];
        strip.extend_from_slice(line);
        strip.extend(std::iter::repeat_n(line[width - 1], padded_width - width));
    }
    strip
}

fn bc7_settings(quality: Quality, is_opaque: bool) -> BC7Settings {
    match (quality, is_opaque) {
        (Quality::Fast, true) => BC7Settings::opaque_ultra_fast(),
        (Quality::Good, true) => BC7Settings::opaque_fast(),
        (Quality::Best, true) => BC7Settings::opaque_slow(),
        (Quality::Fast, false) => BC7Settings::alpha_ultrafast(),
        (Quality::Good, false) => BC7Settings::alpha_fast(),
        (Quality::Best, false) => BC7Settings::alpha_slow(),
    }
}

fn bc6h_settings(quality: Quality) -> BC6HSettings {
    match quality {
        Quality::Fast => BC6HSettings::very_fast(),
        Quality::Good => BC6HSettings::basic(),
        Quality::Best => BC6HSettings::slow(),
    }
}

/// Appends a level to `data`.
pub fn encode(
    picture: &Picture,
    alpha_scale: f32,
    format: TextureFormat,
    quality: Quality,
    data: &mut Vec<u8>,
) -> Result<(), BakeError> {
    let width = picture.width;
    let block = format.block_size() as usize;
    let row_bytes = width.div_ceil(block) * format.block_bytes() as usize;
    let start = data.len();
    data.resize(start + row_bytes * picture.height.div_ceil(block), 0);
    let level = &mut data[start..];
    let padded_width = width.next_multiple_of(block) as u32;

    match format {
        TextureFormat::Rgba8 | TextureFormat::Rg8 | TextureFormat::R8 => {
            for (stored, pixel) in
                level.chunks_exact_mut(format.block_bytes() as usize).zip(picture.to_bytes(alpha_scale))
            {
                stored.copy_from_slice(&pixel[..stored.len()]);
            }
        }
        TextureFormat::Rgba16Float => {
            for (stored, half) in level.as_chunks_mut().0.iter_mut().zip(picture.to_halves(alpha_scale).as_flattened())
            {
                *stored = half.to_le_bytes();
            }
        }
        TextureFormat::Bc4 | TextureFormat::Bc5 | TextureFormat::Bc7 => {
            let pixels = picture.to_bytes(alpha_scale);
            let variant = match format {
                TextureFormat::Bc4 => CompressionVariant::BC4,
                TextureFormat::Bc5 => CompressionVariant::BC5,
                _ => CompressionVariant::BC7(bc7_settings(quality, pixels.iter().all(|pixel| pixel[3] == u8::MAX))),
            };
            level.par_chunks_mut(row_bytes).enumerate().for_each(|(row, blocks)| {
                let strip = strip(&pixels, width, row, block);
                compress_rgba8(variant, strip.as_flattened(), blocks, padded_width, 4, 4 * padded_width);
            });
        }
        TextureFormat::Bc6h => {
            let pixels = picture.to_halves(alpha_scale);
            let variant = CompressionVariant::BC6H(bc6h_settings(quality));
            level.par_chunks_mut(row_bytes).enumerate().for_each(|(row, blocks)| {
                let strip = strip(&pixels, width, row, block);
                compress_rgba16(variant, strip.as_flattened(), blocks, padded_width, 4, 4 * padded_width);
            });
        }
        #[cfg(feature = "astc")]
        TextureFormat::Astc4x4 | TextureFormat::Astc6x6 => {
            super::astc::encode(picture, alpha_scale, block, quality, level)?
        }
        #[cfg(not(feature = "astc"))]
        TextureFormat::Astc4x4 | TextureFormat::Astc6x6 => return Err(super::NO_ASTC.into()),
    }
    Ok(())
}
