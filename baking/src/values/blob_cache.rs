//! Building a large blob once in a scene, however many objects are written with it.

use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;
use smallvec::SmallVec;
use subscene_schema::Type;
use subscene_schema::blob::BlobData;

use super::Layer;
use crate::read::Inputs;

/// A smaller blob is about as quick to build as to look up.
pub const LEAST_BYTES: usize = 4096;
/// Text of up to this length is compared. Longer text is only known again where it is the very same, as in a prefab.
const SHORT_TEXT: usize = 512;

#[derive(PartialEq, Eq, Hash)]
enum Written<'s> {
    /// The document's address, as paths are relative to it, and the text.
    Text(usize, &'s str),
    Node((usize, u32)),
}

/// The address of a blob's type, and its layers. No blob holds an entity, so it does not matter which instance they are in.
#[derive(PartialEq, Eq, Hash)]
pub struct Key<'s>(usize, SmallVec<[Written<'s>; 2]>);

/// All that building a blob did.
pub struct Built {
    /// The blobs that it refers to, and last, itself.
    pub blobs: Vec<Arc<BlobData>>,
    pub inputs: Inputs,
}

#[derive(Default)]
pub struct BlobCache<'s>(RwLock<HashMap<Key<'s>, Arc<Built>>>);

impl<'s> Key<'s> {
    pub fn new(ty: &Arc<Type>, layers: &[Layer<'s>]) -> Self {
        let mut written = SmallVec::new();
        for Layer { syntax, .. } in layers {
            let text = syntax.source();
            let (document, _) = syntax.identity();
            written.push(if text.len() <= SHORT_TEXT {
                Written::Text(document, text)
            } else {
                Written::Node(syntax.identity())
            });
        }
        Self(Arc::as_ptr(ty).addr(), written)
    }
}

impl<'s> BlobCache<'s> {
    pub fn get(&self, key: &Key<'s>) -> Option<Arc<Built>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(key).cloned()
    }

    pub fn insert(&self, key: Key<'s>, built: Built) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert(key, Arc::new(built));
    }
}
