//! From files to syntax trees.

mod cursor;
mod folder;
mod inputs;
mod parse;
mod path;
mod sources;
mod syntax;
mod syntax_error;
mod text;

pub use folder::{Folder, Unreadable};
pub use inputs::{Input, Inputs};
pub use path::{FileKind, SourcePath};
pub use sources::{Parsed, Sources};
pub use syntax::{Document, Origin, Shape, Syntax};
