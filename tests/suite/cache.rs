//! What the cache lets a bake skip, and what it must not.

use std::fs;
use std::sync::atomic::{AtomicU32, Ordering};

use serde::Deserialize;
use subscene_baking::{Authoring, BakeError, Baker, FileRef, Plugin, Project, SceneStatus, TransformUsageFlags};

use crate::support::*;

/// Builds, and says why each scene that was not fresh was baked.
fn rebaked(scratch: &Scratch, project: &Project) -> String {
    let scenes = project.build(scratch.path("baked")).unwrap().scenes;
    scenes
        .iter()
        .filter_map(|scene| Some(format!("{}: {}", scene.name, scene.reason.as_ref()?)))
        .collect::<Vec<_>>()
        .join("; ")
}

#[derive(Authoring, Deserialize)]
struct Extra {
    file: FileRef,
}

static RUNS: AtomicU32 = AtomicU32::new(0);

fn optional_file(extra: &Extra, baker: &mut Baker) -> Result<(), BakeError> {
    let length = baker
        .memo(extra.file.clone(), |file, reader| Ok(if reader.exists(file) { reader.read(file)?.len() } else { 0 }))?;
    let entity = baker.entity(TransformUsageFlags::NONE);
    baker.add(entity, Spin { speed: *length as f32 })
}

#[test]
fn each_kind_of_change_rebakes_what_depends_on_it_and_no_more() {
    let scratch = Scratch::with_scene(r#"(prefab: "outer.prefab.ron")"#);
    scratch.write("outer.prefab.ron", r#"Prefab(children: [(prefab: "inner.prefab.ron")])"#);
    scratch.write("inner.prefab.ron", "Prefab(components: [Health(max: 1)])");
    ["a", "b"].into_iter().for_each(|name| {
        scratch.write(&format!("{name}.subscene.ron"), scene(r#"(components: [Extra(file: "maybe")])"#))
    });
    let project = scratch.project().plugin(Plugin::new("test").baker(optional_file));
    assert_eq!(rebaked(&scratch, &project), "a: there is no cache; b: there is no cache; main: there is no cache");
    assert_eq!(rebaked(&scratch, &project), "");

    let inner = scratch.path("scenes/inner.prefab.ron");
    let modified = inner.metadata().unwrap().modified().unwrap();
    scratch.write("inner.prefab.ron", "Prefab(components: [Health(max: 2)])");
    fs::File::options().write(true).open(inner).unwrap().set_modified(modified).unwrap();
    assert_eq!(rebaked(&scratch, &project), "main: `inner.prefab.ron` changed");
    scratch.write("maybe", "here");
    assert_eq!(rebaked(&scratch, &project), "a: `maybe` appeared; b: `maybe` appeared");
    scratch.write("game.components.ron", format!("{DECLARATIONS}\n"));
    assert_contains(rebaked(&scratch, &project), "main: the declarations changed");
    let recoded = scratch.project().plugin(Plugin::new("test").baker(|_: &Extra, _| Ok(())));
    assert_contains(rebaked(&scratch, &recoded), "main: the baking code changed");
    assert_contains(rebaked(&scratch, &recoded.force()), "main: it was forced");
}

#[test]
fn another_program_does_not_trust_the_cache_and_fresh_scenes_repeat_their_warnings() {
    let scratch = Scratch::with_scene("(static: true, components: [Spin])");
    scratch.build();
    assert_contains(scratch.bake("scenes -v", 0).1, "Baking `main`: the baking code changed");
    let (events, _) = scratch.bake("scenes --message-format json", 0);
    assert_contains(&events, "so it will not move");
    assert_contains(&events, r#"{"event":"finished","baked":0,"fresh":1,"failed":0}"#);
}

#[test]
fn a_damaged_cache_is_discarded_and_the_cache_can_move() {
    let scratch = Scratch::with_scene("(components: [Health])");
    let (project, file) =
        (scratch.project().cache_dir(scratch.path("elsewhere")), scratch.path("elsewhere/subscene.cache"));
    rebaked(&scratch, &project);
    let intact = fs::read(&file).unwrap();
    for at in (0..intact.len()).step_by(23) {
        for damaged in [&intact[..at], &[&intact[..at], &[!intact[at]], &intact[at + 1..]].concat()] {
            fs::write(&file, damaged).unwrap();
            assert_eq!(rebaked(&scratch, &project), "main: there is no cache");
        }
    }
    assert!(!scratch.path("baked/.cache").exists());
}

#[test]
fn an_edit_touches_no_other_scene_and_only_orphans_are_removed() {
    let scratch = Scratch::with_scene("(components: [Health])");
    scratch.write("other.subscene.ron", scene("(components: [Shield])"));
    let image = scratch.path("baked").join(scratch.build().manifest().scenes[1].files().next().unwrap().0);
    let written = image.metadata().unwrap().modified().unwrap();
    scratch.write("../baked/images/notes.txt", "mine");
    scratch.write("main.subscene.ron", scene("(components: [Spin])"));
    scratch.build();
    assert_eq!(image.metadata().unwrap().modified().unwrap(), written);
    fs::remove_file(scratch.path("scenes/other.subscene.ron")).unwrap();
    scratch.build();
    let mut left = shipped(&scratch.path("baked"));
    assert!(left.remove("images/notes.txt").is_some() && left == scratch.clean_bake());
}

#[test]
fn a_session_runs_only_the_bakers_of_changed_objects() {
    let counted = |extra: &Extra, baker: &mut Baker| {
        RUNS.fetch_add(1, Ordering::Relaxed);
        optional_file(extra, baker)
    };
    let objects: String =
        (0..50).map(|index| format!(r#"(name: "o{index}", components: [Extra(file: "f")]),"#)).collect();
    let scratch = Scratch::new();
    let mut session = scratch.project().plugin(Plugin::new("test").baker(counted)).session(scratch.path("baked"));
    let mut runs = |objects: &str| {
        scratch.write("main.subscene.ron", scene(objects));
        (session.build().unwrap().scenes[0].status, RUNS.swap(0, Ordering::Relaxed))
    };
    assert_eq!(runs(&objects), (SceneStatus::Baked, 50));
    assert_eq!(runs(&format!("{objects} oops (")), (SceneStatus::Failed, 0));
    assert_eq!(
        runs(&format!("(), {}", objects.replace("\"o1\"", "\"first\"").replace("o49", "last"))),
        (SceneStatus::Baked, 2)
    );
    scratch.write("f", "now it is there");
    assert_eq!(runs(&objects), (SceneStatus::Baked, 50));
}
