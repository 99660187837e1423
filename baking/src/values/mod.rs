//! From layers of syntax to values: as bytes, through a layout, or as a plugin's type, through serde.
//!
//! A value may be written several times: in a declaration's defaults, a prefab, an instance, an override. Each is a
//! [`Layer`], and [`merge`] has the rules by which they combine.

mod blob_cache;
mod color;
mod context;
mod deserialize;
mod encode;
mod encode_blobs;
mod exported;
mod layer;
pub(crate) mod merge;
mod numbers;
mod probe;
mod references;
mod referents;

pub(crate) use blob_cache::BlobCache;
pub use color::Color;
pub(crate) use color::{linear_of_srgb, srgb_of_linear};
pub(crate) use context::{AssumedObjects, Context, Objects};
pub(crate) use deserialize::deserialize;
pub(crate) use encode::Encoder;
pub(crate) use exported::{Exported, encode_exported};
pub(crate) use layer::{Layer, Layers};
pub(crate) use probe::{ProbeFn, Request, probe};
pub use references::{FileRef, ObjectRef, PrefabRef, SceneRef};
pub(crate) use references::{LateObjectRef, ObjectPath, quoted};
pub(crate) use referents::{IgnoredReferents, Referents};
