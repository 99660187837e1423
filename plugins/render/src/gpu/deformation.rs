//! [`Deformation`]: what skins and morphs a mesh's vertices. It lies beside the mesh, so one layout serves still and moving ones.

use subscene_runtime::glam::Mat3;
use subscene_runtime::prelude::*;

use super::MeshData;

/// On an entity whose mesh is unposed, and is to be drawn in the pose that its `subscene_animation::Deformed` leads to.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "render::Deformable")]
#[repr(C)]
pub struct Deformable {
    /// For the vertices of its [`Drawable`](super::Drawable)'s mesh, or of its plain one.
    pub deformation: BlobRef<Deformation>,
}

/// The joints and morph targets of each vertex of one mesh.
///
/// A shader first gets a vertex's position as for any mesh, then adds the morph targets, and then applies the weighted sum of its
/// joints' matrices. [`apply`](DeformationView::apply) does that on the processor.
#[derive(Blob, Clone, Debug, Default, PartialEq)]
#[blob(non_exhaustive)]
#[non_exhaustive]
pub struct Deformation {
    /// How many joints each vertex has: 0, 4, or another multiple of 4. The heaviest come first.
    pub influences: u32,
    /// That many for each vertex: positions among the skin's matrices. With 4, it is a vertex buffer of `Uint16x4`.
    pub joints: Vec<u16>,
    /// Likewise, as `Unorm16x4`. A vertex's add up to exactly 65,535.
    pub weights: Vec<u16>,
    /// One for each morph weight. It may be shorter.
    pub targets: Vec<MorphTarget>,
}

/// What a morph target adds at a weight of 1. Each list is empty, or as long as `vertices`.
#[derive(Blob, Clone, Debug, Default, PartialEq)]
#[blob(non_exhaustive)]
#[non_exhaustive]
#[allow(missing_docs, reason = "see `Semantic`")]
pub struct MorphTarget {
    /// The vertices that it changes, in order.
    pub vertices: Vec<u32>,
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub tangents: Vec<Vec3>,
}

impl DeformationView<'_> {
    /// Skins and morphs a copy of the mesh, for a renderer that cannot. Unpack the mesh once, and clone that in each frame.
    pub fn apply(&self, mesh: &mut MeshData, matrices: &[Mat4], morph_weights: &[f32]) {
        for (target, &weight) in self.targets.iter().zip(morph_weights).filter(|(_, weight)| **weight != 0.0) {
            let vertices = target.vertices.as_slice();
            add_changes(&mut mesh.positions, vertices, target.positions.as_slice(), |change| change * weight);
            add_changes(&mut mesh.normals, vertices, target.normals.as_slice(), |change| change * weight);
            add_changes(&mut mesh.tangents, vertices, target.tangents.as_slice(), |change| {
                (change * weight).extend(0.0)
            });
        }
        if self.influences > 0 {
            self.skin(mesh, matrices);
        }
        for normal in &mut mesh.normals {
            *normal = normal.normalize_or(Vec3::Y);
        }
        for tangent in &mut mesh.tangents {
            *tangent = tangent.truncate().normalize_or(Vec3::X).extend(tangent.w);
        }
    }

    fn skin(&self, mesh: &mut MeshData, matrices: &[Mat4]) {
        let joints = self.joints.as_slice().chunks_exact(self.influences as usize);
        let weights = self.weights.as_slice().chunks_exact(self.influences as usize);
        let mut is_mirrored = vec![false; mesh.positions.len()];
        for (vertex, (position, (joints, weights))) in mesh.positions.iter_mut().zip(joints.zip(weights)).enumerate() {
            let mut matrix = Mat4::ZERO;
            for (joint, weight) in joints.iter().zip(weights).take_while(|(_, weight)| **weight > 0) {
                matrix +=
                    *matrices.get(usize::from(*joint)).unwrap_or(&Mat4::IDENTITY) * (f32::from(*weight) / 65_535.0);
            }
            *position = matrix.transform_point3(*position);

            let Mat3 { x_axis, y_axis, z_axis } = Mat3::from_mat4(matrix);
            // The inverse transpose but for its size, which a joint that is scaled to nothing has too.
            let cofactors = Mat3::from_cols(y_axis.cross(z_axis), z_axis.cross(x_axis), x_axis.cross(y_axis));
            let sign = x_axis.dot(cofactors.x_axis).signum();
            is_mirrored[vertex] = sign < 0.0;
            if let Some(normal) = mesh.normals.get_mut(vertex) {
                *normal = cofactors * *normal * sign;
            }
            if let Some(tangent) = mesh.tangents.get_mut(vertex) {
                *tangent = matrix.transform_vector3(tangent.truncate()).extend(tangent.w * sign);
            }
        }
        if mesh.topology == crate::Topology::Triangles {
            for corners in mesh.indices.as_chunks_mut::<3>().0 {
                if is_mirrored.get(corners[0] as usize) == Some(&true) {
                    corners.swap(1, 2);
                }
            }
        }
    }
}

fn add_changes<T: std::ops::AddAssign>(
    list: &mut [T],
    vertices: &[u32],
    changes: &[Vec3],
    weighted: impl Fn(Vec3) -> T,
) {
    for (vertex, change) in vertices.iter().zip(changes) {
        if let Some(value) = list.get_mut(*vertex as usize) {
            *value += weighted(*change);
        }
    }
}
