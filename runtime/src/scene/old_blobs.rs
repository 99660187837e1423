//! Converting a section's blobs as it loads, where a component shows that they are older than the code.
//!
//! A world would convert each at its first read anyway. Doing it here keeps the work off the game's thread, and makes a value that
//! cannot be converted an error of the load.

use std::sync::{Arc, Mutex, PoisonError, Weak};

use foldhash::{HashMap, HashSet};
use subscene_schema::TypeError;
use subscene_schema::blob::{BlobData, BlobType, Converted};
use subscene_schema::image::Hash;

use super::LoadError;
use super::translate::Translator;
use crate::storage::mismatch;

/// A library's conversions that some world still holds, so that the next section to bring a blob need not convert it again.
#[derive(Default)]
pub struct ConvertedBlobs(Mutex<HashMap<(Hash, Hash), Weak<Converted>>>);

impl ConvertedBlobs {
    fn get_or_convert(&self, blob: &BlobData, target: &Arc<BlobType>) -> Result<Arc<Converted>, TypeError> {
        let key = (*blob.hash(), *target.hash());
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(converted) = known().get(&key).and_then(Weak::upgrade) {
            return Ok(converted);
        }
        let converted = blob.convert(target)?;
        let mut known = known();
        // Just before the table would grow, so that forgetting costs no more than growing does.
        if known.len() == known.capacity() {
            known.retain(|_, converted| converted.strong_count() > 0);
        }
        known.insert(key, Arc::downgrade(&converted));
        Ok(converted)
    }
}

struct Walk<'a> {
    library: &'a ConvertedBlobs,
    blobs: HashMap<u64, &'a BlobData>,
    /// Each blob's id, with the hash of a type that it has been converted to.
    seen: HashSet<(u64, Hash)>,
}

impl Walk<'_> {
    /// Converts a blob and all that it leads to. A chain of blobs can be of any length, so this does not recurse.
    fn convert(&mut self, id: u64, target: &Arc<BlobType>) -> Result<(), TypeError> {
        let mut pending = Vec::new();
        self.convert_one(id, target, &mut pending)?;
        while let Some(referrer) = pending.pop() {
            for (id, target) in referrer.references() {
                self.convert_one(*id, target, &mut pending)
                    .map_err(|error| TypeError::new(format!("in a blob that its blob refers to, {error}")))?;
            }
        }
        Ok(())
    }

    fn convert_one(
        &mut self,
        id: u64,
        target: &Arc<BlobType>,
        pending: &mut Vec<Arc<Converted>>,
    ) -> Result<(), TypeError> {
        let Some(blob) = self.blobs.get(&id) else { return Ok(()) };
        // A type's hash covers the types that it refers to, so nothing behind a current blob is old.
        if blob.ty().hash() == target.hash() || !self.seen.insert((id, *target.hash())) {
            return Ok(());
        }
        let converted = self.library.get_or_convert(blob, target)?;
        blob.add_form(&converted);
        pending.push(converted);
        Ok(())
    }
}

impl Translator {
    pub fn has_old_blobs(&self) -> bool {
        self.successions().next().is_some()
    }

    /// Gives the section's `blobs` the forms in which the code will read them.
    pub fn convert_blobs(&self, blobs: &[Arc<BlobData>]) -> Result<(), LoadError> {
        if !self.has_old_blobs() {
            return Ok(());
        }
        let mut walk = Walk {
            library: self.setting.library.converted_blobs(),
            blobs: blobs.iter().map(|blob| (blob.id(), &**blob)).collect(),
            seen: HashSet::default(),
        };
        for (archetype, plan) in self.archetypes.iter().enumerate() {
            for column in 0..plan.columns.len() {
                self.convert_blobs_of(archetype, column, &mut walk)?;
            }
        }
        Ok(())
    }

    fn convert_blobs_of(&self, archetype: usize, column: usize, walk: &mut Walk<'_>) -> Result<(), LoadError> {
        let plan = &self.archetypes[archetype].columns[column];
        let old_blobs = plan.conversion.as_ref().map_or(&[][..], |(converter, _)| converter.old_blobs());
        if old_blobs.is_empty() || !plan.is_typed {
            return Ok(());
        }
        let image = &self.contents.image;
        let baked = &image.archetypes()[archetype].layouts[column];
        for row in image.rows(archetype) {
            let (values, _) = image.stored(&row, column).map_err(|error| self.damaged(error))?;
            for value in values.chunks_exact(baked.size()) {
                for field in old_blobs.iter().filter(|field| field.tags.iter().all(|(at, tag)| value[*at] == *tag)) {
                    let id = bytemuck::pod_read_unaligned(&value[field.offset..][..size_of::<u64>()]);
                    walk.convert(id, &field.target).map_err(|error| mismatch(baked, error.within(&field.path)))?;
                }
            }
        }
        Ok(())
    }
}
