//! MikkTSpace tangents, which are those that Blender, Substance and Marmoset bake normal maps for.

use bevy_mikktspace::{Geometry, Ops, TangentSpace};
use subscene_runtime::prelude::*;

use crate::MeshData;

/// With libm, so that every machine bakes the same bits.
struct Portable;

impl Ops for Portable {
    fn sqrt(x: f32) -> f32 {
        x.sqrt()
    }

    fn acos(x: f32) -> f32 {
        libm::acos(x.into()) as f32
    }
}

struct Corners<'a> {
    mesh: &'a mut MeshData,
    uv_set: usize,
}

impl Geometry<Portable> for Corners<'_> {
    fn num_faces(&self) -> usize {
        self.mesh.positions.len() / 3
    }

    fn num_vertices_of_face(&self, _: usize) -> usize {
        3
    }

    fn position(&self, face: usize, corner: usize) -> [f32; 3] {
        self.mesh.positions[3 * face + corner].into()
    }

    fn normal(&self, face: usize, corner: usize) -> [f32; 3] {
        self.mesh.normals[3 * face + corner].into()
    }

    fn tex_coord(&self, face: usize, corner: usize) -> [f32; 2] {
        // Ours run down an image, and a normal map's green points up it.
        let uv = self.mesh.uv_sets[self.uv_set][3 * face + corner];
        [uv.x, 1.0 - uv.y]
    }

    fn set_tangent(&mut self, space: Option<TangentSpace>, face: usize, corner: usize) {
        self.mesh.tangents[3 * face + corner] = space.map_or(Vec4::ZERO, |space| space.tangent_encoded().into());
    }
}

/// Gives tangents to triangles that share no vertices, and have normals and these coordinates.
pub fn generate(mesh: &mut MeshData, uv_set: usize) {
    mesh.tangents = vec![Vec4::ZERO; mesh.positions.len()];
    // Its type of error has no values.
    let _ = bevy_mikktspace::generate_tangents(&mut Corners { mesh, uv_set });
}

/// Makes each tangent of length 1. One that has no direction, as where coordinates collapse, would give a shader a NaN.
pub fn mend(mesh: &mut MeshData) {
    for (tangent, normal) in mesh.tangents.iter_mut().zip(&mesh.normals) {
        let is_usable = |direction: &Vec3| direction.cross(*normal).length_squared() > 1e-4;
        let direction = tangent.truncate().try_normalize().filter(is_usable);
        let sign = if tangent.w < 0.0 { -1.0 } else { 1.0 };
        *tangent = direction.unwrap_or_else(|| normal.any_orthonormal_vector()).extend(sign);
    }
}
