//! What moves in a [`Model`]: its nodes, skins, morph targets and clips.

use std::sync::Arc;

use glam::{DAffine3, DQuat, DVec3, Mat4, Vec3};

use super::{Model, ModelPart};

/// A place in a model's hierarchy. [`NewObject::model_node`](crate::NewObject::model_node) ties an object to one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ModelNode {
    /// As the file has it. Several nodes may share one.
    pub name: String,
    /// A position in [`Model::nodes`].
    pub parent: Option<usize>,
    /// At rest, relative to its parent.
    pub position: DVec3,
    /// Likewise.
    pub rotation: DQuat,
    /// Likewise.
    pub scale: DVec3,
    /// A position in [`Model::meshes`], which has what it draws at rest.
    pub mesh: Option<usize>,
    /// A position in [`Model::unposed_meshes`], if a skin or morph targets change what it draws.
    pub unposed_mesh: Option<usize>,
    /// A position in [`Model::skins`].
    pub skin: Option<usize>,
    /// The weight at rest of each of its mesh's morph targets.
    pub morph_weights: Vec<f32>,
    /// What the file calls those targets. It may be shorter.
    pub morph_names: Vec<String>,
    /// Why it cannot be animated, if it is damaged.
    pub fault: Option<String>,
}

impl Default for ModelNode {
    fn default() -> Self {
        Self {
            name: String::new(),
            parent: None,
            position: DVec3::ZERO,
            rotation: DQuat::IDENTITY,
            scale: DVec3::ONE,
            mesh: None,
            unposed_mesh: None,
            skin: None,
            morph_weights: Vec::new(),
            morph_names: Vec::new(),
            fault: None,
        }
    }
}

impl ModelNode {
    /// From its space to its parent's, at rest.
    pub fn matrix(&self) -> DAffine3 {
        DAffine3::from_scale_rotation_translation(self.scale, self.rotation, self.position)
    }
}

/// The nodes that hold a mesh's vertices.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ModelSkin {
    /// Each one's position in [`Model::nodes`], and the matrix from the unposed mesh's space to that node's.
    pub joints: Vec<(usize, Mat4)>,
}

impl ModelSkin {
    /// The most joints that a skin, or a whole skeleton, can have and be animated.
    pub const MOST_JOINTS: usize = 4096;
}

/// Four of the joints that hold a vertex.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ModelInfluences {
    /// Positions in [`ModelSkin::joints`].
    pub joints: [u16; 4],
    /// All of a vertex's add up to 1.
    pub weights: [f32; 4],
}

/// What a morph target adds to one vertex, at a weight of 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names are those of `ModelPart`")]
pub struct ModelMorph {
    pub vertex: u32,
    pub position: Vec3,
    pub normal: Vec3,
    pub tangent: Vec3,
}

/// One animation.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ModelClip {
    /// No other clip of the model has it.
    pub name: String,
    /// No two are for the same property of the same node.
    pub curves: Vec<ModelCurve>,
    /// Why it cannot be played, if it is damaged.
    pub fault: Option<String>,
}

/// How one property of one node changes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ModelCurve {
    /// A position in [`Model::nodes`].
    pub node: usize,
    /// What changes.
    pub property: ModelProperty,
    /// What it does between keys.
    pub interpolation: ModelInterpolation,
    /// Of its keys, in seconds. There is at least one, and they rise.
    pub times: Arc<[f32]>,
    /// Each key's numbers. A cubic key has three runs of them: the slope before it, its value, and the slope after.
    pub values: Arc<[f32]>,
}

/// What a [`ModelCurve`] changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ModelProperty {
    /// A quaternion's four numbers.
    #[default]
    Rotation,
    /// Three numbers.
    Position,
    /// Three numbers.
    Scale,
    /// A number for each of [`ModelNode::morph_weights`].
    MorphWeights,
}

/// What a [`ModelCurve`] does between its keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelInterpolation {
    /// It keeps the earlier key's value.
    Step,
    /// It changes evenly. A rotation takes the shorter way.
    #[default]
    Linear,
    /// A Hermite spline, whose slopes are by the second.
    Cubic,
}

impl ModelPart {
    pub(super) fn has_sound_deformation(&self) -> bool {
        let count = self.positions.len();
        self.influences.iter().all(|set| set.len() == count)
            && self.morph_targets.iter().flatten().all(|morph| (morph.vertex as usize) < count)
    }
}

impl Model {
    /// How many joints each of the unposed meshes needs its skin to have.
    fn joints_needed(&self) -> Vec<usize> {
        let mut needed = Vec::new();
        for parts in &self.unposed_meshes {
            let joints = parts.iter().flat_map(|part| part.influences.iter().flatten()).flat_map(|four| four.joints);
            needed.push(joints.max().map_or(0, |greatest| usize::from(greatest) + 1));
        }
        needed
    }

    fn is_node_sound(&self, node: &ModelNode, joints_needed: &[usize]) -> bool {
        let is_mesh_sound = |mesh: usize| {
            let Some(parts) = self.unposed_meshes.get(mesh) else { return false };
            let fits = |skin: usize| self.skins.get(skin).is_some_and(|skin| skin.joints.len() >= joints_needed[mesh]);
            node.skin.is_none_or(fits) && parts.iter().all(|part| part.morph_targets.len() <= node.morph_weights.len())
        };
        node.parent.is_none_or(|parent| parent < self.nodes.len())
            && node.mesh.is_none_or(|mesh| mesh < self.meshes.len())
            && node.unposed_mesh.map_or(node.skin.is_none(), is_mesh_sound)
    }

    fn is_curve_sound(&self, curve: &ModelCurve) -> bool {
        let Some(node) = self.nodes.get(curve.node) else { return false };
        let lanes = match curve.property {
            ModelProperty::Rotation => 4,
            ModelProperty::Position | ModelProperty::Scale => 3,
            ModelProperty::MorphWeights => node.morph_weights.len(),
        };
        let runs = if curve.interpolation == ModelInterpolation::Cubic { 3 } else { 1 };
        !curve.values.is_empty() && curve.values.len() == curve.times.len() * lanes * runs
    }

    /// Whether every index and length that is about motion is right.
    pub(super) fn has_sound_rig(&self) -> bool {
        let joints_needed = self.joints_needed();
        self.unposed_meshes.iter().flatten().all(ModelPart::is_sound)
            && self.nodes.iter().all(|node| self.is_node_sound(node, &joints_needed))
            && self.skins.iter().flat_map(|skin| &skin.joints).all(|(node, _)| *node < self.nodes.len())
            && self.clips.iter().flat_map(|clip| &clip.curves).all(|curve| self.is_curve_sound(curve))
    }
}
