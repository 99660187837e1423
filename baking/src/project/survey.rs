//! Sorting a folder's files by what their names say they hold.

use std::collections::BTreeMap;

use crate::diagnostic::one_of;
use crate::read::{FileKind, Folder, Inputs, SourcePath};
use crate::{Diagnostic, Error, Level, Place};

#[derive(Default)]
pub struct Survey {
    /// By name.
    pub scenes: BTreeMap<String, SourcePath>,
    pub declarations: Vec<SourcePath>,
    /// What reading them read.
    pub declared_from: Inputs,
    pub diagnostics: Vec<Diagnostic>,
    /// Whether every folder could be listed, so that a scene which is not here has really gone.
    pub is_complete: bool,
}

impl Survey {
    /// The file of the scene that a user has named.
    pub fn scene(&self, name: &str) -> Result<&SourcePath, Error> {
        let help = || one_of(name, self.scenes.keys()).map(|help| format!("; {help}")).unwrap_or_default();
        self.scenes.get(name).ok_or_else(|| Error::NotFound(format!("there is no scene `{name}`{}", help())))
    }

    pub fn of(folder: &Folder<'_>) -> Self {
        let (files, diagnostics) = folder.scan();
        let is_complete = diagnostics.iter().all(|diagnostic| diagnostic.level != Level::Error);
        let mut survey = Self { diagnostics, is_complete, ..Self::default() };
        for path in files {
            let about = |level, message: String| Diagnostic::new(level, message, Place::whole_file(path.as_str()));
            match (path.kind(), path.scene_name()) {
                (_, Some(name)) if survey.scenes.contains_key(name) => {
                    survey.diagnostics.push(about(
                        Level::Error,
                        format!("this and `{}` are both the scene `{name}`", survey.scenes[name]),
                    ));
                }
                (_, Some(name)) => drop(survey.scenes.insert(name.into(), path.clone())),
                (Some(FileKind::Components), _) => survey.declarations.push(path),
                (Some(_), _) => {}
                (None, _) => survey.diagnostics.extend(misnamed(folder, &path).map(|kind| {
                    let message = format!(
                        "this holds `{}(..)`, but was not baked: its name does not end in `{}`",
                        kind.wrapper(),
                        kind.suffix()
                    );
                    let stem =
                        path.as_str().rsplit('/').next().and_then(|name| name.split('.').next()).unwrap_or_default();
                    about(Level::Warning, message).help(format!("rename it to `{stem}{}`", kind.suffix()))
                })),
            }
        }
        survey
    }
}

/// What a file holds, if that is something that only counts under another name.
fn misnamed(folder: &Folder<'_>, path: &SourcePath) -> Option<FileKind> {
    [".ron", ".subscene", ".ron.txt"].into_iter().find_map(|suffix| path.strip_suffix(suffix))?;
    let word = folder.first_word(path)?;
    [FileKind::Scene, FileKind::Components].into_iter().find(|kind| kind.wrapper() == word)
}
