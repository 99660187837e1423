//! What the tests share: baking from strings, a scratch project with the `bake` binary, and the sample's types.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use subscene_baking::Project;
use subscene_runtime::prelude::*;
use subscene_runtime::reflect::Value;
use subscene_runtime::scene::{Changes, LoadError};

pub const DECLARATIONS: &str = r#"Components({
    "Spin": (usage: [Dynamic], fields: { "speed": F32 }),
    "Health": (fields: { "current": F32, "max": F32 }, defaults: (current: 100, max: 100)),
    "Follow": (fields: { "target": Entity }),
    "Shield": (enableable: true),
    "Waypoint": (kind: Buffer, capacity: 2, fields: { "point": Vec3, "look_at": Entity }),
    "Team": (kind: Shared, fields: { "id": U8 }),
    "Region": (kind: Chunk, fields: { "id": U32 }),
    "Armor": (is: Enum(["None", "Light", "Heavy"])),
    "Door": (fields: { "open": Bool, "armor": Named("Armor"), "key": U64 }),
    "Tower": (fields: { "stats": Blob(Struct({ "title": String, "costs": List(F32) })) }),
})"#;

macro_rules! components {
    ($($(#[$attribute:meta])* $name:ident { $($field:ident: $ty:ty),* })*) => {$(
        #[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C)]
        $(#[$attribute])*
        pub struct $name { $(pub $field: $ty),* }
    )*};
}
pub(crate) use components;

components! {
    Spin { speed: f32 }
    Health { current: f32, max: f32 }
    Follow { target: Entity }
    #[component(enableable)] Shield {}
    #[component(buffer = 2)] Waypoint { point: Vec3, look_at: Entity }
    #[component(shared)] Team { id: u8 }
    #[component(chunk)] Region { id: u32 }
    Tower { stats: BlobRef<Stats> }
}

#[derive(Blob)]
pub struct Stats {
    pub title: String,
    pub costs: Vec<f32>,
}

pub fn scene(objects: &str) -> String {
    format!("Subscene(objects: [{objects}])")
}

/// A project with the common declarations, the scene `main` of these objects, and these other files.
pub fn project(objects: &str, files: &[(&str, &str)]) -> Project {
    let scene = scene(objects);
    let own = [("game.components.ron", DECLARATIONS), ("main.subscene.ron", &*scene)];
    Project::in_memory(own.iter().chain(files).copied())
}

/// The same, with the plugins of the stock `bake`.
pub fn stock(objects: &str, files: &[(&str, &str)]) -> Project {
    project(objects, files).plugins(bake_cli::bundled_plugins())
}

#[track_caller]
pub fn assert_near(actual: impl Into<Vec3>, expected: impl Into<Vec3>, tolerance: f32) {
    let (actual, expected) = (actual.into(), expected.into());
    assert!(actual.abs_diff_eq(expected, tolerance), "{actual} is not {expected}");
}

/// A world with one scene in it.
pub struct Loaded {
    pub world: World,
    pub scene: SceneInstance,
}

pub fn load(objects: &str, files: &[(&str, &str)]) -> Loaded {
    Loaded::from(&project(objects, files))
}

impl From<&Project> for Loaded {
    fn from(project: &Project) -> Self {
        Self::new(&project.to_library().unwrap_or_else(|error| panic!("{error}")), "main")
    }
}

impl Loaded {
    pub fn new(library: &Library, name: &str) -> Self {
        let mut world = World::new();
        let scene = world.load(library, name).unwrap();
        world.check_consistency().unwrap();
        Self { world, scene }
    }

    #[track_caller]
    pub fn at(&self, path: &str) -> Entity {
        self.world.find(self.scene, path).unwrap_or_else(|| panic!("there is no `{path}`"))
    }

    #[track_caller]
    pub fn get<T: Component>(&self, path: &str) -> &T {
        self.world.get(self.at(path)).unwrap()
    }

    /// The paths of what a view draws.
    pub fn seen(&self, view: &subscene_render::View) -> Vec<String> {
        let mut paths = BTreeSet::new();
        for batch in subscene_render::cull(&self.world, view).unwrap() {
            paths
                .extend(batch.instances.iter().map(|each| self.world.path_of(each.entity).unwrap_or("spawned".into())));
        }
        paths.into_iter().collect()
    }

    pub fn state(&self) -> State {
        state(&self.world, self.scene)
    }
}

/// By path, each component's value, with references as paths.
pub type State = BTreeMap<String, Vec<String>>;

pub fn state(world: &World, scene: SceneInstance) -> State {
    fn spell(world: &World, value: Value) -> Value {
        match value {
            Value::Entity(entity) if !entity.is_null() => Value::String(world.path_of(entity).unwrap_or("?".into())),
            Value::Blob(bits) if bits != 0 => Value::of_blob(world.blobs(), bits).expect("the blob is held"),
            Value::Variant(name, fields) => {
                Value::Variant(name, fields.into_iter().map(|(name, value)| (name, spell(world, value))).collect())
            }
            Value::List(values) => Value::List(values.into_iter().map(|value| spell(world, value)).collect()),
            Value::Struct(fields) => {
                Value::Struct(fields.into_iter().map(|(name, value)| (name, spell(world, value))).collect())
            }
            other => other,
        }
    }
    let describe = |entity| {
        let components = world.components(entity).unwrap().filter_map(|view| {
            let (layout, off) = (view.layout()?, if view.is_enabled() { "" } else { " off" });
            Some(format!("{}{}{off}", layout.short_name(), spell(world, Value::of_component(layout, &view.to_bytes()))))
        });
        (world.path_of(entity).unwrap(), components.collect())
    };
    world.entities().filter(|entity| world.scene_of(*entity) == Some(scene)).map(describe).collect()
}

/// Every diagnostic of a check, as it is shown on Unix.
pub fn diagnostics(project: &Project) -> String {
    diagnostics_of(&project.check().unwrap())
}

pub fn diagnostics_of(report: &subscene_baking::Report) -> String {
    let mut shown = String::new();
    for mut diagnostic in report.diagnostics.clone() {
        for place in diagnostic.notes.iter_mut().map(|note| &mut note.place).chain([&mut diagnostic.place]) {
            place.file = place.file.replace(std::path::MAIN_SEPARATOR, "/");
        }
        shown += &format!("{diagnostic}\n");
    }
    shown
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A temporary folder, with `scenes` and `baked` in it.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    /// With the common declarations.
    pub fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        scratch.write("game.components.ron", DECLARATIONS);
        scratch
    }

    pub fn with_scene(objects: &str) -> Self {
        let scratch = Self::new();
        scratch.write("main.subscene.ron", scene(objects));
        scratch
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    /// Writes a file under `scenes`.
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let path = self.path("scenes").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn project(&self) -> Project {
        Project::new(self.path("scenes")).plugins(bake_cli::bundled_plugins())
    }

    /// Bakes without errors, and opens the output.
    #[track_caller]
    pub fn build(&self) -> Library {
        let report = self.project().build(self.path("baked")).unwrap();
        assert!(!report.has_errors(), "{}", diagnostics(&self.project()));
        Library::open(self.path("baked")).unwrap()
    }

    /// What a bake from nothing ships.
    pub fn clean_bake(&self) -> BTreeMap<String, Vec<u8>> {
        clean_bake(&self.project())
    }

    pub fn command(&self, arguments: &str) -> Command {
        let bake = env!("CARGO_BIN_EXE_stock-bake");
        // An emulator, where the tests themselves run under one.
        let runner = std::env::var_os("BAKE_RUNNER");
        let mut command = Command::new(runner.as_deref().unwrap_or(bake.as_ref()));
        command.args(runner.map(|_| bake));
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).env_remove("CLICOLOR_FORCE");
        command
    }

    /// Runs `bake`, checks its exit status, and returns how many bytes it allocated in all: a measure of work that needs no clock.
    #[track_caller]
    pub fn work_of(&self, arguments: &str, expected_status: i32) -> u64 {
        let output = self.command(arguments).env("MEMORY_REPORT", "work").output().unwrap();
        assert_eq!(output.status.code(), Some(expected_status), "{}", String::from_utf8_lossy(&output.stderr));
        fs::read_to_string(self.path("work")).unwrap().parse().unwrap()
    }

    /// Runs `bake` in so many MiB, checks its exit status, and returns its standard error.
    #[track_caller]
    pub fn bake_within(&self, mebibytes: usize, arguments: &str, expected_status: i32) -> String {
        let mut command = self.command(arguments);
        let output = command.env("MEMORY_LIMIT", (mebibytes << 20).to_string()).stdout(Stdio::null()).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(expected_status), "{stderr}");
        stderr
    }

    /// Runs `bake`, checks its exit status, and returns its standard output and standard error.
    #[track_caller]
    pub fn bake(&self, arguments: &str, expected_status: i32) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(status.code(), Some(expected_status), "{stdout}{stderr}");
        (stdout, stderr)
    }
}

/// A game with live link on, and the scene that it follows.
pub struct Running {
    pub scratch: Scratch,
    pub library: Library,
    pub game: Loaded,
}

impl Running {
    pub fn new(objects: &str) -> Self {
        Self::of(Scratch::with_scene(objects))
    }

    pub fn of(scratch: Scratch) -> Self {
        let library = scratch.build();
        Self { game: Loaded::new(&library, "main"), scratch, library }
    }

    pub fn save(&mut self, objects: &str) -> Result<Changes, LoadError> {
        self.save_file("main.subscene.ron", &scene(objects))
    }

    pub fn save_file(&mut self, path: &str, contents: &str) -> Result<Changes, LoadError> {
        self.scratch.write(path, contents);
        self.scratch.build();
        self.follow()
    }

    pub fn follow(&mut self) -> Result<Changes, LoadError> {
        let changes = self.game.world.live_link(&mut self.library);
        self.game.world.check_consistency().unwrap();
        changes
    }
}

/// Calls `live_link_in_background` until a bake has been followed or refused.
pub fn follow_in_background(world: &mut World, library: &mut Library) -> Result<Changes, LoadError> {
    let mut outcome = Ok(Changes::default());
    eventually(|| {
        outcome = world.live_link_in_background(library);
        !outcome.as_ref().is_ok_and(|changes| changes.scenes.is_empty())
    });
    world.check_consistency().unwrap();
    outcome
}

/// The files of an output folder that ship with a game.
pub fn shipped(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = walkdir::WalkDir::new(folder).min_depth(1).into_iter().map(Result::unwrap);
    let name = |path: &Path| path.strip_prefix(folder).unwrap().to_string_lossy().replace('\\', "/");
    let files = entries.filter(|entry| entry.file_type().is_file() && !name(entry.path()).starts_with('.'));
    files.map(|entry| (name(entry.path()), fs::read(entry.path()).unwrap())).collect()
}

/// What a bake from nothing ships.
pub fn clean_bake(project: &Project) -> BTreeMap<String, Vec<u8>> {
    let out = tempfile::tempdir().unwrap();
    assert!(!project.build(&out).unwrap().has_errors(), "{}", diagnostics(project));
    shipped(out.path())
}

/// Waits for something that another thread or process does. The limit is only there so that a fault cannot hang a test.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !holds() {
        assert!(started.elapsed().as_secs() < 120, "it never happened");
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
}

fn delete_read_only(path: &Path) {
    let mut permissions = path.metadata().unwrap().permissions();
    #[allow(clippy::permissions_set_readonly_false, reason = "Windows does not delete a read-only file")]
    permissions.set_readonly(false);
    fs::set_permissions(path, permissions).unwrap();
    fs::remove_file(path).unwrap();
}

/// Replaces a file that `bake` made read-only.
pub fn overwrite(path: &Path, contents: &[u8]) {
    delete_read_only(path);
    fs::write(path, contents).unwrap();
}

/// Deletes an output folder, with the files that `bake` made read-only.
pub fn delete_output(folder: &Path) {
    for entry in walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            delete_read_only(entry.path());
        }
    }
    fs::remove_dir_all(folder).unwrap();
}

#[track_caller]
pub fn assert_contains(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

/// The same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0x5ce7e);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
