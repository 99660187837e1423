//! All of loading a section that can be done without the world, and so on any thread.

use std::sync::Arc;

use subscene_schema::blob::BlobData;
use subscene_schema::image::SectionEntry;

use super::LoadError;
use super::image::Image;
use super::translate::{Part, Setting, Translator};
use crate::Error;
use crate::storage::{ComponentInfo, Pool, PreparedArchetype, PrivateMapping};

pub struct Job {
    pub setting: Setting,
    pub entry: SectionEntry,
    pub pool: Arc<Pool>,
    /// The world's components.
    pub known: Vec<Arc<ComponentInfo>>,
}

pub struct Prepared {
    pub image: Arc<Image>,
    pub mapping: Option<Arc<PrivateMapping>>,
    pub archetypes: Vec<PreparedArchetype>,
    /// For each archetype with an old layout, its entities, by index.
    pub converted: Vec<Vec<(u32, Vec<Part>)>>,
    pub conversions: Vec<Error>,
    pub blobs: Vec<Arc<BlobData>>,
}

impl Job {
    pub fn run(&self) -> Result<Prepared, LoadError> {
        let Self { setting, entry, pool, known } = self;
        let (image, file) = setting.library.open_image(entry)?;
        let mapping = file.as_ref().map(PrivateMapping::new).transpose();
        let mapping = mapping
            .map_err(|cause| LoadError::Io { file: setting.library.path(""), cause: cause.into() })?
            .map(Arc::new);
        let (translator, blobs) =
            (Translator::new(setting, entry, image.clone(), known, false)?, setting.library.open_blobs(entry, &image)?);
        let (mut archetypes, mut converted) = (Vec::new(), Vec::new());
        for (index, plan) in translator.archetypes.iter().enumerate() {
            if plan.columns.iter().any(|column| column.conversion.is_some()) {
                converted.push(
                    image
                        .rows(index)
                        .map(|row| Ok((row.index(), translator.parts(&row)?)))
                        .collect::<Result<_, LoadError>>()?,
                );
                continue;
            }
            let place = plan.placer.map(|placer| move |layout: &_, values: &mut _| placer.apply(layout, values));
            let resolve = |stored| setting.handles.resolve(stored);
            let prepared = PreparedArchetype::new(
                &image,
                index,
                pool,
                mapping.is_some(),
                &resolve,
                place.as_ref().map(|place| place as _),
            );
            archetypes.push(prepared.map_err(|error| translator.damaged(error))?);
        }
        Ok(Prepared {
            conversions: translator.conversions().cloned().collect(),
            image,
            mapping,
            archetypes,
            converted,
            blobs,
        })
    }

    /// The same, and reads from the disk all that the game's thread would otherwise wait for.
    pub fn run_ahead(&self) -> Result<Prepared, LoadError> {
        self.run().inspect(|prepared| {
            prepared
                .mapping
                .iter()
                .for_each(|mapping| prepared.archetypes.iter().for_each(|archetype| archetype.fault_in(mapping)));
        })
    }
}
