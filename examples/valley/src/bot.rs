//! Plays the game through its `Controls`, as a player does, with no window.

use std::time::{Duration, Instant};

use subscene_runtime::prelude::*;

use crate::rules::{Controls, Message};
use crate::{Outcome, hero_position};

pub const FRAME: Duration = Duration::from_micros(16_667);
const CLOSE_ENOUGH: f32 = 0.2;
/// After this many frames of getting no nearer, it steps aside; and after this many in all, it gives up.
const PATIENCE: u32 = 20;
const MOST_FRAMES_STUCK: u32 = 1200;

pub struct Bot {
    pub world: World,
    pub schedule: Schedule,
    /// How long each update has taken.
    pub frame_times: Vec<Duration>,
}

impl Bot {
    pub fn new(library: &Library) -> Outcome<Self> {
        let (world, schedule) = crate::start(library)?;
        Ok(Self { world, schedule, frame_times: Vec::new() })
    }

    fn frame(&mut self, direction: Vec3) -> Outcome {
        self.world.resource_mut::<Controls>()?.direction = direction;
        let started = Instant::now();
        self.schedule.update(&mut self.world, FRAME)?;
        self.frame_times.push(started.elapsed());
        // It plays much faster than a person, and must not outrun the loading thread.
        if matches!(self.world.scene_state(self.world.resource::<crate::Valley>()?.0), LoadState::Loading) {
            std::thread::sleep(FRAME.saturating_sub(started.elapsed()));
        }
        Ok(())
    }

    pub fn wait(&mut self, frames: u32) -> Outcome {
        for _ in 0..frames {
            self.frame(Vec3::ZERO)?;
        }
        Ok(())
    }

    pub fn walk_to(&mut self, x: f32, z: f32) -> Outcome {
        let mut nearest = f32::INFINITY;
        let mut frames_stuck = 0;
        while frames_stuck < MOST_FRAMES_STUCK {
            let way = (Vec3::new(x, 0.0, z) - hero_position(&self.world)?).with_y(0.0);
            if way.length() < CLOSE_ENOUGH {
                return self.wait(1);
            }
            frames_stuck += 1;
            if way.length() < nearest - 0.01 {
                nearest = way.length();
                frames_stuck = 0;
            }
            let steps_aside = frames_stuck % (3 * PATIENCE) / PATIENCE == 1 && frames_stuck < MOST_FRAMES_STUCK / 2;
            self.frame(if steps_aside { way.cross(Vec3::Y) } else { way }.normalize())?;
        }
        Err(format!("stuck at {} on the way to ({x}, {z})", hero_position(&self.world)?).into())
    }

    /// Returns what the game says.
    pub fn interact(&mut self) -> Outcome<String> {
        self.world.resource_mut::<Controls>()?.interacts = true;
        self.wait(1)?;
        Ok(self.world.resource::<Message>()?.0.clone())
    }
}
