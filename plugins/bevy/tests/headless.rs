//! Scenes in a Bevy app with no renderer.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use bevy_app::{App, TaskPoolPlugin};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use subscene_baking::Project;
use subscene_bevy::*;
use subscene_runtime as ours;
use subscene_runtime::glam::{Mat4, Quat, Vec3};
use subscene_runtime::scene::{Library, LoadError};
use subscene_runtime::{BlobRef, PrefabId};

const DECLARATIONS: &str = r#"Components({
    "Health": (usage: [Dynamic], enableable: true, fields: { "current": F32, "max": F32 }),
    "Follow": (fields: { "target": Entity }),
    "Stop": (kind: Buffer, fields: { "at": Entity }),
    "Sign": (fields: { "text": Blob(String) }),
    "Unwanted": (),
})"#;

const ORC: &str = r#"Prefab(components: [Health(max: 7), Sign(text: "Grr"), Follow(target: Object("Axe"))], children: [
    (name: "Axe", position: (1, 0, 0), usage: [Renderable]),
    (name: "Pet", usage: [Dynamic, WorldSpace]),
])"#;

#[derive(Component, ours::Component, Clone, Copy, Debug, PartialEq)]
#[subscene(enableable)]
#[repr(C)]
struct Health {
    current: f32,
    max: f32,
}

#[derive(Component, ours::Component, Clone, Copy)]
#[repr(C)]
struct Follow {
    target: Link,
}

#[derive(ours::Component, Clone, Copy)]
#[component(buffer)]
#[repr(C)]
struct Stop {
    at: Link,
}

#[derive(Component, ours::Component, Clone, Copy)]
#[repr(C)]
struct Sign {
    text: BlobRef<String>,
}

struct Game {
    app: App,
    folder: tempfile::TempDir,
}

impl Game {
    fn new(objects: &str) -> Self {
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

    fn save(&mut self, objects: &str) {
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

    fn world(&mut self) -> &mut World {
        self.app.world_mut()
    }

    /// Updates until a scene is ready or has failed. The limit is only there so that a fault cannot hang a test.
    fn settle(&mut self, root: Entity) -> Entity {
        let started = Instant::now();
        self.app.update();
        while matches!(self.get(root), BakedSceneState::Loading | BakedSceneState::Spawning) {
            assert!(started.elapsed().as_secs() < 120);
            self.app.update();
        }
        root
    }

    fn load(&mut self, with: impl Bundle) -> Entity {
        let root = self.world().spawn((BakedScene::new("main").with_names(), with)).id();
        self.settle(root)
    }

    #[track_caller]
    fn at(&self, root: Entity, path: &str) -> Entity {
        self.app.world().resource::<Baked>().find(root, path).unwrap()
    }

    #[track_caller]
    fn get<T: Component>(&self, entity: Entity) -> &T {
        self.app.world().get(entity).unwrap()
    }

    fn exists(&self, entity: Entity) -> bool {
        self.app.world().get_entity(entity).is_ok()
    }

    fn count(&self) -> u32 {
        self.app.world().entities().count_spawned()
    }

    /// Checks each world matrix, after Bevy's own propagation, against a plain load of the same bake.
    #[track_caller]
    fn assert_placed(&mut self, root: Entity) {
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

const VILLAGE: &str = r#"
    (name: "Mill", position: (4, 0, 0), components: [Health(current: 3, max: 5), Sign(text: "Flour"), Follow], children: [
        (name: "Sails", position: (0, 3, 0), components: [Health], disabled: ["Health"]),
    ]),
    (name: "Guard", section: 1, components: [Follow(target: Object("Mill/Sails")), Stop([(at: Object("Mill")), (at: Object("Guard"))])]),
    (name: "Ghost", active: false, components: [Health]),
    (name: "Lair", components: [Follow(target: Prefab("orc.prefab.ron"))]),"#;

#[test]
fn a_scene_arrives_with_its_components_hierarchy_names_and_blobs() {
    let mut game = Game::new(VILLAGE);
    let root = game.load(());
    let [mill, sails, guard, ghost, lair] =
        ["Mill", "Mill/Sails", "Guard", "Ghost", "Lair"].map(|path| game.at(root, path));
    assert_eq!(
        (game.get::<Health>(mill), game.get::<Name>(sails).as_str()),
        (&Health { current: 3.0, max: 5.0 }, "Mill/Sails")
    );
    assert_eq!([mill, sails, guard].map(|entity| game.get::<ChildOf>(entity).parent()), [root, mill, root]);
    assert_eq!([guard, mill].map(|entity| game.get::<Follow>(entity).target.get()), [Some(sails), None]);
    assert_eq!(
        game.get::<BakedBuffer<Stop>>(guard).iter().map(|stop| stop.at.get()).collect::<Vec<_>>(),
        [Some(mill), Some(guard)]
    );
    assert_eq!(game.app.world().resource::<Baked>().blob(game.get::<Sign>(mill).text), Some("Flour"));
    assert!(game.world().get::<Disabled>(ghost).is_some() && game.world().get::<Transform>(lair).is_none());
    assert_eq!(game.world().query::<&Health>().iter(game.app.world()).count(), 1);
}

#[test]
fn two_instances_refer_to_their_own_entities_and_unload_apart() {
    let mut game = Game::new(VILLAGE);
    let (empty, [first, second]) = (game.count(), [0.0, 100.0].map(|x| game.load(Transform::from_xyz(x, 0.0, 0.0))));
    for (root, x) in [(first, 4.0), (second, 104.0)] {
        let sails = game.get::<Follow>(game.at(root, "Guard")).target.get().unwrap();
        assert_eq!(game.get::<GlobalTransform>(sails).translation(), Vec3::new(x, 3.0, 0.0));
    }
    let (strayed, other, text) =
        (game.at(first, "Mill/Sails"), game.at(second, "Mill/Sails"), game.get::<Sign>(game.at(first, "Mill")).text);
    game.world().entity_mut(strayed).remove::<ChildOf>();
    game.world().despawn(first);
    game.app.update();
    assert!(!game.exists(strayed) && game.exists(other));
    game.world().entity_mut(second).remove::<BakedScene>();
    game.app.update();
    assert_eq!((game.count(), game.app.world().resource::<Baked>().blob(text)), (empty + 1, None));
    game.world().entity_mut(second).insert(BakedScene::new("main"));
    let old = {
        game.settle(second);
        game.at(second, "Mill")
    };
    game.world().entity_mut(second).insert(BakedScene::new("main"));
    game.settle(second);
    assert!(!game.exists(old) && game.exists(game.at(second, "Mill")));
}

#[test]
fn spawning_keeps_to_its_budget_and_tells_each_state() {
    #[derive(Resource, Default)]
    struct Seen(Vec<(String, usize)>);
    let link = |at| format!("(name: \"{at}\", components: [Health, Follow(target: Object(\"{}\"))]),", 4999 - at);
    let mut game = Game::new(&(0..5000).map(link).collect::<String>());
    let note = |states: Query<&BakedSceneState>, spawned: Query<&Health>, mut seen: ResMut<Seen>| {
        seen.0.extend(states.iter().map(|state| (format!("{state:?}"), spawned.count())));
    };
    game.app.init_resource::<Seen>().add_systems(bevy_app::Update, note);
    let root = game.load(());
    let mut seen = game.world().remove_resource::<Seen>().unwrap().0;
    seen.dedup();
    assert_eq!([&seen[0], seen.last().unwrap()], [&("Loading".into(), 0), &("Ready".into(), 5000)]);
    assert!(seen.windows(2).all(|frames| frames[1].1 - frames[0].1 <= 1024) && seen[1].0 == "Spawning");
    assert_eq!(game.get::<Follow>(game.at(root, "3")).target.get(), Some(game.at(root, "4996")));
}

#[test]
fn a_failure_is_a_state_with_its_cause() {
    let mut game = Game::new("");
    let root = game.world().spawn(BakedScene::new("mian")).id();
    game.settle(root);
    assert!(matches!(game.get(root), BakedSceneState::Failed(LoadError::UnknownScene { .. })));
    let mut game = Game::new("");
    std::fs::remove_dir_all(game.folder.path().join("baked")).unwrap();
    let root = game.load(());
    assert!(matches!(game.get(root), BakedSceneState::Failed(LoadError::NotBaked(_))));
    game.save(VILLAGE);
    let root = game.load(());
    assert!(matches!(game.get(root), BakedSceneState::Ready));
}

#[test]
fn world_matrices_are_exact_with_mirrors_shear_and_flattening() {
    let objects = |turn: u32| {
        ["Renderable", "Dynamic"].map(|usage| ["(1, 2, 3)", "(-1, 1, 1)", "(2, 0, 1)", "2"].map(|scale| format!(
        "(position: (1, 2, 3), rotation: (10, 20, 30), scale: {scale}, usage: [{usage}], children: [(rotation: ({turn}, 0, 50), position: (0, 1, 0), usage: [Renderable], children: [
            (rotation: (5, 6, 7), scale: (1, 3, -2), usage: [Renderable]), (rotation: (0, 45, 0), usage: [Dynamic, WorldSpace], children: [(position: (1, 1, 1), usage: [Renderable])]),
        ])]),")).concat()).concat()
    };
    let mut game = Game::new(&objects(40));
    let root = game.load(Transform::from_xyz(5.0, 0.0, 0.0).with_rotation(Quat::from_rotation_y(1.0)));
    game.assert_placed(root);
    let count = game.count();
    game.save(&objects(70));
    game.assert_placed(root);
    assert_eq!(game.count(), count);
}

#[test]
fn a_template_is_spawned_whole_and_outlives_its_scene() {
    let mut game = Game::new(VILLAGE);
    let (empty, root) = (game.count(), game.load(()));
    let by_link = game.get::<Follow>(game.at(root, "Lair")).target;
    let orcs = [BakedTemplate::from(by_link), PrefabId::of("orc.prefab.ron").into()].map(|template| {
        game.world().commands().spawn_template(template).insert(Transform::from_xyz(0.0, 9.0, 0.0)).id()
    });
    game.world().flush();
    game.world().despawn(root);
    game.app.update();
    for orc in orcs {
        let axe = game.get::<Follow>(orc).target.get().unwrap();
        assert_eq!(
            (game.get::<ChildOf>(axe).parent(), game.get::<GlobalTransform>(axe).translation()),
            (orc, Vec3::new(1.0, 9.0, 0.0))
        );
        assert_eq!(
            (game.get::<Health>(orc).max, game.app.world().resource::<Baked>().blob(game.get::<Sign>(orc).text)),
            (7.0, Some("Grr"))
        );
    }
    assert_eq!(game.count(), empty + 6);
    orcs.into_iter().for_each(|orc| assert!(game.world().despawn(orc)));
    assert_eq!(game.count(), empty);
}

#[test]
fn a_linked_object_takes_its_descendants_with_it() {
    let mut game = Game::new(
        r#"(name: "A", linked: true, static: true, usage: [Renderable], children: [
        (name: "B", linked: true, usage: [Renderable], children: [(name: "C", usage: [Renderable])]), (name: "D", usage: [Renderable])])"#,
    );
    let root = game.load(());
    let all = ["A", "A/B", "A/B/C", "A/D"].map(|path| game.at(root, path));
    game.world().despawn(all[1]);
    assert_eq!(all.map(|entity| game.exists(entity)), [true, false, false, true]);
    game.world().despawn(all[0]);
    assert!(!game.exists(all[3]));
}

#[test]
fn each_member_goes_with_its_innermost_group_however_deep() {
    let chain =
        r#"(name: "N", linked: true, usage: [], children: ["#.repeat(8) + &"(usage: []),".repeat(9) + &"]),".repeat(8);
    let mut game = Game::new(&chain);
    let root = game.load(());
    let levels = (1..=8).map(|depth| game.at(root, &vec!["N"; depth].join("/"))).collect::<Vec<_>>();
    let leaf = game.at(root, "N/N/N/N/N/N/N/N/#8");
    game.world().despawn(levels[6]);
    assert_eq!([levels[5], levels[7], leaf].map(|entity| game.exists(entity)), [true, false, false]);
    game.world().despawn(levels[0]);
    assert!(!game.exists(levels[5]));
}

#[test]
fn a_new_child_of_what_was_despawned_is_not_spawned() {
    for kind in ["linked: true, static: true", "usage: [Dynamic]"] {
        let car =
            |more: &str| format!(r#"(name: "Car", {kind}, children: [(name: "Body", usage: [Renderable]), {more}])"#);
        let mut game = Game::new(&car(""));
        let root = game.load(());
        let twin = game.at(root, "Car");
        game.world().despawn(twin);
        let before = game.count();
        game.save(&car(r#"(name: "Horn", usage: [Renderable])"#));
        assert_eq!(game.count(), before, "{kind}");
    }
}

#[test]
fn a_live_edit_patches_entities_in_place_and_keeps_their_state() {
    let mut game = Game::new(VILLAGE);
    let root = game.load(());
    let [mill, sails, guard, ghost, lair] =
        ["Mill", "Mill/Sails", "Guard", "Ghost", "Lair"].map(|path| game.at(root, path));
    game.world().get_mut::<Health>(mill).unwrap().current = 1.0;
    game.world().get_mut::<Transform>(mill).unwrap().rotation = Quat::from_rotation_y(2.0);
    game.world().despawn(lair);
    game.save(r#"
        (name: "Mill", position: (8, 0, 0), components: [Health(current: 3, max: 50), Sign(text: "Bran")]),
        (name: "Ghost", components: [Health], children: [(name: "Sails", position: (0, 3, 0), components: [Health(max: 2)])]),
        (name: "Well", components: [Health, Follow(target: Object("Mill"))]),
        (name: "Lair", components: [Follow(target: Object("Well"))]),"#);
    assert_eq!((game.at(root, "Mill"), game.get::<Health>(mill)), (mill, &Health { current: 1.0, max: 50.0 }));
    assert_eq!(
        *game.get::<Transform>(mill),
        Transform::from_xyz(8.0, 0.0, 0.0).with_rotation(Quat::from_rotation_y(2.0))
    );
    assert_eq!(game.app.world().resource::<Baked>().blob(game.get::<Sign>(mill).text), Some("Bran"));
    assert_eq!(
        (game.get::<ChildOf>(sails).parent(), game.get::<Name>(sails).as_str(), game.get::<Health>(sails).max),
        (ghost, "Ghost/Sails", 2.0)
    );
    assert_eq!(game.get::<Follow>(game.at(root, "Well")).target.get(), Some(mill));
    assert!(
        game.world().get::<Follow>(mill).is_none()
            && game.world().get::<Disabled>(ghost).is_none()
            && !game.exists(guard)
            && !game.exists(lair)
    );
}

#[test]
fn an_unregistered_component_is_listed_once() {
    struct Log(Mutex<Vec<String>>);
    impl log::Log for Log {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }
        fn log(&self, record: &log::Record<'_>) {
            self.0.lock().unwrap().push(record.args().to_string());
        }
        fn flush(&self) {}
    }
    static LOG: Log = Log(Mutex::new(Vec::new()));
    log::set_logger(&LOG).map(|()| log::set_max_level(log::LevelFilter::Warn)).unwrap();
    let mut game = Game::new("(components: [Unwanted, Health]), (components: [Unwanted])");
    assert_ne!(game.load(()), game.load(()));
    let lines = LOG.0.lock().unwrap();
    assert!(
        matches!(&lines.iter().filter(|line| line.contains("left out")).collect::<Vec<_>>()[..], [line] if line.ends_with("them: Unwanted"))
    );
}

#[test]
fn a_bundle_arrives_in_one_step_and_changes_nothing_else() {
    let mut game = Game::new(
        r#"(name: "A", position: (1, 2, 3), components: [Health(max: 1), Sign(text: "a"), Follow(target: Object("A/B/C"))], children: [
            (name: "B", position: (0, 1, 0), components: [Health(max: 2), Sign(text: "b")], children: [
                (name: "C", position: (0, 1, 0), components: [Health(max: 3), Sign(text: "c")]),
            ]),
        ]),
        (name: "Off", components: [Health(max: 4), Sign(text: "off")], disabled: [Health]),
        (name: "Asleep", active: false, components: [Health(max: 6), Sign(text: "zzz")]),
        (name: "Plain", components: [Health(max: 5)])"#,
    );
    game.app.register_baked_bundle::<(Health, Sign)>().register_baked_bundle::<(Health, Sign, Follow)>();
    #[derive(Resource, Default)]
    struct Insertions(Vec<bool>);
    let note = |insert: On<Insert<Health>>, signs: Query<&Sign>, mut seen: ResMut<Insertions>| {
        seen.0.push(signs.contains(insert.entity));
    };
    game.app.init_resource::<Insertions>().add_observer(note);
    let root = game.world().spawn(BakedScene::new("main")).id();
    game.settle(root);

    // `Plain` has no sign, and `Asleep` is hidden from the query.
    assert_eq!(game.world().resource::<Insertions>().0, [true, true, true, false, false]);
    let [a, b, c, off, plain] = ["A", "A/B", "A/B/C", "Off", "Plain"].map(|path| game.at(root, path));
    assert_eq!([a, b, c, plain].map(|entity| game.get::<Health>(entity).max), [1.0, 2.0, 3.0, 5.0]);
    assert_eq!([a, b, c].map(|entity| game.get::<ChildOf>(entity).parent()), [root, a, b]);
    assert_eq!(game.get::<Follow>(a).target.get(), Some(c));
    assert!(game.world().get::<Health>(off).is_none() && game.world().get::<Sign>(off).is_some());
    game.assert_placed(root);
}

#[test]
fn an_observer_finds_relatives_with_their_names_and_earlier_components() {
    let mut game = Game::new(
        r#"(name: "Turret", usage: [Dynamic], components: [Sign(text: "t")], children: [(name: "Barrel", components: [Health])])"#,
    );
    #[derive(Resource, Default)]
    struct Found(Vec<String>);
    let look = |_: On<Insert<Sign>>, barrels: Query<&Name, With<Health>>, mut found: ResMut<Found>| {
        found.0.extend(barrels.iter().map(Name::to_string));
    };
    game.app.init_resource::<Found>().add_observer(look);
    game.load(());
    assert_eq!(game.world().resource::<Found>().0, ["Turret/Barrel"]);
}
