//! Diagnostics while a scene is being baked. They point into its documents, and get lines and columns only at the end.

use foldhash::HashSet;

use super::{Diagnostic, Level, Note, Place};
use crate::expand::{ScopeId, Scopes};
use crate::limits;
use crate::read::{Document, Inputs};

/// A span of a document, as reached through a chain of prefab instances.
#[derive(Clone, Copy)]
pub struct Spot<'s> {
    pub document: &'s Document,
    pub start: u32,
    pub end: u32,
    pub scope: ScopeId,
}

pub struct Problem<'s>(Box<Details<'s>>);

struct Details<'s> {
    level: Level,
    message: String,
    at: Spot<'s>,
    note: Option<(String, Spot<'s>)>,
    help: Option<String>,
}

impl<'s> Spot<'s> {
    pub fn error(self, message: impl Into<String>) -> Problem<'s> {
        self.problem(Level::Error, message)
    }

    pub fn warning(self, message: impl Into<String>) -> Problem<'s> {
        self.problem(Level::Warning, message)
    }

    pub fn problem(self, level: Level, message: impl Into<String>) -> Problem<'s> {
        Problem(Box::new(Details { level, message: message.into(), at: self, note: None, help: None }))
    }

    /// Text that a generator wrote is no use to a designer, so it stands for the generator's own place.
    pub fn place(self, scopes: &Scopes<'s>) -> Place {
        match scopes.entrance(self.scope) {
            Some(generator) if self.document.is_generated() => generator.place(scopes),
            _ => self.document.place(self.start, self.end),
        }
    }
}

impl<'s> Problem<'s> {
    pub fn help(mut self, help: impl Into<Option<String>>) -> Self {
        self.0.help = help.into();
        self
    }

    pub fn hint(self, help: &str) -> Self {
        self.help(help.to_owned())
    }

    pub fn note(mut self, message: impl Into<String>, at: Spot<'s>) -> Self {
        self.0.note = Some((message.into(), at));
        self
    }

    pub fn resolve(self, scopes: &Scopes<'s>) -> Diagnostic {
        let Details { level, message, at, note, help } = *self.0;
        let place = at.place(scopes);
        let chain = std::iter::successors(scopes.entrance(at.scope), |entrance| scopes.entrance(entrance.scope));
        let chain = chain.filter(|entrance| !entrance.document.is_generated()).take(8);
        let notes = note.into_iter().chain(chain.map(|entrance| ("in the instance".to_owned(), entrance)));
        let notes = notes.map(|(message, at)| Note { message, place: at.place(scopes) });
        Diagnostic { level, message, notes: notes.filter(|note| note.place != place).collect(), place, help }
    }
}

/// What some part of a scene's bake has read, and what it has found wrong.
#[derive(Default)]
pub struct Log<'s> {
    pub inputs: Inputs,
    problems: Vec<Problem<'s>>,
    /// So that a fault in a prefab counts once, however many instances there are.
    seen: HashSet<(usize, u32, String)>,
    /// About files that could not be read or parsed.
    resolved: Vec<Diagnostic>,
    /// Both count repeats too.
    errors: usize,
    warnings: usize,
    /// How many distinct errors and warnings are kept, and whether more were left out.
    kept: [usize; 2],
    truncated: bool,
}

impl<'s> Log<'s> {
    pub fn push(&mut self, problem: Problem<'s>) {
        self.count(problem.0.level);
        self.keep(problem);
    }

    fn count(&mut self, level: Level) {
        if level == Level::Error { self.errors += 1 } else { self.warnings += 1 }
    }

    fn keep(&mut self, problem: Problem<'s>) {
        let Details { level, at, message, .. } = &*problem.0;
        let key = (std::ptr::from_ref(at.document).addr(), at.start, message.clone());
        if self.is_full(*level) {
            self.truncated |= !self.seen.contains(&key);
        } else if self.seen.insert(key) {
            self.kept[*level as usize] += 1;
            self.problems.push(problem);
        }
    }

    /// Whether further problems of this level will go unshown, so that costly hints can be skipped.
    pub fn is_full(&self, level: Level) -> bool {
        self.kept[level as usize] >= limits::DIAGNOSTICS
    }

    pub fn push_resolved(&mut self, diagnostic: &Diagnostic) {
        self.count(diagnostic.level);
        if !self.resolved.contains(diagnostic) {
            self.resolved.push(diagnostic.clone());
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
        other.problems.into_iter().for_each(|problem| self.keep(problem));
        self.resolved.extend(other.resolved.into_iter().filter(|new| !self.resolved.contains(new)).collect::<Vec<_>>());
        (self.errors, self.warnings) = (self.errors + other.errors, self.warnings + other.warnings);
        self.truncated |= other.truncated;
    }

    /// The diagnostics, in order of file and position.
    pub fn finish(self, scopes: &Scopes<'s>) -> (Vec<Diagnostic>, Inputs) {
        let mut diagnostics = self.resolved;
        diagnostics.extend(self.problems.into_iter().map(|problem| problem.resolve(scopes)));
        diagnostics.sort_by(|a, b| {
            (&a.place.file, a.place.line, a.place.column).cmp(&(&b.place.file, b.place.line, b.place.column))
        });
        if let Some(last) = diagnostics.last().filter(|_| self.truncated) {
            let message = format!("only the first {} errors and warnings of a scene are shown", limits::DIAGNOSTICS);
            diagnostics.push(Diagnostic::new(Level::Warning, message, Place::whole_file(&last.place.file)));
        }
        (diagnostics, self.inputs)
    }
}
