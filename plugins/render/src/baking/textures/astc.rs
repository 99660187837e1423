//! ASTC, through Arm's encoder.

use ctt_astcenc::bindings::{astcenc_image, astcenc_type_ASTCENC_TYPE_U8};
use ctt_astcenc::{Context, Flags, Preset, Profile, Swizzle, SwizzleChannel, config_init};
use rayon::prelude::*;
use subscene_baking::BakeError;

use super::encode::strip;
use super::picture::{Picture, Role};
use crate::baking::settings::Quality;

const BLOCK_BYTES: usize = 16;
/// An encoder takes milliseconds to set up, so each is given this many rows of blocks.
const ROWS_AT_A_TIME: usize = 32;

/// Fills `level` with blocks that are `block` pixels square.
pub fn encode(
    picture: &Picture,
    alpha_scale: f32,
    block: usize,
    quality: Quality,
    level: &mut [u8],
) -> Result<(), BakeError> {
    let pixels = picture.to_bytes(alpha_scale);
    let profile = if picture.role.is_color() { Profile::LdrSrgb } else { Profile::Ldr };
    let preset = match quality {
        Quality::Fast => Preset::Fast,
        Quality::Good => Preset::Medium,
        Quality::Best => Preset::Thorough,
    };
    // Grey takes the fewest bits, and a channel that is not read need take none.
    let swizzle = match picture.role {
        Role::Single => {
            Swizzle { r: SwizzleChannel::R, g: SwizzleChannel::R, b: SwizzleChannel::R, a: SwizzleChannel::One }
        }
        Role::Normal => Swizzle { b: SwizzleChannel::Zero, a: SwizzleChannel::One, ..Swizzle::IDENTITY },
        _ => Swizzle::IDENTITY,
    };
    let row_bytes = picture.width.div_ceil(block) * BLOCK_BYTES;
    let encoded = level.par_chunks_mut(ROWS_AT_A_TIME * row_bytes).enumerate().try_for_each(|(part, blocks)| {
        let rows = (part * ROWS_AT_A_TIME..).take(blocks.len() / row_bytes);
        let mut strips: Vec<[u8; 4]> = rows.flat_map(|row| strip(&pixels, picture.width, row, block)).collect();
        let width = picture.width.next_multiple_of(block);
        let height = strips.len() / width;
        let mut slices = [strips.as_mut_ptr().cast()];
        let mut image = astcenc_image {
            dim_x: width as u32,
            dim_y: height as u32,
            dim_z: 1,
            data_type: astcenc_type_ASTCENC_TYPE_U8,
            data: slices.as_mut_ptr(),
        };
        let config = config_init(profile, block as u32, block as u32, 1, preset, Flags::empty())?;
        Context::new(&config)?.compress(&mut image, swizzle, blocks)
    });
    encoded.map_err(|cause| cause.to_string().into())
}
