//! What bakers have asked of sections: to cover more than their entities do, or to leave an object out of the grid.

use foldhash::HashSet;
use subscene_runtime::{Entity, World};

use super::{Extent, Requests, Section};
use crate::bakers::Stage;
use crate::log::Log;

pub fn apply_requests<'s>(
    stage: Stage<'_, 's>,
    requests: &Requests<'_, 's>,
    entities: &[Entity],
    world: &mut World,
    log: &mut Log<'s>,
) {
    let tree = stage.tree;
    for &(slot, aabb) in &requests.covers {
        let aabb = world.get::<Extent>(entities[slot]).map_or(aabb, |extent| extent.aabb.union(aabb));
        if let Err(error) = world.add(entities[slot], Extent { aabb }) {
            log.push(tree.spot(requests.slots.owner(slot)).error(error.to_string()));
        }
    }

    let mut done = HashSet::default();
    for &object in &requests.out_of_grid {
        // The object whose position chose the cell: itself, or the root of its linked group.
        let Some(placed) = tree.lineage(object).find(|above| tree.object(*above).is_placed_by_grid) else { continue };
        let root = tree.object(placed);
        if tree.object(object).section != root.section || !done.insert(placed) {
            continue;
        }
        let objects = placed.index()..if root.holds_section { root.end as usize } else { placed.index() + 1 };
        for slot in objects.clone().chain(requests.slots.additional_of(objects)) {
            if let Ok(section) = world.get_mut::<Section>(entities[slot])
                && section.number == root.section
            {
                section.number = 0;
            }
        }
    }
}
