//! How a bake's time and memory grow with the number of objects, for scenes of several shapes.

use std::fs;
use std::path::Path;

use crate::baking::cold;
use crate::city::City;
use crate::measure::{Bar, Bench, Row, interleaved};

const DEPTH: usize = 250;

/// The objects of a scene that expands to this many.
type Shape = fn(usize) -> String;

const SHAPES: [(&str, Shape); 4] = [
    ("flat", |count| {
        (0..count).map(|at| format!("(name: \"o{at}\", position: ({at}, 0, 0), components: [Model]),\n")).collect()
    }),
    ("deep", |count| {
        let tower = "(position: (0, 1, 0), components: [Speed], children: [".repeat(DEPTH) + &"])".repeat(DEPTH);
        (tower + ",\n").repeat(count / DEPTH)
    }),
    ("prefabs", |count| {
        let instance = |at| {
            format!(
                "(prefab: \"cart.prefab.ron\", overrides: {{ \"Front/Right\": (components: [Speed(value: {at})]) }}),\n"
            )
        };
        (0..count / 7).map(instance).collect()
    }),
    ("references", |count| {
        let object =
            |at| format!("(name: \"o{at}\", components: [Follow(target: Object(\"o{}\"))]),\n", at * 7919 % count);
        (0..count).map(object).collect()
    }),
];

fn write(folder: &Path, objects: &str) {
    let scenes = folder.join("scenes");
    City::mixed(0, 0).write_sources(&scenes);
    let files = [
        ("main.subscene.ron", &*format!("Subscene(objects: [{objects}])")),
        ("follow.components.ron", r#"Components({ "Follow": (fields: { "target": Entity }) })"#),
        ("axle.prefab.ron", "Prefab(children: [(components: [Speed]), (name: \"Right\", components: [Speed, Model])])"),
        (
            "cart.prefab.ron",
            r#"Prefab(components: [Speed], children: [(name: "Front", prefab: "axle.prefab.ron"), (prefab: "axle.prefab.ron")])"#,
        ),
    ];
    files.into_iter().for_each(|(name, text)| fs::write(scenes.join(name), text).unwrap());
}

pub fn bake_growth(bench: &Bench) -> Row {
    let mut row = Row::new(0.0, Bar::AtMost(14.0), &[]);
    for (name, shape) in SHAPES {
        let [small, large] = [bench.entities / 10, bench.entities]
            .map(|count| bench.folder(&format!("{name}{count}"), |folder| write(folder, &shape(count))));
        let [small, large] = interleaved(3, [&mut || cold(&small), &mut || cold(&large)]);
        assert!((large.result / small.result - 10.0).abs() < 0.1, "{} entities, then {}", small.result, large.result);
        let (time, memory) = (large.ms / small.ms, large.memory_mib / small.memory_mib);
        row.ratio = row.ratio.max(time).max(memory);
        let figures = [("time", time), ("memory", memory), ("ms", large.ms), ("mib", large.memory_mib)];
        row.figures.extend(figures.map(|(unit, value)| (format!("{name}_{unit}"), value)));
    }
    row
}
