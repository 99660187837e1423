//! Finding a chunk with room for one more entity, in constant time.
//!
//! Each group lists its *open* chunks: those of the pool that are neither empty nor full. A chunk that keeps its image is never open,
//! as a newcomer would keep the image after an unload.
//!
//! A newcomer must also agree with a chunk's chunk values, so where there are any, the lists are by a hash of those. A system may
//! write a chunk value at any time, which leaves the chunk in the wrong list until a search comes across it there.

use super::Archetype;
use super::archetype::NONE;
use super::value::Value;

fn mix(hash: u32, next: u64) -> u32 {
    hash.rotate_left(7) ^ next as u32
}

impl Archetype {
    /// Lists or unlists a chunk as open, according to whether it is.
    #[inline]
    pub(super) fn update_open(&mut self, index: usize) {
        let chunk = &self.chunks[index];
        let is_open = chunk.len > 0 && chunk.len() < self.capacity && !chunk.is_mapped();
        match (is_open, chunk.open_at != NONE) {
            (true, false) => self.list(index),
            (false, true) => self.unlist(index),
            _ => {}
        }
    }

    /// The list that a chunk is in, if it is open.
    pub(super) fn open_list(&self, index: usize) -> &[u32] {
        let chunk = &self.chunks[index];
        let group = &self.groups[chunk.group as usize];
        group.open_by_values.get(&chunk.open_under).unwrap_or(&group.open)
    }

    fn open_list_mut(&mut self, index: usize) -> &mut Vec<u32> {
        let chunk = &self.chunks[index];
        let group = &mut self.groups[chunk.group as usize];
        if self.chunk_values.is_empty() {
            &mut group.open
        } else {
            group.open_by_values.entry(chunk.open_under).or_default()
        }
    }

    fn list(&mut self, index: usize) {
        self.chunks[index].open_under = self.hash_of_values(index);
        let list = self.open_list_mut(index);
        list.push(index as u32);
        self.chunks[index].open_at = list.len() as u32 - 1;
    }

    fn unlist(&mut self, index: usize) {
        let position = std::mem::replace(&mut self.chunks[index].open_at, NONE);
        let list = self.open_list_mut(index);
        list.swap_remove(position as usize);
        if let Some(&moved) = list.get(position as usize) {
            self.chunks[moved as usize].open_at = position;
        } else if list.is_empty() && !self.chunk_values.is_empty() {
            let chunk = &self.chunks[index];
            self.groups[chunk.group as usize].open_by_values.remove(&chunk.open_under);
        }
    }

    /// Only for a chunk that has rows.
    fn hash_of_values(&self, index: usize) -> u32 {
        let mut hash = 0;
        for (column, stored) in &self.chunk_values {
            // SAFETY: a chunk's values are written before it is given a row.
            hash = mix(hash, unsafe { self.columns[*column].info.hash(stored.at(index)) });
        }
        hash
    }

    /// An open chunk of this group that has these chunk values.
    ///
    /// # Safety
    ///
    /// `values` has one value of each of the archetype's chunk components, in order.
    #[inline(always)]
    pub(super) unsafe fn find_open(&mut self, group: u32, values: &[Value]) -> Option<usize> {
        if self.chunk_values.is_empty() {
            return self.groups[group as usize].open.last().map(|index| *index as usize);
        }
        // SAFETY: the caller's promise.
        unsafe { self.find_open_by_values(group, values) }
    }

    /// # Safety
    ///
    /// As for [`find_open`](Self::find_open).
    unsafe fn find_open_by_values(&mut self, group: u32, values: &[Value]) -> Option<usize> {
        // SAFETY: a `Value` is valid.
        let hash = values.iter().fold(0, |hash, value| mix(hash, unsafe { value.info.hash(value.pointer()) }));
        let mut unsearched = self.groups[group as usize].open_by_values.get(&hash)?.len();
        while unsearched > 0 {
            unsearched -= 1;
            let index = self.groups[group as usize].open_by_values[&hash][unsearched] as usize;
            let mut pairs = values.iter().zip(&self.chunk_values);
            // SAFETY: an open chunk has valid chunk values, and the caller's are of the same components.
            if pairs.all(|(value, (_, stored))| unsafe { value.info.equal(value.pointer(), stored.at(index)) }) {
                return Some(index);
            }
            if self.hash_of_values(index) != hash {
                self.unlist(index);
                self.list(index);
            }
        }
        None
    }
}
