//! Loading baked scenes into a world.

mod error;
pub(crate) mod image;
mod instance;
mod library;
mod load;
mod lookup;

pub use error::LoadError;
pub use instance::SceneInstance;
pub(crate) use instance::Scenes;
pub use library::{Library, Storage};
