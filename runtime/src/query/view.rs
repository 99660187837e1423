//! [`Query`]: a borrow of the matching part of a world.

use std::marker::PhantomData;
use std::sync::Arc;

use rayon::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};
use subscene_schema::{Component, Entity, Kind};

use super::iter::Spans;
use super::state::Matched;
use super::{Chunk, ChunkRef, Iter, QueryData, QueryFilter, QueryState, ReadOnly, Term, Terms, Ticks};
use crate::error::{Error, short_type_name};
use crate::storage::{Location, Storage};

type Invariant<T> = PhantomData<fn(T) -> T>;
type ValueFilter = Arc<dyn Fn(ChunkRef<'_>) -> bool + Send + Sync>;

/// The entities that match `D` and `F`, with the right to borrow `D` from them. See [the module](super).
///
/// Every way of walking it visits entities in the same order, until the next structural change.
pub struct Query<'w, D: QueryData, F: QueryFilter = ()> {
    pub(super) storage: &'w Storage,
    pub(super) terms: (D::State, F::State),
    pub(super) matched: Matched<'w>,
    pub(super) ticks: Ticks,
    values: Option<ValueFilter>,
    types: Invariant<(D, F)>,
}

impl<'w, D: QueryData, F: QueryFilter> Query<'w, D, F> {
    /// # Safety
    ///
    /// `state` was made for this storage and these terms, and for `'w` nothing else has access that conflicts with it.
    pub(crate) unsafe fn lasting(
        storage: &'w Storage,
        state: &'w mut QueryState<(D::State, F::State)>,
        ticks: Ticks,
    ) -> Self {
        state.update::<(D, F)>(storage);
        Self { storage, terms: state.terms, matched: state.matched.borrowed(), ticks, values: None, types: PhantomData }
    }

    pub(crate) fn exclusive(storage: &'w mut Storage) -> Result<Self, Error> {
        Self::once(storage)
    }

    pub(crate) fn shared(storage: &'w Storage) -> Result<Self, Error>
    where
        D: ReadOnly,
    {
        Self::once(storage)
    }

    fn once(storage: &'w Storage) -> Result<Self, Error> {
        let mut state = QueryState::new::<(D, F)>(Terms::once(storage.registry()))?;
        state.update::<(D, F)>(storage);
        let ticks = Ticks { last_run: 0, this_run: storage.rows().tick() };
        Ok(Self { storage, terms: state.terms, matched: state.matched, ticks, values: None, types: PhantomData })
    }

    /// A second query with the same rights. Callers keep the two from borrowing at once, unless both only read.
    #[inline]
    pub(super) fn alias(&self) -> Query<'_, D, F> {
        let Self { storage, terms, ticks, .. } = *self;
        Query {
            storage,
            terms,
            matched: self.matched.borrowed(),
            ticks,
            values: self.values.clone(),
            types: PhantomData,
        }
    }

    /// The same query for a shorter time, so that it can be narrowed or consumed and this one used afterwards.
    pub fn reborrow(&mut self) -> Query<'_, D, F> {
        self.alias()
    }

    #[inline(always)]
    pub(super) fn chunk_ref(&self, archetype: usize, index: usize) -> Option<ChunkRef<'w>> {
        let rows = self.storage.rows();
        let archetype = &rows.archetypes[archetype];
        (index < archetype.chunks.len()).then_some(ChunkRef { rows, archetype, index, ticks: self.ticks })
    }

    #[inline(always)]
    pub(super) fn has_value_filter(&self) -> bool {
        self.values.is_some()
    }

    #[inline(always)]
    pub(super) fn has_wanted_values(&self, chunk: ChunkRef<'_>) -> bool {
        self.values.as_ref().is_none_or(|wanted| wanted(chunk))
    }

    /// Narrows the query to the entities whose shared component `T` equals `value`, a chunk at a time.
    pub fn with_shared<T: Component + PartialEq>(mut self, value: T) -> Result<Self, Error> {
        const { assert!(matches!(T::SPEC.kind, Kind::Shared), "the component needs `#[component(shared)]`") };
        let id = self.storage.registry().resolve::<T>()?;
        let earlier = self.values.take();
        self.values = Some(Arc::new(move |chunk| {
            let stored = chunk.archetype.column(id).map(|column| chunk.archetype.value(chunk.index, 0, column));
            // SAFETY: the id is bound to `T`, the chunk has rows, and shared values are never written.
            stored.is_some_and(|stored| unsafe { *stored.cast::<T>() == value })
                && earlier.as_ref().is_none_or(|f| f(chunk))
        }));
        Ok(self)
    }

    /// The items, entity by entity.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// # _ = orc;
    /// let total: f32 = world.read::<&Health>()?.iter().map(|health| health.0).sum();
    /// assert_eq!(total, 9.0);
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn iter(&self) -> Iter<'_, D, F>
    where
        D: ReadOnly,
    {
        self.alias().into_iter()
    }

    /// The items, entity by entity.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// world.query::<&mut Health>()?.iter_mut().for_each(|health| health.0 += 1.0);
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn iter_mut(&mut self) -> Iter<'_, D, F> {
        self.alias().into_iter()
    }

    /// The items as slices, chunk by chunk.
    pub fn chunks(&self) -> impl Iterator<Item = Chunk<'_, D>>
    where
        D: ReadOnly,
    {
        self.alias().into_chunks()
    }

    /// The items as slices, chunk by chunk.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// for chunk in world.query::<&mut Health>()?.chunks_mut() {
    ///     chunk.data.fill(Health(10.0));
    /// }
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn chunks_mut(&mut self) -> impl Iterator<Item = Chunk<'_, D>> {
        self.alias().into_chunks()
    }

    /// The items as slices, chunk by chunk, for as long as the world is borrowed.
    pub fn into_chunks(self) -> impl Iterator<Item = Chunk<'w, D>> {
        let state = self.terms.0;
        // SAFETY: the query is consumed, and yields each span once.
        Spans::new(self).numbered().map(move |span| unsafe { span.borrow::<D, F>(&state) })
    }

    /// The items as slices, on rayon's threads.
    pub fn par_chunks<'q>(&'q mut self) -> impl IndexedParallelIterator<Item = Chunk<'q, D>>
    where
        D::Slice<'q>: Send,
    {
        let (state, spans): (_, Vec<_>) = (self.terms.0, Spans::new(self.alias()).numbered().collect());
        // SAFETY: the query is borrowed exclusively, and yields each span once.
        spans.into_par_iter().map(move |span| unsafe { span.borrow::<D, F>(&state) })
    }

    /// Calls `each` for every entity, on rayon's threads, with the entity's position in the query as a sort key.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// world.query::<&mut Health>()?.par_for_each(|_, health| health.0 *= 0.5);
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn par_for_each<'q>(&'q mut self, each: impl Fn(usize, D::Item<'q>) + Sync) {
        const { assert!(!D::WRITES_CHUNK, "a chunk component can only be written by chunk; use `par_chunks`") };
        let (state, spans): (_, Vec<_>) = (self.terms.0, Spans::new(self.alias()).numbered().collect());
        spans.into_par_iter().for_each(|span| {
            // SAFETY: the query is borrowed exclusively, and yields each row once. Components are `Send` and `Sync`.
            unsafe {
                let fetch = D::fetch(&state, span.chunk);
                let first = span.rows.start;
                for row in span.rows {
                    each(span.first_entity_index + row - first, D::item(fetch, row));
                }
            }
        });
    }

    #[inline(always)]
    fn find(&self, entity: Entity) -> Option<(ChunkRef<'w>, usize)> {
        let rows = self.storage.rows();
        let at = rows.entities.locate(entity)?;
        if self.matched.flags.get(at.archetype()) != Some(&true) {
            return None;
        }
        // SAFETY: a living entity's location is a row (storage invariant 2).
        let archetype = unsafe { rows.archetypes.get_unchecked(at.archetype()) };
        let chunk = ChunkRef { rows, archetype, index: at.chunk(), ticks: self.ticks };
        let row = at.row();
        let is_selected = <(D, F)>::select(&self.terms, chunk, row / 64, 1 << (row % 64)) != 0;
        (is_selected && (self.values.is_none() || self.has_wanted_values_at(at))).then_some((chunk, row))
    }

    /// Out of line, as random access waits on memory, and the fewer instructions each takes, the more of those waits overlap.
    #[cold]
    #[inline(never)]
    fn has_wanted_values_at(&self, at: Location) -> bool {
        self.chunk_ref(at.archetype(), at.chunk()).is_some_and(|chunk| self.has_wanted_values(chunk))
    }

    #[cold]
    #[inline(never)]
    fn why_not(&self, entity: Entity) -> Error {
        self.storage.locate(entity).err().unwrap_or(Error::NoMatch(entity))
    }

    /// # Safety
    ///
    /// Nothing else borrows this entity's item, in a way that conflicts, for `'q`.
    #[inline(always)]
    unsafe fn item<'q>(&self, entity: Entity) -> Result<D::Item<'q>, Error>
    where
        'w: 'q,
    {
        let Some((chunk, row)) = self.find(entity) else { return Err(self.why_not(entity)) };
        // SAFETY: the row matches, and the rest is the caller's promise.
        Ok(unsafe { D::item(D::fetch(&self.terms.0, chunk), row) })
    }

    /// One entity's item, in constant time.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// let mortals = world.read::<&Health>()?;
    /// assert_eq!(mortals.get(orc)?.0, 9.0);
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    #[inline(always)]
    pub fn get(&self, entity: Entity) -> Result<D::Item<'_>, Error>
    where
        D: ReadOnly,
    {
        // SAFETY: it only reads.
        unsafe { self.item(entity) }
    }

    /// One entity's item, in constant time.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// world.query::<&mut Health>()?.get_mut(orc)?.0 = 0.0;
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    #[inline(always)]
    pub fn get_mut(&mut self, entity: Entity) -> Result<D::Item<'_>, Error> {
        // SAFETY: the query is borrowed exclusively.
        unsafe { self.item(entity) }
    }

    /// Two different entities' items at once.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// let vampire = world.spawn(Health(1.0))?;
    /// let mut mortals = world.query::<&mut Health>()?;
    /// let (biter, bitten) = mortals.get_pair_mut(vampire, orc)?;
    /// std::mem::swap(biter, bitten);
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn get_pair_mut(&mut self, a: Entity, b: Entity) -> Result<(D::Item<'_>, D::Item<'_>), Error> {
        const { assert!(!D::WRITES_CHUNK, "two entities may see the same chunk component") };
        if a == b {
            return Err(Error::Aliased(a.to_string()));
        }
        // SAFETY: the query is borrowed exclusively, and the rows differ.
        unsafe { Ok((self.item(a)?, self.item(b)?)) }
    }

    /// The item of the only matching entity: a singleton.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// assert_eq!(world.read_filtered::<Entity, With<Health>>()?.single()?, orc);
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn single(self) -> Result<D::Item<'w>, Error> {
        let entity = self.entities().next().filter(|_| self.count() == 1);
        let entity = entity.ok_or_else(|| Error::NotSingle { query: short_type_name::<D>(), found: self.count() })?;
        // SAFETY: the query is consumed.
        unsafe { self.item(entity) }
    }

    /// Whether the entity matches.
    #[inline]
    pub fn contains(&self, entity: Entity) -> bool {
        self.find(entity).is_some()
    }

    /// The matching entities. This borrows no component, so it marks nothing as changed.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        Spans::new(self.alias()).flat_map(|(_, chunk, rows)| rows.map(move |row| chunk.entity(row)))
    }

    /// How many entities match.
    pub fn count(&self) -> usize {
        Spans::new(self.alias()).map(|(.., rows)| rows.len()).sum()
    }

    /// Whether none does.
    pub fn is_empty(&self) -> bool {
        Spans::new(self.alias()).next().is_none()
    }

    /// Whether an entity has entered or left a matching archetype since this system last ran.
    pub fn is_reshaped(&self) -> bool {
        self.matched
            .list
            .iter()
            .any(|index| self.storage.rows().archetypes[*index as usize].reshaped > self.ticks.last_run)
    }
}

impl<'q, D: ReadOnly, F: QueryFilter> IntoIterator for &'q Query<'_, D, F> {
    type Item = D::Item<'q>;
    type IntoIter = Iter<'q, D, F>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'q, D: QueryData, F: QueryFilter> IntoIterator for &'q mut Query<'_, D, F> {
    type Item = D::Item<'q>;
    type IntoIter = Iter<'q, D, F>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}
