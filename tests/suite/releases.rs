//! Programs and scripts that were written against a release. `.ci/api` checks every signature besides.

use crate::support::*;

#[rustfmt::skip]
#[allow(deprecated, clippy::all, reason = "it is never edited, so it cannot follow new advice")]
#[path = "../releases/0.1.0/program.rs"]
mod program_for_0_1_0;

#[rustfmt::skip]
#[allow(deprecated, clippy::all, reason = "it is never edited, so it cannot follow new advice")]
#[path = "../releases/0.2.0/program.rs"]
mod program_for_0_2_0;

#[test]
#[cfg(unix)]
fn the_script_of_each_release_still_passes() {
    for release in std::fs::read_dir(repository().join("tests/releases")).unwrap() {
        let folder = tempfile::tempdir().unwrap();
        let output = std::process::Command::new("bash")
            .arg(release.unwrap().path().join("script.sh"))
            .arg(env!("CARGO_BIN_EXE_stock-bake"))
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

/// If this fails, restore the folder. A guard that is edited to fit a change guards nothing.
#[test]
fn what_is_frozen_has_not_been_edited() {
    let frozen = [
        ("tests/formats/1", "ec9e78feb4ced544"),
        ("tests/formats/2", "b13e88e85306cdb2"),
        ("tests/formats/pack-1", "df0ad989e34ac50e"),
        ("tests/formats/save-1", "b0f317c2a4d84fbb"),
        ("tests/releases/0.1.0", "73640c4a0ec7e392"),
        ("tests/releases/0.2.0", "ef402a922e9f9cec"),
    ];
    for (folder, expected) in frozen {
        let mut hasher = blake3::Hasher::new();
        for (name, bytes) in shipped(&repository().join(folder)) {
            hasher.update(name.as_bytes()).update(&bytes);
        }
        assert_eq!(&hasher.finalize().to_hex()[..16], expected, "{folder}");
    }
}
