//! [`Picture`]: pixels, and what they mean. It is read as *linear* values, which can be averaged.

use std::sync::LazyLock;

use block_compression::half::f16;
use image::DynamicImage;
use rayon::prelude::*;
use serde::Serialize;
use subscene_runtime::prelude::*;

/// The weight of a clear pixel's colour beside an opaque one's. It is above 0 so that a clear region keeps its colour.
const CLEAR_WEIGHT: f32 = 1.0 / 1024.0;

/// What a texture's numbers mean.
#[derive(Serialize, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// sRGB, with an alpha that hides nothing.
    Color,
    /// sRGB, with an alpha that says how much of it is seen.
    SeeThroughColor,
    /// Four numbers that have nothing to do with each other.
    Data,
    /// One number, in red.
    Single,
    Normal,
}

pub enum Samples {
    Bytes(Vec<u8>),
    Words(Vec<u16>),
    /// Colours are linear, and all else is from 0 to 1, as in a file.
    Floats(Vec<f32>),
    /// As [`Picture::read_row`] gives them.
    Linear(Vec<Vec4>),
}

pub struct Picture {
    pub width: usize,
    pub height: usize,
    pub role: Role,
    /// Four for each pixel.
    pub samples: Samples,
}

/// With libm, so that every machine bakes the same bits.
fn from_srgb(value: f64) -> f32 {
    (if value <= 0.04045 { value / 12.92 } else { libm::pow((value + 0.055) / 1.055, 2.4) }) as f32
}

static LINEAR_OF_WORD: LazyLock<Vec<f32>> =
    LazyLock::new(|| (0..=u16::MAX).map(|word| from_srgb(f64::from(word) / 65535.0)).collect());

/// The linear value half way from each sRGB byte to the next.
static BYTE_BOUNDS: LazyLock<[f32; 255]> =
    LazyLock::new(|| std::array::from_fn(|byte| from_srgb((byte as f64 + 0.5) / 255.0)));

fn to_byte(value: f32) -> u8 {
    (value * 255.0 + 0.5) as u8
}

impl Role {
    pub fn is_color(self) -> bool {
        matches!(self, Self::Color | Self::SeeThroughColor)
    }

    #[inline]
    fn to_linear(self, value: Vec4) -> Vec4 {
        match self {
            Self::SeeThroughColor => (value.truncate() * (value.w + CLEAR_WEIGHT)).extend(value.w),
            Self::Normal => {
                let mut normal = 2.0 * value.truncate() - 1.0;
                // A map that has only x and y has no blue, which would point into the surface.
                if value.z == 0.0 {
                    normal.z = (1.0 - normal.x * normal.x - normal.y * normal.y).max(0.0).sqrt();
                }
                normal.normalize_or(Vec3::Z).extend(1.0)
            }
            _ => value,
        }
    }

    #[inline]
    fn to_stored(self, linear: Vec4) -> Vec4 {
        match self {
            Self::SeeThroughColor => (linear.truncate() / (linear.w.max(0.0) + CLEAR_WEIGHT)).extend(linear.w),
            Self::Normal => (0.5 * linear.truncate().normalize_or(Vec3::Z) + 0.5).extend(1.0),
            _ => linear,
        }
    }
}

impl Picture {
    pub fn new(image: DynamicImage, role: Role) -> Self {
        let (width, height) = (image.width() as usize, image.height() as usize);
        let samples = match image.color().bytes_per_pixel() / image.color().channel_count() {
            1 => Samples::Bytes(image.into_rgba8().into_raw()),
            2 => Samples::Words(image.into_rgba16().into_raw()),
            _ => {
                let mut samples = image.into_rgba32f().into_raw();
                // One that is not a number would spread through every mipmap.
                for sample in &mut samples {
                    *sample = if *sample > 0.0 { sample.min(f16::MAX.to_f32()) } else { 0.0 };
                }
                Samples::Floats(samples)
            }
        };
        Self { width, height, role, samples }
    }

    /// Replaces `row` with one of the picture's, as values that can be averaged.
    pub fn read_row(&self, y: usize, row: &mut Vec<Vec4>) {
        let linear_of_word = self.role.is_color().then(|| &**LINEAR_OF_WORD);
        let of_words = |words: [u16; 4]| {
            let plain = Vec4::from(words.map(f32::from)) / 65535.0;
            let color = linear_of_word.map(|table| Vec3::from([0, 1, 2].map(|lane| table[usize::from(words[lane])])));
            self.role.to_linear(color.map_or(plain, |color| color.extend(plain.w)))
        };
        let pixels = y * self.width..(y + 1) * self.width;
        row.clear();
        match &self.samples {
            Samples::Bytes(bytes) => {
                let words =
                    bytes.as_chunks::<4>().0[pixels].iter().map(|pixel| pixel.map(|byte| 257 * u16::from(byte)));
                row.extend(words.map(of_words));
            }
            Samples::Words(words) => row.extend(words.as_chunks().0[pixels].iter().copied().map(of_words)),
            Samples::Floats(floats) => {
                row.extend(floats.as_chunks().0[pixels].iter().map(|pixel| self.role.to_linear(Vec4::from(*pixel))));
            }
            Samples::Linear(values) => row.extend_from_slice(&values[pixels]),
        }
    }

    fn convert<T: Copy + Default + Send>(
        &self,
        alpha_scale: f32,
        store: impl Fn(Vec4) -> [T; 4] + Sync,
    ) -> Vec<[T; 4]> {
        let mut pixels = vec![[T::default(); 4]; self.width * self.height];
        pixels.par_chunks_mut(self.width).enumerate().for_each_init(Vec::new, |row, (y, pixels)| {
            self.read_row(y, row);
            for (pixel, linear) in pixels.iter_mut().zip(row) {
                let value = self.role.to_stored(*linear);
                *pixel = store(value.with_w((value.w * alpha_scale).min(1.0)));
            }
        });
        pixels
    }

    /// Its pixels as a texture of bytes has them, with their alpha multiplied.
    pub fn to_bytes(&self, alpha_scale: f32) -> Vec<[u8; 4]> {
        if let Samples::Bytes(bytes) = &self.samples
            && self.role != Role::Normal
            && alpha_scale == 1.0
        {
            return bytes.as_chunks().0.to_vec();
        }
        if !self.role.is_color() {
            return self.convert(alpha_scale, |value| value.to_array().map(to_byte));
        }
        let bounds = &*BYTE_BOUNDS;
        let to_srgb = |linear: f32| bounds.partition_point(|bound| *bound < linear) as u8;
        self.convert(alpha_scale, |value| [to_srgb(value.x), to_srgb(value.y), to_srgb(value.z), to_byte(value.w)])
    }

    /// Likewise, as half floats. Colours are linear.
    pub fn to_halves(&self, alpha_scale: f32) -> Vec<[f16; 4]> {
        self.convert(alpha_scale, |value| {
            value.to_array().map(|lane| f16::from_f32(lane.clamp(0.0, f16::MAX.to_f32())))
        })
    }
}
