//! Files as people really save them, and the limits on what they may hold.

use subscene_baking::Project;
use subscene_runtime::prelude::*;

use crate::support::*;

const SAMPLE: &str =
    "// Café\nSubscene(objects: [\n    (name: \"Mühle\", prefab: \"parts/p.prefab.ron\", position: (1.5, 0, 0)),\n])\n";

fn saved_as(bytes: &[u8]) -> Project {
    Project::in_memory([("main.subscene.ron", bytes), ("parts/p.prefab.ron", b"Prefab(usage: [Dynamic])")])
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn every_common_way_of_saving_gives_the_same_entities() {
    let (marked, windows) = (format!("\u{feff}{SAMPLE}"), format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n")));
    let texts = [
        marked,
        SAMPLE.trim_end().into(),
        SAMPLE.replace('\n', "\r"),
        SAMPLE.replace("    ", "\t"),
        SAMPLE.replace("s/p", "s\\p"),
        SAMPLE.replace("s/p", "s\\\\p"),
    ];
    let ways = texts
        .map(String::into_bytes)
        .into_iter()
        .chain([u16::to_le_bytes, u16::to_be_bytes].map(|order| utf16(&windows, order)));
    let clean = Loaded::from(&saved_as(SAMPLE.as_bytes())).state();
    assert!(clean.contains_key("Mühle"));
    ways.for_each(|bytes| assert_eq!(Loaded::from(&saved_as(&bytes)).state(), clean));
}

#[test]
fn what_ron_writes_for_rust_types_is_the_same_as_the_short_form() {
    let short = r#"(
        name: "A", position: (1, 2, 3), rotation: (0, 1, 0, 0), scale: (2, 2, 2), section: 0, components: [Team(id: 1)],
        children: [(name: "B", prefab: "p.prefab.ron", overrides: { "C": (delete: true), "D": (rotation: (0, 90, 0)) })],
    )"#;
    let long = r#"(
        name: Some("A"), position: Some(Vec3(+1, 2.0, 3.0)), rotation: Quat(0, 1, 0, 0), scale: Vec3(2, 2, 2), section: Some(+0),
        components: Some([Team(id: +1)]), prefab: None, static: None,
        children: Some([(
            name: Some("B"), prefab: Some("p.prefab.ron"), position: None,
            overrides: Some({ "C": (delete: Some(true), scale: None), "D": (name: None, rotation: Vec3(0, 90, 0)) }),
        )]),
    )"#;
    let files =
        [("p.prefab.ron", r#"Prefab(children: [(name: "C", usage: [Dynamic]), (name: "D", usage: [Dynamic])])"#)];
    let expected = load(short, &files).state();
    assert!(expected.contains_key("A/B/D"));
    assert_eq!(load(long, &files).state(), expected);

    for (object, message) in [
        ("(position: Quat(1, 2, 3))", "expected 3 numbers in `( )`, but found `Quat(..)`"),
        ("(rotation: Quat(1, 2, 3))", "expected 4 numbers, but found 3"),
        ("(scale: Some(1, 2))", "expected a number, but found `Some(..)`"),
        ("(postion: None)", "has no field `postion`"),
        (
            "(remove: Some([]))",
            "`remove` belongs on an instance of a prefab, or in an override\n --> main.subscene.ron:1:21",
        ),
        ("(scale: 1..2)", "expected a number, but found `1..2`"),
    ] {
        assert_contains(diagnostics(&project(object, &[])), message);
    }
}

#[test]
fn every_syntax_error_of_a_file_is_reported_up_to_the_limit() {
    let said =
        diagnostics(&project("(name: \"a\" scale: 2),\n(name: “b”),\n(scale: 1.2.3),\n(prefab: \"a\\p.ron\")", &[]));
    let errors: Vec<_> = said.lines().filter_map(|line| line.strip_prefix("error: ")).collect();
    assert_eq!(errors, ["a comma is missing here", "this is a curly quote", "this is not a valid number"]);

    let said = diagnostics(&project(&"(scale: 1.2.3),\n".repeat(10_000), &[]));
    assert_eq!(said.matches("this is not a valid number").count(), 500);
}

#[test]
fn other_encodings_are_named() {
    let latin: Vec<_> = SAMPLE.chars().map(|c| c as u8).collect();
    assert_contains(diagnostics(&saved_as(&latin)), "such as Windows-1252\n --> main.subscene.ron:1:7");
    assert_contains(diagnostics(&saved_as(&utf16(SAMPLE, u16::to_le_bytes))), "UTF-16 without a byte order mark");
}

#[test]
fn nesting_is_allowed_to_the_limit_and_refused_by_name_beyond() {
    let nested =
        |levels: usize| "(usage: [Dynamic], position: (1, 0, 0), children: [".repeat(levels) + &"])".repeat(levels);
    assert_eq!(load(&nested(512), &[]).get::<LocalToWorld>(&["#0"; 512].join("/")).position().x, 512.0);
    [513, 100_000]
        .into_iter()
        .for_each(|levels| assert_contains(diagnostics(&project(&nested(levels), &[])), "limit is 512 levels"));
}

/// A scene with an instance of the first of `count` prefabs, each of which holds `width` of the next.
fn chain(count: usize, width: usize) -> String {
    let instances =
        |next: usize| format!(r#"(prefab: "{next}.prefab.ron"),"#).repeat(if next < count { width } else { 0 });
    let files: Vec<_> = (0..count)
        .map(|at| (format!("{at}.prefab.ron"), format!("Prefab(children: [{}])", instances(at + 1))))
        .collect();
    diagnostics(&project(
        r#"(prefab: "0.prefab.ron")"#,
        &files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>(),
    ))
}

#[test]
fn explosions_are_refused_before_they_are_expanded() {
    assert_contains(chain(10, 10), "more than the limit of 16777216 objects");
    assert_contains(chain(500, 1), "the prefab depth limit is 128");
    assert_eq!(chain(128, 1), "");
    let forest = r#"(components: [Scatter(prefabs: ["p.prefab.ron"], count: 4000000000, size: (1, 1))])"#;
    assert_contains(diagnostics(&project(forest, &[])), "more than the limit of 16777216 objects");
}

#[test]
fn a_huge_file_is_refused_unread() {
    let scratch = Scratch::new();
    std::fs::File::create(scratch.path("scenes/huge.subscene.ron")).unwrap().set_len((1 << 30) + 1).unwrap();
    assert_contains(diagnostics(&scratch.project()), "the file size limit is 1 GiB");
}

#[test]
#[cfg(unix)]
fn links_and_paths_neither_loop_nor_lead_out() {
    let scratch = Scratch::with_scene(r#"(prefab: "link.prefab.ron"), (prefab: "../art/p.prefab.ron")"#);
    scratch.write("../art/p.prefab.ron", "Prefab()");
    for (target, link) in [("../art/p.prefab.ron", "link.prefab.ron"), (".", "again"), ("../art", "art")] {
        std::os::unix::fs::symlink(target, scratch.path("scenes").join(link)).unwrap();
    }
    let (_, said) = scratch.bake("check scenes", 1);
    ["is a link that leads out", "is outside the scenes folder", "makes a loop", "was not followed", "--assets DIR"]
        .into_iter()
        .for_each(|part| assert_contains(&said, part));
    scratch.bake("check scenes --assets art", 0);
}

#[test]
fn declared_fields_can_hold_a_file_and_lead_to_a_scene() {
    let portal = r#"Components({ "Portal": (fields: { "to": SceneId, "sound": Blob(Bytes) }) })"#;
    components! { Portal { to: SceneId, sound: BlobRef<subscene_runtime::schema::blob::FileBytes> } }
    let with = |to: &str| {
        project(
            &format!(r#"(components: [Portal(to: Scene("{to}"), sound: File("a b.wav"))])"#),
            &[("p.components.ron", portal), ("a b.wav", "RIFF")],
        )
    };
    let loaded = Loaded::from(&with("main.subscene.ron"));
    let Portal { to, sound } = *loaded.get("#0");
    assert_eq!((to, loaded.world.blob(sound)), (SceneId::of("main"), Some(&b"RIFF"[..])));
    assert_contains(diagnostics(&with("mian.subscene.ron")), "did you mean `main.subscene.ron`?");
}
