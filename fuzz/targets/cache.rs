//! A damaged cache. The bake must go through, and its output must load.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use subscene_baking::Project;
use subscene_fuzz::{Damage, resealed};
use subscene_runtime::prelude::*;

const CACHE: &str = "baked/.cache/subscene.cache";
const MANIFEST: &str = "baked/subscene.manifest";

fn bake(folder: &std::path::Path) {
    let report =
        Project::new(folder.join("scenes")).jobs(std::num::NonZeroUsize::MIN).build(folder.join("baked")).unwrap();
    report.diagnostics.iter().for_each(|diagnostic| drop(diagnostic.render(true)));
}

/// A project with a good scene, one with a warning and one with an error; and its first cache and manifest.
static PROJECT: LazyLock<(tempfile::TempDir, [Vec<u8>; 2])> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("scenes")).unwrap();
    for (name, fields) in
        [("good", "usage: [Dynamic]"), ("odd", "usage: [Dynamic], static: true"), ("bad", "components: [Unknown]")]
    {
        fs::write(
            folder.path().join(format!("scenes/{name}.subscene.ron")),
            format!("Subscene(objects: [({fields})])"),
        )
        .unwrap();
    }
    bake(folder.path());
    let files = [CACHE, MANIFEST].map(|name| fs::read(folder.path().join(name)).unwrap());
    (folder, files)
});

libfuzzer_sys::fuzz_target!(|damage: Vec<Damage>| {
    let (folder, [cache, manifest]) = (PROJECT.0.path(), &PROJECT.1);
    fs::write(folder.join(CACHE), resealed(cache, &damage).0).unwrap();
    fs::remove_file(folder.join(MANIFEST)).and_then(|()| fs::write(folder.join(MANIFEST), manifest)).unwrap();
    bake(folder);
    World::new().load(&Library::open(folder.join("baked")).unwrap(), "good").unwrap();
});
