//! An app that follows a scene as it is edited.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use bevy_app::{App, TaskPoolPlugin};
use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use subscene_baking::Project;
use subscene_bevy::*;
use subscene_runtime as ours;
use subscene_runtime::BlobRef;
use subscene_runtime::glam::Mat4;
use subscene_runtime::scene::Library;

pub const DECLARATIONS: &str = r#"Components({
    "Health": (usage: [Dynamic], enableable: true, fields: { "current": F32, "max": F32 }),
    "Follow": (fields: { "target": Entity }),
    "Stop": (kind: Buffer, fields: { "at": Entity }),
    "Sign": (fields: { "text": Blob(String) }),
    "Unwanted": (),
})"#;

pub const ORC: &str = r#"Prefab(components: [Health(max: 7), Sign(text: "Grr"), Follow(target: Object("Axe"))], children: [
    (name: "Axe", position: (1, 0, 0), usage: [Renderable]),
    (name: "Pet", usage: [Dynamic, WorldSpace]),
])"#;

#[derive(Component, ours::Component, Clone, Copy, Debug, PartialEq)]
#[subscene(enableable)]
#[repr(C)]
pub struct Health {
    pub current: f32,
    pub max: f32,
}

#[derive(Component, ours::Component, Clone, Copy)]
#[repr(C)]
pub struct Follow {
    pub target: Link,
}

#[derive(ours::Component, Clone, Copy)]
#[component(buffer)]
#[repr(C)]
pub struct Stop {
    pub at: Link,
}

#[derive(Component, ours::Component, Clone, Copy)]
#[repr(C)]
pub struct Sign {
    pub text: BlobRef<String>,
}

pub struct Game {
    pub app: App,
    pub folder: tempfile::TempDir,
}

impl Game {
    pub fn new(objects: &str) -> Self {
        let mut game = Self { app: App::new(), folder: tempfile::tempdir().unwrap() };
        game.save(objects);
        let plugin = SubscenePlugin::new(game.folder.path().join("baked")).budget(Duration::ZERO).live_link();
        game.app.add_plugins((TaskPoolPlugin::default(), TransformPlugin, plugin));
        game.app
            .register_baked::<Health>()
            .register_baked::<Follow>()
            .register_baked::<Sign>()
            .register_baked_buffer::<Stop>()
            .update();
        game
    }

    pub fn save(&mut self, objects: &str) {
        let (folder, scene) = (self.folder.path(), format!("Subscene(objects: [{objects}])"));
        for (name, text) in
            [("game.components.ron", DECLARATIONS), ("orc.prefab.ron", ORC), ("main.subscene.ron", &scene)]
        {
            std::fs::write(folder.join(name), text).unwrap();
        }
        let report = Project::new(folder).build(folder.join("baked")).unwrap();
        assert!(!report.has_errors(), "{:?}", report.diagnostics);
        self.app.update();
    }

    pub fn world(&mut self) -> &mut World {
        self.app.world_mut()
    }

    /// Updates until a scene is ready or has failed. The limit is only there so that a fault cannot hang a test.
    pub fn settle(&mut self, root: Entity) -> Entity {
        let started = Instant::now();
        self.app.update();
        while matches!(self.get(root), BakedSceneState::Loading | BakedSceneState::Spawning) {
            assert!(started.elapsed().as_secs() < 120);
            self.app.update();
        }
        root
    }

    pub fn load(&mut self, with: impl Bundle) -> Entity {
        let root = self.world().spawn((BakedScene::new("main").with_names(), with)).id();
        self.settle(root)
    }

    #[track_caller]
    pub fn at(&self, root: Entity, path: &str) -> Entity {
        self.app.world().resource::<Baked>().find(root, path).unwrap()
    }

    #[track_caller]
    pub fn get<T: Component>(&self, entity: Entity) -> &T {
        self.app.world().get(entity).unwrap()
    }

    pub fn exists(&self, entity: Entity) -> bool {
        self.app.world().get_entity(entity).is_ok()
    }

    pub fn count(&self) -> u32 {
        self.app.world().entities().count_spawned()
    }

    /// Checks each world matrix, after Bevy's own propagation, against a plain load of the same bake.
    #[track_caller]
    pub fn assert_placed(&mut self, root: Entity) {
        let (library, mut plain) = (Library::open(self.folder.path().join("baked")).unwrap(), ours::World::new());
        plain.load(&library, "main").unwrap();
        self.world().query::<(&mut Transform, &mut GlobalTransform)>().iter_mut(self.app.world_mut()).for_each(
            |(mut own, mut global)| {
                own.set_changed();
                *global = GlobalTransform::IDENTITY;
            },
        );
        self.app.update();
        for (entity, placed) in plain.read::<(ours::Entity, &ours::transform::LocalToWorld)>().unwrap() {
            let path = plain.path_of(entity).unwrap();
            let [origin, actual]: [Mat4; 2] =
                [root, self.at(root, &path)].map(|entity| self.get::<GlobalTransform>(entity).to_matrix());
            assert!(
                actual.abs_diff_eq(origin * placed.matrix, 1e-4),
                "{path}: {actual} is not {}",
                origin * placed.matrix
            );
        }
    }
}

pub const VILLAGE: &str = r#"
    (name: "Mill", position: (4, 0, 0), components: [Health(current: 3, max: 5), Sign(text: "Flour"), Follow], children: [
        (name: "Sails", position: (0, 3, 0), components: [Health], disabled: ["Health"]),
    ]),
    (name: "Guard", section: 1, components: [Follow(target: Object("Mill/Sails")), Stop([(at: Object("Mill")), (at: Object("Guard"))])]),
    (name: "Ghost", active: false, components: [Health]),
    (name: "Lair", components: [Follow(target: Prefab("orc.prefab.ron"))]),"#;

/// Updates until something holds. The limit is only there so that a fault cannot hang a test.
#[track_caller]
pub fn run_until(app: &mut App, mut holds: impl FnMut(&mut World) -> bool) {
    let started = Instant::now();
    app.update();
    while !holds(app.world_mut()) {
        assert!(started.elapsed().as_secs() < 60);
        app.update();
    }
}

pub fn is_ready(world: &World, root: Entity) -> bool {
    matches!(world.get(root), Some(BakedSceneState::Ready))
}

thread_local!(static LINES: RefCell<Vec<String>> = RefCell::default());

struct Log;

impl log::Log for Log {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        LINES.with_borrow_mut(|lines| lines.push(record.args().to_string()));
    }

    fn flush(&self) {}
}

/// The warnings and errors since the last call. The plugin's system is exclusive, so it runs on the test's own thread.
pub fn take_log() -> Vec<String> {
    _ = log::set_logger(&Log);
    log::set_max_level(log::LevelFilter::Warn);
    LINES.take()
}
