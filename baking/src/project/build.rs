//! Baking a project's scenes: those that the cache does not vouch for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use rayon::prelude::*;
use subscene_schema::image::Manifest;

use super::Project;
use super::cache::{Cache, Record, code_hash};
use super::session::Memory;
use super::survey::Survey;
use crate::declare::Catalog;
use crate::diagnostic::Log;
use crate::expand::Scopes;
use crate::publish::{Destination, OutputFolder};
use crate::read::{Fingerprints, Input, Inputs, SceneFile, SourcePath, Sources};
use crate::scene::Pipeline;
use crate::{Diagnostic, Error, Level, Place, Progress, Report, SceneReport, SceneStatus, limits};

/// By name: each scene's record, and why it was baked, if it was.
type Outcomes = BTreeMap<String, (Record, Option<String>)>;

impl Project {
    /// Surveys the folder, reads its declarations, and runs `work` on the baking threads.
    pub(crate) fn open<T: Send>(
        &self,
        work: impl FnOnce(Pipeline<'_>, Survey) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        self.open_with(&mut Memory::default(), &Fingerprints::new(Default::default()), |pipeline, survey, _| {
            work(pipeline, survey)
        })
    }

    fn open_with<T: Send>(
        &self,
        memory: &mut Memory,
        fingerprints: &Fingerprints,
        work: impl FnOnce(Pipeline<'_>, Survey, &Memory) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(self.jobs.map_or(0, |jobs| jobs.get().min(1024)))
            .stack_size(limits::STACK_BYTES);
        threads.build().map_err(|error| Error::Threads(error.to_string()))?.install(|| {
            let sources =
                Sources { folder: self.folder()?, fingerprints, store: &memory.store, plugins: &self.plugins };
            let mut survey = Survey::of(&sources.folder);
            let has_changed = sources.first_change(&memory.store.inputs(), None).is_some();
            drop(sources);
            if has_changed || memory.declarations != survey.declarations {
                memory.forget_shared();
                memory.declarations.clone_from(&survey.declarations);
            }
            if let Some(name) = &self.only_scene {
                survey = Survey {
                    scenes: [(name.clone(), survey.scene(name)?.clone())].into(),
                    declarations: survey.declarations,
                    ..Survey::default()
                };
            }
            let (sources, mut log) = (
                Sources { folder: self.folder()?, fingerprints, store: &memory.store, plugins: &self.plugins },
                Log::default(),
            );
            let catalog = Catalog::new(&self.plugins, &sources, &survey.declarations, &mut log)?;
            let diagnostics;
            (diagnostics, survey.declared_from) = log.finish(&Scopes::default());
            survey.diagnostics.extend(diagnostics);
            work(Pipeline { sources: &sources, catalog: &catalog }, survey, memory)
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

    /// Bakes everything, with no output folder and no cache.
    pub(super) fn bake_into(&self, destination: &Destination<'_>) -> Result<(Report, Manifest), Error> {
        self.open(|pipeline, survey| {
            let bake = |_: &str, path: &SourcePath| {
                Ok((
                    Record::new(pipeline.bake(SceneFile::new(path), &mut None, destination)?),
                    Some("there is no cache".into()),
                ))
            };
            Ok(self.conclude(&survey, &self.each_scene(&survey, bake)?, Manifest::default()))
        })
    }

    pub(super) fn build_with(&self, out: &Path, memory: &mut Memory) -> Result<Report, Error> {
        // A mistyped scenes folder should leave no output folder behind.
        self.folder()?;
        let folder = OutputFolder::lock(out, || (self.observer)(Progress::Waiting))?;
        let folder = if memory.is_session() { folder.flushing_late() } else { folder };
        let cache_folder = self.only_scene.is_none().then(|| self.cache.clone().unwrap_or_else(|| out.join(".cache")));
        let cache = cache_folder.as_deref().filter(|_| !self.force).map(Cache::load).unwrap_or_default();
        let fingerprints = Fingerprints::new(cache.fingerprints.clone());
        self.open_with(memory, &fingerprints, |pipeline, survey, memory| {
            let code = cache_folder.as_ref().and_then(|_| code_hash(&self.plugins, &fingerprints));
            let all_stale = [
                (self.force, "it was forced"),
                (cache.code.is_none(), "there is no cache"),
                (cache.code != code, "the baking code changed"),
                (cache.declarations != survey.declared_from, "the declarations changed"),
            ];
            let all_stale = all_stale.into_iter().find_map(|(holds, reason)| holds.then_some(reason));
            let published = folder.manifest();
            let mut outcomes = self.each_scene(&survey, |name, path| {
                let file = SceneFile::new(path);
                let reason = match (all_stale, cache.scenes.get(name)) {
                    (None, Some(record)) => {
                        match record.staleness(pipeline.sources, &file, &folder, published.scene(name)) {
                            None => return Ok((record.clone(), None)),
                            Some(reason) => reason,
                        }
                    }
                    (reason, _) => reason.unwrap_or("it is new").into(),
                };
                let baked = memory
                    .with_scene(path, |kept| pipeline.bake(file, kept, &Destination::Folder(&folder, &fingerprints)))?;
                Ok((Record::new(baked), Some(reason)))
            })?;
            let (mut report, manifest) = self.conclude(&survey, &outcomes, published);
            folder.publish(&manifest)?;

            outcomes
                .values_mut()
                .filter(|(_, reason)| reason.is_some())
                .for_each(|(record, _)| record.note_files(&folder, &fingerprints));
            let scenes = outcomes.into_iter().map(|(name, (record, _))| (name, record)).collect();
            let updated = Cache {
                code,
                declarations: survey.declared_from,
                scenes,
                fingerprints: fingerprints.current().clone(),
            };
            if let Some(cache_folder) = cache_folder.filter(|_| updated != cache)
                && let Err(cause) = updated.save(&cache_folder)
            {
                let message = format!("cannot save the cache, so the next bake will be slow: {cause}");
                report.diagnostics.push(Diagnostic::new(
                    Level::Warning,
                    message,
                    Place::whole_file(&cache_folder.to_string_lossy()),
                ));
            }
            Ok(report)
        })
    }

    fn each_scene(
        &self,
        survey: &Survey,
        bake: impl Fn(&str, &SourcePath) -> Result<(Record, Option<String>), Error> + Sync,
    ) -> Result<Outcomes, Error> {
        (self.observer)(Progress::Started(survey.scenes.len()));
        let one = |(name, path): (&String, &SourcePath)| {
            bake(name, path)
                .map(|outcome| (name.clone(), outcome))
                .inspect(|_| (self.observer)(Progress::Finished(name)))
        };
        // In order first, so that which error wins does not depend on the threads.
        Vec::from_iter(&survey.scenes)
            .into_par_iter()
            .with_max_len(1)
            .map(one)
            .collect::<Vec<_>>()
            .into_iter()
            .collect()
    }

    fn conclude(&self, survey: &Survey, outcomes: &Outcomes, previous: Manifest) -> (Report, Manifest) {
        let (mut report, mut manifest, mut diagnostics) =
            (Report::default(), Manifest::default(), survey.diagnostics.clone());
        for (name, (record, reason)) in outcomes {
            let status = match (&record.entry, reason) {
                (None, _) => SceneStatus::Failed,
                (_, Some(_)) => SceneStatus::Baked,
                (_, None) => SceneStatus::Fresh,
            };
            let entry = record.entry.as_ref().or(previous.scene(name));
            let entities =
                entry.iter().flat_map(|entry| &entry.sections).map(|section| u64::from(section.entities)).sum();
            report.scenes.push(SceneReport { name: name.clone(), status, reason: reason.clone(), entities });
            manifest.scenes.extend(entry.cloned());
            diagnostics.extend_from_slice(&record.diagnostics);
        }
        if !survey.is_complete {
            manifest
                .scenes
                .extend(previous.scenes.into_iter().filter(|scene| !survey.scenes.contains_key(&scene.name)));
            manifest.scenes.sort_by(|a, b| a.name.cmp(&b.name));
        }
        report.diagnostics = self.present(diagnostics);
        report.inputs =
            self.input_paths(outcomes.values().map(|(record, _)| &record.inputs).chain([&survey.declared_from]));
        (report.output_bytes, report.deduplicated_bytes) = (manifest.file_bytes(), manifest.blob_bytes().1);
        (report, manifest)
    }

    fn input_paths<'i>(&self, all: impl Iterator<Item = &'i Inputs>) -> Vec<PathBuf> {
        let locate = |(path, input): (&SourcePath, Input)| {
            let full = self.root.join(path.as_str());
            full.ancestors().find(|ancestor| input != Input::Missing || ancestor.exists()).map(Path::to_owned)
        };
        all.flat_map(Inputs::iter).filter_map(locate).collect::<BTreeSet<_>>().into_iter().collect()
    }
}
