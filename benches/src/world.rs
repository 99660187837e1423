//! A world's everyday operations, beside the faster of hecs and bevy_ecs.

use std::cell::RefCell;

use bevy_ecs::component::Component as BevyComponent;
use bevy_ecs::entity::Entity as BevyEntity;
use bevy_ecs::world::World as BevyWorld;
use rayon::iter::IntoParallelRefMutIterator;
use subscene_runtime::LinkedEntity;
use subscene_runtime::prelude::*;

use crate::city::{self, City};
use crate::loading;
use crate::measure::{Bar, Bench, Row, Sample, compared, timed};

macro_rules! components {
    ($($name:ident($ty:ty)),*) => {$(
        #[derive(Component, BevyComponent, Clone, Copy)]
        #[repr(C)]
        struct $name($ty);
    )*};
}
components!(Position(Vec3), Velocity(Vec3), Health(f32), Placed(Mat4), Pose([f32; 8]));

/// What the peers keep in place of our `Parent`, and of our `LinkedEntityGroup` and `InstanceOf`.
#[derive(BevyComponent)]
struct PeerParent<E: Send + Sync + 'static>(E);
#[derive(BevyComponent)]
struct PeerGroup<E: Send + Sync + 'static>([E; 5]);

fn against_peers(bar: f64, rounds: usize, sides: [&mut dyn FnMut() -> Sample; 3]) -> Row {
    let [us, hecs, bevy] = compared(rounds, sides).map(|sample| sample.ms);
    Row::new(hecs.min(bevy) / us, Bar::AtLeast(bar), &[("us_ms", us), ("hecs_ms", hecs), ("bevy_ms", bevy)])
}

fn sample(ms: f64, result: f64) -> Sample {
    Sample { ms, result, ..Sample::default() }
}

fn movers(count: usize) -> impl ExactSizeIterator<Item = (Position, Velocity, Health)> {
    (0..count).map(|index| (Position(Vec3::splat(index as f32)), Velocity(Vec3::X), Health(1.0)))
}

fn total<'a>(positions: impl IntoIterator<Item = &'a Position>) -> f64 {
    positions.into_iter().map(|position| f64::from(position.0.x)).sum()
}

/// The three worlds, each with its handles.
type Worlds = ((World, Vec<Entity>), (hecs::World, Vec<hecs::Entity>), (BevyWorld, Vec<BevyEntity>));

fn populated(count: usize) -> Worlds {
    let (mut us, mut hecs, mut bevy) = (World::new(), hecs::World::new(), BevyWorld::new());
    let ours = us.spawn_batch(movers(count)).unwrap().iter().collect();
    let (of_hecs, of_bevy) = (hecs.spawn_batch(movers(count)).collect(), bevy.spawn_batch(movers(count)).collect());
    ((us, ours), (hecs, of_hecs), (bevy, of_bevy))
}

pub fn iterate(bench: &Bench) -> Row {
    let ((mut us, _), (mut hecs, _), (mut bevy, _)) = populated(bench.entities);
    let mut moving = bevy.query::<(&mut Position, &Velocity)>();
    let step = |(position, velocity): (&mut Position, &Velocity)| position.0 += velocity.0;
    against_peers(
        0.95,
        101,
        [
            &mut || {
                let (ms, ()) = timed(|| us.query::<(&mut Position, &Velocity)>().unwrap().into_iter().for_each(step));
                sample(ms, total(us.read::<&Position>().unwrap()))
            },
            &mut || {
                let (ms, ()) = timed(|| hecs.query_mut::<(&mut Position, &Velocity)>().into_iter().for_each(step));
                sample(ms, total(hecs.query_mut::<&Position>()))
            },
            &mut || {
                use bevy_ecs::change_detection::DetectChangesMut;
                let (ms, ()) = timed(|| {
                    moving
                        .iter_mut(&mut bevy)
                        .for_each(|(mut position, velocity)| step((position.bypass_change_detection(), velocity)))
                });
                sample(ms, total(bevy.query::<&Position>().iter(&bevy)))
            },
        ],
    )
}

pub fn parallel(bench: &Bench) -> Row {
    let spinners = (0..bench.entities).map(|_| (LocalTransform::IDENTITY, Health(0.01)));
    let worlds = [(); 2].map(|()| RefCell::new(World::new()));
    let threads = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let run = |side: usize| {
        let world = &mut *worlds[side].borrow_mut();
        if world.is_empty() {
            world.spawn_batch(spinners.clone()).unwrap();
        }
        let mut query = world.query::<(&mut LocalTransform, &Health)>().unwrap();
        let spin = |(transform, turn): (&mut LocalTransform, &Health)| transform.rotate_y(turn.0);
        let (ms, ()) = timed(|| match side {
            0 => query.iter_mut().for_each(spin),
            _ => threads.install(|| query.par_for_each(|_, item| spin(item))),
        });
        sample(ms, query.iter_mut().map(|(transform, _)| f64::from(transform.rotation.y)).sum())
    };
    // The same on plain vectors shows what this machine's second thread is worth.
    let plain = |parallel: bool| {
        let (mut all, threads): (Vec<_>, _) = (spinners.clone().collect(), &threads);
        let spin = |(transform, turn): &mut (LocalTransform, Health)| transform.rotate_y(turn.0);
        move || {
            let (ms, ()) = timed(|| {
                if parallel {
                    threads.install(|| all.par_iter_mut().for_each(spin))
                } else {
                    all.iter_mut().for_each(spin)
                }
            });
            sample(ms, all.iter().map(|(transform, _)| f64::from(transform.rotation.y)).sum())
        }
    };
    let [one, two, plain_one, plain_two] =
        compared(31, [&mut || run(0), &mut || run(1), &mut plain(false), &mut plain(true)]).map(|sample| sample.ms);
    Row::new(
        one / two,
        Bar::None,
        &[("one_thread_ms", one), ("two_threads_ms", two), ("plain_vector_speed_up", plain_one / plain_two)],
    )
}

pub fn spawn(bench: &Bench) -> Row {
    let (count, ((mut us, _), (mut hecs, _), (mut bevy, _))) = (bench.entities, populated(bench.entities));
    against_peers(
        1.5,
        21,
        [
            &mut || {
                us.destroy_all::<()>().unwrap();
                sample(timed(|| us.spawn_batch(movers(count)).unwrap()).0, total(us.read::<&Position>().unwrap()))
            },
            &mut || {
                hecs.clear();
                sample(timed(|| drop(hecs.spawn_batch(movers(count)))).0, total(hecs.query_mut::<&Position>()))
            },
            &mut || {
                empty::<Position>(&mut bevy);
                sample(timed(|| drop(bevy.spawn_batch(movers(count)))).0, total(bevy.query::<&Position>().iter(&bevy)))
            },
        ],
    )
}

/// Despawns what has a `T`, last first, so that the handles are reused in order. Bevy's resources are entities too.
fn empty<T: BevyComponent>(world: &mut BevyWorld) {
    let all: Vec<_> = world.query_filtered::<BevyEntity, bevy_ecs::query::With<T>>().iter(world).collect();
    all.into_iter().rev().for_each(|entity| assert!(world.despawn(entity)));
}

pub fn instantiate(bench: &Bench) -> Row {
    let (count, body) = (bench.entities / 10, (Placed(Mat4::IDENTITY), Pose([1.0; 8])));
    let (mut us, mut hecs, mut bevy) = (World::new(), hecs::World::new(), BevyWorld::new());
    let root = us.spawn((Prefab, body, Health(1.0))).unwrap();
    let parts = [(); 4].map(|()| us.spawn((Prefab, body, Parent { entity: root })).unwrap());
    let group: LinkedEntityGroup = [root].into_iter().chain(parts).map(|entity| LinkedEntity { entity }).collect();
    us.add(root, group).unwrap();

    /// Roots, then their children, then each root's list of its group.
    macro_rules! peer {
        ($world:ident, $none:expr, $groups:expr) => {{
            let root = |_| (body.0, body.1, Health(1.0), PeerGroup([$none; 5]));
            let (ms, ()) = timed(|| {
                let roots: Vec<_> = $world.spawn_batch((0..count).map(root)).collect();
                let parts: Vec<_> = $world
                    .spawn_batch((0..4 * count).map(|part| (body.0, body.1, PeerParent(roots[part / 4]))))
                    .collect();
                for (mut group, (root, [a, b, c, d])) in $groups.zip(roots.iter().zip(parts.as_chunks().0)) {
                    let group: &mut PeerGroup<_> = &mut group;
                    group.0 = [*root, *a, *b, *c, *d];
                }
            });
            ms
        }};
    }
    against_peers(
        2.0,
        21,
        [
            &mut || {
                us.destroy_all::<()>().unwrap();
                let (ms, _) = timed(|| us.instantiate_batch(root, count).unwrap());
                sample(
                    ms,
                    us.read::<&Parent>().unwrap().iter().filter(|parent| us.has::<Health>(parent.entity)).count()
                        as f64,
                )
            },
            &mut || {
                hecs.clear();
                let ms =
                    peer!(hecs, hecs::Entity::DANGLING, hecs.query_mut::<&mut PeerGroup<hecs::Entity>>().into_iter());
                let mut parents = hecs.query::<&PeerParent<hecs::Entity>>();
                sample(ms, parents.iter().filter(|parent| hecs.satisfies::<&Health>(parent.0)).count() as f64)
            },
            &mut || {
                empty::<Pose>(&mut bevy);
                let ms = peer!(
                    bevy,
                    BevyEntity::PLACEHOLDER,
                    bevy.query::<&mut PeerGroup<BevyEntity>>().iter_mut(&mut bevy)
                );
                let mut parents = bevy.query::<&PeerParent<BevyEntity>>();
                sample(ms, parents.iter(&bevy).filter(|parent| bevy.get::<Health>(parent.0).is_some()).count() as f64)
            },
        ],
    )
}

pub fn add_remove(bench: &Bench) -> Row {
    let ((mut us, ours), (mut hecs, of_hecs), (mut bevy, of_bevy)) = populated(bench.entities / 10);
    let extra = Pose([1.0; 8]);
    /// Times both halves, and counts the entities that had the component between them.
    macro_rules! side {
        ($handles:ident, |$entity:ident| $add:expr, $remove:expr, $count:expr) => {
            &mut || {
                let (adding, ()) = timed(|| $handles.iter().for_each(|&$entity| _ = $add));
                let had = $count;
                let (removing, ()) = timed(|| $handles.iter().for_each(|&$entity| _ = $remove));
                sample(adding + removing, (had - $count) as f64)
            }
        };
    }
    against_peers(
        1.0,
        31,
        [
            side!(ours, |entity| us.add(entity, extra), us.remove::<Pose>(entity), us.read::<&Pose>().unwrap().count()),
            side!(
                of_hecs,
                |entity| hecs.insert_one(entity, extra),
                hecs.remove_one::<Pose>(entity),
                hecs.query::<&Pose>().iter().len()
            ),
            side!(
                of_bevy,
                |entity| bevy.entity_mut(entity).insert(extra),
                bevy.entity_mut(entity).remove::<Pose>(),
                bevy.query::<&Pose>().iter(&bevy).len()
            ),
        ],
    )
}

pub fn lookup(bench: &Bench) -> Row {
    let us = loading::load(&loading::prepare(bench, "city", City::mixed(bench.entities, 1)));
    let (mut hecs, mut bevy) = (hecs::World::new(), BevyWorld::new());
    let copy = |(entity, placed, moves, parent): (Entity, &LocalToWorld, Option<&LocalTransform>, Option<&Parent>)| {
        let placed = Placed(placed.matrix);
        // The same three archetypes.
        match (moves, parent) {
            (None, _) => (entity, hecs.spawn((placed,)), bevy.spawn(placed).id()),
            (_, None) => (entity, hecs.spawn((placed, Health(1.0))), bevy.spawn((placed, Health(1.0))).id()),
            _ => (entity, hecs.spawn((placed, Pose([0.0; 8]))), bevy.spawn((placed, Pose([0.0; 8]))).id()),
        }
    };
    let mut all: Vec<_> = us
        .read::<(Entity, &LocalToWorld, Option<&LocalTransform>, Option<&Parent>)>()
        .unwrap()
        .iter()
        .map(copy)
        .collect();
    fastrand::Rng::with_seed(1).shuffle(&mut all);
    let (ours, of_hecs, of_bevy): (Vec<_>, Vec<_>, Vec<_>) = all.into_iter().collect();
    let query = us.read::<&LocalToWorld>().unwrap();
    let (ours_cached, hecs_cached) = (query.lookup(), hecs.view_mut::<&Placed>());
    let mut state = bevy.query::<&Placed>();
    let bevy_cached = state.query(&bevy);
    fn sum<E: Copy>(handles: &[E], matrix: impl Fn(E) -> Mat4) -> Sample {
        let (ms, sum) =
            timed(|| handles.iter().map(|handle| city::read(&LocalToWorld { matrix: matrix(*handle) })).sum());
        sample(ms, sum)
    }
    against_peers(
        0.8,
        21,
        [
            &mut || sum(&ours, |entity| ours_cached.get(entity).unwrap().matrix),
            &mut || sum(&of_hecs, |entity| hecs_cached.get(entity).unwrap().0),
            &mut || sum(&of_bevy, |entity| bevy_cached.get(entity).unwrap().0),
        ],
    )
}
