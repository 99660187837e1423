//! Baking, beside the least that any tool must do: parse the text.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;
use subscene_syntax::{Node, Tree};

use crate::city::{self, City};
use crate::measure::{Bar, Bench, Row, Sample, compared, in_child, interleaved, memory_mib, timed};

#[derive(Deserialize)]
struct Subscene<'a> {
    #[serde(borrow)]
    objects: Vec<Object<'a>>,
    #[serde(default, rename = "grid")]
    _grid: f32,
}

type Triple = (f32, f32, f32);

#[derive(Deserialize, Default)]
#[serde(default)]
struct Object<'a> {
    name: &'a str,
    position: Triple,
    rotation: Triple,
    r#static: bool,
    components: Vec<Component>,
    children: Vec<Object<'a>>,
}

#[derive(Deserialize)]
#[allow(dead_code, reason = "it is only parsed")]
enum Component {
    Model { mesh: u32, material: u32 },
    Bounds { center: Triple, extents: Triple },
    Speed { value: f32 },
    MeshRenderer { mesh: Shape, material: Material },
}

#[derive(Deserialize)]
enum Shape {
    Cube,
    Sphere,
    Capsule,
    Cylinder,
}

#[derive(Deserialize)]
#[allow(dead_code, reason = "it is only parsed")]
struct Material {
    color: (f32, f32, f32, f32),
}

fn count(objects: &[Object<'_>]) -> usize {
    objects.iter().map(|object| 1 + count(&object.children)).sum()
}

/// Reads and parses one of the city's scenes into Rust types, and counts its objects.
pub fn parse_file(file: &Path) -> usize {
    let text = fs::read_to_string(file).unwrap();
    let scene: Subscene<'_> = std::hint::black_box(ron::from_str(&text).unwrap());
    count(&scene.objects)
}

fn scene_files(folder: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(folder.join("scenes")).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|file| file.to_string_lossy().ends_with(".subscene.ron")).collect()
}

pub fn parse_child(folder: &Path) -> Sample {
    let (ms, objects) = timed(|| scene_files(folder).par_iter().map(|file| parse_file(file)).sum::<usize>());
    Sample { ms, result: objects as f64, ..Sample::default() }
}

pub fn child(folder: &Path) -> Sample {
    let (ms, report) = timed(|| city::bake(folder));
    let result = report.scenes.iter().map(|scene| scene.entities as f64).sum();
    Sample { ms, result, memory_mib: memory_mib("VmHWM"), ..Sample::default() }
}

pub fn cold(folder: &Path) -> Sample {
    drop(fs::remove_dir_all(folder.join("baked")));
    in_child("bake", folder, &[])
}

pub fn hundred_files(bench: &Bench) -> PathBuf {
    bench.folder("hundred", |folder| City::mixed(bench.entities, 100).write_sources(&folder.join("scenes")))
}

pub fn bake_cold(bench: &Bench) -> Row {
    let folder = hundred_files(bench);
    let [us, ron] = compared(9, [&mut || cold(&folder), &mut || in_child("parse", &folder, &[])]);
    Row::new(us.ms / ron.ms, Bar::AtMost(0.5), &[("us_ms", us.ms), ("ron_ms", ron.ms), ("us_peak_mib", us.memory_mib)])
}

pub fn bake_noop(bench: &Bench) -> Row {
    let folder = hundred_files(bench);
    let [cold, again] = compared(3, [&mut || cold(&folder), &mut || in_child("bake", &folder, &[])]);
    Row::new(again.ms / cold.ms, Bar::AtMost(0.02), &[("unchanged_ms", again.ms), ("cold_ms", cold.ms)])
}

fn one_file(bench: &Bench) -> PathBuf {
    bench.folder("one-file", |folder| City::mixed(bench.entities, 1).write_sources(&folder.join("scenes")))
}

fn count_nodes(objects: Option<Node<'_>>) -> usize {
    let objects = objects.into_iter().flat_map(Node::items);
    objects.map(|object| 1 + count_nodes(object.field("children"))).sum()
}

/// Our time and `ron`'s for a folder's scenes. Each side is given the text, and no clock runs while a result is counted or freed.
fn parse_each(folder: &Path) -> [Sample; 2] {
    let texts: Vec<_> = scene_files(folder).iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    let total = |parse: fn(&str) -> (f64, usize)| {
        let mut sample = Sample::default();
        for (ms, objects) in texts.iter().map(|text| parse(text)) {
            sample.ms += ms;
            sample.result += objects as f64;
        }
        sample
    };
    compared(5, [&mut || total(parse_to_tree), &mut || total(parse_to_types)])
}

fn parse_to_tree(text: &str) -> (f64, usize) {
    let copy = text.to_owned();
    let (ms, tree) = timed(|| Tree::parse(copy));
    assert!(tree.errors().is_empty());
    (ms, count_nodes(tree.root().field("objects")))
}

fn parse_to_types(text: &str) -> (f64, usize) {
    let (ms, scene) = timed(|| ron::from_str::<Subscene<'_>>(text).unwrap());
    (ms, count(&scene.objects))
}

pub fn parse(bench: &Bench) -> Row {
    let [us, ron] = parse_each(&hundred_files(bench));
    let [us_whole, ron_whole] = parse_each(&one_file(bench));
    let figures = [
        ("us_ms", us.ms),
        ("ron_ms", ron.ms),
        ("one_file_ratio", ron_whole.ms / us_whole.ms),
        ("one_file_us_ms", us_whole.ms),
    ];
    Row::new(ron.ms / us.ms, Bar::AtLeast(6.0), &figures)
}

pub fn bake_one_file(bench: &Bench) -> Row {
    let folder = one_file(bench);
    let [us, ron] = compared(5, [&mut || cold(&folder), &mut || in_child("parse", &folder, &[])]);
    Row::new(us.ms / ron.ms, Bar::AtMost(0.4), &[("us_ms", us.ms), ("ron_ms", ron.ms)])
}

pub fn bake_memory(bench: &Bench) -> Row {
    let folder = one_file(bench);
    let text_mib = folder.join("scenes/block0.subscene.ron").metadata().unwrap().len() as f64 / f64::from(1 << 20);
    let [us] = interleaved(3, [&mut || cold(&folder)]);
    assert!(us.memory_mib > 0.0, "this system does not tell a process its peak memory");
    Row::new(us.memory_mib / text_mib, Bar::AtMost(3.5), &[("peak_mib", us.memory_mib), ("text_mib", text_mib)])
}
