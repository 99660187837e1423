//! Undoing meshopt's filters. The library's own code for this estimates square roots, which gives other bits on other processors.

use subscene_runtime::glam::{DVec3, DVec4};

/// Replaces each element, which is four signed integers of one or two bytes each.
fn map_elements(bytes: &mut [u8], stride: usize, decode: impl Fn([i32; 4]) -> [f64; 4]) {
    let size = stride / 4;
    for element in bytes.chunks_exact_mut(stride) {
        let lanes = std::array::from_fn(|lane| match size {
            1 => i32::from(element[lane] as i8),
            _ => i32::from(i16::from_le_bytes([element[2 * lane], element[2 * lane + 1]])),
        });
        for (lane, value) in element.chunks_exact_mut(size).zip(decode(lanes)) {
            lane.copy_from_slice(&(value.round() as i32).to_le_bytes()[..size]);
        }
    }
}

/// The third lane holds what stands for 1, and the fourth is kept.
fn octahedral(lanes: [i32; 4], greatest: f64) -> [f64; 4] {
    let [x, y, one, w] = lanes.map(f64::from);
    let z = one - x.abs() - y.abs();
    // The lower half of the octahedron is folded outwards.
    let fold = z.min(0.0);
    let direction = DVec3::new(x + fold * x.signum(), y + fold * y.signum(), z).normalize_or_zero();
    (direction * greatest).extend(w).to_array()
}

/// The fourth lane holds what stands for 1, and in its two low bits, which component was left out.
fn quaternion([x, y, z, last]: [i32; 4]) -> [f64; 4] {
    let kept = DVec3::new(x.into(), y.into(), z.into()) / (f64::from(last | 3) * std::f64::consts::SQRT_2);
    let largest = (1.0 - kept.length_squared()).max(0.0).sqrt();
    let mut components = [largest, kept.x, kept.y, kept.z].map(|component| component * f64::from(i16::MAX));
    components.rotate_right((last & 3) as usize);
    components
}

/// From luma, orange and green. The highest bit of alpha marks how many bits the lanes use.
fn color([luma, orange, green, alpha]: [i32; 4], greatest: i32) -> [f64; 4] {
    let luma = luma & greatest;
    let alpha = alpha & greatest;
    let one = (2 << (alpha | 1).ilog2()) - 1;
    let alpha = (alpha << 1) & one | alpha & 1;
    let lanes = [luma + orange - green, luma + green, luma - orange - green, alpha].map(f64::from);
    (DVec4::from(lanes) * f64::from(greatest) / f64::from(one)).to_array()
}

/// Each word is a signed mantissa of 24 bits, below a signed exponent of 8.
fn exponential(bytes: &mut [u8]) {
    for word in bytes.as_chunks_mut().0 {
        let bits = i32::from_le_bytes(*word);
        *word = libm::ldexpf(((bits << 8) >> 8) as f32, bits >> 24).to_le_bytes();
    }
}

pub fn undo(filter: &str, bytes: &mut [u8], stride: usize) -> Result<(), String> {
    match (filter, stride) {
        ("NONE", _) => {}
        ("OCTAHEDRAL", 4) => map_elements(bytes, stride, |lanes| octahedral(lanes, i8::MAX.into())),
        ("OCTAHEDRAL", 8) => map_elements(bytes, stride, |lanes| octahedral(lanes, i16::MAX.into())),
        ("QUATERNION", 8) => map_elements(bytes, stride, quaternion),
        ("COLOR", 4) => map_elements(bytes, stride, |lanes| color(lanes, u8::MAX.into())),
        ("COLOR", 8) => map_elements(bytes, stride, |lanes| color(lanes, u16::MAX.into())),
        ("EXPONENTIAL", _) if stride.is_multiple_of(4) => exponential(bytes),
        _ => return Err(format!("meshopt has no filter `{filter}` for elements of {stride} bytes")),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::undo;

    /// Both undo the filter on these lanes, and must agree to within rounding.
    fn compare(filter: &str, mut lanes: Vec<[i16; 4]>, library: fn(&mut [[i16; 4]])) {
        let mut bytes: Vec<u8> = lanes.as_flattened().iter().flat_map(|lane| lane.to_le_bytes()).collect();
        undo(filter, &mut bytes, 8).unwrap();
        library(&mut lanes);
        for (ours, theirs) in bytes.as_chunks().0.iter().zip(lanes.as_flattened()) {
            assert!(i16::from_le_bytes(*ours).wrapping_sub(*theirs).abs() <= 1, "{filter}");
        }
    }

    #[test]
    fn each_filter_agrees_with_the_library() {
        let vectors = (0..500).map(|seed| [3, 5, 7, 11].map(|step| (seed * step * step % 97) as f32 - 48.5));
        let units: Vec<_> = vectors
            .map(|vector| vector.map(|lane| lane / vector.iter().map(|lane| lane * lane).sum::<f32>().sqrt()))
            .collect();
        let colors: Vec<_> = units.iter().map(|unit| unit.map(f32::abs)).collect();
        compare("OCTAHEDRAL", meshopt::encode_filter_oct(&units, 12), meshopt::decode_filter_oct);
        compare("QUATERNION", meshopt::encode_filter_quat(&units, 12), meshopt::decode_filter_quat);
        for bits in [10, 16] {
            compare("COLOR", meshopt::encode_filter_color(&colors, bits), meshopt::decode_filter_color);
        }
    }
}
