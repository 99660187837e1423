//! Reading named assets, and finding them by path.

use subscene_schema::blob::{BlobData, BlobType};
use subscene_schema::{AssetEntry, AssetRef, Blob, TypeError};

use super::Blobs;
use crate::error::{Error, short_type_name};

impl Blobs {
    /// Reads an asset in place, as it is now.
    #[inline]
    pub fn asset<T: Blob>(&self, asset: AssetRef<T>) -> Result<T::View<'_>, Error> {
        let value = self.data(asset.to_bits()).and_then(|entry| self.data(AssetEntry::value_of(entry)?));
        match value.and_then(|value| value.view::<T>()) {
            Some(view) => Ok(view),
            None => self.convert_asset(asset),
        }
    }

    /// For an asset that was baked with an older form of its type. Almost any struct converts into any other, so the names must agree.
    #[cold]
    fn convert_asset<T: Blob>(&self, asset: AssetRef<T>) -> Result<T::View<'_>, Error> {
        if asset.is_null() {
            return Err(Error::NullAsset);
        }
        let (entry, value) = self.entry(asset).ok_or_else(|| Error::MissingAsset(format!("{asset:?}")))?;
        let mismatch =
            |difference| Error::AssetMismatch { path: entry.path.into(), wanted: short_type_name::<T>(), difference };
        let target = BlobType::of::<T>().map_err(mismatch)?;
        if entry.kind != target.ty().own_name() {
            let baked = if entry.kind.is_empty() { value.ty().ty().to_string() } else { entry.kind.into() };
            return Err(mismatch(TypeError::new(format!("it was baked as a `{baked}`"))));
        }
        self.lineage.admit(target.ty(), value.ty().ty()).map_err(mismatch)?;
        value.add_form(&value.convert(&target).map_err(mismatch)?);
        Ok(value.view::<T>().expect("it has just been given that form"))
    }

    fn entry<T>(&self, asset: AssetRef<T>) -> Option<(AssetEntry<'_>, &BlobData)> {
        let entry = AssetEntry::of(self.data(asset.to_bits())?)?;
        Some((entry, self.data(entry.value)?))
    }

    /// The asset at a path such as `items/axe.ron`, if it is loaded and is a `T`. As in a scene, the path may start with `/`.
    pub fn find_asset<T: Blob>(&self, path: &str) -> Result<AssetRef<T>, Error> {
        let asset = AssetRef::of(path.strip_prefix('/').unwrap_or(path));
        self.entry(asset).ok_or_else(|| Error::MissingAsset(format!("`{path}`")))?;
        self.asset(asset).map(|_| asset)
    }

    /// An asset's path, if it is loaded.
    pub fn asset_path<T>(&self, asset: AssetRef<T>) -> Option<&str> {
        Some(self.entry(asset)?.0.path)
    }

    /// Each loaded asset whose type is `T`, in order of path.
    pub fn assets<T: Blob>(&self) -> Vec<(&str, AssetRef<T>)> {
        let Ok(wanted) = BlobType::of::<T>() else { return Vec::new() };
        let mut same_name = Vec::new();
        let mut same_fields = Vec::new();
        for blob in self.all() {
            let asset = AssetRef::from_bits(blob.id());
            let Some((entry, value)) = self.entry(asset) else { continue };
            if !entry.kind.is_empty() && entry.kind == wanted.ty().own_name() {
                same_name.push((entry.path, asset));
            } else if value.ty().hash() == wanted.hash() {
                same_fields.push((entry.path, asset));
            }
        }
        // Weapons and shields may well have the same fields, so those count only for a type that is named otherwise in the game.
        let mut found = if same_name.is_empty() { same_fields } else { same_name };
        found.sort_unstable_by_key(|(path, _)| *path);
        found
    }
}
