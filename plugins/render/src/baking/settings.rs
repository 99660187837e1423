//! What `project.settings.ron` can say of textures and meshes.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use subscene_baking::Target;

use crate::{Filter, Precision};

pub const TEXTURES: &str = "textures";
pub const MESHES: &str = "meshes";

/// Whatever is `None` is left to the target, or to the material.
#[derive(Deserialize, Default)]
#[serde(default)]
pub struct TextureSettings {
    pub format: Option<Compression>,
    pub quality: Quality,
    pub max_size: Option<NonZeroU32>,
    pub mipmaps: Option<bool>,
    pub filter: Option<Filter>,
}

/// A family of formats. Which of them a texture gets depends on what it is for.
#[derive(Deserialize, Serialize, Clone, Copy, PartialEq)]
pub enum Compression {
    Bc,
    Astc4x4,
    Astc6x6,
    Uncompressed,
    Float,
}

/// How long an encoder may search.
#[derive(Deserialize, Serialize, Clone, Copy, Default, PartialEq)]
pub enum Quality {
    #[default]
    Fast,
    Good,
    Best,
}

/// What a target has unless the settings say otherwise.
pub struct Preset {
    pub format: Compression,
    pub max_size: u32,
}

impl Preset {
    pub fn of(target: Option<Target>) -> Self {
        match target {
            Some(Target::Mobile) => Self { format: Compression::Astc4x4, max_size: 2048 },
            // No compressed format works in every browser.
            Some(Target::Web) => Self { format: Compression::Uncompressed, max_size: 512 },
            Some(_) => Self { format: Compression::Bc, max_size: 8192 },
            None => Self { format: Compression::Uncompressed, max_size: 8192 },
        }
    }
}

#[derive(Deserialize)]
#[serde(default)]
pub struct MeshSettings {
    quantize: bool,
    position_error: Tolerance,
    uv_error: Tolerance,
}

#[derive(Deserialize)]
#[serde(try_from = "f32")]
struct Tolerance(f32);

impl TryFrom<f32> for Tolerance {
    type Error = &'static str;

    fn try_from(error: f32) -> Result<Self, Self::Error> {
        if error >= 0.0 { Ok(Self(error)) } else { Err("a tolerance cannot be below 0") }
    }
}

impl Default for MeshSettings {
    fn default() -> Self {
        let Precision { position_error, uv_error, .. } = Precision::default();
        Self { quantize: true, position_error: Tolerance(position_error), uv_error: Tolerance(uv_error) }
    }
}

impl MeshSettings {
    pub fn precision(&self) -> Precision {
        if !self.quantize {
            return Precision::EXACT;
        }
        Precision { position_error: self.position_error.0, uv_error: self.uv_error.0, has_exact_shading: false }
    }
}
