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
    // A small image would be read, and a small archetype copied.
    let objects = |max: u32| format!("(usage: [Renderable], components: [Health(max: {max})]),").repeat(1200);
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

#[test]
fn a_static_mesh_is_drawn_where_it_has_moved_and_not_where_it_was() {
    let objects = |x: u32| {
        format!(
            r#"(name: "Rock", static: true, position: ({x}, 0, 0), components: [MeshRenderer]),
               (name: "Tree", static: true, components: [MeshRenderer])"#
        )
    };
    let looking_at = |x: f32| {
        let placed = LocalToWorld { matrix: LocalTransform::at(Vec3::new(x, 0.0, 9.0)).to_matrix() };
        subscene_render::View::of(&subscene_render::Camera::default(), &placed, 1.0)
    };
    let mut running = Running::new(&objects(0));
    running.save(&objects(500)).unwrap();
    assert_eq!(running.game.seen(&looking_at(0.0)), ["Tree"]);
    assert_eq!(running.game.seen(&looking_at(500.0)), ["Rock"]);
}

#[test]
fn a_mesh_that_is_replaced_again_and_again_leaves_nothing_behind() {
    let rock = |mesh: &str, red: u32| {
        format!(
            r#"(name: "Rock", static: true, components: [MeshRenderer(mesh: {mesh}, material: (color: ({red}, 0, 0, 1)))])"#
        )
    };
    let mut running = Running::new(&rock("Cube", 0));
    let entity = running.game.at("Rock");
    for (mesh, red) in ["Sphere", "Capsule", "Cube"].into_iter().cycle().zip(1..10) {
        running.save(&rock(mesh, red % 2)).unwrap();
        let fresh = Loaded::new(&running.library, "main");
        assert_eq!(running.game.state(), fresh.state());
        assert_eq!(running.game.world.blobs().len(), fresh.world.blobs().len());
    }
    assert_eq!(running.game.at("Rock"), entity);
}

#[test]
fn a_child_that_becomes_its_parents_parent_loses_nothing() {
    let nested = |outer: &str, inner: &str| {
        format!(r#"(name: "{outer}", components: [Spin], children: [(name: "{inner}", components: [Spin])])"#)
    };
    let mut running = Running::new(&nested("Body", "Pivot"));
    let handles = ["Body", "Body/Pivot"].map(|path| running.game.at(path));
    running.save(&nested("Pivot", "Body")).unwrap();
    assert_eq!(["Pivot/Body", "Pivot"].map(|path| running.game.at(path)), handles);
    assert_eq!(running.game.state(), Loaded::new(&running.library, "main").state());
}

#[test]
#[cfg_attr(windows, ignore = "Windows keeps a folder while a game has files in it open")]
fn a_game_goes_on_following_an_output_folder_that_was_deleted() {
    let mut running = Running::new("(components: [Health(max: 1)])");
    running.follow().unwrap();
    std::fs::remove_dir_all(running.scratch.path("baked")).unwrap();
    assert_eq!(running.follow().unwrap(), Changes::default());
    running.save("(components: [Health(max: 2)])").unwrap();
    assert_eq!(running.game.get::<Health>("#0").max, 2.0);
    let lists: Vec<_> = std::fs::read_dir(running.scratch.path("baked/.live")).unwrap().flatten().collect();
    assert_eq!(lists.iter().map(|list| std::fs::read(list.path()).unwrap()).collect::<Vec<_>>(), [b"main\0"]);
}

#[test]
fn one_wrong_bit_in_a_small_or_a_large_image_is_refused() {
    // Large images are checked by a thread of their own.
    for count in [1200, 16000] {
        let objects = |max: u32| format!("(usage: [Renderable], components: [Health(max: {max})]),").repeat(count);
        let mut running = Running::new(&objects(1));
        running.scratch.write("main.subscene.ron", scene(&objects(2)));
        running.scratch.build();
        let image = std::fs::read_dir(running.scratch.path("baked/images")).unwrap().next().unwrap().unwrap().path();
        let mut bytes = std::fs::read(&image).unwrap();
        assert_eq!(bytes.len() > 1 << 20, count == 16000);
        *bytes.last_mut().unwrap() ^= 1;
        overwrite(&image, &bytes);
        assert_contains(running.follow().unwrap_err(), "wrong checksum");
        assert_eq!(running.game.get::<Health>("#0").max, 1.0);
    }
}

#[test]
fn children_follow_a_parent_that_is_put_above_them_while_systems_run() {
    let meshes = r#"(name: "A", components: [MeshRenderer, Spin]), (name: "B", components: [MeshRenderer, Spin])"#;
    let mut running = Running::new(meshes);
    let mut schedule = Schedule::new();
    let mut frame = |world: &mut World| schedule.update(world, std::time::Duration::ZERO).unwrap();
    frame(&mut running.game.world);
    running.save(&format!(r#"(name: "Empty", usage: [Dynamic], children: [{meshes}])"#)).unwrap();
    let empty = running.game.at("Empty");
    running.game.world.get_mut::<LocalTransform>(empty).unwrap().position.x = 3.0;
    frame(&mut running.game.world);
    assert_eq!(["Empty/A", "Empty/B"].map(|path| running.game.get::<LocalToWorld>(path).position().x), [3.0; 2]);
}

#[test]
fn a_mesh_is_hidden_and_shown_as_the_designer_switches_it() {
    let rock = |active: bool| format!(r#"(name: "Rock", static: true, active: {active}, components: [MeshRenderer])"#);
    let mut running = Running::new(&rock(true));
    for active in [false, true] {
        running.save(&rock(active)).unwrap();
        let seen = running.game.seen(&subscene_render::View::all_around(Vec3::Z));
        assert_eq!(seen.len(), usize::from(active));
    }
}

#[test]
fn a_prefabs_part_that_is_renamed_under_an_override_waits_for_the_scene_to_be_mended() {
    let prefab = |part: &str| format!(r#"Prefab(children: [(name: "{part}", components: [Health])])"#);
    let objects = |part: &str| {
        format!(r#"(name: "Car", prefab: "car.prefab.ron", overrides: {{ "{part}": (components: [Health(max: 7)]) }})"#)
    };
    let scratch = Scratch::with_scene(&objects("Door"));
    scratch.write("car.prefab.ron", prefab("Door"));
    let mut running = Running::of(scratch);
    running.scratch.write("car.prefab.ron", prefab("Hatch"));
    assert!(running.scratch.project().build(running.scratch.path("baked")).unwrap().has_errors());
    assert_eq!(running.follow().unwrap(), Changes::default());
    running.save(&objects("Hatch")).unwrap();
    assert_eq!(running.game.get::<Health>("Car/Hatch").max, 7.0);
    assert_eq!(running.game.state(), Loaded::new(&running.library, "main").state());
}

#[test]
fn an_object_that_is_renamed_with_a_was_stays_the_same_entity() {
    let tower =
        |tower: &str, chest: &str| format!("(name: {tower}, children: [(name: {chest}, components: [Health])])");
    let mut running = Running::new(&tower(r#""Tower""#, r#""Chest""#));
    let chest = running.game.at("Tower/Chest");
    running.game.world.get_mut::<Health>(chest).unwrap().current = 3.0;

    running.save(&tower(r#""Keep", was: "Tower""#, r#""Chest""#)).unwrap();
    assert_eq!(running.game.at("Keep/Chest"), chest);
    running.save(&tower(r#""Keep", was: "Tower""#, r#""Trunk", was: "../Chest""#)).unwrap();
    assert_eq!(running.game.at("Keep/Trunk"), chest);
    running
        .save(
            r#"(name: "Keep", was: "Tower"), (name: "Box", was: ["Tower/Chest", "Keep/Trunk"], components: [Health])"#,
        )
        .unwrap();
    assert_eq!(running.game.at("Box"), chest);
    assert_eq!(running.game.get::<Health>("Box").current, 3.0);

    running.save(r#"(name: "Crate", components: [Health])"#).unwrap();
    assert_ne!(running.game.at("Crate"), chest);
}
