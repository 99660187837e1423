//! An image of either format, with damage to its record, and to the bytes of its payload that are not zero or are next to those.
#![no_main]

use subscene_fuzz::{Damage, FIXTURES, load_damaged, pick, resealed};
use subscene_runtime::schema::image::{MANIFEST_FILE, Manifest, image_file};

/// Which of the used places, how far from it, and the new byte.
type Poke = (u16, i8, u8);

libfuzzer_sys::fuzz_target!(|input: (bool, u8, bool, Vec<Damage>, Vec<Poke>)| {
    let (is_format_2, scene, starts_intact, damage, pokes) = input;
    let fixture = &FIXTURES[usize::from(is_format_2)];
    let mut manifest = Manifest::from_bytes(&fixture.baked[MANIFEST_FILE]).unwrap();
    let scene = pick(&mut manifest.scenes, scene);
    let name = scene.name.clone();
    let section = &mut scene.sections[0];
    let intact = &fixture.baked[&image_file(&section.image)];
    let (mut image, checksum, end) = resealed(intact, &damage);
    let mut payload = intact[end.next_multiple_of(fixture.payload_align)..].to_vec();
    if !pokes.is_empty() {
        let used: Vec<_> = payload
            .chunks(16)
            .zip((0..).step_by(16))
            .filter(|(bytes, _)| **bytes != [0; 16])
            .map(|(_, at)| at)
            .collect();
        for (near, offset, byte) in pokes {
            let at = usize::saturating_add_signed(used[usize::from(near) % used.len()], offset.into());
            payload.get_mut(at).into_iter().for_each(|old| *old = byte);
        }
    }
    image.resize(image.len().next_multiple_of(fixture.payload_align), 0);
    image.extend(payload);
    (section.image, section.bytes) = (checksum, image.len() as u64);
    load_damaged(
        fixture,
        &name,
        [(image_file(&checksum), image), (MANIFEST_FILE.into(), manifest.to_bytes())].into(),
        starts_intact,
    );
});
