//! Baked clips on Bevy's `AnimationPlayer`.

mod curves;

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use bevy_animation::graph::{AnimationGraph, AnimationGraphHandle, AnimationNodeIndex};
use bevy_animation::transition::AnimationTransitions;
use bevy_animation::{AnimatedBy, AnimationClip, AnimationEvent, AnimationPlayer, AnimationTargetId, RepeatAnimation};
use bevy_app::App;
use bevy_asset::{Assets, Handle};
use bevy_ecs::prelude::*;
use bevy_tasks::{ComputeTaskPool, TaskPool};
use foldhash::{HashMap, HashSet};
use subscene_animation::{Animator, Deformed, Playback, Rig};
use subscene_runtime::{BlobRef, Buffer};

use crate::BakedSkeleton;
use crate::baked::Baked;
use crate::mirror::{self, Pair};
use crate::pbr::skeleton;
use crate::warnings::warn_once;
use curves::{clip_of, weights_curve};

/// Beside the `AnimationPlayer` of an object with an `Animator`: its clips, by name.
#[derive(Component, Clone)]
pub struct BakedClips(Arc<Repertoire>);

/// One of the `events` that a scene gives a clip. Its trigger's `target` is the animator.
#[derive(AnimationEvent, Clone, Debug)]
#[non_exhaustive]
pub struct ClipEvent {
    /// Its name in the scene.
    pub name: String,
}

/// What the animators of one rig share.
struct Repertoire {
    graph: Handle<AnimationGraph>,
    clips: Vec<Entry>,
    /// The meshes whose weights the clips have curves for, by the position of their first. Only a mesh knows which are its own.
    morphed: Mutex<HashSet<u32>>,
}

struct Entry {
    name: String,
    node: AnimationNodeIndex,
    clip: Handle<AnimationClip>,
}

#[derive(Resource, Default)]
struct Repertoires(HashMap<BlobRef<Rig>, Weak<Repertoire>>);

impl BakedClips {
    /// The node of the entity's graph that plays a clip.
    pub fn node(&self, name: &str) -> Option<AnimationNodeIndex> {
        self.entry(name).map(|entry| entry.node)
    }

    /// The clip itself, for a graph of the game's own.
    pub fn clip(&self, name: &str) -> Option<&Handle<AnimationClip>> {
        self.entry(name).map(|entry| &entry.clip)
    }

    /// In order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.clips.iter().map(|entry| entry.name.as_str())
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.0.clips.get(self.0.clips.binary_search_by(|entry| entry.name.as_str().cmp(name)).ok()?)
    }
}

pub(crate) fn register(app: &mut App) {
    app.init_resource::<Repertoires>();
    // The joints go back to rest, as Bevy leaves alone those that the new clip does not move.
    mirror::add::<Buffer<Playback>, BakedClips>(app, &[], |_, _| (), |bevy, pair, _| skeleton::rebuild(bevy, pair));
}

fn target_of_weights(mesh: &Deformed) -> AnimationTargetId {
    ["weights", &mesh.first_weight.to_string()].into_iter().collect()
}

/// `None` if the app has no `AnimationPlugin`.
fn repertoire_of(bevy: &mut World, rig: BlobRef<Rig>, targets: &[AnimationTargetId]) -> Option<Arc<Repertoire>> {
    if let Some(known) = bevy.resource::<Repertoires>().0.get(&rig).and_then(Weak::upgrade) {
        return Some(known);
    }
    if !bevy.contains_resource::<Assets<AnimationGraph>>() || !bevy.contains_resource::<Assets<AnimationClip>>() {
        warn_once("clips are not played, as the app has no `AnimationPlugin`".into());
        return None;
    }
    let baked = bevy.resource::<Baked>();
    let view = baked.blob(rig)?;
    let (view, blobs) = (&view, baked.world.blobs());
    let ever_moved = &view.ever_moved(blobs);
    let made = ComputeTaskPool::get_or_init(TaskPool::default).scope(|scope| {
        for name in view.clip_names() {
            scope.spawn(
                async move { Some((name.to_owned(), clip_of(view.keyframes(name, blobs)?, targets, ever_moved))) },
            );
        }
    });
    let mut made: Vec<_> = made.into_iter().flatten().collect();
    made.sort_by(|a, b| a.0.cmp(&b.0));

    let mut graph = AnimationGraph::new();
    let mut clips = Vec::new();
    for (name, clip) in made {
        let clip = bevy.resource_mut::<Assets<AnimationClip>>().add(clip);
        clips.push(Entry { name, node: graph.add_clip(clip.clone(), 1.0, graph.root), clip });
    }
    let graph = bevy.resource_mut::<Assets<AnimationGraph>>().add(graph);
    let repertoire = Arc::new(Repertoire { graph, clips, morphed: Mutex::default() });
    let known = &mut bevy.resource_mut::<Repertoires>().into_inner().0;
    known.retain(|_, repertoire| repertoire.strong_count() > 0);
    known.insert(rig, Arc::downgrade(&repertoire));
    Some(repertoire)
}

type Playing = (BakedClips, AnimationGraphHandle, AnimationPlayer, AnimationTransitions);

/// Has a new or rebuilt skeleton played. What the game had playing goes on, if the model still has it.
pub(crate) fn equip(bevy: &mut World, pair @ (_, twin): Pair) {
    let before = bevy.get::<BakedClips>(twin).cloned();
    let Some(skeleton) = bevy.get::<BakedSkeleton>(twin) else {
        return if before.is_some() {
            mirror::remove::<Playing>(bevy, twin)
        };
    };
    let (targets, joints): (Vec<_>, Vec<_>) =
        skeleton.joints.iter().map(|(name, joint)| (AnimationTargetId::from_name(name), *joint)).unzip();
    let Some(repertoire) = repertoire_of(bevy, skeleton.rig, &targets) else { return };
    let animated = joints.into_iter().zip(targets).map(|(joint, target)| (joint, (target, AnimatedBy(twin))));
    mirror::insert(bevy, animated.collect());

    let clips = BakedClips(repertoire);
    let has_own_graph =
        |before: &BakedClips| bevy.get::<AnimationGraphHandle>(twin).is_some_and(|graph| graph.0 != before.0.graph);
    if before.as_ref().is_some_and(has_own_graph) {
        return mirror::insert(bevy, vec![(twin, clips)]);
    }
    let playing = match before.as_ref().filter(|before| !Arc::ptr_eq(&before.0, &clips.0)) {
        Some(before) => carried_over(bevy, twin, before, &clips),
        None => as_baked(bevy, pair, &clips),
    };
    mirror::insert(bevy, vec![(twin, (AnimationGraphHandle(clips.0.graph.clone()), clips, playing))]);
}

fn carried_over(
    bevy: &World,
    twin: Entity,
    before: &BakedClips,
    now: &BakedClips,
) -> (AnimationPlayer, AnimationTransitions) {
    let mut player = AnimationPlayer::default();
    let mut transitions = AnimationTransitions::new();
    let main = bevy.get::<AnimationTransitions>(twin).and_then(AnimationTransitions::get_main_animation);
    for entry in &before.0.clips {
        let active = bevy.get::<AnimationPlayer>(twin).and_then(|player| player.animation(entry.node));
        let Some((active, node)) = active.zip(now.node(&entry.name)) else { continue };
        let is_main = main == Some(entry.node);
        *(if is_main { transitions.play(&mut player, node, Duration::ZERO) } else { player.start(node) }) = *active;
    }
    (player, transitions)
}

fn as_baked(bevy: &World, (animator, _): Pair, clips: &BakedClips) -> (AnimationPlayer, AnimationTransitions) {
    let mut player = AnimationPlayer::default();
    let mut transitions = AnimationTransitions::new();
    let baked = bevy.resource::<Baked>();
    let Some((settings, rig)) = baked.get::<Animator>(animator).and_then(|it| Some((it, baked.blob(it.rig)?))) else {
        return (player, transitions);
    };
    for playback in baked.get::<Buffer<Playback>>(animator).unwrap_or_default().iter() {
        let Some(entry) = clips.0.clips.iter().find(|entry| playback.clip == entry.name.as_str()) else { continue };
        if rig.has_mask(playback.layer) || rig.is_additive(&entry.name) {
            warn_once(format!("the clip {:?} is not started, as it is additive or on a layer with a mask", entry.name));
            continue;
        }
        let is_main = playback.layer == "";
        let active =
            if is_main { transitions.play(&mut player, entry.node, Duration::ZERO) } else { player.start(entry.node) };
        active.set_speed(playback.speed * settings.speed).set_weight(playback.weight).set_seek_time(playback.time);
        active.set_repeat(if playback.looping { RepeatAnimation::Forever } else { RepeatAnimation::Never });
    }
    (player, transitions)
}

/// Has the animator's clips move the weights that `holder` has for a mesh.
pub(crate) fn animate_weights(bevy: &mut World, animator: Entity, holder: Entity, mesh: &Deformed) {
    let target = target_of_weights(mesh);
    let Some((clips, skeleton)) = bevy.get::<BakedClips>(animator).cloned().zip(bevy.get::<BakedSkeleton>(animator))
    else {
        return;
    };
    let rig = skeleton.rig;
    mirror::insert(bevy, vec![(holder, (target, AnimatedBy(animator)))]);
    if !clips.0.morphed.lock().unwrap_or_else(PoisonError::into_inner).insert(mesh.first_weight) {
        return;
    }
    for entry in &clips.0.clips {
        let baked = bevy.resource::<Baked>();
        let keyframes = baked.blob(rig).and_then(|rig| rig.keyframes(&entry.name, baked.world.blobs()));
        let curve = keyframes.and_then(|keyframes| weights_curve(keyframes.of_weights(mesh)?, keyframes.times));
        if let Some((curve, mut clip)) = curve.zip(bevy.resource_mut::<Assets<AnimationClip>>().get_mut(&entry.clip)) {
            clip.add_variable_curve_to_target(target, curve);
        }
    }
}
