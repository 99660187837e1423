//! Moving a file or a folder, with every path that leads to it or from it.

use super::analysis::Analysis;
use super::change::{Change, Edits, Refusal, spell_path, string_of};
use super::mentions::{Part, Symbol};
use super::rename::check_for_hidden_mentions;
use super::walk::Walk;
use crate::forms::Form;
use crate::path::{FileKind, SourcePath, composed, folded};
use crate::project::Workspace;
use crate::reader::PathPattern;
use crate::report::Error;
use crate::values::Layer;

impl Workspace {
    pub fn move_paths(&mut self, moves: &[(SourcePath, SourcePath)]) -> Result<Change, Refusal> {
        // A slip in a path is the likelier fault, and the quicker to find.
        self.checked_moves(moves)?;
        self.verified(|workspace| workspace.plan_moves(moves))
    }

    /// It returns the names that are to go too.
    pub(super) fn plan_moves(&mut self, moves: &[(SourcePath, SourcePath)]) -> Result<(Change, Vec<String>), Refusal> {
        let change = Change { moves: self.checked_moves(moves)?, ..Change::default() };
        self.check_links(&change)?;
        let old_names = change.moves.iter().map(|(from, _)| from.file_name().into()).collect();
        Ok((self.analyse(|analysis| analysis.plan_moves(change))??, old_names))
    }

    /// A link's own path is not ours to mend, and what it leads to has other paths than the one that moves.
    fn check_links(&self, change: &Change) -> Result<(), Refusal> {
        let is_shown = |entry: &walkdir::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
        let entries = walkdir::WalkDir::new(self.root()).min_depth(1).into_iter().filter_entry(is_shown).flatten();
        for link in entries.filter(walkdir::DirEntry::path_is_symlink).map(walkdir::DirEntry::into_path) {
            for (from, _) in &change.moves {
                let moving = self.path_of(from);
                let ends = link.canonicalize().ok().zip(moving.canonicalize().ok());
                if link.starts_with(&moving)
                    || ends.is_some_and(|(target, real)| target.starts_with(&real) || real.starts_with(&target))
                {
                    return Err(Refusal::because(format!(
                        "`{}` is a link, which moving `{from}` could break",
                        link.display()
                    )));
                }
            }
        }
        Ok(())
    }

    fn checked_moves(&self, moves: &[(SourcePath, SourcePath)]) -> Result<Vec<(SourcePath, SourcePath)>, Refusal> {
        moves.iter().map(|(from, to)| Ok((self.check_move(from, to)?, to.clone()))).collect()
    }

    /// Returns `from` as the folder spells it.
    pub(super) fn check_move(&self, from: &SourcePath, to: &SourcePath) -> Result<SourcePath, Refusal> {
        let refuse = |reason: String| Err(Refusal::because(reason));
        for path in [from, to] {
            if path
                .as_str()
                .split('/')
                .any(|name| name.is_empty() || name.starts_with('.') || name.contains(char::is_control))
            {
                return refuse(format!("`{path}` is not a path within the scenes folder that a bake would look at"));
            }
        }
        let folder = self.folder()?;
        let from = folder.true_spelling(from).map_err(|cause| {
            let help = cause.help.into_text().map(|help| format!("; {help}")).unwrap_or_default();
            Error::NotFound(format!("{}{help}", cause.message))
        })?;
        if to.is_within(&from) && *to != from {
            return refuse(format!("`{from}` cannot move into itself"));
        }
        let mut above = String::new();
        for name in to.as_str().split('/') {
            let is_in_the_way =
                |other: &String| folded(other) == folded(name) && format!("{above}{other}") != from.as_str();
            let is_last = format!("{above}{name}") == to.as_str();
            match folder.names_in(&above).into_iter().find(is_in_the_way) {
                Some(other) if is_last || other != name => return refuse(format!("`{above}{other}` is there already")),
                Some(_) if folder.locate(&SourcePath::new(&format!("{above}{name}"))).is_ok() => {
                    return refuse(format!("`{above}{name}` is a file"));
                }
                Some(_) if !folder.may_read(&SourcePath::new(&format!("{above}{name}"))) => {
                    return refuse(format!("`{above}{name}` leads out of the scenes folder"));
                }
                _ => above.extend([name, "/"]),
            }
        }
        let role = |path: &SourcePath| {
            (path.kind(), path.has_a_role(), path.as_str().eq_ignore_ascii_case(crate::settings::FILE))
        };
        if from == *to {
            return refuse(format!("`{to}` is there already"));
        } else if role(&from) != role(to) {
            return refuse(format!("`{to}` would be another kind of file than `{from}`"));
        }
        Ok(from)
    }
}

impl<'s> Analysis<'s> {
    fn plan_moves(&self, mut change: Change) -> Result<Change, Refusal> {
        let walk = self.walk_all();
        let mut moving = Vec::new();
        for (from, _) in &change.moves {
            check_for_hidden_mentions(&walk, from.file_name())?;
            moving.extend(self.folder().files_below(from));
        }
        let mut edits = Edits::default();
        for mention in self.mentions(&walk) {
            let (Symbol::File(target), Part::Text(range)) = (&mention.symbol, &mention.part) else { continue };
            let written = &mention.value.path_text().unwrap_or_default()[range.clone()];
            let file = change.destination_of(&mention.value.syntax.document.path);
            let target = change.destination_of(target);
            if composed(file.resolve(written).as_str()) != composed(target.as_str()) {
                edits.respell(&mention, &spell_path(&target, &file, written));
            }
        }
        for file in moving.iter().filter(|file| file.kind() == Some(FileKind::Prefab)) {
            if let Some(document) = self.document(file) {
                edits.add_to_field(Layer::root_of(document), ("was", &[file.to_string()]), &["name", "prefab"])?;
            }
        }
        let mut notes = self.follow_patterns(&walk, &change, &moving, &mut edits)?;
        notes.extend(self.notes_on_move(&walk, &change, &moving));
        change.notes = notes;
        change.files = edits.into_files()?;
        Ok(change)
    }

    /// Rewrites each of the settings' patterns that is just the path of what moves. It returns a note on each other that gains or
    /// loses a file.
    fn follow_patterns(
        &self,
        walk: &Walk<'s>,
        change: &Change,
        moving: &[SourcePath],
        edits: &mut Edits<'s>,
    ) -> Result<Vec<String>, Refusal> {
        let mut notes = Vec::new();
        for visit in walk.visits.iter().filter(|visit| visit.form == Form::Pattern) {
            let text = visit.value.path_text().unwrap_or_default();
            let Ok(pattern) = PathPattern::new(text) else { continue };
            let differs = |file: &&SourcePath| {
                pattern.matches(file.as_str()) != pattern.matches(change.destination_of(file).as_str())
            };
            let Some(example) = moving.iter().find(differs) else { continue };
            let as_path = SourcePath::new(text);
            let destination = change.destination_of(&as_path);
            let matches_others = self
                .survey
                .files
                .iter()
                .any(|file| pattern.matches(file.as_str()) && change.destination_of(file) == *file);
            if destination == as_path || matches_others {
                let how = if pattern.matches(example.as_str()) { "no longer" } else { "now" };
                notes.push(format!(
                    "the settings' pattern `{text}` will {how} match `{}`",
                    change.destination_of(example)
                ));
                continue;
            }
            let anchor = if destination.as_str().contains('/') { "" } else { "/" };
            let pattern = format!("{anchor}{}", glob::Pattern::escape(destination.as_str()));
            edits.push(visit.value, visit.value.syntax.node().replace(&string_of(&pattern))?);
        }
        Ok(notes)
    }
}
