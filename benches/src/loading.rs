//! Loading the city, in a fresh process with a warm page cache.

use std::path::Path;

use subscene_runtime::prelude::*;

use crate::city::{self, City, Speed};
use crate::measure::{Bar, Bench, Row, Sample, compared, in_child, interleaved, memory_mib, timed};
use crate::peer_load;

pub fn load(folder: &Path) -> World {
    let mut world = World::new();
    world.load(&Library::open(folder.join("baked")).unwrap(), "block0").unwrap();
    world
}

pub fn child(folder: &Path) -> Sample {
    let before = memory_mib("RssAnon");
    let (part_ms, mut world) = timed(|| load(folder));
    let memory_mib = memory_mib("RssAnon") - before;
    let (frame_ms, sum) = timed(|| {
        let sum: f64 = world.read::<&LocalToWorld>().unwrap().into_iter().map(city::read).sum();
        let moving = world.query::<(&mut LocalTransform, &Speed, &mut LocalToWorld)>().unwrap();
        moving.into_iter().for_each(|(transform, speed, placed)| city::step(transform, speed, placed));
        sum
    });
    let moved: f64 =
        world.read::<&LocalTransform>().unwrap().into_iter().map(|transform| f64::from(transform.position.x)).sum();
    Sample { ms: part_ms + frame_ms, part_ms, memory_mib, result: sum + moved }
}

/// The city baked for us, and written out as columns for hecs.
pub fn prepare(bench: &Bench, name: &str, city: City) -> std::path::PathBuf {
    bench.folder(name, |folder| {
        city.bake(folder);
        peer_load::write_columns(&load(folder), folder);
    })
}

/// Us, hecs, us without huge pages, and hecs with them.
fn four_ways(folder: &Path) -> [Sample; 4] {
    compared(
        11,
        [
            &mut || in_child("load", folder, &[]),
            &mut || in_child("hecs-load", folder, &[]),
            &mut || in_child("load-small-pages", folder, &[]),
            &mut || in_child("hecs-load", folder, &[("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")]),
        ],
    )
}

fn row([us, hecs, small, huge]: [f64; 4], bar: f64, more: &[(&str, f64)]) -> Row {
    let figures =
        [("us_ms", us), ("hecs_ms", hecs), ("us_without_huge_pages_ms", small), ("hecs_with_huge_pages_ms", huge)];
    Row::new(hecs / us, Bar::AtLeast(bar), &[&figures, more].concat())
}

pub fn load_city(bench: &Bench) -> Row {
    let samples = four_ways(&prepare(bench, "city", City::mixed(bench.entities, 1)));
    row(samples.map(|sample| sample.ms), 5.0, &[("us_load_alone_ms", samples[0].part_ms)])
}

pub fn load_static(bench: &Bench) -> Row {
    let samples = four_ways(&prepare(bench, "static", City::all_static(bench.entities)));
    row(samples.map(|sample| sample.part_ms), 100.0, &[("us_private_mib", samples[0].memory_mib)])
}

/// Loads the city, and runs a frame of a schedule with the transform system and one that moves things.
pub fn update_child(folder: &Path) -> Sample {
    fn drive(moving: Query<(&mut LocalTransform, &Speed)>) {
        moving.into_iter().for_each(|(transform, speed)| transform.position.x += speed.value / 60.0);
    }
    let (part_ms, mut world) = timed(|| load(folder));
    let (frame_ms, ()) =
        timed(|| Schedule::new().add(Group::SIMULATION, drive).update(&mut world, Default::default()).unwrap());
    Sample { ms: part_ms + frame_ms, part_ms, ..Sample::default() }
}

/// hecs has no transform system, so it only loads.
pub fn load_update(bench: &Bench) -> Row {
    let folder = prepare(bench, "city", City::mixed(bench.entities, 1));
    let [us, hecs] =
        interleaved(11, [&mut || in_child("load-update", &folder, &[]), &mut || in_child("hecs-load", &folder, &[])]);
    Row::new(
        hecs.part_ms / us.ms,
        Bar::None,
        &[("us_ms", us.ms), ("us_load_alone_ms", us.part_ms), ("hecs_load_alone_ms", hecs.part_ms)],
    )
}
