//! [`Change`]: edits to sources, planned, but not yet written.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use subscene_syntax::{Edit, EditError};

use super::mentions::{Mention, Part, is_plain_string};
use crate::diagnostic::Diagnostic;
use crate::path::SourcePath;
use crate::report::Error;
use crate::syntax::Document;
use crate::values::Layer;

/// Why nothing has been changed.
#[derive(Debug)]
pub enum Refusal {
    Failed(Error),
    /// The reason, and any errors that show it.
    Because(String, Vec<Diagnostic>),
}

impl Refusal {
    pub(super) fn because(reason: impl Into<String>) -> Self {
        Self::Because(reason.into(), Vec::new())
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<EditError> for Refusal {
    fn from(error: EditError) -> Self {
        Self::because(format!("the text cannot be edited: {error}"))
    }
}

/// On one line.
impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (reason, errors) = match self {
            Self::Failed(Error::Content(errors)) => ("a file cannot be read", errors),
            Self::Failed(error) => return error.fmt(f),
            Self::Because(reason, errors) => (reason.as_str(), errors),
        };
        f.write_str(reason)?;
        for (error, separator) in errors.iter().zip([":", ";", ";"]) {
            write!(f, "{separator} {}: {}", error.place, error.message)?;
        }
        Ok(())
    }
}

impl std::error::Error for Refusal {}

#[derive(Clone, Debug)]
pub struct FileChange {
    /// Its path before any move.
    pub file: SourcePath,
    pub before: Arc<String>,
    /// In order, and none overlaps another.
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, Default)]
pub struct Change {
    pub files: Vec<FileChange>,
    /// Files or folders, each with where it goes once the edits are made.
    pub moves: Vec<(SourcePath, SourcePath)>,
    /// What the user must see to.
    pub notes: Vec<String>,
}

/// Some of a text, with the edits that lie within that.
pub fn edited(text: &str, span: Range<usize>, edits: &[Edit]) -> String {
    let mut result = String::with_capacity(span.len());
    let mut copied = span.start;
    for edit in edits {
        result.extend([&text[copied..edit.range.start], &edit.text]);
        copied = edit.range.end;
    }
    result + &text[copied..span.end]
}

impl FileChange {
    pub fn after(&self) -> String {
        edited(&self.before, 0..self.before.len(), &self.edits)
    }

    fn inverse(&self) -> Self {
        let mut edits = Vec::new();
        let mut growth = 0;
        for Edit { range, text, .. } in &self.edits {
            let start = range.start.strict_add_signed(growth);
            edits.push(Edit::new(start..start + text.len(), &self.before[range.clone()]));
            growth += text.len() as isize - range.len() as isize;
        }
        Self { file: self.file.clone(), before: self.after().into(), edits }
    }

    /// The hunks of a unified diff, with no context.
    pub fn diff(&self) -> String {
        let text = self.before.as_str();
        let lines_of = |edit: &Edit| {
            let start = text[..edit.range.start].rfind('\n').map_or(0, |end| end + 1);
            start..text[edit.range.end..].find('\n').map_or(text.len(), |length| edit.range.end + length + 1)
        };
        let mut diff = String::new();
        let mut counted = 0;
        let mut line = 1;
        let mut gained = 0;
        let shares_a_line = |a: &Edit, b: &Edit| !text[a.range.end..b.range.start].contains('\n');
        for edits in self.edits.chunk_by(shares_a_line) {
            let span = lines_of(&edits[0]).start..lines_of(&edits[edits.len() - 1]).end;
            line += text[counted..span.start].matches('\n').count() as isize;
            counted = span.start;
            let old = text[span.clone()].lines();
            let new = edited(text, span.clone(), edits);
            diff += &format!("@@ -{line},{} +{},{} @@\n", old.clone().count(), line + gained, new.lines().count());
            gained += new.lines().count() as isize - old.clone().count() as isize;
            diff.extend(old.map(|line| format!("-{line}\n")).chain(new.lines().map(|line| format!("+{line}\n"))));
        }
        diff
    }
}

impl Change {
    /// What takes its edits back.
    pub fn inverse(&self) -> Self {
        Self { files: self.files.iter().map(FileChange::inverse).collect(), ..Self::default() }
    }

    /// Where a file will be.
    pub fn destination_of(&self, path: &SourcePath) -> SourcePath {
        for (from, to) in &self.moves {
            if path.is_within(from) {
                return SourcePath::new(&format!("{to}{}", &path.as_str()[from.as_str().len()..]));
            }
        }
        path.clone()
    }
}

/// Text as it is written between quotes.
pub fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

/// Unlike `ron`, it leaves accents and apostrophes as they are typed.
pub fn string_of(text: &str) -> String {
    format!("\"{}\"", escaped(text))
}

/// How `file` names `target`: from the scenes folder if `former`, the way that it did so before, was.
pub fn spell_path(target: &SourcePath, file: &SourcePath, former: &str) -> String {
    let own: Vec<_> = file.as_str().split('/').collect();
    let names: Vec<_> = target.as_str().split('/').collect();
    let folders = &own[..own.len() - 1];
    let shared = folders.iter().zip(&names).take_while(|(own, other)| own == other).count();
    let relative = "../".repeat(folders.len() - shared) + &names[shared..].join("/");
    let relative = if relative.is_empty() { ".".into() } else { relative };
    // There is no way back from an assets folder but through the root.
    let leads_there = file.resolve(&relative) == *target;
    if leads_there && !former.starts_with(['/', '\\']) { relative } else { format!("/{target}") }
}

/// Gathers a change's edits.
#[derive(Default)]
pub struct Edits<'s> {
    by_file: BTreeMap<SourcePath, (&'s Document, Vec<Edit>)>,
    /// The strings that have escapes, by file and start. Each is written afresh, with all the changes to its text.
    strings: BTreeMap<(SourcePath, usize), (Layer<'s>, Vec<Edit>)>,
}

impl<'s> Edits<'s> {
    /// `within` is any value of the file.
    pub fn push(&mut self, within: Layer<'s>, edit: Edit) {
        let document = within.syntax.document;
        self.by_file.entry(document.path.clone()).or_insert((document, Vec::new())).1.push(edit);
    }

    /// Has a mention say `text`.
    pub fn respell(&mut self, mention: &Mention<'s>, text: &str) {
        let location = mention.location();
        match &mention.part {
            Part::Text(_) if is_plain_string(mention.value) && !mention.value.syntax.source().contains('\\') => {
                self.push(mention.value, Edit::new(location.span, escaped(text)));
            }
            Part::Text(range) => {
                let key = (location.file, mention.value.syntax.node().span().start);
                self.strings.entry(key).or_insert((mention.value, Vec::new())).1.push(Edit::new(range.clone(), text));
            }
            Part::Key | Part::Name => self.push(mention.value, Edit::new(location.span, text)),
        }
    }

    /// Gives `container` a field, after the last of the fields named `after` that it has, or else first.
    pub fn set_field(
        &mut self,
        container: Layer<'s>,
        (key, value): (&str, &str),
        after: &[&str],
    ) -> Result<(), Refusal> {
        let node = container.syntax.node();
        let edit = if node.field(key).is_some() || !container.syntax.has_items() {
            node.set_field(key, value)?
        } else {
            let elders = node.items().enumerate().filter(|(_, item)| after.contains(&item.key()));
            node.insert(elders.last().map_or(0, |(position, _)| position + 1), &format!("{key}: {value}"))?
        };
        self.push(container, edit);
        Ok(())
    }

    /// Adds to what is one name or a list of them, even if it has them: a path that is given up twice must be in `was` twice.
    pub fn add_names(&mut self, written: Layer<'s>, names: &[String]) -> Result<(), Refusal> {
        let node = written.syntax.node();
        let spellings: Vec<_> = names.iter().map(|name| string_of(name)).collect();
        let edit = match (written.list().is_ok(), written.syntax.has_items()) {
            (false, _) => node.replace(&format!("[{}, {}]", spellings.join(", "), node.source()))?,
            (true, false) => Edit::new(node.span().start + 1..node.span().start + 1, spellings.join(", ")),
            (true, true) => {
                for spelling in spellings {
                    self.push(written, node.insert(0, &spelling)?);
                }
                return Ok(());
            }
        };
        self.push(written, edit);
        Ok(())
    }

    /// The same, for a field that may not be there yet.
    pub fn add_to_field(
        &mut self,
        container: Layer<'s>,
        (key, names): (&str, &[String]),
        after: &[&str],
    ) -> Result<(), Refusal> {
        let spellings: Vec<_> = names.iter().map(|name| string_of(name)).collect();
        match (container.given_field(key), &spellings[..]) {
            (Some(written), _) => self.add_names(written, names),
            (None, [only]) => self.set_field(container, (key, only), after),
            (None, all) => self.set_field(container, (key, &format!("[{}]", all.join(", "))), after),
        }
    }

    pub fn into_files(mut self) -> Result<Vec<FileChange>, Refusal> {
        for (string, edits) in std::mem::take(&mut self.strings).into_values() {
            let text = string.path_text().unwrap_or_default();
            let new = string_of(&edited(text, 0..text.len(), &in_order(edits)?));
            self.push(string, Edit::new(string.syntax.node().span(), new));
        }
        let mut files = Vec::new();
        for (file, (document, edits)) in self.by_file {
            let errors = document.syntax_errors();
            if !errors.is_empty() {
                return Err(Refusal::Because(format!("`{file}` has syntax errors"), errors));
            }
            files.push(FileChange { file, before: document.text().to_owned().into(), edits: in_order(edits)? });
        }
        Ok(files)
    }
}

/// Insertions at one place keep their order.
fn in_order(mut edits: Vec<Edit>) -> Result<Vec<Edit>, Refusal> {
    edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
    edits.dedup();
    if edits.array_windows().any(|[first, second]| first.range.end > second.range.start) {
        return Err(Refusal::because("one piece of text would have to change in two ways"));
    }
    Ok(edits)
}
