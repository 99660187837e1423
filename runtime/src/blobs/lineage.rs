//! [`Lineage`]: which blob types a world knows to be older forms of which.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use foldhash::HashSet;
use subscene_schema::blob::{Migration, Signature};
use subscene_schema::{Type, TypeError};

/// A baked type, and the type that has taken its place.
pub type Succession = (Signature, Signature);

/// Blob types have no names, and almost any struct could be converted into any other. So a world converts a blob only where a
/// component has shown the two types to be one: its `BlobRef` was baked with the first, and has the second in the code.
///
/// A world's registry and its blobs share this, since a component's first typed use can come from any system.
#[derive(Default)]
pub struct Lineage {
    successions: RwLock<HashSet<Succession>>,
    /// Whether the world has opened a scene of a strict library.
    is_strict: AtomicBool,
}

impl Lineage {
    fn successions(&self) -> RwLockReadGuard<'_, HashSet<Succession>> {
        self.successions.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn make_strict(&self) {
        self.is_strict.store(true, Ordering::Relaxed);
    }

    pub fn note(&self, successions: impl IntoIterator<Item = Succession>) {
        self.successions.write().unwrap_or_else(PoisonError::into_inner).extend(successions);
    }

    pub fn inherit(&self, other: &Self) {
        let theirs = other.successions().clone();
        self.note(theirs);
    }

    /// Lets blobs that are loaded already be converted as they are first read. A read has no way to report an error, so this
    /// refuses a change that could fail for some value.
    pub fn admit(&self, code: &Type, baked: &Type) -> Result<(), TypeError> {
        let Err(difference) = code.matches(baked) else { return Ok(()) };
        if self.is_strict.load(Ordering::Relaxed) {
            return Err(difference);
        }
        let migration = Migration::new(baked, code)?;
        if let Some(error) = migration.lost_variant() {
            return Err(error.clone());
        }
        self.note(migration.successions().iter().copied());
        Ok(())
    }

    /// Whether `code` has taken the place of `baked`, perhaps by way of other types.
    pub fn leads(&self, baked: &Type, code: &Type) -> bool {
        let successions = self.successions();
        if successions.is_empty() {
            return false;
        }
        let mut reached = HashSet::default();
        let mut pending = vec![Signature::of(baked)];
        while let Some(older) = pending.pop() {
            for (from, to) in successions.iter() {
                if *from == older && reached.insert(*to) {
                    pending.push(*to);
                }
            }
        }
        reached.contains(&Signature::of(code))
    }
}
