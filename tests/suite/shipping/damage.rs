//! Packs are other people's bytes.

use subscene_runtime::prelude::*;
use subscene_runtime::scene::{Layer, LoadError};
use subscene_runtime::schema::image::pack::*;
use subscene_runtime::schema::image::{Manifest, Sealed, encode};

use super::*;

fn small_pack(compression: Compression) -> Vec<u8> {
    let objects: String = (0..40).map(|at| format!("(position: ({at}, 0, 0), components: [Spin, Door]),")).collect();
    let scratch = Scratch::with_scene(&objects);
    scratch.build();
    fs::read(scratch.pack("game.pack", |packer| packer.compression(compression))).unwrap()
}

fn load(layer: Layer) -> Result<World, LoadError> {
    let mut world = World::new();
    world.load(&Library::from_layer(layer)?, "main")?;
    world.check_consistency().unwrap();
    Ok(world)
}

fn load_bytes(bytes: Vec<u8>) -> Result<World, LoadError> {
    load(Layer::from_bytes("mod.pack", bytes))
}

/// The pack with another index, and checksums that fit.
fn with_index(pack: &[u8], change: impl FnOnce(&mut Index)) -> Vec<u8> {
    let mut index = Layer::from_bytes("", pack.into()).pack_index().unwrap().unwrap();
    change(&mut index);
    with_index_bytes(pack, encode(&index))
}

fn with_index_bytes(pack: &[u8], stored: Vec<u8>) -> Vec<u8> {
    let start = PackHead::open(pack).unwrap().index.start;
    let len = stored.len() as u64;
    let head = PackHead {
        index: Block { start, len, unpacked_len: len, checksum: Block::checksum_of(&stored), ..Block::default() },
    }
    .to_bytes();
    [&head, &pack[head.len()..start as usize], &stored].concat()
}

#[test]
fn every_truncation_is_an_error_and_every_altered_byte_is_one_or_a_sound_world() {
    for compression in COMPRESSIONS {
        let pack = small_pack(compression);
        let count = load_bytes(pack.clone()).unwrap().len();
        for at in 0..pack.len() {
            assert_contains(load_bytes(pack[..at].into()).unwrap_err(), "mod.pack");
            let mut altered = pack.clone();
            altered[at] ^= 1 << (at % 8);
            if let Ok(world) = load_bytes(altered) {
                // A compressed pack has nothing unchecked but the zeroes after its header.
                assert!(world.len() == count && (compression == Compression::None || at < HEAD_BYTES as usize), "{at}");
            }
        }
    }
}

#[test]
fn altered_blocks_with_checksums_that_fit_are_errors_or_sound_worlds() {
    for compression in [Compression::Lz4, ZSTD] {
        let pack = small_pack(compression);
        let block = Layer::from_bytes("", pack.clone()).pack_index().unwrap().unwrap().blocks[0];
        let range = block.start as usize..(block.start + block.len) as usize;
        let mut refused = 0;
        for at in range.clone() {
            let mut altered = pack.clone();
            altered[at] ^= 1 << (at % 8);
            let checksum = Block::checksum_of(&altered[range.clone()]);
            refused +=
                usize::from(load_bytes(with_index(&altered, |index| index.blocks[0].checksum = checksum)).is_err());
        }
        assert!(refused > 0 && refused < range.len());
    }
}

/// A manifest whose one scene has a thousand records of no bytes.
fn with_empty_sections() -> Vec<u8> {
    let scene = encode(&("main", vec![Vec::<u8>::new(); 1000]));
    Sealed::seal(Manifest::MAGIC, &encode(&vec![scene])).0
}

#[test]
fn sizes_and_positions_that_lie_are_refused_by_name() {
    let pack = small_pack(ZSTD);
    type Lie = fn(&mut Index);
    let lies: [(Lie, &str); 13] = [
        (|index| index.blocks[0].unpacked_len = 1, "larger than what it holds"),
        (|index| index.manifest = with_empty_sections(), "too short"),
        (
            |index| {
                index.blocks.push(index.blocks[0]);
                let later = Span { block: Some(1), ..index.files[0].spans[0] };
                index.files[0].spans.insert(0, later);
            },
            "out of order",
        ),
        (|index| index.blocks[0].unpacked_len = u64::MAX, "the limit of 4 MiB"),
        (|index| index.blocks[0].unpacked_len += 1, "cannot be unpacked"),
        (|index| index.blocks[0].start = u64::MAX, "out of range"),
        (|index| index.blocks[0].part = Some(0), "out of range"),
        (|index| index.files[0].spans[0].start = u64::MAX, "out of range"),
        (|index| index.files[0].spans[0].block = None, "has no bytes"),
        (|index| index.filters[0].repeats = u32::MAX, "does not fit"),
        (|index| index.files[0].spans = vec![index.files[0].spans[0]; 999], "the limit of 256 spans"),
        (|index| index.files[0].earlier = Some(index.files[0].id), "it lacks `images/"),
        (
            |index| {
                index.blocks = vec![Block { unpacked_len: MOST_BLOCK_BYTES, ..index.blocks[0] }; 300];
                // What a part is said to take must not raise the limit.
                index.parts.push([0; 16]);
                index.blocks.push(Block { part: Some(0), len: 1 << 30, unpacked_len: 1 << 30, ..Block::default() });
            },
            "beyond its limit",
        ),
    ];
    for (lie, message) in lies {
        assert_contains(load_bytes(with_index(&pack, lie)).unwrap_err(), message);
    }
    assert_contains(
        load(Layer::from_bytes("mod.pack", pack.clone()).with_limit(999)).unwrap_err(),
        "beyond its limit of 999",
    );
    let mut newer = pack.clone();
    newer[8] += 1;
    assert_contains(load_bytes(newer).unwrap_err(), "a newer Subscene");
}

#[test]
fn any_index_gives_an_error_or_a_sound_world() {
    let objects = |first: u32| -> String {
        (first..300)
            .map(|at| format!("(position: ({}, 0, 0), components: [Spin(speed: {}.1)]),", at % 7, at % 5))
            .collect()
    };
    let scratch = Scratch::with_scene(&objects(0));
    scratch.build();
    let base = scratch.pack("game.pack", |packer| packer.compression(ZSTD));
    scratch.write("main.subscene.ron", scene(&objects(0).replacen("speed: 4", "speed: 9", 1)));
    scratch.build();
    let patch = scratch.pack("patch.pack", |packer| packer.compression(Compression::Lz4).since(&base));
    let game = Library::open(&base).unwrap();
    let packs = [&base, &patch].map(|file| (fs::read(file).unwrap(), Layer::from(file).pack_index().unwrap().unwrap()));
    assert!(packs[1].1.files[0].earlier.is_some());

    let cases = std::env::var("SUBSCENE_PACK_CASES").map_or(1000, |cases| cases.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(4);
    let mut loaded = 0;
    for case in 0..cases {
        let (pack, index) = &packs[case % 2];
        let mut bytes = encode(index);
        for _ in 0..random.usize(1..4) {
            // The manifest, which comes first, has a checksum of its own.
            let at = random.usize(index.manifest.len()..bytes.len());
            bytes[at] = if random.bool() { random.u8(..) } else { bytes[at] ^ 1 };
        }
        let layer = Layer::from_bytes("mod.pack", with_index_bytes(pack, bytes)).with_limit(16 << 20);
        let library = if case % 2 == 0 { Library::from_layer(layer) } else { game.with(layer) };
        let mut world = World::new();
        if let Ok(scene) = library.and_then(|library| world.load(&library, "main")) {
            world.check_consistency().unwrap();
            world.find(scene, "#7");
            loaded += 1;
        }
    }
    assert!(loaded > 0 && loaded < cases / 2, "{loaded}");
}
