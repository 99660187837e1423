//! A loaded chunk is the image's own bytes until its first write.

use std::time::Duration;

use subscene_runtime::prelude::*;

use crate::support::*;

const COUNT: usize = 3000;

fn scratch() -> Scratch {
    Scratch::with_scene(&"(components: [Health, Spin(speed: 1)]),".repeat(COUNT))
}

fn totals(world: &World) -> (f32, f32) {
    let values = world.read::<(&Health, &Spin)>().unwrap();
    values.iter().fold((0.0, 0.0), |sums, (health, spin)| (sums.0 + health.current, sums.1 + spin.speed))
}

#[test]
fn no_kind_of_write_reaches_the_image() {
    let scratch = scratch();
    let mapped = scratch.build();
    let baked = scratch.path("baked");
    let in_memory = Library::from_storage(move |path: &str| std::fs::read(baked.join(path))).unwrap();
    let writes: &[fn(&mut World, Entity)] = &[
        |world, entity| world.get_mut::<Health>(entity).unwrap().current = 0.0,
        |world, entity| world.set(entity, Health::default()).unwrap(),
        |world, entity| world.query::<&mut Health>().unwrap().get_mut(entity).unwrap().current = 0.0,
        |world, _| world.query::<&mut Spin>().unwrap().par_for_each(|_, spin| spin.speed = 0.0),
        |world, _| world.query::<&mut Spin>().unwrap().chunks_mut().for_each(|chunk| chunk.data.fill(Spin::default())),
        |world, entity| world.remove::<Spin>(entity).unwrap(),
        |world, entity| world.destroy(entity).unwrap(),
        |world, entity| _ = world.instantiate_batch(entity, 100).unwrap(),
    ];
    for library in [mapped, in_memory] {
        let untouched = Loaded::new(&library, "main");
        for write in writes {
            let mut loaded = Loaded::new(&library, "main");
            let entity = loaded.at("#5");
            write(&mut loaded.world, entity);
            loaded.world.check_consistency().unwrap();
            assert_ne!(totals(&loaded.world), totals(&untouched.world));
            assert_eq!(totals(&Loaded::new(&library, "main").world), (100.0 * COUNT as f32, COUNT as f32));
        }
    }
}

#[test]
fn systems_that_write_different_columns_at_once_both_keep_their_writes() {
    fn hurt(healths: Query<&mut Health>) {
        healths.into_iter().for_each(|health| health.current = 1.0);
    }
    fn hasten(spins: Query<&mut Spin>) {
        spins.into_iter().for_each(|spin| spin.speed = 2.0);
    }
    let scratch = scratch();
    let library = scratch.build();
    for _ in 0..50 {
        let mut world = Loaded::new(&library, "main").world;
        Schedule::new().add(Group::SIMULATION, (hurt, hasten)).update(&mut world, Duration::ZERO).unwrap();
        assert_eq!(totals(&world), (COUNT as f32, 2.0 * COUNT as f32));
    }
}
