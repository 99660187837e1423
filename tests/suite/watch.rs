//! `bake watch`, and bakes that are cut short.

use std::fs;
use std::process::{Child, Stdio};
use std::time::Duration;

use subscene_runtime::prelude::*;

use crate::support::*;

struct Watching {
    scratch: Scratch,
    child: Child,
    out: &'static str,
}

fn with_max(max: u32) -> String {
    scene(&format!("(components: [Health(max: {max})])"))
}

impl Watching {
    fn start(out: &'static str, options: &str) -> Self {
        let scratch = Scratch::new();
        scratch.write("main.subscene.ron", with_max(1));
        Self::of(scratch, "scenes", out, options)
    }

    fn of(scratch: Scratch, scenes: &str, out: &'static str, options: &str) -> Self {
        let log = fs::File::create(scratch.path("log")).unwrap();
        let child = scratch.command(&format!("watch {scenes} --out {out} {options}")).stderr(log).spawn().unwrap();
        let watching = Self { scratch, child, out };
        watching.expect("main", 1);
        watching
    }

    fn max(&self, name: &str) -> Option<u32> {
        let mut world = World::new();
        world.load(&Library::open(self.scratch.path(self.out)).ok()?, name).ok()?;
        world.read::<&Health>().unwrap().single().ok().map(|health| health.max as u32)
    }

    #[track_caller]
    fn expect(&self, name: &str, max: u32) {
        eventually(|| self.max(name) == Some(max));
    }

    fn log(&self) -> String {
        fs::read_to_string(self.scratch.path("log")).unwrap()
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        let _ = self.child.kill().and(self.child.wait());
    }
}

#[test]
fn every_way_of_saving_is_baked() {
    let watching = Watching::start("baked", "");
    let (scratch, main) = (&watching.scratch, watching.scratch.path("scenes/main.subscene.ron"));
    for max in 2..6 {
        scratch.write("main.subscene.ron___jb_tmp___", with_max(max));
        fs::rename(scratch.path("scenes/main.subscene.ron___jb_tmp___"), &main).unwrap();
        eventually(|| watching.max("main").expect("the output never disappears") == max);
    }
    scratch.write("main.subscene.ron", "");
    eventually(|| watching.log().contains("this file is empty"));
    assert_eq!(watching.max("main"), Some(5));
    scratch.write("main.subscene.ron", with_max(6));
    eventually(|| {
        scratch.write("busy.log", "another line");
        watching.max("main") == Some(6)
    });
}

#[test]
#[cfg(unix)]
fn ctrl_c_stops_it() {
    let mut watching = Watching::start("baked", "");
    assert!(
        std::process::Command::new("kill").args(["-INT", &watching.child.id().to_string()]).status().unwrap().success()
    );
    assert_eq!(watching.child.wait().unwrap().code(), Some(0));
}

#[test]
fn a_new_file_in_a_collections_folder_is_baked() {
    let watching = Watching::start("baked", "");
    let templates = || {
        let mut world = World::new();
        world.load(&Library::open(watching.scratch.path("baked")).ok()?, "all").ok()?;
        Some(world.templates().len())
    };
    watching.scratch.write("units/orc.prefab.ron", "Prefab()");
    watching.scratch.write("all.collection.ron", r#"Collection(prefabs: ["units/"])"#);
    eventually(|| templates() == Some(1));
    watching.scratch.write("units/rare/elf.prefab.ron", "Prefab()");
    eventually(|| templates() == Some(2));
}

#[test]
fn folders_may_come_and_go_even_the_root() {
    let watching = Watching::start("baked", "");
    let scratch = &watching.scratch;
    scratch.write("a/b/c/new.subscene.ron", with_max(2));
    watching.expect("a/b/c/new", 2);
    fs::rename(scratch.path("scenes/a"), scratch.path("outside")).unwrap();
    eventually(|| watching.max("a/b/c/new").is_none());
    fs::rename(scratch.path("outside"), scratch.path("scenes/z")).unwrap();
    scratch.write("z/b/c/new.subscene.ron", with_max(3));
    watching.expect("z/b/c/new", 3);
    fs::remove_dir_all(scratch.path("scenes")).unwrap();
    scratch.write("game.components.ron", DECLARATIONS);
    for max in 4..6 {
        scratch.write("main.subscene.ron", with_max(max));
        watching.expect("main", max);
        std::thread::sleep(Duration::from_millis(500));
    }
    assert!(shipped(&scratch.path("baked")) == scratch.clean_bake());
}

/// Long enough for a watch to have finished its second look, and to be waiting for events.
fn let_it_settle() {
    std::thread::sleep(Duration::from_millis(700));
}

#[test]
fn a_scene_that_is_moved_away_while_it_is_saved_stays_published() {
    let scratch = Scratch::new();
    for name in ["main", "other"] {
        scratch.write(&format!("{name}.subscene.ron"), with_max(1));
    }
    let watching = Watching::of(scratch, "scenes", "baked", "");
    fs::rename(watching.scratch.path("scenes/main.subscene.ron"), watching.scratch.path("backup")).unwrap();
    std::thread::sleep(Duration::from_millis(250));
    watching.scratch.write("main.subscene.ron", "Subscene(objects: [(postion: 1)])");
    eventually(|| watching.log().contains("postion"));
    assert_eq!(watching.max("main"), Some(1));
}

#[test]
fn output_that_is_deleted_is_baked_again() {
    let watching = Watching::start("baked", "");
    for doomed in ["baked", "baked/images"] {
        let_it_settle();
        fs::rename(
            watching.scratch.path(doomed),
            watching.scratch.path(&doomed.replace("baked", "bin").replace('/', "-")),
        )
        .unwrap();
        watching.expect("main", 1);
    }
}

/// Windows does not let a folder above a watched one be renamed.
#[test]
#[cfg(unix)]
fn it_follows_a_replaced_parent_and_a_retargeted_link() {
    let scratch = Scratch::new();
    for (folder, max) in [("game", 1), ("next", 2), ("last", 4)] {
        scratch.write(&format!("../{folder}/levels/game.components.ron"), DECLARATIONS);
        scratch.write(&format!("../{folder}/levels/main.subscene.ron"), with_max(max));
    }
    std::os::unix::fs::symlink("game", scratch.path("current")).unwrap();
    let watching = Watching::of(scratch, "current/levels", "baked", "");
    let scratch = &watching.scratch;
    let_it_settle();
    fs::rename(scratch.path("game"), scratch.path("previous")).unwrap();
    fs::rename(scratch.path("next"), scratch.path("game")).unwrap();
    watching.expect("main", 2);
    let_it_settle();
    scratch.write("../game/levels/main.subscene.ron", with_max(3));
    watching.expect("main", 3);
    let_it_settle();
    std::os::unix::fs::symlink("last", scratch.path("link")).unwrap();
    fs::rename(scratch.path("link"), scratch.path("current")).unwrap();
    watching.expect("main", 4);
}

#[test]
fn an_idle_watch_does_nothing_even_with_its_output_inside() {
    let watching = Watching::start("scenes/baked", "");
    // On Linux, how often its main thread has woken. It looks around once a second; a loop would wake it far more.
    let wakes = || {
        fs::read_to_string(format!("/proc/{}/status", watching.child.id()))
            .unwrap_or_default()
            .split("ctxt_switches")
            .skip(1)
            .collect::<String>()
    };
    eventually(|| {
        let before = wakes();
        std::thread::sleep(Duration::from_millis(700));
        wakes() == before
    });
    assert_eq!(watching.log().lines().count(), 1);
}

#[test]
fn polling_sees_edits_of_the_same_size_and_time() {
    let watching = Watching::start("baked", "--poll");
    let main = watching.scratch.path("scenes/main.subscene.ron");
    let modified = main.metadata().unwrap().modified().unwrap();
    for max in 2..5 {
        watching.scratch.write("main.subscene.ron", with_max(max));
        fs::File::options().write(true).open(&main).unwrap().set_modified(modified).unwrap();
        watching.expect("main", max);
    }
}

#[test]
fn a_second_bake_waits_its_turn() {
    let scratch = Scratch::with_scene("");
    scratch.write("../baked/.lock", "");
    let (lock, log) =
        (fs::File::open(scratch.path("baked/.lock")).unwrap(), fs::File::create(scratch.path("log")).unwrap());
    lock.lock().unwrap();
    let mut child = scratch.command("scenes").stderr(log).spawn().unwrap();
    eventually(|| fs::read_to_string(scratch.path("log")).unwrap().contains("Waiting for another bake"));
    drop(lock);
    assert!(child.wait().unwrap().success());
}

/// Writes eight scenes whose every object has this `max`.
fn write_version(scratch: &Scratch, max: u32) {
    let objects = format!("(components: [Health(max: {max})]),").repeat(100);
    (0..8).for_each(|index| {
        scratch.write(&format!("s{index}.subscene.ron"), scene(&format!("(name: \"{index}\", usage: []), {objects}")))
    });
}

/// The version that the output holds, having checked that all of it is there and of that version.
fn whole_version(scratch: &Scratch) -> u32 {
    let (library, mut world) = (Library::open(scratch.path("baked")).unwrap().verified(), World::new());
    library.scenes().for_each(|name| _ = world.load(&library, name).unwrap());
    let versions: Vec<_> = world.read::<&Health>().unwrap().iter().map(|health| health.max as u32).collect();
    assert_eq!(versions, [versions[0]; 800]);
    versions[0]
}

#[test]
fn a_killed_bake_leaves_the_old_output_or_the_new() {
    let scratch = Scratch::new();
    write_version(&scratch, 0);
    scratch.bake("scenes", 0);
    // Each bake gets a little longer than the last, until one is left to finish.
    for (version, micros) in (1..).zip(std::iter::successors(Some(500), |micros| Some(micros + 300 + micros / 20))) {
        write_version(&scratch, version);
        let mut child = scratch.command("scenes").stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(Duration::from_micros(micros));
        child.kill().unwrap();
        let has_finished = child.wait().unwrap().success();
        assert!(whole_version(&scratch) == version || !has_finished);
        if has_finished {
            break;
        }
    }
    assert!(shipped(&scratch.path("baked")) == scratch.clean_bake() && !scratch.path("baked/.tmp").exists());
}

#[test]
#[cfg(unix)]
fn a_bake_that_runs_out_of_room_leaves_the_old_output() {
    let scratch = Scratch::new();
    write_version(&scratch, 1);
    scratch.bake("scenes", 0);
    write_version(&scratch, 2);
    // A limit on the size of a file makes a write fail halfway, as a full disk does.
    let mut limited = std::process::Command::new("sh");
    limited
        .args(["-c", "trap '' XFSZ; ulimit -f 1; exec \"$0\" scenes", env!("CARGO_BIN_EXE_stock-bake")])
        .current_dir(scratch.path(""));
    let output = limited.output().unwrap();
    assert_contains(String::from_utf8_lossy(&output.stderr), "cannot write");
    assert_eq!((output.status.code(), whole_version(&scratch)), (Some(1), 1));
    scratch.bake("scenes", 0);
    assert_eq!(whole_version(&scratch), 2);
}

#[test]
#[cfg(unix)]
fn a_watch_whose_program_is_built_again_becomes_the_new_one() {
    let scratch = Scratch::with_scene("");
    // Other programs write these, as a file that this one had open for writing could not be run meanwhile.
    let shell = |script: &str| {
        assert!(
            std::process::Command::new("sh")
                .args(["-c", script, env!("CARGO_BIN_EXE_stock-bake")])
                .current_dir(scratch.path(""))
                .status()
                .unwrap()
                .success()
        )
    };
    shell(r#"cp "$0" bake"#);
    let mut watch = std::process::Command::new(scratch.path("bake"))
        .args(["watch", "scenes"])
        .current_dir(scratch.path(""))
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    eventually(|| scratch.path("baked/subscene.manifest").exists());
    shell(r#"printf '#!/bin/sh\necho "$@" > restarted' > new && chmod +x new && mv new bake"#);
    scratch.write("main.subscene.ron", scene("(usage: [])"));
    eventually(|| watch.try_wait().unwrap().is_some());
    assert_eq!(std::fs::read_to_string(scratch.path("restarted")).unwrap(), "watch scenes\n");
}
