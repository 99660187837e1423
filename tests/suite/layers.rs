//! Each crate is a stack of layers, as `docs/architecture.md` lists them, and imports go only downwards.

use std::fs;

use crate::support::*;

/// The first name in each row of the table that follows a heading: the highest layer first.
fn layers_under(heading: &str) -> Vec<String> {
    let manual = fs::read_to_string(repository().join("docs/architecture.md")).unwrap();
    let lines = manual.split_once(heading).unwrap().1.lines().skip_while(|line| !line.starts_with("| `"));
    lines.map_while(|line| Some(line.strip_prefix("| `")?.split('`').next()?.to_owned())).collect()
}

/// What a file names at the top of its crate. `depth` is how many times `super::` leads there.
fn imports(source: &str, depth: usize) -> Vec<String> {
    // An exported macro expands in a game's code, which has only the public names.
    let code = source.split("#[cfg(test)]").next().unwrap().replace("$crate::", "");
    let mut names = Vec::new();
    for line in code.lines().filter(|line| !line.trim_start().starts_with("//")) {
        for prefix in ["crate::".to_owned(), "super::".repeat(depth)] {
            for (at, _) in line.match_indices(&prefix) {
                let rest = &line[at + prefix.len()..];
                names.push(rest.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect());
            }
        }
    }
    names
}

/// Each import that is not of the file's own layer or a lower one. A name that `lib.rs` re-exports would hide its layer.
fn faults(layers: &[String], path: &str, source: &str) -> Vec<String> {
    let parts: Vec<_> = path.trim_end_matches(".rs").split('/').filter(|part| *part != "mod").collect();
    let Some(own) = layers.iter().position(|layer| layer == parts[0]) else {
        return vec![format!("{path} is in no layer")];
    };
    let imports = imports(source, parts.len()).into_iter();
    imports.filter(|name| !layers[own..].contains(name)).map(|name| format!("{path} imports `{name}`")).collect()
}

#[test]
fn no_layer_imports_one_above_it() {
    for (folder, heading) in [("baking/src", "### Baking"), ("runtime/src", "### The runtime")] {
        let root = repository().join(folder);
        let layers = layers_under(heading);
        let mut found = Vec::new();
        for entry in walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap) {
            let path = entry.path().strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/");
            if path.ends_with(".rs") && path != "lib.rs" {
                found.extend(faults(&layers, &path, &fs::read_to_string(entry.path()).unwrap()));
            }
        }
        assert_eq!(found, [""; 0], "in {folder}");
        for layer in layers {
            assert!(root.join(&layer).is_dir() || root.join(format!("{layer}.rs")).is_file(), "`{layer}` has gone");
        }
    }
}

#[test]
fn each_way_of_importing_upwards_is_noticed() {
    let layers = ["high", "middle", "low"].map(String::from);
    assert_eq!(faults(&layers, "middle/part.rs", "use crate::low::A;\nuse super::B; // crate::middle"), [""; 0]);
    for source in
        ["use crate::high::A;", "let a = crate::ReExported;", "use crate::{low, high};", "use super::super::high;"]
    {
        assert_eq!(faults(&layers, "middle/part.rs", source).len(), 1, "{source}");
    }
    assert_eq!(faults(&layers, "middle/mod.rs", "use super::high::A;").len(), 1);
    assert_eq!(faults(&layers, "stray.rs", "").len(), 1);
}
