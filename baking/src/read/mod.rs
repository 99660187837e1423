//! From files to syntax trees.

mod cursor;
mod fingerprints;
mod folder;
mod inputs;
mod parse;
mod path;
mod reparse;
mod sources;
mod syntax;
mod syntax_error;
mod text;

pub use fingerprints::{Fingerprints, Table};
pub use folder::{Folder, Unreadable};
pub use inputs::{Input, Inputs};
pub use path::{FileKind, SourcePath};
pub use reparse::Reused;
pub use sources::{Parsed, SceneFile, Sources, Store};
pub use syntax::{Document, Origin, Shape, Syntax};
