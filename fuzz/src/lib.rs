//! What the fuzz targets share. Binary files are not made from nothing: the frozen fixtures are damaged, and their checksums are
//! made to fit, so that the damage gets past those.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};

use libfuzzer_sys::arbitrary::{self, Arbitrary};
use subscene_baking::Project;
use subscene_runtime::prelude::*;
use subscene_runtime::reflect::Value;
use subscene_runtime::schema::image::HEADER_BYTES;

pub type Files = BTreeMap<String, Vec<u8>>;

pub static BAKED: LazyLock<Files> = LazyLock::new(|| fixture("baked"));
pub static SOURCES: LazyLock<Files> = LazyLock::new(|| fixture("scenes"));

fn fixture(name: &str) -> Files {
    let (root, mut files) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/formats/1").join(name), Files::new());
    let mut pending = vec![root.clone()];
    while let Some(path) = pending.pop() {
        match path.read_dir() {
            Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => {
                _ = files
                    .insert(path.strip_prefix(&root).unwrap().to_str().unwrap().into(), std::fs::read(&path).unwrap())
            }
        }
    }
    files
}

#[derive(Arbitrary, Debug)]
pub enum Damage {
    Set(u16, u8),
    SetWord(u16, u32),
    Insert(u16, u8),
    Remove(u16),
}

pub fn damaged(bytes: &[u8], damage: &[Damage]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for damage in damage {
        let (at, removed, inserted) = match damage {
            Damage::Set(at, byte) => (at, 1, &[*byte][..]),
            Damage::SetWord(at, word) => (at, 4, &word.to_le_bytes()[..]),
            Damage::Insert(at, byte) => (at, 0, &[*byte][..]),
            Damage::Remove(at) => (at, 1, &[][..]),
        };
        let at = usize::from(*at) % (bytes.len() + 1);
        bytes.splice(at..bytes.len().min(at + removed), inserted.iter().copied());
    }
    bytes
}

/// A file's header and damaged record, their checksum, and where the intact record ended.
pub fn resealed(file: &[u8], damage: &[Damage]) -> (Vec<u8>, [u8; 32], usize) {
    let end = HEADER_BYTES + u64::from_le_bytes(file[16..24].try_into().unwrap()) as usize;
    let record = damaged(&file[HEADER_BYTES..end], damage);
    let fields = [&file[..16], &(record.len() as u64).to_le_bytes()].concat();
    let checksum: [u8; 32] = blake3::Hasher::new().update(&fields).update(&record).finalize().into();
    ([&fields[..], &checksum, &record].concat(), checksum, end)
}

/// Reads, copies and moves every entity.
pub fn exercise(world: &mut World, scene: SceneInstance) {
    for entity in world.entities().take(200).collect::<Vec<_>>() {
        drop((
            world.describe(entity),
            world.path_of(entity).map(|path| world.find(scene, &path)),
            world.instantiate_into(entity, scene),
            world.set_active(entity, true),
        ));
    }
    world.blobs().all().for_each(|blob| drop(Value::of_blob(world.blobs(), blob.id())));
    drop(Schedule::new().update(world, Default::default()));
    world.check_consistency().unwrap();
}

/// Loads a scene of the fixture with some files replaced, and follows a live edit from the intact one to that, or the other way.
pub fn load_damaged(name: &str, replaced: Files, starts_intact: bool) {
    let (is_intact, mut world) = (Arc::new(Mutex::new(starts_intact)), World::new());
    let shown = is_intact.clone();
    let read = move |name: &str| {
        let file = replaced.get(name).filter(|_| !*shown.lock().unwrap()).or(BAKED.get(name)).or(replaced.get(name));
        file.cloned().ok_or(std::io::ErrorKind::NotFound.into())
    };
    let Ok(mut library) = Library::from_storage(read) else { return };
    let Ok(scene) = world.load_at(&library, name, LocalTransform::at(Vec3::X)) else {
        return assert!(world.is_empty());
    };
    exercise(&mut world, scene);
    *is_intact.lock().unwrap() = !starts_intact;
    drop(world.live_link(&mut library));
    exercise(&mut world, scene);
    world.unload(scene).unwrap();
    world.check_consistency().unwrap();
}

/// Bakes some files beside the fixture's. Whatever bakes must load.
pub fn bake(replaced: &[(&str, &[u8])]) {
    let kept =
        SOURCES.iter().filter(|(name, _)| !name.ends_with(".subscene.ron")).map(|(name, bytes)| (&**name, &**bytes));
    let plugins =
        [subscene_render::plugin(), subscene_gltf::plugin(), subscene_physics::plugin(), subscene_animation::plugin()];
    let project =
        Project::in_memory(kept.chain(replaced.iter().copied())).plugins(plugins).jobs(std::num::NonZeroUsize::MIN);
    match project.to_library() {
        Ok(library) => {
            let mut world = World::new();
            let scene = world.load(&library.verified(), "world").unwrap();
            exercise(&mut world, scene);
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}
