//! Colliders baked to blobs, and rigid bodies simulated by rapier.
//!
//! ```
//! use subscene_physics::{PhysicsBody, PhysicsMass, PhysicsVelocity};
//! use subscene_runtime::prelude::*;
//!
//! let (mut world, mut schedule) = (World::new(), Schedule::new());
//! subscene_physics::install(&mut world, &mut schedule);
//! let stone = world.spawn((LocalTransform::IDENTITY, PhysicsBody::default(), PhysicsMass::default(), PhysicsVelocity::default()))?;
//! schedule.update(&mut world, std::time::Duration::from_millis(100))?;
//! assert!(world.get::<LocalTransform>(stone)?.position.y < 0.0);
//! # Ok::<(), subscene_runtime::Error>(())
//! ```
#![forbid(unsafe_code)]

#[cfg(feature = "bake")]
mod baking;
mod body;
mod shape;
#[cfg(feature = "simulate")]
mod simulation;

#[cfg(feature = "bake")]
pub use baking::plugin;
pub use body::{Body, Kinematic, PhysicsBody, PhysicsMass, PhysicsVelocity};
pub use shape::{ColliderPart, ColliderPartView, Compound, CompoundView, Geometry, GeometryView, PhysicsCollider};
#[cfg(feature = "simulate")]
pub use simulation::{
    BUILD, Collision, Contact, EXPORT, Hit, HitFilter, PHYSICS, Physics, STEP, Touch, Trigger, install,
};
