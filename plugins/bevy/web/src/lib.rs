//! A streamed scene in Bevy in a browser. The page calls [`Game::frame`].

use bevy_app::{App, TaskPoolPlugin};
use bevy_asset::AssetPlugin;
use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use subscene_bevy::{BakedProgress, BakedScene, BakedSceneState, BakedSection, StreamAround, SubscenePlugin};
use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen]
pub struct Game {
    app: App,
    scene: Entity,
    viewer: Entity,
}

#[wasm_bindgen]
impl Game {
    #[wasm_bindgen(constructor)]
    pub fn new(output: &str, scene: &str, reach: f32) -> Self {
        let mut app = App::new();
        app.add_plugins((
            TaskPoolPlugin::default(),
            AssetPlugin::default(),
            TransformPlugin,
            SubscenePlugin::from_assets(output),
        ));
        let viewer = app.world_mut().spawn(StreamAround::new(reach, reach)).id();
        let scene = app.world_mut().spawn(BakedScene::new(scene).streamed()).id();
        Self { app, scene, viewer }
    }

    /// Runs a frame with the viewer at a place. Once nothing is on its way, it gives how many entities the sections after 0 have.
    pub fn frame(&mut self, x: f32, z: f32) -> Result<Option<usize>, String> {
        let place = Transform::from_xyz(x, 0.0, z);
        self.app.world_mut().entity_mut(self.viewer).insert((place, GlobalTransform::from(place)));
        self.app.update();
        let world = self.app.world();
        if let Some(BakedSceneState::Failed(error)) = world.get(self.scene) {
            return Err(error.to_string());
        }
        let is_complete = world.get::<BakedProgress>(self.scene).is_some_and(BakedProgress::is_complete);
        Ok(self.count().filter(|_| is_complete))
    }

    fn count(&self) -> Option<usize> {
        let world = self.app.world();
        let mut count = 0;
        for holder in world.get::<Children>(self.scene)? {
            if world.get::<BakedSection>(*holder)?.number != 0 {
                count += world.get::<Children>(*holder)?.len();
            }
        }
        Some(count)
    }
}
