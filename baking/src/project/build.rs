//! Baking all of a project's scenes.

use foldhash::HashSet;
use rayon::prelude::*;
use subscene_schema::image::Manifest;

use super::Project;
use super::survey::Survey;
use crate::declare::Catalog;
use crate::diagnostic::Log;
use crate::expand::Scopes;
use crate::publish::Destination;
use crate::read::Sources;
use crate::scene::Pipeline;
use crate::{Diagnostic, Error, Progress, Report, SceneReport, SceneStatus, limits};

impl Project {
    /// Surveys the folder, reads its declarations, and runs `work` on the baking threads.
    pub(crate) fn open<T: Send>(
        &self,
        work: impl FnOnce(Pipeline<'_>, Survey) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(self.jobs.map_or(0, |jobs| jobs.get().min(1024)))
            .stack_size(limits::STACK_BYTES);
        threads.build().map_err(|error| Error::Threads(error.to_string()))?.install(|| {
            let (sources, mut log) = (Sources::new(self.folder()?), Log::default());
            let mut survey = Survey::of(&sources.folder);
            let catalog = Catalog::new(&self.plugins, &sources, &survey.declarations, &mut log)?;
            survey.diagnostics.extend(log.finish(&Scopes::default()).0);
            work(Pipeline { sources: &sources, catalog: &catalog }, survey)
        })
    }

    /// Each once, with its paths as the user would type them.
    pub(crate) fn present(&self, diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let mut seen = HashSet::default();
        let distinct = diagnostics
            .into_iter()
            .filter(|diagnostic| seen.insert((diagnostic.message.clone(), diagnostic.place.clone())));
        distinct.map(|diagnostic| diagnostic.relocate(|path| self.locate(path))).collect()
    }

    pub(super) fn bake_all(&self, destination: &Destination) -> Result<(Report, Manifest), Error> {
        self.open(|pipeline, survey| {
            (self.observer)(Progress::Started(survey.scenes.len()));
            let scenes: Vec<_> = survey.scenes.iter().collect();
            let bake = |&(name, path): &(&String, &crate::read::SourcePath)| {
                pipeline.bake(path, destination).inspect(|_| (self.observer)(Progress::Finished(name)))
            };
            let baked: Vec<_> = scenes.par_iter().with_max_len(1).map(bake).collect();

            let previous =
                if let Destination::Folder(folder) = destination { folder.manifest() } else { Manifest::default() };
            let (mut report, mut manifest, mut diagnostics) =
                (Report::default(), Manifest::default(), survey.diagnostics);
            for ((name, _), baked) in scenes.into_iter().zip(baked) {
                let baked = baked?;
                let status = if baked.output.is_some() { SceneStatus::Baked } else { SceneStatus::Failed };
                let entry = baked.output.or_else(|| previous.scene(name).cloned());
                let entities =
                    entry.iter().flat_map(|entry| &entry.sections).map(|section| u64::from(section.entities)).sum();
                report.scenes.push(SceneReport { name: name.clone(), status, entities });
                manifest.scenes.extend(entry);
                diagnostics.extend(baked.diagnostics);
            }
            if !survey.is_complete {
                manifest
                    .scenes
                    .extend(previous.scenes.into_iter().filter(|scene| !survey.scenes.contains_key(&scene.name)));
                manifest.scenes.sort_by(|a, b| a.name.cmp(&b.name));
            }
            if let Destination::Folder(folder) = destination {
                folder.publish(&manifest)?;
            }
            report.diagnostics = self.present(diagnostics);
            (report.output_bytes, report.deduplicated_bytes) = (manifest.file_bytes(), manifest.blob_bytes().1);
            Ok((report, manifest))
        })
    }
}
