//! A camera flies across a generated forest, while sections come and go in the background.
//!
//! ```sh
//! cargo run --release --bin bake -- scenes
//! cargo run --example flyover
//! ```

use std::time::Duration;

use subscene_examples::Outcome;
use subscene_runtime::prelude::*;

/// Calls `report` with the world and the camera every hundred metres.
fn fly(library: &Library, mut report: impl FnMut(&World, Vec3)) -> Outcome {
    let mut world = World::new();
    let forest = world.open_scene(library, "demos/open-world", None)?;
    for x in (-500..=500).step_by(5) {
        let camera = Vec3::new(x as f32, 0.0, 0.0);
        world.stream_around(forest, &[camera], 80.0, 120.0)?;
        world.stream(Duration::from_millis(1));
        if x % 100 == 0 {
            // A game would draw on. This waits, so that it says the same every time.
            while let LoadState::Loading = world.scene_state(forest) {
                world.stream(Duration::from_millis(1));
            }
            if let LoadState::Failed(error) = world.scene_state(forest) {
                return Err(error.into());
            }
            report(&world, camera);
        }
    }
    Ok(())
}

fn main() -> Outcome {
    fly(&subscene_examples::baked()?, |world, camera| println!("At {camera}, {} trees are loaded", world.len()))
}

#[cfg(test)]
mod sample;

#[test]
fn every_near_tree_is_loaded_and_most_of_the_forest_is_not() -> Outcome {
    let (library, mut whole) = (sample::baked("demos/open-world"), World::new());
    whole.load(&library, "demos/open-world")?;
    let near = |world: &World, camera| {
        world.read::<&LocalToWorld>().unwrap().iter().filter(|tree| tree.position().distance(camera) < 80.0).count()
    };
    fly(&library, |world, camera| {
        assert!(near(world, camera) == near(&whole, camera) && (50..1500).contains(&world.len()))
    })
}
