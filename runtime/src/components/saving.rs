//! The components that saved games give a meaning to.

use subscene_schema::{Component, PrefabId};

/// Marks an entity whose state is not kept, such as a spark or a menu.
///
/// One that was spawned is left out of saves, and [`World::resume`](crate::World::resume) leaves it alone. One that was baked comes back
/// as it was baked.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "subscene::Transient")]
pub struct Transient;

/// On an object that has a `was`, a buffer of those paths.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "subscene::FormerPaths", buffer = 1)]
#[repr(C)]
pub struct FormerPath {
    /// A hash of the path.
    pub(crate) path: u64,
    /// How many levels above the object it starts.
    pub(crate) up: u32,
}

impl FormerPath {
    /// For one of the paths in a `was`.
    pub fn new(up: u32, path: &str) -> Self {
        Self { path: Self::hash(path), up }
    }

    pub(crate) fn hash(path: &str) -> u64 {
        PrefabId::of(path).to_bits()
    }
}
