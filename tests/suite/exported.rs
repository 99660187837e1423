//! Components that a game has exported. The Bevy plugin's own tests write such a file, and spawn what is baked with it.

use subscene_runtime::schema::exported::{PREFIX, Part};

use crate::support::*;

pub const EXPORT: &str = r#"Exported(
    command: "cargo run -- --export-types",
    assets: Some("art"),
    components: {
        "game::Gate": 1, "game::Side": 2, "game::Speed": 3, "game::Light": 4, "game::a::Twin": 5, "game::b::Twin": 6,
        "bevy_camera::Camera": 7, "game::Tree": 8, "game::Aim": 9, "game::Alarm": 10,
    },
    types: {
        "game::Gate": Struct(has_default: false, fields: [
            ("title", "String"), ("keys", "Vec<Entity>"), ("sound", "Option<Handle>"), ("hinge", "game::Hinge"),
        ]),
        "game::Hinge": Struct(has_default: true, fields: [("turns", "u8"), ("speed", "game::Speed"), ("timer", "game::Clock")]),
        "game::Speed": Struct(has_default: false, fields: [("0", "f32")]),
        "game::Side": Enum(has_default: true, variants: [("Red", []), ("Led", [("0", "Entity")])]),
        "game::Tree": Struct(has_default: false, fields: [("0", "game::Tree")]),
        "game::Aim": Struct(has_default: false, fields: [("0", "Dir3")]), "Dir3": Direction(3),
        "game::Alarm": Struct(has_default: false, fields: [("clock", "game::Clock")]),
        "game::Light": Struct(has_default: true, fields: []),
        "game::a::Twin": Struct(has_default: true, fields: []),
        "game::b::Twin": Struct(has_default: true, fields: []),
        "bevy_camera::Camera": Struct(has_default: true, fields: [("order", "u8")]),
        "game::Clock": Opaque, "String": Text, "u8": Integer(0, 255), "f32": F32, "Entity": Entity, "Handle": Handle,
        "Vec<Entity>": List("Entity"), "Option<Handle>": Option("Handle"),
    },
)"#;

const FILES: [(&str, &str); 3] = [
    ("bevy.components.ron", EXPORT),
    ("art/creak.ogg", ""),
    ("gate.prefab.ron", r#"Prefab(components: [Gate(title: "Old", hinge: (turns: 1, speed: 2))])"#),
];

/// The type, the JSON and the paths of the links of each exported component of an object.
fn baked(loaded: &Loaded, path: &str) -> Vec<String> {
    let mut all = Vec::new();
    for view in loaded.world.components(loaded.at(path)).unwrap() {
        let Some(ty) = view.name().strip_prefix(PREFIX) else { continue };
        let parts = Part::all_in(&view.to_bytes());
        let links: Vec<_> = parts.iter().filter_map(|part| loaded.world.path_of(part.link)).collect();
        all.push(format!("{ty} {} {links:?}", loaded.world.blob(parts[0].json).unwrap()));
    }
    all
}

#[test]
fn only_what_is_written_is_baked_and_overrides_merge_by_field() {
    let objects = r#"(name: "A", components: [Aim((0, 0, 5))]), (name: "B", components: [Side(Led(Object("A"))), Speed(3)]), (name: "C", components: [Side]),
        (name: "D", prefab: "gate.prefab.ron", components: [
            Gate(keys: [Object("B"), Object("A")], sound: "/creak.ogg#Left", hinge: (speed: Speed(4))),
        ])"#;
    let loaded = load(objects, &FILES);
    assert_eq!(baked(&loaded, "B"), [r#"game::Side {"Led":{"0":{"$link":0}}} ["A"]"#, r#"game::Speed {"0":3.0} []"#]);
    assert_eq!(baked(&loaded, "A"), [r#"game::Aim {"0":{"0":[0.0,0.0,1.0]}} []"#]);
    assert_eq!(baked(&loaded, "C"), ["game::Side null []"]);
    let json = r#"{"title":"Old","keys":[{"$link":0},{"$link":1}],"sound":["creak.ogg#Left"],"hinge":{"turns":1,"speed":{"0":4.0}}}"#;
    assert_eq!(baked(&loaded, "D"), [format!(r#"game::Gate {json} ["B", "A"]"#)]);
}

#[test]
fn the_games_names_win_over_a_plugins_and_the_engines_lose() {
    let objects = r#"(name: "A", components: [Light, Camera, game_b_Twin]),
        (name: "B", static: true, components: [bevy_camera_Camera(order: 1), render_Light])"#;
    assert_eq!(diagnostics(&stock(objects, &FILES)), "");
    let loaded = Loaded::new(&stock(objects, &FILES).to_library().unwrap(), "main");
    assert_eq!(baked(&loaded, "A"), ["game::Light {} []", "game::b::Twin {} []"]);
    assert_eq!(baked(&loaded, "B"), [r#"bevy_camera::Camera {"order":1} []"#]);
    assert!(loaded.world.has::<subscene_render::Camera>(loaded.at("A")));
    assert!(loaded.world.has::<subscene_render::Light>(loaded.at("B")));
}

#[test]
fn each_fault_has_its_cause_and_a_stale_export_says_what_to_run() {
    let again = "run `cargo run -- --export-types`";
    for (written, parts) in [
        ("Gat", &["did you mean `Gate`?", "#[reflect(Component)]", again][..]),
        (r#"Gate(titel: "a")"#, &["`Gate` has no field `titel`", "did you mean `title`?", again]),
        ("Gate", &["`Gate` needs a value for `title`, `hinge`", "#[reflect(Default)]"]),
        ("Side(Blue)", &["`Side` has no variant `Blue`", again]),
        ("Side(Led(Null))", &["cannot be null"]),
        (r#"Side(Led(Object("Nobody")))"#, &["Nobody"]),
        ("Speed(1, 2)", &["expected `(f32)`"]),
        (r#"Gate(title: "", hinge: (turns: 256))"#, &["from 0 to 255"]),
        (r#"Gate(title: "", hinge: (timer: 1))"#, &["a `Clock` cannot be written"]),
        (r#"Gate(title: "", hinge: (), sound: "Creak.ogg")"#, &["wrong letter case"]),
        ("Aim((0, 0, 0))", &["cannot be zero"]),
        ("Alarm", &["`Alarm` cannot be written, as its `clock` is a `Clock`"]),
        ("Twin", &["write `game_a_Twin` or `game_b_Twin`"]),
        ("Transform", &["a `position`"]),
        ("Tree(1)", &["nested more than 60 deep"]),
    ] {
        let said = diagnostics(&project(&format!("(components: [{written}])"), &FILES));
        assert_eq!(said.matches("error").count(), 1, "{said}");
        for part in parts {
            assert_contains(&said, part);
        }
    }
    let twice = [FILES[0], ("old.components.ron", EXPORT)];
    assert_contains(diagnostics(&project("(components: [Side])", &twice)), "exported twice");
}

#[test]
fn a_new_export_bakes_its_scenes_again() {
    let scratch = Scratch::with_scene("(components: [Speed(1)])");
    scratch.write("scenes/bevy.components.ron", EXPORT);
    scratch.build();
    let before = shipped(&scratch.path("baked"));
    scratch.write("scenes/bevy.components.ron", EXPORT.replace(r#"Speed": 3"#, r#"Speed": 33"#));
    scratch.build();
    assert_ne!(shipped(&scratch.path("baked")), before);
    assert_eq!(shipped(&scratch.path("baked")), scratch.clean_bake());
}
