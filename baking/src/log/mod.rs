//! What some part of a scene's bake has read, and what it has found wrong.

mod needs;
mod problem;
mod scopes;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

pub use needs::{Dependencies, Dependency, Need};
pub use problem::{Problem, Spot};
pub use scopes::{ScopeId, Scopes};

use crate::diagnostic::{Diagnostic, Level, Searches};
use crate::limits;
use crate::path::SourcePath;
use crate::read::{Inputs, Parsed, Sources, Unreadable};
use crate::syntax::Document;

/// One more than is shown, so that it is known whether any were left out.
pub const MOST_KEPT: usize = limits::DIAGNOSTICS + 1;

#[derive(Default)]
pub struct Log<'s> {
    pub inputs: Inputs,
    /// The importers' warnings among `resolved`, as far as they belong with `inputs`.
    notices: Vec<Arc<Diagnostic>>,
    pub needs: Vec<Need>,
    /// Where each warning arose, even one that repeats another. Only a bake of part of a scene fills it.
    pub warned_at: Option<Vec<Spot<'s>>>,
    problems: Vec<Problem<'s>>,
    /// Each one's document, position and message, so that a fault in a prefab counts once, however many instances there are.
    seen: HashSet<(usize, u32, String)>,
    /// How many are kept of errors, and of each warning in each file. Settings allow a warning by its code and its file, and
    /// those that they allow must not have crowded out the rest.
    kept: HashMap<Option<(&'static str, &'s SourcePath)>, usize>,
    /// Those that had their places already: about files that could not be parsed, and from importers.
    resolved: Vec<Diagnostic>,
    seen_resolved: HashSet<Diagnostic>,
    /// Both count repeats too.
    errors: usize,
    warnings: usize,
}

/// What a log had read before [`Log::set_aside`].
pub struct Aside(Inputs, Vec<Arc<Diagnostic>>);

impl<'s> Log<'s> {
    /// An empty one, for a bake of a whole scene or of only a part.
    pub fn new(is_partial: bool) -> Self {
        Self { warned_at: is_partial.then(Vec::new), ..Self::default() }
    }

    /// Starts to record by itself what is read from now on, until [`take_back`](Self::take_back).
    pub fn set_aside(&mut self) -> Aside {
        Aside(std::mem::take(&mut self.inputs), std::mem::take(&mut self.notices))
    }

    /// What has been read since `aside` was made.
    pub fn take_back(&mut self, aside: Aside) -> Dependencies {
        let inputs = std::mem::replace(&mut self.inputs, aside.0);
        let notices = std::mem::replace(&mut self.notices, aside.1);
        let files = inputs.iter().map(|(path, input)| Dependency::File(path.clone(), input));
        let dependencies: Dependencies = files.chain(notices.into_iter().map(Dependency::Notice)).collect();
        self.depend_on(&dependencies);
        dependencies
    }

    /// Counts these as read again, where the work that read them is reused.
    pub fn depend_on(&mut self, dependencies: &[Dependency]) {
        for dependency in dependencies {
            match dependency {
                Dependency::File(path, input) => self.inputs.record(path, *input),
                Dependency::Notice(notice) if self.notices.contains(notice) => {}
                Dependency::Notice(notice) => self.notices.push(notice.clone()),
                Dependency::Template(_) => {}
            }
        }
    }

    pub fn push(&mut self, problem: Problem<'s>) {
        if problem.0.code.is_some() {
            self.warnings += 1;
            if let Some(spots) = &mut self.warned_at {
                spots.push(problem.0.at);
            }
        } else {
            self.errors += 1;
        }
        self.keep(problem);
    }

    fn keep(&mut self, problem: Problem<'s>) {
        let at = problem.0.at;
        let kept = self.kept.entry(problem.0.code.map(|code| (code, &at.document.path))).or_default();
        let address = std::ptr::from_ref(at.document).addr();
        if *kept < MOST_KEPT && self.seen.insert((address, at.start, problem.0.message.clone())) {
            *kept += 1;
            self.problems.push(problem);
        }
    }

    pub fn push_resolved(&mut self, diagnostics: &[Diagnostic]) {
        let errors = diagnostics.iter().filter(|diagnostic| diagnostic.level == Level::Error).count();
        self.errors += errors;
        self.warnings += diagnostics.len() - errors;
        self.keep_resolved(diagnostics);
    }

    fn keep_resolved(&mut self, diagnostics: &[Diagnostic]) {
        for diagnostic in diagnostics {
            if !self.seen_resolved.contains(diagnostic) {
                self.seen_resolved.insert(diagnostic.clone());
                self.resolved.push(diagnostic.clone());
            }
        }
    }

    /// Fails the scene for a reason that is reported elsewhere.
    pub fn fail(&mut self) {
        self.errors += 1;
    }

    /// Reports the error, if it is one.
    #[inline]
    pub fn ok<T>(&mut self, result: Result<T, Problem<'s>>) -> Option<T> {
        result.map_err(|problem| self.push(problem)).ok()
    }

    /// Reports what is wrong with a file. If it could not be read, that is said `at` the place that names it.
    pub fn check_parsed(&mut self, parsed: Result<&'s Parsed, Unreadable>, at: Spot<'s>) -> Option<&'s Document> {
        let parsed = self.ok(parsed.map_err(|cause| at.error(cause.message).help(cause.help)))?;
        self.push_resolved(&parsed.diagnostics);
        if parsed.document.is_some() {
            self.notices.extend(parsed.diagnostics.iter().cloned().map(Arc::new));
        }
        parsed.document.as_ref()
    }

    /// Opens a RON file that no other names.
    pub fn open_by_itself(&mut self, sources: &'s Sources<'s>, path: &SourcePath) -> Option<&'s Document> {
        match sources.ron(path, &mut self.inputs) {
            Ok(parsed) => {
                self.push_resolved(&parsed.diagnostics);
                parsed.document.as_ref()
            }
            Err(cause) => {
                self.push_resolved(&[cause.into_diagnostic(path)]);
                None
            }
        }
    }

    /// Rises with each error.
    pub fn errors(&self) -> usize {
        self.errors
    }

    /// Rises with each error or warning.
    pub fn problems(&self) -> usize {
        self.errors + self.warnings
    }

    pub fn append(&mut self, other: Log<'s>) {
        self.inputs.append(&other.inputs);
        self.needs.extend(other.needs);
        if let Some(spots) = &mut self.warned_at {
            spots.extend(other.warned_at.into_iter().flatten());
        }
        for problem in other.problems {
            self.keep(problem);
        }
        self.keep_resolved(&other.resolved);
        self.errors += other.errors;
        self.warnings += other.warnings;
    }

    /// What has been found wrong that had its place already.
    pub fn take_resolved(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.resolved)
    }

    /// What has been found wrong, but for what had its place already.
    pub fn into_problems(self) -> Vec<Problem<'s>> {
        self.problems
    }

    /// The diagnostics, in order of file and position.
    pub fn finish(mut self, scopes: &Scopes<'s>) -> (Vec<Diagnostic>, Inputs) {
        // The searches for suggestions may run out, so those that are read first get them.
        self.problems.sort_by_key(|problem| (&problem.0.at.document.path, problem.0.at.start));
        let mut searches = Searches::default();
        let mut diagnostics = self.resolved;
        diagnostics.extend(self.problems.into_iter().map(|problem| problem.resolve(scopes, &mut searches)));
        sort_by_place(&mut diagnostics);
        (diagnostics, self.inputs)
    }
}

pub fn sort_by_place(diagnostics: &mut [Diagnostic]) {
    diagnostics.sort_by(|a, b| {
        (&a.place.file, a.place.line, a.place.column).cmp(&(&b.place.file, b.place.line, b.place.column))
    });
}
