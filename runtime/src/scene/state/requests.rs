//! What a game asks of the state that scenes keep.

use std::sync::Arc;

use subscene_schema::Entity;

use super::{Loss, Place};
use crate::error::Error;
use crate::scene::instance::State;
use crate::scene::{LoadError, SceneInstance};
use crate::world::World;

impl World {
    /// Makes an instance remember, from now on, what the game does in a section that then unloads.
    ///
    /// ```no_run
    /// # use subscene_runtime::prelude::*;
    /// # let (mut world, library) = (World::new(), Library::open("baked")?);
    /// let valley = world.load(&library, "valley")?;
    /// world.keep_state(valley)?;
    /// let boss = world.find(valley, "Cave/Boss").ok_or("no boss")?;
    /// world.destroy(boss)?;
    /// world.unload_section(valley, 1)?;
    /// world.load_section(valley, 1)?;
    /// assert!(!world.is_alive(boss));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn keep_state(&mut self, scene: SceneInstance) -> Result<(), LoadError> {
        self.scenes().get(scene)?.setting.library.keep_downloads();
        self.scenes_mut().memory.keeping.insert(scene);
        Ok(())
    }

    /// Has `listener` called just before any loaded section unloads, with its instance and number. Its entities are still there, and what
    /// the listener does to them is kept.
    pub fn before_unload(&mut self, listener: impl Fn(&mut World, SceneInstance, u32) + Send + Sync + 'static) {
        self.scenes_mut().listeners.push(Box::new(listener));
    }

    /// The living entities that would go if this section unloaded now.
    pub fn entities_in(&self, scene: SceneInstance, section: u32) -> Vec<Entity> {
        let census = self.census(&mut self.bases());
        let mut entities = self.occupants((scene, section));
        entities.retain(|entity| self.is_alive(*entity) && !census.contains_key(entity));
        let arrivals = census.iter().filter(|(_, residence)| **residence == Some((scene, section)));
        entities.extend(arrivals.map(|(entity, _)| entity));
        entities
    }

    /// Whether an entity that is not alive may come back with a section, its own or one that it has gone to.
    #[doc(hidden)]
    pub fn is_unloaded(&self, entity: Entity) -> bool {
        if entity.is_null() || self.is_alive(entity) {
            return false;
        }
        let scenes = self.scenes();
        match scenes.place_of(entity) {
            Some((origin, _)) => !scenes.is_loaded(origin) || scenes.memory.visiting.contains(&entity),
            // A spawned entity's handle stays reserved while it is parked.
            None => self.storage.is_vacant(entity),
        }
    }

    /// The handle of the object at `path`, whether it is alive, destroyed or unloaded. It opens the files of unloaded sections until it
    /// has found it, so keep the handle rather than ask in every frame.
    pub fn handle_of(&self, scene: SceneInstance, path: &str) -> Result<Option<Entity>, LoadError> {
        let instance = self.scenes().get(scene)?;
        let mut sections: Vec<_> = instance.sections.iter().enumerate().collect();
        sections.sort_by_key(|(_, section)| section.readable().is_none());
        for (position, section) in sections {
            if let Some(index) = instance.open(section)?.find(path) {
                return Ok(instance.ids(position).get(index));
            }
        }
        Ok(None)
    }

    /// Makes an entity, with its children and its group, unload with this section. If that is unloaded, they go at once.
    ///
    /// They come back with it only if the instance [keeps state](Self::keep_state).
    pub fn move_to_section(&mut self, entity: Entity, scene: SceneInstance, section: u32) -> Result<(), LoadError> {
        let instance = self.scenes().get(scene)?;
        let is_unloaded = matches!(instance.sections[instance.position(section)?].state, State::Unloaded);
        self.note_move(entity, Some((scene, section)))?;
        if is_unloaded {
            self.put_away(scene, &[section]);
        }
        Ok(())
    }

    /// Makes an entity, with its children and its group, stay whatever unloads, even its whole instance.
    pub fn move_out_of_scene(&mut self, entity: Entity) -> Result<(), Error> {
        self.note_move(entity, None)
    }

    /// Undoes [`move_to_section`](Self::move_to_section) and [`move_out_of_scene`](Self::move_out_of_scene).
    pub fn move_back(&mut self, entity: Entity) {
        Arc::make_mut(&mut self.scenes_mut().memory.moved).remove(&entity);
    }

    fn note_move(&mut self, entity: Entity, residence: Option<Place>) -> Result<(), Error> {
        if !self.is_alive(entity) {
            return Err(Error::NotAlive(entity));
        }
        Arc::make_mut(&mut self.scenes_mut().memory.moved).insert(entity, residence);
        Ok(())
    }

    /// What streaming could not keep or bring back since the last call, each thing once.
    pub fn take_losses(&mut self) -> Vec<Loss> {
        std::mem::take(&mut self.scenes_mut().losses).into_iter().collect()
    }
}
