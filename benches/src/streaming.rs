//! What streaming costs the game's own thread, and its memory.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use subscene_runtime::prelude::*;

use crate::city::{self, City};
use crate::loading::{self, images};
use crate::measure::{Bar, Bench, Row, Sample, compared, in_child, interleaved, memory_mib, timed};
use crate::peer_load::{self, Filled};

const BUDGET: Duration = Duration::from_millis(1);

fn read_places(world: &World) -> f64 {
    world.read::<&LocalToWorld>().unwrap().into_iter().map(city::read).sum()
}

/// Counts only the time inside calls; between frames, the game would be doing something else. `part_ms` is all but the unloading.
pub fn child(folder: &Path) -> Sample {
    let mut world = World::new();
    let (mut ms, scene) = timed(|| {
        let scene = world.open_scene(&Library::open(folder.join("baked")).unwrap(), "block0", None).unwrap();
        world.request_scene(scene, 0).map(|()| scene).unwrap()
    });
    while !world.scene_state(scene).is_loaded() {
        std::thread::sleep(Duration::from_millis(4));
        ms += timed(|| world.stream(BUDGET)).0;
    }
    let (reading, result) = timed(|| loading::read_all(&world));
    let (unloading, ()) = timed(|| world.unload(scene).unwrap());
    Sample { ms: ms + reading + unloading, part_ms: ms + reading, result, ..Sample::default() }
}

/// A worker fills the columns, off the clock.
pub fn peer_child(folder: &Path) -> Sample {
    let filled = std::thread::scope(|scope| scope.spawn(|| Filled::from_mapped_file(folder)).join().unwrap());
    let mut world = hecs::World::new();
    let (part_ms, result) = timed(|| {
        filled.spawn(&mut world);
        peer_load::read_all(&mut world)
    });
    let (unloading, ()) = timed(|| world.clear());
    Sample { ms: part_ms + unloading, part_ms, result, ..Sample::default() }
}

/// The worse of the ratios with the unloading and without.
pub fn stream_main(bench: &Bench) -> Row {
    let folder = loading::prepare(bench, "district", City::mixed(bench.entities / 10, 1));
    let [us, hecs] = compared(
        21,
        [&mut || in_child("stream", &folder, &[]), &mut || in_child("hecs-stream", &folder, &[loading::HUGE_PAGES])],
    );
    let figures = [
        ("us_ms", us.part_ms),
        ("hecs_ms", hecs.part_ms),
        ("us_with_unloading_ms", us.ms),
        ("hecs_with_unloading_ms", hecs.ms),
    ];
    Row::new((hecs.ms / us.ms).min(hecs.part_ms / us.part_ms), Bar::AtLeast(1.7), &figures)
}

/// A square world of static props, a metre apart, in cells of a hundred by a hundred.
fn open_world(bench: &Bench, entities: usize) -> PathBuf {
    bench.folder(&format!("world{entities}"), |folder| {
        let (scenes, side) = (folder.join("scenes"), (entities / 10_000).isqrt());
        let side = side + usize::from(side * side * 10_000 < entities);
        let grid = |side: usize, step: usize, fields: &str| -> String {
            (0..side * side)
                .map(|at| format!("(position: ({}, 0, {}), {fields}),\n", at % side * step, at / side * step))
                .collect()
        };
        City::mixed(0, 0).write_sources(&scenes);
        fs::write(
            scenes.join("cell.prefab.ron"),
            format!("Prefab(children: [{}])", grid(100, 1, "components: [Model, Bounds]")),
        )
        .unwrap();
        let cells = grid(side, 100, "static: true, prefab: \"cell.prefab.ron\"");
        fs::write(scenes.join("world.subscene.ron"), format!("Subscene(grid: 100, objects: [{cells}])")).unwrap();
        _ = city::bake(folder);
    })
}

/// Flies along the diagonal, five metres a frame. `ms` is the worst frame's streaming, and `result` the most entities held.
pub fn flight_child(folder: &Path) -> Sample {
    let (before, library, mut world) =
        (memory_mib("RssAnon"), Library::open(folder.join("baked")).unwrap(), World::new());
    let far = library
        .sections("world")
        .unwrap()
        .filter_map(|section| section.bounds)
        .fold(0f32, |far, bounds| far.max(bounds.max.x));
    let (scene, mut worst) = (world.open_scene(&library, "world", None).unwrap(), Sample::default());
    for step in 0..far as u32 / 5 {
        let (ms, _) = timed(|| {
            world.stream_around(scene, &[Vec3::new(5.0, 0.0, 5.0) * step as f32], 200.0, 250.0).unwrap();
            world.stream(BUDGET)
        });
        std::hint::black_box(read_places(&world));
        let memory = worst.memory_mib.max(memory_mib("RssAnon") - before);
        worst =
            Sample { ms: worst.ms.max(ms), result: worst.result.max(world.len() as f64), memory_mib: memory, ..worst };
        std::thread::sleep(Duration::from_millis(4));
    }
    worst
}

/// The ratio is of private memory: a world of ten times the size, with as much loaded at once.
pub fn stream_flight(bench: &Bench) -> Row {
    let [small, large] = [bench.entities, 10 * bench.entities].map(|entities| open_world(bench, entities));
    let [small, large] =
        interleaved(3, [&mut || in_child("flight", &small, &[]), &mut || in_child("flight", &large, &[])]);
    let figures = [
        ("worst_frame_ms", large.ms),
        ("private_mib", large.memory_mib),
        ("small_world_private_mib", small.memory_mib),
        ("most_loaded", large.result),
    ];
    Row::new(large.memory_mib / small.memory_mib, Bar::None, &figures)
}

#[allow(unsafe_code)]
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
fn drop_from_page_cache(file: File) {
    #[cfg(target_os = "linux")]
    {
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(&file);
        // SAFETY: it is only advice, about a file that is open.
        let status = unsafe { libc::posix_fadvise(descriptor, 0, 0, libc::POSIX_FADV_DONTNEED) };
        assert_eq!(status, 0);
    }
}

pub fn read_child(folder: &Path) -> Sample {
    let read = |image| {
        std::io::copy(&mut std::io::BufReader::with_capacity(1 << 20, File::open(image).unwrap()), &mut std::io::sink())
            .unwrap()
    };
    Sample { ms: timed(|| images(folder).map(read).sum::<u64>()).0, ..Sample::default() }
}

/// Load and first frame, beside only reading the same files into a small buffer.
pub fn load_cold(bench: &Bench) -> Row {
    let folder = bench.folder("cold", |folder| City::mixed(bench.entities, 1).bake(folder));
    let cold = |job| {
        images(&folder).for_each(|image| drop_from_page_cache(File::open(image).unwrap()));
        in_child(job, &folder, &[])
    };
    let [us, read] = interleaved(7, [&mut || cold("load"), &mut || cold("read")]);
    Row::new(us.ms / read.ms, Bar::None, &[("us_ms", us.ms), ("plain_read_ms", read.ms)])
}
