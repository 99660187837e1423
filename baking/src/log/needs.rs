//! What a bake of only some of a scene's objects has to say about the rest, and about the files that each object rests on.

use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::path::SourcePath;
use crate::read::Input;

/// Something that was left out, and turns out to matter.
#[derive(Clone, PartialEq)]
pub enum Need {
    /// The object at this path.
    Object(String),
    /// All the children of the object at this position in the tree.
    Children(u32),
    /// A larger share of the objects that a scene may have.
    Room,
    /// The whole scene, for this reason.
    Everything(&'static str),
}

impl Need {
    pub fn everything(&self) -> Option<&'static str> {
        if let Self::Everything(reason) = self { Some(reason) } else { None }
    }
}

/// One thing that holds for a scene for as long as any of its objects uses a certain file.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Dependency {
    File(SourcePath, Input),
    /// A warning from the file's importer.
    Notice(Arc<Diagnostic>),
    /// The file is baked into the scene as a template.
    Template(SourcePath),
}

/// The dependencies of a prefab or of a generator's run.
pub type Dependencies = Arc<[Dependency]>;
