//! Writes `scenes/terrain.png`: a valley from west to east, whose floor is level wherever something is built.

use std::f32::consts::TAU;

const PIXELS: u32 = 129;
/// As the `size` of the height field.
const WIDTH: f32 = 1024.0;
const HEIGHT: f32 = 100.0;
const BETWEEN_CLEARINGS: f32 = 224.0;

fn height_at(x: f32, z: f32) -> f32 {
    let hills = 6.0 * (-(TAU * x / BETWEEN_CLEARINGS).cos()).max(0.0).powi(2);
    let up_the_side = ((z.abs() - 24.0) / 400.0).clamp(0.0, 1.0);
    let ridges = 1.0 + 0.25 * (x / 47.0).sin() * (z / 61.0).cos();
    hills + 72.0 * up_the_side.sqrt() * up_the_side.min(0.1) * 10.0 * ridges
}

fn main() -> Result<(), image::ImageError> {
    let metres = |pixel: u32| (pixel as f32 / (PIXELS - 1) as f32 - 0.5) * WIDTH;
    let terrain = image::ImageBuffer::from_fn(PIXELS, PIXELS, |column, row| {
        image::Luma([(height_at(metres(column), metres(row)) / HEIGHT * 65535.0) as u16])
    });
    terrain.save(concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/terrain.png"))
}
