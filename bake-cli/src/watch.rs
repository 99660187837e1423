//! `bake watch`.
//!
//! An event is only a hint that something may have changed: each is followed by a whole build, whose cache decides what
//! has. A build that finds nothing writes nothing, so an output folder inside the scenes folder makes no loop.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use subscene_baking::{Error, Progress, Project, Report, SceneStatus};

use crate::arguments::{Messages, Sources};
use crate::failure::{Failure, note};
use crate::landmarks::{FolderIdentity, OutputParts};
use crate::program::Program;
use crate::reporter::{Reporter, WAITING};

/// A save is several events. They are waited out for this long, and no longer than `LONGEST_BURST` in all.
const QUIET: Duration = Duration::from_millis(3);
const LONGEST_BURST: Duration = Duration::from_millis(60);
/// How often to look without events, and how long after the last to look once more: a file in a new folder may send none.
const POLL: Duration = Duration::from_millis(200);
/// How often an idle watch looks at its landmarks, and a broken one tries again.
const SLOW_POLL: Duration = Duration::from_secs(1);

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
    /// With the folders that it is watching.
    watcher: Option<(RecommendedWatcher, Vec<FolderIdentity>)>,
    stopped: bool,
}

impl Signals {
    fn start_watcher(&self, folders: &[FolderIdentity]) -> notify::Result<RecommendedWatcher> {
        let roots: Vec<_> = folders.iter().map(|folder| folder.real_path.clone()).collect();
        let sender = self.sender.clone();
        let forward = move |event: notify::Result<notify::Event>| {
            let is_routine =
                event.is_ok_and(|event| !event.need_rescan() && !event.paths.iter().any(|path| roots.contains(path)));
            let _ = sender.send(if is_routine { Signal::Hint } else { Signal::Rewatch });
        };
        // The default also reports reads, and so the bake's own.
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(forward, config)?;
        for folder in folders {
            watcher.watch(&folder.real_path, RecursiveMode::Recursive)?;
        }
        Ok(watcher)
    }

    /// Whether there is a watcher, and the folders that it watches are still the ones that the user named.
    fn is_watching(&self) -> bool {
        let Some((_, watched)) = &self.watcher else { return false };
        FolderIdentity::of_all(&self.folders).as_ref() == Some(watched)
    }

    fn ensure_watching(&mut self) {
        if self.folders.is_empty() || self.is_watching() {
            return;
        }
        self.watcher = None;
        let Some(folders) = FolderIdentity::of_all(&self.folders) else { return };
        match self.start_watcher(&folders) {
            Ok(watcher) => self.watcher = Some((watcher, folders)),
            Err(error) if matches!(error.kind, notify::ErrorKind::PathNotFound) => {}
            Err(error) => {
                note(format_args!("Cannot watch for changes ({error}), so polling instead"));
                self.folders.clear();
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
        let came = self.receive(timeout);
        let started = Instant::now();
        while came && started.elapsed() < LONGEST_BURST && self.receive(QUIET) {}
        came
    }

    /// Waits for a signal, or for a change that sends none.
    fn idle(&mut self, out: &Path) {
        let output = OutputParts::of(out);
        while !self.wait(SLOW_POLL) && self.is_watching() && output.are_still_there() {}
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

fn stop_on_ctrl_c(sender: Sender<Signal>) -> Result<(), Failure> {
    let mut was_pressed = false;
    let stop = move || {
        // A bake can be killed at any point, so the impatient may press it twice.
        if was_pressed {
            std::process::exit(130);
        }
        was_pressed = true;
        let _ = sender.send(Signal::Stop);
    };
    ctrlc::set_handler(stop).map_err(|error| Failure::Fault(format!("cannot handle Ctrl-C: {error}")))
}

fn show_waiting(progress: Progress<'_>) {
    if matches!(progress, Progress::Waiting) {
        note(WAITING);
    }
}

pub fn watch(project: Project, sources: &Sources, out: &Path, poll: bool, messages: &Messages) -> Result<(), Failure> {
    let (sender, receiver) = mpsc::channel();
    stop_on_ctrl_c(sender.clone())?;
    let folders = if poll { Vec::new() } else { [&sources.dir].into_iter().chain(&sources.assets).cloned().collect() };
    let mut signals = Signals { sender, receiver, folders, watcher: None, stopped: false };
    let mut session = project.on_progress(show_waiting).session(out);
    let mut program = Program::running();
    let mut last_shown = None;
    let mut was_hinted = true;
    while !signals.stopped {
        program.restart_if_rebuilt();
        signals.ensure_watching();
        let reporter = Reporter::new(messages, &sources.dir);
        let report = session.build();
        // At the start, these are mistakes in the command. Later, a folder may well come back.
        if last_shown.is_none() && matches!(report, Err(Error::NoFolder { .. } | Error::Plugin { .. })) {
            return reporter.conclude(report, None);
        }

        let has_baked = report.as_ref().is_ok_and(|report| report.count(SceneStatus::Baked) > 0);
        let is_broken = report.is_err();
        let gist = Some(gist(&report));
        if has_baked || gist != last_shown {
            match reporter.conclude(report, Some(out)) {
                Err(Failure::PipeClosed) => break,
                Err(failure) => failure.show(),
                Ok(()) => {}
            }
            last_shown = gist;
        }

        was_hinted = if is_broken {
            signals.wait(SLOW_POLL)
        } else if was_hinted || signals.watcher.is_none() {
            signals.wait(POLL)
        } else {
            signals.idle(out);
            true
        };
    }
    Ok(())
}
