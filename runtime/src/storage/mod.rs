//! Where entities and their components live.
//!
//! Entities with the same components form an [`Archetype`], stored in 16 KiB chunks of columns that come from a
//! [`Pool`] or straight from an image. [`Entities`] maps a handle to its row, and a [`Plan`] says how a row moves
//! from one archetype to another.
//!
//! Every `unsafe` block here leans on these invariants, which [`Storage::check`] tests as far as it can:
//!
//! 1. Each row below a chunk's `len` holds a valid value in every column, and the chunk's memory stays put, kept by
//!    this storage, until the chunk is empty. A [borrowed](chunk) chunk is never written, and has no value that needs dropping.
//! 2. A living entity's location is such a row, whose id is that entity.
//! 3. A component id's [`ComponentInfo`] describes the values stored under it, and is bound to at most one Rust type,
//!    which has that same layout.
//!
//! Users' code (`Drop`, `Clone`, `Eq`, iterators) only runs while these hold, so a panic leaks at worst.
//!
//! No other layer is trusted to keep them. [`Rows`] is only ever lent out to be read, and each safe function that another
//! layer can call checks its own preconditions.
#![allow(unsafe_code)]

mod adopt;
mod archetype;
mod archetype_copy;
mod bulk;
mod bundle;
mod check;
mod chunk;
mod chunk_copy;
mod compare;
mod copy;
mod entities;
mod handles;
mod held;
mod info;
mod mapping;
mod moves;
mod open_chunks;
mod plans;
mod pool;
mod prepare;
mod recipe;
mod reflect;
mod registry;
mod resources;
mod retiming;
mod slab;
mod snapshot;
mod sparse;
mod transitions;
mod value;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use subscene_schema::{Bundle, Component, Entity, Kind, Layout};

pub(crate) use adopt::Refusal;
pub use archetype::Archetype;
pub(crate) use archetype::{BLOCK_CHUNKS, Column};
pub use bulk::Spawned;
pub(crate) use bundle::{find_placeholder, visit_entities};
pub(crate) use chunk::Chunk;
pub(crate) use copy::Prototypes;
pub(crate) use entities::{Entities, IndexRange, Location, Locator};
pub(crate) use handles::ChunkIds;
pub(crate) use held::Held;
pub(crate) use info::ComponentInfo;
pub(crate) use mapping::BakedFile;
use plans::{Plan, Plans};
pub(crate) use pool::{Pool, prefetch};
pub(crate) use prepare::{OpenImage, Pace, PreparedSection, fix_values};
pub use reflect::{ComponentView, RawComponent, append_bytes, from_bytes};
pub use registry::ComponentId;
pub(crate) use registry::{Registry, mismatch};
pub(crate) use resources::Resources;
pub(crate) use snapshot::StorageCopy;
pub(crate) use sparse::SparseSet;

use crate::error::Error;

/// A moment in a world's history. It only rises, and at 64 bits never wraps.
pub(crate) type Tick = u64;

pub(crate) struct Storage {
    registry: Registry,
    plans: Plans,
    recipes: recipe::Recipes,
    rows: Rows,
}

/// The part of [`Storage`] that changes while a [`Plan`] is borrowed.
pub(crate) struct Rows {
    pub entities: Entities,
    pub archetypes: Vec<Archetype>,
    sparse: Vec<SparseSet>,
    watched: Vec<transitions::Transitions>,
    tick: AtomicU64,
    /// Chunk memory, declared last so that it outlives the values in it.
    mappings: mapping::Mappings,
    pub pool: Arc<Pool>,
}

impl Storage {
    pub fn new() -> Self {
        let rows = Rows {
            entities: Entities::default(),
            archetypes: Vec::new(),
            sparse: Vec::new(),
            watched: Vec::new(),
            tick: AtomicU64::new(1),
            mappings: Default::default(),
            pool: Arc::default(),
        };
        Self { registry: Registry::new(), plans: Plans::default(), recipes: Default::default(), rows }
    }

    /// Never lent mutably: with another in its place, every id would name the wrong type.
    #[inline(always)]
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    pub fn register<T: Component>(&mut self) -> Result<ComponentId, Error> {
        self.registry.register::<T>()
    }

    pub fn register_layout(&mut self, layout: &Arc<Layout>) -> Result<ComponentId, Error> {
        self.registry.register_layout(layout)
    }

    pub fn register_baked(&mut self, layout: &Arc<Layout>) -> Result<ComponentId, Error> {
        self.registry.register_baked(layout)
    }

    /// See [`Registry::supersede`].
    pub fn supersede(&mut self, old: ComponentId, layout: &Arc<Layout>) -> ComponentId {
        self.registry.supersede(old, layout)
    }

    #[inline(always)]
    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    #[inline(always)]
    pub fn archetypes(&self) -> &[Archetype] {
        &self.rows.archetypes
    }

    #[inline]
    pub fn locate(&self, entity: Entity) -> Result<Location, Error> {
        // Not `ok_or`, whose unused error is dropped by a call that costs more than the lookup.
        let Some(location) = self.rows.entities.locate(entity) else { return Err(Error::NotAlive(entity)) };
        Ok(location)
    }

    /// Whether it exists, and has not been destroyed.
    #[inline]
    pub fn is_alive(&self, entity: Entity) -> bool {
        self.locate(entity).is_ok_and(|at| !self.archetypes()[at.archetype()].has(ComponentId::DESTROYED))
    }

    /// A pointer to the entity's `T`, which it stamps as changed if `write`.
    #[inline]
    fn find<T: Component>(&self, entity: Entity, write: bool) -> Result<*mut T, Error> {
        let location = self.locate(entity)?;
        let id = self.registry.resolve::<T>()?;
        let missing = || Error::MissingComponent(entity, T::SPEC.name);
        if matches!(T::SPEC.kind, Kind::Sparse) {
            let stamp = write.then(|| self.rows.tick());
            return Ok(self.rows.sparse(id).and_then(|set| set.get(entity, stamp)).ok_or_else(missing)?.cast());
        }
        let archetype = &self.rows.archetypes[location.archetype()];
        let column = archetype.column(id).ok_or_else(missing)?;
        if write {
            archetype.stamp(location.chunk(), column, self.rows.tick());
            return Ok(self.rows.value_mut(location, column).cast());
        }
        Ok(archetype.value(location.chunk(), location.row(), column).cast())
    }

    #[inline]
    pub fn get<T: Component>(&self, entity: Entity) -> Result<&T, Error> {
        // SAFETY: by invariants 1 to 3 this is a valid `T`. A query that writes either borrows the storage exclusively or belongs to
        // a system, and the schedule runs no system that has the whole world beside one that writes.
        self.find(entity, false).map(|value| unsafe { &*value })
    }

    #[inline]
    pub fn get_mut<T: Component>(&mut self, entity: Entity) -> Result<&mut T, Error> {
        const { assert!(!matches!(T::SPEC.kind, Kind::Shared), "a shared value is immutable; `add` another") };
        // SAFETY: as for `get`, and the storage is borrowed exclusively.
        self.find(entity, true).map(|value| unsafe { &mut *value })
    }

    /// The column that holds the enable bits of the entity's `T`.
    pub fn switch<T: Component>(&self, entity: Entity) -> Result<(&Archetype, Location, &Column), Error> {
        const { assert!(T::SPEC.enableable, "the component needs `#[component(enableable)]`") };
        let location = self.locate(entity)?;
        let archetype = &self.rows.archetypes[location.archetype()];
        let column = archetype.column(self.registry.resolve::<T>()?);
        Ok((archetype, location, column.ok_or(Error::MissingComponent(entity, T::SPEC.name))?))
    }
}

impl Rows {
    /// A pointer through which the value that an entity sees may be written. `column` is of its archetype.
    #[inline]
    fn value_mut(&self, at: Location, column: &Column) -> *mut u8 {
        let archetype = &self.archetypes[at.archetype()];
        if column.stride > 0 {
            // SAFETY: the chunk has the row at `at`.
            unsafe { archetype.chunks[at.chunk()].data_mut(&self.pool, archetype.align) };
        }
        archetype.value(at.chunk(), at.row(), column)
    }

    /// The stamp for writes outside systems: later than every run of a system so far.
    #[inline]
    pub fn tick(&self) -> Tick {
        self.tick.load(Ordering::Relaxed)
    }

    /// A stamp for one run of one system.
    pub fn advance_tick(&self) -> Tick {
        self.tick.fetch_add(1, Ordering::Relaxed)
    }

    #[inline]
    pub fn sparse(&self, id: ComponentId) -> Option<&SparseSet> {
        self.sparse.iter().find(|set| set.id == id)
    }

    pub fn sparse_sets(&self) -> &[SparseSet] {
        &self.sparse
    }

    fn sparse_mut(&mut self, id: ComponentId, info: &Arc<ComponentInfo>) -> &mut SparseSet {
        let index = self.sparse.iter().position(|set| set.id == id).unwrap_or_else(|| {
            self.sparse.push(SparseSet::new(id, info.clone()));
            self.sparse.len() - 1
        });
        &mut self.sparse[index]
    }
}
