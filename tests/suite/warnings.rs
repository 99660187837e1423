//! Warnings' codes, and the ways to allow one.

use std::fs;

use serde::Deserialize;
use serde_json::Value;
use subscene_baking::{Authoring, BakeError, Baker, Plugin};

use crate::support::*;

const UNUSED: &str = "(position: (1, 0, 0), components: [Health])";
const OVERRULED: &str = "(static: true, components: [Spin])";

fn codes_and_files(settings: &str) -> Vec<String> {
    let warned = scene(&format!("{UNUSED}, {OVERRULED}"));
    let files =
        [("project.settings.ron", settings), ("old/deep/a.subscene.ron", &warned), ("new/b.subscene.ron", &warned)];
    let report = project("", &files).check().unwrap();
    let found = report.diagnostics.iter();
    found
        .map(|each| {
            format!(
                "{} {}",
                each.code.as_deref().unwrap_or("error"),
                each.place.file.split(['/', '\\']).next().unwrap()
            )
        })
        .collect()
}

#[test]
fn a_code_is_shown_and_can_be_allowed_without_baking_again() {
    let scratch = Scratch::with_scene(&format!("{UNUSED}, {OVERRULED}"));
    assert_contains(scratch.bake("scenes --deny-warnings", 1).1, "warning[unused-transform]");
    let (stdout, _) = scratch.bake("check scenes --message-format json --allow unused-transform", 0);
    let events: Vec<Value> = stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((&events[0]["code"], events.len()), (&"static-and-dynamic".into(), 2));
    let (_, stderr) = scratch.bake("scenes --deny-warnings --allow unused-transform --allow static-and-dynamic", 0);
    assert_contains(stderr, "1 scene fresh");
    scratch.write("project.settings.ron", r#"Settings(allow: ["unused-transform", "static-and-dynamic"])"#);
    assert_contains(scratch.bake("scenes --deny-warnings", 0).1, "1 scene fresh");
    fs::remove_file(scratch.path("scenes/project.settings.ron")).unwrap();
    scratch.bake("scenes --deny-warnings", 1);
}

#[test]
fn settings_allow_a_code_everywhere_or_by_path() {
    assert_eq!(codes_and_files("Settings()").len(), 4);
    assert_eq!(
        codes_and_files(r#"Settings(allow: ["unused-transform"])"#),
        ["static-and-dynamic new", "static-and-dynamic old"]
    );
    for pattern in ["old", "old/", "old/**", "/old/*/a.subscene.ron", "deep", "a.*", r"old\\deep"] {
        let settings = format!(
            r#"Settings(allow: ["static-and-dynamic"], paths: {{ "{pattern}": (allow: ["unused-transform"]) }})"#
        );
        assert_eq!(codes_and_files(&settings), ["unused-transform new"], "{pattern}");
    }
}

#[test]
fn a_setting_that_does_nothing_is_reported() {
    for (settings, first) in [
        (r#"Settings(allow: ["unused-transfrom"])"#, "unknown-code"),
        (r#"Settings(paths: { "older": (allow: ["unused-transform"]) })"#, "unused-pattern"),
        (r#"Settings(paths: { "a**b": () })"#, "error"),
        (r#"Settings(alow: [])"#, "error"),
        (r#"Settings(allow: ["#, "error"),
    ] {
        assert_eq!(codes_and_files(settings)[0], format!("{first} project.settings.ron"), "{settings}");
    }
    assert_contains(
        Scratch::with_scene("").bake("check scenes --allow far-positon", 0).1,
        "did you mean `far-position`?",
    );
    assert_contains(diagnostics(&project("", &[("levels/project.settings.ron", "Settings()")])), "were not read");
}

#[test]
fn a_plugin_names_its_own_warnings() {
    #[derive(Authoring, Deserialize)]
    struct Road;
    fn bake(_: &Road, baker: &mut Baker) -> Result<(), BakeError> {
        baker.warn(BakeError::new("it is steep").code("steep-road"));
        Ok(())
    }
    let project = project("(components: [Road])", &[]).plugin(Plugin::new("roads").baker(bake).warning("steep-road"));
    assert_contains(diagnostics(&project), "warning[steep-road]: it is steep");
    assert_eq!(diagnostics(&project.allow("steep-road")), "");
}

#[test]
fn the_manual_lists_every_code_and_no_other() {
    let manual = fs::read_to_string(repository().join("docs/warnings.md")).unwrap();
    let listed: Vec<_> = manual.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    let mut allowing = stock("", &[]);
    for code in &listed {
        allowing = allowing.allow(*code);
    }
    assert_eq!(diagnostics(&allowing), "");
    let source = fs::read_to_string(repository().join("baking/src/diagnostic/code.rs")).unwrap();
    let defined: Vec<_> = source.lines().filter_map(|line| line.split_once(" = \"")?.1.strip_suffix("\",")).collect();
    assert!(defined.len() > 10);
    for code in defined {
        assert!(listed.contains(&code), "`{code}` is not in the manual");
    }
}

#[test]
fn allowing_one_file_hides_nothing_in_another() {
    let far = "(position: (0, 0, 35786000.5), usage: [Renderable])";
    let files = [
        ("project.settings.ron", r#"Settings(paths: { "ok": (allow: ["far-position"]) })"#),
        ("ok/p.prefab.ron", &format!("Prefab(children: [{far}])")),
    ];
    let report = project(&format!(r#"(prefab: "ok/p.prefab.ron"), {far}"#), &files).check().unwrap();
    assert_eq!(report.diagnostics.iter().map(|each| &*each.place.file).collect::<Vec<_>>(), ["main.subscene.ron"]);
}
