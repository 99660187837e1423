//! What is under the pointer.

use kiss3d::prelude::{Camera3d, OrbitCamera3d};
use subscene_render::{Camera, Light, Topology, View};
use subscene_runtime::prelude::*;
use subscene_runtime::{Aabb, WorldBounds};

use crate::assets::Surface;
use crate::figures;

/// How near, in pixels, the pointer must be to a line or a marker.
pub const REACH: f32 = 9.0;

/// Between the world and the window, whose pixels count from the top left.
#[derive(Clone, Copy)]
pub struct Lens {
    to_clip: Mat4,
    pub eye: Vec3,
    pub size: Vec2,
    field_of_view: f32,
    to_view: Quat,
}

impl Lens {
    pub fn new(camera: &OrbitCamera3d, size: Vec2) -> Self {
        let to_view = camera.view_transform().rotation;
        Self { to_clip: camera.transformation(), eye: camera.eye(), size, field_of_view: camera.fov(), to_view }
    }

    /// `None` behind the eye.
    pub fn pixel(self, point: Vec3) -> Option<Vec2> {
        let clip = self.to_clip * point.extend(1.0);
        (clip.w > 0.0).then(|| Vec2::new(1.0 + clip.x / clip.w, 1.0 - clip.y / clip.w) * self.size / 2.0)
    }

    /// The direction from the eye through a pixel.
    pub fn ray(self, pixel: Vec2) -> Vec3 {
        let from_middle = (pixel - self.size / 2.0) * self.pixel_size_at_one_metre();
        self.to_view.inverse() * Vec3::new(from_middle.x, -from_middle.y, -1.0).normalize()
    }

    fn pixel_size_at_one_metre(self) -> f32 {
        2.0 * (self.field_of_view / 2.0).tan() / self.size.y
    }

    /// How long a line at `point` must be to take so many pixels.
    pub fn length_of(self, pixels: f32, point: Vec3) -> f32 {
        pixels * self.pixel_size_at_one_metre() * -(self.to_view * (point - self.eye)).z
    }
}

/// The lights and the cameras, which have nothing else to click on.
pub fn markers(world: &World) -> Vec<(Entity, Vec3)> {
    let placed = world.read::<(Entity, &LocalToWorld)>().into_iter().flatten();
    let unseen = placed.filter(|(entity, _)| world.has::<Light>(*entity) || world.has::<Camera>(*entity));
    unseen.map(|(entity, placed)| (entity, placed.position())).collect()
}

pub fn entity_at(world: &World, lens: Lens, pixel: Vec2) -> Option<Entity> {
    // The view starts within a camera.
    let is_under =
        |point: Vec3| point.distance(lens.eye) > 0.01 && lens.pixel(point).is_some_and(|it| it.distance(pixel) < REACH);
    let marker = markers(world).into_iter().find(|(_, point)| is_under(*point));
    marker.or_else(|| surface_at(world, lens, pixel)).map(|(entity, _)| entity)
}

/// The nearest triangle's entity, and the point on that.
pub fn surface_at(world: &World, lens: Lens, pixel: Vec2) -> Option<(Entity, Vec3)> {
    let direction = lens.ray(pixel);
    let mut nearest = None;
    let mut least = f32::INFINITY;
    for batch in subscene_render::draw_list(world, &View::all_around(lens.eye)).ok()? {
        let surface = Surface::from(batch.look);
        let mut unposed = None;
        for instance in &batch.instances {
            if world
                .get::<WorldBounds>(instance.entity)
                .is_ok_and(|bounds| !meets_box(lens.eye, direction, bounds.aabb))
            {
                continue;
            }
            let Some(mesh) = unposed.get_or_insert_with(|| surface.mesh(world)) else { continue };
            let posed = figures::posed(world, instance.entity, || Some(mesh.clone()));
            let mesh = posed.as_ref().unwrap_or(mesh);
            for indices in mesh.indices.as_chunks::<3>().0.iter().filter(|_| mesh.topology == Topology::Triangles) {
                let corners = indices.map(|index| instance.matrix.transform_point3(mesh.positions[index as usize]));
                if let Some(distance) = distance_to_triangle(lens.eye, direction, corners).filter(|it| *it < least) {
                    least = distance;
                    nearest = Some((instance.entity, lens.eye + direction * distance));
                }
            }
        }
    }
    nearest
}

fn meets_box(origin: Vec3, direction: Vec3, aabb: Aabb) -> bool {
    // A plane's box is flat.
    let to_min = (aabb.min - 0.001 - origin) / direction;
    let to_max = (aabb.max + 0.001 - origin) / direction;
    to_min.min(to_max).max_element().max(0.0) <= to_min.max(to_max).min_element()
}

fn distance_to_triangle(origin: Vec3, direction: Vec3, [a, b, c]: [Vec3; 3]) -> Option<f32> {
    let normal = (b - a).cross(c - a);
    let distance = (a - origin).dot(normal) / direction.dot(normal);
    let point = origin + direction * distance;
    let is_inside =
        |from: Vec3, to: Vec3| (to - from).cross(point - from).dot(normal) >= -1e-5 * normal.length_squared();
    (distance > 0.0 && is_inside(a, b) && is_inside(b, c) && is_inside(c, a)).then_some(distance)
}
