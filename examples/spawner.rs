//! A spawner fills a grid with rotating cubes, which expire.
//!
//! ```sh
//! cargo run --release --bin bake -- scenes
//! cargo run --example spawner
//! ```

use subscene_examples::{Game, Lifetime, Outcome, RotationSpeed, Spawner};
use subscene_runtime::prelude::*;

fn fill_grid(spawners: Query<(Entity, &Spawner, &LocalToWorld)>, mut commands: Commands) {
    for (entity, spawner, origin) in spawners {
        for cell in 0..spawner.columns * spawner.rows {
            let (column, row) = ((cell % spawner.columns) as f32, (cell / spawner.columns) as f32);
            let cube = commands.instantiate(spawner.prefab);
            commands.set(cube, LocalTransform::at(origin.transform_point(Vec3::new(column, 0.0, row))));
            commands.set(cube, Lifetime { seconds: 1.0 + row / 4.0 });
        }
        commands.destroy(entity);
    }
}

fn rotate(time: Res<Time>, mut cubes: Query<(&mut LocalTransform, &RotationSpeed)>) {
    let seconds = time.delta_seconds();
    cubes.par_for_each(|_, (transform, speed)| transform.rotate_y(speed.degrees_per_second.to_radians() * seconds));
}

fn expire(time: Res<Time>, mut mortals: Query<(Entity, &mut Lifetime)>, mut commands: Commands) {
    let writer = commands.parallel();
    mortals.par_for_each(|sort_key, (entity, lifetime)| {
        lifetime.seconds -= time.delta_seconds();
        if lifetime.seconds <= 0.0 {
            writer.record(sort_key, |commands| commands.destroy(entity));
        }
    });
}

fn start(library: &Library) -> Outcome<Game> {
    let mut game = Game::new(library, "demos/spawner")?;
    game.schedule.add(Group::INITIALIZATION, fill_grid.requires::<With<Spawner>>());
    // These two touch different components, so they run side by side.
    game.schedule.add(Group::SIMULATION, rotate).add(Group::SIMULATION, expire);
    Ok(game)
}

fn main() -> Outcome {
    let mut game = start(&subscene_examples::baked()?)?;
    for _ in 0..6 {
        game.play(25)?;
        println!("{} cubes", game.world.read::<&Lifetime>()?.count());
    }
    print!("{}", game.schedule);
    Ok(())
}

#[cfg(test)]
mod sample;

#[test]
fn the_grid_fills_turns_and_expires_row_by_row() -> Outcome {
    let mut game = start(&sample::baked("demos/spawner"))?;
    game.play(25)?;
    let far_corner =
        Mat4::from_rotation_translation(Quat::from_rotation_y(45f32.to_radians()), Vec3::new(9.0, 1.0, 7.0));
    let cubes = game.world.read::<&LocalToWorld>()?;
    assert_eq!((cubes.count(), cubes.iter().filter(|cube| cube.matrix.abs_diff_eq(far_corner, 1e-4)).count()), (80, 1));
    game.play(30)?;
    assert_eq!(game.world.read::<&Lifetime>()?.count(), 70);
    game.play(100)?;
    assert!(game.world.read::<&Lifetime>()?.is_empty());
    Ok(())
}
