//! Writing a clip's values at a time into a pose.

use subscene_runtime::prelude::*;

use super::reader::{CurveReader, Unpacked};
use super::{ClipView, CurveHeader, SLERP_TERMS};
use crate::rig::{BindingView, SLOTS_PER_JOINT};

/// A step curve takes its next value this far through a frame, as a time that was meant to be on the frame may round to just before.
const NEARLY_A_FRAME: f32 = 0.9999;

/// Four rotations, as a register for each of x, y, z and w.
type Four = [Vec4; 4];

#[inline]
fn transposed(four: Four) -> Four {
    let Mat4 { x_axis, y_axis, z_axis, w_axis } = Mat4::from_cols(four[0], four[1], four[2], four[3]).transpose();
    [x_axis, y_axis, z_axis, w_axis]
}

#[inline]
fn dots(one: Four, other: Four) -> Vec4 {
    (one[0] * other[0] + one[1] * other[1]) + (one[2] * other[2] + one[3] * other[3])
}

#[inline]
fn products([ax, ay, az, aw]: Four, [bx, by, bz, bw]: Four) -> Four {
    [
        (aw * bx + ax * bw) + (ay * bz - az * by),
        (aw * by + ay * bw) + (az * bx - ax * bz),
        (aw * bz + az * bw) + (ax * by - ay * bx),
        (aw * bw - ax * bx) - (ay * by + az * bz),
    ]
}

/// The weight of a rotation in a slerp, as the series of sin(tθ) / sin θ in cos θ − 1. Its terms depend on `t` alone, so they are worked
/// out once for all joints.
struct SlerpWeight([f32; SLERP_TERMS]);

impl SlerpWeight {
    #[inline]
    fn new(t: f32) -> Self {
        let mut terms = [t; SLERP_TERMS];
        for power in 1..SLERP_TERMS {
            let n = power as f32;
            terms[power] = terms[power - 1] * ((t * t - n * n) * (1.0 / (n * (2.0 * n + 1.0))));
        }
        Self(terms)
    }

    #[inline]
    fn at(&self, cosines: Vec4) -> Vec4 {
        let gaps = cosines.abs() - 1.0;
        self.0.iter().rev().fold(Vec4::ZERO, |sum, term| sum * gaps + *term)
    }
}

/// Neither end need be normalised.
#[inline]
fn slerps(from: Four, to: Four, weights: &[SlerpWeight; 2]) -> Four {
    let shrink_from = dots(from, from).sqrt().recip();
    let shrink_to = dots(to, to).sqrt().recip();
    let cosines = dots(from, to) * shrink_from * shrink_to;
    let of_from = weights[0].at(cosines) * shrink_from;
    let of_to = (weights[1].at(cosines) * shrink_to).copysign(cosines);
    let mixed: Four = std::array::from_fn(|lane| from[lane] * of_from + to[lane] * of_to);
    let shrink = dots(mixed, mixed).sqrt().recip();
    mixed.map(|lane| lane * shrink)
}

/// A joint's turns from rest in two frames.
#[derive(Clone, Copy)]
struct Turn {
    from: Vec4,
    to: Vec4,
    slot: usize,
}

/// Room to work in. Sampling is three short loops and not one long one, so that the processor can overlap one curve with the next.
#[derive(Default)]
pub struct ClipSampler {
    unpacked: Vec<Unpacked>,
    turns: Vec<Turn>,
}

impl ClipSampler {
    /// Writes the slots that the clip has channels for. `pose` starts with this many joints, and may be known to be at rest.
    pub fn sample(
        &mut self,
        (clip, binding): (&ClipView<'_>, &BindingView<'_>),
        time: f32,
        joints: usize,
        pose: &mut [Vec4],
        is_at_rest: bool,
    ) {
        let slots = binding.slots.as_slice();
        if !(is_at_rest && binding.has_same_rest) {
            clip.write_rest(slots, binding.rest.as_slice(), pose);
        }
        let (frame, fraction) = clip.locate(time);
        let mut reader = CurveReader::new(clip, frame);
        let headers = clip.curves.as_slice().as_chunks().0.iter().map(CurveHeader::from_words);
        if self.unpacked.len() < headers.len() {
            self.unpacked.resize(headers.len(), Unpacked::default());
        }
        for (header, unpacked) in headers.clone().zip(&mut self.unpacked) {
            reader.unpack(header, unpacked);
        }

        self.turns.clear();
        for (header, unpacked) in headers.zip(&self.unpacked) {
            let [mut from, mut to] = reader.values(header, unpacked);
            if header.holds() {
                from = if fraction > NEARLY_A_FRAME { to } else { from };
                to = from;
            }
            let slot = slots.get(header.channel()).map_or(usize::MAX, |slot| usize::from(*slot));
            if slot < SLOTS_PER_JOINT * joints && slot % SLOTS_PER_JOINT == 0 {
                self.turns.push(Turn { from: from + Vec4::W, to: to + Vec4::W, slot });
            } else if let Some(target) = pose.get_mut(slot) {
                *target += from + (to - from) * fraction;
            }
        }
        self.turn_joints(fraction, pose);
    }

    /// Writes a frame and the next, which are unpacked together, into two poses that are at rest. There must be a next.
    pub fn write_frames(
        (clip, binding): (&ClipView<'_>, &BindingView<'_>),
        frame: usize,
        joints: usize,
        mut poses: [&mut [Vec4]; 2],
    ) {
        let slots = binding.slots.as_slice();
        for pose in poses.iter_mut().filter(|_| !binding.has_same_rest) {
            clip.write_rest(slots, binding.rest.as_slice(), pose);
        }
        let mut reader = CurveReader::new(clip, frame);
        let mut unpacked = Unpacked::default();
        for header in clip.curves.as_slice().as_chunks().0.iter().map(CurveHeader::from_words) {
            reader.unpack(header, &mut unpacked);
            let slot = slots.get(header.channel()).map_or(usize::MAX, |slot| usize::from(*slot));
            let is_rotation = slot < SLOTS_PER_JOINT * joints && slot % SLOTS_PER_JOINT == 0;
            for (pose, change) in poses.iter_mut().zip(reader.values(header, &unpacked)) {
                let Some(value) = pose.get_mut(slot) else { continue };
                let turned = || Quat::from_vec4(*value) * Quat::from_vec4((change + Vec4::W).normalize());
                *value = if is_rotation { turned().into() } else { *value + change };
            }
        }
    }

    #[inline]
    fn turn_joints(&mut self, fraction: f32, pose: &mut [Vec4]) {
        let Some(&last) = self.turns.last() else { return };
        // Repeats of the last fill its four. All four are read before any is written, so it is still turned only once.
        self.turns.resize(self.turns.len().next_multiple_of(4), last);
        let weights = [1.0 - fraction, fraction].map(SlerpWeight::new);
        for four in self.turns.as_chunks::<4>().0 {
            let from = transposed(four.map(|turn| turn.from));
            let to = transposed(four.map(|turn| turn.to));
            let at_rest = transposed(four.map(|turn| pose[turn.slot]));
            for (turn, rotation) in four.iter().zip(transposed(products(at_rest, slerps(from, to, &weights)))) {
                pose[turn.slot] = rotation;
            }
        }
    }
}

impl ClipView<'_> {
    /// The frame at or before a time, short of the last, and how far the time is from there to the next.
    #[inline]
    fn locate(&self, time: f32) -> (usize, f32) {
        let last_gap = (self.frames as usize).saturating_sub(2);
        let times = self.times.as_slice();
        let (frame, fraction) = if times.is_empty() {
            let position = f64::from(time) / f64::from(self.duration) * (last_gap + 1) as f64;
            let frame = (position as usize).min(last_gap);
            (frame, (position - frame as f64) as f32)
        } else {
            let frame = times.partition_point(|start| *start <= time).saturating_sub(1).min(last_gap);
            let gap = times.get(frame..).and_then(|rest| rest.first_chunk());
            (frame, gap.map_or(0.0, |[start, end]| (time - start) / (end - start)))
        };
        // A clip that lasts no time gives a NaN.
        (frame, if fraction > 0.0 { fraction.min(1.0) } else { 0.0 })
    }

    /// The time of each frame.
    pub(crate) fn frame_times(&self) -> impl Iterator<Item = f32> {
        let gaps = self.frames.saturating_sub(1).max(1);
        (0..=gaps)
            .map(move |frame| self.times.get(frame as usize).unwrap_or(self.duration * frame as f32 / gaps as f32))
    }

    /// The slots that it gives a value.
    pub(crate) fn written_slots(&self, binding: &BindingView<'_>) -> impl Iterator<Item = usize> {
        binding.slots.iter().enumerate().filter(|(channel, _)| self.has_channel(*channel)).map(|(_, slot)| slot.into())
    }

    /// The slots that have curves, each with whether it holds its value from one frame to the next.
    pub(crate) fn curved_slots(&self, binding: &BindingView<'_>) -> impl Iterator<Item = (usize, bool)> {
        let headers = self.curves.as_slice().as_chunks().0.iter().map(CurveHeader::from_words);
        headers.filter_map(|header| Some((binding.slots.get(header.channel())?.into(), header.holds())))
    }

    /// Whether the clip gives a slot a value.
    pub(crate) fn writes(&self, binding: &BindingView<'_>, slot: usize) -> bool {
        let Some(channel) = binding.slots.as_slice().iter().position(|each| usize::from(*each) == slot) else {
            return false;
        };
        self.has_channel(channel)
    }

    #[inline]
    fn has_channel(&self, channel: usize) -> bool {
        let absent = self.absent.get(channel / 8).unwrap_or(0);
        absent >> (channel % 8) & 1 == 0
    }

    /// Gives each channel that the clip has its value at rest.
    #[inline]
    fn write_rest(&self, slots: &[u16], rest: &[Vec4], pose: &mut [Vec4]) {
        let absent = self.absent.as_bytes();
        for (eight, (slots, rest)) in slots.chunks(8).zip(rest.chunks(8)).enumerate() {
            let absent = absent.get(eight).unwrap_or(&0);
            for (bit, (slot, value)) in slots.iter().zip(rest).enumerate() {
                if absent >> bit & 1 == 0
                    && let Some(target) = pose.get_mut(usize::from(*slot))
                {
                    *target = *value;
                }
            }
        }
    }
}
