//! Saving resources and managed components through serde. They are stored as RON, which names its fields, so that their types can change.

use std::any::TypeId;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use subscene_schema::Component;

use super::registry::{ComponentCodec, Erased, Registry, ResourceCodec, another_type};
use crate::scene::SceneInstance;
use crate::world::World;

fn encode<T: Serialize>(value: Option<&T>) -> Result<String, String> {
    ron::to_string(value.ok_or_else(another_type)?).map_err(|error| error.to_string())
}

fn decode<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    ron::from_str(text).map_err(|error| error.code.to_string())
}

impl World {
    /// Makes saves include the resource `R`, under a name that must never change. The handles in it are kept right.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # let mut world = World::new();
    /// #[derive(Clone, serde::Serialize, serde::Deserialize)]
    /// struct Quest { step: u32, giver: Entity }
    ///
    /// world.save_resource::<Quest>("quest");
    /// ```
    ///
    /// # Panics
    ///
    /// If another type has that name.
    pub fn save_resource<R: Clone + Serialize + DeserializeOwned + Send + Sync + 'static>(&mut self, name: &str) {
        self.save_resource_with::<R, R>(name, R::clone, |world, value| match value {
            Some(value) => drop(world.insert_resource(value)),
            None => drop(world.remove_resource::<R>()),
        });
    }

    /// Like [`save_resource`](Self::save_resource), for a resource that is mostly worked out again. A save has what `capture` returns.
    /// `restore` gets that once the entities are back, or `None` if the world had no `R`.
    pub fn save_resource_with<R, Saved>(
        &mut self,
        name: &str,
        capture: fn(&R) -> Saved,
        restore: fn(&mut World, Option<Saved>),
    ) where
        R: Send + Sync + 'static,
        Saved: Serialize + DeserializeOwned + Send + Sync + 'static,
    {
        let id = TypeId::of::<R>();
        let resources = &mut self.own::<Registry>().resources;
        resources.retain(|codec| codec.id != id);
        assert!(resources.iter().all(|codec| codec.name != name), "two resources would be saved as `{name}`");
        resources.push(ResourceCodec {
            name: name.into(),
            id,
            capture: Arc::new(move |world| Some(Box::new(capture(world.resources.get::<R>()?)))),
            encode: |value| encode(value.downcast_ref::<Saved>()),
            decode: |text| Ok(Box::new(decode::<Saved>(text)?) as Erased),
            put: Arc::new(move |world, value| {
                restore(world, value.and_then(|value| value.downcast().ok()).map(|saved| *saved));
            }),
        });
    }

    /// Makes saves include `T`, a managed or sparse component. Those with a layout are saved without asking.
    pub fn save_component<T: Component + Clone + Serialize + DeserializeOwned>(&mut self) {
        let components = &mut self.own::<Registry>().components;
        components.retain(|codec| codec.name != T::SPEC.name);
        components.push(ComponentCodec {
            name: T::SPEC.name,
            aliases: T::SPEC.aliases,
            encode: |held| encode(held.get::<T>()),
            decode: |text, storage| storage.hold(decode::<T>(text)?).map_err(|error| error.to_string()),
        });
    }
}

/// A resumed instance has the number that it was saved with.
impl Serialize for SceneInstance {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for SceneInstance {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        u64::deserialize(deserializer).map(Self)
    }
}
