//! An animator's joints as entities, which is how Bevy has them. A baked skeleton is one entity.

use bevy_app::App;
use bevy_camera::visibility::Visibility;
use bevy_ecs::prelude::*;
use bevy_transform::prelude::*;
use foldhash::{HashMap, HashSet};
use subscene_animation::{Animator, FollowsJoint, JointMatrix, JointPose, MorphWeight, Posed, Rig, SkinMatrix};
use subscene_runtime as ours;
use subscene_runtime::glam::Mat4;
use subscene_runtime::scene::Edit;
use subscene_runtime::transform::{LocalToWorld, LocalTransform, Parent, PostTransformMatrix};
use subscene_runtime::{BlobRef, Buffer, Component as _};

use super::looks;
use crate::baked::Baked;
use crate::mirror::{self, Pair};
use crate::place;

/// On the entity of an object with an `Animator`. Its joints are entities below it, each with a `Name`.
#[derive(Component, Default)]
pub struct BakedSkeleton {
    pub(crate) rig: BlobRef<Rig>,
    pub(crate) joints: Vec<(Name, Entity)>,
    /// The entities that hold morph weights, by the position of their first.
    pub(crate) weights: HashMap<u32, Entity>,
    /// The entities that stand between a joint and its parent, where a scene has moved it.
    offsets: Vec<Entity>,
    /// The meshes and the followers of its joints.
    dependants: HashSet<Pair>,
    /// Those of them that are in another section.
    dependants_afar: HashSet<Pair>,
}

impl BakedSkeleton {
    /// The entity of a joint, to pose it or to hang something on it.
    pub fn joint(&self, name: &str) -> Option<Entity> {
        self.joints.iter().find(|(own, _)| own.as_str() == name).map(|(_, joint)| *joint)
    }
}

/// On an entity that stands between a joint and its parent.
#[derive(Component)]
#[require(Transform, Visibility)]
struct Offset;

struct Joint {
    name: Name,
    parent: Option<usize>,
    rest: Transform,
    offset: Option<Mat4>,
}

const PLACE: [&str; 4] =
    [LocalToWorld::SPEC.name, LocalTransform::SPEC.name, Parent::SPEC.name, PostTransformMatrix::SPEC.name];

/// What Subscene's own systems would fill. Bevy has no use for them, and nothing is lost.
const POSE: [&str; 5] = [
    Posed::SPEC.name,
    Buffer::<JointPose>::SPEC.name,
    Buffer::<JointMatrix>::SPEC.name,
    Buffer::<SkinMatrix>::SPEC.name,
    Buffer::<MorphWeight>::SPEC.name,
];

/// By animator, the dependants that are there while it is not.
#[derive(Resource, Default)]
struct Waiting(HashMap<ours::Entity, HashSet<Pair>>);

/// Those that have not been unloaded or despawned since.
fn current(bevy: &World, all: &HashSet<Pair>) -> Vec<Pair> {
    let is_current = |(baked, twin): &Pair| {
        let slot = bevy.resource::<Baked>().twins.get(*baked);
        slot.is_spawned && slot.entity == Some(*twin) && bevy.get_entity(*twin).is_ok()
    };
    all.iter().copied().filter(is_current).collect()
}

fn redo(bevy: &mut World, dependants: &[Pair]) {
    spawn_followers(bevy, dependants);
    for dependant in dependants {
        looks::redraw(bevy, *dependant);
    }
}

/// A mesh that outlives its joints is drawn unposed.
fn let_go(removal: On<Remove<BakedSkeleton>>, skeletons: Query<&BakedSkeleton>, mut commands: Commands) {
    let Ok(skeleton) = skeletons.get(removal.entity) else { return };
    let dependants = skeleton.dependants_afar.clone();
    commands.queue(move |bevy: &mut World| {
        redo(bevy, &current(bevy, &dependants));
    });
}

pub(super) fn register(app: &mut App) {
    app.init_resource::<Waiting>().add_observer(let_go);
    mirror::add::<Animator, BakedSkeleton>(app, &[&PLACE[..], &POSE].concat(), spawn_animators, edit_animator);
    mirror::add::<FollowsJoint, FollowsJoint>(app, &PLACE, spawn_followers, edit_follower);
}

/// The twin of an animator, if it is there. It has a skeleton by now, and `dependant` is redone whenever that changes, comes or goes.
pub(super) fn depend_on(bevy: &mut World, animator: ours::Entity, dependant: Pair) -> Option<Entity> {
    let baked = bevy.resource::<Baked>();
    let twin = baked.twins.get(animator);
    let is_afar = baked.world.section_of(animator) != baked.world.section_of(dependant.0);
    if !twin.is_spawned {
        bevy.resource_mut::<Waiting>().0.entry(animator).or_default().insert(dependant);
    }
    let twin = twin.entity.filter(|_| twin.is_spawned)?;
    if bevy.get::<BakedSkeleton>(twin).is_none() {
        build(bevy, (animator, twin), BakedSkeleton::default());
    }
    let mut skeleton = bevy.get_mut::<BakedSkeleton>(twin)?;
    skeleton.dependants.insert(dependant);
    skeleton.dependants_afar.extend(is_afar.then_some(dependant));
    Some(twin)
}

fn spawn_animators(bevy: &mut World, pairs: &[Pair]) {
    for pair in mirror::sources(bevy, pairs, |pair, _: Animator| pair) {
        if bevy.get::<BakedSkeleton>(pair.1).is_none() {
            build(bevy, pair, BakedSkeleton::default());
        }
        let waiting = bevy.resource_mut::<Waiting>().0.remove(&pair.0).unwrap_or_default();
        redo(bevy, &current(bevy, &waiting));
    }
}

/// Its joints, and whether the first is the animator itself.
fn read_joints(baked: &Baked, rig: BlobRef<Rig>) -> Option<(Vec<Joint>, bool)> {
    let rig = baked.blob(rig)?;
    let mut joints = Vec::new();
    for (at, (name, (pose, offset))) in rig.joint_names().zip(rig.joints_at_rest()).enumerate() {
        let rest = Transform { translation: pose.position, rotation: pose.rotation, scale: pose.scale };
        joints.push(Joint { name: Name::new(name.to_owned()), parent: rig.parent(at), rest, offset });
    }
    Some((joints, rig.is_own_first_joint()))
}

/// A joint that `old` has under the same name keeps its entity, with whatever the game has hung on it.
fn build(bevy: &mut World, (animator, twin): Pair, old: BakedSkeleton) {
    let baked = bevy.resource::<Baked>();
    let rig = baked.get::<Animator>(animator).map(|animator| animator.rig).unwrap_or_default();
    let read = read_joints(baked, rig).filter(|_| bevy.get_entity(twin).is_ok());
    let mut spare: HashMap<_, _> = old.joints.into_iter().filter(|(_, joint)| *joint != twin).collect();
    let mut skeleton =
        BakedSkeleton { rig, dependants: old.dependants, dependants_afar: old.dependants_afar, ..Default::default() };
    let has_rig = read.is_some();
    let (joints, is_own_first_joint) = read.unwrap_or_default();

    for (at, joint) in joints.into_iter().enumerate() {
        let (entity, parent, offset) = if at == 0 && is_own_first_joint {
            // Its clips move it from where it was baked, and whatever stood above it in the model may be gone.
            let parent = bevy.get::<ChildOf>(twin).map(ChildOf::parent);
            let own = bevy.get::<Transform>(twin).map_or(Mat4::IDENTITY, Transform::to_matrix);
            (twin, parent, Some(own * joint.rest.to_matrix().inverse()).filter(Mat4::is_finite))
        } else {
            let kept = spare.remove(&joint.name).filter(|kept| bevy.get_entity(*kept).is_ok());
            let entity = kept
                .unwrap_or_else(|| bevy.spawn((joint.name.clone(), Transform::IDENTITY, Visibility::Inherited)).id());
            (entity, Some(joint.parent.map_or(twin, |parent| skeleton.joints[parent].1)), joint.offset)
        };
        let offset = offset.filter(|offset| !offset.abs_diff_eq(Mat4::IDENTITY, 1e-6));
        let parent = offset.map_or(parent, |offset| spawn_offset(bevy, parent, &offset, &mut skeleton.offsets));
        if let Ok(mut entity) = bevy.get_entity_mut(entity) {
            entity.insert(joint.rest);
            if let Some(parent) = parent {
                entity.insert(ChildOf(parent));
            }
        }
        if entity == twin {
            // They are above it, so they would not go with it.
            let owned =
                skeleton.offsets.iter().map(|it| (*it, crate::groups::MemberOf { owner: twin, is_baked: false }));
            mirror::insert(bevy, owned.collect());
        }
        skeleton.joints.push((joint.name, entity));
    }

    for gone in spare.into_values().chain(old.offsets).chain(old.weights.into_values()) {
        _ = bevy.try_despawn(gone);
    }
    if has_rig {
        mirror::insert(bevy, vec![(twin, skeleton)]);
    } else {
        mirror::remove::<BakedSkeleton>(bevy, twin);
    }
    #[cfg(feature = "animation")]
    crate::animation::equip(bevy, (animator, twin));
}

/// Returns the lowest of the entities that it takes to hold the matrix.
fn spawn_offset(bevy: &mut World, mut parent: Option<Entity>, offset: &Mat4, all: &mut Vec<Entity>) -> Option<Entity> {
    let steps = place::transform(offset, place::TOLERANCE)
        .map_or_else(|| <[_; 2]>::from(place::unshear(offset)).into(), |one| vec![one]);
    for step in steps {
        let mut entity = bevy.spawn((Offset, step));
        if let Some(parent) = parent {
            entity.insert(ChildOf(parent));
        }
        parent = Some(entity.id());
        all.push(entity.id());
    }
    parent
}

fn is_own_first_joint(bevy: &World, twin: Entity) -> bool {
    let first = bevy.get::<BakedSkeleton>(twin).and_then(|skeleton| skeleton.joints.first());
    first.is_some_and(|(_, first)| *first == twin)
}

fn edit_animator(bevy: &mut World, pair: Pair, edit: &Edit) {
    if edit.component() == Animator::SPEC.name || is_own_first_joint(bevy, pair.1) {
        rebuild(bevy, pair);
    }
}

pub(crate) fn rebuild(bevy: &mut World, pair @ (animator, twin): Pair) {
    let was_own_joint = is_own_first_joint(bevy, twin);
    let old = bevy.get_mut::<BakedSkeleton>(twin).map(|mut old| std::mem::take(&mut *old)).unwrap_or_default();
    let dependants = current(bevy, &old.dependants);
    // Out from under what may be about to go.
    let follows = |pair: &&Pair| bevy.resource::<Baked>().world.has::<FollowsJoint>(pair.0);
    let hangs_on_joint = |pair: &&Pair| follows(pair) || bevy.get::<Following>(pair.1).is_some();
    let followers: Vec<_> = dependants.iter().filter(hangs_on_joint).copied().collect();
    for follower in followers.iter().chain(was_own_joint.then_some(&pair)) {
        place::again(bevy, *follower);
    }
    build(bevy, (animator, twin), old);
    redo(bevy, &dependants);
}

/// On a twin that has been hung on a joint.
#[derive(Component)]
struct Following;

fn spawn_followers(bevy: &mut World, pairs: &[Pair]) {
    for (pair, follows) in mirror::sources(bevy, pairs, |pair, follows: FollowsJoint| (pair, follows)) {
        if follows.animator == pair.0 {
            continue;
        }
        let skeleton = depend_on(bevy, follows.animator, pair).and_then(|twin| bevy.get::<BakedSkeleton>(twin));
        let joint =
            skeleton.and_then(|skeleton| skeleton.joints.iter().find(|(name, _)| follows.joint == name.as_str()));
        let hung = joint.map(|(_, joint)| (pair.1, (ChildOf(*joint), Transform::IDENTITY, Following)));
        mirror::insert(bevy, hung.into_iter().collect());
    }
}

/// An edit of its place has just been written into its `Transform`, which is not relative to its baked parent.
fn edit_follower(bevy: &mut World, pair: Pair, _: &Edit) {
    if bevy.get::<Following>(pair.1).is_some() {
        mirror::remove::<Following>(bevy, pair.1);
        place::again(bevy, pair);
    }
    spawn_followers(bevy, &[pair]);
}
