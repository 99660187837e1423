//! From a specular-glossiness surface to a metallic-roughness one, by the method in the glTF extension's appendix.

use rayon::prelude::*;
use serde::Serialize;
use subscene_baking::ModelSpecularGlossiness;
use subscene_runtime::prelude::*;

use super::picture::{Picture, Role, Samples};
use super::resize::resized;

/// How much a surface that is no metal reflects, seen head on.
const DIELECTRIC: f32 = 0.04;
const TINY: f32 = 1e-6;

/// A material's factors, as bits, so that they can be part of a key. Each multiplies its image.
#[derive(Serialize, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Factors {
    diffuse: [u32; 4],
    /// With glossiness last.
    specular: [u32; 4],
}

pub struct Converted {
    pub color: Vec4,
    pub metallic: f32,
    pub roughness: f32,
}

fn brightness(color: Vec3) -> f32 {
    (color * color).dot(Vec3::new(0.299, 0.587, 0.114)).sqrt()
}

impl Factors {
    pub fn new(factors: &ModelSpecularGlossiness) -> Self {
        let bits = |value: Vec4| value.to_array().map(f32::to_bits);
        Self { diffuse: bits(factors.diffuse), specular: bits(factors.specular.extend(factors.glossiness)) }
    }

    /// Converts a pixel of each image.
    pub fn convert(self, diffuse: Vec4, specular: Vec4) -> Converted {
        let diffuse = diffuse * Vec4::from(self.diffuse.map(f32::from_bits));
        let specular = specular * Vec4::from(self.specular.map(f32::from_bits));
        let roughness = 1.0 - specular.w;
        let specular = specular.truncate();
        let scattered = diffuse.truncate() * (1.0 - specular.max_element()) / (1.0 - DIELECTRIC);

        // The metalness at which one colour gives both the scattered light and the reflected is a root of a quadratic.
        let linear_term = brightness(scattered) + brightness(specular) - 2.0 * DIELECTRIC;
        let constant_term = DIELECTRIC - brightness(specular);
        let root = (linear_term * linear_term - 4.0 * DIELECTRIC * constant_term).max(0.0).sqrt();
        let metallic =
            if constant_term >= 0.0 { 0.0 } else { ((root - linear_term) / (2.0 * DIELECTRIC)).clamp(0.0, 1.0) };

        let as_dielectric = scattered / (1.0 - metallic).max(TINY);
        let as_metal = (specular - DIELECTRIC * (1.0 - metallic)) / metallic.max(TINY);
        let color = as_dielectric.lerp(as_metal, metallic * metallic).clamp(Vec3::ZERO, Vec3::ONE);
        Converted { color: color.extend(diffuse.w), metallic, roughness }
    }

    /// The colour map, or for [`Role::Data`] the metallic-roughness map. An image that is missing is white.
    pub fn convert_pictures(self, pictures: [Option<Picture>; 2], role: Role) -> Picture {
        let width = pictures.iter().flatten().map(|picture| picture.width).max().unwrap_or(1);
        let height = pictures.iter().flatten().map(|picture| picture.height).max().unwrap_or(1);
        let fit = |picture: Picture| match (picture.width, picture.height) == (width, height) {
            true => picture,
            false => resized(&picture, width, height),
        };
        let pictures = pictures.map(|picture| picture.map(fit));
        let mut samples = vec![0.0; 4 * width * height];
        let white_rows = || [vec![Vec4::ONE; width], vec![Vec4::ONE; width]];
        samples.par_chunks_mut(4 * width).enumerate().for_each_init(white_rows, |rows, (y, samples)| {
            for (picture, row) in pictures.iter().zip(rows.iter_mut()) {
                if let Some(picture) = picture {
                    picture.read_row(y, row);
                }
            }
            for (x, pixel) in samples.as_chunks_mut().0.iter_mut().enumerate() {
                let Converted { color, metallic, roughness } = self.convert(rows[0][x], rows[1][x]);
                *pixel = if role.is_color() { color.to_array() } else { [1.0, roughness, metallic, 1.0] };
            }
        });
        Picture { width, height, role, samples: Samples::Floats(samples) }
    }
}
