//! A real `bake watch`, and a live-linked game with the scene `block0` loaded.

use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use subscene_runtime::prelude::*;

use crate::measure::{Sample, timed};

/// With this set, the benchmark's binary is the stock `bake`.
pub const AS_BAKE: &str = "SUBSCENE_BENCH_AS_BAKE";

/// The game's pause between frames. It is short, so that it adds little to what is measured.
const PAUSE: Duration = Duration::from_micros(300);
/// As between a designer's saves, the watch has time to go idle.
const BETWEEN_SAVES: Duration = Duration::from_millis(400);
/// From starting the watch to the first save.
const BEFORE_FIRST_SAVE: Duration = Duration::from_secs(3);

pub struct Studio {
    watch: Child,
    events: Lines<BufReader<ChildStdout>>,
    pub scenes: PathBuf,
    pub world: World,
    pub scene: SceneInstance,
    library: Library,
}

impl Studio {
    /// `folder` has `scenes`, and `baked`.
    pub fn new(folder: &Path) -> Self {
        let mut library = Library::open(folder.join("baked")).unwrap();
        let mut world = World::new();
        let scene = world.load(&library, "block0").unwrap();
        world.live_link(&mut library).unwrap();

        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["watch", "scenes", "--message-format", "json"]).env(AS_BAKE, "1").current_dir(folder);
        let mut watch = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let events = BufReader::new(watch.stdout.take().unwrap()).lines();
        let mut studio = Self { watch, events, scenes: folder.join("scenes"), world, scene, library };
        studio.wait_for_build();
        std::thread::sleep(BEFORE_FIRST_SAVE);
        studio
    }

    fn wait_for_build(&mut self) {
        let event = self.events.next().expect("the watch has stopped").unwrap();
        assert!(event.contains(r#""finished""#), "{event}");
    }

    /// Saves a file as an editor does, and runs frames until the world is patched. The clock starts before the editor renames
    /// its temporary file. `part_ms` is the time that the game's thread spends in live link, over all those frames.
    pub fn save(&mut self, file: &str, text: &str) -> Sample {
        let temporary = self.scenes.join(".saving");
        fs::write(&temporary, text).unwrap();
        std::thread::sleep(BETWEEN_SAVES);
        let started = Instant::now();
        fs::rename(temporary, self.scenes.join(file)).unwrap();
        while !self.library.has_changed() {
            assert!(self.watch.try_wait().unwrap().is_none(), "the watch has stopped");
            std::thread::sleep(PAUSE);
        }
        let mut part_ms = 0.0;
        loop {
            let (ms, changes) = timed(|| self.world.live_link_in_background(&mut self.library).unwrap());
            part_ms += ms;
            if !changes.scenes.is_empty() {
                break;
            }
            std::thread::sleep(PAUSE);
        }
        let ms = started.elapsed().as_secs_f64() * 1000.0;
        self.wait_for_build();
        // The other scenes may have been published since, and the next save must not take that for its own.
        self.world.live_link(&mut self.library).unwrap();
        Sample { ms, part_ms, ..Sample::default() }
    }

    /// Where an object is along x, if it is there.
    pub fn x_of(&self, path: &str) -> Option<f32> {
        let entity = self.world.find(self.scene, path)?;
        Some(self.world.get::<LocalToWorld>(entity).unwrap().position().x)
    }
}

impl Drop for Studio {
    fn drop(&mut self) {
        let _ = self.watch.kill().and(self.watch.wait());
    }
}
