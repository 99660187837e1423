//! [`Chunk`]: up to 16 KiB of columns, and whose rows those are.
//!
//! A loaded chunk is *borrowed*: its bytes are still those of the image, and are never written. Whoever is about to write first swaps
//! in a copy from the pool. That needs only a shared reference, as two systems may write different columns at once. A reader that
//! fetched its pointer before the swap goes on reading the image, which is right because nobody may write a column that is being read.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, Ordering};

use subscene_schema::Entity;
use subscene_schema::image::CHUNK_BYTES;

use super::archetype::NONE;
use super::{Entities, Pool, Tick};

/// Set in the address of a borrowed chunk.
const BORROWED: usize = 1;

pub struct Chunk {
    data: AtomicPtr<u8>,
    /// 0 in a hole.
    pub(super) len: u32,
    pub(super) group: u32,
    /// The first id, while the ids are a run; null once they are in `ids`.
    pub(super) first: Entity,
    pub(super) ids: Vec<Entity>,
    /// When an entity last arrived, which counts as a change to every column.
    pub(super) arrived: Tick,
    /// When one last arrived or left.
    pub(super) reshaped: Tick,
    /// The image that is kept for it, or `NONE`. A copy keeps it until a structural change, when no reader can be left.
    pub(super) mapping: u32,
    /// Its position in a list of open chunks, or `NONE`.
    pub(super) open_at: u32,
    /// Which of its group's `open_by_values` that list is, in an archetype with chunk components.
    pub(super) open_under: u32,
}

impl Chunk {
    /// With a `mapping`, `data` is part of that, at an even address. Otherwise it is from the pool.
    pub(super) fn new(data: NonNull<u8>, mapping: u32, group: u32) -> Self {
        let tag = if mapping == NONE { 0 } else { BORROWED };
        Self {
            data: AtomicPtr::new(data.as_ptr().map_addr(|address| address | tag)),
            len: 0,
            group,
            first: Entity::NULL,
            ids: Vec::new(),
            arrived: 0,
            reshaped: 0,
            mapping,
            open_at: NONE,
            open_under: 0,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline]
    pub fn entity(&self, row: usize) -> Entity {
        if self.first.is_null() {
            self.ids[row]
        } else {
            Entity::new(self.first.index() + row as u32, self.first.version())
        }
    }

    /// Its first entity, if the others' indices count up from there.
    #[inline]
    pub fn run(&self) -> Option<Entity> {
        Some(self.first).filter(|first| !first.is_null())
    }

    /// The start of its columns, for reading.
    #[inline(always)]
    pub fn data(&self) -> *mut u8 {
        self.data.load(Ordering::Acquire).map_addr(|address| address & !BORROWED)
    }

    /// The same for a chunk that is known not to be borrowed, and so may be written.
    #[inline(always)]
    pub(super) fn own_data(&mut self) -> *mut u8 {
        debug_assert!(!self.is_borrowed(), "an image would be written");
        *self.data.get_mut()
    }

    /// The start of its columns, for writing.
    ///
    /// # Safety
    ///
    /// It has rows, `pool` is its world's, and `align` is its archetype's.
    #[inline(always)]
    pub unsafe fn data_mut(&self, pool: &Pool, align: usize) -> *mut u8 {
        let data = self.data.load(Ordering::Acquire);
        // SAFETY: the caller's promise, and `data` is what was stored.
        if data.addr() & BORROWED == 0 { data } else { unsafe { self.swap_in_copy(data, pool, align) } }
    }

    #[cold]
    unsafe fn swap_in_copy(&self, borrowed: *mut u8, pool: &Pool, align: usize) -> *mut u8 {
        let copy = pool.take(align);
        // SAFETY: a chunk with rows keeps its image, which has the whole chunk and is never written. The copy is ours alone.
        unsafe { borrowed.map_addr(|address| address & !BORROWED).copy_to_nonoverlapping(copy.as_ptr(), CHUNK_BYTES) };
        match self.data.compare_exchange(borrowed, copy.as_ptr(), Ordering::AcqRel, Ordering::Acquire) {
            Ok(_) => copy.as_ptr(),
            Err(other_threads_copy) => {
                // SAFETY: it was just taken, and no other thread has seen it.
                unsafe { pool.give_back(copy, align) };
                other_threads_copy
            }
        }
    }

    /// Gives other memory to a chunk that has no rows.
    pub(super) fn set_data(&mut self, data: NonNull<u8>, is_borrowed: bool) {
        *self.data.get_mut() = data.as_ptr().map_addr(|address| address | if is_borrowed { BORROWED } else { 0 });
    }

    /// Whether its bytes are still the image's.
    pub fn is_borrowed(&self) -> bool {
        self.data.load(Ordering::Relaxed).addr() & BORROWED != 0
    }

    /// Whether an image is kept for it.
    pub fn is_mapped(&self) -> bool {
        self.mapping != NONE
    }

    /// Whether an entity has come or gone since then.
    #[inline]
    pub fn is_reshaped_since(&self, tick: Tick) -> bool {
        self.reshaped > tick
    }

    /// Readies the ids for a structural change.
    #[inline]
    pub(super) fn split_run(&mut self, entities: &mut Entities) {
        #[cold]
        fn split(chunk: &mut Chunk, entities: &mut Entities) {
            let first = std::mem::take(&mut chunk.first);
            let len = chunk.len;
            chunk.ids.extend((0..len).map(|row| Entity::new(first.index() + row, first.version())));
            entities.split_run(first, len as usize);
        }
        if !self.first.is_null() {
            split(self, entities);
        }
    }
}
