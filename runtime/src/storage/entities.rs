//! From a handle to its row, in constant time, with no table to fill per entity.
//!
//! Indices are grouped in pages of 128. A page starts as a *run*: its entities have one version and sit in
//! consecutive rows of one chunk, which is how loading and bulk spawning leave them. The first structural change to
//! that chunk gives its pages *blocks*, with a slot per entity. A page remembers which entities are still where its run had them, so
//! that finding those needs no slot, which would seldom be in a cache.
//!
//! Pages that a scene reserves are *pinned*: their versions never rise and their slots are never handed out, so that
//! reloading a section revives its handles. Freed pages are reused at a higher version.
#![forbid(unsafe_code)]

use std::collections::BTreeMap;

use subscene_schema::Entity;
use subscene_schema::image::{INDEX_PAGE, MAX_CHUNK_ROWS, index_span};

const PAGE: usize = INDEX_PAGE as usize;
const NONE: u32 = u32::MAX;
/// The archetype of a handle that was given out, but has no row yet.
const RESERVED: u32 = NONE - 1;
const MAX_VERSION: u32 = Entity::MAX_VERSION;

/// An entity's archetype, chunk and row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    archetype: u32,
    /// The chunk, then the row in the low bits.
    place: u32,
}

impl Location {
    pub const MAX_CHUNKS: usize = (u32::MAX as usize) / MAX_CHUNK_ROWS;

    #[inline]
    pub fn new(archetype: usize, chunk: usize, row: usize) -> Self {
        Self { archetype: archetype as u32, place: (chunk * MAX_CHUNK_ROWS + row) as u32 }
    }

    #[inline]
    pub fn archetype(self) -> usize {
        self.archetype as usize
    }

    #[inline]
    pub fn chunk(self) -> usize {
        self.place as usize / MAX_CHUNK_ROWS
    }

    #[inline]
    pub fn row(self) -> usize {
        self.place as usize % MAX_CHUNK_ROWS
    }
}

/// Whole pages of indices, with one version. Only storage can make one, so it always starts and ends with a page.
#[derive(Clone, Copy, Debug)]
pub struct IndexRange {
    pub(super) first: Entity,
    len: u32,
}

impl IndexRange {
    pub fn first(&self) -> Entity {
        self.first
    }

    pub fn len(&self) -> u32 {
        self.len
    }

    #[inline]
    pub(super) fn entity(&self, offset: u32) -> Entity {
        Entity::new(self.first.index() + offset, self.first.version())
    }

    #[inline]
    pub fn get(&self, offset: u32) -> Option<Entity> {
        (offset < self.len).then(|| self.entity(offset))
    }

    /// Splits off its first `len` indices, if it has that many and they are whole pages.
    pub fn take_front(&mut self, len: u32) -> Option<Self> {
        let rest = self.len.checked_sub(len).filter(|_| len.is_multiple_of(INDEX_PAGE))?;
        let front = Self { first: self.first, len };
        *self = Self { first: self.entity(len), len: rest };
        Some(front)
    }

    pub fn offset_of(&self, entity: Entity) -> Option<u32> {
        let offset = entity.index().checked_sub(self.first.index())?;
        (offset < self.len && entity.version() == self.first.version()).then_some(offset)
    }

    fn pages(&self) -> std::ops::Range<usize> {
        let first = self.first.index() as usize / PAGE;
        first..first + self.len as usize / PAGE
    }
}

#[derive(Clone, Copy)]
struct Page {
    /// The run's version; in a free page, the highest used so far.
    version: u32,
    /// The run's first row.
    first: Location,
    /// A bit for each entity that is still where the run has it.
    in_run: [u64; PAGE / 64],
    /// `NONE` until the run is split.
    block: u32,
}

impl Page {
    const fn empty(version: u32) -> Self {
        Self { version, first: NOWHERE, in_run: [0; PAGE / 64], block: NONE }
    }

    /// How many entities a page with no block has.
    fn run_len(&self) -> u32 {
        self.in_run.iter().map(|word| word.count_ones()).sum()
    }
}

#[derive(Clone, Copy)]
struct Slot {
    version: u32,
    location: Location,
}

#[derive(Clone)]
struct Block {
    slots: [Slot; PAGE],
    /// The slots that can be handed out.
    free: u128,
    page: u32,
    /// Its position in `open_blocks`, while any slot is free.
    open_at: u32,
}

#[derive(Clone, Default)]
pub struct Entities {
    pages: Vec<Page>,
    /// By page.
    pinned: Vec<bool>,
    blocks: Vec<Block>,
    open_blocks: Vec<u32>,
    spare_blocks: Vec<u32>,
    /// From the first page of each free range to its length. No two are adjacent.
    free_pages: BTreeMap<usize, usize>,
}

const NOWHERE: Location = Location { archetype: NONE, place: 0 };

fn split(entity: Entity) -> (usize, usize) {
    (entity.index() as usize / PAGE, entity.index() as usize % PAGE)
}

/// The tables that finding an entity reads, by value so that a loop can keep them in registers.
#[derive(Clone, Copy)]
pub struct Locator<'a> {
    pages: &'a [Page],
    blocks: &'a [Block],
}

impl Locator<'_> {
    #[inline(always)]
    pub fn locate(self, entity: Entity) -> Option<Location> {
        let (page, offset) = split(entity);
        let page = self.pages.get(page)?;
        if page.in_run[offset / 64] >> (offset % 64) & 1 == 1 {
            return (page.version == entity.version())
                .then_some(Location { place: page.first.place + offset as u32, ..page.first });
        }
        let slot = &self.blocks.get(page.block as usize)?.slots[offset];
        (slot.version == entity.version() && slot.location.archetype < RESERVED).then_some(slot.location)
    }
}

impl Entities {
    #[inline]
    pub fn locator(&self) -> Locator<'_> {
        Locator { pages: &self.pages, blocks: &self.blocks }
    }

    #[inline]
    pub fn locate(&self, entity: Entity) -> Option<Location> {
        self.locator().locate(entity)
    }

    /// Starts fetching what ending a handle will touch.
    #[inline(always)]
    pub(super) fn prefetch_freeing(&self, entity: Entity) {
        let (page, offset) = split(entity);
        if let Some(block) = self.pages.get(page).and_then(|page| self.blocks.get(page.block as usize)) {
            super::prefetch(&block.slots[offset]);
            super::prefetch(&block.free);
        }
    }

    /// Whether an entity could be put at this handle: it is reserved, or belongs to a scene and is vacant.
    pub fn is_vacant(&self, entity: Entity) -> bool {
        let (index, offset) = split(entity);
        let Some(page) = self.pages.get(index) else { return false };
        let Some(block) = self.blocks.get(page.block as usize) else {
            return self.pinned[index] && page.version == entity.version() && page.run_len() == 0;
        };
        let slot = block.slots[offset];
        let vacant = slot.location.archetype == RESERVED || (self.pinned[index] && slot.location.archetype == NONE);
        slot.version == entity.version() && vacant
    }

    /// Whether a scene holds exactly these handles.
    pub fn is_pinned(&self, range: IndexRange) -> bool {
        let has_version =
            |index: usize| self.pages.get(index).is_some_and(|page| page.version == range.first.version());
        range.pages().all(|index| has_version(index) && self.pinned[index])
    }

    /// A handle with no row yet.
    #[inline]
    pub(super) fn reserve(&mut self) -> Entity {
        if self.open_blocks.is_empty() {
            let page = self.take_range(INDEX_PAGE, false).pages().start;
            self.make_block(page);
        }
        let block = &mut self.blocks[self.open_blocks[self.open_blocks.len() - 1] as usize];
        let offset = block.free.trailing_zeros();
        block.free &= block.free - 1;
        if block.free == 0 {
            self.open_blocks.pop();
        }
        let slot = &mut block.slots[offset as usize % PAGE];
        slot.location.archetype = RESERVED;
        Entity::new(block.page * INDEX_PAGE + offset, slot.version)
    }

    /// The slot of a handle that is in use, or vacant.
    #[inline]
    fn slot(&mut self, entity: Entity) -> &mut Slot {
        let (page, offset) = split(entity);
        if self.pages[page].block == NONE {
            self.make_block(page);
        }
        let page = &mut self.pages[page];
        // The slot is about to change, and from now on has the last word.
        page.in_run[offset / 64] &= !(1 << (offset % 64));
        &mut self.blocks[page.block as usize].slots[offset]
    }

    #[inline]
    pub(super) fn set(&mut self, entity: Entity, location: Location) {
        self.slot(entity).location = location;
    }

    /// Keeps a handle that has no row from being given out.
    pub(super) fn set_reserved(&mut self, entity: Entity) {
        self.set(entity, Location { archetype: RESERVED, place: 0 });
    }

    /// Whether a scene holds this handle.
    #[inline]
    pub fn is_of_a_scene(&self, entity: Entity) -> bool {
        self.pinned.get(split(entity).0).is_some_and(|pinned| *pinned)
    }

    /// Ends a handle that is alive or reserved.
    #[inline]
    pub(super) fn free(&mut self, entity: Entity) {
        self.set(entity, NOWHERE);
        let (page, offset) = split(entity);
        if self.pinned[page] || entity.version() >= MAX_VERSION {
            return;
        }
        let index = self.pages[page].block;
        let block = &mut self.blocks[index as usize];
        block.slots[offset].version = entity.version() + 1;
        if block.free == 0 {
            block.open_at = self.open_blocks.len() as u32;
            self.open_blocks.push(index);
        }
        block.free |= 1 << offset;
        // The last open block stays, or spawning and destroying one entity would rebuild it each time.
        if block.free == u128::MAX && self.open_blocks.len() > 1 {
            let open_at = block.open_at;
            self.open_blocks.swap_remove(open_at as usize);
            if let Some(moved) = self.open_blocks.get(open_at as usize) {
                self.blocks[*moved as usize].open_at = open_at;
            }
            self.release_pages(page..page + 1);
        }
    }

    #[cold]
    fn make_block(&mut self, index: usize) {
        let page = self.pages[index];
        let len = page.run_len();
        let slot = |offset: usize| {
            let location = Location { place: page.first.place + offset as u32, ..page.first };
            Slot { version: page.version, location: if (offset as u32) < len { location } else { NOWHERE } }
        };
        let free = if self.pinned[index] { 0 } else { u128::MAX.checked_shl(len).unwrap_or(0) };
        let open_at = self.open_blocks.len() as u32;
        let block = Block { slots: std::array::from_fn(slot), free, page: index as u32, open_at };
        let place = self.spare_blocks.pop().unwrap_or(self.blocks.len() as u32);
        match self.blocks.get_mut(place as usize) {
            Some(spare) => *spare = block,
            None => self.blocks.push(block),
        }
        if free != 0 {
            self.open_blocks.push(place);
        }
        self.pages[index].block = place;
    }

    /// Turns a page back into an empty run, at the highest version that it has used.
    fn dissolve(&mut self, index: usize) {
        let page = &mut self.pages[index];
        if let Some(block) = self.blocks.get(page.block as usize) {
            page.version = block.slots.iter().map(|slot| slot.version).fold(0, u32::max);
            self.spare_blocks.push(page.block);
        }
        *page = Page::empty(page.version);
    }

    /// Reserves `len` indices, rounded up to whole pages. `None` if the world has too few left.
    pub(super) fn try_take_range(&mut self, len: u32, pinned: bool) -> Option<IndexRange> {
        let count = (len as usize).div_ceil(PAGE);
        let fitting = self.free_pages.iter().find(|(_, free)| **free >= count).map(|(start, free)| (*start, *free));
        let start = match fitting {
            Some((start, free)) => {
                self.free_pages.remove(&start);
                self.free_pages.extend((free > count).then_some((start + count, free - count)));
                start
            }
            None if self.pages.len() + count > u32::MAX as usize / PAGE => return None,
            None => {
                super::pool::reserve_faulted(&mut self.pages, count);
                self.pages.resize(self.pages.len() + count, Page::empty(0));
                self.pinned.resize(self.pages.len(), false);
                self.pages.len() - count
            }
        };
        let pages = &mut self.pages[start..start + count];
        let version = pages.iter().map(|page| page.version).fold(0, u32::max) + 1;
        for page in pages.iter_mut() {
            page.version = version;
        }
        self.pinned[start..start + count].fill(pinned);
        Some(IndexRange { first: Entity::new((start * PAGE) as u32, version), len: (count * PAGE) as u32 })
    }

    pub(super) fn take_range(&mut self, len: u32, pinned: bool) -> IndexRange {
        self.try_take_range(len, pinned).expect("a world holds at most 2^32 entities")
    }

    /// Frees the slots of a pinned range in which nothing is alive, and keeps the range.
    pub(super) fn dissolve_range(&mut self, range: IndexRange) {
        for index in range.pages() {
            self.dissolve(index);
        }
    }

    /// Gives back a pinned range in which nothing is alive.
    pub(super) fn release_range(&mut self, range: IndexRange) {
        debug_assert!(self.living(range).next().is_none(), "a range was released with entities in it");
        self.release_pages(range.pages());
    }

    /// Gives back a pinned range, except for the handles that are alive or reserved. Those become ordinary ones.
    pub(super) fn surrender_range(&mut self, range: IndexRange) {
        for index in range.pages() {
            let block = self.blocks.get(self.pages[index].block as usize);
            let is_unused = |offset: &usize| block.is_none_or(|block| block.slots[*offset].location.archetype == NONE);
            let unused: Vec<_> = (0..PAGE).filter(is_unused).collect();
            if unused.len() < PAGE {
                self.pinned[index] = false;
                for offset in unused {
                    self.free(Entity::new((index * PAGE + offset) as u32, range.first.version()));
                }
            } else if self.pages[index].run_len() == 0 {
                self.release_pages(index..index + 1);
            }
        }
    }

    fn release_pages(&mut self, pages: std::ops::Range<usize>) {
        for index in pages.clone() {
            self.dissolve(index);
            self.pinned[index] = false;
        }
        if pages.is_empty() || self.pages[pages.clone()].iter().any(|page| page.version >= MAX_VERSION) {
            return;
        }
        let before =
            self.free_pages.range(..pages.start).next_back().filter(|(start, len)| *start + *len == pages.start);
        let start = before.map_or(pages.start, |(start, _)| *start);
        let end = pages.end + self.free_pages.remove(&pages.end).unwrap_or(0);
        self.free_pages.insert(start, end - start);
    }

    /// Places `len` entities from `first`, which starts a page, in a chunk's first rows. Their pages must be vacant.
    #[inline]
    pub(super) fn set_run(&mut self, first: Entity, len: usize, archetype: usize, chunk: usize) {
        for row in (0..len).step_by(PAGE) {
            let index = (first.index() as usize + row) / PAGE;
            self.dissolve(index);
            let page = &mut self.pages[index];
            page.first = Location::new(archetype, chunk, row);
            let in_run = u128::MAX >> (PAGE - (len - row).min(PAGE));
            page.in_run = [in_run as u64, (in_run >> 64) as u64];
        }
    }

    /// Ends the entities of a run, whose pages no block has replaced.
    pub(super) fn free_run(&mut self, first: Entity, len: usize) {
        let pages = IndexRange { first, len: index_span(len) }.pages();
        if self.pinned[pages.start] {
            for index in pages {
                self.dissolve(index);
            }
        } else {
            self.release_pages(pages);
        }
    }

    /// Gives each entity of a run a slot of its own.
    pub(super) fn split_run(&mut self, first: Entity, len: usize) {
        let range = IndexRange { first, len: index_span(len) };
        for index in range.pages() {
            self.make_block(index);
        }
    }

    /// The living entities in a range.
    pub fn living(&self, range: IndexRange) -> impl Iterator<Item = Entity> {
        let occupied = |offset: &u32| {
            let page = &self.pages[split(range.entity(*offset)).0];
            page.block != NONE || page.run_len() > 0
        };
        let firsts = (0..range.len).step_by(PAGE).filter(occupied).collect::<Vec<_>>();
        let all = firsts.into_iter().flat_map(move |first| (first..first + INDEX_PAGE).map(move |at| range.entity(at)));
        all.filter(|entity| self.locate(*entity).is_some())
    }

    /// Counts the living by walking every page.
    pub fn count(&self) -> usize {
        let count = |page: &Page| match self.blocks.get(page.block as usize) {
            Some(block) => block.slots.iter().filter(|slot| slot.location.archetype < RESERVED).count(),
            None => page.run_len() as usize,
        };
        self.pages.iter().map(count).sum()
    }

    /// How many indices have ever been in use at once.
    pub fn index_capacity(&self) -> usize {
        self.pages.len() * PAGE
    }
}
