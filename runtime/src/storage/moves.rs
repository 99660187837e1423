//! Structural changes to one entity: giving it a row, moving it between chunks, and ending it.

use std::ptr::NonNull;
use std::sync::Arc;

use smallvec::SmallVec;
use subscene_schema::{Entity, Kind};

use super::archetype::{NONE, SharedValues};
use super::value::{Value, copy_value};
use super::{ComponentId, Location, Plan, Rows, Storage};
use crate::error::Error;

impl Rows {
    /// Carries out `plan`.
    ///
    /// # Safety
    ///
    /// `from` is the entity's location, in the plan's source; or `None` for a vacant handle and a plan with no source.
    /// `values` has a valid value of each added component, which the caller gives up. Those that need dropping are
    /// writable and aligned.
    #[inline(always)]
    pub(super) unsafe fn apply(&mut self, entity: Entity, from: Option<Location>, plan: &Plan, values: &[*mut u8]) {
        if !self.watched.is_empty() {
            self.note_move(entity, from, plan);
        }
        if !plan.is_simple {
            // SAFETY: the caller's promise.
            return unsafe { self.apply_in_general(entity, from, plan, values) };
        }
        // SAFETY: the target has no chunk values. Its new row's columns are the kept ones and the added ones, and all
        // are written before `leave` runs any `Drop`.
        unsafe {
            let to = self.push_row(entity, plan.target, 0, &[]);
            let data = self.archetypes[plan.target].chunks[to.chunk()].own_data();
            for (added, value) in plan.added.iter().zip(values) {
                copy_value(*value, data.add(added.offset + to.row() * added.stride), added.stride);
            }
            match from {
                Some(from) => {
                    self.carry_over(entity, from, to, plan);
                    self.leave(entity, from, plan);
                }
                None => self.entities.set(entity, to),
            }
        }
    }

    /// [`apply`](Self::apply), with shared, chunk, sparse and replaced values.
    unsafe fn apply_in_general(&mut self, entity: Entity, from: Option<Location>, plan: &Plan, values: &[*mut u8]) {
        let given = |id| plan.added.iter().position(|added| added.id == id).map(|index| values[index]);
        let source = from.map(|from| (&self.archetypes[from.archetype()], from));
        let mut shared = SharedValues::new();
        let mut chunk_values = SmallVec::<[Value; 2]>::new();
        for column in
            self.archetypes[plan.target].columns.iter().filter(|c| matches!(c.kind, Kind::Shared | Kind::Chunk))
        {
            let value =
                match (given(column.id), source.and_then(|(old, from)| Some((old, from, old.column(column.id)?)))) {
                    (Some(value), _) => value,
                    (None, Some((old, from, kept))) if column.kind == Kind::Shared => {
                        shared.push(old.groups[old.chunks[from.chunk()].group as usize].shared[kept.offset].clone());
                        continue;
                    }
                    (None, Some((old, from, kept))) => old.value(from.chunk(), 0, kept),
                    (None, None) => unreachable!("a target's column is added or kept"),
                };
            // SAFETY: the value is given up by the caller, or is a chunk's, which is plain data.
            let value = unsafe { Value::take(&column.info, value) };
            if column.kind == Kind::Shared { shared.push(Arc::new(value)) } else { chunk_values.push(value) }
        }
        let group = self.archetypes[plan.target].group_for(&shared);
        let same_chunk = |from: &Location| {
            from.archetype() == plan.target && self.archetypes[plan.target].chunks[from.chunk()].group == group
        };
        let stays = from.filter(same_chunk);
        let tick = self.tick();
        let mut replaced = SmallVec::<[usize; 4]>::new();
        // SAFETY: there is a value for each chunk column. A new row gets its kept columns and then its added ones.
        // A replaced value is swapped out to the caller's memory, and dropped once everything is in place.
        unsafe {
            let to = stays.unwrap_or_else(|| self.push_row(entity, plan.target, group, &chunk_values));
            let leaves = from.filter(|_| stays.is_none());
            match leaves {
                Some(from) => self.carry_over(entity, from, to, plan),
                None if stays.is_none() => self.entities.set(entity, to),
                None => {}
            }
            for (index, (added, &value)) in plan.added.iter().zip(values).enumerate() {
                let target = &self.archetypes[plan.target];
                let Some(column) = target.column(added.id) else {
                    replaced
                        .extend(self.sparse_mut(added.id, &added.info).insert(entity, value, tick).then_some(index));
                    continue;
                };
                let slot = self.value_mut(to, column);
                if added.replaces && column.drops_rows() {
                    std::ptr::swap_nonoverlapping(slot, value, added.stride);
                    replaced.push(index);
                } else if column.kind != Kind::Shared {
                    value.copy_to_nonoverlapping(slot, added.info.size);
                }
                target.stamp(to.chunk(), column, tick);
            }
            match leaves {
                Some(from) => self.leave(entity, from, plan),
                None => self.remove_sparse(entity, plan),
            }
            for index in replaced {
                plan.added[index].info.drop_value(values[index]);
            }
        }
    }

    /// Appends an uninitialised row, to a chunk that has these chunk values. The entity's location is not yet set.
    ///
    /// # Safety
    ///
    /// `chunk_values` match the archetype's chunk columns, and the caller fills the row before any user's code runs.
    #[inline(always)]
    pub(super) unsafe fn push_row(
        &mut self,
        entity: Entity,
        target: usize,
        group: u32,
        chunk_values: &[Value],
    ) -> Location {
        let tick = *self.tick.get_mut();
        // SAFETY: the caller's promise.
        let index = match unsafe { self.archetypes[target].find_open(group, chunk_values) } {
            Some(index) => index,
            // SAFETY: the caller's promise.
            None => unsafe { self.add_pool_chunk(target, group, chunk_values) },
        };
        let archetype = &mut self.archetypes[target];
        let chunk = &mut archetype.chunks[index];
        chunk.split_run(&mut self.entities);
        let row = chunk.len();
        if row == chunk.ids.capacity() {
            chunk.ids.reserve_exact(archetype.capacity - row);
        }
        chunk.ids.push(entity);
        chunk.len += 1;
        chunk.arrived = tick;
        archetype.len += 1;
        archetype.note_reshaped(index, tick);
        if row == 0 || row + 1 == archetype.capacity {
            archetype.update_open(index);
        }
        Location::new(target, index, row)
    }

    /// # Safety
    ///
    /// `chunk_values` match the archetype's chunk columns.
    #[cold]
    pub(super) unsafe fn add_pool_chunk(&mut self, target: usize, group: u32, chunk_values: &[Value]) -> usize {
        let archetype = &mut self.archetypes[target];
        let index = archetype.add_chunk(self.pool.take(archetype.align), NONE, group);
        for (value, (_, stored)) in chunk_values.iter().zip(&archetype.chunk_values) {
            // SAFETY: `add_chunk` made room, and a chunk value is plain data.
            unsafe { value.pointer().copy_to_nonoverlapping(stored.at(index), value.info.size) };
        }
        index
    }

    /// Readies an entity's chunk to lose a row: its ids become a list, and its memory its own.
    #[inline(always)]
    fn loosen(&mut self, at: Location) {
        let chunk = &mut self.archetypes[at.archetype()].chunks[at.chunk()];
        chunk.split_run(&mut self.entities);
        if chunk.is_mapped() {
            self.stop_borrowing(at);
        }
    }

    #[cold]
    fn stop_borrowing(&mut self, at: Location) {
        let archetype = &mut self.archetypes[at.archetype()];
        let chunk = &mut archetype.chunks[at.chunk()];
        // SAFETY: the chunk has the row at `at`.
        unsafe { chunk.data_mut(&self.pool, archetype.align) };
        self.mappings.release(std::mem::replace(&mut chunk.mapping, NONE));
    }

    /// Moves the kept values and enable bits to the entity's new row.
    #[inline(always)]
    unsafe fn carry_over(&mut self, entity: Entity, from: Location, to: Location, plan: &Plan) {
        self.loosen(from);
        self.entities.set(entity, to);
        let old = self.archetypes[from.archetype()].chunks[from.chunk()].own_data();
        let new = self.archetypes[to.archetype()].chunks[to.chunk()].own_data();
        let source = &self.archetypes[from.archetype()];
        let target = &self.archetypes[to.archetype()];
        for &(old_offset, new_offset, stride) in &plan.kept {
            // SAFETY: both rows are within their chunks' capacity, and the chunks differ.
            unsafe {
                copy_value(old.add(old_offset + from.row() * stride), new.add(new_offset + to.row() * stride), stride)
            };
        }
        for &(old, new) in &plan.kept_switches {
            target.set_enabled(to.chunk(), to.row(), new, source.is_enabled(from.chunk(), from.row(), old));
        }
    }

    /// Gives up a row whose kept values have moved, and drops the rest.
    #[inline(always)]
    unsafe fn leave(&mut self, entity: Entity, from: Location, plan: &Plan) {
        let last = self.pop_row(from);
        let source = &self.archetypes[from.archetype()];
        for column in plan.dropped.iter().filter_map(|id| source.column(*id)) {
            // SAFETY: `pop_row` left the value there, outside the chunk's rows.
            unsafe { column.info.drop_value(source.value(from.chunk(), last, column)) };
        }
        if last == 0 {
            self.release_chunk(from.archetype(), from.chunk());
        }
        self.remove_sparse(entity, plan);
    }

    #[inline]
    fn remove_sparse(&mut self, entity: Entity, plan: &Plan) {
        for id in &plan.removed_sparse {
            for set in self.sparse.iter_mut().filter(|set| set.id == *id) {
                set.remove(entity);
            }
        }
    }

    /// Fills a row, in a loosened chunk, with the last one. Returns the row just past the new end, where
    /// the old row's values that need dropping now are.
    #[inline(always)]
    fn pop_row(&mut self, at: Location) -> usize {
        let archetype = &mut self.archetypes[at.archetype()];
        let chunk = &mut archetype.chunks[at.chunk()];
        let row = at.row();
        let last = chunk.len() - 1;
        let data = chunk.own_data();
        let moved = chunk.ids[last];
        chunk.ids.swap_remove(row);
        chunk.len -= 1;
        if row != last {
            self.entities.set(moved, at);
            for &(offset, stride, needs_drop) in &archetype.data_columns {
                // SAFETY: two different rows of one column.
                unsafe {
                    let hole = data.add(offset + row * stride);
                    let filler = data.add(offset + last * stride);
                    if needs_drop {
                        std::ptr::swap_nonoverlapping(filler, hole, stride)
                    } else {
                        copy_value(filler, hole, stride)
                    }
                }
            }
        }
        let may_open_or_close = last == 0 || chunk.open_at == NONE;
        for switch in 0..archetype.switches {
            archetype.set_enabled(at.chunk(), row, switch, archetype.is_enabled(at.chunk(), last, switch));
            archetype.set_enabled(at.chunk(), last, switch, true);
        }
        archetype.len -= 1;
        archetype.note_reshaped(at.chunk(), *self.tick.get_mut());
        if may_open_or_close {
            archetype.update_open(at.chunk());
        }
        last
    }

    /// Returns an empty chunk's memory.
    #[cold]
    pub(super) fn release_chunk(&mut self, archetype: usize, index: usize) {
        let archetype = &mut self.archetypes[archetype];
        let chunk = &mut archetype.chunks[index];
        if let Some(data) = NonNull::new(chunk.data()).filter(|_| !chunk.is_borrowed()) {
            // SAFETY: what is not borrowed is the pool's. The chunk is about to be a hole, whose data nothing reads.
            unsafe { self.pool.give_back(data, archetype.align) };
        }
        if chunk.is_mapped() {
            self.mappings.release(std::mem::replace(&mut chunk.mapping, NONE));
        }
        drop(archetype.remove_chunk(index));
    }

    /// Ends a living entity outright, cleanup components and all.
    pub(super) fn erase(&mut self, entity: Entity) {
        if let Some(at) = self.entities.locate(entity) {
            self.erase_at(entity, at);
        }
    }

    /// `at` is the entity's location.
    #[inline(always)]
    fn erase_at(&mut self, entity: Entity, at: Location) {
        for set in self.sparse.iter_mut() {
            set.remove(entity);
        }
        self.loosen(at);
        self.entities.free(entity);
        let last = self.pop_row(at);
        let archetype = &self.archetypes[at.archetype()];
        if archetype.needs_drop {
            // SAFETY: `pop_row` left the values there, outside the chunk's rows.
            unsafe { archetype.drop_rows(at.chunk(), last..last + 1) };
        }
        if last == 0 {
            self.release_chunk(at.archetype(), at.chunk());
        }
    }

    /// Ends every entity of a chunk outright.
    fn erase_chunk(&mut self, archetype: usize, index: usize) {
        let chunk = &self.archetypes[archetype].chunks[index];
        let len = chunk.len();
        if len == 0 {
            return;
        }
        for set in self.sparse.iter_mut().filter(|set| set.entities().len() > 0) {
            for row in 0..len {
                set.remove(chunk.entity(row));
            }
        }
        let tick = self.tick();
        let source = &mut self.archetypes[archetype];
        let chunk = &mut source.chunks[index];
        match std::mem::take(&mut chunk.first) {
            Entity::NULL => chunk.ids.drain(..).for_each(|entity| self.entities.free(entity)),
            first => self.entities.free_run(first, len),
        }
        chunk.len = 0;
        source.len -= len;
        source.note_reshaped(index, tick);
        for word in source.disabled_words(index).iter() {
            word.store(0, std::sync::atomic::Ordering::Relaxed);
        }
        source.update_open(index);
        // SAFETY: these were the chunk's rows, and it now has none.
        unsafe { source.drop_rows(index, 0..len) };
        self.release_chunk(archetype, index);
    }

    /// Gives a living entity a new handle, and returns that.
    pub(super) fn rename(&mut self, entity: Entity) -> Option<Entity> {
        self.entities.locate(entity)?;
        for set in self.sparse.iter_mut() {
            set.remove(entity);
        }
        let renamed = self.rehandle(entity, None)?;
        self.entities.free(entity);
        Some(renamed)
    }

    /// Moves a living entity to a vacant handle, or else a new one, and leaves its old one reserved.
    pub(super) fn rehandle(&mut self, entity: Entity, vacant: Option<Entity>) -> Option<Entity> {
        let at =
            self.entities.locate(entity).filter(|_| vacant.is_none_or(|vacant| self.entities.is_vacant(vacant)))?;
        let chunk = &mut self.archetypes[at.archetype()].chunks[at.chunk()];
        chunk.split_run(&mut self.entities);
        let new = vacant.unwrap_or_else(|| self.entities.reserve());
        chunk.ids[at.row()] = new;
        self.entities.set(new, at);
        self.entities.set_reserved(entity);
        for set in self.sparse.iter_mut() {
            set.hand_over(entity, new);
        }
        self.archetypes[at.archetype()].note_reshaped(at.chunk(), *self.tick.get_mut());
        self.note_renaming(entity, new);
        Some(new)
    }
}

impl Storage {
    /// `plan` is for the entity's archetype, and adds nothing.
    #[inline(always)]
    pub(super) fn remove_by_plan(&mut self, entity: Entity, from: Location, plan: usize) {
        let plan = &self.plans.all[plan];
        if plan.ends {
            return self.rows.erase(entity);
        }
        // SAFETY: the callers look both up just before.
        unsafe { self.rows.apply(entity, Some(from), plan, &[]) }
    }

    /// Ends an entity if it is alive and nothing complicates that: no group, and no cleanup component. Returns whether it did.
    #[inline]
    pub fn destroy_if_simple(&mut self, entity: Entity) -> bool {
        self.rows.entities.prefetch_freeing(entity);
        let Some(at) = self.rows.entities.locate(entity) else { return false };
        let archetype = &self.rows.archetypes[at.archetype()];
        if archetype.has_cleanup || archetype.has(ComponentId::LINKED) || archetype.has(ComponentId::DESTROYED) {
            return false;
        }
        archetype.prefetch_removal(at);
        self.rows.erase_at(entity, at);
        true
    }

    /// Ends a living entity, except for its cleanup components.
    pub fn destroy(&mut self, entity: Entity) -> Result<(), Error> {
        let from = self.locate(entity)?;
        let source = &self.rows.archetypes[from.archetype()];
        if source.has(ComponentId::DESTROYED) {
            return Err(Error::NotAlive(entity));
        }
        if !source.has_cleanup {
            self.rows.erase(entity);
            return Ok(());
        }
        let mut removed: Vec<_> =
            source.columns.iter().filter(|column| !column.info.cleanup).map(|column| column.id).collect();
        removed.extend(self.rows.sparse.iter().map(|set| set.id));
        let plan = self.plan(Some(from.archetype()), &[ComponentId::DESTROYED], &removed)?;
        // SAFETY: the plan is for this location, and a tag has no bytes to read.
        unsafe { self.rows.apply(entity, Some(from), &self.plans.all[plan], &[std::ptr::dangling_mut()]) };
        Ok(())
    }

    /// Destroys every entity of a chunk.
    pub fn destroy_chunk(&mut self, archetype: usize, index: usize) {
        let source = &self.rows.archetypes[archetype];
        if !source.has_cleanup {
            return self.rows.erase_chunk(archetype, index);
        }
        let chunk = &source.chunks[index];
        for entity in (0..chunk.len()).rev().map(|row| chunk.entity(row)).collect::<Vec<_>>() {
            // What was already destroyed stays as it is.
            let _ = self.destroy(entity);
        }
    }
}
