//! Bakes RON subscenes into chunk images, and is the API that plugins are written against.
//!
//! A [`Project`] is a scenes folder and its [`Plugin`]s. Each scene goes through these modules, in order:
//!
//! `read` → `declare` → `expand` → `bakers` → `assemble` → `systems` → `fragment` → `write` → `publish`
//!
//! The modules are a stack of layers, which `docs/architecture.md` lists. Each imports only from those below it.

// The derive macros name this crate.
extern crate self as subscene_baking;

mod assemble;
mod assets;
mod bakers;
mod declare;
mod describe;
mod diagnostic;
#[doc(hidden)]
pub mod editing;
mod expand;
mod files;
mod forms;
mod fragment;
mod generators;
mod incremental;
mod limits;
mod log;
mod pack;
mod path;
mod pipeline;
mod plugin;
mod project;
mod publish;
mod read;
mod reader;
mod report;
mod settings;
mod syntax;
mod systems;
mod transform_usage;
mod values;
mod write;

pub use assemble::{BakingOnly, Extent, Section};
pub use assets::{Asset, Job, Processor};
pub use bakers::Baker;
pub use declare::{Authoring, FieldListing};
pub use describe::ComponentListing;
#[doc(hidden)]
pub use diagnostic::escape;
pub use diagnostic::{BakeError, Diagnostic, Level, Note, Place};
#[doc(hidden)]
pub use expand::Property;
pub use expand::{Generator, Importer, NewObject};
pub use pack::{Compression, Packed, Packer};
pub use plugin::Plugin;
#[doc(hidden)]
pub use plugin::Surface;
pub use project::{Project, Session};
#[doc(hidden)]
pub use publish::blob_origins;
pub use publish::merge;
pub use reader::{
    AssetSource, MeshName, Model, ModelClip, ModelCurve, ModelImage, ModelInfluences, ModelInterpolation,
    ModelMaterial, ModelMorph, ModelNode, ModelPart, ModelProperty, ModelSampler, ModelSkin, ModelSpecularGlossiness,
    ModelTexture, ModelTextureSlot, ModelTopology, ModelWrap, Reader, Target,
};
pub use report::{Error, Progress, Report, SceneReport, SceneStatus};
#[doc(hidden)]
pub use subscene_schema as __schema;
pub use subscene_schema::Authoring;
pub use systems::{BakedEntity, Everything, Findings, Moves, Phase};
pub use transform_usage::TransformUsageFlags;
pub use values::{Color, FileRef, ObjectRef, PrefabRef, SceneRef};
