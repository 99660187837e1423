//! [`Gauge`]: a number that a schedule keeps, and that its world's snapshots put back.

use std::any::TypeId;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

#[derive(Default)]
pub struct Gauge(Arc<AtomicU64>);

impl Gauge {
    #[inline]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    /// The tick of a system's last run.
    LastRun,
    /// The same for a presentation system, which a restore does not put back.
    LastShown,
    /// How many buffers of commands wait to be played.
    WaitingCommands,
    /// The number of the first event of this type that a reader has not seen.
    NextEvent(TypeId),
    Other,
}

/// The gauges of the schedules that run on a world.
#[derive(Default)]
pub struct Gauges(Vec<(Weak<AtomicU64>, Meaning)>);

/// Each keeps its gauge's memory, so that no later gauge has the same address.
pub struct Readings(Vec<(Weak<AtomicU64>, Meaning, u64)>);

impl Gauges {
    pub fn add(&mut self, gauge: &Gauge, meaning: Meaning) {
        if Arc::weak_count(&gauge.0) > 0 {
            return;
        }
        // Systems that are run once would pile up.
        if self.0.len().is_power_of_two() {
            self.0.retain(|(gauge, _)| gauge.strong_count() > 0);
        }
        self.0.push((Arc::downgrade(&gauge.0), meaning));
    }

    pub fn read(&self) -> Readings {
        let read = |(gauge, meaning): &(Weak<AtomicU64>, Meaning)| {
            Some((gauge.clone(), *meaning, gauge.upgrade()?.load(Relaxed)))
        };
        Readings(self.0.iter().filter_map(read).collect())
    }

    /// A gauge that is newer than the readings goes back to 0, as it began.
    pub fn set(&self, readings: &Readings, retime: impl Fn(u64) -> u64) {
        let rolled_back = self.0.iter().filter(|(_, meaning)| *meaning != Meaning::LastShown);
        for gauge in rolled_back.filter_map(|(gauge, _)| gauge.upgrade()) {
            gauge.store(0, Relaxed);
        }
        for (gauge, meaning, value) in readings.0.iter().filter(|(_, meaning, _)| *meaning != Meaning::LastShown) {
            let is_tick = *meaning == Meaning::LastRun && *value > 0;
            if let Some(gauge) = gauge.upgrade() {
                gauge.store(if is_tick { retime(*value) } else { *value }, Relaxed);
            }
        }
    }

    /// How much had been shown, at the readings, to the presentation systems that have run since. A restore undoes what those runs
    /// wrote, so the systems must see every later change again.
    pub fn shown_before_reruns(&self, readings: &Readings) -> u64 {
        let mut earliest = u64::MAX;
        for (gauge, meaning, now) in self.read().0 {
            if meaning != Meaning::LastShown {
                continue;
            }
            let then = readings.0.iter().find(|(other, ..)| other.ptr_eq(&gauge)).map_or(0, |(.., value)| *value);
            if then != now {
                earliest = earliest.min(then);
            }
        }
        earliest
    }

    /// Has the schedules drop the commands that wait, which are for entities that are gone.
    pub fn drop_waiting_commands(&self) {
        let waiting = self.0.iter().filter(|(_, meaning)| *meaning == Meaning::WaitingCommands);
        for gauge in waiting.filter_map(|(gauge, _)| gauge.upgrade()) {
            gauge.store(0, Relaxed);
        }
    }
}

impl Readings {
    fn values(&self, wanted: Meaning) -> impl Iterator<Item = u64> {
        self.0.iter().filter(move |(_, meaning, _)| *meaning == wanted).map(|(.., value)| *value)
    }

    pub fn runs(&self) -> Vec<u64> {
        self.values(Meaning::LastRun).collect()
    }

    /// The tick up to which every presentation system has seen the changes.
    pub fn shown(&self) -> u64 {
        self.values(Meaning::LastShown).min().unwrap_or(u64::MAX)
    }

    /// Whether any reader of a type of event has yet to see the one before `next_number`.
    pub fn has_reader_behind(&self, of_type: TypeId, next_number: u64) -> bool {
        self.values(Meaning::NextEvent(of_type)).any(|next| next < next_number)
    }

    pub fn has_waiting_commands(&self) -> bool {
        self.values(Meaning::WaitingCommands).any(|count| count > 0)
    }
}
