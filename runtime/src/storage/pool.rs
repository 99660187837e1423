//! Chunk memory, cut from 2 MiB slabs so that Linux can back each with one huge page.
//!
//! A page fault costs microseconds, and a million entities span thirty thousand small pages.

use std::alloc::{self, Layout};
use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

use subscene_schema::image::CHUNK_BYTES;

const SLAB_BYTES: usize = 2 << 20;
const SLAB: Layout = match Layout::from_size_align(SLAB_BYTES, SLAB_BYTES) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};

/// Hands out chunks to one world and its loading threads. Memory is reused, and freed when the pool is dropped.
#[derive(Default)]
pub struct Pool(Mutex<Slabs>);

#[derive(Default)]
struct Slabs {
    all: Vec<Slab>,
    free: Vec<NonNull<u8>>,
}

// SAFETY: the pointers lead into plain allocations that this value owns.
unsafe impl Send for Slabs {}

struct Slab(NonNull<u8>);

thread_local! {
    /// A slab of the last world that this thread dropped. A bake makes thousands of small worlds in turn, and the system would
    /// clear a huge page for each.
    static SPARE: Cell<Option<Slab>> = const { Cell::new(None) };
}

impl Slab {
    fn new() -> Self {
        // SAFETY: the layout is not empty.
        let start = NonNull::new(unsafe { alloc::alloc(SLAB) }).unwrap_or_else(|| alloc::handle_alloc_error(SLAB));
        #[cfg(all(target_os = "linux", not(miri)))]
        // SAFETY: the range is ours, and the advice changes no contents. Without huge pages it fails harmlessly.
        unsafe {
            libc::madvise(start.as_ptr().cast(), SLAB_BYTES, libc::MADV_HUGEPAGE);
        }
        Self(start)
    }
}

impl Drop for Slab {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout, and whoever holds a chunk also holds the pool.
        unsafe { alloc::dealloc(self.0.as_ptr(), SLAB) };
    }
}

impl Pool {
    fn lock(&self) -> MutexGuard<'_, Slabs> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An uninitialised chunk, aligned to its size, that is the caller's until it is given back.
    pub(super) fn take(&self) -> NonNull<u8> {
        let mut slabs = self.lock();
        if let Some(chunk) = slabs.free.pop() {
            return chunk;
        }
        let slab = SPARE.try_with(Cell::take).ok().flatten().unwrap_or_else(Slab::new);
        let start = slab.0;
        slabs.all.push(slab);
        // SAFETY: each offset is inside the slab.
        slabs.free.extend((1..SLAB_BYTES / CHUNK_BYTES).rev().map(|index| unsafe { start.add(index * CHUNK_BYTES) }));
        start
    }

    /// # Safety
    ///
    /// `chunk` came from this pool's `take`, and is not used again.
    pub(super) unsafe fn give_back(&self, chunk: NonNull<u8>) {
        self.lock().free.push(chunk);
    }

    /// Makes the next chunks ascend in memory, as the prefetcher likes.
    pub(super) fn sort(&self) {
        self.lock().free.sort_unstable_by(|a, b| b.cmp(a));
    }

    /// How many chunks are handed out.
    pub fn in_use(&self) -> usize {
        let slabs = self.lock();
        slabs.all.len() * (SLAB_BYTES / CHUNK_BYTES) - slabs.free.len()
    }
}

impl Drop for Slabs {
    fn drop(&mut self) {
        if let Some(slab) = self.all.pop() {
            // If the thread is ending, the slab is freed with the closure.
            let _ = SPARE.try_with(|spare| spare.set(Some(slab)));
        }
    }
}

/// Reserves room that is about to be filled. Linux backs a large range in one call faster than a fault at a time.
pub(super) fn reserve_faulted<T>(list: &mut Vec<T>, additional: usize) {
    list.reserve(additional);
    #[cfg(all(target_os = "linux", not(miri)))]
    if let (room, bytes @ 65536..) = (list.spare_capacity_mut().as_mut_ptr().cast::<u8>(), additional * size_of::<T>())
    {
        let skipped = room.align_offset(4096);
        // SAFETY: the range is inside the allocation, and the advice changes no contents. It may fail harmlessly.
        unsafe { libc::madvise(room.add(skipped).cast(), bytes - skipped, libc::MADV_POPULATE_WRITE) };
    }
}
