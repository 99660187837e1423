//! What `bake lsp`, `bake fmt`, `bake rename`, `bake mv` and the viewer are built on. It is no part of the stable API.
//!
//! A [`Workspace`] answers questions about sources, and plans [`Change`]s to them. Each call starts from the bake's own catalog and
//! expansion:
//!
//! `forms` and `built_in` (what may be written where) → `walk` (each value with its form) → `mentions` (what each name stands for)
//!
//! Offsets are in bytes of the text as the bake reads it: UTF-8, with no byte order mark, and `\n` at the end of each line.

mod analysis;
mod built_in;
mod change;
mod colors;
mod complete;
mod cursor;
mod duplicate;
mod fixes;
mod format;
mod hover;
mod layout;
mod lines;
mod mentions;
mod moving;
mod moving_notes;
mod navigate;
mod outline;
mod placing;
mod rename;
mod verify;
mod walk;
mod write;

use std::ops::Range;

pub use change::{Change, FileChange, Refusal, escaped};
pub use colors::{Swatch, spell_color};
pub use complete::{Completion, CompletionKind, Completions};
pub use fixes::{Fix, fixes_for};
pub use lines::Lines;
pub use outline::{Heading, HeadingKind};
pub use placing::{Placed, Posing};
pub use rename::Renamed;
pub use subscene_syntax::Edit;

pub use crate::path::SourcePath;
pub use crate::project::{Effort, Workspace};
pub use crate::syntax::unix_lines;

/// Some bytes of a file's text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: SourcePath,
    pub span: Range<usize>,
}
