//! Spawning templates.
//!
//! A template is first instantiated in the baked world, which redirects its references and keeps its blobs for as long as the copy
//! lasts, and that copy is then given twins.

use std::sync::{Arc, Mutex, PoisonError};

use bevy_ecs::prelude::*;
use subscene_runtime as ours;
use subscene_runtime::PrefabId;

use crate::Link;
use crate::baked::Baked;
use crate::retire::despawn_twins;
use crate::spawn::{Site, spawn};

/// A baked prefab. Make one from a [`Link`] or an `Entity` that was written `Prefab("file")`, or from a `PrefabId`.
#[derive(Clone, Copy, Debug)]
pub struct BakedTemplate(Known);

#[derive(Clone, Copy, Debug)]
enum Known {
    ByLink(Link),
    ById(PrefabId),
}

impl From<Link> for BakedTemplate {
    fn from(link: Link) -> Self {
        Self(Known::ByLink(link))
    }
}

impl From<Entity> for BakedTemplate {
    fn from(entity: Entity) -> Self {
        Link::from(entity).into()
    }
}

impl From<PrefabId> for BakedTemplate {
    fn from(id: PrefabId) -> Self {
        Self(Known::ById(id))
    }
}

/// On the entity that a [`Link`] to a template leads to.
#[derive(Component)]
pub(crate) struct TemplateRoot(pub ours::Entity);

/// The baked roots of the copies whose twins are gone.
#[derive(Clone, Default)]
pub(crate) struct Copies(Arc<Mutex<Vec<ours::Entity>>>);

/// On a copy's root, to tell of its end.
#[derive(Component)]
struct CopyOf(ours::Entity, Copies);

impl Drop for CopyOf {
    fn drop(&mut self) {
        self.1.0.lock().unwrap_or_else(PoisonError::into_inner).push(self.0);
    }
}

/// Spawns templates.
pub trait SpawnTemplate {
    /// Spawns a copy of a template of any loaded scene, and returns its root, on which further commands can replace what was
    /// baked. Despawning the root despawns all of it. If there is no such template, that is logged, and the root is left empty.
    fn spawn_template(&mut self, template: impl Into<BakedTemplate>) -> EntityCommands<'_>;
}

impl SpawnTemplate for Commands<'_, '_> {
    fn spawn_template(&mut self, template: impl Into<BakedTemplate>) -> EntityCommands<'_> {
        let template = template.into();
        let root = self.spawn_empty().id();
        self.queue(move |bevy: &mut World| {
            if let Err(cause) = copy(bevy, template, root) {
                log::error!("cannot spawn {template:?}: {cause}");
            }
        });
        self.entity(root)
    }
}

fn members(world: &ours::World, root: ours::Entity) -> Vec<ours::Entity> {
    world.group_of(root).unwrap_or_else(|_| vec![root])
}

fn copy(bevy: &mut World, BakedTemplate(known): BakedTemplate, twin: Entity) -> Result<(), BevyError> {
    let world = &bevy.get_resource::<Baked>().ok_or("the app has no `SubscenePlugin`")?.world;
    let template = match known {
        Known::ByLink(link) => link.get().and_then(|entity| bevy.get::<TemplateRoot>(entity)).map(|root| root.0),
        Known::ById(id) => world.template(id),
    };
    let mut baked = bevy.resource_mut::<Baked>();
    let root = baked.world.instantiate(
        template.ok_or("no loaded scene has this template; a field must name it as `Prefab(\"file\")`")?,
    )?;
    baked.twins.slot(root).entity = Some(twin);
    let all = members(&baked.world, root);
    let end = CopyOf(root, baked.copies.clone());
    bevy.get_entity_mut(twin)?.insert(end);
    spawn(bevy, all.iter().copied(), Site::default());
    #[cfg(feature = "pbr")]
    crate::pbr::cameras::choose_in_copy(bevy, &all);
    #[cfg(feature = "avian")]
    crate::avian::start_with_root(bevy, (root, twin), &all);
    Ok(())
}

/// Drops the baked side of the copies that have been despawned.
pub(crate) fn sweep(bevy: &mut World) {
    let gone = std::mem::take(&mut *bevy.resource::<Baked>().copies.0.lock().unwrap_or_else(PoisonError::into_inner));
    for root in gone {
        let all = members(&bevy.resource::<Baked>().world, root);
        // The root may only have been cleared of its components.
        bevy.resource_mut::<Baked>().forget(root);
        despawn_twins(bevy, all);
        _ = bevy.resource_mut::<Baked>().world.destroy(root);
    }
}
