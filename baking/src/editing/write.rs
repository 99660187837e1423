//! Writing a [`Change`] to the sources: all of it, or none.
//!
//! Each new text is first written beside its file, under a hidden name, and then renamed over it. If several files must change, a
//! journal lists them before the first rename. Should the program die among the renames, the next command finishes them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use subscene_syntax::Edit;

use super::change::{Change, FileChange, Refusal, edited};
use crate::files;
use crate::path::SourcePath;
use crate::project::Workspace;
use crate::read::{Folder, Found};
use crate::report::Error;
use crate::syntax::{Document, Stored};

const JOURNAL: &str = ".unfinished-edit.json";

#[derive(Serialize, Deserialize)]
struct Journal {
    /// Each with the hash that it had.
    files: Vec<(String, String)>,
    moves: Vec<(String, String)>,
}

/// One file, ready to be replaced.
struct Replacement {
    /// With links resolved, so that a link stays one.
    path: PathBuf,
    old: Vec<u8>,
    new: Vec<u8>,
}

fn failure(path: &Path) -> impl FnOnce(io::Error) -> Refusal {
    move |cause| Error::Write { path: path.into(), cause }.into()
}

fn staged(path: &Path) -> PathBuf {
    let name = blake3::hash(path.file_name().unwrap_or_default().as_encoded_bytes());
    path.with_file_name(format!(".{}.new", &name.to_hex()[..16]))
}

/// Where a file or a folder is between the two renames that change the case of its name.
fn halfway_to(destination: &Path) -> PathBuf {
    staged(destination).with_extension("recased")
}

/// Some file systems that ignore case would take one rename for a move onto itself, and do nothing.
fn recase(source: &Path, destination: &Path) -> io::Result<()> {
    let halfway = halfway_to(destination);
    files::rename(source, &halfway)?;
    files::rename(&halfway, destination).inspect_err(|_| drop(files::rename(&halfway, source)))
}

/// Writes the file that is to take the place of `path`.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // It is made afresh, so that nothing is written through a link of that name.
    let _ = fs::remove_file(staged(path));
    let mut file = File::create_new(staged(path))?;
    file.set_permissions(fs::metadata(path)?.permissions())?;
    file.write_all(bytes)?;
    file.sync_all()
}

/// The edits, made to a text as it is stored. New lines end as the line that they are added to does.
fn edit_stored(stored: &str, edits: &[Edit]) -> String {
    let bytes = stored.as_bytes();
    let mut position = stored.len() - stored.trim_start_matches('\u{feff}').len();
    let mut offset = 0;
    let mut position_of = |wanted: usize| {
        for _ in offset..wanted {
            position += if bytes[position..].starts_with(b"\r\n") { 2 } else { 1 };
        }
        offset = wanted;
        position
    };
    let ending_at = |end: usize| match bytes[..=end] {
        [.., b'\r', b'\n'] => "\r\n",
        [.., b'\r'] if bytes.get(end + 1) == Some(&b'\n') => "\r\n",
        [.., b'\r'] => "\r",
        _ => "\n",
    };
    let line_ends: Vec<_> = memchr::memchr2_iter(b'\r', b'\n', bytes).collect();
    let mut moved = Vec::new();
    for edit in edits {
        let range = position_of(edit.range.start)..position_of(edit.range.end);
        let end = line_ends.get(line_ends.partition_point(|end| *end < range.start)).or(line_ends.last());
        moved.push(Edit::new(range, edit.text.replace('\n', end.map_or("\n", |end| ending_at(*end)))));
    }
    edited(stored, 0..stored.len(), &moved)
}

impl Workspace {
    pub fn write(&self, change: &Change) -> Result<(), Refusal> {
        self.write_in(&self.folder()?, change)
    }

    /// One `folder` serves many files, as it remembers the listings that finding each needs.
    pub(super) fn write_in(&self, folder: &Folder<'_>, change: &Change) -> Result<(), Refusal> {
        let mut replacements: Vec<Replacement> = Vec::new();
        let mut positions = HashMap::<PathBuf, usize>::default();
        let mut journal = Journal { files: Vec::new(), moves: Vec::new() };
        for file in &change.files {
            let replacement = self.replacement(folder, file)?;
            match positions.get(&replacement.path) {
                Some(&earlier) if replacements[earlier].new == replacement.new => continue,
                Some(_) => {
                    return Err(Refusal::because(format!(
                        "`{}` has a second name, and would need other edits under that",
                        file.file
                    )));
                }
                None => {}
            }
            journal.files.push((file.file.to_string(), blake3::hash(&replacement.old).to_string()));
            positions.insert(replacement.path.clone(), replacements.len());
            replacements.push(replacement);
        }
        journal.moves = change.moves.iter().map(|(from, to)| (from.to_string(), to.to_string())).collect();

        let journal_path = self.root().join(JOURNAL);
        let has_recasing = change.moves.iter().any(|(from, to)| from.is_alike(to));
        let has_several_steps = has_recasing || replacements.len() + change.moves.len() > 1;
        let mut outcome = replacements.iter().try_for_each(|it| stage(&it.path, &it.new).map_err(failure(&it.path)));
        let mut lock = None;
        if outcome.is_ok() && has_several_steps {
            outcome =
                write_journal(&journal_path, &journal).map(|file| lock = Some(file)).map_err(failure(&journal_path));
        }
        let outcome = outcome.and_then(|()| self.commit(&replacements, change));
        for replacement in &replacements {
            let _ = fs::remove_file(staged(&replacement.path));
        }
        if lock.is_some() {
            fs::remove_file(&journal_path).map_err(failure(&journal_path))?;
        }
        outcome
    }

    fn replacement(
        &self,
        folder: &Folder<'_>,
        FileChange { file, before, edits }: &FileChange,
    ) -> Result<Replacement, Refusal> {
        let (path, metadata) = on_disk(folder, file)?;
        // Version control may mean by it that someone else has the file. A rename would go right past that.
        if metadata.permissions().readonly() {
            return Err(Refusal::because(format!("`{}` is read-only", self.path_of(file).display())));
        }
        let old = fs::read(&path).map_err(|cause| Error::Read { path: path.clone(), cause })?;
        let is_unchanged = Document::decode(file, old.clone()).is_ok_and(|text| text == **before);
        let Some(mut stored) = Stored::decode(old.clone()).filter(|_| is_unchanged) else {
            return Err(changed_meanwhile(&self.path_of(file)));
        };
        stored.text = edit_stored(&stored.text, edits);
        Ok(Replacement { path, old, new: stored.encode() })
    }

    /// Makes the renames, and takes them back if one fails.
    fn commit(&self, replacements: &[Replacement], change: &Change) -> Result<(), Refusal> {
        let mut done = 0;
        let outcome = replacements.iter().try_for_each(|Replacement { path, old, .. }| {
            if !files::has_contents(path, &[old]).map_err(failure(path))? {
                return Err(changed_meanwhile(path));
            }
            files::rename(&staged(path), path).map_err(failure(path))?;
            done += 1;
            Ok(())
        });
        let mut moved = 0;
        let outcome = outcome.and_then(|()| {
            change.moves.iter().try_for_each(|(from, to)| self.move_on_disk(from, to).map(|()| moved += 1))
        });
        if outcome.is_err() {
            for (from, to) in change.moves[..moved].iter().rev() {
                self.move_on_disk(to, from)?;
            }
            for Replacement { path, old, .. } in &replacements[..done] {
                stage(path, old).and_then(|()| files::rename(&staged(path), path)).map_err(failure(path))?;
            }
        }
        outcome
    }

    fn move_on_disk(&self, from: &SourcePath, to: &SourcePath) -> Result<(), Refusal> {
        self.check_move(from, to)?;
        let destination = self.path_of(to);
        fs::create_dir_all(destination.parent().unwrap_or(self.root())).map_err(failure(&destination))?;
        let rename = if from.is_alike(to) { recase } else { files::rename };
        rename(&self.path_of(from), &destination).map_err(failure(&destination))
    }

    /// Finishes a change that was cut short, and returns whether there was one.
    pub fn finish_interrupted_change(&self) -> Result<bool, Refusal> {
        let path = self.root().join(JOURNAL);
        let Ok(file) = File::open(&path) else { return Ok(false) };
        // Whoever is still at work holds the lock, and removes the journal when done.
        file.lock_shared().map_err(failure(&path))?;
        if !path.exists() {
            return Ok(false);
        }
        // One that is cut short itself was written before any rename.
        if let Ok(journal) = serde_json::from_reader::<_, Journal>(io::BufReader::new(&file)) {
            self.finish(&journal).map_err(|refusal| {
                let advice = format!("to go on without it, delete `{}`", path.display());
                Refusal::because(format!(
                    "an earlier change was cut short, and cannot be finished: {refusal}; {advice}"
                ))
            })?;
        }
        fs::remove_file(&path).map_err(failure(&path))?;
        Ok(true)
    }

    fn finish(&self, journal: &Journal) -> Result<(), Refusal> {
        let folder = self.folder()?;
        for (file, hash) in &journal.files {
            // The moves come last, so a file that has gone has had its edits.
            let Ok((path, _)) = on_disk(&folder, &SourcePath::new(file)) else { continue };
            if staged(&path).symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
                if blake3::hash(&fs::read(&path).map_err(failure(&path))?).to_string() != *hash {
                    return Err(changed_meanwhile(&path));
                }
                files::rename(&staged(&path), &path).map_err(failure(&path))?;
            }
        }
        for (from, to) in &journal.moves {
            let to = SourcePath::new(to);
            let destination = self.path_of(&to);
            if halfway_to(&destination).exists() {
                files::rename(&halfway_to(&destination), &destination).map_err(failure(&destination))?;
            }
            // A name whose case has been changed is still found by its old spelling.
            if let Ok(from) = self.folder()?.true_spelling(&SourcePath::new(from))
                && from != to
            {
                self.move_on_disk(&from, &to)?;
            }
        }
        Ok(())
    }
}

fn on_disk(folder: &Folder<'_>, file: &SourcePath) -> Result<(PathBuf, fs::Metadata), Refusal> {
    match folder.locate(file) {
        Ok(Found::OnDisk(path, metadata)) => Ok((path, metadata)),
        Ok(_) => Err(Refusal::because(format!("`{file}` is not saved"))),
        Err(cause) => Err(Refusal::because(cause.message)),
    }
}

fn changed_meanwhile(path: &Path) -> Refusal {
    Refusal::because(format!("`{}` has changed meanwhile", path.display()))
}

/// It is locked for as long as the result lives.
fn write_journal(path: &Path, journal: &Journal) -> io::Result<File> {
    let mut file = File::create_new(path)?;
    file.lock()?;
    file.write_all(&serde_json::to_vec(journal)?)?;
    file.sync_all()?;
    Ok(file)
}
