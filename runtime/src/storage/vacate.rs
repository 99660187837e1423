//! Emptying the handles of a section, so that they can be loaded into again, or given back.
#![forbid(unsafe_code)]

use subscene_schema::Entity;
use subscene_schema::image::INDEX_PAGE;

use super::{ChunkIds, IndexRange, Rows, Storage};

impl Rows {
    fn occupants(&self, ids: &ChunkIds) -> Vec<Entity> {
        match ids {
            ChunkIds::Run(range) => self.entities.living(*range).collect(),
            ChunkIds::Table(table) => {
                table.iter().copied().filter(|entity| self.entities.locate(*entity).is_some()).collect()
            }
        }
    }

    /// Gives other handles to whatever has these: the cleanup components of entities that are gone.
    pub fn vacate(&mut self, ids: &ChunkIds) {
        self.occupants(ids).into_iter().for_each(|entity| _ = self.rename(entity));
        if let ChunkIds::Run(range) = ids {
            self.entities.dissolve_range(*range);
        }
    }
}

impl Storage {
    /// Destroys the entities that have these handles, wherever they are now, and frees the handles of what is left.
    pub fn clear(&mut self, ids: &ChunkIds) {
        if let ChunkIds::Run(range) = ids {
            self.destroy_untouched_chunks(*range);
        }
        // One that was destroyed already has only its cleanup components, and keeps them.
        self.rows.occupants(ids).into_iter().rev().for_each(|entity| _ = self.destroy(entity));
        self.rows.vacate(ids);
    }

    /// A chunk whose ids are still a run has nothing but the entities that it was loaded with.
    fn destroy_untouched_chunks(&mut self, range: IndexRange) {
        for first in (0..range.len).step_by(INDEX_PAGE as usize).map(|offset| range.entity(offset)) {
            if let Some(at) = self.rows.entities.locate(first)
                && self.rows.archetypes[at.archetype()].chunks[at.chunk()].first == first
            {
                self.destroy_chunk(at.archetype(), at.chunk());
            }
        }
    }
}
