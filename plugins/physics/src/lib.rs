//! Colliders baked to blobs; and bodies, joints and characters, simulated with rapier.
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
mod character;
mod joint;
#[doc(hidden)]
pub mod notes;
mod shape;
#[cfg(feature = "simulate")]
mod simulation;

#[cfg(feature = "bake")]
pub use baking::plugin;
pub use body::{
    Body, Kinematic, PhysicsBody, PhysicsMass, PhysicsVelocity, ReportsObstacles, SmoothMotion, WaitsForGround,
};
pub use character::Character;
pub use joint::{JointKind, Motor, PhysicsJoint};
/// The version that [`Physics::rapier`] gives. It may change in any release.
#[cfg(feature = "rapier")]
pub use rapier3d;
pub use shape::{
    ColliderHeights, ColliderPart, ColliderPartView, Compound, CompoundView, Geometry, GeometryView, Heights,
    HeightsView, PhysicsCollider,
};
#[cfg(feature = "simulate")]
pub use simulation::{
    BUILD, Bump, Collision, Contact, EXPORT, Hit, HitFilter, InvalidSetting, JointBroke, JointState, Outline, PHYSICS,
    Physics, PhysicsSettings, STEP, Touch, Trigger, install,
};
