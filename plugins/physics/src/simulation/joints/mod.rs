//! Keeping rapier's joints in step with the entities'. A joint acts only while both of its bodies are there.

mod describe;
mod load;
pub mod motors;
pub mod pins;

use rapier3d::prelude::{ImpulseJointHandle, RigidBodyBuilder, RigidBodyHandle};
use serde::{Deserialize, Serialize};
use subscene_runtime::Error;
use subscene_runtime::prelude::*;
use subscene_runtime::query::Roster;

use super::bodies::Bodies;
use super::{Mirror, Physics, Tracked};
use crate::PhysicsJoint;

/// An event: a joint has broken, and its `is_broken` is set.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct JointBroke {
    /// The entity with the `PhysicsJoint`.
    pub joint: Entity,
    /// What it bore.
    pub state: JointState,
}

/// How a joint stood after the last step.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct JointState {
    /// A hinge's angle or a ball joint's twist, in radians from -π to π; a slider's offset; or a spring's or a rope's length.
    pub position: f32,
    /// The force that it bore. While it rests on a limit, that limit's share may be missing or doubled, here and in `torque`.
    pub force: f32,
    /// The torque that it bore, about its anchor.
    pub torque: f32,
}

#[derive(Clone, Default)]
pub struct Joints {
    all: Tracked<TrackedJoint>,
    roster: Roster,
    /// A fixed body at the origin, for the joints that hold to the world.
    ground: Option<RigidBodyHandle>,
    newly_pinned: Vec<(Entity, pins::PinnedFor)>,
    pub absent: Vec<AbsentJoint>,
}

/// A joint that has gone, perhaps with its section, from a body that asks to wait. That body has no other way to know its partner.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct AbsentJoint {
    joint: Entity,
    ends: [Entity; 2],
}

#[derive(Clone)]
struct TrackedJoint {
    joint: PhysicsJoint,
    /// `None` while it does not act.
    built: Option<Built>,
}

#[derive(Clone, Copy)]
struct Built {
    handle: ImpulseJointHandle,
    /// The other, then the body that is held; each with its scale.
    ends: [(RigidBodyHandle, f32); 2],
}

impl Joints {
    pub fn handle_of(&self, entity: Entity) -> Option<ImpulseJointHandle> {
        Some(self.all.get(&entity)?.built?.handle)
    }

    /// The joints that act.
    pub fn acting(&self) -> impl Iterator<Item = &PhysicsJoint> {
        self.all.values().filter(|tracked| tracked.built.is_some()).map(|tracked| &tracked.joint)
    }

    pub fn bodies_with_unloaded_partners(&mut self, world: &World) -> Vec<Entity> {
        self.absent.retain(|absent| world.is_unloaded(absent.joint));
        let idle = self.all.values().filter(|tracked| tracked.built.is_none() && !tracked.joint.is_broken);
        let idle_ends = idle.map(|tracked| [tracked.joint.body, tracked.joint.other]);
        let mut bodies = Vec::new();
        for [body, other] in idle_ends.chain(self.absent.iter().map(|absent| absent.ends)) {
            bodies.extend(world.is_unloaded(other).then_some(body));
            bodies.extend(world.is_unloaded(body).then_some(other));
        }
        bodies
    }
}

/// rapier only wakes a changed joint's bodies in its next step. A save that comes before that must not have them asleep.
fn rouse(bodies: &mut Bodies, joint: &PhysicsJoint) {
    for end in [joint.body, joint.other] {
        if let Some(tracked) = bodies.all.get_mut(&end) {
            tracked.is_asleep = false;
        }
    }
}

pub fn build_joints(
    mut physics: ResMut<Physics>,
    all: Query<(Entity, &PhysicsJoint)>,
    edited: Query<(Entity, &PhysicsJoint), Changed<PhysicsJoint>>,
) {
    let Physics { rapier, mirror, .. } = &mut *physics;
    let Mirror { joints, bodies, waiting, is_built, resumed, .. } = mirror;
    for entity in joints.roster.departed(&all) {
        let Some(TrackedJoint { joint, built }) = joints.all.swap_remove(&entity) else { continue };
        if let Some(built) = built {
            rapier.remove_impulse_joint(built.handle);
            rouse(bodies, &joint);
        }
        let ends = [joint.body, joint.other];
        if !joint.is_broken && ends.iter().any(|end| waiting.has_asked(*end)) {
            joints.absent.push(AbsentJoint { joint: entity, ends });
        }
    }
    let sees_all = std::mem::take(&mut bodies.have_changed) || !*is_built;
    let mut work: Vec<_> = if sees_all { all.iter().collect() } else { edited.iter().collect() };
    if resumed.is_some() {
        let index_of = |body: Entity| bodies.all.get_index_of(&body);
        work.sort_by_cached_key(|(_, joint)| {
            (index_of(joint.body), index_of(joint.other), super::places::order_of(&joint.frame))
        });
    }

    for (entity, joint) in work {
        let end_of = |body: Entity| bodies.all.get(&body).map(|tracked| (tracked.handle, tracked.frame.scale));
        let other = if joint.other.is_null() && joint.holds_to_world {
            Some((*joints.ground.get_or_insert_with(|| rapier.insert_body(RigidBodyBuilder::fixed())), 1.0))
        } else {
            end_of(joint.other)
        };
        let ends =
            other.zip(end_of(joint.body)).map(<[_; 2]>::from).filter(|_| !joint.is_broken && joint.body != joint.other);
        let tracked = joints.all.entry(entity).or_insert(TrackedJoint { joint: *joint, built: None });
        let former = std::mem::replace(&mut tracked.joint, *joint);
        if former == *joint && tracked.built.map(|built| built.ends) == ends {
            continue;
        }
        rouse(bodies, &former);
        rouse(bodies, joint);
        let wanted = ends.and_then(|ends| Some((ends, describe::describe(joint, ends.map(|(_, scale)| scale))?)));
        // A game may set a motor in each step, which should not cost a new joint.
        if let (Some(built), Some((ends, description))) = (tracked.built, wanted)
            && (built.ends, former.kind, former.collides) == (ends, joint.kind, joint.collides)
            && let Some(kept) = rapier.impulse_joints.get_mut(built.handle, true)
        {
            kept.data = description;
            continue;
        }
        if let Some(built) = tracked.built.take() {
            rapier.remove_impulse_joint(built.handle);
        }
        if let Some((ends, description)) = wanted {
            tracked.built =
                Some(Built { handle: rapier.insert_impulse_joint(ends[0].0, ends[1].0, description), ends });
        }
    }
}

impl Physics {
    /// How an entity's joint stood after the last step. `None` if it does not act.
    pub fn joint_state(&self, joint: Entity) -> Option<JointState> {
        let kind = self.mirror.joints.all.get(&joint)?.joint.kind;
        load::state_of(kind, self.rapier.impulse_joints.get(self.mirror.joints.handle_of(joint)?)?, &self.rapier)
    }
}

pub fn break_overloaded(physics: &mut Physics, world: &mut World) -> Result<(), Error> {
    let mut broken = Vec::new();
    for (&entity, TrackedJoint { joint, .. }) in &physics.mirror.joints.all {
        if joint.break_force.min(joint.break_torque) < f32::MAX
            && let Some(state) = physics.joint_state(entity)
            && (state.force > joint.break_force || state.torque > joint.break_torque)
        {
            broken.push(JointBroke { joint: entity, state });
        }
    }
    for event in broken {
        // The next build takes it out of rapier. The game may have removed the joint since the last.
        if let Ok(joint) = world.get_mut::<PhysicsJoint>(event.joint) {
            joint.is_broken = true;
            world.events().send(event);
        }
    }
    Ok(())
}
