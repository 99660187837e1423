//! Bakes the game, and plays it.

use subscene_baking::Project;
use subscene_runtime::prelude::*;
use tower_defense::baking::plugin;
use tower_defense::components::{CoversRoad, Tower};

#[test]
fn a_thousand_towers_share_three_blobs_and_keep_their_own_life() {
    let mut world = World::new();
    world.load(&Project::new("scenes").plugin(plugin()).to_library().unwrap(), "battle").unwrap();
    assert_eq!((world.read::<&Tower>().unwrap().count(), world.blobs().len(), size_of::<Tower>()), (1000, 3, 16));
    let covering = world.read_filtered::<&LocalToWorld, With<CoversRoad>>().unwrap();
    assert!(
        covering.count() > 40 && covering.iter().all(|tower| tower.position().x <= 47.0 && tower.position().z <= 26.0)
    );
}

#[test]
fn every_enemy_is_killed_or_gets_through() {
    let score = tower_defense::game::play(&Project::new("scenes").plugin(plugin()).to_library().unwrap()).unwrap();
    let (killed, through) = ((score.player.gold - 100) / 5, 20 - score.player.lives);
    assert!(killed + through == 60 && killed > 0 && through > 0 && score.towers_left < 1000, "{score:?}");
}

#[test]
fn a_tower_with_no_range_is_refused_at_that_field() {
    let scene = r#"Subscene(objects: [(components: [Tower(stats: (title: "", max_life: 1, attack: Single(damage: 1),
        range: 0))])])"#;
    let report = Project::in_memory([("test.subscene.ron", scene)]).plugin(plugin()).check().unwrap();
    assert_eq!(report.diagnostics[0].place.to_string(), "test.subscene.ron:2:16");
}
