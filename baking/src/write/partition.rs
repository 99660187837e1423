//! Sorting what never moves into chunks that are compact in space, so that a game can cull a chunk at a time.

use subscene_runtime::transform::LocalTransform;
use subscene_runtime::{Aabb, ChunkBounds, Component, Entity, Prefab, WorldBounds};

use super::arrange::Arrangement;
use crate::assemble::Assembled;
use crate::log::Log;

/// Gives [`ChunkBounds`] to each entity with [`WorldBounds`] and no `LocalTransform`. Equal values then share a chunk.
pub fn bound_chunks(scene: &mut Assembled<'_, '_>) {
    let world = &scene.assembly.world;
    if world.archetypes().all(|archetype| archetype.components.iter().all(|name| name != WorldBounds::SPEC.name)) {
        return;
    }
    // Its errors are reported when the scene is arranged for good.
    let arrangement = Arrangement::new(scene.stage.tree, &scene.assembly, scene.start, &mut Log::default());
    let mut bounded = Vec::new();
    for archetype in arrangement.sections.iter().flat_map(|section| &section.archetypes) {
        let has = |name| archetype.components.iter().any(|(_, layout)| layout.name() == name);
        for group in archetype.groups.iter().filter(|_| !has(LocalTransform::SPEC.name) && !has(Prefab::SPEC.name)) {
            let boxes = group
                .iter()
                .filter_map(|member| Some((member.entity, world.get::<WorldBounds>(member.entity).ok()?.aabb)));
            split(&mut boxes.collect::<Vec<_>>(), archetype.columns.capacity, &mut bounded);
        }
    }
    for (entity, aabb) in bounded {
        scene
            .assembly
            .world
            .add(entity, ChunkBounds { aabb })
            .expect("the entity is alive, and a chunk value takes no room");
    }
}

/// Halves the boxes along their longest axis, at a whole number of chunks, until they fit one.
fn split(boxes: &mut [(Entity, Aabb)], capacity: usize, bounded: &mut Vec<(Entity, Aabb)>) {
    let Some(all) = boxes.iter().map(|(_, aabb)| *aabb).reduce(Aabb::union) else { return };
    if boxes.len() <= capacity {
        return bounded.extend(boxes.iter().map(|(entity, _)| (*entity, all)));
    }
    let centers = boxes.iter().map(|(_, aabb)| Aabb::at(aabb.center())).reduce(Aabb::union).unwrap_or(all);
    let axis = centers.half_size().max_position();
    let middle = boxes.len().div_ceil(capacity) / 2 * capacity;
    boxes.sort_by(|a, b| a.1.center()[axis].total_cmp(&b.1.center()[axis]));
    let (low, high) = boxes.split_at_mut(middle);
    split(low, capacity, bounded);
    split(high, capacity, bounded);
}
