//! The times at which a clip's values are stored. Every key is one, so a step or a corner is never blurred.

use subscene_baking::BakeError;
use subscene_runtime::glam::DVec4;

use super::Compress;
use super::measure::Measure;
use crate::baking::curve::{Curve, Interpolation};

/// Frames times the curves that move; and frames times joints, which takes time but no memory.
const MOST_SAMPLES: usize = 1 << 23;
const MOST_JOINT_FRAMES: usize = 1 << 26;
/// How many times the gap between two keys may be halved.
const MOST_HALVINGS: usize = 12;
/// How far from an evenly spaced frame a key may be and count as on it, as a fraction of a frame.
const SLACK: f64 = 5e-5;

pub struct Frames {
    /// At least two, from 0 to the clip's end.
    pub times: Vec<f64>,
    /// If so, they need not be stored.
    pub is_even: bool,
}

/// Evenly spaced times that include these, unless that takes many more.
fn even_times(keys: &[f64]) -> Option<Vec<f64>> {
    let duration = *keys.last()?;
    let least_gap = keys.array_windows().map(|[earlier, later]| later - earlier).fold(duration, f64::min);
    let gaps = (duration / least_gap).round();
    let is_on_frame = |key: &f64| {
        let position = key / duration * gaps;
        (position - position.round()).abs() <= SLACK
    };
    let is_worth_it = gaps < 1.25 * keys.len() as f64 && keys.iter().all(is_on_frame);
    is_worth_it.then(|| (0..=gaps as u32).map(|frame| duration * f64::from(frame) / gaps).collect())
}

fn check_size(frames: usize, clip: &Compress<'_>, moving: usize) -> Result<(), BakeError> {
    let joints = clip.joints.len();
    if frames.saturating_mul(moving) <= MOST_SAMPLES && frames.saturating_mul(joints) <= MOST_JOINT_FRAMES {
        return Ok(());
    }
    let message = format!(
        "it needs {frames} frames of {moving} curves and {joints} joints, and the limits are {MOST_SAMPLES} frames of curves and \
         {MOST_JOINT_FRAMES} of joints"
    );
    Err(BakeError::new(message).help("export it as several clips, or at a lower rate"))
}

impl Frames {
    pub fn at_keys(clip: &Compress<'_>) -> Result<Self, BakeError> {
        let keys = clip.moving_curves().flat_map(|curve| curve.times.iter().copied());
        let mut times: Vec<_> = keys.chain([0.0, clip.duration]).map(f64::from).collect();
        times.sort_by(f64::total_cmp);
        times.dedup();
        check_size(times.len(), clip, clip.moving_curves().count())?;
        Ok(match even_times(&times) {
            _ if times.len() < 2 => Self { times: vec![0.0; 2], is_even: true },
            Some(times) => Self { times, is_even: true },
            None => Self { times, is_even: false },
        })
    }

    /// A curve's value at a time. A step that is due just after an evenly spaced frame belongs to that frame.
    pub fn value_of(&self, curve: &Curve, time: f64) -> DVec4 {
        let is_early = self.is_even && curve.interpolation == Interpolation::Step;
        curve.at(if is_early { time + 1.5 * SLACK * self.times[1] } else { time })
    }

    /// By frame, or only one if the curve is constant.
    pub fn values_of(&self, curve: &Curve) -> Vec<DVec4> {
        let times = if curve.is_constant() { &self.times[..1] } else { &self.times };
        times.iter().map(|time| self.value_of(curve, *time)).collect()
    }

    /// Adds frames until going straight from each to the next is within `allowed`. Returns the error that is left.
    pub fn follow_bends(
        &mut self,
        clip: &Compress<'_>,
        measure: &mut Measure<'_>,
        allowed: f64,
    ) -> Result<f64, BakeError> {
        let moving = clip.moving_curves().count();
        let mut times = vec![0.0];
        let mut worst: f64 = 0.0;
        // Each gap with how often it has been halved. The earliest is last.
        let mut pending: Vec<_> = self.times.array_windows().rev().map(|&[from, to]| ([from, to], 0)).collect();
        while let Some((span @ [from, to], halvings)) = pending.pop() {
            let ends: Vec<_> =
                clip.curves.iter().map(|each| span.map(|time| self.value_of(each.curve, time))).collect();
            let errors = [0.25, 0.5, 0.75].map(|fraction| measure.between(self, span, fraction, |curve| ends[curve]));
            let error = errors.into_iter().fold(0.0, f64::max);
            // A time is stored in single precision.
            let middle = f64::from(from.midpoint(to) as f32);
            if error > allowed && halvings < MOST_HALVINGS && from < middle && middle < to {
                pending.extend([([middle, to], halvings + 1), ([from, middle], halvings + 1)]);
                check_size(times.len() + pending.len(), clip, moving)?;
            } else {
                times.push(to);
                worst = worst.max(error);
            }
        }
        if times.len() > self.times.len() {
            self.times = times.into_iter().map(|time| self.snapped_to_key(time, clip)).collect();
            self.is_even = false;
        }
        Ok(worst)
    }

    /// For frames that are no longer evenly spaced: a time as it will be stored, or that of the step which belongs to it.
    /// A frame that is earlier or later than its step, by however little, shows the wrong value in between.
    fn snapped_to_key(&self, time: f64, clip: &Compress<'_>) -> f64 {
        let slack = if self.is_even { 1.5 * SLACK * self.times[1] } else { 0.0 };
        for curve in clip.moving_curves().filter(|curve| curve.interpolation == Interpolation::Step) {
            let passed = curve.times.partition_point(|key| f64::from(*key) <= time + slack);
            if let Some(&key) = curve.times[..passed].last()
                && f64::from(key) >= time - slack
            {
                return key.into();
            }
        }
        f64::from(time as f32)
    }
}
