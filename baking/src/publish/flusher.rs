//! Making written files reach the disk, without keeping the threads that bake waiting for it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use crate::files;
use crate::report::Error;

/// How many files may wait, open, to be flushed.
const MOST_WAITING: usize = 32;

type Waiting = (PathBuf, File);

#[derive(Default)]
pub struct Flusher {
    /// Whether the first files are left alone until [`finish`](Self::finish).
    pub is_late: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    held: Vec<Waiting>,
    worker: Option<Worker>,
}

struct Worker {
    queue: SyncSender<Waiting>,
    thread: JoinHandle<Result<(), Error>>,
}

fn flush_all(all: impl IntoIterator<Item = Waiting>) -> Result<(), Error> {
    for (path, file) in all {
        files::flush(&file).map_err(|cause| Error::Write { path, cause })?;
    }
    Ok(())
}

impl Worker {
    fn start() -> Option<Self> {
        let (queue, waiting) = mpsc::sync_channel(MOST_WAITING);
        let thread = thread::Builder::new().spawn(|| flush_all(waiting)).ok()?;
        Some(Self { queue, thread })
    }
}

impl Flusher {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sees to it that a file is flushed by the end of [`finish`](Self::finish). `path` is what an error will call it.
    pub fn add(&self, path: &Path, file: &File) -> io::Result<()> {
        let waiting = (path.into(), file.try_clone()?);
        let mut state = self.state();
        if self.is_late && state.held.len() < MOST_WAITING {
            state.held.push(waiting);
            return Ok(());
        }
        if state.worker.is_none() {
            state.worker = Worker::start();
        }
        let is_queued = state.worker.as_ref().is_some_and(|worker| worker.queue.try_send(waiting).is_ok());
        drop(state);
        // When the disk is behind, more flushes at once let it do them together.
        if is_queued { Ok(()) } else { files::flush(file) }
    }

    pub fn finish(&self) -> Result<(), Error> {
        let State { held, worker } = std::mem::take(&mut *self.state());
        flush_all(held)?;
        let Some(Worker { queue, thread }) = worker else { return Ok(()) };
        drop(queue);
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
