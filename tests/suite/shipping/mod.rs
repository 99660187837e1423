//! Packs, patches, mods, downloads and servers.

mod command_line;
mod damage;
mod downloads;
mod packs;
mod stacks;
mod targets;

use std::fs;
use std::path::PathBuf;

use subscene_baking::{Compression, Packer};
use subscene_runtime::prelude::*;

use crate::support::*;

const ZSTD: Compression = Compression::Zstd { level: 3 };
const COMPRESSIONS: [Compression; 3] = [Compression::None, Compression::Lz4, ZSTD];

/// Section 0 is small. Each of the others has so many objects, which refer into it, and a large blob of its own.
fn valley(each: usize, extra: &str) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut objects = format!(r#"{extra} (name: "Well", components: [Health, Waypoint([(point: (1, 2, 3))])]),"#);
    for section in 1..=3 {
        let costs: String = (0..5000).map(|_| format!("{},", random.u16(..))).collect();
        objects += &format!(
            r#"(name: "Tower{section}", section: {section}, position: ({section}00, 0, 0), usage: [Renderable], components: [Tower(stats: (costs: [{costs}]))]),"#
        );
        for index in 0..each {
            let position = (100.0 * section as f32 + random.f32(), 0, random.f32());
            let component = if index % 4 == 0 { r#"Follow(target: Object("Well")), Spin"# } else { "Door(key: 7)" };
            objects += &format!(
                "(name: \"o{section}-{index}\", section: {section}, position: {position:?}, usage: [Renderable], components: [{component}]),\n"
            );
        }
    }
    objects
}

/// With a second scene, `caves/deep`.
fn game(each: usize) -> Scratch {
    let scratch = Scratch::with_scene(&valley(each, ""));
    scratch.write("caves/deep.subscene.ron", scene(r#"(name: "Bat", components: [Health(max: 3)])"#));
    scratch.build();
    scratch
}

impl Scratch {
    #[track_caller]
    fn pack(&self, name: &str, options: impl FnOnce(Packer) -> Packer) -> PathBuf {
        options(Packer::new(self.path("baked"))).write(self.path(name)).unwrap();
        self.path(name)
    }
}

fn size(file: &PathBuf) -> u64 {
    fs::metadata(file).unwrap().len()
}

/// It has the same scenes, and each of their files has the same bytes.
#[track_caller]
fn assert_same(actual: &Library, expected: &Library) {
    assert_eq!(actual.manifest(), expected.manifest());
    for (id, _) in expected.manifest().scenes.iter().flat_map(|scene| scene.file_ids()) {
        assert!(*actual.read_file(id).unwrap() == *expected.read_file(id).unwrap(), "{}", id.path());
    }
}
