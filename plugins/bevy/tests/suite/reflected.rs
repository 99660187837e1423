//! Ordinary components: exported, baked and spawned.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use bevy_app::{App, TaskPoolPlugin};
use bevy_asset::{Asset, AssetApp, AssetPlugin, Handle};
use bevy_color::Color;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use bevy_reflect::prelude::*;
use bevy_transform::prelude::*;
use subscene_baking::Project;
use subscene_bevy::*;
use subscene_runtime::glam::{IVec2, Quat, Vec3};

use crate::support::{is_ready, run_until, take_log};

#[derive(Asset, TypePath)]
struct Sound;

#[derive(Reflect, Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Mood {
    #[default]
    Calm,
    Cross(u8),
    Fleeing {
        from: String,
    },
}

#[derive(Reflect, Clone, Debug, PartialEq)]
struct Range {
    near: f32,
    far: f32,
}

#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Component, Default)]
struct Everything {
    title: String,
    tags: Vec<String>,
    mood: Mood,
    moods: Vec<Option<Mood>>,
    friend: Option<Entity>,
    sound: Option<Handle<Sound>>,
    range: Range,
    by_mood: HashMap<Mood, Vec<i64>>,
    sorted: BTreeMap<String, (u8, bool)>,
    set: HashSet<char>,
    corners: [IVec2; 2],
    at: Vec3,
    facing: Quat,
    tint: Color,
    wait: Duration,
    large: u64,
    exact: f64,
}

impl Default for Everything {
    fn default() -> Self {
        Self {
            title: "Nobody".into(),
            tags: vec!["a".into(), "b".into(), "c".into()],
            mood: Mood::Cross(9),
            moods: Vec::new(),
            friend: None,
            sound: None,
            range: Range { near: 1.0, far: 50.0 },
            by_mood: HashMap::new(),
            sorted: BTreeMap::new(),
            set: HashSet::new(),
            corners: [IVec2::ONE; 2],
            at: Vec3::Y,
            facing: Quat::IDENTITY,
            tint: Color::BLACK,
            wait: Duration::ZERO,
            large: 0,
            exact: 0.0,
        }
    }
}

#[derive(Component, Reflect, Debug, Default, PartialEq)]
#[reflect(Component)]
struct Armour(u32);

#[derive(Component, Reflect)]
#[reflect(Component)]
#[component(on_add = note_guard)]
#[require(Armour)]
struct Guard {
    ward: Entity,
    spares: Vec<Entity>,
}

/// What each guard's hook has found: its armour, and the name of its ward.
#[derive(Resource, Default)]
struct Notes(Vec<(u32, String)>);

fn note_guard(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    let ward = world.get::<Guard>(entity).unwrap().ward;
    let note =
        (world.get::<Armour>(entity).unwrap().0, world.get::<Name>(ward).map(Name::to_string).unwrap_or_default());
    world.resource_mut::<Notes>().0.push(note);
    world.commands().spawn_empty();
}

#[derive(Component, Reflect)]
#[reflect(Component)]
#[relationship(relationship_target = LikedBy)]
struct Likes(Entity);

#[derive(Component)]
#[relationship_target(relationship = Likes)]
struct LikedBy(Vec<Entity>);

#[derive(Component, Reflect, Debug, Default, PartialEq)]
#[reflect(Component, Default)]
#[component(storage = "SparseSet", immutable)]
enum Side {
    Red,
    #[default]
    Blue,
}

#[derive(Component, Reflect)]
#[reflect(Component)]
struct Marker;

struct Game {
    app: App,
    folder: tempfile::TempDir,
    root: Entity,
}

impl Game {
    fn new(register: impl Fn(&mut App)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut app = App::new();
        let assets = AssetPlugin { file_path: folder.path().to_str().unwrap().into(), ..Default::default() };
        app.add_plugins((
            TaskPoolPlugin::default(),
            assets,
            TransformPlugin,
            SubscenePlugin::from_assets("baked").live_link(),
        ));
        app.init_asset::<Sound>().init_resource::<Notes>();
        app.register_type::<(Everything, Armour, Guard, Likes, Side, Marker, Name)>();
        register(&mut app);
        let scenes = folder.path().join("scenes");
        assert!(app.export_types(scenes.join("bevy.components.ron"), "export").unwrap());
        assert!(!app.export_types(scenes.join("bevy.components.ron"), "export").unwrap());
        std::fs::write(scenes.join("orc.prefab.ron"), r#"Prefab(components: [Armour(4), Guard(ward: Object("."))])"#)
            .unwrap();
        take_log();
        Self { app, folder, root: Entity::PLACEHOLDER }
    }

    fn save(&mut self, objects: &str) {
        let scenes = self.folder.path().join("scenes");
        std::fs::write(scenes.join("main.subscene.ron"), format!("Subscene(objects: [{objects}])")).unwrap();
        let report = Project::new(scenes).build(self.folder.path().join("baked")).unwrap();
        assert!(report.diagnostics.is_empty(), "{:?}", report.diagnostics);
        self.app.update();
    }

    fn load(&mut self, scene: BakedScene) {
        let root = self.app.world_mut().spawn(scene.with_names()).id();
        run_until(&mut self.app, |world| is_ready(world, root));
        self.root = root;
    }

    fn with(objects: &str) -> Self {
        let mut game = Self::new(|_| ());
        game.save(objects);
        game.load(BakedScene::new("main"));
        game
    }

    fn at(&self, path: &str) -> Entity {
        self.app.world().resource::<Baked>().find(self.root, path).unwrap()
    }

    fn get<T: Component>(&self, path: &str) -> Option<&T> {
        self.app.world().get(self.at(path))
    }
}

#[test]
fn every_kind_of_field_arrives_and_the_rest_are_the_games_defaults() {
    let game = Game::with(
        r##"(name: "A", components: [Side, Marker, Name("Alice"), Everything(
            title: "Zoë \"Z\"", tags: ["x"], mood: Fleeing(from: "orcs"), moods: [Calm, None, Some(Cross(2))], friend: Object("B"),
            sound: "sounds/a.ogg#Left", range: (far: 9), by_mood: { Cross(1): [-9223372036854775808] }, sorted: { "k": (1, true) },
            set: ['é'], corners: [(1, 2), (3, -4)], at: (0.1, 2, 3), facing: (0, 90, 0), tint: "#ffffff", wait: 1.5,
            large: 18446744073709551615, exact: 0.1234567890123456789,
        )]), (name: "B", components: [Everything, Side(Red)])"##,
    );
    let mut found = game.get::<Everything>("A").unwrap().clone();
    assert_eq!(found.sound.take().unwrap().path().unwrap().to_string(), "sounds/a.ogg#Left");
    assert!(found.facing.abs_diff_eq(Quat::from_rotation_y(90f32.to_radians()), 1e-6));
    let expected = Everything {
        title: "Zoë \"Z\"".into(),
        tags: vec!["x".into()],
        mood: Mood::Fleeing { from: "orcs".into() },
        moods: vec![Some(Mood::Calm), None, Some(Mood::Cross(2))],
        friend: Some(game.at("B")),
        sound: None,
        range: Range { near: 1.0, far: 9.0 },
        by_mood: [(Mood::Cross(1), vec![i64::MIN])].into(),
        sorted: [("k".into(), (1, true))].into(),
        set: ['é'].into(),
        corners: [IVec2::new(1, 2), IVec2::new(3, -4)],
        at: Vec3::new(0.1, 2.0, 3.0),
        facing: found.facing,
        tint: Color::WHITE,
        wait: Duration::from_millis(1500),
        large: u64::MAX,
        exact: 0.123_456_789_012_345_68,
    };
    assert_eq!(found, expected);
    assert_eq!(game.get("B"), Some(&Everything::default()));
    assert_eq!([game.get("A"), game.get("B")], [Some(&Side::Blue), Some(&Side::Red)]);
    assert!(game.get::<Marker>("A").is_some() && game.get::<Name>("A").unwrap().as_str() == "Alice");
}

#[test]
fn hooks_find_references_resolved_and_required_components_as_they_were_written() {
    let mut game = Game::with(
        r#"(name: "A", components: [Guard(ward: Object("King"), spares: [Prefab("orc.prefab.ron")]), Armour(7), Likes(Object("King"))]),
        (name: "B", components: [Guard(ward: Object("A"))]), (name: "King")"#,
    );
    let orc = game.get::<Guard>("A").unwrap().spares[0];
    let copy = game.app.world_mut().commands().spawn_template(orc).id();
    game.app.world_mut().flush();
    assert_eq!(game.app.world().get::<Guard>(copy).unwrap().ward, copy);
    let mut notes = game.app.world_mut().remove_resource::<Notes>().unwrap().0;
    notes.sort();
    assert_eq!(notes, [(0, "A".into()), (4, String::new()), (7, "King".into())]);
    assert_eq!(game.get::<LikedBy>("King").unwrap().0, [game.at("A")]);
    assert_eq!(take_log(), [""; 0]);
}

#[test]
fn a_live_edit_changes_only_the_fields_that_were_edited() {
    let mut game = Game::with(
        r#"(name: "A", components: [Everything(title: "a", tags: [], range: (far: 9)), Side(Red), Marker])"#,
    );
    let a = game.at("A");
    let mut own = game.app.world_mut().get_mut::<Everything>(a).unwrap();
    own.title = "the game's".into();
    own.range.near = 5.0;
    game.save(
        r#"(name: "A", components: [Everything(title: "a", range: (far: 10), friend: Object("A")), Side, Armour(1)])"#,
    );
    let expected = Everything {
        title: "the game's".into(),
        range: Range { near: 5.0, far: 10.0 },
        friend: Some(a),
        ..Default::default()
    };
    assert_eq!((game.get("A"), game.get("A"), game.get("A")), (Some(&expected), Some(&Side::Blue), Some(&Armour(1))));
    assert!(game.get::<Marker>("A").is_none());

    game.app.world_mut().entity_mut(a).remove::<Armour>();
    game.save(r#"(name: "A", components: [Armour(2)])"#);
    assert!(game.get::<Armour>("A").is_none());
}

#[test]
fn a_relationship_outlasts_the_section_of_its_target() {
    let mut game = Game::new(|_| ());
    game.save(
        r#"(name: "Player", components: [StreamAround(load: 5, unload: 5), Likes(Object("Inn"))]),
        (name: "Inn", section: 1, components: [Marker])"#,
    );
    game.load(BakedScene::new("main").streamed());
    let [player, inn] = ["Player", "Inn"].map(|name| game.at(name));
    for (x, is_there) in [(50.0, false), (0.0, true)] {
        game.app.world_mut().entity_mut(player).insert(Transform::from_xyz(x, 0.0, 0.0));
        run_until(&mut game.app, |world| world.get::<Marker>(inn).is_some() == is_there);
        assert_eq!(game.get::<Likes>("Player").unwrap().0, inn);
    }
}

macro_rules! lamp {
    ($name:ident { $($fields:tt)* }) => {
        #[derive(Component, Reflect, Default)]
        #[reflect(Component, Default, no_auto_register)]
        #[type_path = "game"]
        #[type_name = "Lamp"]
        struct $name { $($fields)* }
    };
}

#[test]
fn a_stale_export_is_an_error_that_says_what_to_do_and_what_fits_still_arrives() {
    mod old {
        use super::*;
        lamp!(Lamp { watts: u32, label: String });

        pub fn register(app: &mut App) {
            app.register_type::<Lamp>();
        }
    }
    lamp!(NewLamp { watts: u32, is_on: bool });

    let mut before = Game::new(old::register);
    before.save(r#"(name: "A", components: [Lamp(watts: 40)]), (name: "B", components: [Lamp(label: "x"), Marker])"#);
    let mut app = App::new();
    app.add_plugins(SubscenePlugin::new(before.folder.path().join("baked")));
    // As a game that registers its types by hand might be: it has a newer `Lamp`, and has lost `Marker`.
    app.insert_resource(AppTypeRegistry::default()).register_type::<NewLamp>();
    let root = app.world_mut().spawn(BakedScene::new("main")).id();
    run_until(&mut app, |world| is_ready(world, root));

    let world = app.world_mut();
    assert_eq!(world.query::<&NewLamp>().single(world).unwrap().watts, 40);
    let mut log = take_log();
    log.sort();
    assert!(
        log.len() == 3 && log.iter().all(|line| line.ends_with("export the game's types, and bake again")),
        "{log:?}"
    );
    assert!(log[0].starts_with("`Lamp` has changed since the export"));
    assert!(log[1].starts_with("the `Lamp` of \"B\" is left out, as there is no field `label`"));
    assert!(log[2].contains("has not registered `suite::reflected::Marker`"));
}

#[test]
fn an_export_replaces_nothing_but_an_export() {
    let game = Game::new(|_| ());
    let own = game.folder.path().join("game.components.ron");
    std::fs::write(&own, "Components({})").unwrap();
    assert!(game.app.export_types(&own, "").is_err() && game.app.export_types(own.with_extension("txt"), "").is_err());
    assert_eq!(std::fs::read_to_string(own).unwrap(), "Components({})");
}

#[test]
fn deleting_a_required_component_brings_back_its_default() {
    let mut game = Game::with(r#"(name: "A", components: [Guard(ward: Object("A")), Armour(7)])"#);
    game.save(r#"(name: "A", components: [Guard(ward: Object("A"))])"#);
    assert_eq!(game.get("A"), Some(&Armour(0)));
}

#[test]
fn ui_nodes_make_a_tree_of_their_own_in_the_order_written() {
    #[derive(Component, Reflect)]
    #[reflect(Component)]
    #[type_path = "bevy_ui::ui_node"]
    struct Node;
    let mut game = Game::new(|app| _ = app.register_type::<Node>());
    let row = |(name, more)| format!(r#"(name: "{name}", components: [Node, {more}]),"#);
    let rows = [("1", ""), ("2", "Marker"), ("3", ""), ("4", "Side")].map(row).concat();
    game.save(&format!(r#"(name: "Menu", components: [Node], children: [{rows}])"#));
    game.load(BakedScene::new("main"));
    assert!(game.get::<ChildOf>("Menu").is_none());
    assert_eq!(game.get::<Children>("Menu").unwrap()[..], [1, 2, 3, 4].map(|row| game.at(&format!("Menu/{row}"))));
    let menu = game.at("Menu");
    game.app.world_mut().despawn(game.root);
    assert!(game.app.world().get_entity(menu).is_err());
}
