//! Paths as scenes spell them, independent of the system and of where the project lives.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// A name with each accent in one character with its letter, as keyboards type it. macOS may store them apart.
#[inline]
pub fn composed(name: &str) -> Cow<'_, str> {
    if name.is_ascii() || is_nfc(name) { Cow::Borrowed(name) } else { Cow::Owned(name.nfc().collect()) }
}

/// What is the same for names that Windows or macOS takes for one.
pub fn folded(name: &str) -> String {
    composed(name).to_lowercase()
}

/// A normalised, `/`-separated path from the scenes folder. Only a path into an assets folder starts with `..`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, bincode::Encode, bincode::Decode)]
pub struct SourcePath(Arc<str>);

/// A project's own data may well have this ending too, so such a file counts only if it holds a `Collection(..)`.
const COLLECTION_SUFFIX: &str = ".collection.ron";
pub const COLLECTION_WRAPPER: &str = "Collection";

/// What a file's name says that it holds.
#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    Scene,
    Prefab,
    Components,
}

impl FileKind {
    pub const ALL: [Self; 3] = [Self::Scene, Self::Prefab, Self::Components];

    pub fn suffix(self) -> &'static str {
        [".subscene.ron", ".prefab.ron", ".components.ron"][self as usize]
    }

    /// The name around the file's contents.
    pub fn wrapper(self) -> &'static str {
        ["Subscene", "Prefab", "Components"][self as usize]
    }
}

impl SourcePath {
    /// A path from the scenes folder.
    pub fn new(text: &str) -> Self {
        Self("".into()).resolve(text)
    }

    /// The path that `text` means in this file.
    pub fn resolve(&self, text: &str) -> Self {
        let folder =
            if text.starts_with(['/', '\\']) { "" } else { self.0.rsplit_once('/').map_or("", |(folder, _)| folder) };
        let mut parts = Vec::new();
        for part in folder.split('/').chain(text.split(['/', '\\'])) {
            match part {
                "" | "." => {}
                ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
                _ => parts.push(part),
            }
        }
        Self(parts.join("/").into())
    }

    /// As a scene at the top of the folder would write it.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether Windows or macOS would take the two for one path.
    pub fn is_alike(&self, other: &Self) -> bool {
        folded(&self.0) == folded(&other.0)
    }

    /// Whether it is `folder` itself, or lies below that.
    pub fn is_within(&self, folder: &Self) -> bool {
        let rest = self.0.strip_prefix(folder.as_str());
        rest.is_some_and(|rest| folder.0.is_empty() || rest.is_empty() || rest.starts_with('/'))
    }

    /// Its last name.
    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// The path without `suffix`, which may be in any letter case.
    pub fn strip_suffix(&self, suffix: &str) -> Option<&str> {
        let (stem, end) = self.0.split_at_checked(self.0.len().checked_sub(suffix.len())?)?;
        end.eq_ignore_ascii_case(suffix).then_some(stem)
    }

    /// Each way to read it as a file, `#`, and a part of that file; the longest file first.
    pub fn splits_into_parts(&self) -> impl Iterator<Item = (Self, &str)> {
        self.0.rmatch_indices('#').map(|(at, _)| (Self(self.0[..at].into()), &self.0[at + 1..]))
    }

    /// What its name says that it holds.
    pub fn kind(&self) -> Option<FileKind> {
        FileKind::ALL.into_iter().find(|kind| self.strip_suffix(kind.suffix()).is_some())
    }

    /// Whether its name gives it a meaning of its own, so that it is no asset.
    pub fn has_a_role(&self) -> bool {
        self.kind().is_some()
            || [COLLECTION_SUFFIX, ".settings.ron"].iter().any(|suffix| self.strip_suffix(suffix).is_some())
    }

    /// The name that it is loaded by, if it is named as a collection is.
    pub fn collection_name(&self) -> Option<&str> {
        self.strip_suffix(COLLECTION_SUFFIX)
    }

    /// The name of the scene in this file, if it holds one that is baked.
    pub fn scene_name(&self) -> Option<&str> {
        self.strip_suffix(FileKind::Scene.suffix()).filter(|_| !self.0.split('/').any(|part| part.starts_with('.')))
    }
}

impl fmt::Display for SourcePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The extensions of the files that a plugin reads.
#[derive(Clone, Debug)]
pub struct Suffixes(Vec<String>);

impl Suffixes {
    pub fn new(extensions: &[&str]) -> Self {
        Self(extensions.iter().map(|extension| format!(".{}", extension.trim_start_matches('.'))).collect())
    }

    pub fn include(&self, path: &SourcePath) -> bool {
        self.iter().any(|suffix| path.strip_suffix(suffix).is_some())
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}
