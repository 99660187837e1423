//! A diagnostic while its scene is being baked. It points into a document, and gets lines and columns only at the end.

use super::{ScopeId, Scopes};
use crate::diagnostic::{Cause, Diagnostic, Help, Level, Place, Searches};
use crate::syntax::Document;

/// How many of the instances that lead to a problem are listed.
const MOST_INSTANCES: usize = 8;

/// A span of a document, as reached through a chain of prefab instances.
#[derive(Clone, Copy)]
pub struct Spot<'s> {
    pub document: &'s Document,
    pub start: u32,
    pub end: u32,
    pub scope: ScopeId,
}

/// Boxed, so that a `Result` with one is small.
pub struct Problem<'s>(pub(super) Box<Details<'s>>);

pub(super) struct Details<'s> {
    /// A warning has one, and an error has none.
    pub code: Option<&'static str>,
    pub message: String,
    pub at: Spot<'s>,
    note: Option<(String, Spot<'s>)>,
    help: Help,
}

impl<'s> Spot<'s> {
    pub fn error(self, message: impl Into<String>) -> Problem<'s> {
        self.problem(None, message.into())
    }

    pub fn warning(self, code: &'static str, message: impl Into<String>) -> Problem<'s> {
        self.problem(Some(code), message.into())
    }

    /// What a plugin has said, here.
    pub fn quote(self, level: Level, cause: Cause) -> Problem<'s> {
        self.problem(cause.code(level), cause.message).help(cause.help)
    }

    fn problem(self, code: Option<&'static str>, message: String) -> Problem<'s> {
        Problem(Box::new(Details { code, message, at: self, note: None, help: Help::default() }))
    }

    /// Whether the two start at the same text, whichever instances they were reached through.
    pub fn is_same_text(self, other: Self) -> bool {
        std::ptr::eq(self.document, other.document) && self.start == other.start
    }

    /// Text that a generator wrote is no use to a designer, so it stands for the generator's own place.
    pub fn shown(self, scopes: &Scopes<'s>) -> Self {
        match scopes.entrance(self.scope) {
            Some(generator) if self.document.is_generated() => generator.shown(scopes),
            _ => self,
        }
    }

    pub fn place(self, scopes: &Scopes<'s>) -> Place {
        let shown = self.shown(scopes);
        shown.document.place(shown.start, shown.end)
    }
}

impl<'s> Problem<'s> {
    pub fn help(mut self, help: impl Into<Help>) -> Self {
        self.0.help = help.into();
        self
    }

    pub fn note(mut self, message: impl Into<String>, at: Spot<'s>) -> Self {
        self.0.note = Some((message.into(), at));
        self
    }

    pub fn at(&self) -> Spot<'s> {
        self.0.at
    }

    /// Its own note, then the instances that lead to it.
    pub fn notes(&self, scopes: &Scopes<'s>) -> Vec<(String, Spot<'s>)> {
        let instances = scopes.entrances(self.0.at.scope).filter(|entrance| !entrance.document.is_generated());
        let instances = instances.take(MOST_INSTANCES).map(|entrance| ("in the instance".to_owned(), entrance));
        self.0.note.iter().cloned().chain(instances).collect()
    }

    /// What it says, without its notes.
    pub fn into_diagnostic(self, place: Place, searches: &mut Searches) -> Diagnostic {
        let Details { code, message, help, .. } = *self.0;
        let mut diagnostic = match code {
            Some(code) => Diagnostic::warning(code, message, place),
            None => Diagnostic::error(message, place),
        };
        diagnostic.misspelt = help.misspelt();
        diagnostic.help = searches.text_of(help);
        diagnostic
    }

    pub(super) fn resolve(self, scopes: &Scopes<'s>, searches: &mut Searches) -> Diagnostic {
        let notes = self.notes(scopes);
        let place = self.at().place(scopes);
        let mut diagnostic = self.into_diagnostic(place, searches);
        for (message, at) in notes {
            diagnostic.add_note(message, at.place(scopes));
        }
        diagnostic
    }
}
