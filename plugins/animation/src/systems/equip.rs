//! Giving an animator back the components that are not saved.

use subscene_runtime::prelude::*;

use super::SAMPLE;
use crate::{Animator, JointMatrix, JointPose, MorphWeight, Posed, SkinMatrix};

/// An animator of a scene or of a template gets these from its image. A copy of a live one has no image, so it comes back from a save
/// without them, and would never be posed again.
pub fn equip_animators(bare: Query<Entity, (With<Animator>, Without<Posed>)>, mut commands: Commands) {
    for entity in bare {
        let pose = (Buffer::<JointPose>::new(), Buffer::<MorphWeight>::new());
        let matrices = (Buffer::<JointMatrix>::new(), Buffer::<SkinMatrix>::new());
        commands.at_start_of(SAMPLE).add(entity, (Posed::default(), pose, matrices));
    }
}
