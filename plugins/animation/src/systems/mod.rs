//! The systems, in the order in which they run: `equip`, `openings`, `advance`, `sample`, `skin`, `follow`, and `bounds`.

mod advance;
mod attention;
mod bounds;
mod equip;
mod follow;
mod openings;
mod sample;
mod skin;

use subscene_runtime::Error;
use subscene_runtime::prelude::*;
use subscene_runtime::schema::BufferElement;

pub use advance::{AnimationEvent, Happening};
pub use attention::Attention;

use crate::{
    Animator, Deformed, FollowsJoint, JointMatrix, JointPose, MorphWeight, Playback, Posed, RootMotion, SkinMatrix,
};

/// Holds [`SAMPLE`], [`POSE`] and [`SKIN`]. It runs once a frame, between `Group::SIMULATION` and `Group::TRANSFORM`.
pub const ANIMATION: Group = Group::new("Animation");
/// Moves time on, sends events, applies root motion, and writes each animator's pose.
pub const SAMPLE: Group = Group::new("AnimationSample");
/// It is empty. Add the systems that change a pose, as to aim a head.
pub const POSE: Group = Group::new("AnimationPose");
/// Turns each pose into matrices, and moves what follows a joint.
pub const SKIN: Group = Group::new("AnimationSkin");

/// Adds the systems to a schedule. Call it before loading, so that output of an older release is converted.
pub fn install(world: &mut World, schedule: &mut Schedule) -> Result<(), Error> {
    world.register::<Animator>()?;
    world.register::<Buffer<Playback>>()?;
    world.register::<Buffer<JointPose>>()?;
    world.register::<Buffer<MorphWeight>>()?;
    world.register::<Buffer<JointMatrix>>()?;
    world.register::<Buffer<SkinMatrix>>()?;
    world.register::<Posed>()?;
    world.register::<RootMotion>()?;
    world.register::<FollowsJoint>()?;
    world.register::<Deformed>()?;
    // It describes a camera, which the game sets again in each frame.
    world.never_save_resource::<Attention>();

    schedule.add(Group::FRAME, ANIMATION.after(Group::SIMULATION).before(Group::TRANSFORM));
    schedule.add(ANIMATION, equip::equip_animators);
    schedule.add(ANIMATION, SAMPLE).add(ANIMATION, POSE.after(SAMPLE)).add(ANIMATION, SKIN.after(POSE));
    schedule.add(
        SAMPLE,
        (openings::follow_openings, advance::advance_clips, advance::apply_root_motion, sample::sample_poses),
    );
    schedule.add(SKIN, (skin::make_matrices, follow::follow_joints));
    schedule.add(Group::TRANSFORM, bounds::bound_deformed_meshes);
    Ok(())
}

/// The buffer's elements, after it has been given this many. Their values are the caller's to write.
fn resized<T: BufferElement + bytemuck::Zeroable>(buffer: &mut Buffer<T>, len: usize) -> &mut [T] {
    if buffer.len() != len {
        buffer.clear();
        buffer.extend_from_slice(&vec![T::zeroed(); len]);
    }
    buffer
}
