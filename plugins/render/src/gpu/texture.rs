//! [`GpuTexture`]: an image and its mipmaps, as a GPU takes them.

use subscene_runtime::prelude::*;

use crate::ColorSpace;

/// An image and its mipmaps. In a blob, `data.as_bytes()` or each of [`levels`](GpuTextureView::levels) can be uploaded as it is.
#[derive(Blob, Clone, Debug, PartialEq)]
#[blob(non_exhaustive)]
#[non_exhaustive]
pub struct GpuTexture {
    /// In pixels. It is a whole number of blocks.
    pub width: u32,
    /// Likewise.
    pub height: u32,
    /// How `data` is stored.
    pub format: TextureFormat,
    /// What its numbers mean. Alpha is always linear, and is not premultiplied.
    pub color_space: ColorSpace,
    /// How many levels there are, the full size included. Each is half the one before, rounded down, and at least 1.
    pub level_count: u32,
    /// The levels end to end, largest first. Each is rows of blocks from the top, with no padding.
    pub data: Vec<u8>,
}

/// How a texture's pixels are stored. The names are WebGPU's.
#[derive(Blob, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TextureFormat {
    /// A byte each of red, green, blue and alpha.
    Rgba8,
    /// A byte each of red and green.
    Rg8,
    /// A byte of red.
    R8,
    /// Four half floats.
    Rgba16Float,
    /// Red, at half a byte a pixel.
    Bc4,
    /// Red and green, at a byte a pixel.
    Bc5,
    /// Red, green and blue as unsigned floats, at a byte a pixel.
    Bc6h,
    /// All four channels, at a byte a pixel.
    Bc7,
    /// Likewise, for phones.
    Astc4x4,
    /// Likewise, at 0.44 bytes a pixel.
    Astc6x6,
}

impl TextureFormat {
    /// The width and height of a block, in pixels.
    pub fn block_size(self) -> u32 {
        match self {
            Self::Rgba8 | Self::Rg8 | Self::R8 | Self::Rgba16Float => 1,
            Self::Bc4 | Self::Bc5 | Self::Bc6h | Self::Bc7 | Self::Astc4x4 => 4,
            Self::Astc6x6 => 6,
        }
    }

    /// What a block takes.
    pub fn block_bytes(self) -> u32 {
        match self {
            Self::R8 => 1,
            Self::Rg8 => 2,
            Self::Rgba8 => 4,
            Self::Rgba16Float | Self::Bc4 => 8,
            Self::Bc5 | Self::Bc6h | Self::Bc7 | Self::Astc4x4 | Self::Astc6x6 => 16,
        }
    }
}

/// One mipmap of a texture.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TextureLevel<'a> {
    /// In pixels. Its last block may reach further.
    pub width: u32,
    /// Likewise.
    pub height: u32,
    /// From one row of blocks to the next.
    pub bytes_per_row: u32,
    /// Its blocks.
    pub bytes: &'a [u8],
}

impl GpuTexture {
    /// A texture with no mipmaps.
    pub fn new(width: u32, height: u32, format: TextureFormat, color_space: ColorSpace, data: Vec<u8>) -> Self {
        Self { width, height, format, color_space, level_count: 1, data }
    }
}

impl<'a> GpuTextureView<'a> {
    /// Its levels, largest first. `None` if it has no pixels, or if its size and its data disagree, as only damage makes them.
    pub fn levels(&self) -> Option<Vec<TextureLevel<'a>>> {
        let block = self.format.block_size();
        let is_whole_blocks = self.width.is_multiple_of(block) && self.height.is_multiple_of(block);
        let most_levels = self.width.max(self.height).checked_ilog2()? + 1;
        if self.width.min(self.height) == 0 || !is_whole_blocks || !(1..=most_levels).contains(&self.level_count) {
            return None;
        }
        let mut rest = self.data.as_bytes();
        let mut levels = Vec::new();
        for level in 0..self.level_count {
            let width = (self.width >> level).max(1);
            let height = (self.height >> level).max(1);
            let bytes_per_row = width.div_ceil(block).checked_mul(self.format.block_bytes())?;
            let len = (bytes_per_row as usize).checked_mul(height.div_ceil(block) as usize)?;
            levels.push(TextureLevel { width, height, bytes_per_row, bytes: rest.split_off(..len)? });
        }
        rest.is_empty().then_some(levels)
    }
}
