//! Sequences of loading, streaming, live link and unloading over altered manifests and images, mapped and copied.
#![no_main]

#[path = "../../tests/suite/sequences/driver.rs"]
mod driver;

libfuzzer_sys::fuzz_target!(|choices: &[u8]| driver::run(&choices[..choices.len().min(400)], &mut Default::default()));
