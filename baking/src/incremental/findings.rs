//! Jobs' warnings, and how they become the scene's.

use foldhash::{HashMap, HashSet};

use super::observe::Parts;
use crate::diagnostic::{Diagnostic, Place, Searches};
use crate::expand::Role;
use crate::log::{Dependencies, Dependency, Log, MOST_KEPT, Spot};
use crate::syntax::Document;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Whereabouts {
    /// Lines and columns take time to count, so these wait until it is known to be shown.
    InScene {
        start: u32,
        end: u32,
    },
    Elsewhere(Place),
}

pub struct Finding {
    /// It has yet to be given its place and its notes.
    diagnostic: Diagnostic,
    at: Whereabouts,
    notes: Vec<(String, Whereabouts)>,
    /// Whether it arose in a template, and from where in the scene. Of many instances that give one warning, the first is shown.
    order: (bool, u32),
}

/// By member: whether it may be the cause of a warning.
pub fn who_has_warned<'d, 's>(
    parts: &Parts<'_, 's>,
    log: &Log<'s>,
    dependencies_of: impl Fn(usize) -> &'d Dependencies,
) -> Vec<bool> {
    let roles = &parts.job.roles;
    let mut has_warned = vec![false; roles.len()];
    let mut has_template_warned = false;
    for spot in log.warned_at.iter().flatten() {
        match parts.at(*spot) {
            Some(part) if parts.is_template(part) => has_template_warned = true,
            Some(member) if roles[member] == Role::Leaf => has_warned[member] = true,
            // Any unit's baker may have read this text.
            _ => return vec![true; roles.len()],
        }
    }
    for (member, has_warned) in has_warned.iter_mut().enumerate().filter(|_| has_template_warned) {
        *has_warned |= dependencies_of(member).iter().any(|used| matches!(used, Dependency::Template(_)));
    }
    has_warned
}

fn whereabouts<'s>(parts: &Parts<'_, 's>, spot: Spot<'s>) -> Whereabouts {
    let scopes = &parts.scene.stage.tree.scopes;
    let shown = spot.shown(scopes);
    if !parts.is_in_job_text(shown) {
        return Whereabouts::Elsewhere(shown.place(scopes));
    }
    let start = parts.job.locate(shown.start).0;
    let end = if shown.end > shown.start { parts.job.locate(shown.end - 1).0 + 1 } else { start };
    Whereabouts::InScene { start, end }
}

pub fn gather<'s>(parts: &Parts<'_, 's>, log: Log<'s>) -> Vec<Finding> {
    let scopes = &parts.scene.stage.tree.scopes;
    let mut searches = Searches::default();
    let mut findings = Vec::new();
    for problem in log.into_problems() {
        let spot = problem.at();
        let outermost = scopes.entrances(spot.scope).last().unwrap_or(spot);
        let offset = if parts.is_in_job_text(outermost) { parts.job.locate(outermost.start).0 } else { 0 };
        let notes = problem.notes(scopes).into_iter().map(|(message, at)| (message, whereabouts(parts, at)));
        findings.push(Finding {
            at: whereabouts(parts, spot),
            notes: notes.collect(),
            order: (parts.at(spot).is_some_and(|part| parts.is_template(part)), offset),
            diagnostic: problem.into_diagnostic(Place::whole_file(""), &mut searches),
        });
    }
    findings
}

/// Each warning once, and only as many as a bake of the whole scene would keep.
pub fn conclude(mut findings: Vec<Finding>, scene: &Document) -> Vec<Diagnostic> {
    let place = |at: Whereabouts| match at {
        Whereabouts::InScene { start, end } => scene.place(start, end),
        Whereabouts::Elsewhere(place) => place,
    };
    findings.sort_by_key(|finding| finding.order);
    let mut seen = HashSet::default();
    let mut counts = HashMap::<_, usize>::default();
    let mut diagnostics = Vec::new();
    for Finding { mut diagnostic, at, notes, .. } in findings {
        let file = if let Whereabouts::Elsewhere(place) = &at { Some(place.file.clone()) } else { None };
        let count = counts.entry((diagnostic.code.clone(), file)).or_default();
        if *count == MOST_KEPT || !seen.insert((at.clone(), diagnostic.message.clone())) {
            continue;
        }
        *count += 1;
        diagnostic.place = place(at);
        for (message, at) in notes {
            diagnostic.add_note(message, place(at));
        }
        diagnostics.push(diagnostic);
    }
    diagnostics
}
