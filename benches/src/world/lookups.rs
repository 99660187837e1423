//! Finding the loaded city's entities in random order.

use subscene_runtime::prelude::*;

use super::{BevyWorld, Health, Placed, Pose, Velocity, Worlds, against_peers, sample};
use crate::city;
use crate::loading;
use crate::measure::{Bench, Row, Sample, timed};

/// The city, and its matrices in the same three archetypes for the peers. The handles are shuffled alike.
fn cities(bench: &Bench) -> Worlds {
    let us = loading::load(&loading::mixed_city(bench));
    let mut hecs = hecs::World::new();
    let mut bevy = BevyWorld::new();
    let mut all = Vec::new();
    for (entity, placed) in us.read::<(Entity, &LocalToWorld)>().unwrap() {
        let placed = Placed(placed.matrix);
        all.push(if us.has::<Parent>(entity) {
            (entity, hecs.spawn((placed, Pose([0.0; 8]))), bevy.spawn((placed, Pose([0.0; 8]))).id())
        } else if us.has::<LocalTransform>(entity) {
            (entity, hecs.spawn((placed, Health(1.0))), bevy.spawn((placed, Health(1.0))).id())
        } else {
            (entity, hecs.spawn((placed,)), bevy.spawn(placed).id())
        });
    }
    fastrand::Rng::with_seed(1).shuffle(&mut all);
    let (ours, of_hecs, of_bevy) = all.into_iter().collect();
    ((us, ours), (hecs, of_hecs), (bevy, of_bevy))
}

fn sum<E: Copy>(handles: &[E], matrix: impl Fn(E) -> Mat4) -> Sample {
    let (ms, sum) = timed(|| handles.iter().map(|handle| city::read(&LocalToWorld { matrix: matrix(*handle) })).sum());
    sample(ms, sum)
}

/// By `Lookup`, and by `Query::get`.
fn compare(bar: f64, ((us, ours), (mut hecs, of_hecs), (mut bevy, of_bevy)): Worlds) -> [(&'static str, Row); 2] {
    let query = us.read::<&LocalToWorld>().unwrap();
    let lookup = query.lookup();
    let hecs_view = hecs.view_mut::<&Placed>();
    let mut state = bevy.query::<&Placed>();
    let bevy_query = state.query(&bevy);
    let measure = |ours: &mut dyn FnMut() -> Sample| {
        against_peers(
            bar,
            21,
            [ours, &mut || sum(&of_hecs, |entity| hecs_view.get(entity).unwrap().0), &mut || {
                sum(&of_bevy, |entity| bevy_query.get(entity).unwrap().0)
            }],
        )
    };
    [
        ("lookup", measure(&mut || sum(&ours, |entity| lookup.get(entity).unwrap().matrix))),
        ("get", measure(&mut || sum(&ours, |entity| query.get(entity).unwrap().matrix))),
    ]
}

/// The ratio is that of `Lookup`.
pub fn lookup(bench: &Bench) -> Row {
    let cases = compare(0.8, cities(bench));
    Row { ratio: cases[0].1.ratio, ..Row::worst(cases) }
}

/// One in a hundred, scattered over every chunk, has gained a component.
pub fn lookup_churned(bench: &Bench) -> Row {
    let mut worlds = cities(bench);
    let ((us, ours), (hecs, of_hecs), (bevy, of_bevy)) = &mut worlds;
    for index in (0..ours.len()).step_by(100) {
        us.add(ours[index], Velocity(Vec3::X)).unwrap();
        hecs.insert_one(of_hecs[index], Velocity(Vec3::X)).unwrap();
        bevy.entity_mut(of_bevy[index]).insert(Velocity(Vec3::X));
    }
    Row::worst(compare(0.9, worlds))
}
