//! Matrices and bounds follow from transforms, so they are not kept, and are worked out again.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use glam::Mat4;
use subscene_schema::{Component, Entity};

use crate::components::{ChunkBounds, LocalToWorld, LocalTransform, Parent, WorldBounds};
use crate::storage::Archetype;
use crate::transform::local_matrix;
use crate::world::World;

/// Whether the transform system writes its entities' matrices.
pub fn is_derived(archetype: &Archetype) -> bool {
    let mut infos = archetype.columns.iter().map(|column| &column.info);
    let takes_over = |groups: &[&str]| groups.contains(&LocalToWorld::SPEC.name);
    infos.clone().any(|info| info.name == LocalTransform::SPEC.name)
        && !infos.any(|info| info.spec().is_some_and(|spec| takes_over(spec.write_groups)))
}

pub fn follows_transform(component: &str) -> bool {
    [LocalToWorld::SPEC.name, WorldBounds::SPEC.name, ChunkBounds::SPEC.name].contains(&component)
}

impl World {
    pub(super) fn has_derived_matrix(&self, entity: Entity) -> bool {
        self.storage.locate(entity).is_ok_and(|at| is_derived(&self.storage.archetypes()[at.archetype()]))
            && !self.is_orphan(entity)
    }

    /// Whether its parent is gone or has no matrix. Its own matrix then stays as it was, and cannot be worked out again.
    pub(super) fn is_orphan(&self, entity: Entity) -> bool {
        self.get::<Parent>(entity).is_ok_and(|parent| !self.has::<LocalToWorld>(parent.entity))
    }

    /// Places the `woken` entities, and what hangs from them in their sections, so that no frame shows them where they were baked.
    pub(super) fn refresh_matrices(&mut self, woken: &[Entity]) {
        let origins: BTreeSet<_> = woken.iter().filter_map(|entity| Some(self.scenes().place_of(*entity)?.0)).collect();
        let neighbours = origins.into_iter().flat_map(|origin| self.occupants(origin));
        let mut children: HashMap<Entity, Vec<Entity>> = HashMap::default();
        for child in woken.iter().copied().chain(neighbours) {
            if let Ok(parent) = self.get::<Parent>(child) {
                children.entry(parent.entity).or_default().push(child);
            }
        }
        // Parents must come before their children, so it starts from those that have no woken ancestor.
        let mut below = HashSet::default();
        let mut pending = woken.to_vec();
        while let Some(entity) = pending.pop() {
            pending.extend(children.get(&entity).into_iter().flatten().filter(|child| below.insert(**child)));
        }
        pending.extend(woken.iter().filter(|entity| !below.contains(*entity)));
        while let Some(entity) = pending.pop() {
            if let Some(matrix) = self.derived_matrix(entity)
                && let Ok(placed) = self.get_mut::<LocalToWorld>(entity)
            {
                placed.matrix = matrix;
            }
            pending.extend(children.remove(&entity).unwrap_or_default());
        }
    }

    fn derived_matrix(&self, entity: Entity) -> Option<Mat4> {
        let local = self.get(entity).ok().filter(|_| self.has_derived_matrix(entity))?;
        let local = local_matrix(local, self.get(entity).ok());
        match self.get::<Parent>(entity) {
            Ok(parent) => Some(self.get::<LocalToWorld>(parent.entity).ok()?.matrix * local),
            Err(_) => Some(local),
        }
    }
}
