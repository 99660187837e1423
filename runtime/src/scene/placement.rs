//! Moving baked values to where an instance of their scene is placed.

use glam::{Mat4, Vec3};
use subscene_schema::{Component, Layout};

use crate::components::{Aabb, ChunkBounds, LocalToWorld, LocalTransform, Parent, Prefab, WorldBounds};

/// The physics plugin's two vectors in world space. They are known by name, since a scene is often placed before any plugin is installed.
const VELOCITY: &str = "physics::PhysicsVelocity";

fn is_velocity(layout: &Layout) -> bool {
    layout.name() == VELOCITY && layout.size() == size_of::<[Vec3; 2]>()
}

/// A placement, as it applies to one archetype.
#[derive(Clone, Copy, PartialEq)]
pub struct Placer {
    placement: LocalTransform,
    is_root: bool,
}

impl Placer {
    /// `None` where nothing would change: templates have no place, and nor has what lacks a transform.
    pub fn new<'a>(
        placement: Option<LocalTransform>,
        layouts: impl Iterator<Item = &'a Layout> + Clone,
    ) -> Option<Self> {
        let has = |name| layouts.clone().any(|layout| layout.name() == name);
        let is_placed =
            [LocalToWorld::SPEC.name, LocalTransform::SPEC.name, WorldBounds::SPEC.name].into_iter().any(has);
        placement
            .filter(|_| is_placed && !has(Prefab::SPEC.name))
            .map(|placement| Self { placement, is_root: !has(Parent::SPEC.name) })
    }

    /// Whether [`apply`](Self::apply) changes such values.
    pub fn moves(&self, layout: &Layout) -> bool {
        let in_world_space = [LocalToWorld::SPEC.name, WorldBounds::SPEC.name, ChunkBounds::SPEC.name];
        in_world_space.contains(&layout.name())
            || is_velocity(layout)
            || (layout.name() == LocalTransform::SPEC.name && self.is_root)
    }

    /// Moves values that lie end to end. Every world has our own components, so `layout` is theirs if the name is.
    pub fn apply(&self, layout: &Layout, values: &mut [u8]) {
        fn each<const N: usize>(values: &mut [u8], change: impl Fn([f32; N]) -> [f32; N]) {
            for value in values.chunks_exact_mut(4 * N) {
                value.copy_from_slice(bytemuck::bytes_of(&change(bytemuck::pod_read_unaligned(value))));
            }
        }
        let matrix = self.placement.to_matrix();
        let name = layout.name();
        if name == LocalToWorld::SPEC.name {
            each(values, |lanes| (matrix * Mat4::from_cols_array(&lanes)).to_cols_array());
        } else if name == LocalTransform::SPEC.name && self.is_root {
            each(values, |lanes| self.placement.transform(&LocalTransform::from_lanes(lanes)).to_lanes());
        } else if name == WorldBounds::SPEC.name || name == ChunkBounds::SPEC.name {
            each(values, |lanes: [f32; 6]| {
                let [min, max] = bytemuck::cast(lanes);
                let Aabb { min, max } = Aabb { min, max }.transformed(&matrix);
                bytemuck::cast([min, max])
            });
        } else if is_velocity(layout) {
            each(values, |lanes: [f32; 6]| {
                let vectors: [Vec3; 2] = bytemuck::cast(lanes);
                bytemuck::cast(vectors.map(|vector| self.placement.rotation * vector))
            });
        }
    }
}
