//! Importers: plugins' code that reads a foreign file as a prefab.

use std::ops::{Deref, DerefMut};

use subscene_schema::blob::Writer;

use super::{ScopeId, Scopes};
use crate::bakers::{Batch, encode, isolated};
use crate::declare::Catalog;
use crate::diagnostic::{Log, catch_panic};
use crate::plugin::ImportFn;
use crate::read::{Document, Origin, Parsed, SourcePath, Sources};
use crate::values::{Context, Layer};
use crate::{BakeError, Diagnostic, FileRef, Level, Place, Reader};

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
        let document = Document::parse(&self.file.0, ron.into(), Origin::Importer).map_err(|error| error.message)?;
        let (layer, mut log) = (Layer { syntax: document.root(), scope: ScopeId::NONE }, Log::default());
        let entry = self.catalog.entry(self.catalog.named(layer.name()).ok_or("there is no such component")?);
        let mut context = Context { assumes_objects: true, ..Context::new(self.reader.sources, None, &mut log) };
        if let Some(data) = &entry.data {
            encode(data, &[layer], &mut context, &mut Batch::default(), &mut Writer::new(0), &mut Vec::new());
        }
        entry.authoring.into_iter().for_each(|authoring| (authoring.check)(&mut context, layer));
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

pub fn import<'s>(
    sources: &'s Sources<'s>,
    catalog: &'s Catalog<'s>,
    path: &SourcePath,
    bytes: &'s [u8],
    (name, run): (&str, &ImportFn),
) -> Parsed {
    let mut importer = Importer { reader: Reader::new(sources), catalog, file: FileRef(path.clone()), bytes };
    let document = isolated(|| {
        let mut text = String::new();
        catch_panic(|| format!("the importer `{name}`"), || run(&mut importer))?.write(&mut text)?;
        Document::parse(path, text, Origin::Importer).map_err(|error| BakeError::elsewhere(vec![*error]))
    });
    let describe = |level, error: BakeError| match *error.0 {
        crate::diagnostic::Cause { elsewhere: Some(diagnostics), .. } => diagnostics,
        cause => vec![Diagnostic::new(level, cause.message, Place::whole_file(path.as_str())).help(cause.help)],
    };
    let record = importer.reader.into_record();
    let mut diagnostics: Vec<_> =
        record.warnings.into_iter().flat_map(|warning| describe(Level::Warning, warning)).collect();
    let document = document.map_err(|error| diagnostics.extend(describe(Level::Error, error))).ok();
    Parsed { document, diagnostics, inputs: record.inputs }
}
