//! Packs: their size, a patch's, and loading from one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use subscene_baking::{Compression, Packer, Project};

use crate::city::{self, City};
use crate::loading::{self, ONE_THREAD, TWO_THREADS};
use crate::measure::{Bar, Bench, Row, compared, in_child, timed};

const SMALLEST: Compression = Compression::Zstd { level: 19 };

fn pack(folder: &Path, name: &str, compression: Compression) -> f64 {
    Packer::new(folder.join("baked")).compression(compression).write(folder.join(name)).unwrap().bytes as f64
}

/// The archive has only what ships, with no owners or dates.
fn against_tar(folder: &Path) -> Row {
    let script = "tar -c --sort=name --exclude='.[a-z]*' --owner=0 --group=0 --numeric-owner --mtime=@0 -C baked . | zstd -19 -c";
    let (tar_ms, archive) =
        timed(|| Command::new("bash").args(["-o", "pipefail", "-c", script]).current_dir(folder).output().unwrap());
    assert!(archive.status.success(), "this needs `tar` and `zstd`");
    let (us_ms, us) = timed(|| pack(folder, "zstd.pack", SMALLEST));
    let tar = archive.stdout.len() as f64;
    let figures = [
        ("us_bytes", us),
        ("tar_bytes", tar),
        ("lz4_bytes", pack(folder, "lz4.pack", Compression::Lz4)),
        ("uncompressed_bytes", pack(folder, "plain.pack", Compression::None)),
        ("us_ms", us_ms),
        ("tar_ms", tar_ms),
    ];
    Row::new(us / tar, Bar::AtMost(1.0), &figures)
}

fn samples(bench: &Bench) -> PathBuf {
    bench.folder("samples", |folder| {
        let scenes = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenes");
        assert!(
            !Project::new(scenes)
                .plugins(bake_cli::bundled_plugins())
                .build(folder.join("baked"))
                .unwrap()
                .has_errors()
        );
    })
}

pub fn pack_size(bench: &Bench) -> Row {
    Row::worst([("samples", against_tar(&samples(bench))), ("city", against_tar(&loading::mixed_city(bench)))])
}

/// The city in a grid of 100 cells. One object in a hundred refers to a landmark in section 0, and a second landmark is added before it.
fn patch_of(bench: &Bench, is_named: bool) -> Row {
    let folder = bench.new_folder();
    let scenes = folder.join("scenes");
    City::mixed(0, 0).write_sources(&scenes);
    fs::write(scenes.join("sights.components.ron"), r#"Components({ "Faces": (fields: { "sight": Entity }) })"#)
        .unwrap();
    let mut objects = String::new();
    for (line, object) in City::all_static(bench.entities).named(is_named).objects(0).lines().enumerate() {
        let reference =
            if line % 100 == 0 { r#"components: [Faces(sight: Object("Spire")), "# } else { "components: [" };
        objects += &object.replace("components: [", reference);
        objects.push('\n');
    }
    let bake_with = |added: &str| {
        let text =
            format!("Subscene(grid: 100, objects: [{added} (name: \"Spire\", components: [Speed]),\n{objects}])");
        fs::write(scenes.join("block0.subscene.ron"), text).unwrap();
        drop(city::bake(&folder));
    };
    bake_with("");
    let whole = pack(&folder, "game.pack", SMALLEST);
    bake_with(if is_named { r#"(name: "Statue", components: [Speed]),"# } else { "(components: [Speed])," });
    let packer = Packer::new(folder.join("baked")).compression(SMALLEST).since(folder.join("game.pack"));
    let patch = packer.write(folder.join("patch.pack")).unwrap().bytes as f64;
    let patched = subscene_runtime::scene::Library::open(folder.join("game.pack"))
        .unwrap()
        .with(folder.join("patch.pack"))
        .unwrap();
    assert!(patched.verify().is_empty() && patched.sections("block0").unwrap().count() > 100);
    Row::new(patch / whole, Bar::AtMost(0.01), &[("patch_bytes", patch), ("pack_bytes", whole)])
}

pub fn patch_size(bench: &Bench) -> Row {
    Row::worst([("named", patch_of(bench, true)), ("unnamed", patch_of(bench, false))])
}

/// The pack is lz4, which is what the manual advises for speed. The ratio is the worse of one thread and two.
pub fn load_pack(bench: &Bench) -> Row {
    let folder = loading::mixed_city(bench);
    pack(&folder, "lz4.pack", Compression::Lz4);
    pack(&folder, "zstd.pack", SMALLEST);
    pack(&folder, "plain.pack", Compression::None);
    let [us_one, hecs_one, us_two, hecs_two, zstd_one, zstd_two, plain] = compared(
        11,
        [
            &mut || in_child("load-lz4.pack", &folder, &[ONE_THREAD]),
            &mut || in_child("hecs-load", &folder, &[ONE_THREAD]),
            &mut || in_child("load-lz4.pack", &folder, &[TWO_THREADS]),
            &mut || in_child("hecs-load", &folder, &[TWO_THREADS]),
            &mut || in_child("load-zstd.pack", &folder, &[ONE_THREAD]),
            &mut || in_child("load-zstd.pack", &folder, &[TWO_THREADS]),
            &mut || in_child("load-plain.pack", &folder, &[ONE_THREAD]),
        ],
    );
    let figures = [
        ("us_one_thread_ms", us_one.ms),
        ("hecs_one_thread_ms", hecs_one.ms),
        ("us_two_threads_ms", us_two.ms),
        ("hecs_two_threads_ms", hecs_two.ms),
        ("us_load_alone_ms", us_one.part_ms),
        ("zstd_one_thread_ms", zstd_one.ms),
        ("zstd_two_threads_ms", zstd_two.ms),
        ("uncompressed_ms", plain.ms),
        ("us_private_mib", us_one.memory_mib),
    ];
    Row::new((hecs_one.ms / us_one.ms).min(hecs_two.ms / us_two.ms), Bar::AtLeast(1.0), &figures)
}
