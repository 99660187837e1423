//! Jobs' products on disk.
//!
//! A large blob goes through a bake as a stand-in that has only its type, hash and size, so memory does not grow with the project.
//! Its bytes are read, and checked, when they are copied to the output. If they have gone or are damaged by then, the cache notes
//! a *loss*, and the bake starts over and makes them again.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use bincode::{Decode, Encode};
use foldhash::HashMap;
use subscene_schema::Type;
use subscene_schema::blob::{BlobData, BlobType, SharedBytes};
use subscene_schema::image::{Hash, LARGE_BLOB_BYTES, Sealed, TypePart, decode};

use super::processor::Product;
use super::shelf::{Kind, Shelf};
use crate::report::Error;

const MAGIC: &[u8; 8] = b"SUBSCJOB";

#[derive(Encode, Decode)]
struct Entry {
    /// So that a file under another's name is not believed.
    key: Hash,
    blobs: Vec<StoredBlob>,
    warnings: Vec<(String, String)>,
}

#[derive(Encode, Decode)]
struct StoredBlob {
    ty: Vec<TypePart>,
    hash: Hash,
    len: u64,
    /// `None` if they are in a file of their own.
    bytes: Option<Vec<u8>>,
}

pub struct AssetCache {
    /// `None` keeps every product in memory, and only for one bake.
    shelf: Option<Shelf>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The blobs for which there are stand-ins.
    on_disk: HashMap<Hash, Arc<BlobType>>,
    /// What each large blob was made from, in words.
    origins: BTreeMap<Hash, String>,
    loss: Option<PathBuf>,
    has_grown: bool,
    /// Why something could not be saved.
    failure: Option<String>,
}

/// The bytes of a stand-in, for a plugin that reads it.
struct StandIn {
    cache: Arc<AssetCache>,
    ty: Arc<BlobType>,
    hash: Hash,
    len: usize,
    bytes: OnceLock<SharedBytes>,
}

impl AsRef<[u8]> for StandIn {
    fn as_ref(&self) -> &[u8] {
        self.bytes.get_or_init(|| {
            // After a loss, whatever is made from these zeroes is thrown away.
            let bytes = self.cache.read(&self.ty, &self.hash).ok().filter(|bytes| bytes.len() == self.len);
            SharedBytes::copy_of(&bytes.unwrap_or_else(|| vec![0; self.len]))
        })
    }
}

impl AssetCache {
    pub fn new(shelf: Option<Shelf>) -> Arc<Self> {
        Arc::new(Self { shelf, state: Mutex::default() })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn stand_in(self: &Arc<Self>, ty: Arc<BlobType>, hash: Hash, len: usize) -> BlobData {
        self.state().on_disk.insert(hash, ty.clone());
        let bytes = StandIn { cache: self.clone(), ty: ty.clone(), hash, len, bytes: OnceLock::new() };
        BlobData::trusted(ty, hash, SharedBytes::lazy(len, bytes))
    }

    /// What the job with this key made, if all of that is there.
    pub fn find(self: &Arc<Self>, key: &Hash) -> Option<Product> {
        let shelf = self.shelf.as_ref()?;
        shelf.find(Kind::Job, key)?;
        let file = fs::read(shelf.path(Kind::Job, key)).ok()?;
        let entry: Entry = decode(Sealed::open(MAGIC, &file).ok()?.body).ok()?;
        let mut blobs = Vec::new();
        for StoredBlob { ty, hash, len, bytes } in entry.blobs {
            let ty = Type::from_parts(&ty).and_then(BlobType::new).ok()?;
            blobs.push(Arc::new(match bytes {
                Some(bytes) => BlobData::new(ty, hash, SharedBytes::copy_of(&bytes)).ok()?,
                None if shelf.find(Kind::Blob, &hash)? == len => self.stand_in(ty, hash, len.try_into().ok()?),
                None => return None,
            }));
        }
        (entry.key == *key).then_some(Product { blobs, warnings: entry.warnings })
    }

    /// Saves a product, and returns it with stand-ins for the large blobs that could be saved.
    pub fn keep(self: &Arc<Self>, key: &Hash, mut product: Product) -> Product {
        let Some(shelf) = &self.shelf else { return product };
        if let Err(cause) = self.save(shelf, key, &mut product) {
            self.state().failure = Some(format!("`{}`: {cause}", shelf.folder.display()));
        }
        self.state().has_grown = true;
        product
    }

    fn save(self: &Arc<Self>, shelf: &Shelf, key: &Hash, product: &mut Product) -> std::io::Result<()> {
        let mut entry = Entry { key: *key, blobs: Vec::new(), warnings: product.warnings.clone() };
        for blob in &mut product.blobs {
            let len = blob.bytes().len();
            let is_apart = len >= LARGE_BLOB_BYTES && blob.blobs().is_empty() && blob.prefabs().is_empty();
            let bytes = (!is_apart).then(|| blob.bytes().to_vec());
            entry.blobs.push(StoredBlob { ty: blob.ty().ty().to_parts(), hash: *blob.hash(), len: len as u64, bytes });
            if is_apart {
                shelf.write(Kind::Blob, blob.hash(), blob.bytes())?;
                *blob = Arc::new(self.stand_in(blob.ty().clone(), *blob.hash(), len));
            }
        }
        shelf.write(Kind::Job, key, &Sealed::seal(MAGIC, &entry).0)
    }

    /// The bytes of a blob for which there is a stand-in, without keeping them; `None` for any other.
    pub fn bytes_on_disk(&self, blob: &BlobData) -> Result<Option<Vec<u8>>, Error> {
        let is_on_disk = self.state().on_disk.contains_key(blob.hash());
        is_on_disk.then(|| self.read(blob.ty(), blob.hash())).transpose()
    }

    fn read(&self, ty: &BlobType, hash: &Hash) -> Result<Vec<u8>, Error> {
        let path = self.shelf.as_ref().map(|shelf| shelf.path(Kind::Blob, hash)).unwrap_or_default();
        if let Some(bytes) = fs::read(&path).ok().filter(|bytes| ty.hash_of(bytes) == *hash) {
            return Ok(bytes);
        }
        let _ = fs::remove_file(&path);
        self.state().loss = Some(path.clone());
        Err(Error::AssetLost { path })
    }

    /// Fails if a blob has been lost, so that nothing which was made without it is published.
    pub fn check(&self) -> Result<(), Error> {
        self.state().loss.clone().map_or(Ok(()), |path| Err(Error::AssetLost { path }))
    }

    /// Call it once every stand-in has been dropped.
    pub fn forget_loss(&self) {
        // What damaged one file may have damaged many, and a bake stops at the first. Reading one deletes it if it is.
        let on_disk = std::mem::take(&mut self.state().on_disk);
        for (hash, ty) in on_disk {
            let _ = self.read(&ty, &hash);
        }
        self.state().loss = None;
    }

    pub fn note_origin(&self, product: &Product, origin: &str) {
        for blob in product.blobs.iter().filter(|blob| blob.bytes().len() >= LARGE_BLOB_BYTES) {
            self.state().origins.insert(*blob.hash(), origin.into());
        }
    }

    pub fn origins(&self) -> BTreeMap<Hash, String> {
        self.state().origins.clone()
    }

    /// Keeps the cache within its size, if it has grown. Returns why something could not be saved, if anything could not.
    pub fn finish(&self, most_bytes: u64) -> Option<String> {
        let mut state = self.state();
        if let Some(shelf) = self.shelf.as_ref().filter(|_| std::mem::take(&mut state.has_grown)) {
            shelf.trim(most_bytes);
        }
        state.failure.take()
    }
}
