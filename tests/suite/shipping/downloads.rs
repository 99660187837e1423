//! Loading from files that the game fetches.

use std::io;
use std::time::Duration;

use subscene_runtime::prelude::*;
use subscene_runtime::scene::{Downloads, Layer, LoadError, Save};

use super::*;

struct Site {
    scratch: Scratch,
    downloads: Downloads,
    fetched: Vec<String>,
    round_trips: usize,
}

impl Site {
    fn new() -> Self {
        let scratch = game(50);
        scratch.pack("site/game.pack", |packer| packer.compression(ZSTD).loose());
        scratch.pack("plain/game.pack", Packer::loose);
        scratch.pack("whole.pack", |packer| packer.compression(Compression::Lz4));
        Self { scratch, downloads: Downloads::new(), fetched: Vec::new(), round_trips: 0 }
    }

    fn serve(&mut self) {
        let wanted = self.downloads.take_wanted();
        self.round_trips += usize::from(!wanted.is_empty());
        for path in wanted {
            self.downloads.supply(&path, fs::read(self.scratch.path(&path)));
            self.fetched.push(path);
        }
    }

    fn until_done<T>(&mut self, mut attempt: impl FnMut(&Downloads) -> Result<T, LoadError>) -> Result<T, LoadError> {
        loop {
            match attempt(&self.downloads) {
                Err(error) if error.is_pending() => assert!(self.downloads.awaited() > 0),
                outcome => return outcome,
            }
            self.serve();
        }
    }

    fn open(&mut self, path: &str) -> Library {
        self.until_done(|downloads| Library::from_layer(Layer::download(downloads, path))).unwrap()
    }

    fn stream(&mut self, world: &mut World, scene: SceneInstance) -> LoadState {
        eventually(|| {
            self.serve();
            world.stream(Duration::MAX);
            !matches!(world.scene_state(scene), LoadState::Loading)
        });
        world.scene_state(scene)
    }
}

const FORMS: [&str; 3] = ["site/game.pack", "baked/subscene.manifest", "whole.pack"];

#[test]
fn a_scene_loads_in_two_round_trips() {
    for form in FORMS {
        let mut site = Site::new();
        let library = site.open(form);
        let mut world = World::new();
        let scene = site.until_done(|_| world.load(&library, "main")).unwrap();
        assert_eq!(state(&world, scene), Loaded::new(&site.scratch.build(), "main").state());
        assert_eq!(site.round_trips, if form == "whole.pack" { 1 } else { 2 });
    }
}

#[test]
fn streaming_fetches_only_what_is_near_and_each_file_once() {
    for form in &FORMS[..2] {
        let mut site = Site::new();
        let library = site.open(form);
        let mut world = World::new();
        let scene = world.open_scene(&library, "main", None).unwrap();
        // The index, the links and section 0; then an image and a blob for each section.
        for (x, files) in [(100.0, 5), (300.0, 7), (100.0, 7)] {
            world.stream_around(scene, &[Vec3::X * x], 10.0, 20.0).unwrap();
            assert!(site.stream(&mut world, scene).is_loaded());
            assert_eq!((world.len(), site.fetched.len()), (52, files));
        }
        site.downloads.trim(0);
        world.stream_around(scene, &[Vec3::X * 300.0], 10.0, 20.0).unwrap();
        assert!(site.stream(&mut world, scene).is_loaded() && site.fetched.len() > 7);
    }
}

#[test]
fn a_fetch_that_fails_or_brings_rubbish_fails_its_section_and_is_tried_again() {
    for form in ["site/game.pack", "plain/game.pack", "baked/subscene.manifest"] {
        for answer in [Err(io::Error::other("status 503")), Ok(b"<!doctype html>".repeat(999))] {
            let mut site = Site::new();
            let library = site.open(form);
            let mut world = World::new();
            let scene = world.open_scene(&library, "caves/deep", None).unwrap();
            assert!(world.load_section(scene, 0).unwrap_err().is_pending());
            world.request_scene(scene, 0).unwrap();
            let path = site.downloads.take_wanted().remove(0);
            site.downloads.supply(&path, answer);
            let LoadState::Failed(error) = site.stream(&mut world, scene) else { panic!("it has loaded") };
            assert_contains(error, &path);
            world.request_scene(scene, 0).unwrap();
            assert!(site.stream(&mut world, scene).is_loaded());
        }
    }
}

#[test]
fn a_request_that_is_cancelled_while_it_waits_never_arrives() {
    let mut site = Site::new();
    let library = site.open(FORMS[0]);
    let mut world = World::new();
    let scene = world.open_scene(&library, "main", None).unwrap();
    world.request_section(scene, 1, 0).unwrap();
    eventually(|| site.downloads.awaited() > 0);
    world.unload_section(scene, 1).unwrap();
    world.request_section(scene, 2, 0).unwrap();
    site.stream(&mut world, scene);
    assert!(world.len() == 51 && world.section_state(scene, 2).is_loaded());
}

#[test]
fn a_save_waits_for_its_scenes_and_loses_nothing() {
    let mut site = Site::new();
    let mut loaded = Loaded::new(&site.scratch.build(), "main");
    loaded.world.keep_state(loaded.scene).unwrap();
    loaded.world.move_to_section(loaded.at("Tower1"), loaded.scene, 2).unwrap();
    loaded.world.unload_section(loaded.scene, 1).unwrap();
    loaded.world.unload_section(loaded.scene, 2).unwrap();
    let save = Save::from_bytes(&loaded.world.save().unwrap().to_bytes().unwrap()).unwrap();

    let library = site.open(FORMS[0]);
    let mut world = World::new();
    assert!(world.resume(&save, &library).unwrap_err().is_pending());
    site.serve();
    let scene = world.resume(&save, &library).unwrap().scene("main").unwrap();
    site.downloads.trim(0);
    world.load_section(scene, 2).unwrap();
    assert!(world.is_alive(world.find(scene, "Tower1").unwrap()));
}
