//! Doing to the twins what live link has done to the baked entities.

use bevy_ecs::prelude::*;
use subscene_runtime as ours;
use subscene_runtime::scene::Changes;
use subscene_runtime::transform::Parent;
use subscene_runtime::{Component as _, LinkedEntityGroup};

use crate::baked::Baked;
use crate::retire::{Leaver, retire};
use crate::spawn::{Site, name, spawn};

pub(crate) fn follow(bevy: &mut World, changes: &Changes, site: impl Fn(&World, ours::Entity) -> Option<Site>) {
    leave_out_orphans(bevy, changes);
    for entity in &changes.added {
        if let Some(site) = site(bevy, *entity) {
            spawn(bevy, [*entity], site);
        }
    }
    let mirrors = bevy.resource::<Baked>().mirrors.clone();
    // Those that are now in a section which has been read, but not spawned.
    let mut moved_out = Vec::new();
    for edits in changes.edited.chunk_by(|a, b| a.entity() == b.entity()) {
        let entity = edits[0].entity();
        let baked = bevy.resource_mut::<Baked>().into_inner();
        let twin = *baked.twins.slot(entity);
        let twin = twin.entity.filter(|own| twin.is_spawned && bevy.get_entity(*own).is_ok());
        let Some(twin) = twin else { continue };
        let Some(site @ Site { root: Some(root), .. }) = site(bevy, entity) else {
            if bevy.resource::<Baked>().world.scene_of(entity).is_some() {
                moved_out.push(entity);
            }
            continue;
        };
        crate::place::edit(bevy, (entity, twin), root, edits);
        name(bevy, &[(entity, twin)], site);
        crate::mirror::keeping_what_is_written(bevy, (entity, twin), |bevy| {
            for edit in edits {
                for mirror in mirrors.iter().filter(|mirror| mirror.names.contains(&edit.component())) {
                    (mirror.edit)(bevy, (entity, twin), edit);
                }
            }
        });
        #[cfg(feature = "reflect")]
        for edit in edits {
            crate::reflect::edit(bevy, (entity, twin), edit);
        }
    }

    // Last, so that a child which has moved to another parent does not go with its old one.
    let mut baked = bevy.resource_mut::<Baked>();
    let mut gone = Vec::new();
    for &entity in &changes.removed {
        // One that has moved to a section which is not loaded keeps its handle.
        match baked.world.scene_of(entity) {
            Some(_) => moved_out.push(entity),
            None => gone.extend(baked.forget(entity).map(Leaver::Doomed)),
        }
    }
    gone.extend(retire(bevy, moved_out));
    for leaver in gone.into_iter().rev() {
        leaver.go(bevy);
    }
}

/// Whether the game has despawned an entity's twin.
fn is_despawned(bevy: &World, entity: ours::Entity) -> bool {
    let twin = bevy.resource::<Baked>().twins.get(entity);
    twin.is_spawned && twin.entity.is_none_or(|own| bevy.get_entity(own).is_err())
}

/// A new child or member of something that the game has despawned would have gone with it, so it is never spawned.
fn leave_out_orphans(bevy: &mut World, changes: &Changes) {
    let world = &bevy.resource::<Baked>().world;
    let mut orphans = Vec::new();
    for edit in changes.edited.iter().filter(|edit| edit.component() == LinkedEntityGroup::SPEC.name) {
        if is_despawned(bevy, edit.entity()) {
            orphans.extend(world.group_of(edit.entity()).unwrap_or_default());
        }
    }
    let parent_of = |entity: &ours::Entity| world.get::<Parent>(*entity).ok().map(|parent| parent.entity);
    for &entity in &changes.added {
        // The limit only matters for a damaged image, whose parents could form a circle.
        let mut ancestors = std::iter::successors(parent_of(&entity), parent_of).take(world.len());
        if ancestors.any(|ancestor| is_despawned(bevy, ancestor)) {
            orphans.push(entity);
        }
    }
    let mut baked = bevy.resource_mut::<Baked>();
    for orphan in orphans {
        baked.twins.slot(orphan).is_spawned = true;
    }
}
