//! Warnings about transforms that will not do what their author expects.

use super::Requests;
use crate::bakers::Stage;
use crate::diagnostic::Log;
use crate::transform_usage::Outcome;
use crate::{Level, ObjectRef, TransformUsageFlags};

pub fn check<'s>(stage: Stage<'_, 's>, requests: &Requests<'_, 's>, outcomes: &[Outcome], log: &mut Log<'s>) {
    static_beats_dynamic(stage, requests, outcomes, log);
    unused_transforms(stage, requests, outcomes, log);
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
        let ancestors = std::iter::successors(Some(requests.slots.owner(slot)), |object| tree.object(*object).parent);
        let outermost = ancestors.take_while(|object| tree.object(*object).is_static).last();
        let warning = at.warning(format!("{who} asks for `Dynamic`, but the object is static, so it will not move"));
        log.push(match outermost.and_then(|object| tree.field(object, &["static"])) {
            Some(cause) => warning.note("it is made static", cause.key_spot()),
            None => warning,
        });
    }
}

fn unused_transforms<'s>(stage: Stage<'_, 's>, requests: &Requests<'_, 's>, outcomes: &[Outcome], log: &mut Log<'s>) {
    let mut used = requests.transform_read.clone();
    for (slot, node) in requests.nodes.iter().enumerate().rev() {
        used[slot] |= !matches!(outcomes[slot], Outcome::Bare | Outcome::Dropped);
        if let Some(parent) = node.parent {
            used[parent as usize] |= used[slot];
        }
    }
    for (slot, object) in stage.tree.objects.iter().enumerate() {
        if outcomes[slot] == Outcome::Bare
            && !used[slot]
            && !object.has_identity_transform()
            && !log.is_full(Level::Warning)
        {
            let written = stage.tree.field(ObjectRef(slot as u32), &["position", "rotation", "scale"]);
            let hint =
                "to keep it, add `usage: [Renderable]` to the object, or to the declaration of one of its components";
            written.into_iter().for_each(|at| {
                log.push(
                    at.key_spot().warning("nothing uses this object's transform, so its entity has none").hint(hint),
                )
            });
        }
    }
}
