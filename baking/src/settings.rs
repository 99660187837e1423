//! `project.settings.ron`, at the top of the scenes folder.

use subscene_schema::image::{Hash, encode};

use crate::diagnostic::{Diagnostic, code, did_you_mean};
use crate::log::Log;
use crate::path::SourcePath;
use crate::plugin::SettingsSection;
use crate::read::Sources;
use crate::reader::{AssetSettings, PathPattern, Rule, Target};
use crate::values::{Context, Layer};

pub const FILE: &str = "project.settings.ron";
pub const WRAPPER: &str = "Settings";
pub const TOP_KEYS: [&str; 4] = ["allow", "paths", "target", "targets"];

/// Which warnings are left out.
#[derive(Default)]
pub struct Allowances {
    everywhere: Vec<String>,
    by_path: Vec<(PathPattern, Vec<String>)>,
}

#[derive(Default)]
pub struct Settings<'s> {
    pub allowances: Allowances,
    pub assets: AssetSettings<'s>,
}

/// What the settings can name.
pub struct Known<'a> {
    /// All those of the scenes folder.
    pub files: &'a [SourcePath],
    pub codes: &'a [&'a str],
    pub sections: &'a [SettingsSection],
    /// The one that the command names, which wins over the file's.
    pub target: Option<Target>,
}

/// What to say of a code that is allowed, and that no warning has.
pub fn unknown_code(name: &str, known: &[&str]) -> (String, String) {
    let help =
        did_you_mean(name, known).unwrap_or("a warning shows its code in brackets; errors cannot be allowed".into());
    (format!("there is no warning `{name}` to allow"), help)
}

impl Allowances {
    /// Whether a warning, whose path is still relative to the scenes folder, is to be left out.
    pub fn allow(&self, diagnostic: &Diagnostic) -> bool {
        let Some(code) = &diagnostic.code else { return false };
        let mut by_path = self.by_path.iter().filter(|(_, codes)| codes.contains(code));
        self.everywhere.contains(code) || by_path.any(|(pattern, _)| pattern.matches(&diagnostic.place.file))
    }
}

impl<'s> Settings<'s> {
    /// `log` has nothing else in it.
    pub fn read(sources: &'s Sources<'s>, path: Option<&SourcePath>, known: &Known<'_>, log: &mut Log<'s>) -> Self {
        let mut reader = SettingsReader { sources, known, log, allowances: Allowances::default(), rules: Vec::new() };
        let written_target = path.and_then(|path| reader.file(path));
        let SettingsReader { allowances, mut rules, .. } = reader;
        let target = known.target.or(written_target).or((!rules.is_empty()).then_some(Target::Desktop));
        rules.retain(|(only_for, _)| only_for.is_none() || *only_for == target);
        // What is for some files overrides what is for all, and then what is for one target overrides what is for any.
        rules.sort_by_key(|(only_for, rule)| (rule.pattern.is_some(), only_for.is_some()));
        let rules = rules.into_iter().map(|(_, rule)| rule).collect();
        Self { allowances, assets: AssetSettings { target, rules, is_broken: log.errors() > 0 } }
    }

    /// A hash of all in the settings that can change a scene's output. `log` is the one that they were read with.
    pub fn digest(&self, log: &Log<'_>) -> Hash {
        let AssetSettings { target, rules, is_broken } = &self.assets;
        let mut hasher = blake3::Hasher::new();
        hasher.update(&encode(&(target.map(Target::name), is_broken)));
        for Rule { pattern, section, value } in rules {
            let pattern = pattern.as_ref().map(|pattern| pattern.0.as_str());
            hasher.update(&encode(&(pattern, section, value.syntax.source())));
        }
        for included in log.inputs.iter().filter(|(path, _)| !path.as_str().eq_ignore_ascii_case(FILE)) {
            hasher.update(&encode(&included));
        }
        hasher.finalize().into()
    }
}

struct SettingsReader<'a, 's> {
    sources: &'s Sources<'s>,
    known: &'a Known<'a>,
    log: &'a mut Log<'s>,
    allowances: Allowances,
    /// Each with the only target that it is for.
    rules: Vec<(Option<Target>, Rule<'s>)>,
}

impl<'s> SettingsReader<'_, 's> {
    /// Returns the target that the file names.
    fn file(&mut self, path: &SourcePath) -> Option<Target> {
        let root = Layer::root_of(self.log.open_by_itself(self.sources, path)?);
        let is_section = |key| self.known.sections.iter().any(|section| section.name == key);
        let has_known_key = root.items().any(|item| TOP_KEYS.contains(&item.key()) || is_section(item.key()));
        if root.name() != WRAPPER && !(root.name().is_empty() && (has_known_key || root.is_bare())) {
            // It may be a game's own data, from before this name meant anything.
            let message = format!("this does not hold `{WRAPPER}(..)`, so it was not read as the project's settings");
            self.log.push(root.head().warning(code::MISNAMED_FILE, message));
            return None;
        }
        let [allow, paths, target, targets] = self.fields(root, "`Settings`", TOP_KEYS, None, None);
        self.allowances.everywhere = self.codes(allow);
        for (key, settings) in self.entries(paths) {
            let pattern = self.pattern(key);
            let [allow] = self.fields(settings, "a path's settings", ["allow"], None, pattern.as_ref());
            let codes = self.codes(allow);
            self.allowances.by_path.extend(pattern.map(|pattern| (pattern, codes)));
        }
        for (key, settings) in self.entries(targets) {
            let target = self.target(key);
            let [paths] = self.fields(settings, "a target's settings", ["paths"], target, None);
            for (key, settings) in self.entries(paths) {
                let pattern = self.pattern(key);
                let [] = self.fields(settings, "a path's settings for a target", [], target, pattern.as_ref());
            }
        }
        self.target(target?)
    }

    /// Returns the value of each of `keys`, and makes a rule of each plugin's section.
    fn fields<const N: usize>(
        &mut self,
        value: Layer<'s>,
        owner: &str,
        keys: [&str; N],
        only_for: Option<Target>,
        pattern: Option<&PathPattern>,
    ) -> [Option<Layer<'s>>; N] {
        let sections = self.known.sections;
        let names = keys.into_iter().chain(sections.iter().map(|section| section.name));
        let mut written = Vec::new();
        value.fields(&|| owner.into(), names.enumerate(), self.log, |position, value| written.push((position, value)));
        let mut values = [None; N];
        for (position, value) in written {
            let Some(section) = position.checked_sub(N).map(|position| &sections[position]) else {
                values[position] = Some(value);
                continue;
            };
            (section.check)(&mut Context::new(self.sources, self.log), value);
            self.rules.push((only_for, Rule { pattern: pattern.cloned(), section: section.name, value }));
        }
        values
    }

    fn entries(&mut self, map: Option<Layer<'s>>) -> Vec<(Layer<'s>, Layer<'s>)> {
        map.and_then(|map| self.log.ok(map.map())).into_iter().flatten().collect()
    }

    fn target(&mut self, value: Layer<'s>) -> Option<Target> {
        self.log.ok(Target::read(value))
    }

    fn codes(&mut self, list: Option<Layer<'s>>) -> Vec<String> {
        let mut codes = Vec::new();
        for item in list.and_then(|list| self.log.ok(list.list())).into_iter().flatten() {
            let Some(name) = self.log.ok(item.word()) else { continue };
            if !self.known.codes.contains(&name) {
                let (message, help) = unknown_code(name, self.known.codes);
                self.log.push(item.spot().warning(code::UNKNOWN_CODE, message).help(help));
            }
            codes.push(name.to_owned());
        }
        codes
    }

    fn pattern(&mut self, key: Layer<'s>) -> Option<PathPattern> {
        let text = self.log.ok(key.path_text())?;
        let invalid = |error: glob::PatternError| key.error(format!("this is not a valid pattern: {}", error.msg));
        let pattern = self.log.ok(PathPattern::new(text).map_err(invalid))?;
        // An assets folder is not listed, so nothing can be said of a pattern that may be for one.
        let may_be_for_assets =
            self.sources.folder.has_assets() && (text.starts_with("..") || pattern.0.as_str().starts_with("**"));
        if !may_be_for_assets && !self.known.files.iter().any(|file| pattern.matches(file.as_str())) {
            let help = "a pattern with a `/` starts at the scenes folder; `*` stays within a name, and `**` spans folders; letter case counts; `!` and `{}` mean nothing";
            self.log.push(key.spot().warning(code::UNUSED_PATTERN, "this pattern matches no file").help(help));
        }
        Some(pattern)
    }
}
