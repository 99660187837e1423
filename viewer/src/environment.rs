//! Ambient light, sky and fog.

use image::Rgba32FImage;
use kiss3d::light::Fog;
use kiss3d::prelude::Window;
use subscene_render::{ColorSpace, Environment, GpuTextureView};
use subscene_runtime::Error;
use subscene_runtime::prelude::*;

use crate::assets::color;
use crate::notes::note;

const SKY: Vec3 = Vec3::new(0.45, 0.66, 0.95);
const AMBIENT: Vec3 = Vec3::splat(0.35);

/// Sets the window up from the scene's first `Environment`.
pub fn surround(window: &mut Window, world: &World) -> Result<(), Error> {
    let first = world.read::<(Entity, &Environment)>()?.into_iter().min_by_key(|(entity, _)| world.order_of(*entity));
    let atmosphere = first.and_then(|(_, environment)| world.blob(environment.atmosphere));
    let (ambient, sky, fog) = atmosphere.map_or((None, None, None), |all| (all.ambient, all.sky, all.fog));

    window.set_ambient(1.0);
    window.set_ambient_color(color(ambient.unwrap_or(AMBIENT).extend(1.0)));
    window.set_fog(fog.map_or_else(Fog::default, |fog| Fog::linear(color(fog.color.extend(1.0)), fog.start, fog.end)));
    window.set_background_color(color(sky.as_ref().map_or(SKY, |sky| sky.color).extend(1.0)));
    window.clear_skybox();
    if let Some(sky) = sky
        && let Some(texture) = world.blob(sky.texture)
    {
        match panorama(&texture, sky.color) {
            Some(panorama) => window.set_skybox_image(&panorama.into()),
            None => note(format!("the viewer cannot unpack the sky's `{:?}` texture", texture.format)),
        }
        if ambient.is_some() && window.has_skybox() {
            note("in the viewer, a sky's texture lights the scene in place of `ambient`");
        }
    }
    Ok(())
}

/// In linear light.
fn panorama(texture: &GpuTextureView<'_>, tint: Vec3) -> Option<Rgba32FImage> {
    let decode = |byte: u8| {
        let value = f32::from(byte) / 255.0;
        match texture.color_space {
            ColorSpace::Srgb if value > 0.04045 => ((value + 0.055) / 1.055).powf(2.4),
            ColorSpace::Srgb => value / 12.92,
            _ => value,
        }
    };
    let mut pixels = texture.to_rgba32f(0).or_else(|| Some(texture.to_rgba8(0)?.into_iter().map(decode).collect()))?;
    for pixel in pixels.as_chunks_mut::<4>().0 {
        *pixel = (Vec3::from_slice(pixel) * tint).extend(1.0).into();
    }
    Rgba32FImage::from_raw(texture.width, texture.height, pixels)
}
