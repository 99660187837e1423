//! What every use of a project starts with: its threads, a survey of its folder, its declarations and its settings.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::Project;
use super::memory::Memory;
use super::survey::Survey;
use crate::diagnostic::code;
use crate::limits;
use crate::log::{Log, Scopes};
use crate::path::SourcePath;
use crate::pipeline::Pipeline;
use crate::plugin::Registry;
use crate::read::{Fingerprints, Sources, Store};
use crate::reader::Environment;
use crate::report::Error;
use crate::settings::Settings;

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
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(self.jobs.map_or(0, |jobs| jobs.get().min(1024)))
            .stack_size(limits::STACK_BYTES)
            .build()
            .map_err(|error| Error::Threads(error.to_string()))?;
        threads.install(|| {
            let mut survey = self.survey(memory)?;
            let changed = self.changed_files(&memory.store, fingerprints)?;
            memory.forget_outdated(&changed, &survey);
            if let Some(name) = &self.only_scene {
                survey.narrow_to(name)?;
            }
            let environment = Environment {
                sources: Sources { folder: self.folder()?, fingerprints, store: &memory.store },
                memos: &memory.memos,
                model_readers: self.plugins.iter().flat_map(|plugin| &plugin.model_readers).collect(),
            };
            let mut registry = Registry::new(&self.plugins)?;
            let mut log = Log::default();
            registry.catalog.finish(&environment.sources, &survey.declarations, &mut log);
            // Before the settings are read, as those change no scene's output.
            survey.declared_from = log.inputs.clone();
            memory.set_declared_from(&survey.declared_from);
            if let Some(path) = &survey.settings_file {
                survey.settings =
                    Settings::read(&environment.sources, path, &survey.files, &self.warning_codes(), &mut log);
            }
            survey.diagnostics.extend(log.finish(&Scopes::default()).0);
            work(Pipeline { environment: &environment, registry: &registry }, survey, memory)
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

    fn changed_files(&self, store: &Store, fingerprints: &Fingerprints) -> Result<BTreeSet<SourcePath>, Error> {
        let sources = Sources { folder: self.folder()?, fingerprints, store };
        let mut changed = BTreeSet::new();
        for (path, input) in store.inputs().iter() {
            if sources.has_changed(path, input) {
                changed.insert(path.clone());
            }
        }
        Ok(changed)
    }

    /// Subscene's own, and the plugins'.
    pub(super) fn warning_codes(&self) -> Vec<&'static str> {
        code::ALL.iter().chain(self.plugins.iter().flat_map(|plugin| &plugin.warnings)).copied().collect()
    }
}
