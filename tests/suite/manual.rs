//! The manual: its RON bakes, its Rust is among the doctests, and its links lead somewhere.

use std::path::PathBuf;

use subscene_baking::Project;

use crate::support::*;

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let docs = std::fs::read_dir(repository().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths =
        docs.filter(|path| path.extension().is_some_and(|end| end == "md")).chain([repository().join("README.md")]);
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap().replace('\r', "")))
}

/// A snippet's first line is a comment with its file's name, and a page's snippets are one project.
#[test]
fn every_ron_snippet_bakes_with_no_warning() {
    let villager = std::fs::read(repository().join("scenes/town/villager.glb")).unwrap();
    let mut baked = 0;
    // Bevy's page needs its game's export, and `.ci/bevy` follows it.
    for (path, text) in pages().filter(|(path, text)| text.contains("```ron") && !path.ends_with("bevy.md")) {
        let snippets = text.split("```ron\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
        let files = snippets.map(|snippet| snippet.strip_prefix("// ").unwrap().split_once('\n').unwrap());
        let files = files.map(|(name, text)| (name, text.as_bytes())).chain([("villager.glb", &villager[..])]);
        let project = Project::in_memory(files).plugins(bake_cli::bundled_plugins());
        assert_eq!(diagnostics(&project), "", "{}", path.display());
        baked += project.check().unwrap().scenes.len();
    }
    assert!(baked >= 7);
}

#[test]
fn every_page_with_rust_is_a_doctest() {
    let lists = [include_str!("../src/lib.rs"), include_str!("../../plugins/bevy/checks/src/lib.rs")].concat();
    for (path, _) in pages().filter(|(_, text)| text.contains("```rust")) {
        assert_contains(&lists, path.file_name().unwrap().to_str().unwrap());
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    for (path, text) in pages() {
        for link in text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target =
                std::fs::read(if file.is_empty() { path.clone() } else { path.with_file_name(file) }).expect(link);
            let is_heading = |line: &str| {
                line.starts_with('#') && line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-") == anchor
            };
            assert!(
                anchor.is_empty() || String::from_utf8_lossy(&target).lines().any(is_heading),
                "{link} in {}",
                path.display()
            );
        }
    }
}
