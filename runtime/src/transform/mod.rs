//! Positions and hierarchies.

mod components;

pub use components::{LocalToWorld, LocalTransform, Parent, PostTransformMatrix};

use crate::{Static, World};

/// Registers Subscene's own baked components, so that their layouts are checked at load rather than at first use.
pub(crate) fn register(world: &mut World) {
    let all = [
        World::register::<LocalToWorld>,
        World::register::<LocalTransform>,
        World::register::<PostTransformMatrix>,
        World::register::<Parent>,
        World::register::<Static>,
    ];
    all.into_iter().try_for_each(|register| register(world)).expect("a new world has no other type with these names");
}
