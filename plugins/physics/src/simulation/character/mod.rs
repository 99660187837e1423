//! Moving characters. It happens after the rest of a step, when whatever they stand on or walk into is where it will be drawn.

mod probe;
mod stride;
mod sweep;

use rapier3d::prelude::{Capsule, Collider, ColliderHandle, PhysicsWorld, Pose, QueryFilter, RigidBodyHandle};
use subscene_runtime::Error;
use subscene_runtime::prelude::*;

use super::Physics;
use super::bodies::Drive;
use super::fixtures::owners_of;
use super::hooks::is_below;
use super::shapes::MOST_GROWTH;
use crate::character::Drift;
use crate::{Character, PhysicsVelocity};
use probe::{Obstacle, Probe};
use stride::{Platform, Stride};

/// An event: a character was stopped or turned aside by a wall, a ceiling or a body. It is sent in each step in which that happens.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bump {
    /// Who.
    pub character: Entity,
    /// What it met.
    pub other: Entity,
    /// The entity whose collider that was: `other`, or one below it.
    pub part: Entity,
    /// Where.
    pub point: Vec3,
    /// Out of the other, there.
    pub normal: Vec3,
}

/// In the order of their bodies, which a resumed game shares. It decides who gets a doorway first.
fn characters_of(physics: &Physics, world: &World) -> Result<Vec<(usize, Entity, Character)>, Error> {
    let mut all = Vec::new();
    for (entity, character) in world.read::<(Entity, &Character)>()? {
        if let Some((index, _, tracked)) = physics.mirror.bodies.all.get_full(&entity)
            && tracked.drive == Drive::Character
            && physics.rapier.bodies.contains(tracked.handle)
        {
            all.push((index, entity, *character));
        }
    }
    all.sort_unstable_by_key(|(index, ..)| *index);
    Ok(all)
}

/// Lends a probe with a character's shape, which sees what that character collides with. `None` if its numbers make no sense.
fn with_probe<T>(
    physics: &Physics,
    world: &World,
    (index, entity, character): (usize, Entity, &Character),
    work: impl FnOnce(&Probe<'_>) -> T,
) -> Option<T> {
    let tracked = &physics.mirror.bodies.all[index];
    let LocalTransform { position, scale, rotation } = tracked.frame;
    let radius = character.radius * scale;
    let height = (character.height * scale).max(2.0 * radius);
    if !(radius > 0.0 && height < MOST_GROWTH && radius.is_finite() && position.is_finite() && rotation.is_finite()) {
        return None;
    }
    let is_obstacle = |_: ColliderHandle, collider: &Collider| {
        let other = owners_of(collider)[0];
        let is_carried = collider.parent().is_some() && is_below(world, other, entity);
        !is_carried && physics.hooks.lets_collide(world, [entity, other])
    };
    let mut filter = QueryFilter::new().exclude_sensors().exclude_rigid_body(tracked.handle).predicate(&is_obstacle);
    let own = tracked.details.fixtures.first().and_then(|fixture| physics.rapier.colliders.get(fixture.handle));
    filter.groups = own.map(Collider::collision_groups);
    let up = rotation * Vec3::Y;
    let skin = radius / 40.0;
    Some(work(&Probe {
        scene: physics.rapier.query_pipeline_with_filter(filter),
        capsule: Capsule::new(up * radius, up * (height - radius), radius - skin),
        skin,
        up,
        least_rise: character.max_slope.cos() - 1e-3,
    }))
}

/// After a fresh build, so that a platform carries a character from the first step on.
pub fn find_footings(physics: &mut Physics, world: &World) -> Result<(), Error> {
    for (index, entity, character) in characters_of(physics, world)? {
        let feet = physics.mirror.bodies.all[index].frame.position;
        let ground =
            with_probe(physics, world, (index, entity, &character), |probe| probe.ground_below(feet, probe.skin));
        let footing =
            ground.flatten().filter(|_| character.is_grounded).map(|ground| footing_on(&physics.rapier, &ground));
        physics.mirror.bodies.all[index].details.footing = footing;
    }
    Ok(())
}

fn footing_on(rapier: &PhysicsWorld, ground: &Obstacle) -> (ColliderHandle, Pose) {
    (ground.collider, *rapier.colliders[ground.collider].position())
}

pub fn move_all(physics: &mut Physics, world: &mut World, seconds: f32) -> Result<(), Error> {
    for (index, entity, mut character) in characters_of(physics, world)? {
        let tracked = &physics.mirror.bodies.all[index];
        if tracked.is_held() {
            continue;
        }
        let (handle, frame) = (tracked.handle, tracked.frame);
        let gravity = physics.gravity * physics.rapier.bodies[handle].gravity_scale();
        let has_teleported = tracked
            .details
            .left_at
            .is_some_and(|left_at| left_at.distance(frame.position) > character.height * frame.scale);
        if has_teleported {
            character.drift = Drift::default();
        }
        let platform = tracked.details.footing.filter(|_| !has_teleported).and_then(|(collider, then)| {
            let ground = physics.rapier.colliders.get(collider)?;
            let body = physics.mirror.bodies.all.get(&owners_of(ground)[0]);
            let has_velocity = body.is_some_and(|body| body.velocity != PhysicsVelocity::default());
            Some(Platform { collider, then, now: *ground.position(), has_velocity })
        });
        let stride = with_probe(physics, world, (index, entity, &character.clone()), |probe| {
            Stride::take(probe, &mut character, frame, platform, gravity, seconds)
        });
        let Some(stride) = stride.filter(|stride| stride.feet.is_finite()) else { continue };

        if let Some(ground) = stride.ground {
            let ground = owners_of(&physics.rapier.colliders[ground.collider])[0];
            if std::mem::replace(&mut character.ground, ground) != ground {
                character.drift = Drift::default();
            }
        }
        physics.mirror.bodies.all[index].details.left_at = Some(stride.feet);
        physics.mirror.bodies.all[index].details.footing =
            stride.ground.map(|ground| footing_on(&physics.rapier, &ground));
        place(&mut physics.rapier, handle, Pose::from_parts(stride.feet, stride.rotation));
        let mut met = Vec::new();
        for bump in &stride.bumps {
            let [other, part] = owners_of(&physics.rapier.colliders[bump.collider]);
            if !met.contains(&other) {
                met.push(other);
                push(&mut physics.rapier, bump, &character, frame.rotation * Vec3::Y, seconds);
                world.events().send(Bump { character: entity, other, part, point: bump.point, normal: bump.normal });
            }
        }
        world.set(entity, character)?;
        world.set(entity, PhysicsVelocity { linear: (stride.feet - frame.position) / seconds, angular: Vec3::ZERO })?;
    }
    Ok(())
}

/// Puts a body somewhere, where queries and the next character see it at once. It gets no velocity, so it shoves nothing.
fn place(rapier: &mut PhysicsWorld, handle: RigidBodyHandle, pose: Pose) {
    if *rapier.bodies[handle].position() == pose {
        return;
    }
    rapier.bodies[handle].set_position(pose, true);
    for &part in rapier.bodies[handle].colliders() {
        let collider = &mut rapier.colliders[part];
        collider.set_position(pose * collider.position_wrt_parent().copied().unwrap_or_default());
        let bounds = collider.compute_broad_phase_aabb(&rapier.integration_parameters, &rapier.bodies);
        rapier.broad_phase.set_aabb(&rapier.integration_parameters, part, bounds);
    }
}

/// Brings a body that is in the way up to walking speed, as far as the character's force allows. It is pushed at its centre of mass,
/// since a crate that tumbles away is seldom what a game wants.
fn push(rapier: &mut PhysicsWorld, bump: &Obstacle, character: &Character, up: Vec3, seconds: f32) {
    let Some(handle) = rapier.colliders[bump.collider].parent().filter(|body| rapier.bodies[*body].is_dynamic()) else {
        return;
    };
    let Some(direction) = (-bump.normal).reject_from_normalized(up).try_normalize() else { return };
    let body = &mut rapier.bodies[handle];
    let shortfall = (character.walk - body.velocity_at_point(bump.point)).dot(direction);
    let impulse = (shortfall * body.mass()).min(character.push_force * seconds);
    if impulse > 0.0 {
        body.apply_impulse(direction * impulse, true);
    }
}
