//! A file's outline.

use std::ops::Range;

use super::analysis::Analysis;
use super::walk::{Visit, Walk};
use crate::forms::Form;
use crate::path::SourcePath;
use crate::project::Workspace;
use crate::report::Error;
use crate::values::Layer;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeadingKind {
    Object,
    Override,
    Component,
    Declaration,
    Field,
}

/// A heading comes before those within its span.
#[derive(Debug)]
pub struct Heading {
    pub kind: HeadingKind,
    pub name: String,
    pub detail: String,
    pub span: Range<usize>,
    pub name_span: Range<usize>,
}

impl Workspace {
    pub fn outline(&mut self, file: &SourcePath) -> Result<Vec<Heading>, Error> {
        self.analyse(|analysis| {
            let walk = if file.has_a_role() { analysis.walk_for(file) } else { Walk::default() };
            let mut headings = Vec::new();
            let mut key = None;
            for visit in walk.within(file) {
                headings.extend(analysis.heading(visit, key));
                key = Some(visit.value);
            }
            for (member, declared) in analysis.forms.declared_members() {
                if declared.name.syntax.document.path == *file {
                    let detail = analysis.forms.member(member).ty.clone();
                    headings.push(Heading { detail, ..keyed(HeadingKind::Field, declared.name, declared.aliased) });
                }
            }
            headings.sort_by_key(|heading| heading.span.start);
            headings
        })
    }
}

/// The heading of a map's entry.
fn keyed(kind: HeadingKind, key: Layer<'_>, value: Layer<'_>) -> Heading {
    let name_span = key.syntax.node().span();
    let value_span = value.syntax.node().span();
    let span = name_span.start.min(value_span.start)..name_span.end.max(value_span.end);
    Heading { kind, name: key.word().unwrap_or_default().into(), detail: String::new(), span, name_span }
}

impl<'s> Analysis<'s> {
    /// `previous` is the value before it, which in a map is its key.
    fn heading(&self, &Visit { value, form, .. }: &Visit<'s>, previous: Option<Layer<'s>>) -> Option<Heading> {
        let node = value.syntax.node();
        let (kind, name, detail) = match form {
            Form::Override => return Some(keyed(HeadingKind::Override, previous?, value)),
            _ if form == self.forms.roots.declaration => {
                return Some(keyed(HeadingKind::Declaration, previous?, value));
            }
            Form::Component if !value.name().is_empty() => (HeadingKind::Component, value.name(), ""),
            Form::Object => {
                let prefab = value.given_field("prefab").map(|prefab| prefab.call("Prefab").unwrap_or(prefab));
                let prefab = prefab.and_then(|prefab| prefab.path_text().ok()).unwrap_or_default();
                (
                    HeadingKind::Object,
                    value.given_field("name").and_then(|name| name.text().ok()).unwrap_or_default(),
                    prefab,
                )
            }
            _ => return None,
        };
        let own_name = value.given_field("name").filter(|_| kind == HeadingKind::Object);
        let name_span = own_name.map_or(node.name_span(), |name| name.syntax.node().span());
        Some(Heading { kind, name: name.into(), detail: detail.into(), span: node.span(), name_span })
    }
}
