//! A tornado that spins bodies, with contacts between dynamic bodies switched off.
//!
//! ```sh
//! cargo run --release --bin bake -- scenes
//! cargo run --example tornado
//! ```

use subscene_examples::{Game, Outcome, Tornado};
use subscene_physics::{BUILD, Body, PHYSICS, Physics, PhysicsBody};
use subscene_runtime::prelude::*;

/// Drags each body towards the speed of the wind, which circles, draws in, and rises near the ground.
fn blow(time: Res<Time>, tornadoes: Query<(&Tornado, &LocalToWorld)>, mut bodies: Query<Body>) {
    for (tornado, eye) in tornadoes {
        for mut body in &mut bodies {
            let offset = body.center() - eye.position();
            let outwards = offset.with_y(0.0).normalize_or(Vec3::X);
            if offset.dot(outwards) < tornado.radius {
                let wind = (Vec3::Y.cross(outwards) - 0.5 * outwards) * tornado.swirl
                    + Vec3::Y * (2.0 * tornado.lift - offset.y);
                body.apply_impulse((wind - body.velocity.linear) * body.mass.mass * 2.0 * time.delta_seconds());
                body.apply_angular_impulse(Vec3::Y * 0.1 * time.delta_seconds());
            }
        }
    }
}

fn start(library: &Library) -> Outcome<Game> {
    let mut game = Game::new(library, "demos/tornado")?;
    subscene_physics::install(&mut game.world, &mut game.schedule);
    game.world
        .resource_mut::<Physics>()?
        .set_pair_filter(|world, pair| !pair.iter().all(|entity| world.has::<PhysicsBody>(*entity)));
    game.schedule.add(PHYSICS, blow.before(BUILD));
    Ok(game)
}

/// How many bodies are off the ground and going round.
fn aloft(game: &mut Game) -> Outcome<usize> {
    let is_aloft = |body: &Body| body.center().y > 2.0 && body.center().cross(body.velocity.linear).y > 0.0;
    Ok(game.world.query::<Body>()?.into_iter().filter(is_aloft).count())
}

fn main() -> Outcome {
    let mut game = start(&subscene_examples::baked()?)?;
    for _ in 0..5 {
        game.play(15)?;
        println!("{} bodies are in the air", aloft(&mut game)?);
    }
    Ok(())
}

#[cfg(test)]
mod sample;

#[test]
fn debris_circles_and_bodies_touch_only_the_ground() -> Outcome {
    let mut game = start(&sample::baked("demos/tornado"))?;
    game.play(100)?;
    assert_eq!(aloft(&mut game)?, 40);
    assert!(game.position("Twin A")?.abs_diff_eq(Vec3::new(30.0, 0.25, 0.0), 0.01));
    assert!(game.position("Twin B")?.abs_diff_eq(Vec3::new(30.1, 0.25, 0.0), 0.01));
    Ok(())
}
