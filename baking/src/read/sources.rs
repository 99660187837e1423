//! One bake's view of the scenes folder, in which a file that several scenes use is read and parsed once.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use elsa::sync::FrozenMap;
use subscene_schema::blob::BlobData;
use subscene_schema::image::Hash;

use super::folder::Found;
use super::{Fingerprints, Folder, Input, Inputs, Unreadable};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::path::SourcePath;
use crate::syntax::Document;

pub struct Sources<'p> {
    pub folder: Folder<'p>,
    pub fingerprints: &'p Fingerprints,
    pub store: &'p Store,
}

/// What has been read and parsed. It holds for as long as its `inputs` do, which under `watch` is many bakes.
#[derive(Default)]
pub struct Store {
    files: FrozenMap<SourcePath, Box<File>>,
    inputs: Mutex<Inputs>,
}

impl Store {
    pub fn inputs(&self) -> MutexGuard<'_, Inputs> {
        self.inputs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Forgets these files, and those that were imported with their help.
    pub fn forget(&mut self, changed: &BTreeSet<SourcePath>) {
        self.files.as_mut().retain(|path, file| {
            !changed.contains(path) && file.parsed.get().is_none_or(|parsed| !parsed.inputs.has_any_of(changed))
        });
        for path in changed {
            self.inputs().forget(path);
        }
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
        self.content.get_or_init(|| sources.read(self.path, super::hash))
    }

    pub fn into_bytes(self, sources: &Sources<'_>, inputs: &mut Inputs) -> Result<Vec<u8>, Unreadable> {
        let content = self.content.into_inner().unwrap_or_else(|| sources.read(self.path, super::hash));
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
    /// The blobs that an importer built.
    pub blobs: Vec<Arc<BlobData>>,
}

impl Sources<'_> {
    fn file(&self, path: &SourcePath) -> &File {
        self.store.files.get(path).unwrap_or_else(|| self.store.files.insert(path.clone(), Box::default()))
    }

    fn read(&self, path: &SourcePath, hash: fn(&[u8]) -> Hash) -> Content {
        let limit = if path.strip_suffix(".ron").is_some() { limits::TEXT_BYTES } else { limits::FILE_BYTES };
        self.folder.read(path, limit, self.fingerprints, hash)
    }

    /// The first of these inputs that no longer holds, in words.
    pub fn first_change(&self, inputs: &Inputs, scene: Option<&SceneFile<'_>>) -> Option<String> {
        inputs.iter().find_map(|(path, input)| Some(format!("`{path}` {}", self.change(path, input, scene)?)))
    }

    pub fn has_changed(&self, path: &SourcePath, input: Input) -> bool {
        self.change(path, input, None).is_some()
    }

    fn change(&self, path: &SourcePath, input: Input, scene: Option<&SceneFile<'_>>) -> Option<&'static str> {
        match (input, self.folder.locate(path)) {
            (Input::Missing, Err(_)) | (Input::Present, Ok(_)) => None,
            (Input::Content(hash), Ok(found)) if self.hash_of(path, &found, scene) == Some(hash) => None,
            (Input::Missing, _) => Some("appeared"),
            (_, Err(_)) => Some("is gone"),
            _ => Some("changed"),
        }
    }

    fn hash_of(&self, path: &SourcePath, found: &Found<'_>, scene: Option<&SceneFile<'_>>) -> Option<Hash> {
        let Found::OnDisk(real, metadata) = found else { return None };
        match scene.filter(|scene| scene.path == path) {
            // If it must be read, it has most likely changed, and the bake will want its bytes.
            Some(scene) => {
                self.fingerprints.known(real, metadata).or_else(|| Some(scene.content(self).as_ref().ok()?.1))
            }
            None => self.fingerprints.hash(real, metadata),
        }
    }

    pub fn bytes(&self, path: &SourcePath, inputs: &mut Inputs) -> Result<&[u8], Unreadable> {
        let content = self.file(path).content.get_or_init(|| {
            // On this thread alone: while it waited for others, it could take up a job that wants this very file.
            let content = self.read(path, |bytes| blake3::hash(bytes).into());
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

    /// A RON file.
    pub fn ron(&self, path: &SourcePath, inputs: &mut Inputs) -> Result<&Parsed, Unreadable> {
        self.parsed(path, inputs, |bytes| match Document::read(path, bytes.into()) {
            Ok(document) => Parsed { document: Some(document), ..Parsed::default() },
            Err(diagnostics) => Parsed { diagnostics, ..Parsed::default() },
        })
    }
}
