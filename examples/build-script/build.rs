//! Bakes and packs `scenes` as part of `cargo build`.

use std::path::PathBuf;

use subscene_baking::{Packer, Project};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("Cargo sets `OUT_DIR`")?);
    let report = Project::new("scenes").build(out.join("baked"))?;
    report.tell_cargo("scenes");
    if !report.has_errors() {
        Packer::new(out.join("baked")).write(out.join("scenes.pack"))?;
    }
    Ok(())
}
