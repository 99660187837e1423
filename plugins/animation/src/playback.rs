//! [`Playback`]: one clip that an animator is playing.

use subscene_runtime::prelude::*;

use crate::Name;

/// A clip that is playing, fading or finished. An animator has a buffer of them, which is all the state that a save needs.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "animation::Playback", buffer = 2)]
#[repr(C)]
#[non_exhaustive]
pub struct Playback {
    /// What it plays.
    pub clip: Name,
    /// The base layer's name is empty.
    pub layer: Name,
    /// Seconds from the clip's start. Setting it sends none of the events that are passed over.
    pub time: f32,
    /// Below 0, it plays backwards.
    pub speed: f32,
    /// How much it counts. If a layer's add up to less than 1, what is below the layer shows through. A weight that is
    /// negative or not finite becomes 0.
    pub weight: f32,
    /// While `fade_rate` is above 0, the weight moves to this by so much a second. One that fades to 0 is removed.
    pub(crate) target_weight: f32,
    pub(crate) fade_rate: f32,
    /// If not, it stops on its last frame.
    pub looping: bool,
    /// Whether the rig last said that the clip loops. If that changes, a patch or a live edit has done it, and not the game.
    pub(crate) clip_loops: bool,
    /// Whether it keeps in step with the others of its layer that do.
    pub(crate) is_synced: bool,
    pub(crate) has_started: bool,
    pub(crate) is_finished: bool,
}

impl Playback {
    pub(crate) fn new(clip: Name, layer: Name, looping: bool) -> Self {
        Self {
            clip,
            layer,
            time: 0.0,
            speed: 1.0,
            weight: 1.0,
            target_weight: 0.0,
            fade_rate: 0.0,
            looping,
            clip_loops: looping,
            is_synced: false,
            has_started: false,
            is_finished: false,
        }
    }

    /// Whether it does not loop, and has reached the end that it is heading for.
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// Plays it again from its start, which is its end if it plays backwards.
    pub fn restart(&mut self) {
        self.time = 0.0;
        self.has_started = false;
        self.is_finished = false;
    }

    /// Where its weight will settle.
    pub(crate) fn final_weight(&self) -> f32 {
        if self.fade_rate > 0.0 { self.target_weight } else { self.weight }
    }

    /// A game can write any number to `weight`, and a fade from NaN or infinity would never arrive.
    pub(crate) fn repair_weight(&mut self) {
        if !(self.weight.is_finite() && self.weight >= 0.0) {
            self.weight = 0.0;
        }
    }

    pub(crate) fn fade_to(&mut self, target: f32, seconds: f32) {
        self.repair_weight();
        self.target_weight = target;
        if seconds > 0.0 {
            self.fade_rate = ((target - self.weight).abs() / seconds).clamp(f32::MIN_POSITIVE, f32::MAX);
        } else {
            self.weight = target;
            self.fade_rate = f32::MAX;
        }
    }

    /// Returns whether it is still wanted.
    pub(crate) fn fade(&mut self, seconds: f32) -> bool {
        if self.fade_rate > 0.0 {
            let most = self.fade_rate * seconds;
            let remaining = self.target_weight - self.weight;
            if remaining.abs() > most {
                self.weight += most.copysign(remaining);
            } else {
                self.weight = self.target_weight;
                self.fade_rate = 0.0;
                return self.weight > 0.0;
            }
        }
        true
    }
}
