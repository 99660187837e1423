//! Creating, copying and destroying entities.

use std::sync::Arc;

use foldhash::HashMap;
use subscene_schema::blob::BlobData;
use subscene_schema::{Bundle, Entity};

use crate::error::Error;
use crate::query::QueryFilter;
use crate::storage::{ComponentId, Prototypes, Spawned};
use crate::world::World;

impl World {
    /// Creates an entity with these components.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// let orc = world.spawn((Health(9.0), LocalTransform::IDENTITY))?;
    /// assert_eq!(world.get::<Health>(orc)?, &Health(9.0));
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    #[inline]
    pub fn spawn(&mut self, bundle: impl Bundle) -> Result<Entity, Error> {
        self.storage.spawn(bundle)
    }

    /// Creates an entity per bundle. With an iterator that knows its length, this fills whole chunks at a time.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// let army = world.spawn_batch((0..100).map(|rank| Health(rank as f32)))?;
    /// assert_eq!(army.iter().count(), 100);
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn spawn_batch(&mut self, bundles: impl IntoIterator<Item: Bundle>) -> Result<Spawned, Error> {
        self.storage.spawn_batch(bundles.into_iter())
    }

    /// Creates `count` entities of the archetype `B`, with default values.
    pub fn spawn_default<B: Bundle + Default>(&mut self, count: usize) -> Result<Spawned, Error> {
        self.spawn_batch((0..count).map(|_| B::default()))
    }

    /// Whether the entity exists, and has not been destroyed. Cleanup components do not keep it alive.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// assert!(world.is_alive(orc));
    /// assert!(!world.is_alive(Entity::NULL));
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    #[inline]
    pub fn is_alive(&self, entity: Entity) -> bool {
        self.storage.is_alive(entity)
    }

    /// How many entities there are, templates, inactive ones and those awaiting cleanup included.
    pub fn len(&self) -> usize {
        self.storage.archetypes().iter().map(|archetype| archetype.len).sum()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Every entity that [`len`](Self::len) counts.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        let chunks = self.storage.archetypes().iter().flat_map(|archetype| &archetype.chunks);
        chunks.flat_map(|chunk| (0..chunk.len()).map(|row| chunk.entity(row)))
    }

    /// Destroys an entity, and its [`LinkedEntityGroup`](crate::LinkedEntityGroup) if it has one.
    ///
    /// An entity with cleanup components keeps those, and gets [`Destroyed`](crate::Destroyed), until they are removed.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// world.destroy(orc)?;
    /// assert!(world.get::<Health>(orc).is_err());
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    #[inline]
    pub fn destroy(&mut self, entity: Entity) -> Result<(), Error> {
        if self.storage.destroy_if_simple(entity) { Ok(()) } else { self.destroy_in_general(entity) }
    }

    fn destroy_in_general(&mut self, entity: Entity) -> Result<(), Error> {
        let at = self.storage.locate(entity)?;
        if !self.storage.archetypes()[at.archetype()].has(ComponentId::LINKED) {
            return self.storage.destroy(entity);
        }
        let mut doomed = vec![entity];
        while let Some(entity) = doomed.pop() {
            if self.is_alive(entity) {
                doomed.extend(self.listed_members(entity));
                self.storage.destroy(entity)?;
            }
        }
        Ok(())
    }

    /// Destroys every entity that passes `F`, a chunk at a time where it can.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// world.spawn_default::<Health>(10)?;
    /// world.destroy_all::<With<Health>>()?;
    /// assert!(world.is_empty());
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn destroy_all<F: QueryFilter>(&mut self) -> Result<(), Error> {
        let (chunks, rest) = self.read_filtered::<(), F>()?.split_whole_chunks();
        for (archetype, chunk) in chunks {
            self.storage.destroy_chunk(archetype, chunk);
        }
        // One may be gone already, with the group of another.
        rest.into_iter().try_for_each(|entity| if self.is_alive(entity) { self.destroy(entity) } else { Ok(()) })
    }

    /// Copies an entity, and its [`LinkedEntityGroup`](crate::LinkedEntityGroup) if it has one. References within the group are redirected to the
    /// copies; [`Prefab`](crate::Prefab) and cleanup components are left off.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// let template = world.spawn((Prefab, Health(9.0)))?;
    /// let copy = world.instantiate(template)?;
    /// assert!(world.has::<Health>(copy) && !world.has::<Prefab>(copy));
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn instantiate(&mut self, root: Entity) -> Result<Entity, Error> {
        self.instantiate_as(root, None)
    }

    /// Instantiates `count` times, a chunk at a time, and returns the roots.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// let template = world.spawn((Prefab, Health(9.0)))?;
    /// world.instantiate_batch(template, 500)?;
    /// assert_eq!(world.read::<&Health>()?.count(), 500);
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn instantiate_batch(&mut self, root: Entity, count: usize) -> Result<Spawned, Error> {
        let prototypes = Prototypes::capture(&self.storage, &self.group_of(root)?, &[0])?;
        Ok(prototypes.stamp(&mut self.storage, count, None, |outsider| outsider)?.swap_remove(0))
    }

    /// The copy's root takes the `reserved` handle, if there is one.
    pub(crate) fn instantiate_as(&mut self, root: Entity, reserved: Option<Entity>) -> Result<Entity, Error> {
        if let Some(copy) = self.storage.follow_recipe(root, reserved) {
            return Ok(copy);
        }
        let prototypes = self.storage.capture_template(&self.group_of(root)?)?;
        let copies = prototypes.stamp(&mut self.storage, 1, reserved, |outsider| outsider)?;
        Ok(copies[0].get(0).unwrap_or_default())
    }

    /// Instantiates several entities, with their groups, as one: references among all of them are redirected. Returns
    /// the copies of `entities`, in order.
    pub fn instantiate_list(&mut self, entities: &[Entity]) -> Result<Vec<Entity>, Error> {
        let (members, positions) = self.groups_of(entities)?;
        let copies =
            Prototypes::capture(&self.storage, &members, &positions)?
                .stamp(&mut self.storage, 1, None, |other| other)?;
        Ok(positions.into_iter().filter_map(|position| copies[position].get(0)).collect())
    }

    /// Copies entities from another world, with their groups and their blobs. References among them are redirected,
    /// and any other becomes null. Returns the copies of `entities`, in order.
    pub fn copy_from(&mut self, source: &World, entities: &[Entity]) -> Result<Vec<Entity>, Error> {
        let (members, positions) = source.groups_of(entities)?;
        let blobs = source.blobs_used_by(&members);
        for blob in blobs.values() {
            self.blobs.check_arrival(blob)?;
        }
        let prototypes = Prototypes::capture(&source.storage, &members, &[])?;
        let copies = prototypes.stamp(&mut self.storage, 1, None, |_| Entity::NULL)?;
        self.blobs.lineage.inherit(&source.blobs.lineage);
        for blob in blobs.into_values() {
            // In a new `Arc`: a world takes any second owner of a blob's `Arc` for a `BlobHandle`, and never releases it.
            self.blobs.hold(&Arc::new(BlobData::clone(blob)), 0);
        }
        Ok(positions.into_iter().filter_map(|position| copies[position].get(0)).collect())
    }

    /// By id, the blobs that these entities refer to, and that those blobs do.
    fn blobs_used_by(&self, entities: &[Entity]) -> HashMap<u64, &Arc<BlobData>> {
        let mut pending = Vec::new();
        for component in entities.iter().flat_map(|entity| self.components(*entity)).flatten() {
            let Some(layout) = component.layout().filter(|layout| layout.has_blobs()) else { continue };
            for value in component.to_bytes().chunks(layout.size()) {
                pending.extend(layout.blobs_in(value).map(|(id, _)| id));
            }
        }
        let mut blobs = HashMap::default();
        while let Some(id) = pending.pop() {
            if let Some(blob) = self.blobs.data(id)
                && blobs.insert(id, blob).is_none()
            {
                pending.extend(blob.blobs());
            }
        }
        blobs
    }
}
