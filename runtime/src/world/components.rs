//! Reading and changing one entity's components, or those of a whole query.

use subscene_schema::{Bundle, Component, Entity};

use crate::error::Error;
use crate::query::QueryFilter;
use crate::world::World;

impl World {
    /// Makes `T` known before it is loaded, so that an image with an older layout is converted rather than refused.
    /// Nothing else needs registering.
    pub fn register<T: Component>(&mut self) -> Result<(), Error> {
        self.storage.register::<T>().map(drop)
    }

    /// The entity's `T`, on or off. To look up many, a [`Lookup`](crate::query::Lookup) is faster.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// assert_eq!(world.get::<Health>(orc)?.0, 9.0);
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    #[inline]
    pub fn get<T: Component>(&self, entity: Entity) -> Result<&T, Error> {
        self.storage.get(entity)
    }

    /// The entity's `T`, which now counts as changed.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// world.get_mut::<Health>(orc)?.0 -= 2.0;
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    #[inline]
    pub fn get_mut<T: Component>(&mut self, entity: Entity) -> Result<&mut T, Error> {
        self.storage.get_mut(entity)
    }

    /// Whether the entity has a `T`, on or off.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// assert!(world.has::<Health>(orc) && !world.has::<Parent>(orc));
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    #[inline]
    pub fn has<T: Component>(&self, entity: Entity) -> bool {
        self.get::<T>(entity).is_ok()
    }

    /// Replaces a component that the entity must already have.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// world.set(orc, Health(1.0))?;
    /// assert!(world.set(orc, LocalTransform::IDENTITY).is_err());
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn set<T: Component>(&mut self, entity: Entity, value: T) -> Result<(), Error> {
        self.get::<T>(entity)?;
        self.add(entity, value)
    }

    /// Adds components, replacing those that the entity has.
    ///
    /// A new shared value moves the entity to another chunk. Replacing a chunk component changes it for the whole chunk.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// world.add(orc, (Health(20.0), LocalTransform::IDENTITY))?;
    /// assert!(world.has::<LocalTransform>(orc));
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    #[inline]
    pub fn add(&mut self, entity: Entity, bundle: impl Bundle) -> Result<(), Error> {
        self.storage.add(entity, bundle, false)
    }

    /// Removes whichever of these components the entity has.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// world.remove::<(Health, Parent)>(orc)?;
    /// assert!(!world.has::<Health>(orc));
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    #[inline]
    pub fn remove<B: Bundle>(&mut self, entity: Entity) -> Result<(), Error> {
        self.storage.remove::<B>(entity)
    }

    /// Adds a clone of `bundle` to every entity that passes `F`.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # #[derive(Component, Clone, Copy)] #[component(enableable)] struct Stunned;
    /// # let mut world = World::new();
    /// # let orc = world.spawn(Health(9.0))?;
    /// world.add_to_all::<With<Health>>(Stunned)?;
    /// assert!(world.has::<Stunned>(orc));
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn add_to_all<F: QueryFilter>(&mut self, bundle: impl Bundle + Clone) -> Result<(), Error> {
        self.matching::<F>()?.try_for_each(|entity| self.add(entity, bundle.clone()))
    }

    /// Removes `B` from every entity that passes `F`.
    pub fn remove_from_all<F: QueryFilter, B: Bundle>(&mut self) -> Result<(), Error> {
        self.matching::<F>()?.try_for_each(|entity| self.remove::<B>(entity))
    }

    /// Last first, because taking a chunk's last row moves no other.
    fn matching<F: QueryFilter>(&self) -> Result<impl Iterator<Item = Entity> + use<F>, Error> {
        Ok(self.read_filtered::<(), F>()?.entities().collect::<Vec<_>>().into_iter().rev())
    }

    /// Whether the entity's enableable `T` is switched on.
    pub fn is_enabled<T: Component>(&self, entity: Entity) -> Result<bool, Error> {
        let (archetype, at, column) = self.storage.switch::<T>(entity)?;
        Ok(column.switch.is_none_or(|switch| archetype.is_enabled(at.chunk(), at.row(), switch)))
    }

    /// Switches the entity's enableable `T`, with no structural change.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # #[derive(Component, Clone, Copy)] #[component(enableable)] struct Stunned;
    /// # #[derive(Component, Clone, Copy, Debug, Default, PartialEq)] #[repr(C)] struct Health(f32);
    /// # let mut world = World::new();
    /// let orc = world.spawn(Stunned)?;
    /// world.set_enabled::<Stunned>(orc, false)?;
    /// assert!(world.read::<&Stunned>()?.is_empty());
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn set_enabled<T: Component>(&mut self, entity: Entity, enabled: bool) -> Result<(), Error> {
        let (archetype, at, column) = self.storage.switch::<T>(entity)?;
        if let Some(switch) = column.switch {
            archetype.set_enabled(at.chunk(), at.row(), switch, enabled);
        }
        archetype.stamp(at.chunk(), column, self.storage.rows().tick());
        Ok(())
    }
}
