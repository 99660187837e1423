//! Writing what a step has done to the bodies' components.

use subscene_runtime::Error;
use subscene_runtime::prelude::*;

use super::Physics;
use super::bodies::{Drive, TrackedBody};
use super::places::{self, DEEPEST, Places, pose_of};
use crate::PhysicsVelocity;

type Outputs<'w> = Query<'w, (&'static mut LocalTransform, &'static mut PhysicsVelocity)>;

pub fn export(
    mut physics: ResMut<Physics>,
    mut queries: Either<'_, Outputs<'static>, Places<'static>>,
    time: Res<Time>,
) -> Result<(), Error> {
    let Physics { rapier, mirror, .. } = &mut *physics;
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
