//! Patches, DLC and mods.

use subscene_runtime::prelude::*;
use subscene_runtime::scene::{LoadError, Save};

use super::*;
use crate::named_assets::{self, Item, damage};

fn stack(layers: &[&PathBuf]) -> Result<Library, LoadError> {
    layers[1..].iter().try_fold(Library::open(layers[0])?, |library, layer| library.with(layer))
}

#[test]
fn patches_hold_what_has_changed_and_go_on_any_form_of_their_base() {
    for compression in COMPRESSIONS {
        let scratch = game(8000);
        let base = scratch.pack("game-1.pack", |packer| packer.compression(compression));
        let other_form = scratch.pack("site/game.pack", |packer| packer.compression(Compression::Lz4).loose());

        let objects = valley(8000, r#"(name: "Bucket", components: [Health, Waypoint]),"#);
        scratch.write("main.subscene.ron", scene(&objects));
        let second = scratch.build();
        let first_patch = scratch.pack("2.pack", |packer| packer.compression(compression).since(&base));
        assert!(size(&first_patch) < size(&base) / 100, "{} of {}", size(&first_patch), size(&base));
        assert_same(&stack(&[&base, &first_patch]).unwrap(), &second);

        // One value in a large section, and a scene that goes.
        scratch.write("main.subscene.ron", scene(&objects.replacen("key: 7", "key: 8", 1)));
        fs::remove_file(scratch.path("scenes/caves/deep.subscene.ron")).unwrap();
        let third = scratch.build();
        let second_patch =
            scratch.pack("3.pack", |packer| packer.compression(compression).since(&base).since(&first_patch));
        let share = if compression == Compression::None { 12 } else { 100 };
        assert!(size(&second_patch) < size(&base) / share, "{} of {}", size(&second_patch), size(&base));
        for base in [&base, &other_form] {
            assert_same(&stack(&[base, &first_patch, &second_patch]).unwrap(), &third);
        }
    }
}

#[test]
fn a_patch_on_the_wrong_base_is_refused_by_name() {
    let scratch = game(1);
    let base = scratch.pack("game-1.pack", |packer| packer);
    scratch.write("main.subscene.ron", scene(&valley(2, "")));
    scratch.build();
    let patch = scratch.pack("patch.pack", |packer| packer.since(&base));
    let later = scratch.pack("game-2.pack", |packer| packer);
    for (layers, below) in [
        (&[&later, &patch][..], "game-2.pack` ("),
        (&[&base, &patch, &patch], "patch.pack` ("),
        (&[&patch], "nothing is below"),
    ] {
        let message = stack(layers).unwrap_err().to_string();
        assert_contains(&message, "patch.pack` must go on top of `game-1.pack` (");
        assert_contains(&message, below);
    }
}

#[test]
fn a_dlc_shares_the_games_files_and_outlasts_its_patches() {
    let scratch = game(1);
    scratch.write("dlc/island.subscene.ron", scene(&valley(1, r#"(name: "Palm", components: [Health]),"#)));
    scratch.build();
    let base = scratch.pack("game.pack", |packer| packer.except("dlc"));
    let dlc = scratch.pack("dlc.pack", |packer| packer.only("dlc/").needs(&base));
    assert!(size(&dlc) < size(&base) / 10);
    assert_eq!(Library::open(&base).unwrap().scenes().collect::<Vec<_>>(), ["caves/deep", "main"]);
    assert_contains(Library::open(&dlc).unwrap_err(), "on top of `game.pack`");

    scratch.write("main.subscene.ron", scene(r#"(name: "Ruin", components: [Health])"#));
    let all = scratch.build();
    let patch = scratch.pack("patch.pack", |packer| packer.only("main").since(&base));
    for order in [[&base, &dlc, &patch], [&base, &patch, &dlc]] {
        assert_same(&stack(&order).unwrap(), &all);
    }
}

/// It has another axe, whose upgrade is a new asset; and nothing else of the game's.
fn axe_mod(damage: u32) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(named_assets::FILES[0].0, named_assets::FILES[0].1);
    scratch.write("items/axe.ron", format!(r#"(damage: {damage}, upgrade: Asset("laser.ron"))"#));
    scratch.write("items/laser.ron", "(damage: 500)");
    scratch.write("laser.collection.ron", r#"Collection(assets: { "items/": "Item" })"#);
    scratch.build();
    scratch
}

#[test]
fn the_last_mod_replaces_an_asset_in_the_games_own_scenes_even_after_a_patch() {
    let scratch = named_assets::scratch();
    scratch.build();
    let base = scratch.pack("game.pack", |packer| packer);
    scratch.write("items/axe.ron", "(damage: 8)");
    scratch.build();
    let patch = scratch.pack("patch.pack", |packer| packer.since(&base));
    let (first, second) = (axe_mod(70), axe_mod(90));
    let (folder, pack) = (first.path("baked"), second.pack("mod.pack", |packer| packer.compression(ZSTD)));
    for (layers, expected) in [
        (&[&base, &patch][..], 8),
        (&[&base, &folder, &patch], 70),
        (&[&base, &folder, &pack], 90),
        (&[&base, &pack, &folder], 70),
    ] {
        let library = stack(layers).unwrap();
        assert!(library.verify().is_empty());
        let mut loaded = Loaded::new(&library, "main");
        loaded.world.release_unused_blobs();
        assert_eq!(damage(&loaded.world, "items/axe.ron"), expected);
        let upgrade = loaded.world.asset(AssetRef::<Item>::of("items/axe.ron")).unwrap().upgrade;
        assert_eq!(loaded.world.blobs().asset_path(upgrade), (expected > 8).then_some("items/laser.ron"));
        // The game's own copy comes last, and must not win.
        let all = loaded.world.load(&library, "all").unwrap();
        assert_eq!(damage(&loaded.world, "items/axe.ron"), expected);

        let save = Save::from_bytes(&loaded.world.save().unwrap().to_bytes().unwrap()).unwrap();
        assert!(loaded.world.resume(&save, &library).unwrap().losses.is_empty());
        assert_eq!(damage(&loaded.world, "items/axe.ron"), expected);
        for scene in [all, loaded.scene] {
            loaded.world.unload(scene).unwrap();
        }
        assert!(loaded.world.blobs().is_empty());
    }
}

#[test]
fn a_mod_replaces_a_scene_and_is_edited_live_on_top_of_the_game() {
    let game = named_assets::scratch();
    game.build();
    let modded = axe_mod(70);
    let hero = |max: u32| {
        scene(&format!(r#"(name: "Hero", components: [Health(max: {max}), Wields(item: Asset("items/axe.ron"))])"#))
    };
    modded.write("main.subscene.ron", hero(1));
    modded.build();
    let mut library = stack(&[&game.pack("game.pack", |packer| packer), &modded.path("baked")]).unwrap();
    assert_eq!(library.scenes().collect::<Vec<_>>(), ["all", "laser", "main"]);
    let mut loaded = Loaded::new(&library, "main");
    modded.write("main.subscene.ron", hero(2));
    modded.write("items/axe.ron", "(damage: 71)");
    modded.build();
    loaded.world.live_link(&mut library).unwrap();
    loaded.world.load(&library, "all").unwrap();
    assert_eq!((loaded.get::<Health>("Hero").max, damage(&loaded.world, "items/axe.ron")), (2.0, 71));
}

#[test]
fn a_patch_stays_small_when_every_unnamed_object_is_renumbered() {
    let mut random = fastrand::Rng::with_seed(3);
    let objects: String =
        (0..30_000).map(|_| format!("(section: {}, components: [Door]),", random.u32(1..9))).collect();
    let scratch = Scratch::with_scene(&format!("(components: [Health]), {objects}"));
    scratch.build();
    let base = scratch.pack("game.pack", |packer| packer.compression(ZSTD));
    scratch.write("main.subscene.ron", scene(&format!("(components: [Health]), (components: [Health]), {objects}")));
    let later = scratch.build();
    let patch = scratch.pack("patch.pack", |packer| packer.compression(ZSTD).since(&base));
    assert!(size(&patch) < size(&base) / 4, "{} of {}", size(&patch), size(&base));
    assert_same(&stack(&[&base, &patch]).unwrap(), &later);
}

#[test]
fn an_edit_to_a_mods_asset_reaches_the_games_scenes_and_so_does_deleting_it() {
    let game = named_assets::scratch();
    game.build();
    let modded = axe_mod(70);
    let mut library = stack(&[&game.pack("game.pack", |packer| packer), &modded.path("baked")]).unwrap();
    let mut loaded = Loaded::new(&library, "main");
    modded.write("items/axe.ron", "(damage: 71)");
    modded.build();
    assert_eq!(loaded.world.live_link(&mut library).unwrap().assets, ["items/axe.ron"]);
    assert_eq!(damage(&loaded.world, "items/axe.ron"), 71);
    fs::remove_file(modded.path("scenes/items/axe.ron")).unwrap();
    modded.build();
    loaded.world.live_link(&mut library).unwrap();
    assert_eq!([damage(&loaded.world, "items/axe.ron"), damage(&loaded.world, "items/rare/maul.ron")], [7, 12]);
    loaded.world.unload(loaded.scene).unwrap();
    assert!(loaded.world.blobs().is_empty());
}

#[test]
fn a_dlcs_copy_of_an_asset_gives_way_to_the_games_patches_and_mods() {
    let scratch = named_assets::scratch();
    scratch.write("island.subscene.ron", scene(r#"(components: [Health, Wields(item: Asset("items/axe.ron"))])"#));
    scratch.build();
    let base = scratch.pack("game.pack", |packer| packer.except("island"));
    let dlc = scratch.pack("dlc.pack", |packer| packer.only("island").needs(&base));
    scratch.write("items/axe.ron", "(damage: 8)");
    scratch.build();
    let patch = scratch.pack("patch.pack", |packer| packer.except("island").since(&base));
    let modded = axe_mod(70);
    // It has the first one's name for its collection, and no axe.
    let other = axe_mod(0);
    fs::remove_file(other.path("scenes/items/axe.ron")).unwrap();
    other.build();
    let (modded, other) = (modded.path("baked"), other.path("baked"));
    for (layers, expected) in [(&[&base, &dlc, &patch][..], 8), (&[&base, &modded, &other, &dlc], 70)] {
        for name in ["main", "island"] {
            assert_eq!(damage(&Loaded::new(&stack(layers).unwrap(), name).world, "items/axe.ron"), expected);
        }
    }
}

#[test]
fn a_dlc_that_is_packed_between_two_patches_does_not_hide_the_second() {
    let scratch = named_assets::scratch();
    scratch.write("island.subscene.ron", scene(r#"(components: [Wields(item: Asset("items/axe.ron"))])"#));
    scratch.build();
    let base = scratch.pack("game.pack", |packer| packer.except("island"));
    let dlc = scratch.pack("dlc.pack", |packer| packer.only("island").needs(&base));
    scratch.write("items/axe.ron", "(damage: 8)");
    scratch.build();
    let first = scratch.pack("first.pack", |packer| packer.except("island").since(&base));
    let dlc_patch = scratch.pack("dlc-patch.pack", |packer| packer.only("island").needs(&base).since(&dlc));
    let late_dlc = scratch.pack("late-dlc.pack", |packer| packer.only("island").needs(&base));
    scratch.write("items/axe.ron", "(damage: 9)");
    scratch.build();
    let second = scratch.pack("second.pack", |packer| packer.except("island").since(&base).since(&first));
    for layers in [&[&base, &first, &second, &dlc, &dlc_patch][..], &[&base, &late_dlc, &first, &second]] {
        for name in ["main", "island"] {
            assert_eq!(damage(&Loaded::new(&stack(layers).unwrap(), name).world, "items/axe.ron"), 9);
        }
    }
}

#[test]
fn a_mod_that_is_damaged_or_has_another_type_of_asset_is_refused_by_name() {
    let game = named_assets::scratch();
    game.build();
    let library = Library::open(game.pack("game.pack", |packer| packer)).unwrap();
    let modded = axe_mod(70);
    let file = modded.pack("mod.pack", |packer| packer.compression(Compression::Lz4));
    assert!(library.with_mod(&file).is_ok());
    let mut bytes = fs::read(&file).unwrap();
    bytes[150] ^= 1;
    fs::write(&file, bytes).unwrap();
    assert_contains(library.with_mod(&file).unwrap_err(), "mod.pack` is damaged");

    fs::remove_file(modded.path("scenes/items/laser.ron")).unwrap();
    for (name, field, value, difference) in
        [("Item", "String", "\"lots\"", "damage"), ("Tool", "U32", "1", "is a `Tool`")]
    {
        modded.write(
            "items.components.ron",
            format!(r#"Components({{ "{name}": (is: Struct({{ "damage": {field} }})) }})"#),
        );
        modded.write("items/axe.ron", format!("(damage: {value})"));
        modded.write("laser.collection.ron", format!(r#"Collection(assets: {{ "items/": "{name}" }})"#));
        modded.build();
        let message = library.with_mod(modded.pack("mod.pack", |packer| packer)).unwrap_err().to_string();
        assert_contains(&message, "mod.pack` cannot replace the asset `items/axe.ron`");
        assert_contains(&message, difference);
    }
}
