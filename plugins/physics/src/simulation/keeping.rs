//! The simulation's part in snapshots and saves.
//!
//! A snapshot copies all of rapier. A save must outlive rapier's versions and the game's patches, and may come from a stranger, so it has
//! only what the components lack and a player would notice.

use rapier3d::prelude::{ColliderSet, PhysicsWorld};
use serde::{Deserialize, Serialize};
use subscene_runtime::prelude::*;

use super::events::{Pair, Touching};
use super::joints::AbsentJoint;
use super::{Mirror, Physics, PhysicsSettings};

#[derive(Serialize, Deserialize)]
struct Saved {
    gravity: [f32; 3],
    paused: bool,
    settings: PhysicsSettings,
    bodies: Resumed,
    touching: Vec<Pair>,
    #[serde(default)]
    absent_joints: Vec<AbsentJoint>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Resumed {
    asleep: Vec<Entity>,
    waiting: Vec<Entity>,
    /// Of all that the sleepers' rest depends on.
    #[serde(default)]
    digest: u64,
}

pub fn join(world: &mut World) {
    world.save_resource_with("subscene::physics", Physics::to_saved, |world, saved| {
        let physics = world.resource_or_default::<Physics>();
        physics.start_from(saved.unwrap_or_else(|| Physics::default().to_saved()));
    });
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
    /// Has the next update build everything again from the components, just as after a `resume`.
    ///
    /// Call it right before `save`, and the game that goes on gives the same bits as any that resumes that save. It costs as much as
    /// the first step did.
    pub fn start_afresh(&mut self) {
        self.start_from(self.to_saved());
    }

    fn to_saved(&self) -> Saved {
        let bodies = self.mirror.resumed.clone().unwrap_or_else(|| self.still_bodies());
        let absent_joints = self.mirror.joints.absent.clone();
        let Self { gravity, paused, settings, .. } = *self;
        Saved {
            gravity: gravity.into(),
            paused,
            settings,
            bodies,
            touching: self.mirror.touching.pairs(),
            absent_joints,
        }
    }

    fn still_bodies(&self) -> Resumed {
        let mut bodies = Resumed::default();
        for (&entity, tracked) in &self.mirror.bodies.all {
            // During a pause, rapier may have woken a body that no export has looked at since.
            let is_asleep = self.rapier.bodies.get(tracked.handle).is_some_and(|body| body.is_sleeping());
            bodies.asleep.extend((is_asleep && tracked.is_asleep).then_some(entity));
            bodies.waiting.extend(tracked.lacks_ground.then_some(entity));
        }
        bodies.digest = self.digest_around(&bodies.asleep.iter().copied().collect());
        bodies
    }

    fn start_from(&mut self, saved: Saved) {
        self.gravity = saved.gravity.into();
        self.paused = saved.paused;
        // A save was made with settings that had passed this check, unless it has been tampered with.
        if saved.settings.check().is_ok() {
            self.settings = saved.settings;
        }
        let parameters = self.rapier.integration_parameters;
        // The old colliders keep their shapes alive, so that no mesh is prepared again.
        let former = std::mem::replace(&mut self.rapier, super::step::new_rapier());
        let mut shapes = std::mem::take(&mut self.mirror.shapes);
        shapes.keep_for_now(former.colliders.iter().map(|(_, collider)| collider.shared_shape().clone()));
        self.rapier.integration_parameters = parameters;
        self.rapier.colliders = ColliderSet::with_capacity(self.capacity);
        let touching = Touching::inheriting(&saved.touching);
        self.mirror = Mirror { shapes, touching, resumed: Some(saved.bodies), ..Mirror::default() };
        self.mirror.joints.absent = saved.absent_joints;
        self.apply_settings();
    }

    /// Once the bodies are built and their contacts found, which wakes them.
    pub(super) fn finish_resuming(&mut self) {
        self.mirror.shapes.let_go();
        let Some(Resumed { asleep, waiting, digest }) = self.mirror.resumed.take() else { return };
        let mut asleep = foldhash::HashSet::from_iter(asleep);
        // A patch may have changed what holds one up. Others may rest on that one, so all must settle again.
        let has_other_contacts = self.mirror.touching.disturbed().iter().any(|entity| asleep.contains(entity));
        if has_other_contacts || self.digest_around(&asleep) != digest {
            asleep.clear();
        }
        let waiting = foldhash::HashSet::from_iter(waiting);
        for (entity, tracked) in &mut self.mirror.bodies.all {
            if waiting.contains(entity) {
                tracked.lacks_ground = true;
                tracked.configure(&mut self.rapier, &self.hooks);
            } else if asleep.contains(entity) && tracked.velocity == Default::default() {
                self.rapier.bodies[tracked.handle].sleep();
                tracked.is_asleep = true;
            }
        }
    }

    /// All but the hooks, which are code. The pipelines only hold room to work in.
    fn take_state_of(&mut self, other: &Self) {
        let Self { gravity, paused, settings, rapier, mirror, hooks, capacity: _ } = other;
        self.gravity = *gravity;
        self.paused = *paused;
        self.settings = *settings;
        self.hooks.seam_tolerance = hooks.seam_tolerance;
        self.mirror.clone_from(mirror);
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
