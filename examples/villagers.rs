//! A villager walks by root motion, waves as he goes, and stops after six steps.
//!
//! ```sh
//! cargo run --release --bin bake -- scenes
//! cargo run --example villagers
//! ```

use subscene_animation::{AnimationEvent, Animator, Happening, PlayError, Playback, Player};
use subscene_examples::{Game, Outcome};
use subscene_runtime::prelude::*;

fn stop_when_tired(
    mut events: EventReader<AnimationEvent>,
    mut steps: Local<u32>,
    mut animators: Query<(&Animator, &mut Buffer<Playback>)>,
    blobs: &Blobs,
) -> Result<(), PlayError> {
    for event in events.read().filter(|event| matches!(event.what, Happening::Named(name) if name == "Step")) {
        *steps += 1;
        if *steps == 6 {
            let (animator, playbacks) = animators.get_mut(event.animator)?;
            Player::new(animator, playbacks, blobs)?.cross_fade("Idle", 0.4)?;
        }
    }
    Ok(())
}

/// Returns how far he has gone.
fn ramble(library: &Library) -> Outcome<f32> {
    let mut game = Game::new(library, "demos/villagers")?;
    subscene_animation::install(&mut game.world, &mut game.schedule)?;
    game.schedule.add(Group::SIMULATION, stop_when_tired);

    let rambler = game.world.find(game.scene, "Rambler").ok_or("there is no rambler")?;
    Player::of(&mut game.world, rambler)?.layer("Greeting")?.cross_fade("Wave", 0.3)?;
    let start = game.position("Rambler")?;
    game.play(300)?;
    Ok(game.position("Rambler")?.distance(start))
}

fn main() -> Outcome {
    println!("The rambler stopped after {:.1} m", ramble(&subscene_examples::baked()?)?);
    Ok(())
}

#[cfg(test)]
mod sample;

#[test]
fn he_goes_five_steps_and_half_of_a_fade() -> Outcome {
    let distance = ramble(&sample::baked("demos/villagers"))?;
    assert!((distance - (5.0 * 0.7 + 0.2 * 1.4)).abs() < 0.05, "{distance}");
    Ok(())
}
