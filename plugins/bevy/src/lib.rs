//! Baked Subscene scenes in Bevy.
//!
//! Scenes are mapped into a Subscene world that nothing changes, the [`Baked`] resource, and copied from there into Bevy's. Each
//! Bevy entity is the *twin* of a baked one.

#[cfg(feature = "animation")]
mod animation;
#[cfg(feature = "assets")]
mod asset_source;
#[cfg(feature = "avian")]
mod avian;
mod baked;
mod baked_scene;
mod bundles;
mod convert;
mod groups;
#[allow(unsafe_code)]
mod kit;
mod link;
mod live;
mod mirror;
mod one_step;
mod opener;
#[cfg(feature = "pbr")]
mod pbr;
mod place;
mod progress;
#[cfg(feature = "reflect")]
mod reflect;
mod request;
mod retire;
#[cfg(feature = "pbr")]
mod running;
mod scenes;
mod spawn;
mod streaming;
mod templates;
mod warnings;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bevy_app::{App, Plugin, PreUpdate};
use bevy_ecs::prelude::*;
use subscene_runtime::scene::{Library, LoadError};

#[cfg(feature = "animation")]
pub use animation::{BakedClips, ClipEvent};
pub use baked::Baked;
pub use baked_scene::{BakedScene, BakedSceneState};
pub use bundles::BakedBundle;
pub use convert::{Convert, ConvertBaked, Converter};
pub use link::Link;
pub use mirror::{BakedBuffer, RegisterBaked};
use opener::Origin;
#[cfg(feature = "pbr")]
pub use pbr::skeleton::BakedSkeleton;
pub use progress::BakedProgress;
#[cfg(feature = "reflect")]
pub use reflect::ExportTypes;
#[cfg(feature = "pbr")]
pub use running::{RunningWorld, RunningWorldPlugin, Shows};
pub use streaming::{BakedSection, StreamAround};
pub use templates::{BakedTemplate, SpawnTemplate};

/// Loads each [`BakedScene`], in `PreUpdate`.
#[derive(Clone)]
pub struct SubscenePlugin {
    origin: Origin,
    budget: Duration,
    live_link: bool,
}

/// The plugin's systems, to order others around.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SubsceneSystems;

impl SubscenePlugin {
    /// For an output folder of `bake`, or a `*.pack`, by its asset path. Edits are followed whenever the `AssetServer` watches for changes.
    #[cfg(feature = "assets")]
    pub fn from_assets(path: impl Into<String>) -> Self {
        Self::from_asset_layers([path])
    }

    /// The same for a game with patches, DLC or mods, from the lowest.
    #[cfg(feature = "assets")]
    pub fn from_asset_layers(paths: impl IntoIterator<Item: Into<String>>) -> Self {
        Self::of(Origin::Assets(asset_source::AssetSource::new(paths.into_iter().map(Into::into))))
    }

    /// For an output folder or a pack, by its path from the working directory.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        Self::opening(move || Library::open(&folder))
    }

    /// For the library that `open` gives: a strict one, say, or one from an archive. It is called off the main thread.
    pub fn opening(open: impl Fn() -> Result<Library, LoadError> + Send + Sync + 'static) -> Self {
        Self::of(Origin::Call(Arc::new(open)))
    }

    fn of(origin: Origin) -> Self {
        Self { origin, budget: Duration::from_millis(4), live_link: false }
    }

    /// Sets how long a frame may spend on spawning and on streaming out, which is otherwise 4 ms. Some is done however short it is.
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
        app.init_resource::<Baked>()
            .init_resource::<baked_scene::Inserted>()
            .insert_resource(scenes::Scenes::new(self));
        app.world_mut().resource_mut::<Baked>().follows_edits = self.live_link;
        app.add_systems(PreUpdate, scenes::update.in_set(SubsceneSystems));
        groups::register(app);
        #[cfg(feature = "reflect")]
        reflect::register(app);
        #[cfg(feature = "pbr")]
        pbr::register(app);
        #[cfg(feature = "avian")]
        avian::register(app);
        #[cfg(feature = "assets")]
        asset_source::connect(app);
    }

    /// In case the `AssetPlugin` was added later than this one.
    #[cfg(feature = "assets")]
    fn finish(&self, app: &mut App) {
        asset_source::connect(app);
    }
}
