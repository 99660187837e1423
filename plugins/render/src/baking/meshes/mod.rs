//! The processor that makes a mesh compact and quick to draw.

pub mod deformers;
pub mod lists;
mod tangents;

use foldhash::HashMap;
use meshopt::{SimplifyOptions, VertexDataAdapter};
use serde::{Serialize, Serializer};
use subscene_baking::{BakeError, Job, Processor};
use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

use crate::{Deformation, GpuMesh, MeshData, Precision, Topology};

use deformers::Deformer;

pub const NOT_SIMPLIFIED: &str = "lod-not-simplified";

/// How far simplifying may move a surface, as a fraction of the mesh's size.
const GREATEST_CHANGE: f32 = 0.1;
/// It is not worth a warning that a mesh with fewer triangles than this is as it was.
const FEW_TRIANGLES: usize = 128;

#[derive(Serialize)]
pub struct Cook<'a> {
    #[serde(serialize_with = "as_bytes")]
    pub mesh: &'a MeshData,
    /// For each vertex, if the mesh is animated.
    pub deformers: &'a [Deformer],
    pub precision: Precision,
    /// The corners of the box around all the model's parts.
    pub space: [[f32; 3]; 2],
    /// The set of coordinates that tangents must follow, if the material needs any.
    pub tangent_set: Option<u8>,
    /// How much of its triangles to keep.
    pub fraction: f32,
}

/// What a baker needs, so that it does not have to read the mesh.
#[derive(Blob)]
pub struct Summary {
    pub mesh: BlobRef<GpuMesh>,
    pub bounds: Aabb,
    /// Null unless the mesh is animated.
    pub deformation: BlobRef<Deformation>,
}

pub struct Cooked {
    pub mesh: GpuMesh,
    pub deformation: Option<Deformation>,
    /// A warning's message, if it has far more triangles than were asked for.
    pub shortfall: Option<String>,
}

fn as_bytes<S: Serializer>(mesh: &&MeshData, serializer: S) -> Result<S::Ok, S::Error> {
    struct Bytes<'a>(&'a [u8]);
    impl Serialize for Bytes<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_bytes(self.0)
        }
    }
    let MeshData { topology, indices, positions, normals, tangents, uv_sets, colors } = mesh;
    let lists: [&[u8]; 7] = [
        bytemuck::cast_slice(indices),
        bytemuck::cast_slice(positions),
        bytemuck::cast_slice(normals),
        bytemuck::cast_slice(tangents),
        bytemuck::cast_slice(&uv_sets[0]),
        bytemuck::cast_slice(&uv_sets[1]),
        bytemuck::cast_slice(colors),
    ];
    (*topology as u8, lists.map(Bytes)).serialize(serializer)
}

/// Makes each index that of the first vertex with the same bytes, and the same deformer.
fn weld(packed: &GpuMesh, deformers: &[Deformer], indices: &mut [u32]) {
    let stride = usize::from(packed.stride);
    let mut firsts = HashMap::default();
    let vertices = packed.vertices.chunks_exact(stride).zip(0u32..);
    let first_like = |(vertex, position)| *firsts.entry((vertex, deformers.get(position as usize))).or_insert(position);
    let same: Vec<u32> = vertices.map(first_like).collect();
    for index in indices {
        *index = same[*index as usize];
    }
}

/// Gives the mesh these indices, and only the vertices that they use, in the order of first use. Returns where each was.
fn keep_used(packed: &mut GpuMesh, mut indices: Vec<u32>) -> Vec<u32> {
    let stride = usize::from(packed.stride);
    let mut new_positions = vec![None; packed.vertices.len() / stride];
    let mut vertices = Vec::new();
    let mut origins = Vec::new();
    for index in &mut indices {
        let old = *index as usize;
        *index = *new_positions[old].get_or_insert_with(|| {
            vertices.extend_from_slice(&packed.vertices[old * stride..][..stride]);
            origins.push(old as u32);
            (origins.len() - 1) as u32
        });
    }
    packed.vertices = vertices;
    packed.set_indices(&indices);
    origins
}

/// At least one triangle is left.
fn simplified(mesh: &MeshData, indices: Vec<u32>, fraction: f32) -> Result<Vec<u32>, BakeError> {
    // What must not visibly change, with how much each counts beside the shape.
    const WEIGHTS: [f32; 8] = [0.5, 0.5, 0.5, 10.0, 10.0, 1.0, 1.0, 1.0];
    let mut attributes = Vec::with_capacity(WEIGHTS.len() * mesh.positions.len());
    for vertex in 0..mesh.positions.len() {
        attributes.extend(mesh.normals.get(vertex).copied().unwrap_or_default().to_array());
        attributes.extend(mesh.uv_sets[0].get(vertex).copied().unwrap_or_default().to_array());
        attributes.extend(mesh.colors.get(vertex).copied().unwrap_or_default().truncate().to_array());
    }
    let positions = VertexDataAdapter::new(bytemuck::cast_slice(&mesh.positions), size_of::<Vec3>(), 0);
    let fewer = meshopt::simplify_with_attributes_and_locks(
        &indices,
        &positions.map_err(|cause| cause.to_string())?,
        &attributes,
        &WEIGHTS,
        size_of_val(&WEIGHTS),
        &vec![false; mesh.positions.len()],
        3 * (((indices.len() / 3) as f32 * fraction) as usize).max(1),
        GREATEST_CHANGE,
        // Otherwise a flat-shaded mesh, whose every edge is a seam, could lose nothing.
        SimplifyOptions::Permissive | SimplifyOptions::ErrorClamped,
        None,
    );
    Ok(if fewer.is_empty() { indices } else { fewer })
}

impl Cook<'_> {
    fn prepared(&self) -> Result<(MeshData, Vec<Deformer>), BakeError> {
        let source = self.mesh;
        let has_finite_uvs = source.uv_sets.iter().flatten().all(|uv| uv.is_finite());
        if !has_finite_uvs || !source.colors.iter().all(|color| color.is_finite()) {
            return Err("it has texture coordinates or colours that are not finite".into());
        }
        let can_have_tangents =
            |set: &usize| source.topology == Topology::Triangles && !source.uv_sets[*set].is_empty();
        let (mut mesh, deformers) = match self.tangent_set.map(usize::from).filter(can_have_tangents) {
            Some(set) if source.tangents.is_empty() => {
                let mut mesh = lists::unshared(source);
                tangents::generate(&mut mesh, set);
                (mesh, deformers::picked(self.deformers, &source.indices))
            }
            _ => (source.clone(), self.deformers.to_vec()),
        };
        tangents::mend(&mut mesh);
        if mesh.colors.iter().all(|color| *color == Vec4::ONE) {
            mesh.colors.clear();
        }
        Ok((mesh, deformers))
    }

    pub fn cook(&self) -> Result<Cooked, BakeError> {
        let (mesh, deformers) = self.prepared()?;
        let [min, max] = self.space.map(Vec3::from);
        let mut packed = GpuMesh::within(&mesh, self.precision, Aabb { min, max });
        let mut indices = mesh.indices.clone();
        // After packing, which makes the same what was nearly so.
        weld(&packed, &deformers, &mut indices);
        let mut shortfall = None;
        if mesh.topology == Topology::Triangles {
            if self.fraction < 1.0 {
                let before = indices.len() / 3;
                indices = simplified(&mesh, indices, self.fraction)?;
                let (after, wanted) = (indices.len() / 3, (before as f32 * self.fraction) as usize);
                shortfall = (after > FEW_TRIANGLES && after > wanted.midpoint(before)).then(|| {
                    format!(
                        "it keeps {after} of its {before} triangles, and not {wanted}: fewer would change it too much"
                    )
                });
            }
            indices = meshopt::optimize_vertex_cache(&indices, mesh.positions.len());
        }
        let origins = keep_used(&mut packed, indices);
        let deformation = (!deformers.is_empty()).then(|| deformers::to_blob(&deformers::picked(&deformers, &origins)));
        Ok(Cooked { mesh: packed, deformation, shortfall })
    }
}

impl Processor for Cook<'_> {
    type Output = Summary;
    const NAME: &'static str = "subscene-render::mesh";
    const VERSION: Option<u32> = Some(2);

    fn process(&self, job: &mut Job<'_>) -> Result<Summary, BakeError> {
        let Cooked { mesh, deformation, shortfall } = self.cook()?;
        if let Some(message) = shortfall {
            job.warn(NOT_SIMPLIFIED, message);
        }
        let deformation = deformation.map_or(Ok(BlobRef::NULL), |deformation| job.blob(&deformation))?;
        Ok(Summary { mesh: job.blob(&mesh)?, bounds: mesh.bounds, deformation })
    }

    fn memory(&self, _: &[&[u8]]) -> u64 {
        const BYTES_PER_CORNER: u64 = 256;
        BYTES_PER_CORNER * self.mesh.indices.len() as u64
    }
}
