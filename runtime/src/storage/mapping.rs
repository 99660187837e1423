//! Baked files in memory: mapped where that pays, and otherwise read.
//!
//! Mapping is sound only while nothing changes the file. `bake` never changes one, and makes it read-only; the documentation
//! of `Library` asks the same of every other program.

use std::fs::File;
use std::io::{self, Read};
use std::panic::RefUnwindSafe;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::Mmap;
use subscene_schema::blob::SharedBytes;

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

/// A whole file's bytes, which never change or move.
pub struct BakedFile(SharedBytes);

impl BakedFile {
    /// It keeps the very buffer if that is aligned as blobs need, which the usual allocators see to.
    pub fn of(bytes: Vec<u8>) -> Self {
        let is_aligned = bytes.as_ptr().addr().is_multiple_of(16);
        Self(if is_aligned { SharedBytes::new(bytes) } else { SharedBytes::copy_of(&bytes) })
    }

    pub fn new(file: File) -> io::Result<Self> {
        let len = file.metadata()?.len();
        if len > MOST_BYTES_READ
            && let Some(permit) = Permit::take()
        {
            // SAFETY: nothing changes the file, as the top of this module says.
            let map = unsafe { Mmap::map(&file) }?;
            return Ok(Self(SharedBytes::new(ReadOnlyMapping { map, _permit: permit })));
        }
        let mut bytes = Vec::with_capacity(len.min(MOST_BYTES_READ) as usize);
        file.take(len).read_to_end(&mut bytes)?;
        Ok(Self::of(bytes))
    }

    pub fn bytes(&self) -> &SharedBytes {
        &self.0
    }
}

/// Reads these bytes from the disk and maps them now, so that whoever touches them first does not wait.
#[cfg_attr(any(not(target_os = "linux"), miri), allow(unused_variables))]
pub(super) fn fault_in(bytes: &[u8]) {
    #[cfg(all(target_os = "linux", not(miri)))]
    // SAFETY: the advice changes no contents. For bytes that do not start a page, as in a buffer, it fails harmlessly.
    unsafe {
        libc::madvise(bytes.as_ptr().cast_mut().cast(), bytes.len(), libc::MADV_POPULATE_READ);
    }
}

/// The images that chunks were borrowed from, each with a count of those chunks.
#[derive(Clone, Default)]
pub struct Mappings {
    slots: Vec<Option<(SharedBytes, usize)>>,
    free: Vec<u32>,
}

// An image never changes, so no panic leaves one half changed. Public types that borrow a chunk, such as `Switch`, rely on this.
impl RefUnwindSafe for Mappings {}

impl Mappings {
    pub(super) fn insert(&mut self, mapping: SharedBytes, chunks: usize) -> u32 {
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
