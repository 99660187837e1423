//! Which of a model's nodes are an animator's joints, and where each one's values are in a pose.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use subscene_baking::{BakeError, Model, ModelProperty, ModelSkin};
use subscene_runtime::glam::Vec4;

use super::curve::{Kind, four_of, rest_of};
use super::selection::Selection;
use super::shapes::Shapes;
use crate::rig::{NONE, SLOTS_PER_JOINT};
use crate::{Name, Rig};

/// A curve's header has 14 bits for its channel. Joints take up to 12,288 of those, and each of the rest has four weights.
const MOST_MORPH_TARGETS: usize = 1 << 14;

pub struct Joint {
    pub node: usize,
    pub parent: Option<usize>,
    /// No other joint has it.
    pub name: String,
    /// Whether a skin uses it, or one below it.
    pub is_bone: bool,
    /// Whether a clip has a curve for its transform.
    pub is_animated: bool,
}

pub struct Skeleton {
    /// Each is followed by its descendants.
    pub joints: Vec<Joint>,
    /// By node.
    pub joint_of: HashMap<usize, usize>,
    /// By the model's skin, its place among the skin matrices.
    pub skins: BTreeMap<usize, Range<usize>>,
    /// By node, its place among the morph weights. Each starts a slot.
    pub morphs: BTreeMap<usize, Range<usize>>,
}

fn subject(model: &Model, node: usize) -> String {
    match model.nodes[node].name.as_str() {
        "" => format!("the node {node}"),
        name => format!("the node `{name}`"),
    }
}

/// The nodes whose transforms the selected clips change.
fn animated_nodes(selection: &Selection) -> HashSet<usize> {
    let mut animated = HashSet::new();
    for &((source, clip), _) in selection.clips.values() {
        let source = &selection.sources[source];
        let curves = source.model.clips[clip].curves.iter();
        let of_transforms = curves.filter(|curve| curve.property != ModelProperty::MorphWeights);
        animated.extend(of_transforms.filter_map(|curve| source.targets[curve.node]));
    }
    animated
}

/// By node. A second `Toe` is `Toe (2)`, or the next such name that no other node has in the file.
fn unique_names(model: &Model, nodes: &[usize]) -> HashMap<usize, String> {
    let in_file: HashSet<_> = nodes.iter().map(|node| model.nodes[*node].name.as_str()).collect();
    let mut taken = HashSet::new();
    // By stem, the last number that was tried. Starting afresh for each of thousands of unnamed joints would be slow.
    let mut counts = HashMap::new();
    let mut names = HashMap::new();
    for &node in nodes {
        let own = model.nodes[node].name.as_str();
        let stem = if own.is_empty() { "Node" } else { own };
        let count = counts.entry(stem).or_insert(1);
        let mut name = stem.to_owned();
        while taken.contains(&name) || (name != own && in_file.contains(name.as_str())) {
            *count += 1;
            name = format!("{stem} ({count})");
        }
        taken.insert(name.clone());
        names.insert(node, name);
    }
    names
}

impl Skeleton {
    /// `scope` has the nodes that the animator can move, each followed by its descendants.
    pub fn new(model: &Model, scope: &[usize], selection: &Selection) -> Result<Self, BakeError> {
        let mut skeleton =
            Self { joints: Vec::new(), joint_of: HashMap::new(), skins: BTreeMap::new(), morphs: BTreeMap::new() };
        let skinning = skeleton.place_skins_and_morphs(model, scope, selection)?;
        let bones: HashSet<_> = Shapes::with_ancestors(model, scope, skinning).into_iter().collect();
        let animated = animated_nodes(selection);
        let wanted = bones.iter().chain(&animated).chain(skeleton.morphs.keys()).copied().collect();
        let nodes = Shapes::with_ancestors(model, scope, wanted);
        if nodes.len() > ModelSkin::MOST_JOINTS {
            let (count, last) = (nodes.len(), subject(model, nodes[ModelSkin::MOST_JOINTS]));
            let message =
                format!("this has {count} joints, and {last} is past the limit of {}", ModelSkin::MOST_JOINTS);
            return Err(BakeError::new(message).help("give the model's parts an `Animator` each"));
        }

        // Bones first, so that a mesh which has a bone's name does not take it.
        let mut by_precedence = nodes.clone();
        by_precedence.sort_by_key(|node| !bones.contains(node));
        let mut name_of = unique_names(model, &by_precedence);
        for node in nodes {
            skeleton.joints.push(Joint {
                node,
                parent: model.nodes[node].parent.and_then(|parent| skeleton.joint_of.get(&parent).copied()),
                name: name_of.remove(&node).unwrap_or_default(),
                is_bone: bones.contains(&node),
                is_animated: animated.contains(&node),
            });
            skeleton.joint_of.insert(node, skeleton.joints.len() - 1);
        }
        Ok(skeleton)
    }

    /// Returns the skins' joints.
    fn place_skins_and_morphs(
        &mut self,
        model: &Model,
        scope: &[usize],
        selection: &Selection,
    ) -> Result<HashSet<usize>, BakeError> {
        let own = &selection.sources[0];
        let mut skinning = HashSet::new();
        let mut matrices = 0;
        let mut weights = 0;
        for &index in scope {
            let node = &model.nodes[index];
            let refusal = |cause: &str| {
                BakeError::new(format!(
                    "{} of `{}` cannot be animated, as {cause}",
                    subject(model, index),
                    own.file.path()
                ))
            };
            if let Some(fault) = &node.fault {
                return Err(refusal(fault));
            }
            if !node.morph_weights.is_empty() {
                self.morphs.insert(index, weights..weights + node.morph_weights.len());
                weights += node.morph_weights.len().next_multiple_of(4);
                if weights > MOST_MORPH_TARGETS {
                    return Err(refusal(&format!("it takes the morph targets past the limit of {MOST_MORPH_TARGETS}")));
                }
            }
            let Some(skin) = node.skin.filter(|skin| !self.skins.contains_key(skin)) else { continue };
            let joints = &model.skins[skin].joints;
            if let Some((outside, _)) = joints.iter().find(|(joint, _)| own.targets[*joint].is_none()) {
                let error = refusal(&format!(
                    "its skin uses {}, which is not at or below this object",
                    subject(model, *outside)
                ));
                return Err(error.help("place the whole model, and put the `Animator` on that"));
            }
            skinning.extend(joints.iter().map(|(joint, _)| *joint));
            self.skins.insert(skin, matrices..matrices + joints.len());
            matrices += joints.len();
        }
        Ok(skinning)
    }

    /// Where a curve for one of the model's nodes goes.
    pub fn slot_of(&self, node: usize, kind: Kind) -> Option<usize> {
        let first = SLOTS_PER_JOINT * self.joint_of.get(&node)?;
        Some(match kind {
            Kind::Rotation => first,
            Kind::Position => first + 1,
            Kind::Scale => first + 2,
            Kind::Weights(group) => SLOTS_PER_JOINT * self.joints.len() + self.morphs.get(&node)?.start / 4 + group,
        })
    }

    pub fn find(&self, name: &str) -> Result<usize, BakeError> {
        let names = || self.joints.iter().map(|joint| joint.name.as_str());
        let missing = || BakeError::new(format!("this model has no joint `{name}`")).suggest(name, names());
        names().position(|known| known == name).ok_or_else(missing)
    }

    /// The joint of each slot of a pose.
    pub fn joints_by_slot(&self) -> Vec<usize> {
        let mut joints: Vec<_> = (0..self.joints.len()).flat_map(|joint| [joint; SLOTS_PER_JOINT]).collect();
        for (node, weights) in self.morphs_in_order() {
            joints.extend(std::iter::repeat_n(self.joint_of[&node], weights.len().div_ceil(4)));
        }
        joints
    }

    fn morphs_in_order(&self) -> impl Iterator<Item = (usize, &Range<usize>)> {
        self.joints.iter().filter_map(|joint| Some((joint.node, self.morphs.get(&joint.node)?)))
    }

    /// A rig with all that follows from the skeleton alone.
    pub fn to_rig(&self, model: &Model, shapes: &Shapes) -> Rig {
        let mut rig = Rig { motion_carrier: NONE, ..Rig::default() };
        let mut hashes = Vec::new();
        for (number, joint) in (0..).zip(&self.joints) {
            rig.parents.push(joint.parent.map_or(NONE, |parent| parent as u16));
            rig.joint_names.push(joint.name.clone());
            rig.rest.extend(rest_of(&model.nodes[joint.node]));
            hashes.push((Name::of(&joint.name).hash, number));
            if let Some(held) = shapes.held[joint.node] {
                rig.box_joints.push(number);
                rig.boxes.extend([held.center().extend(0.0), held.half_size().extend(0.0)]);
            }
        }
        hashes.sort_unstable();
        (rig.joint_hashes, rig.joints_by_hash) = hashes.into_iter().unzip();

        for (node, weights) in self.morphs_in_order() {
            let node = &model.nodes[node];
            rig.rest
                .extend((0..weights.len().div_ceil(4)).map(|group| Vec4::from(four_of(&node.morph_weights, group))));
            rig.morph_names.resize(weights.start, String::new());
            rig.morph_names.extend(node.morph_names.iter().take(weights.len()).cloned());
        }
        let mut skins: Vec<_> = self.skins.iter().collect();
        skins.sort_by_key(|(_, matrices)| matrices.start);
        for (node, inverse_bind) in skins.into_iter().flat_map(|(skin, _)| &model.skins[*skin].joints) {
            rig.skin_joints.push(self.joint_of[node] as u16);
            rig.inverse_binds.push(*inverse_bind);
        }
        rig
    }
}
