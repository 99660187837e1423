//! Unpacking a texture, for a renderer or a GPU that cannot take its format.

use block_compression::decode::{decode_block_bc6h_float, decompress_blocks_as_rgba8};
use block_compression::half::f16;
use block_compression::{BC7Settings, CompressionVariant};

use super::{GpuTextureView, TextureFormat, TextureLevel};

/// Decodes a level's whole blocks, and drops what lies beyond its size.
fn unpack<T: Copy + Default>(level: &TextureLevel<'_>, decode: impl FnOnce(u32, u32, &mut [T])) -> Vec<T> {
    let width = level.width.next_multiple_of(4);
    let height = level.height.next_multiple_of(4);
    let mut padded = vec![T::default(); 4 * width as usize * height as usize];
    decode(width, height, &mut padded);
    let rows = padded.chunks_exact(4 * width as usize).take(level.height as usize);
    rows.flat_map(|row| &row[..4 * level.width as usize]).copied().collect()
}

/// The library's decoder of whole images writes three channels into room for four, and then runs past the end.
fn decode_bc6h(blocks: &[u8], width: usize, pixels: &mut [f32]) {
    for (index, block) in blocks.chunks_exact(16).enumerate() {
        let mut decoded = [[0.0; 3]; 16];
        decode_block_bc6h_float(block, decoded.as_flattened_mut(), 12, false);
        let left = 4 * (index % (width / 4));
        let top = 4 * (index / (width / 4));
        for (at, [red, green, blue]) in decoded.into_iter().enumerate() {
            let pixel = (top + at / 4) * width + left + at % 4;
            pixels[4 * pixel..][..4].copy_from_slice(&[red, green, blue, 1.0]);
        }
    }
}

impl GpuTextureView<'_> {
    /// A level as red, green, blue and alpha, a byte each, in the texture's own colour space. Channels that it lacks are 0, or 255
    /// for alpha, as a GPU gives them. `None` for ASTC, for a format of floats, or if there is no such level.
    pub fn to_rgba8(&self, level: usize) -> Option<Vec<u8>> {
        self.levels()?.get(level)?.to_rgba8(self.format)
    }

    /// The same for the formats of floats, and `None` for the others.
    pub fn to_rgba32f(&self, level: usize) -> Option<Vec<f32>> {
        self.levels()?.get(level)?.to_rgba32f(self.format)
    }
}

impl TextureLevel<'_> {
    pub(crate) fn to_rgba8(self, format: TextureFormat) -> Option<Vec<u8>> {
        let variant = match format {
            TextureFormat::Rgba8 => return Some(self.bytes.to_vec()),
            TextureFormat::Rg8 => return Some(self.bytes.chunks(2).flat_map(|rg| [rg[0], rg[1], 0, 255]).collect()),
            TextureFormat::R8 => return Some(self.bytes.iter().flat_map(|red| [*red, 0, 0, 255]).collect()),
            TextureFormat::Bc4 => CompressionVariant::BC4,
            TextureFormat::Bc5 => CompressionVariant::BC5,
            TextureFormat::Bc7 => CompressionVariant::BC7(BC7Settings::alpha_basic()),
            _ => return None,
        };
        let mut pixels = unpack(&self, |width, height, pixels| {
            decompress_blocks_as_rgba8(variant, width, height, self.bytes, pixels);
        });
        if format != TextureFormat::Bc7 {
            for pixel in pixels.as_chunks_mut::<4>().0 {
                pixel[3] = u8::MAX;
            }
        }
        Some(pixels)
    }

    pub(crate) fn to_rgba32f(self, format: TextureFormat) -> Option<Vec<f32>> {
        match format {
            TextureFormat::Rgba16Float => {
                Some(self.bytes.as_chunks().0.iter().map(|bytes| f16::from_le_bytes(*bytes).to_f32()).collect())
            }
            TextureFormat::Bc6h => {
                Some(unpack(&self, |width, _, pixels| decode_bc6h(self.bytes, width as usize, pixels)))
            }
            _ => None,
        }
    }
}
