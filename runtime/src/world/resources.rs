//! What a world holds besides entities: resources and blobs.

use std::sync::Arc;

use subscene_schema::blob::BlobData;
use subscene_schema::{AssetRef, Blob, BlobRef};

use crate::blobs::Blobs;
use crate::error::{Error, short_type_name};
use crate::world::World;

impl World {
    /// Sets the world's one value of this type, and returns the one that it replaces.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # let mut world = World::new();
    /// struct Score(u32);
    ///
    /// world.insert_resource(Score(0));
    /// world.resource_mut::<Score>()?.0 += 10;
    /// assert_eq!(world.resource::<Score>()?.0, 10);
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    pub fn insert_resource<T: Send + Sync + 'static>(&mut self, value: T) -> Option<T> {
        self.resources.insert(value)
    }

    /// The world's `T`, made with `Default` if there is none.
    pub fn resource_or_default<T: Default + Send + Sync + 'static>(&mut self) -> &mut T {
        self.resources.get_or_default()
    }

    /// One of the resources that Subscene keeps for itself.
    pub(crate) fn own<T: Default + Send + Sync + 'static>(&mut self) -> &mut T {
        self.resources.own()
    }

    /// The world's `T`.
    pub fn resource<T: 'static>(&self) -> Result<&T, Error> {
        self.resources.get().ok_or_else(|| Error::MissingResource(short_type_name::<T>()))
    }

    /// The world's `T`.
    pub fn resource_mut<T: 'static>(&mut self) -> Result<&mut T, Error> {
        self.resources.get_mut().ok_or_else(|| Error::MissingResource(short_type_name::<T>()))
    }

    /// Takes the world's `T` out.
    pub fn remove_resource<T: 'static>(&mut self) -> Option<T> {
        self.resources.remove()
    }

    /// Reads a blob in place. `None` if the reference is null or stale, or the blob is neither a `T` nor an older form of one.
    ///
    /// ```
    /// # use subscene_runtime::prelude::*;
    /// # let mut world = World::new();
    /// #[derive(Blob)]
    /// struct Route { stops: Vec<u32> }
    ///
    /// let route = world.add_blob(&Route { stops: vec![4, 2] })?;
    /// assert_eq!(world.blob(route).unwrap().stops.as_slice(), [4, 2]);
    /// # Ok::<(), subscene_runtime::Error>(())
    /// ```
    #[inline]
    pub fn blob<T: Blob>(&self, blob: BlobRef<T>) -> Option<T::View<'_>> {
        self.blobs.get(blob)
    }

    /// Reads a named asset in place, as it is now. [`Blobs`] can also find assets by path, and list them.
    #[inline]
    pub fn asset<T: Blob>(&self, asset: AssetRef<T>) -> Result<T::View<'_>, Error> {
        self.blobs.asset(asset)
    }

    /// Every blob and named asset that the world holds.
    pub fn blobs(&self) -> &Blobs {
        &self.blobs
    }

    /// Stores a value as a blob, unless an equal one is held already.
    ///
    /// It lasts until [`release_unused_blobs`](Self::release_unused_blobs) finds it unused.
    pub fn add_blob<T: Blob>(&mut self, value: &T) -> Result<BlobRef<T>, Error> {
        let blob = Arc::new(BlobData::of(value).map_err(|error| Error::InvalidBlob(error.to_string()))?);
        self.add_blob_data(&blob).map(|()| BlobRef::from_bits(blob.id()))
    }

    #[doc(hidden)]
    pub fn add_blob_data(&mut self, blob: &Arc<BlobData>) -> Result<(), Error> {
        // Unlike a load, this does not take another version of an asset.
        if let Some(held) = self.blobs.data(blob.id()).filter(|held| held.hash() != blob.hash()) {
            return Err(Error::InvalidBlob(held.clash_with(blob)));
        }
        self.blobs.hold(blob, 0);
        Ok(())
    }

    /// Releases each blob that no loaded section brought, no baked component refers to, and no
    /// [`BlobHandle`](crate::BlobHandle) holds. Unloading and live link do this by themselves, and so, every 256th
    /// call, does [`stream`](Self::stream).
    pub fn release_unused_blobs(&mut self) {
        self.blobs.sweep(|found| self.storage.visit_blob_refs(found));
    }
}
