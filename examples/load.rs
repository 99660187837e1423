//! Loads a baked scene at game start, and turns its sails.
//!
//! ```sh
//! cargo run --release --bin bake -- scenes
//! cargo run --example load
//! ```

use std::error::Error;

use subscene_runtime::prelude::*;

/// The same name and fields as in `scenes/game.components.ron`. `bake components scenes --rust` writes such types.
#[derive(Component, Clone, Copy)]
#[repr(C)]
struct RotationSpeed {
    degrees_per_second: f32,
}

fn main() -> Result<(), Box<dyn Error>> {
    let library = Library::open("baked").map_err(|error| error.to_string())?;
    println!("After one second, the sails face {:.2}", play(&library)?);
    Ok(())
}

fn play(library: &Library) -> Result<Vec3, Box<dyn Error>> {
    let mut world = World::new();
    let windmill = world.load(library, "windmill")?;
    println!("{world:?}");

    for _frame in 0..60 {
        for (transform, speed) in world.query::<(&mut LocalTransform, &RotationSpeed)>()? {
            transform.rotate_y(speed.degrees_per_second.to_radians() / 60.0);
        }
    }
    let sails = world.find(windmill, "Mill/Sails").ok_or("the scene has no sails")?;
    Ok(world.get::<LocalTransform>(sails)?.forward())
}

#[cfg(test)]
mod sample;

#[test]
fn the_sails_turn_thirty_degrees_from_the_mills_ninety() {
    let library = sample::baked("windmill");
    let expected = Quat::from_rotation_y(120f32.to_radians()) * Vec3::NEG_Z;
    assert!(play(&library).unwrap().abs_diff_eq(expected, 1e-4));
}
