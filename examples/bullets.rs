//! A bullet pool built on `Disabled`: after the first frame, nothing is created or destroyed.
//!
//! ```sh
//! cargo run --release --bin bake -- scenes
//! cargo run --example bullets
//! ```

use subscene_examples::{Bullet, Game, Gun, Lifetime, Outcome};
use subscene_runtime::prelude::*;

#[derive(Default)]
struct ShotsFired(u32);

fn fill_pool(world: &mut World) -> Outcome {
    let gun = *world.read::<&Gun>()?.single()?;
    world.instantiate_batch(gun.bullet, gun.pool as usize)?;
    world.insert_resource(ShotsFired::default());
    Ok(())
}

/// Mentioning `Disabled` is what lets a query see inactive entities.
fn fire(
    time: Res<Time>,
    guns: Query<(&Gun, &LocalToWorld)>,
    pool: Query<Entity, (With<Bullet>, With<Disabled>)>,
    mut shots: ResMut<ShotsFired>,
    mut commands: Commands,
) -> Outcome {
    let (gun, muzzle) = guns.single()?;
    let is_due = time.elapsed().as_secs_f32() >= shots.0 as f32 * gun.seconds_between_shots;
    if let Some(bullet) = pool.iter().next().filter(|_| is_due) {
        shots.0 += 1;
        commands.add(bullet, (LocalTransform::at(muzzle.position()), Lifetime { seconds: 0.5 }));
        // The bullet's trail is in its linked group, so it wakes too.
        commands.set_active(bullet, true);
    }
    Ok(())
}

fn fly(time: Res<Time>, bullets: Query<(Entity, &Bullet, &mut LocalTransform, &mut Lifetime)>, mut commands: Commands) {
    for (entity, bullet, transform, lifetime) in bullets {
        transform.position += transform.forward() * bullet.speed * time.delta_seconds();
        lifetime.seconds -= time.delta_seconds();
        if lifetime.seconds <= 0.0 {
            commands.set_active(entity, false);
        }
    }
}

fn start(library: &Library) -> Outcome<Game> {
    let mut game = Game::new(library, "demos/bullets")?;
    game.schedule.add(Group::STARTUP, fill_pool).add(Group::SIMULATION, fire).add(Group::SIMULATION, fly);
    Ok(game)
}

fn main() -> Outcome {
    let mut game = start(&subscene_examples::baked()?)?;
    game.play(250)?;
    println!("{} shots fired\n{:?}", game.world.resource::<ShotsFired>()?.0, game.world);
    Ok(())
}

#[cfg(test)]
mod sample;

#[test]
fn fifty_shots_take_no_new_entity() -> Outcome {
    let mut game = start(&sample::baked("demos/bullets"))?;
    let handles = |game: &Game| game.world.entities().collect::<std::collections::BTreeSet<_>>();
    game.play(1)?;
    let pool = handles(&game);
    game.play(247)?;
    assert_eq!((game.world.resource::<ShotsFired>()?.0, handles(&game)), (50, pool));
    assert_eq!([game.world.read::<&Bullet>()?.count(), game.world.read::<&Parent>()?.count()], [5, 5]);
    Ok(())
}
