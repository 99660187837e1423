//! A Subscene world that Bevy draws.

use bevy::prelude::*;
use subscene_animation::Deformed;
use subscene_bevy::*;
use subscene_render::{BaseColor, DisableRendering};
use subscene_runtime::prelude as ours;

use crate::{Game, assert_near};

#[derive(Resource, Default)]
struct Touched(usize);

struct Running {
    game: Game,
    scene: ours::SceneInstance,
}

impl Running {
    fn new(objects: &str) -> Self {
        let mut game = Game::new(objects);
        let (world, schedule, scene) = game.level.running();
        type Changes = Or<(Changed<Transform>, Changed<Mesh3d>, Changed<Visibility>, Changed<PointLight>)>;
        let count = |changed: Query<(), Changes>, mut touched: ResMut<Touched>| touched.0 = changed.count();
        game.app
            .insert_resource(RunningWorld::new(world, schedule))
            .init_resource::<Touched>()
            .add_systems(Last, count);
        game.run(3);
        Self { game, scene }
    }

    fn world(&mut self) -> &mut ours::World {
        self.game.app.world_mut().resource_mut::<RunningWorld>().into_inner().world_mut()
    }

    fn find(&mut self, path: &str) -> ours::Entity {
        let scene = self.scene;
        self.world().find(scene, path).unwrap()
    }

    fn twin(&self, entity: ours::Entity) -> Option<Entity> {
        RunningWorld::twin(self.game.app.world(), entity)
    }

    /// Runs a frame, and gives how many of Bevy's entities that has changed.
    fn frame(&mut self) -> usize {
        self.game.run(1);
        self.game.app.world().resource::<Touched>().0
    }

    fn color(&self, entity: ours::Entity) -> Color {
        let material = self.game.get::<MeshMaterial3d<StandardMaterial>>(self.twin(entity).unwrap());
        self.game.app.world().resource::<Assets<StandardMaterial>>().get(material).unwrap().base_color
    }
}

fn cubes() -> String {
    (0..100).map(|at| format!(r#"(name: "{at}", usage: [Dynamic], components: [MeshRenderer]),"#)).collect()
}

#[test]
fn only_what_is_drawn_is_mirrored_and_only_what_changes_is_touched() {
    let mut it = Running::new(
        &(cubes() + r#"(name: "Idea", usage: [Dynamic]), (name: "Lamp", components: [Light(kind: Point)])"#),
    );
    assert_eq!((it.game.all::<Shows>().len(), it.frame()), (101, 0));
    let [first, second, lamp] = ["0", "1", "Lamp"].map(|path| it.find(path));
    let plain = it.color(first);

    it.world().get_mut::<ours::LocalTransform>(first).unwrap().position.x = 4.0;
    assert_eq!((it.frame(), it.frame()), (1, 0));
    assert_near(it.game.get::<GlobalTransform>(it.twin(first).unwrap()).translation(), [4.0, 0.0, 0.0], 0.0);
    it.world().add(first, BaseColor { color: ours::Vec4::new(1.0, 0.0, 0.0, 1.0) }).unwrap();
    assert!(it.frame() == 1 && it.color(first) != plain);
    it.world().remove::<BaseColor>(first).unwrap();
    assert!(it.frame() == 1 && it.color(first) == plain);
    it.world().add(first, DisableRendering).unwrap();
    it.frame();
    assert_eq!(it.game.get::<Visibility>(it.twin(first).unwrap()), Visibility::Hidden);

    it.world().destroy(second).unwrap();
    it.world().add(lamp, subscene_runtime::Disabled).unwrap();
    assert_eq!((it.frame(), it.twin(second), it.game.all::<PointLight>().len()), (0, None, 0));
    it.world().remove::<subscene_runtime::Disabled>(lamp).unwrap();
    assert_eq!((it.frame(), it.game.all::<PointLight>().len()), (1, 1));
    it.game.app.world_mut().remove_resource::<RunningWorld>();
    it.frame();
    assert!(it.game.all::<Transform>().is_empty());
}

#[test]
fn a_rollback_and_a_resumed_save_are_shown() {
    let mut it = Running::new(&cubes());
    let [first, second] = ["0", "1"].map(|path| it.find(path));
    let scene = it.scene;
    it.world().keep_state(scene).unwrap();
    let snapshot = it.world().snapshot().unwrap();
    it.world().get_mut::<ours::LocalTransform>(first).unwrap().position.x = 4.0;
    it.world().destroy(second).unwrap();
    let copy = it.world().instantiate(first).unwrap();
    it.frame();
    let save = subscene_runtime::scene::Save::from_bytes(&it.world().save().unwrap().to_bytes().unwrap()).unwrap();
    let summary = |it: &mut Running| {
        let moved = it
            .game
            .all::<Shows>()
            .into_iter()
            .filter(|twin| it.game.get::<Transform>(*twin).translation.x == 4.0)
            .count();
        (it.game.all::<Shows>().len(), moved)
    };
    assert_eq!(summary(&mut it), (100, 2));

    it.world().restore(&snapshot).unwrap();
    it.frame();
    assert_eq!((summary(&mut it), it.twin(copy), it.twin(second).is_some()), ((100, 0), None, true));
    let library = ours::Library::open(it.game.level.baked()).unwrap();
    it.world().resume(&save, &library).unwrap();
    it.frame();
    assert_eq!(summary(&mut it), (100, 2));
}

#[test]
fn shear_skins_and_cameras_are_as_the_world_has_them() {
    let mut it = Running::new(
        r#"(scale: (1, 3, 1), usage: [Dynamic], children: [(name: "Leaning", rotation: (0, 0, 30), components: [MeshRenderer])]),
        (name: "V", prefab: "villager.glb", position: (1, 2, 3), components: [Animator(clip: "Walk")]),
        (name: "Z", components: [Camera]), (name: "A", components: [Camera])"#,
    );
    it.game.run(10);
    let world = it.world();
    let (deformed, placed) = world.read::<(&Deformed, &ours::LocalToWorld)>().unwrap().single().unwrap();
    let expected: Vec<_> =
        deformed.pose(world).unwrap().matrices.iter().map(|matrix| placed.matrix * *matrix).collect();
    assert_eq!(it.game.skin_matrices(), expected);
    for twin in it.game.all::<Mesh3d>() {
        let Shows(entity) = *it.game.get(twin);
        let matrix = it.world().get::<ours::LocalToWorld>(entity).unwrap().matrix;
        assert!(it.game.get::<GlobalTransform>(twin).to_matrix().abs_diff_eq(matrix, 1e-5));
    }

    let [z, a] = ["Z", "A"].map(|path| it.find(path));
    let is_active = |it: &Running, camera| it.game.get::<Camera>(it.twin(camera).unwrap()).is_active;
    assert!(is_active(&it, z) && !is_active(&it, a));
    it.world().destroy(z).unwrap();
    it.frame();
    assert!(is_active(&it, a));

    let scene = it.scene;
    it.world().unload(scene).unwrap();
    it.frame();
    assert!(it.game.all::<GlobalTransform>().is_empty());
}
