//! Making entities from values.

use bevy_ecs::system::Commands as BevyCommands;
use bevy_ecs::world::CommandQueue;
use subscene_runtime::prelude::*;

use super::{Health, Position, Velocity, against_peers, empty, movers, populated, sample, total};
use crate::measure::{Bench, Row, timed};

fn spawn_columns(world: &mut hecs::World, count: usize) {
    let mut types = hecs::ColumnBatchType::new();
    types.add_bundle::<(Position, Velocity, Health)>();
    let batch = types.into_batch(count as u32);
    {
        let mut positions = batch.writer::<Position>().unwrap();
        let mut velocities = batch.writer::<Velocity>().unwrap();
        let mut healths = batch.writer::<Health>().unwrap();
        movers(count).for_each(|(position, ..)| _ = positions.push(position));
        movers(count).for_each(|(_, velocity, _)| _ = velocities.push(velocity));
        movers(count).for_each(|(.., health)| _ = healths.push(health));
    }
    world.spawn_column_batch(batch.build().unwrap());
}

/// Into a world that has held as many before, and into a new one. The ratio is the worse.
pub fn spawn(bench: &Bench) -> Row {
    let count = bench.entities;
    let measure = |is_new: bool| {
        let ((mut us, _), (mut hecs, _), (mut bevy, _)) = populated(count);
        against_peers(
            1.0,
            21,
            [
                &mut || {
                    if is_new {
                        us = World::new()
                    } else {
                        us.destroy_all::<()>().unwrap()
                    }
                    let (ms, _) = timed(|| us.spawn_batch(movers(count)).unwrap());
                    sample(ms, total(us.read::<&Position>().unwrap()))
                },
                &mut || {
                    if is_new {
                        hecs = hecs::World::new()
                    } else {
                        hecs.clear()
                    }
                    let (ms, ()) = timed(|| spawn_columns(&mut hecs, count));
                    sample(ms, total(hecs.query_mut::<&Position>()))
                },
                &mut || {
                    if is_new {
                        bevy = Default::default()
                    } else {
                        empty::<Position>(&mut bevy)
                    }
                    let (ms, ()) = timed(|| drop(bevy.spawn_batch(movers(count))));
                    sample(ms, total(bevy.query::<&Position>().iter(&bevy)))
                },
            ],
        )
    };
    Row::worst([("used_world", measure(false)), ("new_world", measure(true))])
}

/// Recording and playing, with buffers that have been used before.
pub fn commands(bench: &Bench) -> Row {
    let count = bench.entities / 10;
    let ((mut us, _), (mut hecs, _), (mut bevy, _)) = populated(count);
    let mut ours = CommandBuffer::new();
    let mut of_hecs = hecs::CommandBuffer::new();
    let mut of_bevy = CommandQueue::default();
    against_peers(
        1.0,
        31,
        [
            &mut || {
                us.destroy_all::<()>().unwrap();
                let (ms, ()) = timed(|| {
                    movers(count).for_each(|mover| _ = ours.spawn(mover));
                    ours.play(&mut us).unwrap();
                });
                sample(ms, total(us.read::<&Position>().unwrap()))
            },
            &mut || {
                hecs.clear();
                let (ms, ()) = timed(|| {
                    movers(count).for_each(|mover| of_hecs.spawn(mover));
                    of_hecs.run_on(&mut hecs);
                });
                sample(ms, total(hecs.query_mut::<&Position>()))
            },
            &mut || {
                empty::<Position>(&mut bevy);
                let (ms, ()) = timed(|| {
                    let mut commands = BevyCommands::new(&mut of_bevy, &bevy);
                    movers(count).for_each(|mover| _ = commands.spawn(mover));
                    of_bevy.apply(&mut bevy);
                });
                sample(ms, total(bevy.query::<&Position>().iter(&bevy)))
            },
        ],
    )
}
