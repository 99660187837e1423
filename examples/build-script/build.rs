//! Bakes `scenes` as part of `cargo build`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let out = std::path::Path::new(&std::env::var("OUT_DIR")?).join("baked");
    let report = subscene_baking::Project::new("scenes").build(&out)?;
    // The folder, for scenes that are new; and the inputs, which may lie outside it.
    println!("cargo::rerun-if-changed=scenes");
    report.inputs.iter().for_each(|input| println!("cargo::rerun-if-changed={}", input.display()));
    for diagnostic in &report.diagnostics {
        println!("cargo::{}={}: {}", diagnostic.level, diagnostic.place, diagnostic.message.replace('\n', " "));
    }
    println!("cargo::rustc-env=BAKED_SCENES={}", out.display());
    Ok(())
}
