//! Entities that have left their place, or lost their parent, and how they come through unloading and saves.

use subscene_runtime::scene::OwnedBy;
use subscene_runtime::{ChunkBounds, Destroyed, LinkedEntity, WorldBounds};

use super::*;

const HORSE: &str = r#"(name: "Horse", section: Grid, position: (50, 0, 50), components: [Spin, Health]),"#;

#[test]
fn what_an_instance_owns_stays_if_its_leader_does() {
    let mut game = Game::on_a_grid(HORSE);
    let [carried, rider, recruit, left] = [1.0, 2.0, 3.0, 4.0].map(|x| game.spawn_orc(x));
    let player = game.world.spawn(LocalTransform::default()).unwrap();
    game.world.add(carried, Parent { entity: player }).unwrap();
    let horse = game.at("Horse");
    game.world.add(rider, Parent { entity: horse }).unwrap();
    game.world.move_out_of_scene(horse).unwrap();
    // Its group's owner goes with the instance.
    game.world.get_mut::<LinkedEntityGroup>(left).unwrap().push(LinkedEntity { entity: recruit });
    game.world.move_out_of_scene(recruit).unwrap();

    game.world.unload(game.scene).unwrap();
    assert_eq!([carried, rider, recruit, left].map(|orc| game.world.is_alive(orc)), [true, true, true, false]);
    assert_eq!(game.world.len(), 8, "the player, the horse, and three orcs with axes");
}

#[test]
fn what_follows_an_owned_entity_goes_with_the_instance() {
    let mut game = Game::new(r#"(name: "Sword", components: [Spin])"#);
    let thief = game.world.spawn((LocalTransform::default(), OwnedBy(game.scene))).unwrap();
    game.world.add(game.at("Sword"), Parent { entity: thief }).unwrap();
    game.world.unload(game.scene).unwrap();
    assert!(game.world.is_empty());
}

#[test]
fn an_instance_that_keeps_no_state_takes_all_that_it_owns() {
    let mut game = Game::on_a_grid(HORSE);
    game.scene = game.world.load(&game.library, "main").unwrap();
    let orc = game.spawn_orc(1.0);
    let player = game.world.spawn(LocalTransform::default()).unwrap();
    game.world.add(orc, Parent { entity: player }).unwrap();
    let axe = game.world.find_below(orc, "Axe").unwrap();
    game.world.unload(game.scene).unwrap();
    assert!(!game.world.is_alive(orc) && !game.world.is_alive(axe));
}

#[test]
fn a_child_that_has_lost_its_parent_stays_where_it_was() {
    let mut game =
        Game::new(r#"(name: "Cart", section: 1, components: [Spin], children: [(name: "Wheel", components: [Spin])])"#);
    let [cart, wheel] = ["Cart", "Cart/Wheel"].map(|path| game.at(path));
    game.place(cart, 30.0);
    Schedule::new().update(&mut game.world, Duration::ZERO).unwrap();
    game.world.destroy(cart).unwrap();
    game.reload(1);
    assert_eq!(game.world.get::<LocalToWorld>(wheel).unwrap().position().x, 30.0);
    game.restart();
    assert_eq!(game.world.get::<LocalToWorld>(game.at("Cart/Wheel")).unwrap().position().x, 30.0);
}

#[test]
fn a_destroyed_entity_with_cleanup_components_stays_destroyed() {
    #[derive(Component, Clone, Copy)]
    #[component(cleanup)]
    struct Sound;

    // At home, and as a visitor.
    for x in [50.0, 750.0] {
        let mut game = Game::on_a_grid(HORSE);
        let horse = game.at("Horse");
        game.world.add(horse, Sound).unwrap();
        game.place(horse, x);
        game.walk_to(x);
        game.world.destroy(horse).unwrap();
        let save = game.save();
        game.walk_to(350.0);
        game.walk_to(50.0);
        assert_eq!(healths(&game.world), []);
        game.resume(&save);
        game.walk_to(50.0);
        assert_eq!(healths(&game.world), []);
        assert_eq!(game.world.read::<(&Sound, &Destroyed)>().unwrap().into_iter().count(), 1);
    }
}

#[test]
fn a_copy_can_be_spread_over_sections_while_its_template_is_unloaded() {
    let mut game = Game::on_a_grid(
        r#"(name: "A", section: 1, components: [Shield]), (name: "B", section: 2, components: [Shield])"#,
    );
    let orc = game.spawn_orc(5.0);
    let axe = game.world.find_below(orc, "Axe").unwrap();
    game.world.move_to_section(orc, game.scene, 1).unwrap();
    game.world.move_to_section(axe, game.scene, 2).unwrap();
    game.world.unload_section(game.scene, 0).unwrap();
    for order in [[1, 2], [2, 1]] {
        for section in order {
            game.world.unload_section(game.scene, section).unwrap();
        }
        game.restart();
        for section in order {
            game.world.load_section(game.scene, section).unwrap();
        }
        let (orc, follow) = game.world.read::<(Entity, &Follow)>().unwrap().into_iter().next().unwrap();
        assert_eq!(game.world.group_of(orc).unwrap(), [orc, follow.target]);
        assert_eq!(game.world.get(follow.target), Ok(&Parent { entity: orc }));
    }
}

#[test]
fn matrices_and_bounds_that_the_game_has_set_are_kept() {
    let mut game =
        Game::on_a_grid(r#"(name: "Rock", static: true, position: (250, 0, 50), components: [MeshRenderer])"#);
    let rock = game.world.instantiate_into(game.at("Rock"), game.scene).unwrap();
    let orc = game.spawn_orc(0.0);
    let matrix = Mat4::from_translation(Vec3::new(250.0, 0.0, 50.0));
    game.world.remove::<LocalTransform>(orc).unwrap();
    game.world.add(orc, LocalToWorld { matrix }).unwrap();
    let bounds = |world: &World| (world.get::<WorldBounds>(rock).copied(), world.get::<ChunkBounds>(rock).copied());
    let before = bounds(&game.world);
    game.walk_to(750.0);
    assert!(!game.world.is_alive(rock) && !game.world.is_alive(orc));
    game.walk_to(250.0);
    assert_eq!(bounds(&game.world), before);
    assert_eq!(game.world.get::<LocalToWorld>(orc).unwrap().matrix, matrix);
}

#[test]
fn a_listener_may_unload_the_instance_or_resume() {
    for resumes in [false, true] {
        let mut game = Game::on_a_grid(HORSE);
        game.spawn_orc(50.0);
        let save = game.save();
        let library = game.library.clone();
        game.world.before_unload(move |world, scene, _| match resumes {
            true => drop(world.resume(&save, &library).unwrap()),
            false => world.unload(scene).unwrap(),
        });
        game.walk_to(750.0);
        game.world.check_consistency().unwrap();
        assert_eq!(healths(&game.world), []);
        if resumes {
            game.walk_to(50.0);
            assert_eq!(healths(&game.world).len(), 2);
        }
    }
}

#[test]
fn what_is_carried_is_saved_once_and_a_quick_load_puts_it_back() {
    let mut game = Game::on_a_grid(HORSE);
    let before = game.save();
    let player = game.world.spawn((LocalTransform::default(), Shield {})).unwrap();
    game.world.add(game.at("Horse"), Parent { entity: player }).unwrap();
    game.walk_to(750.0);
    for _ in 0..2 {
        game.restart();
        game.walk_to(50.0);
        assert_eq!(healths(&game.world).len(), 1);
        let carrier = game.world.get::<Parent>(game.at("Horse")).unwrap().entity;
        assert!(game.world.has::<Shield>(carrier));
        game.walk_to(750.0);
    }
    game.resume(&before);
    assert_eq!(healths(&game.world).len(), 1);
    assert!(!game.world.has::<Parent>(game.at("Horse")));
}

#[test]
fn instances_that_have_come_and_gone_leave_nothing_in_a_save() {
    let mut game = Game::on_a_grid(HORSE);
    let len = |game: &Game| game.world.save().unwrap().to_bytes().unwrap().len();
    let before = len(&game);
    for _ in 0..20 {
        game.scene = game.world.load(&game.library, "main").unwrap();
        game.world.keep_state(game.scene).unwrap();
        game.spawn_orc(50.0);
        game.place(game.at("Horse"), 350.0);
        game.walk_to(750.0);
        game.world.unload(game.scene).unwrap();
    }
    assert_eq!(len(&game), before);
}
