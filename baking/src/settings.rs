//! `project.settings.ron`, at the top of the scenes folder.

use glob::{MatchOptions, Pattern};

use crate::diagnostic::{Diagnostic, code, did_you_mean};
use crate::log::Log;
use crate::path::{SourcePath, composed};
use crate::read::Sources;
use crate::values::Layer;

pub const FILE: &str = "project.settings.ron";
pub const WRAPPER: &str = "Settings";
const KEYS: [&str; 2] = ["allow", "paths"];

#[derive(Default)]
pub struct Settings {
    /// The codes of the warnings that are allowed everywhere.
    allowed: Vec<String>,
    by_path: Vec<(PathPattern, Vec<String>)>,
}

/// A pattern with a `/` before its end starts at the scenes folder, and any other matches at any depth.
/// One that matches a folder matches all that is in it.
struct PathPattern(Pattern);

impl PathPattern {
    fn new(text: &str) -> Result<Self, glob::PatternError> {
        let text = composed(text).replace('\\', "/");
        let text = text.trim_end_matches('/');
        let start = if text.contains('/') { "" } else { "**/" };
        Pattern::new(&format!("{start}{}", text.trim_start_matches("./").trim_start_matches('/'))).map(Self)
    }

    fn matches(&self, path: &str) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let path = composed(path);
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.chain([&*path]).any(|start| self.0.matches_with(start, options))
    }
}

/// What to say of a code that is allowed, and that no warning has.
pub fn unknown_code(name: &str, known: &[&str]) -> (String, String) {
    let help =
        did_you_mean(name, known).unwrap_or("a warning shows its code in brackets; errors cannot be allowed".into());
    (format!("there is no warning `{name}` to allow"), help)
}

struct SettingsReader<'a, 's> {
    files: &'a [SourcePath],
    has_assets: bool,
    known_codes: &'a [&'a str],
    log: &'a mut Log<'s>,
}

impl Settings {
    /// `files` are all those of the scenes folder.
    pub fn read<'s>(
        sources: &'s Sources<'s>,
        path: &SourcePath,
        files: &[SourcePath],
        known_codes: &[&str],
        log: &mut Log<'s>,
    ) -> Self {
        let Some(root) = log.open_by_itself(sources, path).map(Layer::root_of) else { return Self::default() };
        let has_known_key = root.items().any(|item| KEYS.contains(&item.key()));
        if root.name() != WRAPPER && !(root.name().is_empty() && (has_known_key || root.is_bare())) {
            // It may be a game's own data, from before this name meant anything.
            let message = format!("this does not hold `{WRAPPER}(..)`, so it was not read as the project's settings");
            log.push(root.head().warning(code::MISNAMED_FILE, message));
            return Self::default();
        }
        let [allow, paths] = root.named_fields("the settings", KEYS, log);
        let mut reader = SettingsReader { files, has_assets: sources.folder.has_assets(), known_codes, log };
        Self { allowed: reader.codes(allow), by_path: paths.map(|map| reader.paths(map)).unwrap_or_default() }
    }

    /// Whether a warning, whose path is still relative to the scenes folder, is to be left out.
    pub fn allow(&self, diagnostic: &Diagnostic) -> bool {
        let Some(code) = &diagnostic.code else { return false };
        self.allowed.contains(code)
            || self
                .by_path
                .iter()
                .any(|(pattern, codes)| codes.contains(code) && pattern.matches(&diagnostic.place.file))
    }
}

impl<'s> SettingsReader<'_, 's> {
    fn codes(&mut self, list: Option<Layer<'s>>) -> Vec<String> {
        let mut codes = Vec::new();
        for item in list.and_then(|list| self.log.ok(list.list())).into_iter().flatten() {
            let Some(name) = self.log.ok(item.word()) else { continue };
            if !self.known_codes.contains(&name) {
                let (message, help) = unknown_code(name, self.known_codes);
                self.log.push(item.spot().warning(code::UNKNOWN_CODE, message).help(help));
            }
            codes.push(name.to_owned());
        }
        codes
    }

    fn paths(&mut self, map: Layer<'s>) -> Vec<(PathPattern, Vec<String>)> {
        let mut by_path = Vec::new();
        for (key, settings) in self.log.ok(map.map()).into_iter().flatten() {
            let [allow] = settings.named_fields("a path's settings", ["allow"], self.log);
            let codes = self.codes(allow);
            by_path.extend(self.pattern(key).map(|pattern| (pattern, codes)));
        }
        by_path
    }

    fn pattern(&mut self, key: Layer<'s>) -> Option<PathPattern> {
        let text = self.log.ok(key.path_text())?;
        let invalid = |error: glob::PatternError| key.error(format!("this is not a valid pattern: {}", error.msg));
        let pattern = self.log.ok(PathPattern::new(text).map_err(invalid))?;
        // An assets folder is not listed, so nothing can be said of a pattern that may be for one.
        let may_be_for_assets = self.has_assets && (text.starts_with("..") || pattern.0.as_str().starts_with("**"));
        if !may_be_for_assets && !self.files.iter().any(|file| pattern.matches(file.as_str())) {
            let help = "a pattern with a `/` starts at the scenes folder; `*` stays within a name, and `**` spans folders; letter case counts; `!` and `{}` mean nothing";
            self.log.push(key.spot().warning(code::UNUSED_PATTERN, "this pattern matches no file").help(help));
        }
        Some(pattern)
    }
}
