//! The memory that the pool cuts into chunks: 2 MiB, aligned to its size, which is what one huge page backs.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use memmap2::{MmapMut, MmapRaw};

pub const SLAB_BYTES: usize = 2 << 20;
const LAYOUT: Layout = match Layout::from_size_align(SLAB_BYTES, SLAB_BYTES) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};

pub struct Slab {
    start: NonNull<u8>,
    /// `None` if it is from the heap.
    mapping: Option<MmapRaw>,
}

impl Slab {
    pub fn from_heap() -> Self {
        // SAFETY: the layout is not empty.
        let start = NonNull::new(unsafe { alloc::alloc(LAYOUT) }).unwrap_or_else(|| alloc::handle_alloc_error(LAYOUT));
        Self { start, mapping: None }.in_a_huge_page()
    }

    /// Straight from Linux. Memory that the heap has used before keeps its small pages, and takes twice as long to fill.
    pub fn fresh() -> Self {
        // Before 6.7, Linux does not align a mapping for huge pages.
        if cfg!(all(target_os = "linux", not(miri)))
            && let Ok(mapping) = MmapMut::map_anon(SLAB_BYTES).map(MmapRaw::from)
            && let Some(start) = NonNull::new(mapping.as_mut_ptr())
            && start.addr().get().is_multiple_of(SLAB_BYTES)
        {
            return Self { start, mapping: Some(mapping) }.in_a_huge_page();
        }
        Self::from_heap()
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    fn in_a_huge_page(self) -> Self {
        #[cfg(all(target_os = "linux", not(miri)))]
        // SAFETY: the range is ours, and the advice changes no contents. Without huge pages it fails harmlessly.
        unsafe {
            libc::madvise(self.start.as_ptr().cast(), SLAB_BYTES, libc::MADV_HUGEPAGE);
        }
        self
    }

    /// Has the system supply all its pages now, which without huge pages is far quicker than a fault for each.
    pub fn populate(&self) {
        #[cfg(all(target_os = "linux", not(miri)))]
        // SAFETY: the range is ours, and the advice changes no contents. An old kernel refuses it harmlessly.
        unsafe {
            libc::madvise(self.start.as_ptr().cast(), SLAB_BYTES, libc::MADV_POPULATE_WRITE);
        }
    }
}

impl Drop for Slab {
    fn drop(&mut self) {
        if self.mapping.is_none() {
            // SAFETY: it was allocated with this layout, and whoever holds a chunk also holds the pool.
            unsafe { alloc::dealloc(self.start.as_ptr(), LAYOUT) };
        }
    }
}
