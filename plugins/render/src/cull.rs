//! From a world and a view to batches of instances.

use foldhash::HashMap;
use subscene_runtime::prelude::*;
use subscene_runtime::query::QueryData;
use subscene_runtime::{ChunkBounds, Error, WorldBounds};

use crate::{
    DisableRendering, Drawable, LodRange, Material, MaterialMeshInfo, Mesh, OuterLodRange, RenderFilter, View,
};

/// What an entity is drawn with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Look {
    /// From a bake with a target.
    Gpu(Drawable),
    /// From a bake with none.
    Plain(MaterialMeshInfo),
}

/// What one instanced draw call can draw.
#[derive(Debug)]
#[non_exhaustive]
pub struct DrawBatch<'w> {
    /// Their mesh and material.
    pub look: Look,
    /// Their layer and shadows.
    pub filter: RenderFilter,
    /// The entities.
    pub instances: Vec<Instance<'w>>,
}

/// A [`DrawBatch`] of plain meshes.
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

/// A component that says what an entity is drawn with.
trait Looks: Copy {
    fn look(self) -> Look;
    /// The bits of its mesh and its material.
    fn key(self) -> (u64, u64);
}

impl Looks for Drawable {
    fn look(self) -> Look {
        Look::Gpu(self)
    }

    fn key(self) -> (u64, u64) {
        (self.mesh.to_bits(), self.material.to_bits())
    }
}

impl Looks for MaterialMeshInfo {
    fn look(self) -> Look {
        Look::Plain(self)
    }

    fn key(self) -> (u64, u64) {
        (self.mesh.to_bits(), self.material.to_bits())
    }
}

type Drawn = (
    Entity,
    &'static LocalToWorld,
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
    all: Vec<DrawBatch<'w>>,
    /// By filter, and then by mesh and material.
    positions: HashMap<RenderFilter, HashMap<(u64, u64), usize>>,
}

/// What a view sees, at the right level of detail. Entities that never move are accepted or rejected a chunk at a time, and so
/// those out of view are never read.
pub fn draw_list<'w>(world: &'w World, view: &View) -> Result<Vec<DrawBatch<'w>>, Error> {
    let mut batches = Batches::default();
    for chunk in world.read_filtered::<(&Drawable, Drawn), Without<DisableRendering>>()?.into_chunks() {
        batches.add(chunk.data.0, chunk.data.1, view);
    }
    for chunk in world.read_filtered::<(&MaterialMeshInfo, Drawn), Without<DisableRendering>>()?.into_chunks() {
        batches.add(chunk.data.0, chunk.data.1, view);
    }
    Ok(batches.all)
}

/// The same as [`draw_list`], for a renderer that knows only plain meshes. It fails if a [`Drawable`] is in view.
pub fn cull<'w>(world: &'w World, view: &View) -> Result<Vec<Batch<'w>>, Error> {
    let plain = |DrawBatch { look, filter, instances }| match look {
        Look::Plain(MaterialMeshInfo { mesh, material }) => Ok(Batch { mesh, material, filter, instances }),
        Look::Gpu(_) => {
            Err(Error::InvalidBlob("this scene was baked with a target, so it needs `draw_list`, not `cull`".into()))
        }
    };
    draw_list(world, view)?.into_iter().map(plain).collect()
}

impl<'w> Batches<'w> {
    #[inline]
    fn add(&mut self, looks: &[impl Looks], columns: <Drawn as QueryData>::Slice<'w>, view: &View) {
        let (entities, placed, bounds, filter, lods, outer_lods, around, moving) = columns;
        let filter = filter[0];
        let around = around.filter(|_| moving.is_none()).map(|around| &around[0].aabb);
        let is_seen_layer = view.layers.unbounded_shr(filter.layer.into()) & 1 == 1;
        if !is_seen_layer || around.is_some_and(|around| !view.touches(around)) {
            return;
        }
        let is_inside = around.is_some_and(|around| view.contains(around));
        let positions = self.positions.entry(filter).or_default();
        for (row, (entity, looks)) in entities.zip(looks).enumerate() {
            if !is_inside && !view.touches(&bounds[row].aabb) {
                continue;
            }
            if let Some(lods) = lods {
                let outer = outer_lods.map_or(&[][..], |outer_lods| &outer_lods[row]);
                if !is_its_level(&lods[row], outer, &placed[row], view.position) {
                    continue;
                }
            }
            let position = *positions.entry(looks.key()).or_insert_with(|| {
                self.all.push(DrawBatch { look: looks.look(), filter, instances: Vec::new() });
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
