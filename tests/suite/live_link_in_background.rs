//! What a game and a designer can do while another thread plans a patch.

use std::fs;
use std::sync::{Arc, Mutex};
use std::thread;

use subscene_runtime::prelude::*;
use subscene_runtime::scene::{Changes, LoadError};

use crate::support::*;

/// What the test and its library's storage share.
#[derive(Default)]
struct Reads {
    /// The files other than the manifest that the game's thread has read.
    by_game: Vec<String>,
    /// While it is set, another thread that reads such a file waits.
    is_held: bool,
    has_waited: bool,
    panics: bool,
}

/// A game whose planning can be held up after it has read the manifest.
struct Studio {
    scratch: Scratch,
    library: Library,
    game: Loaded,
    reads: Arc<Mutex<Reads>>,
}

impl Studio {
    fn new(objects: &str) -> Self {
        let scratch = Scratch::with_scene(objects);
        scratch.build();
        let reads = Arc::<Mutex<Reads>>::default();
        let shared = reads.clone();
        let out = scratch.path("baked");
        let game_thread = thread::current().id();
        let storage = move |name: &str| {
            if name.ends_with(".manifest") {
                return fs::read(out.join(name));
            }
            if thread::current().id() == game_thread {
                shared.lock().unwrap().by_game.push(name.into());
                return fs::read(out.join(name));
            }
            eventually(|| {
                let mut reads = shared.lock().unwrap();
                reads.has_waited = true;
                !reads.is_held
            });
            let panics = shared.lock().unwrap().panics;
            assert!(!panics, "the storage has failed");
            fs::read(out.join(name))
        };
        let library = Library::from_storage(storage).unwrap();
        Self { game: Loaded::new(&library, "main"), scratch, library, reads }
    }

    fn bake(&self, objects: &str) {
        self.scratch.write("main.subscene.ron", scene(objects));
        self.scratch.build();
    }

    fn frame(&mut self) -> Result<Changes, LoadError> {
        self.game.world.live_link_in_background(&mut self.library)
    }

    /// Bakes, and returns once the patch is being planned. It will not be ready before [`finish`](Self::finish).
    fn begin(&mut self, objects: &str) {
        self.bake(objects);
        *self.reads.lock().unwrap() = Reads { is_held: true, ..Reads::default() };
        assert_eq!(self.frame().unwrap(), Changes::default());
        eventually(|| self.reads.lock().unwrap().has_waited);
        assert_eq!(self.frame().unwrap(), Changes::default());
    }

    fn release(&self) {
        self.reads.lock().unwrap().is_held = false;
    }

    fn finish(&mut self) -> Result<Changes, LoadError> {
        self.release();
        follow_in_background(&mut self.game.world, &mut self.library)
    }

    fn fresh_state(&self) -> State {
        Loaded::new(&Library::open(self.scratch.path("baked")).unwrap(), "main").state()
    }
}

fn two_sections(max: u32) -> String {
    format!(
        r#"(name: "Near", components: [Health(max: {max}), Follow(target: Object("Far"))]),
           (name: "Far", section: 1, components: [Health(max: {max})]),"#
    )
}

/// The same after an edit, with a newcomer that shifts `Far` to another row.
fn two_sections_and_more(max: u32) -> String {
    format!(r#"(name: "New", section: 1, components: [Health]), {}"#, two_sections(max))
}

#[test]
fn the_games_thread_reads_no_image_and_sees_the_whole_edit_at_once() {
    let mut studio = Studio::new(&two_sections(1));
    let before = studio.game.state();
    studio.begin(&two_sections_and_more(2));
    assert_eq!(studio.game.state(), before);
    let changes = studio.finish().unwrap();
    assert_eq!((changes.added.len(), changes.edited.len()), (1, 2));
    assert_eq!(studio.game.state(), studio.fresh_state());
    assert_eq!(studio.reads.lock().unwrap().by_game, [""; 0]);
    assert!(!studio.library.has_changed());
}

#[test]
fn what_the_game_does_to_entities_meanwhile_is_kept() {
    let mut studio = Studio::new(&two_sections(1));
    studio.begin(&two_sections(2));
    let [near, far] = ["Near", "Far"].map(|path| studio.game.at(path));
    studio.game.world.get_mut::<Health>(near).unwrap().current = 7.0;
    studio.game.world.destroy(far).unwrap();
    studio.finish().unwrap();
    assert_eq!(*studio.game.get::<Health>("Near"), Health { current: 7.0, max: 2.0 });
    assert_eq!(studio.game.world.len(), 1);
}

#[test]
fn a_section_that_is_unloaded_meanwhile_stays_out() {
    let mut studio = Studio::new(&two_sections(1));
    studio.begin(&two_sections_and_more(2));
    studio.game.world.unload_section(studio.game.scene, 1).unwrap();
    assert_eq!(studio.finish().unwrap().added, []);
    assert_eq!(studio.game.world.len(), 1);
    studio.game.world.load_section(studio.game.scene, 1).unwrap();
    assert_eq!(studio.game.state(), studio.fresh_state());
}

#[test]
fn a_section_that_is_loaded_meanwhile_is_patched() {
    let mut studio = Studio::new(&two_sections(1));
    studio.game.world.unload_section(studio.game.scene, 1).unwrap();
    studio.begin(&two_sections_and_more(2));
    studio.game.world.load_section(studio.game.scene, 1).unwrap();
    studio.finish().unwrap();
    assert_eq!(studio.game.state(), studio.fresh_state());
}

#[test]
fn a_section_that_is_requested_meanwhile_arrives_from_the_new_bake() {
    let mut studio = Studio::new(&two_sections(1));
    let scene = studio.game.scene;
    studio.game.world.unload_section(scene, 1).unwrap();
    studio.begin(&two_sections_and_more(2));
    studio.game.world.request_section(scene, 1, 0).unwrap();
    studio.finish().unwrap();
    eventually(|| !studio.game.world.stream(std::time::Duration::MAX).is_empty());
    assert_eq!(studio.game.state(), studio.fresh_state());
}

#[test]
fn an_instance_that_replaces_another_meanwhile_is_patched_at_its_place() {
    let lamp = |x: u32| format!(r#"(name: "Lamp", position: ({x}, 0, 0), usage: [Dynamic])"#);
    let mut studio = Studio::new(&lamp(1));
    studio.begin(&lamp(2));
    studio.game.world.unload(studio.game.scene).unwrap();
    studio.game.scene = studio.game.world.load_at(&studio.library, "main", LocalTransform::at(Vec3::Y)).unwrap();
    assert_eq!(studio.finish().unwrap().scenes, [studio.game.scene]);
    assert_eq!(studio.game.get::<LocalTransform>("Lamp").position, Vec3::new(2.0, 1.0, 0.0));
    assert_eq!(studio.game.world.len(), 1);
}

#[test]
fn a_save_that_comes_meanwhile_is_followed_next() {
    let mut studio = Studio::new(&two_sections(1));
    studio.begin(&two_sections_and_more(2));
    studio.bake(&two_sections(3));
    studio.finish().unwrap();
    assert_eq!(studio.game.get::<Health>("Far").max, 2.0);
    studio.finish().unwrap();
    assert_eq!(studio.game.state(), studio.fresh_state());
}

#[test]
fn an_undo_that_comes_meanwhile_is_followed_next() {
    let mut studio = Studio::new(&two_sections(1));
    let before = studio.game.state();
    studio.begin(&two_sections_and_more(2));
    studio.bake(&two_sections(1));
    studio.finish().unwrap();
    studio.finish().unwrap();
    assert_eq!(studio.game.state(), before);
}

#[test]
fn a_type_that_the_game_first_uses_meanwhile_holds_its_layout() {
    let mut studio = Studio::new(&two_sections(1));
    studio.scratch.write("game.components.ron", DECLARATIONS.replace(r#""current": F32"#, r#""current": F64"#));
    studio.begin(&two_sections(2));
    studio.game.world.register::<Health>().unwrap();
    assert_contains(studio.finish().unwrap_err(), "field `current`: baked as F64");
    assert_eq!(studio.game.get::<Health>("Far").max, 1.0);
}

#[test]
fn each_instance_can_gain_any_number_of_entities() {
    let mut studio = Studio::new(&two_sections(1));
    let second = studio.game.world.load(&studio.library, "main").unwrap();
    studio.begin(&(two_sections(1) + &"(components: [Spin]),".repeat(300)));
    assert_eq!(studio.finish().unwrap().added.len(), 600);
    assert_eq!(studio.game.state(), studio.fresh_state());
    assert_eq!(state(&studio.game.world, second), studio.fresh_state());
    assert_eq!(studio.reads.lock().unwrap().by_game, [""; 0]);
}

#[test]
fn a_game_that_outdates_every_plan_still_gets_the_edit() {
    let mut studio = Studio::new(&two_sections(1));
    studio.bake(&two_sections(2));
    let mut other = studio.game.world.open_scene(&studio.library, "main", None).unwrap();
    eventually(|| {
        studio.game.world.unload(other).unwrap();
        other = studio.game.world.open_scene(&studio.library, "main", None).unwrap();
        !studio.frame().unwrap().scenes.is_empty()
    });
    assert_eq!(studio.game.state(), studio.fresh_state());
}

#[test]
fn a_call_of_live_link_takes_over() {
    let mut studio = Studio::new(&two_sections(1));
    studio.begin(&two_sections_and_more(2));
    assert_eq!(studio.game.world.live_link(&mut studio.library).unwrap().added.len(), 1);
    studio.release();
    assert_eq!(studio.frame().unwrap(), Changes::default());
    assert_eq!(studio.game.state(), studio.fresh_state());
}

#[test]
fn a_panic_in_the_storage_is_an_error_and_the_next_bake_is_followed() {
    let mut studio = Studio::new(&two_sections(1));
    let before = studio.game.state();
    studio.begin(&two_sections(2));
    studio.reads.lock().unwrap().panics = true;
    assert_contains(studio.finish().unwrap_err(), "panicked");
    assert_eq!(studio.game.state(), before);

    studio.reads.lock().unwrap().panics = false;
    studio.bake(&two_sections(3));
    eventually(|| {
        studio.frame().unwrap();
        studio.game.get::<Health>("Far").max == 3.0
    });
}

#[test]
fn a_damaged_image_is_reported_once_and_followed_when_it_is_mended() {
    let mut running = Running::new("(components: [Health(max: 1)])");
    running.scratch.write("main.subscene.ron", scene("(components: [Health(max: 2)])"));
    running.scratch.build();
    let image = fs::read_dir(running.scratch.path("baked/images")).unwrap().next().unwrap().unwrap().path();
    overwrite(&image, b"damaged");
    assert!(follow_in_background(&mut running.game.world, &mut running.library).is_err());
    assert_eq!(running.game.world.live_link_in_background(&mut running.library).unwrap(), Changes::default());
    running.scratch.build();
    follow_in_background(&mut running.game.world, &mut running.library).unwrap();
    assert_eq!(running.game.get::<Health>("#0").max, 2.0);
}
