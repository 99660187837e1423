//! Subscene's own components, and the data that goes with them. Nothing here knows of a world.

mod bounds;
mod builtin;
mod hierarchy;
mod saving;
mod split;
mod template_reference;
mod transform;

pub use bounds::{Aabb, ChunkBounds, WorldBounds};
pub use builtin::{
    CopiedFrom, Destroyed, Disabled, InstanceOf, LinkedEntity, LinkedEntityGroup, Prefab, Static, StaysInactive,
};
pub use hierarchy::Hierarchy;
pub(crate) use hierarchy::{Link, Outdated};
pub use saving::{FormerPath, Transient};
pub use split::scale_rotation_position;
pub use template_reference::TemplateReference;
pub use transform::{LocalToWorld, LocalTransform, Parent, PostTransformMatrix};
