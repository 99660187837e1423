//! What live link tells the game.

use subscene_schema::{Component, Entity};

use super::diff::{self, Difference};
use crate::scene::SceneInstance;

/// What a call of [`World::live_link`](crate::World::live_link) did.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Changes {
    /// The instances whose scenes had changed.
    pub scenes: Vec<SceneInstance>,
    /// The entities that it created.
    pub added: Vec<Entity>,
    /// The entities that it destroyed.
    pub removed: Vec<Entity>,
    /// The components that it added, changed or removed. An entity's come together.
    pub edited: Vec<Edit>,
    /// The paths of the named assets that are new or have changed, in order.
    pub assets: Vec<String>,
}

/// What a designer did to one component of one entity.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    entity: Entity,
    component: String,
    /// As it was baked, and as it is now; each with whether it is switched on.
    values: [Option<(Vec<u8>, bool)>; 2],
}

impl Edit {
    pub(super) fn new(entity: Entity, difference: &Difference) -> Self {
        let parts = match difference {
            Difference::Added(is) => [None, Some(is)],
            Difference::Removed(was) => [Some(was), None],
            Difference::Changed(was, is) => [Some(was), Some(is)],
        };
        Self {
            entity,
            component: difference.layout().name().into(),
            values: parts.map(|part| part.map(|part| (part.bytes.clone(), part.enabled))),
        }
    }

    /// The entity.
    pub fn entity(&self) -> Entity {
        self.entity
    }

    /// The component's stable name.
    pub fn component(&self) -> &str {
        &self.component
    }

    fn value<T: Component>(&self, side: usize) -> Option<T> {
        let (bytes, _) =
            self.values[side].as_ref().filter(|(_, enabled)| *enabled && self.component == T::SPEC.name)?;
        crate::storage::from_bytes(bytes).ok()
    }

    /// The value in the old bake. `None` if it was absent or switched off there, or is not a `T`.
    pub fn before<T: Component>(&self) -> Option<T> {
        self.value(0)
    }

    /// The value in the new bake, likewise.
    pub fn after<T: Component>(&self) -> Option<T> {
        self.value(1)
    }
}

/// What live link does to a value, for a game that keeps a copy elsewhere: `current`, with each field that differs between
/// `before` and `after` taken from `after`. It fails only for a managed component.
pub fn patched<T: Component>(before: &T, after: &T, current: &T) -> Result<T, crate::error::Error> {
    let [before, after, mut bytes] = [before, after, current].map(|value| {
        let mut bytes = Vec::new();
        crate::storage::append_bytes(value, &mut bytes);
        bytes
    });
    if let Some(layout) = T::layout() {
        diff::patch(layout, &before, &after, &mut bytes);
    }
    crate::storage::from_bytes(&bytes)
}
