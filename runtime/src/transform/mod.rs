//! Positions and hierarchies.

mod components;
mod hierarchy;
mod split;
mod system;

pub use components::{LocalToWorld, LocalTransform, Parent, PostTransformMatrix};
pub use hierarchy::Hierarchy;
pub use split::scale_rotation_position;
pub use system::update_transforms;

use crate::{ChunkBounds, Static, World, WorldBounds};

/// Registers Subscene's own baked components, so that their layouts are checked at load rather than at first use.
pub(crate) fn register(world: &mut World) {
    world.insert_resource(Hierarchy::default());
    let all = [
        World::register::<LocalToWorld>,
        World::register::<LocalTransform>,
        World::register::<PostTransformMatrix>,
        World::register::<Parent>,
        World::register::<Static>,
        World::register::<WorldBounds>,
        World::register::<ChunkBounds>,
    ];
    all.into_iter().try_for_each(|register| register(world)).expect("a new world has no other type with these names");
}
