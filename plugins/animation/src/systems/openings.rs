//! Making a patch or a live edit of an animator's `clip` and `layers` reach its playbacks.

use subscene_runtime::prelude::*;

use crate::opening::CueView;
use crate::{Animator, Name, Playback, RigView};

pub fn follow_openings(animators: Query<(&mut Animator, &mut Buffer<Playback>), Changed<Animator>>, blobs: &Blobs) {
    for (animator, playbacks) in animators {
        let followed = std::mem::replace(&mut animator.followed_opening, animator.opening);
        if followed == animator.opening {
            continue;
        }
        // One that has followed none yet has its playbacks from the same bake as its opening.
        let Some((before, now)) = blobs.get(followed).zip(blobs.get(animator.opening)) else { continue };
        let Some(rig) = blobs.get(animator.rig) else { continue };
        for old in before.cues.iter() {
            let Some(position) = playbacks.iter().rposition(|playback| is_playing(playback, &old)) else { continue };
            match now.cues.iter().find(|new| new.layer == old.layer) {
                Some(new) => change(&mut playbacks[position], &old, &new, &rig),
                None => {
                    playbacks.remove(position);
                }
            }
        }
        for new in now.cues.iter() {
            let is_added = before.cues.iter().all(|old| old.layer != new.layer);
            if is_added && playbacks.iter().all(|playback| playback.layer.hash != new.layer) {
                playbacks.push(start(&new, &rig));
            }
        }
    }
}

/// A clip that the game is fading out does not count: the game has chosen another.
fn is_playing(playback: &Playback, cue: &CueView<'_>) -> bool {
    let is_leaving = playback.fade_rate > 0.0 && playback.target_weight == 0.0;
    playback.layer.hash == cue.layer && playback.clip.hash == cue.clip && !is_leaving
}

fn start(cue: &CueView<'_>, rig: &RigView<'_>) -> Playback {
    let clip = Name { hash: cue.clip };
    let looping = rig.entry(clip).is_some_and(|entry| entry.looping);
    Playback { weight: cue.weight, ..Playback::new(clip, Name { hash: cue.layer }, looping) }
}

/// The time goes on, and a weight that the game has set stays.
fn change(playback: &mut Playback, old: &CueView<'_>, new: &CueView<'_>, rig: &RigView<'_>) {
    if new.clip != old.clip {
        let Playback { clip, looping, clip_loops, is_finished, .. } = start(new, rig);
        *playback = Playback { clip, looping, clip_loops, is_finished, ..*playback };
    }
    if playback.weight == old.weight && playback.fade_rate == 0.0 {
        playback.weight = new.weight;
    }
}
