//! What the game has done to a scene, as differences from the bake.
//!
//! A [`Record`] holds one entity's. Unloading a section *parks* the records of its residents, and loading it *wakes* them. A save is the
//! parked records, with fresh ones for all that is loaded.
//!
//! An entity's *origin* is the section that it was baked in, and its *residence* is the one that it unloads with. See [`census`].

mod bases;
mod census;
mod closing;
mod editing;
mod fields;
mod fit;
mod loss;
mod matrices;
mod park;
mod record;
mod recorder;
mod requests;
mod roaming;
mod suspects;
mod wake;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use subscene_schema::Entity;

pub(super) use bases::{Based, Bases};
pub(super) use fields::{Fields, successors};
pub(super) use fit::Fitter;
pub use loss::Loss;
pub(super) use record::{Base, Change, Record, copies_together};
pub(super) use recorder::Recorder;
pub(super) use roaming::Lookout;

use super::SceneInstance;

/// A section of an instance, by number. It may be a cell in which nothing was baked.
pub(super) type Place = (SceneInstance, u32);

/// Each part is shared with snapshots and saves until it changes.
#[derive(Clone, Default)]
pub(super) struct Memory {
    /// The instances that keep state.
    pub keeping: BTreeSet<SceneInstance>,
    pub parked: Arc<BTreeMap<Place, Arc<Vec<Record>>>>,
    /// The baked entities that are parked as visitors. They are not in the world, and yet are not destroyed.
    pub visiting: Arc<BTreeSet<Entity>>,
    /// Those that have a parked [`Base::Away`], so that a census need not go through every record.
    pub away: Arc<BTreeSet<Entity>>,
    /// The entities that the game has moved to a section, or out of every scene.
    pub moved: Arc<BTreeMap<Entity, Option<Place>>>,
}

impl Memory {
    /// Whether sections simply come and go whole.
    pub fn is_unused(&self) -> bool {
        self.keeping.is_empty() && self.parked.is_empty() && self.moved.is_empty()
    }

    pub fn parked_in(&self, scene: SceneInstance) -> impl Iterator<Item = u32> {
        self.parked.range((scene, 0)..=(scene, u32::MAX)).map(|((_, number), _)| *number)
    }

    pub fn park(&mut self, place: Place, records: impl IntoIterator<Item = Record>) {
        for record in records {
            if let Some(listed) = self.list_for(&record) {
                listed.insert(record.entity);
            }
            Arc::make_mut(Arc::make_mut(&mut self.parked).entry(place).or_default()).push(record);
        }
    }

    pub fn take(&mut self, place: Place) -> Vec<Record> {
        if !self.parked.contains_key(&place) {
            return Vec::new();
        }
        let records = Arc::unwrap_or_clone(Arc::make_mut(&mut self.parked).remove(&place).unwrap_or_default());
        for record in &records {
            if let Some(listed) = self.list_for(record) {
                listed.remove(&record.entity);
            }
        }
        records
    }

    /// The set that has a record's entity while the record is parked.
    fn list_for(&mut self, record: &Record) -> Option<&mut BTreeSet<Entity>> {
        match record.base {
            Base::Visitor => Some(Arc::make_mut(&mut self.visiting)),
            Base::Away => Some(Arc::make_mut(&mut self.away)),
            _ => None,
        }
    }
}
