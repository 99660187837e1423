//! Running rapier. These systems take the whole world, so that the game's hooks can read any of it.

use rapier3d::prelude::PhysicsWorld;
use subscene_runtime::Error;
use subscene_runtime::prelude::*;

use super::bodies::Drive;
use super::events::Collector;
use super::{Physics, character, joints, waiting};

/// Lends the resource and the rest of the world together.
fn with_physics(
    world: &mut World,
    work: impl FnOnce(&mut Physics, &mut World) -> Result<(), Error>,
) -> Result<(), Error> {
    let Some(mut physics) = world.remove_resource::<Physics>() else { return Ok(()) };
    let outcome = work(&mut physics, world);
    world.insert_resource(physics);
    outcome
}

/// An empty world that has taken a step.
///
/// rapier numbers its islands afresh in the middle of its first real step, and panics if a body has gone since a step of 0 seconds.
pub fn new_rapier() -> PhysicsWorld {
    let mut rapier = PhysicsWorld::default();
    rapier.step();
    rapier
}

impl Physics {
    /// With 0 seconds, it only brings contacts and queries up to date.
    pub(super) fn run_rapier(&mut self, seconds: f32, world: &World) {
        if std::mem::replace(&mut self.rapier.gravity, self.gravity) != self.gravity {
            self.rapier.wake_up_all(true);
        }
        let collector = Collector::default();
        self.rapier.integration_parameters.dt = seconds;
        let hooks = self.hooks.over(world, self.gravity);
        self.rapier.step_with_events(&hooks, &collector);
        // A step of 0 seconds may end with rapier's tree taken out to be tidied. The next puts it back.
        if seconds == 0.0 && self.rapier.query_pipeline().bvh.is_empty() {
            self.rapier.step_with_events(&hooks, &collector);
        }
        self.mirror.touching.hold(collector);
        self.mirror.has_news = false;
    }
}

/// Lets queries see what has been built, where no step is about to.
///
/// The first build always ends so, and therefore the results do not depend on whether the first frame is long enough for a step.
pub fn finish_build(world: &mut World) -> Result<(), Error> {
    joints::pins::mark_pinned(world)?;
    let Physics { mirror, paused, .. } = world.resource::<Physics>()?;
    if mirror.is_built && !(*paused && mirror.has_news) {
        return Ok(());
    }
    with_physics(world, |physics, world| {
        physics.run_rapier(0.0, world);
        if !std::mem::replace(&mut physics.mirror.is_built, true) {
            physics.finish_resuming();
            character::find_footings(physics, world)?;
        }
        Ok(())
    })
}

pub fn step(world: &mut World) -> Result<(), Error> {
    let seconds = world.resource::<Time>()?.delta_seconds();
    with_physics(world, |physics, world| {
        waiting::hold_and_release(physics, world)?;
        // The game may have moved a kinematic body, and rapier takes it there during the step.
        for entity in world.read_filtered::<Entity, With<crate::Kinematic>>()?.iter() {
            if let Some(tracked) =
                physics.mirror.bodies.all.get_mut(&entity).filter(|tracked| tracked.drive == Drive::Velocity)
                && let Some(body) = physics.rapier.bodies.get(tracked.handle)
            {
                tracked.previous = *body.position();
            }
        }
        joints::motors::drive(physics, seconds);
        physics.run_rapier(seconds, world);
        physics.mirror.touching.report(world);
        joints::break_overloaded(physics, world)?;
        character::move_all(physics, world, seconds)
    })
}
