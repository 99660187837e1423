//! From an animator's playbacks to its pose.
//!
//! Each layer starts from the pose so far, and a clip replaces only the channels that it has. So a clip of a door and a clip of a
//! sail can play at once, and a joint that one clip of a fade leaves out goes smoothly to what is below.

use subscene_runtime::prelude::*;

use super::{Attention, resized};
use crate::clip::ClipSampler;
use crate::rig::{ClipEntryView, LayerView, Rigs, SLOTS_PER_JOINT};
use crate::{Animator, JointPose, MorphWeight, Name, Playback, Posed, Rig, RigView};

type Sampled = (
    &'static Animator,
    &'static Buffer<Playback>,
    Option<&'static LocalToWorld>,
    &'static mut Posed,
    &'static mut Buffer<JointPose>,
    &'static mut Buffer<MorphWeight>,
);

pub fn sample_poses(mut animators: Query<Sampled>, attention: Option<Res<Attention>>, blobs: &Blobs) {
    let attention = attention.as_deref();
    animators.par_chunks().for_each_init(Mixer::default, |mixer, chunk| {
        let mut rigs = Rigs::new(blobs);
        let (animators, playbacks, placed, posed, joints, weights) = chunk.data;
        for (row, animator) in animators.iter().enumerate() {
            let posed = &mut posed[row];
            let has_pose = posed.rig == animator.rig && !joints[row].is_empty();
            let is_unseen = attention.zip(placed).is_some_and(|(attention, placed)| {
                !animator.always_posed && !attention.covers(&posed.bounds.transformed(&placed[row].matrix))
            });
            posed.is_fresh = false;
            let Some(rig) = rigs.get(animator.rig) else { continue };
            // An animator that its own pose moves could never come back into view if it were skipped.
            if has_pose && is_unseen && !rig.moves_itself {
                continue;
            }
            posed.is_fresh = true;
            posed.rig = animator.rig;

            let source = Source { joints: rig.parents.len().min(rig.rest.len() / SLOTS_PER_JOINT), rig, blobs };
            let (of_joints, of_morphs) = mixer.mix(&source, &playbacks[row]).split_at(SLOTS_PER_JOINT * source.joints);
            resized(&mut joints[row], source.joints).copy_from_slice(bytemuck::cast_slice(of_joints));
            resized(&mut weights[row], 4 * of_morphs.len()).copy_from_slice(bytemuck::cast_slice(of_morphs));
        }
    });
}

/// The rig that is being posed, and its clips.
struct Source<'r, 'a> {
    rig: &'r RigView<'a>,
    joints: usize,
    blobs: &'a Blobs,
}

impl Source<'_, '_> {
    fn sample(
        &self,
        room: &mut ClipSampler,
        entry: &ClipEntryView<'_>,
        time: f32,
        pose: &mut [Vec4],
        is_at_rest: bool,
    ) {
        if let Some((clip, binding)) = self.blobs.get(entry.clip).zip(self.rig.bindings.get(entry.binding as usize)) {
            room.sample((&clip, &binding), entry.start + time, self.joints, pose, is_at_rest);
        }
    }

    /// The first slot of the joint that gives the root motion.
    fn motion_slot(&self) -> usize {
        SLOTS_PER_JOINT * usize::from(self.rig.motion_joint.unwrap_or(self.rig.motion_carrier))
    }

    /// How much is root motion once a clip has been sampled over a pose. What the clip leaves alone has travelled as it had.
    #[inline]
    fn travelled(&self, entry: &ClipEntryView<'_>, time: f32, below: Travelled) -> Travelled {
        let own = Travelled::by(entry, time);
        if below == Travelled::NOWHERE {
            return own;
        }
        let Some(clip) = self.blobs.get(entry.clip) else { return below };
        let Some(binding) = self.rig.bindings.get(entry.binding as usize) else { return below };
        let slot = self.motion_slot();
        Travelled {
            rotation: if clip.writes(&binding, slot) { own.rotation } else { below.rotation },
            translation: if clip.writes(&binding, slot + 1) { own.translation } else { below.translation },
        }
    }

    /// Takes out of a pose what root motion gives to the animator.
    fn hold_back(&self, travelled: Travelled, pose: &mut [Vec4]) {
        let carrier = usize::from(self.rig.motion_carrier);
        if carrier >= self.joints || travelled == Travelled::NOWHERE {
            return;
        }
        let mut rotation = Quat::from_vec4(travelled.rotation).conjugate();
        let mut translation = rotation * -travelled.translation;
        if let Some(offset) = self.rig.offset(carrier) {
            // The pose is applied before the offset, and the path was measured after it.
            let within = offset.inverse() * Mat4::from_rotation_translation(rotation, translation) * offset;
            (_, rotation, translation) = within.to_scale_rotation_translation();
        }
        let joint = &mut pose[SLOTS_PER_JOINT * carrier..];
        joint[0] = (rotation * Quat::from_vec4(joint[0])).into();
        joint[1] = (translation + rotation * joint[1].truncate()).extend(0.0);
    }
}

/// How much of a pose is root motion. It is mixed as a joint is, so that it stays the same share of a mixed pose.
#[derive(Clone, Copy, PartialEq)]
struct Travelled {
    rotation: Vec4,
    translation: Vec3,
}

impl Travelled {
    const NOWHERE: Self = Self { rotation: Vec4::W, translation: Vec3::ZERO };

    #[inline]
    fn by(entry: &ClipEntryView<'_>, time: f32) -> Self {
        if entry.path.is_empty() {
            return Self::NOWHERE;
        }
        let travel = entry.travelled(time);
        Self { rotation: travel.rotation().into(), translation: travel.translation }
    }

    #[inline]
    fn towards(self, other: Self, share: f32) -> Self {
        if self == other {
            return self;
        }
        Self {
            rotation: mixed_rotation(self.rotation, other.rotation, share),
            translation: self.translation.lerp(other.translation, share),
        }
    }
}

/// Poses to work in, which are kept from one animator to the next.
#[derive(Default)]
struct Mixer {
    result: Vec<Vec4>,
    layer: Vec<Vec4>,
    clip: Vec<Vec4>,
    room: ClipSampler,
}

impl Mixer {
    fn mix<'a>(&mut self, source: &Source<'_, 'a>, playbacks: &'a [Playback]) -> &[Vec4] {
        self.result.clear();
        self.result.extend_from_slice(source.rig.rest.as_slice());
        let mut travelled = Travelled::NOWHERE;
        for layer in source.rig.layers.iter() {
            let on_layer = playbacks.iter().filter(|playback| playback.layer.hash == layer.hash);
            let counted = on_layer.filter(|playback| playback.weight > 0.0 && playback.weight.is_finite());
            let clips = counted.filter_map(|playback| Some((playback, source.rig.entry(playback.clip)?)));
            if self.replace(source, &layer, clips.clone(), &mut travelled) {
                self.add(source, &layer, clips);
            }
        }
        // Only once all is mixed. Held back sooner, the carrier would keep the step back of a joint that a later clip has replaced.
        source.hold_back(travelled, &mut self.result);
        &self.result
    }

    /// Applies the clips that are not additive, and returns whether there were others.
    fn replace<'a>(
        &mut self,
        source: &Source<'_, '_>,
        layer: &LayerView<'_>,
        clips: impl Iterator<Item = (&'a Playback, ClipEntryView<'a>)>,
        travelled: &mut Travelled,
    ) -> bool {
        let mut has_additive = false;
        let mut total = 0.0;
        let mut by_this_layer = *travelled;
        for (playback, entry) in clips {
            if entry.reference.is_some() {
                has_additive = true;
                continue;
            }
            let is_first = total == 0.0;
            total += playback.weight;
            let pose = if is_first { &mut self.layer } else { &mut self.clip };
            pose.clone_from(&self.result);
            source.sample(&mut self.room, &entry, playback.time, pose, layer.hash == Rig::BASE_LAYER.hash);
            let by_this_clip = source.travelled(&entry, playback.time, *travelled);
            if is_first {
                by_this_layer = by_this_clip;
            } else {
                let share = playback.weight / total;
                by_this_layer = by_this_layer.towards(by_this_clip, share);
                move_towards(&mut self.layer, &self.clip, source.joints, |_| share);
            }
        }
        let mask = layer.mask.as_slice();
        // A fade's weights add up to 1 only as nearly as floats do.
        if total > 0.9999 && mask.is_empty() {
            std::mem::swap(&mut self.result, &mut self.layer);
            *travelled = by_this_layer;
        } else if total > 0.0 {
            let share = |slot: usize| total.min(1.0) * mask.get(slot).unwrap_or(&1.0);
            move_towards(&mut self.result, &self.layer, source.joints, share);
            *travelled = travelled.towards(by_this_layer, share(source.motion_slot()));
        }
        has_additive
    }

    /// Adds what each additive clip has changed since its reference.
    fn add<'a>(
        &mut self,
        source: &Source<'_, '_>,
        layer: &LayerView<'_>,
        clips: impl Iterator<Item = (&'a Playback, ClipEntryView<'a>)>,
    ) {
        let mask = layer.mask.as_slice();
        for (playback, entry) in clips {
            let Some(reference) = entry.reference.and_then(|hash| source.rig.entry(Name { hash })) else { continue };
            self.layer.clear();
            self.layer.extend_from_slice(source.rig.rest.as_slice());
            source.sample(&mut self.room, &reference, 0.0, &mut self.layer, true);
            self.clip.clone_from(&self.layer);
            source.sample(&mut self.room, &entry, playback.time, &mut self.clip, false);
            for (slot, ((value, from), to)) in self.result.iter_mut().zip(&self.layer).zip(&self.clip).enumerate() {
                let weight = playback.weight * mask.get(slot).unwrap_or(&1.0);
                *value = match (slot < SLOTS_PER_JOINT * source.joints, slot % SLOTS_PER_JOINT) {
                    (true, 0) => {
                        let turn = Quat::from_vec4(*from).conjugate() * Quat::from_vec4(*to);
                        let part = mixed_rotation(Vec4::W, turn.into(), weight);
                        (Quat::from_vec4(*value) * Quat::from_vec4(part)).into()
                    }
                    (true, 2) => {
                        let growth = Vec4::select(from.cmpeq(Vec4::ZERO), Vec4::ONE, *to / *from);
                        *value * Vec4::ONE.lerp(growth, weight)
                    }
                    _ => *value + (*to - *from) * weight,
                };
            }
        }
    }
}

/// By the shorter way.
#[inline]
fn mixed_rotation(from: Vec4, to: Vec4, share: f32) -> Vec4 {
    let signed_share = Vec4::splat(share).copysign(from.dot_into_vec(to));
    let mixed = from * (1.0 - share) + to * signed_share;
    mixed.normalize()
}

/// Moves each slot of `pose` its share of the way to `other`'s.
#[inline]
fn move_towards(pose: &mut [Vec4], other: &[Vec4], joints: usize, share_of: impl Fn(usize) -> f32) {
    let (pose_joints, pose_morphs) = pose.split_at_mut(SLOTS_PER_JOINT * joints);
    let (other_joints, other_morphs) = other.split_at(SLOTS_PER_JOINT * joints);
    let pairs = pose_joints.as_chunks_mut::<SLOTS_PER_JOINT>().0.iter_mut().zip(other_joints.as_chunks::<3>().0);
    for (joint, ([rotation, position, scale], to)) in pairs.enumerate() {
        let share = share_of(SLOTS_PER_JOINT * joint);
        *rotation = mixed_rotation(*rotation, to[0], share);
        *position += (to[1] - *position) * share;
        *scale += (to[2] - *scale) * share;
    }
    for (group, (weights, to)) in pose_morphs.iter_mut().zip(other_morphs).enumerate() {
        *weights += (*to - *weights) * share_of(SLOTS_PER_JOINT * joints + group);
    }
}
