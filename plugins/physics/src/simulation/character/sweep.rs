//! Moving a capsule against one collider.
//!
//! parry's own cast is out by millimetres on a floor of a kilometre, and now and then misses it. This asks a shape only for its nearest
//! point to another point, which is as exact on a vast box or triangle as on a small one.

use rapier3d::parry::bounding_volume::Aabb;
use rapier3d::parry::shape::{Shape, TypedShape};
use rapier3d::prelude::{Capsule, Collider};
use subscene_runtime::prelude::*;

/// Where a convex piece comes nearest to a capsule's axis.
#[derive(Clone, Copy)]
pub struct Nearest {
    pub point: Vec3,
    /// From the piece to the axis.
    pub normal: Vec3,
    pub distance: f32,
}

/// `None` if the axis is within the piece.
pub fn nearest(piece: &dyn Shape, [start, end]: [Vec3; 2]) -> Option<Nearest> {
    const HALVINGS: usize = 14;
    let from = |spot: Vec3| {
        let point = piece.project_local_point(spot, true).point;
        let normal = (spot - point).try_normalize()?;
        Some(Nearest { point, normal, distance: spot.distance(point) })
    };
    // Along the axis, the distance from a convex piece only falls and then rises.
    let is_rising = |found: &Nearest| found.normal.dot(end - start) >= 0.0;
    let first = from(start)?;
    if is_rising(&first) {
        return Some(first);
    }
    let mut found = from(end)?;
    if !is_rising(&found) {
        return Some(found);
    }
    let (mut low, mut high) = (start, end);
    for _ in 0..HALVINGS {
        let middle = low.midpoint(high);
        found = from(middle)?;
        if is_rising(&found) { high = middle } else { low = middle }
    }
    Some(found)
}

/// Visits the convex pieces of a collider that may be within a box, with a capsule's axis in their space.
pub fn pieces_near(
    collider: &Collider,
    around: &Aabb,
    capsule: &Capsule,
    mut visit: impl FnMut(&dyn Shape, [Vec3; 2]),
) {
    let to_local = collider.position().inverse();
    let around = around.transform_by(&to_local);
    let axis = [capsule.segment.a, capsule.segment.b].map(|end| to_local * end);
    match collider.shape().as_typed_shape() {
        TypedShape::TriMesh(mesh) => {
            for index in mesh.bvh().intersect_aabb(&around) {
                visit(&mesh.triangle(index), axis);
            }
        }
        TypedShape::HeightField(field) => {
            field.map_elements_in_local_aabb(&around, &mut |_, triangle| visit(triangle, axis));
        }
        _ => visit(collider.shape(), axis),
    }
}

/// How far a capsule goes before it touches a piece, and where. One that touches already is stopped only from going deeper.
pub fn sweep(piece: &dyn Shape, axis: [Vec3; 2], radius: f32, direction: Vec3, reach: f32) -> Option<(f32, Nearest)> {
    const MOST_ADVANCES: usize = 12;
    const GLANCING: f32 = 1e-3;
    let mut travelled = 0.0;
    let mut found = nearest(piece, axis)?;
    for _ in 0..MOST_ADVANCES {
        let closing = -direction.dot(found.normal);
        let gap = found.distance - radius;
        if closing < GLANCING {
            return None;
        }
        if gap < 1e-4 * radius {
            break;
        }
        // The whole piece is behind the plane through its nearest point, so the way to that plane is clear.
        travelled += gap / closing;
        if travelled > reach {
            return None;
        }
        found = nearest(piece, axis.map(|end| end + direction * travelled)).unwrap_or(found);
    }
    Some((travelled, found))
}
