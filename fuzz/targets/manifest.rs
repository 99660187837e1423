//! A damaged manifest, of either format.
#![no_main]

use subscene_fuzz::{Damage, FIXTURES, load_damaged, pick, resealed};
use subscene_runtime::schema::image::{MANIFEST_FILE, Manifest};

libfuzzer_sys::fuzz_target!(|input: (bool, u8, bool, Vec<Damage>)| {
    let (is_format_2, scene, starts_intact, damage) = input;
    let fixture = &FIXTURES[usize::from(is_format_2)];
    let intact = &fixture.baked[MANIFEST_FILE];
    let mut scenes = Manifest::from_bytes(intact).unwrap().scenes;
    let replaced = [(MANIFEST_FILE.into(), resealed(intact, &damage).0)];
    load_damaged(fixture, &pick(&mut scenes, scene).name, replaced.into(), starts_intact);
});
