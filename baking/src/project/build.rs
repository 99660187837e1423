//! Baking a project's scenes: those that the cache does not vouch for, and first those that a game has open.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use subscene_schema::image::{Hash, Manifest};

use super::Project;
use super::cache::{Cache, code_hash};
use super::memory::Memory;
use super::outcome::{self, Outcome, Outcomes};
use super::survey::Survey;
use crate::diagnostic::{Diagnostic, Place, code};
use crate::incremental;
use crate::path::SourcePath;
use crate::pipeline::{Baked, Pipeline};
use crate::publish::{Destination, OutputFolder, note_origins, open_scenes};
use crate::read::{Fingerprints, Inputs, SceneFile};
use crate::report::{Error, Progress, Report};
use crate::write::Output;

/// Tells, from any thread, whether more urgent work has come up.
pub type Interruption<'a> = &'a (dyn Fn() -> bool + Sync);

pub struct Built {
    pub report: Report,
    /// If not, the report lacks the scenes that were put off.
    pub is_finished: bool,
}

/// One bake into an output folder.
struct Build<'a> {
    project: &'a Project,
    pipeline: Pipeline<'a>,
    survey: &'a Survey,
    memory: &'a Memory,
    folder: &'a OutputFolder,
    published: &'a Manifest,
    cache: &'a Cache,
    /// Why every scene must be baked, if every one must.
    all_stale: Option<&'static str>,
    /// No build is interrupted before it has baked something, so even a stream of interruptions lets all be done in the end.
    has_baked: AtomicBool,
}

impl Build<'_> {
    /// Bakes and publishes the scenes.
    fn run(&self, open: &[String], is_interrupted: Interruption<'_>) -> Result<(Outcomes, Manifest), Error> {
        (self.project.observer)(Progress::Started(self.survey.scenes.len()));
        let (urgent, rest): (Vec<_>, Vec<_>) = self.survey.scenes.iter().partition(|(name, _)| open.contains(name));
        let mut outcomes =
            self.project.each_scene(self.survey, &urgent, |name, path| self.scene(name, path, &|| false))?;
        if !rest.is_empty() {
            self.folder.publish_early(outcomes.values().filter_map(|outcome| outcome.record.entry.as_ref()))?;
        }
        // Only a game that waits is a reason to put work off. The cache can tell later that a scene's own files have changed,
        // but not that it was left out when all were stale.
        let may_put_off = !urgent.is_empty() && self.all_stale.is_none();
        let is_put_off = || may_put_off && self.has_baked.load(Ordering::Relaxed) && is_interrupted();
        outcomes.extend(self.project.each_scene(self.survey, &rest, |name, path| self.scene(name, path, &is_put_off))?);
        let manifest = outcome::manifest(self.survey, &outcomes, self.published);
        self.folder.publish(&manifest)?;
        Ok((outcomes, manifest))
    }

    /// `None` if it is stale, and was put off.
    fn scene(&self, name: &str, path: &SourcePath, is_put_off: Interruption<'_>) -> Result<Option<Outcome>, Error> {
        let sources = &self.pipeline.environment.sources;
        let file = SceneFile::new(path);
        let record = self.cache.scenes.get(name);
        let published = self.published.scene(name);
        let is_intact = record.is_some_and(|record| record.is_intact(self.folder, sources.fingerprints, published));
        let reason = match (self.all_stale, record) {
            (Some(reason), _) => reason.into(),
            (None, None) => "it is new".into(),
            (None, Some(record)) => match record.staleness(sources, &file) {
                Some(reason) => reason,
                None if !is_intact => "its output is missing or has been changed".into(),
                None => return Ok(Some(Outcome { record: record.clone(), work: self.memory.unreported(name) })),
            },
        };
        if is_put_off() {
            return Ok(None);
        }
        let destination = Destination::Folder(self.folder, sources.fingerprints);
        let intact = record.filter(|_| is_intact).and_then(|record| record.entry.as_ref());
        let output = Output { name, destination: &destination, assets: self.pipeline.asset_cache(), intact };
        let baked = self.memory.with_scene(name, |kept| incremental::bake(self.pipeline, file, kept, output))?;
        output.assets.check()?;
        self.has_baked.store(true, Ordering::Relaxed);
        Ok(Some(Outcome::baked(baked, reason)))
    }

    fn updated_cache(&self, code: Option<Hash>, mut outcomes: Outcomes) -> Cache {
        let fingerprints = self.pipeline.environment.sources.fingerprints;
        let mut updated = Cache {
            code,
            declarations: self.survey.declared_from.clone(),
            settings: self.survey.settings_digest,
            ..Cache::default()
        };
        for name in self.survey.scenes.keys().filter(|name| !self.survey.ambiguous.contains(*name)) {
            let record = match outcomes.remove(name) {
                Some(Outcome { mut record, work: Some(_) }) => {
                    record.note_files(self.folder, fingerprints);
                    Some(record)
                }
                Some(Outcome { record, work: None }) => Some(record),
                None => self.cache.scenes.get(name).cloned(),
            };
            updated.scenes.extend(record.map(|record| (name.clone(), record)));
        }
        updated.fingerprints = fingerprints.current().clone();
        updated
    }
}

impl Project {
    /// Bakes everything, with no output folder and no cache.
    pub(super) fn bake_into(&self, destination: &Destination<'_>) -> Result<(Report, Manifest), Error> {
        again_after_a_loss(|| self.try_to_bake_into(destination))
    }

    fn try_to_bake_into(&self, destination: &Destination<'_>) -> Result<(Report, Manifest), Error> {
        self.open(|pipeline, survey| {
            (self.observer)(Progress::Started(survey.scenes.len()));
            let outcomes = self.each_scene(&survey, &Vec::from_iter(&survey.scenes), |name, path| {
                let output = Output { name, destination, assets: pipeline.asset_cache(), intact: None };
                let baked = incremental::bake(pipeline, SceneFile::new(path), None, output)?;
                output.assets.check()?;
                Ok(Some(Outcome::baked(baked, "there is no cache".into())))
            })?;
            let manifest = outcome::manifest(&survey, &outcomes, &Manifest::default());
            let mut report = self.report(&survey, &outcomes, &manifest);
            self.finish_assets(pipeline, &survey, &mut report);
            Ok((report, manifest))
        })
    }

    /// `None` if no cache is kept.
    pub(super) fn cache_folder(&self, out: &Path) -> Option<PathBuf> {
        self.only_scene.is_none().then(|| self.cache.clone().unwrap_or_else(|| out.join(super::cache::USUAL_FOLDER)))
    }

    pub(super) fn build_with(
        &self,
        out: &Path,
        memory: &mut Memory,
        is_interrupted: Interruption<'_>,
    ) -> Result<Built, Error> {
        again_after_a_loss(|| self.try_to_build(out, memory, is_interrupted))
    }

    fn try_to_build(&self, out: &Path, memory: &mut Memory, is_interrupted: Interruption<'_>) -> Result<Built, Error> {
        // A mistyped scenes folder should leave no output folder behind.
        self.folder()?;
        if let Some(file) = &self.depfile {
            self.check_depfile(file, out)?;
        }
        let folder = OutputFolder::lock(out, || (self.observer)(Progress::Waiting))?;
        let folder = if memory.is_session() { folder.flushing_late() } else { folder };
        let cache_folder = self.cache_folder(out);
        let cache = cache_folder.as_deref().filter(|_| !self.force).map(Cache::load).unwrap_or_default();
        let fingerprints = Fingerprints::new(cache.fingerprints.clone());
        memory.assets.get_or_insert_with(|| self.open_asset_cache(cache_folder.as_deref()));
        // A single bake publishes all of its scenes or, if it is killed, none.
        memory.open_scenes = if memory.is_session() { open_scenes(out) } else { Vec::new() };
        self.open_with(memory, &fingerprints, |pipeline, survey, memory| {
            self.refuse_to_lose_scenes(&survey, &folder, out)?;
            let nothing = Manifest::default();
            let code = cache_folder.as_ref().and_then(|_| code_hash(&self.plugins, &fingerprints));
            let build = Build {
                project: self,
                pipeline,
                survey: &survey,
                memory,
                folder: &folder,
                published: folder.published().unwrap_or(&nothing),
                cache: &cache,
                all_stale: self.why_all_is_stale(&cache, code, &survey),
                has_baked: AtomicBool::new(false),
            };
            let (outcomes, manifest) = build.run(&memory.open_scenes, is_interrupted)?;
            let is_finished = outcomes.len() == survey.scenes.len();
            memory.set_unreported((!is_finished).then_some(&outcomes));
            let mut report = self.report(&survey, &outcomes, &manifest);
            self.finish_assets(pipeline, &survey, &mut report);
            note_origins(out, pipeline.asset_cache().origins(), &manifest);

            let updated = build.updated_cache(code, outcomes);
            if let Some(cache_folder) = cache_folder.filter(|_| updated != cache) {
                let warning = save_cache(&updated, &cache_folder).err();
                report
                    .diagnostics
                    .extend(warning.filter(|warning| !self.allows(warning, &survey)).map(|warning| *warning));
            }
            if let Some(file) = self.depfile.as_ref().filter(|_| is_finished) {
                self.write_depfile(file, out, &survey, &mut report)?;
            }
            Ok(Built { report, is_finished })
        })
    }

    fn finish_assets(&self, pipeline: Pipeline<'_>, survey: &Survey, report: &mut Report) {
        let assets = pipeline.environment.assets;
        report.assets_processed = assets.processed();
        report.assets_reused = assets.reused();
        if let Some(failure) = assets.setup.cache.finish(self.asset_cache_bytes) {
            let message = format!(
                "cannot save to the asset cache, so this bake took more memory and the next will be slow: {failure}"
            );
            let warning = Diagnostic::warning(code::CACHE_NOT_SAVED, message, Place::whole_file(""));
            report.diagnostics.extend((!self.allows(&warning, survey)).then_some(warning));
        }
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
        } else if cache.settings != survey.settings_digest {
            Some("the target or the settings for assets changed")
        } else {
            None
        }
    }

    fn each_scene(
        &self,
        survey: &Survey,
        scenes: &[(&String, &SourcePath)],
        bake: impl Fn(&str, &SourcePath) -> Result<Option<Outcome>, Error> + Sync,
    ) -> Result<Outcomes, Error> {
        let outcomes = scenes.par_iter().with_max_len(1).map(|&(name, path)| {
            let outcome = if survey.ambiguous.contains(name) {
                Some(Outcome::baked(Baked::failed(Vec::new(), Inputs::default()), "two files have its name".into()))
            } else {
                bake(name, path)?
            };
            if outcome.is_some() {
                (self.observer)(Progress::Finished(name));
            }
            Ok(outcome.map(|outcome| (name.clone(), outcome)))
        });
        // In order first, so that which error wins does not depend on the threads.
        outcomes.collect::<Vec<_>>().into_iter().filter_map(Result::transpose).collect()
    }
}

fn save_cache(cache: &Cache, folder: &Path) -> Result<(), Box<Diagnostic>> {
    cache.save(folder).map_err(|cause| {
        let message = format!("cannot save the cache, so the next bake will be slow: {cause}");
        Diagnostic::warning(code::CACHE_NOT_SAVED, message, Place::whole_file(&folder.to_string_lossy())).into()
    })
}

/// A try that finds files of the asset cache to be damaged deletes them, and the next makes them again.
fn again_after_a_loss<T>(mut bake: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
    const MOST_TRIES: usize = 4;
    for _ in 1..MOST_TRIES {
        match bake() {
            Err(Error::AssetLost { .. }) => {}
            outcome => return outcome,
        }
    }
    bake()
}
