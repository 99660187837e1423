//! The scenes that a world has loaded, and how their images' indices become its handles.

use std::collections::BTreeMap;
use std::sync::Arc;

use subscene_schema::Entity;
use subscene_schema::image::SectionEntry;

use super::Library;
use super::image::Image;
use crate::storage::IndexRange;

/// One copy of a scene in one world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SceneInstance(pub(super) u64);

#[derive(Default)]
pub struct Scenes {
    pub(super) instances: BTreeMap<SceneInstance, Instance>,
    pub(super) next: u64,
}

pub(super) struct Instance {
    pub library: Library,
    pub name: String,
    /// Reserved for all its sections, loaded or not.
    pub range: IndexRange,
    /// In order of number.
    pub sections: Vec<Section>,
}

pub(super) struct Section {
    pub entry: SectionEntry,
    pub range: IndexRange,
    pub image: Option<Arc<Image>>,
}

impl Instance {
    /// The handle for a reference as an image stores it: an index, and a section's number plus one.
    pub fn resolve(&self, stored: Entity) -> Option<Entity> {
        let Some(number) = stored.version().checked_sub(1) else { return Some(Entity::NULL) };
        let section =
            &self.sections[self.sections.binary_search_by_key(&number, |section| section.entry.number).ok()?];
        (stored.index() < section.range.len).then(|| section.range.entity(stored.index()))
    }
}
