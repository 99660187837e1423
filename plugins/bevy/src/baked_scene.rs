//! [`BakedScene`], by which a game asks for a scene, and the state that it is told.

use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use bevy_transform::prelude::Transform;
use subscene_runtime::scene::LoadError;

use crate::BakedProgress;

/// Asks for a baked scene under this entity. Removing it, or despawning the entity, removes what the scene brought; inserting it
/// again loads afresh.
#[derive(Component, Clone, Debug, PartialEq, Eq)]
#[component(immutable, on_insert = note_insertion)]
#[require(Transform, BakedSceneState, BakedProgress)]
pub struct BakedScene {
    pub(crate) name: String,
    pub(crate) has_names: bool,
    pub(crate) is_streamed: bool,
}

impl BakedScene {
    /// The scene of this name, such as `levels/town`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), has_names: false, is_streamed: false }
    }

    /// Gives each entity its path as a `Name`.
    #[must_use]
    pub fn with_names(self) -> Self {
        Self { has_names: true, ..self }
    }

    /// Loads only section 0, and those that are near a [`StreamAround`](crate::StreamAround). It is `Ready` from when the first of those are all there.
    #[must_use]
    pub fn streamed(self) -> Self {
        Self { is_streamed: true, ..self }
    }
}

/// How far along the [`BakedScene`] beside it is. It is inserted anew at each step, for observers of `Insert`.
#[derive(Component, Clone, Debug, Default)]
#[component(immutable)]
#[non_exhaustive]
pub enum BakedSceneState {
    /// Its files are being read.
    #[default]
    Loading,
    /// Some of its entities are there. One that is referred to exists already, but may have no components yet.
    Spawning,
    /// All of it is there.
    Ready,
    /// None of it is.
    Failed(LoadError),
}

/// The entities that have been given a `BakedScene` since the last frame. Change detection would miss one that an observer gives
/// while the plugin's own system runs.
#[derive(Resource, Default)]
pub(crate) struct Inserted(pub EntityHashSet);

fn note_insertion(mut bevy: DeferredWorld<'_>, context: HookContext) {
    match bevy.get_resource_mut::<Inserted>() {
        Some(mut inserted) => _ = inserted.0.insert(context.entity),
        None => log::warn!("a `BakedScene` is not loaded until the app has a `SubscenePlugin`"),
    }
}
