//! A character controller's component.

use subscene_runtime::prelude::*;

/// Makes a kinematic body walk: as a capsule that stands on its origin, along its own Y.
///
/// The game sets `walk`, calls [`jump`](Self::jump), and turns or teleports it by its `LocalTransform`. Each step writes what it
/// really did to its `PhysicsVelocity`.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "physics::Character")]
#[non_exhaustive]
#[repr(C)]
pub struct Character {
    /// The velocity that it tries to keep across the ground, in world space. What is along its Y does not count.
    pub walk: Vec3,
    /// Its speed upwards. Gravity lowers it, and the ground or a ceiling makes it 0.
    pub rise: f32,
    /// Of the capsule.
    pub radius: f32,
    /// Of the capsule, with its caps.
    pub height: f32,
    /// The steepest ground that it stands on, in radians. It slides down what is steeper.
    pub max_slope: f32,
    /// The highest ledge that it walks onto.
    pub step_height: f32,
    /// How far the ground may drop in a step, and it still keeps to it.
    pub snap: f32,
    /// The greatest force with which it pushes a body.
    pub push_force: f32,
    pub(crate) ground: Entity,
    pub(crate) ground_normal: Vec3,
    /// The velocity of what it last stood on, which it keeps in the air.
    pub(crate) drift: Drift,
    pub(crate) is_grounded: bool,
    pub(crate) is_squeezed: bool,
}

#[derive(Plain, Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub(crate) struct Drift {
    pub velocity: Vec3,
    /// Smoothed only once.
    rough: Vec3,
}

#[cfg(feature = "simulate")]
impl Drift {
    pub fn at(velocity: Vec3) -> Self {
        Self { velocity, rough: velocity }
    }

    /// What moves once a frame goes twice as far in some steps, and nowhere in others. So its velocity is smoothed, twice over.
    pub fn follow(&mut self, velocity: Vec3, seconds: f32) {
        const SMOOTHING_SECONDS: f32 = 0.06;
        let share = seconds / (seconds + SMOOTHING_SECONDS);
        self.rough = self.rough.lerp(velocity, share);
        self.velocity = self.velocity.lerp(self.rough, share);
    }
}

impl Default for Character {
    fn default() -> Self {
        Self {
            walk: Vec3::ZERO,
            rise: 0.0,
            radius: 0.4,
            height: 1.8,
            max_slope: 45f32.to_radians(),
            step_height: 0.3,
            snap: 0.3,
            push_force: 500.0,
            ground: Entity::NULL,
            ground_normal: Vec3::Y,
            drift: Drift::default(),
            is_grounded: false,
            is_squeezed: false,
        }
    }
}

impl Character {
    /// Whether it stood on something after the last step.
    pub fn is_grounded(&self) -> bool {
        self.is_grounded
    }

    /// Whether it had no room in the last step: something is in it, and something else keeps it from getting out.
    pub fn is_squeezed(&self) -> bool {
        self.is_squeezed
    }

    /// What it stands on, and that surface's normal.
    pub fn ground(&self) -> Option<(Entity, Vec3)> {
        self.is_grounded.then_some((self.ground, self.ground_normal))
    }

    /// Leaves the ground at this speed, if it stands on any, and returns whether it did. To jump in the air, set `rise`.
    pub fn jump(&mut self, speed: f32) -> bool {
        if self.is_grounded {
            self.rise = speed;
        }
        self.is_grounded
    }
}
