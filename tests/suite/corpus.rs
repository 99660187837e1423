//! Other people's levels, which are not in this repository. `SUBSCENE_CORPUS` names the folder that holds them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use subscene_baking::Project;
use subscene_runtime::prelude::*;

use crate::support::*;

fn corpus() -> PathBuf {
    std::env::var_os("SUBSCENE_CORPUS").expect("set SUBSCENE_CORPUS to the folder with `levels` and `models`").into()
}

fn level_matches(name: &str, objects: usize) {
    let (level, out) = (corpus().join("levels").join(name), tempfile::tempdir().unwrap());
    let project = Project::new(level.join("scenes"));
    assert!(!project.build(&out).unwrap().has_errors(), "{}", diagnostics(&project));
    let loaded = Loaded::new(&Library::open(&out).unwrap(), "level");
    let expected: BTreeMap<String, [f32; 16]> =
        serde_json::from_slice(&std::fs::read(level.join("expected.json")).unwrap()).unwrap();
    assert_eq!(expected.len(), objects);
    for (path, matrix) in expected {
        let baked = loaded.get::<LocalToWorld>(&path).matrix;
        assert!(baked.abs_diff_eq(Mat4::from_cols_array(&matrix), 1e-3), "{path}: {baked} is not {matrix:?}");
    }
}

#[test]
#[ignore = "needs SUBSCENE_CORPUS"]
fn the_platformer_matches_godot() {
    level_matches("platformer", 147);
}

#[test]
#[ignore = "needs SUBSCENE_CORPUS"]
fn the_rooms_match_godot() {
    level_matches("rooms", 1053);
}
