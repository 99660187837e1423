//! What the examples share: the Rust side of `scenes/game.components.ron`, and a headless game loop.

/// Written by `bake components scenes --rust`.
#[allow(missing_docs)]
#[rustfmt::skip]
mod components;

use std::time::Duration;

pub use components::*;
use subscene_runtime::prelude::*;

/// Any error.
pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// The length of a frame.
pub const FRAME: Duration = Duration::from_millis(20);

/// A world with one scene, and its systems.
pub struct Game {
    /// The world.
    pub world: World,
    /// The scene.
    pub scene: SceneInstance,
    /// The systems.
    pub schedule: Schedule,
}

impl Game {
    /// Loads a scene, with only the default systems.
    pub fn new(library: &Library, scene: &str) -> Outcome<Self> {
        let mut world = World::new();
        Ok(Self { scene: world.load(library, scene)?, world, schedule: Schedule::new() })
    }

    /// Runs this many frames.
    pub fn play(&mut self, frames: u32) -> Outcome {
        Ok((0..frames).try_for_each(|_| self.schedule.update(&mut self.world, FRAME))?)
    }

    /// Where an object of the scene is now.
    pub fn position(&self, path: &str) -> Outcome<Vec3> {
        let entity = self.world.find(self.scene, path).ok_or_else(|| format!("there is no `{path}`"))?;
        Ok(self.world.get::<LocalToWorld>(entity)?.position())
    }
}

/// Opens what `bake` wrote.
pub fn baked() -> Outcome<Library> {
    // As text, because `main` prints an error with `Debug`.
    Ok(Library::open("baked").map_err(|error| error.to_string())?)
}
