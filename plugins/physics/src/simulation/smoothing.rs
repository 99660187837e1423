//! Drawing bodies between their last two steps.

use subscene_runtime::Error;
use subscene_runtime::prelude::*;

use super::Physics;
use super::places::{self, Places};
use crate::SmoothMotion;

type Smoothed<'w> = Query<'w, Entity, With<SmoothMotion>>;
type Shown<'w> = Query<'w, &'static mut LocalToWorld, With<SmoothMotion>>;

/// The transform system leaves these entities alone, and then takes their children along.
pub fn smooth(
    physics: Res<Physics>,
    time: Res<Time>,
    mut queries: Either<'_, (Smoothed<'static>, Places<'static>), Shown<'static>>,
) -> Result<(), Error> {
    let fraction = if physics.paused { 1.0 } else { time.fixed_fraction() };
    let mut changes = Vec::new();
    let (smoothed, places) = queries.first()?;
    for entity in &smoothed {
        let node = places.get(entity)?;
        let Some(matrix) = between(&physics, &places, entity, fraction).or_else(|| places::matrix(&places, entity))
        else {
            continue;
        };
        // A body that sleeps must not look changed.
        if node.placed.is_some_and(|placed| placed.matrix != matrix) {
            changes.push((entity, matrix));
        }
    }
    drop((smoothed, places));
    let mut shown = queries.second()?;
    for (entity, matrix) in changes {
        shown.get_mut(entity)?.matrix = matrix;
    }
    Ok(())
}

fn between(physics: &Physics, places: &Places<'_>, entity: Entity, fraction: f32) -> Option<Mat4> {
    let tracked = physics.mirror.bodies.all.get(&entity)?;
    let local = places.get(entity).ok()?.local?;
    let LocalTransform { mut position, mut rotation, .. } = places::frame(places, entity)?;
    // What the game has set since the step is shown at once. It may turn a character in each frame, and leave the walking to the steps.
    let previous = tracked.previous;
    if local.position == tracked.local.position {
        position += (previous.translation - tracked.frame.position) * (1.0 - fraction);
    }
    if local.rotation == tracked.local.rotation && previous.rotation != tracked.frame.rotation {
        rotation = previous.rotation.slerp(tracked.frame.rotation, fraction);
    }
    Some(Mat4::from_rotation_translation(rotation, position) * places::stretch(places, entity)?)
}
