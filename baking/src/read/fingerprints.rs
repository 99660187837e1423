//! Files' hashes, remembered so that a file that has not changed need not be read.

use std::collections::BTreeMap;
use std::fs::{File, Metadata};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bincode::{Decode, Encode};
use subscene_schema::image::Hash;

/// A file written less long ago than this could be written again with no change to its times. FAT's are the coarsest.
const RECENT: Duration = Duration::from_secs(3);

/// Times are in nanoseconds since 1970.
#[derive(Clone, Copy, PartialEq, Encode, Decode)]
pub struct Stamp {
    size: u64,
    modified: i128,
    changed: i128,
    inode: u64,
}

fn nanoseconds(time: std::io::Result<SystemTime>) -> i128 {
    time.map_or(i128::MAX, |time| time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as i128)
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let (changed, inode) = {
            use std::os::unix::fs::MetadataExt;
            (i128::from(metadata.ctime()) * 1_000_000_000 + i128::from(metadata.ctime_nsec()), metadata.ino())
        };
        #[cfg(not(unix))]
        let (changed, inode) = (nanoseconds(metadata.created()), 0);
        Self { size: metadata.len(), modified: nanoseconds(metadata.modified()), changed, inode }
    }
}

/// By each file's full path.
pub type Table = BTreeMap<Vec<u8>, (Stamp, Hash)>;

pub struct Fingerprints {
    earlier: Table,
    /// Those that this bake has used, and so are worth keeping.
    current: Mutex<Table>,
    /// Stamps from before this can be trusted. It is taken before any file is looked at.
    settled: i128,
}

impl Fingerprints {
    pub fn new(earlier: Table) -> Self {
        Self { earlier, current: Mutex::default(), settled: nanoseconds(Ok(SystemTime::now() - RECENT)) }
    }

    pub fn current(&self) -> MutexGuard<'_, Table> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The earlier ones too, for a caller that looks at only some files each time.
    pub fn into_all(mut self) -> Table {
        self.earlier.extend(self.current.into_inner().unwrap_or_else(PoisonError::into_inner));
        self.earlier
    }

    /// Notes the hash of a file that was read after `metadata` was, unless it is recent.
    pub fn learn(&self, path: &Path, metadata: &Metadata, hash: Hash) {
        let stamp = Stamp::of(metadata);
        if stamp.modified.max(stamp.changed) < self.settled {
            self.vouch(path, metadata, hash);
        }
    }

    /// Notes the hash of a file that the bake has written itself.
    pub fn vouch(&self, path: &Path, metadata: &Metadata, hash: Hash) {
        self.current().insert(path.as_os_str().as_encoded_bytes().into(), (Stamp::of(metadata), hash));
    }

    /// A file's hash, if its stamp vouches for one.
    pub fn known(&self, path: &Path, metadata: &Metadata) -> Option<Hash> {
        let key = path.as_os_str().as_encoded_bytes();
        let stamp = Stamp::of(metadata);
        let known = [self.current().get(key), self.earlier.get(key)]
            .into_iter()
            .flatten()
            .find(|known| known.0 == stamp)
            .map(|(_, hash)| *hash);
        known.inspect(|hash| self.vouch(path, metadata, *hash))
    }

    /// A regular file's hash; `None` if it cannot be read.
    pub fn hash(&self, path: &Path, metadata: &Metadata) -> Option<Hash> {
        if let known @ Some(_) = self.known(path, metadata) {
            return known;
        }
        let file = metadata.is_file().then(|| File::open(path))?.ok()?;
        let hash = blake3::Hasher::new().update_reader(file).ok()?.finalize().into();
        self.learn(path, metadata, hash);
        Some(hash)
    }
}
