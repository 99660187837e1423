//! [`Roster`]: finding out which entities have left a query.

use std::sync::Arc;

use foldhash::HashMap;
use subscene_schema::Entity;

use super::{Query, QueryData, QueryFilter, Rows, Term};
use crate::storage::Tick;

/// Remembers who matches one query, to tell who has left it: by being destroyed, unloaded or disabled, or by gaining or losing a
/// component. It adds nothing to the entities, and reads only the chunks that an entity has entered or left.
///
/// Keep it with whatever mirrors those entities, and roll the two back together.
///
/// ```
/// # use subscene_runtime::prelude::*;
/// # let mut world = World::new();
/// let mut roster = subscene_runtime::query::Roster::default();
/// let lamp = world.spawn(LocalTransform::IDENTITY)?;
/// assert_eq!(roster.departed(&world.read::<&LocalTransform>()?), []);
/// world.destroy(lamp)?;
/// assert_eq!(roster.departed(&world.read::<&LocalTransform>()?), [lamp]);
/// # Ok::<(), subscene_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Roster {
    /// By a chunk's archetype and position.
    residents: HashMap<(usize, usize), Arc<[Entity]>>,
    /// Whatever has this stamp or an earlier one has been seen.
    seen: Tick,
}

impl Roster {
    /// The entities that matched at the last call, and do not now. Give it the same query each time. That cannot have terms which
    /// tell a chunk's entities apart, such as `Changed`, or an enableable or sparse component.
    pub fn departed<D: QueryData, F: QueryFilter>(&mut self, query: &Query<'_, D, F>) -> Vec<Entity> {
        const { assert!(matches!(<(D, F)>::ROWS, Rows::All), "a roster's query must match whole chunks") };
        let mut departed = Vec::new();
        for position in query.matched.list.iter().map(|position| *position as usize) {
            let archetype = &query.storage.archetypes()[position];
            if archetype.reshaped <= self.seen {
                continue;
            }
            for (index, chunk) in archetype.chunks.iter().enumerate() {
                if !chunk.is_reshaped_since(self.seen) {
                    continue;
                }
                let present = (0..chunk.len()).map(|row| chunk.entity(row)).collect();
                if let Some(former) = self.residents.insert((position, index), present) {
                    departed.extend(former.iter().filter(|entity| !query.contains(**entity)));
                }
            }
        }
        // Outside a system, a later change may get the stamp of this very moment.
        self.seen = query.this_run().saturating_sub(1);
        departed
    }
}
