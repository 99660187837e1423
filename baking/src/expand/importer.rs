//! Importers: plugins' code that reads a foreign file as a prefab.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use subscene_schema::blob::Writer;

use super::{NewObject, Tools};
use crate::declare::Catalog;
use crate::diagnostic::{BakeError, Diagnostic, Level, Place, catch_panic};
use crate::log::{Log, Scopes};
use crate::path::{SourcePath, Suffixes};
use crate::read::Parsed;
use crate::reader::{Reader, isolated};
use crate::syntax::{Document, Origin};
use crate::values::{AssumedObjects, Context, FileRef, IgnoredReferents, Layer};

type ImportFn = dyn Fn(&mut Importer<'_>) -> Result<NewObject, BakeError> + Send + Sync;

/// A plugin's importer.
#[derive(Clone)]
pub struct ImportHandler {
    pub name: &'static str,
    pub suffixes: Suffixes,
    pub run: Arc<ImportFn>,
}

/// What an importer works with. It dereferences to a [`Reader`], and its errors and warnings name the file.
pub struct Importer<'s> {
    reader: Reader<'s>,
    catalog: &'s Catalog<'s>,
    file: FileRef,
    bytes: &'s [u8],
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

    /// Checks a component that is written as for [`NewObject::component`](super::NewObject::component), and says what is wrong
    /// with it. The objects that it names are not looked for yet.
    pub fn check_component(&mut self, ron: &str) -> Result<(), String> {
        let document =
            Document::parse(&self.file.0, ron.into(), Origin::Importer).map_err(|errors| errors[0].message.clone())?;
        let layer = Layer::root_of(&document);
        let entry = self.catalog.entry(self.catalog.named(layer.name()).ok_or("there is no such component")?);
        let mut log = Log::default();
        let mut context = Context::new(&self.reader.environment.sources, &mut log);
        context.scene = Some(&AssumedObjects);
        if let Some(data) = &entry.data {
            data.encode(&[layer], &mut context, &mut IgnoredReferents::default(), &mut Writer::new(0), &mut Vec::new());
        }
        if let Some(authoring) = entry.authoring {
            (authoring.check)(&mut context, layer);
        }
        let (diagnostics, inputs) = log.finish(&Scopes::default());
        self.reader.record.inputs.append(&inputs);
        diagnostics.into_iter().find(|found| found.level == Level::Error).map_or(Ok(()), |error| Err(error.message))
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
    pub(super) fn import<'s>(&self, tools: Tools<'s>, path: &SourcePath, bytes: &'s [u8]) -> Parsed {
        let reader = Reader::new(tools.environment);
        let mut importer = Importer { reader, catalog: tools.catalog, file: FileRef(path.clone()), bytes };
        let document = isolated(|| {
            let root = catch_panic(|| format!("the importer `{}`", self.name), || (self.run)(&mut importer))?;
            let mut text = String::new();
            root.write(&mut text)?;
            Document::parse(path, text, Origin::Importer).map_err(BakeError::elsewhere)
        });
        let record = importer.reader.into_record();
        let mut parsed = Parsed { inputs: record.inputs, blobs: record.blobs, ..Parsed::default() };
        for warning in record.warnings {
            parsed.diagnostics.extend(about_file(path, Level::Warning, warning));
        }
        match document {
            Ok(document) => parsed.document = Some(document),
            Err(error) => parsed.diagnostics.extend(about_file(path, Level::Error, error)),
        }
        parsed
    }
}

fn about_file(path: &SourcePath, level: Level, BakeError(cause): BakeError) -> Vec<Diagnostic> {
    if let Some(diagnostics) = cause.elsewhere {
        return diagnostics;
    }
    let place = Place::whole_file(path.as_str());
    let diagnostic = match cause.code(level) {
        Some(code) => Diagnostic::warning(code, cause.message, place),
        None => Diagnostic::error(cause.message, place),
    };
    vec![diagnostic.help(cause.help)]
}
