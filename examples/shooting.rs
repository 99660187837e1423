//! Bullets that take health from what they hit.
//!
//! ```sh
//! cargo run --release --bin bake -- scenes
//! cargo run --example shooting
//! ```

use subscene_examples::{Bullet, Damage, Game, Gun, Health, Outcome};
use subscene_physics::{Collision, EXPORT, PHYSICS, PhysicsVelocity, Touch};
use subscene_runtime::prelude::*;

fn fire(
    time: Res<Time>,
    guns: Query<(&Gun, &LocalToWorld)>,
    templates: Query<(&Bullet, &LocalTransform), With<Prefab>>,
    mut shots: Local<u32>,
    mut commands: Commands,
) -> Outcome {
    let (gun, muzzle) = guns.single()?;
    if time.elapsed().as_secs_f32() >= *shots as f32 * gun.seconds_between_shots {
        *shots += 1;
        let ((bullet, transform), copy) = (templates.get(gun.bullet)?, commands.instantiate(gun.bullet));
        let velocity = PhysicsVelocity { linear: transform.forward() * bullet.speed, ..Default::default() };
        commands.add(copy, (LocalTransform { position: muzzle.position(), ..*transform }, velocity));
    }
    Ok(())
}

fn hurt(
    mut collisions: EventReader<Collision>,
    bullets: Query<&Damage>,
    mut targets: Query<&mut Health>,
    mut commands: Commands,
) {
    let began = collisions.read().filter(|collision| collision.touch == Touch::Began);
    for (bullet, target) in began.flat_map(|&Collision { entities: [a, b], .. }| [(a, b), (b, a)]) {
        let Ok(damage) = bullets.get(bullet) else { continue };
        commands.destroy(bullet);
        if let Ok(health) = targets.get_mut(target) {
            health.current -= damage.amount;
            if health.current <= 0.0 {
                commands.destroy(target);
            }
        }
    }
}

fn start(library: &Library) -> Outcome<Game> {
    let mut game = Game::new(library, "demos/shooting")?;
    subscene_physics::install(&mut game.world, &mut game.schedule);
    game.schedule.add(Group::SIMULATION, fire).add(PHYSICS, hurt.after(EXPORT));
    Ok(game)
}

/// Of the crate, and of the board behind it.
fn health(game: &Game) -> [Option<f32>; 2] {
    ["Crate", "Board"].map(|path| Some(game.world.get::<Health>(game.world.find(game.scene, path)?).ok()?.current))
}

fn main() -> Outcome {
    let mut game = start(&subscene_examples::baked()?)?;
    for _ in 0..8 {
        game.play(12)?;
        println!("The crate and the board: {:?}", health(&game));
    }
    Ok(())
}

#[cfg(test)]
mod sample;

#[test]
fn two_shots_break_the_crate_and_the_third_reaches_the_board() -> Outcome {
    let mut game = start(&sample::baked("demos/shooting"))?;
    for (frames, expected) in [(11, [Some(25.0), Some(100.0)]), (13, [None, Some(100.0)]), (19, [None, Some(75.0)])] {
        game.play(frames)?;
        assert_eq!(health(&game), expected);
    }
    Ok(())
}
