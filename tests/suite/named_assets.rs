//! Named assets and collections.

use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker, FileRef, Plugin, TransformUsageFlags};
use subscene_runtime::Error;
use subscene_runtime::prelude::*;

use crate::support::*;

pub const FILES: &[(&str, &str)] = &[
    (
        "items.components.ron",
        r#"Components({
            "Item": (is: Struct({ "damage": U32, "upgrade": Asset(Named("Item")), "drops": PrefabId })),
            "Wields": (fields: { "item": Asset(Named("Item")) }),
        })"#,
    ),
    ("items/axe.ron", r#"(damage: 7, upgrade: Asset("rare/maul.ron"))"#),
    ("items/rare/maul.ron", r#"(damage: 12, upgrade: Asset("../axe.ron"), drops: Prefab("/units/rat.prefab.ron"))"#),
    ("items/stick.ron", "(damage: 1)"),
    ("items/twig.ron", "(damage: 1)"),
    ("units/orc.prefab.ron", r#"Prefab(components: [Wields(item: Asset("/items/stick.ron"))])"#),
    ("units/rat.prefab.ron", "Prefab(components: [Health])"),
    ("all.collection.ron", r#"Collection(assets: { "items/": "Item" }, prefabs: ["units/"])"#),
];
const HERO: &str = r#"(name: "Hero", components: [Wields(item: Asset("items/axe.ron"))])"#;

#[derive(Blob)]
pub struct Item {
    damage: u32,
    pub upgrade: AssetRef<Item>,
    drops: PrefabId,
}

components! { Wields { item: AssetRef<Item> } }

pub fn scratch() -> Scratch {
    let scratch = Scratch::with_scene(HERO);
    for (path, text) in FILES {
        scratch.write(path, text);
    }
    scratch
}

fn item_paths(world: &World) -> Vec<&str> {
    world.blobs().assets::<Item>().into_iter().map(|(path, _)| path).collect()
}

pub fn damage(world: &World, path: &str) -> u32 {
    world.asset(AssetRef::<Item>::of(path)).unwrap().damage
}

#[test]
fn a_scene_brings_what_it_refers_to_even_in_circles() {
    let loaded = load(HERO, FILES);
    let world = &loaded.world;
    let axe = loaded.get::<Wields>("Hero").item;
    assert_eq!(world.blobs().find_asset("items/axe.ron"), Ok(axe));
    assert_eq!(world.blobs().asset_path(axe), Some("items/axe.ron"));
    let maul = world.asset(world.asset(axe).unwrap().upgrade).unwrap();
    assert_eq!((maul.damage, maul.upgrade), (12, axe));
    assert!(world.template(maul.drops).is_some());
    assert_eq!(item_paths(world), ["items/axe.ron", "items/rare/maul.ron"]);
}

#[test]
fn a_collection_brings_whole_folders_and_takes_them_away() {
    let Loaded { mut world, scene } = Loaded::new(&project("", FILES).to_library().unwrap(), "all");
    assert_eq!(item_paths(&world), ["items/axe.ron", "items/rare/maul.ron", "items/stick.ron", "items/twig.ron"]);
    let (paths, roots): (Vec<_>, Vec<_>) = world.templates().into_iter().unzip();
    assert_eq!(paths, ["units/orc.prefab.ron", "units/rat.prefab.ron"]);
    let orc = world.instantiate(roots[0]).unwrap();
    world.unload(scene).unwrap();
    assert_eq!(item_paths(&world), ["items/stick.ron"]);
    world.destroy(orc).unwrap();
    world.release_unused_blobs();
    assert_eq!(item_paths(&world), [""; 0]);
}

#[test]
fn a_collection_reports_the_files_whose_names_hide_them() {
    let scratch = scratch();
    scratch.write("items/notes.txt", "Axes are too strong.");
    scratch.write("units/elf.ron", "(speed: 2)");
    scratch.bake("scenes --deny-warnings", 0);

    scratch.write("units/elf.ron", "// An elf\nPrefab(components: [Health])");
    let (_, messages) = scratch.bake("scenes", 0);
    assert_contains(messages, "`units/elf.ron` was not collected: its name does not end in `.prefab.ron`");

    scratch.write("items/bow.ron.txt", "(damage: 3)");
    let (_, messages) = scratch.bake("scenes", 0);
    assert_contains(messages, "`items/bow.ron.txt` was not collected: its name does not end in `.ron`");
}

#[test]
fn a_missing_or_mistyped_asset_is_an_error() {
    let world = load(HERO, FILES).world;
    assert_contains(world.blobs().find_asset::<Item>("items/stick.ron").unwrap_err(), "items/stick.ron");
    assert!(matches!(world.asset(AssetRef::<Item>::NULL), Err(Error::NullAsset)));
    assert_eq!(world.blobs().find_asset::<Item>("/items/axe.ron"), Ok(AssetRef::of("items/axe.ron")));
    assert_contains(world.blobs().find_asset::<Stats>("items/axe.ron").unwrap_err(), "baked as a `Item`");
}

#[test]
fn an_older_form_is_converted() {
    #[derive(Blob)]
    struct Item {
        #[blob(default = 2.5)]
        weight: f32,
        damage: u64,
    }
    let world = load(HERO, FILES).world;
    let axe = world.asset(AssetRef::<Item>::of("items/axe.ron")).unwrap();
    assert_eq!((axe.damage, axe.weight), (7, 2.5));
}

#[test]
fn an_edit_reaches_every_reference_and_changes_no_component() {
    let mut running = Running::of(scratch());
    let held = *running.game.get::<Wields>("Hero");
    let changes = running.save_file("items/axe.ron", r#"(damage: 8, upgrade: Asset("stick.ron"))"#).unwrap();
    assert_eq!(changes.assets, ["items/axe.ron", "items/stick.ron"]);
    assert_eq!(*running.game.get::<Wields>("Hero"), held);
    assert_eq!(running.game.world.asset(held.item).unwrap().damage, 8);
    assert_eq!(item_paths(&running.game.world), ["items/axe.ron", "items/stick.ron"]);

    running.scratch.write("items/stick.ron", "(damage: 2)");
    running.scratch.build();
    follow_in_background(&mut running.game.world, &mut running.library).unwrap();
    assert_eq!(damage(&running.game.world, "items/stick.ron"), 2);
}

#[test]
fn an_asset_that_two_scenes_bring_follows_edits_there_and_back() {
    let mut running = Running::of(scratch());
    let all = running.game.world.load(&running.library, "all").unwrap();
    for value in [8, 7, 9] {
        running.save_file("items/axe.ron", &format!("(damage: {value})")).unwrap();
        assert_eq!(damage(&running.game.world, "items/axe.ron"), value);
    }
    running.game.world.unload(all).unwrap();
    assert_eq!(damage(&running.game.world, "items/axe.ron"), 9);
}

#[test]
fn files_that_come_and_go_are_noticed_by_the_next_bake() {
    let scratch = scratch();
    let library = scratch.build();
    let mut running = Running { game: Loaded::new(&library, "all"), scratch, library };
    running.save_file("items/new/club.ron", "(damage: 3)").unwrap();
    running.save_file("units/elf.prefab.ron", "Prefab()").unwrap();
    assert_eq!(damage(&running.game.world, "items/new/club.ron"), 3);
    assert_eq!(running.game.world.templates().len(), 3);
    std::fs::remove_file(running.scratch.path("scenes/items/twig.ron")).unwrap();
    running.scratch.build();
    running.follow().unwrap();
    assert!(!item_paths(&running.game.world).contains(&"items/twig.ron"));
    assert_eq!(shipped(&running.scratch.path("baked")), running.scratch.clean_bake());
}

#[test]
fn mistakes_are_reported_where_they_were_made() {
    let with = |path: &str, text: &str| {
        let mut files: Vec<_> = FILES.iter().copied().filter(|(other, _)| *other != path).collect();
        files.push((path, text));
        diagnostics(&project(HERO, &files))
    };
    assert_contains(with("items/twig.ron", "(damge: 1)"), "items/twig.ron:1:2");
    assert_contains(with("items/axe.ron", r#"(upgrade: Asset("gone.ron"))"#), "items/axe.ron:1:");
    assert_contains(with("all.collection.ron", r#"Collection(assets: { "items/": "Iten" })"#), "`Item`");
    assert_contains(with("all.collection.ron", r#"Collection(prefabs: ["unit/"])"#), "all.collection.ron:1:");
    assert_contains(with("all.collection.ron", r#"Collection(prefabs: ["items/"])"#), "no `*.prefab.ron` file");
    assert_contains(with("all.collection.ron", "[1, 2]"), "collection");
}

#[test]
fn one_file_cannot_be_two_types_of_asset() {
    let other =
        ("o.components.ron", r#"Components({ "Wears": (fields: { "item": Asset(Struct({ "damage": F32 })) }) })"#);
    let objects = r#"(components: [Wields(item: Asset("items/twig.ron")), Wears(item: Asset("items/twig.ron"))])"#;
    let shown = diagnostics(&project(objects, &[FILES, &[other]].concat()));
    assert_contains(&shown, "error");
    assert_contains(&shown, "items/twig.ron");

    let wears = project(r#"(components: [Wears(item: Asset("items/twig.ron"))])"#, &[FILES, &[other]].concat());
    let library = wears.to_library().unwrap();
    let mut world = Loaded::new(&library, "all").world;
    assert_contains(world.load(&library, "main").unwrap_err(), "two different types");
    assert_eq!(damage(&world, "items/twig.ron"), 1);
}

#[test]
fn a_baker_makes_assets_and_blobs_that_name_prefabs() {
    #[derive(Blob, Deserialize)]
    struct Wave {
        unit: PrefabId,
    }
    #[derive(Authoring, Deserialize)]
    struct Nest {
        wave: Wave,
        weapon: FileRef,
    }
    components! { Spawns { wave: BlobRef<Wave> } }
    fn bake_nest(nest: &Nest, baker: &mut Baker) -> Result<(), BakeError> {
        let entity = baker.entity(TransformUsageFlags::NONE);
        let (wave, item) = (baker.blob(&nest.wave)?, baker.asset(&nest.weapon)?);
        baker.add(entity, Spawns { wave })?;
        baker.add(entity, Wields { item })
    }
    let nest = r#"(components: [Nest(wave: (unit: Prefab("units/rat.prefab.ron")), weapon: File("items/twig.ron"))])"#;
    let loaded = Loaded::from(&project(nest, FILES).plugin(Plugin::new("nests").baker(bake_nest)));
    let wave = loaded.world.blob(loaded.get::<Spawns>("#0").wave).unwrap();
    assert!(loaded.world.has::<Health>(loaded.world.template(wave.unit).unwrap()));
    assert_eq!(loaded.world.asset(loaded.get::<Wields>("#0").item).unwrap().damage, 1);
}

#[test]
fn a_file_that_holds_another_type_is_refused() {
    let check = |text| diagnostics(&project(&HERO.replace("axe", "other"), &[FILES[0], ("items/other.ron", text)]));
    for (text, found) in [("Spell(damage: 3)", "Spell"), ("None", "None"), ("Prefab()", "Prefab")] {
        assert_contains(check(text), &format!("this asset is used as `Item`, but its file holds `{found}`"));
    }
    assert_eq!(check("Item(damage: 3)"), "");
}

#[test]
fn a_collection_does_not_collect_the_output_folder() {
    let scratch = Scratch::new();
    scratch.write("sounds.components.ron", r#"Components({ "Sound": (is: Bytes) })"#);
    scratch.write("all.collection.ron", r#"Collection(assets: { "/": "Sound" })"#);
    scratch.write("bell.wav", "ding");
    let out = scratch.path("scenes/baked");
    let [first, second] = [(); 2].map(|()| {
        assert!(!scratch.project().build(&out).unwrap().has_errors());
        shipped(&out)
    });
    assert!(first == second);
}

#[test]
fn inspect_shows_the_values_of_assets() {
    let scratch = scratch();
    scratch.build();
    let dump: serde_json::Value = serde_json::from_str(&scratch.bake("inspect baked main --json", 0).0).unwrap();
    let axe = &dump["assets"][0];
    assert_eq!((axe["path"].as_str(), axe["type"].as_str()), (Some("items/axe.ron"), Some("Item")));
    assert_eq!(axe["blob"]["value"]["damage"], 7);
}

#[test]
fn a_prefab_id_in_settings_gets_its_template_and_one_in_a_generator_a_warning() {
    #[derive(Authoring, Deserialize, Default)]
    #[serde(default)]
    struct Loot {
        drops: PrefabId,
    }
    let from_settings = Plugin::new("loot").settings::<Loot>("loot").baker(|_: &Loot, baker: &mut Baker| {
        baker.settings::<Loot>("loot", &[])?;
        Ok(())
    });
    let rat = ("rat.prefab.ron", "Prefab(components: [Health])");
    let settings = ("project.settings.ron", r#"Settings(loot: (drops: Prefab("rat.prefab.ron")))"#);
    let loaded = Loaded::from(&project("(components: [Loot])", &[rat, settings]).plugin(from_settings));
    assert!(loaded.world.template(PrefabId::of("rat.prefab.ron")).is_some());

    let generating = Plugin::new("loot").generator(|loot: &Loot, _: &mut subscene_baking::Generator| {
        assert_eq!(loot.drops, PrefabId::of("rat.prefab.ron"));
        Ok(())
    });
    let project = project(r#"(components: [Loot(drops: Prefab("rat.prefab.ron"))])"#, &[rat]).plugin(generating);
    assert_contains(diagnostics(&project), "does not bake `rat.prefab.ron` as a template");
}
