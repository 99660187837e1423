//! Baked scenes in a world: loading, streaming, unloading, saved games and live link.
//!
//! A [`Library`] is an output folder, a pack, or a stack of them. [`World::load`](crate::World::load) brings in a whole scene at once;
//! [`open_scene`](crate::World::open_scene) and [`stream`](crate::World::stream) do it a section at a time.

mod anatomy;
mod convert;
mod downloads;
mod error;
mod instance;
mod layer;
mod library;
mod live;
mod load;
mod lookup;
mod old_blobs;
mod pack;
mod placement;
mod places;
mod prepare;
mod replacements;
mod rollback;
mod save;
mod source;
mod stack;
mod state;
mod stream;
mod translate;
mod twins;
mod updates;
mod verify;
mod worker;

#[doc(hidden)]
pub use anatomy::Anatomy;
pub use downloads::Downloads;
pub use error::LoadError;
pub use instance::{OwnedBy, SceneInstance};
pub use layer::Layer;
pub use library::{Library, SectionInfo};
pub use live::{Changes, Edit, patched};
pub(crate) use rollback::ScenesCopy;
pub use save::{Capture, Resumed, Save, SaveError, losses_between};
pub use source::Storage;
pub use state::Loss;
pub use stream::{LoadState, Streamed};
