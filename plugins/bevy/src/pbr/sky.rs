//! An equirectangular panorama as the cube map that Bevy's `Skybox` takes.

use std::f32::consts::{PI, TAU};

use bevy_asset::RenderAssetUsages;
use bevy_color::Srgba;
use bevy_image::{Image, ImageSampler};
use subscene_render::{ColorSpace, GpuTextureView};
use subscene_runtime::glam::Vec3;
use wgpu_types::{Extent3d, TextureDimension, TextureFormat, TextureViewDescriptor, TextureViewDimension};

use super::images::half_bytes;

/// Each face's forward, right and down. Bevy turns a ray's z around before it samples, so these are a cube map's usual axes with z
/// negated.
const FACES: [[Vec3; 3]; 6] = [
    [Vec3::X, Vec3::Z, Vec3::NEG_Y],
    [Vec3::NEG_X, Vec3::NEG_Z, Vec3::NEG_Y],
    [Vec3::Y, Vec3::X, Vec3::NEG_Z],
    [Vec3::NEG_Y, Vec3::X, Vec3::Z],
    [Vec3::NEG_Z, Vec3::X, Vec3::NEG_Y],
    [Vec3::Z, Vec3::NEG_X, Vec3::NEG_Y],
];

struct Panorama {
    width: usize,
    height: usize,
    /// Linear red, green, blue and alpha.
    channels: Vec<f32>,
}

impl Panorama {
    fn unpack(texture: &GpuTextureView<'_>) -> Option<Self> {
        let linear: [f32; 256] = std::array::from_fn(|byte| match texture.color_space {
            ColorSpace::Srgb => Srgba::gamma_function(byte as f32 / 255.0),
            _ => byte as f32 / 255.0,
        });
        let channels = match texture.to_rgba32f(0) {
            Some(floats) => floats,
            None => texture.to_rgba8(0)?.into_iter().map(|byte| linear[usize::from(byte)]).collect(),
        };
        Some(Self { width: texture.width as usize, height: texture.height as usize, channels })
    }

    fn pixel(&self, x: f32, y: f32) -> Vec3 {
        let x = (x as isize).rem_euclid(self.width as isize) as usize;
        let y = (y as usize).min(self.height - 1);
        Vec3::from_slice(&self.channels[4 * (y * self.width + x)..])
    }

    /// Its middle lies along +X, and +Z is to the right of that.
    fn sample(&self, direction: Vec3) -> Vec3 {
        let x = (direction.z.atan2(direction.x) / TAU + 0.5) * self.width as f32 - 0.5;
        let y = direction.normalize().y.clamp(-1.0, 1.0).acos() / PI * self.height as f32 - 0.5;
        let left = x.floor();
        let top = y.floor();
        let [upper, lower] =
            [top, top + 1.0].map(|row| self.pixel(left, row).lerp(self.pixel(left + 1.0, row), x - left));
        upper.lerp(lower, y - top)
    }
}

/// `None` if the texture cannot be unpacked.
pub fn cube_map(texture: &GpuTextureView<'_>, tint: Vec3) -> Option<Image> {
    let panorama = Panorama::unpack(texture)?;
    let side = texture.width.div_ceil(4);
    let across = |index: u32| (2 * index + 1) as f32 / side as f32 - 1.0;
    let mut data = Vec::new();
    for [forward, right, down] in FACES {
        for y in 0..side {
            for x in 0..side {
                let color = tint * panorama.sample(forward + right * across(x) + down * across(y));
                data.extend(color.extend(1.0).to_array().into_iter().flat_map(half_bytes));
            }
        }
    }
    let size = Extent3d { width: side, height: side, depth_or_array_layers: 6 };
    let mut image =
        Image::new(size, TextureDimension::D2, data, TextureFormat::Rgba16Float, RenderAssetUsages::default());
    image.texture_view_descriptor =
        Some(TextureViewDescriptor { dimension: Some(TextureViewDimension::Cube), ..Default::default() });
    image.sampler = ImageSampler::linear();
    Some(image)
}
