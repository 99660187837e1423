//! Planning a patch on the world's loading thread, while the game goes on.
//!
//! That thread cannot reserve handles, so some are set aside beforehand. A plan is made again if they were too few, or if the game
//! has meanwhile loaded or unloaded something that the plan depends on.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use subscene_schema::image::INDEX_PAGE;

use super::apply::Reserved;
use super::changes::Changes;
use super::plan::Patch;
use super::snapshot::Snapshot;
use crate::scene::{Library, LoadError, SceneInstance};
use crate::world::World;

/// A game that streams in every frame could outdate every plan. After this many, the next is made on the game's thread.
const MOST_ATTEMPTS: u32 = 8;

/// How many new entities each instance has.
type Newcomers = BTreeMap<SceneInstance, u32>;

/// A patch that is being planned.
pub struct Pending {
    /// The loading thread fills it, and then lets go of it.
    planned: Arc<OnceLock<Planned>>,
    pub reserved: Reserved,
    attempts: u32,
}

struct Planned {
    snapshot: Snapshot,
    patch: Result<Patch, LoadError>,
    /// As far as planning got.
    newcomers: Newcomers,
    lacked_handles: bool,
}

/// What has come of a call.
#[allow(clippy::large_enum_variant, reason = "it is only returned, and never stored")]
pub enum Progress {
    Waiting(Pending),
    Finished(Result<(Library, Changes), LoadError>),
}

fn plan(snapshot: Snapshot, library: &Library, reserved: &Reserved) -> Planned {
    let mut newcomers = Newcomers::new();
    let mut lacked_handles = false;
    let mut reserve = |scene, count| {
        newcomers.insert(scene, count);
        let position = reserved.binary_search_by_key(&scene, |(scene, _)| *scene).ok();
        let range = position.map(|position| reserved[position].1).filter(|range| range.len() >= count);
        lacked_handles |= range.is_none();
        range.ok_or(LoadError::WorldFull)
    };
    let patch = catch_unwind(AssertUnwindSafe(|| Patch::new(&snapshot, library, &mut reserve)));
    Planned { patch: patch.unwrap_or_else(|_| Err(library.panicked())), snapshot, newcomers, lacked_handles }
}

impl World {
    pub(super) fn start_following(&mut self, library: &Library) -> Progress {
        self.attempt(library, &Newcomers::new(), 1)
    }

    /// `expected` is what an earlier attempt found.
    fn attempt(&mut self, library: &Library, expected: &Newcomers, attempts: u32) -> Progress {
        if attempts > MOST_ATTEMPTS || !self.scenes_mut().worker.start() {
            return Progress::Finished(self.follow_now(library));
        }
        let snapshot = Snapshot::of(self, library);
        // Instances of one scene grow alike, and planning stops at the first that has too few handles.
        let mut by_name = BTreeMap::new();
        for instance in &snapshot.instances {
            by_name.extend(expected.get(&instance.scene).map(|count| (&instance.name, *count)));
        }
        let mut reserved = Reserved::new();
        // A restore would take these handles back.
        self.scenes_mut().edits += 1;
        for instance in &snapshot.instances {
            let count = by_name.get(&instance.name).copied().unwrap_or(INDEX_PAGE);
            reserved.extend(self.storage.reserve_range(count).map(|range| (instance.scene, range)));
        }

        let pending = Pending { planned: Arc::default(), reserved: reserved.clone(), attempts };
        let planned = pending.planned.clone();
        let library = library.clone();
        self.scenes().worker.run(move || _ = planned.set(plan(snapshot, &library, &reserved)));
        Progress::Waiting(pending)
    }

    /// Applies the patch if it is ready, and still fits.
    pub(super) fn keep_following(&mut self, library: &Library, mut pending: Pending) -> Progress {
        let Some(planned) = Arc::get_mut(&mut pending.planned).and_then(OnceLock::take) else {
            return Progress::Waiting(pending);
        };
        // Which instances an error has to do with is not known, so then a change in any of them is worth another attempt.
        let edited: Vec<_> = match &planned.patch {
            Ok(patch) => patch.plans.iter().map(|plan| plan.scene).collect(),
            Err(_) => planned.snapshot.instances.iter().map(|instance| instance.scene).collect(),
        };
        if planned.lacked_handles || !planned.snapshot.still_holds(self, library, &edited) {
            self.give_back(pending.reserved);
            let progress = self.attempt(library, &planned.newcomers, pending.attempts + 1);
            self.scenes().worker.dispose_of(planned);
            return progress;
        }

        let Planned { snapshot, patch, newcomers, .. } = planned;
        let (used, unused) = pending.reserved.into_iter().partition(|(scene, _)| newcomers.contains_key(scene));
        self.give_back(unused);
        let outcome = self.apply_patch(patch, used);
        // It is the last to hold the old images and tables of handles, which take long to free.
        self.scenes().worker.dispose_of(snapshot);
        Progress::Finished(outcome)
    }
}
