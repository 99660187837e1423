//! Old saves, with new content and new code.

use super::*;

const NONE: [&str; 0] = [];

fn thing(name: &str, more: &str) -> String {
    format!(r#"(name: "{name}", components: [Health(current: 9, max: 9)], {more}),"#)
}

fn crate_at(x: u32, more: &str) -> String {
    format!(
        r#"(position: ({x}, 0, 0), components: [Spin, Health(current: 9, max: 9), {more}], children: [{}]),"#,
        thing("Lid", "")
    )
}

#[test]
fn a_field_that_the_player_never_changed_takes_the_new_value() {
    let mut game = Game::new(&thing("Chest", "section: 1"));
    game.health("Chest").current = 0.0;
    game.world.unload_section(game.scene, 1).unwrap();
    let patched = thing("New", "section: 2") + &thing("Chest", "section: 2").replace('9', "20");
    assert_eq!(game.patch_scene(&patched), NONE);
    game.world.load_section(game.scene, 2).unwrap();
    assert_eq!([*game.health("Chest"), *game.health("New")], [health(0.0, 20.0), health(9.0, 9.0)]);
}

#[test]
fn was_follows_renames_moves_and_swaps() {
    let house = |name, more: &str, inside: &str| thing(name, &format!("{more} children: [{inside}]"));
    let mut game = Game::new(
        &[thing("A", ""), thing("B", ""), house("Hut", "", &(thing("Bed", "") + &thing("Pot", "")))].concat(),
    );
    for (path, current) in [("A", 1.0), ("B", 2.0), ("Hut/Bed", 3.0), ("Hut/Pot", 4.0)] {
        game.health(path).current = current;
    }
    let patched = [
        thing("B", r#"was: "A""#),
        thing("A", r#"was: "B""#),
        house("Hall", r#"was: "Hut","#, &thing("Bed", "")),
        thing("Cauldron", r#"was: ["Hut/Pot"]"#),
        house("Hut", "", &thing("Bed", "")),
    ];
    assert_eq!(game.patch_scene(&patched.concat()), NONE);
    let paths = ["B", "A", "Hall/Bed", "Cauldron", "Hut/Bed"];
    assert_eq!(paths.map(|path| game.health(path).current), [1.0, 2.0, 3.0, 4.0, 9.0]);

    // A save from after the renames must not follow them again.
    game.health("Hut/Bed").current = 5.0;
    assert_eq!(game.patch_scene(&(patched.concat() + &thing("New", ""))), NONE);
    assert_eq!(paths.map(|path| game.health(path).current), [1.0, 2.0, 3.0, 4.0, 5.0]);
}

#[test]
fn changes_are_never_applied_to_an_object_that_has_taken_the_name() {
    let mut game = Game::new(&(thing("A", "") + &thing("B", "") + &thing("C", "")));
    game.health("A").current = 1.0;
    game.health("C").current = 3.0;
    let losses = game.patch_scene(&thing("A", r#"was: "B""#));
    assert_eq!(game.health("A").current, 9.0);
    assert_contains(&losses[0], "main: A: its path now belongs to an object whose `was` gives another");
    assert_contains(&losses[1], "main: C: it is no longer there");
}

#[test]
fn an_unnamed_object_is_recognised_by_where_it_stands() {
    let mut game = Game::new(&[1, 2, 3, 4].map(|x| crate_at(x, "")).concat());
    for (path, current) in [("#0", 1.0), ("#1/Lid", 2.0), ("#2", 3.0), ("#3", 4.0)] {
        game.health(path).current = current;
    }
    let barrel = "(position: (4, 0, 0), components: [Spin, Follow]),";
    let losses = game
        .patch_scene(&[&crate_at(9, ""), &crate_at(2, "Shield"), &crate_at(1, ""), &crate_at(7, ""), barrel].concat());
    assert_eq!(["#0", "#1/Lid", "#2", "#3"].map(|path| game.health(path).current), [9.0, 2.0, 1.0, 9.0]);
    assert_eq!(losses.len(), 2);
    assert_contains(
        &losses[0],
        "the unnamed object at (3, 0, 0): it has no name, and has been moved, replaced or removed",
    );
}

#[test]
fn unnamed_objects_in_one_place_are_told_apart_by_their_values_or_not_at_all() {
    let entry = |max| format!("(components: [Health(current: 9, max: {max})]),");
    let mut game = Game::new(&[1, 2, 3, 3].map(entry).concat());
    for path in ["#0", "#1", "#2"] {
        game.health(path).current = 0.0;
    }
    game.restart();
    let losses = game.patch_scene(&[3, 2].map(entry).concat());
    assert_eq!([*game.health("#0"), *game.health("#1")], [health(9.0, 3.0), health(0.0, 2.0)]);
    assert_eq!(losses.len(), 2, "{losses:?}");
}

#[test]
fn a_copy_follows_its_template() {
    let mut game = Game::on_a_grid("");
    let orc = game.spawn_orc(5.0);
    game.world.get_mut::<Health>(orc).unwrap().current = 1.0;
    game.world.get_mut::<Spin>(game.world.find_below(orc, "Axe").unwrap()).unwrap().speed = 8.0;
    let patched = r#"Prefab(was: "orc.prefab.ron", components: [Health(max: 50), Follow(target: Object("Helmet"))], children: [
        (name: "Helmet", components: [Shield]),
        (name: "Club", was: "Axe", components: [Spin(speed: 2)]),
    ])"#;
    let renamed = grid_scene("").replace("orc.", "ogre.");
    assert_eq!(game.patch(&[("ogre.prefab.ron", patched), ("main.subscene.ron", &renamed)]), NONE);
    let (orc, &found) = game.world.read::<(Entity, &Health)>().unwrap().into_iter().next().unwrap();
    let [helmet, club] = ["Helmet", "Club"].map(|path| game.world.find_below(orc, path).unwrap());
    assert_eq!(found, health(1.0, 50.0));
    assert_eq!(game.world.get(orc), Ok(&Follow { target: helmet }));
    assert_eq!(game.world.get(club), Ok(&Spin { speed: 8.0 }));

    let losses = game.patch(&[("ogre.prefab.ron", r#"Prefab(was: "orc.prefab.ron", components: [Health])"#)]);
    assert_contains(
        &losses[0],
        "a copy of main: ogre.prefab.ron: a part that was changed is no longer in the template",
    );
    assert_contains(game.patch_scene("").join("\n"), "its template is no longer there");
    assert!(game.world.is_empty());
}

#[test]
fn a_part_that_is_added_to_a_destroyed_group_is_destroyed() {
    let boss = |inside: &str| thing("Boss", &format!("linked: true, children: [{inside}]"));
    let mut game = Game::new(&boss(&thing("Sword", "")));
    game.world.destroy(game.at("Boss")).unwrap();
    assert_eq!(game.patch_scene(&boss(&(thing("Sword", "") + &thing("Hat", "")))), NONE);
    assert!(game.world.is_empty());
}

#[test]
fn components_convert_and_what_cannot_is_reported() {
    #[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
    #[component(alias = "Health")]
    #[repr(C)]
    struct Life {
        armour: f64,
        #[component(alias = "current")]
        left: f64,
    }

    let mut game = Game::new(&thing("Chest", "section: 1"));
    game.health("Chest").current = 2.0;
    game.world.unload_section(game.scene, 1).unwrap();
    game.world.spawn(health(3.0, 4.0)).unwrap();
    let save = game.save();
    game.world = World::new();
    game.world.register::<Life>().unwrap();
    let [loss] = &game.resume(&save)[..] else { panic!("one loss") };
    assert_contains(loss, "its `Health.max` is dropped: the component no longer has that field");
    game.world.load_section(game.scene, 1).unwrap();
    let mut all: Vec<_> = game.world.read::<&Life>().unwrap().into_iter().map(|life| life.left).collect();
    all.sort_by(f64::total_cmp);
    assert_eq!(all, [2.0, 3.0]);
}

#[test]
fn a_named_asset_resolves_to_its_new_value_even_from_an_unloaded_section() {
    #[derive(Component, Clone, Copy, Default)]
    #[repr(C)]
    struct Wields {
        weapon: AssetRef<Vec<u32>>,
    }

    let scratch = Scratch::with_scene(r#"(name: "Rack", section: 1, components: [Wields(weapon: "axe.ron")])"#);
    scratch.write("game.components.ron", r#"Components({ "Wields": (fields: { "weapon": Asset(List(U32)) }) })"#);
    scratch.write("axe.ron", "[7]");
    let mut game = Game::of(scratch);
    let wields: Wields = *game.world.get(game.at("Rack")).unwrap();
    game.world.spawn(wields).unwrap();
    game.world.unload_section(game.scene, 1).unwrap();
    assert_eq!(game.patch(&[("axe.ron", "[8]")]), NONE);
    game.world.release_unused_blobs();
    assert_eq!(game.world.asset(wields.weapon).unwrap().as_slice(), [8]);
    assert_contains(&game.patch_scene("")[0], "the asset `axe.ron`: the library does not have it");
}

#[test]
fn a_new_grid_keeps_everything() {
    let objects = r#"(name: "Horse", section: Grid, components: [Spin]), (section: Grid, position: (150, 0, 0), components: [Spin, Health])"#;
    let mut game = Game::on_a_grid(objects);
    game.health("#0").current = 1.0;
    game.place(game.at("Horse"), 750.0);
    game.walk_to(350.0);
    assert_eq!(game.patch(&[("main.subscene.ron", &grid_scene(objects).replace("100", "64"))]), NONE);
    game.walk_to(150.0);
    assert_eq!(game.health("#0").current, 1.0);
    game.walk_to(750.0);
    assert_eq!(game.world.get::<LocalTransform>(game.at("Horse")).unwrap().position.x, 750.0);
}

#[test]
fn bake_diff_lists_what_old_saves_would_lose() {
    let bake = |scratch: &Scratch, out: &str, declared: &str, objects: &str| {
        scratch.write("game.components.ron", format!("Components({{ {declared} }})"));
        scratch.write("main.subscene.ron", scene(objects));
        scratch.bake(&format!("scenes --out {out}"), 0);
    };
    let scratch = Scratch::new();
    scratch.write("axe.ron", "[7]");
    let purse = r#""Purse": (fields: { "coins": U32, "gems": U32 }), "Wields": (fields: { "it": Asset(List(U32)) })"#;
    bake(
        &scratch,
        "old",
        purse,
        r#"(name: "A", components: [Purse, Wields(it: "axe.ron")]), (name: "B", components: [Purse])"#,
    );
    let wallet = purse.replace(r#""Purse": ("#, r#""Wallet": (alias: "Purse", "#).replace("U32, \"gems", "U64, \"gems");
    bake(
        &scratch,
        "kind",
        &wallet,
        r#"(name: "A", components: [Wallet, Wields(it: "axe.ron")]), (name: "C", was: "B", components: [Wallet])"#,
    );
    bake(&scratch, "harsh", r#""Purse": (fields: { "coins": U8 })"#, r#"(name: "A", components: [Purse])"#);

    assert_contains(scratch.bake("diff old kind", 0).1, "nothing");
    let (listed, _) = scratch.bake("diff old harsh", 1);
    for part in [
        "main: A: it no longer has `Wields`",
        "main: B: it is no longer there",
        "the asset `axe.ron`",
        "`Purse.coins` does not convert",
        "`Purse.gems` is no",
        "`Wields`",
    ] {
        assert_contains(&listed, part);
    }
}

#[test]
fn what_the_player_has_nudged_waits_there_when_a_patch_moves_it_to_another_cell() {
    let horse = r#"(name: "Horse", section: Grid, position: (50, 0, 50), components: [Spin], children: [
        (name: "Saddle", components: [Spin]),
    ])"#;
    let moved = grid_scene(&horse.replace("(50,", "(450,"));
    let finer = grid_scene(horse).replace("100", "20");
    for (patched, saved_at) in [(&moved, 90.0), (&moved, 750.0), (&finer, 750.0)] {
        let mut game = Game::on_a_grid(horse);
        game.place(game.at("Horse"), 95.0);
        game.walk_to(saved_at);
        assert_eq!(game.patch(&[("main.subscene.ron", patched)]), NONE);
        game.walk_to(95.0);
        let saddle = game.world.get::<LocalToWorld>(game.at("Horse/Saddle")).unwrap();
        assert_eq!(saddle.position().x, 95.0);
    }
}

#[test]
fn a_move_to_a_section_that_a_patch_does_away_with_is_reported() {
    let objects = thing("Chest", "section: 1") + &thing("Cave", "section: 2");
    let mut game = Game::new(&objects);
    game.world.move_to_section(game.at("Chest"), game.scene, 2).unwrap();
    let losses = game.patch_scene(&objects.replace("section: 2", "section: 3"));
    assert_contains(losses.concat(), "main: Chest: the section that it was moved to is no longer there");

    // In another grid, the cell's number would mean another place.
    let horse = r#"(name: "Horse", section: Grid, position: (150, 0, 0), components: [Spin])"#;
    let mut game = Game::on_a_grid(horse);
    let orc = game.spawn_orc(0.0);
    game.world.move_to_section(orc, game.scene, game.world.section_of(game.at("Horse")).unwrap()).unwrap();
    let losses = game.patch(&[("main.subscene.ron", &grid_scene(horse).replace("100", "20"))]);
    assert_contains(losses.concat(), "the section that it was moved to is no longer there");
}

#[test]
fn a_variant_does_not_claim_the_former_path_of_its_base() {
    let mut game = Game::on_a_grid("");
    game.spawn_orc(5.0);
    let ogre = ORC.replacen("Prefab(", r#"Prefab(was: "orc.prefab.ron", "#, 1);
    let chief = r#"Prefab(prefab: "ogre.prefab.ron", components: [Health(max: 500)])"#;
    let both = r#"(look_at: Prefab("ogre.prefab.ron")), (look_at: Prefab("chief.prefab.ron"))"#;
    let main = grid_scene("").replace(r#"(look_at: Prefab("orc.prefab.ron"))"#, both);
    let files = [("ogre.prefab.ron", &ogre[..]), ("chief.prefab.ron", chief), ("main.subscene.ron", &main)];
    assert_eq!(game.patch(&files), NONE);
    assert_eq!(healths(&game.world), [health(5.0, 5.0)]);
}

#[test]
fn a_name_that_is_given_up_twice_is_not_guessed_at() {
    let first = thing("First", r#"was: "Chest""#) + &thing("Chest", "");
    let second = thing("Second", r#"was: "Chest""#) + &first;
    let mut game = Game::new(&first);
    game.health("First").current = 1.0;
    game.health("Chest").current = 2.0;
    assert_contains(game.patch_scene(&second).concat(), "main: Chest: several objects give its path");
    assert_eq!(["First", "Second", "Chest"].map(|path| game.health(path).current), [1.0, 9.0, 9.0]);

    // A save that knew of both is in no doubt, even once one has gone.
    game.health("Chest").current = 3.0;
    assert_eq!(game.patch_scene(&(second + &thing("New", ""))), NONE);
    assert_eq!(game.patch_scene(&first), NONE);
    assert_eq!(game.health("Chest").current, 3.0);
}

#[test]
fn was_works_on_an_instance_and_on_an_object_that_had_no_entity() {
    let camp = |camp: &str, orc: &str| format!(r#"({camp}, children: [({orc}, prefab: "orc.prefab.ron")]),"#);
    let mut game = Game::on_a_grid(&camp(r#"name: "Camp""#, r#"name: "Orc""#));
    game.world.get_mut::<Spin>(game.at("Camp/Orc/Axe")).unwrap().speed = 8.0;
    // A `was` is all that the second patch adds, and the cache must notice it.
    let save = game.save();
    game.scratch.write("main.subscene.ron", grid_scene(&camp(r#"name: "Fort""#, r#"name: "Guard""#)));
    game.scratch.build();
    let renamed = camp(r#"name: "Fort", was: "Camp""#, r#"name: "Guard", was: "Camp/Orc""#);
    game.scratch.write("main.subscene.ron", grid_scene(&renamed));
    game.library = game.scratch.build();
    assert_eq!(shipped(&game.scratch.path("baked")), game.scratch.clean_bake());
    assert_eq!(game.resume(&save), NONE);
    assert_eq!(game.world.get(game.at("Fort/Guard/Axe")), Ok(&Spin { speed: 8.0 }));
}

#[test]
fn a_part_that_is_renamed_in_a_prefab_is_followed_in_an_instance_of_its_variant() {
    let mut game = Game::on_a_grid("");
    let main = grid_scene(r#"(name: "Chief", prefab: "chief.prefab.ron")"#);
    game.patch(&[("chief.prefab.ron", r#"Prefab(prefab: "orc.prefab.ron")"#), ("main.subscene.ron", &main)]);
    game.world.get_mut::<Spin>(game.at("Chief/Axe")).unwrap().speed = 8.0;
    let renamed = ORC.replace("Axe", "Club").replace("position", r#"was: "Axe", position"#);
    assert_eq!(game.patch(&[("orc.prefab.ron", &renamed)]), NONE);
    assert_eq!(game.world.get(game.at("Chief/Club")), Ok(&Spin { speed: 8.0 }));
}

#[test]
fn was_leads_away_from_a_section_that_has_not_changed() {
    let mut game = Game::new(&thing("Chest", "section: 1"));
    game.health("Chest").current = 0.0;
    assert_eq!(game.patch_scene(&(thing("Chest", "section: 1") + &thing("Box", r#"was: "Chest""#))), NONE);
    assert_eq!(["Chest", "Box"].map(|path| game.health(path).current), [9.0, 0.0]);
}

#[test]
fn a_position_is_not_applied_below_another_parent() {
    let mover =
        |name: &str, more: &str| format!(r#"(name: "{name}", position: (1, 0, 0), components: [Spin], {more}),"#);
    let holder = |name, inside: String| mover(name, &format!("children: [{inside}]"));
    let mut game = Game::new(
        &[mover("Guard", ""), mover("Dog", ""), holder("Horse", mover("Bag", "") + &mover("Hat", ""))].concat(),
    );
    for path in ["Guard", "Dog", "Horse/Bag", "Horse/Hat"] {
        game.place(game.at(path), 60.0);
    }
    let patched = [
        holder("Cart", mover("Guard", r#"was: "Guard""#) + &mover("Bag", r#"was: "Horse/Bag""#)),
        mover("Mare", &format!(r#"was: "Horse", children: [{}]"#, mover("Hat", ""))),
        format!(r#"(name: "Folder", children: [{}])"#, mover("Dog", r#"was: "Dog""#)),
    ];
    let losses = game.patch_scene(&patched.concat());
    let x = |path| game.world.get::<LocalTransform>(game.at(path)).unwrap().position.x;
    assert_eq!(["Cart/Guard", "Cart/Bag", "Mare/Hat", "Folder/Dog"].map(x), [1.0, 1.0, 60.0, 60.0]);
    assert_eq!(losses.len(), 2);
    assert_contains(&losses[0], "main: Guard: it has another parent now");
}

#[test]
fn an_unnamed_object_can_be_given_a_name_but_is_not_taken_for_one_that_had_it() {
    let named = |name: &str, object: String| object.replacen('(', &format!("(name: {name:?}, "), 1);
    let mut game = Game::new(&[crate_at(1, ""), crate_at(2, ""), named("Twin", crate_at(2, "Shield"))].concat());
    for path in ["#0", "#0/Lid", "#1"] {
        game.health(path).current = 0.0;
    }
    let losses = game.patch_scene(&[named("Crate", crate_at(1, "")), named("Twin", crate_at(2, "Shield"))].concat());
    assert_eq!(["Crate", "Crate/Lid", "Twin"].map(|path| game.health(path).current), [0.0, 0.0, 9.0]);
    assert_eq!(losses.len(), 1);
}
