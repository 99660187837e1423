//! [`Link`]: an entity reference that both worlds can hold.

use std::fmt;

use bevy_ecs::entity::{Entity, EntityMapper, MapEntities};
use subscene_runtime as ours;

/// The Rust type of a field that is declared as `Entity`. Once spawned, it refers to a Bevy entity of the same scene instance,
/// or to a [`BakedTemplate`](crate::BakedTemplate).
#[derive(ours::Plain, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Link(pub(crate) ours::Entity);

impl Link {
    /// `None` if it is null.
    pub fn get(self) -> Option<Entity> {
        Entity::try_from_bits(self.0.to_bits().rotate_left(32))
    }
}

impl From<Entity> for Link {
    fn from(entity: Entity) -> Self {
        // The low half of Bevy's bits is never zero, and a high half of zero is our null.
        Self(ours::Entity::from_bits(entity.to_bits().rotate_left(32)))
    }
}

impl MapEntities for Link {
    fn map_entities<E: EntityMapper>(&mut self, mapper: &mut E) {
        *self = self.get().map_or(*self, |entity| mapper.get_mapped(entity).into());
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}
