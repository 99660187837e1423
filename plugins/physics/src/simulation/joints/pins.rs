//! Where the world is, for each baked joint that holds to it: a scene may be placed, and a prefab's copy may be anywhere.

use subscene_runtime::Error;
use subscene_runtime::prelude::*;

use super::Physics;
use crate::notes::inverse;
use crate::{PhysicsBody, PhysicsJoint};

/// Rounding makes less of a difference than this, in a position or a rotation.
const ROUNDING: f32 = 1e-3;

/// On a joint's entity: the body that its `placement` is for.
///
/// It holds the handle's bits, which `instantiate` does not redirect. So in a copy, it still names the original's body. It is transient
/// because a resumed game has other handles. It is sparse so that gaining it moves no body to another chunk: only a resumed game would
/// do that, and would then no longer give the same bits as the game that started afresh.
#[derive(Component, Clone, Copy)]
#[component(name = "physics::PinnedFor", sparse, transient)]
#[repr(C)]
pub struct PinnedFor {
    body_bits: u64,
}

/// Those that are new, or have come back from a save or with their section.
type Arrived = (Changed<PhysicsJoint>, Without<PinnedFor>);

/// Takes a body along when a patch has moved its anchor. The save has put the body back where it was, and the joint would hurl it.
pub fn carry_with_anchors(
    arrived: Query<&PhysicsJoint, Arrived>,
    mut bodies: Query<&mut LocalTransform, (With<PhysicsBody>, Without<Parent>)>,
) -> Result<(), Error> {
    // All are worked out before any is written, as a body may have several joints.
    let mut moves = Vec::new();
    for joint in arrived.iter().filter(|joint| joint.holds_to_world && !joint.is_broken) {
        let Some(placement) = joint.placement.get() else { continue };
        if let Some((before, now)) = joint.last_baked.get().zip(joint.baked.get())
            && before != now
            && let Ok(local) = bodies.get_mut(joint.body)
        {
            moves.push((joint.body, carried(*local, &placement.transform(&before), &placement.transform(&now))));
        }
    }
    for (body, local) in moves {
        *bodies.get_mut(body)? = local;
    }
    Ok(())
}

/// Where a body is once its rest position has moved. A field that the save did not have is the patch's already.
fn carried(mut local: LocalTransform, rest_before: &LocalTransform, rest_now: &LocalTransform) -> LocalTransform {
    let turn = rest_now.rotation * rest_before.rotation.inverse();
    if !local.position.abs_diff_eq(rest_now.position, ROUNDING) {
        local.position = rest_now.position + turn * (local.position - rest_before.position);
    }
    if !local.rotation.abs_diff_eq(rest_now.rotation, ROUNDING) {
        local.rotation = (turn * local.rotation).normalize();
    }
    local
}

type All<'w> = Query<'w, (Entity, &'static PhysicsJoint, Option<&'static PinnedFor>)>;
type Edited<'w> = Query<'w, (), Changed<PhysicsJoint>>;

/// Gives a joint its `placement` when its body is first simulated.
pub fn pin_to_world(
    mut physics: ResMut<Physics>,
    mut queries: Either<'_, (All<'static>, Edited<'static>), Query<'static, &'static mut PhysicsJoint>>,
) -> Result<(), Error> {
    let mirror = &mut physics.mirror;
    let (all, edited) = queries.first()?;
    if !mirror.bodies.have_changed && edited.is_empty() {
        return Ok(());
    }
    let mut rewritten = Vec::new();
    for (entity, joint, pinned_for) in all.iter().filter(|(_, joint, _)| joint.holds_to_world) {
        if !joint.other.is_null() {
            rewritten.push((entity, PhysicsJoint { holds_to_world: false, ..*joint }));
            continue;
        }
        let Some((baked, body)) = joint.baked.get().zip(mirror.bodies.all.get(&joint.body)) else { continue };
        let body_bits = joint.body.to_bits();
        let is_copy = pinned_for.is_some_and(|pinned_for| pinned_for.body_bits != body_bits);
        if is_copy || pinned_for.is_none() {
            mirror.joints.newly_pinned.push((entity, PinnedFor { body_bits }));
        }
        let mut pinned = PhysicsJoint { last_baked: joint.baked, ..*joint };
        if is_copy || joint.placement.get().is_none() {
            let placement =
                if body.frame == baked { LocalTransform::IDENTITY } else { body.frame.transform(&inverse(&baked)) };
            pinned.placement = Some(placement).into();
        }
        if pinned != *joint {
            rewritten.push((entity, pinned));
        }
    }
    drop((all, edited));
    let mut joints = queries.second()?;
    for (entity, joint) in rewritten {
        *joints.get_mut(entity)? = joint;
    }
    Ok(())
}

/// Adds the components that `pin_to_world` could not, as it does not have the whole world.
pub fn mark_pinned(world: &mut World) -> Result<(), Error> {
    let newly_pinned = std::mem::take(&mut world.resource_mut::<Physics>()?.mirror.joints.newly_pinned);
    for (entity, pinned_for) in newly_pinned {
        if world.is_alive(entity) {
            world.add(entity, pinned_for)?;
        }
    }
    Ok(())
}
