//! One pack.

use std::fs;

use subscene_baking::{Compression, Packer, Project};
use subscene_runtime::prelude::*;
use subscene_runtime::scene::Layer;
use subscene_runtime::schema::image::{Filter, Run};

use super::*;

#[test]
fn every_kind_of_pack_holds_what_its_folder_does_and_is_the_same_each_time() {
    let scratch = game(5000);
    let folder = scratch.build();
    let mut sizes = Vec::new();
    for compression in COMPRESSIONS {
        let file = scratch.pack("game.pack", |packer| packer.compression(compression));
        let loose = scratch.pack("site/game.pack", |packer| packer.compression(compression).loose());
        let bytes = fs::read(&file).unwrap();
        for layer in [Layer::from(&file), Layer::from(&loose), Layer::from_bytes("game", bytes.clone())] {
            assert_same(&Library::from_layer(layer).unwrap(), &folder);
        }
        // From another pack, and on one thread.
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        one_thread.install(|| Packer::new(&loose).compression(compression).write(scratch.path("again.pack"))).unwrap();
        assert!(fs::read(scratch.path("again.pack")).unwrap() == bytes);
        sizes.push(bytes.len());
    }
    assert!(sizes[0] > 3 * sizes[1] && sizes[1] > sizes[2], "{sizes:?}");
}

#[test]
fn a_world_loads_and_streams_from_a_pack_and_borrows_its_chunks() {
    let scratch = game(3000);
    let expected = Loaded::new(&scratch.build(), "main");
    for compression in COMPRESSIONS {
        let library = Library::open(scratch.pack("game.pack", |packer| packer.compression(compression))).unwrap();
        let loaded = Loaded::new(&library, "main");
        assert_eq!(loaded.state(), expected.state());
        let borrowed =
            |loaded: &Loaded| loaded.world.archetypes().map(|archetype| archetype.mapped_chunks).sum::<usize>();
        assert!(borrowed(&loaded) > 0 && borrowed(&loaded) == borrowed(&expected));

        let mut world = World::new();
        let scene = world.open_scene(&library.verified(), "main", None).unwrap();
        world.request_scene(scene, 0).unwrap();
        eventually(|| {
            world.stream(std::time::Duration::MAX);
            world.scene_state(scene).is_loaded()
        });
        assert_eq!(state(&world, scene), expected.state());
    }
}

#[test]
fn models_textures_and_the_first_format_survive_packing() {
    let scratch = Scratch::new();
    let samples = Project::new(repository().join("scenes")).plugins(bake_cli::bundled_plugins()).only_scene("town");
    assert!(!samples.build(scratch.path("town")).unwrap().has_errors());
    for source in [scratch.path("town"), repository().join("tests/formats/1/baked")] {
        for compression in COMPRESSIONS {
            Packer::new(&source).compression(compression).write(scratch.path("game.pack")).unwrap();
            assert_same(&Library::open(scratch.path("game.pack")).unwrap(), &Library::open(&source).unwrap());
        }
    }
}

#[test]
fn any_filter_is_undone() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..200 {
        let mut filter = Filter { repeats: random.u32(1..4), runs: Vec::new() };
        let mut repeats = vec![Vec::new(); filter.repeats as usize];
        let mut stored = Vec::new();
        for _ in 0..random.u32(1..4) {
            let (width, count) = (random.u32(1..20), random.u32(40..600));
            let run =
                Run { width, count, is_delta: random.bool(), constants: random.u64(..), palettes: random.u64(..) };
            let mut values = Vec::new();
            for index in (0..width * count * filter.repeats).map(|at| at % width) {
                let is_constant = run.constants >> (index / 4) & 1 == 1;
                values.push(index as u8 + if is_constant { 0 } else { 201 * random.u8(..2) });
            }
            run.store(&values, &mut stored).unwrap();
            for (repeat, part) in repeats.iter_mut().zip(values.chunks((width * count) as usize)) {
                repeat.extend_from_slice(part);
            }
            filter.runs.push(run);
        }
        let mut restored = vec![0; repeats.concat().len()];
        assert_eq!(filter.sizes(), Some([restored.len() as u64, stored.len() as u64]));
        filter.restore(&mut stored, &mut restored);
        assert!(restored == repeats.concat(), "{filter:?}");
    }
}

#[test]
fn with_the_old_layout_only_what_has_changed_is_elsewhere() {
    for compression in [Compression::None, Compression::Lz4] {
        let scratch = game(5000);
        let old = scratch.pack("old.pack", |packer| packer.compression(compression));
        scratch.write("caves/deep.subscene.ron", scene(&"(components: [Health]),".repeat(500)));
        let folder = scratch.build();
        let new = scratch.pack("new.pack", |packer| packer.compression(compression).layout_of(&old));
        let plain = scratch.pack("plain.pack", |packer| packer.compression(compression));
        assert_same(&Library::open(&new).unwrap(), &folder);
        let share_in_place = |file: &PathBuf| {
            let (old, new) = (fs::read(&old).unwrap(), fs::read(file).unwrap());
            let same = old.chunks(1024).zip(new.chunks(1024)).filter(|(old, new)| old == new).count();
            100 * same / old.chunks(1024).count()
        };
        assert!(share_in_place(&new) >= 95 && share_in_place(&plain) < 50, "{}", share_in_place(&new));
    }
}

#[test]
fn a_live_link_follows_a_pack_that_is_written_again() {
    let scratch = Scratch::with_scene(r#"(name: "A", components: [Health(max: 1)])"#);
    scratch.build();
    let mut library = Library::open(scratch.pack("game.pack", |packer| packer)).unwrap();
    let mut loaded = Loaded::new(&library, "main");
    scratch.write("main.subscene.ron", scene(r#"(name: "A", components: [Health(max: 2)])"#));
    scratch.build();
    assert!(!library.has_changed());
    scratch.pack("game.pack", |packer| packer.compression(Compression::Lz4));
    loaded.world.live_link(&mut library).unwrap();
    assert_eq!(loaded.get::<Health>("A").max, 2.0);
}

/// `tests/formats/pack-1` is never edited. Its game is format 1's fixture with a scene of 3,000 objects, which its patch renumbers.
#[test]
fn packs_of_the_first_version_open_whole() {
    let stored = repository().join("tests/formats/pack-1");
    let fixture = Library::open(repository().join("tests/formats/1/baked")).unwrap();
    for name in ["lz4.pack", "zstd.pack"] {
        let game = Library::open(stored.join(name)).unwrap();
        let patched = game.with(stored.join("patch.pack")).unwrap();
        assert!(game.verify().is_empty() && patched.verify().is_empty());
        assert_eq!([&game, &patched].map(|library| Loaded::new(library, "crowd").world.len()), [3000, 3001]);
        for scene in fixture.scenes() {
            assert_eq!(Loaded::new(&patched, scene).state(), Loaded::new(&fixture, scene).state());
        }
    }
}

#[test]
fn a_scene_whose_last_bake_failed_is_not_packed() {
    let scratch = game(1);
    scratch.write("caves/deep.subscene.ron", scene("(components: [Helth])"));
    assert!(scratch.project().build(scratch.path("baked")).unwrap().has_errors());
    let error = Packer::new(scratch.path("baked")).write(scratch.path("game.pack")).unwrap_err();
    assert_contains(error, "the last bake of `caves/deep` failed");
    scratch.pack("rest.pack", |packer| packer.except("caves"));
}

#[test]
fn the_draft_of_a_killed_run_is_removed_by_the_next() {
    let scratch = game(1);
    let [own, other] = [".game.pack.draft-a1b2c3", ".dlc.pack.draft-a1b2c3"].map(|name| scratch.path(name));
    fs::write(&own, "half").unwrap();
    fs::write(&other, "half").unwrap();
    scratch.pack("game.pack", |packer| packer);
    assert_eq!((own.exists(), other.exists()), (false, true));
}
