//! Writing what a step has done to the bodies' components.

use subscene_runtime::Error;
use subscene_runtime::prelude::*;

use super::Physics;
use super::bodies::{Drive, TrackedBody};
use super::places::{self, DEEPEST, Places, pose_of};
use crate::PhysicsVelocity;

/// A body that falls asleep within so many metres of where it was put has only settled.
const SETTLING_DISTANCE: f32 = 0.002;
/// The same for each of its quaternion's numbers. It is about a tenth of a degree.
const SETTLING_TURN: f32 = 0.001;

type Outputs<'w> = Query<'w, (&'static mut LocalTransform, &'static mut PhysicsVelocity)>;

pub fn export(
    mut physics: ResMut<Physics>,
    mut queries: Either<'_, Outputs<'static>, Places<'static>>,
    time: Res<Time>,
) -> Result<(), Error> {
    let Physics { rapier, mirror, settings, .. } = &mut *physics;
    let mut children = Vec::new();
    let mut outputs = queries.first()?;
    for (&entity, tracked) in &mut mirror.bodies.all {
        let Some(body) = rapier.bodies.get(tracked.handle) else { continue };
        let was_asleep = std::mem::replace(&mut tracked.is_asleep, body.is_sleeping());
        if tracked.drive != Drive::Velocity {
            tracked.previous = pose_of(&tracked.frame);
        }
        // A body that has just fallen asleep still has its last values to be written. A child's change as its parent moves.
        if tracked.is_held() || was_asleep && tracked.is_asleep && !tracked.has_parent {
            continue;
        }
        let Ok((local, velocity)) = outputs.get_mut(entity) else { continue };
        if tracked.drive == Drive::Forces {
            *velocity = PhysicsVelocity { linear: body.linvel(), angular: body.angvel() };
        }
        tracked.velocity = *velocity;
        tracked.frame.position = body.translation();
        tracked.frame.rotation = *body.rotation();
        if tracked.has_parent {
            children.push(entity);
            continue;
        }
        if tracked.is_asleep && tracked.drive == Drive::Forces {
            undo_settling(tracked, settings.units_per_metre);
        }
        local.position = tracked.frame.position;
        local.rotation = tracked.frame.rotation;
        tracked.local = LocalTransform { scale: tracked.local.scale, ..*local };
    }
    drop(outputs);

    // Each is placed within its parent, which may be one of these too.
    let places = queries.second()?;
    children.sort_by_cached_key(|child| depth_of(&places, *child));
    drop(places);
    for child in children {
        let tracked = &mut mirror.bodies.all[&child];
        let Some(local) = within_parent(&queries.second()?, child, tracked, time.delta_seconds()) else { continue };
        *queries.first()?.get_mut(child)?.0 = local;
        tracked.local = local;
        // What the next build will work out, so that rounding does not look like a move.
        tracked.frame = places::frame(&queries.second()?, child).unwrap_or(tracked.frame);
    }
    Ok(())
}

/// Gives a body that has only settled the very bits that it was put at. Otherwise a save would take it to have been moved, and a patch
/// that moves its room would leave it behind. rapier keeps its own pose, so that the body does not wake.
fn undo_settling(tracked: &mut TrackedBody, units_per_metre: f32) {
    let put_at = tracked.details.put_at;
    let is_near = tracked.frame.position.abs_diff_eq(put_at.translation, SETTLING_DISTANCE * units_per_metre);
    if is_near && tracked.frame.rotation.abs_diff_eq(put_at.rotation, SETTLING_TURN) {
        tracked.frame.position = put_at.translation;
        tracked.frame.rotation = put_at.rotation;
    }
}

fn depth_of(places: &Places<'_>, entity: Entity) -> usize {
    let parent_of = |child: &Entity| Some(places.get(*child).ok()?.parent?.entity);
    std::iter::successors(Some(entity), parent_of).take(DEEPEST).count()
}

fn within_parent(places: &Places<'_>, child: Entity, tracked: &TrackedBody, seconds: f32) -> Option<LocalTransform> {
    let node = places.get(child).ok()?;
    let above = places::matrix(places, node.parent?.entity)?;
    let local = if tracked.drive == Drive::Velocity {
        places::advanced(node.local?, above, &tracked.velocity, seconds)
    } else {
        LocalTransform {
            position: above.inverse().transform_point3(tracked.frame.position),
            rotation: (places::frame_of(above, None).rotation.inverse() * tracked.frame.rotation).normalize(),
            scale: node.local?.scale,
        }
    };
    local.to_matrix().is_finite().then_some(local)
}
