//! The game. Nothing in it knows of the browser, and nothing waits.

use std::time::Duration;

use subscene_runtime::prelude::*;
use subscene_runtime::scene::{Downloads, Layer, LoadError};

const SCENE: &str = "demos/open-world";

#[derive(Default)]
pub struct Game {
    pub downloads: Downloads,
    world: World,
    /// Once the pack's index has come.
    forest: Option<SceneInstance>,
}

impl Game {
    /// Returns whether all that is near the camera has loaded.
    pub fn frame(&mut self, camera: Vec3) -> Result<bool, LoadError> {
        let forest = match self.forest {
            Some(forest) => forest,
            None => match Library::from_layer(Layer::download(&self.downloads, "game.pack")) {
                Ok(library) => *self.forest.insert(self.world.open_scene(&library, SCENE, None)?),
                Err(error) if error.is_pending() => return Ok(false),
                Err(error) => return Err(error),
            },
        };
        self.world.stream_around(forest, &[camera], 80.0, 120.0)?;
        for streamed in self.world.stream(Duration::from_millis(2)) {
            if let Err(error) = streamed.result {
                // The next frame requests it again. A real game would wait a little first.
                self.world.unload_section(forest, streamed.section)?;
                return Err(error);
            }
        }
        Ok(self.world.scene_state(forest).is_loaded())
    }

    pub fn trees(&self) -> Vec<Vec3> {
        let placed = self.world.read::<&LocalToWorld>();
        placed.iter().flat_map(|placed| placed.iter()).map(LocalToWorld::position).collect()
    }
}
