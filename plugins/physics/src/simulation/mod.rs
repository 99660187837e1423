//! The simulation: rapier's world, kept in step with the entities.
//!
//! Nothing is added to an entity to track it, so static colliders stay in their mapped chunks.

mod build;
mod events;
mod hooks;
mod queries;
mod rollback;
mod shapes;

use rapier3d::prelude::{ColliderHandle, PhysicsWorld};
use subscene_runtime::Error;
use subscene_runtime::prelude::*;

pub use events::{Collision, Touch, Trigger};
pub use hooks::Contact;
pub use queries::{Hit, HitFilter};

use crate::{Kinematic, PhysicsVelocity};

/// Inside `Group::FIXED_STEP`. It holds [`BUILD`], [`STEP`] and [`EXPORT`]: add a system to it, and order it around those.
pub const PHYSICS: Group = Group::new("Physics");
/// Tells rapier of what the game has added, changed and removed.
pub const BUILD: Group = Group::new("PhysicsBuild");
/// Simulates one fixed step, and sends its events.
pub const STEP: Group = Group::new("PhysicsStep");
/// Writes the bodies' transforms and velocities.
pub const EXPORT: Group = Group::new("PhysicsExport");

/// The simulation, as a resource. Its queries see the colliders as of the last step.
pub struct Physics {
    /// An acceleration.
    pub gravity: Vec3,
    /// While set, no step is taken. Bodies still come and go with their entities.
    pub paused: bool,
    rapier: PhysicsWorld,
    bodies: build::Tracked<build::TrackedBody>,
    statics: build::Tracked<build::TrackedStatic>,
    shapes: shapes::Shapes,
    hooks: hooks::Hooks,
    touching: events::Touching,
}

impl Default for Physics {
    fn default() -> Self {
        let (rapier, bodies, statics, shapes, hooks, touching) = Default::default();
        Self { gravity: Vec3::NEG_Y * 9.81, paused: false, rapier, bodies, statics, shapes, hooks, touching }
    }
}

impl Physics {
    /// How many bodies rapier has.
    pub fn body_count(&self) -> usize {
        self.rapier.bodies.len()
    }

    /// How many colliders rapier has: one for each part of a shape.
    pub fn collider_count(&self) -> usize {
        self.rapier.colliders.len()
    }
}

fn entity_of(colliders: &rapier3d::prelude::ColliderSet, handle: ColliderHandle) -> Entity {
    colliders.get(handle).map_or(Entity::NULL, |collider| Entity::from_bits(collider.user_data as u64))
}

/// Adds the [`Physics`] resource to a world, and the [`PHYSICS`] group to its schedule.
pub fn install(world: &mut World, schedule: &mut Schedule) {
    world.resource_or_default::<Physics>();
    rollback::join(world);
    schedule
        .add(Group::FIXED_STEP, PHYSICS)
        .add(PHYSICS, BUILD)
        .add(PHYSICS, STEP.after(BUILD))
        .add(PHYSICS, EXPORT.after(STEP));
    schedule.add(BUILD, build::build_statics).add(BUILD, build::build_bodies);
    let is_running = |physics: Res<Physics>| !physics.paused;
    schedule.add(STEP, step.run_if(is_running)).add(EXPORT, export.run_if(is_running));
}

/// It takes the whole world, so that the hooks can read any of it.
fn step(world: &mut World) -> Result<(), Error> {
    let seconds = world.resource::<Time>()?.delta_seconds();
    let Some(mut physics) = world.remove_resource::<Physics>() else { return Ok(()) };
    let (rapier, collector) = (&mut physics.rapier, events::Collector::default());
    if std::mem::replace(&mut rapier.gravity, physics.gravity) != physics.gravity {
        rapier.wake_up_all(true);
    }
    rapier.integration_parameters.dt = seconds;
    rapier.step_with_events(&physics.hooks.over(world), &collector);
    physics.touching.report(collector, world);
    world.insert_resource(physics);
    Ok(())
}

fn export(
    mut physics: ResMut<Physics>,
    mut entities: Query<(&mut LocalTransform, &mut PhysicsVelocity, Option<&Kinematic>)>,
) {
    let Physics { rapier, bodies, .. } = &mut *physics;
    // A body that has just fallen asleep is no longer active, and its last values are still to be written.
    for (entity, tracked) in bodies.iter_mut() {
        let body = &rapier.bodies[tracked.handle];
        let was_asleep = std::mem::replace(&mut tracked.is_asleep, body.is_sleeping());
        if let Some((transform, velocity, kinematic)) =
            (!was_asleep || !tracked.is_asleep).then(|| entities.get_mut(*entity).ok()).flatten()
        {
            (transform.position, transform.rotation) = (body.translation(), *body.rotation());
            if kinematic.is_none() {
                *velocity = PhysicsVelocity { linear: body.linvel(), angular: body.angvel() };
            }
            tracked.exported = (*transform, *velocity);
        }
    }
}

impl std::fmt::Debug for Physics {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Physics")
            .field("bodies", &self.body_count())
            .field("colliders", &self.collider_count())
            .field("paused", &self.paused)
            .finish_non_exhaustive()
    }
}
