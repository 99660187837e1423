//! Keeping rapier's joints in step with the entities'. A joint acts only while both of its bodies are there.

mod describe;
mod load;
pub mod motors;

use rapier3d::prelude::{ImpulseJointHandle, RigidBodyBuilder, RigidBodyHandle};
use subscene_runtime::Error;
use subscene_runtime::prelude::*;
use subscene_runtime::query::Roster;

use super::{Mirror, Physics, Tracked};
use crate::PhysicsJoint;
use crate::notes::inverse;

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
    /// The force that it bore.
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

    pub fn bodies_with_unloaded_partners(&self, world: &World) -> Vec<Entity> {
        let is_unloaded = |entity: Entity| match world.scene_of(entity).zip(world.section_of(entity)) {
            Some((scene, section)) => {
                !world.is_alive(entity) && !matches!(world.section_state(scene, section), LoadState::Loaded)
            }
            None => false,
        };
        let mut bodies = Vec::new();
        for TrackedJoint { joint, .. } in
            self.all.values().filter(|tracked| tracked.built.is_none() && !tracked.joint.is_broken)
        {
            bodies.extend(is_unloaded(joint.other).then_some(joint.body));
            bodies.extend(is_unloaded(joint.body).then_some(joint.other));
        }
        bodies
    }
}

type Unpinned<'w> = Query<'w, (Entity, &'static PhysicsJoint)>;
type Edited<'w> = Query<'w, (), Changed<PhysicsJoint>>;

/// Notes where the world is for each baked joint that holds to it: a scene may be placed, and a prefab's copy may be anywhere.
pub fn pin_to_world(
    physics: Res<Physics>,
    mut queries: Either<'_, (Unpinned<'static>, Edited<'static>), Query<'static, &'static mut PhysicsJoint>>,
) -> Result<(), Error> {
    let bodies = &physics.mirror.bodies;
    let (all, edited) = queries.first()?;
    if !bodies.have_changed && edited.is_empty() {
        return Ok(());
    }
    let mut pins = Vec::new();
    for (entity, joint) in all.iter().filter(|(_, joint)| joint.other.is_null() && joint.placement.get().is_none()) {
        if let (Some(baked), Some(body)) = (joint.baked.get(), bodies.all.get(&joint.body)) {
            let placement =
                if body.frame == baked { LocalTransform::IDENTITY } else { body.frame.transform(&inverse(&baked)) };
            pins.push((entity, placement));
        }
    }
    drop((all, edited));
    let mut joints = queries.second()?;
    for (entity, placement) in pins {
        joints.get_mut(entity)?.placement = Some(placement).into();
    }
    Ok(())
}

pub fn build_joints(
    mut physics: ResMut<Physics>,
    all: Query<(Entity, &PhysicsJoint)>,
    edited: Query<(Entity, &PhysicsJoint), Changed<PhysicsJoint>>,
) {
    let Physics { rapier, mirror, .. } = &mut *physics;
    let Mirror { joints, bodies, is_built, resumed, .. } = mirror;
    for entity in joints.roster.departed(&all) {
        if let Some(built) = joints.all.swap_remove(&entity).and_then(|tracked| tracked.built) {
            rapier.remove_impulse_joint(built.handle);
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
        let other = if joint.other.is_null() {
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
