//! One of a file's clips, compressed and fitted to a skeleton.

use std::collections::HashMap;
use std::sync::Arc;

use subscene_baking::{AssetSource, BakeError, Model, ModelNode, Reader};
use subscene_runtime::Aabb;
use subscene_runtime::glam::{DAffine3, Vec3};
use subscene_runtime::prelude::*;

use super::CLIP_ERROR;
use super::authoring::{CLIP_SETTINGS, ClipSettings};
use super::compress::{Compress, MeasuredCurve, MeasuredJoint};
use super::curve::{Curve, Kind, curves_of, duration_of, four_of, rest_of};
use super::selection::Source;
use super::shapes::{Shapes, greatest_scale};
use super::skeleton::Skeleton;
use crate::Clip;
use crate::rig::{Binding, NONE};

/// An empty node that is animated is likely to hold a camera or a lamp, which shows the slightest shake.
const REACH_OF_EMPTY_NODES: f64 = 2.0;
/// A joint is often hidden by a tiny scale at rest. Its least reach would be miles long if it grew with all that a clip then adds.
const MOST_GROWTH_OF_REACH: f64 = 10.0;
/// See [`CurveHeader`](crate::clip::CurveHeader).
const MOST_CHANNELS: usize = 1 << 14;

pub struct FittedClip {
    pub clip: BlobRef<Clip>,
    pub duration: f32,
    pub error: f32,
    /// Each with its slot, if the skeleton has one for it.
    pub curves: Vec<(Option<usize>, Curve)>,
    pub warning: Option<BakeError>,
}

/// The skin at which a file's clips are measured. It is the file's own, so that every model which plays them shares one blob.
pub struct Skin {
    shapes: Arc<Shapes>,
    settings: ClipSettings,
}

impl Skin {
    /// A file that has only a skeleton borrows the skin of the model that plays it.
    pub fn of(source: &Source, player: &Model, played_on: &Shapes, reader: &mut Reader<'_>) -> Result<Self, BakeError> {
        let shapes = if source.model.nodes.iter().all(|node| node.mesh.is_none()) {
            let mut borrowed = Shapes::of_file(&source.file, reader)?;
            let pairs = || source.targets.iter().enumerate().filter_map(|(node, target)| Some((node, (*target)?)));
            let positions = pairs().map(|(_, target)| target).zip(0..).collect();
            for ((node, target), skin) in pairs().zip(played_on.gathered(player, &played_on.order, &positions)) {
                borrowed.held[node] = skin;
                borrowed.is_joint[node] |= played_on.is_joint[target];
            }
            Arc::new(borrowed)
        } else {
            reader.memo(source.file.clone(), Shapes::of_file)?
        };
        Ok(Self { shapes, settings: reader.settings(CLIP_SETTINGS, &[&source.file])? })
    }

    /// By morph target of a node, how far it moves the skin in the model's space.
    fn morph_reaches(&self, model: &Model, node: usize, scales: &Scales<'_>) -> Vec<f32> {
        let ModelNode { unposed_mesh: Some(mesh), skin, .. } = model.nodes[node] else { return Vec::new() };
        let scale_by = |(joint, inverse_bind): &(usize, Mat4)| {
            scales.of(*joint).greatest * greatest_scale(&DAffine3::from_mat4(inverse_bind.as_dmat4()))
        };
        let scale = match skin {
            Some(skin) => model.skins[skin].joints.iter().map(scale_by).fold(0.0, f64::max),
            None => scales.of(node).greatest,
        };
        self.shapes.morph_reaches[mesh].iter().map(|reach| reach * shown(scale) as f32).collect()
    }

    /// `nodes` has those that the curves move and their ancestors, and `positions` the position of each among them.
    fn joints(
        &self,
        model: &Model,
        curves: &[(usize, Curve)],
        nodes: &[usize],
        positions: &HashMap<usize, usize>,
        scales: &Scales<'_>,
    ) -> Vec<MeasuredJoint> {
        let shapes = &self.shapes;
        // Only what a curve moves can go astray. A file may have a clip for each of its nodes, so the rest is not visited.
        let mut moved: Vec<_> = curves.iter().map(|(node, _)| *node).collect();
        moved.sort_by_key(|node| positions[node]);
        let skins = shapes.gathered(model, &shapes.descending_from(&moved), positions);

        let mut joints = Vec::new();
        for (&node, skin) in nodes.iter().zip(skins) {
            let is_empty = skin.is_none() && !shapes.is_joint[node] && shapes.children[node].is_empty();
            let reach = f64::from(self.settings.reach.0).max(if is_empty { REACH_OF_EMPTY_NODES } else { 0.0 });
            let Scale { at_rest, greatest } = scales.of(node);
            let scale = shown(at_rest.max(greatest / MOST_GROWTH_OF_REACH));
            let half = Vec3::splat((reach / scale / 3f64.sqrt()) as f32);
            let Aabb { min, max } = skin.unwrap_or_default().union(Aabb { min: -half, max: half });
            joints.push(MeasuredJoint {
                parent: model.nodes[node].parent.and_then(|parent| positions.get(&parent).copied()),
                rest: rest_of(&model.nodes[node]).map(Into::into),
                corners: [min.into(), max.into()],
            });
        }
        joints
    }
}

/// What is scaled to nothing throughout one clip is meant to be shown by another.
fn shown(scale: f64) -> f64 {
    if scale > 0.0 { scale } else { 1.0 }
}

/// The most that a length in a node's space is stretched in the model's.
#[derive(Clone, Copy)]
struct Scale {
    at_rest: f64,
    /// At rest, or during the clip.
    greatest: f64,
}

/// The [`Scale`] of each node, for one clip.
struct Scales<'m> {
    model: &'m Model,
    /// For the nodes that the clip moves, and their ancestors.
    known: HashMap<usize, Scale>,
}

impl<'m> Scales<'m> {
    /// Each of `nodes` comes after its parent.
    fn new(model: &'m Model, curves: &[(usize, Curve)], nodes: &[usize]) -> Self {
        let mut peaks = HashMap::new();
        for (node, curve) in curves.iter().filter(|(_, curve)| curve.kind == Kind::Scale) {
            peaks.insert(*node, curve.outline().map(|scale| scale.abs().max_element()).fold(0.0, f64::max));
        }
        let mut known = HashMap::<usize, Scale>::new();
        for &node in nodes {
            let above = model.nodes[node].parent.map_or(Scale { at_rest: 1.0, greatest: 1.0 }, |parent| known[&parent]);
            let own = model.nodes[node].scale.abs().max_element();
            let peak = peaks.get(&node).map_or(own, |peak| peak.max(own));
            known.insert(node, Scale { at_rest: above.at_rest * own, greatest: above.greatest * peak });
        }
        Self { model, known }
    }

    fn of(&self, node: usize) -> Scale {
        let mut below = 1.0;
        for node in std::iter::successors(Some(node), |node| self.model.nodes[*node].parent) {
            if let Some(known) = self.known.get(&node) {
                return Scale { at_rest: known.at_rest * below, greatest: known.greatest * below };
            }
            below *= self.model.nodes[node].scale.abs().max_element();
        }
        Scale { at_rest: below, greatest: below }
    }
}

impl FittedClip {
    pub fn new(
        source: &Source,
        number: usize,
        skin: &Skin,
        skeleton: &Skeleton,
        reader: &mut Reader<'_>,
    ) -> Result<Self, BakeError> {
        let model = &*source.model;
        let name = format!("the clip `{}`", model.clips[number].name);
        let subject = format!("{name} of `{}`", source.file.path());
        let mut curves = curves_of(&model.clips[number], model);
        let nodes = skin.shapes.lineages(model, curves.iter().map(|(node, _)| *node));
        let positions: HashMap<_, _> = nodes.iter().copied().zip(0..).collect();
        // A node with no place in the model can be in no skeleton.
        curves.retain(|(node, _)| positions.contains_key(node));
        if curves.len() > MOST_CHANNELS {
            return Err(format!("{subject} has {} channels, and the limit is {MOST_CHANNELS}", curves.len()).into());
        }

        let scales = Scales::new(model, &curves, &nodes);
        let joints = skin.joints(model, &curves, &nodes, &positions, &scales);
        let mut morph_reaches = HashMap::new();
        let mut measured = Vec::new();
        for (node, curve) in &curves {
            let morph_reach = match curve.kind {
                Kind::Weights(group) => {
                    let reaches =
                        morph_reaches.entry(*node).or_insert_with(|| skin.morph_reaches(model, *node, &scales));
                    four_of(reaches, group)
                }
                _ => [0.0; 4],
            };
            measured.push(MeasuredCurve { curve, joint: positions[node], morph_reach });
        }
        let duration = duration_of(&model.clips[number]);
        let allowed = skin.settings.error.0;
        let compress = Compress { curves: measured, joints, duration, error: allowed };
        let asset = reader.process(&compress, &[AssetSource::inside(source.file.clone(), name, Arc::default())])?;
        let error = asset.get().error;
        let warning = (error > allowed).then(|| {
            let message = format!("{subject} moves the skin up to {error} astray, and cannot be kept within {allowed}");
            BakeError::new(message)
                .code(CLIP_ERROR)
                .help("raise `clips: (error: ..)` for this file in `project.settings.ron`")
        });

        let slot_of = |node: usize, kind: Kind| {
            let target = source.target_of(node, matches!(kind, Kind::Weights(_)))?;
            skeleton.slot_of(target, kind)
        };
        let curves = curves.into_iter().map(|(node, curve)| (slot_of(node, curve.kind), curve)).collect();
        Ok(Self { clip: asset.to_ref(), duration, error, curves, warning })
    }

    /// `rest` is the rig's.
    pub fn binding(&self, rest: &[Vec4]) -> Binding {
        Binding {
            has_same_rest: self
                .curves
                .iter()
                .all(|(slot, curve)| slot.is_none_or(|slot| rest[slot] == curve.rest.into())),
            slots: self.curves.iter().map(|(slot, _)| slot.map_or(NONE, |slot| slot as u16)).collect(),
            rest: self.curves.iter().map(|(_, curve)| Vec4::from(curve.rest)).collect(),
        }
    }
}
