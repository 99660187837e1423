//! An ECS that memory-maps baked scenes and adopts their chunks.
//!
//! ```no_run
//! use subscene_runtime::prelude::*;
//!
//! #[derive(Component, Clone, Copy)]
//! #[repr(C)]
//! struct RotationSpeed {
//!     degrees_per_second: f32,
//! }
//!
//! let library = Library::open("baked")?;
//! let mut world = World::new();
//! world.load(&library, "windmill")?;
//! for (transform, speed) in world.query::<(&mut LocalTransform, &RotationSpeed)>()? {
//!     transform.rotate_y(speed.degrees_per_second.to_radians() / 60.0);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The modules are a stack of layers, which `docs/architecture.md` lists. Each imports only from those below it.

// The derive macros name this crate.
extern crate self as subscene_runtime;

mod blobs;
mod clock;
mod commands;
mod components;
mod error;
mod gauge;
mod image;
mod paged;
mod params;
pub mod query;
mod rollback;
pub mod scene;
mod storage;
pub mod system;
pub mod transform;
mod value;
mod world;

pub use blobs::{BlobHandle, Blobs};
pub use commands::{CommandBuffer, ParallelWriter};
pub use components::{Aabb, ChunkBounds, WorldBounds};
pub use components::{Destroyed, Disabled, InstanceOf, LinkedEntity, LinkedEntityGroup, Prefab, Static, Transient};
#[doc(hidden)]
pub use components::{FormerPath, StaysInactive, TemplateReference};
pub use error::Error;
pub use glam;
pub use rollback::Snapshot;
pub use storage::Spawned;
pub use subscene_schema as schema;
pub use subscene_schema::{AssetRef, Maybe, ShortString};
pub use subscene_schema::{Blob, BlobRef, Buffer, Bundle, Component, Entity, HoldsEntities, Plain, PrefabId, SceneId};
pub use world::World;

/// Components as bytes, for tools and bridges that have no Rust type for them.
pub mod reflect {
    pub use crate::storage::{ComponentId, ComponentView, RawComponent, append_bytes, from_bytes};
    pub use crate::value::Value;
    pub use crate::world::ArchetypeInfo;
}

/// What most games use.
pub mod prelude {
    pub use glam::{Mat4, Quat, Vec2, Vec3, Vec4};
    pub use rayon::iter::ParallelIterator as _;

    pub use crate::query::{Added, Aspect, Changed, Include, Off, Or, Present, Query, Removed, Switch, With, Without};
    pub use crate::scene::{Library, LoadState, OwnedBy, SceneInstance};
    pub use crate::system::{
        Commands, Either, EventReader, EventWriter, Group, IntoSystem, Local, Res, ResMut, Schedule, System,
        SystemParam, Time,
    };
    pub use crate::transform::{LocalToWorld, LocalTransform, Parent, PostTransformMatrix};
    pub use crate::{AssetRef, Maybe, ShortString};
    pub use crate::{Blob, BlobRef, Blobs, Buffer, CommandBuffer, Component, Entity, Plain, PrefabId, SceneId, World};
    pub use crate::{Disabled, LinkedEntityGroup, Prefab, Static};
}
