//! A world's blobs, each held once however many scenes bring it.

mod assets;
mod lineage;

use std::marker::PhantomData;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use subscene_schema::blob::{BlobData, BlobType};
use subscene_schema::{AssetEntry, Blob, BlobRef};

pub(crate) use lineage::{Lineage, Succession};

use crate::error::Error;

/// Every blob and named asset that a world holds. In a system, ask for `&Blobs`.
#[derive(Default)]
pub struct Blobs {
    entries: HashMap<u64, Entry>,
    pub(crate) lineage: Arc<Lineage>,
}

#[derive(Clone)]
struct Entry {
    data: Arc<BlobData>,
    /// How many loaded sections brought it.
    pins: u32,
}

impl Entry {
    /// A blob that outlives a section must not keep its whole image mapped. One with a handle is that handle's to keep.
    fn detach(&mut self) {
        if let Some(data) = Arc::get_mut(&mut self.data).filter(|data| data.bytes().is_part()) {
            *data = data.detached();
        }
    }
}

/// Keeps a blob alive from outside the baked components, where a [`BlobRef`] would go unnoticed.
pub struct BlobHandle<T>(Arc<BlobData>, PhantomData<fn() -> T>);

impl<T> Clone for BlobHandle<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T: Blob> BlobHandle<T> {
    /// Reads the blob in place.
    pub fn get(&self) -> T::View<'_> {
        self.0.view::<T>().expect("a handle is only made for a blob of its type")
    }

    /// The reference, to put in a component.
    pub fn to_ref(&self) -> BlobRef<T> {
        BlobRef::from_bits(self.0.id())
    }
}

impl Blobs {
    pub(crate) fn new(lineage: Arc<Lineage>) -> Self {
        Self { entries: HashMap::default(), lineage }
    }

    /// Reads a blob in place. `None` if the reference is null or stale, or the blob is neither a `T` nor an older form of one.
    #[inline]
    pub fn get<T: Blob>(&self, blob: BlobRef<T>) -> Option<T::View<'_>> {
        let data = self.data(blob.to_bits())?;
        data.view::<T>().or_else(|| {
            self.convert_late(data, &BlobType::of::<T>().ok()?)?;
            data.view::<T>()
        })
    }

    /// For a blob that was loaded before the world knew what the code would read it as.
    #[cold]
    fn convert_late(&self, data: &BlobData, target: &Arc<BlobType>) -> Option<()> {
        if !self.lineage.leads(data.ty().ty(), target.ty()) {
            return None;
        }
        data.add_form(&data.convert(target).ok()?);
        Some(())
    }

    /// An owning handle to a blob.
    pub fn handle<T: Blob>(&self, blob: BlobRef<T>) -> Option<BlobHandle<T>> {
        self.get(blob).and(self.data(blob.to_bits())).map(|data| BlobHandle(data.clone(), PhantomData))
    }

    /// How many blobs there are.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[doc(hidden)]
    #[inline]
    pub fn data(&self, id: u64) -> Option<&Arc<BlobData>> {
        self.entries.get(&id).map(|entry| &entry.data)
    }

    #[doc(hidden)]
    pub fn all(&self) -> impl Iterator<Item = &Arc<BlobData>> {
        self.entries.values().map(|entry| &entry.data)
    }

    /// It keeps them all alive, as handles would.
    pub(crate) fn duplicate(&self) -> Self {
        Self { entries: self.entries.clone(), lineage: self.lineage.clone() }
    }

    /// Blobs that have come since are left for a sweep, as a handle may hold them.
    pub(crate) fn restore(&mut self, earlier: &Self) {
        for entry in self.entries.values_mut() {
            entry.pins = 0;
        }
        self.entries.extend(earlier.entries.iter().map(|(id, entry)| (*id, entry.clone())));
    }

    /// Whether a loaded section brought it.
    pub(crate) fn is_pinned(&self, id: u64) -> bool {
        self.entries.get(&id).is_some_and(|entry| entry.pins > 0)
    }

    /// Checks that no other blob has the same short hash.
    pub(crate) fn check(&self, blob: &BlobData) -> Result<(), Error> {
        match self.data(blob.id()) {
            Some(held) => check_pair(held, blob),
            None => Ok(()),
        }
    }

    /// The same for a load, which must not give an asset that is in use another type. Only a live edit may.
    pub(crate) fn check_arrival(&self, blob: &BlobData) -> Result<(), Error> {
        let Some(held) = self.data(blob.id()) else { return Ok(()) };
        let kind = |blob| AssetEntry::of(blob).map(|entry| entry.kind);
        if kind(held) != kind(blob) {
            return Err(Error::InvalidBlob(held.clash_with(blob)));
        }
        check_pair(held, blob)
    }

    /// Holds a blob that has passed [`check`](Self::check), adding `pins`.
    pub(crate) fn hold(&mut self, blob: &Arc<BlobData>, pins: u32) {
        let entry = self.entries.entry(blob.id()).or_insert_with(|| Entry { data: blob.clone(), pins: 0 });
        entry.pins += pins;
        // Only an asset's entry can differ. The section that was loaded last has the newest.
        if pins > 0 && entry.data.hash() != blob.hash() {
            entry.data = blob.clone();
        }
        for form in blob.forms() {
            entry.data.add_form(form);
        }
    }

    pub(crate) fn unpin(&mut self, id: u64) {
        self.entries.entry(id).and_modify(|entry| {
            entry.pins -= 1;
            if entry.pins > 0 {
                entry.detach();
            }
        });
    }

    /// Releases the blobs that are not pinned, not held by a handle, and not referred to. `visit_refs` gives the
    /// references in the world, and is only called if some blob's fate depends on them.
    pub(crate) fn sweep(&mut self, visit_refs: impl FnOnce(&mut dyn FnMut(u64))) {
        let unpinned = self.entries.iter().filter(|(_, entry)| entry.pins == 0);
        let mut doomed: HashSet<u64> = unpinned.map(|(id, _)| *id).collect();
        if doomed.is_empty() {
            return;
        }
        let has_handle = |id: &&u64| Arc::strong_count(&self.entries[*id].data) > 1;
        let (mut reached, mut last): (Vec<u64>, _) = (doomed.iter().filter(has_handle).copied().collect(), 0);
        // The section that brought an asset's present value may have gone, while another still has the asset.
        let pinned = self.entries.values().filter(|entry| entry.pins > 0);
        reached.extend(pinned.filter_map(|entry| AssetEntry::value_of(&entry.data)));
        visit_refs(&mut |id| {
            reached.extend((std::mem::replace(&mut last, id) != id && doomed.contains(&id)).then_some(id))
        });
        while let Some(id) = reached.pop() {
            if let (true, Some(entry)) = (doomed.remove(&id), self.entries.get_mut(&id)) {
                reached.extend(entry.data.blobs());
                entry.detach();
            }
        }
        self.entries.retain(|id, _| !doomed.contains(id));
    }
}

/// Checks that two blobs with one id are the same blob, or are versions of one asset.
pub(crate) fn check_pair(one: &BlobData, other: &BlobData) -> Result<(), Error> {
    let are_versions =
        || AssetEntry::of(one).zip(AssetEntry::of(other)).is_some_and(|(one, other)| one.path == other.path);
    if one.hash() == other.hash() || are_versions() { Ok(()) } else { Err(Error::InvalidBlob(one.clash_with(other))) }
}

impl std::fmt::Debug for Blobs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Blobs").field("len", &self.len()).finish_non_exhaustive()
    }
}

impl<T> std::fmt::Debug for BlobHandle<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("BlobHandle").field("id", &self.0.id()).finish_non_exhaustive()
    }
}
