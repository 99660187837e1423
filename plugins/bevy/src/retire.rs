//! Taking twins away. One that another section refers to is only emptied, so that the reference holds when it comes back.

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::*;
use bevy_ecs::relationship::RelationshipAccessor;
use subscene_runtime as ours;

use crate::baked::Baked;
use crate::groups::{MemberOf, Members};
use crate::mirror::{self, Pair};
use crate::streaming::Holder;

/// An observer of a removal may add a component, as avian's do when a body stops sleeping.
const MOST_EMPTYINGS: usize = 4;

/// Despawns the twins of these entities, last first, which is the order in which Bevy removes children cheaply.
pub(crate) fn despawn_twins(bevy: &mut World, baked: impl IntoIterator<Item = ours::Entity>) {
    let mut scenes = bevy.resource_mut::<Baked>();
    let twins: Vec<_> = baked.into_iter().filter_map(|baked| scenes.forget(baked)).collect();
    for twin in twins.into_iter().rev() {
        _ = bevy.try_despawn(twin);
    }
}

/// A twin that no longer counts as spawned, and has yet to go.
pub(crate) enum Leaver {
    Doomed(Entity),
    Kept(Pair),
}

/// For entities that may come back. It is quick, and the rest is for [`Leaver::go`], last first.
pub(crate) fn retire(bevy: &mut World, entities: impl IntoIterator<Item = ours::Entity>) -> Vec<Leaver> {
    let mut baked = bevy.resource_mut::<Baked>();
    let mut leavers = Vec::new();
    for entity in entities {
        let slot = baked.twins.slot(entity);
        let was_spawned = std::mem::take(&mut slot.is_spawned);
        leavers.extend(match slot.entity {
            Some(twin) if slot.is_wanted_afar => was_spawned.then_some(Leaver::Kept((entity, twin))),
            _ => baked.forget(entity).map(Leaver::Doomed),
        });
    }
    // So that none that is kept goes with another. A holder goes last of all.
    for leaver in &leavers {
        let Leaver::Kept((_, twin)) = *leaver else { continue };
        if bevy.get::<ChildOf>(twin).is_some_and(|parent| bevy.get::<Holder>(parent.parent()).is_none()) {
            let placed = crate::place::origin_of(bevy, twin);
            mirror::remove::<ChildOf>(bevy, twin);
            mirror::insert(bevy, vec![(twin, bevy_transform::prelude::Transform::from_matrix(placed.into()))]);
        }
        mirror::remove::<MemberOf>(bevy, twin);
    }
    leavers
}

impl Leaver {
    pub fn go(self, bevy: &mut World) {
        match self {
            Self::Doomed(twin) => _ = bevy.try_despawn(twin),
            Self::Kept((_, twin)) if bevy.get_entity(twin).is_ok() => empty(bevy, twin),
            Self::Kept((entity, _)) => _ = bevy.resource_mut::<Baked>().forget(entity),
        }
    }
}

fn empty(bevy: &mut World, twin: Entity) {
    let children = bevy.get::<Children>(twin).into_iter().flat_map(|children| children.iter());
    let members = bevy.get::<Members>(twin).into_iter().flat_map(|members| members.iter());
    for dependant in children.chain(members).collect::<Vec<_>>().into_iter().rev() {
        _ = bevy.try_despawn(dependant);
    }
    for _ in 0..MOST_EMPTYINGS {
        // Without the list of who is related to it, Bevy would take the relationship from each of those.
        let lists_referrers = |id: &ComponentId| {
            let accessor = bevy.components().get_info(*id).and_then(|info| info.relationship_accessor());
            matches!(accessor, Some(RelationshipAccessor::RelationshipTarget { .. }))
        };
        let Ok(entity) = bevy.get_entity(twin) else { return };
        let own: Vec<_> = entity.archetype().iter_components().filter(|id| !lists_referrers(id)).collect();
        if own.is_empty() {
            return;
        }
        bevy.entity_mut(twin).remove_by_ids(&own);
    }
}
