//! Saving and resuming, with the same content.

use serde::{Deserialize, Serialize};
use subscene_runtime::Transient;

use super::*;

const CAMP: &str = r#"
    (name: "Chest", section: 1, components: [Health(current: 9, max: 9), Shield, Follow]),
    (name: "Boss", section: 2, components: [Health, Follow]),"#;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Quest {
    step: u32,
    giver: Entity,
    scene: SceneInstance,
}

#[derive(Component, Clone, Debug, PartialEq, Serialize, Deserialize)]
#[component(managed)]
struct Bag(Vec<Entity>);

fn register(world: &mut World) {
    world.save_resource::<Quest>("quest");
    world.save_component::<Bag>();
}

fn only<T: Component>(world: &World) -> Entity {
    let all: Vec<_> = world.read_filtered::<Entity, With<T>>().unwrap().into_iter().collect();
    assert_eq!(all.len(), 1);
    all[0]
}

#[test]
fn references_of_every_kind_hold_and_unloaded_sections_stay_unloaded() {
    let mut game = Game::new(CAMP);
    register(&mut game.world);
    let [chest, boss] = ["Chest", "Boss"].map(|path| game.at(path));
    let gone = game.world.spawn(Spin::default()).unwrap();
    let player = game.world.spawn((Follow { target: boss }, Bag(vec![chest, boss, gone]))).unwrap();
    game.world.destroy(gone).unwrap();
    game.world.set(boss, Follow { target: player }).unwrap();
    game.world.set(chest, Follow { target: boss }).unwrap();
    game.world.insert_resource(Quest { step: 2, giver: boss, scene: game.scene });
    game.world.unload_section(game.scene, 2).unwrap();
    let save = game.save();

    game.world = World::new();
    game.world.spawn_default::<Spin>(1000).unwrap();
    game.world.load(&game.library, "main").unwrap();
    register(&mut game.world);
    assert_eq!(game.resume(&save), [""; 0]);
    assert_eq!(game.world.len(), 2);
    let [chest, boss, player] = [game.at("Chest"), game.at("Boss"), only::<Bag>(&game.world)];
    assert_eq!(game.world.get(player), Ok(&Bag(vec![chest, boss, Entity::NULL])));
    assert_eq!(game.world.resource(), Ok(&Quest { step: 2, giver: boss, scene: game.scene }));
    assert_eq!(game.world.get(chest), Ok(&Follow { target: boss }));
    game.world.load_section(game.scene, 2).unwrap();
    assert_eq!(game.world.get(boss), Ok(&Follow { target: player }));
}

#[test]
fn resuming_again_and_again_leaves_nothing_behind() {
    let mut game = Game::on_a_grid(r#"(name: "Horse", section: Grid, components: [Spin])"#);
    game.spawn_orc(50.0);
    game.spawn_orc(750.0);
    game.walk_to(50.0);
    let camera = game.world.spawn(Transient).unwrap();
    let bytes = game.world.save().unwrap().to_bytes().unwrap();
    let len = game.world.len();
    for _ in 0..3 {
        game.spawn_orc(10.0);
        game.resume(&Save::from_bytes(&bytes).unwrap());
        assert_eq!(game.world.len(), len);
        assert!(game.world.is_alive(camera));
        assert_eq!(game.world.save().unwrap().to_bytes().unwrap().len(), bytes.len());
    }
}

#[test]
fn placed_instances_keep_their_own_state_and_time_goes_on() {
    let mut game = Game::new(r#"(name: "Cart", position: (1, 0, 0), components: [Spin, Health])"#);
    let east = game.world.load_at(&game.library, "main", LocalTransform::at(Vec3::new(100.0, 0.0, 0.0))).unwrap();
    game.world.get_mut::<Health>(game.world.find(east, "Cart").unwrap()).unwrap().current = 3.0;
    Schedule::new().update(&mut game.world, Duration::from_millis(25)).unwrap();
    let time = format!("{:?}", game.world.resource::<Time>().unwrap());
    assert!(!game.save().to_string().contains("LocalTransform"), "a placement is no change");
    game.restart();
    let cart = game.world.find(east, "Cart").unwrap();
    assert_eq!(game.world.get::<LocalTransform>(cart).unwrap().position.x, 101.0);
    assert_eq!(game.world.get::<Health>(cart).unwrap().current, 3.0);
    assert_ne!(game.health("Cart").current, 3.0);
    assert_eq!(format!("{:?}", game.world.resource::<Time>().unwrap()), time);
}

#[test]
fn blobs_made_at_run_time_and_odd_floats_are_saved() {
    let mut game = Game::new(CAMP);
    let stats = game.world.add_blob(&Stats { title: "forged".into(), costs: vec![] }).unwrap();
    game.world.add(game.at("Boss"), Tower { stats }).unwrap();
    *game.health("Boss") = health(f32::NAN, -0.0);
    game.world.unload_section(game.scene, 2).unwrap();
    game.restart();
    game.world.release_unused_blobs();
    game.world.load_section(game.scene, 2).unwrap();
    assert_eq!(game.world.blob(stats).unwrap().title, "forged");
    assert!(game.health("Boss").current.is_nan() && game.health("Boss").max.is_sign_negative());
}

#[test]
fn what_is_left_out_is_listed_and_so_is_what_cannot_be_restored() {
    struct Score;
    struct Window;
    struct Bang;
    let mut game = Game::new(CAMP);
    game.world.insert_resource(Score);
    game.world.insert_resource(Window);
    game.world.never_save_resource::<Window>();
    let mut schedule = Schedule::new();
    schedule.add(Group::SIMULATION, |mut bangs: EventReader<Bang>| _ = bangs.read());
    game.world.events().send(Bang);
    schedule.update(&mut game.world, Default::default()).unwrap();
    game.world.events().send("Nobody listens.");
    assert_eq!(game.world.save().unwrap().left_out().len(), 1);
    game.world.events().send(Bang);
    game.world.add(game.at("Boss"), Bag(Vec::new())).unwrap();
    game.world.unload_section(game.scene, 2).unwrap();
    let subjects: Vec<_> = game.world.save().unwrap().left_out().iter().map(|loss| loss.subject.clone()).collect();
    assert_eq!(subjects, ["the component `Bag`", "the events `Bang`", "the resource `Score`"]);

    register(&mut game.world);
    game.world.insert_resource(Quest { step: 1, giver: Entity::NULL, scene: game.scene });
    let save = Save::from_bytes(&game.world.save().unwrap().to_bytes().unwrap()).unwrap();
    game.world = World::new();
    let losses = game.resume(&save).join("\n");
    assert_contains(&losses, "main: Boss: its `Bag` is dropped: `save_component` has not been called");
    assert_contains(&losses, "the resource `quest`: it is not restored");
}

#[test]
fn another_thread_writes_what_was_captured_and_the_header_is_read_alone() {
    let mut game = Game::new(CAMP);
    game.health("Chest").current = 1.0;
    let capture = game.world.save().unwrap().with_header("Camp, 2 h");
    game.health("Chest").current = 2.0;
    game.world.unload(game.scene).unwrap();
    let file = game.scratch.path("saves/slot 1.save");
    std::thread::scope(|scope| scope.spawn(|| capture.write(&file)).join().unwrap()).unwrap();
    capture.write(&file).unwrap();
    assert_eq!(std::fs::read_dir(game.scratch.path("saves")).unwrap().count(), 1);
    assert_eq!(Save::read_header(&file).unwrap(), b"Camp, 2 h");
    game.resume(&Save::read(&file).unwrap());
    assert_eq!(game.health("Chest").current, 1.0);

    capture.write(game.scratch.path("slot.save")).unwrap();
    let (shown, _) = game.scratch.bake("inspect slot.save", 0);
    assert_contains(&shown, "header: \"Camp, 2 h\"");
    assert_contains(&shown, "  main: Chest\n    Health.current = 1");
}

#[test]
fn a_section_that_was_loading_is_loading_again() {
    let mut game = Game::new(CAMP);
    game.health("Boss").current = 1.0;
    game.world.unload_section(game.scene, 2).unwrap();
    game.world.request_section(game.scene, 2, 0).unwrap();
    let save = game.save();
    game.resume(&save);
    game.finish_loading();
    assert_eq!(game.health("Boss").current, 1.0);
}

#[test]
fn an_instance_from_before_the_save_is_not_taken_for_a_later_one() {
    let mut game = Game::new(CAMP);
    let dungeon = game.world.load(&game.library, "main").unwrap();
    game.world.unload(dungeon).unwrap();
    game.restart();
    assert_ne!(game.world.load(&game.library, "main").unwrap(), dungeon);
}

#[test]
fn a_blob_that_only_a_resource_refers_to_is_saved() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Trophy(BlobRef<Stats>);

    let mut game = Game::new(CAMP);
    let stats = game.world.add_blob(&Stats { title: "forged".into(), costs: vec![] }).unwrap();
    game.world.insert_resource(Trophy(stats));
    game.world.save_resource::<Trophy>("trophy");
    for _ in 0..2 {
        let save = game.save();
        game.world = World::new();
        game.world.save_resource::<Trophy>("trophy");
        assert_eq!(game.resume(&save), [""; 0]);
        game.reload(1);
        assert_eq!(game.world.blob(stats).unwrap().title, "forged");
    }
}

#[test]
fn images_of_format_1_keep_state_and_are_saved() {
    let library = Library::open(repository().join("tests/formats/1/baked")).unwrap();
    for name in library.manifest().scenes.iter().map(|scene| &scene.name) {
        let mut world = World::new();
        let scene = world.load(&library, name).unwrap();
        world.keep_state(scene).unwrap();
        let all: Vec<_> = world.entities().collect();
        for &entity in all.iter().step_by(2) {
            world.add(entity, Bag(vec![entity])).unwrap();
        }
        register(&mut world);
        world.unload_section(scene, 0).unwrap();
        let save = Save::from_bytes(&world.save().unwrap().to_bytes().unwrap()).unwrap();
        assert_eq!(world.resume(&save, &library).unwrap().losses, []);
        world.load_section(scene, 0).unwrap();
        let is_right = |entity: &Entity| world.get(*entity) == Ok(&Bag(vec![*entity]));
        assert_eq!(world.entities().filter(is_right).count(), all.len().div_ceil(2));
    }
}

/// `tests/formats/save-1` is never edited. It was saved from the scene in its `before`, and `after` is a patch of that.
#[test]
fn a_save_of_format_1_opens_whole() {
    let fixture = repository().join("tests/formats/save-1");
    for (folder, boss, max) in [("before", "Boss", 9.0), ("after", "Keep/Lord", 20.0)] {
        let scratch = Scratch::new();
        for file in ["main.subscene.ron", "orc.prefab.ron"] {
            scratch.write(file, std::fs::read(fixture.join(folder).join(file)).unwrap());
        }
        let mut game = Game::of(scratch);
        register(&mut game.world);
        let save = Save::read(fixture.join("game.save")).unwrap();
        assert_eq!(save.header(), b"Format 1");
        assert_eq!(game.resume(&save), [""; 0]);
        let [chest, boss, horse] = ["Chest", boss, "Horse"].map(|path| game.at(path));
        let player = only::<Bag>(&game.world);
        assert_eq!(*game.health("Chest"), health(0.0, max));
        assert!(!game.world.has::<Follow>(chest) && !game.world.is_enabled::<Shield>(chest).unwrap());
        assert_eq!(game.world.get::<Buffer<Waypoint>>(chest).unwrap()[0].look_at, boss);
        assert_eq!(game.world.get::<LinkedEntityGroup>(boss).unwrap().last().unwrap().entity, player);
        assert_eq!(game.world.blob(game.world.get::<Tower>(player).unwrap().stats).unwrap().title, "forged");
        assert_eq!(game.world.resource(), Ok(&Quest { step: 2, giver: boss, scene: game.scene }));
        assert_eq!(game.world.resource::<Time>().unwrap().frame(), 1);
        let teams: Vec<_> = game.world.read::<&Team>().unwrap().into_iter().map(|team| team.id).collect();
        assert_eq!(teams, [2]);
        assert!(!game.world.is_alive(horse));
        game.walk_to(750.0);
        let axe = game.world.find_below(game.world.get::<Bag>(player).unwrap().0[1], "Axe").unwrap();
        assert_eq!(game.world.get(axe), Ok(&Spin { speed: 8.0 }));
        assert_eq!(game.world.get::<LocalTransform>(horse).unwrap().position.x, 750.0);
    }
}

#[test]
fn changes_to_whole_chunks_are_kept_saved_and_taken_back() {
    type Change = fn(&mut World);
    let changes: [Change; 7] = [
        |world| world.add_to_all::<With<Spin>>(Team { id: 3 }).unwrap(),
        |world| world.add_to_all::<With<Spin>>(health(1.0, 2.0)).unwrap(),
        |world| world.remove_from_all::<With<Spin>, Health>().unwrap(),
        |world| world.destroy_all::<With<Spin>>().unwrap(),
        |world| world.query::<&mut Health>().unwrap().into_iter().for_each(|health| health.max = 1.0),
        |world| drop(world.instantiate_batch(world.template(PrefabId::of("orc.prefab.ron")).unwrap(), 300).unwrap()),
        |world| {
            let mut other = World::new();
            let original = other.spawn(health(4.0, 4.0)).unwrap();
            world.copy_from(&other, &[original]).unwrap();
        },
    ];
    let census = |world: &World| {
        let all = world.read::<(Option<&Health>, Option<&Team>, Option<&Spin>)>().unwrap();
        let mut lines: Vec<_> = all.into_iter().map(|values| format!("{values:?}")).collect();
        lines.sort();
        lines
    };
    for change in changes {
        let mut game = Game::on_a_grid(&"(section: 1, components: [Spin, Health]),".repeat(300));
        let (before, snapshot) = (census(&game.world), game.world.snapshot().unwrap());
        change(&mut game.world);
        let after = census(&game.world);
        assert_ne!(after, before);
        game.world.restore(&snapshot).unwrap();
        assert_eq!(census(&game.world), before);
        change(&mut game.world);
        game.reload(1);
        assert_eq!(census(&game.world), after);
        game.restart();
        assert_eq!(census(&game.world), after);
    }
}

#[test]
fn slips_about_saves_are_explained() {
    let scratch = Scratch::with_scene(
        r#"(section: grid), (section: Grid), (name: "A", was: ["../../B"]), (name: "C", was: "A/../B")"#,
    );
    let (_, said) = scratch.bake("check scenes", 1);
    for part in
        ["write `Grid`", "this scene has no grid", "leads above the top", "`A/../B` cannot have been an object's path"]
    {
        assert_contains(&said, part);
    }
    assert_contains(scratch.bake("inspect nope.save", 1).1, "cannot read `nope.save`");
    World::new().save().unwrap().write(scratch.path("1.save")).unwrap();
    assert_contains(scratch.bake("inspect 1.save --json", 2).1, "a save is shown whole");
}
