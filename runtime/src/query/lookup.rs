//! [`Lookup`]: random access to one component, in as few instructions as possible.
//!
//! Random access waits on memory, and the fewer instructions each lookup takes, the more of those waits overlap.

use std::marker::PhantomData;

use subscene_schema::{Component, Entity, Kind};

use super::{Query, QueryFilter};
use crate::storage::{Chunk, Locator};

/// A query's `T`s by entity, for when there are many to look up.
///
/// It goes by archetype alone, so it also finds what the query skips for being switched off, unchanged, or of another
/// shared value.
pub struct Lookup<'w, T> {
    entities: Locator<'w>,
    /// By archetype: its chunks, or none if it does not match, and where the column starts in each.
    columns: Vec<(&'w [Chunk], usize)>,
    component: PhantomData<&'w T>,
}

impl<T: Component, F: QueryFilter> Query<'_, &T, F> {
    /// Prepares for many lookups, in time proportional to the number of archetypes.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// let mortals = world.read::<&Health>()?;
    /// let healths = mortals.lookup();
    /// assert_eq!(healths.get(orc), Some(&Health(9.0)));
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn lookup(&self) -> Lookup<'_, T> {
        const { assert!(matches!(T::SPEC.kind, Kind::Plain | Kind::Buffer { .. }), "use the query's own `get`") };
        let rows = self.storage.rows();
        let id = self.terms.0;
        let columns = rows.archetypes.iter().zip(&*self.matched.flags).map(|(archetype, matches)| {
            archetype
                .column(id)
                .filter(|_| *matches)
                .map_or((&[][..], 0), |column| (&archetype.chunks[..], column.offset))
        });
        Lookup { entities: rows.entities.locator(), columns: columns.collect(), component: PhantomData }
    }
}

impl<'w, T> Lookup<'w, T> {
    /// The entity's `T`, if it is alive and matches.
    #[inline(always)]
    pub fn get(&self, entity: Entity) -> Option<&'w T> {
        let at = self.entities.locate(entity)?;
        // SAFETY: there is an entry for each archetype, and none is added while the query is borrowed.
        let (chunks, offset) = *unsafe { self.columns.get_unchecked(at.archetype()) };
        // SAFETY: the entity's row is in that column (storage invariants 1 to 3), and the query may read the archetype.
        chunks.get(at.chunk()).map(|chunk| unsafe { &*chunk.data().add(offset).cast::<T>().add(at.row()) })
    }
}
