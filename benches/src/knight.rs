//! The corpus's Knight, and the size of its clips.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;
use subscene_animation::{Animator, Rig};
use subscene_baking::Project;
use subscene_runtime::prelude::*;

use crate::measure::{Bar, Bench, Row, timed};

pub fn file() -> Vec<u8> {
    let corpus = std::env::var_os("SUBSCENE_CORPUS").expect("SUBSCENE_CORPUS names the corpus");
    fs::read(std::path::Path::new(&corpus).join("characters/kaykit/Knight.glb")).unwrap()
}

/// The scene `main` of these objects, beside `Knight.glb`.
pub fn project(objects: &str) -> Project {
    let scene = format!("Subscene(objects: [{objects}])").into_bytes();
    Project::in_memory([("main.subscene.ron", scene), ("Knight.glb", file())]).plugins(bake_cli::bundled_plugins())
}

/// The bytes of the times and values of all its clips. An accessor that many channels share counts once.
fn bytes_of_keys(glb: &[u8]) -> usize {
    let length = u32::from_le_bytes(*glb[12..].first_chunk().unwrap()) as usize;
    let json: Value = serde_json::from_slice(&glb[20..][..length]).unwrap();
    let mut accessors = BTreeSet::new();
    for sampler in json["animations"].as_array().unwrap().iter().flat_map(|clip| clip["samplers"].as_array().unwrap()) {
        accessors.extend(["input", "output"].map(|key| sampler[key].as_u64().unwrap() as usize));
    }
    let mut bytes = 0;
    for accessor in accessors.into_iter().map(|index| &json["accessors"][index]) {
        assert_eq!(accessor["componentType"], 5126);
        let lanes = accessor["type"].as_str().unwrap().strip_prefix("VEC").map_or(1, |lanes| lanes.parse().unwrap());
        bytes += 4 * lanes * accessor["count"].as_u64().unwrap() as usize;
    }
    bytes
}

/// A world with one Knight, whose `Animator` has these fields, and its rig.
fn baked(fields: &str) -> (World, BlobRef<Rig>) {
    let library =
        project(&format!(r#"(prefab: "Knight.glb", components: [Animator({fields})])"#)).to_library().unwrap();
    let mut world = World::new();
    world.load(&library, "main").unwrap();
    let rig = world.read::<&Animator>().unwrap().single().unwrap().rig;
    (world, rig)
}

fn size_of_blob(world: &World, bits: u64) -> usize {
    world.blobs().data(bits).unwrap().bytes().len()
}

/// Ours includes all that the clips add to the rig: their names and settings, and which joint each channel is for.
pub fn clip_size(_: &Bench) -> Row {
    let (bake_ms, (world, reference)) = timed(|| baked(""));
    let (bare_world, bare_rig) = baked("only: []");
    let rig = world.blob(reference).unwrap();
    let clips: BTreeSet<_> = rig.clip_names().map(|name| rig.clip(name).unwrap().to_bits()).collect();
    let of_clips: usize = clips.iter().map(|bits| size_of_blob(&world, *bits)).sum();
    let of_rig = size_of_blob(&world, reference.to_bits()) - size_of_blob(&bare_world, bare_rig.to_bits());
    let errors = rig.clip_names().map(|name| world.blob(rig.clip(name).unwrap()).unwrap().error);
    let error = errors.fold(0.0, f32::max);
    assert!(error <= 0.0005, "a clip is {error} astray");

    let keys = bytes_of_keys(&file());
    let kib = |bytes: usize| bytes as f64 / 1024.0;
    let figures = [
        ("gltf_kib", kib(keys)),
        ("clips_kib", kib(of_clips)),
        ("in_rig_kib", kib(of_rig)),
        ("error_mm", 1000.0 * f64::from(error)),
        ("bake_ms", bake_ms),
    ];
    Row::new(keys as f64 / (of_clips + of_rig) as f64, Bar::AtLeast(8.0), &figures)
}
