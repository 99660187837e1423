//! Importers: plugins' code that reads a foreign file as a prefab.

use std::ops::{Deref, DerefMut};

use crate::bakers::isolated;
use crate::declare::Catalog;
use crate::diagnostic::catch_panic;
use crate::plugin::ImportFn;
use crate::read::{Document, Origin, Parsed, SourcePath, Sources};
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

    /// Whether designers can write a component of this name.
    pub fn has_component(&self, name: &str) -> bool {
        self.catalog.named(name).is_some()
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
