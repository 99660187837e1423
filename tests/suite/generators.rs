//! `TileMap` and `Scatter`.

use subscene_runtime::prelude::*;

use crate::support::*;

const PREFABS: [(&str, &str); 2] = [
    ("a.prefab.ron", "Prefab(usage: [Renderable], components: [Health])"),
    ("b.prefab.ron", "Prefab(components: [Spin])"),
];

#[test]
fn tiles_have_stable_names_that_overrides_and_references_reach() {
    let objects = r#"(name: "Map", overrides: { "0,1": (delete: true), "2,0": (components: [Health(max: 7)]) }, components: [
        TileMap(cell: 2, rows: ["b.田", "田 b"], legend: { '田': "a.prefab.ron", "b": Prefab("b.prefab.ron"), '.': None }),
        Follow(target: Object("Map/2,1"))])"#;
    let loaded = load(objects, &PREFABS);
    assert!(loaded.state().keys().eq(["Map", "Map/0,0", "Map/2,0", "Map/2,1"]));
    assert_eq!((loaded.get::<Health>("Map/2,0").max, loaded.get::<Follow>("Map").target), (7.0, loaded.at("Map/2,1")));
    assert_eq!(loaded.get::<LocalToWorld>("Map/2,1").position(), Vec3::new(4.0, 0.0, 2.0));
}

#[test]
fn a_forest_is_seeded_spaced_and_grows_without_moving() {
    let forest = |count: usize, seed: u32| {
        let scatter = format!(
            r#"Scatter(prefabs: ["a.prefab.ron", "b.prefab.ron"], count: {count}, size: (200, 100), spacing: 1.5, seed: {seed})"#
        );
        let loaded = load(&format!(r#"(name: "F", components: [{scatter}])"#), &PREFABS);
        assert!(loaded.world.read::<&Spin>().unwrap().count().abs_diff(count / 2) < count / 5);
        (0..count).map(|index| loaded.get::<LocalToWorld>(&format!("F/{index}")).position()).collect::<Vec<_>>()
    };
    let trees = forest(2000, 1);
    assert!(trees[..100] == forest(100, 1) && trees[..100] != forest(100, 2));
    assert!(trees.iter().all(|tree| tree.x.abs() <= 100.0 && tree.z.abs() <= 50.0));
    assert!(trees.iter().enumerate().all(|(index, a)| trees[..index].iter().all(|b| a.distance(*b) >= 1.499)));
}
