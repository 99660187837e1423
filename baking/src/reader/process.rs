//! Running a [`Processor`] on behalf of a plugin.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;

use subscene_schema::image::Hash;

use super::{Reader, cannot_read, isolated};
use crate::assets::{self, Asset, Outcome, Processor};
use crate::diagnostic::BakeError;
use crate::values::FileRef;

/// What a [`Processor`] reads: a file, or a part of one. A [`FileRef`] converts into it.
#[derive(Clone, Debug)]
pub struct AssetSource {
    file: FileRef,
    /// What the part is called, and its bytes.
    part: Option<(String, Arc<[u8]>)>,
}

impl From<FileRef> for AssetSource {
    fn from(file: FileRef) -> Self {
        Self { file, part: None }
    }
}

impl AssetSource {
    /// Bytes that were taken out of a file. `part` is for messages, as in "the image `Bark`". If the processor's own value holds all
    /// the data, they may be empty.
    pub fn inside(file: FileRef, part: impl Into<String>, bytes: Arc<[u8]>) -> Self {
        Self { file, part: Some((part.into(), bytes)) }
    }

    fn name(&self) -> String {
        match &self.part {
            Some((part, _)) => format!("{part} of `{}`", self.file.path()),
            None => format!("`{}`", self.file.path()),
        }
    }
}

impl Reader<'_> {
    /// Runs a processor on the contents of some sources, unless the cache has the result. Then a file that has not changed is not
    /// even read. The blobs that it makes are there for components to refer to.
    ///
    /// Each call hashes the processor and looks at the files. Where many objects share an asset, call it from a [`memo`](Self::memo).
    pub fn process<P: Processor>(
        &mut self,
        processor: &P,
        sources: &[AssetSource],
    ) -> Result<Asset<P::Output>, BakeError> {
        let assets = self.environment.assets;
        let names: Vec<_> = sources.iter().map(AssetSource::name).collect();
        let name = if names.is_empty() { format!("`{}`", P::NAME) } else { names.join(" and ") };
        let about = |error: BakeError| {
            let mut error = error.within(&name);
            error.0.file = sources.first().map(|source| source.file.0.clone());
            error
        };
        let product = self.find_or_run(processor, sources, &name)?.map_err(about)?;

        for (code, message) in &product.warnings {
            let warning = about(BakeError::new(message));
            let known = assets.setup.warning_codes.iter().find(|known| *known == code);
            self.warn(if let Some(code) = known { warning.code(code) } else { warning });
        }
        assets.setup.cache.note_origin(&product, &name);
        self.record.blobs.extend_from_slice(&product.blobs);
        Ok(Asset(product.blobs.last().expect("a product has an output").clone(), PhantomData))
    }

    /// The outer error is about reading a source.
    fn find_or_run<P: Processor>(
        &mut self,
        processor: &P,
        sources: &[AssetSource],
        name: &str,
    ) -> Result<Outcome, BakeError> {
        let assets = self.environment.assets;
        let recipe = assets.recipe(processor)?;
        let hashes: Option<Vec<Hash>> = sources.iter().map(|source| self.hash_of(source)).collect();
        if let Some(outcome) = hashes.and_then(|hashes| assets.find::<P>(&assets::key(&recipe, hashes.into_iter()))) {
            return Ok(outcome);
        }
        let contents: Vec<_> = sources.iter().map(|source| self.contents_of(source)).collect::<Result<_, _>>()?;
        // From the bytes themselves, in case a file has changed just now.
        let key = assets::key(&recipe, contents.iter().map(|(_, hash)| *hash));
        let bytes: Vec<&[u8]> = contents.iter().map(|(bytes, _)| &**bytes).collect();
        Ok(isolated(|| assets.run(&key, processor, &bytes, name)))
    }

    fn hash_of(&mut self, source: &AssetSource) -> Option<Hash> {
        match &source.part {
            Some((_, bytes)) => Some(blake3::hash(bytes).into()),
            None => self.environment.sources.hash(&source.file.0, &mut self.record.inputs),
        }
    }

    fn contents_of<'b>(&mut self, source: &'b AssetSource) -> Result<(Cow<'b, [u8]>, Hash), BakeError> {
        if let Some((_, bytes)) = &source.part {
            return Ok((Cow::Borrowed(bytes), blake3::hash(bytes).into()));
        }
        let read = self.environment.sources.read_once(&source.file.0, &mut self.record.inputs);
        read.map(|(bytes, hash)| (Cow::Owned(bytes), hash)).map_err(|cause| cannot_read(&source.file, cause))
    }
}
