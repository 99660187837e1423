//! The resources and managed components that a game has asked to have saved.

use std::any::{Any, TypeId};
use std::sync::Arc;

use subscene_schema::Component;

use crate::scene::{OwnedBy, SceneInstance};
use crate::storage::{Held, Storage};
use crate::world::World;

pub type Erased = Box<dyn Any + Send + Sync>;
type Capturer = dyn Fn(&World) -> Option<Erased> + Send + Sync;
type Putter = dyn Fn(&mut World, Option<Erased>) + Send + Sync;

#[derive(Clone)]
pub struct ResourceCodec {
    pub name: String,
    pub id: TypeId,
    pub capture: Arc<Capturer>,
    pub encode: fn(&Erased) -> Result<String, String>,
    pub decode: fn(&str) -> Result<Erased, String>,
    /// `None` removes it.
    pub put: Arc<Putter>,
}

#[derive(Clone)]
pub struct ComponentCodec {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub encode: fn(&Held) -> Result<String, String>,
    pub decode: fn(&str, &mut Storage) -> Result<Held, String>,
}

#[derive(Clone)]
pub struct Registry {
    pub resources: Vec<ResourceCodec>,
    pub components: Vec<ComponentCodec>,
    /// The resources that are left out on purpose.
    pub transient: Vec<TypeId>,
}

impl Default for Registry {
    fn default() -> Self {
        let owned_by = ComponentCodec {
            name: OwnedBy::SPEC.name,
            aliases: &[],
            encode: |held| held.get::<OwnedBy>().map(|owner| owner.0.0.to_string()).ok_or_else(another_type),
            decode: |text, storage| {
                let number = text.parse::<u64>().map_err(|error| error.to_string())?;
                storage.hold(OwnedBy(SceneInstance(number))).map_err(|error| error.to_string())
            },
        };
        Self { resources: Vec::new(), components: vec![owned_by], transient: Vec::new() }
    }
}

pub fn another_type() -> String {
    "another type has its name".into()
}

impl Registry {
    pub fn of(world: &World) -> Self {
        world.resources.get().cloned().unwrap_or_default()
    }

    pub fn component(&self, name: &str) -> Option<&ComponentCodec> {
        let by_name = self.components.iter().find(|codec| codec.name == name);
        by_name.or_else(|| self.components.iter().find(|codec| codec.aliases.contains(&name)))
    }
}

impl World {
    /// Says that the resource `R` is not meant to be saved, so that a [`Capture`](super::Capture) does not list it as left out.
    pub fn never_save_resource<R: 'static>(&mut self) {
        self.own::<Registry>().transient.push(TypeId::of::<R>());
    }
}
