//! Writing and reading a blob's bytes.
//!
//! The root value is at offset 0. A string or list is `offset: u32, len: u32`, and a pointer is `offset: u32`, counted
//! from the start of the blob. What they point to follows in the order in which a depth-first walk meets it.

use bytemuck::Pod;

/// A blob under construction. Whatever is not written stays zero, padding included.
pub struct Writer(Vec<u8>);

impl Writer {
    pub fn new(root_size: usize) -> Self {
        Self(vec![0; root_size])
    }

    /// Starts again, from a root with these bytes.
    pub fn reset(&mut self, root: &[u8]) {
        self.0.clear();
        self.0.extend_from_slice(root);
    }

    #[inline]
    pub fn put(&mut self, at: usize, bytes: &[u8]) {
        self.0[at..at + bytes.len()].copy_from_slice(bytes);
    }

    /// Makes room for one value, points the pointer at `at` to it, and returns its offset.
    pub fn pointer(&mut self, at: usize, size: usize, align: usize) -> usize {
        let start = self.0.len().next_multiple_of(align);
        self.0.resize(start + size.max(1), 0);
        // An offset that wraps belongs to a blob that `BlobData` refuses for its size.
        self.put(at, &(start as u32).to_le_bytes());
        start
    }

    /// Likewise for the list at `at`. Elements take at least a byte, so that a length is bounded by the blob's size.
    pub fn list(&mut self, at: usize, len: usize, size: usize, align: usize) -> usize {
        self.put(at + 4, &(len as u32).to_le_bytes());
        if len == 0 { 0 } else { self.pointer(at, len * size.max(1), align) }
    }

    pub fn string(&mut self, at: usize, bytes: &[u8]) {
        let start = self.list(at, bytes.len(), 1, 1);
        self.put(start, bytes);
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.0
    }

    pub fn finish(self) -> Vec<u8> {
        self.0
    }
}

/// A position in a blob. Reads out of bounds give zeroes; validation has ruled them out for a view of the right type.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    blob: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn root(blob: &'a [u8]) -> Self {
        Self { blob, at: 0 }
    }

    #[inline]
    pub fn position(self) -> usize {
        self.at
    }

    #[inline]
    pub fn offset(self, bytes: usize) -> Self {
        Self { at: self.at.wrapping_add(bytes), ..self }
    }

    #[inline]
    pub fn bytes(self, len: usize) -> &'a [u8] {
        self.blob.get(self.at..self.at.wrapping_add(len)).unwrap_or_default()
    }

    #[inline]
    pub fn read<T: Pod>(self) -> T {
        bytemuck::try_pod_read_unaligned(self.bytes(size_of::<T>())).unwrap_or(T::zeroed())
    }

    /// Follows the pointer here.
    #[inline]
    pub fn pointee(self) -> Self {
        Self { at: self.read::<u32>() as usize, ..self }
    }

    /// The first element and the length of the list here.
    #[inline]
    pub fn list(self) -> (Self, usize) {
        (self.pointee(), self.offset(4).read::<u32>() as usize)
    }

    /// The bytes of the string here.
    #[inline]
    pub fn string(self) -> &'a [u8] {
        let (start, len) = self.list();
        start.bytes(len)
    }
}
