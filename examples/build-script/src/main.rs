//! Loads what `build.rs` baked, which is inside the program. A `game.pack` beside the program goes on top.

use subscene_runtime::include_pack;
use subscene_runtime::prelude::*;

fn lamp() -> Result<Vec3, Box<dyn std::error::Error>> {
    let mut library = Library::from_layer(include_pack!(concat!(env!("OUT_DIR"), "/scenes.pack")))?;
    let beside = std::env::current_exe()?.with_file_name("game.pack");
    if beside.exists() {
        library = library.with(beside)?;
    }
    let mut world = World::new();
    let room = world.load(&library, "room")?;
    Ok(world.get::<LocalToWorld>(world.find(room, "Lamp").ok_or("there is no lamp")?)?.position())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("The lamp is at {}", lamp()?);
    Ok(())
}

#[test]
fn the_build_baked_the_room() {
    assert_eq!(lamp().unwrap(), 2.0 * Vec3::Y);
}
