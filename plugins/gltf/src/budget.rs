//! A limit on how much a file may unpack to.
//!
//! An accessor with no buffer takes no room in its file, and any number of primitives may share one. So a kilobyte of JSON
//! can ask for more vertices than memory holds.

use std::cell::Cell;

/// How many elements a file may unpack to, beyond one for each byte of its buffers.
const SPARE_ELEMENTS: usize = 1 << 25;

pub struct Budget {
    limit: usize,
    spent: Cell<usize>,
}

impl Budget {
    pub fn for_buffers_of(bytes: usize) -> Self {
        Self { limit: SPARE_ELEMENTS.saturating_add(bytes), spent: Cell::new(0) }
    }

    /// Call it before unpacking this many vertices, normals, indices or the like.
    pub fn spend(&self, elements: usize) -> Result<(), String> {
        self.spent.set(self.spent.get().saturating_add(elements));
        if self.spent.get() <= self.limit {
            return Ok(());
        }
        Err(format!(
            "its accessors and instances unpack to more than {} elements, which is the limit for a file of its size",
            self.limit
        ))
    }
}
