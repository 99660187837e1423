//! Makes a `.glb` or `.gltf` file a prefab, and a source of geometry for other plugins.
//!
//! It reads the format with serde. The `gltf` crate refuses files that require quantization or GPU instancing, and panics on
//! some broken ones.
#![forbid(unsafe_code)]

mod accessor;
mod budget;
mod extras;
mod file;
mod json;
mod materials;
mod meshes;
mod nodes;
mod prefab;

use subscene_baking::Plugin;

const EXTENSIONS: [&str; 2] = ["glb", "gltf"];

/// The importer, and the model reader.
pub fn plugin() -> Plugin {
    Plugin::new("gltf")
        .importer(&EXTENSIONS, prefab::import_gltf)
        .model_reader(&EXTENSIONS, meshes::read_model)
        .warning(prefab::EXTRAS_SKIPPED)
        .warning(prefab::ANIMATION_SKIPPED)
}
