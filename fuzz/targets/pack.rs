//! A damaged pack, or a damaged patch on top of a sound one.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use subscene_baking::Packer;
use subscene_fuzz::{Damage, damaged, exercise};
use subscene_runtime::prelude::*;
use subscene_runtime::scene::Layer;
use subscene_runtime::schema::image::pack::{Block, Index, PackHead};
use subscene_runtime::schema::image::{decode, encode};

/// The frozen packs, and the same game with no compression.
static PACKS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let frozen = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/formats/pack-1");
    let folder = tempfile::tempdir().unwrap();
    let plain = folder.path().join("plain.pack");
    Packer::new(frozen.join("lz4.pack")).write(&plain).unwrap();
    let files = [plain, frozen.join("lz4.pack"), frozen.join("zstd.pack"), frozen.join("patch.pack")];
    files.iter().map(|file| std::fs::read(file).unwrap()).collect()
});

/// Damages the blocks and the index, and then makes every checksum fit.
fn repacked(pack: &[u8], in_blocks: &[(u16, u8)], in_index: &[Damage]) -> Vec<u8> {
    let start = PackHead::open(pack).unwrap().index.start;
    let mut index: Index = Layer::from_bytes("", pack.into()).pack_index().unwrap().unwrap();
    let mut bytes = pack[..start as usize].to_vec();
    for (at, byte) in in_blocks {
        bytes[usize::from(*at) % start as usize] = *byte;
    }
    for block in &mut index.blocks {
        block.checksum = Block::checksum_of(&bytes[block.start as usize..][..block.len as usize]);
    }
    // Within the record, whose length must still be right.
    let stored = encode(&damaged(&decode::<Vec<u8>>(&encode(&index)).unwrap(), in_index));
    let (len, checksum) = (stored.len() as u64, Block::checksum_of(&stored));
    let head = PackHead { index: Block { start, len, unpacked_len: len, checksum, ..Block::default() } }.to_bytes();
    [&head, &bytes[head.len()..], &stored].concat()
}

libfuzzer_sys::fuzz_target!(|input: (u8, bool, Vec<(u16, u8)>, Vec<Damage>)| {
    let (which, is_on_top, in_blocks, in_index) = input;
    let bytes = repacked(&PACKS[usize::from(which) % PACKS.len()], &in_blocks, &in_index);
    let layer = Layer::from_bytes("mod.pack", bytes).with_limit(64 << 20);
    let base = Library::from_layer(Layer::from_bytes("game.pack", PACKS[0].clone())).unwrap();
    let Ok(library) = (if is_on_top { base.with(layer) } else { Library::from_layer(layer) }) else { return };
    for name in library.scenes() {
        let mut world = World::new();
        if let Ok(scene) = world.load(&library, name)
            && world.len() < 200
        {
            exercise(&mut world, scene);
        }
    }
});
