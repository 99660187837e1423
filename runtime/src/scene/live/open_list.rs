//! Telling `bake watch` which scenes the game has open, so that it can publish those first.
//!
//! The list is a file in the output folder. The game holds a lock on it, which the system releases if the game crashes. It is only
//! a hint, so where it cannot be written, live link goes without.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use subscene_schema::image::{LIVE_FOLDER, OPEN_SCENES_EXTENSION};

#[derive(Default)]
pub struct OpenList {
    /// As they were last given, one for each instance.
    given: Vec<String>,
    /// What the file should list, whether or not it could be written.
    names: BTreeSet<String>,
    file: Option<LockedFile>,
}

struct LockedFile {
    path: PathBuf,
    file: File,
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn write_list(out: &Path, names: &BTreeSet<String>) -> io::Result<LockedFile> {
    let folder = out.join(LIVE_FOLDER);
    // Mostly it is there already. If it cannot be made, creating the file fails too.
    let _ = fs::create_dir(&folder);
    // Not the process's id, as games in different containers can have the same one.
    let unique = RandomState::new().hash_one(names);
    let path = folder.join(format!("{unique:016x}"));
    let mut list = LockedFile { file: File::options().read(true).write(true).create_new(true).open(&path)?, path };
    let text: String = names.iter().flat_map(|name| [name, "\0"]).collect();
    list.file.write_all(text.as_bytes())?;
    // Some network file systems have no locks. `bake` then goes by the age of the list.
    let _ = list.file.try_lock_shared();
    // Only now, as `bake` deletes a list that is not locked.
    let listed = list.path.with_extension(OPEN_SCENES_EXTENSION);
    fs::rename(&list.path, &listed)?;
    list.path = listed;
    Ok(list)
}

impl OpenList {
    /// Touches the disk only if a scene has got its first instance, or lost its last.
    pub fn update<'a>(&mut self, out: &Path, given: impl Iterator<Item = &'a String> + Clone) {
        if given.clone().eq(&self.given) {
            return;
        }
        self.given = given.cloned().collect();
        let names = self.given.iter().cloned().collect();
        if names != self.names {
            self.names = names;
            self.write(out);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// Writes the list again if it is missing, as it is once the output folder has been deleted and baked anew.
    pub fn restore(&mut self, out: &Path) {
        if !self.file.as_ref().is_some_and(|file| file.path.exists()) {
            self.write(out);
        }
    }

    fn write(&mut self, out: &Path) {
        self.file = if self.names.is_empty() { None } else { write_list(out, &self.names).ok() };
    }
}
