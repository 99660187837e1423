//! Moving each playback's time and weight on, and what follows from that: events and root motion.

use subscene_runtime::Error;
use subscene_runtime::prelude::*;

use crate::rig::{ClipEntryView, Rigs, Travel};
use crate::{Animator, Name, Playback, RigView, RootMotion};

/// A clip that goes round more often than this in one frame loses the further rounds, with their events and their root motion.
const MOST_LOOPS: usize = 64;

/// Something that a clip has come to. Read them with an `EventReader`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct AnimationEvent {
    /// The entity with the [`Animator`].
    pub animator: Entity,
    /// The clip.
    pub clip: Name,
    /// How much the clip counts in its layer, from 0 to 1.
    pub weight: f32,
    /// Whether no clip of its layer counts for more. Of equal ones, one is. Every clip of a blend sends its footsteps, so a game may
    /// want only these.
    pub is_leading: bool,
    /// What has happened.
    pub what: Happening,
}

/// What an [`AnimationEvent`] tells of.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Happening {
    /// One of the `events` that the scene gave the clip.
    Named(ShortString<32>),
    /// It has gone round.
    Looped,
    /// It does not loop, and has reached its end.
    Finished,
    /// The rig no longer has the clip or its layer, as after a patch or a live edit. Its playback has been removed.
    Missing,
}

/// What one frame has done to a playback's weight.
struct Fade {
    mean_weight: f32,
    is_wanted: bool,
}

fn event(animator: Entity, playbacks: &[Playback], position: usize, what: Happening) -> AnimationEvent {
    let own = &playbacks[position];
    let mut total = 0.0;
    let mut is_leading = true;
    for (index, other) in playbacks.iter().enumerate().filter(|(_, other)| other.layer == own.layer) {
        total += other.weight;
        is_leading &= other.weight < own.weight || other.weight == own.weight && index >= position;
    }
    AnimationEvent { animator, clip: own.clip, weight: own.weight / f32::max(total, 1.0), is_leading, what }
}

pub fn advance_clips(
    time: Res<Time>,
    animators: Query<(Entity, &Animator, &mut Buffer<Playback>, Option<&mut RootMotion>)>,
    blobs: &Blobs,
    mut events: EventWriter<AnimationEvent>,
) {
    let mut rigs = Rigs::new(blobs);
    let mut happenings = Vec::new();
    let mut fades = Vec::new();
    for (entity, animator, playbacks, root_motion) in animators {
        let Some(rig) = rigs.get(animator.rig) else {
            // Or its last step would be taken again in every frame.
            if let Some(root_motion) = root_motion {
                root_motion.translation = Vec3::ZERO;
                root_motion.turn = 0.0;
            }
            continue;
        };
        let seconds = finite(time.delta_seconds() * animator.speed);

        for position in (0..playbacks.len()).rev() {
            let playback = &playbacks[position];
            let has_layer = rig.layers.iter().any(|layer| layer.hash == playback.layer.hash);
            if !has_layer || rig.clip_hashes.as_slice().binary_search(&playback.clip.hash).is_err() {
                events.send(event(entity, playbacks, position, Happening::Missing));
                playbacks.remove(position);
            }
        }
        fades.clear();
        for playback in playbacks.iter_mut() {
            playback.repair_weight();
            let former_weight = playback.weight;
            let is_wanted = playback.fade(seconds.abs());
            // So that a fade covers the same ground at any frame rate.
            fades.push(Fade { mean_weight: (former_weight + playback.weight) / 2.0, is_wanted });
        }

        let mut motion = Vec4::ZERO;
        let mut base_weight = 0.0;
        for position in 0..playbacks.len() {
            let Some(clip) = rig.entry(playbacks[position].clip) else { continue };
            let rate = rate_of(&playbacks[position], playbacks, &clip, rig);
            let playback = &mut playbacks[position];
            if playback.clip_loops != clip.looping {
                playback.clip_loops = clip.looping;
                playback.looping = clip.looping;
            }
            // A first frame often takes no time, and must not show a door shut that is about to swing from open.
            let is_about_to_run_back = !playback.has_started && finite(animator.speed * rate) < 0.0;
            if is_about_to_run_back && !playback.looping && playback.time == 0.0 {
                playback.time = clip.duration;
            }
            let travel = advance(playback, &clip, finite(seconds * rate), &mut happenings);
            let weight = fades[position].mean_weight;
            if playback.layer == crate::Rig::BASE_LAYER && clip.reference.is_none() && weight > 0.0 {
                motion += travel.translation.extend(travel.turn) * weight;
                base_weight += weight;
            }
            let is_heard = weight > 0.0 || playback.final_weight() > 0.0;
            for what in happenings.drain(..).filter(|_| is_heard) {
                events.send(event(entity, playbacks, position, what));
            }
        }
        for position in (0..playbacks.len()).rev().filter(|position| !fades[*position].is_wanted) {
            playbacks.remove(position);
        }
        if let Some(root_motion) = root_motion {
            let motion = motion / f32::max(base_weight, 1.0);
            let motion = if motion.is_finite() { motion } else { Vec4::ZERO };
            root_motion.translation = motion.truncate();
            root_motion.turn = motion.w;
        }
    }
}

/// A speed that a game got by dividing by zero stops a clip, and does not ruin its time for good.
fn finite(number: f32) -> f32 {
    if number.is_finite() { number } else { 0.0 }
}

/// Seconds of a clip for each of its animator's. Those in step all take the weighted mean of their lengths to go round.
fn rate_of(playback: &Playback, all: &[Playback], clip: &ClipEntryView<'_>, rig: &RigView<'_>) -> f32 {
    if !playback.is_synced || clip.duration == 0.0 {
        return playback.speed;
    }
    let mut speeds = 0.0;
    let mut durations = 0.0;
    for other in all.iter().filter(|other| other.is_synced && other.layer == playback.layer) {
        let duration = rig.entry(other.clip).map_or(0.0, |entry| entry.duration);
        // A clip of one frame has no pace. As its weight grew, it would bring the mean to 0 and make the others race.
        if duration > 0.0 {
            speeds += other.weight * finite(other.speed);
            durations += other.weight * duration;
        }
    }
    if durations > 0.0 { speeds * clip.duration / durations } else { playback.speed }
}

/// Moves a playback on by `step` seconds of its clip, which may be negative.
fn advance(playback: &mut Playback, clip: &ClipEntryView<'_>, step: f32, happenings: &mut Vec<Happening>) -> Travel {
    let duration = finite(clip.duration).max(0.0);
    let loops = playback.looping && duration > 0.0;
    let mut time = finite(playback.time);
    if !(0.0..=duration).contains(&time) {
        time = if loops { time.rem_euclid(duration) } else { time.clamp(0.0, duration) };
    }
    playback.time = time;
    if step == 0.0 {
        // The game may have set the time of a paused clip.
        playback.is_finished &= time == 0.0 || time == duration;
        return Travel::default();
    }

    let (start, end) = if step >= 0.0 { (0.0, duration) } else { (duration, 0.0) };
    let mut is_at_first_instant = !std::mem::replace(&mut playback.has_started, true);
    if is_at_first_instant && time == 0.0 {
        time = start;
    }
    // A clip that has been turned round or wound back can finish again, even within this frame.
    let was_finished = playback.is_finished && time == end;
    let mut remaining = step;
    let mut travel = Travel::default();
    for round in 0..=MOST_LOOPS {
        let reached = (time + remaining).clamp(0.0, duration);
        pass_markers(clip, time, reached, is_at_first_instant, happenings);
        if !clip.path.is_empty() {
            travel = travel.then(clip.travelled(time).reversed().then(clip.travelled(reached)));
        }
        remaining -= reached - time;
        time = reached;
        if !loops || time != end {
            break;
        }
        happenings.push(Happening::Looped);
        time = start;
        is_at_first_instant = true;
        // Rounding may have left a sliver of the wrong sign.
        remaining = if remaining * step > 0.0 { remaining } else { 0.0 };
        if round + 1 >= MOST_LOOPS {
            remaining %= duration;
        }
    }
    playback.time = time;
    let is_finished = !playback.looping && time == end;
    if is_finished && !was_finished {
        happenings.push(Happening::Finished);
    }
    playback.is_finished = is_finished;
    travel
}

/// Notes the events after `from` and up to `to`, in the order in which they are met. One at `from` was sent as that was reached.
fn pass_markers(clip: &ClipEntryView<'_>, from: f32, to: f32, includes_from: bool, happenings: &mut Vec<Happening>) {
    let first = happenings.len();
    for marker in clip.markers.iter() {
        if (from.min(to)..=from.max(to)).contains(&marker.time) && (includes_from || marker.time != from) {
            happenings.push(Happening::Named(ShortString::truncated(marker.name)));
        }
    }
    if to < from {
        happenings[first..].reverse();
    }
}

type Carried = (&'static mut LocalTransform, Option<&'static PostTransformMatrix>);

/// By entity, so that an animator which stands still is not marked as moved.
pub fn apply_root_motion(motions: Query<(Entity, &RootMotion)>, mut carried: Query<Carried>) -> Result<(), Error> {
    for (entity, motion) in motions {
        let is_moving = motion.is_applied && (motion.translation != Vec3::ZERO || motion.turn != 0.0);
        if !is_moving || !carried.contains(entity) {
            continue;
        }
        let (transform, post) = carried.get_mut(entity)?;
        let stretch = post.map_or(Mat4::IDENTITY, |post| post.matrix);
        transform.position = transform.transform_point(stretch.transform_vector3(motion.translation));
        // A mirrored animator turns the other way.
        let handedness = (stretch.x_axis.x * stretch.z_axis.z).signum();
        transform.rotation = (transform.rotation * Quat::from_rotation_y(motion.turn * handedness)).normalize();
    }
    Ok(())
}
