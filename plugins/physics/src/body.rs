//! A rigid body's components, and the aspect that pushes it.

use subscene_runtime::prelude::*;

/// Makes an entity a rigid body. It also needs a [`PhysicsMass`], a [`PhysicsVelocity`] and a `LocalTransform`.
/// The game may write any of them between steps.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "physics::PhysicsBody")]
#[repr(C)]
pub struct PhysicsBody {
    /// How quickly it slows by itself, per second.
    pub linear_damping: f32,
    /// The same, for turning.
    pub angular_damping: f32,
    /// Multiplies gravity.
    pub gravity_factor: f32,
    /// Whether its path between steps is swept, so that it passes through nothing.
    pub is_fast: bool,
}

impl Default for PhysicsBody {
    fn default() -> Self {
        Self { linear_damping: 0.0, angular_damping: 0.0, gravity_factor: 1.0, is_fast: false }
    }
}

/// Makes a body move only by its velocity, or as the game moves it. It pushes others, and nothing pushes it.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "physics::Kinematic")]
#[repr(C)]
pub struct Kinematic;

/// How a body resists being pushed, in its own space. The default is a ball's, 1 across and of mass 1.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(name = "physics::PhysicsMass")]
#[repr(C)]
pub struct PhysicsMass {
    /// The axes of `inertia`.
    pub orientation: Quat,
    /// Its centre of mass.
    pub center: Vec3,
    /// More than 0.
    pub mass: f32,
    /// Its principal moments. It cannot be turned about an axis whose moment is 0.
    pub inertia: Vec3,
}

impl Default for PhysicsMass {
    fn default() -> Self {
        Self { orientation: Quat::IDENTITY, center: Vec3::ZERO, mass: 1.0, inertia: Vec3::splat(0.1) }
    }
}

/// A body's velocity, in world space.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "physics::PhysicsVelocity")]
#[repr(C)]
pub struct PhysicsVelocity {
    /// Of its centre of mass.
    pub linear: Vec3,
    /// In radians a second, about this axis.
    pub angular: Vec3,
}

/// A rigid body, as a query item. Vectors and points are in world space.
#[derive(Aspect, Debug)]
pub struct Body<'a> {
    /// Where it is.
    pub transform: &'a LocalTransform,
    /// How it moves.
    pub velocity: &'a mut PhysicsVelocity,
    /// How it resists.
    pub mass: &'a PhysicsMass,
}

impl Body<'_> {
    /// Its centre of mass.
    pub fn center(&self) -> Vec3 {
        self.transform.position + self.transform.rotation * self.mass.center
    }

    /// The velocity of the part of it that is at `point`.
    pub fn velocity_at(&self, point: Vec3) -> Vec3 {
        self.velocity.linear + self.velocity.angular.cross(point - self.center())
    }

    /// Pushes its centre of mass.
    pub fn apply_impulse(&mut self, impulse: Vec3) {
        self.velocity.linear += impulse * inverse(self.mass.mass);
    }

    /// Turns it.
    pub fn apply_angular_impulse(&mut self, impulse: Vec3) {
        let axes = self.transform.rotation * self.mass.orientation;
        self.velocity.angular += axes * (self.mass.inertia.map(inverse) * (axes.inverse() * impulse));
    }

    /// Pushes it at a point, which may also turn it.
    pub fn apply_impulse_at(&mut self, impulse: Vec3, point: Vec3) {
        self.apply_impulse(impulse);
        self.apply_angular_impulse((point - self.center()).cross(impulse));
    }
}

fn inverse(resistance: f32) -> f32 {
    if resistance > 0.0 { resistance.recip() } else { 0.0 }
}

/// Has a body drawn between its last two steps, so that it moves evenly at any frame rate. Only its `LocalToWorld` differs, which is
/// up to one step behind its `LocalTransform`.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "physics::SmoothMotion", write_group = LocalToWorld)]
#[repr(C)]
pub struct SmoothMotion;

/// Holds a body still while the section that it would fall onto is not loaded, or that of a body to which it is joined.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "physics::WaitsForGround")]
#[repr(C)]
pub struct WaitsForGround;

/// Has a [`Kinematic`] body send `Collision`s for static colliders and other kinematic bodies too. It still passes through them.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "physics::ReportsObstacles")]
#[repr(C)]
pub struct ReportsObstacles;
