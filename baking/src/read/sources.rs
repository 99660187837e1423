//! One bake's view of the scenes folder, in which a file that several scenes use is read and parsed once.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use elsa::sync::FrozenMap;
use subscene_schema::blob::BlobData;
use subscene_schema::image::Hash;

use super::folder::Found;
use super::{FileParts, Fingerprints, Folder, Input, Inputs, Unreadable};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::path::SourcePath;
use crate::syntax::Document;

#[derive(Clone, Copy)]
pub struct Sources<'p> {
    pub folder: &'p Folder<'p>,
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
            let imported = file.imported.get().and_then(|(parsed, _)| parsed.as_ref().ok());
            !changed.contains(path) && imported.is_none_or(|parsed| !parsed.inputs.has_any_of(changed))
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

fn listing_of(files: &[SourcePath]) -> Input {
    Input::Listing(blake3::hash(&subscene_schema::image::encode(&files)).into())
}

#[derive(Default)]
struct File {
    content: OnceLock<Content>,
    parsed: OnceLock<Parsed>,
    imported: OnceLock<(Result<Parsed, Unreadable>, Input)>,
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
    /// The parts that an importer offers.
    pub parts: Option<FileParts>,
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
        if let Input::Listing(_) = input {
            return (input != listing_of(&self.folder.files_below(path))).then_some("gained or lost a file");
        }
        match (input, self.folder.locate(path)) {
            (Input::Missing, Err(_)) | (Input::Present, Ok(_)) => None,
            (Input::Content(hash), Ok(found)) if self.hash_of(path, &found, scene) == Some(hash) => None,
            (Input::Missing, _) => Some("appeared"),
            (_, Err(_)) => Some("is gone"),
            _ => Some("changed"),
        }
    }

    fn hash_of(&self, path: &SourcePath, found: &Found<'_>, scene: Option<&SceneFile<'_>>) -> Option<Hash> {
        let (real, metadata) = match found {
            Found::OnDisk(real, metadata) => (real, metadata),
            Found::Unsaved(unsaved) => return Some(unsaved.hash()),
            Found::InMemory(_) => return None,
        };
        match scene.filter(|scene| scene.path == path) {
            // If it must be read, it has most likely changed, and the bake will want its bytes.
            Some(scene) => {
                self.fingerprints.known(real, metadata).or_else(|| Some(scene.content(self).as_ref().ok()?.1))
            }
            None => self.fingerprints.hash(real, metadata),
        }
    }

    /// The hash of a file on disk, for which it need not be read.
    pub fn hash(&self, path: &SourcePath, inputs: &mut Inputs) -> Option<Hash> {
        let hash = match self.folder.locate(path).ok()? {
            Found::InMemory(bytes) => blake3::hash(bytes).into(),
            Found::Unsaved(unsaved) => unsaved.hash(),
            // One that is too large is refused when it is read, and hashing it first would take long.
            Found::OnDisk(_, metadata) if metadata.len() > limits::FILE_BYTES => return None,
            Found::OnDisk(real, metadata) => self.fingerprints.hash(&real, &metadata)?,
        };
        inputs.record(path, Input::Content(hash));
        self.store.inputs().record(path, Input::Content(hash));
        Some(hash)
    }

    /// A file's bytes and hash, which are not kept.
    pub fn read_once(&self, path: &SourcePath, inputs: &mut Inputs) -> Content {
        // On this thread alone: while it waited for others, it could take up a job that wants this very file.
        let content = self.read(path, |bytes| blake3::hash(bytes).into());
        inputs.record(path, input_of(&content));
        self.store.inputs().record(path, input_of(&content));
        content
    }

    pub fn bytes(&self, path: &SourcePath, inputs: &mut Inputs) -> Result<&[u8], Unreadable> {
        let content = self.file(path).content.get_or_init(|| self.read_once(path, inputs));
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

    /// The files in and below a folder, in order; or the one file at this path.
    pub fn files_below(&self, path: &SourcePath, inputs: &mut Inputs) -> Vec<SourcePath> {
        let files = self.folder.files_below(path);
        // A path has one record, and a file's is made by whoever reads it.
        let is_file = self.folder.locate(path).is_ok();
        inputs.record(path, if is_file { Input::Present } else { listing_of(&files) });
        if is_file { vec![path.clone()] } else { files }
    }

    /// A file as a syntax tree, made by `import` if this is its first use. Its bytes are not kept.
    pub fn imported(
        &self,
        path: &SourcePath,
        inputs: &mut Inputs,
        import: impl FnOnce(Vec<u8>) -> Parsed,
    ) -> Result<&Parsed, Unreadable> {
        let (parsed, input) = self.file(path).imported.get_or_init(|| {
            let content = self.read_once(path, inputs);
            let input = input_of(&content);
            let parsed = content.map(|(bytes, _)| import(bytes));
            // So that it is imported again if one of them changes, be that only a folder's listing.
            if let Ok(parsed) = &parsed {
                self.store.inputs().append(&parsed.inputs);
            }
            (parsed, input)
        });
        inputs.record(path, *input);
        let parsed = parsed.as_ref().map_err(Clone::clone)?;
        inputs.append(&parsed.inputs);
        Ok(parsed)
    }

    /// A RON file.
    pub fn ron(&self, path: &SourcePath, inputs: &mut Inputs) -> Result<&Parsed, Unreadable> {
        let bytes = self.bytes(path, inputs)?;
        Ok(self.file(path).parsed.get_or_init(|| match Document::read(path, bytes.into()) {
            Ok(document) => Parsed { document: Some(document), ..Parsed::default() },
            Err(diagnostics) => Parsed { diagnostics, ..Parsed::default() },
        }))
    }
}
