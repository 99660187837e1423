//! Keeping bodies from catching on the seams between colliders.
//!
//! A crate sinks a hair into the tile that it slides on. So it meets the *side* of the next tile, which rapier takes for a wall.
//!
//! ```text
//!        ┌───────┐ →
//!        │ crate │
//! ───────┴───────┴┬─────────   The crate is all but above the top face of the next tile,
//!      tile       │  next      so that face can stand in for the side.
//! ```
//!
//! The rule needs no knowledge of the neighbours, and none of earlier steps, so it holds whatever is loaded or resumed.

use rapier3d::parry::bounding_volume::Aabb;
use rapier3d::parry::shape::{Shape, Triangle, TypedShape};
use rapier3d::prelude::{Collider, ContactModificationContext, RigidBodyHandle, Vector};
use smallvec::SmallVec;

/// The cosine of the angle below which two normals count as one: about a degree.
const SAME: f32 = 0.9998;
/// The same for a round body, which meets an edge at every angle on its way, and would hop at one degree.
const SAME_WHEN_ROLLING: f32 = 0.999_999;
/// The cosine of the angle beyond which a contact is with another face, and not with an edge that the body is rolling over.
const OTHER_FACE: f32 = 0.5;

/// A plane that has the obstacle behind it, at least near the contact.
#[derive(Clone, Copy)]
struct Face {
    normal: Vector,
    offset: f32,
}

type Faces = SmallVec<[Face; 4]>;

/// The faces that pass within `reach` of a point, all in the shape's own space.
fn faces_near(shape: &dyn Shape, point: Vector, reach: f32) -> Faces {
    let mut faces = Faces::new();
    let around = Aabb::from_half_extents(point, Vector::splat(reach));
    let mut triangles = SmallVec::<[Triangle; 8]>::new();
    let mut consider = |normal: Vector, offset: f32| {
        if (point.dot(normal) - offset).abs() <= reach {
            faces.push(Face { normal, offset });
        }
    };
    match shape.as_typed_shape() {
        TypedShape::Cuboid(cuboid) => {
            for axis in Vector::AXES {
                consider(axis * axis.dot(point).signum(), axis.dot(cuboid.half_extents));
            }
        }
        TypedShape::Cylinder(cylinder) => consider(Vector::Y * point.y.signum(), cylinder.half_height),
        TypedShape::ConvexPolyhedron(hull) => {
            for face in hull.faces() {
                let corner = hull.vertices_adj_to_face()[face.first_vertex_or_edge as usize];
                consider(face.normal, face.normal.dot(hull.points()[corner as usize]));
            }
        }
        TypedShape::TriMesh(mesh) => {
            triangles.extend(mesh.bvh().intersect_aabb(&around).map(|index| mesh.triangle(index)))
        }
        TypedShape::HeightField(field) => {
            field.map_elements_in_local_aabb(&around, &mut |_, triangle| triangles.push(*triangle))
        }
        _ => {}
    }
    // A mesh may be hollow, so a triangle counts only if none near it rises beyond it. It may be met from either side.
    for normal in triangles.iter().filter_map(Triangle::normal).flat_map(|normal| [normal, -normal]) {
        let corners = triangles.iter().flat_map(|triangle| triangle.vertices());
        consider(normal, corners.fold(f32::MIN, |offset, corner| offset.max(corner.dot(normal))));
    }
    faces
}

/// How far a collider reaches along a direction, least and most.
fn span(collider: &Collider, direction: Vector) -> (f32, f32) {
    let pose = collider.position();
    match collider.shape().as_support_map() {
        Some(shape) => {
            let [least, most] =
                [-direction, direction].map(|towards| shape.support_point(pose, towards).dot(direction));
            (least, most)
        }
        None => {
            let bounds = collider.shape().compute_local_aabb();
            let middle = (pose * bounds.center()).dot(direction);
            let half = bounds.half_extents().dot((pose.rotation.inverse() * direction).abs());
            (middle - half, middle + half)
        }
    }
}

/// The radius of a collider where it faces a contact with this normal, or 0 if it is not round there.
fn rolling_radius(collider: &Collider, normal: Vector) -> f32 {
    const ON_ITS_SIDE: f32 = 0.02;
    match collider.shape().as_typed_shape() {
        TypedShape::Ball(ball) => ball.radius,
        TypedShape::Capsule(capsule) => capsule.radius,
        TypedShape::Cylinder(cylinder) if (collider.rotation() * Vector::Y).dot(normal).abs() < ON_ITS_SIDE => {
            cylinder.radius
        }
        _ => 0.0,
    }
}

/// Drops or straightens a contact between a dynamic body and an obstacle, if the body all but clears one of the obstacle's faces.
pub fn smooth(context: &mut ContactModificationContext, tolerance: f32, up: Vector) {
    let (bodies, colliders) = (context.bodies, context.colliders);
    let is_dynamic = |body: Option<RigidBodyHandle>| body.is_some_and(|body| bodies[body].is_dynamic());
    let is_first = is_dynamic(context.rigid_body1);
    if is_first == is_dynamic(context.rigid_body2) {
        return;
    }
    let pair = [context.collider1, context.collider2];
    let mover = &colliders[pair[usize::from(!is_first)]];
    let obstacle = &colliders[pair[usize::from(is_first)]];
    let Some(manifold) = context.rigid_mut() else { return };
    if mover.shape().as_ball().is_some() {
        // rapier gives a mesh's contacts one normal if theirs are alike. A spinning ball would hop on those that are off its axis.
        manifold.solver_contacts.sort_by(|one, other| one.dist.total_cmp(&other.dist));
        manifold.solver_contacts.truncate(1);
    }
    let Some(contact) = manifold.solver_contacts.first() else { return };
    // rapier's normal leads from the first to the second, and ours out of the obstacle.
    let sign = if is_first { -1.0 } else { 1.0 };
    let normal = *manifold.normal * sign;
    let radius = rolling_radius(mover, normal);
    let same = if radius > 0.0 { SAME_WHEN_ROLLING } else { SAME };
    if normal.dot(up) > same {
        return;
    }
    let point = if is_first { contact.anchor2 } else { contact.anchor1 };
    let velocity_of = |collider: &Collider| collider.parent().map_or(Vector::ZERO, |body| bodies[body].linvel());
    let velocity = velocity_of(mover) - velocity_of(obstacle);

    let pose = obstacle.position();
    // The body's side of the contact may be over the face already, so this reaches as far as contacts are made.
    let mut faces = faces_near(obstacle.shape(), pose.inverse_transform_point(point), 4.0 * tolerance);
    let local_up = pose.rotation.inverse() * up;
    faces.sort_by(|one, other| other.normal.dot(local_up).total_cmp(&one.normal.dot(local_up)));
    for face in faces {
        let outwards = pose.rotation * face.normal;
        let likeness = outwards.dot(normal);
        // What holds a body up is never given up for a wall: a plank may rest on the very edge of a ledge.
        if !(-OTHER_FACE..same).contains(&likeness) || outwards.dot(up) < normal.dot(up) - (1.0 - SAME) {
            continue;
        }
        let (least, most) = span(mover, outwards);
        let plane = face.offset + pose.translation.dot(outwards);
        // A coin that stands on a seam must not be let through by both tiles.
        if plane - least > tolerance.min(0.1 * (most - least)) {
            continue;
        }
        if likeness < OTHER_FACE {
            // parry may go on reporting the side of a hull after the body is over it. Then the face must bear the body.
            manifold.solver_contacts.retain(|contact| {
                let spot = if is_first { contact.anchor1 } else { contact.anchor2 };
                let is_over = || obstacle.shape().distance_to_point(pose, spot, true) < tolerance;
                outwards.dot(up) > OTHER_FACE && contact.dist < -tolerance && is_over()
            });
        } else if velocity.dot(normal - outwards) >= 0.0 {
            // An edge that a body is rolling off still holds it. Only one that it is running into would make it hop.
            continue;
        }
        *manifold.normal = outwards * sign;
        for contact in manifold.solver_contacts.iter_mut() {
            // A round body touches the face with another spot than it did the edge.
            let spot = (if is_first { contact.anchor1 } else { contact.anchor2 }) + (normal - outwards) * radius;
            contact.dist = spot.dot(outwards) - plane;
            let on_face = spot - outwards * contact.dist;
            [contact.anchor1, contact.anchor2] = if is_first { [spot, on_face] } else { [on_face, spot] };
        }
        return;
    }
}
