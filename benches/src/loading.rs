//! Loading the city and running its first frame, in a fresh process with a warm page cache.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use subscene_runtime::prelude::*;

use crate::city::{self, Bounds, City, Model, Speed};
use crate::measure::{Bar, Bench, Row, Sample, compared, in_child, interleaved, map, memory_mib, timed};
use crate::peer_load;

const ROUNDS: usize = 11;
pub const ONE_THREAD: (&str, &str) = ("RAYON_NUM_THREADS", "1");
pub const TWO_THREADS: (&str, &str) = ("RAYON_NUM_THREADS", "2");
/// We ask for huge pages. This has the C library do the same for a peer.
pub const HUGE_PAGES: (&str, &str) = ("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1");

pub fn load(folder: &Path) -> World {
    load_from(Library::open(folder.join("baked")).unwrap())
}

fn load_from(library: Library) -> World {
    let mut world = World::new();
    world.load(&library, "block0").unwrap();
    world
}

/// The city baked for us, and written out as columns for hecs.
pub fn prepare(bench: &Bench, name: &str, city: City) -> PathBuf {
    bench.folder(name, |folder| {
        city.bake(folder);
        peer_load::write_columns(&load(folder), folder);
    })
}

pub fn mixed_city(bench: &Bench) -> PathBuf {
    prepare(bench, "city", City::mixed(bench.entities, 1))
}

pub fn images(folder: &Path) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder.join("baked/images")).unwrap().map(|entry| entry.unwrap().path())
}

/// Reads every component of every entity.
pub fn read_all(world: &World) -> f64 {
    let drawn = world.read::<(&LocalToWorld, &Model, &Bounds)>().unwrap();
    let moving = world.read::<(&LocalTransform, &Speed)>().unwrap();
    let children = world.read::<&Parent>().unwrap();
    drawn.into_iter().map(city::read_drawn).sum::<f64>()
        + moving.into_iter().map(city::read_moving).sum::<f64>()
        + children.into_iter().map(|parent| f64::from(!parent.entity.is_null())).sum::<f64>()
}

/// Moves all that can move, runs the transform system, and reads everything.
fn first_frame(world: &mut World) -> f64 {
    fn drive(moving: Query<(&mut LocalTransform, &Speed)>) {
        moving.into_iter().for_each(city::drive);
    }
    Schedule::new().add(Group::SIMULATION, drive).update(world, Duration::ZERO).unwrap();
    read_all(world)
}

fn measure(load: impl FnOnce() -> World, frame: fn(&mut World) -> f64) -> Sample {
    let before = memory_mib("RssAnon");
    let (part_ms, mut world) = timed(load);
    let (frame_ms, result) = timed(|| frame(&mut world));
    Sample { ms: part_ms + frame_ms, part_ms, memory_mib: memory_mib("RssAnon") - before, result }
}

pub fn frame_child(folder: &Path) -> Sample {
    measure(|| load(folder), first_frame)
}

pub fn pack_child(pack: &Path) -> Sample {
    measure(|| load_from(Library::open(pack).unwrap()), first_frame)
}

pub fn reading_child(folder: &Path) -> Sample {
    measure(|| load(folder), |world| read_all(world))
}

pub fn bytes_child(folder: &Path) -> Sample {
    let baked = folder.join("baked");
    let storage = move |path: &str| fs::read(baked.join(path));
    measure(|| load_from(Library::from_storage(storage).unwrap()), first_frame)
}

pub fn files_child(folder: &Path) -> Sample {
    let (ms, _files) = timed(|| images(folder).map(|image| fs::read(image).unwrap()).collect::<Vec<_>>());
    Sample { ms, ..Sample::default() }
}

/// Maps the images, and reads a byte of each cache line.
pub fn floor_child(folder: &Path) -> Sample {
    let (ms, _maps) = timed(|| {
        let maps: Vec<_> = images(folder).map(|image| map(&File::open(image).unwrap())).collect();
        let mut sum = 0;
        for map in &maps {
            sum += map.iter().step_by(64).map(|byte| u64::from(*byte)).sum::<u64>();
        }
        (maps, sum)
    });
    Sample { ms, ..Sample::default() }
}

/// hecs has huge pages, and as many threads as we do. The ratio is the worse of one thread and two.
fn against_hecs(folder: &Path, bar: f64) -> Row {
    let [us_one, hecs_one, us_two, hecs_two, us_small, hecs_small] = compared(
        ROUNDS,
        [
            &mut || in_child("load", folder, &[ONE_THREAD]),
            &mut || in_child("hecs-load", folder, &[ONE_THREAD, HUGE_PAGES]),
            &mut || in_child("load", folder, &[TWO_THREADS]),
            &mut || in_child("hecs-load", folder, &[TWO_THREADS, HUGE_PAGES]),
            &mut || in_child("load-small-pages", folder, &[TWO_THREADS]),
            &mut || in_child("hecs-load", folder, &[TWO_THREADS]),
        ],
    );
    let figures = [
        ("us_one_thread_ms", us_one.ms),
        ("hecs_one_thread_ms", hecs_one.ms),
        ("us_two_threads_ms", us_two.ms),
        ("hecs_two_threads_ms", hecs_two.ms),
        ("us_without_huge_pages_ms", us_small.ms),
        ("hecs_without_huge_pages_ms", hecs_small.ms),
        ("us_load_alone_ms", us_one.part_ms),
        ("hecs_load_alone_ms", hecs_one.part_ms),
        ("us_private_mib", us_one.memory_mib),
    ];
    Row::new((hecs_one.ms / us_one.ms).min(hecs_two.ms / us_two.ms), Bar::AtLeast(bar), &figures)
}

pub fn load_frame(bench: &Bench) -> Row {
    against_hecs(&mixed_city(bench), 2.2)
}

pub fn load_static_frame(bench: &Bench) -> Row {
    against_hecs(&prepare(bench, "static", City::all_static(bench.entities)), 3.5)
}

pub fn load_floor(bench: &Bench) -> Row {
    let folder = mixed_city(bench);
    let [us, floor] = interleaved(
        ROUNDS,
        [&mut || in_child("load-and-read", &folder, &[ONE_THREAD]), &mut || in_child("floor", &folder, &[])],
    );
    let figures = [("us_ms", us.ms), ("us_load_alone_ms", us.part_ms), ("floor_ms", floor.ms)];
    Row::new(us.ms / floor.ms, Bar::AtMost(1.6), &figures)
}

/// Where files cannot be mapped, both sides are handed them as bytes, and reading those is on the clock.
pub fn load_bytes(bench: &Bench) -> Row {
    let folder = mixed_city(bench);
    let [us, hecs, hecs_mapped] = compared(
        ROUNDS,
        [
            &mut || in_child("load-bytes", &folder, &[ONE_THREAD]),
            &mut || in_child("hecs-load-bytes", &folder, &[ONE_THREAD]),
            &mut || in_child("hecs-load", &folder, &[ONE_THREAD]),
        ],
    );
    let [reading] = interleaved(ROUNDS, [&mut || in_child("read-files", &folder, &[])]);
    let figures = [
        ("us_ms", us.ms),
        ("reading_the_files_alone_ms", reading.ms),
        ("hecs_ms", hecs.ms),
        ("hecs_from_a_mapped_file_ms", hecs_mapped.ms),
    ];
    Row::new(hecs.ms / us.ms, Bar::AtLeast(1.8), &figures)
}
