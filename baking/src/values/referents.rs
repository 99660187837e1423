//! What becomes of the objects, templates and blobs that a value refers to.

use std::sync::Arc;

use subscene_schema::blob::{BlobData, BlobType};
use subscene_schema::{Entity, Type};

use super::ObjectRef;
use crate::log::Spot;
use crate::path::SourcePath;

/// Takes note of what a value refers to.
pub trait Referents<'s> {
    fn object(&mut self, object: ObjectRef) -> Entity;
    fn template(&mut self, path: SourcePath, at: Spot<'s>) -> Entity;
    fn blob_type(&mut self, ty: &Arc<Type>) -> Result<Arc<BlobType>, String>;
    /// Keeps a blob, which is only made if no equal one is kept, and returns the one that is.
    fn blob(
        &mut self,
        hash: [u8; 32],
        make: &mut dyn FnMut() -> Result<Arc<BlobData>, String>,
    ) -> Result<Arc<BlobData>, String>;
}

/// For a value that is only being checked.
#[derive(Default)]
pub struct IgnoredReferents {
    /// Whether it had any.
    pub were_met: bool,
}

impl<'s> Referents<'s> for IgnoredReferents {
    fn object(&mut self, _: ObjectRef) -> Entity {
        self.were_met = true;
        Entity::NULL
    }

    fn template(&mut self, _: SourcePath, _: Spot<'s>) -> Entity {
        self.were_met = true;
        Entity::NULL
    }

    fn blob_type(&mut self, ty: &Arc<Type>) -> Result<Arc<BlobType>, String> {
        BlobType::new(Type::clone(ty)).map_err(|error| error.to_string())
    }

    fn blob(
        &mut self,
        _: [u8; 32],
        make: &mut dyn FnMut() -> Result<Arc<BlobData>, String>,
    ) -> Result<Arc<BlobData>, String> {
        self.were_met = true;
        make()
    }
}
