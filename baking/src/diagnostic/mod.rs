//! Errors and warnings about content, as a bake reports them.

mod bake_error;
pub mod code;
mod render;
mod suggest;

use std::fmt;

use bincode::{Decode, Encode};

pub use bake_error::BakeError;
pub(crate) use bake_error::{Cause, catch_panic, function_name};
pub use render::escape;
pub(crate) use suggest::{Candidates, Help, Searches, did_you_mean, one_of};

/// How serious a diagnostic is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
#[non_exhaustive]
pub enum Level {
    /// The scene is not baked.
    Error,
    /// The scene is baked, but perhaps not as meant.
    Warning,
}

/// One error or warning. `Display` gives it in rustc's shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How serious it is.
    pub level: Level,
    /// A warning's stable name, by which it can be allowed. An error has none.
    pub code: Option<String>,
    /// What is wrong.
    pub message: String,
    /// Where.
    pub place: Place,
    /// Other places that matter, such as the instances that led into a prefab.
    pub notes: Vec<Note>,
    /// What to do about it.
    pub help: Option<String>,
    /// The name that a suggestion in the help is for, where the place may hold several.
    pub(crate) misspelt: Option<String>,
}

/// A remark about a second place.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
#[non_exhaustive]
pub struct Note {
    /// The remark.
    pub message: String,
    /// The place.
    pub place: Place,
}

/// A span of a source file. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
#[non_exhaustive]
pub struct Place {
    /// The file, starting with the scenes folder as it was given.
    pub file: String,
    /// The first line; 1 for a file as a whole.
    pub line: u32,
    /// The first column.
    pub column: u32,
    /// The line on which it ends.
    pub end_line: u32,
    /// The column just after it.
    pub end_column: u32,
    /// In a model, the path of the node.
    pub node: Option<String>,
    /// The first line's text before the span, within it, and after it; `None` for a file as a whole.
    pub(crate) excerpt: Option<[String; 3]>,
}

impl Place {
    pub(crate) fn whole_file(file: &str) -> Self {
        Self { file: file.into(), line: 1, column: 1, end_line: 1, end_column: 1, node: None, excerpt: None }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Error { "error" } else { "warning" })
    }
}

impl Diagnostic {
    pub(crate) fn error(message: impl Into<String>, place: Place) -> Self {
        Self {
            level: Level::Error,
            code: None,
            message: message.into(),
            place,
            notes: Vec::new(),
            help: None,
            misspelt: None,
        }
    }

    pub(crate) fn warning(code: &str, message: impl Into<String>, place: Place) -> Self {
        Self { level: Level::Warning, code: Some(code.into()), ..Self::error(message, place) }
    }

    pub(crate) fn help(self, help: impl Into<Help>) -> Self {
        Self { help: help.into().into_text(), ..self }
    }

    /// A note about its own place would say nothing, and is left out.
    pub(crate) fn add_note(&mut self, message: String, place: Place) {
        if place != self.place {
            self.notes.push(Note { message, place });
        }
    }

    /// Rewrites each path, which until then is relative to the scenes folder.
    pub(crate) fn relocate(mut self, locate: impl Fn(&str) -> String) -> Self {
        self.place.file = locate(&self.place.file);
        for note in &mut self.notes {
            note.place.file = locate(&note.place.file);
        }
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}
