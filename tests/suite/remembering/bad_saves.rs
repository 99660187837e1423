//! Saves that are cut short, altered or crafted.

use subscene_runtime::scene::SaveError;
use subscene_runtime::schema::image::save::{self, Base, Batch, Body, Change, Header, Identity, Record};
use subscene_runtime::schema::image::{decode, encode};

use super::*;

fn played() -> (Game, Vec<u8>) {
    let mut game = Game::on_a_grid(
        r#"(name: "Horse", section: Grid, components: [Spin, Shield, Waypoint([()])]), (linked: true, components: [Health])"#,
    );
    let (horse, orc) = (game.at("Horse"), game.spawn_orc(750.0));
    let stats = game.world.add_blob(&Stats { title: "T".into(), costs: vec![1.0] }).unwrap();
    game.world.add(horse, (Follow { target: orc }, Tower { stats }, Team { id: 1 }, Region { id: 2 })).unwrap();
    game.world.get_mut::<Buffer<Waypoint>>(horse).unwrap()[0].look_at = orc;
    game.world.destroy(game.at("#0")).unwrap();
    game.place(horse, 250.0);
    game.walk_to(250.0);
    let bytes = game.world.save().unwrap().with_header("Title").to_bytes().unwrap();
    (game, bytes)
}

fn everything(world: &World) -> Vec<String> {
    world.entities().map(|entity| world.describe(entity).unwrap()).collect()
}

#[test]
fn any_truncation_or_altered_byte_is_an_error() {
    let (_, bytes) = played();
    for at in 0..bytes.len() {
        assert!(Save::from_bytes(&bytes[..at]).is_err(), "cut at {at}");
        let mut altered = bytes.clone();
        altered[at] ^= 1 << (at % 8);
        assert!(Save::from_bytes(&altered).is_err(), "altered at {at}");
    }
    assert!(Save::from_bytes(&[&bytes[..], &[0]].concat()).is_err());
    let mut newer = bytes;
    newer[8] = 200;
    assert!(matches!(Save::from_bytes(&newer), Err(SaveError::TooNew(_))));
}

#[test]
fn a_crafted_save_is_refused_or_harmless() {
    let (mut game, bytes) = played();
    let (header, body) = save::from_bytes(&bytes).unwrap();
    let plain = encode(&body);
    let mut random = fastrand::Rng::with_seed(17);
    let mut resumed = 0;
    for round in 0..3000 {
        let mut crafted = plain.clone();
        for _ in 0..random.usize(1..3) {
            crafted[random.usize(..plain.len())] = if random.bool() { random.u8(..8) } else { random.u8(..) };
        }
        let Ok(body) = decode::<Body>(&crafted) else { continue };
        let Ok(save) = Save::from_bytes(&save::to_bytes(&header, body)) else { continue };
        assert!(!save.to_string().contains('\x1b'));
        // A crafted layout stays with a world, as a crafted image's does.
        if round % 10 == 0 {
            game.world = World::new();
        }
        let before = everything(&game.world);
        let Ok(outcome) = game.world.resume(&save, &game.library) else {
            assert_eq!(everything(&game.world), before);
            continue;
        };
        resumed += 1;
        for (scene, _) in outcome.scenes {
            game.world.stream_around(scene, &[Vec3::new(750.0, 0.0, 0.0)], 10.0, 10.0).unwrap();
        }
        let _ = game.world.save().and_then(|capture| capture.to_bytes());
        game.world.check_consistency().unwrap();
    }
    assert!(resumed > 500, "only {resumed} got as far as the world");
}

#[test]
fn a_small_save_cannot_ask_for_much_memory() {
    let (mut game, bytes) = played();
    let (_, mut body) = save::from_bytes(&bytes).unwrap();
    let records = body.batches.iter().flat_map(|batch| &batch.records);
    let copy = records.filter(|record| matches!(record.base, Base::Copy(..))).map(|record| record.base.clone()).next();
    let Some(Base::Copy(template, _)) = copy else { panic!("there is a copy") };
    let first = body.identities.len() as u32 + 1;
    body.identities.extend(vec![Identity::Spawned; 5000]);
    let copies =
        (first..first + 5000).map(|entity| Record { entity, base: Base::Copy(template, vec![]), changes: vec![] });
    body.batches.push(Batch { parked_in: None, records: copies.collect() });
    let save = Save::from_bytes(&save::to_bytes(&Header::default(), body)).unwrap().with_memory_limit(1 << 20);
    let before = everything(&game.world);
    assert!(matches!(game.world.resume(&save, &game.library), Err(SaveError::TooLarge(_))));
    assert_eq!(everything(&game.world), before);
}

fn sealed(body: Body) -> Result<Save, SaveError> {
    Save::from_bytes(&save::to_bytes(&Header::default(), body))
}

/// Adds a spawned entity to the last batch.
fn add_record(body: &mut Body, base: Base, changes: Vec<Change>) {
    body.identities.push(Identity::Spawned);
    let entity = body.identities.len() as u32;
    body.batches.last_mut().unwrap().records.push(Record { entity, base, changes });
}

#[test]
fn a_long_text_counts_each_time_that_it_is_mentioned() {
    let (mut game, bytes) = played();
    let (_, mut body) = save::from_bytes(&bytes).unwrap();
    body.texts.push("x".repeat(10_000));
    let name = body.texts.len() as u32 - 1;
    add_record(&mut body, Base::Nothing, vec![Change::Removed { name }; 4000]);
    let save = sealed(body).unwrap().with_memory_limit(10 << 20);
    assert!(matches!(game.world.resume(&save, &game.library), Err(SaveError::TooLarge(_))));
}

#[test]
fn a_copy_has_each_of_its_parts_once() {
    let mut game = Game::on_a_grid("");
    game.spawn_orc(0.0);
    let (_, mut body) = save::from_bytes(&game.world.save().unwrap().to_bytes().unwrap()).unwrap();
    let member = body.batches[0].records[1].base.clone();
    for _ in 0..100 {
        add_record(&mut body, member.clone(), Vec::new());
    }
    let len = game.world.len();
    game.resume(&sealed(body).unwrap());
    assert_eq!(game.world.len(), len);
}

#[test]
fn too_many_entities_are_refused_before_they_are_captured() {
    let mut world = World::new();
    world.spawn_batch((0..save::MOST_ENTITIES + 1).map(|_| Spin::default())).unwrap();
    assert!(matches!(world.save(), Err(SaveError::TooLarge(_))));
}

#[test]
fn a_header_has_up_to_16_mib() {
    let with_header = |len: usize| World::new().save().unwrap().with_header(vec![7; len]).to_bytes();
    assert_eq!(Save::from_bytes(&with_header(16 << 20).unwrap()).unwrap().header().len(), 16 << 20);
    assert!(matches!(with_header((16 << 20) + 1), Err(SaveError::TooLarge(_))));
}

#[test]
fn layouts_are_limited_in_number_and_in_fields() {
    #[derive(Component, Clone, Copy)]
    #[repr(C)]
    struct Flags([u8; 8000]);

    let mut world = World::new();
    world.spawn(Spin::default()).unwrap();
    world.spawn(Flags([0; 8000])).unwrap();
    let (_, saved) = save::from_bytes(&world.save().unwrap().to_bytes().unwrap()).unwrap();
    for (layout, count) in saved.layouts.into_iter().zip([10_000, 1000]) {
        let body = Body { layouts: vec![layout; count], ..Body::default() };
        assert!(matches!(sealed(body), Err(SaveError::TooLarge(_))));
    }
}

#[test]
fn a_missing_image_leaves_the_world_as_it_was() {
    let (mut game, bytes) = played();
    let other = game.scratch.path("other");
    assert!(!game.scratch.project().build(&other).unwrap().has_errors());
    let library = Library::open(&other).unwrap();
    std::fs::rename(other.join("images"), other.join("gone")).unwrap();
    let before = everything(&game.world);
    assert!(matches!(game.world.resume(&Save::from_bytes(&bytes).unwrap(), &library), Err(SaveError::Load(_))));
    assert_eq!(everything(&game.world), before);
    game.walk_to(750.0);
    assert_eq!(game.world.read::<&Health>().unwrap().into_iter().count(), 1, "the orc was still parked");
}

#[test]
fn a_write_that_fails_names_the_file_and_leaves_no_draft() {
    let (game, _) = played();
    game.scratch.write("../saves/slot/other", "");
    assert_contains(game.world.save().unwrap().write(game.scratch.path("saves/slot")).unwrap_err(), "cannot write");
    assert_eq!(std::fs::read_dir(game.scratch.path("saves")).unwrap().count(), 1);
}
