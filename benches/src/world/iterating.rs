//! Walking queries.

use std::cell::RefCell;
use std::sync::mpsc;
use std::time::Duration;

use bevy_ecs::change_detection::DetectChangesMut;
use rayon::iter::IntoParallelRefMutIterator;
use subscene_runtime::prelude::*;

use super::{BevyComponent, Health, Position, Velocity, Worlds, against_peers, populated, sample, total};
use crate::measure::{Bar, Bench, Row, compared, timed};

#[inline]
fn step((position, velocity): (&mut Position, &Velocity)) {
    position.0 += velocity.0;
}

pub fn iterate(bench: &Bench) -> Row {
    let ((mut us, _), (mut hecs, _), (mut bevy, _)) = populated(bench.entities);
    let mut moving = bevy.query::<(&mut Position, &Velocity)>();
    against_peers(
        0.95,
        101,
        [
            &mut || {
                let (ms, ()) = timed(|| us.query::<(&mut Position, &Velocity)>().unwrap().into_iter().for_each(step));
                sample(ms, total(us.read::<&Position>().unwrap()))
            },
            &mut || {
                let (ms, ()) = timed(|| hecs.query_mut::<(&mut Position, &Velocity)>().into_iter().for_each(step));
                sample(ms, total(hecs.query_mut::<&Position>()))
            },
            &mut || {
                let (ms, ()) = timed(|| {
                    moving
                        .iter_mut(&mut bevy)
                        .for_each(|(mut position, velocity)| step((position.bypass_change_detection(), velocity)))
                });
                sample(ms, total(bevy.query::<&Position>().iter(&bevy)))
            },
        ],
    )
}

/// 1,024 archetypes of ten entities each.
fn fragmented() -> Worlds {
    let mut worlds = populated(10 * 1024);
    let ((us, ours), (hecs, of_hecs), (bevy, of_bevy)) = &mut worlds;
    macro_rules! tag_by_bits {
        ($($bit:literal $tag:ident)*) => {$(
            #[derive(Component, BevyComponent, Clone, Copy)]
            #[repr(C)]
            struct $tag(u32);
            for index in (0..ours.len()).filter(|index| (index / 10) >> $bit & 1 == 1) {
                us.add(ours[index], $tag(0)).unwrap();
                hecs.insert_one(of_hecs[index], $tag(0)).unwrap();
                bevy.entity_mut(of_bevy[index]).insert($tag(0));
            }
        )*};
    }
    tag_by_bits!(0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H 8 I 9 J);
    worlds
}

/// Each side has a query that remembers its archetypes, which for us is a system's.
pub fn iterate_small(_: &Bench) -> Row {
    const PASSES: usize = 100;
    let ((mut us, _), (mut hecs, _), (mut bevy, _)) = fragmented();
    let (report, times) = mpsc::channel();
    let mut schedule = Schedule::new();
    schedule.add(Group::SIMULATION, move |mut moving: Query<(&mut Position, &Velocity)>| {
        let (ms, ()) = timed(|| (0..PASSES).for_each(|_| moving.iter_mut().for_each(step)));
        report.send(ms).unwrap();
    });
    let mut of_hecs = hecs::PreparedQuery::<(&mut Position, &Velocity)>::new();
    let mut of_bevy = bevy.query::<(&mut Position, &Velocity)>();
    let mut row = against_peers(
        0.9,
        51,
        [
            &mut || {
                schedule.update(&mut us, Duration::ZERO).unwrap();
                sample(times.recv().unwrap(), total(us.read::<&Position>().unwrap()))
            },
            &mut || {
                let (ms, ()) = timed(|| (0..PASSES).for_each(|_| of_hecs.query_mut(&mut hecs).for_each(step)));
                sample(ms, total(hecs.query_mut::<&Position>()))
            },
            &mut || {
                let (ms, ()) = timed(|| {
                    for _ in 0..PASSES {
                        let moving = of_bevy.iter_mut(&mut bevy);
                        moving
                            .for_each(|(mut position, velocity)| step((position.bypass_change_detection(), velocity)));
                    }
                });
                sample(ms, total(bevy.query::<&Position>().iter(&bevy)))
            },
        ],
    );
    let (afresh_ms, ()) = timed(|| {
        for _ in 0..PASSES {
            us.query::<(&mut Position, &Velocity)>().unwrap().into_iter().for_each(step);
        }
    });
    row.figures.push(("us_outside_a_system_ms".into(), afresh_ms));
    row
}

pub fn parallel(bench: &Bench) -> Row {
    let spinners = (0..bench.entities).map(|_| (LocalTransform::IDENTITY, Health(0.01)));
    let worlds = [(); 2].map(|()| RefCell::new(World::new()));
    let threads = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let run = |side: usize| {
        let world = &mut *worlds[side].borrow_mut();
        if world.is_empty() {
            world.spawn_batch(spinners.clone()).unwrap();
        }
        let mut query = world.query::<(&mut LocalTransform, &Health)>().unwrap();
        let spin = |(transform, turn): (&mut LocalTransform, &Health)| transform.rotate_y(turn.0);
        let (ms, ()) = timed(|| match side {
            0 => query.iter_mut().for_each(spin),
            _ => threads.install(|| query.par_for_each(|_, item| spin(item))),
        });
        sample(ms, query.iter_mut().map(|(transform, _)| f64::from(transform.rotation.y)).sum())
    };
    // The same on plain vectors shows what this machine's second thread is worth.
    let plain = |parallel: bool| {
        let (mut all, threads): (Vec<_>, _) = (spinners.clone().collect(), &threads);
        let spin = |(transform, turn): &mut (LocalTransform, Health)| transform.rotate_y(turn.0);
        move || {
            let (ms, ()) = timed(|| {
                if parallel {
                    threads.install(|| all.par_iter_mut().for_each(spin))
                } else {
                    all.iter_mut().for_each(spin)
                }
            });
            sample(ms, all.iter().map(|(transform, _)| f64::from(transform.rotation.y)).sum())
        }
    };
    let [one, two, plain_one, plain_two] =
        compared(31, [&mut || run(0), &mut || run(1), &mut plain(false), &mut plain(true)]).map(|sample| sample.ms);
    Row::new(
        one / two,
        Bar::None,
        &[("one_thread_ms", one), ("two_threads_ms", two), ("plain_vector_speed_up", plain_one / plain_two)],
    )
}
