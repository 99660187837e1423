//! Comparing a chunk's values with those that were baked.

use std::sync::atomic::Ordering::Relaxed;

use subscene_schema::Kind;

use super::reflect::append_stored;
use super::{Location, Storage};

impl Storage {
    /// Calls `differs` with the position of each of `baked`'s values that is not the same as in the world, and the world's. They lie end to end, and are for
    /// the rows from `first` on, in the plain column at this position.
    pub fn compare_column(&self, first: Location, column: usize, baked: &[u8], mut differs: impl FnMut(usize, &[u8])) {
        let archetype = &self.rows.archetypes[first.archetype()];
        let column = &archetype.columns[column];
        let layout = column.info.layout.as_ref().filter(|_| column.kind == Kind::Plain).expect("the column is plain");
        if column.stride == 0 {
            return;
        }
        assert!(first.row() + baked.len().div_ceil(column.stride) <= archetype.chunks[first.chunk()].len());
        let start = archetype.value(first.chunk(), first.row(), column);
        if matches!(layout.data_slots(), [all] if all.len == column.stride) {
            // SAFETY: the chunk has these rows, which have no padding. Nothing writes while the storage is borrowed as a whole.
            let current = unsafe { std::slice::from_raw_parts(start, baked.len()) };
            // Most values are as they were, and one long comparison is quicker than several short ones.
            let stretches = current.chunks(8 * column.stride).zip(baked.chunks(8 * column.stride)).enumerate();
            for (stretch, (current, baked)) in stretches.filter(|(_, (current, baked))| current != baked) {
                let values = current.chunks(column.stride).zip(baked.chunks(column.stride)).enumerate();
                for (position, (current, _)) in values.filter(|(_, (current, baked))| current != baked) {
                    differs(8 * stretch + position, current);
                }
            }
            return;
        }
        let mut current = Vec::new();
        for (position, baked) in baked.chunks_exact(column.stride).enumerate() {
            current.clear();
            // SAFETY: likewise, the chunk has this row.
            unsafe { append_stored(Some(layout), start.add(position * column.stride), &mut current) };
            if current != baked {
                differs(position, &current);
            }
        }
    }

    /// Whether the enable bits of the chunk at `first` are these words.
    pub fn has_switches(&self, first: Location, baked: &[u64]) -> bool {
        let words = self.rows.archetypes[first.archetype()].disabled_words(first.chunk());
        words.iter().map(|word| word.load(Relaxed)).eq(baked.iter().copied())
    }
}
