//! From a world and a view to batches of instances.

use foldhash::HashMap;
use subscene_runtime::prelude::*;
use subscene_runtime::query::Chunk;
use subscene_runtime::{ChunkBounds, Error, WorldBounds};

use crate::{DisableRendering, LodRange, Material, MaterialMeshInfo, Mesh, OuterLodRange, RenderFilter, View};

/// What one instanced draw call can draw.
#[derive(Debug)]
#[non_exhaustive]
pub struct Batch<'w> {
    /// Their mesh.
    pub mesh: BlobRef<Mesh>,
    /// Their material.
    pub material: BlobRef<Material>,
    /// Their layer and shadows.
    pub filter: RenderFilter,
    /// The entities.
    pub instances: Vec<Instance<'w>>,
}

/// One visible entity. Look up its [`BaseColor`](crate::BaseColor), or any property of your own, by its handle.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Instance<'w> {
    /// Its handle.
    pub entity: Entity,
    /// From its space to the world's, where that is stored.
    pub matrix: &'w Mat4,
}

impl Instance<'_> {
    /// Whether its matrix mirrors it, so that its triangles' fronts are clockwise.
    pub fn is_mirrored(&self) -> bool {
        self.matrix.determinant() < 0.0
    }
}

type Drawn = (
    Entity,
    &'static LocalToWorld,
    &'static MaterialMeshInfo,
    &'static WorldBounds,
    &'static RenderFilter,
    Option<&'static LodRange>,
    Option<&'static Buffer<OuterLodRange>>,
    Option<&'static ChunkBounds>,
    Option<&'static LocalTransform>,
);

/// Batches in the order in which they were first met.
#[derive(Default)]
struct Batches<'w> {
    all: Vec<Batch<'w>>,
    /// By filter, and then by mesh and material.
    positions: HashMap<RenderFilter, HashMap<(u64, u64), usize>>,
}

/// What a view sees, at the right level of detail. Entities that never move are accepted or rejected a chunk at a time, and so
/// those out of view are never read.
pub fn cull<'w>(world: &'w World, view: &View) -> Result<Vec<Batch<'w>>, Error> {
    let mut batches = Batches::default();
    for chunk in world.read_filtered::<Drawn, Without<DisableRendering>>()?.into_chunks() {
        batches.add(chunk, view);
    }
    Ok(batches.all)
}

impl<'w> Batches<'w> {
    #[inline]
    fn add(&mut self, chunk: Chunk<'w, Drawn>, view: &View) {
        let (entities, placed, infos, bounds, filter, lods, outer_lods, around, moving) = chunk.data;
        let filter = filter[0];
        let around = around.filter(|_| moving.is_none()).map(|around| &around[0].aabb);
        let is_seen_layer = view.layers.unbounded_shr(filter.layer.into()) & 1 == 1;
        if !is_seen_layer || around.is_some_and(|around| !view.touches(around)) {
            return;
        }
        let is_inside = around.is_some_and(|around| view.contains(around));
        let positions = self.positions.entry(filter).or_default();
        for (row, (entity, info)) in entities.zip(infos).enumerate() {
            if !is_inside && !view.touches(&bounds[row].aabb) {
                continue;
            }
            if let Some(lods) = lods {
                let outer = outer_lods.map_or(&[][..], |outer_lods| &outer_lods[row]);
                if !is_its_level(&lods[row], outer, &placed[row], view.position) {
                    continue;
                }
            }
            let position = *positions.entry((info.mesh.to_bits(), info.material.to_bits())).or_insert_with(|| {
                self.all.push(Batch { mesh: info.mesh, material: info.material, filter, instances: Vec::new() });
                self.all.len() - 1
            });
            self.all[position].instances.push(Instance { entity, matrix: &placed[row].matrix });
        }
    }
}

#[inline]
fn is_its_level(own: &LodRange, outer: &[OuterLodRange], placed: &LocalToWorld, eye: Vec3) -> bool {
    let distance_to = |origin| placed.transform_point(origin).distance(eye);
    (own.from..own.until).contains(&distance_to(own.origin))
        && outer.iter().all(|range| (range.from..range.until).contains(&distance_to(range.origin)))
}
