//! All of loading a section that can be done without the world, and so on any thread.

use std::sync::Arc;

use subscene_schema::blob::BlobData;
use subscene_schema::image::SectionEntry;

use super::LoadError;
use super::translate::{Part, Setting, Translator};
use crate::blobs::Succession;
use crate::error::Error;
use crate::image::Contents;
use crate::storage::{ComponentInfo, Pace, Pool, PreparedSection};

pub struct Job {
    pub setting: Setting,
    pub entry: SectionEntry,
    pub pool: Arc<Pool>,
    /// The world's components.
    pub known: Vec<Arc<ComponentInfo>>,
}

pub struct Prepared {
    pub contents: Arc<Contents>,
    /// The archetypes that the world can take as they are.
    pub chunks: PreparedSection,
    /// For each archetype with an old layout, its entities, by index.
    pub converted: Vec<Vec<(u32, Vec<Part>)>>,
    pub conversions: Vec<Error>,
    pub successions: Vec<Succession>,
    pub blobs: Vec<Arc<BlobData>>,
}

impl Job {
    pub fn run(&self) -> Result<Prepared, LoadError> {
        self.run_at(Pace::Blocking)
    }

    fn run_at(&self, pace: Pace) -> Result<Prepared, LoadError> {
        let (prepared, translator) = self.prepare_entities(pace)?;
        let blobs = self.setting.library.open_blobs(&self.entry, prepared.chunks.image())?;
        translator.convert_blobs(&blobs)?;
        Ok(Prepared { blobs, ..prepared })
    }

    pub fn run_without_blobs(&self) -> Result<Prepared, LoadError> {
        self.prepare_entities(Pace::Blocking).map(|(prepared, _)| prepared)
    }

    fn prepare_entities(&self, pace: Pace) -> Result<(Prepared, Translator), LoadError> {
        let Self { setting, entry, pool, known } = self;
        let mut chunks = PreparedSection::new(setting.library.open_image(entry)?, pool, pace);
        let contents = setting.library.open_links(entry, chunks.image().clone())?;
        let translator = Translator::new(setting, entry, contents.clone(), known, false)?;
        let resolve = setting.handles.resolver(&contents);
        let mut converted = Vec::new();
        for (index, plan) in translator.archetypes.iter().enumerate() {
            if plan.columns.iter().any(|column| column.is_rewritten) {
                let entities = contents.image.rows(index).map(|row| Ok((row.index(), translator.parts(&row)?)));
                converted.push(entities.collect::<Result<_, LoadError>>()?);
                continue;
            }
            let place =
                plan.placer.as_ref().map(|placer| move |layout: &_, values: &mut _| placer.apply(layout, values));
            chunks = chunks
                .with_archetype(index, &resolve, place.as_ref().map(|place| place as _))
                .map_err(|error| translator.damaged(error))?;
        }
        let conversions = translator.conversions().cloned().collect();
        let successions = translator.successions().collect();
        let contents = contents.clone();
        Ok((Prepared { contents, chunks, converted, conversions, successions, blobs: Vec::new() }, translator))
    }

    /// The same as [`run`](Self::run), and does the reading and copying that the game's thread would otherwise wait for.
    pub fn run_ahead(&self) -> Result<Prepared, LoadError> {
        self.run_at(Pace::Background).inspect(|prepared| prepared.chunks.fault_in())
    }
}
