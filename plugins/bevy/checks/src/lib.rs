//! What the pictures and the tests share.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use bevy::prelude::*;
use subscene_runtime::prelude as ours;

/// A scene `main`, baked by the program that `BAKE` names.
pub struct Level {
    folder: tempfile::TempDir,
    target: Option<&'static str>,
}

impl Level {
    /// Its scene may use all that is in the folder `models`.
    pub fn new(models: Option<&Path>, target: Option<&'static str>, objects: &str) -> Self {
        let level = Self { folder: tempfile::tempdir().unwrap(), target };
        std::fs::create_dir(level.scenes()).unwrap();
        if let Some(models) = models {
            copy_models(models, &level.scenes());
        }
        level.save(objects);
        level
    }

    pub fn scenes(&self) -> PathBuf {
        self.folder.path().join("scenes")
    }

    pub fn baked(&self) -> PathBuf {
        self.folder.path().join("baked")
    }

    /// It has both of those, and serves as Bevy's assets folder.
    pub fn assets(&self) -> AssetPlugin {
        let file_path = self.folder.path().to_str().unwrap().into();
        AssetPlugin { file_path, watch_for_changes_override: Some(false), ..default() }
    }

    pub fn save(&self, objects: &str) {
        std::fs::write(self.scenes().join("main.subscene.ron"), format!("Subscene(objects: [{objects}])")).unwrap();
        let mut bake = Command::new(std::env::var_os("BAKE").expect("`BAKE` names the stock `bake`, as in .ci/bevy"));
        bake.arg(self.scenes()).arg("--out").arg(self.baked());
        let output = bake.args(self.target.iter().flat_map(|target| ["--target", target])).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// The scene in a world of Subscene's own, with a schedule that animates it.
    pub fn running(&self) -> (ours::World, ours::Schedule, ours::SceneInstance) {
        let (mut world, mut schedule) = (ours::World::new(), ours::Schedule::new());
        subscene_animation::install(&mut world, &mut schedule).unwrap();
        let scene = world.load(&ours::Library::open(self.baked()).unwrap(), "main").unwrap();
        (world, schedule, scene)
    }
}

fn copy_models(from: &Path, to: &Path) {
    for path in std::fs::read_dir(from).unwrap().map(|entry| entry.unwrap().path()) {
        let copy = to.join(path.file_name().unwrap());
        if path.is_dir() {
            std::fs::create_dir(&copy).unwrap();
            copy_models(&path, &copy);
        } else if path.extension().is_none_or(|extension| extension != "ron") {
            std::fs::copy(path, copy).unwrap();
        }
    }
}

/// Updates until something holds. The limit is only there so that a fault cannot hang a check.
#[track_caller]
pub fn run_until(app: &mut App, mut holds: impl FnMut(&mut World) -> bool) {
    let started = Instant::now();
    app.update();
    while !holds(app.world_mut()) {
        assert!(started.elapsed().as_secs() < 300);
        app.update();
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/bevy.md")]
#[doc = include_str!("../../../../docs/bevy-components.md")]
#[doc = include_str!("../../../../docs/bevy-art.md")]
struct Manual;
