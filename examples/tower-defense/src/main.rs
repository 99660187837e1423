//! Plays the battle.
//!
//! ```sh
//! cargo run --release --bin bake-towers -- examples/tower-defense/scenes
//! cargo run --release --bin tower-defense
//! ```

use subscene_runtime::scene::Library;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let library = Library::open("baked").map_err(|error| error.to_string())?;
    println!("{:#?}", tower_defense::game::play(&library)?);
    Ok(())
}
