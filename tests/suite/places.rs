//! Objects that are placed, turned or named by way of others: relative paths, `look_at`, turned tiles, and `Scatter` onto the ground.

use subscene_runtime::prelude::*;

use crate::support::*;

fn forward(loaded: &Loaded, path: &str) -> Vec3 {
    -loaded.get::<LocalToWorld>(path).matrix.z_axis.truncate().normalize()
}

#[test]
fn a_path_may_start_at_the_object_that_it_is_written_on() {
    let gate = r#"(name: "Gate", components: [Follow(target: Child("Door"))], children: [
        (name: "Door", components: [Follow(target: Object(".."))]),
        (name: "Lever", components: [Follow(target: Object("../Door"))]),
    ])"#;
    let objects = format!(
        r#"{gate}, (name: "Keep", prefab: "keep.prefab.ron", overrides: {{ "Gate/Door": (components: [Follow(target: Object("../../../Gate"))]) }})"#
    );
    let loaded = load(&objects, &[("keep.prefab.ron", &format!("Prefab(children: [{gate}])"))]);
    for (from, to) in [
        ("Gate", "Gate/Door"),
        ("Gate/Door", "Gate"),
        ("Gate/Lever", "Gate/Door"),
        ("Keep/Gate/Lever", "Keep/Gate/Door"),
        ("Keep/Gate/Door", "Gate"),
    ] {
        assert_eq!(loaded.get::<Follow>(from).target, loaded.at(to), "{from}");
    }

    let leaving = [("a.prefab.ron", r#"Prefab(components: [Follow(target: Object("../B"))])"#)];
    assert_contains(
        diagnostics(&project(r#"(prefab: "a.prefab.ron"), (name: "B")"#, &leaving)),
        "leads out of the prefab",
    );
    assert_contains(diagnostics(&project(r#"(look_at: Object("../../B"))"#, &[])), "above the top of the scene");
}

#[test]
fn an_artist_names_a_sibling_as_the_modelling_tool_shows_it() {
    let lever = r#"{ "name": "Lever", "extras": { "Follow": "(target: Object(\"Door\"))" } }, { "name": "Door" }"#;
    let nodes =
        format!(r#"{{ "name": "A", "children": [1, 2] }}, {lever}, {{ "name": "B", "children": [4, 5] }}, {lever}"#);
    let model =
        format!(r#"{{ "asset": {{ "version": "2.0" }}, "scenes": [{{ "nodes": [0, 3] }}], "nodes": [{nodes}] }}"#);
    let loaded = Loaded::from(&stock(r#"(name: "L", prefab: "m.gltf")"#, &[("m.gltf", &model)]));
    for gate in ["A", "B"] {
        assert_eq!(loaded.get::<Follow>(&format!("L/{gate}/Lever")).target, loaded.at(&format!("L/{gate}/Door")));
    }
}

#[test]
fn an_object_looks_at_a_point_or_at_another() {
    let objects = r#"(name: "Point", position: (1, 0, 0), look_at: (1, 0, 5), usage: [Renderable]),
        (name: "Down", position: (0, 9, 0), look_at: (0, 0, 0), usage: [Renderable]),
        (name: "Turned", rotation: (0, 90, 0), scale: (1, 3, 1), children: [(name: "Eye", look_at: Object("Later/Tip"), usage: [Renderable])]),
        (name: "Later", position: (0, 4, 0), look_at: Object("Down"), children: [(name: "Tip", position: (3, 0, 0))]),
        (name: "Fixed", prefab: "eye.prefab.ron", rotation: (0, 0, 0))"#;
    let loaded = load(objects, &[("eye.prefab.ron", "Prefab(look_at: (1, 0, 0), usage: [Renderable])")]);
    for (path, expected) in
        [("Point", Vec3::Z), ("Down", -Vec3::Y), ("Turned/Eye", Vec3::new(0.6, 0.8, 0.0)), ("Fixed", -Vec3::Z)]
    {
        assert_near(forward(&loaded, path), expected, 1e-5);
    }
    for (objects, expected) in [
        ("(look_at: (0, 0, 0))", "no direction to look in"),
        ("(look_at: (1, 0, 0), rotation: (0, 0, 0))", "cannot have both"),
        ("(look_at: \"A\")", "expected a point, or `Object(\"path\")`"),
        (r#"(look_at: Child("A"), children: [(name: "A", position: (1, 0, 0))])"#, "would move it"),
    ] {
        assert_contains(diagnostics(&project(objects, &[])), expected);
    }
}

#[test]
fn a_tile_may_be_turned_and_offset() {
    let map = r#"(name: "M", components: [TileMap(cell: 2, rows: ["ab"], legend: { 'a': "t.prefab.ron", 'b': (prefab: "t.prefab.ron", turn: 90, offset: (0, 1, 0.5)) })])"#;
    let loaded = load(map, &[("t.prefab.ron", "Prefab(position: (0, 0, -1), usage: [Renderable])")]);
    assert_near(loaded.get::<LocalToWorld>("M/0,0").position(), [0.0, 0.0, -1.0], 0.0);
    assert_near(loaded.get::<LocalToWorld>("M/1,0").position(), [1.0, 1.0, 0.5], 1e-6);
    assert_near(forward(&loaded, "M/1,0"), -Vec3::X, 1e-6);
}

#[test]
fn a_scatter_lands_on_the_ground_and_may_lean_with_it() {
    let forest = |more: &str| {
        let objects = format!(
            r#"(name: "F", position: (0, 1, 0), components: [Scatter(prefabs: ["t.prefab.ron"], count: 20, onto: Object("Land"), {more})]),
            (name: "Land", children: [(rotation: (0, 0, 45), scale: 20, components: [MeshRenderer(mesh: Plane)])])"#
        );
        stock(&objects, &[("t.prefab.ron", "Prefab(usage: [Renderable])")])
    };
    for (more, up) in [("size: (8, 8)", Vec3::Y), ("size: (8, 8), align: true", Vec3::new(-1.0, 1.0, 0.0).normalize())]
    {
        let loaded = Loaded::from(&forest(more));
        for number in 0..20 {
            let placed = loaded.get::<LocalToWorld>(&format!("F/{number}"));
            assert!((placed.position().y - placed.position().x).abs() < 1e-4);
            assert_near(placed.matrix.y_axis.truncate(), up, 1e-5);
        }
    }
    let looking = r#"(name: "Land", position: (0, 7, 0), scale: 99, components: [MeshRenderer(mesh: Plane)]),
        (name: "F", components: [Scatter(prefabs: ["t.prefab.ron"], count: 1, size: (4, 4), onto: Object("Land"))], overrides: { "0": (look_at: (0, 7, 9)) })"#;
    let loaded = Loaded::from(&stock(looking, &[("t.prefab.ron", "Prefab(usage: [Renderable])")]));
    assert!(forward(&loaded, "F/0").y.abs() < 1e-5);
    assert_contains(diagnostics(&forest("size: (80, 80)")), "warning[no-ground]");
}
