//! [`Clip`]: compressed curves, which are sampled where they lie. Any frame costs the same to reach.
//!
//! A clip has *frames*, and each *curve* gives one channel four numbers, its *lanes*, in every frame. Times the curve's step, they are
//! the channel's difference from its value at rest. A channel that stays at rest has no curve.
//!
//! The frames are cut into *segments*. A lane that moves has a *key* where each segment starts, and one for the last frame. Within a
//! segment it follows a parabola through two keys, which has a *bend* at the middle frame. Each other frame has a *residual*: how far the
//! lane is from that parabola. Those are small where motion is smooth, and take no room where it pauses. All three are whole numbers.
//!
//! A limb mostly swings in one plane, so its lanes move together. Such a curve has a *shear*: a multiple of one lane that is added to
//! each of the others, which leaves them little to store.
//!
//! ```text
//! keys:       for each curve:     its shear, if any | for each lane, its keys or its one value
//! residuals:  for each segment:   a code of 4 bits for each moving lane | each moving lane's bend and residuals
//! ```
//!
//! Damaged bytes give a wrong pose, and never a panic.

mod reader;
mod sampler;

use subscene_runtime::prelude::*;

pub use sampler::ClipSampler;

/// The most bits that a key, a bend or a residual has. Two of them fit in one read.
pub const WIDEST: u32 = 28;
/// A shear has 2 bits for the lane that leads, and a signed byte for each lane: that many 127ths of the leader are added to it.
pub const SHEAR_BITS: u32 = 34;
/// Of the series that stands in for a slerp.
pub const SLERP_TERMS: usize = 6;

/// One compressed animation. Equal ones are stored once.
#[derive(Blob, Debug, Default)]
#[blob(non_exhaustive)]
#[non_exhaustive]
pub struct Clip {
    /// In seconds.
    pub duration: f32,
    /// The furthest that compressing it was found to move any point of the skin, in the model's units.
    pub error: f32,
    pub(crate) frames: u32,
    pub(crate) frames_per_segment: u8,
    pub(crate) moving_lanes: u32,
    /// Of each frame. Empty if they are evenly spaced.
    pub(crate) times: Vec<f32>,
    /// A bit for each channel, which is set if the clip leaves it alone. It may be shorter.
    pub(crate) absent: Vec<u8>,
    /// Three for each; see [`CurveHeader`].
    pub(crate) curves: Vec<u16>,
    /// This and `residuals` end in seven spare bytes, so that every read can be a whole word.
    pub(crate) keys: Vec<u8>,
    /// The bit of `residuals` at which each segment starts.
    pub(crate) segments: Vec<u32>,
    pub(crate) residuals: Vec<u8>,
}

/// From the low bit: 14 for the channel, 1 for whether it has a shear, 1 for whether it holds its value between frames, 8 for the step,
/// and for each lane 5 for the width of its keys and 1 for whether it moves.
#[derive(Clone, Copy)]
pub struct CurveHeader(u64);

impl CurveHeader {
    fn from_words(&[low, middle, high]: &[u16; 3]) -> Self {
        Self(u64::from(low) | u64::from(middle) << 16 | u64::from(high) << 32)
    }

    fn channel(self) -> usize {
        (self.0 & 0x3fff) as usize
    }

    fn has_shear(self) -> bool {
        self.0 & 0x4000 != 0
    }

    fn holds(self) -> bool {
        self.0 & 0x8000 != 0
    }

    fn step(self) -> f32 {
        step_of((self.0 >> 16) as u8)
    }

    fn lane(self, lane: usize) -> (Field, bool) {
        let bits = (self.0 >> (24 + 6 * lane)) as usize;
        (FIELDS[bits % 32], bits & 32 != 0)
    }
}

/// The step that a code stands for. There are four to each doubling, from 2⁻⁴⁴.
#[inline]
pub fn step_of(code: u8) -> f32 {
    f32::from_bits((u32::from(code) + 4 * (127 - 44)) << 21)
}

/// A signed number of some bits. It is stored with half its range added, so that reading it takes no shifts. No bits are 0.
#[derive(Clone, Copy)]
pub struct Field {
    pub width: u32,
    mask: u32,
    pub half: i32,
}

impl Field {
    const fn of(width: u32) -> Self {
        Self { width, mask: (1 << width) - 1, half: ((1u32 << width) >> 1) as i32 }
    }

    /// From the low bits.
    #[inline]
    fn read(self, bits: u64) -> i32 {
        (bits as u32 & self.mask) as i32 - self.half
    }
}

/// By width.
pub static FIELDS: [Field; 32] = {
    let mut fields = [Field::of(0); 32];
    let mut width = 0;
    while width < 32 {
        fields[width] = Field::of(width as u32);
        width += 1;
    }
    fields
};

/// By a segment's code: its bend, and each of its residuals.
pub static SEGMENT_FIELDS: [[Field; 2]; 16] = {
    let bends = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 18, WIDEST];
    let residuals = [0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16, WIDEST];
    let mut fields = [[Field::of(0); 2]; 16];
    let mut code = 0;
    while code < 16 {
        fields[code] = [Field::of(bends[code]), Field::of(residuals[code])];
        code += 1;
    }
    fields
};

/// One frame of a segment that is `gaps` frames long.
#[derive(Clone, Copy)]
pub struct Station {
    /// How much the later key counts, and how much the bend does.
    pub later: f32,
    pub bend: f32,
    /// Its position among the segment's residuals. The frames of the keys and of the bend have none.
    pub residual: Option<usize>,
}

impl Station {
    #[inline]
    pub fn new(frame: usize, gaps: usize) -> Self {
        let middle = gaps / 2;
        let has_residual = frame > 0 && frame < gaps && frame != middle;
        Self {
            later: frame as f32 / gaps as f32,
            bend: (frame * gaps.saturating_sub(frame)) as f32 / (middle * (gaps - middle)).max(1) as f32,
            residual: has_residual.then(|| frame - 1 - usize::from(frame > middle)),
        }
    }
}
