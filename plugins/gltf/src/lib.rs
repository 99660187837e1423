//! Makes a `.glb` or `.gltf` file a prefab, and a source of geometry for other plugins.
//!
//! It reads the format with serde. The `gltf` crate refuses files that require quantization or GPU instancing, and panics on
//! some broken ones.
//!
//! ```text
//! parse ── file ── accessor ─┬─ primitive ── skin ─┬─ model       geometry and materials, for any baker
//!   │                        └─ instances ─────────┤
//!   └─ hierarchy ── directory ─────────────────────┴─ prefab      objects and their components
//!                       └─ contents                               `bake inspect`
//! ```
#![forbid(unsafe_code)]

mod accessor;
mod budget;
mod components;
mod compression;
mod contents;
mod directory;
mod extras;
mod file;
mod hierarchy;
mod instances;
mod json;
mod losses;
mod materials;
mod model;
mod parse;
mod pose;
mod prefab;
mod primitive;
mod shapes;
mod skin;

use subscene_baking::Plugin;

#[doc(hidden)]
pub use contents::Contents;

const EXTENSIONS: [&str; 2] = ["glb", "gltf"];

/// The importer, and the model reader.
pub fn plugin() -> Plugin {
    Plugin::new("gltf")
        .importer(&EXTENSIONS, prefab::import_gltf)
        .model_reader(&EXTENSIONS, model::read_model)
        .warning(components::EXTRAS_SKIPPED)
        .warning(losses::NOT_IMPORTED)
        .warning(losses::DAMAGE_SKIPPED)
        .warning(prefab::ANIMATION_SKIPPED)
        .warning(prefab::NOT_PLACED)
}
