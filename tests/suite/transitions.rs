//! `Added` and `Removed`.

use std::collections::BTreeSet;
use std::time::Duration;

use subscene_runtime::prelude::*;

use crate::support::*;

#[derive(Component, Clone, Copy, Default)]
#[component(sparse)]
struct Burning;

#[derive(Component, Clone, Copy)]
#[component(cleanup)]
struct Tracked;

#[derive(Default, Debug, PartialEq)]
struct Seen {
    added: BTreeSet<Entity>,
    removed: BTreeSet<Entity>,
}

fn watch<T: Component>(added: Query<Entity, Added<T>>, removed: Query<Entity, Removed<T>>, mut seen: ResMut<Seen>) {
    *seen = Seen { added: added.iter().collect(), removed: removed.iter().collect() };
}

fn watching<T: Component>(world: &mut World) -> impl FnMut(&mut World) -> Seen + use<T> {
    let mut schedule = Schedule::new();
    schedule.add(Group::SIMULATION, watch::<T>);
    world.insert_resource(Seen::default());
    move |world| {
        schedule.update(world, Duration::ZERO).unwrap();
        world.insert_resource(Seen::default()).unwrap()
    }
}

/// Random changes, beside a record of who gained and lost a `T`.
fn follow_random_changes<T: Component + Default>() {
    let mut random = fastrand::Rng::with_seed(16);
    let mut world = World::new();
    let mut frame = watching::<T>(&mut world);
    frame(&mut world);
    let mut all = vec![world.spawn(()).unwrap()];
    for _ in 0..200 {
        let mut expected = Seen::default();
        for _ in 0..random.usize(..12) {
            let entity = all[random.usize(..all.len())];
            let had = world.has::<T>(entity);
            let mut born = Vec::new();
            match random.u8(..9) {
                0 => born.push(world.spawn(T::default()).unwrap()),
                1 => born.extend(world.spawn_batch((0..random.usize(..300)).map(|_| T::default())).unwrap().iter()),
                2 => born.extend(world.instantiate(entity)),
                3 => born.extend(world.instantiate_batch(entity, 3).iter().flat_map(|copies| copies.iter())),
                4 => _ = world.add(entity, T::default()),
                5 => _ = world.remove::<T>(entity),
                6 => _ = world.add(entity, Spin::default()),
                7 => _ = world.add(entity, Team { id: random.u8(..3) }),
                _ => _ = world.destroy(entity),
            }
            match (had, world.has::<T>(entity)) {
                (false, true) => _ = expected.added.insert(entity),
                (true, false) => _ = expected.removed.insert(entity),
                _ => {}
            }
            expected.added.extend(&born);
            all.extend(born);
        }
        expected.added.retain(|entity| world.has::<T>(*entity));
        expected.removed.retain(|entity| world.is_alive(*entity) && !world.has::<T>(*entity));
        assert_eq!(frame(&mut world), expected);
    }
}

#[test]
fn they_go_by_entity_whatever_else_moves() {
    follow_random_changes::<Health>();
    follow_random_changes::<Burning>();
}

#[test]
fn a_load_adds_and_a_cleanup_component_tells_of_deaths() {
    let mut world = World::new();
    let mut frame = watching::<Health>(&mut world);
    frame(&mut world);
    let scene = world.load(&project("(components: [Health])", &[]).to_library().unwrap(), "main").unwrap();
    let entity = world.find(scene, "#0").unwrap();
    assert_eq!(frame(&mut world).added, [entity].into());
    world.add(entity, Tracked).unwrap();
    assert_eq!(frame(&mut world), Seen::default());
    world.destroy(entity).unwrap();
    assert_eq!(frame(&mut world).removed, [entity].into());
    assert_eq!(frame(&mut world), Seen::default());
}

#[test]
fn a_system_that_has_been_off_misses_nothing() {
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.insert_resource(Seen::default());
    schedule.add(Group::SIMULATION, watch::<Health>.named("watch"));
    let loser = world.spawn(Health::default()).unwrap();
    schedule.update(&mut world, Duration::ZERO).unwrap();
    schedule.set_enabled("watch", false).unwrap();
    world.remove::<Health>(loser).unwrap();
    let winner = world.spawn(Health::default()).unwrap();
    for _ in 0..10 {
        schedule.update(&mut world, Duration::ZERO).unwrap();
    }
    schedule.set_enabled("watch", true).unwrap();
    schedule.update(&mut world, Duration::ZERO).unwrap();
    assert_eq!(world.resource(), Ok(&Seen { added: [winner].into(), removed: [loser].into() }));
}

#[test]
fn the_fixed_step_hears_once_of_what_happened_between_steps() {
    fn count(losers: Query<(), Removed<Health>>, mut total: ResMut<usize>) {
        *total += losers.count();
    }
    fn strip(holders: Query<Entity, With<Health>>, mut commands: Commands) {
        commands.remove::<Health>(holders.iter().next().unwrap());
    }
    let (mut world, mut schedule) = (World::new(), Schedule::new());
    world.insert_resource(0usize);
    world.spawn_default::<Health>(9).unwrap();
    schedule.add(Group::STARTUP, strip).add(Group::SIMULATION, strip).add(Group::FIXED_STEP, count);
    for milliseconds in [1, 1, 1, 100] {
        schedule.update(&mut world, Duration::from_millis(milliseconds)).unwrap();
    }
    assert_eq!(world.resource(), Ok(&4usize));
}

#[test]
fn a_reloaded_entity_has_no_history() {
    let mut loaded = load("(section: 1, components: [Health])", &[]);
    let mut frame = watching::<Spin>(&mut loaded.world);
    frame(&mut loaded.world);
    let entity = loaded.at("#0");
    loaded.world.add(entity, Spin::default()).unwrap();
    loaded.world.remove::<Spin>(entity).unwrap();
    loaded.world.unload_section(loaded.scene, 1).unwrap();
    loaded.world.load_section(loaded.scene, 1).unwrap();
    assert_eq!(frame(&mut loaded.world), Seen::default());
}
