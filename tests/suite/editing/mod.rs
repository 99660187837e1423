//! Help with writing scenes: the language server's answers, formatting, renaming, and the viewer's actions.

mod completion;
mod formatting;
mod moving;
mod navigation;
mod placing;
mod properties;
mod renaming;
mod server;
mod writing;

use std::collections::BTreeMap;

use subscene_baking::editing::{SourcePath, Workspace};

use crate::animation::models;
use crate::support::*;

const MAIN: &str = r##"Subscene(objects: [
    // The old one.
    (name: "Mühle", prefab: "props/mill.prefab.ron", components: [Health(max: 7)], overrides: {
        "Roof/Sails": (components: [Spin(speed: 9)]),
    }),
    (prefab: "props/mill.prefab.ron", position: (9, 0, 0)),
    (name: "Guard 🛡", components: [Follow(target: Object("Mühle/Roof/Sails")), Door(armor: Heavy), Shield], disabled: [Shield]),
    (name: "Keep", components: [Tower(stats: File("data/keep.ron")), Light(color: "#ff8000"), Follow(target: Object("Mill"))]),
    (name: "Arm", prefab: "arm.glb", components: [Animator(clip: "Raise")]),
])
"##;

const MILL: &str = r#"// Grinds corn.
Prefab(name: "Mill", components: [Health(current: 5)], children: [
    (name: "Roof", position: (0, 3, 0), children: [
        (name: "Sails", components: [Spin(speed: 1), Follow(target: Object("../Vane"))]),
        (name: "Vane", components: [Tower(stats: File("../data/keep.ron")), Follow(target: Object("Roof/Sails"))]),
    ]),
])
"#;

fn village() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("main.subscene.ron", MAIN);
    scratch.write("props/mill.prefab.ron", MILL);
    scratch.write("data/keep.ron", "(title: \"Keep\", costs: [1, 2])\n");
    scratch.write("arm.glb", models::arm().to_glb());
    scratch
}

fn file(path: &str) -> SourcePath {
    SourcePath::new(path)
}

impl Scratch {
    fn workspace(&self) -> Workspace {
        Workspace::new(self.project())
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path("scenes").join(path)).unwrap()
    }

    /// Every file of the scenes folder, hidden or not.
    fn sources(&self) -> BTreeMap<String, Vec<u8>> {
        let entries = walkdir::WalkDir::new(self.path("scenes")).into_iter().map(Result::unwrap);
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.map(|entry| (entry.path().display().to_string(), std::fs::read(entry.path()).unwrap())).collect()
    }

    /// The offset of the `|` in `marked`, which without that is in the file.
    #[track_caller]
    fn offset(&self, path: &str, marked: &str) -> usize {
        self.read(path).find(&marked.replace('|', "")).unwrap() + marked.find('|').unwrap()
    }

    /// Runs a command that must be refused, with this in its message, and must change nothing.
    #[track_caller]
    fn refuses(&self, arguments: &str, status: i32, expected: &str) {
        let before = self.sources();
        assert_contains(&self.bake(arguments, status).1, expected);
        assert!(self.sources() == before);
    }
}
