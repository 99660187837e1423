//! [`Baked`]: the scenes as they were baked, and which Bevy entity is whose twin.

use std::sync::Arc;

use bevy_ecs::prelude::*;
use foldhash::HashMap;
use subscene_runtime as ours;
use subscene_runtime::scene::SceneInstance;

use crate::bundles::Spawner;
use crate::mirror::Mirror;
use crate::templates::{Copies, TemplateRoot};

/// The loaded scenes, as they were baked. Blobs are read through it.
#[derive(Resource, Default)]
pub struct Baked {
    pub(crate) world: ours::World,
    pub(crate) twins: Twins,
    /// By the entity that has the `BakedScene`.
    pub(crate) instances: HashMap<Entity, SceneInstance>,
    pub(crate) mirrors: Arc<Vec<Mirror>>,
    /// The largest bundles first.
    pub(crate) spawners: Arc<Vec<Spawner>>,
    pub(crate) copies: Copies,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Twin {
    /// It exists from when anything first refers to it, and is empty until it is spawned.
    pub entity: Option<Entity>,
    pub is_spawned: bool,
}

/// By the index of a baked entity.
#[derive(Default)]
pub(crate) struct Twins(Vec<Twin>);

impl Twins {
    pub fn get(&self, baked: ours::Entity) -> Twin {
        self.0.get(baked.index() as usize).copied().unwrap_or_default()
    }

    #[inline]
    pub fn slot(&mut self, baked: ours::Entity) -> &mut Twin {
        let index = baked.index() as usize;
        if index >= self.0.len() {
            self.0.resize((index + 1).next_multiple_of(4096), Twin::default());
        }
        &mut self.0[index]
    }
}

impl Baked {
    /// Reads a blob in place. `None` if the reference is null, or its scene and all copies of its templates are gone.
    pub fn blob<T: ours::Blob>(&self, blob: ours::BlobRef<T>) -> Option<T::View<'_>> {
        self.world.blob(blob)
    }

    /// The entity made from the object at `path`, such as `Mill/Sails`, in the [`BakedScene`](crate::BakedScene) of `root`.
    pub fn find(&self, root: Entity, path: &str) -> Option<Entity> {
        self.twin(self.world.find(*self.instances.get(&root)?, path)?)
    }

    pub(crate) fn twin(&self, baked: ours::Entity) -> Option<Entity> {
        self.twins.get(baked).entity
    }

    /// Parts a baked entity from its twin, and returns that.
    pub(crate) fn forget(&mut self, baked: ours::Entity) -> Option<Entity> {
        std::mem::take(self.twins.0.get_mut(baked.index() as usize)?).entity
    }

    /// A baked component, unless it is switched off.
    pub(crate) fn get<T: ours::Component + Clone>(&self, baked: ours::Entity) -> Option<T> {
        self.world.read_filtered::<&T, Hidden>().ok()?.get(baked).ok().cloned()
    }
}

/// Inactive entities have twins too.
pub(crate) type Hidden = ours::query::Include<ours::Disabled>;

/// The twin that a reference leads to, made now if need be. A template's only stands for it.
pub(crate) fn twin_of(bevy: &mut World, baked: ours::Entity) -> Option<Entity> {
    let scenes = bevy.resource::<Baked>();
    if !scenes.world.is_alive(baked) {
        return None;
    }
    if let Some(twin) = scenes.twin(baked) {
        return Some(twin);
    }
    let twin =
        if scenes.world.has::<ours::Prefab>(baked) { bevy.spawn(TemplateRoot(baked)) } else { bevy.spawn_empty() }.id();
    bevy.resource_mut::<Baked>().twins.slot(baked).entity = Some(twin);
    Some(twin)
}

/// Despawns the twins of these entities, last first, which is the order in which Bevy removes children cheaply.
pub(crate) fn despawn_twins(bevy: &mut World, baked: impl IntoIterator<Item = ours::Entity>) {
    let mut scenes = bevy.resource_mut::<Baked>();
    let twins: Vec<_> = baked.into_iter().filter_map(|baked| scenes.forget(baked)).collect();
    for twin in twins.into_iter().rev() {
        let _ = bevy.try_despawn(twin);
    }
}
