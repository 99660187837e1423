//! Loads what `build.rs` baked.

use subscene_runtime::prelude::*;

fn lamp() -> Result<Vec3, Box<dyn std::error::Error>> {
    let mut world = World::new();
    let room = world.load(&Library::open(env!("BAKED_SCENES"))?, "room")?;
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
