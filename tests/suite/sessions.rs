//! What a session redoes after an edit, and in which order it publishes.

use std::sync::{Arc, Mutex};

use subscene_baking::{Phase, Plugin, Progress, SceneReport, SceneStatus, Session};
use subscene_runtime::prelude::*;

use crate::support::*;

const CRATE: &str = r#"Prefab(components: [Health], children: [(name: "Lid", components: [Spin])])"#;

/// A thousand objects, of which every hundredth is an instance of a prefab of two.
fn crowd(is_named: bool) -> String {
    let mut objects = String::new();
    for number in 0..1000 {
        let name = if is_named { format!("name: \"o{number}\", ") } else { String::new() };
        let kind = if number % 100 == 1 { r#"prefab: "crate.prefab.ron""# } else { "components: [Spin]" };
        objects += &format!("({name}position: ({number}, 0, 0), {kind}),\n");
    }
    objects
}

struct Studio {
    scratch: Scratch,
    session: Session,
    text: String,
}

impl Studio {
    /// Its session has not built yet.
    fn new(text: String) -> Self {
        let scratch = Scratch::new();
        scratch.write("main.subscene.ron", &text);
        scratch.write("crate.prefab.ron", CRATE);
        Self { session: scratch.project().session(scratch.path("baked")), scratch, text }
    }

    fn started(text: String) -> Self {
        let mut studio = Self::new(text);
        studio.build();
        studio
    }

    fn build(&mut self) -> SceneReport {
        let mut report = self.session.build().unwrap();
        assert_eq!(diagnostics_of(&report), diagnostics(&self.scratch.project()));
        if !report.has_errors() {
            let whole = self.scratch.project().plugin(Plugin::new("whole").system(Phase::MAIN, || ()));
            assert!(shipped(&self.scratch.path("baked")) == clean_bake(&whole));
        }
        report.scenes.remove(0)
    }

    /// Returns how many objects were baked.
    fn replace(&mut self, old: &str, new: &str) -> u64 {
        assert_contains(&self.text, old);
        self.text = self.text.replacen(old, new, 1);
        self.scratch.write("main.subscene.ron", &self.text);
        self.build().objects_baked
    }
}

#[test]
fn an_edit_bakes_only_its_object_wherever_that_is() {
    for is_named in [true, false] {
        let objects = crowd(is_named);
        let layouts = [
            scene(&objects),
            scene(&format!(
                r#"(name: "Level", children: [(name: "Floor", components: [Spin], children: [{objects}])])"#
            )),
            format!("Subscene(grid: 100, objects: [{objects}])"),
        ];
        for text in layouts {
            let mut studio = Studio::started(text);
            assert_eq!(studio.replace("(500, 0, 0)", "(20, 5, 0)"), 1);
            assert_eq!(studio.replace("),\n", r#"), (name: "New"),"#), 1);
            assert_eq!(studio.replace(r#""New""#, r#""Newer""#), 1);
            assert_eq!(studio.replace(r#"(name: "Newer"),"#, ""), 0);
            assert_eq!(studio.replace("),\n", "), // A comment\n\n"), 0);
        }
    }
}

#[test]
fn edits_far_apart_leave_the_objects_between_them_alone() {
    let mut studio = Studio::started(scene(&crowd(true)));
    studio.text = studio.text.replace("(3, 0, 0)", "(3, 1.5, 0)");
    assert_eq!(studio.replace("(998, 0, 0)", "(998, 1, 0)"), 2);
}

#[test]
fn an_edit_bakes_the_objects_that_refer_to_its_object() {
    let follower = r#"(name: "Dog", components: [Follow(target: Object("o700"))]),"#;
    let mut studio = Studio::started(scene(&(follower.to_owned() + &crowd(true))));
    let baked = studio.replace("(700, 0, 0)", "(700, 1, 0)");
    assert!((2..=4).contains(&baked), "{baked}");
    assert_eq!(studio.replace("(702, 0, 0)", "(702, 1, 0)"), 1);
}

#[test]
fn a_changed_prefab_bakes_only_its_instances() {
    let mut studio = Studio::started(scene(&crowd(true)));
    studio.scratch.write("crate.prefab.ron", CRATE.replace("Spin", "Spin(speed: 2)"));
    assert_eq!(studio.build().objects_baked, 20);
}

#[test]
fn a_save_with_errors_loses_nothing_that_was_kept() {
    let mut studio = Studio::started(scene(&crowd(true)));
    for (good, bad) in [("(500, 0, 0)", "(500, 0, 0"), ("\"o500\"", "\"o3\" "), ("(500, 0, 0)", "(500, 0, zero)")] {
        studio.replace(good, bad);
        assert_eq!(studio.build().status, SceneStatus::Failed);
        assert_eq!(studio.replace(bad, good), 0);
    }
}

#[test]
fn a_change_to_the_scenes_own_fields_reaches_every_object() {
    let mut studio = Studio::started(format!("Subscene(grid: 100, objects: [{}])", crowd(true)));
    assert_eq!(studio.replace("grid: 100", "grid: 250"), 1010);
}

#[test]
fn a_prefab_that_is_broken_or_deleted_and_comes_back_changed_reaches_its_instances() {
    let mut studio = Studio::started(scene(&crowd(true)));
    for (speed, broken) in [(1, Some("Prefab(")), (2, None)] {
        match broken {
            Some(text) => studio.scratch.write("crate.prefab.ron", text),
            None => std::fs::remove_file(studio.scratch.path("scenes/crate.prefab.ron")).unwrap(),
        }
        assert_eq!(studio.build().status, SceneStatus::Failed);
        studio.scratch.write("crate.prefab.ron", CRATE.replace("Spin", &format!("Spin(speed: {speed})")));
        assert_eq!(studio.build().objects_baked, 20);
    }
}

#[test]
fn an_object_that_is_not_edited_notices_that_its_target_has_gone() {
    let follower = r#"(name: "Dog", components: [Follow(target: Object("o700"))]),"#;
    let mut studio = Studio::started(scene(&(follower.to_owned() + &crowd(true))));
    studio.replace(r#"name: "o700""#, r#"name: "other""#);
    assert_eq!(studio.build().status, SceneStatus::Failed);
    studio.replace(r#"name: "o5""#, r#"name: "o700""#);
    assert_eq!(studio.build().status, SceneStatus::Fresh);
}

#[test]
fn a_template_and_a_blob_go_with_the_last_object_that_uses_them() {
    let user = r#"(components: [Follow(target: Prefab("crate.prefab.ron")), Tower(stats: (title: "Keep"))]),"#;
    let mut studio = Studio::started(scene(&[user, &crowd(false), user].concat()));
    assert_eq!(studio.replace(user, ""), 0);
    assert_eq!(studio.build().entities, 1013);
    assert_eq!(studio.replace(user, ""), 0);
    assert_eq!(studio.build().entities, 1010);
}

#[test]
fn a_warning_stays_and_follows_its_line_while_other_objects_are_edited() {
    let mut studio =
        Studio::started(scene(&(crowd(true) + r#"(name: "Lost", position: (1, 2, 3), components: [Health]),"#)));
    assert_contains(diagnostics(&studio.scratch.project()), "warning");
    assert_eq!(studio.replace("(500, 0, 0)", "(500,\n\n 1, 0)"), 2);
}

#[test]
fn declaring_a_component_lets_a_model_that_was_imported_already_have_it() {
    let scratch = Scratch::with_scene(r#"(name: "M", prefab: "m.gltf")"#);
    scratch
        .write("m.gltf", r#"{ "asset": { "version": "2.0" }, "nodes": [{ "name": "N", "extras": { "Loot": "" } }] }"#);
    scratch.write("more.components.ron", "Components({})");
    let mut session = scratch.project().plugins(bake_cli::bundled_plugins()).session(scratch.path("baked"));
    assert_contains(diagnostics_of(&session.build().unwrap()), "`Loot`");
    scratch.write("more.components.ron", r#"Components({ "Loot": () })"#);
    assert_eq!(diagnostics_of(&session.build().unwrap()), "");
}

#[test]
fn once_prepared_the_first_save_costs_no_more_than_any() {
    let mut studio = Studio::new(scene(&crowd(true)));
    studio.scratch.build();
    assert_eq!(studio.build().status, SceneStatus::Fresh);
    let before = shipped(&studio.scratch.path("baked"));
    studio.session.prepare(|| true);
    studio.session.prepare(|| false);
    assert!(shipped(&studio.scratch.path("baked")) == before);
    assert_eq!(studio.replace("(500, 0, 0)", "(500, 1, 0)"), 1);
}

#[test]
fn sections_that_an_edit_leaves_alone_are_written_again_if_they_have_gone() {
    let mut studio = Studio::started(format!("Subscene(grid: 100, objects: [{}])", crowd(true)));
    std::fs::rename(studio.scratch.path("baked/images"), studio.scratch.path("baked/.lost")).unwrap();
    assert_eq!(studio.replace("(500, 0, 0)", "(500, 1, 0)"), 1);
}

#[test]
fn the_report_names_the_system_that_has_a_scene_baked_whole() {
    fn count_towers() {}
    let scratch = Scratch::with_scene("(), ()");
    let project = scratch.project().plugin(Plugin::new("test").system(Phase::MAIN, count_towers));
    let report = project.session(scratch.path("baked")).build().unwrap();
    assert_contains(report.scenes[0].baked_whole_because.as_ref().unwrap(), "count_towers");
    assert_eq!(report.scenes[0].objects_baked, 2);
}

/// Scenes `a` to `e`, which all use one prefab, and a game that has `d` open.
fn five_scenes_and_a_game() -> (Scratch, Library, Loaded) {
    let scratch = Scratch::new();
    scratch.write("crate.prefab.ron", CRATE);
    for name in ["a", "b", "c", "d", "e"] {
        scratch
            .write(&format!("{name}.subscene.ron"), scene(&format!(r#"(name: "{name}", prefab: "crate.prefab.ron")"#)));
    }
    let mut library = scratch.build();
    let mut game = Loaded::new(&library, "d");
    game.world.live_link(&mut library).unwrap();
    (scratch, library, game)
}

fn speed_in(library: &Library, name: &str) -> f32 {
    Loaded::new(library, name).get::<Spin>(&format!("{name}/Lid")).speed
}

#[test]
fn a_scene_that_a_game_has_open_is_published_before_the_others_are_baked() {
    let (scratch, _library, _game) = five_scenes_and_a_game();
    let seen = Arc::new(Mutex::new(Vec::new()));
    let out = scratch.path("baked");
    let project = scratch.project().on_progress({
        let seen = seen.clone();
        move |progress| {
            if matches!(progress, Progress::Finished(name) if name != "d") {
                let library = Library::open(&out).unwrap();
                seen.lock().unwrap().push(["a", "d"].map(|name| speed_in(&library, name)));
            }
        }
    });
    scratch.write("crate.prefab.ron", CRATE.replace("Spin", "Spin(speed: 2)"));
    assert_eq!(project.session(scratch.path("baked")).build().unwrap().count(SceneStatus::Baked), 5);
    assert_eq!(*seen.lock().unwrap(), [[0.0, 2.0]; 4]);
}

#[test]
fn an_interrupted_build_is_finished_and_reported_by_the_next() {
    let (scratch, mut library, mut game) = five_scenes_and_a_game();
    let mut session = scratch.project().jobs(1.try_into().unwrap()).session(scratch.path("baked"));
    scratch.write("crate.prefab.ron", CRATE.replace("Spin", "Spin(speed: 2)"));
    assert!(session.build_unless(|| true).unwrap().is_none());
    game.world.live_link(&mut library).unwrap();
    assert_eq!(game.get::<Spin>("d/Lid").speed, 2.0);
    assert_eq!(speed_in(&library, "a"), 0.0);

    // Each build gets one scene further, however often it is interrupted.
    let reports: Vec<_> = (0..4).filter_map(|_| session.build_unless(|| true).unwrap()).collect();
    assert_eq!(reports.len(), 1);
    assert_eq!(reports[0].count(SceneStatus::Baked), 5);
    assert!(shipped(&scratch.path("baked")) == scratch.clean_bake());
    assert_eq!(session.build().unwrap().count(SceneStatus::Fresh), 5);
}

#[test]
fn text_around_the_scene_costs_nothing_and_is_still_checked() {
    let mut studio = Studio::started(format!("// Head.\n{} // Tail.", scene(&crowd(true))));
    assert_eq!(studio.replace("Head.", "A longer head."), 0);
    assert_eq!(studio.replace("// Tail.", "\n"), 0);
    for (old, new) in [("// A longer", "#![magic] //"), ("#![magic]", "/* */"), (") \n", ") /* \n"), ("/* \n", "1")] {
        studio.replace(old, new);
    }
    assert_contains(diagnostics(&studio.scratch.project()), "more text after");
}

#[test]
fn four_numbers_that_were_meant_as_angles_get_a_warning() {
    let mut studio = Studio::started(scene("(rotation: (0, 1, 0, 1), components: [Spin])"));
    assert_eq!(diagnostics(&studio.scratch.project()), "");
    studio.replace("(0, 1, 0, 1)", "(0,22,5,0)");
    assert_contains(diagnostics(&studio.scratch.project()), "long-quaternion");
}

#[test]
fn a_model_finds_its_prefab_when_a_new_file_says_that_it_was_that() {
    let mut studio = Studio::new(scene(r#"(name: "M", prefab: "m.gltf")"#));
    let nodes = r#"[{ "name": "N", "extras": { "prefab": "/orc.prefab.ron" } }]"#;
    studio.scratch.write("m.gltf", format!(r#"{{ "asset": {{ "version": "2.0" }}, "nodes": {nodes} }}"#));
    studio.build();
    studio.scratch.write("grunt.prefab.ron", r#"Prefab(was: "orc.prefab.ron", components: [Shield])"#);
    studio.build();
    let game = Loaded::new(&Library::open(studio.scratch.path("baked")).unwrap(), "main");
    assert!(game.world.has::<Shield>(game.at("M/N")));
}
