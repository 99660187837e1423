//! The asset stage, on a gallery of large textures.

use std::fs;
use std::path::{Path, PathBuf};

use image::{Rgb, RgbImage};
use rayon::prelude::*;

use crate::baking::cold;
use crate::measure::{Bar, Bench, Row, Sample, compared, in_child};

const SIDE: u32 = 2048;

/// Blotches and grain, so that neither PNG nor BC7 has an easy time.
fn picture(seed: usize) -> RgbImage {
    let random = &mut fastrand::Rng::with_seed(seed as u64);
    let blotches: Vec<[u8; 3]> = (0..1 << 14).map(|_| [(); 3].map(|()| random.u8(..224))).collect();
    RgbImage::from_fn(SIDE, SIDE, |x, y| {
        let grain = random.u8(..32);
        Rgb(blotches[(x / 19 + 128 * (y / 23)) as usize].map(|lane| lane + grain))
    })
}

/// `first_x` is where the first wall stands.
fn write_scene(folder: &Path, count: usize, first_x: usize) {
    let mut objects = String::new();
    for number in 0..count {
        let x = if number == 0 { first_x } else { number };
        objects +=
            &format!("(position: ({x}, 0, 0), components: [MeshRenderer(material: (texture: \"{number}.png\"))]),\n");
    }
    fs::write(folder.join("scenes/main.subscene.ron"), format!("Subscene(objects: [\n{objects}])")).unwrap();
}

fn gallery(bench: &Bench, count: usize) -> PathBuf {
    bench.folder(&format!("gallery{count}"), |folder| {
        let scenes = folder.join("scenes");
        fs::create_dir(&scenes).unwrap();
        fs::write(scenes.join("project.settings.ron"), "Settings(target: Desktop)").unwrap();
        (0..count)
            .into_par_iter()
            .for_each(|number| picture(number).save(scenes.join(format!("{number}.png"))).unwrap());
        write_scene(folder, count, 0);
    })
}

pub fn asset_warm(bench: &Bench) -> Row {
    let folder = gallery(bench, 24);
    let mut moves = 0;
    let mut after_a_move = || {
        moves += 1;
        write_scene(&folder, 24, 100 + moves);
        in_child("bake", &folder, &[])
    };
    let [cold, warm] = compared(3, [&mut || cold(&folder), &mut after_a_move]);
    Row::new(warm.ms / cold.ms, Bar::AtMost(0.02), &[("warm_ms", warm.ms), ("cold_ms", cold.ms)])
}

pub fn asset_threads(bench: &Bench) -> Row {
    let folder = gallery(bench, 24);
    let cold_on = |threads: &str| -> Sample {
        drop(fs::remove_dir_all(folder.join("baked")));
        in_child("bake", &folder, &[("RAYON_NUM_THREADS", threads)])
    };
    let [one, two] = compared(3, [&mut || cold_on("1"), &mut || cold_on("2")]);
    Row::new(one.ms / two.ms, Bar::AtLeast(1.7), &[("one_thread_ms", one.ms), ("two_threads_ms", two.ms)])
}

/// Peaks hardly vary, so each is one sample.
pub fn asset_memory(bench: &Bench) -> Row {
    let [ten, hundred] = [10, 100].map(|count| cold(&gallery(bench, count)).memory_mib);
    assert!(ten > 0.0, "this system does not tell a process its peak memory");
    Row::new(hundred / ten, Bar::AtMost(1.5), &[("ten_mib", ten), ("hundred_mib", hundred)])
}
