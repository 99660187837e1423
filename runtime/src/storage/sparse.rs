//! Storage for a sparse component: values packed densely, found through a paged index.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use subscene_schema::Entity;

use super::value::Slots;
use super::{ComponentId, ComponentInfo, Tick};
use crate::error::Error;
use crate::paged::Paged;

const ABSENT: u32 = u32::MAX;

pub struct SparseSet {
    pub id: ComponentId,
    pub info: Arc<ComponentInfo>,
    /// From an entity's index to its position in `owners` and `values`. It counts only if that entity is the owner there.
    positions: Paged<u32>,
    /// Each value's entity, and when it was last written.
    owners: Vec<(Entity, AtomicU64)>,
    values: Slots,
}

impl SparseSet {
    pub(super) fn new(id: ComponentId, info: Arc<ComponentInfo>) -> Self {
        Self { id, values: Slots::new(&info, 0), info, positions: Paged::default(), owners: Vec::new() }
    }

    #[inline]
    fn position(&self, entity: Entity) -> Option<usize> {
        let position = self.positions.get(entity.index()) as usize;
        (self.owners.get(position)?.0 == entity).then_some(position)
    }

    fn set_position(&mut self, entity: Entity, position: u32) {
        *self.positions.get_mut(entity.index()) = position;
    }

    pub fn entities(&self) -> impl ExactSizeIterator<Item = Entity> {
        self.owners.iter().map(|(entity, _)| *entity)
    }

    /// A pointer to the entity's value, which is marked as written at `stamp`, if one is given.
    #[inline]
    pub fn get(&self, entity: Entity, stamp: Option<Tick>) -> Option<*mut u8> {
        let position = self.position(entity)?;
        if let Some(tick) = stamp {
            self.owners[position].1.store(tick, Ordering::Relaxed);
        }
        Some(self.values.at(position))
    }

    pub fn changed_since(&self, entity: Entity, tick: Tick) -> bool {
        self.position(entity).is_some_and(|position| self.owners[position].1.load(Ordering::Relaxed) > tick)
    }

    /// Moves `value` in. Returns whether the entity had one, which is then left at `value` for the caller to drop.
    ///
    /// # Safety
    ///
    /// `value` is a valid, writable value of this component, which the caller gives up.
    pub(super) unsafe fn insert(&mut self, entity: Entity, value: *mut u8, tick: Tick) -> bool {
        if let Some(old) = self.get(entity, Some(tick)) {
            // SAFETY: both are valid values, in different places.
            unsafe { std::ptr::swap_nonoverlapping(old, value, self.info.size) };
            return true;
        }
        let position = self.owners.len();
        self.values.reserve(position + 1);
        // SAFETY: there is now room at `position`.
        unsafe { value.copy_to_nonoverlapping(self.values.at(position), self.info.size) };
        self.owners.push((entity, tick.into()));
        self.set_position(entity, position as u32);
        false
    }

    /// A copy, with each stamp passed through `retime`.
    pub(super) fn duplicate(&self, retime: impl Fn(Tick) -> Tick) -> Result<Self, Error> {
        if !self.owners.is_empty() && !self.info.can_clone() {
            return Err(Error::NotCloneable(self.info.name.clone()));
        }
        let values = Slots::new(&self.info, self.owners.len());
        let positions = self.positions.clone();
        let mut copy = Self { id: self.id, info: self.info.clone(), positions, owners: Vec::new(), values };
        for (position, (entity, stamp)) in self.owners.iter().enumerate() {
            // SAFETY: there is a valid value for each owner, and the copy has room for as many.
            unsafe { self.info.clone_value(self.values.at(position), copy.values.at(position)) };
            copy.owners.push((*entity, retime(stamp.load(Ordering::Relaxed)).into()));
        }
        Ok(copy)
    }

    /// Hands an entity's value to `new`, which has none.
    pub(super) fn hand_over(&mut self, old: Entity, new: Entity) {
        if let Some(position) = self.position(old) {
            self.owners[position].0 = new;
            self.set_position(old, ABSENT);
            self.set_position(new, position as u32);
        }
    }

    pub(super) fn remove(&mut self, entity: Entity) {
        let Some(position) = self.position(entity) else { return };
        let last = self.owners.len() - 1;
        self.set_position(self.owners[last].0, position as u32);
        self.set_position(entity, ABSENT);
        self.owners.swap_remove(position);
        // SAFETY: both were valid values. The removed one ends up past the end, where nothing else will drop it.
        unsafe {
            if position != last {
                std::ptr::swap_nonoverlapping(self.values.at(position), self.values.at(last), self.info.size);
            }
            self.info.drop_value(self.values.at(last));
        }
    }
}

impl Drop for SparseSet {
    fn drop(&mut self) {
        // SAFETY: there is a valid value for each owner.
        (0..self.owners.len()).for_each(|position| unsafe { self.info.drop_value(self.values.at(position)) });
    }
}
