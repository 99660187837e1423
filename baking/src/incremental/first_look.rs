//! A scene's diagnostics in about the time between two keystrokes, even while it has errors.
//!
//! A bake leaves a scene with errors to be baked whole. This keeps to the units that an edit has touched, and reports what their jobs
//! found. It sees little of the rest, so its suggestions may be poorer, and a real bake must follow.

use std::ops::Range;

use super::matching::SameEnds;
use super::outline::Unit;
use super::{Kept, Last, findings};
use crate::diagnostic::Diagnostic;
use crate::log::{Dependency, sort_by_place};
use crate::path::SourcePath;
use crate::pipeline::Pipeline;
use crate::syntax::{Document, Origin};

impl Kept {
    /// `None` if only a real bake can tell.
    pub fn first_look(&mut self, pipeline: Pipeline<'_>, path: &SourcePath, text: String) -> Option<Vec<Diagnostic>> {
        let source = Document::unparsed(path, text, Origin::Designer);
        if let Some(last) = &self.last {
            let errors = source.syntax_errors_within(&last.stretches_to_parse(source.text()));
            if !errors.is_empty() {
                return Some(errors);
            }
        }
        let is_seen_whole = pipeline.registry.systems.iter().any(|system| system.sees_whole_scene);
        if is_seen_whole || pipeline.environment.settings.is_broken || path.collection_name().is_some() {
            return None;
        }
        let (outline, settled) = self.bake_units(pipeline, &source, true).ok()?;

        let mut diagnostics = settled.errors_elsewhere;
        diagnostics.extend(findings::conclude(settled.findings, &source));
        diagnostics.extend(self.padding_warning(&source, &outline));
        for unit in self.dependencies.first_users(&settled.states) {
            for dependency in self.dependencies.get(unit.dependencies) {
                if let Dependency::Notice(notice) = dependency {
                    diagnostics.push(Diagnostic::clone(notice));
                }
            }
        }
        sort_by_place(&mut diagnostics);
        self.replace_last(Last { source, outline, states: settled.states });
        Some(diagnostics)
    }
}

impl Last {
    /// All of the new text, but for the insides of runs of leaves that it still has. Those parsed before, and would again.
    fn stretches_to_parse(&self, text: &str) -> Vec<Range<usize>> {
        let same = SameEnds::of(self.source.text().as_bytes(), text.as_bytes());
        let new_start = |unit: &Unit| same.moved(&unit.text).filter(|_| !unit.is_branch());
        let are_a_run = |one: &Unit, next: &Unit| {
            let are_untouched = new_start(one).is_some() && new_start(next).is_some();
            let is_on_one_side = (one.text.end as usize <= same.start) == (next.text.end as usize <= same.start);
            one.parent == next.parent && is_on_one_side && are_untouched
        };
        let mut stretches = Vec::new();
        let mut kept_from = 0;
        for run in self.outline.units.chunk_by(are_a_run) {
            // The first and the last stay, as recovery from an error goes by what is next to it.
            if let [_, second, .., last] = run
                && let Some((cut_start, cut_end)) = new_start(second).zip(new_start(last))
            {
                stretches.push(kept_from..cut_start);
                kept_from = cut_end;
            }
        }
        stretches.push(kept_from..text.len());
        stretches
    }
}
