//! Baked Subscene scenes in Bevy.
//!
//! Scenes are mapped into a Subscene world that nothing changes, the [`Baked`] resource, and copied from there into Bevy's. Each
//! Bevy entity is the *twin* of a baked one.

mod baked;
mod bundles;
mod groups;
mod link;
mod live;
mod mirror;
#[cfg(feature = "pbr")]
mod pbr;
mod place;
mod scenes;
mod spawn;
mod templates;

use std::path::PathBuf;
use std::time::Duration;

use bevy_app::{App, Plugin, PreUpdate};
use bevy_ecs::prelude::*;
use subscene_runtime::scene::{Library, LoadError};

pub use baked::Baked;
pub use bundles::BakedBundle;
pub use link::Link;
pub use mirror::{BakedBuffer, RegisterBaked};
pub use scenes::{BakedScene, BakedSceneState};
pub use templates::{BakedTemplate, SpawnTemplate};

/// Loads each [`BakedScene`], in `PreUpdate`.
#[derive(Clone)]
pub struct SubscenePlugin {
    open: std::sync::Arc<dyn Fn() -> Result<Library, LoadError> + Send + Sync>,
    budget: Duration,
    live_link: bool,
}

/// The plugin's system, to order others around.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SubsceneSystems;

impl SubscenePlugin {
    /// For an output folder of `bake`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        Self::opening(move || Library::open(&folder))
    }

    /// For the library that `open` gives: a strict one, say, or one from an archive. It is called off the main thread.
    pub fn opening(open: impl Fn() -> Result<Library, LoadError> + Send + Sync + 'static) -> Self {
        Self { open: std::sync::Arc::new(open), budget: Duration::from_millis(4), live_link: false }
    }

    /// Sets how long a frame may spend on spawning, which is otherwise 4 ms. Some entities are spawned however short it is.
    #[must_use]
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget, ..self }
    }

    /// Follows each new bake, by patching the entities in place.
    #[must_use]
    pub fn live_link(self) -> Self {
        Self { live_link: true, ..self }
    }
}

impl Plugin for SubscenePlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<Baked>().insert_resource(scenes::Scenes::new(self.clone()));
        app.add_systems(PreUpdate, scenes::update.in_set(SubsceneSystems));
        groups::register(app);
        #[cfg(feature = "pbr")]
        pbr::register(app);
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/bevy.md")]
struct Manual;
