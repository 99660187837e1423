//! Making a picture another size, in plain arithmetic, so that the result is the same on every processor.

use rayon::prelude::*;
use subscene_runtime::prelude::*;

use super::picture::{Picture, Samples};

/// Each old pixel that counts for a new one, along one axis, and its weight.
type Taps = Vec<(usize, f32)>;

/// The mean of what a pixel covers. It never reaches past an edge, so it suits every way of wrapping.
fn area_taps(position: usize, old: usize, new: usize) -> Taps {
    // In units of which an old pixel has `new`, and a new one `old`.
    let (start, end) = (position as u64 * old as u64, (position as u64 + 1) * old as u64);
    let size = new as u64;
    let overlap = |pixel: u64| end.min((pixel + 1) * size) - start.max(pixel * size);
    (start / size..end.div_ceil(size)).map(|pixel| (pixel as usize, overlap(pixel) as f32 / old as f32)).collect()
}

/// A Catmull-Rom spline. A texture is stretched by a few pixels to fill its blocks, and a mean would blur it.
fn spline_taps(position: usize, old: usize, new: usize) -> Taps {
    let center = (position as f64 + 0.5) * old as f64 / new as f64 - 0.5;
    let before = center.floor();
    let t = (center - before) as f32;
    let weights =
        [t * (t * (2.0 - t) - 1.0), t * t * (3.0 * t - 5.0) + 2.0, t * (t * (4.0 - 3.0 * t) + 1.0), t * t * (t - 1.0)];
    let pixels = (before as i64 - 1..).map(|pixel| pixel.clamp(0, old as i64 - 1) as usize);
    pixels.zip(weights.map(|weight| 0.5 * weight)).collect()
}

fn taps(position: usize, old: usize, new: usize) -> Taps {
    if new > old { spline_taps(position, old, new) } else { area_taps(position, old, new) }
}

pub fn resized(picture: &Picture, width: usize, height: usize) -> Picture {
    let across: Vec<Taps> = (0..width).map(|x| taps(x, picture.width, width)).collect();
    let mut values = vec![Vec4::ZERO; width * height];
    values.par_chunks_mut(width).enumerate().for_each_init(Vec::new, |old_row, (y, new_row)| {
        for (old_y, row_weight) in taps(y, picture.height, height) {
            picture.read_row(old_y, old_row);
            for (value, taps) in new_row.iter_mut().zip(&across) {
                for &(old_x, weight) in taps {
                    *value += old_row[old_x] * (weight * row_weight);
                }
            }
        }
    });
    Picture { width, height, role: picture.role, samples: Samples::Linear(values) }
}
