//! What systems hear of when a section or a save comes back.

use std::time::Duration;

use subscene_runtime::prelude::*;

use super::Game;
use crate::support::*;

const KNIGHT: &str = r#"(name: "Knight", section: 1, components: [Health, Spin])"#;

struct Died;

#[derive(Default)]
struct Heard(usize);

/// How much the schedule hears in one more update.
fn heard(game: &mut Game, schedule: &mut Schedule) -> usize {
    game.world.insert_resource(Heard::default());
    schedule.update(&mut game.world, Duration::from_millis(20)).unwrap();
    game.world.remove_resource::<Heard>().unwrap().0
}

#[test]
fn resuming_drops_the_events_of_the_abandoned_game() {
    let mut game = Game::new(KNIGHT);
    let save = game.save();
    let mut schedule = Schedule::new();
    schedule.add(Group::SIMULATION, |mut deaths: EventReader<Died>, mut heard: ResMut<Heard>| {
        heard.0 += deaths.read().count();
    });
    heard(&mut game, &mut schedule);
    game.world.events().send(Died);
    game.resume(&save);
    assert_eq!(heard(&mut game, &mut schedule), 0);
    game.world.events().send(Died);
    assert_eq!(heard(&mut game, &mut schedule), 1);
}

#[test]
fn a_removal_is_not_told_again_when_its_entity_comes_back() {
    let mut game = Game::new(KNIGHT);
    let mut schedule = Schedule::new();
    schedule.add(Group::SIMULATION, |lost: Query<(), Removed<Health>>, mut heard: ResMut<Heard>| {
        heard.0 += lost.count();
    });
    heard(&mut game, &mut schedule);
    game.world.remove::<Health>(game.at("Knight")).unwrap();
    assert_eq!(heard(&mut game, &mut schedule), 1);
    game.reload(1);
    assert_eq!(heard(&mut game, &mut schedule), 0);
    let save = game.world.save().unwrap().to_bytes().unwrap();
    game.resume(&subscene_runtime::scene::Save::from_bytes(&save).unwrap());
    assert_eq!(heard(&mut game, &mut schedule), 0);
}
