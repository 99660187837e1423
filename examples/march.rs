//! Cubes march along their buffers of waypoints.
//!
//! ```sh
//! cargo run --release --bin bake -- scenes
//! cargo run --example march
//! ```

use subscene_examples::{Game, March, Outcome, Waypoint};
use subscene_runtime::prelude::*;

/// Three components that are used together, as one query item.
#[derive(Aspect)]
struct Marcher<'a> {
    transform: &'a mut LocalTransform,
    march: &'a mut March,
    route: &'a Buffer<Waypoint>,
}

impl Marcher<'_> {
    fn advance(&mut self, seconds: f32) {
        let Some(goal) = self.route.get(self.march.next as usize) else { return };
        self.transform.look_at(goal.point, Vec3::Y);
        self.transform.position = self.transform.position.move_towards(goal.point, self.march.speed * seconds);
        if self.transform.position.distance(goal.point) < 1e-3 {
            self.march.next = (self.march.next + 1) % self.route.len() as u32;
        }
    }
}

fn march(time: Res<Time>, marchers: Query<Marcher>) {
    marchers.into_iter().for_each(|mut marcher| marcher.advance(time.delta_seconds()));
}

fn start(library: &Library) -> Outcome<Game> {
    let mut game = Game::new(library, "demos/march")?;
    game.schedule.add(Group::SIMULATION, march);
    Ok(game)
}

fn main() -> Outcome {
    let mut game = start(&subscene_examples::baked()?)?;
    for second in 1..=6 {
        game.play(50)?;
        println!(
            "{second} s: the guard is at {:.1}, the runner at {:.1}",
            game.position("Guard")?,
            game.position("Runner")?
        );
    }
    Ok(())
}

#[cfg(test)]
mod sample;

#[test]
fn after_three_seconds_both_are_halfway_along_their_second_leg() -> Outcome {
    let mut game = start(&sample::baked("demos/march"))?;
    game.play(150)?;
    assert!(game.position("Guard")?.abs_diff_eq(Vec3::new(4.0, 0.0, 2.0), 0.01));
    assert!(game.position("Runner")?.abs_diff_eq(Vec3::new(5.0, 0.0, -2.0), 0.01));
    Ok(())
}
