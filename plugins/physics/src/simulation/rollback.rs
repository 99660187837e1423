//! The simulation's part in snapshots and saves.

use rapier3d::prelude::PhysicsWorld;
use subscene_runtime::World;

use super::Physics;

pub fn join(world: &mut World) {
    // Bodies are built from their components, which are saved.
    world.never_save_resource::<Physics>();
    let capture = |world: &mut World| {
        let mut copy = Physics::default();
        copy.take_state_of(world.resource().ok()?);
        Some(copy)
    };
    world.roll_back_with(capture, |world, copy| {
        if let Some(copy) = copy {
            world.resource_or_default::<Physics>().take_state_of(copy);
        }
    });
}

impl Physics {
    /// All but the hooks, which are code. The pipelines only hold room to work in.
    fn take_state_of(&mut self, other: &Self) {
        let Self { gravity, paused, rapier, bodies, statics, shapes, hooks: _, touching } = other;
        self.gravity = *gravity;
        self.paused = *paused;
        self.bodies.clone_from(bodies);
        self.statics.clone_from(statics);
        self.shapes.clone_from(shapes);
        self.touching.clone_from(touching);
        self.rapier = PhysicsWorld {
            gravity: rapier.gravity,
            integration_parameters: rapier.integration_parameters,
            physics_pipeline: Default::default(),
            collision_pipeline: Default::default(),
            islands: rapier.islands.clone(),
            broad_phase: rapier.broad_phase.clone(),
            narrow_phase: rapier.narrow_phase.clone(),
            bodies: rapier.bodies.clone(),
            colliders: rapier.colliders.clone(),
            impulse_joints: rapier.impulse_joints.clone(),
            multibody_joints: rapier.multibody_joints.clone(),
            soft_bodies: rapier.soft_bodies.clone(),
            ccd_solver: Default::default(),
        };
    }
}
