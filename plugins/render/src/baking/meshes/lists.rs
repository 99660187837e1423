//! Reshaping a mesh's plain lists.

use subscene_baking::{ModelPart, ModelTopology};
use subscene_runtime::prelude::*;

use crate::{MeshData, Topology};

/// The same mesh with a vertex for each index.
pub fn unshared(mesh: &MeshData) -> MeshData {
    fn spread<T: Copy>(list: &[T], indices: &[u32]) -> Vec<T> {
        indices.iter().filter_map(|index| list.get(*index as usize).copied()).collect()
    }
    MeshData {
        topology: mesh.topology,
        indices: (0..mesh.indices.len() as u32).collect(),
        positions: spread(&mesh.positions, &mesh.indices),
        normals: spread(&mesh.normals, &mesh.indices),
        tangents: spread(&mesh.tangents, &mesh.indices),
        uv_sets: mesh.uv_sets.each_ref().map(|uvs| spread(uvs, &mesh.indices)),
        colors: spread(&mesh.colors, &mesh.indices),
    }
}

/// A model's part, with these coordinates. Triangles with no normals are shaded flat, as glTF asks.
pub fn from_part(part: &ModelPart, uv_sets: [Vec<Vec2>; 2]) -> MeshData {
    let topology = match part.topology {
        ModelTopology::Triangles => Topology::Triangles,
        ModelTopology::Lines => Topology::Lines,
        ModelTopology::Points => Topology::Points,
    };
    let mut mesh = MeshData::new(topology, part.positions.clone(), part.indices.clone());
    mesh.normals = part.normals.iter().map(|normal| normal.normalize_or(Vec3::Y)).collect();
    mesh.uv_sets = uv_sets;
    mesh.colors.clone_from(&part.colors);
    if !mesh.normals.is_empty() {
        mesh.tangents.clone_from(&part.tangents);
    } else if topology == Topology::Triangles {
        mesh = unshared(&mesh);
        for [a, b, c] in mesh.positions.as_chunks().0 {
            mesh.normals.extend([(b - a).cross(c - a).normalize_or(Vec3::Y); 3]);
        }
    }
    mesh
}

/// Adds `more` to `mesh`. Where only one of them has a list, the other's vertices get what has no effect.
pub fn append(mesh: &mut MeshData, more: MeshData) {
    fn join<T: Copy>(list: &mut Vec<T>, more: Vec<T>, [before, after]: [usize; 2], filler: T) {
        if !list.is_empty() || !more.is_empty() {
            list.resize(before, filler);
            list.extend(more);
            list.resize(after, filler);
        }
    }
    let lens = [mesh.positions.len(), mesh.positions.len() + more.positions.len()];
    mesh.indices.extend(more.indices.iter().map(|index| index + lens[0] as u32));
    mesh.positions.extend(more.positions);
    join(&mut mesh.normals, more.normals, lens, Vec3::Y);
    join(&mut mesh.colors, more.colors, lens, Vec4::ONE);
    for (uvs, more) in mesh.uv_sets.iter_mut().zip(more.uv_sets) {
        join(uvs, more, lens, Vec2::ZERO);
    }
    // No tangent is harmless, so if some are missing, all are made afresh.
    mesh.tangents.extend(more.tangents);
    if mesh.tangents.len() != lens[1] {
        mesh.tangents.clear();
    }
}
