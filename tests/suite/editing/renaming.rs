//! `bake rename`.

use subscene_runtime::prelude::*;
use subscene_runtime::scene::Save;

use super::*;

#[test]
fn an_object_is_renamed_in_every_path_and_nowhere_else() {
    let scratch = village();
    let before = scratch.sources();
    let (diff, _) = scratch.bake("rename scenes object main Mühle/Roof Dach --dry-run", 0);
    assert!(scratch.sources() == before);
    assert_contains(
        &diff,
        "@@ -4,1 +4,1 @@\n-        \"Roof/Sails\": (components: [Spin(speed: 9)]),\n+        \"Dach/Sails\":",
    );

    scratch.bake("rename scenes object scenes/props/mill.prefab.ron Roof Dach", 0);
    assert_eq!(scratch.read("main.subscene.ron"), MAIN.replace("Roof", "Dach"));
    assert_eq!(
        scratch.read("props/mill.prefab.ron"),
        MILL.replace("Roof", "Dach").replace("\"Dach\",", "\"Dach\", was: \"Roof\",")
    );
}

#[test]
fn a_prefabs_root_takes_the_instances_that_have_its_name_along() {
    let scratch = village();
    scratch.bake("rename scenes object props/mill.prefab.ron . Windmill", 0);
    let expected =
        MAIN.replace("\"Mill\"", "\"Windmill\"").replace("ron\", position", "ron\", was: \"Mill\", position");
    assert_eq!(scratch.read("main.subscene.ron"), expected);
    assert_eq!(scratch.read("props/mill.prefab.ron"), MILL.replace("\"Mill\"", "\"Windmill\""));

    scratch.bake("rename scenes object main Windmill Second", 0);
    assert_contains(
        scratch.read("main.subscene.ron"),
        r#"(name: "Second", prefab: "props/mill.prefab.ron", was: ["Windmill", "Mill"], position"#,
    );
    assert_contains(scratch.read("props/mill.prefab.ron"), "\"Windmill\"");
}

#[test]
fn a_save_loads_whole_after_any_chain_of_renames() {
    let scratch = Scratch::with_scene(
        r#"(name: "Town", children: [(name: "Chest", components: [Health]), (name: "Mill", prefab: "mill.prefab.ron")])"#,
    );
    scratch.write("mill.prefab.ron", r#"Prefab(children: [(name: "Sack", components: [Health])])"#);
    let mut paths = ["Town/Chest".to_owned(), "Town/Mill/Sack".to_owned()];
    let mut saves = Vec::new();
    for (object, new) in [
        ("Town", "City"),
        ("City/Chest", "Box"),
        ("City/Mill/Sack", "Bag"),
        ("City/Mill", "Barn"),
        ("City/Box", "Chest"),
        ("City", "Town"),
        ("Town/Chest", "Box"),
        ("Town", "City"),
    ] {
        let mut game = Loaded::new(&scratch.build(), "main");
        for path in &paths {
            game.world.get_mut::<Health>(game.at(path)).unwrap().current = 3.0;
        }
        saves.push(game.world.save().unwrap().to_bytes().unwrap());
        scratch.bake(&format!("rename scenes object main {object} {new}"), 0);
        paths = paths.map(|path| path.replace(object.rsplit('/').next().unwrap(), new));
        for save in &saves {
            let mut world = World::new();
            world.register::<Health>().unwrap();
            let resumed = world.resume(&Save::from_bytes(save).unwrap(), &scratch.build()).unwrap();
            assert!(resumed.losses.is_empty(), "{object}: {}", resumed.losses[0]);
            let game = Loaded { scene: resumed.scene("main").unwrap(), world };
            assert!(paths.iter().all(|path| game.get::<Health>(path).current == 3.0), "{object}");
        }
    }
}

#[test]
fn components_fields_and_variants_get_aliases() {
    let scratch = village();
    for arguments in [
        "component Shield Ward",
        "field Health.current now",
        "field Armor.Heavy Plate",
        "field Tower.stats.title heading",
        "component Armor Mail",
    ] {
        scratch.bake(&format!("rename scenes {arguments}"), 0);
    }
    assert_eq!(scratch.read("main.subscene.ron"), MAIN.replace("Shield", "Ward").replace("Heavy", "Plate"));
    assert_eq!(scratch.read("props/mill.prefab.ron"), MILL.replace("current", "now"));
    assert_contains(scratch.read("data/keep.ron"), "(heading: ");
    for expected in [
        r#""Ward": (alias: "Shield", enableable: true)"#,
        r#"{ "now": Alias("current", F32), "max": F32 }, defaults: (now: 100"#,
        r#""Mail": (is: Enum(["None", "Light", Alias("Heavy", "Plate")]))"#,
        r#"Named("Mail")"#,
    ] {
        assert_contains(scratch.read("game.components.ron"), expected);
    }
    for arguments in ["component Ward Guard", "component Guard Shield", "field Health.now current"] {
        scratch.bake(&format!("rename scenes {arguments}"), 0);
    }
    assert_contains(scratch.read("game.components.ron"), r#""Shield": (alias: ["Ward", "Guard"], "#);
    assert_contains(scratch.read("game.components.ron"), r#""current": Alias("now", F32)"#);
}

#[test]
fn names_with_quotes_and_escapes_stay_text() {
    let scratch = Scratch::with_scene(
        r##"(name: "A\u{42}", children: [(name: "AB", usage: [Renderable])]), (look_at: Object(r#"AB/AB"#), position: (1, 0, 0))"##,
    );
    assert!(scratch.command("rename scenes object main AB").arg("it's \"\\").output().unwrap().status.success());
    assert_contains(scratch.read("main.subscene.ron"), r#"(name: "it's \"\\", was: "AB", children: [(name: "AB","#);
    assert_contains(scratch.read("main.subscene.ron"), r#"Object("it's \"\\/AB")"#);
}

#[test]
fn what_cannot_be_done_safely_is_refused_with_the_reason() {
    let scratch = village();
    for (arguments, status, expected) in [
        ("object main Keep Arm", 1, "two siblings are named `Arm`"),
        ("object main Keep a/b", 1, "a name cannot contain `/`"),
        ("object main Kep B", 2, "did you mean `Keep`?"),
        ("object mian Keep B", 2, "there is no scene or prefab `mian`"),
        ("object main Arm/Rig B", 1, "has its name from `arm.glb`"),
        ("component Light Lamp", 1, "is a Rust type"),
        ("component Spin Light", 1, "`Light` already"),
        ("component Spin 2nd", 1, "cannot be written as a name"),
        ("field Health.max current", 1, "declared twice"),
        ("field Light.color tint", 1, "is not declared"),
        ("field Health.nax most", 2, "there is no field"),
    ] {
        scratch.refuses(&format!("rename scenes {arguments}"), status, expected);
    }
    scratch.write("unused.prefab.ron", "Prefab(components: [Spin");
    scratch.refuses("rename scenes component Spin Turn", 1, "`unused.prefab.ron` may mention `Spin`, but has");
    scratch.bake("rename scenes component Shield Ward", 0);
    scratch.write("other.subscene.ron", scene("(components: [Nothing])"));
    scratch.refuses("rename scenes component Ward Guard", 1, "the project has errors");
}

#[test]
fn a_prefab_that_no_scene_uses_is_not_broken_in_passing() {
    let scratch = village();
    let rename = "rename scenes object props/mill.prefab.ron Roof Top";
    scratch.write("tall.prefab.ron", r#"Prefab(prefab: "props/mill.prefab.ron", children: [(name: "Top")])"#);
    scratch.refuses(rename, 1, "two siblings are named `Top`");
    scratch.write("tall.prefab.ron", r#"Prefab(prefab: "props/mill.prefab.ron" static: true)"#);
    scratch.write("taller.prefab.ron", r#"Prefab(prefab: "tall.prefab.ron", overrides: { "Roof": (scale: 2) })"#);
    scratch.refuses(rename, 1, "`taller.prefab.ron` may mention `Roof`, but has errors");
    scratch.bake("rename scenes object main Keep Fort", 0);
}

#[test]
fn what_a_rename_cannot_keep_is_said() {
    let objects = r#"(name: "T", was: "A"), (name: "A", was: [ /* Soon. */ ], components: [Bag(item: Asset("axe.ron"), armor: Heavy)]),
        (name: "P", children: [(name: "Q", look_at: Object("A"))], overrides: { "Q": (delete: true) })"#;
    let scratch = Scratch::with_scene(objects);
    scratch.write("axe.ron", "(weight: 1)");
    let bag = r#""Bag": (fields: { "item": Asset(Named("Item")), "armor": Option(Enum(["Bare", "Heavy"])) })"#;
    scratch
        .write("bag.components.ron", format!(r#"Components({{ "Item": (is: Struct({{ "weight": F32 }})), {bag} }})"#));
    scratch.refuses("rename scenes field Bag.armor.Bare None", 1, "would mean no value at all");
    assert_contains(
        scratch.bake("rename scenes component Item Thing", 0).1,
        "saves know the assets of the type `Item`",
    );
    let (_, notes) = scratch.bake("rename scenes object main A C", 0);
    assert_contains(&notes, "`T` was once `A` too");
    assert_contains(&notes, "no bake follows the path at main.subscene.ron:2:");
    assert_contains(scratch.read("main.subscene.ron"), r#"was: ["A" /* Soon. */ ]"#);
}
