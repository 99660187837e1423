//! For the examples' tests.

use subscene_runtime::prelude::Library;

/// One of the sample scenes, baked in memory.
pub fn baked(scene: &str) -> Library {
    let project = subscene_baking::Project::new("../scenes").plugins(bake_cli::bundled_plugins());
    project.only_scene(scene).to_library().unwrap_or_else(|error| panic!("{error}"))
}
