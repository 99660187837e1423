//! Sorting a folder's files by what their names say they hold.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use subscene_schema::image::Hash;

use crate::diagnostic::{Diagnostic, Level, Place, code, one_of};
use crate::path::{COLLECTION_WRAPPER, FileKind, SourcePath, composed, folded};
use crate::read::{Folder, Inputs};
use crate::report::Error;
use crate::settings::{self, Allowances};

#[derive(Default)]
pub struct Survey {
    pub files: Vec<SourcePath>,
    /// By name. A collection is baked as a scene.
    pub scenes: BTreeMap<String, SourcePath>,
    /// The names that two files have. Such a scene fails, as neither file is the obvious one.
    pub ambiguous: BTreeSet<String>,
    pub declarations: Vec<SourcePath>,
    /// What reading them read.
    pub declared_from: Inputs,
    pub settings_file: Option<SourcePath>,
    pub allowances: Allowances,
    /// See [`Settings::digest`](crate::settings::Settings::digest).
    pub settings_digest: Hash,
    /// The settings file, and those that it names.
    pub settings_read: Inputs,
    pub diagnostics: Vec<Diagnostic>,
    /// Whether every folder could be listed, so that a scene which is not here has really gone.
    pub is_complete: bool,
}

fn whole(path: &SourcePath) -> Place {
    Place::whole_file(path.as_str())
}

impl Survey {
    pub fn of(folder: &Folder<'_>) -> Self {
        let (files, diagnostics) = folder.scan().clone();
        let is_complete = diagnostics.iter().all(|diagnostic| diagnostic.level != Level::Error);
        let mut survey = Self { diagnostics, is_complete, ..Self::default() };
        for path in &files {
            if let Some(name) = path.scene_name() {
                survey.add_scene(name, path);
            } else if let Some(name) = path.collection_name() {
                survey.add_collection(folder, name, path);
            } else if path.kind() == Some(FileKind::Components) {
                survey.declarations.push(path.clone());
            } else if path.as_str().eq_ignore_ascii_case(settings::FILE) {
                survey.settings_file = Some(path.clone());
            } else if path.kind().is_none() {
                survey.diagnostics.extend(misnamed(folder, path));
            }
        }
        survey.diagnostics.extend(similar_names(&files));
        Self { files, ..survey }
    }

    fn add_collection(&mut self, folder: &Folder<'_>, name: &str, path: &SourcePath) {
        if folder.first_word(path).is_none_or(|word| word == COLLECTION_WRAPPER) {
            return self.add_scene(name, path);
        }
        let message = format!("this was not baked as a collection: it does not start with `{COLLECTION_WRAPPER}(`");
        self.diagnostics.push(Diagnostic::warning(code::MISNAMED_FILE, message, whole(path)));
    }

    fn add_scene(&mut self, name: &str, path: &SourcePath) {
        if let Some(first) = self.scenes.get(name) {
            self.diagnostics
                .push(Diagnostic::error(format!("this and `{first}` are both the scene `{name}`"), whole(path)));
            self.ambiguous.insert(name.into());
            return;
        }
        if composed(name) != name {
            let message = "this file's name keeps an accent apart from its letter, so a game that types the name will not find the scene";
            let help = "rename it, typing the name afresh";
            self.diagnostics.push(Diagnostic::warning(code::UNICODE_FORM, message, whole(path)).help(help));
        }
        self.scenes.insert(name.into(), path.clone());
    }

    pub fn has_collections(&self) -> bool {
        self.scenes.values().any(|path| path.collection_name().is_some())
    }

    /// The file of the scene that a user has asked for.
    pub fn scene(&self, name: &str) -> Result<&SourcePath, Error> {
        let lookalike =
            || self.scenes.iter().find(|(known, _)| composed(known) == composed(name)).map(|(_, path)| path);
        self.scenes.get(name).or_else(lookalike).ok_or_else(|| {
            let help = one_of(name, self.scenes.keys()).map(|help| format!("; {help}")).unwrap_or_default();
            Error::NotFound(format!("there is no scene `{name}`{help}"))
        })
    }

    /// Forgets every scene but one, and what is wrong with the others' files.
    pub fn narrow_to(&mut self, name: &str) -> Result<(), Error> {
        let kept = self.scene(name)?.clone();
        self.scenes.retain(|_, path| *path == kept);
        self.diagnostics.retain(|found| SourcePath::new(&found.place.file).scene_name() == kept.scene_name());
        self.is_complete = false;
        Ok(())
    }

    /// The files whose going changes the output without any error.
    pub fn essential_files(&self) -> impl Iterator<Item = &SourcePath> {
        self.scenes.values().chain(&self.declarations).chain(&self.settings_file)
    }
}

/// A warning, if a file holds something that only counts under another name.
fn misnamed(folder: &Folder<'_>, path: &SourcePath) -> Option<Diagnostic> {
    [".ron", ".subscene", ".ron.txt"].into_iter().find_map(|suffix| path.strip_suffix(suffix))?;
    let word = folder.first_word(path)?;
    // A game's own data may well start with `Settings`, so the name must be close too.
    if word == settings::WRAPPER && folded(path.file_name()).starts_with("project.setting") {
        let message =
            format!("these settings were not read: only `{}` at the top of the scenes folder is", settings::FILE);
        return Some(Diagnostic::warning(code::MISNAMED_FILE, message, whole(path)));
    }
    let kind = [FileKind::Scene, FileKind::Components].into_iter().find(|kind| kind.wrapper() == word)?;
    let suffix = kind.suffix();
    let message = format!("this holds `{word}(..)`, but was not baked: its name does not end in `{suffix}`");
    let stem = path.file_name().split('.').next().unwrap_or_default();
    Some(Diagnostic::warning(code::MISNAMED_FILE, message, whole(path)).help(format!("rename it to `{stem}{suffix}`")))
}

/// A warning for each file or folder that Windows or macOS would take for another.
fn similar_names(files: &[SourcePath]) -> Vec<Diagnostic> {
    let mut first_spellings = HashMap::<(&str, String), &str>::default();
    let mut warnings = BTreeMap::new();
    for file in files.iter().map(SourcePath::as_str) {
        let mut start = 0;
        for name in file.split('/') {
            let path = &file[..start + name.len()];
            let first = *first_spellings.entry((&file[..start], folded(name))).or_insert(path);
            if first != path {
                let how =
                    if composed(first) == composed(path) { "how their accents are encoded" } else { "letter case" };
                let message =
                    format!("`{path}` and `{first}` differ only in {how}, so some systems can hold only one of them");
                let warning = Diagnostic::warning(code::SIMILAR_NAMES, message, Place::whole_file(path));
                warnings.insert(path, warning.help("rename one"));
            }
            start += name.len() + 1;
        }
    }
    warnings.into_values().collect()
}
