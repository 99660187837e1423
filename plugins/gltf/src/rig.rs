//! What a [`Model`] needs to be animated: its nodes, its skins, and its meshes before those or morph targets change them.
//!
//! It is read after all else, and a fault in it is kept with its node. So a model that is not animated bakes whatever this finds.

use std::collections::{HashMap, HashSet};

use subscene_baking::{Model, ModelInfluences, ModelNode, ModelPart, ModelSkin};
use subscene_runtime::glam::Mat4;
use unicode_normalization::UnicodeNormalization;

use crate::file::Gltf;
use crate::hierarchy::Hierarchy;
use crate::json::{self, item};
use crate::primitive::PrimitiveReader;
use crate::skin::{Influences, inverse_bind_at, joint_world};

/// `warned` has the positions of the model's meshes whose skins have been reported already.
pub fn add(model: &mut Model, gltf: &Gltf<'_>, hierarchy: &Hierarchy, warned: &HashSet<usize>) {
    let mut reader = RigReader { gltf, skin_faults: Vec::new(), unposed: HashMap::new() };
    for skin in &gltf.root.skins {
        let read = read_skin(gltf, hierarchy, skin);
        reader.skin_faults.push(read.as_ref().err().cloned());
        model.skins.push(read.unwrap_or_default());
    }
    for (index, placed) in hierarchy.nodes.iter().enumerate() {
        let mut node = ModelNode::default();
        // A node with no place may be part of a cycle.
        if let (Ok(pose), Some(_)) = (&placed.pose, placed.world) {
            node.parent = placed.parent;
            node.position = pose.position;
            node.rotation = pose.rotation;
            node.scale = pose.scale;
        }
        node.mesh = placed.mesh;
        // A GPU instance is not among the file's nodes, and only moves with its parent.
        if let Some(source) = gltf.root.nodes.get(index) {
            node.name = source.name.nfc().collect();
            node.fault = reader.add_deformation(&mut node, source, model).err();
        }
        if let Some(cause) = node.fault.as_ref().filter(|_| !node.mesh.is_some_and(|mesh| warned.contains(&mesh))) {
            gltf.losses.damaged(&placed.subject, "its motion", cause);
        }
        model.nodes.push(node);
    }
}

fn read_skin(gltf: &Gltf<'_>, hierarchy: &Hierarchy, skin: &json::Skin) -> Result<ModelSkin, String> {
    if skin.joints.len() > ModelSkin::MOST_JOINTS {
        return Err(format!("its skin has {} joints, and the limit is {}", skin.joints.len(), ModelSkin::MOST_JOINTS));
    }
    gltf.budget.spend_bytes(skin.joints.len() * size_of::<Mat4>())?;
    let stored = skin.inverse_bind_matrices.map(|accessor| gltf.numbers(accessor, &[16])).transpose()?;
    let mut read = ModelSkin::default();
    for (position, &joint) in skin.joints.iter().enumerate() {
        joint_world(gltf, hierarchy, joint)?;
        let mut inverse_bind = Mat4::IDENTITY;
        if let Some(numbers) = &stored {
            inverse_bind = inverse_bind_at(numbers, position)?.as_mat4();
        }
        read.joints.push((joint, inverse_bind));
    }
    Ok(read)
}

/// A position in [`Model::unposed_meshes`], and how many joints that mesh needs.
type Unposed = (usize, usize);

struct RigReader<'g> {
    gltf: &'g Gltf<'g>,
    skin_faults: Vec<Option<String>>,
    /// By the file's mesh, and whether it is skinned.
    unposed: HashMap<(usize, bool), Result<Unposed, String>>,
}

impl RigReader<'_> {
    fn add_deformation(&mut self, node: &mut ModelNode, source: &json::Node, model: &mut Model) -> Result<(), String> {
        let (Some(index), Some(at_rest)) = (source.mesh, node.mesh) else { return Ok(()) };
        let mesh = &self.gltf.root.meshes[index];
        let targets = mesh.primitives.iter().map(|primitive| primitive.targets.len()).max().unwrap_or(0);
        if targets == 0 && source.skin.is_none() {
            return Ok(());
        }
        for name in mesh.extras["targetNames"].as_array().into_iter().flatten().take(targets) {
            let name = name.as_str().unwrap_or_default();
            self.gltf.budget.spend_bytes(size_of::<String>() + name.len())?;
            node.morph_names.push(name.nfc().collect());
        }
        self.gltf.budget.spend(targets)?;
        node.morph_weights = source.weights.as_ref().unwrap_or(&mesh.weights).iter().copied().take(targets).collect();
        node.morph_weights.resize(targets, 0.0);
        if let Some(skin) = source.skin {
            item(&self.skin_faults, skin, "skin")?.clone().map_or(Ok(()), Err)?;
        }

        let gltf = self.gltf;
        let is_skinned = source.skin.is_some();
        let read = self.unposed.entry((index, is_skinned)).or_insert_with(|| {
            let parts = unposed_parts(gltf, index, is_skinned, &model.meshes[at_rest])?;
            let joints = parts.iter().flat_map(|part| part.influences.iter().flatten()).flat_map(|four| four.joints);
            let joints_needed = joints.max().map_or(0, |greatest| usize::from(greatest) + 1);
            model.unposed_meshes.push(parts);
            Ok((model.unposed_meshes.len() - 1, joints_needed))
        });
        let (position, joints_needed) = read.clone()?;
        if let Some(skin) = source.skin.filter(|_| joints_needed > 0) {
            item(&model.skins[skin].joints, joints_needed - 1, "joint")?;
        }
        node.unposed_mesh = Some(position);
        node.skin = source.skin;
        Ok(())
    }
}

fn unposed_parts(
    gltf: &Gltf<'_>,
    mesh: usize,
    is_skinned: bool,
    at_rest: &[ModelPart],
) -> Result<Vec<ModelPart>, String> {
    let subject = gltf.root.mesh_subject(mesh);
    let mut parts = Vec::new();
    for (primitive, at_rest) in gltf.root.meshes[mesh].primitives.iter().zip(at_rest) {
        let reader = PrimitiveReader::new(gltf, primitive, &subject, &[])?;
        let mut part = gltf.losses.ignoring(|| reader.part())?;
        // Only the shape is morphed at run time, so these keep what the default weights make of them.
        part.uvs.clone_from(&at_rest.uvs);
        part.uv_sets.clone_from(&at_rest.uv_sets);
        part.colors.clone_from(&at_rest.colors);
        part.material.clone_from(&at_rest.material);
        if !part.positions.is_empty() {
            part.morph_targets = reader.morph_targets(&part)?;
            if is_skinned {
                part.influences = normalised(&reader.influences(part.positions.len())?)?;
            }
        }
        parts.push(part);
    }
    Ok(parts)
}

/// Exporters leave weights that do not add up to 1, and any number at all for a joint that has no weight.
fn normalised(sets: &[Influences]) -> Result<Vec<Vec<ModelInfluences>>, String> {
    let mut lists = vec![Vec::new(); sets.len()];
    for vertex in 0..sets[0].joints.count() {
        let lanes = 4 * vertex..4 * vertex + 4;
        let weights = sets.iter().flat_map(|set| &set.weights.values[lanes.clone()]);
        let total: f64 = weights.map(|weight| weight.max(0.0)).sum();
        if total <= 0.0 {
            return Err(format!("the weights of its vertex {vertex} add up to zero"));
        }
        for (set, list) in sets.iter().zip(&mut lists) {
            let mut four = ModelInfluences::default();
            for (lane, at) in lanes.clone().enumerate().filter(|(_, at)| set.weights.values[*at] > 0.0) {
                let joint = set.joints.values[at];
                four.joints[lane] = u16::try_from(joint as i64).map_err(|_| format!("there is no joint {joint}"))?;
                four.weights[lane] = (set.weights.values[at] / total) as f32;
            }
            list.push(four);
        }
    }
    Ok(lists)
}
