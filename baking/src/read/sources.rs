//! One bake's view of the scenes folder, in which a file that several scenes use is read and parsed once.

use std::fs::Metadata;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use elsa::sync::FrozenMap;
use subscene_schema::image::Hash;

use super::{Document, Fingerprints, Folder, Input, Inputs, SourcePath, Unreadable};
use crate::diagnostic::{Log, Spot};
use crate::{Diagnostic, limits};

pub struct Sources<'p> {
    pub folder: Folder<'p>,
    pub fingerprints: &'p Fingerprints,
    pub store: &'p Store,
    /// For the model formats that they read.
    pub plugins: &'p [crate::Plugin],
}

/// What has been read and worked out. It holds for as long as its `inputs` do, which under `watch` is many bakes.
#[derive(Default)]
pub struct Store {
    files: FrozenMap<SourcePath, Box<File>>,
    pub memos: crate::bakers::Memos,
    inputs: Mutex<Inputs>,
}

impl Store {
    pub fn inputs(&self) -> MutexGuard<'_, Inputs> {
        self.inputs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

type Content = Result<(Vec<u8>, Hash), Unreadable>;

fn input_of(content: &Content) -> Input {
    content.as_ref().map_or(Input::Missing, |(_, hash)| Input::Content(*hash))
}

#[derive(Default)]
struct File {
    content: OnceLock<Content>,
    parsed: OnceLock<Parsed>,
}

/// A scene's own file, which is not kept. If it is read to see whether it has changed, it is not read again to be baked.
pub struct SceneFile<'a> {
    pub path: &'a SourcePath,
    content: OnceLock<Content>,
}

impl<'a> SceneFile<'a> {
    pub fn new(path: &'a SourcePath) -> Self {
        Self { path, content: OnceLock::new() }
    }

    fn content(&self, sources: &Sources<'_>) -> &Content {
        self.content.get_or_init(|| sources.read(self.path))
    }

    pub fn into_bytes(self, sources: &Sources<'_>, inputs: &mut Inputs) -> Result<Vec<u8>, Unreadable> {
        let content = self.content.into_inner().unwrap_or_else(|| sources.read(self.path));
        inputs.record(self.path, input_of(&content));
        content.map(|(bytes, _)| bytes)
    }
}

/// A file as a syntax tree, unless it has errors.
#[derive(Default)]
pub struct Parsed {
    pub document: Option<Document>,
    pub diagnostics: Vec<Diagnostic>,
    /// What an importer read besides the file.
    pub inputs: Inputs,
}

impl Sources<'_> {
    fn file(&self, path: &SourcePath) -> &File {
        self.store.files.get(path).unwrap_or_else(|| self.store.files.insert(path.clone(), Box::default()))
    }

    fn read(&self, path: &SourcePath) -> Content {
        let limit = if path.strip_suffix(".ron").is_some() { limits::TEXT_BYTES } else { limits::FILE_BYTES };
        self.folder.read(path, limit, self.fingerprints)
    }

    /// The first of these inputs that no longer holds, in words.
    pub fn first_change(&self, inputs: &Inputs, scene: Option<&SceneFile<'_>>) -> Option<String> {
        inputs.iter().find_map(|(path, input)| {
            let hash_of = |real: &Path, metadata: &Metadata| match scene.filter(|scene| scene.path == path) {
                Some(scene) => {
                    self.fingerprints.known(real, metadata).or_else(|| Some(scene.content(self).as_ref().ok()?.1))
                }
                None => self.fingerprints.hash(real, metadata),
            };
            let change = match (input, self.folder.locate(path)) {
                (Input::Missing, Err(_)) | (Input::Present, Ok(_)) => return None,
                (Input::Content(hash), Ok(Some((real, metadata)))) if hash_of(&real, &metadata) == Some(hash) => {
                    return None;
                }
                (Input::Missing, _) => "appeared",
                (_, Err(_)) => "is gone",
                _ => "changed",
            };
            Some(format!("`{path}` {change}"))
        })
    }

    pub fn bytes(&self, path: &SourcePath, inputs: &mut Inputs) -> Result<&[u8], Unreadable> {
        let content = self.file(path).content.get_or_init(|| {
            let content = self.read(path);
            self.store.inputs().record(path, input_of(&content));
            content
        });
        inputs.record(path, input_of(content));
        content.as_ref().map(|(bytes, _)| &bytes[..]).map_err(Clone::clone)
    }

    pub fn check_exists(&self, path: &SourcePath, inputs: &mut Inputs) -> Result<(), Unreadable> {
        let found = self.folder.locate(path).map(drop);
        let input = if found.is_ok() { Input::Present } else { Input::Missing };
        inputs.record(path, input);
        self.store.inputs().record(path, input);
        found
    }

    /// A file as a syntax tree, made by `convert` if this is its first use.
    pub fn parsed<'s>(
        &'s self,
        path: &SourcePath,
        inputs: &mut Inputs,
        convert: impl FnOnce(&'s [u8]) -> Parsed,
    ) -> Result<&'s Parsed, Unreadable> {
        let bytes = self.bytes(path, inputs)?;
        let parsed = self.file(path).parsed.get_or_init(|| convert(bytes));
        inputs.append(&parsed.inputs);
        Ok(parsed)
    }

    /// A RON file. If it cannot be read, that is reported `at` the place that names it.
    pub fn document<'s>(&'s self, path: &SourcePath, at: Spot<'s>, log: &mut Log<'s>) -> Option<&'s Document> {
        let parsed = self.parsed(path, &mut log.inputs, |bytes| Parsed::ron(path, bytes.into()));
        Parsed::report(parsed, at, log)
    }
}

impl Parsed {
    pub fn ron(path: &SourcePath, bytes: Vec<u8>) -> Self {
        match Document::read(path, bytes) {
            Ok(document) => Self { document: Some(document), ..Self::default() },
            Err(error) => Self { diagnostics: vec![*error], ..Self::default() },
        }
    }

    pub fn report<'s>(parsed: Result<&'s Self, Unreadable>, at: Spot<'s>, log: &mut Log<'s>) -> Option<&'s Document> {
        let parsed = log.ok(parsed.map_err(|cause| at.error(cause.message).help(cause.help)))?;
        parsed.diagnostics.iter().for_each(|diagnostic| log.push_resolved(diagnostic));
        parsed.document.as_ref()
    }
}
