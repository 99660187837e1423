//! [`SaveError`].

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use subscene_schema::image::FormatError;
use subscene_schema::names::escape;

use crate::error::Error;
use crate::scene::LoadError;

/// Why a game could not be saved or resumed. The world is as it was, and so is any earlier file.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum SaveError {
    /// A file could not be read or written.
    #[error("cannot {action} `{}`: {cause}", file.display())]
    #[non_exhaustive]
    Io {
        /// `read` or `write`.
        action: &'static str,
        /// The file.
        file: PathBuf,
        /// The system's reason.
        cause: Arc<io::Error>,
    },
    /// The bytes are not a whole save.
    #[error("the save is damaged: {}", escape(.0))]
    Damaged(String),
    /// It needs a later version of Subscene.
    #[error("the save was made by a newer Subscene ({0}); update the game")]
    TooNew(String),
    /// It is past a limit.
    #[error("the save is too large: {0}")]
    TooLarge(String),
    /// serde refused a registered resource or component.
    #[error("`{name}` cannot be saved: {cause}")]
    #[non_exhaustive]
    Value {
        /// The name that it is saved under.
        name: String,
        /// serde's reason.
        cause: String,
    },
    /// The baked output could not be read.
    #[error(transparent)]
    Load(#[from] LoadError),
}

impl SaveError {
    /// Whether it only lacks files that are being [downloaded](crate::scene::Downloads), so that a later attempt may do.
    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Load(error) if error.is_pending())
    }

    pub(super) fn io(action: &'static str, file: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { action, file: file.into(), cause: cause.into() }
    }

    pub(super) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }

    pub(super) fn of_format(error: FormatError) -> Self {
        match error {
            FormatError::Damaged(cause) => Self::Damaged(cause),
            FormatError::Newer(detail) => Self::TooNew(detail),
        }
    }
}

impl From<Error> for SaveError {
    fn from(error: Error) -> Self {
        Self::Load(error.into())
    }
}

// So that returning one from `main` prints its message.
impl std::fmt::Debug for SaveError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
