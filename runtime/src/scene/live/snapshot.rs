//! What planning an edit needs to know of a world, copied so that another thread can do the planning.

use std::sync::Arc;

use subscene_schema::Entity;
use subscene_schema::image::SectionEntry;

use super::outline::Source;
use crate::image::Contents;
use crate::scene::instance::{Instance, Section, State};
use crate::scene::translate::Setting;
use crate::scene::{Library, SceneInstance};
use crate::storage::{ChunkIds, ComponentInfo};
use crate::world::World;

/// Its size follows the number of sections, and not that of entities.
pub struct Snapshot {
    /// The world's components.
    pub known: Vec<Arc<ComponentInfo>>,
    /// How many of them had a Rust type. One can be given a type at any time, in place.
    typed: usize,
    /// Those that came from one library, in order.
    pub instances: Vec<OldInstance>,
}

pub struct OldInstance {
    pub scene: SceneInstance,
    pub name: String,
    pub setting: Setting,
    pub sections: Vec<OldSection>,
    pub wants_all: bool,
}

pub struct OldSection {
    pub entry: SectionEntry,
    /// `None` unless it is loaded.
    pub contents: Option<Arc<Contents>>,
    pub has_failed: bool,
}

fn count_typed(known: &[Arc<ComponentInfo>]) -> usize {
    known.iter().filter(|info| info.spec().is_some()).count()
}

impl Snapshot {
    pub fn of(world: &World, library: &Library) -> Self {
        let known = world.storage.registry().current();
        let instances = world.scenes().instances_of(library).map(|(scene, instance)| OldInstance::of(scene, instance));
        Self { typed: count_typed(&known), known, instances: instances.collect() }
    }

    /// Whether plans that were made from it for the `edited` instances, which are in order, still fit the world.
    pub fn still_holds(&self, world: &World, library: &Library, edited: &[SceneInstance]) -> bool {
        let known = world.storage.registry().current();
        let has_same_components = known.iter().map(Arc::as_ptr).eq(self.known.iter().map(Arc::as_ptr));
        if !has_same_components || count_typed(&known) != self.typed {
            return false;
        }
        let mut now = world.scenes().instances_of(library);
        for old in &self.instances {
            let Some((_, instance)) = now.next().filter(|(scene, _)| *scene == old.scene) else { return false };
            // A resumed instance has the same number, and other handles.
            if !Arc::ptr_eq(&old.setting.handles, &instance.setting.handles) {
                return false;
            }
            if edited.binary_search(&old.scene).is_ok() && !old.is_loaded_like(instance) {
                return false;
            }
        }
        now.next().is_none()
    }
}

impl OldInstance {
    fn of(scene: SceneInstance, instance: &Instance) -> Self {
        Self {
            scene,
            name: instance.name.clone(),
            setting: instance.setting.clone(),
            sections: instance.sections.iter().map(OldSection::of).collect(),
            wants_all: instance.wants_all,
        }
    }

    fn is_loaded_like(&self, instance: &Instance) -> bool {
        let is_alike = |(old, now): (&OldSection, &Section)| {
            old.contents.is_some() == now.contents().is_some()
                && old.has_failed == matches!(now.state, State::Failed(_))
        };
        self.wants_all == instance.wants_all && self.sections.iter().zip(&instance.sections).all(is_alike)
    }

    pub fn position(&self, number: u32) -> Option<usize> {
        self.sections.binary_search_by_key(&number, |section| section.entry.number).ok()
    }

    pub fn ids(&self, position: usize) -> &ChunkIds {
        &self.setting.handles.0[position].1
    }

    #[inline]
    pub fn handle(&self, source: Source) -> Entity {
        self.ids(source.section as usize).get(source.index).unwrap_or_default()
    }
}

impl OldSection {
    fn of(section: &Section) -> Self {
        let has_failed = matches!(section.state, State::Failed(_));
        Self { entry: section.entry.clone(), contents: section.contents().cloned(), has_failed }
    }
}
