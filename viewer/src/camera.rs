//! Where the view starts.

use kiss3d::prelude::OrbitCamera3d;
use subscene_render::Camera;
use subscene_runtime::prelude::*;
use subscene_runtime::{Aabb, Error, WorldBounds};

/// From the scene's first camera, or else from where all of it can be seen.
pub fn first_view(world: &World) -> Result<OrbitCamera3d, Error> {
    let all = world.read::<&WorldBounds>()?.iter().map(|bounds| bounds.aabb).reduce(Aabb::union).unwrap_or_default();
    let radius = all.half_size().length().max(0.1);
    let cameras = world.read::<(Entity, &Camera, &LocalToWorld)>()?;
    let Some((_, camera, placed)) = cameras.into_iter().min_by_key(|(entity, ..)| world.order_of(*entity)) else {
        let eye = all.center() + Vec3::new(0.55, 0.55, 0.63) * 2.2 * radius;
        return Ok(OrbitCamera3d::new_with_frustum(
            45f32.to_radians(),
            radius / 200.0,
            radius * 50.0,
            eye,
            all.center(),
        ));
    };
    let (eye, forward) = (placed.position(), -placed.matrix.z_axis.truncate().normalize_or(Vec3::Z));
    // It orbits the point ahead that is nearest the middle of the scene.
    let pivot = eye + forward * (all.center() - eye).dot(forward).max(1.0);
    Ok(OrbitCamera3d::new_with_frustum(camera.field_of_view.to_radians(), camera.near, camera.far, eye, pivot))
}
