//! What live link keeps of the game's own state.

use subscene_runtime::prelude::*;
use subscene_runtime::scene::{Changes, LoadError};

use crate::support::*;

#[test]
fn an_emptied_chest_moves_and_stays_empty() {
    let chest = |x: u32, max: u32| {
        format!(
            r#"(name: "Chest", static: true, usage: [Renderable], position: ({x}, 0, 0), components: [Health(max: {max}), Shield])"#
        )
    };
    let mut running = Running::new(&chest(1, 100));
    let (entity, world) = (running.game.at("Chest"), &mut running.game.world);
    world.get_mut::<Health>(entity).unwrap().current = 0.0;
    world.set_enabled::<Shield>(entity, false).and(world.add(entity, Spin::default())).unwrap();
    let changes = running.save(&chest(5, 70)).unwrap();
    let edited: Vec<_> = changes.edited.iter().map(|edit| (edit.entity(), edit.component())).collect();
    assert_eq!(edited, [(entity, "Health"), (entity, "subscene::LocalToWorld")]);
    let (health, placed) = (&changes.edited[0], &changes.edited[1]);
    assert!(health.before::<Health>().unwrap() != health.after().unwrap() && placed.after::<Health>().is_none());
    let game = &running.game;
    assert_eq!((game.at("Chest"), game.get::<LocalToWorld>("Chest").position().x), (entity, 5.0));
    assert_eq!(*game.get::<Health>("Chest"), Health { current: 0.0, max: 70.0 });
    assert_eq!((game.world.is_enabled::<Shield>(entity), game.world.has::<Spin>(entity)), (Ok(false), true));
    assert_eq!(running.game.world.live_link(&mut running.library).unwrap(), Changes::default());
}

#[test]
fn what_the_game_destroyed_or_removed_stays_so() {
    let objects = |max: u32| format!("(components: [Health(max: {max})]), (components: [Health(max: {max}), Spin])");
    let mut running = Running::new(&objects(1));
    let [first, second] = ["#0", "#1"].map(|path| running.game.at(path));
    running.game.world.destroy(first).and(running.game.world.remove::<Health>(second)).unwrap();
    running.save(&objects(2)).unwrap();
    assert_eq!((running.game.world.len(), running.game.world.has::<Health>(second)), (1, false));
}

#[test]
fn unnamed_and_reparented_objects_keep_their_handles() {
    let [a, b, c] = [1, 2, 3].map(|n| format!("(components: [Health(max: {n}), Team(id: {n})]),"));
    let lamp = r#"(name: "Lamp", children: [(components: [Spin])]),"#;
    let mut running = Running::new(&format!(r#"{a}{b}{c} (name: "Hall", children: [{lamp}]), (name: "Yard")"#));
    let [a_was, b_was, c_was, bulb] = ["#0", "#1", "#2", "Hall/Lamp/#0"].map(|path| running.game.at(path));
    let edited = c.replace("max: 3", "max: 9");
    let changes = running
        .save(&format!(
            r#"(components: [Shield]), {edited}{b} (name: "Hall"), (name: "Yard", section: 4, children: [{lamp}])"#
        ))
        .unwrap();
    assert_eq!(["#1", "#2", "Yard/Lamp/#0"].map(|path| running.game.at(path)), [c_was, b_was, bulb]);
    assert_eq!((changes.added, changes.removed), (vec![running.game.at("#0")], vec![a_was]));
}

#[test]
fn a_reference_into_an_unloaded_section_survives_an_edit_there() {
    let objects = |more: &str| {
        format!(
            r#"{more} (name: "Far", section: 1, components: [Health]), (name: "Near", components: [Follow(target: Object("Far"))])"#
        )
    };
    let mut running = Running::new(&objects(""));
    let (far, scene) = (running.game.at("Far"), running.game.scene);
    running.game.world.unload_section(scene, 1).unwrap();
    let changes = running.save(&objects("(section: 1, components: [Health, Spin]),")).unwrap();
    assert_eq!((changes.added, changes.edited, running.game.world.len()), (vec![], vec![], 1));
    running.game.world.load_section(scene, 1).unwrap();
    assert_eq!([running.game.at("Far"), running.game.get::<Follow>("Near").target], [far; 2]);
    running.game.world.unload(scene).unwrap();
    assert!(running.game.world.is_empty());
}

#[test]
fn a_bake_that_cannot_be_applied_changes_nothing_and_is_reported_once() {
    let mut running = Running::new("(components: [Health])");
    running.game.get::<Health>("#0");
    let before = running.game.state();
    running.scratch.write("game.components.ron", DECLARATIONS.replace(r#""current": F32"#, r#""current": F64"#));
    assert_contains(
        running.save("(components: [Health(max: 1)]), (components: [Spin])").unwrap_err(),
        "field `current`: baked as F64",
    );
    assert_eq!(
        (running.game.state(), running.game.world.live_link(&mut running.library).unwrap()),
        (before, Changes::default())
    );
    running.scratch.write("game.components.ron", DECLARATIONS);
    running.save("(components: [Health(max: 1)])").unwrap();
    assert_eq!(running.game.get::<Health>("#0").max, 1.0);
}

#[test]
fn a_mapped_image_survives_a_hundred_rebakes_and_an_old_library_says_when_it_is_outdated() {
    // A small image would be read, and not mapped.
    let objects =
        |max: u32| format!("(components: [Health(max: {max})]),").repeat(10) + &"(usage: [Renderable]),".repeat(1200);
    let Running { scratch, library, game } = Running::new(&objects(1000));
    for max in 0..100 {
        scratch.write("main.subscene.ron", scene(&objects(max)));
        scratch.build();
    }
    assert_eq!(Loaded::new(&library, "main").state(), game.state());
    assert!(game.world.archetypes().all(|archetype| archetype.mapped_chunks > 0));
    assert_eq!(game.get::<Health>("#9").max, 1000.0);
    // Windows does not move a folder that has a mapped file.
    let game = cfg!(unix).then_some(game);
    std::fs::rename(scratch.path("baked/.old"), scratch.path("bin")).unwrap();
    assert!(matches!(World::new().load(&library, "main"), Err(LoadError::Outdated(_))));
    assert!(game.is_none_or(|game| game.get::<Health>("#9").max == 1000.0));
}
