//! [`World`], whose methods are in a file per topic.

mod components;
mod describe;
mod entities;
mod groups;
mod reflect;
mod resources;

pub use describe::ArchetypeInfo;

use std::sync::atomic::{AtomicU64, Ordering};

use crate::blobs::Blobs;
use crate::components::{
    ChunkBounds, Hierarchy, LocalToWorld, LocalTransform, Parent, PostTransformMatrix, Static, WorldBounds,
};
use crate::error::Error;
use crate::query::{Query, QueryData, QueryFilter, ReadOnly};
use crate::storage::{Resources, Storage};

/// Entities and their components, with the resources, blobs and scenes that go with them.
///
/// A handle means something only in the world that gave it out. `Debug` prints the archetypes.
pub struct World {
    pub(crate) storage: Storage,
    pub(crate) resources: Resources,
    pub(crate) blobs: Blobs,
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
        static WORLDS: AtomicU64 = AtomicU64::new(0);
        let storage = Storage::new();
        let mut world = Self {
            blobs: Blobs::new(storage.registry().lineage.clone()),
            storage,
            resources: Resources::default(),
            id: WORLDS.fetch_add(1, Ordering::Relaxed),
        };
        world.own::<Hierarchy>();
        world.register_own_components().expect("a new world has no other type with these names");
        world
    }

    /// So that their layouts are checked at load, rather than at first use.
    fn register_own_components(&mut self) -> Result<(), Error> {
        self.register::<LocalToWorld>()?;
        self.register::<LocalTransform>()?;
        self.register::<PostTransformMatrix>()?;
        self.register::<Parent>()?;
        self.register::<Static>()?;
        self.register::<WorldBounds>()?;
        self.register::<ChunkBounds>()
    }

    /// The entities that have `D`. It fails if `D` aliases itself, or a loaded component differs from its type.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// for (health, transform) in world.query::<(&Health, &mut LocalTransform)>()? {
    ///     transform.scale = health.0 / 10.0;
    /// }
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn query<D: QueryData>(&mut self) -> Result<Query<'_, D>, Error> {
        self.query_filtered()
    }

    /// The entities that have `D` and pass `F`.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # #[derive(Component, Clone, Copy)] #[component(enableable)] struct Stunned;
    /// # let mut world = World::new();
    /// for health in world.query_filtered::<&mut Health, Without<Stunned>>()? {
    ///     health.0 += 1.0;
    /// }
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn query_filtered<D: QueryData, F: QueryFilter>(&mut self) -> Result<Query<'_, D, F>, Error> {
        Query::exclusive(&mut self.storage)
    }

    /// A query that only reads, and so can be held beside others.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// for (entity, health) in world.read::<(Entity, &Health)>()? {
    ///     println!("{:?} has {}", world.path_of(entity), health.0);
    /// }
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn read<D: ReadOnly>(&self) -> Result<Query<'_, D>, Error> {
        self.read_filtered()
    }

    /// A query that only reads, with a filter.
    pub fn read_filtered<D: ReadOnly, F: QueryFilter>(&self) -> Result<Query<'_, D, F>, Error> {
        Query::shared(&self.storage)
    }
}
