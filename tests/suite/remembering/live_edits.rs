//! Live link in an instance that keeps state.

use super::*;

const HORSE: &str =
    r#"(name: "Horse", section: Grid, position: (50, 0, 50), components: [Spin, Health(current: 9, max: 9)]),"#;
const ROCK: &str = r#"(name: "Rock", static: true, position: (250, 0, 50), components: [MeshRenderer]),"#;

#[derive(Component)]
#[component(managed, transient)]
struct Hoofbeats(String);

impl Game {
    fn edit(&mut self, source: &str) {
        self.scratch.write("main.subscene.ron", source);
        self.scratch.build();
        self.world.live_link(&mut self.library).unwrap();
        self.world.check_consistency().unwrap();
    }
}

/// The horse is hurt, and alive beside the rock. Its own cell is unloaded.
fn ridden_away() -> (Game, Entity) {
    let mut game = Game::on_a_grid(&[HORSE, ROCK].concat());
    let horse = game.at("Horse");
    game.health("Horse").current = 1.0;
    game.place(horse, 250.0);
    game.walk_to(250.0);
    (game, horse)
}

#[test]
fn an_edit_reaches_a_visitor_whose_origin_is_unloaded() {
    let (mut game, horse) = ridden_away();
    game.world.add(horse, Hoofbeats(String::new())).unwrap();
    let edited = HORSE.replace("max: 9)", "max: 20), Shield");
    game.edit(&grid_scene(&(edited + ROCK)));
    assert_eq!(game.world.find(game.scene, "Horse"), Some(horse));
    assert_eq!(game.world.get(horse), Ok(&health(1.0, 20.0)));
    assert!(game.world.has::<Shield>(horse) && game.world.has::<Hoofbeats>(horse));

    game.edit(&grid_scene(&[HORSE, ROCK].concat()));
    assert!(!game.world.has::<Shield>(horse));
    game.restart();
    assert_eq!(*game.health("Horse"), health(1.0, 9.0));
}

#[test]
fn an_edit_that_moves_a_visitors_origin_neither_doubles_nor_loses_it() {
    let (mut game, horse) = ridden_away();
    game.place(horse, 350.0);
    // Into the cell that is loaded, and out of it again.
    for x in ["(240,", "(950,"] {
        game.edit(&grid_scene(&(HORSE.replace("(50,", x) + ROCK)));
        assert_eq!(healths(&game.world), [health(1.0, 9.0)]);
        assert_eq!(game.world.get::<LocalTransform>(horse).unwrap().position.x, 350.0);
    }
    game.restart();
    assert_eq!(healths(&game.world), [health(1.0, 9.0)]);
}

#[test]
fn a_visitor_that_died_stays_dead_when_an_edit_moves_it_to_a_loaded_section() {
    let (mut game, horse) = ridden_away();
    game.world.destroy(horse).unwrap();
    game.edit(&grid_scene(&(HORSE.replace("(50,", "(240,") + ROCK)));
    assert!(!game.world.is_alive(horse));
}

#[test]
fn an_edit_that_removes_a_visitor_removes_it_whether_alive_or_parked() {
    for x in [250.0, 750.0] {
        let (mut game, _) = ridden_away();
        game.walk_to(x);
        game.edit(&grid_scene(ROCK));
        assert_eq!(healths(&game.world), []);
        assert_contains(&game.world.take_losses()[0], "no longer there");
        game.restart();
    }
}

#[test]
fn state_follows_an_object_that_an_edit_moves_to_an_unloaded_section() {
    let objects = r#"
        (name: "Chest", section: 1, components: [Health(current: 9, max: 9)]),
        (name: "Boss", section: 1, components: [Health]),
        (name: "Guard", section: 2, components: [Spin]),"#;
    let mut game = Game::new(objects);
    game.health("Chest").current = 1.0;
    game.world.destroy(game.at("Boss")).unwrap();
    game.world.unload_section(game.scene, 2).unwrap();
    game.edit(&scene(&objects.replace("section: 1", "section: 2")));
    game.world.load_section(game.scene, 2).unwrap();
    assert_eq!(healths(&game.world), [health(1.0, 9.0)]);
}

#[test]
fn what_is_parked_is_found_again_after_an_edit_to_the_grid() {
    let (mut game, horse) = ridden_away();
    let orc = game.spawn_orc(750.0);
    game.walk_to(1500.0);
    game.edit(&grid_scene(&[HORSE, ROCK].concat()).replace("100", "40"));
    game.walk_to(750.0);
    assert!(game.world.is_alive(orc) && !game.world.is_alive(horse));
    game.walk_to(250.0);
    assert!(game.world.is_alive(horse) && !game.world.is_alive(orc));
}

#[test]
fn a_parked_value_follows_a_new_declaration() {
    let declare = |ty: &str| format!(r#"Components({{ "Purse": (fields: {{ "coins": {ty} }}) }})"#);
    let objects = r#"(name: "Chest", section: 1, components: [Purse(coins: 1)])"#;
    let scratch = Scratch::with_scene(objects);
    scratch.write("purse.components.ron", declare("U8"));
    let mut game = Game::of(scratch);
    let chest = game.at("Chest");
    let id = game.world.components(chest).unwrap().find(|view| view.name() == "Purse").unwrap().id();
    let coins = subscene_runtime::reflect::RawComponent::new(id, &[7]);
    game.world.edit_raw(chest, &[coins], &[]).unwrap();
    game.world.unload_section(game.scene, 1).unwrap();
    game.scratch.write("purse.components.ron", declare("U32"));
    game.edit(&scene(objects));
    game.world.load_section(game.scene, 1).unwrap();
    assert_contains(game.world.describe(chest).unwrap(), "coins: 7");
}
