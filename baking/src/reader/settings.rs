//! The target, and the settings that plugins read for each asset.

use glob::{MatchOptions, Pattern};
use serde::de::DeserializeOwned;

use super::Reader;
use crate::diagnostic::{BakeError, one_of};
use crate::log::{Log, Problem, Scopes};
use crate::path::composed;
use crate::values::{Context, FileRef, Layer, deserialize};

/// What kind of machine a bake is for. Plugins choose their formats by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// Windows, macOS and Linux.
    Desktop,
    /// Phones and tablets.
    Mobile,
    /// Browsers.
    Web,
    /// A game with no display.
    Server,
}

impl Target {
    /// Every one, so far.
    pub const ALL: &[Self] = &[Self::Desktop, Self::Mobile, Self::Web, Self::Server];

    /// Those that have a display.
    pub const CLIENTS: &[Self] = &[Self::Desktop, Self::Mobile, Self::Web];

    /// As `--target` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Desktop => "desktop",
            Self::Mobile => "mobile",
            Self::Web => "web",
            Self::Server => "server",
        }
    }

    pub(crate) fn read(value: Layer<'_>) -> Result<Self, Problem<'_>> {
        let name = value.word()?;
        Self::named(name).ok_or_else(|| {
            let help = one_of(name, Self::ALL.iter().map(|target| format!("{target:?}")));
            value.error(format!("there is no target `{name}`")).help(help)
        })
    }

    /// The one of this name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|target| target.name().eq_ignore_ascii_case(name))
    }
}

/// A pattern with a `/` before its end starts at the scenes folder, and any other matches at any depth.
/// One that matches a folder matches all that is in it.
#[derive(Clone)]
pub struct PathPattern(pub Pattern);

impl PathPattern {
    pub fn new(text: &str) -> Result<Self, glob::PatternError> {
        let text = composed(text).replace('\\', "/");
        let text = text.trim_end_matches('/');
        let start = if text.contains('/') { "" } else { "**/" };
        Pattern::new(&format!("{start}{}", text.trim_start_matches("./").trim_start_matches('/'))).map(Self)
    }

    pub fn matches(&self, path: &str) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let path = composed(path);
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.chain([&*path]).any(|start| self.0.matches_with(start, options))
    }
}

/// One section of the settings, such as `textures: (..)`, for the files that a pattern matches or for all.
pub struct Rule<'s> {
    pub pattern: Option<PathPattern>,
    pub section: &'static str,
    pub value: Layer<'s>,
}

#[derive(Default)]
pub struct AssetSettings<'s> {
    pub target: Option<Target>,
    /// Only those that count for the target. A later one overrides an earlier.
    pub rules: Vec<Rule<'s>>,
    /// Whether the file has errors, so that what it asks for is not known.
    pub is_broken: bool,
}

impl Reader<'_> {
    /// What the bake is for. It is `None` unless the user has named a target, or written settings for assets.
    pub fn target(&self) -> Option<Target> {
        self.environment.settings.target
    }

    /// What `project.settings.ron` says of what these files make, in a section that was registered with
    /// [`Plugin::settings`](crate::Plugin::settings). Each pattern that matches any of them overrides those before it, field by field.
    pub fn settings<T: DeserializeOwned + Default>(
        &mut self,
        section: &str,
        files: &[&FileRef],
    ) -> Result<T, BakeError> {
        let mut layers = Vec::new();
        for rule in self.environment.settings.rules.iter().filter(|rule| rule.section == section) {
            if rule.pattern.as_ref().is_none_or(|pattern| files.iter().any(|file| pattern.matches(file.path()))) {
                layers.push(rule.value);
            }
        }
        if layers.is_empty() {
            return Ok(T::default());
        }
        let mut log = Log::default();
        let mut context = Context::new(&self.environment.sources, &mut log);
        let value = deserialize(&mut context, &layers);
        self.record.templates.extend(context.templates.into_iter().map(|(path, _)| path));
        value.ok_or_else(|| BakeError::elsewhere(log.finish(&Scopes::default()).0))
    }
}
