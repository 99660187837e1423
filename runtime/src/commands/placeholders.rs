//! The handles that a command buffer gives out for entities that it has yet to make.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use smallvec::SmallVec;
use subscene_schema::Entity;

use crate::error::Error;
use crate::world::World;

/// How many placeholders a thread claims at once, so that threads do not fight over one counter.
const CLAIM: u64 = 1 << 16;

/// Unique in the process, so that one from another buffer is always noticed.
#[inline]
fn next_placeholder() -> u64 {
    static UNCLAIMED: AtomicU64 = AtomicU64::new(Entity::new(0, Entity::MAX_VERSION + 1).to_bits());
    thread_local! {
        static NEXT: Cell<u64> = const { Cell::new(0) };
    }
    let mut next = NEXT.get();
    if next.is_multiple_of(CLAIM) {
        next = UNCLAIMED.fetch_add(CLAIM, Ordering::Relaxed);
    }
    NEXT.set(next + 1);
    next
}

/// Placeholders whose bits count up from `first`.
#[derive(Clone, Copy)]
struct Run {
    first: u64,
    len: usize,
}

/// Those of one buffer, in the order of the commands that make their entities.
#[derive(Clone, Default)]
pub struct Placeholders(SmallVec<[Run; 1]>);

impl Placeholders {
    #[inline]
    pub fn add(&mut self) -> Entity {
        let first = next_placeholder();
        self.push(Run { first, len: 1 });
        Entity::from_bits(first)
    }

    #[inline]
    fn push(&mut self, run: Run) {
        match self.0.last_mut() {
            Some(last) if last.first + last.len as u64 == run.first => last.len += run.len,
            _ => self.0.push(run),
        }
    }

    pub fn append(&mut self, other: Self) {
        for run in other.0 {
            self.push(run);
        }
    }

    /// Reserves a handle for each, so that a value can refer to an entity that is made after it.
    pub fn reserve(self, world: &mut World) -> Handles {
        let mut reserved = Vec::with_capacity(self.0.iter().map(|run| run.len).sum());
        let mut runs = SmallVec::new();
        for run in self.0 {
            runs.push((run, reserved.len()));
            reserved.extend((0..run.len).map(|_| world.reserve_entity()));
        }
        runs.sort_unstable_by_key(|(run, _): &(Run, usize)| run.first);
        Handles { runs, reserved, made: 0 }
    }
}

/// From placeholders to the handles that have been reserved for them.
pub struct Handles {
    /// In order of their bits, each with the position of its first handle.
    runs: SmallVec<[(Run, usize); 1]>,
    reserved: Vec<Entity>,
    /// How many of those have had their command.
    made: usize,
}

impl Handles {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.reserved.is_empty()
    }

    /// The handle for the next command that makes an entity.
    #[inline]
    pub fn next_new(&mut self) -> Entity {
        self.made += 1;
        self.reserved[self.made - 1]
    }

    #[inline]
    pub fn resolve(&self, entity: Entity) -> Result<Entity, Error> {
        if !entity.is_placeholder() {
            return Ok(entity);
        }
        let bits = entity.to_bits();
        match self.runs[..self.runs.partition_point(|(run, _)| run.first <= bits)].last() {
            Some((run, start)) if bits - run.first < run.len as u64 => {
                Ok(self.reserved[start + (bits - run.first) as usize])
            }
            _ => Err(Error::ForeignPlaceholder),
        }
    }
}
