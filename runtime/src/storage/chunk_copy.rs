//! [`ChunkCopy`]: a chunk's rows, outside any archetype.

use std::ptr::NonNull;
use std::sync::Arc;

use subscene_schema::Entity;
use subscene_schema::image::CHUNK_BYTES;

use super::{Archetype, Chunk, Column, ComponentInfo, Pool};
use crate::error::Error;

/// A column whose values are more than their bytes.
pub struct DeepColumn {
    info: Arc<ComponentInfo>,
    offset: usize,
    stride: usize,
}

impl Column {
    /// Whether copying its bytes would not do for a copy of its values.
    pub(super) fn is_deep(&self) -> bool {
        !self.is_uniform() && (self.info.needs_drop() || self.info.layout.is_none())
    }
}

/// What it takes to copy and drop the rows of one archetype.
pub struct RowShape {
    deep: Vec<DeepColumn>,
    align: usize,
}

impl RowShape {
    pub fn of(archetype: &Archetype) -> Arc<Self> {
        let mut deep = Vec::new();
        for column in archetype.columns.iter().filter(|column| column.is_deep()) {
            deep.push(DeepColumn { info: column.info.clone(), offset: column.offset, stride: column.stride });
        }
        Arc::new(Self { deep, align: archetype.align })
    }
}

pub struct ChunkCopy {
    data: NonNull<u8>,
    /// Where `data` is from. `None` if it is part of an image, which whoever holds this must keep.
    pool: Option<Arc<Pool>>,
    shape: Arc<RowShape>,
    /// How many deep values it owns, counted column by column. That is all of them, except while they are being cloned.
    owned: usize,
    len: usize,
    first: Entity,
    ids: Vec<Entity>,
}

// SAFETY: it owns its values, and every component is `Send`.
unsafe impl Send for ChunkCopy {}
// SAFETY: nothing is written through a shared reference, and every component is `Sync`.
unsafe impl Sync for ChunkCopy {}

impl ChunkCopy {
    /// # Safety
    ///
    /// The chunk has rows of this shape, which nothing writes meanwhile. If it is borrowed, its image outlasts every use of the copy.
    pub unsafe fn of(chunk: &Chunk, shape: &Arc<RowShape>, pool: &Arc<Pool>) -> Result<Self, Error> {
        // SAFETY: the caller's promise.
        unsafe { Self::view(chunk, shape).duplicate_unless(chunk.is_borrowed(), pool) }
    }

    /// One that owns nothing.
    fn view(chunk: &Chunk, shape: &Arc<RowShape>) -> Self {
        let data = NonNull::new(chunk.data()).expect("a chunk has memory");
        let ids = chunk.ids.clone();
        Self { data, pool: None, shape: shape.clone(), owned: 0, len: chunk.len(), first: chunk.first, ids }
    }

    /// Another, in memory from `pool`.
    pub fn duplicate(&self, pool: &Arc<Pool>) -> Result<Self, Error> {
        let view = Self { pool: None, shape: self.shape.clone(), owned: 0, ids: self.ids.clone(), ..*self };
        // SAFETY: the view is of our own rows, or of the image that our holder keeps.
        unsafe { view.duplicate_unless(self.pool.is_none(), pool) }
    }

    /// # Safety
    ///
    /// It owns nothing, and points to valid rows.
    unsafe fn duplicate_unless(mut self, is_image: bool, pool: &Arc<Pool>) -> Result<Self, Error> {
        if is_image {
            return Ok(self);
        }
        let shape = self.shape.clone();
        if let Some(column) = shape.deep.iter().find(|column| !column.info.can_clone()) {
            return Err(Error::NotCloneable(column.info.name.clone()));
        }
        let original = std::mem::replace(&mut self.data, pool.take(shape.align));
        self.pool = Some(pool.clone());
        // SAFETY: both are whole chunks, and the second is new.
        unsafe { original.copy_to_nonoverlapping(self.data, CHUNK_BYTES) };
        for column in &shape.deep {
            for row in 0..self.len {
                let offset = column.offset + row * column.stride;
                // SAFETY: the original is valid, and the copy's bytes there own nothing yet.
                unsafe { column.info.clone_value(original.as_ptr().add(offset), self.data.as_ptr().add(offset)) };
                self.owned += 1;
            }
        }
        Ok(self)
    }

    /// Takes a chunk's rows, and its memory, and leaves it with none.
    ///
    /// # Safety
    ///
    /// The chunk has rows of this shape, and memory from `pool` unless it is borrowed.
    pub unsafe fn take(chunk: &mut Chunk, shape: &Arc<RowShape>, pool: &Arc<Pool>) -> Self {
        let mut taken = Self::view(chunk, shape);
        if !chunk.is_borrowed() {
            taken.pool = Some(pool.clone());
            taken.owned = shape.deep.len() * taken.len;
        }
        chunk.len = 0;
        chunk.first = Entity::NULL;
        chunk.ids.clear();
        taken
    }

    /// The inverse of [`take`](Self::take), for a chunk that has no rows.
    pub fn give_to(mut self, chunk: &mut Chunk) {
        chunk.set_data(self.data, self.pool.take().is_none());
        self.owned = 0;
        chunk.len = self.len as u32;
        chunk.first = self.first;
        chunk.ids = std::mem::take(&mut self.ids);
    }

    /// Whether a chunk that nobody has come to or left still knows its entities in the same way.
    pub fn is_laid_out_like(&self, chunk: &Chunk) -> bool {
        self.first == chunk.first && self.len == chunk.len()
    }

    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        let run = if self.first.is_null() { 0 } else { self.len as u32 };
        let run = (0..run).map(|row| Entity::new(self.first.index() + row, self.first.version()));
        run.chain(self.ids.iter().copied())
    }

    pub fn data(&self) -> *const u8 {
        self.data.as_ptr()
    }
}

impl Drop for ChunkCopy {
    fn drop(&mut self) {
        for position in 0..self.owned {
            let column = &self.shape.deep[position / self.len];
            let offset = column.offset + position % self.len * column.stride;
            // SAFETY: it is one of the values that we own.
            unsafe { column.info.drop_value(self.data.as_ptr().add(offset)) };
        }
        if let Some(pool) = &self.pool {
            // SAFETY: it came from there, with this alignment.
            unsafe { pool.give_back(self.data, self.shape.align) };
        }
    }
}
