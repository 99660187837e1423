//! Which meshes a model has. A skin or morph weights give a file's mesh a *shape*, and two nodes may give it different ones.
//!
//! Each of the file's meshes keeps its number, in the shape that the first node to use it gives it. Further shapes come after them.

use std::collections::{HashMap, HashSet};

use subscene_runtime::glam::DAffine3;

use crate::hierarchy::Hierarchy;
use crate::json::Root;
use crate::losses::Losses;
use crate::pose::Pose;

pub struct Shape<'r> {
    /// A position among the file's meshes.
    pub mesh: usize,
    /// What RON calls it.
    pub name: String,
    /// Of its morph targets.
    pub weights: &'r [f32],
    pub binding: Option<Binding>,
}

/// How a mesh hangs on a skin.
#[derive(Clone, Copy)]
pub struct Binding {
    pub skin: usize,
    /// The first node that hangs it so.
    pub node: usize,
    /// From the model's space, where the joints put the vertices, to that of the node that draws them.
    pub into_node: DAffine3,
    /// From the mesh's space to the model's, for what no joint holds.
    pub unskinned: DAffine3,
}

/// All that tells one shape from another.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    mesh: usize,
    own_weights: Option<Vec<u32>>,
    binding: Option<(usize, [[u64; 12]; 2])>,
}

impl Key {
    fn new(mesh: usize, own_weights: Option<&[f32]>, binding: Option<Binding>) -> Self {
        let own_weights = own_weights.map(|weights| weights.iter().map(|weight| weight.to_bits()).collect());
        let binding = binding.map(|Binding { skin, into_node, unskinned, .. }| {
            (skin, [into_node, unskinned].map(|matrix| matrix.to_cols_array().map(f64::to_bits)))
        });
        Self { mesh, own_weights, binding }
    }
}

/// The pose that puts a node at the model's origin, unturned and unscaled, if there is one.
fn neutral_pose(hierarchy: &Hierarchy, index: usize) -> Option<Pose> {
    let above =
        hierarchy.nodes[index].parent.map_or(Some(DAffine3::IDENTITY), |parent| hierarchy.nodes[parent].world)?;
    let pose = Pose::from_matrix(Some(above.inverse()).filter(DAffine3::is_finite)?)?;
    (above * pose.matrix()).abs_diff_eq(DAffine3::IDENTITY, 1e-5).then_some(pose)
}

/// glTF ignores the transform of a skinned mesh's node. So if nothing else rests on that transform, it is made neutral, and the mesh
/// is in the model's space: the right size both on its node and by itself.
fn bind(hierarchy: &mut Hierarchy, index: usize, skin: usize, may_move: bool) -> Result<Binding, String> {
    let unskinned = hierarchy.nodes[index].world.ok_or("one of its ancestors has a fault")?;
    if may_move && let Some(pose) = neutral_pose(hierarchy, index) {
        hierarchy.nodes[index].pose = Ok(pose);
        hierarchy.nodes[index].world = Some(DAffine3::IDENTITY);
        return Ok(Binding { skin, node: index, into_node: DAffine3::IDENTITY, unskinned });
    }
    let into_node = Some(unskinned.inverse()).filter(DAffine3::is_finite).ok_or("the node is scaled to nothing")?;
    Ok(Binding { skin, node: index, into_node, unskinned })
}

/// The model's meshes. Each node's `mesh` becomes a position among them.
pub fn assign<'r>(root: &'r Root, hierarchy: &mut Hierarchy, losses: &Losses) -> Vec<Shape<'r>> {
    let mut shapes = Vec::new();
    for (index, mesh) in root.meshes.iter().enumerate() {
        shapes.push(Shape { mesh: index, name: mesh.name.clone(), weights: &mesh.weights, binding: None });
    }
    let joints: HashSet<_> = root.skins.iter().flat_map(|skin| &skin.joints).collect();
    let mut is_taken = vec![false; shapes.len()];
    let mut positions = HashMap::new();
    for (index, source) in root.nodes.iter().enumerate() {
        let node = &hierarchy.nodes[index];
        let (Some(mesh), Ok(_)) = (node.mesh, &node.pose) else { continue };
        let may_move = source.children.is_empty()
            && source.camera.or(source.extensions.lights.light).is_none()
            && source.extensions.instancing.is_none()
            && !joints.contains(&index);
        let bound = source.skin.map(|skin| bind(hierarchy, index, skin, may_move));
        let binding = bound.and_then(|bound| losses.tolerate(&hierarchy.nodes[index].subject, "its skin", bound));
        let own_weights = source.weights.as_deref().filter(|weights| *weights != root.meshes[mesh].weights);

        let position = positions.entry(Key::new(mesh, own_weights, binding)).or_insert_with(|| {
            if own_weights.is_none() && !is_taken[mesh] {
                is_taken[mesh] = true;
                shapes[mesh].binding = binding;
                return mesh;
            }
            let weights = own_weights.unwrap_or(&root.meshes[mesh].weights);
            shapes.push(Shape { mesh, name: String::new(), weights, binding });
            shapes.len() - 1
        });
        hierarchy.nodes[index].mesh = Some(*position);
    }
    shapes
}
