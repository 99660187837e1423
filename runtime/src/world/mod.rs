//! [`World`], whose methods are in a file per topic.

mod components;
mod describe;
mod entities;
mod reflect;
mod resources;
mod value;

pub use describe::ArchetypeInfo;
pub use value::Value;
pub(crate) use value::print_value;

use crate::Blobs;
use crate::Error;
use crate::query::{Query, QueryData, QueryFilter, ReadOnly};
use crate::scene::Scenes;
use crate::storage::{Resources, Storage};

/// Entities and their components, with the resources, blobs and scenes that go with them.
///
/// A handle means something only in the world that gave it out. `Debug` prints the archetypes.
pub struct World {
    pub(crate) storage: Storage,
    pub(crate) resources: Resources,
    pub(crate) blobs: Blobs,
    pub(crate) scenes: Scenes,
    /// Tells this world from any other, for the systems that are tied to it.
    pub(crate) id: u64,
}

impl Default for World {
    fn default() -> Self {
        Self::new()
    }
}

impl World {
    /// An empty world.
    pub fn new() -> Self {
        static WORLDS: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
        let id = WORLDS.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        let (resources, blobs, scenes) = Default::default();
        let mut world = Self { storage: Storage::new(), resources, blobs, scenes, id };
        crate::transform::register(&mut world);
        world
    }

    /// The entities that have `D`. It fails if `D` aliases itself, or a loaded component differs from its type.
    pub fn query<D: QueryData>(&mut self) -> Result<Query<'_, D>, Error> {
        self.query_filtered()
    }

    /// The entities that have `D` and pass `F`.
    pub fn query_filtered<D: QueryData, F: QueryFilter>(&mut self) -> Result<Query<'_, D, F>, Error> {
        Query::exclusive(&mut self.storage)
    }

    /// A query that only reads, and so can be held beside others.
    pub fn read<D: ReadOnly>(&self) -> Result<Query<'_, D>, Error> {
        self.read_filtered()
    }

    /// A query that only reads, with a filter.
    pub fn read_filtered<D: ReadOnly, F: QueryFilter>(&self) -> Result<Query<'_, D, F>, Error> {
        Query::shared(&self.storage)
    }
}
