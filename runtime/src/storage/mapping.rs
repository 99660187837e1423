//! Baked files in memory: mapped where that pays, and otherwise read.
//!
//! Mapping is sound only while nothing changes the file. `bake` never changes one, and makes it read-only; the documentation
//! of `Library` asks the same of every other program.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::panic::RefUnwindSafe;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::{Mmap, MmapMut};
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
#[derive(Clone)]
pub struct BakedFile(SharedBytes);

/// A file within a pack. It counts as an owner in its own right, so a blob does not copy itself to let go of the pack.
struct Window(SharedBytes);

impl AsRef<[u8]> for Window {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Zeroed memory for a file that is being unpacked.
pub struct Room(Memory);

enum Memory {
    /// With where in it the room is, so that that is aligned.
    Heap(Vec<u8>, Range<usize>),
    /// Huge pages make the faults few, and the system clears each page only once.
    Mapped { map: MmapMut, _permit: Permit },
}

impl AsRef<[u8]> for Memory {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Heap(bytes, room) => &bytes[room.clone()],
            Self::Mapped { map, .. } => map,
        }
    }
}

impl Room {
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match &mut self.0 {
            Memory::Heap(bytes, room) => &mut bytes[room.clone()],
            Memory::Mapped { map, .. } => map,
        }
    }

    pub fn finish(self) -> BakedFile {
        BakedFile(SharedBytes::new(self.0))
    }
}

impl BakedFile {
    /// It keeps the very buffer if that is aligned as blobs need, which the usual allocators see to.
    pub fn of(bytes: Vec<u8>) -> Self {
        Self(SharedBytes::new(bytes)).aligned()
    }

    pub fn of_static(bytes: &'static [u8]) -> Self {
        Self(SharedBytes::new(bytes)).aligned()
    }

    /// Itself, or if it is not aligned as blobs need, a copy.
    pub fn aligned(self) -> Self {
        if self.0.as_ptr().addr().is_multiple_of(16) { self } else { Self(SharedBytes::copy_of(&self.0)) }
    }

    /// Some of it, which may not be aligned.
    pub fn part(&self, start: u64, len: u64) -> Option<Self> {
        Some(Self(SharedBytes::new(Window(self.0.slice(start, len)?))))
    }

    /// Running out of memory is an error here, as the size comes from a file.
    pub fn room(len: u64) -> io::Result<Room> {
        const CACHE_LINE: usize = 64;
        const HUGE_PAGE: usize = 2 << 20;
        let len = usize::try_from(len).map_err(|_| io::ErrorKind::OutOfMemory)?;
        if cfg!(any(unix, windows))
            && len >= HUGE_PAGE
            && let Some(permit) = Permit::take()
        {
            let map = MmapMut::map_anon(len)?;
            // Without huge pages it fails harmlessly.
            #[cfg(target_os = "linux")]
            let _ = map.advise(memmap2::Advice::HugePage);
            return Ok(Room(Memory::Mapped { map, _permit: permit }));
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(len.saturating_add(CACHE_LINE))?;
        bytes.resize(len + CACHE_LINE, 0);
        let start = bytes.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        Ok(Room(Memory::Heap(bytes, start..start + len)))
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
