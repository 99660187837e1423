//! Loading: prepare every section, which may fail, and only then change the world.

use std::sync::Arc;

use subscene_schema::blob::BlobData;

use super::image::Image;
use super::instance::{Instance, Section};
use super::{Library, LoadError, SceneInstance};
use crate::World;
use crate::storage::{ChunkIds, IndexRange, PreparedArchetype, PrivateMapping};

struct PreparedSection {
    image: Arc<Image>,
    mapping: Option<PrivateMapping>,
    archetypes: Vec<PreparedArchetype>,
    blobs: Vec<Arc<BlobData>>,
}

impl World {
    /// Loads every section of a scene, as a new instance. Its entities are ordinary ones, and its files never change.
    pub fn load(&mut self, library: &Library, name: &str) -> Result<SceneInstance, LoadError> {
        let entries = &library.scene(name)?.sections;
        let span = entries.iter().try_fold(0u32, |span, entry| span.checked_add(entry.index_span));
        let range =
            span.and_then(|span| self.storage.rows.entities.try_take_range(span, true)).ok_or(LoadError::WorldFull)?;
        let sections = entries.iter().scan(0, |offset, entry| {
            let first = range.entity(std::mem::replace(offset, *offset + entry.index_span));
            Some(Section { entry: entry.clone(), range: IndexRange { first, len: entry.index_span }, image: None })
        });
        let mut instance =
            Instance { library: library.clone(), name: name.into(), range, sections: sections.collect() };
        let prepared: Result<Vec<_>, _> =
            instance.sections.iter().map(|section| self.prepare(&instance, section)).collect();
        let prepared = prepared.inspect_err(|_| self.storage.rows.entities.release_range(range))?;
        for (section, prepared) in instance.sections.iter_mut().zip(prepared) {
            self.storage.adopt(prepared.archetypes, prepared.mapping, &ChunkIds::Run(section.range.first))?;
            prepared.blobs.iter().for_each(|blob| self.blobs.hold(blob, 1));
            section.image = Some(prepared.image);
        }
        self.scenes.next += 1;
        self.scenes.instances.insert(SceneInstance(self.scenes.next), instance);
        Ok(SceneInstance(self.scenes.next))
    }

    fn prepare(&mut self, instance: &Instance, section: &Section) -> Result<PreparedSection, LoadError> {
        let (library, entry) = (&instance.library, &section.entry);
        let (image, file) = library.open_image(entry)?;
        let mapping = file
            .as_ref()
            .map(PrivateMapping::new)
            .transpose()
            .map_err(|cause| LoadError::Io { file: library.path(""), cause: cause.into() })?;
        for layout in image.archetypes.iter().flat_map(|archetype| &archetype.layouts) {
            self.register_layout(layout)?;
        }
        let blobs = library.open_blobs(entry, &image)?;
        blobs.iter().try_for_each(|blob| self.blobs.check(blob))?;
        let prepare = |index| {
            PreparedArchetype::new(
                &image,
                index,
                &self.storage.rows.pool,
                mapping.is_some(),
                &|stored| instance.resolve(stored),
                None,
            )
        };
        let archetypes: Result<_, _> = (0..image.archetypes.len()).map(prepare).collect();
        Ok(PreparedSection {
            archetypes: archetypes.map_err(|error| library.damaged(entry, error))?,
            image,
            mapping,
            blobs,
        })
    }
}
