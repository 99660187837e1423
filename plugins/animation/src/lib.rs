//! Plays a model's clips: on a skeleton, on plain nodes such as a door, and on morph targets.
//!
//! A whole skeleton is one entity, which has an [`Animator`] and buffers. Each frame, data moves down this list:
//!
//! | Group | Reads | Writes |
//! |---|---|---|
//! | [`SAMPLE`] | [`Playback`]s, which a [`Player`] changes | [`AnimationEvent`]s, [`RootMotion`], [`JointPose`]s and [`MorphWeight`]s |
//! | [`POSE`] | | Whatever the game's own systems do to that pose |
//! | [`SKIN`] | The pose | [`JointMatrix`]es, [`SkinMatrix`]es, and the transforms of what [follows a joint](FollowsJoint) |
//! | `Group::TRANSFORM` | | The `WorldBounds` of each [`Deformed`] mesh |
//!
//! ```no_run
//! use subscene_animation::Player;
//! use subscene_runtime::prelude::*;
//!
//! let mut world = World::new();
//! let mut schedule = Schedule::new();
//! subscene_animation::install(&mut world, &mut schedule)?;
//! let scene = world.load(&Library::open("baked")?, "town")?;
//!
//! let guard = world.find(scene, "Guard").ok_or("there is no guard")?;
//! Player::of(&mut world, guard)?.cross_fade("Walk", 0.2)?;
//! schedule.update(&mut world, std::time::Duration::from_millis(16))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![forbid(unsafe_code)]

#[cfg(feature = "bake")]
mod baking;
mod clip;
mod components;
#[doc(hidden)]
pub mod keyframes;
mod name;
mod opening;
mod playback;
mod player;
mod rig;
mod systems;

#[cfg(feature = "bake")]
pub use baking::{AnimatedMesh, plugin};
pub use clip::{Clip, ClipView};
pub use components::{
    Animator, Deformed, FollowsJoint, JointMatrix, JointPose, MeshPose, MorphWeight, Posed, RootMotion, SkinMatrix,
};
pub use name::Name;
pub use playback::Playback;
pub use player::{PlayError, Player};
pub use rig::{Rig, RigView};
pub use systems::{ANIMATION, AnimationEvent, Attention, Happening, POSE, SAMPLE, SKIN, install};
