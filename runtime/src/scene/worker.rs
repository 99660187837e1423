//! The thread that prepares a world's sections and live edits in the background. It starts when it is first needed.

use std::cmp::Reverse;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::prepare::{Job, Prepared};
use super::{LoadError, SceneInstance};

#[derive(Clone, Copy)]
pub struct Request {
    pub ticket: u64,
    pub priority: i32,
    pub scene: SceneInstance,
    pub section: u32,
}

type Outcome = Result<Prepared, LoadError>;

#[derive(Default)]
struct Queues {
    waiting: Vec<(Request, Job)>,
    /// Each with the files that must be downloaded first.
    stalled: Vec<(Request, (Job, Vec<String>))>,
    /// The request in hand, unless it has been cancelled.
    running: Option<u64>,
    done: Vec<(Request, Outcome)>,
    chores: Vec<Box<dyn FnOnce() + Send>>,
    closed: bool,
}

#[derive(Default)]
struct Shared {
    queues: Mutex<Queues>,
    has_work: Condvar,
}

#[derive(Default)]
pub struct Worker {
    shared: Arc<Shared>,
    has_thread: bool,
}

/// The most urgent, and of those, the oldest.
fn take_first<T>(list: &mut Vec<(Request, T)>) -> Option<(Request, T)> {
    let first = (0..list.len()).max_by_key(|index| (list[*index].0.priority, Reverse(list[*index].0.ticket)))?;
    Some(list.swap_remove(first))
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Queues> {
        self.queues.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Does the chores, and prepares one section if any waits. Returns whether that turned out to lack downloads.
    fn work(&self) -> bool {
        let mut queues = self.lock();
        let chores = std::mem::take(&mut queues.chores);
        let next = take_first(&mut queues.waiting);
        queues.running = next.as_ref().map(|(request, _)| request.ticket);
        // In this order, so that the game does not wait for the chores.
        drop(queues);
        for chore in chores {
            chore();
        }
        let Some((request, job)) = next else { return false };
        // A game's `Storage` or `Default` may panic, and the section must not then stay loading for ever.
        let outcome = catch_unwind(AssertUnwindSafe(|| job.run_ahead()));
        let outcome = outcome.unwrap_or_else(|_| Err(job.setting.library.panicked()));
        let mut queues = self.lock();
        if queues.running.take().is_none() {
            return false;
        }
        if let Err(LoadError::Pending { files }) = outcome {
            queues.stalled.push((request, (job, files)));
            return true;
        }
        queues.done.push((request, outcome));
        false
    }

    /// Waits for work. False once the world is gone.
    fn wait(&self) -> bool {
        let is_idle = |queues: &mut Queues| queues.waiting.is_empty() && queues.chores.is_empty() && !queues.closed;
        self.has_work.wait_while(self.lock(), is_idle).is_ok_and(|queues| !queues.closed)
    }
}

impl Worker {
    /// Starts the thread, unless it is running. False where there are no threads.
    pub(super) fn start(&mut self) -> bool {
        if !self.has_thread {
            let shared = self.shared.clone();
            let serve = move || {
                while shared.wait() {
                    shared.work();
                }
            };
            self.has_thread = std::thread::Builder::new().name("subscene-loader".into()).spawn(serve).is_ok();
        }
        self.has_thread
    }

    pub(super) fn request(&mut self, request: Request, job: Job) {
        self.shared.lock().waiting.push((request, job));
        self.start();
        self.shared.has_work.notify_one();
    }

    pub(super) fn set_priority(&self, ticket: u64, priority: i32) {
        let Queues { waiting, stalled, done, .. } = &mut *self.shared.lock();
        let requests =
            waiting.iter_mut().map(|(request, _)| request).chain(done.iter_mut().map(|(request, _)| request));
        let requests = requests.chain(stalled.iter_mut().map(|(request, _)| request));
        for request in requests.filter(|request| request.ticket == ticket) {
            request.priority = priority;
        }
    }

    pub(super) fn cancel(&self, ticket: u64) {
        let mut queues = self.shared.lock();
        queues.running.take_if(|running| *running == ticket);
        queues.waiting.retain(|(request, _)| request.ticket != ticket);
        queues.stalled.retain(|(request, _)| request.ticket != ticket);
        queues.done.retain(|(request, _)| request.ticket != ticket);
    }

    /// Takes up again each request whose files have come.
    pub(super) fn resume_downloaded(&self) {
        let Queues { waiting, stalled, .. } = &mut *self.shared.lock();
        for (request, (job, _)) in stalled.extract_if(.., |(_, (job, files))| !job.setting.library.awaits(files)) {
            waiting.push((request, job));
            self.shared.has_work.notify_one();
        }
    }

    /// A section that is ready. Where there are no threads, this prepares it.
    pub(super) fn next_done(&self) -> Option<(Request, Outcome)> {
        while !self.has_thread && self.shared.work() {}
        take_first(&mut self.shared.lock().done)
    }

    /// Has the thread do something before its next section. If it has not been started, that is done now.
    pub(super) fn run(&self, chore: impl FnOnce() + Send + 'static) {
        if !self.has_thread {
            return chore();
        }
        self.shared.lock().chores.push(Box::new(chore));
        self.shared.has_work.notify_one();
    }

    /// Unmapping a file takes too long for a frame.
    pub(super) fn dispose_of(&self, garbage: impl Send + 'static) {
        self.run(move || drop(garbage));
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.shared.lock().closed = true;
        self.shared.has_work.notify_one();
    }
}
