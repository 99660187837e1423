//! The processor that makes a [`Clip`], in as few bits as keep the skin within an error.
//!
//! 1. `frames` chooses times that include every key, and adds more where a cubic curve bends.
//! 2. Each curve gets a step from how far its joint reaches. All are made finer until the error holds.
//! 3. Each curve in turn gets a coarser step, for as long as the error still holds. So a finger ends up with fewer bits than a hip.
//! 4. `pack` writes the bits.

mod frames;
mod measure;
mod pack;
mod rounded;

use serde::Serialize;
use subscene_baking::{BakeError, Job, Processor};
use subscene_runtime::glam::DVec4;

use super::curve::{Curve, Kind};
use crate::Clip;
use crate::clip::step_of;
use frames::Frames;
use measure::Measure;
use rounded::Rounded;

/// The game works in single precision, which adds a little.
const SHARE_OF_ERROR: f64 = 0.98;
/// Of the error, how much goes to leaving out the bends between frames, and how much to morph weights.
const SHARE_FOR_BENDS: f64 = 0.3;
const SHARE_FOR_MORPHS: f64 = 0.25;
/// Trying a coarser step means posing all the joints above and below the curve's. Past this many, as in a rope, it is not tried.
const MOST_JOINTS_TO_RETRY: usize = 96;

#[derive(Serialize)]
pub struct Compress<'c> {
    /// In the order of their channels.
    pub curves: Vec<MeasuredCurve<'c>>,
    /// Each is followed by its descendants.
    pub joints: Vec<MeasuredJoint>,
    pub duration: f32,
    pub error: f32,
}

#[derive(Serialize)]
pub struct MeasuredCurve<'c> {
    pub curve: &'c Curve,
    pub joint: usize,
    /// For morph weights, how far each moves the skin.
    pub morph_reach: [f32; 4],
}

#[derive(Serialize)]
pub struct MeasuredJoint {
    pub parent: Option<usize>,
    /// Its rotation, position and scale.
    pub rest: [[f32; 4]; 3],
    /// Of a box in its own space around the skin that it moves.
    pub corners: [[f32; 3]; 2],
}

impl Processor for Compress<'_> {
    type Output = Clip;
    const NAME: &'static str = "subscene-animation::clip";
    const VERSION: Option<u32> = Some(2);

    fn process(&self, _: &mut Job<'_>) -> Result<Clip, BakeError> {
        let allowed = SHARE_OF_ERROR * f64::from(self.error);
        let mut measure = Measure::new(self);
        let mut frames = Frames::at_keys(self)?;
        let bends = frames.follow_bends(self, &mut measure, SHARE_FOR_BENDS * allowed)?;
        let mut search = Search::new(self, measure, &frames);

        // The error is checked at the frames while steps are chosen, and may turn out a little greater between them.
        let mut budget = (allowed - bends).max(allowed / 2.0);
        let mut error = 0.0;
        for _ in 0..4 {
            search.choose_steps(budget);
            error = search.error_throughout();
            if error <= allowed {
                break;
            }
            budget *= (0.95 * allowed / error).max(0.5);
        }
        let mut clip = pack::pack(self, &frames, search.frames_per_segment, &search.rounded);
        clip.error = error as f32;
        Ok(clip)
    }

    fn memory(&self, _: &[&[u8]]) -> u64 {
        const BYTES_PER_SAMPLE: u64 = 320;
        let frames = self.curves.iter().map(|each| each.curve.times.len()).max().unwrap_or(0);
        BYTES_PER_SAMPLE * frames as u64 * self.moving_curves().count() as u64
    }
}

impl Compress<'_> {
    fn moving_curves(&self) -> impl Iterator<Item = &Curve> {
        self.curves.iter().map(|each| each.curve).filter(|curve| !curve.is_constant())
    }
}

/// The greatest code whose step is no more than this.
fn code_for(step: f64) -> u8 {
    (0..=u8::MAX).rfind(|code| f64::from(step_of(*code)) <= step).unwrap_or(0)
}

/// A list by frame. A constant curve's has one value.
fn at_frame(values: &[DVec4], frame: usize) -> DVec4 {
    values[frame.min(values.len() - 1)]
}

struct Search<'s> {
    clip: &'s Compress<'s>,
    measure: Measure<'s>,
    frames: &'s Frames,
    frames_per_segment: u8,
    /// These two are by curve.
    exact: Vec<Vec<DVec4>>,
    rounded: Vec<Rounded>,
}

impl<'s> Search<'s> {
    fn new(clip: &'s Compress<'s>, measure: Measure<'s>, frames: &'s Frames) -> Self {
        let exact = clip.curves.iter().map(|each| frames.values_of(each.curve)).collect();
        Self { clip, measure, frames, frames_per_segment: 1, exact, rounded: Vec::new() }
    }

    fn round(&self, curve: usize, code: u8) -> Rounded {
        Rounded::new(self.clip.curves[curve].curve, &self.exact[curve], code, self.frames_per_segment.into())
    }

    /// The error of some joints in each frame. Each one's ancestors are among them.
    fn errors(&mut self, joints: &[usize]) -> impl Iterator<Item = f64> {
        let Self { measure, exact, rounded, frames, .. } = self;
        (0..frames.times.len()).map(move |frame| {
            measure.of_joints(
                joints,
                |curve| at_frame(&exact[curve], frame),
                |curve| at_frame(&rounded[curve].values, frame),
            )
        })
    }

    /// The coarsest step that each curve could have if it were the only one.
    fn first_codes(&self, budget: f64) -> Vec<u8> {
        let morph_reach: f64 = self.clip.curves.iter().flat_map(|each| each.morph_reach).map(f64::from).sum();
        let mut codes = Vec::new();
        for (each, lever) in self.clip.curves.iter().zip(self.measure.levers()) {
            // The limits are for what the error misses, such as shading, and a joint that is scaled to nothing.
            let step = match each.curve.kind {
                Kind::Rotation => (budget / lever).min(1.0 / 128.0),
                Kind::Position => (2.0 * budget / lever).min(256.0 * budget),
                Kind::Scale => (2.0 * budget / lever).min(1.0 / 128.0),
                Kind::Weights(_) => (SHARE_FOR_MORPHS * budget / morph_reach).min(1.0 / 512.0),
            };
            // A constant is stored once, so it is cheap to make it exact and leave the error to the others.
            codes.push(code_for(if each.curve.is_constant() { step / 8.0 } else { step }));
        }
        codes
    }

    /// Rounds every curve, with whichever length of segment makes the clip smallest.
    fn start_with(&mut self, codes: &[u8]) {
        let mut best = None;
        for frames_per_segment in [4, 5, 6, 7, 8, 10, 16] {
            self.frames_per_segment = frames_per_segment;
            let rounded: Vec<_> = (0..).zip(codes).map(|(curve, code)| self.round(curve, *code)).collect();
            let bits: usize = rounded.iter().map(Rounded::bits).sum();
            if best.is_none_or(|(fewest, _)| bits < fewest) {
                best = Some((bits, frames_per_segment));
                self.rounded = rounded;
            }
        }
        self.frames_per_segment = best.map_or(1, |(_, frames_per_segment)| frames_per_segment);
    }

    fn choose_steps(&mut self, budget: f64) {
        let first_codes = self.first_codes(budget);
        self.start_with(&first_codes);
        let morph_error_at = |frame| {
            let Self { exact, rounded, .. } = &self;
            self.measure
                .of_morphs(|curve| at_frame(&exact[curve], frame), |curve| at_frame(&rounded[curve].values, frame))
        };
        let budget = budget - (0..self.frames.times.len()).map(morph_error_at).fold(0.0, f64::max).min(budget / 2.0);

        let of_joints = |curve: &usize| !matches!(self.clip.curves[*curve].curve.kind, Kind::Weights(_));
        let mut curves: Vec<_> = (0..first_codes.len()).filter(of_joints).collect();
        let all_joints: Vec<_> = (0..self.clip.joints.len()).collect();
        for _ in 0..8 {
            let error = self.errors(&all_joints).fold(0.0, f64::max);
            if error <= budget {
                break;
            }
            let finer_by = (4.0 * libm::log2(error / budget)).ceil().clamp(1.0, 32.0) as u8;
            for &curve in &curves {
                self.rounded[curve] = self.round(curve, self.rounded[curve].code.saturating_sub(finer_by));
            }
        }

        // A little at a time and each in turn, so that the first does not take all that is to spare.
        while !curves.is_empty() {
            curves.retain(|curve| self.try_coarser(*curve, first_codes[*curve].saturating_add(8), budget));
        }
    }

    /// Returns whether the curve has been given a coarser step.
    fn try_coarser(&mut self, curve: usize, last_code: u8, budget: f64) -> bool {
        let code = self.rounded[curve].code.saturating_add(2);
        if !self.rounded[curve].moves() || code >= last_code {
            return false;
        }
        let Some(joints) = self.measure.lineage(self.clip.curves[curve].joint, MOST_JOINTS_TO_RETRY) else {
            return false;
        };
        let coarser = self.round(curve, code);
        let finer = std::mem::replace(&mut self.rounded[curve], coarser);
        let holds = self.errors(&joints).all(|error| error <= budget);
        if !holds {
            self.rounded[curve] = finer;
        }
        holds
    }

    /// Against the source, at each frame and between them.
    fn error_throughout(&mut self) -> f64 {
        let mut worst: f64 = 0.0;
        let last = self.frames.times.len() - 1;
        for frame in 0..=last {
            let fractions: &[f64] = if frame == last { &[0.0] } else { &[0.0, 0.25, 0.5, 0.75] };
            for &fraction in fractions {
                let next = (frame + 1).min(last);
                let span = [self.frames.times[frame], self.frames.times[next]];
                let ends = |curve: usize| [frame, next].map(|frame| at_frame(&self.rounded[curve].values, frame));
                worst = worst.max(self.measure.between(self.frames, span, fraction, ends));
            }
        }
        worst
    }
}
