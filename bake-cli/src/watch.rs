//! `bake watch`.
//!
//! An event is only a hint that something may have changed: each is followed by a whole build, whose cache decides what
//! has. A build that finds nothing writes nothing, so an output folder inside the scenes folder makes no loop.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use subscene_baking::{Error, Progress, Project, Report};

use crate::arguments::{Messages, Sources};
use crate::failure::{Failure, note};
use crate::reporter::{Reporter, WAITING};

/// A save is several events. They are waited out for this long, and no longer than `LONGEST_BURST` in all.
const QUIET: Duration = Duration::from_millis(3);
const LONGEST_BURST: Duration = Duration::from_millis(60);
/// How often to look without events, and how long after the last to look once more: a file in a new folder may send none.
const POLL: Duration = Duration::from_millis(200);

enum Signal {
    Hint,
    /// A watched folder has itself gone or moved, or events were lost.
    Rewatch,
    Stop,
}

struct Signals {
    sender: Sender<Signal>,
    receiver: Receiver<Signal>,
    /// Empty when polling.
    folders: Vec<PathBuf>,
    watcher: Option<RecommendedWatcher>,
    stopped: bool,
}

impl Signals {
    fn start_watcher(&self) -> notify::Result<RecommendedWatcher> {
        let roots = self.folders.iter().map(|folder| folder.canonicalize()).collect::<Result<Vec<_>, _>>()?;
        let (sender, watched) = (self.sender.clone(), roots.clone());
        let forward = move |event: notify::Result<notify::Event>| {
            let is_routine =
                event.is_ok_and(|event| !event.need_rescan() && !event.paths.iter().any(|path| watched.contains(path)));
            let _ = sender.send(if is_routine { Signal::Hint } else { Signal::Rewatch });
        };
        // The default also reports reads, and so the bake's own.
        let mut watcher =
            RecommendedWatcher::new(forward, notify::Config::default().with_event_kinds(EventKindMask::CORE))?;
        roots.iter().try_for_each(|root| watcher.watch(root, RecursiveMode::Recursive)).map(|()| watcher)
    }

    fn ensure_watching(&mut self) {
        if self.watcher.is_none() && !self.folders.is_empty() && self.folders.iter().all(|folder| folder.is_dir()) {
            match self.start_watcher() {
                Ok(watcher) => self.watcher = Some(watcher),
                Err(error) if matches!(error.kind, notify::ErrorKind::PathNotFound) => {}
                Err(error) => {
                    note(format_args!("Cannot watch for changes ({error}), so polling instead"));
                    self.folders.clear();
                }
            }
        }
    }

    /// Whether a signal came in time.
    fn receive(&mut self, timeout: Duration) -> bool {
        let signal = self.receiver.recv_timeout(timeout);
        match signal {
            Ok(Signal::Rewatch) => self.watcher = None,
            Ok(Signal::Stop) => self.stopped = true,
            _ => {}
        }
        signal.is_ok()
    }

    /// Waits for a burst of signals and its end. Returns whether there was one.
    fn wait(&mut self, timeout: Duration) -> bool {
        let (came, started) = (self.receive(timeout), Instant::now());
        while came && started.elapsed() < LONGEST_BURST && self.receive(QUIET) {}
        came
    }
}

/// What a build says, apart from which scenes it baked. One that says the same again, and baked none, is not shown.
fn gist(report: &Result<Report, Error>) -> String {
    match report {
        Ok(report) => {
            format!("{:?} {:?}", report.diagnostics, report.scenes.iter().map(|scene| &scene.name).collect::<Vec<_>>())
        }
        Err(error) => error.to_string(),
    }
}

pub fn watch(project: Project, sources: &Sources, out: &Path, poll: bool, messages: &Messages) -> Result<(), Failure> {
    let (sender, receiver) = mpsc::channel();
    let (stopper, mut is_second) = (sender.clone(), false);
    // A bake can be killed at any point, so the impatient may press it twice.
    let stop = move || {
        if std::mem::replace(&mut is_second, true) { std::process::exit(130) } else { drop(stopper.send(Signal::Stop)) }
    };
    ctrlc::set_handler(stop).map_err(|error| Failure::Fault(format!("cannot handle Ctrl-C: {error}")))?;
    let folders = [&sources.dir].into_iter().chain(&sources.assets).filter(|_| !poll).cloned().collect();
    let mut signals = Signals { sender, receiver, folders, watcher: None, stopped: false };
    let waiting =
        |progress: Progress<'_>| matches!(progress, Progress::Waiting).then(|| note(WAITING)).unwrap_or_default();
    let (mut session, mut shown, mut was_hinted) = (project.on_progress(waiting).session(out), None, true);
    let mut program = crate::program::Program::running();
    while !signals.stopped {
        program.restart_if_rebuilt();
        signals.ensure_watching();
        let (reporter, report) = (Reporter::new(messages), session.build());
        if shown.is_none() && matches!(report, Err(Error::NoFolder { .. } | Error::Plugin { .. })) {
            return reporter.conclude(report, None);
        }
        let has_baked = report.as_ref().is_ok_and(|report| report.count(subscene_baking::SceneStatus::Baked) > 0);
        let (is_broken, gist) = (report.is_err(), Some(gist(&report)));
        if has_baked || gist != shown {
            match reporter.conclude(report, Some(out)) {
                Err(Failure::PipeClosed) => break,
                concluded => concluded.unwrap_or_else(|failure| failure.show()),
            }
            shown = gist;
        }
        let is_sure = signals.watcher.is_some() && !was_hinted && !is_broken;
        was_hinted = signals.wait(if is_sure {
            Duration::MAX
        } else if is_broken {
            5 * POLL
        } else {
            POLL
        });
    }
    Ok(())
}
