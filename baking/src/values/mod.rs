//! From layers of syntax to values: as bytes, through a layout, or as a plugin's type, through serde.
//!
//! A value may be written several times: in a declaration's defaults, a prefab, an instance, an override. Each is a
//! [`Layer`]. Structs merge field by field, and for anything else the last layer wins.

mod deserialize;
mod encode;
mod layer;
mod numbers;
mod references;

pub(crate) use deserialize::deserialize;
pub(crate) use encode::{Encoder, Referents};
pub(crate) use layer::{Layer, Layers};
pub use references::{FileRef, ObjectRef, PrefabRef, SceneRef};

use crate::diagnostic::{Log, Spot};
use crate::expand::Tree;
use crate::read::{SourcePath, Sources};

/// What reading a value needs besides its syntax.
pub(crate) struct Context<'a, 's> {
    pub sources: &'s Sources<'s>,
    /// `None` until the scene is expanded, when no object can be referred to.
    pub tree: Option<&'a Tree<'s>>,
    /// Set when a value is only being checked, and any object that it names is taken to exist.
    pub assumes_objects: bool,
    pub log: &'a mut Log<'s>,
    /// The files that the value names, and where.
    pub files: Vec<(SourcePath, Spot<'s>)>,
    /// The objects that it refers to.
    pub objects: Vec<ObjectRef>,
}

impl<'a, 's> Context<'a, 's> {
    pub fn new(sources: &'s Sources<'s>, tree: Option<&'a Tree<'s>>, log: &'a mut Log<'s>) -> Self {
        Self { sources, tree, assumes_objects: false, log, files: Vec::new(), objects: Vec::new() }
    }

    /// Reports what a plugin said about the value that these layers make.
    pub fn report(&mut self, level: crate::Level, error: crate::BakeError, layers: &[Layer<'s>]) {
        let cause = *error.0;
        if let Some(diagnostics) = cause.elsewhere {
            diagnostics.iter().for_each(|diagnostic| self.log.push_resolved(diagnostic));
            return self.log.fail();
        }
        let named = self.files.iter().find(|(path, _)| Some(path) == cause.file.as_ref()).map(|(_, spot)| *spot);
        let field = cause.field.and_then(|path| self.find_field(layers, &field_path(&path)));
        if let Some(spot) = field.or(named).or(layers.last().map(|layer| layer.head())) {
            self.log.push(spot.problem(level, cause.message).help(cause.help));
        }
    }

    /// Where a field was last written, or else as much of its path as was.
    fn find_field(&mut self, layers: &[Layer<'s>], path: &[&str]) -> Option<Spot<'s>> {
        let (name, rest) = path.split_first()?;
        let opened = self.open_files(layers)?;
        let part = |layer: &Layer<'s>| match layer.shape() {
            crate::read::Shape::Struct => layer.field(name),
            crate::read::Shape::Map => {
                layer.entries().find(|(key, _)| key.word().is_ok_and(|key| key == *name)).map(|(_, value)| value)
            }
            _ => layer.items().nth(name.parse().ok()?),
        };
        let parts: Layers<'s> = opened.iter().filter_map(part).collect();
        self.find_field(&parts, rest).or(parts.last().map(|part| part.spot()))
    }
}

/// The names in `a.b.1` or `a.b[1]`. A map's key may itself be a bracket.
fn field_path(path: &str) -> Vec<&str> {
    fn split(name: &str) -> Vec<&str> {
        match name.strip_suffix(']').and_then(|name| name.rsplit_once('[')) {
            Some((list, index)) if index.parse::<usize>().is_ok() => [split(list), vec![index]].concat(),
            _ => vec![name],
        }
    }
    path.split('.').flat_map(split).collect()
}
