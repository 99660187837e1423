//! Textures as Bevy's images.

use bevy_asset::RenderAssetUsages;
use bevy_image::{
    CompressedImageFormats, Image, ImageAddressMode, ImageFilterMode, ImageSampler, ImageSamplerDescriptor,
};
use half::f16;
use subscene_render::{ColorSpace, Filter, GpuTextureView, Sampler, TextureFormat as Baked, TextureView, Wrap};
use wgpu_types::{AstcBlock, AstcChannel, Extent3d, TextureDimension, TextureFormat};

use super::warn_once;

fn native(format: Baked) -> Option<TextureFormat> {
    let astc = |block| TextureFormat::Astc { block, channel: AstcChannel::Unorm };
    Some(match format {
        Baked::Rgba8 => TextureFormat::Rgba8Unorm,
        Baked::Rg8 => TextureFormat::Rg8Unorm,
        Baked::R8 => TextureFormat::R8Unorm,
        Baked::Rgba16Float => TextureFormat::Rgba16Float,
        Baked::Bc4 => TextureFormat::Bc4RUnorm,
        Baked::Bc5 => TextureFormat::Bc5RgUnorm,
        Baked::Bc6h => TextureFormat::Bc6hRgbUfloat,
        Baked::Bc7 => TextureFormat::Bc7RgbaUnorm,
        Baked::Astc4x4 => astc(AstcBlock::B4x4),
        Baked::Astc6x6 => astc(AstcBlock::B6x6),
        _ => return None,
    })
}

fn image(width: u32, height: u32, format: TextureFormat, space: ColorSpace, data: Vec<u8>) -> Image {
    let size = Extent3d { width, height, depth_or_array_layers: 1 };
    let format = if space == ColorSpace::Srgb { format.add_srgb_suffix() } else { format };
    // `Image::new` would expect one level of whole pixels.
    Image { data: Some(data), ..Image::new_uninit(size, TextureDimension::D2, format, RenderAssetUsages::default()) }
}

pub fn plain(source: &TextureView<'_>) -> Option<Image> {
    Some(image(source.width, source.height, TextureFormat::Rgba8Unorm, source.color_space, source.rgba8()?.into()))
}

/// With all its levels, and in its own format if the GPU has that. `needs_blue` is for a normal map whose z must be stored.
pub fn cooked(source: &GpuTextureView<'_>, supported: CompressedImageFormats, needs_blue: bool) -> Option<Image> {
    if source.levels().is_none() {
        warn_once("a damaged texture is left out".into());
        return None;
    }
    let lacks_blue = matches!(source.format, Baked::Bc5 | Baked::Rg8);
    let usable = native(source.format).filter(|format| supported.supports(*format) && !(needs_blue && lacks_blue));
    let converted = match usable {
        Some(format) => Some((format, source.data.as_bytes().to_vec())),
        None => unpacked(source, needs_blue),
    };
    let Some((format, data)) = converted else {
        warn_once(format!("this GPU cannot sample `{:?}` textures; bake with another target", source.format));
        return None;
    };
    let mut image = image(source.width, source.height, format, source.color_space, data);
    image.texture_descriptor.mip_level_count = source.level_count;
    Some(image)
}

fn unpacked(source: &GpuTextureView<'_>, needs_blue: bool) -> Option<(TextureFormat, Vec<u8>)> {
    let levels = 0..source.level_count as usize;
    if source.format == Baked::Bc6h {
        let floats = levels.map(|level| source.to_rgba32f(level)).collect::<Option<Vec<_>>>()?.concat();
        return Some((TextureFormat::Rgba16Float, floats.into_iter().flat_map(half_bytes).collect()));
    }
    let mut bytes = levels.map(|level| source.to_rgba8(level)).collect::<Option<Vec<_>>>()?.concat();
    let pixels = bytes.as_chunks_mut::<4>().0;
    if needs_blue {
        for pixel in pixels {
            let [x, y] = [pixel[0], pixel[1]].map(|byte| f32::from(byte) / 127.5 - 1.0);
            let z = (1.0 - x * x - y * y).max(0.0).sqrt();
            pixel[2] = (127.5 * (z + 1.0)).round() as u8;
        }
    } else if source.format == Baked::Bc5 {
        // Bevy works out a normal's z only for a format of two channels.
        return Some((TextureFormat::Rg8Unorm, pixels.iter().flat_map(|pixel| [pixel[0], pixel[1]]).collect()));
    }
    Some((TextureFormat::Rgba8Unorm, bytes))
}

pub fn half_bytes(float: f32) -> [u8; 2] {
    f16::from_f32(float.min(f16::MAX.to_f32())).to_le_bytes()
}

pub fn sampler(source: Sampler) -> ImageSampler {
    let [address_mode_u, address_mode_v] = source.wrap.map(|wrap| match wrap {
        Wrap::Mirror => ImageAddressMode::MirrorRepeat,
        Wrap::Clamp => ImageAddressMode::ClampToEdge,
        _ => ImageAddressMode::Repeat,
    });
    let [mag_filter, min_filter, mipmap_filter] =
        [source.magnify, source.minify, source.mipmap].map(|filter| match filter {
            Filter::Nearest => ImageFilterMode::Nearest,
            _ => ImageFilterMode::Linear,
        });
    ImageSampler::Descriptor(ImageSamplerDescriptor {
        address_mode_u,
        address_mode_v,
        mag_filter,
        min_filter,
        mipmap_filter,
        ..Default::default()
    })
}
