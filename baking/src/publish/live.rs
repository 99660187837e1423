//! Which scenes running games have open. It is a hint for the order of a bake, so whatever cannot be read is passed over.
//!
//! Each live-linked game keeps a list in the output folder and holds a shared lock on it. The system releases that lock when the
//! game ends, so a list that can be locked here was left by a crash.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use subscene_schema::image::{LIVE_FOLDER, OPEN_SCENES_EXTENSION};

/// Where the file system has no locks, a list counts for this long after it was written.
const BELIEVED_WITHOUT_LOCKS: Duration = Duration::from_secs(12 * 60 * 60);
const LONGEST_LIST_BYTES: u64 = 1 << 20;

/// The scenes that running games have open, in order of name, each once. The lists of games that have ended are deleted.
pub fn open_scenes(out: &Path) -> Vec<String> {
    let mut names = BTreeSet::new();
    for entry in fs::read_dir(out.join(LIVE_FOLDER)).into_iter().flatten().flatten() {
        let path = entry.path();
        let is_list = path.extension().is_some_and(|extension| extension == OPEN_SCENES_EXTENSION);
        // Opening a pipe would wait for ever.
        if is_list && entry.file_type().is_ok_and(|kind| kind.is_file()) {
            names.extend(read_list(&path).unwrap_or_default());
        }
    }
    names.into_iter().collect()
}

fn read_list(path: &Path) -> io::Result<Vec<String>> {
    // NFS gives an exclusive lock only on a file that is open for writing, but another user's list may be only readable.
    let file = File::options().read(true).write(true).open(path).or_else(|_| File::open(path))?;
    if is_abandoned(&file) {
        drop(file);
        fs::remove_file(path)?;
        return Ok(Vec::new());
    }
    let mut bytes = Vec::new();
    file.take(LONGEST_LIST_BYTES).read_to_end(&mut bytes)?;
    let mut names = Vec::new();
    for ended in bytes.split_inclusive(|byte| *byte == 0) {
        let name = ended.strip_suffix(&[0]).and_then(|name| str::from_utf8(name).ok());
        names.extend(name.map(String::from));
    }
    Ok(names)
}

fn is_abandoned(list: &File) -> bool {
    match list.try_lock() {
        Ok(()) => true,
        Err(TryLockError::WouldBlock) => false,
        Err(TryLockError::Error(_)) => {
            let written = list.metadata().and_then(|metadata| metadata.modified());
            written.is_ok_and(|written| written.elapsed().is_ok_and(|age| age > BELIEVED_WITHOUT_LOCKS))
        }
    }
}

#[cfg(test)]
mod tests {
    use subscene_runtime::World;
    use subscene_runtime::scene::Library;

    use super::*;

    #[test]
    fn a_scene_counts_while_a_live_linked_game_has_it_open() {
        let out = tempfile::tempdir().unwrap();
        let scenes =
            ["a.subscene.ron", "b.subscene.ron", "c.subscene.ron"].map(|file| (file, "Subscene(objects: [()])"));
        let project = crate::Project::in_memory(scenes);
        assert!(!project.build(&out).unwrap().has_errors());
        let mut library = Library::open(&out).unwrap();
        let mut first = World::new();
        let mut second = World::new();
        let c = first.load(&library, "c").unwrap();
        first.load(&library, "a").unwrap();
        second.load(&library, "a").unwrap();
        assert!(open_scenes(out.path()).is_empty());

        first.live_link(&mut library).unwrap();
        second.live_link(&mut library).unwrap();
        assert_eq!(open_scenes(out.path()), ["a", "c"]);

        first.unload(c).unwrap();
        first.live_link(&mut library).unwrap();
        assert_eq!(open_scenes(out.path()), ["a"]);

        drop([first, second]);
        assert!(open_scenes(out.path()).is_empty());
    }

    #[test]
    fn the_list_of_a_crashed_game_is_deleted() {
        let out = tempfile::tempdir().unwrap();
        let list = out.path().join(".live/crashed.open");
        fs::create_dir(out.path().join(LIVE_FOLDER)).unwrap();
        fs::write(&list, "town\0").unwrap();
        assert!(open_scenes(out.path()).is_empty());
        assert!(!list.exists());
    }

    #[test]
    fn only_whole_names_are_read_from_a_damaged_list() {
        let out = tempfile::tempdir().unwrap();
        fs::create_dir_all(out.path().join(".live/folder.open")).unwrap();
        let list = out.path().join(".live/game.open");
        fs::write(&list, b"town\0\xff\0cut sho").unwrap();
        let game = File::open(list).unwrap();
        game.lock_shared().unwrap();
        assert_eq!(open_scenes(out.path()), ["town"]);
    }
}
