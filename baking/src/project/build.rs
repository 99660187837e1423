//! Baking a project's scenes: those that the cache does not vouch for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use subscene_schema::image::{Hash, Manifest};

use super::Project;
use super::cache::{Cache, Record, code_hash};
use super::session::Memory;
use super::survey::Survey;
use crate::diagnostic::{Diagnostic, Place, code};
use crate::path::SourcePath;
use crate::pipeline::Pipeline;
use crate::publish::{Destination, OutputFolder};
use crate::read::{Fingerprints, Input, Inputs, SceneFile};
use crate::report::{Error, Progress, Report, SceneReport, SceneStatus};

/// What became of one scene.
struct Outcome {
    record: Record,
    /// Why it was baked; `None` if it was fresh.
    reason: Option<String>,
}

/// By the scene's name.
type Outcomes = BTreeMap<String, Outcome>;

/// One bake into an output folder.
struct Build<'a> {
    pipeline: Pipeline<'a>,
    memory: &'a Memory,
    folder: &'a OutputFolder,
    published: &'a Manifest,
    cache: &'a Cache,
    /// Why every scene must be baked, if every one must.
    all_stale: Option<&'static str>,
}

impl Build<'_> {
    fn scene(&self, name: &str, path: &SourcePath) -> Result<Outcome, Error> {
        let sources = &self.pipeline.environment.sources;
        let file = SceneFile::new(path);
        let reason = match (self.all_stale, self.cache.scenes.get(name)) {
            (Some(reason), _) => reason.into(),
            (None, None) => "it is new".into(),
            (None, Some(record)) => match record.staleness(sources, &file, self.folder, self.published.scene(name)) {
                Some(reason) => reason,
                None => return Ok(Outcome { record: record.clone(), reason: None }),
            },
        };
        let destination = Destination::Folder(self.folder, sources.fingerprints);
        let baked = self.memory.with_scene(path, |kept| self.pipeline.bake(file, kept, &destination))?;
        Ok(Outcome { record: Record::new(baked), reason: Some(reason) })
    }
}

impl Project {
    /// Bakes everything, with no output folder and no cache.
    pub(super) fn bake_into(&self, destination: &Destination<'_>) -> Result<(Report, Manifest), Error> {
        self.open(|pipeline, survey| {
            let outcomes = self.each_scene(&survey, |_, path| {
                let baked = pipeline.bake(SceneFile::new(path), &mut None, destination)?;
                Ok(Outcome { record: Record::new(baked), reason: Some("there is no cache".into()) })
            })?;
            Ok(self.conclude(&survey, &outcomes, &Manifest::default()))
        })
    }

    pub(super) fn build_with(&self, out: &Path, memory: &mut Memory) -> Result<Report, Error> {
        // A mistyped scenes folder should leave no output folder behind.
        self.folder()?;
        if let Some(file) = &self.depfile {
            self.check_depfile(file, out)?;
        }
        let folder = OutputFolder::lock(out, || (self.observer)(Progress::Waiting))?;
        let folder = if memory.is_session() { folder.flushing_late() } else { folder };
        let cache_folder = self.only_scene.is_none().then(|| self.cache.clone().unwrap_or_else(|| out.join(".cache")));
        let cache = cache_folder.as_deref().filter(|_| !self.force).map(Cache::load).unwrap_or_default();
        let fingerprints = Fingerprints::new(cache.fingerprints.clone());
        self.open_with(memory, &fingerprints, |pipeline, survey, memory| {
            self.refuse_to_lose_scenes(&survey, &folder, out)?;
            let nothing = Manifest::default();
            let published = folder.published().unwrap_or(&nothing);
            let code = cache_folder.as_ref().and_then(|_| code_hash(&self.plugins, &fingerprints));
            let all_stale = self.why_all_is_stale(&cache, code, &survey);
            let build = Build { pipeline, memory, folder: &folder, published, cache: &cache, all_stale };
            let outcomes = self.each_scene(&survey, |name, path| build.scene(name, path))?;
            let (mut report, manifest) = self.conclude(&survey, &outcomes, published);
            folder.publish(&manifest)?;

            let mut updated = Cache { code, declarations: survey.declared_from.clone(), ..Cache::default() };
            for (name, Outcome { mut record, reason }) in outcomes {
                if reason.is_some() {
                    record.note_files(&folder, &fingerprints);
                }
                if !survey.ambiguous.contains(&name) {
                    updated.scenes.insert(name, record);
                }
            }
            updated.fingerprints = fingerprints.current().clone();
            if let Some(cache_folder) = cache_folder.filter(|_| updated != cache)
                && let Err(cause) = updated.save(&cache_folder)
            {
                let message = format!("cannot save the cache, so the next bake will be slow: {cause}");
                let place = Place::whole_file(&cache_folder.to_string_lossy());
                let warning = Diagnostic::warning(code::CACHE_NOT_SAVED, message, place);
                report.diagnostics.extend((!self.allows(&warning, &survey)).then_some(warning));
            }
            if let Some(file) = &self.depfile {
                self.write_depfile(file, out, &survey, &mut report)?;
            }
            Ok(report)
        })
    }

    /// Stops a bake that would unpublish scenes where nobody is likely to have meant that.
    fn refuse_to_lose_scenes(&self, survey: &Survey, folder: &OutputFolder, out: &Path) -> Result<(), Error> {
        // A bake of the whole of a folder with scenes makes a new manifest, and so mends a damaged one.
        if self.force || (survey.is_complete && !survey.scenes.is_empty()) {
            return Ok(());
        }
        let published = folder.published()?.scenes.len();
        if survey.is_complete && published > 0 {
            return Err(Error::NoScenes { folder: self.root.clone(), out: out.into(), published });
        }
        Ok(())
    }

    fn why_all_is_stale(&self, cache: &Cache, code: Option<Hash>, survey: &Survey) -> Option<&'static str> {
        if self.force {
            Some("it was forced")
        } else if cache.code.is_none() {
            Some("there is no cache")
        } else if cache.code != code {
            Some("the baking code changed")
        } else if cache.declarations != survey.declared_from {
            Some("the declarations changed")
        } else {
            None
        }
    }

    fn each_scene(
        &self,
        survey: &Survey,
        bake: impl Fn(&str, &SourcePath) -> Result<Outcome, Error> + Sync,
    ) -> Result<Outcomes, Error> {
        (self.observer)(Progress::Started(survey.scenes.len()));
        let scenes = Vec::from_iter(&survey.scenes).into_par_iter().with_max_len(1);
        let outcomes = scenes.map(|(name, path)| {
            let outcome = match survey.ambiguous.contains(name) {
                true => Outcome { record: Record::default(), reason: Some("two files have its name".into()) },
                false => bake(name, path)?,
            };
            (self.observer)(Progress::Finished(name));
            Ok((name.clone(), outcome))
        });
        // In order first, so that which error wins does not depend on the threads.
        outcomes.collect::<Vec<_>>().into_iter().collect()
    }

    fn conclude(&self, survey: &Survey, outcomes: &Outcomes, previous: &Manifest) -> (Report, Manifest) {
        let mut report = Report { denies_warnings: self.denies_warnings, ..Report::default() };
        let mut manifest = Manifest::default();
        for (name, Outcome { record, reason }) in outcomes {
            let status = match (&record.entry, reason) {
                (None, _) => SceneStatus::Failed,
                (_, Some(_)) => SceneStatus::Baked,
                (_, None) => SceneStatus::Fresh,
            };
            // A scene that fails keeps its last good output.
            let entry = record.entry.as_ref().or(previous.scene(name));
            let sections = entry.iter().flat_map(|entry| &entry.sections);
            let entities = sections.map(|section| u64::from(section.entities)).sum();
            report.scenes.push(SceneReport { name: name.clone(), status, reason: reason.clone(), entities });
            manifest.scenes.extend(entry.cloned());
        }
        if !survey.is_complete {
            let unseen = previous.scenes.iter().filter(|scene| !survey.scenes.contains_key(&scene.name));
            manifest.scenes.extend(unseen.cloned());
            manifest.scenes.sort_by(|a, b| a.name.cmp(&b.name));
        }
        let records = outcomes.values().map(|outcome| &outcome.record);
        report.diagnostics = self.present(survey, records.clone().map(|record| &record.diagnostics[..]));
        report.inputs = self.input_paths(records.map(|record| &record.inputs), survey);
        report.output_bytes = manifest.file_bytes();
        report.deduplicated_bytes = manifest.blob_bytes().1;
        (report, manifest)
    }

    fn input_paths<'i>(&self, scenes: impl Iterator<Item = &'i Inputs>, survey: &'i Survey) -> Vec<PathBuf> {
        let folder = self.folder().ok();
        let mut paths: BTreeSet<PathBuf> =
            survey.settings_file.iter().map(|path| self.root.join(path.as_str())).collect();
        for (path, input) in scenes.chain([&survey.declared_from]).flat_map(Inputs::iter) {
            // A build system will not forgive an accent that is encoded otherwise than on the disk.
            let real = folder
                .as_ref()
                .filter(|_| !path.as_str().is_ascii())
                .and_then(|folder| folder.true_spelling(path).ok());
            let full = self.root.join(real.as_ref().unwrap_or(path).as_str());
            // A file that appears changes the time of the nearest folder that is there.
            paths.extend(
                full.ancestors().find(|ancestor| input != Input::Missing || ancestor.exists()).map(Path::to_owned),
            );
        }
        paths.into_iter().collect()
    }
}
