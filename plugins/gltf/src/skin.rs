//! Putting a skinned mesh in its rest pose: where its joints' own transforms have it.

use subscene_baking::{ModelPart, ModelSkin, ModelTopology};
use subscene_runtime::glam::{DAffine3, DMat4, DVec3};

use crate::accessor::Numbers;
use crate::file::Gltf;
use crate::hierarchy::Hierarchy;
use crate::json::item;
use crate::shapes::Binding;

/// Four joints for each vertex, and how much each counts.
pub struct Influences {
    pub joints: Numbers,
    pub weights: Numbers,
}

/// From a joint's space to the model's, at rest.
pub fn joint_world(gltf: &Gltf<'_>, hierarchy: &Hierarchy, joint: usize) -> Result<DAffine3, String> {
    let node = item(&hierarchy.nodes[..gltf.root.nodes.len()], joint, "node")?;
    node.world.ok_or_else(|| {
        let mut ancestors = std::iter::successors(node.parent, |above| hierarchy.nodes[*above].parent);
        match ancestors.nth(hierarchy.nodes.len().min(ModelSkin::MOST_JOINTS)) {
            Some(above) => format!("the skeleton has a cycle: {} is its own ancestor", hierarchy.nodes[above].subject),
            None => format!("{} or one of its ancestors has a fault", node.subject),
        }
    })
}

pub fn inverse_bind_at(stored: &Numbers, position: usize) -> Result<DMat4, String> {
    let columns = stored.values.as_chunks().0.get(position).ok_or("it has too few inverse bind matrices")?;
    Ok(DMat4::from_cols_array(columns))
}

/// For each joint, from the mesh as it is stored to its node's space.
pub fn joint_matrices(gltf: &Gltf<'_>, hierarchy: &Hierarchy, binding: Binding) -> Result<Vec<DAffine3>, String> {
    let skin = item(&gltf.root.skins, binding.skin, "skin")?;
    gltf.budget.spend_bytes(skin.joints.len() * size_of::<DAffine3>())?;
    let inverse_binds = skin.inverse_bind_matrices.map(|accessor| gltf.numbers(accessor, &[16])).transpose()?;
    let mut matrices = Vec::new();
    for (position, &joint) in skin.joints.iter().enumerate() {
        let mut matrix = binding.into_node * joint_world(gltf, hierarchy, joint)?;
        if let Some(numbers) = &inverse_binds {
            matrix *= DAffine3::from_mat4(inverse_bind_at(numbers, position)?);
        }
        matrices.push(matrix);
    }
    Ok(matrices)
}

/// The matrix of each vertex. There is at least one set of influences, and each has the same number of vertices.
pub fn blend(sets: &[Influences], matrices: &[DAffine3]) -> Result<Vec<DAffine3>, String> {
    let mut blended = Vec::new();
    for vertex in 0..sets[0].joints.count() {
        let mut sum = DMat4::ZERO;
        let mut total_weight = 0.0;
        for set in sets {
            for at in (4 * vertex..4 * vertex + 4).filter(|at| set.weights.values[*at] > 0.0) {
                let weight = set.weights.values[at];
                sum += DMat4::from(*item(matrices, set.joints.values[at] as usize, "joint")?) * weight;
                total_weight += weight;
            }
        }
        // Exporters leave weights that do not add up to 1, and vertices with none, which would fall to the origin.
        blended.push(if total_weight > 0.0 {
            DAffine3::from_mat4(sum / total_weight)
        } else {
            *item(matrices, 0, "joint")?
        });
    }
    Ok(blended)
}

/// Moves each vertex by its own matrix.
pub fn deform(part: &mut ModelPart, matrix_of: impl Fn(usize) -> DAffine3) {
    let mut is_mirrored = Vec::new();
    for (vertex, position) in part.positions.iter_mut().enumerate() {
        let matrix = matrix_of(vertex);
        let linear = matrix.matrix3;
        let sign = linear.determinant().signum();
        is_mirrored.push(sign < 0.0);
        *position = matrix.transform_point3(position.as_dvec3()).as_vec3();
        if let Some(normal) = part.normals.get_mut(vertex) {
            *normal = (linear.inverse().transpose() * normal.as_dvec3()).normalize_or(DVec3::Y).as_vec3();
        }
        if let Some(tangent) = part.tangents.get_mut(vertex) {
            let direction = (linear * tangent.truncate().as_dvec3()).normalize_or(DVec3::X);
            *tangent = direction.as_vec3().extend(tangent.w * sign as f32);
        }
    }
    if part.topology == ModelTopology::Triangles {
        for corners in part.indices.chunks_exact_mut(3).filter(|corners| is_mirrored[corners[0] as usize]) {
            corners.swap(1, 2);
        }
    }
}
