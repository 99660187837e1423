//! `Environment`.

use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker, Color, FileRef, TransformUsageFlags as Usage};
use subscene_runtime::prelude::*;

use super::textures::{self, Image, Request, Role, Source};
use crate::{Atmosphere, Fog, Sky};

/// What surrounds the whole scene. Whatever is left out is left to the renderer.
#[derive(Authoring, Deserialize)]
#[authoring(name = "render::Environment")]
pub struct Environment {
    /// The colour of the light from all around.
    ambient: Option<Color>,
    /// A `color`, an equirectangular `texture`, or both, which multiply.
    sky: Option<WrittenSky>,
    /// Its `color`, the distance at which it starts (`start`), and that at which it hides all (`end`).
    fog: Option<WrittenFog>,
}

#[derive(Deserialize)]
struct WrittenSky {
    color: Option<Color>,
    texture: Option<FileRef>,
}

#[derive(Deserialize)]
struct WrittenFog {
    color: Color,
    #[serde(default)]
    start: f32,
    end: f32,
}

fn light(color: Color, field: &str) -> Result<Vec3, BakeError> {
    if color.rgba().w != 1.0 {
        return Err(BakeError::new("this colour has no alpha").at(field));
    }
    if color.rgb().min_element() < 0.0 {
        return Err(BakeError::new("a colour cannot be below 0").at(field));
    }
    Ok(color.rgb())
}

pub fn bake_environment(written: &Environment, baker: &mut Baker) -> Result<(), BakeError> {
    let ambient = written.ambient.map(|color| light(color, "ambient")).transpose()?;
    let mut atmosphere = Atmosphere { ambient, sky: None, fog: None };
    if let Some(WrittenSky { color, texture }) = &written.sky {
        let color = color.map_or(Ok(Vec3::ONE), |color| light(color, "sky.color"))?;
        let mut sky = Sky { color, texture: BlobRef::NULL };
        if let Some(file) = texture {
            let request = Request::new(Source::Image(Image::File(file.clone())), Role::Color);
            sky.texture = baker.memo(request, textures::cooked).map_err(|error| error.at("sky.texture"))?.texture;
        }
        atmosphere.sky = Some(sky);
    }
    if let Some(WrittenFog { color, start, end }) = written.fog {
        if !(0.0..end).contains(&start) {
            return Err(BakeError::new("fog starts at 0 or beyond, and ends further than it starts").at("fog.end"));
        }
        atmosphere.fog = Some(Fog { color: light(color, "fog.color")?, start, end });
    }
    let atmosphere = baker.blob(&atmosphere)?;
    let entity = baker.entity(Usage::NONE);
    baker.keep_out_of_grid();
    baker.add(entity, crate::Environment { atmosphere })
}
