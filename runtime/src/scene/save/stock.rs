//! [`Stock`]: all the layouts and blobs that a library has, wherever they are.

use std::sync::Arc;

use foldhash::HashMap;
use subscene_schema::Layout;
use subscene_schema::blob::BlobData;
use subscene_schema::image::pack::FileId;
use subscene_schema::image::{SceneEntry, SectionEntry};

use crate::image::Contents;
use crate::scene::{Library, LoadError};

/// Making one opens every image, so it is only for what the loaded sections cannot answer.
pub struct Stock<'l> {
    library: &'l Library,
    pub sections: Vec<(&'l SectionEntry, Arc<Contents>)>,
    /// By its name, where each scene's start.
    first_sections: HashMap<&'l str, usize>,
    /// By id, a position in `sections` and one among that image's blobs.
    blobs: HashMap<u64, (usize, usize)>,
}

impl<'l> Stock<'l> {
    pub fn of(library: &'l Library) -> Result<Self, LoadError> {
        let mut stock =
            Self { library, sections: Vec::new(), first_sections: HashMap::default(), blobs: HashMap::default() };
        let scenes = &library.manifest().scenes;
        let images = scenes.iter().flat_map(|scene| &scene.sections).map(|entry| FileId::image(&entry.image));
        library.stack().expect(images.chain(scenes.iter().filter_map(|scene| Some(scene.links_file()?.0))))?;
        for scene in scenes {
            stock.first_sections.insert(&scene.name, stock.sections.len());
            for entry in &scene.sections {
                stock.add(entry)?;
            }
        }
        Ok(stock)
    }

    fn add(&mut self, entry: &'l SectionEntry) -> Result<(), LoadError> {
        let contents = self.library.open_contents(entry)?;
        for (position, (record, _)) in contents.image.blobs.iter().enumerate() {
            self.blobs.insert(BlobData::id_of(&record.hash), (self.sections.len(), position));
        }
        self.sections.push((entry, contents));
        Ok(())
    }

    /// The sections of one of the library's scenes.
    pub fn contents_of(&self, scene: &SceneEntry) -> Vec<Arc<Contents>> {
        let own = &self.sections[self.first_sections[scene.name.as_str()]..][..scene.sections.len()];
        own.iter().map(|(_, contents)| contents.clone()).collect()
    }

    pub fn layouts(&self) -> impl Iterator<Item = &Arc<Layout>> {
        let archetypes = self.sections.iter().flat_map(|(_, contents)| contents.image.archetypes());
        archetypes.flat_map(|archetype| &archetype.layouts)
    }

    /// The ids of the named assets, in order.
    pub fn assets(&self) -> Vec<u64> {
        let is_asset =
            |&(section, position): &(usize, usize)| self.sections[section].1.image.blobs[position].1.is_asset_entry();
        let mut ids: Vec<_> = self.blobs.iter().filter(|(_, place)| is_asset(place)).map(|(id, _)| *id).collect();
        ids.sort_unstable();
        ids
    }

    pub fn blob(&self, id: u64) -> Result<Option<BlobData>, LoadError> {
        let Some(&(section, position)) = self.blobs.get(&id) else { return Ok(None) };
        let (entry, contents) = &self.sections[section];
        let (record, ty) = &contents.image.blobs[position];
        let mut blobs = vec![Arc::new(self.library.open_blob(entry, &contents.image, record, ty)?)];
        self.library.replace_assets(&mut blobs)?;
        Ok(Some(BlobData::clone(&blobs[0])))
    }
}
