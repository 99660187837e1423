//! An archetype: the chunks of all entities with one set of components.
//!
//! A chunk's 16 KiB hold only columns, so a mapped one needs no write. Everything else sits beside the chunks in flat
//! arrays, indexed by the chunk's position. That position never changes: an emptied chunk leaves a hole for the next.
//! Chunks with the same shared values form a [`Group`].

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hashbrown::HashTable;
use smallvec::SmallVec;
use subscene_schema::image::Columns;
use subscene_schema::{Entity, Kind};

use super::pool::reserve_faulted;
use super::value::{Slots, Value};
use super::{ComponentId, ComponentInfo, Entities, Location, Registry, Tick};
use crate::error::Error;

pub(super) const NONE: u32 = u32::MAX;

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
    /// The latest of its chunks' versions.
    version: AtomicU64,
}

pub struct Chunk {
    pub(super) data: NonNull<u8>,
    /// 0 in a hole.
    pub(super) len: u32,
    pub(super) group: u32,
    /// The first id, while the ids are a run; null once they are in `ids`.
    pub(super) first: Entity,
    pub(super) ids: Vec<Entity>,
    /// When an entity last arrived, which counts as a change to every column.
    pub(super) arrived: Tick,
    /// The mapping that holds `data`, or `NONE` for the pool.
    pub(super) mapping: u32,
    /// Its position in a list of open chunks, or `NONE`.
    pub(super) open_at: u32,
    /// Which of its group's `open_by_values` that list is, in an archetype with chunk components.
    pub(super) open_under: u32,
}

// SAFETY: a chunk owns the values behind `data`, and every component is `Send`.
unsafe impl Send for Chunk {}
// SAFETY: likewise, and every component is `Sync`.
unsafe impl Sync for Chunk {}

pub(super) type SharedValues = SmallVec<[Arc<Value>; 2]>;

#[derive(Default)]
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
pub struct Archetype {
    /// In order of name, as in an image.
    pub(crate) columns: Box<[Column]>,
    /// From a component id to its column.
    positions: Box<[u32]>,
    pub(crate) capacity: usize,
    pub(crate) chunks: Vec<Chunk>,
    holes: Vec<u32>,
    pub(super) groups: Vec<Group>,
    groups_by_value: HashTable<u32>,
    spare_groups: Vec<u32>,
    /// By chunk, then column: when it was last borrowed mutably.
    versions: Vec<AtomicU64>,
    /// By chunk, then enableable column, then row: set bits are switched off. Rows past `len` are clear.
    disabled: Vec<AtomicU64>,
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
}

impl Chunk {
    #[inline]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline]
    pub fn entity(&self, row: usize) -> Entity {
        if self.first.is_null() {
            self.ids[row]
        } else {
            Entity::new(self.first.index() + row as u32, self.first.version())
        }
    }

    /// The start of its columns.
    #[inline]
    pub fn data(&self) -> NonNull<u8> {
        self.data
    }

    pub fn is_mapped(&self) -> bool {
        self.mapping != NONE
    }

    /// Readies the ids for a structural change.
    #[inline]
    pub(super) fn split_run(&mut self, entities: &mut Entities) {
        #[cold]
        fn split(chunk: &mut Chunk, entities: &mut Entities) {
            let first = std::mem::take(&mut chunk.first);
            let len = chunk.len;
            chunk.ids.extend((0..len).map(|row| Entity::new(first.index() + row, first.version())));
            entities.split_run(first, len as usize);
        }
        if !self.first.is_null() {
            split(self, entities);
        }
    }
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
        let mut positions = vec![NONE; ids.iter().map(|id| id.index() + 1).max().unwrap_or(0)];
        let mut columns = Vec::new();
        let mut chunk_values = Vec::new();
        let mut shared = 0..;
        let mut switches = 0..;
        for (position, (&id, info)) in ids.iter().zip(infos()).enumerate() {
            positions[id.index()] = position as u32;
            let offset = match info.kind {
                Kind::Shared => shared.next().unwrap_or_default(),
                Kind::Chunk => {
                    chunk_values.push((position, Slots::new(info, 0)));
                    chunk_values.len() - 1
                }
                _ => fit.offsets[position],
            };
            let switch = if info.enableable { switches.next() } else { None };
            columns.push(Column {
                id,
                info: info.clone(),
                kind: info.kind,
                offset,
                stride: stride(info),
                position,
                switch,
                version: AtomicU64::new(0),
            });
        }
        let with_data = columns.iter().filter(|column| column.stride > 0);
        Ok(Self {
            data_columns: with_data.map(|column| (column.offset, column.stride, column.info.needs_drop())).collect(),
            has_shared: shared.start > 0,
            has_cleanup: infos().any(|info| info.cleanup),
            needs_drop: columns.iter().any(Column::drops_rows),
            columns: columns.into(),
            positions: positions.into(),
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
        })
    }

    #[inline]
    pub(crate) fn column(&self, id: ComponentId) -> Option<&Column> {
        self.columns.get(*self.positions.get(id.index())? as usize)
    }

    #[inline]
    pub(crate) fn has(&self, id: ComponentId) -> bool {
        self.column(id).is_some()
    }

    /// A pointer to the value that a row sees: its own, its group's or its chunk's.
    #[inline]
    pub(crate) fn value(&self, chunk: usize, row: usize, column: &Column) -> *mut u8 {
        self.value_of_kind(column.kind, chunk, row, column)
    }

    /// The same, where `kind` is the column's and is known when compiling.
    #[inline(always)]
    pub(crate) fn value_of_kind(&self, kind: Kind, chunk: usize, row: usize, column: &Column) -> *mut u8 {
        debug_assert!(row < self.capacity && kind == column.kind, "row {row} of {}", column.info.name);
        match kind {
            Kind::Shared => self.groups[self.chunks[chunk].group as usize].shared[column.offset].pointer(),
            Kind::Chunk => self.chunk_values[column.offset].1.at(chunk),
            _ => self.chunks[chunk].data.as_ptr().wrapping_add(column.offset + row * column.stride),
        }
    }

    #[inline]
    pub(crate) fn stamp(&self, chunk: usize, column: &Column, tick: Tick) {
        self.versions[chunk * self.columns.len() + column.position].store(tick, Relaxed);
        // Looking first keeps threads from fighting over its cache line.
        if column.version.load(Relaxed) < tick {
            column.version.fetch_max(tick, Relaxed);
        }
    }

    /// Whether [`changed_since`](Self::changed_since) may hold for any chunk.
    #[inline]
    pub(crate) fn any_changed_since(&self, column: &Column, tick: Tick) -> bool {
        self.reshaped > tick || column.version.load(Relaxed) > tick
    }

    #[inline]
    pub(crate) fn changed_since(&self, chunk: usize, column: &Column, tick: Tick) -> bool {
        self.chunks[chunk].arrived > tick
            || self.versions[chunk * self.columns.len() + column.position].load(Relaxed) > tick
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
        reserve_faulted(&mut self.versions, count * self.columns.len());
    }

    /// Adds an empty chunk, whose chunk values the caller must write before giving it a row.
    #[inline]
    pub(super) fn add_chunk(&mut self, data: NonNull<u8>, mapping: u32, group: u32) -> usize {
        self.groups[group as usize].chunks += 1;
        let chunk = Chunk {
            data,
            len: 0,
            group,
            first: Entity::NULL,
            ids: Vec::new(),
            arrived: 0,
            mapping,
            open_at: NONE,
            open_under: 0,
        };
        if let Some(hole) = self.holes.pop() {
            let ids = std::mem::take(&mut self.chunks[hole as usize].ids);
            self.chunks[hole as usize] = Chunk { ids, ..chunk };
            return hole as usize;
        }
        assert!(self.chunks.len() < Location::MAX_CHUNKS, "an archetype holds at most 64 GiB");
        self.chunks.push(chunk);
        let count = self.chunks.len();
        self.versions.resize_with(count * self.columns.len(), AtomicU64::default);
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
