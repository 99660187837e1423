//! A limit on how much a file may unpack to.
//!
//! An accessor with no buffer takes no room in its file, and any number of primitives may share one. So a kilobyte of JSON
//! can ask for more vertices than memory holds.

use std::cell::Cell;

/// How many elements a file may unpack to, beyond one for each byte of its buffers.
const SPARE_ELEMENTS: usize = 1 << 26;
/// An element takes about this much memory.
const BYTES_PER_ELEMENT: usize = 16;

pub struct Budget {
    limit: usize,
    spent: Cell<usize>,
}

impl Budget {
    pub fn for_buffers_of(bytes: usize) -> Self {
        Self { limit: SPARE_ELEMENTS.saturating_add(bytes), spent: Cell::new(0) }
    }

    pub fn remaining(&self) -> usize {
        self.limit - self.spent.get()
    }

    /// Fails if this many more could not be spent.
    pub fn check(&self, elements: usize) -> Result<(), String> {
        if elements <= self.remaining() {
            return Ok(());
        }
        Err(format!(
            "its accessors and instances unpack to more than {} elements, which is the limit for a file of its size",
            self.limit
        ))
    }

    /// Call it before unpacking this many vertices, normals, indices or the like.
    pub fn spend(&self, elements: usize) -> Result<(), String> {
        self.check(elements)?;
        self.spent.set(self.spent.get() + elements);
        Ok(())
    }

    /// The same, for data that is not counted in elements.
    pub fn spend_bytes(&self, bytes: usize) -> Result<(), String> {
        self.spend(bytes.div_ceil(BYTES_PER_ELEMENT))
    }
}
