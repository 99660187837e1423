//! Choosing among a glTF file's scenes, nodes and meshes by name.

use serde_json::{Value, json};
use subscene_baking::Project;
use subscene_runtime::prelude::*;

use crate::gltf::{buffer, model, with_files};
use crate::gltf_poses::{bounds_of, collider_points, drawn};
use crate::support::*;

fn kit() -> Value {
    let square = json!([{ "attributes": { "POSITION": 0 }, "mode": 5, "material": 0 }]);
    model(json!({
        "scenes": [{ "name": "Day", "nodes": [0, 3, 7, 8] }, { "name": "Night", "nodes": [5, 3], "extras": { "Shield": "" } }],
        "nodes": [
            { "name": "Shelf", "translation": [9, 9, 9], "scale": [2, 2, 2], "children": [1] },
            { "name": "Door", "mesh": 0, "translation": [5, 0, 0], "children": [2] },
            { "name": "Knob", "translation": [1, 0, 0] },
            { "name": "Caf\u{e9} #2", "children": [4] },
            { "name": "Knob" },
            { "name": "Night", "mesh": 0 },
            { "name": "Spare", "mesh": 0 },
            { "name": "Tree" },
            { "name": "Tree" },
        ],
        "meshes": [{ "name": "Panel", "primitives": square }],
        "materials": [{ "name": "Oak" }],
        "animations": [{ "name": "Open", "channels": [{ "sampler": 0, "target": { "node": 0, "path": "scale" } }], "samplers": [{ "input": 1, "output": 0 }] }],
        "accessors": [
            { "bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3" },
            { "componentType": 5126, "count": 4, "type": "SCALAR" },
        ],
    }))
}

fn placing(prefab: &str) -> Project {
    let project = with_files(&format!("(name: \"M\", prefab: \"{prefab}\")"), [("kit.gltf", kit().to_string().into())]);
    project.allow("gltf-animation-skipped")
}

fn paths(project: &Project) -> Vec<String> {
    Loaded::from(project).state().into_keys().collect()
}

#[test]
fn a_node_is_placed_at_the_origin_at_the_size_that_it_has_in_its_file() {
    for name in ["Door", "Shelf/Door", "Day/Shelf/Door"] {
        let project = placing(&format!("kit.gltf#{name}"));
        assert_eq!(diagnostics(&project), "");
        assert_eq!(paths(&project), ["M", "M/Door", "M/Door/Knob"]);
        let loaded = Loaded::from(&project);
        let bounds = bounds_of(drawn(&loaded).as_flattened());
        assert_eq!((bounds.min, bounds.max), (Vec3::ZERO, Vec3::new(2.0, 2.0, 0.0)));
        assert_eq!(loaded.get::<LocalToWorld>("M/Door/Knob").position(), Vec3::X * 2.0);
    }
    assert_eq!(paths(&placing("kit.gltf#Spare")), ["M", "M/Spare"]);
    assert_eq!(paths(&placing("kit.gltf#Cafe\u{301} #2/Knob")), ["M", "M/Knob"]);
}

#[test]
fn a_scene_is_placed_by_its_name_which_comes_before_a_nodes() {
    let night = placing("kit.gltf#Night");
    assert_eq!(paths(&night), ["M", "M/Caf\u{e9} #2", "M/Caf\u{e9} #2/Knob", "M/Night"]);
    assert_eq!(diagnostics(&night), "");
    Loaded::from(&night).get::<Shield>("M");
    assert_eq!(paths(&placing("kit.gltf#Night/Night")), ["M", "M/Night"]);

    assert_eq!(paths(&placing("kit.gltf#Day")), paths(&placing("kit.gltf")));
    assert_eq!(diagnostics(&placing("kit.gltf#Day")), "");
    let warning = "warning[gltf-not-placed]: this places the scene `Day`, which leaves out the node `Night` and 1 more";
    assert_contains(diagnostics(&placing("kit.gltf")), warning);
}

#[test]
fn a_part_that_is_missing_or_in_doubt_is_reported() {
    for (prefab, message) in [
        ("kit.gltf#Window", "there is no scene or node `Window`"),
        ("kit.gltf#", "there is no scene or node ``"),
        ("kit.gltf#door", "did you mean `#Shelf/Door`?"),
        ("kit.gltf#Knob", "2 nodes are named `Knob`"),
        ("kid.gltf#Door", "there is no file `kid.gltf`"),
    ] {
        let shown = diagnostics(&placing(prefab));
        assert_contains(&shown, message);
        assert_contains(&shown, "main.subscene.ron:1:");
    }
    assert_contains(diagnostics(&placing("kit.gltf#Tree (2)")), "warning[positional-name]");
    let whole_only = stock(r#"(prefab: "a.prefab.ron#B")"#, &[("a.prefab.ron", "Prefab()")]);
    assert_contains(diagnostics(&whole_only), "can be placed only as a whole");
}

#[test]
fn a_fault_in_another_scene_is_an_error_only_where_that_is_placed() {
    let mut kit = kit();
    kit["nodes"][5]["rotation"] = json!([0, 0, 0, 0]);
    let shown = |prefab: &str| {
        diagnostics(&with_files(&format!("(prefab: {prefab:?})"), [("kit.gltf", kit.to_string().into())]))
    };
    assert!(!shown("kit.gltf").contains("error"));
    assert_contains(shown("kit.gltf#Night"), "in the node `Night`: its rotation is zero");
}

#[test]
fn a_file_or_folder_may_have_a_hash_in_its_name() {
    let one =
        |name: &str| model(json!({ "nodes": [{ "name": name }], "meshes": [], "buffers": [] })).to_string().into();
    for (prefab, expected) in [
        ("#1.gltf", "A"),
        ("#1.gltf#A", "A"),
        ("a.gltf#b.gltf", "B"),
        ("a.gltf#c.gltf", "c.gltf"),
        ("a.gltf#2/d.gltf#D", "D"),
    ] {
        let files = [
            ("#1.gltf", one("A")),
            ("a.gltf#b.gltf", one("B")),
            ("a.gltf", one("c.gltf")),
            ("a.gltf#2/d.gltf", one("D")),
        ];
        assert_eq!(
            paths(&with_files(&format!("(name: \"M\", prefab: {prefab:?})"), files))[1],
            format!("M/{expected}")
        );
    }
}

#[test]
fn a_part_can_be_scattered_or_a_template_and_follows_its_file_in_a_session() {
    let scratch = Scratch::with_scene(
        r#"(name: "M", prefab: "kit.gltf#Door"), (components: [Follow(target: Prefab("kit.gltf#Shelf/Door"))]),
           (components: [Scatter(prefabs: ["kit.gltf#Door"], count: 2, size: (9, 9))])"#,
    );
    scratch.write("the data.bin", buffer());
    let mut kit = kit();
    let mut session = scratch.project().session(scratch.path("baked"));
    for x in [1.0, 4.0] {
        kit["nodes"][2]["translation"] = json!([x, 0, 0]);
        scratch.write("kit.gltf", kit.to_string());
        let report = session.build().unwrap();
        assert!(!report.has_errors(), "{}", diagnostics_of(&report));
        assert_eq!(shipped(&scratch.path("baked")), scratch.clean_bake());
        let loaded = Loaded::new(&Library::open(scratch.path("baked")).unwrap(), "main");
        assert_eq!(loaded.get::<LocalToWorld>("M/Door/Knob").position().x, 2.0 * x);
        assert!(loaded.world.template(PrefabId::of("kit.gltf#Shelf/Door")).is_some());
    }
}

#[test]
fn placing_every_piece_of_a_kit_costs_in_proportion_to_their_number() {
    let work = |pieces: usize| {
        let nodes: Vec<_> = (0..pieces).map(|at| json!({ "name": format!("P{at}"), "mesh": 0 })).collect();
        let scratch =
            Scratch::with_scene(&String::from_iter((0..pieces).map(|at| format!("(prefab: \"kit.gltf#P{at}\"),"))));
        scratch.write("kit.gltf", model(json!({ "nodes": nodes })).to_string());
        scratch.write("the data.bin", buffer());
        scratch.work_of("check scenes", 0)
    };
    assert!(work(800) < 5 * work(200));
}

#[test]
fn a_collider_chooses_a_mesh_by_name() {
    let with = |mesh: &str| {
        let objects =
            format!(r#"(name: "C", components: [Collider(shape: TriangleMesh(file: "kit.gltf", mesh: {mesh}))])"#);
        with_files(&objects, [("kit.gltf", kit().to_string().into())])
    };
    for mesh in ["\"Panel\"", "0", "Some(0)"] {
        assert_eq!(bounds_of(&collider_points(&Loaded::from(&with(mesh)), "C")).max, Vec3::new(1.0, 1.0, 0.0));
    }
    assert_contains(diagnostics(&with("\"Panle\"")), "`Panel`");
}

#[test]
fn inspect_lists_a_model_by_names_that_can_be_placed() {
    let scratch = Scratch::new();
    scratch.write("kit.gltf", kit().to_string());
    let (text, _) = scratch.bake("inspect scenes/kit.gltf", 0);
    for line in [
        r#""Day": default"#,
        r#""Shelf/Door": mesh "Panel""#,
        r#"0 "Panel": 2 triangles, material "Oak""#,
        r#"0 "Open""#,
    ] {
        assert_contains(&text, line);
    }
    let listed: Value = serde_json::from_str(&scratch.bake("inspect scenes/kit.gltf --json", 0).0).unwrap();
    assert_eq!(listed["nodes"].as_array().unwrap().len(), 9);
    for node in listed["nodes"].as_array().unwrap() {
        let name = node["path"].as_str().unwrap().rsplit('/').next().unwrap();
        assert_eq!(paths(&placing(&format!("kit.gltf#{}", node["part"].as_str().unwrap())))[1], format!("M/{name}"));
    }

    scratch.write("bad.glb", "glTF");
    assert_contains(scratch.bake("inspect scenes/bad.glb", 1).1, "bad.glb`: this is cut short");
    assert_contains(scratch.bake("inspect gone.glb", 2).1, "cannot open `gone.glb`");
}
