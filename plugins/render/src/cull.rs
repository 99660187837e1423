//! From a world and a view to batches of instances.

use foldhash::HashMap;
use subscene_runtime::prelude::*;
use subscene_runtime::query::Chunk;
use subscene_runtime::{ChunkBounds, Error, WorldBounds};

use crate::{DisableRendering, LodRange, Material, MaterialMeshInfo, Mesh, RenderFilter, View};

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
    world.read_filtered::<Drawn, Without<DisableRendering>>()?.into_chunks().for_each(|chunk| batches.add(chunk, view));
    Ok(batches.all)
}

impl<'w> Batches<'w> {
    #[inline]
    fn add(&mut self, chunk: Chunk<'w, Drawn>, view: &View) {
        let (entities, placed, infos, bounds, filter, lods, around, moving) = chunk.data;
        let (filter, around) = (filter[0], around.filter(|_| moving.is_none()).map(|around| &around[0].aabb));
        if view.layers.unbounded_shr(filter.layer.into()) & 1 == 0 || around.is_some_and(|around| !view.touches(around))
        {
            return;
        }
        let (is_inside, positions) =
            (around.is_some_and(|around| view.contains(around)), self.positions.entry(filter).or_default());
        for (row, (entity, info)) in entities.zip(infos).enumerate() {
            let is_its_level = |lod: &LodRange| {
                (lod.from..lod.until).contains(&placed[row].transform_point(lod.origin).distance(view.position))
            };
            if (is_inside || view.touches(&bounds[row].aabb)) && lods.is_none_or(|lods| is_its_level(&lods[row])) {
                let position = *positions.entry((info.mesh.to_bits(), info.material.to_bits())).or_insert_with(|| {
                    self.all.push(Batch { mesh: info.mesh, material: info.material, filter, instances: Vec::new() });
                    self.all.len() - 1
                });
                self.all[position].instances.push(Instance { entity, matrix: &placed[row].matrix });
            }
        }
    }
}
