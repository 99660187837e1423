//! Worlds that remember: streaming that keeps state, saved games, and snapshots.

mod bad_saves;
mod live_edits;
mod model;
mod news;
mod patches;
mod residence;
mod rollback;
mod rollback_edges;
mod saves;
mod streaming;

use std::time::Duration;

use subscene_runtime::prelude::*;
use subscene_runtime::scene::Save;

use crate::support::*;

const ORC: &str = r#"Prefab(components: [Health(current: 5, max: 5), Follow(target: Object("Axe"))], children: [
    (name: "Axe", position: (1, 0, 0), components: [Spin(speed: 1)]),
])"#;

/// A game of the scene `main`, which keeps state.
struct Game {
    scratch: Scratch,
    library: Library,
    world: World,
    scene: SceneInstance,
}

impl Game {
    fn new(objects: &str) -> Self {
        Self::of(Scratch::with_scene(objects))
    }

    /// With cells that are 100 wide, and the template `orc.prefab.ron`.
    fn on_a_grid(objects: &str) -> Self {
        let scratch = Scratch::new();
        scratch.write("orc.prefab.ron", ORC);
        scratch.write("main.subscene.ron", grid_scene(objects));
        Self::of(scratch)
    }

    fn of(scratch: Scratch) -> Self {
        let library = scratch.build();
        let mut world = World::new();
        let scene = world.load(&library, "main").unwrap();
        world.keep_state(scene).unwrap();
        Self { scratch, library, world, scene }
    }

    fn at(&self, path: &str) -> Entity {
        self.world.handle_of(self.scene, path).unwrap().unwrap_or_else(|| panic!("there is no {path}"))
    }

    fn health(&mut self, path: &str) -> &mut Health {
        self.world.get_mut(self.at(path)).unwrap()
    }

    fn place(&mut self, entity: Entity, x: f32) {
        self.world.get_mut::<LocalTransform>(entity).unwrap().position.x = x;
    }

    fn spawn_orc(&mut self, x: f32) -> Entity {
        let template = self.world.template(PrefabId::of("orc.prefab.ron")).unwrap();
        let orc = self.world.instantiate_into(template, self.scene).unwrap();
        self.place(orc, x);
        orc
    }

    fn reload(&mut self, section: u32) {
        self.world.unload_section(self.scene, section).unwrap();
        self.world.load_section(self.scene, section).unwrap();
    }

    /// Streams until only what is around `x` is there.
    fn walk_to(&mut self, x: f32) {
        self.world.stream_around(self.scene, &[Vec3::new(x, 0.0, 50.0)], 20.0, 30.0).unwrap();
        self.finish_loading();
    }

    fn finish_loading(&mut self) {
        eventually(|| {
            self.world.stream(Duration::MAX);
            !matches!(self.world.scene_state(self.scene), LoadState::Loading)
        });
        assert_eq!(self.world.take_losses(), []);
    }

    fn save(&self) -> Save {
        let capture = self.world.save().unwrap();
        assert_eq!(capture.left_out(), []);
        Save::from_bytes(&capture.to_bytes().unwrap()).unwrap()
    }

    /// Returns the losses.
    fn resume(&mut self, save: &Save) -> Vec<String> {
        let resumed = self.world.resume(save, &self.library).unwrap();
        self.scene = resumed.scene("main").unwrap();
        resumed.losses.iter().map(ToString::to_string).collect()
    }

    /// Saves, and resumes in a new world.
    fn restart(&mut self) {
        let save = self.save();
        self.world = World::new();
        assert_eq!(self.resume(&save), [""; 0]);
    }

    /// The same, with files replaced in between. Returns the losses.
    fn patch(&mut self, files: &[(&str, &str)]) -> Vec<String> {
        let save = self.save();
        for (path, text) in files {
            self.scratch.write(path, text);
        }
        self.library = self.scratch.build();
        self.world = World::new();
        self.resume(&save)
    }

    fn patch_scene(&mut self, objects: &str) -> Vec<String> {
        self.patch(&[("main.subscene.ron", &scene(objects))])
    }
}

fn grid_scene(objects: &str) -> String {
    let spawner = r#"(name: "Spawner", components: [Waypoint([(look_at: Prefab("orc.prefab.ron"))])]),"#;
    format!("Subscene(grid: 100, objects: [{spawner} {objects}])")
}

fn health(current: f32, max: f32) -> Health {
    Health { current, max }
}

fn healths(world: &World) -> Vec<Health> {
    world.read::<&Health>().unwrap().into_iter().copied().collect()
}
