//! Draws models through Subscene and through Bevy's own glTF loader, and fails unless the pictures agree.
//!
//! Usage: subscene-bevy-checks CORPUS FOLDER [MODEL]. Each model's pictures are saved side by side in the folder, Bevy's first.

mod studio;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use image::imageops::{FilterType, replace, resize};
use image::{Rgb, RgbImage};
use studio::{BACKGROUND, SIDE, Subject, Way, shoot};
use subscene_bevy_checks::Level;

/// Of 255, over the pixels that either picture covers.
const MOST_MEAN: f64 = 3.0;
/// A pixel that differs by more than this in any channel is wrong, and only this share may be.
const WRONG: u8 = 24;
const MOST_WRONG: f64 = 0.01;

const SUBJECTS: [Subject; 4] = [
    Subject {
        name: "ship",
        file: "materials/poly-haven-ship/dutch_ship_medium_1k.gltf",
        pose: None,
        view: Some(([14.0, 12.0, 28.0], [0.0, 9.0, 0.0])),
    },
    Subject {
        name: "knight",
        file: "characters/kaykit/Knight.glb",
        pose: Some(("Running_A", 0.25)),
        view: Some(([2.4, 1.8, 3.0], [0.0, 1.1, 0.0])),
    },
    Subject {
        name: "morphs",
        file: "characters/khronos-samples/MorphStressTest.gltf",
        pose: Some(("TheWave", 0.8)),
        view: Some(([2.0, 2.0, 5.0], [0.0, 0.5, 0.0])),
    },
    Subject { name: "lights", file: "lights.gltf", pose: None, view: None },
];

/// The mean difference, and the share of wrong pixels. Bevy's loader makes no mipmaps, so both are first halved to tame its noise.
fn difference(one: &RgbImage, other: &RgbImage) -> (f64, f64) {
    let [one, other] = [one, other].map(|picture| resize(picture, SIDE / 2, SIDE / 2, FilterType::Triangle));
    let (mut covered, mut total, mut wrong) = (0.0, 0.0, 0.0);
    for (a, b) in one.pixels().zip(other.pixels()).filter(|pair| *pair != (&Rgb(BACKGROUND), &Rgb(BACKGROUND))) {
        let gaps = [0, 1, 2].map(|channel| a[channel].abs_diff(b[channel]));
        covered += 1.0;
        total += gaps.iter().map(|gap| f64::from(*gap)).sum::<f64>() / 3.0;
        wrong += f64::from(gaps.iter().any(|gap| *gap > WRONG));
    }
    assert!(covered > 0.05 * f64::from(SIDE * SIDE / 4), "hardly anything was drawn");
    (total / covered, wrong / covered)
}

fn agree(label: &str, one: &RgbImage, other: &RgbImage) -> bool {
    let (mean, wrong) = difference(one, other);
    println!("{label}: a mean difference of {mean:.2}, and {:.2}% of pixels wrong", 100.0 * wrong);
    mean <= MOST_MEAN && wrong <= MOST_WRONG
}

/// The model, or with a fault that the comparison must notice.
fn objects(subject: &Subject, has_fault: bool) -> String {
    let name = subject.file.rsplit('/').next().unwrap_or_default();
    let late = if has_fault { 0.05 } else { 0.0 };
    let rest = match subject.pose {
        Some((clip, time)) => format!("components: [Animator(clip: {clip:?}, time: {}, speed: 0)]", time + late),
        None if !has_fault => String::new(),
        None if subject.view.is_some() => "scale: 1.02".into(),
        None => "children: [(rotation: (-90, 0, 0), components: [Light(intensity: 0.03)])]".into(),
    };
    format!("(prefab: {name:?}, {rest})")
}

fn check(subject: &Subject, file: &Path, out: &Path) -> bool {
    let level = Level::new(file.parent(), Some("desktop"), &objects(subject, false));
    let ways = [Way::Gltf, Way::Baked, Way::Unpacked, Way::Running];
    let pictures = ways.map(|way| shoot(&level, subject, way));
    let mut sheet = RgbImage::new(4 * SIDE, SIDE);
    for (picture, column) in pictures.iter().zip(0..) {
        replace(&mut sheet, picture, column * i64::from(SIDE), 0);
    }
    sheet.save(out.join(subject.name).with_extension("png")).unwrap();

    let mut is_good = true;
    for (way, picture) in ways.iter().zip(&pictures).skip(1) {
        is_good &= agree(&format!("{}, {way:?}", subject.name), &pictures[0], picture);
    }
    level.save(&objects(subject, true));
    is_good
        & !agree(
            &format!("{}, with a fault on purpose", subject.name),
            &pictures[0],
            &shoot(&level, subject, Way::Baked),
        )
}

fn main() -> ExitCode {
    let [corpus, out] =
        [1, 2].map(|position| PathBuf::from(std::env::args_os().nth(position).expect("a corpus and a folder")));
    std::fs::create_dir_all(&out).unwrap();
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("models");
    let mut is_good = true;
    let only = std::env::args().nth(3);
    for subject in SUBJECTS.iter().filter(|subject| only.as_ref().is_none_or(|only| only == subject.name)) {
        let folder = if subject.view.is_some() { &corpus } else { &own };
        is_good &= check(subject, &folder.join(subject.file), &out);
    }
    if is_good { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
