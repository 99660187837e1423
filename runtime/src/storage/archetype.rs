//! An archetype: the chunks of all entities with one set of components.
//!
//! A chunk's 16 KiB hold only columns, so a loaded one needs no write. Everything else sits beside the chunks in flat
//! arrays, indexed by the chunk's position. That position never changes: an emptied chunk leaves a hole for the next.
//! Chunks with the same shared values form a [`Group`].
//!
//! Changes are noted for each chunk, and again for each *block* of chunks, so that looking for a few need not visit them all.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hashbrown::HashTable;
use smallvec::SmallVec;
use subscene_schema::Kind;
use subscene_schema::image::Columns;

use super::pool::{prefetch, reserve_faulted};
use super::value::{Slots, Value};
use super::{Chunk, ComponentId, ComponentInfo, Location, Registry, Tick};
use crate::error::Error;

pub(super) const NONE: u32 = u32::MAX;
/// How many chunks a block has.
pub const BLOCK_CHUNKS: usize = 64;

/// One component of an archetype.
pub struct Column {
    pub id: ComponentId,
    pub info: Arc<ComponentInfo>,
    pub kind: Kind,
    /// Where it starts in a chunk; for a shared or chunk component, its position among those.
    pub offset: usize,
    /// Bytes from one row to the next: 0 for tags, shared and chunk components.
    pub stride: usize,
    /// Its position among the columns.
    position: usize,
    /// Its position among the enableable columns.
    pub switch: Option<usize>,
}

/// The little of a [`Column`] that a query needs for each chunk.
#[derive(Clone, Copy)]
pub struct Place {
    pub offset: u32,
    /// `NONE` if the archetype lacks the component.
    position: u32,
}

pub(super) type SharedValues = SmallVec<[Arc<Value>; 2]>;

#[derive(Clone, Default)]
pub(super) struct Group {
    /// One for each shared column.
    pub shared: SharedValues,
    hash: u64,
    /// Chunks with room, in an archetype with no chunk component.
    pub open: Vec<u32>,
    /// In any other: by the hash of their chunk values.
    pub open_by_values: foldhash::HashMap<u32, Vec<u32>>,
    pub chunks: u32,
}

#[doc(hidden)]
// What a query reads comes first, to share cache lines.
#[repr(C)]
pub struct Archetype {
    pub(crate) chunks: Vec<Chunk>,
    /// By component id.
    places: Box<[Place]>,
    /// When each column was last borrowed mutably. It has a row of them for a block, and then one for each of that block's chunks.
    versions: Vec<AtomicU64>,
    /// In order of name, as in an image.
    pub(crate) columns: Box<[Column]>,
    pub(crate) capacity: usize,
    /// The greatest alignment of any component, which its chunks have.
    pub(crate) align: usize,
    pub(super) holes: Vec<u32>,
    pub(super) groups: Vec<Group>,
    pub(super) groups_by_value: HashTable<u32>,
    pub(super) spare_groups: Vec<u32>,
    /// By chunk, then enableable column, then row: set bits are switched off. Rows past `len` are clear.
    pub(super) disabled: Vec<AtomicU64>,
    pub(super) switches: usize,
    /// For each chunk component, its column and its value by chunk.
    pub(super) chunk_values: Vec<(usize, Slots)>,
    /// The offset and stride of each column that has bytes in the chunk, and whether they need dropping.
    pub(super) data_columns: Box<[(usize, usize, bool)]>,
    pub(super) has_shared: bool,
    pub(crate) has_cleanup: bool,
    pub(super) needs_drop: bool,
    pub(crate) len: usize,
    /// When an entity last came or went.
    pub(crate) reshaped: Tick,
    /// The same for each block.
    blocks_reshaped: Vec<Tick>,
}

impl Archetype {
    /// `ids` are distinct, in order of name, and not sparse.
    pub(super) fn new(ids: &[ComponentId], registry: &Registry) -> Result<Self, Error> {
        let infos = || ids.iter().map(|id| registry.info(*id));
        let stride = |info: &ComponentInfo| if matches!(info.kind, Kind::Shared | Kind::Chunk) { 0 } else { info.size };
        let Some(fit) = Columns::fit(&infos().map(|info| (stride(info), info.align)).collect::<Vec<_>>()) else {
            let sizes: Vec<_> = infos().map(|info| format!("{} ({} bytes)", info.short_name(), info.size)).collect();
            return Err(Error::TooLarge(sizes.join(", ")));
        };
        let absent = Place { offset: 0, position: NONE };
        let mut places = vec![absent; ids.iter().map(|id| id.index() + 1).max().unwrap_or(0)];
        let mut columns = Vec::new();
        let mut chunk_values = Vec::new();
        let mut shared = 0..;
        let mut switches = 0..;
        for (position, (&id, info)) in ids.iter().zip(infos()).enumerate() {
            let offset = match info.kind {
                Kind::Shared => shared.next().unwrap_or_default(),
                Kind::Chunk => {
                    chunk_values.push((position, Slots::new(info, 0)));
                    chunk_values.len() - 1
                }
                _ => fit.offsets[position],
            };
            places[id.index()] = Place { offset: offset as u32, position: position as u32 };
            let switch = if info.enableable { switches.next() } else { None };
            columns.push(Column {
                id,
                info: info.clone(),
                kind: info.kind,
                offset,
                stride: stride(info),
                position,
                switch,
            });
        }
        let with_data = columns.iter().filter(|column| column.stride > 0);
        Ok(Self {
            data_columns: with_data.map(|column| (column.offset, column.stride, column.info.needs_drop())).collect(),
            has_shared: shared.start > 0,
            has_cleanup: infos().any(|info| info.cleanup),
            needs_drop: columns.iter().any(Column::drops_rows),
            align: infos().map(|info| info.align).fold(1, usize::max),
            columns: columns.into(),
            places: places.into(),
            capacity: fit.capacity,
            chunks: Vec::new(),
            holes: Vec::new(),
            groups: if shared.start > 0 { Vec::new() } else { vec![Group::default()] },
            groups_by_value: HashTable::new(),
            spare_groups: Vec::new(),
            versions: Vec::new(),
            disabled: Vec::new(),
            switches: switches.start,
            chunk_values,
            len: 0,
            reshaped: 0,
            blocks_reshaped: Vec::new(),
        })
    }

    #[inline]
    pub(crate) fn column(&self, id: ComponentId) -> Option<&Column> {
        self.columns.get(self.places.get(id.index())?.position as usize)
    }

    #[inline]
    pub(crate) fn has(&self, id: ComponentId) -> bool {
        self.places.get(id.index()).is_some_and(|place| place.position != NONE)
    }

    /// # Safety
    ///
    /// The archetype has this component.
    #[inline(always)]
    pub(crate) unsafe fn place(&self, id: ComponentId) -> Place {
        debug_assert!(self.has(id), "a query reads a column that is not there");
        // SAFETY: the table reaches to the highest id that the archetype has.
        *unsafe { self.places.get_unchecked(id.index()) }
    }

    /// A pointer to the value that a row sees: its own, its group's or its chunk's. A row's own may be written only if the chunk is
    /// not borrowed.
    #[inline]
    pub(crate) fn value(&self, chunk: usize, row: usize, column: &Column) -> *mut u8 {
        debug_assert!(row < self.capacity, "row {row} of {}", column.info.name);
        match column.kind {
            Kind::Shared | Kind::Chunk => self.uniform_value(column.kind, chunk, column.offset),
            _ => self.chunks[chunk].data().wrapping_add(column.offset + row * column.stride),
        }
    }

    /// The value of the shared or chunk component whose column has this offset.
    #[inline(always)]
    pub(crate) fn uniform_value(&self, kind: Kind, chunk: usize, offset: usize) -> *mut u8 {
        match kind {
            Kind::Shared => self.groups[self.chunks[chunk].group as usize].shared[offset].pointer(),
            _ => self.chunk_values[offset].1.at(chunk),
        }
    }

    /// Where a chunk's row of `versions` starts.
    #[inline(always)]
    fn chunk_versions(&self, chunk: usize) -> usize {
        (chunk + chunk / BLOCK_CHUNKS + 1) * self.columns.len()
    }

    /// Where that of its block does.
    #[inline(always)]
    fn block_versions(&self, chunk: usize) -> usize {
        chunk / BLOCK_CHUNKS * (BLOCK_CHUNKS + 1) * self.columns.len()
    }

    #[inline]
    pub(crate) fn stamp(&self, chunk: usize, column: &Column, tick: Tick) {
        assert!(chunk < self.chunks.len() && column.position < self.columns.len());
        // SAFETY: the assertion.
        unsafe { self.stamp_place(chunk, Place { offset: 0, position: column.position as u32 }, tick) }
    }

    /// # Safety
    ///
    /// The archetype has this chunk and this place.
    #[inline(always)]
    pub(crate) unsafe fn stamp_place(&self, chunk: usize, place: Place, tick: Tick) {
        // SAFETY: `add_chunk` makes both rows, and the rest is the caller's promise.
        let [own, block] = [self.chunk_versions(chunk), self.block_versions(chunk)]
            .map(|row| unsafe { self.versions.get_unchecked(row + place.position as usize) });
        own.store(tick, Relaxed);
        // Threads that write one column at once belong to one system, and so have one tick. Looking first keeps them from
        // fighting over the cache line.
        if block.load(Relaxed) < tick {
            block.store(tick, Relaxed);
        }
    }

    /// Starts fetching all that filling a row with its chunk's last one will touch, so that the waits overlap.
    #[inline(always)]
    pub(super) fn prefetch_removal(&self, at: Location) {
        let chunk = &self.chunks[at.chunk()];
        let data = chunk.data();
        let last = chunk.len() - 1;
        prefetch(chunk.ids.as_ptr().wrapping_add(last));
        prefetch(chunk.ids.as_ptr().wrapping_add(at.row()));
        for &(offset, stride, _) in &self.data_columns {
            prefetch(data.wrapping_add(offset + last * stride));
            prefetch(data.wrapping_add(offset + at.row() * stride));
        }
    }

    /// Starts fetching what a query reads before it can reach the first chunk's rows.
    #[inline(always)]
    pub(crate) fn prefetch_tables(&self) {
        prefetch(self.chunks.as_ptr());
        prefetch(self.places.as_ptr());
        prefetch(self.versions.as_ptr());
        prefetch(self.versions.as_ptr().wrapping_add(self.columns.len()));
    }

    /// Notes that an entity has come to a chunk, or left it.
    #[inline(always)]
    pub(super) fn note_reshaped(&mut self, chunk: usize, tick: Tick) {
        if self.chunks[chunk].reshaped != tick {
            self.chunks[chunk].reshaped = tick;
            self.note_block_reshaped(chunk, tick);
        }
    }

    /// Makes whoever looks for changes visit a chunk's block.
    #[inline(always)]
    pub(super) fn note_block_reshaped(&mut self, chunk: usize, tick: Tick) {
        self.blocks_reshaped[chunk / BLOCK_CHUNKS] = tick;
        self.reshaped = tick;
    }

    /// Whether any chunk in the same block as this one has been reshaped.
    #[inline]
    pub(crate) fn block_reshaped_since(&self, chunk: usize, tick: Tick) -> bool {
        self.blocks_reshaped[chunk / BLOCK_CHUNKS] > tick
    }

    /// Whether any chunk in the same block as this one has been reshaped, or has changed.
    #[inline]
    pub(crate) fn block_touched_since(&self, chunk: usize, column: &Column, tick: Tick) -> bool {
        self.block_reshaped_since(chunk, tick)
            || self.versions[self.block_versions(chunk) + column.position].load(Relaxed) > tick
    }

    #[inline]
    pub(crate) fn changed_since(&self, chunk: usize, column: &Column, tick: Tick) -> bool {
        self.chunks[chunk].arrived > tick || self.version(chunk, column) > tick
    }

    /// When a column was last borrowed mutably.
    #[inline]
    pub(crate) fn version(&self, chunk: usize, column: &Column) -> Tick {
        self.versions[self.chunk_versions(chunk) + column.position].load(Relaxed)
    }

    /// Whether any of a chunk's columns has been borrowed mutably.
    #[inline]
    pub(super) fn any_written_since(&self, chunk: usize, tick: Tick) -> bool {
        self.versions[self.chunk_versions(chunk)..][..self.columns.len()]
            .iter()
            .any(|version| version.load(Relaxed) > tick)
    }

    /// A chunk's enable bits, for all its enableable columns.
    #[inline]
    pub(super) fn disabled_words(&self, chunk: usize) -> &[AtomicU64] {
        let words = self.switches * self.capacity.div_ceil(64);
        &self.disabled[chunk * words..][..words]
    }

    /// The switched-off rows among the 64 from `word * 64`.
    #[inline]
    pub(crate) fn disabled(&self, chunk: usize, switch: usize, word: usize) -> &AtomicU64 {
        &self.disabled_words(chunk)[switch * self.capacity.div_ceil(64) + word]
    }

    #[inline]
    pub(crate) fn is_enabled(&self, chunk: usize, row: usize, switch: usize) -> bool {
        self.disabled(chunk, switch, row / 64).load(Relaxed) >> (row % 64) & 1 == 0
    }

    #[inline]
    pub(crate) fn set_enabled(&self, chunk: usize, row: usize, switch: usize, enabled: bool) {
        if self.is_enabled(chunk, row, switch) != enabled {
            let word = self.disabled(chunk, switch, row / 64);
            let bit = 1 << (row % 64);
            if enabled {
                word.fetch_and(!bit, Relaxed)
            } else {
                word.fetch_or(bit, Relaxed)
            };
        }
    }

    /// The group with these values, one for each shared column. Equal values that are already here win.
    pub(super) fn group_for(&mut self, shared: &SharedValues) -> u32 {
        if !self.has_shared {
            return 0;
        }
        // SAFETY: a `Value` is valid, and values in the same position are of the same component.
        let equal = |(a, b): (&Arc<Value>, &Arc<Value>)| unsafe { a.info.equal(a.pointer(), b.pointer()) };
        // SAFETY: a `Value` is valid.
        let hash =
            shared.iter().fold(0u64, |hash, value| hash.rotate_left(7) ^ unsafe { value.info.hash(value.pointer()) });
        let groups = &mut self.groups;
        if let Some(group) =
            self.groups_by_value.find(hash, |at| groups[*at as usize].shared.iter().zip(shared).all(equal))
        {
            return *group;
        }
        let group = self.spare_groups.pop().unwrap_or_else(|| {
            groups.push(Group::default());
            groups.len() as u32 - 1
        });
        groups[group as usize] = Group { shared: shared.clone(), hash, ..Group::default() };
        self.groups_by_value.insert_unique(hash, group, |at| groups[*at as usize].hash);
        group
    }

    pub(super) fn reserve_chunks(&mut self, count: usize) {
        let count = count.saturating_sub(self.holes.len());
        reserve_faulted(&mut self.chunks, count);
        reserve_faulted(&mut self.versions, (count + count / BLOCK_CHUNKS + 1) * self.columns.len());
    }

    /// Adds an empty chunk, whose chunk values the caller must write before giving it a row.
    #[inline]
    pub(super) fn add_chunk(&mut self, data: NonNull<u8>, mapping: u32, group: u32) -> usize {
        self.groups[group as usize].chunks += 1;
        let mut chunk = Chunk::new(data, mapping, group);
        if let Some(hole) = self.holes.pop() {
            chunk.ids = std::mem::take(&mut self.chunks[hole as usize].ids);
            self.chunks[hole as usize] = chunk;
            return hole as usize;
        }
        assert!(self.chunks.len() < Location::MAX_CHUNKS, "an archetype holds at most 64 GiB");
        self.chunks.push(chunk);
        let count = self.chunks.len();
        self.versions.resize_with(self.chunk_versions(count - 1) + self.columns.len(), AtomicU64::default);
        self.blocks_reshaped.resize(count.div_ceil(BLOCK_CHUNKS), 0);
        self.disabled.resize_with(count * self.switches * self.capacity.div_ceil(64), AtomicU64::default);
        for (_, values) in self.chunk_values.iter_mut() {
            values.reserve(count);
        }
        count - 1
    }

    /// Makes a hole of an empty chunk. Returns the shared values that nothing uses now, to be dropped last.
    pub(super) fn remove_chunk(&mut self, index: usize) -> SharedValues {
        self.holes.push(index as u32);
        let at = self.chunks[index].group;
        let group = &mut self.groups[at as usize];
        group.chunks -= 1;
        if group.chunks > 0 || !self.has_shared {
            return SharedValues::new();
        }
        if let Ok(entry) = self.groups_by_value.find_entry(group.hash, |other| *other == at) {
            entry.remove();
        }
        self.spare_groups.push(at);
        std::mem::take(&mut group.shared)
    }

    /// Makes the next chunks take the earliest holes first, so that a batch iterates in the order it was spawned.
    pub(super) fn sort_holes(&mut self) {
        self.holes.sort_unstable_by(|a, b| b.cmp(a));
    }

    /// # Safety
    ///
    /// The rows hold valid values that nothing will use or drop again.
    pub(super) unsafe fn drop_rows(&self, chunk: usize, rows: std::ops::Range<usize>) {
        for column in self.columns.iter().filter(|column| self.needs_drop && column.drops_rows()) {
            // SAFETY: the caller's promise.
            rows.clone().for_each(|row| unsafe { column.info.drop_value(self.value(chunk, row, column)) });
        }
    }
}

impl Column {
    /// Whether a chunk's rows have one value between them.
    pub(crate) fn is_uniform(&self) -> bool {
        matches!(self.kind, Kind::Shared | Kind::Chunk)
    }

    /// Whether each row owns a value that needs dropping.
    pub(super) fn drops_rows(&self) -> bool {
        self.info.needs_drop() && self.kind != Kind::Shared
    }
}

impl Drop for Archetype {
    fn drop(&mut self) {
        // SAFETY: invariant 1, and the memory is freed after the archetypes.
        self.chunks.iter().enumerate().for_each(|(index, chunk)| unsafe { self.drop_rows(index, 0..chunk.len()) });
    }
}
