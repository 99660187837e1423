//! Giving baked entities their twins, a block at a time.

use bevy_ecs::prelude::*;
use subscene_runtime as ours;
use subscene_runtime::transform::Parent;

use crate::baked::{Baked, Hidden};
use crate::bundles::{Spawner, spawn_twins};
use crate::mirror::{self, Pair};
use crate::place::place;

/// Where a scene's entities go.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    /// The entity that has the `BakedScene`. A template's copy has none.
    pub root: Option<Entity>,
    pub has_names: bool,
}

/// Spawns those of these entities that are not yet, with their ancestors, so that no child is ever seen without its parent.
pub(crate) fn spawn(bevy: &mut World, entities: impl IntoIterator<Item = ours::Entity>, site: Site) {
    let (mut pairs, mut waiting) = claim(&mut bevy.resource_mut::<Baked>(), entities);
    let Baked { spawners, mirrors, .. } = bevy.resource::<Baked>();
    let spawners = spawners.clone();
    let mirrors = mirrors.clone();
    let place_alone = Spawner::of::<()>(Vec::new());
    let mut groups = Vec::new();
    // An observer of a component can rely on the `Name`, which no bundle has.
    let usable = spawners.iter().filter(|_| !site.has_names).chain([&place_alone]);
    let mut rest = usable.clone();
    while let Some(spawner) = rest.next().filter(|_| !waiting.is_empty()) {
        let spawned = (spawner.spawn)(bevy, &mut waiting, site.root);
        if !spawned.is_empty() {
            groups.push((spawned, &spawner.members[..]));
            // Their children were waiting for them, and may fit a larger bundle.
            rest = usable.clone();
        }
    }
    let empty = vec![(); waiting.len()];
    pairs.extend(spawn_twins(bevy, waiting, empty));
    place(bevy, &pairs, site.root);
    groups.push((pairs, &[]));

    // Each step goes over the whole block, so that an observer finds an entity's relatives as far along as itself.
    groups.retain(|(pairs, _)| !pairs.is_empty());
    for (pairs, _) in groups.iter() {
        name(bevy, pairs, site);
    }
    for mirror in mirrors.iter() {
        let lacking = groups.iter().filter(|(_, members)| !members.contains(&mirror.makes));
        for (pairs, _) in lacking {
            (mirror.spawn)(bevy, pairs);
        }
    }
}

/// Marks those that are yet to be spawned, and returns them: those that have an empty twin already, and the rest.
fn claim(baked: &mut Baked, entities: impl IntoIterator<Item = ours::Entity>) -> (Vec<Pair>, Vec<ours::Entity>) {
    let mut referred_to = Vec::new();
    let mut fresh = Vec::new();
    // It passes over templates.
    let Ok(parents) = baked.world.read_filtered::<Option<&Parent>, Hidden>() else { return (referred_to, fresh) };
    for entity in entities {
        let mut next = Some(entity);
        while let Some((entity, Ok(parent))) = next.map(|entity| (entity, parents.get(entity))) {
            let slot = baked.twins.slot(entity);
            if std::mem::replace(&mut slot.is_spawned, true) {
                break;
            }
            match slot.entity {
                Some(twin) => referred_to.push((entity, twin)),
                None => fresh.push(entity),
            }
            next = parent.map(|parent| parent.entity);
        }
    }
    (referred_to, fresh)
}

pub(crate) fn name(bevy: &mut World, pairs: &[Pair], site: Site) {
    if site.has_names {
        let world = &bevy.resource::<Baked>().world;
        let names =
            pairs.iter().filter_map(|(entity, twin)| Some((*twin, Name::new(world.path_of(*entity)?)))).collect();
        mirror::insert(bevy, names);
    }
}
