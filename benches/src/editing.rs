//! Baking again: with nothing changed, and from a save to a patched world under a real `bake watch`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use subscene_runtime::prelude::*;

use crate::baking::{cold, hundred_files, parse};
use crate::city::City;
use crate::loading;
use crate::measure::{Bar, Bench, Row, Sample, compared, in_child, interleaved, timed};

/// With this set, the benchmark's binary is the stock `bake`.
pub const AS_BAKE: &str = "SUBSCENE_BENCH_AS_BAKE";

pub fn bake_noop(bench: &Bench) -> Row {
    let folder = hundred_files(bench);
    let [cold, again] =
        compared(3, [&mut || cold(&folder), &mut || in_child("bake", &folder, &[])]).map(|sample| sample.ms);
    Row::new(again / cold, Bar::AtMost(0.02), &[("unchanged_ms", again), ("cold_ms", cold)])
}

/// A watch, and a game with the scene `block0` loaded.
struct Studio {
    watch: Child,
    file: PathBuf,
    /// The file's text before and after the position of the object that is moved, and that object's name.
    text: (String, String, String),
    world: World,
    library: Library,
    x: f32,
}

impl Studio {
    fn new(bench: &Bench, name: &str, city: City) -> Self {
        let folder = bench.folder(name, |folder| city.bake(folder));
        let mut command = Command::new(std::env::current_exe().unwrap());
        let watch = command
            .args(["watch", "scenes"])
            .env(AS_BAKE, "1")
            .current_dir(&folder)
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let text = city.scene(0);
        let (before, rest) = text.split_at(text.len() / 2 + text[text.len() / 2..].find("\n    (name: \"").unwrap());
        let (object, rest) = rest.split_once("position: (").unwrap();
        let text = (
            format!("{before}{object}position: ("),
            rest[rest.find(',').unwrap()..].into(),
            object.split('"').nth(1).unwrap().into(),
        );
        let (world, library) = (loading::load(&folder), Library::open(folder.join("baked")).unwrap());
        Self { watch, file: folder.join("scenes/block0.subscene.ron"), text, world, library, x: 0.0 }
    }

    /// Moves one object. The clock starts once the editor has written its temporary file, and renames that.
    fn save(&mut self) -> Sample {
        self.x += 1.0;
        let (temporary, (before, after, name)) = (self.file.with_file_name(".saving"), &self.text);
        fs::write(&temporary, format!("{before}{}{after}", self.x)).unwrap();
        // As between a designer's saves, the watch goes idle.
        std::thread::sleep(Duration::from_millis(600));
        let (ms, (part_ms, changes)) = timed(|| {
            fs::rename(temporary, &self.file).unwrap();
            while !self.library.has_changed() {
                assert!(self.watch.try_wait().unwrap().is_none(), "the watch has stopped");
                std::thread::sleep(Duration::from_micros(300));
            }
            timed(|| self.world.live_link(&mut self.library).unwrap())
        });
        let moved = self.world.find(changes.scenes[0], name).unwrap();
        assert_eq!(self.world.get::<LocalToWorld>(moved).unwrap().position().x, self.x);
        assert!(changes.edited.iter().any(|edit| edit.entity() == moved));
        Sample { ms, part_ms, ..Sample::default() }
    }
}

impl Drop for Studio {
    fn drop(&mut self) {
        let _ = self.watch.kill().and(self.watch.wait());
    }
}

pub fn edit_growth(bench: &Bench) -> Row {
    let [mut ten, mut hundred] = [10, 100]
        .map(|files| Studio::new(bench, &format!("edit{files}"), City::mixed(bench.entities / 100 * files, files)));
    let first = [ten.save(), hundred.save()][1];
    let [ten, hundred] = interleaved(11, [&mut || ten.save(), &mut || hundred.save()]);
    let figures = [
        ("ten_files_ms", ten.ms),
        ("hundred_files_ms", hundred.ms),
        ("patch_alone_ms", hundred.part_ms),
        ("first_save_ms", first.ms),
    ];
    Row::new(hundred.ms / ten.ms, Bar::AtMost(1.5), &figures)
}

pub fn edit_large(bench: &Bench) -> Row {
    let mut studio = Studio::new(bench, "edit-large", City::mixed(bench.entities / 10, 1));
    let (first, file) = (studio.save(), studio.file.clone());
    let bare = |file: &Path| Sample { ms: timed(|| parse(file)).0, ..Sample::default() };
    let [us, ron] = interleaved(9, [&mut || studio.save(), &mut || bare(&file)]);
    Row::new(
        us.ms / ron.ms,
        Bar::AtMost(0.5),
        &[("us_ms", us.ms), ("ron_ms", ron.ms), ("patch_alone_ms", us.part_ms), ("first_save_ms", first.ms)],
    )
}
