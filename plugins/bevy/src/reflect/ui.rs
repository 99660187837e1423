//! Bevy's UI nodes in a scene. They are known by name, so that the plugin does not need `bevy_ui`.

use bevy_ecs::prelude::*;

use crate::baked::Baked;
use crate::groups::MemberOf;
use crate::mirror::{self, Pair};

const NODE: &str = "bevy_ui::ui_node::Node";

/// Where a node was written among its siblings.
#[derive(Component)]
struct Order(u64);

/// Bevy lays out only a tree that is all nodes, and in the order of its `Children`, which here is by table.
pub fn arrange(bevy: &mut World, pairs: &[Pair]) {
    let node = bevy.resource::<AppTypeRegistry>().read().get_with_type_path(NODE).map(|node| node.type_id());
    let Some(node) = node else { return };
    let is_node =
        |bevy: &World, entity: Entity| bevy.get_entity(entity).is_ok_and(|entity| entity.contains_type_id(node));
    let mut parents = Vec::new();
    for &(entity, twin) in pairs {
        let Some(parent) = bevy.get::<ChildOf>(twin).map(ChildOf::parent).filter(|_| is_node(bevy, twin)) else {
            continue;
        };
        if !is_node(bevy, parent) {
            mirror::remove::<ChildOf>(bevy, twin);
            mirror::insert(bevy, vec![(twin, MemberOf { owner: parent, is_baked: false })]);
        } else if let Some(order) = bevy.resource::<Baked>().world.order_of(entity) {
            mirror::insert(bevy, vec![(twin, Order(order))]);
            parents.push(parent);
        }
    }
    parents.sort_unstable();
    parents.dedup();
    for parent in parents {
        let children = bevy.get::<Children>(parent).into_iter().flat_map(|children| children.iter());
        let mut sorted: Vec<_> = children.collect();
        sorted.sort_by_key(|child| bevy.get::<Order>(*child).map_or(u64::MAX, |order| order.0));
        if let Some(mut children) = bevy.get_mut::<Children>(parent) {
            *children.collection_mut_risky() = sorted;
        }
    }
}
