//! `bake fmt`: which files it may touch, and proof that it has changed only white space and commas. `layout` has the rules.

use std::sync::Arc;

use foldhash::HashSet;
use subscene_syntax::{Edit, Tree};

use super::change::{Change, FileChange, Refusal};
use super::layout::laid_out;
use crate::forms::{FileUse, Form};
use crate::path::SourcePath;
use crate::project::Workspace;
use crate::report::Error;
use crate::syntax::{Document, Origin};

impl Workspace {
    /// The files in the scenes folder that a bake reads as RON, and never as bytes.
    pub fn files_to_format(&mut self) -> Result<Vec<SourcePath>, Error> {
        self.analyse(|analysis| {
            let walk = analysis.walk_all();
            let mut read_as_bytes = HashSet::default();
            for visit in walk.visits.iter().filter(|visit| visit.value.is_string()) {
                let holds_bytes = matches!(visit.form, Form::Asset(held) if analysis.forms.inner(held) == Form::Plain);
                if holds_bytes || visit.form == Form::File(FileUse::Any) {
                    read_as_bytes.extend(visit.value.path().ok().map(|path| analysis.true_path(path)));
                }
            }
            read_as_bytes.extend(walk.collected_as_bytes.iter().cloned());
            let typed: HashSet<_> = walk.documents().map(|document| &document.path).collect();
            // One that cannot even be decoded is to be reported.
            let is_ours = |file: &&SourcePath| {
                typed.contains(file) || (file.kind().is_some() && analysis.document(file).is_none())
            };
            analysis
                .survey
                .files
                .iter()
                .filter(is_ours)
                .filter(|file| !read_as_bytes.contains(*file))
                .cloned()
                .collect()
        })
    }

    /// It has no edits if the file is as it should be.
    pub fn format(&mut self, file: &SourcePath) -> Result<FileChange, Refusal> {
        self.format_text(file, self.text(file)?)
    }

    /// Says of each saved file whether it is not as it should be, and mends it if asked to. One that is refused does not stop the others.
    pub fn format_files(
        &mut self,
        files: &[SourcePath],
        will_write: bool,
    ) -> Result<Vec<Result<bool, Refusal>>, Error> {
        // In three passes, so that a folder is not listed again for each of its files.
        let folder = self.folder()?;
        let texts: Vec<_> = files.iter().map(|file| self.saved_text(&folder, file)).collect();
        drop(folder);

        let mut changes = Vec::new();
        for (file, text) in files.iter().zip(texts) {
            changes.push(text.map_err(Refusal::from).and_then(|text| self.format_text(file, text)));
        }

        let folder = self.folder()?;
        let finish = |formatted: FileChange| {
            let has_edits = !formatted.edits.is_empty();
            if has_edits && will_write {
                // A link gives a file a second name, and it may have been mended under the first.
                if *self.saved_text(&folder, &formatted.file)? == formatted.after() {
                    return Ok(false);
                }
                self.write_in(&folder, &Change { files: vec![formatted], ..Change::default() })?;
            }
            Ok(has_edits)
        };
        Ok(changes.into_iter().map(|change| change.and_then(finish)).collect())
    }

    fn format_text(&mut self, file: &SourcePath, before: Arc<String>) -> Result<FileChange, Refusal> {
        let document = Document::parse(file, before.to_string(), Origin::Designer).map_err(|errors| {
            let errors = errors.into_iter().map(|error| self.located(error)).collect();
            Refusal::Because(format!("`{}` has syntax errors", self.path_of(file).display()), errors)
        })?;
        let after = self.on_baking_thread(|| laid_out(&document))?;
        let edits = spacing_edits(&before, &after).filter(|edits| edits.is_empty() || has_same_values(&before, after));
        let edits = edits.ok_or_else(|| {
            Refusal::because(format!("formatting `{file}` would change its meaning, which is a fault of `bake`"))
        })?;
        Ok(FileChange { file: file.clone(), before, edits })
    }
}

fn is_spacing(character: char) -> bool {
    character.is_whitespace() || matches!(character, ',' | '\u{200e}' | '\u{200f}')
}

/// The edits from one text to another, unless they differ in more than spacing.
fn spacing_edits(before: &str, after: &str) -> Option<Vec<Edit>> {
    let mut edits = Vec::new();
    let mut old = before;
    let mut new = after;
    while !(old.is_empty() && new.is_empty()) {
        let old_gap = old.len() - old.trim_start_matches(is_spacing).len();
        let new_gap = new.len() - new.trim_start_matches(is_spacing).len();
        if old[..old_gap] != new[..new_gap] {
            let start = before.len() - old.len();
            edits.push(Edit::new(start..start + old_gap, &new[..new_gap]));
        }
        let mut old_characters = old[old_gap..].chars();
        let mut new_characters = new[new_gap..].chars();
        if old_characters.next() != new_characters.next() {
            return None;
        }
        old = old_characters.as_str();
        new = new_characters.as_str();
    }
    Some(edits)
}

fn has_same_values(before: &str, after: String) -> bool {
    let trees = [Tree::parse(before), Tree::parse(after)];
    let [before, after] = trees.each_ref().map(|tree| {
        let nodes = (0..).map_while(|index| tree.node(index));
        // A container's own text is what has been laid out.
        nodes.map(|node| {
            (node.key(), node.name(), node.descendants(), (!super::layout::has_brackets(node)).then(|| node.source()))
        })
    });
    trees[0].errors().len() == trees[1].errors().len() && before.eq(after)
}
