//! Creating, copying and destroying entities.

use foldhash::HashSet;
use subscene_schema::Entity;

use crate::query::QueryFilter;
use crate::storage::{ComponentId, Prototypes};
use crate::{Bundle, Disabled, Error, LinkedEntityGroup, Spawned, World};

impl World {
    /// Creates an entity with these components.
    #[inline]
    pub fn spawn(&mut self, bundle: impl Bundle) -> Result<Entity, Error> {
        self.storage.spawn(bundle)
    }

    /// Creates an entity per bundle. With an iterator that knows its length, this fills whole chunks at a time.
    pub fn spawn_batch(&mut self, bundles: impl IntoIterator<Item: Bundle>) -> Result<Spawned, Error> {
        self.storage.spawn_batch(bundles.into_iter())
    }

    /// Creates `count` entities of the archetype `B`, with default values.
    pub fn spawn_default<B: Bundle + Default>(&mut self, count: usize) -> Result<Spawned, Error> {
        self.spawn_batch((0..count).map(|_| B::default()))
    }

    /// Whether the entity exists, and has not been destroyed. Cleanup components do not keep it alive.
    #[inline]
    pub fn is_alive(&self, entity: Entity) -> bool {
        self.storage
            .locate(entity)
            .is_ok_and(|at| !self.storage.rows.archetypes[at.archetype()].has(ComponentId::DESTROYED))
    }

    /// How many entities there are, templates, inactive ones and those awaiting cleanup included.
    pub fn len(&self) -> usize {
        self.storage.rows.archetypes.iter().map(|archetype| archetype.len).sum()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Every entity that [`len`](Self::len) counts.
    pub fn entities(&self) -> impl Iterator<Item = Entity> {
        let chunks = self.storage.rows.archetypes.iter().flat_map(|archetype| &archetype.chunks);
        chunks.flat_map(|chunk| (0..chunk.len()).map(|row| chunk.entity(row)))
    }

    /// The living members of the entity's linked group and of theirs, or just itself: each once, and itself first.
    pub(crate) fn group_of(&self, root: Entity) -> Result<Vec<Entity>, Error> {
        if !self.is_alive(root) {
            return Err(Error::NotAlive(root));
        }
        let (mut members, mut seen, mut next) = (vec![root], HashSet::default(), 0);
        while let Some(&member) = members.get(next) {
            let listed = self
                .get::<LinkedEntityGroup>(member)
                .into_iter()
                .flat_map(|group| group.iter().map(|member| member.entity));
            members.extend(listed.filter(|member| *member != root && self.is_alive(*member) && seen.insert(*member)));
            next += 1;
        }
        Ok(members)
    }

    /// Destroys an entity, and its [`LinkedEntityGroup`] if it has one.
    ///
    /// An entity with cleanup components keeps those, and gets [`Destroyed`](crate::Destroyed), until they are removed.
    pub fn destroy(&mut self, entity: Entity) -> Result<(), Error> {
        let at = self.storage.locate(entity)?;
        if !self.storage.rows.archetypes[at.archetype()].has(ComponentId::LINKED) {
            return self.storage.destroy(entity);
        }
        let mut doomed = vec![entity];
        while let Some(entity) = doomed.pop() {
            if self.is_alive(entity) {
                doomed.extend(
                    self.get::<LinkedEntityGroup>(entity).into_iter().flat_map(|group| group.iter().map(|m| m.entity)),
                );
                self.storage.destroy(entity)?;
            }
        }
        Ok(())
    }

    /// Destroys every entity that passes `F`, a chunk at a time where it can.
    pub fn destroy_all<F: QueryFilter>(&mut self) -> Result<(), Error> {
        let (chunks, rest) = self.read_filtered::<(), F>()?.split_whole_chunks();
        chunks.into_iter().for_each(|(archetype, chunk)| self.storage.destroy_chunk(archetype, chunk));
        // One may be gone already, with the group of another.
        rest.into_iter().try_for_each(|entity| if self.is_alive(entity) { self.destroy(entity) } else { Ok(()) })
    }

    /// Adds or removes [`Disabled`] on an entity, and on its [`LinkedEntityGroup`] if it has one.
    pub fn set_active(&mut self, entity: Entity, active: bool) -> Result<(), Error> {
        let mut members = self.group_of(entity)?.into_iter();
        members.try_for_each(|member| if active { self.remove::<Disabled>(member) } else { self.add(member, Disabled) })
    }

    /// Copies an entity, and its [`LinkedEntityGroup`] if it has one. References within the group are redirected to the
    /// copies; [`Prefab`](crate::Prefab) and cleanup components are left off.
    pub fn instantiate(&mut self, root: Entity) -> Result<Entity, Error> {
        Ok(self.instantiate_as(root, 1, None)?.get(0).unwrap_or_default())
    }

    /// Instantiates `count` times, a chunk at a time, and returns the roots.
    pub fn instantiate_batch(&mut self, root: Entity, count: usize) -> Result<Spawned, Error> {
        self.instantiate_as(root, count, None)
    }

    pub(crate) fn instantiate_as(
        &mut self,
        root: Entity,
        count: usize,
        reserved: Option<Entity>,
    ) -> Result<Spawned, Error> {
        let prototypes = Prototypes::capture(&self.storage, &self.group_of(root)?, &[0])?;
        Ok(prototypes.stamp(&mut self.storage, count, reserved, |outsider| outsider)?.swap_remove(0))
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
        let (mut pending, mut blobs) = (Vec::new(), foldhash::HashMap::default());
        for component in members.iter().flat_map(|member| source.components(*member)).flatten() {
            let Some(layout) = component.layout().filter(|layout| layout.blob_offsets().len() > 0) else { continue };
            let bytes = component.to_bytes();
            pending.extend(bytes.chunks(layout.size()).flat_map(|value| layout.blobs_in(value)).map(|(id, _)| id));
        }
        while let Some(id) = pending.pop() {
            if let Some(blob) = source.blobs.data(id).filter(|blob| blobs.insert(id, *blob).is_none()) {
                self.blobs.check(blob)?;
                pending.extend(blob.blobs());
            }
        }
        let copies =
            Prototypes::capture(&source.storage, &members, &[])?.stamp(&mut self.storage, 1, None, |_| Entity::NULL)?;
        // A count of its own, or each world would take the other's for a handle.
        blobs.into_values().for_each(|blob| self.blobs.hold(&std::sync::Arc::new((**blob).clone()), 0));
        Ok(positions.into_iter().filter_map(|position| copies[position].get(0)).collect())
    }

    /// The members of all these entities' groups, each once, and the position of each of `entities` among them.
    fn groups_of(&self, entities: &[Entity]) -> Result<(Vec<Entity>, Vec<usize>), Error> {
        let (mut members, mut positions) = (Vec::new(), foldhash::HashMap::default());
        for entity in entities {
            for member in self.group_of(*entity)? {
                positions.entry(member).or_insert_with(|| {
                    members.push(member);
                    members.len() - 1
                });
            }
        }
        Ok((members, entities.iter().map(|entity| positions[entity]).collect()))
    }
}
