//! Where a model's skin is: a box for each node around what that moves. Errors and bounds are measured at these boxes' corners.
//!
//! A vertex is a weighted mean of where its joints put it. So it is never further astray than one of them, nor outside all their boxes.

use std::collections::{BTreeSet, HashMap, HashSet};

use subscene_baking::{BakeError, FileRef, Model, ModelClip, ModelPart, ModelProperty, Reader};
use subscene_runtime::Aabb;
use subscene_runtime::glam::{DAffine3, DMat4, Vec3};

use super::curve::{Kind, curves_of};

pub struct Shapes {
    /// These five are by node.
    pub children: Vec<Vec<usize>>,
    /// In its own space, around its own mesh if that has no skin.
    pub rigid: Vec<Option<Aabb>>,
    /// In its own space, around the vertices that it holds as a joint.
    pub held: Vec<Option<Aabb>>,
    pub is_joint: Vec<bool>,
    /// Its position in `order`, if it has a place.
    ranks: Vec<Option<usize>>,
    /// Every node that has a place, each before its descendants.
    pub order: Vec<usize>,
    /// By unposed mesh and morph target, the furthest that the target moves a vertex.
    pub morph_reaches: Vec<Vec<f32>>,
}

pub fn widen(bounds: &mut Option<Aabb>, more: Aabb) {
    *bounds = Some(bounds.map_or(more, |known| known.union(more)));
}

/// The most that a matrix stretches one of its axes.
pub fn greatest_scale(matrix: &DAffine3) -> f64 {
    (0..3).map(|axis| matrix.matrix3.col(axis).length()).fold(0.0, f64::max)
}

/// By unposed mesh: the least and the greatest morph weight that the model gives it, and at least from 0 to 1.
fn weight_ranges(model: &Model) -> Vec<[f32; 2]> {
    let mut ranges = vec![[0.0f32, 1.0]; model.unposed_meshes.len()];
    let mut include = |node: usize, weight: f32| {
        if let Some(mesh) = model.nodes[node].unposed_mesh {
            ranges[mesh] = [ranges[mesh][0].min(weight), ranges[mesh][1].max(weight)];
        }
    };
    for (index, node) in model.nodes.iter().enumerate() {
        for weight in &node.morph_weights {
            include(index, *weight);
        }
    }
    let morphs = |clip: &&ModelClip| clip.curves.iter().any(|curve| curve.property == ModelProperty::MorphWeights);
    for (node, curve) in model.clips.iter().filter(morphs).flat_map(|clip| curves_of(clip, model)) {
        if matches!(curve.kind, Kind::Weights(_)) {
            for weight in curve.outline().flat_map(|point| point.to_array()) {
                include(node, weight as f32);
            }
        }
    }
    ranges
}

/// For each vertex, a box around wherever its morph targets can take it.
fn vertex_boxes(part: &ModelPart, [least, greatest]: [f32; 2]) -> Vec<Aabb> {
    let mut boxes: Vec<_> = part.positions.iter().copied().map(Aabb::at).collect();
    for morph in part.morph_targets.iter().flatten() {
        let around = &mut boxes[morph.vertex as usize];
        around.min += Vec3::min(morph.position * least, morph.position * greatest);
        around.max += Vec3::max(morph.position * least, morph.position * greatest);
    }
    boxes
}

fn morph_reaches(parts: &[ModelPart]) -> Vec<f32> {
    let mut reaches = vec![0.0f32; parts.iter().map(|part| part.morph_targets.len()).max().unwrap_or(0)];
    for part in parts {
        for (reach, target) in reaches.iter_mut().zip(&part.morph_targets) {
            *reach = target.iter().map(|morph| morph.position.length()).fold(*reach, f32::max);
        }
    }
    reaches
}

impl Shapes {
    pub fn of_file(file: &FileRef, reader: &mut Reader<'_>) -> Result<Self, BakeError> {
        let model = reader.model(file)?;
        let count = model.nodes.len();
        let mut shapes = Self {
            children: vec![Vec::new(); count],
            rigid: vec![None; count],
            held: vec![None; count],
            is_joint: vec![false; count],
            ranks: vec![None; count],
            order: Vec::new(),
            morph_reaches: model.unposed_meshes.iter().map(|parts| morph_reaches(parts)).collect(),
        };
        let mut tops = Vec::new();
        for (index, node) in model.nodes.iter().enumerate() {
            node.parent.map_or(&mut tops, |parent| &mut shapes.children[parent]).push(index);
        }
        shapes.order = shapes.descending_from(&tops);
        for (rank, &node) in shapes.order.iter().enumerate() {
            shapes.ranks[node] = Some(rank);
        }
        for (joint, _) in model.skins.iter().flat_map(|skin| &skin.joints) {
            shapes.is_joint[*joint] = true;
        }
        shapes.add_meshes(&model);
        Ok(shapes)
    }

    /// These nodes and their descendants, each followed by its own.
    pub fn descending_from(&self, tops: &[usize]) -> Vec<usize> {
        let mut order = Vec::new();
        let mut seen = HashSet::new();
        let mut pending: Vec<_> = tops.iter().rev().copied().collect();
        while let Some(node) = pending.pop() {
            if seen.insert(node) {
                order.push(node);
                pending.extend(self.children[node].iter().rev());
            }
        }
        order
    }

    /// These nodes and their ancestors, in order. Unlike `with_ancestors`, it does not visit the rest of the model.
    pub fn lineages(&self, model: &Model, nodes: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut ranks = BTreeSet::new();
        for node in nodes {
            let mut next = Some(node);
            while let Some(node) = next
                && let Some(rank) = self.ranks[node]
                && ranks.insert(rank)
            {
                next = model.nodes[node].parent;
            }
        }
        ranks.into_iter().map(|rank| self.order[rank]).collect()
    }

    fn add_meshes(&mut self, model: &Model) {
        let ranges = weight_ranges(model);
        let mut rigid_boxes = HashMap::new();
        let mut skinned = HashSet::new();
        for (index, node) in model.nodes.iter().enumerate() {
            let (parts, range) = match (node.unposed_mesh, node.mesh) {
                (Some(mesh), _) => (&model.unposed_meshes[mesh], ranges[mesh]),
                (None, Some(mesh)) => (&model.meshes[mesh], [0.0; 2]),
                (None, None) => continue,
            };
            let Some(skin) = node.skin else {
                let around = || parts.iter().flat_map(|part| vertex_boxes(part, range)).reduce(Aabb::union);
                self.rigid[index] = *rigid_boxes.entry((node.unposed_mesh, node.mesh)).or_insert_with(around);
                continue;
            };
            if skinned.insert((node.unposed_mesh, skin)) {
                for part in parts {
                    self.add_held(model, skin, part, range);
                }
            }
        }
    }

    fn add_held(&mut self, model: &Model, skin: usize, part: &ModelPart, weight_range: [f32; 2]) {
        let boxes = vertex_boxes(part, weight_range);
        for (four, around) in part.influences.iter().flat_map(|set| set.iter().zip(&boxes)) {
            for (joint, _) in four.joints.iter().zip(four.weights).filter(|(_, weight)| *weight > 0.0) {
                let (node, inverse_bind) = model.skins[skin].joints[usize::from(*joint)];
                widen(&mut self.held[node], around.transformed(&inverse_bind));
            }
        }
    }

    /// A box for each of some `joints` around all that it moves, the other nodes being at rest; and last, one around what none moves.
    /// `order` has the nodes to count, each before its descendants.
    pub fn gathered(&self, model: &Model, order: &[usize], joints: &HashMap<usize, usize>) -> Vec<Option<Aabb>> {
        let mut boxes = vec![None; joints.len() + 1];
        // For each node, the nearest joint at or above it, and the matrix from its space to that one's.
        let mut anchors = HashMap::<usize, (usize, DAffine3)>::new();
        for &index in order {
            let node = &model.nodes[index];
            let above = node.parent.and_then(|parent| anchors.get(&parent).copied());
            let (joint, matrix) = match (joints.get(&index), above) {
                (Some(joint), _) => (*joint, DAffine3::IDENTITY),
                (None, Some((joint, matrix))) => (joint, matrix * node.matrix()),
                (None, None) => (joints.len(), node.matrix()),
            };
            for own in [self.rigid[index], self.held[index]].into_iter().flatten() {
                widen(&mut boxes[joint], own.transformed(&DMat4::from(matrix).as_mat4()));
            }
            if !self.children[index].is_empty() {
                anchors.insert(index, (joint, matrix));
            }
        }
        boxes
    }

    /// Of `order`, those that are `wanted` and their ancestors.
    pub fn with_ancestors(model: &Model, order: &[usize], mut wanted: HashSet<usize>) -> Vec<usize> {
        for node in order.iter().rev() {
            if wanted.contains(node) {
                wanted.extend(model.nodes[*node].parent);
            }
        }
        order.iter().copied().filter(|node| wanted.contains(node)).collect()
    }
}
