//! Giving baked entities their twins, a block at a time.

use bevy_ecs::prelude::*;
use subscene_runtime as ours;
use subscene_runtime::transform::Parent;

use crate::baked::Baked;
use crate::mirror::{self, Pair};

/// Where a scene's entities go.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    /// The entity that has the `BakedScene`. A template's copy has none.
    pub root: Option<Entity>,
    pub has_names: bool,
}

/// Spawns those of these entities that are not yet, with their ancestors, so that no child is ever seen without its parent.
pub(crate) fn spawn(bevy: &mut World, entities: impl IntoIterator<Item = ours::Entity>, site: Site) {
    let (baked, mut pairs, mut fresh) = (bevy.resource_mut::<Baked>().into_inner(), Vec::new(), Vec::new());
    for entity in entities {
        let mut next = Some(entity);
        while let Some(entity) =
            next.filter(|entity| baked.world.is_alive(*entity) && !baked.world.has::<ours::Prefab>(*entity))
        {
            let slot = baked.slot(entity);
            if std::mem::replace(&mut slot.is_spawned, true) {
                break;
            }
            match slot.entity {
                Some(twin) => pairs.push((entity, twin)),
                None => fresh.push(entity),
            }
            next = baked.world.get::<Parent>(entity).ok().map(|parent| parent.entity);
        }
    }
    let twins: Vec<_> = bevy.spawn_batch(std::iter::repeat_n((), fresh.len())).collect();
    let baked = bevy.resource_mut::<Baked>().into_inner();
    pairs.extend(fresh.into_iter().zip(twins).inspect(|(entity, twin)| baked.slot(*entity).entity = Some(*twin)));
    let mirrors = baked.mirrors.clone();

    crate::place::place(bevy, &pairs, site.root);
    name(bevy, &pairs, site);
    mirrors.iter().for_each(|mirror| (mirror.spawn)(bevy, &pairs));
}

pub(crate) fn name(bevy: &mut World, pairs: &[Pair], site: Site) {
    if site.has_names {
        let world = &bevy.resource::<Baked>().world;
        let names =
            pairs.iter().filter_map(|(entity, twin)| Some((*twin, Name::new(world.path_of(*entity)?)))).collect();
        mirror::insert(bevy, names);
    }
}
