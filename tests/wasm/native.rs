//! Prints what `run.mjs` should. Its argument is an output folder.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::env::args_os().nth(1).ok_or("name an output folder")?;
    println!("{}", subscene_wasm_test::first_frame(&subscene_runtime::scene::Library::open(folder)?)?);
    Ok(())
}
