//! [`BakedProgress`]: how much of a scene has come.

use bevy_ecs::prelude::*;
use subscene_runtime::scene::SectionInfo;

/// How much of the [`BakedScene`](crate::BakedScene) beside it has come. For a streamed one, it is of the sections that are wanted now.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BakedProgress {
    read_bytes: u64,
    wanted_bytes: u64,
    spawned: u64,
    wanted: u64,
    pub(crate) failed_sections: u32,
    pub(crate) is_complete: bool,
}

impl BakedProgress {
    /// From 0 to 1, for a bar: half for reading the sections, and half for spawning their entities. It is 1 only once all is there.
    pub fn fraction(&self) -> f32 {
        let share = |part: u64, whole: u64| part.min(whole) as f32 / whole.max(1) as f32;
        let mean = 0.5 * (share(self.read_bytes, self.wanted_bytes) + share(self.spawned, self.wanted));
        if self.is_complete { 1.0 } else { mean.min(0.999) }
    }

    /// Whether nothing more is on its way.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// How many of a streamed scene's wanted sections could not be loaded. The log has the causes.
    pub fn failed_sections(&self) -> u32 {
        self.failed_sections
    }

    pub(crate) fn want(&mut self, section: &SectionInfo, is_read: bool) {
        self.wanted_bytes += section.bytes;
        self.wanted += u64::from(section.entities);
        if is_read {
            self.read_bytes += section.bytes;
        }
    }

    pub(crate) fn count_spawned(&mut self, entities: usize) {
        self.spawned += entities as u64;
    }

    pub(crate) fn show(self, bevy: &mut World, root: Entity) {
        if let Some(mut shown) = bevy.get_mut::<Self>(root) {
            shown.set_if_neq(self);
        }
    }
}
