//! Why a scene could not be loaded.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use subscene_schema::image::FormatError;

/// Why baked output could not be opened or loaded. The world's entities are as they were before.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The folder has no manifest.
    #[error("`{}` holds no baked scenes; name the folder that `bake` wrote, which is its `--out`, or a pack", .0.display())]
    NotBaked(PathBuf),
    /// A file could not be read.
    #[error("cannot read `{}`: {cause}", file.display())]
    #[non_exhaustive]
    Io {
        /// The file.
        file: PathBuf,
        /// The system's reason.
        cause: Arc<io::Error>,
    },
    /// A file is not what `bake` wrote.
    #[error("`{}` is damaged: {cause}", file.display())]
    #[non_exhaustive]
    Damaged {
        /// The file.
        file: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// A file needs a later version of Subscene.
    #[error("`{}` was baked by a newer Subscene ({detail}); update the game, or bake with this version", file.display())]
    #[non_exhaustive]
    TooNew {
        /// The file.
        file: PathBuf,
        /// Its version, or the features that it needs.
        detail: String,
    },
    /// A later bake has removed a file that this [`Library`](super::Library) still names.
    #[error("`{}` is outdated: a later bake has replaced it; open the library again", .0.display())]
    Outdated(PathBuf),
    /// A patch or an add-on is not on top of what it was made for.
    #[error("`{}` must go on top of {base}, {}", file.display(), what_is_below(found))]
    #[non_exhaustive]
    WrongBase {
        /// The pack.
        file: PathBuf,
        /// The name that its base had, and the start of its hash.
        base: String,
        /// The same for each pack or folder that is below it.
        found: Vec<String>,
    },
    /// A mod replaces an asset with one that the game could not read.
    #[error("`{}` cannot replace the asset `{path}`: {difference}", file.display())]
    #[non_exhaustive]
    UnfitAsset {
        /// The mod.
        file: PathBuf,
        /// The asset's.
        path: String,
        /// How its type differs.
        difference: String,
    },
    /// A pack would unpack to more than [its limit](super::Layer::with_limit).
    #[error("`{}` would unpack to {bytes} bytes, which is beyond its limit of {limit}", file.display())]
    #[non_exhaustive]
    TooLarge {
        /// The pack.
        file: PathBuf,
        /// What it would unpack to.
        bytes: u64,
        /// What it may.
        limit: u64,
    },
    /// Files are needed that the game has yet to [supply](super::Downloads::supply). They have been asked for; try again later.
    #[error("these have not been downloaded yet: {}", first_few(files))]
    #[non_exhaustive]
    Pending {
        /// Their paths.
        files: Vec<String>,
    },
    /// There is no scene of that name.
    #[error("there is no scene `{name}`; the library has {}", first_few(available))]
    #[non_exhaustive]
    UnknownScene {
        /// The name asked for.
        name: String,
        /// The names that exist.
        available: Vec<String>,
    },
    /// The scene has no section of that number.
    #[error("the scene `{scene}` has no section {number}")]
    #[non_exhaustive]
    UnknownSection {
        /// The scene's name.
        scene: String,
        /// The number asked for.
        number: u32,
    },
    /// The scene instance has been unloaded.
    #[error("the scene instance has been unloaded")]
    Unloaded,
    /// The world has run out of entity indices.
    #[error("the world has too few entity indices left")]
    WorldFull,
    /// The scene's components or blobs do not agree with the world's.
    #[error(transparent)]
    World(#[from] crate::error::Error),
}

impl LoadError {
    /// Whether it is only [`Pending`](Self::Pending).
    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Pending { .. })
    }

    /// Collects as usual, but goes on past files that are pending, so that all are asked for at once.
    pub(crate) fn gather<T>(outcomes: impl IntoIterator<Item = Result<T, Self>>) -> Result<Vec<T>, Self> {
        let mut values = Vec::new();
        let mut pending = Vec::new();
        for outcome in outcomes {
            match outcome {
                Ok(value) => values.push(value),
                Err(Self::Pending { files }) => pending.extend(files),
                Err(error) => return Err(error),
            }
        }
        if pending.is_empty() { Ok(values) } else { Err(Self::Pending { files: pending }) }
    }

    pub(super) fn io_kind(&self) -> Option<io::ErrorKind> {
        if let Self::Io { cause, .. } = self { Some(cause.kind()) } else { None }
    }

    /// The one file that is at fault, if there is one.
    pub(super) fn file(&self) -> Option<&Path> {
        match self {
            Self::Io { file, .. } | Self::Damaged { file, .. } | Self::TooNew { file, .. } => Some(file),
            _ => None,
        }
    }

    pub(crate) fn format(file: impl Into<PathBuf>, error: FormatError) -> Self {
        match error {
            FormatError::Damaged(cause) => Self::Damaged { file: file.into(), cause },
            FormatError::Newer(detail) => Self::TooNew { file: file.into(), detail },
        }
    }
}

fn what_is_below(found: &[String]) -> String {
    if found.is_empty() { "and nothing is below it".into() } else { format!("but is on {}", found.join(" and ")) }
}

fn first_few(names: &[String]) -> String {
    let shown = names.iter().take(8).map(|name| format!("`{name}`")).chain(names.get(8).map(|_| "and more".into()));
    if names.is_empty() { "none".into() } else { shown.collect::<Vec<_>>().join(", ") }
}

/// The message, since this is what `unwrap`, and `?` in `main`, show.
impl std::fmt::Debug for LoadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
