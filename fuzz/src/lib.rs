//! What the fuzz targets share. Binary files are not made from nothing: the frozen fixtures are damaged, and their checksums are
//! made to fit, so that the damage gets past those.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use libfuzzer_sys::arbitrary::{self, Arbitrary};
use subscene_baking::Project;
use subscene_runtime::prelude::*;
use subscene_runtime::reflect::Value;
use subscene_runtime::schema::image::{CHUNK_BYTES, HEADER_BYTES};

pub type Files = BTreeMap<String, Vec<u8>>;

/// A released format's example.
pub struct Fixture {
    pub baked: Files,
    pub sources: Files,
    /// What follows an image's record starts at a multiple of this.
    pub payload_align: usize,
}

/// Formats 1 and 2.
pub static FIXTURES: LazyLock<[Fixture; 2]> = LazyLock::new(|| {
    [(1, CHUNK_BYTES), (2, 16)].map(|(version, payload_align)| {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../tests/formats/{version}"));
        Fixture { baked: files_in(&folder.join("baked")), sources: files_in(&folder.join("scenes")), payload_align }
    })
});

/// One of `all`, whatever the number.
pub fn pick<T>(all: &mut [T], number: u8) -> &mut T {
    &mut all[usize::from(number) % all.len()]
}

fn files_in(root: &Path) -> Files {
    let mut files = Files::new();
    let mut pending = vec![root.to_owned()];
    while let Some(path) = pending.pop() {
        match path.read_dir() {
            Ok(entries) => pending.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => {
                _ = files
                    .insert(path.strip_prefix(root).unwrap().to_str().unwrap().into(), std::fs::read(&path).unwrap())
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

/// Reads, copies, moves, animates and culls every entity.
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
    let mut schedule = Schedule::new();
    drop(subscene_animation::install(world, &mut schedule));
    drop(schedule.update(world, Duration::from_millis(300)));
    drop(subscene_render::draw_list(world, &subscene_render::View::all_around(Vec3::ZERO)));
    world.check_consistency().unwrap();
}

/// Loads a scene of the fixture with some files replaced, and follows a live edit from the intact one to that, or the other way.
pub fn load_damaged(fixture: &'static Fixture, name: &str, replaced: Files, starts_intact: bool) {
    let (is_intact, mut world) = (Arc::new(Mutex::new(starts_intact)), World::new());
    let shown = is_intact.clone();
    let read = move |name: &str| {
        let file =
            replaced.get(name).filter(|_| !*shown.lock().unwrap()).or(fixture.baked.get(name)).or(replaced.get(name));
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

/// Bakes some files beside the fixture's, but none of its scenes. Whatever bakes must load.
pub fn bake(fixture: &Fixture, replaced: &[(&str, &[u8])]) {
    let kept = fixture.sources.iter().filter(|(name, _)| !is_scene(name)).map(|(name, bytes)| (&**name, &**bytes));
    let plugins =
        [subscene_render::plugin(), subscene_gltf::plugin(), subscene_physics::plugin(), subscene_animation::plugin()];
    let project =
        Project::in_memory(kept.chain(replaced.iter().copied())).plugins(plugins).jobs(std::num::NonZeroUsize::MIN);
    let library = match project.to_library() {
        Ok(library) => library.verified(),
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    for name in library.scenes() {
        let mut world = World::new();
        let scene = world.load(&library, name).unwrap();
        exercise(&mut world, scene);
    }
}

pub fn is_scene(file: &str) -> bool {
    file.ends_with(".subscene.ron") || file.ends_with(".collection.ron")
}
