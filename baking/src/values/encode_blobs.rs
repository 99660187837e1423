//! Building the blobs and the named assets that a value refers to.
//!
//! A reference to an asset is only its path's hash, so an asset is built after the value that names it. That lets assets name each
//! other in circles, and in chains of any length.

use std::sync::Arc;

use foldhash::HashSet;
use subscene_schema::blob::{BlobData, BlobType, SharedBytes, Writer};
use subscene_schema::{AssetEntry, AssetRef, AssetType, Type};

use super::blob_cache::{self, Built, Key, NamedAsset};
use super::{Encoder, Layer};
use crate::log::Problem;
use crate::path::{SourcePath, composed};

/// `None` if it has errors, which have been reported.
type Outcome = Result<Option<Arc<BlobData>>, String>;

impl<'s> Encoder<'_, '_, 's> {
    /// The bits of a reference to the blob that these layers make. There is at least one.
    pub(super) fn blob(&mut self, ty: &Arc<Type>, layers: &[Layer<'s>], name: &str) -> Result<u64, String> {
        self.cached(Key::new(ty, layers), layers[0], |encoder| {
            let blob_type = encoder.referents.blob_type(ty)?;
            encoder.build_blob(&blob_type, layers, name)
        })
    }

    fn cached(&mut self, key: Key, at: Layer<'s>, build: impl FnOnce(&mut Self) -> Outcome) -> Result<u64, String> {
        if let Some(built) = self.context.blobs.and_then(|cache| cache.get(&key)) {
            self.context.log.inputs.append(&built.inputs);
            self.assets.extend(built.assets.iter().map(|asset| (asset.clone(), at)));
            let mut bits = 0;
            for blob in &built.blobs {
                bits = self.keep(blob)?.id();
                self.blobs.push(blob.clone());
            }
            return Ok(bits);
        }

        let earlier_inputs = std::mem::take(&mut self.context.log.inputs);
        let earlier_blobs = self.blobs.len();
        let earlier_assets = self.assets.len();
        let before = (self.context.log.problems(), self.templates);
        let built = build(self);
        let inputs = std::mem::replace(&mut self.context.log.inputs, earlier_inputs);
        self.context.log.inputs.append(&inputs);
        let Some(blob) = built? else { return Ok(0) };
        let bits = blob.id();
        let is_worth_keeping = blob.bytes().len() >= blob_cache::LEAST_BYTES || blob.ty().is_asset_entry();
        self.blobs.push(blob);

        // A warning or a template has a place, which another use of the blob would not share.
        if is_worth_keeping
            && before == (self.context.log.problems(), self.templates)
            && let Some(cache) = self.context.blobs
        {
            let assets = self.assets[earlier_assets..].iter().map(|(asset, _)| asset.clone()).collect();
            cache.insert(key, Built { blobs: self.blobs[earlier_blobs..].to_vec(), assets, inputs });
        }
        Ok(bits)
    }

    fn keep(&mut self, blob: &Arc<BlobData>) -> Result<Arc<BlobData>, String> {
        self.referents.blob(*blob.hash(), &mut || Ok(blob.clone()))
    }

    pub(super) fn keep_bytes(&mut self, ty: &Arc<BlobType>, bytes: &[u8]) -> Result<Arc<BlobData>, String> {
        let hash = ty.hash_of(bytes);
        self.referents.blob(hash, &mut || {
            BlobData::new(ty.clone(), hash, SharedBytes::copy_of(bytes))
                .map(Arc::new)
                .map_err(|error| error.to_string())
        })
    }

    fn build_blob(&mut self, ty: &Arc<BlobType>, layers: &[Layer<'s>], name: &str) -> Outcome {
        let errors = self.context.log.errors();
        let bytes = self.root(ty.ty(), layers, name);
        if self.context.log.errors() > errors { Ok(None) } else { self.keep_bytes(ty, &bytes).map(Some) }
    }

    /// The bits of a reference to the asset that `layer` names.
    pub(super) fn asset(&mut self, ty: &AssetType, layer: Layer<'s>) -> Result<u64, Problem<'s>> {
        let ty = ty.target().map_err(|error| layer.error(error.to_string()))?;
        let path = self.context.file("Asset", layer)?;
        self.name_asset(&path, ty, layer)
    }

    /// The same for a file that `at` has led to. [`build_assets`](Self::build_assets) must follow.
    pub fn name_asset(&mut self, path: &SourcePath, ty: Arc<BlobType>, at: Layer<'s>) -> Result<u64, Problem<'s>> {
        let exists = self.context.sources.check_exists(path, &mut self.context.log.inputs);
        exists.map_err(|cause| at.error(cause.message).help(cause.help))?;
        // So that an asset has one name, however this system or this scene encodes its accents.
        let path = SourcePath::new(&composed(path.as_str()));
        let bits = AssetRef::<()>::of(path.as_str()).to_bits();
        self.assets.push((NamedAsset { path, ty }, at));
        Ok(bits)
    }

    /// Builds each asset that has been named, and those that it names.
    #[inline]
    pub fn build_assets(&mut self) {
        if self.assets.is_empty() {
            return;
        }
        let mut built = HashSet::default();
        while let Some((asset, at)) = self.assets.pop() {
            if built.insert((asset.path.clone(), *asset.ty.hash(), asset.ty.ty().own_name().to_owned())) {
                let outcome = self.cached(Key::of_asset(&asset), at, |encoder| encoder.build_asset(&asset, at));
                self.context.log.ok(outcome.map_err(|cause| at.error(cause)));
            }
        }
    }

    /// Returns its entry.
    fn build_asset(&mut self, NamedAsset { path, ty }: &NamedAsset, at: Layer<'s>) -> Outcome {
        let kind = ty.ty().own_name();
        let sources = self.context.sources;
        let value = if matches!(ty.ty(), Type::Bytes) {
            let (bytes, _) = sources.read_once(path, &mut self.context.log.inputs).map_err(|cause| cause.message)?;
            let mut writer = Writer::new(ty.ty().size() as usize);
            writer.string(0, &bytes);
            Some(self.keep_bytes(ty, &writer.finish())?)
        } else {
            let parsed = sources.ron(path, &mut self.context.log.inputs);
            let Some(document) = self.context.log.check_parsed(parsed, at.spot()) else { return Ok(None) };
            let root = Layer { syntax: document.root(), ..at };
            if self.context.log.ok(check_asset_wrapper(root, ty.ty())).is_none() {
                return Ok(None);
            }
            self.build_blob(ty, &[root], if kind.is_empty() { "asset" } else { kind })?
        };
        let Some(value) = value else { return Ok(None) };
        let entry = AssetEntry { path: path.as_str(), kind, value: value.id() }.to_blob();
        self.blobs.push(value);
        self.keep(&Arc::new(entry.map_err(|error| error.to_string())?)).map(Some)
    }
}

/// Every field has a default, so a file that holds another type could otherwise pass for this one.
fn check_asset_wrapper<'s>(root: Layer<'s>, ty: &Type) -> Result<(), Problem<'s>> {
    let Type::Struct(wanted) = ty else { return Ok(()) };
    let is_tuple = wanted.fields.first().is_some_and(|field| field.name == "0");
    let wanted = ty.own_name();
    let short_name = wanted.rsplit("::").next().unwrap_or(wanted);
    if is_tuple || wanted.is_empty() || ["", "File", short_name].contains(&root.name()) {
        return Ok(());
    }
    let message = format!("this asset is used as `{wanted}`, but its file holds `{}`", root.name());
    Err(root.head().error(message).help(format!("write `{short_name}(..)`, or only the `( )`")))
}
