//! Every truncation and every flipped byte of a small output: an error or a sound world, and always an error if verified.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use subscene_runtime::prelude::*;
use subscene_runtime::reflect::Value;
use subscene_runtime::schema::image::{HEADER_BYTES, MANIFEST_FILE, Manifest, image_file};

use crate::support::*;

type Files = BTreeMap<String, Vec<u8>>;

/// A packed chunk with every kind of value, a small blob and a large one; and a second section, so that there are links.
static INTACT: LazyLock<Arc<Files>> = LazyLock::new(|| {
    let object = |title: &str| {
        format!(
            r##"(components: [Door(open: true), Shield, Team, Region, Waypoint([(), (), (look_at: Object("#1"))]), Tower(stats: (title: "{title}"))]),"##
        )
    };
    let far = r##"(section: 1, components: [Follow(target: Object("#0"))])"##;
    Scratch::with_scene(&(object("small") + &object(&"x".repeat(16 << 10)) + far)).clean_bake().into()
});

/// Loads with some files replaced, and uses all of what was loaded. Returns whether it loaded.
fn loads(world: &mut World, replaced: Files, verified: bool) -> bool {
    let read =
        move |name: &str| replaced.get(name).or(INTACT.get(name)).cloned().ok_or(std::io::ErrorKind::NotFound.into());
    let Ok(library) = Library::from_storage(read) else { return false };
    let Ok(scene) = world.load(&if verified { library.verified() } else { library }, "main") else {
        assert!(world.is_empty() && world.blobs().is_empty());
        return false;
    };
    for entity in world.entities().collect::<Vec<_>>() {
        drop((
            world.describe(entity),
            world.find(scene, "#1"),
            world.instantiate_into(entity, scene),
            world.add(entity, Spin::default()),
        ));
        drop(
            world
                .get::<Tower>(entity)
                .ok()
                .map(|tower| (world.blob(tower.stats).is_some(), Value::of_blob(world.blobs(), tower.stats.to_bits()))),
        );
    }
    world.unload(scene).unwrap();
    world.check_consistency().unwrap();
    true
}

fn flipped(bytes: &[u8], at: usize, mask: u8) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes[at] ^= mask;
    bytes
}

fn each_byte_of(suffix: &str, mut check: impl FnMut(&String, &[u8], usize)) {
    assert!(loads(&mut World::new(), Files::new(), true));
    for (name, bytes) in INTACT.iter().filter(|(name, _)| name.ends_with(suffix)) {
        for at in 0..bytes.len() {
            check(name, bytes, at);
        }
    }
}

fn survives_plain_damage(suffix: &str) {
    let world = &mut World::new();
    each_byte_of(suffix, |name, bytes, at| {
        assert!(!loads(world, [(name.clone(), bytes[..at].into())].into(), false), "{name} cut at {at}");
        let damaged = Files::from([(name.clone(), flipped(bytes, at, 0xff))]);
        assert!(!loads(world, damaged.clone(), true), "{name} flipped at {at}");
        loads(world, damaged, false);
    });
}

#[test]
fn in_the_manifest_a_blob_or_the_links() {
    ["manifest", "blob"].into_iter().for_each(survives_plain_damage);
}

#[test]
fn in_an_image() {
    survives_plain_damage("image");
}

/// Makes the header's checksum fit the bytes again, and returns it.
pub fn reseal(bytes: &mut [u8]) -> [u8; 32] {
    let len = usize::try_from(u64::from_le_bytes(bytes[16..24].try_into().unwrap())).unwrap_or(usize::MAX);
    let checksum = blake3::Hasher::new()
        .update(&bytes[..24])
        .update(&bytes[HEADER_BYTES..][..len.min(bytes.len() - HEADER_BYTES)])
        .finalize();
    bytes[24..HEADER_BYTES].copy_from_slice(checksum.as_bytes());
    checksum.into()
}

#[test]
fn with_the_checksums_made_to_fit() {
    let mut loaded = 0;
    let masks = [0xff, 0x80, 1, 2];
    each_byte_of("manifest", |name, bytes, at| {
        for mut damaged in masks.map(|mask| flipped(bytes, at, mask)) {
            reseal(&mut damaged);
            loads(&mut World::new(), [(name.clone(), damaged)].into(), false);
        }
    });
    each_byte_of("image", |name, bytes, at| {
        // Damage to the payload needs no new checksum to get past an unverified load, so the other test has it.
        for mask in
            masks.into_iter().filter(|_| at < HEADER_BYTES + usize::from(u16::from_le_bytes([bytes[16], bytes[17]])))
        {
            let (mut damaged, mut manifest) =
                (flipped(bytes, at, mask), Manifest::from_bytes(&INTACT[MANIFEST_FILE]).unwrap());
            let checksum = reseal(&mut damaged);
            let mut sections = manifest.scenes[0].sections.iter_mut();
            sections.find(|section| image_file(&section.image) == *name).unwrap().image = checksum;
            loaded += u32::from(loads(
                &mut World::new(),
                [(image_file(&checksum), damaged), (MANIFEST_FILE.into(), manifest.to_bytes())].into(),
                false,
            ));
        }
    });
    assert!(loaded > 200, "the damage never got past the checksums");
}

#[test]
fn bake_verify_names_the_damaged_file() {
    let scratch = Scratch::with_scene("(components: [Health])");
    let (name, _) = scratch.build().manifest().scenes[0].files().next().unwrap();
    assert_contains(scratch.bake("verify baked", 0).0, "Verified 1 scene");
    let image = &shipped(&scratch.path("baked"))[&name];
    overwrite(&scratch.path("baked").join(&name), &flipped(image, image.len() - 1, 1));
    assert_contains(scratch.bake("verify baked", 1).1, format!("{name}` is damaged").as_str());
}

#[test]
fn a_cache_that_disagrees_with_the_manifest_is_not_trusted() {
    let scratch = Scratch::with_scene("(components: [Health])");
    let (checksum, path) =
        (scratch.build().manifest().scenes[0].sections[0].image, scratch.path("baked/.cache/subscene.cache"));
    let cache = std::fs::read(&path).unwrap();
    // The end of an image's checksum is not part of its file's name.
    let mut damaged = flipped(&cache, cache.windows(32).position(|bytes| bytes == checksum).unwrap() + 31, 1);
    reseal(&mut damaged);
    std::fs::write(path, damaged).unwrap();
    assert!(scratch.build().verify().is_empty());
}
