//! What a move changes that no edit of the sources can mend.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::analysis::Analysis;
use super::change::Change;
use super::mentions::Symbol;
use super::walk::Walk;
use crate::forms::{FileUse, Form};
use crate::path::{FileKind, SourcePath};

impl<'s> Analysis<'s> {
    /// `moving` has every file that moves.
    pub fn notes_on_move(&self, walk: &Walk<'s>, change: &Change, moving: &[SourcePath]) -> Vec<String> {
        let moves = |file: &SourcePath| change.destination_of(file) != *file;
        // These have no `was`. One example of each kind is enough.
        let mut known_by_path = BTreeMap::new();
        known_by_path
            .extend(self.survey.scenes.values().find(|file| moves(file)).map(|file| ("a scene", file.clone())));
        let mut notes = Vec::new();
        for visit in walk.visits.iter().filter(|visit| visit.value.is_string()) {
            let Some(Symbol::File(target)) = self.mention_by(visit).map(|mention| mention.symbol) else { continue };
            let parent = walk.parent(visit);
            let is_instance = parent.is_some_and(|it| it.value.key() == "prefab") || visit.value.key() == "prefab";
            match visit.form {
                Form::Asset(_) if moves(&target) => drop(known_by_path.insert("an asset", target)),
                Form::File(FileUse::Prefab)
                    if moves(&target) && !is_instance && target.kind() != Some(FileKind::Prefab) =>
                {
                    known_by_path.insert("a template", target);
                }
                Form::File(FileUse::FileOrFolder) => {
                    let of_assets = parent.is_some_and(|it| it.form == Form::Collected);
                    let first = moving.iter().find(|file| of_assets && file.is_within(&target));
                    known_by_path.extend(first.map(|file| ("an asset", file.clone())));
                    notes.extend(note_on_collection(&visit.value.syntax.document.path, &target, change, moving));
                }
                _ => {}
            }
        }
        for (kind, file) in known_by_path {
            notes.push(format!(
                "the game and its saves know {kind} such as `{file}` by its path, and will not find it under a new one"
            ));
        }
        notes.extend(self.note_on_untyped_files(walk, change));
        notes
    }

    /// Where nothing gives a file a form, a path in it cannot be told from other text.
    fn note_on_untyped_files(&self, walk: &Walk<'s>, change: &Change) -> Option<String> {
        let mut names = Vec::new();
        for (from, _) in &change.moves {
            names.push(format!("{}{}", from.file_name(), if self.folder().locate(from).is_ok() { '"' } else { '/' }));
        }
        let walked: HashSet<_> = walk.documents().map(|document| &document.path).collect();
        let mut suspects = self.survey.files.iter().filter(|file| {
            let is_text = [".ron", ".gltf"].iter().any(|suffix| file.strip_suffix(suffix).is_some());
            if !is_text || walked.contains(file) || file.has_a_role() {
                return false;
            }
            let text = self.folder().text(file).unwrap_or_default();
            let has_own_paths = ["File(", "Asset(", "Prefab(", "Scene("].iter().any(|wrapper| text.contains(wrapper));
            let changes_folder = change.destination_of(file).resolve(".") != file.resolve(".");
            (has_own_paths && changes_folder) || names.iter().any(|name| text.contains(name))
        });
        let first = suspects.next()?;
        let others = Some(suspects.count()).filter(|count| *count > 0).map(|count| format!(", as are {count} more"));
        Some(format!(
            "`{first}` may have a path to mend, but no scene gives it a type, so it is left as it is{}",
            others.unwrap_or_default()
        ))
    }
}

fn note_on_collection(
    collection: &SourcePath,
    folder: &SourcePath,
    change: &Change,
    moving: &[SourcePath],
) -> Option<String> {
    let new_folder = change.destination_of(folder);
    let file =
        moving.iter().find(|file| file.is_within(folder) != change.destination_of(file).is_within(&new_folder))?;
    let how = if file.is_within(folder) { "no longer" } else { "now" };
    Some(format!("`{collection}` will {how} collect `{}`", change.destination_of(file)))
}
