//! Writing the bits that `clip` describes and reads.

use super::Compress;
use super::frames::Frames;
use super::rounded::{Lane, Rounded};
use crate::Clip;
use crate::baking::curve::Interpolation;
use crate::clip::{FIELDS, Field, SEGMENT_FIELDS};

#[derive(Default)]
struct Bits {
    bytes: Vec<u8>,
    len: usize,
}

impl Bits {
    /// The low `width` bits of the value.
    fn push(&mut self, value: i64, width: u32) {
        for bit in 0..width {
            if self.len.is_multiple_of(8) {
                self.bytes.push(0);
            }
            self.bytes[self.len / 8] |= ((value >> bit & 1) as u8) << (self.len % 8);
            self.len += 1;
        }
    }

    fn push_signed(&mut self, value: i64, field: Field) {
        self.push(value + i64::from(field.half), field.width);
    }

    fn into_padded(mut self) -> Vec<u8> {
        if self.len > 0 {
            self.bytes.extend([0; 7]);
        }
        self.bytes
    }
}

/// Writes a curve's shear and keys, and returns its header without the channel.
fn write_keys(curve: &Rounded, keys: &mut Bits) -> u64 {
    let mut header = u64::from(curve.code) << 16;
    if let Some(shear) = curve.shear {
        header |= 1 << 14;
        keys.push(shear.leader as i64, 2);
        for multiple in shear.multiples {
            keys.push(multiple.into(), 8);
        }
    }
    for (number, lane) in curve.lanes.iter().enumerate() {
        let width = lane.key_width();
        for key in &lane.keys {
            keys.push_signed(*key, FIELDS[width as usize]);
        }
        header |= (u64::from(width) | u64::from(lane.moves()) << 5) << (24 + 6 * number);
    }
    header
}

fn write_segment(moving: &[&Lane], number: usize, residuals: &mut Bits) {
    for lane in moving {
        residuals.push(lane.segments[number].code as i64, 4);
    }
    for segment in moving.iter().map(|lane| &lane.segments[number]) {
        let [of_bend, of_residuals] = SEGMENT_FIELDS[segment.code];
        if let Some(bend) = segment.bend {
            residuals.push_signed(bend, of_bend);
        }
        for residual in &segment.residuals {
            residuals.push_signed(*residual, of_residuals);
        }
    }
}

pub fn pack(source: &Compress<'_>, frames: &Frames, frames_per_segment: u8, curves: &[Rounded]) -> Clip {
    let mut clip = Clip { duration: source.duration, frames: 2, frames_per_segment, ..Clip::default() };
    let mut keys = Bits::default();
    for (channel, (curve, each)) in curves.iter().zip(&source.curves).enumerate() {
        if each.curve.is_absent {
            clip.absent.resize(channel / 8 + 1, 0);
            clip.absent[channel / 8] |= 1 << (channel % 8);
        } else if curve.bits() > 0 {
            let holds = each.curve.interpolation == Interpolation::Step;
            let header = write_keys(curve, &mut keys) | u64::from(holds) << 15 | channel as u64;
            clip.curves.extend([header as u16, (header >> 16) as u16, (header >> 32) as u16]);
        }
    }
    clip.keys = keys.into_padded();

    let moving: Vec<_> = curves.iter().flat_map(|curve| &curve.lanes).filter(|lane| lane.moves()).collect();
    let Some(first) = moving.first() else { return clip };
    let mut residuals = Bits::default();
    for number in 0..first.segments.len() {
        clip.segments.push(residuals.len as u32);
        write_segment(&moving, number, &mut residuals);
    }
    clip.residuals = residuals.into_padded();
    clip.moving_lanes = moving.len() as u32;
    clip.frames = frames.times.len() as u32;
    if !frames.is_even {
        clip.times = frames.times.iter().map(|time| *time as f32).collect();
    }
    clip
}
