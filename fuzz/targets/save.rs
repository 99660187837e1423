//! A damaged save, resumed in the content that it was made with, or in a patch of that.
#![no_main]

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use subscene_baking::Project;
use subscene_fuzz::{Damage, damaged, exercise};
use subscene_runtime::prelude::*;
use subscene_runtime::scene::Save;
use subscene_runtime::schema::image::save::{self, Body, Header};
use subscene_runtime::schema::image::{decode, encode};

/// What the frozen save's scenes use.
const DECLARATIONS: &str = r#"Components({
    "Spin": (usage: [Dynamic], fields: { "speed": F32 }),
    "Health": (fields: { "current": F32, "max": F32 }, defaults: (current: 100, max: 100)),
    "Follow": (fields: { "target": Entity }),
    "Shield": (enableable: true),
    "Waypoint": (kind: Buffer, capacity: 2, fields: { "point": Vec3, "look_at": Entity }),
    "Team": (kind: Shared, fields: { "id": U8 }),
    "Tower": (fields: { "stats": Blob(Struct({ "title": String, "costs": List(F32) })) }),
})"#;

fn frozen(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/formats/save-1").join(path)
}

fn baked(folder: &str) -> Library {
    let mut files = vec![("game.components.ron", DECLARATIONS.to_owned())];
    for name in ["main.subscene.ron", "orc.prefab.ron"] {
        files.push((name, std::fs::read_to_string(frozen(folder).join(name)).unwrap()));
    }
    Project::in_memory(files).to_library().unwrap()
}

static LIBRARIES: LazyLock<[Library; 2]> = LazyLock::new(|| ["before", "after"].map(baked));
static BODY: LazyLock<Vec<u8>> =
    LazyLock::new(|| encode(&save::from_bytes(&std::fs::read(frozen("game.save")).unwrap()).unwrap().1));

libfuzzer_sys::fuzz_target!(|input: (bool, Vec<Damage>)| {
    let (is_patched, damage) = input;
    let Ok(body) = decode::<Body>(&damaged(&BODY, &damage)) else { return };
    let Ok(save) = Save::from_bytes(&save::to_bytes(&Header::default(), body)) else { return };
    assert!(!save.to_string().contains('\x1b'));
    let mut world = World::new();
    let Ok(resumed) = world.resume(&save.with_memory_limit(64 << 20), &LIBRARIES[usize::from(is_patched)]) else {
        return assert!(world.is_empty());
    };
    world.check_consistency().unwrap();
    for (scene, _) in resumed.scenes {
        for section in LIBRARIES[usize::from(is_patched)].sections("main").unwrap() {
            drop(world.load_section(scene, section.number));
        }
        exercise(&mut world, scene);
    }
    drop(world.save().and_then(|capture| capture.to_bytes()));
});
