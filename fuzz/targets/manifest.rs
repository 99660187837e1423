//! A damaged manifest.
#![no_main]

use subscene_fuzz::{BAKED, Damage, load_damaged, resealed};
use subscene_runtime::schema::image::MANIFEST_FILE;

libfuzzer_sys::fuzz_target!(|input: (bool, bool, Vec<Damage>)| {
    let (is_core, starts_intact, damage) = input;
    let manifest = resealed(&BAKED[MANIFEST_FILE], &damage).0;
    load_damaged(if is_core { "core" } else { "world" }, [(MANIFEST_FILE.into(), manifest)].into(), starts_intact);
});
