//! Keeping an entity's bounds in step with its mesh and its place.

use subscene_runtime::prelude::*;
use subscene_runtime::{Aabb, ChunkBounds, Error, WorldBounds};

use crate::{Drawable, GpuMesh, Material, MaterialMeshInfo, Mesh, RenderBounds, RenderFilter};

/// Gives an entity all that [`cull`](crate::cull) needs, or swaps its mesh and material. Register those with `World::add_blob`.
///
/// Call it too after moving an entity that was baked never to move, or changing its mesh: that takes it out of its chunk's bounds.
pub fn make_renderable(
    world: &mut World,
    entity: Entity,
    mesh: BlobRef<Mesh>,
    material: BlobRef<Material>,
) -> Result<(), Error> {
    let aabb = world.blob(mesh).map(|mesh| bounds_of(&mesh)).ok_or_else(no_such_mesh)?;
    add_bounds(world, entity, aabb)?;
    world.remove::<Drawable>(entity)?;
    world.add(entity, MaterialMeshInfo { mesh, material })
}

/// The same as [`make_renderable`], for a [`Drawable`].
pub fn make_drawable(world: &mut World, entity: Entity, drawable: Drawable) -> Result<(), Error> {
    let aabb = gpu_bounds(world.blobs(), drawable.mesh).ok_or_else(no_such_mesh)?;
    add_bounds(world, entity, aabb)?;
    world.remove::<MaterialMeshInfo>(entity)?;
    world.add(entity, drawable)
}

fn no_such_mesh() -> Error {
    Error::InvalidBlob("the world does not hold this mesh".into())
}

fn gpu_bounds(blobs: &Blobs, mesh: BlobRef<GpuMesh>) -> Option<Aabb> {
    blobs.get(mesh).map(|mesh| Aabb { min: mesh.bounds.min, max: mesh.bounds.max })
}

fn add_bounds(world: &mut World, entity: Entity, aabb: Aabb) -> Result<(), Error> {
    let unplaced = || LocalToWorld {
        matrix: world.get::<LocalTransform>(entity).map_or(Mat4::IDENTITY, LocalTransform::to_matrix),
    };
    let placed = world.get(entity).copied().unwrap_or_else(|_| unplaced());
    let filter = world.get::<RenderFilter>(entity).copied();
    let bounds = (RenderBounds { aabb }, WorldBounds { aabb: aabb.transformed(&placed.matrix) });
    world.remove::<ChunkBounds>(entity)?;
    world.add(entity, (placed, bounds, filter.unwrap_or_default()))
}

fn bounds_of(mesh: &crate::MeshView<'_>) -> Aabb {
    Aabb { min: mesh.bounds.min, max: mesh.bounds.max }
}

/// The rest were baked never to move, and are not touched.
type Movable = Or<(Without<ChunkBounds>, With<LocalTransform>)>;

/// The system that updates `RenderBounds` after a plain mesh is swapped, and `WorldBounds` after that or a move. Add it to
/// `Group::PRESENTATION`, before anything that culls.
#[allow(clippy::type_complexity, reason = "a system's parameters are its documentation")]
pub fn update_bounds(
    mut queries: Either<
        Query<(&MaterialMeshInfo, &mut RenderBounds), (Movable, Changed<MaterialMeshInfo>)>,
        Query<
            (&LocalToWorld, &RenderBounds, &mut WorldBounds),
            (Movable, Or<(Changed<LocalToWorld>, Changed<RenderBounds>)>),
        >,
    >,
    blobs: &Blobs,
) -> Result<(), Error> {
    let mut last = (BlobRef::NULL, RenderBounds::default());
    for (info, bounds) in queries.first()? {
        if info.mesh != last.0 {
            last = (
                info.mesh,
                RenderBounds { aabb: blobs.get(info.mesh).map(|mesh| bounds_of(&mesh)).unwrap_or_default() },
            );
        }
        *bounds = last.1;
    }
    queries.second()?.par_for_each(|_, (placed, own, bounds)| bounds.aabb = own.aabb.transformed(&placed.matrix));
    Ok(())
}

/// The system that updates `RenderBounds` after a [`Drawable`]'s mesh is swapped. Add it before [`update_bounds`].
pub fn refit_bounds(swapped: Query<(&Drawable, &mut RenderBounds), (Movable, Changed<Drawable>)>, blobs: &Blobs) {
    for (drawable, bounds) in swapped {
        bounds.aabb = gpu_bounds(blobs, drawable.mesh).unwrap_or_default();
    }
}
