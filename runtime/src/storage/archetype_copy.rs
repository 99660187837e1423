//! [`ArchetypeCopy`]: one archetype's part of a snapshot.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashTable;

use super::archetype::{Group, NONE};
use super::chunk_copy::{ChunkCopy, RowShape};
use super::mapping::Mappings;
use super::retiming::Retiming;
use super::value::Slots;
use super::{Archetype, Pool, SparseSet, Tick};
use crate::error::Error;

/// All that belongs to a chunk's position.
struct Place {
    /// `None` in a hole.
    rows: Option<Arc<ChunkCopy>>,
    group: u32,
    mapping: u32,
    open_at: u32,
    open_under: u32,
    arrived: Tick,
    reshaped: Tick,
}

const HOLE: Place =
    Place { rows: None, group: 0, mapping: NONE, open_at: NONE, open_under: 0, arrived: 0, reshaped: 0 };

pub struct ArchetypeCopy {
    /// Whatever has no later stamp is still as it is here.
    taken: Tick,
    shape: Arc<RowShape>,
    places: Vec<Place>,
    /// By chunk, then column.
    versions: Vec<Tick>,
    disabled: Vec<u64>,
    chunk_values: Vec<Slots>,
    holes: Vec<u32>,
    groups: Vec<Group>,
    groups_by_value: HashTable<u32>,
    spare_groups: Vec<u32>,
    len: usize,
    reshaped: Tick,
}

/// The chunks that a restore replaces whole, by position, each with its new rows.
pub type Replacements = Vec<(usize, Option<ChunkCopy>)>;

/// What a restore has taken out. Dropping it runs users' code, so that comes last.
#[derive(Default)]
pub struct Leavings {
    chunks: Vec<ChunkCopy>,
    groups: Vec<Vec<Group>>,
    pub(super) sparse: Vec<SparseSet>,
    pub(super) mappings: Mappings,
}

impl ArchetypeCopy {
    /// It shares the chunks that have not changed with an `earlier` copy.
    ///
    /// # Safety
    ///
    /// `earlier` is of the same archetype, and every later write to that has a stamp above `taken`. The caller keeps the world's
    /// images for as long as the copy.
    pub unsafe fn new(
        source: &Archetype,
        earlier: Option<&Self>,
        taken: Tick,
        pool: &Arc<Pool>,
    ) -> Result<Self, Error> {
        let mut copy = Self::empty(source, taken);
        copy.places.reserve(source.chunks.len());
        copy.versions.reserve(source.chunks.len() * source.columns.len());
        for (index, chunk) in source.chunks.iter().enumerate() {
            let unchanged = earlier.filter(|earlier| !source.any_written_since(index, earlier.taken));
            let rows = match unchanged.and_then(|earlier| earlier.same_rows(source, index)) {
                _ if chunk.len() == 0 => None,
                Some(rows) => Some(rows.clone()),
                // SAFETY: the archetype is borrowed, and the caller keeps the images.
                None => Some(Arc::new(unsafe { ChunkCopy::of(chunk, &copy.shape, pool) }?)),
            };
            let (open_at, open_under) = (chunk.open_at, chunk.open_under);
            let (group, mapping) = (chunk.group, chunk.mapping);
            copy.places.push(Place {
                rows,
                group,
                mapping,
                open_at,
                open_under,
                arrived: chunk.arrived,
                reshaped: chunk.reshaped,
            });
            copy.versions.extend(source.columns.iter().map(|column| source.version(index, column)));
        }
        for (column, values) in &source.chunk_values {
            let info = &source.columns[*column].info;
            let own = Slots::new(info, source.chunks.len());
            // SAFETY: both have room for a value for each chunk, and those are plain data.
            unsafe { values.start().copy_to_nonoverlapping(own.start(), info.size * source.chunks.len()) };
            copy.chunk_values.push(own);
        }
        copy.disabled = source.disabled.iter().map(|word| word.load(Relaxed)).collect();
        copy.holes = source.holes.clone();
        copy.groups = source.groups.clone();
        copy.groups_by_value = source.groups_by_value.clone();
        copy.spare_groups = source.spare_groups.clone();
        copy.len = source.len;
        copy.reshaped = source.reshaped;
        Ok(copy)
    }

    /// The archetype as it was when it was made.
    pub fn empty(source: &Archetype, taken: Tick) -> Self {
        Self {
            taken,
            shape: RowShape::of(source),
            places: Vec::new(),
            versions: Vec::new(),
            disabled: Vec::new(),
            chunk_values: Vec::new(),
            holes: Vec::new(),
            groups: if source.has_shared { Vec::new() } else { vec![Group::default()] },
            groups_by_value: HashTable::new(),
            spare_groups: Vec::new(),
            len: 0,
            reshaped: 0,
        }
    }

    /// Its copy of a chunk, if that still has the same entities.
    fn same_rows(&self, live: &Archetype, index: usize) -> Option<&Arc<ChunkCopy>> {
        let chunk = &live.chunks[index];
        let rows = self.places.get(index)?.rows.as_ref();
        rows.filter(|rows| !chunk.is_reshaped_since(self.taken) && rows.is_laid_out_like(chunk))
    }

    /// The half of a restore that runs users' code. It changes nothing.
    pub fn replacements(&self, live: &Archetype, pool: &Arc<Pool>) -> Result<Replacements, Error> {
        let deep: Vec<_> = live.columns.iter().filter(|column| column.is_deep()).collect();
        let mut all = Vec::new();
        for (index, chunk) in live.chunks.iter().enumerate() {
            let has_deep_change = deep.iter().any(|column| live.version(index, column) > self.taken);
            match &self.places.get(index).unwrap_or(&HOLE).rows {
                None if chunk.len() == 0 => {}
                None => all.push((index, None)),
                Some(_) if !has_deep_change && self.same_rows(live, index).is_some() => {}
                Some(rows) => all.push((index, Some(rows.duplicate(pool)?))),
            }
        }
        Ok(all)
    }

    /// # Safety
    ///
    /// `live` is the archetype that this is a copy of, and is as it was when `replacements` were made from `pool`, which is its
    /// world's. The caller puts back the entities' locations and the images before anything looks.
    pub unsafe fn restore(
        &self,
        live: &mut Archetype,
        replacements: Replacements,
        pool: &Arc<Pool>,
        retiming: &Retiming,
        leavings: &mut Leavings,
    ) {
        let mut replacements = replacements.into_iter().peekable();
        for index in 0..live.chunks.len() {
            let replacement = replacements.next_if(|(position, _)| *position == index);
            let is_replaced = replacement.is_some();
            if let Some((_, rows)) = replacement {
                let chunk = &mut live.chunks[index];
                if chunk.len() > 0 {
                    // SAFETY: the caller's promise.
                    leavings.chunks.push(unsafe { ChunkCopy::take(chunk, &self.shape, pool) });
                }
                if let Some(rows) = rows {
                    rows.give_to(chunk);
                }
                self.put_back_reshaped(live, index, retiming);
            } else {
                // SAFETY: `replacements` left it out, so it has the same entities, or none.
                unsafe { self.put_back_written_columns(live, index) };
            }
            let has_switched = self.put_back_switches(live, index);
            self.put_back_place(live, index, retiming, is_replaced || has_switched);
        }
        for ((column, values), own) in live.chunk_values.iter().zip(&self.chunk_values) {
            let size = live.columns[*column].info.size;
            // SAFETY: an archetype never has fewer chunks than it once had, and the values are plain data.
            unsafe { own.start().copy_to_nonoverlapping(values.start(), size * self.places.len()) };
        }
        // Observers know chunks by position, so later ones stay, as holes that are filled in the order that new ones would be.
        live.holes.clear();
        live.holes.extend((self.places.len() as u32..live.chunks.len() as u32).rev());
        live.holes.extend(&self.holes);
        leavings.groups.push(std::mem::replace(&mut live.groups, self.groups.clone()));
        live.groups_by_value.clone_from(&self.groups_by_value);
        live.spare_groups.clone_from(&self.spare_groups);
        live.len = self.len;
        // Any chunk's reshaping counts, also that of one that had become a hole before the snapshot.
        if live.reshaped > self.taken || retiming.is_unseen(self.reshaped) {
            live.reshaped = retiming.of(self.reshaped);
        }
    }

    /// # Safety
    ///
    /// The chunk has the entities that our copy of it has, and no deep column has been written.
    unsafe fn put_back_written_columns(&self, live: &Archetype, index: usize) {
        let chunk = &live.chunks[index];
        let Some(rows) = self.places.get(index).and_then(|place| place.rows.as_ref()) else { return };
        if chunk.is_borrowed() {
            return;
        }
        for column in live.columns.iter().filter(|column| live.version(index, column) > self.taken) {
            if column.stride > 0 {
                // SAFETY: both have these rows of this column, whose values are only bytes, and the chunk's memory is its own.
                unsafe {
                    let to = chunk.data().add(column.offset);
                    rows.data().add(column.offset).copy_to_nonoverlapping(to, column.stride * chunk.len());
                }
            }
        }
    }

    /// Returns whether any differed.
    fn put_back_switches(&self, live: &Archetype, index: usize) -> bool {
        let words = live.disabled_words(index);
        let mut has_switched = false;
        for (position, word) in (index * words.len()..).zip(words) {
            let bits = self.disabled.get(position).copied().unwrap_or(0);
            has_switched |= word.load(Relaxed) != bits;
            word.store(bits, Relaxed);
        }
        has_switched
    }

    fn put_back_place(&self, live: &mut Archetype, index: usize, retiming: &Retiming, is_all_new: bool) {
        let place = self.places.get(index).unwrap_or(&HOLE);
        let chunk = &mut live.chunks[index];
        chunk.group = place.group;
        chunk.mapping = place.mapping;
        chunk.open_at = place.open_at;
        chunk.open_under = place.open_under;
        if place.rows.is_none() {
            return;
        }
        if is_all_new || chunk.arrived > self.taken || retiming.is_unseen(place.arrived) {
            chunk.arrived = retiming.of(place.arrived);
            live.note_block_reshaped(index, retiming.latest());
        }
        if retiming.is_unseen(place.reshaped) {
            self.put_back_reshaped(live, index, retiming);
        }
        let versions = &self.versions[index * live.columns.len()..];
        for (column, &version) in live.columns.iter().zip(versions) {
            if is_all_new || live.version(index, column) > self.taken || retiming.is_unseen(version) {
                live.stamp(index, column, retiming.of(version));
            }
        }
    }

    fn put_back_reshaped(&self, live: &mut Archetype, index: usize, retiming: &Retiming) {
        live.chunks[index].reshaped = retiming.of(self.places.get(index).unwrap_or(&HOLE).reshaped);
        // A block's stamp must not be earlier than that of any of its chunks.
        live.note_block_reshaped(index, retiming.latest());
    }
}
