//! What every use of a project starts with: its threads, a survey of its folder, its declarations and its settings.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Project;
use super::cache::code_hash;
use super::memory::Memory;
use super::survey::Survey;
use crate::assets::{AssetCache, Assets, Setup, Shelf};
use crate::diagnostic::{Diagnostic, code};
use crate::limits;
use crate::log::{Log, Scopes};
use crate::path::SourcePath;
use crate::pipeline::Pipeline;
use crate::plugin::{Registry, SettingsSection};
use crate::read::{Fingerprints, Sources, Store};
use crate::reader::{AssetSettings, Environment};
use crate::report::Error;
use crate::settings::{Known, Settings};

/// Some editors save by moving the file away and writing a new one. A session waits this long before it takes a file for deleted.
const TIME_TO_SAVE: Duration = Duration::from_secs(1);
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(10);

impl Project {
    /// Runs `work` on the baking threads, with nothing remembered from any earlier bake.
    pub(super) fn open<T: Send>(
        &self,
        work: impl FnOnce(Pipeline<'_>, Survey) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        let fingerprints = Fingerprints::new(Default::default());
        self.open_with(&mut Memory::default(), &fingerprints, |pipeline, survey, _| work(pipeline, survey))
    }

    pub(super) fn open_with<T: Send>(
        &self,
        memory: &mut Memory,
        fingerprints: &Fingerprints,
        work: impl FnOnce(Pipeline<'_>, Survey, &Memory) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        self.threads(memory)?.install(|| {
            let mut survey = self.survey(memory)?;
            let folder = self.folder()?;
            // A store of their own, as what the settings say decides whether the session's is kept.
            let settings_sources = Sources { folder: &folder, fingerprints, store: &Store::default() };
            let (settings, settings_diagnostics) = self.read_settings(&settings_sources, &mut survey);
            let changed = changed_files(Sources { folder: &folder, fingerprints, store: &memory.store });
            memory.forget_outdated(&changed, &survey);
            if let Some(name) = &self.only_scene {
                survey.narrow_to(name)?;
            }
            let program = || code_hash(&[], fingerprints);
            let assets = Assets::new(Setup {
                cache: memory.assets.get_or_insert_with(|| self.open_asset_cache(None)).clone(),
                is_forced: self.force,
                threads: rayon::current_num_threads(),
                program: &program,
                observer: &*self.observer,
                warning_codes: self.warning_codes(),
            });
            let environment = Environment {
                sources: Sources { folder: &folder, fingerprints, store: &memory.store },
                memos: &memory.memos,
                model_readers: &Vec::from_iter(self.plugins.iter().flat_map(|plugin| &plugin.model_readers)),
                assets: &assets,
                settings: &settings,
            };
            let mut registry = Registry::new(&self.plugins, settings.target)?;
            let mut log = Log::default();
            registry.catalog.finish(&environment.sources, &survey.declarations, &mut log);
            let (diagnostics, declared_from) = log.finish(&Scopes::default());
            memory.set_declared_from(&declared_from);
            survey.declared_from = declared_from;
            survey.diagnostics.extend(diagnostics.into_iter().chain(settings_diagnostics));
            work(Pipeline { environment: &environment, registry: &registry }, survey, memory)
        })
    }

    pub(super) fn threads(&self, memory: &mut Memory) -> Result<Arc<rayon::ThreadPool>, Error> {
        if let Some(threads) = &memory.threads {
            return Ok(threads.clone());
        }
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(self.jobs.map_or(0, |jobs| jobs.get().min(1024)))
            .stack_size(limits::STACK_BYTES)
            .build()
            .map_err(|error| Error::Threads(error.to_string()))?;
        Ok(memory.threads.insert(threads.into()).clone())
    }

    pub(super) fn settings_sections(&self) -> Vec<SettingsSection> {
        self.plugins.iter().flat_map(|plugin| &plugin.settings).copied().collect()
    }

    /// Returns what is wrong with them too.
    fn read_settings<'s>(&self, sources: &'s Sources<'s>, survey: &mut Survey) -> (AssetSettings<'s>, Vec<Diagnostic>) {
        let sections = self.settings_sections();
        let known =
            Known { files: &survey.files, codes: &self.warning_codes(), sections: &sections, target: self.target };
        let mut log = Log::default();
        let settings = Settings::read(sources, survey.settings_file.as_ref(), &known, &mut log);
        survey.settings_digest = settings.digest(&log);
        survey.allowances = settings.allowances;
        let (diagnostics, read) = log.finish(&Scopes::default());
        survey.settings_read = read;
        (settings.assets, diagnostics)
    }

    /// `cache_folder` is that of the bake's other cache, if it has one.
    pub(super) fn open_asset_cache(&self, cache_folder: Option<&Path>) -> Arc<AssetCache> {
        let folder = self.asset_cache.clone().or(cache_folder.map(|folder| folder.join("assets")));
        AssetCache::new(match folder {
            Some(folder) => Some(Shelf::at(&folder)),
            // Nothing is to be kept, but large assets must still wait somewhere other than in memory.
            None => self.files.is_none().then(Shelf::temporary),
        })
    }

    /// Surveys the folder, again and again for a while if a file that the last survey found has gone.
    fn survey(&self, memory: &mut Memory) -> Result<Survey, Error> {
        let started = Instant::now();
        loop {
            let survey = Survey::of(&self.folder()?);
            let is_whole = memory.essential_files.iter().all(|path| survey.files.binary_search(path).is_ok());
            if is_whole || started.elapsed() > TIME_TO_SAVE {
                memory.essential_files = survey.essential_files().cloned().collect();
                return Ok(survey);
            }
            std::thread::sleep(LOOK_AGAIN_AFTER);
        }
    }

    /// Subscene's own, and the plugins'.
    pub(super) fn warning_codes(&self) -> Vec<&'static str> {
        code::ALL.iter().chain(self.plugins.iter().flat_map(|plugin| &plugin.warnings)).copied().collect()
    }
}

/// Those of the files that the store has read.
fn changed_files(sources: Sources<'_>) -> BTreeSet<SourcePath> {
    let mut changed = BTreeSet::new();
    for (path, input) in sources.store.inputs().iter() {
        if sources.has_changed(path, input) {
            changed.insert(path.clone());
        }
    }
    changed
}
