//! Any file of format 2's project, which has settings, named assets, joints and animation. The first line says which.
#![no_main]

use subscene_fuzz::{FIXTURES, bake, is_scene};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let fixture = &FIXTURES[1];
    let Some(name) = fixture.sources.keys().find(|name| input.starts_with(format!("{name}\n").as_bytes())) else {
        return;
    };
    let replaced = (name.as_str(), &input[name.len() + 1..]);
    if is_scene(name) {
        return bake(fixture, &[replaced]);
    }
    // Any other file is read only through a scene.
    let is_for_art = name.ends_with(".gltf") || name.ends_with(".png") || name.ends_with(".settings.ron");
    let user = if is_for_art { "art.subscene.ron" } else { "data.subscene.ron" };
    bake(fixture, &[(user, &fixture.sources[user]), replaced]);
});
