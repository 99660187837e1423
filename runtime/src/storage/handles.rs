//! Handles that exist before their entities, or outlast them: a scene's ranges, and single reservations.
//!
//! A range is `Copy`, so a caller may hold one that has been released, or that is another world's. Whatever would change
//! the pages of a range first checks that they are still pinned under it.
#![forbid(unsafe_code)]

use std::sync::Arc;

use subscene_schema::Entity;
use subscene_schema::image::INDEX_PAGE;

use super::{IndexRange, Storage};

/// The handles of a section's entities, by their index in its image.
#[derive(Clone)]
pub enum ChunkIds {
    Run(IndexRange),
    /// Null at the indices that no entity has.
    Table(Arc<[Entity]>),
}

impl ChunkIds {
    /// One past the last index.
    pub fn span(&self) -> u32 {
        match self {
            Self::Run(range) => range.len(),
            Self::Table(table) => table.len() as u32,
        }
    }

    #[inline]
    pub fn get(&self, index: u32) -> Option<Entity> {
        match self {
            Self::Run(range) => range.get(index),
            Self::Table(table) => table.get(index as usize).copied().filter(|entity| !entity.is_null()),
        }
    }
}

impl Storage {
    /// A handle with no row yet.
    #[inline]
    pub fn reserve_entity(&mut self) -> Entity {
        self.rows.entities.reserve()
    }

    /// Whether an entity could be put at this handle.
    pub fn is_vacant(&self, entity: Entity) -> bool {
        self.rows.entities.is_vacant(entity)
    }

    /// Gives back a handle, unless it has been brought to life.
    pub fn cancel_reservation(&mut self, entity: Entity) {
        if self.is_vacant(entity) {
            self.rows.entities.free(entity);
        }
    }

    /// Sets aside at least `len` handles for a scene. `None` if the world has too few left.
    pub fn reserve_range(&mut self, len: u32) -> Option<IndexRange> {
        self.rows.entities.try_take_range(len, true)
    }

    /// Gives back a scene's handles for good.
    pub fn release_range(&mut self, range: IndexRange) {
        if self.rows.entities.is_pinned(range) {
            self.vacate(&ChunkIds::Run(range));
            self.rows.entities.release_range(range);
        }
    }

    /// The same, except for the handles that are alive and the vacant ones among `spared`, which become ordinary ones.
    pub fn surrender_range(&mut self, range: IndexRange, spared: &[Entity]) {
        if !self.rows.entities.is_pinned(range) {
            return;
        }
        for &entity in spared {
            if range.offset_of(entity).is_some() && self.is_vacant(entity) {
                self.rows.entities.set_reserved(entity);
            }
        }
        self.rows.entities.surrender_range(range);
    }

    /// Moves a living entity to a new handle, which it returns. The old one stays reserved.
    pub fn set_aside(&mut self, entity: Entity) -> Option<Entity> {
        self.rows.rehandle(entity, None)
    }

    /// The inverse of [`set_aside`](Self::set_aside).
    pub fn bring_back(&mut self, meanwhile: Entity, own: Entity) {
        if self.rows.rehandle(meanwhile, Some(own)).is_some() {
            self.rows.entities.free(meanwhile);
        }
    }

    /// Leaves a handle with no entity, if it had one. Cleanup components go on under another.
    pub fn erase(&mut self, entity: Entity) {
        let _ = self.destroy(entity);
        self.rows.rename(entity);
    }

    /// What has these handles, in order.
    pub fn occupants(&self, ids: &ChunkIds) -> Vec<Entity> {
        let entities = &self.rows.entities;
        match ids {
            ChunkIds::Run(range) if entities.is_pinned(*range) => entities.living(*range).collect(),
            ChunkIds::Run(_) => Vec::new(),
            ChunkIds::Table(table) => {
                table.iter().copied().filter(|entity| entities.locate(*entity).is_some()).collect()
            }
        }
    }

    /// Gives other handles to whatever has these: the cleanup components of entities that are gone.
    pub fn vacate(&mut self, ids: &ChunkIds) {
        for entity in self.occupants(ids) {
            self.rows.rename(entity);
        }
        if let ChunkIds::Run(range) = ids
            && self.rows.entities.is_pinned(*range)
        {
            self.rows.entities.dissolve_range(*range);
        }
    }

    /// Destroys the entities that have these handles, wherever they are now, and frees the handles of what is left.
    pub fn clear(&mut self, ids: &ChunkIds) {
        if let ChunkIds::Run(range) = ids
            && self.rows.entities.is_pinned(*range)
        {
            self.destroy_untouched_chunks(*range);
        }
        // Last first, because taking a chunk's last row moves no other.
        for entity in self.occupants(ids).into_iter().rev() {
            // One that was destroyed already has only its cleanup components, and keeps them.
            let _ = self.destroy(entity);
        }
        self.vacate(ids);
    }

    /// A chunk whose ids are still a run has nothing but the entities that it was loaded with.
    fn destroy_untouched_chunks(&mut self, range: IndexRange) {
        for first in (0..range.len()).step_by(INDEX_PAGE as usize).map(|offset| range.entity(offset)) {
            if let Some(at) = self.rows.entities.locate(first)
                && self.rows.archetypes[at.archetype()].chunks[at.chunk()].first == first
            {
                self.destroy_chunk(at.archetype(), at.chunk());
            }
        }
    }
}
