//! Subscene's own components that Bevy has a counterpart for: inactive entities, and linked groups.

use bevy_app::App;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use foldhash::HashSet;
use subscene_runtime as ours;
use subscene_runtime::LinkedEntityGroup;
use subscene_runtime::scene::Edit;

use crate::baked::twin_of;
use crate::mirror::{self, Derived, Pair};

/// Makes an entity go with another, whose child it need not be.
#[derive(Component)]
#[relationship(relationship_target = Members)]
pub(crate) struct MemberOf {
    #[relationship]
    pub owner: Entity,
    /// Whether it stands for a place in a `LinkedEntityGroup`.
    pub is_baked: bool,
}

#[derive(Component)]
#[relationship_target(relationship = MemberOf, linked_spawn)]
pub(crate) struct Members(Vec<Entity>);

impl Derived for Disabled {
    type Source = ours::Disabled;
    type Bundle = Self;

    fn derive(_: &mut World, _: ours::Entity, _: ours::Disabled) -> Option<Self> {
        Some(Self)
    }
}

pub(crate) fn register(app: &mut App) {
    mirror::add_derived::<Disabled>(app);
    mirror::add::<LinkedEntityGroup, MemberOf>(app, &[], link, relink);
}

fn link(bevy: &mut World, pairs: &[Pair]) {
    for (owner, group) in mirror::sources::<LinkedEntityGroup, _>(bevy, pairs, |(_, twin), group| (twin, group)) {
        let members: Vec<_> = group.iter().filter_map(|member| twin_of(bevy, member.entity)).collect();
        let listed: HashSet<_> = members.iter().copied().collect();
        // A group lists the members of those within it too. Each belongs to the innermost.
        let is_in_inner_group = |member| bevy.get::<MemberOf>(member).is_some_and(|link| listed.contains(&link.owner));
        let mut links = Vec::new();
        for member in members {
            if member != owner && !is_in_inner_group(member) {
                links.push((member, MemberOf { owner, is_baked: true }));
            }
        }
        mirror::insert(bevy, links);
    }
}

fn relink(bevy: &mut World, pair: Pair, _: &Edit) {
    let is_baked = |member: &Entity| bevy.get::<MemberOf>(*member).is_some_and(|link| link.is_baked);
    let old: Vec<_> =
        bevy.get::<Members>(pair.1).into_iter().flat_map(|members| members.iter()).filter(is_baked).collect();
    for member in old {
        mirror::remove::<MemberOf>(bevy, member);
    }
    link(bevy, &[pair]);
}
