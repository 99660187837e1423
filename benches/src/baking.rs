//! Baking, beside the least that any tool must do: parse the text.

use std::fs;
use std::path::Path;

use rayon::prelude::*;
use serde::Deserialize;

use crate::city::{self, City};
use crate::measure::{Bar, Bench, Row, Sample, compared, in_child, memory_mib, timed};

#[derive(Deserialize)]
struct Subscene<'a> {
    #[serde(borrow)]
    objects: Vec<Object<'a>>,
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
}

/// Reads and parses one of the city's scenes into Rust types, and counts its objects.
pub fn parse(file: &Path) -> usize {
    let text = fs::read_to_string(file).unwrap();
    let scene: Subscene<'_> = std::hint::black_box(ron::from_str(&text).unwrap());
    scene.objects.iter().map(|object| 1 + object.children.len()).sum()
}

pub fn parse_child(folder: &Path) -> Sample {
    let (ms, objects) = timed(|| {
        let files: Vec<_> = fs::read_dir(folder.join("scenes")).unwrap().map(|entry| entry.unwrap().path()).collect();
        files
            .par_iter()
            .filter(|file| file.to_string_lossy().ends_with(".subscene.ron"))
            .map(|file| parse(file))
            .sum::<usize>()
    });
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

pub fn hundred_files(bench: &Bench) -> std::path::PathBuf {
    bench.folder("hundred", |folder| City::mixed(bench.entities, 100).write_sources(&folder.join("scenes")))
}

pub fn bake_cold(bench: &Bench) -> Row {
    let folder = hundred_files(bench);
    let [us, ron] = compared(9, [&mut || cold(&folder), &mut || in_child("parse", &folder, &[])]);
    Row::new(us.ms / ron.ms, Bar::AtMost(2.0), &[("us_ms", us.ms), ("ron_ms", ron.ms), ("us_peak_mib", us.memory_mib)])
}
