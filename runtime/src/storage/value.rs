//! Heap memory for component values whose type is erased.

use std::alloc::{self, Layout};
use std::ptr::NonNull;
use std::sync::Arc;

use super::ComponentInfo;

/// Growable room for values. It frees its memory, and never drops what is in it.
pub struct Slots {
    data: NonNull<u8>,
    item: Layout,
    capacity: usize,
}

// SAFETY: it is only memory, and every component is `Send`.
unsafe impl Send for Slots {}
// SAFETY: likewise, and every component is `Sync`.
unsafe impl Sync for Slots {}

impl Slots {
    pub fn new(info: &ComponentInfo, capacity: usize) -> Self {
        let item = Layout::from_size_align(info.size, info.align).expect("a component's extent was checked");
        let mut slots = Self { data: item.dangling_ptr(), item, capacity: 0 };
        slots.reserve(capacity);
        slots
    }

    fn layout(&self, capacity: usize) -> Layout {
        let size = self.item.size().checked_mul(capacity);
        size.and_then(|size| Layout::from_size_align(size, self.item.align()).ok()).expect("capacity overflow")
    }

    /// Makes room for `capacity` values, which may move those already there.
    pub fn reserve(&mut self, capacity: usize) {
        if capacity <= self.capacity || self.item.size() == 0 {
            return;
        }
        let capacity = capacity.max(self.capacity * 2);
        let old = self.layout(self.capacity);
        let new = self.layout(capacity);
        // SAFETY: `new` is not empty, and `data` was allocated with `old` unless that is.
        let data = unsafe {
            if old.size() == 0 { alloc::alloc(new) } else { alloc::realloc(self.data.as_ptr(), old, new.size()) }
        };
        self.data = NonNull::new(data).unwrap_or_else(|| alloc::handle_alloc_error(new));
        self.capacity = capacity;
    }

    /// Where the values start, even if there is room for none.
    pub fn start(&self) -> *mut u8 {
        self.data.as_ptr()
    }

    #[inline]
    pub fn at(&self, index: usize) -> *mut u8 {
        debug_assert!(index < self.capacity || self.item.size() == 0, "slot {index} of {}", self.capacity);
        self.data.as_ptr().wrapping_add(index * self.item.size())
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        if self.capacity > 0 {
            // SAFETY: `reserve` allocated it with this layout.
            unsafe { alloc::dealloc(self.data.as_ptr(), self.layout(self.capacity)) }
        }
    }
}

/// One owned value.
pub struct Value {
    slot: Slots,
    pub info: Arc<ComponentInfo>,
    /// Cleared once the value has been moved out.
    owned: bool,
}

impl Value {
    /// # Safety
    ///
    /// `write` leaves a valid value of `info` at the pointer.
    pub unsafe fn new(info: &Arc<ComponentInfo>, write: impl FnOnce(*mut u8)) -> Self {
        let slot = Slots::new(info, 1);
        write(slot.at(0));
        Self { slot, info: info.clone(), owned: true }
    }

    /// # Safety
    ///
    /// `from` is a valid value of `info`, which the caller gives up.
    pub unsafe fn take(info: &Arc<ComponentInfo>, from: *const u8) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::new(info, |to| from.copy_to_nonoverlapping(to, info.size)) }
    }

    /// # Safety
    ///
    /// `from` is a valid value of `info`.
    pub unsafe fn clone_of(info: &Arc<ComponentInfo>, from: *const u8) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::new(info, |to| info.clone_value(from, to)) }
    }

    #[inline]
    pub fn pointer(&self) -> *mut u8 {
        self.slot.at(0)
    }

    /// The pointer, for a caller that takes over the value. The memory lasts as long as `self`.
    pub fn give_up(&mut self) -> *mut u8 {
        self.owned = false;
        self.pointer()
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        if self.owned {
            // SAFETY: it is valid and ours.
            unsafe { self.info.drop_value(self.pointer()) }
        }
    }
}

/// Copies one value. Most are a few words, for which a call to `memcpy` costs more than the copy.
///
/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
pub unsafe fn copy_value(from: *const u8, to: *mut u8, size: usize) {
    /// The first and last `N` bytes, which cover any size from `N` to twice that.
    #[inline(always)]
    unsafe fn ends<const N: usize>(from: *const u8, to: *mut u8, size: usize) {
        // SAFETY: `N <= size`.
        unsafe {
            from.copy_to_nonoverlapping(to, N);
            from.add(size - N).copy_to_nonoverlapping(to.add(size - N), N);
        }
    }
    // SAFETY: the caller's promise, and each arm's `N` is at most `size`.
    unsafe {
        match size {
            8..=16 => ends::<8>(from, to, size),
            17..=32 => ends::<16>(from, to, size),
            4..8 => ends::<4>(from, to, size),
            33..=64 => ends::<32>(from, to, size),
            _ => from.copy_to_nonoverlapping(to, size),
        }
    }
}
