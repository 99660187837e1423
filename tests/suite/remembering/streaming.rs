//! Sections that come back as they were left.

use std::sync::{Arc, Mutex};

use subscene_runtime::Transient;

use super::*;

const CAMP: &str = r#"
    (name: "Chest", section: 1, components: [Health(current: 9, max: 9), Shield, Waypoint([()]), Team(id: 1), Spin]),
    (name: "Boss", section: 1, linked: true, components: [Health], children: [(name: "Sword", components: [Spin])]),
    (name: "Guard", section: 2, components: [Follow(target: Object("Boss")), Spin]),"#;
const FIELDS: &str = r#"
    (name: "Horse", section: Grid, position: (50, 0, 50), linked: true, components: [Health, Spin], children: [
        (name: "Saddle", position: (0, 1, 0), components: [Spin]),
    ]),
    (name: "Rock", static: true, position: (250, 0, 50), components: [MeshRenderer]),"#;

#[derive(Component, Clone, Debug, PartialEq)]
#[component(managed)]
struct Nickname(String);

#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(sparse)]
#[repr(C)]
struct Cursed(u32);

#[test]
fn every_kind_of_change_comes_back() {
    let mut game = Game::new(CAMP);
    let [chest, boss, sword, guard] = ["Chest", "Boss", "Boss/Sword", "Guard"].map(|path| game.at(path));
    let stats = game.world.add_blob(&Stats { title: "made at run time".into(), costs: vec![] }).unwrap();
    game.health("Chest").current = 0.0;
    game.world.set_enabled::<Shield>(chest, false).unwrap();
    game.world.get_mut::<Buffer<Waypoint>>(chest).unwrap().extend([Waypoint { point: Vec3::X, look_at: guard }; 5]);
    game.world.add(chest, (Team { id: 7 }, Tower { stats }, Nickname("Old one".into()), Cursed(3))).unwrap();
    game.world.remove::<Spin>(chest).unwrap();
    game.world.destroy(boss).unwrap();
    let before = game.world.describe(chest).unwrap();
    for _ in 0..2 {
        game.world.unload_section(game.scene, 1).unwrap();
        assert!(!game.world.is_alive(chest));
        game.world.load_section(game.scene, 1).unwrap();
        assert_eq!(game.world.describe(chest).unwrap(), before);
        assert!(game.world.blob(stats).is_some());
        assert!(!game.world.is_alive(boss) && !game.world.is_alive(sword));
    }
    assert_eq!(game.world.take_losses(), []);
}

#[test]
fn an_instance_that_has_not_asked_forgets() {
    let mut game = Game::new(CAMP);
    let other = game.world.load(&game.library, "main").unwrap();
    let chest = game.world.find(other, "Chest").unwrap();
    game.world.get_mut::<Health>(chest).unwrap().current = 0.0;
    let child = game.world.spawn((LocalTransform::default(), Parent { entity: chest })).unwrap();
    game.world.unload_section(other, 1).unwrap();
    assert!(game.world.is_alive(child));
    game.world.load_section(other, 1).unwrap();
    assert_eq!(game.world.get(chest), Ok(&health(9.0, 9.0)));
}

#[test]
fn what_is_transient_is_forgotten_and_what_cannot_be_cloned_is_reported() {
    #[derive(Component, Clone, Copy)]
    #[component(transient)]
    struct Hovered;
    #[derive(Component)]
    #[component(managed)]
    struct Voice(String);

    let mut game = Game::new(CAMP);
    let chest = game.at("Chest");
    game.world.add(chest, (Hovered, Voice(String::new()))).unwrap();
    let spark = game.world.spawn((Transient, Parent { entity: chest })).unwrap();
    game.reload(1);
    assert!(!game.world.has::<Hovered>(chest) && !game.world.is_alive(spark));
    let [loss] = &game.world.take_losses()[..] else { panic!("one loss") };
    assert_contains(loss, "Voice`: it is managed and is not `Clone`");
}

#[test]
fn a_horse_outlives_its_home_and_waits_where_it_was_left() {
    let mut game = Game::on_a_grid(FIELDS);
    let [horse, saddle] = ["Horse", "Horse/Saddle"].map(|path| game.at(path));
    game.world.add(horse, (Nickname("Dobbin".into()), Cursed(1))).unwrap();
    // To a cell with a section, and to one in which nothing was baked.
    for x in [250.0, 750.0] {
        game.place(horse, x);
        game.walk_to(x);
        assert_eq!(game.world.find(game.scene, "Horse/Saddle"), Some(saddle));
        assert_eq!(game.world.get(horse), Ok(&Cursed(1)));
        game.walk_to(50.0);
        assert!(!game.world.is_alive(horse) && !game.world.is_alive(saddle), "it is not back at home");
        game.walk_to(x);
        assert_eq!(game.world.get(horse), Ok(&Nickname("Dobbin".into())));
        assert_eq!(game.world.get::<LocalToWorld>(saddle).unwrap().position(), Vec3::new(x, 1.0, 50.0));
    }
    game.place(horse, 50.0);
    game.walk_to(50.0);
    assert_eq!(game.world.read::<&Health>().unwrap().into_iter().count(), 1);

    game.place(horse, 250.0);
    game.walk_to(250.0);
    game.world.destroy(horse).unwrap();
    game.walk_to(50.0);
    assert!(!game.world.is_alive(horse) && !game.world.is_alive(saddle), "it died away from home");
}

#[test]
fn what_was_spawned_comes_back_with_its_handle() {
    let mut game = Game::on_a_grid(FIELDS);
    let orc = game.spawn_orc(250.0);
    let axe = game.world.find_below(orc, "Axe").unwrap();
    let player = game.world.spawn((LocalTransform::at(Vec3::new(250.0, 0.0, 0.0)), Follow { target: orc })).unwrap();
    game.world.get_mut::<Spin>(axe).unwrap().speed = 8.0;
    game.walk_to(50.0);
    assert!(!game.world.is_alive(orc) && !game.world.is_alive(axe) && game.world.is_alive(player));
    let others = game.world.spawn_default::<Spin>(300).unwrap();
    assert!(others.iter().all(|other| other != orc && other != axe));
    game.walk_to(250.0);
    assert_eq!(game.world.get(orc), Ok(&Follow { target: axe }));
    assert_eq!(game.world.get(axe), Ok(&Spin { speed: 8.0 }));
}

#[test]
fn what_the_player_carries_stays_even_when_its_scene_goes() {
    let mut game = Game::on_a_grid(FIELDS);
    let [horse, saddle] = ["Horse", "Horse/Saddle"].map(|path| game.at(path));
    let player = game.world.spawn(LocalTransform::default()).unwrap();
    game.world.add(horse, Parent { entity: player }).unwrap();
    game.walk_to(750.0);
    game.world.unload(game.scene).unwrap();
    assert_eq!(game.world.len(), 3);
    let again = game.world.load(&game.library, "main").unwrap();
    game.world.spawn_default::<Spin>(500).unwrap();
    assert_eq!(game.world.get(saddle), Ok(&Parent { entity: horse }));
    assert_ne!(game.world.find(again, "Horse"), Some(horse));
    game.world.destroy(horse).unwrap();
    assert!(!game.world.is_alive(saddle));
}

#[test]
fn an_entity_can_be_moved_to_another_section_or_instance() {
    let mut game = Game::new(CAMP);
    let [chest, boss, sword, guard] = ["Chest", "Boss", "Boss/Sword", "Guard"].map(|path| game.at(path));
    game.world.move_to_section(boss, game.scene, 2).unwrap();
    assert_eq!(game.world.entities_in(game.scene, 1), [chest]);
    assert_eq!(game.world.entities_in(game.scene, 2).len(), 3);
    game.world.unload_section(game.scene, 1).unwrap();
    game.reload(2);
    assert!(game.world.is_alive(sword) && game.world.is_alive(guard));

    let other = game.world.open_scene(&game.library, "main", None).unwrap();
    game.world.keep_state(other).unwrap();
    game.health("Boss").current = 1.0;
    game.world.move_to_section(boss, other, 2).unwrap();
    assert!(!game.world.is_alive(boss), "that section is unloaded");
    game.world.unload(game.scene).unwrap();
    game.world.load_section(other, 2).unwrap();
    assert_eq!(game.world.get::<Health>(boss).unwrap().current, 1.0);
    assert!(game.world.is_alive(sword));
    game.world.unload(other).unwrap();
    assert!(game.world.is_empty());
}

#[test]
fn the_game_is_told_before_a_section_unloads() {
    let mut game = Game::new(CAMP);
    let told = Arc::new(Mutex::new(Vec::new()));
    let log = told.clone();
    game.world.before_unload(move |world, scene, section| {
        log.lock().unwrap().push((section, world.entities_in(scene, section).len()));
        if let Some(chest) = world.find(scene, "Chest") {
            world.get_mut::<Health>(chest).unwrap().current += 1.0;
        }
    });
    game.reload(1);
    assert_eq!(game.health("Chest").current, 10.0);
    game.world.unload_section(game.scene, 2).unwrap();
    game.world.unload_section(game.scene, 2).unwrap();
    game.world.unload(game.scene).unwrap();
    let told: Vec<_> = told.lock().unwrap().iter().copied().filter(|(section, _)| *section > 0).collect();
    assert_eq!(told, [(1, 3), (2, 1), (1, 3)]);
}

#[test]
fn a_live_edit_merges_with_what_is_parked() {
    let mut game = Game::new(CAMP);
    game.health("Chest").current = 0.0;
    game.world.unload_section(game.scene, 1).unwrap();
    for (section, max) in [(1, 20), (2, 30)] {
        let edited = CAMP.replace("max: 9", &format!("max: {max}"));
        game.scratch
            .write("main.subscene.ron", scene(&edited.replacen("section: 1", &format!("section: {section}"), 1)));
        game.scratch.build();
        game.world.live_link(&mut game.library).unwrap();
        game.world.load_section(game.scene, section).unwrap();
        assert_eq!(*game.health("Chest"), health(0.0, max as f32));
        game.world.unload_section(game.scene, 1).unwrap();
    }
}

#[test]
fn cleanup_components_see_an_unloading_and_do_not_take_the_handle() {
    #[derive(Component, Clone, Copy)]
    #[component(cleanup)]
    struct Sound;

    let mut game = Game::on_a_grid(FIELDS);
    let orc = game.spawn_orc(250.0);
    game.world.add(orc, Sound).unwrap();
    game.walk_to(50.0);
    game.walk_to(250.0);
    assert!(game.world.is_alive(orc) && !game.world.has::<Sound>(orc));
    assert_eq!(game.world.read::<(&Sound, &subscene_runtime::Destroyed)>().unwrap().into_iter().count(), 1);
}
