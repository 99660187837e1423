//! Checking the hashes of a new bake's images, beside the planning that reads them.
//!
//! Hashing a large image takes a quarter as long as planning. Planning is safe for any bytes, so it need not wait: its result is
//! thrown away if a hash is wrong.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::thread;

use subscene_schema::image::{Hash, SectionEntry};

use crate::image::Image;
use crate::scene::{Library, LoadError};

/// Less than this is hashed in about the time that starting a thread takes.
const LEAST_BYTES_FOR_A_THREAD: u64 = 1 << 20;

/// Images that have been opened, and whose hashes have not been checked.
#[derive(Default)]
pub struct Unverified {
    /// By checksum and section number, so that the same error is reported on every attempt.
    images: BTreeMap<(Hash, u32), (SectionEntry, Arc<Image>)>,
}

impl Unverified {
    /// Opens an image, unless another instance of its scene has needed it already.
    pub fn open(&mut self, library: &Library, entry: &SectionEntry) -> Result<Arc<Image>, LoadError> {
        let key = (entry.image, entry.number);
        if let Some((_, image)) = self.images.get(&key).filter(|(opened, _)| opened.has_same_image(entry)) {
            return Ok(image.clone());
        }
        let image = library.open_image(entry)?.image().clone();
        self.images.insert(key, (entry.clone(), image.clone()));
        Ok(image)
    }

    fn verify(&self, library: &Library) -> Result<(), LoadError> {
        for (entry, image) in self.images.values() {
            image.verify().map_err(|error| library.damaged(entry, error))?;
        }
        Ok(())
    }

    /// Gives what `plan` does if every hash is right. A wrong hash is reported first, as it may be why `plan` failed.
    pub fn verify_during<T>(
        &self,
        library: &Library,
        plan: impl FnOnce() -> Result<T, LoadError>,
    ) -> Result<T, LoadError> {
        let bytes = self.images.values().map(|(entry, _)| entry.bytes).fold(0, u64::saturating_add);
        thread::scope(|scope| {
            let start = || thread::Builder::new().spawn_scoped(scope, || self.verify(library)).ok();
            let Some(verifier) = (bytes >= LEAST_BYTES_FOR_A_THREAD).then(start).flatten() else {
                self.verify(library)?;
                return plan();
            };
            let planned = plan();
            verifier.join().unwrap_or_else(|_| Err(library.panicked()))?;
            planned
        })
    }
}
