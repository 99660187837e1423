//! [`Retiming`]: what a restore does to the ticks, which only ever rise.
//!
//! A system that is rolled back must see as changed just what it had not seen at the snapshot. Any other observer, such as a renderer,
//! must see all that the restore has put back. So the systems' last runs move to the present, in the same order, and so does each stamp
//! that either kind needs.
#![forbid(unsafe_code)]

use super::Tick;

pub struct Retiming {
    /// When the systems had last run, in order.
    runs: Vec<Tick>,
    /// Later than all that any observer has seen.
    start: Tick,
    /// A later stamp must move to the present, as someone has to see it again.
    seen_by_all: Tick,
}

/// The latest stamp that was new to none of the systems with these `runs`, nor to observers that had been `shown` so much.
pub(super) fn seen_by_all(runs: &[Tick], shown: Tick) -> Tick {
    runs.iter().copied().fold(shown, Tick::min)
}

impl Retiming {
    /// `runs` are distinct, in order, and not 0. Other observers are shown again whatever was stamped after `shown`.
    pub(super) fn new(runs: Vec<Tick>, shown: Tick, now: Tick) -> Self {
        Self { seen_by_all: seen_by_all(&runs, shown), runs, start: now + 1 }
    }

    /// What a tick from before the snapshot has become.
    pub fn of(&self, tick: Tick) -> Tick {
        self.start + self.runs.partition_point(|run| *run < tick) as Tick
    }

    /// Whether some system or observer had yet to see what was stamped then.
    pub(super) fn is_unseen(&self, stamp: Tick) -> bool {
        stamp > self.seen_by_all
    }

    /// A stamp that everyone sees as new.
    pub(super) fn latest(&self) -> Tick {
        self.of(Tick::MAX)
    }
}
