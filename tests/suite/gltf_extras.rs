//! The properties that artists give their objects in other tools.

use serde_json::{Value, json};
use subscene_baking::Project;
use subscene_render::Light;
use subscene_runtime::prelude::*;

use crate::gltf::{model, using, with_files};
use crate::support::*;

const MORE_DECLARATIONS: &str = r#"Components({
    "Lamp": (fields: { "tint_color": Vec3, "aim": Vec3, "label": ShortString(40) }),
    "Sign": (fields: { "text": ShortString(40) }),
    "Order": (variants: { "Idle": (), "Walk": [Vec3] }),
})"#;
const ORC: &str = r#"Prefab(was: "old/grunt.prefab.ron", components: [Shield, Health(max: 30)])"#;

fn file_of(nodes: Value) -> Vec<u8> {
    let mut model = model(json!({ "nodes": nodes }));
    if !nodes.to_string().contains("mesh") {
        model["meshes"] = json!([]);
    }
    model.to_string().into()
}

/// These nodes in `levels/m.gltf`, placed as `M` with these fields.
fn level(nodes: Value, fields: &str) -> Project {
    let files = [
        ("levels/m.gltf", file_of(nodes)),
        ("levels/the data.bin", crate::gltf::buffer()),
        ("more.components.ron", MORE_DECLARATIONS.into()),
        ("orc.prefab.ron", ORC.into()),
        ("plank.prefab.ron", "Prefab(rotation: (0, 90, 0), usage: [Renderable])".into()),
        ("ramp.prefab.ron", "Prefab(rotation: (0, 30, 0), usage: [Renderable])".into()),
        (
            "blueprints/Rock.glb",
            json!({ "asset": { "version": "2.0" }, "nodes": [{ "name": "Stone" }] }).to_string().into(),
        ),
    ];
    with_files(&format!(r#"(name: "M", prefab: "levels/m.gltf", {fields})"#), files)
}

#[track_caller]
fn without_warnings(project: &Project) -> Loaded {
    assert_eq!(diagnostics(project), "");
    Loaded::from(project)
}

fn one_node(extras: &Value) -> Project {
    level(json!([{ "name": "N", "extras": extras }, { "name": "Other" }]), "")
}

#[test]
fn each_way_of_writing_a_component_gives_what_its_ron_does() {
    let blenvy = |path: &str, ron: &str| json!({ "bevy_components": json!({ path: ron }).to_string() });
    let cases = [
        (json!({ "Shield": true }), "Shield"),
        (json!({ "Shield": 1.0 }), "Shield"),
        (json!({ "Shield": false }), ""),
        (json!({ "Shield": 0 }), ""),
        (json!({ "Health": true }), "Health"),
        (json!({ "Spin": 4.5 }), "Spin(speed: 4.5)"),
        (json!({ "Spin": " 4.5 " }), "Spin(speed: 4.5)"),
        (json!({ "Health.max": "4.5" }), "Health(max: 4.5)"),
        (json!({ "Team": 3.0 }), "Team(id: 3)"),
        (json!({ "Order": "Idle" }), "Order(Idle)"),
        (json!({ "Order": { "Walk": [1, 2, 3] } }), "Order(Walk((1, 2, 3)))"),
        (json!({ "Health": "max: 3" }), "Health(max: 3)"),
        (json!({ "Health": "Health(max: 3)" }), "Health(max: 3)"),
        (json!({ "Health.max": 3, "Health": "(current: 1)" }), "Health(current: 1, max: 3)"),
        (json!({ "Door.armor": "Heavy", "Door.open": 1 }), "Door(open: true, armor: Heavy)"),
        (json!({ "Tower.stats.title": "\"), Shield(" }), r#"Tower(stats: (title: "\"), Shield("))"#),
        (json!({ "Health.max": 3, "Health": "()" }), "Health(max: 3)"),
        (json!({ "Health.max": 3, "Health": false }), ""),
        (
            json!({ "Tower.stats.title": "A", "Tower.stats": { "costs": [1] } }),
            r#"Tower(stats: (title: "A", costs: [1]))"#,
        ),
        (json!({ "Sign": "(closed) // sorry" }), r#"Sign(text: "(closed) // sorry")"#),
        (json!({ "Sign": "(text: \"open\")" }), r#"Sign(text: "open")"#),
        (json!({ "Follow": "Other" }), r#"Follow(target: Object("../Other"))"#),
        (json!({ "Follow": { "name": "Other", "type": "Object" } }), r#"Follow(target: Object("../Other"))"#),
        (json!({ "skein": [{ "game::Health": { "max": 3 } }, { "game::Shield": {} }] }), "Health(max: 3), Shield"),
        (json!({ "skein": [{ "game::units::Spin": 2 }] }), "Spin(speed: 2)"),
        (blenvy("game::Shield", "()"), "Shield"),
        (blenvy("game::Spin", "(2.0)"), "Spin(speed: 2)"),
        (
            blenvy(
                "game::Lamp",
                "(aim: Vec3(x:1.0, y:2.0, z:3.0), tint_color: Srgba(Srgba(red:1.0, green:0.0, blue:0.0, alpha:1.0)))",
            ),
            "Lamp(aim: (1, 2, 3), tint_color: (1, 0, 0))",
        ),
    ];
    for (extras, ron) in cases {
        let expected = level(
            json!([{ "name": "N" }, { "name": "Other" }]),
            &format!(r#"overrides: {{ "N": (components: [{}]) }}"#, ron.replace("../Other", "M/Other")),
        );
        assert_eq!(without_warnings(&one_node(&extras)).state(), Loaded::from(&expected).state(), "{extras}");
    }
}

#[test]
fn skeins_extension_is_read_once_even_if_the_extras_repeat_it() {
    let components = json!([{ "game::Spin": { "speed": 2 } }]);
    let extensions = json!({ "BEVY_skein": { "components": components } });
    let nodes = json!([
        { "name": "A", "extensions": extensions },
        { "name": "B", "extensions": extensions, "extras": { "skein": components } },
    ]);
    let loaded = without_warnings(&level(nodes, ""));
    assert_eq!(["M/A", "M/B"].map(|path| loaded.get::<Spin>(path).speed), [2.0; 2]);
}

#[test]
fn each_wrong_property_is_reported_with_its_node_and_its_field() {
    let cases = [
        (json!({ "Health": "(curent: 1)" }), "did you mean `current`?"),
        (json!({ "Health.max": "lots" }), "`Health.max`: "),
        (json!({ "Team": 300 }), "`Team.id`: "),
        (json!({ "Helth": 1 }), "did you mean `Health`?"),
        (json!({ "Follow": { "name": "Gone", "type": "Object" } }), "there is no node `Gone`"),
        (json!({ "skein": [{ "game::Door": { "armor": "Hevy" } }] }), "`Door.armor`: "),
        (json!({ "Health": { "current: 5, max": 7 } }), "cannot be the name of a field"),
        (json!({ "Health": [1, 2], "Health.max": 5 }), "do not fit together"),
        (json!({ format!("Health{}", ".a".repeat(200_000)): 1 }), "levels deep"),
        (json!({ "prefab": "the data.bin" }), "is not a prefab or a model"),
        (json!({ "prefab": "m.gltf" }), "cannot have itself within it"),
        (json!({ "prefab": "/orc.prefab.ron", "BlueprintName": "\"Rock\"" }), "another property gives it a `prefab`"),
        (json!({ "static": "perhaps" }), "`static`: it must be a tick box"),
        (json!({ "section": -1 }), "`section`: it must be a whole number"),
        (json!({ "prefab": "/elf.prefab.ron" }), "there is no file `elf.prefab.ron`"),
    ];
    for (extras, expected) in cases {
        let nodes = json!([{ "name": "A", "children": [1], "extras": extras }, { "name": "B", "extras": extras }]);
        let project = level(nodes, "");
        let shown = diagnostics(&project);
        assert_eq!(shown.matches("warning[gltf-extra-wrong]").count(), 2, "{shown}");
        for part in [expected, "in the node `A`", "in the node `A/B`"] {
            assert_contains(&shown, part);
        }
        assert!(!project.check().unwrap().has_errors());
    }
}

#[test]
fn a_pointer_stays_within_its_own_instance() {
    let lever = json!({ "name": "Lever", "extras": { "Follow": { "name": "Door", "type": "Object" } } });
    let door = json!({ "name": "Door" });
    let nodes =
        json!([{ "name": "A", "children": [2, 3] }, { "name": "B", "children": [4, 5] }, lever, door, lever, door]);
    let loaded = without_warnings(&level(nodes.clone(), ""));
    for gate in ["M/A", "M/B"] {
        assert_eq!(loaded.get::<Follow>(&format!("{gate}/Lever")).target, loaded.at(&format!("{gate}/Door")));
    }
    let mut with_outsider = nodes;
    with_outsider.as_array_mut().unwrap().push(lever);
    assert_contains(diagnostics(&level(with_outsider, "")), "2 nodes named `Door` are as near as each other");
}

#[test]
fn settings_are_those_of_an_object() {
    let extras = json!({ "static": true, "active": 0, "linked": "True", "section": 2.0 });
    let fields = r#"overrides: { "N": (static: true, active: false, linked: true, section: 2) }"#;
    let with = |extras: Value, fields| {
        let loaded = without_warnings(&level(json!([{ "name": "N", "mesh": 0, "extras": extras }]), fields));
        loaded.state()
    };
    assert_eq!(with(extras, ""), with(json!({}), fields));
    assert_ne!(with(json!({}), ""), with(json!({}), fields));
}

#[test]
fn an_extra_changes_the_fields_of_what_the_file_gives() {
    let light = json!({ "KHR_lights_punctual": { "light": 0 } });
    let changes = json!({
        "meshes": [],
        "nodes": [{ "name": "Sun", "extensions": light, "extras": { "Light.casts_shadows": true } }],
        "extensions": { "KHR_lights_punctual": { "lights": [{ "type": "point", "range": 7 }] } },
    });
    let light = *without_warnings(&using(changes, "")).get::<Light>("M/Sun");
    assert!(light.casts_shadows && light.range == 7.0);
}

#[test]
fn a_node_stands_for_a_prefab_even_one_that_has_moved() {
    for path in ["/orc.prefab.ron", "../orc.prefab.ron", "/old/grunt.prefab.ron"] {
        let extras = json!({ "prefab": path, "Health.current": 9 });
        let loaded = without_warnings(&level(json!([{ "name": "N", "mesh": 0, "extras": extras }]), ""));
        assert_eq!(*loaded.get::<Health>("M/N"), Health { current: 9.0, max: 30.0 });
        assert!(!loaded.world.has::<subscene_render::MaterialMeshInfo>(loaded.at("M/N")));
    }
}

#[test]
fn an_instance_is_stretched_along_the_nodes_axes() {
    let stretched = |prefab| level(json!([{ "name": "N", "scale": [4, 1, 1], "extras": { "prefab": prefab } }]), "");
    let loaded = without_warnings(&stretched("/plank.prefab.ron"));
    let world = loaded.get::<LocalToWorld>("M/N");
    assert_near(world.matrix.transform_point3(Vec3::Z), (4.0, 0.0, 0.0), 1e-5);
    assert_near(world.matrix.transform_point3(Vec3::X), (0.0, 0.0, -1.0), 1e-5);
    assert_contains(diagnostics(&stretched("/ramp.prefab.ron")), "would shear the prefab");
}

#[test]
fn a_clear_tick_box_takes_away_what_the_mesh_would_give() {
    let primitives = json!([{ "attributes": { "POSITION": 0 }, "mode": 5 }]);
    let changes = json!({
        "nodes": [{ "name": "A", "mesh": 0 }, { "name": "B", "mesh": 0, "extras": { "Shield": false } }],
        "meshes": [{ "primitives": primitives, "extras": { "Shield": true } }],
    });
    let loaded = without_warnings(&using(changes, ""));
    assert_eq!(["M/A", "M/B"].map(|path| loaded.world.has::<Shield>(loaded.at(path))), [true, false]);
}

#[test]
fn blenvys_blueprints_are_instances() {
    let info = json!({ "blenvy::BlueprintInfo": r#"(name: "Rock", path: "blueprints/Rock.glb")"# });
    let nodes = json!([
        { "name": "New", "extras": { "bevy_components": info.to_string(), "SpawnBlueprint": "()" } },
        { "name": "Old", "extras": { "BlueprintName": "\"Rock\"", "SpawnHere": "()" } },
        { "name": "Hero", "children": [3] },
        { "name": "Hero_components.001", "extras": { "Spin": "(speed: 2)" } },
    ]);
    let loaded = without_warnings(&level(nodes, ""));
    assert_ne!(loaded.at("M/New/Stone"), loaded.at("M/Old/Stone"));
    assert_eq!(loaded.get::<Spin>("M/Hero").speed, 2.0);
}

#[test]
fn overrides_and_references_follow_a_nodes_former_name_with_a_warning() {
    let nodes = json!([{ "name": "Keep", "children": [1], "extras": { "was": "../Tower" } }, { "name": "Door" }]);
    let fields =
        r#"components: [Follow(target: Object("M/Tower/Door"))], overrides: { "Tower/Door": (components: [Shield]) }"#;
    let project = level(nodes, fields);
    let loaded = Loaded::from(&project);
    assert_eq!(loaded.get::<Follow>("M").target, loaded.at("M/Keep/Door"));
    assert!(loaded.world.has::<Shield>(loaded.at("M/Keep/Door")));
    let shown = diagnostics(&project);
    assert_eq!(shown.matches("the model's node `Tower` is now called `Keep`").count(), 2, "{shown}");
}

#[test]
fn the_schema_has_types_defaults_and_prefabs() {
    let scratch = Scratch::with_scene("");
    scratch.write("orc.prefab.ron", ORC);
    let schema: Value = serde_json::from_str(&scratch.bake("components scenes --json", 0).0).unwrap();
    let named =
        |list: &Value, name: &str| list.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap().clone();
    let members = |of: &Value| schema["types"][of["type"]["id"].as_u64().unwrap() as usize]["members"].clone();
    let field = |component, name| named(&members(&named(&schema["components"], component)), name);

    assert_eq!(field("Health", "max")["type"], json!({ "kind": "float" }));
    assert_eq!(field("Health", "max")["default"], 100);
    assert_eq!(field("Team", "id")["type"], json!({ "kind": "integer", "min": 0, "max": 255 }));
    assert_eq!(field("Follow", "target")["type"]["kind"], "entity");
    assert_eq!(members(&field("Door", "armor"))[2]["name"], "Heavy");
    assert_eq!(named(&schema["components"], "Waypoint")["type"]["kind"], "list");
    assert_ne!(field("Light", "range")["doc"], "");
    assert_eq!(schema["prefabs"], json!([{ "path": "orc.prefab.ron", "was": ["old/grunt.prefab.ron"] }]));
}
