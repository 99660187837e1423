//! Copying a prefab of five. The peers have no prefabs, so they spawn the same entities by hand.

use subscene_runtime::LinkedEntity;
use subscene_runtime::prelude::*;

use super::{BevyComponent, BevyEntity, BevyWorld, Health, Placed, Pose, against_peers, empty, sample};
use crate::measure::{Bench, Row, timed};

/// What the peers keep in place of our `Parent`, and of our `LinkedEntityGroup` and `InstanceOf`.
#[derive(BevyComponent)]
struct PeerParent<E: Send + Sync + 'static>(E);
#[derive(BevyComponent)]
struct PeerGroup<E: Send + Sync + 'static>([E; 5]);

const BODY: (Placed, Pose) = (Placed(Mat4::IDENTITY), Pose([1.0; 8]));

/// Times each side on a world that it has filled before, and checks that every child has its root.
fn compare(
    bar: f64,
    ours: impl Fn(&mut World, Entity),
    of_hecs: impl Fn(&mut hecs::World),
    of_bevy: impl Fn(&mut BevyWorld),
) -> Row {
    let mut us = World::new();
    let mut hecs = hecs::World::new();
    let mut bevy = BevyWorld::new();
    let root = us.spawn((Prefab, BODY, Health(1.0))).unwrap();
    let parts = [(); 4].map(|()| us.spawn((Prefab, BODY, Parent { entity: root })).unwrap());
    let group: LinkedEntityGroup = [root].into_iter().chain(parts).map(|entity| LinkedEntity { entity }).collect();
    us.add(root, group).unwrap();
    against_peers(
        bar,
        21,
        [
            &mut || {
                us.destroy_all::<()>().unwrap();
                let (ms, ()) = timed(|| ours(&mut us, root));
                let parents = us.read::<&Parent>().unwrap();
                sample(ms, parents.iter().filter(|parent| us.has::<Health>(parent.entity)).count() as f64)
            },
            &mut || {
                hecs.clear();
                let (ms, ()) = timed(|| of_hecs(&mut hecs));
                let mut parents = hecs.query::<&PeerParent<hecs::Entity>>();
                sample(ms, parents.iter().filter(|parent| hecs.satisfies::<&Health>(parent.0)).count() as f64)
            },
            &mut || {
                empty::<Pose>(&mut bevy);
                let (ms, ()) = timed(|| of_bevy(&mut bevy));
                let mut parents = bevy.query::<&PeerParent<BevyEntity>>();
                sample(ms, parents.iter(&bevy).filter(|parent| bevy.get::<Health>(parent.0).is_some()).count() as f64)
            },
        ],
    )
}

pub fn instantiate(bench: &Bench) -> Row {
    let count = bench.entities / 10;
    /// Roots, then their children, then each root's list of its group.
    macro_rules! in_bulk {
        ($world:ident, $none:expr, $groups:expr) => {{
            let root = |_| (BODY.0, BODY.1, Health(1.0), PeerGroup([$none; 5]));
            let roots: Vec<_> = $world.spawn_batch((0..count).map(root)).collect();
            let part = |index: usize| (BODY.0, BODY.1, PeerParent(roots[index / 4]));
            let parts: Vec<_> = $world.spawn_batch((0..4 * count).map(part)).collect();
            for (mut group, (root, [a, b, c, d])) in $groups.zip(roots.iter().zip(parts.as_chunks().0)) {
                let group: &mut PeerGroup<_> = &mut group;
                group.0 = [*root, *a, *b, *c, *d];
            }
        }};
    }
    compare(
        2.0,
        |us, root| _ = us.instantiate_batch(root, count).unwrap(),
        |hecs| in_bulk!(hecs, hecs::Entity::DANGLING, hecs.query_mut::<&mut PeerGroup<hecs::Entity>>().into_iter()),
        |bevy| in_bulk!(bevy, BevyEntity::PLACEHOLDER, bevy.query::<&mut PeerGroup<BevyEntity>>().iter_mut(bevy)),
    )
}

pub fn instantiate_one(bench: &Bench) -> Row {
    let count = bench.entities / 10;
    compare(
        0.8,
        |us, root| (0..count).for_each(|_| _ = us.instantiate(root).unwrap()),
        |hecs| {
            for _ in 0..count {
                let root = hecs.spawn((BODY.0, BODY.1, Health(1.0), PeerGroup([hecs::Entity::DANGLING; 5])));
                let [a, b, c, d] = [(); 4].map(|()| hecs.spawn((BODY.0, BODY.1, PeerParent(root))));
                hecs.query_one_mut::<&mut PeerGroup<hecs::Entity>>(root).unwrap().0 = [root, a, b, c, d];
            }
        },
        |bevy| {
            for _ in 0..count {
                let root = bevy.spawn((BODY, Health(1.0), PeerGroup([BevyEntity::PLACEHOLDER; 5]))).id();
                let [a, b, c, d] = [(); 4].map(|()| bevy.spawn((BODY, PeerParent(root))).id());
                bevy.get_mut::<PeerGroup<BevyEntity>>(root).unwrap().0 = [root, a, b, c, d];
            }
        },
    )
}
