//! [`Buffer`]: a list that lives in its entity's chunk until it outgrows its inline capacity.
//!
//! ```text
//! len: u32 | heap_capacity: u32 | the inline elements, or a pointer when heap_capacity > 0
//! ```
//!
//! [`BufferShape`] does the same work for buffers whose element type is known only as a layout. The typed buffer is
//! built on it, so either may free what the other allocated.
#![allow(unsafe_code)]

use std::alloc;
use std::fmt;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};

use crate::{Abilities, Component, ComponentSpec, Layout, Plain};

/// The element type of a [`Buffer`]. Derive it with `#[derive(Component)]` and `#[component(buffer)]`.
///
/// # Safety
///
/// `Inline` must be `[Self; N]`, where `SPEC.kind` is a buffer of capacity `N`; `Self` must not be zero-sized; and
/// `layout` must always return the layout of `SPEC` and [`Plain::plain_type`].
pub unsafe trait BufferElement: Plain {
    /// The name and attributes of the buffer.
    const SPEC: ComponentSpec;
    #[doc(hidden)]
    type Inline: Copy;
    #[doc(hidden)]
    fn layout() -> &'static Layout;
    #[doc(hidden)]
    fn default_element() -> Option<Self>;
}

#[repr(C)]
struct Header {
    len: u32,
    /// Zero while the elements are inline.
    heap_capacity: u32,
}

#[repr(C)]
union Elements<I: Copy> {
    inline: MaybeUninit<I>,
    heap: *mut u8,
    /// Gives 32-bit targets the same layout.
    wide: Wide,
}

#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct Wide([u8; 8]);

/// A growable list of `T` that is a component. It dereferences to a slice.
#[repr(C)]
pub struct Buffer<T: BufferElement> {
    header: Header,
    elements: Elements<T::Inline>,
}

// SAFETY: a buffer owns its elements, which are `Send` and `Sync`.
unsafe impl<T: BufferElement> Send for Buffer<T> {}
// SAFETY: as above, and `&Buffer` allows no mutation.
unsafe impl<T: BufferElement> Sync for Buffer<T> {}

// SAFETY: the element's layout states the capacity, from which `BufferShape` derives exactly this struct's layout.
unsafe impl<T: BufferElement> Component for Buffer<T> {
    const SPEC: ComponentSpec = T::SPEC;

    fn layout() -> Option<&'static Layout> {
        Some(T::layout())
    }

    fn abilities() -> Abilities<Self> {
        // One default element, so that untyped code can learn the element's defaults.
        let default = || T::default_element().into_iter().collect();
        Abilities { clone: Some(Self::clone), default: Some(default), ..Abilities::default() }
    }
}

impl<T: BufferElement> Buffer<T> {
    const SHAPE: BufferShape =
        BufferShape::new(size_of::<T>(), align_of::<T>(), size_of::<T::Inline>() / size_of::<T>());

    /// An empty buffer.
    pub const fn new() -> Self {
        Self { header: Header { len: 0, heap_capacity: 0 }, elements: Elements { wide: Wide([0; 8]) } }
    }

    /// How many elements fit before the next allocation.
    pub fn capacity(&self) -> usize {
        Self::SHAPE.inline.max(self.header.heap_capacity as usize)
    }

    /// Appends an element.
    #[inline]
    pub fn push(&mut self, element: T) {
        self.extend_from_slice(&[element]);
    }

    /// Appends elements.
    #[inline]
    pub fn extend_from_slice(&mut self, elements: &[T]) {
        // SAFETY: `self` is a buffer of this shape, and the borrows keep `elements` outside it.
        unsafe { Self::SHAPE.append((&raw mut *self).cast(), elements.as_ptr().cast(), elements.len()) }
    }

    /// Removes the last element.
    pub fn pop(&mut self) -> Option<T> {
        let last = *self.last()?;
        self.header.len -= 1;
        Some(last)
    }

    /// Inserts an element before `index`. Panics if `index` is past the end.
    pub fn insert(&mut self, index: usize, element: T) {
        assert!(index <= self.len(), "cannot insert at {index} in a buffer of {}", self.len());
        self.push(element);
        self[index..].rotate_right(1);
    }

    /// Removes the element at `index`, keeping the order of the rest. Panics if there is none.
    pub fn remove(&mut self, index: usize) -> T {
        let element = self[index];
        self.copy_within(index + 1.., index);
        self.header.len -= 1;
        element
    }

    /// Keeps the elements that `keep` accepts.
    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        let mut kept = 0;
        for index in 0..self.len() {
            if keep(&self[index]) {
                self[kept] = self[index];
                kept += 1;
            }
        }
        self.truncate(kept);
    }

    /// Keeps the first `len` elements.
    pub fn truncate(&mut self, len: usize) {
        self.header.len = self.len().min(len) as u32;
    }

    /// Removes every element.
    pub fn clear(&mut self) {
        self.truncate(0);
    }
}

impl<T: BufferElement> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: `self` is a buffer of this shape, whose first `len` elements are initialised. Nothing is written.
        unsafe {
            let (elements, len) = Self::SHAPE.elements((&raw const *self).cast_mut().cast());
            std::slice::from_raw_parts(elements.cast(), len)
        }
    }
}

impl<T: BufferElement> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and the borrow is exclusive.
        unsafe {
            let (elements, len) = Self::SHAPE.elements((&raw mut *self).cast());
            std::slice::from_raw_parts_mut(elements.cast(), len)
        }
    }
}

impl<T: BufferElement> Drop for Buffer<T> {
    fn drop(&mut self) {
        // SAFETY: `self` is a buffer of this shape, and is not used again.
        unsafe { Self::SHAPE.free((&raw mut *self).cast()) }
    }
}

impl<T: BufferElement> Default for Buffer<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: BufferElement> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::new();
        copy.extend_from_slice(self);
        copy
    }
}

impl<T: BufferElement> Extend<T> for Buffer<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, elements: I) {
        for element in elements {
            self.push(element);
        }
    }
}

impl<T: BufferElement> FromIterator<T> for Buffer<T> {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        let mut buffer = Self::new();
        buffer.extend(elements);
        buffer
    }
}

impl<T: BufferElement + PartialEq> PartialEq for Buffer<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: BufferElement + fmt::Debug> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

/// The geometry of a buffer, for code that has no element type.
///
/// Each unsafe method needs `buffer` to point to a valid buffer of this shape that the caller may read, and write
/// unless the method only reads. All zeroes is a valid, empty buffer.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct BufferShape {
    element_size: usize,
    element_align: usize,
    inline: usize,
}

#[allow(clippy::missing_safety_doc, reason = "stated once, on the type")]
impl BufferShape {
    pub(crate) const fn new(element_size: usize, element_align: usize, inline: usize) -> Self {
        Self { element_size, element_align, inline }
    }

    pub const fn inline_capacity(self) -> usize {
        self.inline
    }

    /// Also the offset of the inline elements.
    #[inline]
    pub const fn align(self) -> usize {
        if self.element_align > 8 { self.element_align } else { 8 }
    }

    pub fn size(self) -> usize {
        let size = self.element_size.saturating_mul(self.inline).max(8).saturating_add(self.align());
        size.checked_next_multiple_of(self.align()).unwrap_or(usize::MAX)
    }

    fn heap_layout(self, capacity: u32) -> alloc::Layout {
        let size = self.element_size.checked_mul(capacity as usize);
        size.and_then(|size| alloc::Layout::from_size_align(size, self.element_align).ok())
            .expect("a buffer outgrew the address space")
    }

    /// The first element, and how many there are. Only reads.
    #[inline]
    pub unsafe fn elements(self, buffer: *mut u8) -> (*mut u8, usize) {
        // SAFETY: a valid buffer starts with its header, and holds a pointer exactly when it has a heap capacity.
        unsafe {
            let header = buffer.cast::<Header>().read();
            let inline = buffer.add(self.align());
            (if header.heap_capacity == 0 { inline } else { inline.cast::<*mut u8>().read() }, header.len as usize)
        }
    }

    /// Appends `count` valid elements from `source`, which lies outside the buffer.
    #[inline]
    pub unsafe fn append(self, buffer: *mut u8, source: *const u8, count: usize) {
        // SAFETY: after `grow` there is room for `len` elements, wherever they then are.
        unsafe {
            let header = buffer.cast::<Header>();
            let len = u32::try_from(count).ok().and_then(|count| count.checked_add((*header).len));
            let len = len.expect("a buffer holds at most u32::MAX elements");
            if len as usize > self.inline.max((*header).heap_capacity as usize) {
                self.grow(buffer, len.max((*header).len.saturating_mul(2)));
            }
            let (elements, old_len) = self.elements(buffer);
            source.copy_to_nonoverlapping(elements.add(old_len * self.element_size), count * self.element_size);
            (*header).len = len;
        }
    }

    #[cold]
    unsafe fn grow(self, buffer: *mut u8, capacity: u32) {
        let layout = self.heap_layout(capacity);
        // SAFETY: elements are never empty and `capacity` exceeds the length, so the allocation is not empty and
        // holds them all. They are copied out before the pointer overwrites the inline ones.
        unsafe {
            let heap = alloc::alloc(layout);
            if heap.is_null() {
                alloc::handle_alloc_error(layout);
            }
            let (elements, len) = self.elements(buffer);
            elements.copy_to_nonoverlapping(heap, len * self.element_size);
            self.free(buffer);
            buffer.add(self.align()).cast::<*mut u8>().write(heap);
            buffer.cast::<Header>().write(Header { len: len as u32, heap_capacity: capacity });
        }
    }

    /// Makes `buffer` empty without freeing anything. It need only be writable, not valid.
    #[inline]
    pub unsafe fn initialize(self, buffer: *mut u8) {
        // SAFETY: the header is the first thing in a buffer.
        unsafe { buffer.cast::<Header>().write(Header { len: 0, heap_capacity: 0 }) }
    }

    /// Frees the heap elements, if any, and leaves the buffer empty.
    #[inline]
    pub unsafe fn free(self, buffer: *mut u8) {
        // SAFETY: `grow` allocated the elements with this same layout.
        unsafe {
            let capacity = (*buffer.cast::<Header>()).heap_capacity;
            if capacity > 0 {
                alloc::dealloc(self.elements(buffer).0, self.heap_layout(capacity));
            }
            self.initialize(buffer);
        }
    }
}
