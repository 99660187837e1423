//! What the baker and the game agree on: type layouts, blob layouts and the image format.
//!
//! Games and plugins reach this crate as `subscene_runtime::schema`, which is also the path that the derive macros
//! expand to.

#[cfg(target_endian = "big")]
compile_error!("Subscene maps little-endian images in place, so it needs a little-endian target");

mod asset;
pub mod blob;
mod buffer;
mod bundle;
mod component;
#[cfg(feature = "serde")]
#[doc(hidden)]
pub mod exported;
mod handles;
#[doc(hidden)]
pub mod image;
mod layout;
mod maybe;
#[doc(hidden)]
pub mod names;
mod plain;
#[doc(hidden)]
pub mod probe;
#[doc(hidden)]
pub mod refusals;
#[doc(hidden)]
pub mod renumbering;
#[cfg(feature = "serde")]
#[doc(hidden)]
pub mod serde_impls;
mod short_string;
mod types;

#[doc(hidden)]
pub use asset::AssetEntry;
pub use asset::{AssetRef, AssetType};
pub use blob::Blob;
#[doc(hidden)]
pub use buffer::BufferShape;
pub use buffer::{Buffer, BufferElement};
pub use bundle::Bundle;
#[doc(hidden)]
pub use bundle::{TypeVisitor, ValueVisitor};
pub use component::{Abilities, Component, ComponentSpec, HoldsEntities, Kind};
pub use handles::{BlobRef, Entity, PrefabId, SceneId};
pub use layout::Layout;
#[doc(hidden)]
pub use layout::Slot;
pub use maybe::Maybe;
pub use plain::Plain;
#[doc(hidden)]
pub use short_string::short_text;
pub use short_string::{ShortString, TextDoesNotFit};
#[doc(hidden)]
pub use subscene_derive::{Aspect, Authoring, SystemParam};
pub use subscene_derive::{Blob, Component, HoldsEntities, Plain};
pub use types::{EnumType, Field, StructType, Type, TypeError, Variant};
