//! Telling whether the bodies that slept at a save would still be at rest.
//!
//! A save has a digest of all that held them still, as it was last simulated. The first build after a `resume` works that out again from
//! the components, which a patch or the game's last writes may have changed. The digest has no handle in it, and is a sum, as a resumed
//! game has other handles in another order. If it differs for no good reason, the bodies only have to fall asleep again.

use std::hash::{DefaultHasher, Hash, Hasher};

use foldhash::HashSet;
use subscene_runtime::prelude::*;

use super::Physics;
use super::fixtures::Fixtures;
use crate::PhysicsJoint;

/// Positions and rotations are rounded to so many steps for each unit, as a matrix that is worked out again may differ in its last bits.
const FINENESS: f32 = 4096.0;

fn add_pose(position: Vec3, rotation: Quat, hasher: &mut DefaultHasher) {
    for lane in position.to_array().into_iter().chain(rotation.to_array()) {
        hasher.write_i64((lane * FINENESS).round() as i64);
    }
}

fn add_numbers(numbers: &[f32], hasher: &mut DefaultHasher) {
    for number in numbers {
        hasher.write_u32(number.to_bits());
    }
}

fn digest_of_joint(joint: &PhysicsJoint) -> u64 {
    let without_handles = PhysicsJoint { body: Entity::NULL, other: Entity::NULL, ..*joint };
    let mut hasher = DefaultHasher::new();
    // This covers each field that a joint may gain.
    format!("{without_handles:?}").hash(&mut hasher);
    hasher.finish()
}

impl Physics {
    /// Of gravity, these bodies, their joints, and all that they touch or are joined to.
    pub(super) fn digest_around(&self, sleepers: &HashSet<Entity>) -> u64 {
        let mut hasher = DefaultHasher::new();
        add_numbers(&self.rapier.gravity.to_array(), &mut hasher);
        let mut digest = hasher.finish();

        let mut concerned = sleepers.clone();
        concerned.extend(self.mirror.touching.touched_by(sleepers));
        for joint in self.mirror.joints.acting() {
            if sleepers.contains(&joint.body) || sleepers.contains(&joint.other) {
                concerned.extend([joint.body, joint.other]);
                digest = digest.wrapping_add(digest_of_joint(joint));
            }
        }
        for entity in concerned {
            digest = digest.wrapping_add(self.digest_of_entity(entity));
        }
        digest
    }

    /// 0 if it is neither a body nor a static collider.
    fn digest_of_entity(&self, entity: Entity) -> u64 {
        let mut hasher = DefaultHasher::new();
        if let Some(tracked) = self.mirror.bodies.all.get(&entity) {
            add_pose(tracked.frame.position, tracked.frame.rotation, &mut hasher);
            add_numbers(&tracked.velocity.linear.to_array(), &mut hasher);
            add_numbers(&tracked.velocity.angular.to_array(), &mut hasher);
            add_numbers(&tracked.weight(), &mut hasher);
            tracked.drive.hash(&mut hasher);
            self.add_fixtures(&tracked.details.fixtures, &mut hasher);
        } else if let Some(fixtures) = self.mirror.statics.fixtures_of(entity) {
            self.add_fixtures(fixtures, &mut hasher);
        } else {
            return 0;
        }
        hasher.finish()
    }

    fn add_fixtures(&self, fixtures: &Fixtures, hasher: &mut DefaultHasher) {
        for fixture in fixtures {
            let Some(collider) = self.rapier.colliders.get(fixture.handle) else { continue };
            let pose = collider.position_wrt_parent().unwrap_or(collider.position());
            add_pose(pose.translation, pose.rotation, hasher);
            fixture.hash_shape(hasher);
        }
    }
}
