//! [`Workspace`]: a project that is being edited, with unsaved texts over its files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use subscene_schema::image::Hash;

use super::Project;
use super::memory::Memory;
use super::survey::Survey;
use crate::diagnostic::{Diagnostic, Level};
use crate::incremental;
use crate::path::{FileKind, SourcePath};
use crate::pipeline::Pipeline;
use crate::plugin::SettingsSection;
use crate::publish::Destination;
use crate::read::{Fingerprints, Folder, Inputs, Overlaid, Overlay, SceneFile, Table};
use crate::report::Error;
use crate::syntax::Document;
use crate::values::quoted;
use crate::write::Output;

/// The scene that a prefab is tried in, if no real one uses it. No file of that name is ever looked at.
const STAND_IN: &str = ".prefab.subscene.ron";

/// How hard to look for faults.
#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    /// Only at what has been edited, even if that has errors. It may miss what the whole scene would show.
    FirstLook,
    /// As `bake check` does.
    Full,
}

/// A project that an editor or a command is working on. It keeps its work between calls, and looks at the disk again in each.
pub struct Workspace {
    project: Project,
    memory: Memory,
    fingerprints: Table,
    /// By the scene's file.
    checked: BTreeMap<SourcePath, Checked>,
    /// The declarations and the settings that those were checked with.
    checked_with: (Inputs, Hash),
}

#[derive(Clone, Default)]
struct Checked {
    diagnostics: Vec<Diagnostic>,
    /// Those of its last full check.
    inputs: Inputs,
    is_full: bool,
}

impl Workspace {
    /// It reads nothing yet.
    pub fn new(project: Project) -> Self {
        Self {
            project,
            memory: Memory::for_session(),
            fingerprints: Table::default(),
            checked: BTreeMap::new(),
            checked_with: Default::default(),
        }
    }

    /// Has `text` stand in for a file, or with `None`, goes back to the disk. It has no byte order mark, and its lines end with `\n`.
    pub fn set_unsaved(&mut self, file: &SourcePath, text: Option<Arc<String>>) {
        match text {
            Some(text) => self.project.overlay.0.insert(file.clone(), Overlaid::text(text)),
            None => self.project.overlay.0.remove(file),
        };
        // That spares hashing a scene at each keystroke, only to learn that it has changed.
        if let Some(checked) = self.checked.get_mut(file) {
            checked.is_full = false;
        }
    }

    /// A file's text, in that same form.
    pub fn text(&self, file: &SourcePath) -> Result<Arc<String>, Error> {
        match self.project.overlay.unsaved(file) {
            Some(unsaved) => Ok(unsaved.text.clone()),
            None => self.saved_text(&self.folder()?, file),
        }
    }

    pub(crate) fn saved_text(&self, folder: &Folder<'_>, file: &SourcePath) -> Result<Arc<String>, Error> {
        let text = folder.text(file).map_err(|error| Error::Content(vec![self.located(*error)]))?;
        Ok(text.into())
    }

    /// Where a file is, starting with the scenes folder as it was given.
    pub fn path_of(&self, file: &SourcePath) -> PathBuf {
        self.project.locate(file.as_str()).into()
    }

    /// A diagnostic with its paths as the user would type them.
    pub fn located(&self, diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.relocate(|path| self.project.locate(path))
    }

    pub(crate) fn root(&self) -> &Path {
        &self.project.root
    }

    pub(crate) fn folder(&self) -> Result<Folder<'_>, Error> {
        self.project.folder()
    }

    pub(crate) fn overlay(&mut self) -> &mut Overlay {
        &mut self.project.overlay
    }

    pub(crate) fn warning_codes(&self) -> Vec<&'static str> {
        self.project.warning_codes()
    }

    pub(crate) fn settings_sections(&self) -> Vec<SettingsSection> {
        self.project.settings_sections()
    }

    /// Runs `work` on the baking threads, with the project as it is now.
    pub(crate) fn open<T: Send>(
        &mut self,
        work: impl FnOnce(Pipeline<'_>, &Survey) -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        open(&self.project, &mut self.memory, &mut self.fingerprints, |pipeline, survey, _| work(pipeline, &survey))
    }

    /// Runs `work` on a stack that is deep enough for any text.
    pub(crate) fn on_baking_thread<T: Send>(&mut self, work: impl FnOnce() -> T + Send) -> Result<T, Error> {
        Ok(self.project.threads(&mut self.memory)?.install(work))
    }

    /// Every diagnostic of the project, with paths from the scenes folder. Only scenes whose inputs have changed are looked at again.
    /// Once `is_interrupted`, the rest keep the diagnostics that they had.
    pub fn diagnose(
        &mut self,
        effort: Effort,
        is_interrupted: &(dyn Fn() -> bool + Sync),
    ) -> Result<Vec<Diagnostic>, Error> {
        self.diagnose_with(effort, is_interrupted, true)
    }

    /// The same, with only what `bake check` would give.
    pub(crate) fn diagnose_scenes(&mut self) -> Result<Vec<Diagnostic>, Error> {
        self.diagnose_with(Effort::Full, &|| false, false)
    }

    /// The errors of each prefab that the scenes, as they were last checked, do not use.
    pub(crate) fn broken_unused_prefabs(&mut self) -> Result<BTreeMap<SourcePath, Vec<Diagnostic>>, Error> {
        let Self { project, memory, fingerprints, checked, .. } = self;
        open(project, memory, fingerprints, |pipeline, survey, _| {
            let prefabs = survey.files.iter().filter(|file| file.kind() == Some(FileKind::Prefab));
            let unused = unused_among(prefabs, &survey, checked).into_par_iter();
            let mut all: BTreeMap<_, _> = unused
                .map(|path| Ok((path.clone(), errors_of_prefab(pipeline, path)?)))
                .collect::<Result<_, Error>>()?;
            all.retain(|_, errors| !errors.is_empty());
            Ok(all)
        })
    }

    fn diagnose_with(
        &mut self,
        effort: Effort,
        is_interrupted: &(dyn Fn() -> bool + Sync),
        checks_open_files: bool,
    ) -> Result<Vec<Diagnostic>, Error> {
        let Self { project, memory, fingerprints, checked, checked_with } = self;
        open(project, memory, fingerprints, |pipeline, survey, memory| {
            let basis = (survey.declared_from.clone(), survey.settings_digest);
            let is_all_stale = *checked_with != basis;
            *checked_with = basis;
            let scenes: Vec<_> = survey.scenes.iter().filter(|(name, _)| !survey.ambiguous.contains(*name)).collect();
            let rechecked = scenes.into_par_iter().with_max_len(1).map(|(name, path)| {
                let mut scene = checked.get(path).cloned().unwrap_or_default();
                scene.is_full = scene.is_full
                    && !is_all_stale
                    && pipeline.environment.sources.first_change(&scene.inputs, None).is_none();
                if !scene.is_full && !is_interrupted() {
                    scene.check_again(pipeline, memory, (name, path), effort)?;
                }
                Ok((path.clone(), scene))
            });
            *checked = rechecked.collect::<Result<_, Error>>()?;

            // A bake passes over a file that nothing uses yet, but whoever has it open wants to know.
            let mut of_unused = Vec::new();
            for path in unused_among(project.overlay.0.keys().filter(|_| checks_open_files), &survey, checked) {
                match project.overlay.unsaved(path) {
                    Some(_) if path.kind() == Some(FileKind::Prefab) => {
                        of_unused.extend(errors_of_prefab(pipeline, path)?)
                    }
                    Some(unsaved) => of_unused
                        .extend(Document::read(path, unsaved.text.as_bytes().into()).err().into_iter().flatten()),
                    None => {}
                }
            }
            let of_scenes = checked.values().map(|scene| &scene.diagnostics[..]);
            Ok(project.choose_shown(&survey, of_scenes.chain([&of_unused[..]])))
        })
    }
}

fn open<T: Send>(
    project: &Project,
    memory: &mut Memory,
    table: &mut Table,
    work: impl FnOnce(Pipeline<'_>, Survey, &Memory) -> Result<T, Error> + Send,
) -> Result<T, Error> {
    // Nothing is published from here, so there is no need to wait for a file that has gone to come back.
    memory.essential_files.clear();
    let fingerprints = Fingerprints::new(std::mem::take(table));
    let outcome = project.open_with(memory, &fingerprints, work);
    *table = fingerprints.into_all();
    outcome
}

impl Checked {
    fn check_again(
        &mut self,
        pipeline: Pipeline<'_>,
        memory: &Memory,
        (name, path): (&str, &SourcePath),
        effort: Effort,
    ) -> Result<(), Error> {
        if effort == Effort::FirstLook
            && let Ok(text) = pipeline.environment.sources.folder.text(path)
            && let Some(diagnostics) = memory.with_scene(name, |kept| kept?.first_look(pipeline, path, text))
        {
            self.diagnostics = diagnostics;
            return Ok(());
        }
        let output = Output { name, destination: &Destination::Nowhere, assets: pipeline.asset_cache(), intact: None };
        let baked = memory.with_scene(name, |kept| incremental::bake(pipeline, SceneFile::new(path), kept, output))?;
        *self = Self { diagnostics: baked.diagnostics, inputs: baked.inputs, is_full: true };
        Ok(())
    }
}

fn unused_among<'p>(
    files: impl Iterator<Item = &'p SourcePath>,
    survey: &Survey,
    scenes: &BTreeMap<SourcePath, Checked>,
) -> BTreeSet<&'p SourcePath> {
    let mut unused: BTreeSet<_> = files.filter(|path| !scenes.contains_key(path)).collect();
    for inputs in scenes.values().map(|scene| &scene.inputs).chain([&survey.declared_from]) {
        for (path, _) in inputs.iter() {
            unused.remove(path);
        }
    }
    unused
}

/// Those that an instance would have. What the instance adds could well answer a warning, so those are left out.
fn errors_of_prefab(pipeline: Pipeline<'_>, path: &SourcePath) -> Result<Vec<Diagnostic>, Error> {
    let scene = format!("Subscene(objects: [(prefab: {})])", quoted(&format!("/{path}")));
    let baked = pipeline.run_whole(&SourcePath::new(STAND_IN), scene, Inputs::default(), |_, _| Ok(Some(())))?;
    let mut errors = baked.diagnostics;
    errors.retain(|found| found.level == Level::Error && found.place.file != STAND_IN);
    for error in &mut errors {
        error.notes.retain(|note| note.place.file != STAND_IN);
    }
    Ok(errors)
}
