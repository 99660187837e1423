//! `bake watch`.
//!
//! An event is only a hint that something may have changed: each is followed by a whole build, whose cache decides what
//! has. A build that finds nothing writes nothing, so an output folder inside the scenes folder makes no loop.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use notify::event::{ModifyKind, RenameMode};
use notify::{EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use subscene_baking::{Error, Progress, Project, Report, SceneStatus, Session};

use crate::arguments::{Messages, Sources};
use crate::failure::{Failure, note};
use crate::landmarks::{FolderIdentity, OutputParts};
use crate::program::Program;
use crate::reporter::{Reporter, WAITING, show_asset};

/// A save is several events. They are waited out for this long, and no longer than `LONGEST_BURST` in all.
const QUIET: Duration = Duration::from_millis(3);
/// The same, after a source has been renamed into place, and so is whole.
const QUIET_AFTER_RENAME: Duration = Duration::from_micros(300);
const LONGEST_BURST: Duration = Duration::from_millis(60);
/// How often to look without events, and how long after the last to look once more: a file in a new folder may send none.
const POLL: Duration = Duration::from_millis(200);
/// How often an idle watch looks at its landmarks, and a broken one tries again.
const SLOW_POLL: Duration = Duration::from_secs(1);

enum Signal {
    Hint,
    /// An editor has finished a save.
    Renamed,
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
    /// How long to wait for another signal.
    quiet: Duration,
    out: PathBuf,
    /// Set by Ctrl-C and by each event outside the output folder, so that work which can wait makes way.
    has_news: Arc<AtomicBool>,
}

fn is_source_renamed_into_place(event: &notify::Event) -> bool {
    let is_arrival = matches!(event.kind, EventKind::Modify(ModifyKind::Name(RenameMode::To | RenameMode::Both)));
    is_arrival && event.paths.last().and_then(|path| path.extension()).is_some_and(|extension| extension == "ron")
}

impl Signals {
    fn start_watcher(&self, folders: &[FolderIdentity]) -> notify::Result<RecommendedWatcher> {
        let roots: Vec<_> = folders.iter().map(|folder| folder.real_path.clone()).collect();
        let sender = self.sender.clone();
        let has_news = self.has_news.clone();
        let out = self.out.clone();
        let forward = move |event: notify::Result<notify::Event>| {
            // Each time, as the first bake may have yet to make the folder.
            let out = out.canonicalize();
            let is_output = |path: &PathBuf| out.as_ref().is_ok_and(|out| path.starts_with(out));
            if !event.as_ref().is_ok_and(|event| event.paths.iter().all(is_output)) {
                has_news.store(true, Ordering::Relaxed);
            }
            let _ = sender.send(match event {
                Ok(event) if !event.need_rescan() && !event.paths.iter().any(|path| roots.contains(path)) => {
                    if is_source_renamed_into_place(&event) {
                        Signal::Renamed
                    } else {
                        Signal::Hint
                    }
                }
                _ => Signal::Rewatch,
            });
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
        self.quiet = if matches!(signal, Ok(Signal::Renamed)) { QUIET_AFTER_RENAME } else { QUIET };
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
        while came && started.elapsed() < LONGEST_BURST && self.receive(self.quiet) {}
        came
    }

    /// A function that tells whether there has been news since this call.
    fn news_from_now(&self) -> impl Fn() -> bool + Sync + use<> {
        let has_news = self.has_news.clone();
        has_news.store(false, Ordering::Relaxed);
        move || has_news.load(Ordering::Relaxed)
    }

    /// Waits for a signal, or for a change that sends none. Meanwhile, the session gets ready for the next edit.
    fn idle(&mut self, session: &mut Session) {
        let output = OutputParts::of(&self.out);
        loop {
            session.prepare(|| self.has_news.load(Ordering::Relaxed));
            if self.wait(SLOW_POLL) || !self.is_watching() || !output.are_still_there() {
                return;
            }
        }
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

fn stop_on_ctrl_c(sender: Sender<Signal>, has_news: Arc<AtomicBool>) -> Result<(), Failure> {
    let mut was_pressed = false;
    let stop = move || {
        // A bake can be killed at any point, so the impatient may press it twice.
        if was_pressed {
            std::process::exit(130);
        }
        was_pressed = true;
        has_news.store(true, Ordering::Relaxed);
        let _ = sender.send(Signal::Stop);
    };
    ctrlc::set_handler(stop).map_err(|error| Failure::Fault(format!("cannot handle Ctrl-C: {error}")))
}

fn show_progress(progress: Progress<'_>, messages: &Messages) {
    match progress {
        Progress::Waiting => note(WAITING),
        Progress::AssetStarted(name) => show_asset(name, messages),
        _ => {}
    }
}

pub fn watch(project: Project, sources: &Sources, out: &Path, poll: bool, messages: &Messages) -> Result<(), Failure> {
    let (sender, receiver) = mpsc::channel();
    let has_news = Arc::new(AtomicBool::new(false));
    stop_on_ctrl_c(sender.clone(), has_news.clone())?;
    let folders = if poll { Vec::new() } else { [&sources.dir].into_iter().chain(&sources.assets).cloned().collect() };
    let mut signals =
        Signals { sender, receiver, folders, watcher: None, stopped: false, quiet: QUIET, out: out.into(), has_news };
    let options = messages.clone();
    let mut session = project.on_progress(move |progress| show_progress(progress, &options)).session(out);
    let mut program = Program::running();
    let mut last_shown = None;
    let mut was_hinted = true;
    while !signals.stopped {
        program.restart_if_rebuilt();
        signals.ensure_watching();
        let reporter = Reporter::new(messages, &sources.dir);
        let Some(report) = session.build_unless(signals.news_from_now()).transpose() else {
            signals.wait(QUIET);
            was_hinted = true;
            continue;
        };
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
        } else if was_hinted {
            signals.wait(POLL)
        } else if signals.watcher.is_none() {
            // With no event to tell of an edit, this takes turns with looking for one.
            let started = Instant::now();
            session.prepare(|| started.elapsed() > POLL);
            signals.wait(POLL)
        } else {
            signals.idle(&mut session);
            true
        };
    }
    Ok(())
}
