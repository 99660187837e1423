//! The thread that keeps one scenes folder's diagnostics up to date.
//!
//! After an edit it looks at once at the objects that were touched, and at everything when the typing pauses. It also looks now and
//! then for changes on the disk, as editors differ in which of those they report.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use subscene_baking::editing::{Effort, SourcePath, Workspace, fixes_for};
use subscene_baking::{Diagnostic, Level};

use super::documents::Snapshot;
use super::folders::{Pages, View};
use super::transport;

const PAUSE: Duration = Duration::from_millis(150);
const LEAST_REST: Duration = Duration::from_secs(2);
/// Looking at the disk takes at most one part in this many of a processor.
const REST_PER_LOOK: u32 = 20;
const LONGEST_REST: Duration = Duration::from_secs(30);

enum Job {
    SetOpen(SourcePath, Option<Snapshot>),
    LookAgain,
    Run(Box<dyn FnOnce(&mut Workspace) + Send>),
}

pub struct Checker {
    jobs: Sender<Job>,
    waiting: Arc<AtomicUsize>,
}

impl Checker {
    pub fn start(view: View) -> Self {
        let (jobs, incoming) = channel();
        let waiting = Arc::default();
        let worker = Worker {
            view,
            waiting: Arc::clone(&waiting),
            published: BTreeMap::new(),
            edited: BTreeSet::new(),
            failure: None,
        };
        std::thread::spawn(move || worker.run(&incoming));
        Self { jobs, waiting }
    }

    fn send(&self, job: Job) {
        self.waiting.fetch_add(1, Ordering::Relaxed);
        // The worker lives for as long as this does.
        let _ = self.jobs.send(job);
    }

    pub fn set_open(&self, file: SourcePath, snapshot: Option<Snapshot>) {
        self.send(Job::SetOpen(file, snapshot));
    }

    pub fn look_again(&self) {
        self.send(Job::LookAgain);
    }

    /// For what must bake the project, which this thread has done already. `None` if `work` panics.
    pub fn run<T: Send + 'static>(&self, work: impl FnOnce(&mut Workspace) -> T + Send + 'static) -> Option<T> {
        let (outcome, answer) = channel();
        self.send(Job::Run(Box::new(move |workspace| drop(outcome.send(work(workspace))))));
        answer.recv().ok()
    }
}

struct Worker {
    view: View,
    /// How many jobs have been sent and not yet taken.
    waiting: Arc<AtomicUsize>,
    /// What the editor has for each file that has any diagnostics, and by which URI.
    published: BTreeMap<SourcePath, (String, Vec<Diagnostic>)>,
    /// These get an answer even if it is the same.
    edited: BTreeSet<SourcePath>,
    /// Why the folder could not be checked last time.
    failure: Option<String>,
}

impl Worker {
    fn run(mut self, incoming: &Receiver<Job>) {
        let mut rest = PAUSE;
        loop {
            let jobs: Vec<_> = match incoming.recv_timeout(rest) {
                Ok(first) => [first].into_iter().chain(incoming.try_iter()).collect(),
                Err(RecvTimeoutError::Timeout) => Vec::new(),
                Err(RecvTimeoutError::Disconnected) => return,
            };
            self.waiting.fetch_sub(jobs.len(), Ordering::Relaxed);
            let is_typing = jobs.iter().any(|job| matches!(job, Job::SetOpen(..)));
            for job in jobs {
                self.guarded(|worker| worker.carry_out(job));
            }
            let started = Instant::now();
            self.guarded(|worker| worker.check(if is_typing { Effort::FirstLook } else { Effort::Full }));
            rest = if is_typing { PAUSE } else { (started.elapsed() * REST_PER_LOOK).clamp(LEAST_REST, LONGEST_REST) };
        }
    }

    fn guarded(&mut self, work: impl FnOnce(&mut Self)) {
        if catch_unwind(AssertUnwindSafe(|| work(self))).is_err() {
            self.view.start_afresh();
            self.fail("`bake` has a fault; its standard error says where".into());
        }
    }

    fn fail(&mut self, cause: String) {
        if self.failure.as_ref() != Some(&cause) {
            transport::show(transport::Level::Error, &cause);
        }
        self.failure = Some(cause);
    }

    fn carry_out(&mut self, job: Job) {
        match job {
            Job::SetOpen(file, snapshot) => {
                self.edited.insert(file.clone());
                self.view.set_open(file, snapshot);
            }
            Job::LookAgain => {}
            Job::Run(work) => work(&mut self.view.workspace),
        }
    }

    fn check(&mut self, effort: Effort) {
        let waiting = &self.waiting;
        let is_overtaken = || effort == Effort::Full && waiting.load(Ordering::Relaxed) > 0;
        let diagnostics = match self.view.workspace.diagnose(effort, &is_overtaken) {
            Ok(diagnostics) => diagnostics,
            Err(error) => return self.fail(error.to_string()),
        };
        self.failure = None;
        let mut by_file = BTreeMap::<SourcePath, Vec<Diagnostic>>::new();
        for file in self.published.keys().chain(&self.edited) {
            by_file.entry(file.clone()).or_default();
        }
        for diagnostic in diagnostics {
            by_file.entry(SourcePath::new(&diagnostic.place.file)).or_default().push(diagnostic);
        }
        let mut pages = Pages::new(&self.view);
        for (file, diagnostics) in by_file {
            let (earlier_uri, earlier) = self.published.remove(&file).unwrap_or_default();
            let uri = self.view.uri_of(&file);
            if self.edited.remove(&file) || earlier != diagnostics {
                if !earlier.is_empty() && earlier_uri != uri {
                    publish(&earlier_uri, None, Vec::new());
                }
                let shown = diagnostics.iter().map(|diagnostic| as_json(diagnostic, &file, &mut pages)).collect();
                publish(&uri, self.view.open.get(&file).and_then(|open| open.version), shown);
            }
            if !diagnostics.is_empty() {
                self.published.insert(file, (uri, diagnostics));
            }
        }
    }
}

fn publish(uri: &str, version: Option<i64>, diagnostics: Vec<Value>) {
    let mut params = json!({ "uri": uri, "diagnostics": diagnostics });
    if let Some(version) = version {
        params["version"] = version.into();
    }
    transport::notify("textDocument/publishDiagnostics", params);
}

/// Its fixes go along as data, which the editor gives back when it asks for them.
fn as_json(diagnostic: &Diagnostic, file: &SourcePath, pages: &mut Pages<'_>) -> Value {
    let mut related = Vec::new();
    for note in &diagnostic.notes {
        let page = pages.get(&SourcePath::new(&note.place.file));
        related.push(json!({ "location": page.location(&page.lines.span_of(&note.place)), "message": note.message }));
    }
    let page = pages.get(file);
    let span = page.lines.span_of(&diagnostic.place);
    let fixes = fixes_for(diagnostic, file, &page.snapshot.text, span.clone());
    let fixes: Vec<_> = fixes.iter().map(|fix| json!({ "title": fix.title, "edit": page.edit(&fix.edit) })).collect();
    let help = diagnostic.help.as_ref().map(|help| format!("\n{help}")).unwrap_or_default();
    let mut shown = json!({
        "range": page.range(&span),
        "severity": if diagnostic.level == Level::Error { 1 } else { 2 },
        "source": "bake",
        "message": format!("{}{help}", diagnostic.message),
        "relatedInformation": related,
        "data": { "version": page.snapshot.version, "fixes": fixes },
    });
    if let Some(code) = &diagnostic.code {
        shown["code"] = code.as_str().into();
    }
    shown
}
