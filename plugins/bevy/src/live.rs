//! Doing to the twins what live link has done to the baked entities.

use bevy_ecs::prelude::*;
use subscene_runtime::scene::{Changes, SceneInstance};

use crate::baked::{Baked, despawn_twins};
use crate::spawn::{Site, name, spawn};

pub(crate) fn follow(bevy: &mut World, changes: &Changes, site_of: impl Fn(SceneInstance) -> Option<Site>) {
    let site = |bevy: &World, entity| bevy.resource::<Baked>().world.scene_of(entity).and_then(&site_of);
    for entity in &changes.added {
        site(bevy, *entity).into_iter().for_each(|site| spawn(bevy, [*entity], site));
    }
    let mirrors = bevy.resource::<Baked>().mirrors.clone();
    for edits in changes.edited.chunk_by(|a, b| a.entity() == b.entity()) {
        let (entity, baked) = (edits[0].entity(), bevy.resource_mut::<Baked>().into_inner());
        let twin = *baked.twins.slot(entity);
        let twin = twin.entity.filter(|own| twin.is_spawned && bevy.get_entity(*own).is_ok());
        let (Some(twin), Some(site @ Site { root: Some(root), .. })) = (twin, site(bevy, entity)) else { continue };
        crate::place::edit(bevy, (entity, twin), root, edits);
        name(bevy, &[(entity, twin)], site);
        for edit in edits {
            let concerned = mirrors.iter().filter(|mirror| mirror.names.contains(&edit.component()));
            concerned.for_each(|mirror| (mirror.edit)(bevy, (entity, twin), edit));
        }
    }
    // Last, so that a child which has moved to another parent does not go with its old one.
    despawn_twins(bevy, changes.removed.iter().copied());
}
