//! Baked files in memory: mapped where that pays, and otherwise read.
//!
//! Mapping is sound only while nothing changes the file. `bake` never changes one, and makes it read-only; the documentation
//! of `Library` asks the same of every other program.

use std::fs::File;
use std::io::{self, Read};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::{Mmap, MmapOptions, MmapRaw};
use subscene_schema::blob::SharedBytes;
use subscene_schema::image::CHUNK_BYTES;

/// Reading a file of up to this size is no slower than mapping it, and uses up no mapping.
const MOST_BYTES_READ: u64 = 64 << 10;
/// Linux allows a process 65,530 mappings, and its allocator fails with them. Past half of those, files are read.
const MOST_MAPPINGS: usize = 32_000;

static MAPPINGS: AtomicUsize = AtomicUsize::new(0);

/// The right to one of the process's mappings.
struct Permit(());

impl Permit {
    fn take() -> Option<Self> {
        // Dropping the permit gives the count back, also when it is refused.
        let permit = Self(());
        (MAPPINGS.fetch_add(1, Ordering::Relaxed) < MOST_MAPPINGS).then_some(permit)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        MAPPINGS.fetch_sub(1, Ordering::Relaxed);
    }
}

struct ReadOnlyMapping {
    map: Mmap,
    _permit: Permit,
}

impl AsRef<[u8]> for ReadOnlyMapping {
    fn as_ref(&self) -> &[u8] {
        &self.map
    }
}

/// A whole file's bytes.
pub struct BakedFile {
    bytes: SharedBytes,
    /// If there is one, `bytes` is a mapping of it.
    mapped: Option<File>,
}

impl BakedFile {
    pub fn copy_of(bytes: &[u8]) -> Self {
        Self { bytes: SharedBytes::copy_of(bytes), mapped: None }
    }

    pub fn new(file: File) -> io::Result<Self> {
        let len = file.metadata()?.len();
        if len > MOST_BYTES_READ
            && let Some(permit) = Permit::take()
        {
            // SAFETY: nothing changes the file, as the top of this module says.
            let map = unsafe { Mmap::map(&file) }?;
            return Ok(Self { bytes: SharedBytes::new(ReadOnlyMapping { map, _permit: permit }), mapped: Some(file) });
        }
        let mut bytes = Vec::with_capacity(len.min(MOST_BYTES_READ) as usize);
        file.take(len).read_to_end(&mut bytes)?;
        Ok(Self::copy_of(&bytes))
    }

    pub fn bytes(&self) -> &SharedBytes {
        &self.bytes
    }

    /// The same bytes again, to be written to. `None` if they cannot be mapped, and must be copied.
    pub(super) fn map_privately(&self) -> Option<PrivateMapping> {
        let file = self.mapped.as_ref()?;
        let permit = Permit::take()?;
        // SAFETY: nothing changes the file, as the top of this module says, and our own writes never reach it.
        let map = unsafe { MmapOptions::new().len(self.bytes.len()).no_reserve_swap().map_copy(file) }.ok()?;
        Some(PrivateMapping { map: map.into(), _permit: permit })
    }
}

/// A copy-on-write mapping of a whole image.
pub struct PrivateMapping {
    map: MmapRaw,
    _permit: Permit,
}

impl PrivateMapping {
    /// The chunk that starts this far into the file.
    pub(super) fn chunk_at(&self, position: usize) -> NonNull<u8> {
        assert!(position + CHUNK_BYTES <= self.map.len(), "a chunk lies outside its image");
        NonNull::new(self.map.as_mut_ptr().wrapping_add(position)).expect("a mapping has an address")
    }

    /// Reads these bytes from the disk and maps them now, so that whoever touches them first does not wait.
    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    pub(super) fn fault_in(&self, start: usize, len: usize) {
        #[cfg(target_os = "linux")]
        let _ = self.map.advise_range(memmap2::Advice::PopulateRead, start, len);
    }
}

/// The mappings that chunks point into, each with a count of those chunks.
#[derive(Default)]
pub struct Mappings {
    slots: Vec<Option<(Arc<PrivateMapping>, usize)>>,
    free: Vec<u32>,
}

impl Mappings {
    pub(super) fn insert(&mut self, mapping: Arc<PrivateMapping>, chunks: usize) -> u32 {
        let index = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        self.slots[index as usize] = Some((mapping, chunks));
        index
    }

    /// Notes that one chunk no longer points into this mapping.
    pub(super) fn release(&mut self, index: u32) {
        let slot = &mut self.slots[index as usize];
        let (_, chunks) = slot.as_mut().expect("a chunk's mapping is kept for it");
        *chunks -= 1;
        if *chunks == 0 {
            *slot = None;
            self.free.push(index);
        }
    }

    pub(super) fn chunks(&self) -> usize {
        self.slots.iter().flatten().map(|(_, chunks)| chunks).sum()
    }
}
