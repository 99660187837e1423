//! Spawning whole chunks at a time, with ids as runs, so that only the components are written.

use smallvec::SmallVec;
use subscene_schema::Entity;

use super::archetype::NONE;
use super::{Bundle, Rows, Storage};
use crate::error::Error;

/// The entities that a bulk operation made, in order. It takes a few bytes per chunk, not per entity.
#[derive(Clone, Debug, Default)]
pub struct Spawned {
    /// The first of each run. All runs but the last have `run_len` entities.
    firsts: SmallVec<[Entity; 2]>,
    run_len: usize,
    len: usize,
}

impl Spawned {
    pub(super) fn in_runs_of(run_len: usize) -> Self {
        Self { run_len, ..Self::default() }
    }

    pub(super) fn push_run(&mut self, first: Entity, len: usize) {
        self.firsts.push(first);
        self.len += len;
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The entity at `index`.
    pub fn get(&self, index: usize) -> Option<Entity> {
        (index < self.len).then(|| self.runs(index, 1).next().map(|(first, _)| first))?
    }

    /// The entities, in order.
    pub fn iter(&self) -> impl Iterator<Item = Entity> + use<'_> {
        let run = |(first, len): (Entity, usize)| {
            (0..len as u32).map(move |i| Entity::new(first.index() + i, first.version()))
        };
        self.runs(0, self.len).flat_map(run)
    }

    /// The `count` entities from `start`, as runs.
    #[inline]
    pub(super) fn runs(&self, mut start: usize, count: usize) -> impl Iterator<Item = (Entity, usize)> + use<'_> {
        let end = start + count;
        std::iter::from_fn(move || {
            (start < end).then(|| {
                let first = self.firsts[start / self.run_len];
                let skip = start % self.run_len;
                let len = (self.run_len - skip).min(end - start);
                start += len;
                (Entity::new(first.index() + skip as u32, first.version()), len)
            })
        })
    }
}

impl Rows {
    /// Gives an empty chunk `len` rows, with ids from `first`, whose pages are reserved and vacant.
    ///
    /// # Safety
    ///
    /// The rows are filled, or will be before any user's code runs.
    #[inline]
    pub(super) unsafe fn commit_run(&mut self, target: usize, index: usize, first: Entity, len: usize) {
        let tick = *self.tick.get_mut();
        let archetype = &mut self.archetypes[target];
        let chunk = &mut archetype.chunks[index];
        chunk.first = first;
        chunk.len = len as u32;
        chunk.arrived = tick;
        archetype.len += len;
        archetype.note_reshaped(index, tick);
        self.entities.set_run(first, len, target, index);
        self.note_new_rows(target, index, 0..len);
    }

    /// Readies an archetype to take `count` entities in new chunks.
    pub(super) fn expect_batch(&mut self, target: usize, count: usize) {
        let archetype = &mut self.archetypes[target];
        archetype.sort_holes();
        // Sorting the free list is only worth it for a batch that walks a good part of it.
        if count / archetype.capacity >= 64 {
            self.pool.sort();
        }
    }
}

impl Storage {
    pub fn spawn_batch<B: Bundle>(&mut self, mut bundles: impl Iterator<Item = B>) -> Result<Spawned, Error> {
        let plan = self.plan_for::<B>(None, true)?;
        let plan = &self.plans.all[plan];
        let rows = &mut self.rows;
        let capacity = rows.archetypes[plan.target].capacity;
        if !plan.is_simple || bundles.size_hint().0 < capacity {
            let mut spawned = Spawned::in_runs_of(1);
            bundles.try_for_each(|bundle| self.spawn(bundle).map(|entity| spawned.push_run(entity, 1)))?;
            return Ok(spawned);
        }
        rows.expect_batch(plan.target, bundles.size_hint().0);
        let align = rows.archetypes[plan.target].align;
        let mut spawned = Spawned::in_runs_of(capacity);
        loop {
            // The chunk joins the world only once it is filled, so a panicking iterator merely leaks it.
            let data = rows.pool.take(align);
            let column = |added: &super::plans::Added| data.as_ptr().wrapping_add(added.offset);
            let columns: SmallVec<[*mut u8; 16]> = plan.added.iter().map(column).collect();
            // SAFETY: a simple plan has a column for each of `B`'s components and no other, of `capacity` rows.
            let len = unsafe { fill(&mut bundles, &columns, capacity) };
            if len == 0 {
                // SAFETY: it was just taken.
                unsafe { rows.pool.give_back(data, align) };
                return Ok(spawned);
            }
            let first = rows.entities.take_range(len as u32, false).first;
            let index = rows.archetypes[plan.target].add_chunk(data, NONE, 0);
            // SAFETY: the rows are filled, and a simple plan's target has no chunk values.
            unsafe { rows.commit_run(plan.target, index, first, len) };
            rows.archetypes[plan.target].update_open(index);
            spawned.push_run(first, len);
            if len < capacity {
                return Ok(spawned);
            }
        }
    }
}

/// A function of its own so that the compiler knows that the writes alias neither argument.
#[inline(never)]
unsafe fn fill<B: Bundle>(bundles: &mut impl Iterator<Item = B>, columns: &[*mut u8], capacity: usize) -> usize {
    for row in 0..capacity {
        let Some(bundle) = bundles.next() else { return row };
        // SAFETY: the caller's promise.
        unsafe { super::bundle::write_row(bundle, columns, row) };
    }
    capacity
}
