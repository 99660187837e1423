//! Chunk memory, cut from 2 MiB slabs so that Linux can back each with one huge page.
//!
//! A page fault costs microseconds, and a million entities span thirty thousand small pages.
//!
//! Chunks lie a little more than 16 KiB apart. Otherwise the first rows of all of them would compete for the same few places in the
//! processor's caches.

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

use subscene_schema::image::CHUNK_BYTES;

use super::slab::{SLAB_BYTES, Slab};

const CACHE_LINE: usize = 64;

/// Hands out chunks to one world and its loading threads. Memory is reused, and freed when the pool is dropped.
#[derive(Default)]
pub struct Pool(Mutex<Slabs>);

#[derive(Default)]
struct Slabs {
    all: Vec<Slab>,
    /// By [`Spacing`].
    free: [Vec<NonNull<u8>>; 2],
    in_use: usize,
}

/// How a slab is cut.
#[derive(Clone, Copy)]
enum Spacing {
    Staggered,
    /// For components that are aligned to more than a cache line.
    Aligned,
}

impl Spacing {
    fn of(align: usize) -> Self {
        if align <= CACHE_LINE { Self::Staggered } else { Self::Aligned }
    }

    fn stride(self) -> usize {
        match self {
            Self::Staggered => CHUNK_BYTES + 3 * CACHE_LINE,
            Self::Aligned => CHUNK_BYTES,
        }
    }
}

// SAFETY: the pointers lead into plain allocations that this value owns.
unsafe impl Send for Slabs {}

thread_local! {
    /// A slab of the last world that this thread dropped. A bake makes thousands of small worlds in turn, and the system would
    /// clear a huge page for each.
    static SPARE: Cell<Option<Slab>> = const { Cell::new(None) };
}

impl Pool {
    fn lock(&self) -> MutexGuard<'_, Slabs> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An uninitialised chunk, aligned to `align`, that is the caller's until it is given back.
    pub(super) fn take(&self, align: usize) -> NonNull<u8> {
        let spacing = Spacing::of(align);
        let mut slabs = self.lock();
        slabs.in_use += 1;
        if let Some(chunk) = slabs.free[spacing as usize].pop() {
            return chunk;
        }
        // A small world may never need all of its first slab.
        let is_large = !slabs.all.is_empty();
        // Clearing a slab is half the cost of filling it, so each thread that runs out clears one of its own, at the same time.
        drop(slabs);
        let spare = SPARE.try_with(Cell::take).ok().flatten();
        let slab = spare.unwrap_or_else(if is_large { Slab::fresh } else { Slab::from_heap });
        if is_large {
            slab.populate();
        }
        let start = slab.start();
        let mut slabs = self.lock();
        slabs.all.push(slab);
        for index in (1..SLAB_BYTES / spacing.stride()).rev() {
            // SAFETY: the chunk is inside the slab.
            slabs.free[spacing as usize].push(unsafe { start.add(index * spacing.stride()) });
        }
        start
    }

    /// # Safety
    ///
    /// `chunk` came from this pool's `take` with the same `align`, and is not used again.
    pub(super) unsafe fn give_back(&self, chunk: NonNull<u8>, align: usize) {
        let mut slabs = self.lock();
        slabs.in_use -= 1;
        slabs.free[Spacing::of(align) as usize].push(chunk);
    }

    /// Makes the next chunks ascend in memory, as the prefetcher likes.
    pub(super) fn sort(&self) {
        for free in &mut self.lock().free {
            free.sort_unstable_by(|a, b| b.cmp(a));
        }
    }

    /// How many chunks are handed out.
    pub fn in_use(&self) -> usize {
        self.lock().in_use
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

/// Starts bringing a byte into the processor's cache. Any address will do.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
}
