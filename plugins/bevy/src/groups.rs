//! Subscene's own components that Bevy has a counterpart for: inactive entities, and linked groups.

use bevy_app::App;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use foldhash::HashSet;
use subscene_runtime as ours;
use subscene_runtime::LinkedEntityGroup;
use subscene_runtime::scene::Edit;

use crate::baked::twin_of;
use crate::convert::{Convert, ConvertBaked, Converter};
use crate::mirror::{self, Pair};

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

/// A new twin already has its `Disabled`, which comes with its place, before anything that is observed.
struct Inactive;

impl Convert for Inactive {
    type Source = ours::Disabled;
    type Bundle = Disabled;

    fn convert(_: ours::Disabled, _: &mut Converter<'_>) -> Option<Disabled> {
        Some(Disabled)
    }
}

pub(crate) fn register(app: &mut App) {
    app.convert_baked::<Inactive>();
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
