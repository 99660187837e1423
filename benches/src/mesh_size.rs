//! The size of cooked geometry, beside gltfpack's. It needs the corpus, and npm.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use subscene_baking::Project;
use subscene_render::Drawable;
use subscene_runtime::prelude::*;

use crate::measure::{Bar, Bench, Row};

/// The bytes of a model's vertices and indices, each mesh counted once, and whether any has tangents. `model` is in `folder`.
fn ours(bench: &Bench, folder: &Path, model: &Path) -> (usize, bool) {
    let scenes = bench.new_folder();
    let up = "../".repeat(scenes.components().count() - 1);
    let path = format!("{up}{}", model.display().to_string().trim_start_matches('/'));
    fs::write(scenes.join("main.subscene.ron"), format!("Subscene(objects: [(prefab: {path:?})])")).unwrap();
    fs::write(scenes.join("project.settings.ron"), "Settings(textures: (max_size: 4))").unwrap();
    let project = Project::new(scenes).assets(folder).plugins(bake_cli::bundled_plugins());
    let mut world = World::new();
    world.load(&project.to_library().unwrap(), "main").unwrap();
    let meshes: HashSet<_> = world.read::<&Drawable>().unwrap().into_iter().map(|drawable| drawable.mesh).collect();
    let mut bytes = 0;
    let mut has_tangents = false;
    for mesh in meshes.into_iter().filter_map(|mesh| world.blob(mesh)) {
        bytes += mesh.vertices.len() + mesh.indices.len();
        has_tangents |= !mesh.unpack().unwrap().tangents.is_empty();
    }
    (bytes, has_tangents)
}

/// The same, of what gltfpack makes with the attributes that we have. Like us, it keeps a model's own tangents.
fn gltfpack(bench: &Bench, model: &Path, needs_tangents: bool) -> usize {
    let packed = bench.new_folder().join("packed.gltf");
    let mut command = Command::new("npx");
    command.args(["--yes", "gltfpack@1.3", "-kv", "-tr", "-i"]).arg(model).arg("-o").arg(&packed);
    assert!(command.args(needs_tangents.then_some("-gt")).status().expect("npm is installed").success());
    let json: Value = serde_json::from_slice(&fs::read(packed).unwrap()).unwrap();
    let geometry = json["bufferViews"].as_array().unwrap().iter().filter(|view| view.get("target").is_some());
    geometry.map(|view| view["byteLength"].as_u64().unwrap() as usize).sum()
}

fn models_in(folder: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|extension| extension == "glb" || extension == "gltf")).collect()
}

pub fn mesh_size(bench: &Bench) -> Row {
    let corpus = std::env::var_os("SUBSCENE_CORPUS").expect("SUBSCENE_CORPUS names the corpus");
    let corpus = fs::canonicalize(corpus).unwrap();
    let mut row = Row::new(0.0, Bar::AtMost(1.05), &[]);
    for (name, folder) in [("ship", "materials/poly-haven-ship"), ("kenney", "models/kenney-city-builder/models")] {
        let mut us = 0;
        let mut peer = 0;
        for model in models_in(&corpus.join(folder)) {
            let (bytes, has_tangents) = ours(bench, &corpus, &model);
            let came_with_tangents = String::from_utf8_lossy(&fs::read(&model).unwrap()).contains("\"TANGENT\"");
            us += bytes;
            peer += gltfpack(bench, &model, has_tangents && !came_with_tangents);
        }
        row.ratio = row.ratio.max(us as f64 / peer as f64);
        row.figures.push((format!("{name}_us_kib"), us as f64 / 1024.0));
        row.figures.push((format!("{name}_gltfpack_kib"), peer as f64 / 1024.0));
    }
    row
}
