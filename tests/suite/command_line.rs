//! The `bake` binary: its output and its exit status.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_samples_bake_with_no_warning() {
    let scratch = Scratch::new();
    let output = scratch.command("--deny-warnings").arg(repository().join("scenes")).output().unwrap();
    assert_contains(String::from_utf8_lossy(&output.stderr), "saved by sharing blobs");
    assert!(output.status.success());
    assert_contains(scratch.bake("inspect baked", 0).0, "% full");
}

#[test]
fn the_json_dump_has_every_shape() {
    let scratch = Scratch::with_scene(
        r#"(name: "Mill", components: [Spin], children: [(name: "Sails", position: (0, 1, 0.6), section: 2, usage: [Dynamic], disabled: ["Shield"],
        components: [Shield, Door(armor: Light, key: 18446744073709551615), Waypoint([(point: (1, 2, 3))]), Tower(stats: (title: "A", costs: [10]))])])"#,
    );
    scratch.bake("scenes", 0);
    let dump: Value = serde_json::from_str(&scratch.bake("inspect baked main --json", 0).0).unwrap();
    let (sails, blob) = (&dump["entities"][1], &dump["blobs"][0]);
    assert_eq!(
        json!([sails["path"], sails["section"], sails["disabled"], blob["bytes"]]),
        json!(["Mill/Sails", 2, ["Shield"], 24])
    );
    let expected = json!({
        "Door": { "open": false, "armor": "Light", "key": u64::MAX },
        "Shield": {},
        "Tower": { "stats": { "hash": blob["hash"], "value": { "title": "A", "costs": [10.0] } } },
        "Waypoint": [{ "point": [1.0, 2.0, 3.0], "look_at": null }],
        "LocalToWorld": { "matrix": [1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 0.6, 1.0] },
        "LocalTransform": { "position": [0.0, 1.0, 0.6], "scale": 1.0, "rotation": [0.0, 0.0, 0.0, 1.0] },
        "Parent": { "entity": "Mill" },
    });
    assert_eq!(sails["components"], expected);
}

#[test]
fn a_failed_scene_keeps_its_last_output_and_the_others_bake() {
    let scratch = Scratch::with_scene("(components: [Health(max: 1)])");
    scratch.bake("scenes", 0);
    scratch.write("main.subscene.ron", scene("(components: [Helth])"));
    scratch.write("other.subscene.ron", scene("(usage: [])"));
    assert_contains(scratch.bake("scenes", 1).1, "main.subscene.ron:1:34");
    assert_contains(scratch.bake("inspect baked main --json", 0).0, r#""max":1.0"#);
    assert_contains(scratch.bake("inspect baked other", 0).0, "1 entity");
}

#[test]
fn check_writes_nothing_and_speaks_json() {
    let scratch = Scratch::with_scene("(components: [Helth])");
    let events: Vec<Value> = scratch
        .bake("check scenes --message-format json", 1)
        .0
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let fields = ["event", "level", "line", "column", "end_column", "help"].map(|key| &events[0][key]);
    assert_eq!(json!(fields), json!(["diagnostic", "error", 1, 34, 39, "did you mean `Health`?"]));
    assert_eq!(events[1], json!({ "event": "finished", "baked": 0, "fresh": 0, "failed": 1 }));
    assert!(!scratch.path("baked").exists());
}

#[test]
fn bad_usage_exits_with_two() {
    let scratch = Scratch::with_scene("");
    scratch.bake("scenes", 0);
    for (arguments, message) in [
        ("", "Usage"),
        ("nowhere", "cannot open the folder"),
        ("scenes --jobs 0", "--jobs"),
        ("wach scenes", "'watch'"),
        ("inspect baked x", "no scene `x`"),
    ] {
        assert_contains(scratch.bake(arguments, 2).1, message);
    }
}

#[test]
fn a_damaged_image_is_an_error_and_the_next_bake_repairs_it() {
    let scratch = Scratch::with_scene("(components: [Health])");
    scratch.bake("scenes", 0);
    let good = shipped(&scratch.path("baked"));
    let (name, bytes) = good.first_key_value().unwrap();
    overwrite(&scratch.path("baked").join(name), &bytes[..100]);
    assert_contains(scratch.bake("inspect baked main", 1).1, "is damaged");
    scratch.bake("scenes", 0);
    assert!(shipped(&scratch.path("baked")) == good);
}

#[test]
fn a_new_folder_bakes_at_once_and_is_never_overwritten() {
    let scratch = Scratch::new();
    scratch.bake("new game/scenes", 0);
    scratch.bake("game/scenes --deny-warnings", 0);
    assert_eq!(
        Loaded::new(&subscene_runtime::prelude::Library::open(scratch.path("baked")).unwrap(), "town")
            .get::<Health>("Old mill")
            .current,
        20.0
    );
    assert_contains(scratch.bake("new game/scenes", 2).1, "is not empty");
}

#[test]
fn a_variable_of_the_environment_serves_each_form_of_a_command() {
    let scratch = Scratch::with_scene("(components: [Health])");
    for arguments in ["scenes", "build scenes", "check scenes", "components scenes", "verify baked"] {
        let output = scratch.command(arguments).env("SUBSCENE_ASSET_CACHE", scratch.path("kept")).output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    }
}
