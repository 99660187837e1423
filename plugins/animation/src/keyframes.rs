//! A rig's skins and clips as plain values, for an engine that does its own sampling and skinning.

use subscene_runtime::prelude::*;

use crate::clip::ClipSampler;
use crate::rig::SLOTS_PER_JOINT;
use crate::{Deformed, JointPose, Name, RigView};

/// Only a damaged clip has more frames.
const MOST_FRAMES: usize = 1 << 20;

/// A clip's poses, at each of its frames.
pub struct Keyframes {
    /// At least two, rising from 0.
    pub times: Vec<f32>,
    pub duration: f32,
    pub events: Vec<(f32, String)>,
    joints: usize,
    /// By slot.
    spans: Vec<Span>,
    /// A whole pose for each time, end to end.
    poses: Vec<Vec4>,
}

#[derive(Clone, Copy, PartialEq)]
enum Span {
    Untouched,
    Constant,
    Smooth,
    Stepped,
}

/// One part of a joint's transform, through a clip.
pub enum Track {
    Constant(Vec4),
    /// One value for each of the times. A stepped track holds each until the next.
    Keys {
        values: Vec<Vec4>,
        is_stepped: bool,
    },
}

impl Keyframes {
    /// The rotation, the position and the scale of a joint, where the clip has them.
    pub fn of_joint(&self, joint: usize) -> [Option<Track>; 3] {
        [0, 1, 2].map(|part| {
            let slot = SLOTS_PER_JOINT * joint + part;
            let span = *self.spans.get(slot).filter(|span| **span != Span::Untouched)?;
            let values = self.poses.chunks_exact(self.spans.len()).map(|pose| pose[slot]);
            let first = self.poses[slot];
            if span == Span::Constant || values.clone().all(|value| value.abs_diff_eq(first, 1e-6)) {
                return Some(Track::Constant(first));
            }
            Some(Track::Keys { values: values.collect(), is_stepped: span == Span::Stepped })
        })
    }

    /// A mesh's morph weights, all of one time and then all of the next; and whether they are stepped.
    pub fn of_weights(&self, mesh: &Deformed) -> Option<(Vec<f32>, bool)> {
        let first = 4 * SLOTS_PER_JOINT * self.joints + mesh.first_weight as usize;
        let span = *self.spans.get(first / 4).filter(|span| **span != Span::Untouched)?;
        let mut values = Vec::new();
        for pose in self.poses.chunks_exact(self.spans.len()) {
            let lanes: &[f32] = bytemuck::cast_slice(pose);
            values.extend(lanes.get(first..)?.get(..mesh.weights as usize)?);
        }
        Some((values, span == Span::Stepped))
    }
}

impl<'a> RigView<'a> {
    #[doc(hidden)]
    pub fn keyframes(&self, clip: &str, blobs: &Blobs) -> Option<Keyframes> {
        let entry = self.entry(Name::of(clip))?;
        let clip = blobs.get(entry.clip)?;
        let binding = self.bindings.get(entry.binding as usize)?;
        let rest = self.rest.as_slice();
        let joints = self.parents.len().min(rest.len() / SLOTS_PER_JOINT);

        // Each time, with the frame that is at it. Where a clip is trimmed, its ends may lie between two.
        let mut keys = vec![(0.0, (entry.start == 0.0).then_some(0))];
        for (frame, time) in clip.frame_times().take(MOST_FRAMES).map(|time| time - entry.start).enumerate() {
            if time > keys[keys.len() - 1].0 && time < entry.duration {
                keys.push((time, Some(frame)));
            }
        }
        keys.push((entry.duration.max(f32::MIN_POSITIVE), None));

        let mut sampler = ClipSampler::default();
        let mut poses = rest.repeat(keys.len());
        for (poses, keys) in poses.chunks_mut(2 * rest.len().max(1)).zip(keys.chunks(2)) {
            let (first, second) = poses.split_at_mut(rest.len());
            match *keys {
                [(_, Some(frame)), (_, Some(next))] if next == frame + 1 => {
                    ClipSampler::write_frames((&clip, &binding), frame, joints, [first, second]);
                }
                _ => {
                    for (pose, (time, _)) in [first, second].into_iter().zip(keys) {
                        sampler.sample((&clip, &binding), entry.start + time, joints, pose, true);
                    }
                }
            }
        }

        let mut spans = vec![Span::Untouched; rest.len()];
        let constant = clip.written_slots(&binding).map(|slot| (slot, Span::Constant));
        let curved =
            clip.curved_slots(&binding).map(|(slot, holds)| (slot, if holds { Span::Stepped } else { Span::Smooth }));
        for (slot, span) in constant.chain(curved) {
            if let Some(known) = spans.get_mut(slot) {
                *known = span;
            }
        }
        let times = keys.into_iter().map(|(time, _)| time).collect();
        let events = entry.markers.iter().map(|marker| (marker.time, marker.name.to_string())).collect();
        Some(Keyframes { times, duration: entry.duration, events, joints, spans, poses })
    }

    /// For each joint, whether any clip takes its rotation, its position and its scale away from rest.
    #[doc(hidden)]
    pub fn ever_moved(&self, blobs: &Blobs) -> Vec<[bool; 3]> {
        let mut moved = vec![[false; SLOTS_PER_JOINT]; self.parents.len()];
        for entry in self.clips.iter() {
            let Some((clip, binding)) = blobs.get(entry.clip).zip(self.bindings.get(entry.binding as usize)) else {
                continue;
            };
            let at_another_rest = clip.written_slots(&binding).take_while(|_| !binding.has_same_rest);
            for slot in clip.curved_slots(&binding).map(|(slot, _)| slot).chain(at_another_rest) {
                if let Some(is_moved) = moved.as_flattened_mut().get_mut(slot) {
                    *is_moved = true;
                }
            }
        }
        moved
    }

    #[doc(hidden)]
    pub fn is_additive(&self, clip: &str) -> bool {
        self.entry(Name::of(clip)).is_some_and(|entry| entry.reference.is_some())
    }

    #[doc(hidden)]
    pub fn has_mask(&self, layer: Name) -> bool {
        self.layers.iter().any(|known| known.hash == layer.hash && !known.mask.is_empty())
    }

    /// Each joint at rest, and what a scene has put between it and its parent.
    #[doc(hidden)]
    pub fn joints_at_rest(&self) -> impl Iterator<Item = (JointPose, Option<Mat4>)> {
        let poses = self.rest.as_slice().as_chunks::<SLOTS_PER_JOINT>().0.iter().take(self.parents.len());
        poses.enumerate().map(|(joint, pose)| (bytemuck::cast(*pose), self.offset(joint)))
    }

    /// Whether joint 0 is the animator's own entity.
    #[doc(hidden)]
    pub fn is_own_first_joint(&self) -> bool {
        self.moves_itself
    }

    /// A mesh's joints, and their inverse bind matrices.
    #[doc(hidden)]
    pub fn skin_of(&self, mesh: &Deformed) -> Option<(&'a [u16], &'a [Mat4])> {
        let first = mesh.first_matrix as usize;
        let range = first..first.checked_add(mesh.matrices as usize)?;
        self.skin_joints.as_slice().get(range.clone()).zip(self.inverse_binds.as_slice().get(range))
    }

    /// The name of each of a mesh's morph targets, and its weight at rest.
    #[doc(hidden)]
    pub fn morphs_of(&self, mesh: &Deformed) -> Vec<(&'a str, f32)> {
        let slots = self.rest.as_slice().get(SLOTS_PER_JOINT * self.parents.len()..).unwrap_or_default();
        let weights: &[f32] = bytemuck::cast_slice(slots);
        let all = self.morph_names.iter().zip(weights.iter().copied());
        all.skip(mesh.first_weight as usize).take(mesh.weights as usize).collect()
    }
}
