//! Entities and components without their Rust types.

use std::sync::Arc;

use subscene_schema::{Component, Entity, Layout};

use crate::error::Error;
use crate::storage::{ComponentId, ComponentView, RawComponent};
use crate::world::World;

impl World {
    /// A number that is the same for entities with the same components.
    #[doc(hidden)]
    #[inline]
    pub fn archetype_number(&self, entity: Entity) -> Option<usize> {
        Some(self.storage.locate(entity).ok()?.archetype())
    }

    /// All of an entity's components, whether or not the game has types for them.
    #[inline]
    pub fn components(&self, entity: Entity) -> Result<impl Iterator<Item = ComponentView<'_>>, Error> {
        self.storage.components(entity)
    }

    /// The id of `T` in this world.
    pub fn component_id<T: Component>(&mut self) -> Result<ComponentId, Error> {
        self.storage.register::<T>()
    }

    /// The id of the component with this layout. It fails if the name is known with another.
    pub fn register_layout(&mut self, layout: &Arc<Layout>) -> Result<ComponentId, Error> {
        self.storage.register_layout(layout)
    }

    /// The bytes of one default value or buffer element of a baked component.
    #[doc(hidden)]
    pub fn default_bytes(&self, id: ComponentId) -> Vec<u8> {
        self.storage.registry().infos().get(id.index()).map(|info| info.default_bytes()).unwrap_or_default()
    }

    /// Appends the bytes that each of `entities` has of one component. `None` at the first that has none in its chunk.
    #[doc(hidden)]
    pub fn append_column(
        &self,
        id: ComponentId,
        entities: impl Iterator<Item = Entity>,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        self.storage.append_column(id, entities, out)
    }

    /// A handle that other values can refer to at once, and that [`edit_raw`](Self::edit_raw) brings to life.
    pub fn reserve_entity(&mut self) -> Entity {
        self.storage.reserve_entity()
    }

    /// Adds and removes components in one move. The bytes are checked against each component's layout.
    pub fn edit_raw(
        &mut self,
        entity: Entity,
        added: &[RawComponent<'_>],
        removed: &[ComponentId],
    ) -> Result<(), Error> {
        self.storage.edit_raw(entity, added, removed)
    }
}
