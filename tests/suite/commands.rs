//! Command buffers.

use subscene_runtime::Error;
use subscene_runtime::prelude::*;

use crate::support::*;

#[derive(Component, Clone)]
#[component(managed)]
struct Squad(Vec<Entity>);

#[test]
fn placeholders_resolve_in_every_kind_of_value_and_afresh_at_each_replay() {
    let mut loaded = load(
        r#"(components: [Follow(target: Prefab("p.prefab.ron"))])"#,
        &[("p.prefab.ron", "Prefab(components: [Shield, Waypoint([])])")],
    );
    let mut commands = CommandBuffer::new();
    let leader = commands.spawn(Spin { speed: 1.0 });
    let copy = commands.instantiate(loaded.at("p.prefab.ron"));
    commands.add(leader, (Follow { target: copy }, Squad(vec![leader, copy])));
    commands.append(copy, [Waypoint { point: Vec3::X, look_at: leader }; 3]);
    commands.set_enabled::<Shield>(copy, false);
    let world = &mut loaded.world;
    commands.replay(world).and(commands.play(world)).unwrap();
    assert!(commands.is_empty());
    let leaders = world.read::<(Entity, &Follow, &Squad)>().unwrap();
    assert_eq!(leaders.count(), 2);
    for (leader, follow, squad) in leaders {
        assert_eq!(
            (&squad.0[..], world.is_enabled::<Shield>(follow.target)),
            (&[leader, follow.target][..], Ok(false))
        );
        assert_eq!(world.get::<Buffer<Waypoint>>(follow.target).unwrap()[2].look_at, leader);
    }
}

#[test]
fn parallel_playback_follows_the_sort_keys_whatever_the_threads_did() {
    let outcome = |threads| {
        let (mut world, mut commands) = (World::new(), CommandBuffer::new());
        world.spawn_default::<Health>(5000).unwrap();
        let (writer, mut query) = (commands.parallel(), world.query::<&Health>().unwrap());
        let record =
            |key: usize, _: &Health| _ = writer.record(key, |commands| commands.spawn(Spin { speed: key as f32 }));
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| query.par_for_each(record));
        drop(writer);
        commands.play(&mut world).unwrap();
        world
            .read::<(Entity, &Spin)>()
            .unwrap()
            .iter()
            .map(|(entity, spin)| (entity, spin.speed as usize))
            .collect::<Vec<_>>()
    };
    assert!(outcome(1).into_iter().map(|(_, key)| key).eq(0..5000));
    assert!(outcome(1) == outcome(8));
}

#[test]
fn the_dead_are_skipped_and_a_fault_does_not_stop_the_rest() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    let [victim, other] = [(); 2].map(|()| world.spawn(Health::default()).unwrap());
    commands.destroy(victim);
    commands.destroy(victim);
    commands.add(victim, Shield {});
    assert_eq!(commands.play(&mut world), Ok(()));

    commands.set(other, Spin::default());
    commands.add(other, Shield {});
    assert_eq!(
        (commands.play(&mut world), world.has::<Shield>(other)),
        (Err(Error::MissingComponent(other, "Spin")), true)
    );
    commands.instantiate(victim);
    assert_eq!(commands.play(&mut world), Err(Error::NotAlive(victim)));
    commands.spawn(Follow { target: CommandBuffer::new().spawn(()) });
    assert_eq!((commands.play(&mut world), world.len()), (Err(Error::ForeignPlaceholder), 1));
    world.check_consistency().unwrap();
}

#[test]
fn a_whole_query_is_changed_as_it_stands_at_playback() {
    let (mut world, mut commands) = (World::new(), CommandBuffer::new());
    commands.add_to_all::<With<Health>>(Spin::default());
    commands.destroy_all::<Without<Spin>>();
    commands.remove_from_all::<(), Health>();
    world.spawn_default::<Health>(3).and(world.spawn_default::<Follow>(2)).unwrap();
    commands.play(&mut world).unwrap();
    assert_eq!((world.len(), world.read_filtered::<&Spin, Without<Health>>().unwrap().count()), (3, 3));
}
