//! Finding loaded entities by path, and paths by entity.

use std::collections::BTreeMap;

use subscene_schema::{Entity, PrefabId};

use super::SceneInstance;
use super::instance::{Instance, Section};
use crate::components::{CopiedFrom, InstanceOf};
use crate::error::Error;
use crate::world::World;

impl World {
    /// The living entity at `path` in a scene instance, such as `Mill/Sails` or `prefabs/soldier.prefab.ron/Gun`.
    ///
    /// ```no_run
    /// # use subscene_runtime::prelude::*;
    /// # let (mut world, library) = (World::new(), Library::open("baked")?);
    /// let town = world.load(&library, "town")?;
    /// let sails = world.find(town, "Mill/Sails").ok_or("the mill has no sails")?;
    /// world.get_mut::<LocalTransform>(sails)?.rotate_y(0.1);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn find(&self, scene: SceneInstance, path: &str) -> Option<Entity> {
        let instance = self.scenes().instances.get(&scene)?;
        let in_section =
            |(position, section): (usize, &Section)| instance.ids(position).get(section.readable()?.find(path)?);
        instance.sections.iter().enumerate().find_map(in_section).filter(|entity| self.is_alive(*entity))
    }

    /// The living entity at `path` below a loaded entity, or below the root of a template's copy.
    pub fn find_below(&self, entity: Entity, path: &str) -> Option<Entity> {
        let Ok(&InstanceOf { template }) = self.get(entity) else { return self.find_below_loaded(entity, path) };
        let original = self.find_below_loaded(template, path)?;
        let is_its_copy = |member: &Entity| {
            self.get(*member) == Ok(&CopiedFrom { original })
                || self.get(*member) == Ok(&InstanceOf { template: original })
        };
        self.group_of(entity).ok()?.into_iter().find(is_its_copy)
    }

    fn find_below_loaded(&self, entity: Entity, path: &str) -> Option<Entity> {
        self.find(self.scene_of(entity)?, &format!("{}/{path}", self.path_of(entity)?))
    }

    /// An entity's path and its components' values, a line each.
    pub fn describe(&self, entity: Entity) -> Result<String, Error> {
        let path = self.path_of(entity).map(|path| format!(" {path:?}")).unwrap_or_default();
        let lines: String = self.components(entity)?.map(|component| format!("\n  {component:?}")).collect();
        Ok(format!("{entity}{path}{lines}"))
    }

    /// The path of the object that an entity was baked from. Spawned and instantiated entities have none.
    pub fn path_of(&self, entity: Entity) -> Option<String> {
        let (_, section, index) = self.scenes().origin(entity)?;
        section.readable()?.path_of(index)
    }

    /// The scene instance that brought an entity.
    pub fn scene_of(&self, entity: Entity) -> Option<SceneInstance> {
        self.scenes().origin(entity).map(|(scene, ..)| scene)
    }

    /// Every handle that a scene instance has set aside, section by section. Those of unloaded sections and destroyed entities are
    /// not alive, and nor are some that are only padding. It does not borrow the world.
    pub fn handles_of(&self, scene: SceneInstance) -> impl Iterator<Item = Entity> + Send + Sync + use<> {
        let sections = self.scenes().get(scene).map(|instance| instance.setting.handles.0.clone()).unwrap_or_default();
        sections.into_iter().flat_map(|(_, ids)| (0..ids.span()).filter_map(move |index| ids.get(index)))
    }

    /// The same for one section.
    pub fn handles_of_section(
        &self,
        scene: SceneInstance,
        number: u32,
    ) -> impl Iterator<Item = Entity> + Send + Sync + use<> {
        let ids = self.scenes().get(scene).and_then(|instance| Ok(instance.ids(instance.position(number)?).clone()));
        ids.ok().into_iter().flat_map(|ids| (0..ids.span()).filter_map(move |index| ids.get(index)))
    }

    /// The number of the section that brought an entity.
    pub fn section_of(&self, entity: Entity) -> Option<u32> {
        self.scenes().origin(entity).map(|(_, section, _)| section.entry.number)
    }

    /// A key that sorts a scene's entities by section, and then in the order in which their objects are written. Output of format 1
    /// does not keep that order, and gives another. Spawned and instantiated entities have no key.
    pub fn order_of(&self, entity: Entity) -> Option<u64> {
        let (_, section, index) = self.scenes().origin(entity)?;
        Some(u64::from(section.entry.number) << 32 | u64::from(section.readable()?.order_of(index)?))
    }

    /// The root of any loaded copy of a template, ready to [`instantiate`](Self::instantiate). For one by path,
    /// give `PrefabId::of(path)`, or use [`find`](Self::find).
    ///
    /// ```no_run
    /// # use subscene_runtime::prelude::*;
    /// # let (mut world, library) = (World::new(), Library::open("baked")?);
    /// world.load(&library, "town")?;
    /// let orc = world.template(PrefabId::of("units/orc.prefab.ron")).ok_or("no scene has brought it")?;
    /// world.instantiate(orc)?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn template(&self, id: PrefabId) -> Option<Entity> {
        let in_instance = |instance: &Instance| {
            let section = instance.sections.first()?;
            instance.ids(0).get(section.contents()?.image.template(id)?).filter(|root| self.is_alive(*root))
        };
        self.scenes().instances.values().find_map(in_instance)
    }

    /// The path and the root of each loaded template, in order of path.
    pub fn templates(&self) -> Vec<(&str, Entity)> {
        let mut all = BTreeMap::new();
        for instance in self.scenes().instances.values() {
            let Some(contents) = instance.sections.first().and_then(Section::contents) else { continue };
            for (path, root) in &contents.image.templates {
                if let Some(root) = instance.ids(0).get(*root).filter(|root| self.is_alive(*root)) {
                    all.entry(path.as_str()).or_insert(root);
                }
            }
        }
        all.into_iter().collect()
    }
}
