//! Makes a `.glb` or `.gltf` file a prefab, and a source of geometry for other plugins.
//!
//! It reads the format with serde. The `gltf` crate refuses files that require quantization or GPU instancing, and panics on
//! some broken ones.
//!
//! ```text
//! parse ── file ── accessor ─┬─ primitive ── skin ─┬─ model       geometry, materials and motion, for any baker
//!   │                        ├─ rig, clips ────────┤
//!   │                        └─ instances ─────────┤
//!   └─ hierarchy ── directory ─────────────────────┴─ prefab      objects and their components
//!                       └─ contents                               `bake inspect`
//! ```
#![forbid(unsafe_code)]

mod accessor;
mod budget;
mod clips;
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
mod motion;
mod optics;
mod parse;
mod pointers;
mod pose;
mod prefab;
mod primitive;
mod rig;
mod settings;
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
        .baker(motion::warn_if_still)
        .warning(components::EXTRAS_SKIPPED)
        .warning(components::EXTRA_WRONG)
        .warning(losses::NOT_IMPORTED)
        .warning(losses::DAMAGE_SKIPPED)
        .warning(motion::ANIMATION_SKIPPED)
        .warning(prefab::NOT_PLACED)
}
