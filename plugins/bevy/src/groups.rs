//! Subscene's own components that Bevy has a counterpart for: inactive entities, and linked groups.

use bevy_app::App;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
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
    /// A group lists the members of those within it too. Each belongs to the smallest.
    pub group_size: usize,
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
        let is_nearest = |member: &Entity| {
            *member != owner && bevy.get::<MemberOf>(*member).is_none_or(|other| other.group_size > group.len())
        };
        let links = members
            .into_iter()
            .filter(is_nearest)
            .map(|member| (member, MemberOf { owner, group_size: group.len() }))
            .collect();
        mirror::insert(bevy, links);
    }
}

fn relink(bevy: &mut World, pair: Pair, _: &Edit) {
    let is_baked = |member: &Entity| bevy.get::<MemberOf>(*member).is_some_and(|link| link.group_size > 0);
    let old: Vec<_> =
        bevy.get::<Members>(pair.1).into_iter().flat_map(|members| members.iter()).filter(is_baked).collect();
    old.into_iter().for_each(|member| mirror::remove::<MemberOf>(bevy, member));
    link(bevy, &[pair]);
}
