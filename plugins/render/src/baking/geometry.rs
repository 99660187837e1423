//! From a built-in shape or a model's parts to mesh blobs.

use serde::Deserialize;
use subscene_baking::{BakeError, FileRef, ModelPart, ModelTopology, Reader};
use subscene_runtime::Aabb;
use subscene_runtime::prelude::*;

use super::materials;
use crate::{Material, Mesh, Topology, Vertex};

#[derive(Deserialize, Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum MeshSource {
    #[default]
    Cube,
    Sphere,
    Capsule,
    Cylinder,
    Plane,
    /// All of a model.
    File(FileRef),
    /// One of a model's meshes.
    Part {
        file: FileRef,
        mesh: usize,
    },
}

/// A mesh, and the material that it came with.
pub struct Piece {
    pub mesh: BlobRef<Mesh>,
    pub bounds: Aabb,
    pub material: Material,
}

pub fn pieces(source: &MeshSource, reader: &mut Reader<'_>) -> Result<Vec<Piece>, BakeError> {
    let built_in = |mesh: Mesh| vec![(mesh, Material::default())];
    let meshes = match source {
        MeshSource::Cube => built_in(Mesh::cube()),
        MeshSource::Sphere => built_in(Mesh::sphere()),
        MeshSource::Capsule => built_in(Mesh::capsule()),
        MeshSource::Cylinder => built_in(Mesh::cylinder()),
        MeshSource::Plane => built_in(Mesh::plane()),
        MeshSource::File(file) => from_model(file, None, reader)?,
        MeshSource::Part { file, mesh } => from_model(file, Some(*mesh), reader)?,
    };
    meshes
        .into_iter()
        .map(|(mesh, material)| Ok(Piece { mesh: reader.blob(&mesh)?, bounds: mesh.bounds, material }))
        .collect()
}

/// One mesh for each material and topology, in the order in which they first occur.
fn from_model(
    file: &FileRef,
    mesh: Option<usize>,
    reader: &mut Reader<'_>,
) -> Result<Vec<(Mesh, Material)>, BakeError> {
    let mut merged: Vec<(ModelPart, Vec<Vertex>, Vec<u32>)> = Vec::new();
    for part in reader.model(file)?.parts(mesh)?.into_iter().filter(|part| !part.indices.is_empty()) {
        let key = |part: &ModelPart| (part.topology, part.material.as_ref().map(std::sync::Arc::as_ptr));
        let (vertices, indices) = vertices_of(&part);
        let same = merged.iter_mut().find(|(first, ..)| key(first) == key(&part));
        match same {
            Some((_, all, joined)) => {
                joined.extend(indices.into_iter().map(|index| index + all.len() as u32));
                all.extend(vertices);
            }
            None => merged.push((part, vertices, indices)),
        }
    }
    let finish = |(first, vertices, indices): (ModelPart, Vec<Vertex>, _)| {
        let topology = match first.topology {
            ModelTopology::Triangles => Topology::Triangles,
            ModelTopology::Lines => Topology::Lines,
            ModelTopology::Points => Topology::Points,
        };
        let material = first.material.map(|material| materials::from_model(&material, reader)).transpose()?;
        Ok((Mesh::new(topology, &vertices, indices), material.unwrap_or_default()))
    };
    merged.into_iter().map(finish).collect()
}

/// Triangles with no normals are shaded flat, as glTF asks.
fn vertices_of(part: &ModelPart) -> (Vec<Vertex>, Vec<u32>) {
    let vertex = |index: usize| Vertex {
        position: part.positions[index],
        normal: part.normals.get(index).map_or(Vec3::Y, |normal| normal.normalize_or(Vec3::Y)),
        uv: part.uvs.get(index).copied().unwrap_or_default(),
        color: part.colors.get(index).copied().unwrap_or(Vec4::ONE),
    };
    if !part.normals.is_empty() || part.topology != ModelTopology::Triangles {
        return ((0..part.positions.len()).map(vertex).collect(), part.indices.clone());
    }
    let flat = |corners: &[u32; 3]| {
        let [a, b, c] = corners.map(|index| vertex(index as usize));
        let normal = (b.position - a.position).cross(c.position - a.position).normalize_or(Vec3::Y);
        [a, b, c].map(|corner| Vertex { normal, ..corner })
    };
    (part.indices.as_chunks().0.iter().flat_map(flat).collect(), (0..part.indices.len() as u32).collect())
}
