//! From what an animator asks for to its [`Rig`]. It is worked out once for all the objects that ask the same.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use subscene_baking::{BakeError, FileRef, Model, Reader};
use subscene_runtime::Aabb;
use subscene_runtime::glam::{DMat4, DVec3};
use subscene_runtime::prelude::*;

use super::authoring::{ClipChanges, ClipName, Number, RootMotion, Text};
use super::clips::{FittedClip, Skin};
use super::curve::Kind;
use super::extent::Puppet;
use super::selection::{LeftOut, Origin, Selection, no_such_clip};
use super::shapes::Shapes;
use super::skeleton::Skeleton;
use super::{NO_EFFECT, SKIN_NOT_MOVED};
use crate::rig::{Binding, ClipEntry, Layer, Marker, SLOTS_PER_JOINT};
use crate::{Name, Rig};

/// A time that is typed to two decimals may be this far past a clip's end, and mean that end.
const ROUNDING_OF_SECONDS: f32 = 0.005;

/// All that a rig depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Order {
    pub file: FileRef,
    /// The animator can move these nodes, and those below them.
    pub tops: Vec<usize>,
    /// Whether it is on its one top node, and not above.
    pub is_on_node: bool,
    /// By joint, the bits of the matrices that take it from where its file has it to where the scene does.
    pub offsets: BTreeMap<usize, [u32; 16]>,
    pub looping: bool,
    pub clips: BTreeMap<ClipName, ClipChanges>,
    pub libraries: Vec<FileRef>,
    pub only: Option<Vec<ClipName>>,
    /// Each one's name and mask.
    pub layers: Vec<(Text, BTreeMap<Text, Number>)>,
    pub root_motion: Option<RootMotion>,
}

impl Order {
    /// Whether `only` leaves a clip in.
    pub fn wants(&self, clip: &str) -> bool {
        self.only.as_ref().is_none_or(|only| only.iter().any(|listed| listed.0 == clip))
    }
}

pub struct PlayableClip {
    pub duration: f32,
    pub looping: bool,
}

/// A mesh that a skin or morph targets change.
pub struct DeformedNode {
    pub mesh: Option<usize>,
    pub unposed_mesh: usize,
    pub skin: Option<usize>,
    pub bounds: Aabb,
    /// From its space to its parent's, as its file has it.
    pub local: Mat4,
}

pub struct Plan {
    pub rig: BlobRef<Rig>,
    pub bounds: Aabb,
    pub skeleton: Skeleton,
    /// By joint: its matrix as its file has it, and whether it is ever stretched or mirrored.
    pub locals: Vec<Mat4>,
    pub stretches: Vec<bool>,
    /// By node.
    pub deformed: HashMap<usize, DeformedNode>,
    pub clips: BTreeMap<String, PlayableClip>,
    pub left_out: LeftOut,
    /// They are kept, not given, as each of the model's meshes asks for the plan too.
    pub warnings: Vec<BakeError>,
}

pub fn plan(order: &Order, reader: &mut Reader<'_>) -> Result<Plan, BakeError> {
    let model = reader.model(&order.file)?;
    if order.tops.iter().any(|top| *top >= model.nodes.len()) {
        return Err(format!("whatever reads `{}` gives no nodes to animate", order.file.path()).into());
    }
    let shapes = reader.memo(order.file.clone(), Shapes::of_file)?;
    let scope = shapes.descending_from(&order.tops);
    let mut selection = Selection::new(order, &model, &scope, reader)?;
    let skeleton = Skeleton::new(&model, &scope, &selection)?;
    if skeleton.joints.is_empty() {
        let message = format!(
            "`{}` has no clips, skins or morph targets here, so there is nothing to animate",
            order.file.path()
        );
        return Err(message.into());
    }
    let mut warnings = std::mem::take(&mut selection.warnings);
    if order.is_on_node {
        warnings.extend(skin_left_behind(&model, &selection, &skeleton));
    }

    let mut rig = skeleton.to_rig(&model, &shapes);
    rig.moves_itself = order.is_on_node;
    for (joint, bits) in &order.offsets {
        rig.offset_joints.push(*joint as u16);
        rig.offsets.push(Mat4::from_cols_array(&bits.map(f32::from_bits)));
    }
    rig.layers = layers(order, &skeleton)?;
    let mut motion = None;
    if let Some(settings) = &order.root_motion {
        let joint = motion_joint(settings, order, &skeleton)?;
        let lineage = || std::iter::successors(Some(joint), |below| skeleton.joints[*below].parent);
        rig.motion_carrier = lineage().last().unwrap_or(joint) as u16;
        rig.motion_joint = Some(joint as u16);
        motion = Some((joint, settings));
        if !lineage().any(|link| skeleton.joints[link].is_animated) {
            let warning = BakeError::new(format!("no clip moves `{}`, so there is no root motion", settings.joint.0));
            warnings.push(warning.at("root_motion.joint").code(NO_EFFECT));
        }
    }

    let fitted = fit_clips(&selection, &shapes, &skeleton, reader)?;
    warnings.extend(fitted.values().filter_map(|clip| clip.warning.clone()));
    let boxes = shapes.gathered(&model, &scope, &skeleton.joint_of);
    let puppet = Puppet::new(&rig);
    let mut bounds = puppet.bounds_at_rest(&boxes);
    let mut bindings = Vec::new();
    let mut entries = Vec::new();
    let mut clips = BTreeMap::new();
    for (name, (origin, changes)) in &selection.clips {
        let clip = &fitted[origin];
        let mut entry = entry(name, changes, clip, order, &selection)?;
        entry.binding = position_among(&mut bindings, clip.binding(&rig.rest)) as u32;
        // Where an additive clip takes the skin depends on what it is added to, which only the game knows.
        if entry.reference.is_none() {
            if let Some((joint, settings)) = motion {
                entry.path = puppet.path(joint, settings, clip, &entry);
            }
            puppet.cover(&mut bounds, &boxes, clip, &entry);
        }
        clips.insert(name.clone(), PlayableClip { duration: entry.duration, looping: entry.looping });
        entries.push((name, entry));
    }

    // The game finds a clip by the hash of its name.
    entries.sort_by_key(|(name, _)| Name::of(name));
    for (name, entry) in entries {
        rig.clip_hashes.push(Name::of(name).hash);
        rig.clip_names.push(name.clone());
        rig.clips.push(entry);
    }
    rig.bindings = bindings;
    rig.bounds = bounds.unwrap_or_default();
    Ok(Plan {
        rig: reader.blob(&rig)?,
        bounds: rig.bounds,
        locals: skeleton.joints.iter().map(|joint| local_of(&model, joint.node)).collect(),
        stretches: stretches(&rig, fitted.values()),
        deformed: deformed_nodes(&model, &scope, &shapes),
        skeleton,
        clips,
        left_out: selection.left_out,
        warnings,
    })
}

/// It is added if no equal one is there.
fn position_among(bindings: &mut Vec<Binding>, binding: Binding) -> usize {
    if let Some(position) = bindings.iter().position(|known| *known == binding) {
        return position;
    }
    bindings.push(binding);
    bindings.len() - 1
}

fn local_of(model: &Model, node: usize) -> Mat4 {
    DMat4::from(model.nodes[node].matrix()).as_mat4()
}

fn deformed_nodes(model: &Model, scope: &[usize], shapes: &Shapes) -> HashMap<usize, DeformedNode> {
    let mut deformed = HashMap::new();
    for &index in scope {
        let node = &model.nodes[index];
        if let Some(unposed_mesh) = node.unposed_mesh {
            let bounds = shapes.rigid[index].unwrap_or_default();
            let local = local_of(model, index);
            deformed.insert(index, DeformedNode { mesh: node.mesh, unposed_mesh, skin: node.skin, bounds, local });
        }
    }
    deformed
}

/// A warning if the animator has a mesh's joints, and not the mesh.
fn skin_left_behind(model: &Model, selection: &Selection, skeleton: &Skeleton) -> Option<BakeError> {
    let uses_skeleton =
        |skin: usize| model.skins[skin].joints.iter().any(|(joint, _)| skeleton.joint_of.contains_key(joint));
    let mut outside = model.nodes.iter().zip(&selection.sources[0].targets).filter(|(_, target)| target.is_none());
    let (node, _) = outside.find(|(node, _)| node.skin.is_some_and(uses_skeleton))?;
    let warning = BakeError::new(format!(
        "the mesh of `{}` will not move with these joints, as it is not below this object",
        node.name
    ));
    Some(warning.code(SKIN_NOT_MOVED).help("put the `Animator` on the placed model"))
}

fn fit_clips(
    selection: &Selection,
    shapes: &Shapes,
    skeleton: &Skeleton,
    reader: &mut Reader<'_>,
) -> Result<BTreeMap<Origin, FittedClip>, BakeError> {
    let mut skins = Vec::new();
    for source in &selection.sources {
        skins.push(Skin::of(source, &selection.sources[0].model, shapes, reader)?);
    }
    let mut fitted = BTreeMap::new();
    for &(origin, _) in selection.clips.values() {
        let (source, number) = origin;
        if let Entry::Vacant(room) = fitted.entry(origin) {
            room.insert(FittedClip::new(&selection.sources[source], number, &skins[source], skeleton, reader)?);
        }
    }
    Ok(fitted)
}

/// A time that must be from 0 to `duration`.
pub fn time_within(time: f32, duration: f32) -> Result<f32, BakeError> {
    if (0.0..=duration + ROUNDING_OF_SECONDS).contains(&time) {
        return Ok(time.min(duration));
    }
    let error = BakeError::new(format!("{time} is outside the clip, which runs from 0 to {duration}"));
    Err(error.help("times are in seconds, not frames"))
}

/// With no binding or path yet.
fn entry(
    name: &str,
    changes: &ClipChanges,
    clip: &FittedClip,
    order: &Order,
    selection: &Selection,
) -> Result<ClipEntry, BakeError> {
    let at = |field: &str, error: BakeError| error.at(format!("clips.{name}.{field}"));
    let limit = |field, Number(time)| time_within(time, clip.duration).map_err(|error| at(field, error));
    let start = limit("start", changes.start.unwrap_or(Number(0.0)))?;
    let end = limit("end", changes.end.unwrap_or(Number(clip.duration)))?;
    if end < start {
        return Err(at("end", format!("this is before the `start`, which is {start}").into()));
    }

    let markers = markers(name, changes, start, end)?;

    if changes.relative_to.is_some() && changes.additive == Some(false) {
        return Err(at("additive", "a clip that is `relative_to` another is additive".into()));
    }
    let reference =
        changes.relative_to.as_ref().map(|other| other.0.as_str()).or((changes.additive == Some(true)).then_some(name));
    if let Some(other) = reference.filter(|other| !selection.clips.contains_key(*other)) {
        return Err(at("relative_to", no_such_clip(other, "this model", selection.clips.keys().map(String::as_str))));
    }
    Ok(ClipEntry {
        clip: clip.clip,
        binding: 0,
        start,
        duration: end - start,
        looping: changes.looping.unwrap_or(order.looping),
        reference: reference.map(|other| Name::of(other).hash),
        markers,
        path: Vec::new(),
    })
}

/// A clip's events, in order of time.
fn markers(clip: &str, changes: &ClipChanges, start: f32, end: f32) -> Result<Vec<Marker>, BakeError> {
    let mut markers = Vec::new();
    for (position, event) in changes.events.iter().enumerate() {
        let at = |field: &str, error: BakeError| error.at(format!("clips.{clip}.events.{position}.{field}"));
        let time = match time_within(event.time.0, end - start) {
            Ok(time) => time,
            Err(error) if start > 0.0 => {
                return Err(at("time", error.help("an event's time is in seconds from the clip's `start`")));
            }
            Err(error) => return Err(at("time", error)),
        };
        let name = event.name.0.parse().map_err(|cause| at("name", format!("{cause}").into()))?;
        markers.push(Marker { time, name });
    }
    markers.sort_by(|one, other| one.time.total_cmp(&other.time));
    Ok(markers)
}

fn layers(order: &Order, skeleton: &Skeleton) -> Result<Vec<Layer>, BakeError> {
    let mut layers = vec![Layer { name: String::new(), hash: Rig::BASE_LAYER.hash, mask: Vec::new() }];
    for (position, (Text(name), mask)) in order.layers.iter().enumerate() {
        if layers.iter().any(|earlier| earlier.name == *name) {
            return Err(BakeError::new("each layer needs a name of its own").at(format!("layers.{position}.name")));
        }
        let mask = mask_by_slot(mask, &format!("layers.{position}.mask"), skeleton)?;
        layers.push(Layer { name: name.clone(), hash: Name::of(name).hash, mask });
    }
    Ok(layers)
}

/// See [`Layer::mask`]. `field` is where it was written.
fn mask_by_slot(mask: &BTreeMap<Text, Number>, field: &str, skeleton: &Skeleton) -> Result<Vec<f32>, BakeError> {
    if mask.is_empty() {
        return Ok(Vec::new());
    }
    let mut written = vec![None; skeleton.joints.len()];
    for (Text(joint), Number(weight)) in mask {
        let at = |error: BakeError| error.at(format!("{field}.{joint}"));
        if !(0.0..=1.0).contains(weight) {
            return Err(at("a mask's weight runs from 0 to 1".into()));
        }
        written[skeleton.find(joint).map_err(at)?] = Some(*weight);
    }
    // A mask that only leaves joints out has all the others.
    let otherwise = if mask.values().all(|weight| weight.0 == 0.0) { 1.0 } else { 0.0 };
    let mut weights = Vec::<f32>::new();
    for (joint, own) in skeleton.joints.iter().zip(written) {
        let inherited = joint.parent.map_or(otherwise, |parent| weights[parent]);
        weights.push(own.unwrap_or(inherited));
    }
    Ok(skeleton.joints_by_slot().into_iter().map(|joint| weights[joint]).collect())
}

/// The joint whose travel is the animator's.
fn motion_joint(motion: &RootMotion, order: &Order, skeleton: &Skeleton) -> Result<usize, BakeError> {
    if order.is_on_node {
        let error = BakeError::new("root motion needs the `Animator` on the placed model, not on a node of it");
        return Err(error.at("root_motion"));
    }
    skeleton.find(&motion.joint.0).map_err(|error| error.at("root_motion.joint"))
}

/// By joint: whether a `LocalTransform` cannot always express its own transform.
fn stretches<'c>(rig: &Rig, clips: impl Iterator<Item = &'c FittedClip>) -> Vec<bool> {
    // Exporters leave noise in a scale of 1.
    let is_uneven = |scale: DVec3| scale.min_element() < 0.9999 * scale.max_element() || scale.min_element() < 0.0;
    let joints = rig.rest.as_chunks::<SLOTS_PER_JOINT>().0.iter().take(rig.parents.len());
    let mut stretches: Vec<_> = joints.map(|[_, _, scale]| is_uneven(scale.truncate().as_dvec3())).collect();
    for (slot, curve) in clips.flat_map(|clip| &clip.curves).filter(|(_, curve)| curve.kind == Kind::Scale) {
        if let Some(slot) = slot {
            stretches[slot / SLOTS_PER_JOINT] |= curve.outline().any(|scale| is_uneven(scale.truncate()));
        }
    }
    for (joint, offset) in rig.offset_joints.iter().zip(&rig.offsets) {
        stretches[usize::from(*joint)] |= LocalTransform::decompose(offset.as_dmat4()).1.is_some();
    }
    stretches
}
