//! Importers: plugins' code that reads a foreign file as a prefab.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use super::{Extensions, NewObject, Tools};
use crate::declare::Catalog;
use crate::diagnostic::{BakeError, Diagnostic, Level, Place, catch_panic, code};
use crate::forms::Forms;
use crate::path::{SourcePath, Suffixes};
use crate::read::{FileParts, Parsed, Unreadable};
use crate::reader::{Reader, isolated};
use crate::syntax::{Document, Origin};
use crate::values::FileRef;

type ImportFn = dyn Fn(&mut Importer<'_>) -> Result<NewObject, BakeError> + Send + Sync;
type PartFn = dyn Fn(&str) -> Result<NewObject, BakeError> + Send + Sync;

/// A plugin's importer.
#[derive(Clone)]
pub struct ImportHandler {
    pub name: &'static str,
    pub suffixes: Suffixes,
    pub run: Arc<ImportFn>,
}

/// What an importer works with. It dereferences to a [`Reader`], and its errors and warnings name the file.
pub struct Importer<'s> {
    pub(super) reader: Reader<'s>,
    pub(super) catalog: &'s Catalog<'s>,
    pub(super) extensions: &'s Extensions<'s>,
    file: FileRef,
    bytes: &'s [u8],
    /// With how many warnings there were when it was given.
    parts: Option<(Box<PartFn>, usize)>,
    /// These two are made when they are first needed. The second is by a prefab's former path.
    pub(super) forms: Option<Arc<Forms<'s>>>,
    pub(super) moved_prefabs: Option<BTreeMap<SourcePath, Vec<SourcePath>>>,
}

impl<'s> Importer<'s> {
    /// The file to import.
    pub fn file(&self) -> &FileRef {
        &self.file
    }

    /// Its contents.
    pub fn bytes(&self) -> &'s [u8] {
        self.bytes
    }

    /// Lets scenes place a part of the file, as `"kit.glb#Door"`. `make` gets what follows the `#`, once for each part that is used,
    /// and returns a prefab's root. If that is [`named_by_position`](NewObject::named_by_position), using the part gets a warning.
    ///
    /// Warnings given before this call are shown for any part. Later ones are shown only where the whole file is placed.
    pub fn offer_parts(&mut self, make: impl Fn(&str) -> Result<NewObject, BakeError> + Send + Sync + 'static) {
        self.parts = Some((Box::new(make), self.reader.record.warnings.len()));
    }

    /// Checks a component that is written as for [`NewObject::component`](super::NewObject::component), and says what is wrong
    /// with it. The objects that it names are not looked for yet.
    pub fn check_component(&mut self, ron: &str) -> Result<(), String> {
        self.check_fields(ron).into_iter().next().map_or(Ok(()), |(_, message, _)| Err(message))
    }
}

impl<'s> Deref for Importer<'s> {
    type Target = Reader<'s>;

    fn deref(&self) -> &Reader<'s> {
        &self.reader
    }
}

impl DerefMut for Importer<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.reader
    }
}

impl ImportHandler {
    pub(super) fn import(&self, tools: Tools<'_>, path: &SourcePath, bytes: &[u8]) -> Parsed {
        tools.environment.forgetful(|environment| self.import_in(Tools { environment, ..tools }, path, bytes))
    }

    fn import_in<'s>(&self, tools: Tools<'s>, path: &SourcePath, bytes: &'s [u8]) -> Parsed {
        let mut importer = Importer {
            reader: Reader::new(tools.environment),
            catalog: tools.catalog,
            extensions: tools.extensions,
            file: FileRef(path.clone()),
            bytes,
            parts: None,
            forms: None,
            moved_prefabs: None,
        };
        let document = isolated(|| {
            let root = catch_panic(|| format!("the importer `{}`", self.name), || (self.run)(&mut importer))?;
            document_of(&root, path)
        });
        let record = importer.reader.into_record();
        let mut parsed = Parsed { inputs: record.inputs, blobs: record.blobs, ..Parsed::default() };
        for warning in &record.warnings {
            parsed.diagnostics.extend(about_file(path, Level::Warning, warning.clone()));
        }
        match document {
            Ok(mut document) => {
                document.has_told_of_model = tells_of_model(&record.warnings, path);
                parsed.document = Some(document);
            }
            Err(error) => parsed.diagnostics.extend(about_file(path, Level::Error, error)),
        }
        if let Some((make, shared)) = importer.parts {
            let warnings = record.warnings[..shared].to_vec();
            let maker = PartMaker { importer: self.name, path: path.clone(), warnings, make };
            parsed.parts = Some(FileParts::new(move |name| maker.part(name)));
        }
        parsed
    }
}

struct PartMaker {
    importer: &'static str,
    path: SourcePath,
    /// Those that hold for every part.
    warnings: Vec<BakeError>,
    make: Box<PartFn>,
}

impl PartMaker {
    fn part(&self, name: &str) -> Result<Parsed, Unreadable> {
        let path = &self.path;
        let mut warnings = self.warnings.clone();
        let document = isolated(|| {
            let mut root = catch_panic(|| format!("the importer `{}`", self.importer), || (self.make)(name))?;
            if root.take_named_by_position() {
                let message = format!("the name `#{name}` depends on the order of things in this file");
                let warning = BakeError::new(message).help("give the part a name of its own, and export it again");
                warnings.push(warning.code(code::POSITIONAL_NAME));
            }
            document_of(&root, path)
        });
        let mut document = document.map_err(|BakeError(cause)| Unreadable {
            message: format!("in `{path}`: {}", cause.message),
            help: cause.help,
        })?;
        document.has_told_of_model = tells_of_model(&warnings, path);
        let diagnostics = warnings.into_iter().flat_map(|warning| about_file(path, Level::Warning, warning)).collect();
        Ok(Parsed { document: Some(document), diagnostics, ..Parsed::default() })
    }
}

fn document_of(root: &NewObject, path: &SourcePath) -> Result<Document, BakeError> {
    let mut text = String::new();
    root.write(&mut text)?;
    Document::parse(path, text, Origin::Importer).map_err(BakeError::elsewhere)
}

fn tells_of_model(warnings: &[BakeError], path: &SourcePath) -> bool {
    warnings.iter().any(|warning| warning.0.model.as_ref() == Some(path))
}

fn about_file(path: &SourcePath, level: Level, BakeError(cause): BakeError) -> Vec<Diagnostic> {
    if let Some(diagnostics) = cause.elsewhere {
        return diagnostics;
    }
    let place = Place { node: cause.field.clone(), ..Place::whole_file(path.as_str()) };
    let diagnostic = match cause.code(level) {
        Some(code) => Diagnostic::warning(code, cause.message, place),
        None => Diagnostic::error(cause.message, place),
    };
    vec![diagnostic.help(cause.help)]
}
