//! `Animator`'s baker: the components of the skeleton's entity, and what becomes of each joint's object.

use std::collections::{BTreeMap, HashSet};

use subscene_baking::{Authoring, BakeError, Baker, ObjectRef, TransformUsageFlags as Usage};
use subscene_runtime::prelude::*;

use super::authoring::{self, ClipName};
use super::plan::{Order, Plan, plan, time_within};
use super::{NO_EFFECT, SKIN_NOT_MOVED};
use crate::opening::{Cue, Opening};
use crate::{
    Animator, FollowsJoint, JointMatrix, JointPose, MorphWeight, Name, Playback, Posed, Rig, RootMotion, SkinMatrix,
};

pub fn has_animator(baker: &mut Baker, object: ObjectRef) -> bool {
    baker.has(object, authoring::Animator::NAME)
}

/// What the animator on `object` asks for, as if the scene had moved none of its joints.
pub fn order_of(written: &authoring::Animator, object: ObjectRef, baker: &mut Baker) -> Result<Order, BakeError> {
    let children: Vec<_> = baker.children(object).collect();
    let mut nodes: Vec<_> = children.into_iter().filter_map(|child| baker.model_node(child)).collect();
    // One model's node may be an instance of another, whose nodes are then its first children.
    let own_node = baker.model_node(object).filter(|(own, _)| nodes.first().is_none_or(|(file, _)| file == own));
    if let Some(own) = &own_node {
        nodes = vec![own.clone()];
    }
    let Some((file, _)) = nodes.first().cloned() else {
        let error = BakeError::new("this object is not a placed model, so there is nothing to animate");
        return Err(error.help("put the `Animator` on the object that has `prefab: \"model.glb\"`"));
    };
    nodes.retain(|(other, _)| *other == file);
    Ok(Order {
        file,
        tops: nodes.into_iter().map(|(_, node)| node).collect(),
        is_on_node: own_node.is_some(),
        offsets: BTreeMap::new(),
        looping: written.looping,
        clips: written.clips.clone(),
        libraries: written.libraries.clone(),
        only: written.only.clone(),
        layers: written.layers.iter().map(|layer| (layer.name.clone(), layer.mask.clone())).collect(),
        root_motion: written.root_motion.clone(),
    })
}

pub fn is_about_equal(one: &Mat4, other: &Mat4) -> bool {
    let size = one.to_cols_array().into_iter().map(f32::abs).fold(0.0, f32::max);
    one.abs_diff_eq(*other, 1e-6 * size)
}

/// Each joint that has an object, with that object. A node that has an `Animator` of its own is left to that.
fn joint_objects(plan: &Plan, order: &Order, baker: &mut Baker) -> Vec<(usize, ObjectRef)> {
    let top = baker.object();
    let mut found = Vec::new();
    let mut is_whole = true;
    let mut pending = if order.is_on_node { vec![top] } else { baker.children(top).collect() };
    while let Some(object) = pending.pop() {
        let Some((_, node)) = baker.model_node(object).filter(|(file, _)| *file == order.file) else {
            if baker.is_static(object) && baker.parent(object) != Some(top) {
                let message = format!("`{}` is static, so it will not follow its joint", baker.name(object));
                baker.warn(BakeError::new(message).code(NO_EFFECT));
            }
            continue;
        };
        if object != top && has_animator(baker, object) {
            is_whole = false;
            continue;
        }
        if let Some(&joint) = plan.skeleton.joint_of.get(&node) {
            found.push((joint, object));
            pending.extend(baker.children(object));
        }
        let skinned = plan.deformed.get(&node).filter(|mesh| mesh.skin.is_some());
        if skinned.is_some_and(|mesh| !is_about_equal(&mesh.local, &baker.local_matrix(object))) {
            let message = format!("`{}` is moved, but its joints alone say where its mesh is", baker.name(object));
            baker.warn(BakeError::new(message).code(SKIN_NOT_MOVED).help("move the placed model, or a joint"));
        }
    }
    let present: HashSet<usize> = found.iter().map(|(joint, _)| *joint).collect();
    let mut bones = plan.skeleton.joints.iter().enumerate().filter(|(_, joint)| joint.is_bone);
    if let Some((_, deleted)) = bones.find(|(number, _)| is_whole && !present.contains(number)) {
        let warning = BakeError::new(format!("`{}` is deleted, but it still moves its skin", deleted.name));
        baker.warn(warning.code(NO_EFFECT).help("to hide a limb, give its joint a tiny `scale`"));
    }
    found
}

/// What takes a joint from where its file has it to where the scene does. A clip then plays from there.
fn offset(in_file: &Mat4, in_scene: &Mat4) -> Mat4 {
    let offset = (in_scene.as_dmat4() * in_file.as_dmat4().inverse()).as_mat4();
    if offset.is_finite() { offset } else { Mat4::from_translation((in_scene.w_axis - in_file.w_axis).truncate()) }
}

fn playback(plan: &Plan, ClipName(clip): &ClipName, layer: Name) -> Result<Playback, BakeError> {
    match plan.clips.get(clip) {
        Some(playable) => Ok(Playback::new(Name::of(clip), layer, playable.looping)),
        None => Err(plan.left_out.refusal(clip, plan.clips.keys().map(String::as_str))),
    }
}

fn first_playbacks(written: &authoring::Animator, plan: &Plan) -> Result<Buffer<Playback>, BakeError> {
    let mut playbacks = Buffer::new();
    match &written.clip {
        Some(clip) => {
            let mut first = playback(plan, clip, Rig::BASE_LAYER).map_err(|error| error.at("clip"))?;
            // Any time will do for a loop, so that a crowd can be given random ones.
            first.time = match plan.clips[&clip.0].duration {
                duration if first.looping && duration > 0.0 && written.time.is_finite() => {
                    written.time.rem_euclid(duration)
                }
                duration => time_within(written.time, duration).map_err(|error| error.at("time"))?,
            };
            playbacks.push(first);
        }
        None if written.time != 0.0 => return Err(BakeError::new("a `time` needs a `clip`").at("time")),
        None => {}
    }
    for (position, layer) in written.layers.iter().enumerate() {
        let at = |field: &str, error: BakeError| error.at(format!("layers.{position}.{field}"));
        let weight = layer.weight.unwrap_or(1.0);
        match &layer.clip {
            _ if !(weight >= 0.0 && weight.is_finite()) => {
                return Err(at("weight", "a weight must be 0 or more".into()));
            }
            None if layer.weight.is_some() => return Err(at("weight", "a `weight` needs a `clip`".into())),
            None => {}
            Some(clip) => {
                let first = playback(plan, clip, Name::of(&layer.name.0)).map_err(|error| at("clip", error))?;
                playbacks.push(Playback { weight, ..first });
            }
        }
    }
    Ok(playbacks)
}

/// It leaves out the times, so that a crowd shares one blob.
fn opening_of(playbacks: &[Playback]) -> Opening {
    let mut cues = Vec::new();
    for playback in playbacks {
        cues.push(Cue { layer: playback.layer.hash, clip: playback.clip.hash, weight: playback.weight });
    }
    Opening { cues }
}

/// A bone is packed into the animator, and has an entity only if something wants one. Any other node stays the entity that it was.
fn attach_joints(
    plan: &Plan,
    objects: &[(usize, ObjectRef)],
    animator: Entity,
    baker: &mut Baker,
) -> Result<(), BakeError> {
    let top = baker.object();
    let joints = &plan.skeleton.joints;
    // A bone's transform is relative to the animator, so it has its ancestors' stretch too.
    let mut stretched_above = Vec::<bool>::new();
    for (joint, own) in joints.iter().zip(&plan.stretches) {
        stretched_above.push(*own || joint.parent.is_some_and(|parent| stretched_above[parent]));
    }
    let room_for = |stretches: bool| if stretches { Usage::NON_UNIFORM_SCALE } else { Usage::NONE };
    for &(number, object) in objects {
        let joint = &joints[number];
        let follows = FollowsJoint::new(animator, Name::of(&joint.name));
        if joint.is_bone && object != top {
            baker.pack(object, top, room_for(stretched_above[number]))?;
            baker.add_if_kept(object, follows)?;
        } else if joint.is_animated {
            // Only below a parent that can move is a `LocalTransform` relative to it.
            if let Some(parent) = baker.parent(object) {
                baker.entity_of(parent, Usage::DYNAMIC);
            }
            let entity = baker.entity_of(object, Usage::DYNAMIC | room_for(plan.stretches[number]));
            baker.add(entity, follows)?;
        }
    }
    Ok(())
}

pub fn bake_animator(written: &authoring::Animator, baker: &mut Baker) -> Result<(), BakeError> {
    if !written.speed.is_finite() {
        return Err(BakeError::new("this must be a finite number").at("speed"));
    }
    let top = baker.object();
    let mut order = order_of(written, top, baker)?;
    let mut plan = baker.memo(order.clone(), plan)?;
    let objects = joint_objects(&plan, &order, baker);
    for &(joint, object) in &objects {
        let in_scene = baker.local_matrix(object);
        if !is_about_equal(&plan.locals[joint], &in_scene) {
            order.offsets.insert(joint, offset(&plan.locals[joint], &in_scene).to_cols_array().map(f32::to_bits));
        }
    }
    if !order.offsets.is_empty() {
        plan = baker.memo(order.clone(), self::plan)?;
    }
    for warning in &plan.warnings {
        baker.warn(warning.clone());
    }

    let can_move = order.root_motion.is_some() || !plan.skeleton.skins.is_empty() && !baker.is_static(top);
    let entity = baker.entity(if can_move { Usage::DYNAMIC } else { Usage::RENDERABLE });
    let parent = baker.parent(top).filter(|_| order.is_on_node);
    let above = parent.map_or(Entity::NULL, |parent| baker.entity_of(parent, Usage::RENDERABLE));
    let playbacks = first_playbacks(written, &plan)?;
    let animator = Animator {
        rig: plan.rig,
        opening: baker.blob(&opening_of(&playbacks))?,
        followed_opening: BlobRef::NULL,
        above,
        speed: written.speed,
        always_posed: written.always_posed,
    };
    baker.add(entity, animator)?;
    baker.add(entity, playbacks)?;
    baker.add(entity, Posed { bounds: plan.bounds, ..Posed::default() })?;
    // The first frame fills these, so that an image holds no pose for each copy.
    baker.add(entity, Buffer::<JointPose>::new())?;
    baker.add(entity, Buffer::<MorphWeight>::new())?;
    baker.add(entity, Buffer::<JointMatrix>::new())?;
    baker.add(entity, Buffer::<SkinMatrix>::new())?;
    if let Some(motion) = &order.root_motion {
        baker.add(entity, RootMotion { is_applied: motion.applied.unwrap_or(true), ..RootMotion::default() })?;
    }
    let world = baker.world_matrix(top);
    baker.cover(entity, plan.bounds.transformed(&world))?;
    attach_joints(&plan, &objects, entity, baker)
}
