//! Structural changes, one entity at a time.

use super::{Pose, Position, against_peers, movers, populated, sample, total};
use crate::measure::{Bench, Row, timed};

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

pub fn destroy(bench: &Bench) -> Row {
    let count = bench.entities;
    let ((mut us, _), (mut hecs, _), (mut bevy, _)) = populated(0);
    /// Spawns the entities and shuffles them. What is left halfway must be the same on every side.
    macro_rules! side {
        ($spawned:expr, |$entity:ident| $destroy:expr, $positions:expr) => {
            &mut || {
                let mut handles: Vec<_> = $spawned.collect();
                fastrand::Rng::with_seed(1).shuffle(&mut handles);
                let (first, second) = handles.split_at(count / 2);
                let (first_ms, ()) = timed(|| first.iter().for_each(|&$entity| assert!($destroy)));
                let left = total($positions);
                let (second_ms, ()) = timed(|| second.iter().for_each(|&$entity| assert!($destroy)));
                sample(first_ms + second_ms, left)
            }
        };
    }
    against_peers(
        0.95,
        11,
        [
            side!(
                us.spawn_batch(movers(count)).unwrap().iter(),
                |entity| us.destroy(entity).is_ok(),
                us.read::<&Position>().unwrap()
            ),
            side!(
                hecs.spawn_batch(movers(count)),
                |entity| hecs.despawn(entity).is_ok(),
                hecs.query_mut::<&Position>()
            ),
            side!(
                bevy.spawn_batch(movers(count)),
                |entity| bevy.despawn(entity),
                bevy.query::<&Position>().iter(&bevy)
            ),
        ],
    )
}
