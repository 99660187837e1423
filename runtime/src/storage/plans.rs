//! Finding archetypes, and caching how an entity gets from one to another.
#![forbid(unsafe_code)]

use std::any::TypeId;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use hashbrown::HashTable;
use subscene_schema::Kind;

use super::{Archetype, Bundle, ComponentId, ComponentInfo, Storage};
use crate::error::Error;

/// What adding and removing certain components does to an entity of a certain archetype, or to a new one.
pub struct Plan {
    source: Option<usize>,
    added_ids: Box<[ComponentId]>,
    removed_ids: Box<[ComponentId]>,
    pub target: usize,
    /// For each column in both archetypes: its offset in each, and its stride.
    pub kept: Box<[(usize, usize, usize)]>,
    /// Likewise, its position among the enableable columns of each.
    pub kept_switches: Box<[(usize, usize)]>,
    /// The source's columns whose values are dropped.
    pub dropped: Box<[ComponentId]>,
    /// In the order given.
    pub added: Box<[Added]>,
    pub removed_sparse: Box<[ComponentId]>,
    /// Whether every value is new and goes in a row, and any open chunk will do.
    pub is_simple: bool,
    /// Whether it would give a destroyed entity anything but a cleanup component.
    pub revives: bool,
    /// Whether it takes a destroyed entity's last cleanup component.
    pub ends: bool,
}

pub struct Added {
    pub id: ComponentId,
    pub info: Arc<ComponentInfo>,
    /// As in the target's column.
    pub offset: usize,
    pub stride: usize,
    /// Whether the entity has one already.
    pub replaces: bool,
}

#[derive(Default)]
pub struct Plans {
    pub all: Vec<Plan>,
    by_ids: HashTable<usize>,
    /// By bundle, and a number that packs the source and whether the bundle is added or removed.
    by_type: HashMap<(TypeId, usize), usize>,
    archetypes: HashMap<Box<[ComponentId]>, usize>,
    /// In order, the archetypes that a restore has undone the making of. They are empty, and no plan leads to them.
    pub retired: Vec<usize>,
}

impl Storage {
    /// The archetype with these components, which are distinct and not sparse.
    pub(super) fn archetype_of(&mut self, mut ids: Vec<ComponentId>) -> Result<usize, Error> {
        ids.sort_unstable_by(|a, b| self.registry.info(*a).name.cmp(&self.registry.info(*b).name));
        if let Some(index) = self.plans.archetypes.get(&ids[..]) {
            return Ok(*index);
        }
        let index = match self.revive_archetype(&ids) {
            Some(index) => index,
            None => {
                self.rows.archetypes.push(Archetype::new(&ids, &self.registry)?);
                self.rows.archetypes.len() - 1
            }
        };
        self.plans.archetypes.insert(ids.into(), index);
        Ok(index)
    }

    /// Queries visit archetypes in the order of their making, so only a retired one that comes after all others can stand for a new one.
    fn revive_archetype(&mut self, ids: &[ComponentId]) -> Option<usize> {
        let retired = &mut self.plans.retired;
        let from_the_end = retired.iter().rev().zip((0..self.rows.archetypes.len()).rev());
        let first_trailing = retired.len() - from_the_end.take_while(|(retired, last)| *retired == last).count();
        let has_ids = |index: usize| self.rows.archetypes[index].columns.iter().map(|column| &column.id).eq(ids);
        let position = (first_trailing..retired.len()).find(|position| has_ids(retired[*position]))?;
        Some(retired.remove(position))
    }

    /// Makes these the retired archetypes.
    pub(super) fn retire_archetypes(&mut self, retired: Vec<usize>) {
        if retired == self.plans.retired {
            return;
        }
        let mut archetypes = HashMap::default();
        for (index, archetype) in self.rows.archetypes.iter().enumerate() {
            if retired.binary_search(&index).is_err() {
                archetypes.insert(archetype.columns.iter().map(|column| column.id).collect(), index);
            }
        }
        self.plans = Plans { archetypes, retired, ..Plans::default() };
        self.recipes = Default::default();
    }

    /// The plan that adds `B`, or removes it.
    #[inline]
    pub(super) fn plan_for<B: Bundle>(&mut self, source: Option<usize>, add: bool) -> Result<usize, Error> {
        let key = (TypeId::of::<B>(), source.map_or(0, |source| source + 1) * 2 + usize::from(add));
        match self.plans.by_type.get(&key) {
            Some(plan) => Ok(*plan),
            None => self.first_plan_for::<B>(source, add, key),
        }
    }

    #[cold]
    fn first_plan_for<B: Bundle>(
        &mut self,
        source: Option<usize>,
        add: bool,
        key: (TypeId, usize),
    ) -> Result<usize, Error> {
        let ids = super::bundle::register::<B>(&mut self.registry)?;
        let plan = if add { self.plan(source, &ids, &[]) } else { self.plan(source, &[], &ids) }?;
        self.plans.by_type.insert(key, plan);
        Ok(plan)
    }

    pub(super) fn plan(
        &mut self,
        source: Option<usize>,
        added: &[ComponentId],
        removed: &[ComponentId],
    ) -> Result<usize, Error> {
        fn key(plan: &Plan) -> (Option<usize>, &[ComponentId], &[ComponentId]) {
            (plan.source, &plan.added_ids, &plan.removed_ids)
        }
        let wanted = (source, added, removed);
        let hasher = FixedState::default();
        if let Some(plan) =
            self.plans.by_ids.find(hasher.hash_one(wanted), |plan| key(&self.plans.all[*plan]) == wanted)
        {
            return Ok(*plan);
        }
        let plan = self.make_plan(source, added, removed)?;
        let Plans { all, by_ids, .. } = &mut self.plans;
        all.push(plan);
        by_ids.insert_unique(hasher.hash_one(wanted), all.len() - 1, |plan| hasher.hash_one(key(&all[*plan])));
        Ok(all.len() - 1)
    }

    fn make_plan(
        &mut self,
        source: Option<usize>,
        added: &[ComponentId],
        removed: &[ComponentId],
    ) -> Result<Plan, Error> {
        if let Some((_, id)) = added.iter().enumerate().find(|(index, id)| added[..*index].contains(id)) {
            return Err(Error::DuplicateComponent(self.registry.info(*id).name.clone()));
        }
        let is_sparse = |id: &ComponentId| self.registry.info(*id).kind == Kind::Sparse;
        let removed_sparse = removed.iter().copied().filter(is_sparse).collect();
        let old = source.iter().flat_map(|source| &self.rows.archetypes[*source].columns).map(|column| column.id);
        let old = old.filter(|id| !added.contains(id) && !removed.contains(id));
        let target = self.archetype_of(old.chain(added.iter().copied().filter(|id| !is_sparse(id))).collect())?;

        let from = source.map(|source| &self.rows.archetypes[source]);
        let to = &self.rows.archetypes[target];
        let old_columns = || from.iter().flat_map(|from| &from.columns);
        let in_both = || old_columns().filter_map(|old| Some((old, to.column(old.id)?)));
        let describe = |&id: &ComponentId| {
            let (offset, stride) = to.column(id).map_or((0, 0), |column| (column.offset, column.stride));
            Added {
                id,
                info: self.registry.info(id).clone(),
                offset,
                stride,
                replaces: from.is_some_and(|from| from.has(id)),
            }
        };
        let described: Box<[Added]> = added.iter().map(describe).collect();
        let all_new_rows = described.iter().all(|added| !added.replaces && added.info.kind != Kind::Sparse);
        let is_destroyed = from.is_some_and(|from| from.has(ComponentId::DESTROYED));
        Ok(Plan {
            revives: is_destroyed && described.iter().any(|added| !added.info.cleanup),
            ends: is_destroyed && !to.has_cleanup,
            source,
            added_ids: added.into(),
            removed_ids: removed.into(),
            target,
            kept: in_both()
                .filter(|(old, _)| old.stride > 0)
                .map(|(old, new)| (old.offset, new.offset, old.stride))
                .collect(),
            kept_switches: in_both().filter_map(|(old, new)| old.switch.zip(new.switch)).collect(),
            dropped: old_columns().filter(|old| old.drops_rows() && !to.has(old.id)).map(|old| old.id).collect(),
            added: described,
            removed_sparse,
            is_simple: all_new_rows && !to.has_shared && to.chunk_values.is_empty() && source != Some(target),
        })
    }
}
