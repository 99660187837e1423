//! From a clip's bits to each curve's values in two frames.

use subscene_runtime::glam::IVec4;
use subscene_runtime::prelude::*;

use super::{ClipView, CurveHeader, Field, SEGMENT_FIELDS, SHEAR_BITS, Station};

/// At least 57 bits, from this one on.
#[inline]
fn bits_at(bytes: &[u8], bit: u64) -> u64 {
    let start = (bit / 8) as usize;
    let word = bytes.get(start..start.wrapping_add(8)).and_then(|word| word.first_chunk());
    word.map_or(0, |word| u64::from_le_bytes(*word) >> (bit % 8))
}

/// The whole numbers of one curve that two frames need.
#[derive(Clone, Copy, Default)]
pub struct Unpacked {
    /// Each lane's two keys, its bend and two residuals.
    parts: [[i32; 4]; 5],
    shear: u64,
}

/// Reads each curve in turn, for two frames in a row.
pub struct CurveReader<'a> {
    keys: &'a [u8],
    residuals: &'a [u8],
    key_bit: u64,
    code_bit: u64,
    residual_bit: u64,
    segment: u64,
    keys_per_lane: u64,
    bends_per_lane: u32,
    residuals_per_lane: u32,
    /// The first residual that either frame has.
    first_residual: u32,
    /// For each frame, how much these count: the rise from key to key, the bend, that residual, and the next.
    weights: [[Vec4; 4]; 2],
}

impl<'a> CurveReader<'a> {
    #[inline]
    pub fn new(clip: &ClipView<'a>, frame: usize) -> Self {
        let length = usize::from(clip.frames_per_segment).max(1);
        let all_gaps = (clip.frames as usize).saturating_sub(1);
        let segment = frame / length;
        let gaps = all_gaps.saturating_sub(segment * length).clamp(1, length);
        let stations = [0, 1].map(|next| Station::new(frame % length + next, gaps));
        let first_residual = stations[0].residual.or(stations[1].residual).unwrap_or(0);
        let weights_of = |Station { later, bend, residual }| {
            let [first, second] = [0, 1].map(|next| f32::from(residual == Some(first_residual + next)));
            [later, bend, first, second].map(Vec4::splat)
        };
        let code_bit = u64::from(clip.segments.get(segment).unwrap_or(0));
        Self {
            keys: clip.keys.as_bytes(),
            residuals: clip.residuals.as_bytes(),
            key_bit: 0,
            code_bit,
            residual_bit: code_bit + 4 * u64::from(clip.moving_lanes),
            segment: segment as u64,
            keys_per_lane: all_gaps.div_ceil(length) as u64 + 1,
            bends_per_lane: u32::from(gaps > 1),
            residuals_per_lane: gaps.saturating_sub(2) as u32,
            first_residual: first_residual as u32,
            weights: stations.map(weights_of),
        }
    }

    #[inline]
    fn next_in_keys(&mut self, width: u32) -> u64 {
        let bits = bits_at(self.keys, self.key_bit);
        self.key_bit = self.key_bit.wrapping_add(width.into());
        bits
    }

    /// The two keys, the bend and two residuals.
    #[inline]
    fn moving_lane(&mut self, key: Field, code: usize) -> [i32; 5] {
        let keys = bits_at(self.keys, self.key_bit.wrapping_add(self.segment * u64::from(key.width)));
        self.key_bit = self.key_bit.wrapping_add(self.keys_per_lane * u64::from(key.width));

        let [bend, residual] = SEGMENT_FIELDS[code];
        let bends = bits_at(self.residuals, self.residual_bit);
        self.residual_bit += u64::from(self.bends_per_lane * bend.width);
        let residuals = bits_at(self.residuals, self.residual_bit + u64::from(self.first_residual * residual.width));
        self.residual_bit += u64::from(self.residuals_per_lane * residual.width);
        [
            key.read(keys),
            key.read(keys >> key.width),
            bend.read(bends),
            residual.read(residuals),
            residual.read(residuals >> residual.width),
        ]
    }

    /// Reads the next curve.
    #[inline]
    pub fn unpack(&mut self, header: CurveHeader, into: &mut Unpacked) {
        *into = Unpacked::default();
        if header.has_shear() {
            into.shear = self.next_in_keys(SHEAR_BITS);
        }
        let mut codes = bits_at(self.residuals, self.code_bit) as usize;
        for lane in 0..4 {
            let (field, moves) = header.lane(lane);
            if moves {
                for (part, number) in into.parts.iter_mut().zip(self.moving_lane(field, codes % 16)) {
                    part[lane] = number;
                }
                codes >>= 4;
                self.code_bit += 4;
            } else if field.width > 0 {
                let value = field.read(self.next_in_keys(field.width));
                into.parts[0][lane] = value;
                into.parts[1][lane] = value;
            }
        }
    }

    /// A curve's differences from rest in the two frames.
    #[inline]
    pub fn values(&self, header: CurveHeader, unpacked: &Unpacked) -> [Vec4; 2] {
        let [earlier, later, bend, first, second] = unpacked.parts.map(|part| IVec4::from(part).as_vec4());
        let rise = later - earlier;
        let mut values = self.weights.map(|weights| {
            (earlier + rise * weights[0]) + (bend * weights[1] + first * weights[2] + second * weights[3])
        });
        if header.has_shear() {
            let bytes = [2, 10, 18, 26].map(|bit| i32::from((unpacked.shear >> bit) as i8));
            let multiples = IVec4::from(bytes).as_vec4() * (1.0 / 127.0);
            let leader = Vec4::AXES[unpacked.shear as usize % 4];
            values = values.map(|value| value + multiples * value.dot_into_vec(leader));
        }
        values.map(|value| value * header.step())
    }
}
