//! [`Downloads`]: files that the game fetches in its own time.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::{HashMap, HashSet};
use subscene_schema::image::HEADER_BYTES;

use super::LoadError;
use crate::storage::BakedFile;

/// Where a library says which files it wants, and is handed their bytes later. It needs no thread, and nothing waits. Clones share it.
///
/// Give it to [`Layer::download`](super::Layer::download). Then in each frame, start to fetch what is [wanted](Self::take_wanted), and
/// [`supply`](Self::supply) what has come. A requested section stays `Loading` until its files are here. Any other call that lacks
/// one gives [`LoadError::Pending`], and can be made again.
#[derive(Clone, Default)]
pub struct Downloads(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    files: HashMap<String, Download>,
    /// Those that the game has not been told of.
    wanted: Vec<String>,
    reads: u64,
    keeps_all: bool,
    trimmed: HashSet<String>,
}

enum Download {
    Awaited,
    Arrived { file: BakedFile, last_read: u64 },
    Failed(io::Error),
}

impl Downloads {
    /// With no files.
    pub fn new() -> Self {
        Self::default()
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The paths that have been asked for since the last call, in that order. Each must be [supplied](Self::supply) in the end.
    pub fn take_wanted(&self) -> Vec<String> {
        std::mem::take(&mut self.lock().wanted)
    }

    /// Hands over a file, or the reason why it could not be had. That fails what waited for it, and the next attempt asks again.
    ///
    /// A newer manifest or pack, supplied in place of the old one, is what [live link](crate::World::live_link) follows.
    pub fn supply(&self, path: &str, bytes: io::Result<Vec<u8>>) {
        let mut state = self.lock();
        let download = match bytes {
            Ok(bytes) => Download::Arrived { file: BakedFile::of(bytes), last_read: u64::MAX },
            Err(cause) => Download::Failed(cause),
        };
        state.files.insert(path.into(), download);
        state.wanted.retain(|wanted| wanted != path);
    }

    /// How many files have been asked for and not supplied.
    pub fn awaited(&self) -> usize {
        self.lock().files.values().filter(|download| matches!(download, Download::Awaited)).count()
    }

    /// Forgets the files that were read longest ago, until the rest take at most this many bytes. They are asked for again when they
    /// are needed. Without this, all are kept. One that has not been read yet always is.
    ///
    /// It does nothing once a world [keeps state](crate::World::keep_state) or has resumed a save, as that state rests on sections that
    /// are not loaded.
    pub fn trim(&self, most_bytes: u64) {
        let mut state = self.lock();
        if state.keeps_all {
            return;
        }
        let mut held = Vec::new();
        for (path, download) in &state.files {
            if let Download::Arrived { file, last_read } = download {
                held.push((*last_read, file.bytes().len() as u64, path.clone()));
            }
        }
        held.sort_unstable();
        let mut total = 0;
        for (last_read, bytes, path) in held.into_iter().rev() {
            total += bytes;
            if total > most_bytes && last_read != u64::MAX {
                state.files.remove(&path);
                state.trimmed.insert(path);
            }
        }
    }

    /// A failure that has been supplied is left for whoever reads the file.
    pub(super) fn ask_for(&self, path: &str) {
        let mut state = self.lock();
        if !state.files.contains_key(path) {
            state.files.insert(path.into(), Download::Awaited);
            state.wanted.push(path.into());
        }
    }

    /// Asks for a file unless it is here. That does not count as reading it.
    pub(super) fn expect(&self, path: &str) -> Result<(), LoadError> {
        self.lock().find(path).map(|_| ())
    }

    pub(super) fn read(&self, path: &str) -> Result<BakedFile, LoadError> {
        let mut state = self.lock();
        state.reads += 1;
        let now = state.reads;
        let (file, last_read) = state.find(path)?;
        *last_read = now;
        Ok(file.clone())
    }

    /// The start of a file, if it is here. That does not count as reading it.
    pub(super) fn header(&self, path: &str) -> Option<Vec<u8>> {
        let state = self.lock();
        let Download::Arrived { file, .. } = state.files.get(path)? else { return None };
        Some(file.bytes().iter().take(HEADER_BYTES).copied().collect())
    }

    pub(super) fn keep_all(&self) {
        let trimmed = {
            let mut state = self.lock();
            state.keeps_all = true;
            std::mem::take(&mut state.trimmed)
        };
        // Their sections may still be loaded, and so come to have state.
        for path in trimmed {
            self.ask_for(&path);
        }
    }

    pub(super) fn is_awaited(&self, path: &str) -> bool {
        matches!(self.lock().files.get(path), Some(Download::Awaited))
    }

    /// Has a file fetched again when it is next needed: a pack's index, say, to open a newer release.
    pub fn forget(&self, path: &str) {
        let mut state = self.lock();
        if matches!(state.files.get(path), Some(Download::Arrived { .. })) {
            state.files.remove(path);
        }
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl State {
    fn find(&mut self, path: &str) -> Result<(&BakedFile, &mut u64), LoadError> {
        if matches!(self.files.get(path), Some(Download::Failed(_)))
            && let Some(Download::Failed(cause)) = self.files.remove(path)
        {
            return Err(LoadError::Io { file: path.into(), cause: cause.into() });
        }
        let download = self.files.entry(path.into()).or_insert_with(|| {
            self.wanted.push(path.into());
            Download::Awaited
        });
        match download {
            Download::Arrived { file, last_read } => Ok((file, last_read)),
            _ => Err(LoadError::Pending { files: vec![path.into()] }),
        }
    }
}

impl std::fmt::Debug for Downloads {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Downloads").field("awaited", &self.awaited()).finish_non_exhaustive()
    }
}
