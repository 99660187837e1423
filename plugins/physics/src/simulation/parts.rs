//! A body's colliders. Those that came from an object below it follow that object's entity, and go when it does.

use foldhash::HashMap;
use subscene_runtime::prelude::*;
use subscene_runtime::query::Roster;

use super::fixtures::{Wanted, Workshop};
use super::places::{self, Places};
use super::{Mirror, Physics};
use crate::PhysicsCollider;
use crate::notes::{ChildCollider, PartOf, inverse, mean_scale};

#[derive(Clone, Default)]
pub struct Parts {
    roster: Roster,
    /// Each part's body, and its transform and parent when it was last looked at.
    known: HashMap<Entity, (Entity, Option<LocalTransform>, Option<Entity>)>,
}

type PartData<'a> = (Entity, &'a PartOf, Option<&'a LocalTransform>, Option<&'a Parent>);
type Moved = Or<(Changed<PartOf>, Changed<LocalTransform>, Changed<Parent>)>;
type ShapeData<'a> = (Option<&'a PhysicsCollider>, Option<&'a Buffer<ChildCollider>>);

/// Where a child's parts are in its body's frame. `None` if they have gone.
fn frame_of_child(
    child: &ChildCollider,
    body: Entity,
    as_baked: LocalTransform,
    places: &Places<'_>,
) -> Option<LocalTransform> {
    if child.entity == body {
        // The body is a copy, and the child was not copied with it.
        return Some(as_baked);
    }
    let node = places.get(child.entity).ok().filter(|node| node.disabled.is_none())?;
    if node.local.is_none() {
        // It was baked as static.
        return Some(as_baked);
    }
    let (_, to_body) = places::body_above(places, child.entity).filter(|(above, _)| *above == body)?;
    let matrix = places::stretch(places, body)? * to_body;
    let now = LocalTransform { scale: mean_scale(matrix), ..LocalTransform::decompose(matrix.as_dmat4()).0 };
    Some(now.transform(&inverse(&child.rest))).filter(|frame| frame.scale > 0.0 && frame.to_matrix().is_finite())
}

fn wanted_by(body: Entity, scale: f32, (collider, children): ShapeData<'_>, places: &Places<'_>) -> Vec<Wanted> {
    let shape = collider.map_or(BlobRef::NULL, |collider| collider.shape);
    let growth = scale / collider.map_or(1.0, |collider| collider.baked_scale);
    let as_baked = LocalTransform { scale: growth, ..LocalTransform::IDENTITY };
    let mut own = Wanted { part: body, shape, heights: BlobRef::NULL, parts: 0..u32::MAX, frame: as_baked };
    let mut all = Vec::new();
    for child in children.into_iter().flat_map(|children| children.iter()) {
        if child.is_merged {
            if child.shape != shape {
                // The game has given the body another shape.
                continue;
            }
            // The body's own parts come first.
            own.parts.end = own.parts.end.min(child.first);
        }
        if let Some(frame) = frame_of_child(child, body, as_baked, places) {
            let parts = child.first..child.first.saturating_add(child.count);
            all.push(Wanted { part: child.entity, shape: child.shape, heights: BlobRef::NULL, parts, frame });
        }
    }
    all.insert(0, own);
    all
}

pub fn shape_bodies(
    mut physics: ResMut<Physics>,
    all: Query<PartData>,
    moved: Query<PartData, Moved>,
    shapes_of: Query<ShapeData>,
    places: Places,
    blobs: &Blobs,
) {
    let Physics { rapier, mirror, hooks, .. } = &mut *physics;
    let Mirror { bodies, parts, shapes, has_news, is_built, .. } = mirror;
    for entity in parts.roster.departed(&all) {
        bodies.misshapen.extend(parts.known.remove(&entity).map(|(body, ..)| body));
    }
    let work: Vec<PartData> = if *is_built { moved.iter().collect() } else { all.iter().collect() };
    for (entity, part, local, parent) in work {
        let state = (part.body, local.copied(), parent.map(|parent| parent.entity));
        if parts.known.insert(entity, state) != Some(state) {
            bodies.misshapen.push(part.body);
        }
    }

    let mut indices: Vec<usize> =
        bodies.misshapen.drain(..).filter_map(|body| bodies.all.get_index_of(&body)).collect();
    indices.sort_unstable();
    indices.dedup();
    let mut workshop = Workshop { rapier, shapes, hooks, blobs };
    for index in indices {
        let Some((&body, tracked)) = bodies.all.get_index_mut(index) else { continue };
        let Ok(shape) = shapes_of.get(body) else { continue };
        let wanted = wanted_by(body, tracked.frame.scale, shape, &places);
        let holder = tracked.holder(body);
        workshop.refit(&mut tracked.details.fixtures, holder, &wanted);
        *has_news = true;
    }
}
