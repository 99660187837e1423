//! From all that a bake has found to what its user is shown.
//!
//! Warnings are allowed here, at the very end, so that the cache holds them all and allowing one bakes nothing again.

use foldhash::HashSet;

use super::Project;
use super::survey::Survey;
use crate::diagnostic::{Diagnostic, Level, Place, code};
use crate::limits;
use crate::settings::unknown_code;

impl Project {
    /// The survey's diagnostics, then each scene's: each once, less those that are allowed, with paths as the user would type them.
    pub(super) fn present<'d>(
        &self,
        survey: &'d Survey,
        scenes: impl IntoIterator<Item = &'d [Diagnostic]>,
    ) -> Vec<Diagnostic> {
        let shown = self.choose_shown(survey, scenes);
        shown.into_iter().map(|diagnostic| diagnostic.relocate(|path| self.locate(path))).collect()
    }

    /// The same, with paths from the scenes folder.
    pub(super) fn choose_shown<'d>(
        &self,
        survey: &'d Survey,
        scenes: impl IntoIterator<Item = &'d [Diagnostic]>,
    ) -> Vec<Diagnostic> {
        let mut shown = self.unknown_allowances();
        for diagnostics in [&survey.diagnostics[..]].into_iter().chain(scenes) {
            shown.extend(first_few(diagnostics.iter().filter(|diagnostic| !self.allows(diagnostic, survey))));
        }
        let mut seen = HashSet::default();
        shown.retain(|diagnostic| {
            !self.allows(diagnostic, survey) && seen.insert((diagnostic.message.clone(), diagnostic.place.clone()))
        });
        shown
    }

    pub(super) fn allows(&self, diagnostic: &Diagnostic, survey: &Survey) -> bool {
        diagnostic.code.as_ref().is_some_and(|code| self.allowed.contains(code)) || survey.allowances.allow(diagnostic)
    }

    fn unknown_allowances(&self) -> Vec<Diagnostic> {
        let known = self.warning_codes();
        let mut warnings = Vec::new();
        for name in self.allowed.iter().filter(|name| !known.contains(&name.as_str())) {
            let (message, help) = unknown_code(name, &known);
            warnings.push(Diagnostic::warning(code::UNKNOWN_CODE, message, Place::whole_file("")).help(help));
        }
        warnings
    }
}

/// As many errors, and as many warnings, as one scene may show.
fn first_few<'d>(diagnostics: impl Iterator<Item = &'d Diagnostic>) -> Vec<Diagnostic> {
    let mut shown = Vec::new();
    let mut errors = 0;
    let mut warnings = 0;
    let mut left_out = None;
    for diagnostic in diagnostics {
        let count = if diagnostic.level == Level::Error { &mut errors } else { &mut warnings };
        *count += 1;
        if *count <= limits::DIAGNOSTICS {
            shown.push(diagnostic.clone());
        } else {
            left_out = Some(Place::whole_file(&diagnostic.place.file));
        }
    }
    let message = format!("only the first {} errors and warnings of a scene are shown", limits::DIAGNOSTICS);
    shown.extend(left_out.map(|place| Diagnostic::warning(code::TOO_MANY, message, place)));
    shown
}
