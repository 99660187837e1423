//! [`StorageCopy`]: every entity at one moment, and going back to it.

use std::sync::Arc;

use subscene_schema::Entity;

use super::archetype_copy::{ArchetypeCopy, Leavings, Replacements};
use super::mapping::Mappings;
use super::retiming::{Retiming, seen_by_all};
use super::transitions::Recent;
use super::{Entities, Pool, SparseSet, Storage, Tick};
use crate::error::Error;

pub struct StorageCopy {
    /// The pool of the storage that it is of, which tells that from any other.
    home: Arc<Pool>,
    taken: Tick,
    /// When the systems that are rolled back had last run.
    runs: Vec<Tick>,
    entities: Entities,
    archetypes: Vec<ArchetypeCopy>,
    retired: Vec<usize>,
    sparse: Vec<SparseSet>,
    transitions: Vec<Recent>,
    /// They keep the images that the archetypes' copies point into.
    mappings: Mappings,
}

impl Storage {
    fn check_is_ours(&self, copy: &StorageCopy) {
        assert!(Arc::ptr_eq(&copy.home, &self.rows.pool), "a snapshot was taken of another world");
    }

    /// Chunks are copied into `pool`, unless an `earlier` copy has them. `runs` are those of the systems that are rolled back, and
    /// every other observer has been `shown` the changes up to that tick.
    pub fn snapshot(
        &mut self,
        earlier: Option<&StorageCopy>,
        mut runs: Vec<Tick>,
        shown: Tick,
        pool: &Arc<Pool>,
    ) -> Result<StorageCopy, Error> {
        earlier.inspect(|earlier| self.check_is_ours(earlier));
        runs.retain(|run| *run > 0);
        runs.sort_unstable();
        runs.dedup();
        let rows = &self.rows;
        let taken = rows.advance_tick();
        let mut archetypes = Vec::with_capacity(rows.archetypes.len());
        for (index, archetype) in rows.archetypes.iter().enumerate() {
            let earlier = earlier.and_then(|earlier| earlier.archetypes.get(index));
            // SAFETY: an archetype keeps its index. No query outlives this exclusive borrow, so later stamps are higher. A chunk that is
            // shared with `earlier` has not been reshaped, so its image is still among the mappings.
            archetypes.push(unsafe { ArchetypeCopy::new(archetype, earlier, taken, pool) }?);
        }
        let seen = seen_by_all(&runs, shown);
        Ok(StorageCopy {
            home: rows.pool.clone(),
            taken,
            runs,
            entities: rows.entities.clone(),
            archetypes,
            retired: self.plans.retired.clone(),
            sparse: rows.sparse.iter().map(|set| set.duplicate(|tick| tick)).collect::<Result<_, _>>()?,
            transitions: rows.watched.iter().map(|watched| watched.since(seen)).collect(),
            mappings: rows.mappings.clone(),
        })
    }

    /// If it fails, or a `Clone` panics, nothing has changed. Observers that are not rolled back see again what was stamped after `shown`.
    pub fn restore(&mut self, copy: &StorageCopy, shown: Tick) -> Result<(Retiming, Leavings), Error> {
        self.check_is_ours(copy);
        let retiming = Retiming::new(copy.runs.clone(), shown, self.rows.tick());
        let rows = &self.rows;
        let later = rows.archetypes[copy.archetypes.len()..].iter();
        let later: Vec<_> = later.map(|archetype| ArchetypeCopy::empty(archetype, copy.taken)).collect();
        let copies = || copy.archetypes.iter().chain(&later);
        let mut replacements = Vec::new();
        for (own, live) in copies().zip(&rows.archetypes) {
            replacements.push(own.replacements(live, &rows.pool)?);
        }
        let mut sparse = Vec::new();
        for (index, live) in rows.sparse.iter().enumerate() {
            sparse.push(match copy.sparse.get(index) {
                Some(own) => own.duplicate(|tick| retiming.of(tick))?,
                None => SparseSet::new(live.id, live.info.clone()),
            });
        }
        let holdings = rows.holdings(self.affected(&replacements, &sparse));

        let rows = &mut self.rows;
        let mut leavings = Leavings::default();
        for ((own, live), replacements) in copies().zip(&mut rows.archetypes).zip(replacements) {
            // SAFETY: an archetype keeps its index, and nothing has changed it since. The rest is put back next, with no code of the
            // user's between.
            unsafe { own.restore(live, replacements, &rows.pool, &retiming, &mut leavings) };
        }
        rows.entities.clone_from(&copy.entities);
        leavings.mappings = std::mem::replace(&mut rows.mappings, copy.mappings.clone());
        leavings.sparse = std::mem::replace(&mut rows.sparse, sparse);
        *rows.tick.get_mut() = retiming.latest();
        rows.restore_transitions(holdings, &copy.transitions, &retiming);
        let mut retired = copy.retired.clone();
        retired.extend(copy.archetypes.len()..rows.archetypes.len());
        self.retire_archetypes(retired);
        Ok((retiming, leavings))
    }

    /// The entities that a restore may give a watched component, or take one from.
    fn affected(&self, replacements: &[Replacements], sparse: &[SparseSet]) -> Vec<Entity> {
        let mut entities = Vec::new();
        if self.rows.watched.is_empty() {
            return entities;
        }
        for rows in replacements.iter().flatten().filter_map(|(_, rows)| rows.as_ref()) {
            entities.extend(rows.entities());
        }
        entities.extend(sparse.iter().chain(&self.rows.sparse).flat_map(SparseSet::entities));
        entities
    }
}
