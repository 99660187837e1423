//! Textures go to the GPU straight from their blobs, unless it lacks their format or the shader needs other pixels.

use std::collections::HashMap;
use std::sync::Arc;

use half::f16;
use kiss3d::context::Context;
use kiss3d::resource::Texture;
use subscene_render::{
    self as render, ColorSpace, Filter, GpuTexture, GpuTextureView, MaterialTexture, PbrMaterial, Sampler,
    TextureFormat, Wrap,
};
use subscene_runtime::prelude::*;
use wgpu::TextureFormat as Format;

use crate::notes::note;

/// What must be worked into a texture's pixels, as the shader has no factor for it. Numbers are the bits of an `f32`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Recipe {
    AsBaked,
    /// The shader also reads z from blue, which a baked normal map leaves out.
    Normal {
        scale: u32,
    },
    MetallicRoughness {
        metallic: u32,
        roughness: u32,
    },
    Occlusion {
        strength: u32,
    },
}

impl Recipe {
    pub fn metallic_roughness(material: &PbrMaterial) -> Self {
        if material.metallic == 1.0 && material.roughness == 1.0 {
            return Self::AsBaked;
        }
        Self::MetallicRoughness { metallic: material.metallic.to_bits(), roughness: material.roughness.to_bits() }
    }

    pub fn occlusion(material: &PbrMaterial) -> Self {
        if material.occlusion_strength == 1.0 {
            return Self::AsBaked;
        }
        Self::Occlusion { strength: material.occlusion_strength.to_bits() }
    }

    fn apply(self, pixels: &mut [u8]) {
        for pixel in pixels.as_chunks_mut::<4>().0 {
            let old = Vec3::new(pixel[0].into(), pixel[1].into(), pixel[2].into()) / 255.0;
            let new = match self {
                Self::AsBaked => return,
                Self::Normal { scale } => {
                    let slope = old.truncate() * 2.0 - 1.0;
                    let z = (1.0 - slope.length_squared()).max(0.0).sqrt();
                    // The shader takes its tangents from screen derivatives as if y ran up the screen, which reverses both.
                    (-slope * f32::from_bits(scale)).extend(z).normalize_or(Vec3::Z) * 0.5 + 0.5
                }
                Self::MetallicRoughness { metallic, roughness } => {
                    old * Vec3::new(1.0, f32::from_bits(roughness), f32::from_bits(metallic))
                }
                Self::Occlusion { strength } => Vec3::ONE.lerp(old, f32::from_bits(strength)),
            };
            pixel[..3].copy_from_slice(&(new * 255.0).round().to_array().map(|channel| channel as u8));
        }
    }
}

/// `None` for one that cannot be drawn.
#[derive(Default)]
pub struct Textures(HashMap<(BlobRef<GpuTexture>, Recipe), Option<wgpu::Texture>>);

fn plain(world: &World, id: BlobRef<GpuTexture>) -> Option<render::TextureView<'_>> {
    world.blob(BlobRef::<render::Texture>::from_bits(id.to_bits()))
}

impl Textures {
    pub fn retain(&mut self, world: &World) {
        self.0.retain(|(id, _), _| world.blob(*id).is_some() || plain(world, *id).is_some());
    }

    pub fn get(&mut self, world: &World, map: &MaterialTexture, recipe: Recipe) -> Option<Arc<Texture>> {
        let known = self.0.entry((map.texture, recipe)).or_insert_with(|| match world.blob(map.texture) {
            Some(texture) => upload(&texture, recipe),
            None => upload_plain(&plain(world, map.texture)?, recipe),
        });
        Some(sampled(known.clone()?, map.sampler))
    }
}

pub fn largest_side() -> u32 {
    Context::get().device.limits().max_texture_dimension_2d
}

fn fits(width: u32, height: u32) -> bool {
    let fits = width.max(height) <= largest_side();
    if !fits {
        note(format!("the viewer leaves out a texture of {width} by {height}, which is too large for this GPU"));
    }
    fits
}

fn in_space(format: Format, space: ColorSpace) -> Format {
    if space == ColorSpace::Srgb { format.add_srgb_suffix() } else { format }
}

/// `None` if this GPU cannot sample it.
fn native_format(format: TextureFormat) -> Option<Format> {
    let astc = |block| Format::Astc { block, channel: wgpu::AstcChannel::Unorm };
    let native = match format {
        TextureFormat::Rgba8 => Format::Rgba8Unorm,
        TextureFormat::Rg8 => Format::Rg8Unorm,
        TextureFormat::R8 => Format::R8Unorm,
        TextureFormat::Rgba16Float => Format::Rgba16Float,
        TextureFormat::Bc4 => Format::Bc4RUnorm,
        TextureFormat::Bc5 => Format::Bc5RgUnorm,
        TextureFormat::Bc6h => Format::Bc6hRgbUfloat,
        TextureFormat::Bc7 => Format::Bc7RgbaUnorm,
        TextureFormat::Astc4x4 => astc(wgpu::AstcBlock::B4x4),
        TextureFormat::Astc6x6 => astc(wgpu::AstcBlock::B6x6),
        _ => return None,
    };
    Context::get().device.features().contains(native.required_features()).then_some(native)
}

fn upload(texture: &GpuTextureView<'_>, recipe: Recipe) -> Option<wgpu::Texture> {
    let GpuTextureView { width, height, format, color_space, .. } = *texture;
    let Some(levels) = texture.levels() else {
        note("the viewer leaves out a damaged texture");
        return None;
    };
    if !fits(width, height) {
        return None;
    }
    let create = |format, data: &[u8]| create(width, height, texture.level_count, in_space(format, color_space), data);
    let native = native_format(format);
    if let (Some(native), Recipe::AsBaked) = (native, recipe) {
        return Some(create(native, texture.data.as_bytes()));
    }
    if let Some(levels) = (0..levels.len()).map(|level| texture.to_rgba8(level)).collect::<Option<Vec<_>>>() {
        let mut pixels = levels.concat();
        recipe.apply(&mut pixels);
        return Some(create(Format::Rgba8Unorm, &pixels));
    }
    if recipe == Recipe::AsBaked
        && let Some(levels) = (0..levels.len()).map(|level| texture.to_rgba32f(level)).collect::<Option<Vec<_>>>()
    {
        return Some(create(Format::Rgba16Float, &halves(levels.concat())));
    }
    note(format!("the viewer cannot unpack `{format:?}` textures, and leaves out those that need it"));
    None
}

/// A plain texture has no mipmaps, so the renderer makes them.
fn upload_plain(texture: &render::TextureView<'_>, recipe: Recipe) -> Option<wgpu::Texture> {
    let mut pixels = texture.rgba8().filter(|_| fits(texture.width, texture.height))?.to_vec();
    recipe.apply(&mut pixels);
    let format = in_space(Format::Rgba8Unorm, texture.color_space);
    let made =
        Texture::new(texture.width, texture.height, &pixels, format, Default::default(), Default::default(), true, 1);
    Some(made.texture.clone())
}

fn halves(floats: impl IntoIterator<Item = f32>) -> Vec<u8> {
    floats.into_iter().flat_map(|float| f16::from_f32(float).to_le_bytes()).collect()
}

/// `data` has the levels end to end.
fn create(width: u32, height: u32, mip_level_count: u32, format: Format, data: &[u8]) -> wgpu::Texture {
    use wgpu::util::{DeviceExt, TextureDataOrder};
    let descriptor = wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
    };
    let context = Context::get();
    context.device.create_texture_with_data(&context.queue, &descriptor, TextureDataOrder::LayerMajor, data)
}

fn sampled(texture: wgpu::Texture, sampler: Sampler) -> Arc<Texture> {
    let [address_mode_u, address_mode_v] = sampler.wrap.map(|wrap| match wrap {
        Wrap::Mirror => wgpu::AddressMode::MirrorRepeat,
        Wrap::Clamp => wgpu::AddressMode::ClampToEdge,
        _ => wgpu::AddressMode::Repeat,
    });
    let [mag_filter, min_filter] = [sampler.magnify, sampler.minify].map(|filter| match filter {
        Filter::Nearest => wgpu::FilterMode::Nearest,
        _ => wgpu::FilterMode::Linear,
    });
    let mipmap_filter = match sampler.mipmap {
        Filter::Nearest => wgpu::MipmapFilterMode::Nearest,
        _ => wgpu::MipmapFilterMode::Linear,
    };
    let sampler = Context::get().create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u,
        address_mode_v,
        mag_filter,
        min_filter,
        mipmap_filter,
        ..Default::default()
    });
    let view = texture.create_view(&Default::default());
    Arc::new(Texture { size: (texture.width(), texture.height()), texture, view, sampler })
}

/// A square of linear colours, which may lie outside 0 to 1.
pub fn palette(side: u32, pixels: &[Vec4]) -> Arc<Texture> {
    let data = halves(pixels.iter().flat_map(Vec4::to_array));
    sampled(create(side, side, 1, Format::Rgba16Float, &data), Sampler::default())
}

pub fn black() -> Arc<Texture> {
    sampled(create(1, 1, 1, Format::R8Unorm, &[0]), Sampler::default())
}
