//! What the transform system costs when little has changed.

use std::time::Duration;

use subscene_runtime::prelude::*;

use crate::city::City;
use crate::loading;
use crate::measure::{Bar, Bench, Row, Sample, interleaved, timed};

/// A city that has had its first frame. Each call is a frame in which one parent moves and gains a child.
fn frames(bench: &Bench, name: &str, entities: usize) -> impl FnMut() -> Sample + use<> {
    let mut world = loading::load(&loading::prepare(bench, name, City::mixed(entities, 1)));
    let mut schedule = Schedule::new();
    schedule.update(&mut world, Duration::ZERO).unwrap();
    let parents: Vec<_> = world.read::<&Parent>().unwrap().iter().map(|parent| parent.entity).collect();
    let mut random = fastrand::Rng::with_seed(1);
    move || {
        let root = parents[random.usize(..parents.len())];
        let (ms, child) = timed(|| {
            world.get_mut::<LocalTransform>(root).unwrap().position.x += 1.0;
            let child = world.spawn((LocalTransform::IDENTITY, LocalToWorld::default(), Parent { entity: root }));
            schedule.update(&mut world, Duration::ZERO).unwrap();
            child.unwrap()
        });
        let expected = world.get::<LocalTransform>(root).unwrap().to_matrix();
        assert!(world.get::<LocalToWorld>(child).unwrap().matrix.abs_diff_eq(expected, 1e-3));
        Sample { ms, ..Sample::default() }
    }
}

pub fn transform_one(bench: &Bench) -> Row {
    let mut city = frames(bench, "city", bench.entities);
    let mut hundredth = frames(bench, "village", bench.entities / 100);
    let [city, hundredth] = interleaved(501, [&mut city, &mut hundredth]);
    let figures = [("city_us", city.ms * 1000.0), ("hundredth_us", hundredth.ms * 1000.0)];
    Row::new(city.ms / hundredth.ms, Bar::AtMost(2.0), &figures)
}
