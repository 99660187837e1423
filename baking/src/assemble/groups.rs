//! Who is in each linked group, and who stays inactive when one wakes.

use std::ops::Range;

use subscene_runtime::LinkedEntityGroup;

use super::{Assembled, BakingOnly, Slots};
use crate::expand::Tree;
use crate::values::ObjectRef;

/// A group lists the members of the groups within it, down through this many. Deeper ones go with it all the same, by way of
/// their own groups. Listing every one would take room in the square of the depth.
const NESTED_GROUPS_LISTED: usize = 4;

/// The slots in an object's group, itself first: its additional entities, and if it is linked, its descendants and theirs.
pub fn members(tree: &Tree<'_>, slots: &Slots, object: ObjectRef) -> Vec<usize> {
    let root = tree.object(object);
    let end = if root.is_linked { root.end as usize } else { object.index() + 1 };
    let mut listed: Vec<Range<usize>> = Vec::new();
    // Where each of the inner groups that hold the current object ends.
    let mut inner_ends = Vec::new();
    let mut start = object.index();
    let mut index = start + 1;
    while index < end {
        while inner_ends.pop_if(|end| *end <= index).is_some() {}
        let inner = &tree.objects[index];
        index += 1;
        if inner.is_linked && inner_ends.len() < NESTED_GROUPS_LISTED {
            inner_ends.push(inner.end as usize);
        } else if inner.is_linked {
            listed.push(start..index);
            index = inner.end as usize;
            start = index;
        }
    }
    listed.push(start..end);
    let additional = listed.iter().flat_map(|objects| slots.additional_of(objects.clone()));
    listed.iter().cloned().flatten().chain(additional).collect()
}

/// Takes the group from each object that had one only for additional entities, none of which is going to be written.
pub fn drop_needless_groups(scene: &mut Assembled<'_, '_>) {
    let world = &mut scene.assembly.world;
    for &(owner, _) in scene.assembly.slots.additional.iter().filter(|(_, number)| *number == 1) {
        let entity = scene.assembly.entities[owner.index()];
        let is_written = |member| world.is_alive(member) && !world.has::<BakingOnly>(member);
        let is_alone = |group: &LinkedEntityGroup| {
            !group.iter().any(|member| member.entity != entity && is_written(member.entity))
        };
        if !scene.stage.tree.object(owner).is_linked && world.get(entity).is_ok_and(is_alone) {
            let _ = world.remove::<LinkedEntityGroup>(entity);
        }
    }
}

/// For each object, the one that it must wait for, if it is inactive for two reasons.
///
/// `Disabled` alone cannot say that a wreck within a car that starts switched off should stay off when the car is switched on.
/// It is empty if the scene has nothing inactive.
pub fn wakes_with(tree: &Tree<'_>) -> Vec<Option<ObjectRef>> {
    let mut all: Vec<Option<ObjectRef>> = Vec::new();
    if !tree.objects.iter().any(|object| object.is_inactive) {
        return all;
    }
    let mut is_in_group = Vec::with_capacity(tree.objects.len());
    for (object, own) in tree.objects.iter().zip((0..).map(ObjectRef)) {
        let Some(parent) = object.parent else {
            all.push(None);
            is_in_group.push(false);
            continue;
        };
        is_in_group.push(is_in_group[parent.index()] || tree.object(parent).is_linked);
        all.push(match all[parent.index()] {
            _ if object.is_inactive_itself => {
                (tree.object(parent).is_inactive && is_in_group[own.index()]).then_some(own)
            }
            Some(awaited) if tree.object(awaited).is_linked => Some(awaited),
            Some(_) => Some(own),
            None => None,
        });
    }
    all
}
