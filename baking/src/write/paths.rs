//! A section's table of paths.

use std::borrow::Cow;

use foldhash::HashMap;
use subscene_runtime::Entity;
use subscene_schema::image::{PathNode, PathTable};
use subscene_schema::names;

use super::arrange::{Arrangement, Member};

/// The table of the members' paths, with a node too for each ancestor that is not among them.
pub fn path_table(
    arrangement: &Arrangement<'_, '_>,
    members: impl Iterator<Item = Member>,
    index_span: u32,
) -> Vec<u8> {
    let Arrangement { tree, slots, .. } = *arrangement;
    // Its parent is a slot until every member has a position.
    let node = |slot: usize, entity| PathNode {
        parent: (slot < slots.len()).then(|| tree.object(slots.owner(slot)).parent).flatten().map(|parent| parent.0),
        name: slot
            .checked_sub(slots.len())
            .map_or_else(|| slots.name(tree, slot), |made| Cow::Owned(names::made_by_system(made as u32 + 1))),
        entity,
    };
    let mut nodes = Vec::with_capacity(index_span as usize);
    let mut positions = HashMap::default();
    for Member { entity, slot } in members {
        // Only parents are ever looked up, and most objects are not one.
        if tree.objects.get(slot).is_some_and(|object| object.end as usize > slot + 1) {
            positions.insert(slot as u32, nodes.len() as u32);
        }
        nodes.push(node(slot, arrangement.stored(entity).map(Entity::index)));
    }
    let mut next = 0;
    while let Some(&PathNode { parent, .. }) = nodes.get(next) {
        let position = parent.map(|parent| {
            *positions.entry(parent).or_insert_with(|| {
                nodes.push(node(parent as usize, None));
                nodes.len() as u32 - 1
            })
        });
        nodes[next].parent = position;
        next += 1;
    }
    PathTable::encode(&nodes, index_span)
}
