//! Looking inside a running world.

use std::fmt;

use crate::world::World;

/// One archetype's size and occupancy. `Display` gives it on one line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ArchetypeInfo {
    /// The stable names of its components.
    pub components: Vec<String>,
    /// How many entities it has.
    pub entities: usize,
    /// How many chunks hold them.
    pub chunks: usize,
    /// How many of those are still part of an image, as nothing has written to them.
    pub mapped_chunks: usize,
    /// How many entities fit a chunk.
    pub capacity: usize,
}

impl fmt::Display for ArchetypeInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> =
            self.components.iter().map(|name| name.strip_prefix("subscene::").unwrap_or(name)).collect();
        let Self { entities, chunks, .. } = self;
        let names = names.join(", ");
        let full = 100 * entities / (chunks * self.capacity).max(1);
        write!(f, "entities: {entities:>7}  chunks: {chunks:>5}  {full:>3}% full  [{names}]")
    }
}

impl World {
    /// The archetypes that have entities.
    pub fn archetypes(&self) -> impl Iterator<Item = ArchetypeInfo> {
        self.storage.archetypes().iter().filter(|archetype| archetype.len > 0).map(|archetype| ArchetypeInfo {
            components: archetype.columns.iter().map(|column| column.info.name.clone()).collect(),
            entities: archetype.len,
            chunks: archetype.chunks.iter().filter(|chunk| chunk.len() > 0).count(),
            mapped_chunks: archetype.chunks.iter().filter(|chunk| chunk.is_mapped() && chunk.is_borrowed()).count(),
            capacity: archetype.capacity,
        })
    }

    /// Checks the world's internal invariants, and describes the first that is broken. That would be a bug in Subscene.
    #[doc(hidden)]
    pub fn check_consistency(&self) -> Result<(), String> {
        self.storage.check()
    }

    /// How many entity indices the world has set aside, and how many pool chunks it uses. For finding leaks.
    #[doc(hidden)]
    pub fn footprint(&self) -> (usize, usize) {
        (self.storage.rows().entities.index_capacity(), self.storage.rows().pool.in_use())
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "World: {} entities, {} blobs", self.len(), self.blobs.len())?;
        self.archetypes().try_for_each(|archetype| write!(f, "\n  {archetype}"))
    }
}
