//! Building a large blob, or an asset, once in a scene, however many objects are written with it.

use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;
use smallvec::SmallVec;
use subscene_schema::Type;
use subscene_schema::blob::{BlobData, BlobType};

use super::Layer;
use crate::path::SourcePath;
use crate::read::Inputs;

/// A smaller blob is about as quick to build as to look up.
pub const LEAST_BYTES: usize = 4096;
/// Text of up to this length is compared. Longer text is only known again where it is the very same, as in a prefab.
const SHORT_TEXT: usize = 512;

#[derive(PartialEq, Eq, Hash)]
enum Written {
    /// The file, as paths are relative to it, and the text.
    Text(SourcePath, SmallVec<[u8; 64]>),
    Node((usize, u32)),
    Asset(SourcePath),
}

/// The address of a blob's type, and its layers. No blob holds an entity, so it does not matter which instance they are in.
#[derive(PartialEq, Eq, Hash)]
pub struct Key(usize, SmallVec<[Written; 2]>);

/// All that building a blob did.
pub struct Built {
    /// The blobs that it refers to, and last, itself.
    pub blobs: Vec<Arc<BlobData>>,
    /// The assets that it names, which are built apart.
    pub assets: Vec<NamedAsset>,
    pub inputs: Inputs,
}

#[derive(Clone)]
pub struct NamedAsset {
    pub path: SourcePath,
    pub ty: Arc<BlobType>,
}

#[derive(Default)]
pub struct BlobCache(RwLock<HashMap<Key, Arc<Built>>>);

impl Key {
    pub fn new(ty: &Arc<Type>, layers: &[Layer<'_>]) -> Self {
        let mut written = SmallVec::new();
        for Layer { syntax, .. } in layers {
            let text = syntax.source();
            written.push(if text.len() <= SHORT_TEXT {
                Written::Text(syntax.document.path.clone(), text.as_bytes().into())
            } else {
                Written::Node(syntax.identity())
            });
        }
        Self(Arc::as_ptr(ty).addr(), written)
    }

    pub fn of_asset(asset: &NamedAsset) -> Self {
        Self(Arc::as_ptr(&asset.ty).addr(), smallvec::smallvec![Written::Asset(asset.path.clone())])
    }
}

impl BlobCache {
    pub fn get(&self, key: &Key) -> Option<Arc<Built>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(key).cloned()
    }

    pub fn insert(&self, key: Key, built: Built) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert(key, Arc::new(built));
    }
}
