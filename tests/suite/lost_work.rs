//! No bake loses a source or the last good output.

use std::fs;
use std::time::Duration;

use serde_json::Value;
use subscene_runtime::schema::image::MANIFEST_FILE;

use crate::support::*;

fn with_max(max: u32) -> String {
    scene(&format!("(components: [Health(max: {max})])"))
}

fn two_baked_scenes() -> Scratch {
    let scratch = Scratch::with_scene("(components: [Health])");
    scratch.write("cave.subscene.ron", with_max(2));
    scratch.bake("scenes", 0);
    scratch
}

#[test]
fn a_stray_copy_of_the_declarations_publishes_nothing() {
    let scratch = two_baked_scenes();
    let good = shipped(&scratch.path("baked"));
    for name in ["Copy of game.components.ron", "game (2).components.ron", "z.components.ron"] {
        scratch.write(name, DECLARATIONS.replace("max: 100", "max: 1"));
        assert_contains(scratch.bake("scenes", 1).1, "`Health`");
        assert!(shipped(&scratch.path("baked")) == good, "{name}");
        fs::remove_file(scratch.path("scenes").join(name)).unwrap();
    }
}

#[test]
fn an_empty_folder_unpublishes_nothing_unless_forced() {
    let scratch = two_baked_scenes();
    let good = shipped(&scratch.path("baked"));
    fs::create_dir(scratch.path("empty")).unwrap();
    assert_contains(scratch.bake("empty", 2).1, "`empty` has no scenes");
    assert!(shipped(&scratch.path("baked")) == good);
    scratch.bake("empty --force", 0);
    assert_eq!(shipped(&scratch.path("baked")).into_keys().collect::<Vec<_>>(), [MANIFEST_FILE]);
}

#[test]
fn one_scene_is_not_baked_over_a_manifest_that_cannot_be_read() {
    let scratch = two_baked_scenes();
    fs::write(scratch.path("baked").join(MANIFEST_FILE), "damaged").unwrap();
    let before = shipped(&scratch.path("baked"));
    assert_contains(scratch.bake("build scenes --scene cave", 1).1, "its other scenes would be lost");
    assert!(shipped(&scratch.path("baked")) == before);
    scratch.bake("scenes", 0);
    assert!(shipped(&scratch.path("baked")) == scratch.clean_bake());
}

#[test]
fn a_depfile_never_replaces_a_source_or_the_output() {
    let scratch = two_baked_scenes();
    scratch.write("notes.txt", "mine");
    let sources = shipped(&scratch.path("scenes"));
    let good = shipped(&scratch.path("baked"));
    for file in
        ["scenes/main.subscene.ron", "baked/../scenes/notes.txt", "scenes/new.prefab.ron", "baked/subscene.manifest"]
    {
        assert_contains(
            scratch.bake(&format!("build scenes --scene cave --depfile {file}"), 2).1,
            "would take the place of",
        );
    }
    assert!(shipped(&scratch.path("scenes")) == sources && shipped(&scratch.path("baked")) == good);
    for _ in 0..2 {
        scratch.bake("build scenes --depfile scenes/all.d", 0);
    }
}

#[test]
fn superseded_files_take_limited_room() {
    let scratch = Scratch::new();
    scratch.write("data.components.ron", r#"Components({ "Data": (fields: { "bytes": Blob(Bytes) }) })"#);
    scratch.write("main.subscene.ron", scene(r#"(components: [Data(bytes: File("data.bin"))])"#));
    for version in 0..16 {
        scratch.write("data.bin", vec![version; 3 << 20]);
        scratch.build();
    }
    let old: usize = shipped(&scratch.path("baked/.old")).values().map(Vec::len).sum();
    assert!((24 << 20..=32 << 20).contains(&old), "{old}");
}

#[test]
#[cfg(unix)]
fn expired_files_go_even_if_the_bake_then_has_no_room() {
    let scratch = two_baked_scenes();
    scratch.write("cave.subscene.ron", with_max(3));
    scratch.bake("scenes", 0);
    let old = scratch.path("baked/.old");
    let expired = old.join(shipped(&old).into_keys().next().unwrap());
    fs::File::open(&expired).unwrap().set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    scratch.write("cave.subscene.ron", with_max(4));
    // A limit on the size of a file makes a write fail, as a full disk does.
    let script = "trap '' XFSZ; ulimit -f 0; exec \"$0\" scenes";
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", script, env!("CARGO_BIN_EXE_stock-bake")]).current_dir(scratch.path(""));
    assert_contains(String::from_utf8_lossy(&limited.output().unwrap().stderr), "cannot write");
    assert!(!expired.exists());
}

/// Windows cannot lock a file that is open only for appending. Neither Linux nor wine minds, so this looks at how it is open.
#[test]
#[cfg(target_os = "linux")]
fn the_lock_file_is_open_in_a_way_that_windows_can_lock() {
    const READ_AND_WRITE: u32 = 0o2;
    const APPEND: u32 = 0o2000;
    let scratch = Scratch::with_scene("");
    let lock = scratch.path("").canonicalize().unwrap().join("baked/.lock");
    let (sender, flags) = std::sync::mpsc::channel();
    let project = scratch.project().on_progress(move |_| {
        for entry in fs::read_dir("/proc/self/fd").unwrap().flatten() {
            if fs::read_link(entry.path()).is_ok_and(|file| file == lock) {
                let info = fs::read_to_string(format!("/proc/self/fdinfo/{}", entry.file_name().display())).unwrap();
                let octal = info.lines().find_map(|line| line.strip_prefix("flags:")).unwrap();
                sender.send(u32::from_str_radix(octal.trim(), 8).unwrap()).unwrap();
            }
        }
    });
    assert!(!project.build(scratch.path("baked")).unwrap().has_errors());
    assert_eq!(flags.try_recv().unwrap() & (READ_AND_WRITE | APPEND), READ_AND_WRITE);
}

/// Only Windows makes this hard.
#[test]
fn a_rebake_publishes_while_a_game_reads_the_manifest_and_its_files_are_read_only() {
    let scratch = two_baked_scenes();
    scratch.write("cave.subscene.ron", with_max(3));
    let new_image = scratch.clean_bake().into_keys().find(|name| !scratch.path("baked").join(name).exists()).unwrap();
    let reading = fs::File::open(scratch.path("baked").join(MANIFEST_FILE)).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            // The manifest is replaced just after that is written.
            eventually(|| scratch.path("baked").join(&new_image).exists());
            std::thread::sleep(Duration::from_millis(300));
            drop(reading);
        });
        scratch.build();
    });
    assert!(shipped(&scratch.path("baked")) == scratch.clean_bake());
    assert!(scratch.path("baked").join(new_image).metadata().unwrap().permissions().readonly());
}

#[test]
fn an_error_that_stops_the_bake_is_json_too() {
    let scratch = two_baked_scenes();
    fs::write(scratch.path("a-file"), "").unwrap();
    for (arguments, status, file) in [
        ("build nowhere", 2, "nowhere"),
        ("check nowhere", 2, "nowhere"),
        ("watch nowhere", 2, "nowhere"),
        ("build scenes --scene nothing", 2, "scenes"),
        ("build scenes --out a-file", 1, "a-file"),
        ("build scenes --depfile nowhere/all.d", 1, "nowhere/all.d"),
    ] {
        let (stdout, stderr) = scratch.bake(&format!("{arguments} --message-format json"), status);
        let event: Value = serde_json::from_str(&stdout).unwrap();
        assert_eq!([&event["event"], &event["level"], &event["file"]], ["diagnostic", "error", file]);
        assert_contains(stderr, event["message"].as_str().unwrap());
    }
}

#[test]
fn a_game_that_refused_a_damaged_image_follows_once_it_is_mended() {
    let mut running = Running::new("(components: [Health(max: 1)])");
    running.scratch.write("main.subscene.ron", with_max(2));
    let (image, _) = running.scratch.build().manifest().scenes[0].files().next().unwrap();
    overwrite(&running.scratch.path("baked").join(image), b"damaged");
    assert_contains(running.follow().unwrap_err(), "damaged");
    assert_eq!(running.follow().unwrap(), Default::default());
    running.scratch.build();
    running.follow().unwrap();
    assert_eq!(running.game.get::<Health>("#0").max, 2.0);
}

#[test]
fn a_live_edit_that_cannot_be_finished_is_not_begun() {
    #[derive(subscene_runtime::Component)]
    #[component(managed)]
    struct Ballast(#[allow(dead_code)] [u8; 12_000]);

    let before = r#"(name: "Gone", components: [Spin]), (name: "A", components: [Health(max: 1), Big]), (name: "B", components: [Big])"#;
    let declare = |len: u32| {
        format!(
            r#"Components({{ "Big": (fields: {{ "data": Array(U8, {len}) }}), "Other": (fields: {{ "data": Array(U8, 8000) }}) }})"#
        )
    };
    for (len, after) in [
        (
            8,
            r#"(name: "A", components: [Health(max: 2), Big]), (name: "B", components: [Big, Other]), (name: "New", usage: [])"#,
        ),
        (
            8000,
            r#"(name: "A", components: [Health(max: 2), Big]), (name: "B", components: [Big]), (name: "New", usage: [])"#,
        ),
    ] {
        let scratch = Scratch::with_scene(before);
        scratch.write("big.components.ron", declare(8));
        let mut running = Running::of(scratch);
        running.game.world.add(running.game.at("B"), Ballast([0; 12_000])).unwrap();
        let state = running.game.state();
        running.scratch.write("big.components.ron", declare(len));
        assert_contains(running.save(after).unwrap_err(), "must fit a 16 KiB chunk");
        assert_eq!(running.game.state(), state);
    }
}
