//! [`Time`]: the resource that a schedule keeps.

use std::time::Duration;

use subscene_schema::image::save::Clock;

/// The game's clock. Inside [`Group::FIXED_STEP`](super::Group::FIXED_STEP) it shows the fixed step's own time.
#[derive(Clone, Copy, Debug)]
pub struct Time {
    frame: u64,
    delta: Duration,
    elapsed: Duration,
    fixed_delta: Duration,
    fixed_elapsed: Duration,
    max_delta: Duration,
    in_fixed_step: bool,
}

impl Default for Time {
    fn default() -> Self {
        Self {
            frame: 0,
            delta: Duration::ZERO,
            elapsed: Duration::ZERO,
            fixed_delta: Duration::from_secs(1) / 60,
            fixed_elapsed: Duration::ZERO,
            max_delta: Duration::from_secs(1) / 3,
            in_fixed_step: false,
        }
    }
}

impl Time {
    /// The length of this frame or step.
    pub fn delta(&self) -> Duration {
        if self.in_fixed_step { self.fixed_delta } else { self.delta }
    }

    /// The same, in seconds.
    pub fn delta_seconds(&self) -> f32 {
        self.delta().as_secs_f32()
    }

    /// The time at the end of this frame or step.
    pub fn elapsed(&self) -> Duration {
        if self.in_fixed_step { self.fixed_elapsed } else { self.elapsed }
    }

    /// The number of this frame, from 1.
    pub fn frame(&self) -> u64 {
        self.frame
    }

    /// How far the frame is from the last fixed step to the next, from 0 to 1, for interpolating.
    pub fn fixed_fraction(&self) -> f32 {
        (self.elapsed - self.fixed_elapsed).div_duration_f32(self.fixed_delta).min(1.0)
    }

    /// The length of a fixed step.
    pub fn fixed_delta(&self) -> Duration {
        self.fixed_delta
    }

    /// Sets the length of a fixed step, which is otherwise a sixtieth of a second. The least is 100 µs.
    pub fn set_fixed_delta(&mut self, delta: Duration) {
        self.fixed_delta = delta.max(Duration::from_micros(100));
    }

    /// Sets the longest frame, which is otherwise a third of a second. A longer one is cut to this, so that catching up
    /// on fixed steps cannot make each frame slower than the last.
    pub fn set_max_delta(&mut self, delta: Duration) {
        self.max_delta = delta;
    }

    pub(crate) fn to_clock(self) -> Clock {
        let nanoseconds = |time: Duration| time.as_nanos().try_into().unwrap_or(u64::MAX);
        let lag = nanoseconds(self.elapsed - self.fixed_elapsed);
        Clock { frame: self.frame, delta: nanoseconds(self.delta), elapsed: nanoseconds(self.elapsed), lag }
    }

    /// The lengths of steps and frames are the game's settings, and stay.
    pub(crate) fn set_clock(&mut self, clock: Clock) {
        // A crafted save must not overflow the count, or ask for years of fixed steps.
        self.frame = clock.frame.min(u64::MAX / 2);
        let lag = Duration::from_nanos(clock.lag).min(self.max_delta.saturating_add(self.fixed_delta));
        self.delta = Duration::from_nanos(clock.delta);
        self.elapsed = Duration::from_nanos(clock.elapsed);
        self.fixed_elapsed = self.elapsed.saturating_sub(lag);
    }

    pub(super) fn begin_frame(&mut self, delta: Duration) {
        self.delta = delta.min(self.max_delta);
        self.frame += 1;
        self.elapsed = self.elapsed.saturating_add(self.delta);
        self.in_fixed_step = false;
    }

    /// Enters the next fixed step if one is due, and otherwise returns to the frame's time.
    pub(super) fn next_fixed_step(&mut self) -> bool {
        self.in_fixed_step = self.elapsed - self.fixed_elapsed >= self.fixed_delta;
        if self.in_fixed_step {
            self.fixed_elapsed += self.fixed_delta;
        }
        self.in_fixed_step
    }
}
