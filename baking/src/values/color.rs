//! [`Color`]: a colour, in any of the ways that designers write one.

use std::fmt;

use glam::{Vec3, Vec4};
use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

/// A colour. As a field, it is three or four linear numbers, or `"#rrggbb"` or `"#rrggbbaa"` as a colour picker shows it, in sRGB.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Color {
    rgb: Vec3,
    alpha: Option<f32>,
}

impl Color {
    /// Linear red, green and blue.
    pub fn rgb(self) -> Vec3 {
        self.rgb
    }

    /// Its alpha, if one was written.
    pub fn alpha(self) -> Option<f32> {
        self.alpha
    }

    /// All four, with an alpha of 1 unless one was written.
    pub fn rgba(self) -> Vec4 {
        self.rgb.extend(self.alpha.unwrap_or(1.0))
    }

    pub(super) fn from_hex(text: &str) -> Result<Self, String> {
        let invalid =
            || format!("`{text}` is not a colour: write `\"#rrggbb\"`, `\"#rrggbbaa\"`, or three or four numbers");
        let digits = text.strip_prefix('#').ok_or_else(invalid)?.chars().map(|digit| digit.to_digit(16));
        let digits: Vec<u32> = digits.collect::<Option<_>>().ok_or_else(invalid)?;
        let lanes: Vec<f64> = match digits.len() {
            3 | 4 => digits.iter().map(|digit| f64::from(*digit) / 15.0).collect(),
            6 | 8 => digits.chunks(2).map(|pair| f64::from(16 * pair[0] + pair[1]) / 255.0).collect(),
            _ => return Err(invalid()),
        };
        let rgb = Vec3::from([0, 1, 2].map(|lane| linear_of_srgb(lanes[lane]) as f32));
        Ok(Self { rgb, alpha: lanes.get(3).map(|alpha| *alpha as f32) })
    }
}

pub fn linear_of_srgb(srgb: f64) -> f64 {
    if srgb <= 0.04045 { srgb / 12.92 } else { libm::pow((srgb + 0.055) / 1.055, 2.4) }
}

pub fn srgb_of_linear(linear: f64) -> f64 {
    if linear <= 0.0031308 { linear * 12.92 } else { 1.055 * libm::pow(linear, 1.0 / 2.4) - 0.055 }
}

struct ColorVisitor;

impl<'de> Visitor<'de> for ColorVisitor {
    type Value = Color;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a colour: three or four numbers in `( )`, or `\"#rrggbb\"`")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Color, E> {
        Color::from_hex(text).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Color, A::Error> {
        let mut lanes = [0.0; 4];
        let mut count = 0;
        while let Some(lane) = items.next_element()? {
            lanes[count.min(3)] = lane;
            count += 1;
        }
        if !(3..=4).contains(&count) {
            return Err(de::Error::custom(format!("expected 3 or 4 numbers, but found {count}")));
        }
        Ok(Color { rgb: Vec4::from(lanes).truncate(), alpha: (count == 4).then_some(lanes[3]) })
    }

    /// Numbers after a name, as in `Vec3(1, 0, 0)`.
    fn visit_map<A: MapAccess<'de>>(self, mut named: A) -> Result<Color, A::Error> {
        let is_vector = named.next_key::<String>()?.is_some_and(|name| name.contains("Vec"));
        if is_vector {
            return named.next_value();
        }
        named.next_value::<IgnoredAny>()?;
        Err(de::Error::invalid_type(de::Unexpected::Other("this"), &self))
    }
}

impl<'de> Deserialize<'de> for Color {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ColorVisitor)
    }
}
