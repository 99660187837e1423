//! [`Context`]: what reading a value needs besides its syntax.

use super::{BlobCache, Layer, Layers, ObjectPath, ObjectRef};
use crate::diagnostic::{BakeError, Level};
use crate::limits;
use crate::log::{Log, Problem, Spot};
use crate::path::SourcePath;
use crate::read::Sources;
use crate::syntax::Shape;

/// The objects that a value can refer to.
pub trait Objects<'s> {
    /// The object that a path leads to, if it is written on `owner`. Warnings go to `log`.
    fn resolve(
        &self,
        path: ObjectPath<'s>,
        owner: Option<ObjectRef>,
        log: &mut Log<'s>,
    ) -> Result<ObjectRef, Problem<'s>>;
}

/// For a value that is only being checked: any object that it names is taken to exist.
pub struct AssumedObjects;

impl<'s> Objects<'s> for AssumedObjects {
    fn resolve(&self, path: ObjectPath<'s>, _: Option<ObjectRef>, _: &mut Log<'s>) -> Result<ObjectRef, Problem<'s>> {
        path.string.text().map(|_| ObjectRef(0))
    }
}

pub struct Context<'a, 's> {
    pub sources: &'s Sources<'s>,
    /// `None` until the scene is expanded, when no object can be referred to.
    pub scene: Option<&'a (dyn Objects<'s> + Sync)>,
    /// The object that the value is on.
    pub owner: Option<ObjectRef>,
    pub blobs: Option<&'a BlobCache>,
    pub log: &'a mut Log<'s>,
    /// The files that the value names, and where.
    pub files: Vec<(SourcePath, Spot<'s>)>,
    /// The objects that it refers to.
    pub objects: Vec<ObjectRef>,
    /// The prefabs that it has named through serde as a `PrefabId`, whose templates must be baked.
    pub templates: Vec<(SourcePath, Spot<'s>)>,
}

impl<'a, 's> Context<'a, 's> {
    /// One with no scene.
    pub fn new(sources: &'s Sources<'s>, log: &'a mut Log<'s>) -> Self {
        Self {
            sources,
            scene: None,
            owner: None,
            blobs: None,
            log,
            files: Vec::new(),
            objects: Vec::new(),
            templates: Vec::new(),
        }
    }

    /// The layers, with each `File("..")` replaced by that file's contents.
    pub fn open_files(&mut self, layers: &[Layer<'s>]) -> Option<Layers<'s>> {
        layers.iter().map(|layer| self.open_file(*layer)).collect()
    }

    /// A file may hold nothing but the name of another.
    fn open_file(&mut self, layer: Layer<'s>) -> Option<Layer<'s>> {
        let mut opened = layer;
        let mut chain = Vec::new();
        while let Some(name) = opened.call("File") {
            let path = self.log.ok(name.path())?;
            if let Some(first) = chain.iter().position(|earlier| *earlier == path) {
                let circle: Vec<_> = chain[first..].iter().chain([&path]).map(SourcePath::as_str).collect();
                let message = format!("these files lead to each other in a loop: {}", circle.join(" → "));
                return self.log.ok(Err(layer.error(message)));
            }
            if chain.len() == limits::FILE_CHAIN {
                let message =
                    format!("this leads from file to file more than the limit of {} times", limits::FILE_CHAIN);
                return self.log.ok(Err(layer.error(message)));
            }
            let parsed = self.sources.ron(&path, &mut self.log.inputs);
            opened.syntax = self.log.check_parsed(parsed, name.spot())?.root();
            chain.push(path);
        }
        Some(opened)
    }

    /// Reports what a plugin said about the value that these layers make.
    pub fn report(&mut self, level: Level, error: BakeError, layers: &[Layer<'s>]) {
        let cause = *error.0;
        if let Some(diagnostics) = &cause.elsewhere {
            self.log.push_resolved(diagnostics);
            return self.log.fail();
        }
        let naming_the_file =
            self.files.iter().find(|(path, _)| Some(path) == cause.file.as_ref()).map(|(_, spot)| *spot);
        let field = cause.field.as_ref().and_then(|path| self.find_field(layers, &field_path(path)));
        if let Some(spot) = field.or(naming_the_file).or(layers.last().map(|layer| layer.head())) {
            self.log.push(spot.quote(level, cause));
        }
    }

    /// Where a field was last written, or else as much of its path as was.
    fn find_field(&mut self, layers: &[Layer<'s>], path: &[&str]) -> Option<Spot<'s>> {
        let (name, rest) = path.split_first()?;
        let parts: Layers<'s> = self.open_files(layers)?.iter().filter_map(|layer| part_named(*layer, name)).collect();
        self.find_field(&parts, rest).or(parts.last().map(|part| part.spot()))
    }
}

/// A struct's field, a map's value, or a list's element.
fn part_named<'s>(layer: Layer<'s>, name: &str) -> Option<Layer<'s>> {
    match layer.shape() {
        Shape::Struct => layer.field(name),
        Shape::Map => layer.entries().find(|(key, _)| key.word().is_ok_and(|key| key == name)).map(|(_, value)| value),
        _ => layer.items().nth(name.parse().ok()?),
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
