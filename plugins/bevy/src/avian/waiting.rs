//! Keeping bodies still until what they rest on has come, and starting those of a template's copy where its root is put.

use avian3d::prelude::*;
use bevy_ecs::prelude::*;
use bevy_math::Dir3;
use bevy_transform::prelude::*;
use subscene_physics::notes::StartsWithRoot;
use subscene_runtime as ours;
use subscene_runtime::glam::{Affine3A, Vec3};

use crate::BakedProgress;
use crate::baked::Baked;
use crate::convert::Converter;
use crate::mirror::{self, Pair};

/// On a new body: the entity of its scene, which is spawned over several frames and in no useful order.
#[derive(Component)]
pub(super) struct Arriving(Option<Entity>);

/// On a body with `waits_for_ground`.
#[derive(Component)]
pub(super) struct Waits;

/// On a body whose `RigidBodyDisabled` is not the game's.
#[derive(Component)]
pub(super) struct Held;

pub(super) fn root_of(converter: &mut Converter<'_>) -> Option<Entity> {
    let source = converter.source();
    converter.world().resource::<Baked>().root_of(source)
}

impl Arriving {
    pub fn of(converter: &mut Converter<'_>) -> Self {
        Self(root_of(converter))
    }
}

/// How far below a point a section that is not there starts, if one is.
fn depth_of_missing(missing: &[ours::Aabb], point: Vec3) -> Option<f32> {
    let is_below = |bounds: &&ours::Aabb| bounds.min.y <= point.y && bounds.distance(point.with_y(bounds.min.y)) < 1e-3;
    missing.iter().filter(is_below).map(|bounds| (point.y - bounds.max.y).max(0.0)).min_by(f32::total_cmp)
}

type Candidate =
    (Entity, &'static GlobalTransform, Option<&'static Arriving>, Has<Waits>, Has<Held>, Has<RigidBodyDisabled>);
type MayWait = Or<(With<Arriving>, With<Waits>, With<Held>)>;

#[expect(clippy::too_many_arguments, reason = "they are a system's")]
pub(super) fn hold_bodies(
    bodies: Query<Candidate, MayWait>,
    scenes: Query<&BakedProgress>,
    solids: Query<&ColliderOf, Without<Sensor>>,
    kinds: Query<&RigidBody>,
    colliders: Query<&RigidBodyColliders>,
    space: SpatialQuery,
    baked: Res<Baked>,
    mut commands: Commands,
) {
    let is_ground = |collider| solids.get(collider).and_then(|of| kinds.get(of.body)).is_ok_and(RigidBody::is_static);
    for (body, placed, arriving, waits, is_held, is_disabled) in bodies {
        let is_early =
            arriving.and_then(|arriving| scenes.get(arriving.0?).ok()).is_some_and(|scene| !scene.is_complete());
        if arriving.is_some() && !is_early {
            commands.entity(body).try_remove::<Arriving>();
        }
        let point = placed.translation();
        let finds_none = |depth| {
            space.cast_ray_predicate(point, Dir3::NEG_Y, depth, true, &Default::default(), &is_ground).is_none()
        };
        let must_wait = is_early || waits && depth_of_missing(&baked.missing, point).is_some_and(finds_none);
        if must_wait && !is_disabled {
            commands.entity(body).try_insert((Held, RigidBodyDisabled));
        } else if !must_wait && is_held {
            commands.entity(body).try_remove::<(Held, RigidBodyDisabled)>();
            // avian 0.8 goes on taking their body for disabled, and sweeps nothing against them, until they are attached again.
            for collider in colliders.get(body).into_iter().flat_map(|all| all.iter()) {
                commands.entity(collider).try_insert(ColliderOf { body });
            }
        }
    }
}

/// On a body of a new copy. It is in world space, so it has no parent to carry it to where the game puts the root.
#[derive(Component)]
pub(super) struct StartsWith {
    root: Entity,
    from_root: Affine3A,
}

pub(crate) fn start_with_root(bevy: &mut World, (_, root): Pair, members: &[ours::Entity]) {
    let baked = bevy.resource::<Baked>();
    let Some(to_root) = bevy.get::<GlobalTransform>(root).map(|placed| placed.affine().inverse()) else { return };
    let bodies = members.iter().filter(|member| baked.world.has::<StartsWithRoot>(**member)).filter_map(|body| {
        let twin = baked.twin(*body).filter(|twin| *twin != root)?;
        Some((twin, StartsWith { root, from_root: to_root * bevy.get::<GlobalTransform>(twin)?.affine() }))
    });
    let bodies = bodies.collect();
    mirror::insert(bevy, bodies);
}

/// It runs before the first step that follows the game's commands, whichever schedule those were in.
pub(super) fn follow_roots(bevy: &mut World, starting: &mut QueryState<(Entity, &StartsWith)>) {
    let all: Vec<_> = starting
        .iter(bevy)
        .map(|(body, start)| (body, crate::place::origin_of(bevy, start.root) * start.from_root))
        .collect();
    for (body, placed) in all {
        bevy.entity_mut(body).remove::<StartsWith>().insert(Transform::from_matrix(placed.into()));
    }
}
