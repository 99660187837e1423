//! The plugin with what the stock bakers make, in apps with no renderer.

mod characters;
mod physics;
mod running;

use std::path::Path;
use std::time::Duration;

use bevy::animation::AnimationPlugin;
use bevy::mesh::MeshPlugin;
use bevy::prelude::*;
use bevy::time::{TimePlugin, TimeUpdateStrategy};
use subscene_bevy::*;
use subscene_bevy_checks::{Level, run_until};

const FRAME: Duration = Duration::from_micros(15_625);

struct Game {
    app: App,
    level: Level,
    root: Entity,
}

impl Game {
    /// With the sample town's models at hand, and nothing loaded.
    fn new(objects: &str) -> Self {
        let models = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../scenes/town");
        let level = Level::new(Some(&models), None, objects);
        let mut app = App::new();
        app.add_plugins((
            TaskPoolPlugin::default(),
            TimePlugin,
            level.assets(),
            TransformPlugin,
            MeshPlugin,
            AnimationPlugin,
        ));
        app.init_asset::<Image>().init_asset::<StandardMaterial>().add_plugins(avian3d::PhysicsPlugins::default());
        app.add_plugins((
            SubscenePlugin::from_assets("baked").live_link().budget(Duration::ZERO),
            RunningWorldPlugin::default(),
        ));
        app.insert_resource(TimeUpdateStrategy::ManualDuration(FRAME));
        app.finish();
        Self { app, level, root: Entity::PLACEHOLDER }
    }

    fn load(mut self, scene: impl Bundle) -> Self {
        let root = self.app.world_mut().spawn(scene).id();
        run_until(&mut self.app, |world| matches!(world.get(root), Some(BakedSceneState::Ready)));
        Self { root, ..self }
    }

    fn with(objects: &str) -> Self {
        Self::new(objects).load(BakedScene::new("main"))
    }

    fn run(&mut self, frames: u32) {
        for _ in 0..frames {
            self.app.update();
        }
    }

    fn save(&mut self, objects: &str) {
        self.level.save(objects);
        self.app.update();
    }

    #[track_caller]
    fn at(&self, path: &str) -> Entity {
        self.app.world().resource::<Baked>().find(self.root, path).unwrap()
    }

    #[track_caller]
    fn get<T: Component>(&self, entity: Entity) -> &T {
        self.app.world().get(entity).unwrap()
    }

    #[track_caller]
    fn position(&self, path: &str) -> Vec3 {
        self.get::<GlobalTransform>(self.at(path)).translation()
    }

    fn all<T: Component>(&mut self) -> Vec<Entity> {
        self.app.world_mut().query_filtered::<Entity, With<T>>().iter(self.app.world()).collect()
    }

    /// What Bevy's shader would be given for the one skinned mesh.
    fn skin_matrices(&mut self) -> Vec<Mat4> {
        let [mesh] = self.all::<bevy::mesh::skinning::SkinnedMesh>()[..] else {
            panic!("there is not one skinned mesh")
        };
        let skin = self.get::<bevy::mesh::skinning::SkinnedMesh>(mesh);
        let binds = self.app.world().resource::<Assets<bevy::mesh::skinning::SkinnedMeshInverseBindposes>>();
        let pairs = skin.joints.iter().zip(binds.get(&skin.inverse_bindposes).unwrap().iter());
        pairs.map(|(joint, bind)| self.get::<GlobalTransform>(*joint).to_matrix() * *bind).collect()
    }
}

#[track_caller]
fn assert_near(found: Vec3, expected: impl Into<Vec3>, tolerance: f32) {
    let expected = expected.into();
    assert!(found.abs_diff_eq(expected, tolerance), "{found} is not {expected}");
}
