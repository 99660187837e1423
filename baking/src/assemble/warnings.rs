//! Warnings about transforms and sections that will not do what their author expects.

use std::collections::BTreeMap;

use glam::DVec3;

use super::Requests;
use crate::bakers::Stage;
use crate::diagnostic::code;
use crate::expand::Object;
use crate::log::{Log, Need};
use crate::transform_usage::{Outcome, TransformUsageFlags};
use crate::values::ObjectRef;

/// How far storing a position in 32 bits may move an object of scale 1. Nothing within 131 km of the origin is moved so far.
const MOST_ROUNDING: f64 = 0.005;

pub fn check<'s>(
    stage: Stage<'_, 's>,
    requests: &Requests<'_, 's>,
    outcomes: &[Outcome],
    used: &[bool],
    log: &mut Log<'s>,
) {
    static_beats_dynamic(stage, requests, outcomes, log);
    unused_transforms(stage, outcomes, used, log);
    far_positions(stage, requests, outcomes, log);
    split_groups(stage, log);
}

fn split_groups<'s>(stage: Stage<'_, 's>, log: &mut Log<'s>) {
    let tree = stage.tree;
    for (object, id) in tree.objects.iter().zip((0..).map(ObjectRef)) {
        let Some(parent) = object.parent.filter(|parent| tree.object(*parent).section != object.section) else {
            continue;
        };
        let Some(written) = tree.field(id, &["section"]) else { continue };
        if let Some(root) = tree.lineage(parent).find(|above| tree.object(*above).is_linked) {
            let message = "this is in another section than its linked group, so it misses what is done to that while it is unloaded";
            let warning =
                written.spot().warning(code::SPLIT_GROUP, message).note("the group's root is", tree.spot(root));
            log.push(warning.help("give the `section` to the root"));
        }
    }
}

fn static_beats_dynamic<'s>(
    stage: Stage<'_, 's>,
    requests: &Requests<'_, 's>,
    outcomes: &[Outcome],
    log: &mut Log<'s>,
) {
    let is_overruled = |slot: usize, flags: TransformUsageFlags| {
        outcomes[slot] == Outcome::Fixed && flags.intersects(TransformUsageFlags::DYNAMIC)
    };
    if !requests.nodes.iter().enumerate().any(|(slot, node)| is_overruled(slot, node.flags())) {
        return;
    }
    let tree = stage.tree;
    let by_bakers = requests
        .flag_requests()
        .filter(|(slot, _, flags)| is_overruled(*slot, *flags))
        .map(|(slot, run, _)| (slot, stage.author(run)));
    let written =
        (0..requests.slots.objects).filter(|slot| is_overruled(*slot, tree.objects[*slot].usage.unwrap_or_default()));
    let by_usage = written.filter_map(|slot| {
        Some((slot, ("its `usage`".to_owned(), tree.field(ObjectRef(slot as u32), &["usage"])?.spot())))
    });
    for (slot, (who, at)) in by_bakers.chain(by_usage) {
        let ancestors = tree.lineage(requests.slots.owner(slot));
        let outermost = ancestors.take_while(|object| tree.object(*object).is_static).last();
        let warning = at.warning(
            code::STATIC_AND_DYNAMIC,
            format!("{who} asks for `Dynamic`, but the object is static, so it will not move"),
        );
        log.push(match outermost.and_then(|object| tree.field(object, &["static"])) {
            Some(cause) => warning.note("it is made static", cause.key_spot()),
            None => warning,
        });
    }
}

fn unused_transforms<'s>(stage: Stage<'_, 's>, outcomes: &[Outcome], used: &[bool], log: &mut Log<'s>) {
    for (slot, object) in stage.tree.objects.iter().enumerate() {
        if outcomes[slot] != Outcome::Bare || used[slot] || object.pose.is_identity() {
            continue;
        }
        if let Some(at) =
            stage.tree.field(ObjectRef(slot as u32), &["position", "rotation", "look_at", "scale", "placement"])
        {
            let message = "nothing uses this object's transform, so its entity has none";
            let help =
                "to keep it, add `usage: [Renderable]` to the object, or to the declaration of one of its components";
            log.push(at.key_spot().warning(code::UNUSED_TRANSFORM, message).help(help));
        }
    }
}

fn rounding_of(position: DVec3) -> f64 {
    (position - position.as_vec3().as_dvec3()).abs().max_element()
}

/// How far an entity will be from where it was put, if that is enough to see.
fn visible_rounding(object: &Object<'_>, outcome: Outcome) -> Option<f64> {
    let rounding = match outcome {
        Outcome::Dropped | Outcome::Bare | Outcome::Manual => return None,
        // The game works out its place from its parent's, which may be far away although it is not.
        Outcome::Attached => rounding_of(object.world.translation).max(rounding_of(object.pose.position)),
        _ => rounding_of(object.world.translation),
    };
    // A moon may well be a metre out.
    (rounding > MOST_ROUNDING && rounding > MOST_ROUNDING * object.world.matrix3.x_axis.length()).then_some(rounding)
}

/// One warning for each file, as a whole site is usually far away for one reason, and warnings are allowed by file.
fn far_positions<'s>(stage: Stage<'_, 's>, requests: &Requests<'_, 's>, outcomes: &[Outcome], log: &mut Log<'s>) {
    let tree = stage.tree;
    // The first such object, how far it is moved, and how many follow.
    let mut by_file = BTreeMap::new();
    for (slot, outcome) in outcomes.iter().enumerate() {
        let owner = requests.slots.owner(slot);
        if let Some(rounding) = visible_rounding(tree.object(owner), *outcome) {
            let file = &tree.spot(owner).document.path;
            by_file.entry(file).and_modify(|(_, _, others)| *others += 1).or_insert((owner, rounding, 0));
        }
    }
    if tree.partial.is_some() && !by_file.is_empty() {
        log.needs.push(Need::Everything("objects that are too far from the origin must be counted"));
    }
    for (object, rounding, others) in by_file.into_values() {
        let others = if others == 0 { String::new() } else { format!(", and {others} more likewise") };
        let distance = tree.object(object).world.translation.length();
        let message = format!(
            "this object is {distance:.0} from the origin, where 32-bit numbers move it by {rounding:.3}{others}"
        );
        let help = "build the scene around the origin; if that cannot be, split it into scenes that are";
        log.push(tree.spot(object).warning(code::FAR_POSITION, message).help(help));
    }
}
