//! `bake mv`.

use super::*;

#[test]
fn paths_to_a_file_and_from_it_follow() {
    let scratch = village();
    let before = Loaded::from(&scratch.project()).state();
    scratch.bake("mv scenes props/mill.prefab.ron town/big/", 0);
    assert_eq!(scratch.read("main.subscene.ron"), MAIN.replace("props/", "town/big/"));
    let expected =
        MILL.replace("../data", "../../data").replace("\"Mill\",", "\"Mill\", was: \"props/mill.prefab.ron\",");
    assert_eq!(scratch.read("town/big/mill.prefab.ron"), expected);

    scratch.bake("mv scenes scenes/data scenes/town", 0);
    scratch.bake("mv scenes town Town", 0);
    scratch.bake("mv scenes arm.glb Town/left.glb", 0);
    assert_contains(scratch.read("Town/big/mill.prefab.ron"), "File(\"../data/keep.ron\")");
    assert_eq!(Loaded::from(&scratch.project()).state(), before);
}

#[test]
fn each_way_of_writing_a_path_is_followed() {
    let scratch = village();
    let objects = r#"(prefab: "/arm.glb#Rig"), (name: "B", prefab: Some(Prefab("props\mill.prefab.ron"))),
        (components: [Follow(target: Prefab("./props/mill.prefab.ron")), TileMap(rows: ["ab"], legend: { 'a': "arm.glb", 'b': (prefab: "arm.glb") })]),
        (name: "arm.glb") // arm.glb
    "#;
    scratch.write("main.subscene.ron", scene(objects));
    scratch.write("all.collection.ron", r#"Collection(prefabs: ["props"])"#);
    scratch.write(
        "project.settings.ron",
        r#"Settings(paths: { "props/": (allow: []), "*.glb": (allow: []), "a*": (allow: []) })"#,
    );
    scratch.bake("mv scenes props things", 0);
    let (_, notes) = scratch.bake("mv scenes arm.glb things/limb.glb", 0);
    let expected =
        objects.replace("props\\", "things/").replace("./props", "things").replacen("arm.glb", "things/limb.glb", 3);
    assert_eq!(scratch.read("main.subscene.ron"), scene(&expected));
    assert_contains(scratch.read("all.collection.ron"), "[\"things\"]");
    assert_contains(scratch.read("project.settings.ron"), "{ \"/things\": ");
    assert_contains(&notes, "the settings' pattern `a*` will no longer match `things/limb.glb`");
}

#[test]
fn what_a_move_cannot_mend_is_said() {
    let scratch = village();
    scratch.write("all.collection.ron", r#"Collection(prefabs: ["props"], assets: { "data": "Bytes" })"#);
    scratch.write("props/cart.prefab.ron", r#"Prefab(components: [Follow(target: Prefab("/arm.glb"))])"#);
    scratch.write("sounds.ron", r#"[File("creak.wav")]"#);
    scratch.write("list.ron", r#"["props/cart.prefab.ron"]"#);
    for (arguments, expected) in [
        ("main.subscene.ron first.subscene.ron", "know a scene such as `main.subscene.ron` by its path"),
        ("data/keep.ron data/fort.ron", "know an asset such as `data/keep.ron` by its path"),
        ("props/cart.prefab.ron .", "`all.collection.ron` will no longer collect `cart.prefab.ron`"),
        ("props/cart.prefab.ron .", "`list.ron` may have a path to mend"),
        ("sounds.ron data", "`sounds.ron` may have a path to mend"),
        ("arm.glb leg.glb", "know a template such as `arm.glb`"),
    ] {
        let before = scratch.sources();
        assert_contains(&scratch.bake(&format!("mv scenes {arguments} --dry-run"), 0).1, expected);
        assert!(scratch.sources() == before);
    }
}

#[test]
fn a_move_that_would_lose_something_is_refused() {
    let scratch = village();
    scratch.write("props/cart.prefab.ron", "Prefab()");
    for (arguments, status, expected) in [
        ("props/mill.prefab.ron props/cart.prefab.ron", 1, "is there already"),
        ("props/mill.prefab.ron props/Cart.prefab.ron", 1, "is there already"),
        ("arm.glb Props/arm.glb", 1, "`props` is there already"),
        ("arm.glb main.subscene.ron/arm.glb", 1, "is a file"),
        ("arm.glb arm.png", 1, "would no longer bake"),
        ("game.components.ron game.ron", 1, "another kind of file"),
        ("props props/old", 1, "into itself"),
        ("arm.glb ../arm.glb", 1, "not a path within the scenes folder"),
        ("arm.glb .old/arm.glb", 1, "not a path within the scenes folder"),
        ("arms.glb leg.glb", 2, "did you mean `arm.glb`?"),
    ] {
        scratch.refuses(&format!("mv scenes {arguments}"), status, expected);
    }
}
