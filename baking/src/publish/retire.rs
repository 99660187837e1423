//! Superseded files. They wait in `.old` for games that still hold an old manifest, for a limited time and in limited room.
//!
//! All of this is best effort: whatever cannot be moved or deleted now is tried again by the next bake.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use subscene_schema::image::OLD_FOLDER;

use crate::files;

/// The folders of files that are named by their content, and the suffix of the files in each.
pub const CONTENT_FOLDERS: [(&str, &str); 2] = [("images", ".image"), ("blobs", ".blob")];

const KEEP_FOR: Duration = Duration::from_secs(10 * 60);
const LEAST_ROOM: u64 = 32 << 20;

/// How much `.old` may hold beside an output of this size. The whole of the previous bake always fits.
pub fn room_beside(output_bytes: u64) -> u64 {
    LEAST_ROOM.max(output_bytes.saturating_mul(2))
}

fn is_hash(stem: &str) -> bool {
    stem.len() == 32 && stem.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// The files under `root` that are named as only `bake` names them.
fn content_files(root: &Path) -> Vec<String> {
    let mut found = Vec::new();
    for (folder, suffix) in CONTENT_FOLDERS {
        for entry in fs::read_dir(root.join(folder)).into_iter().flatten().flatten() {
            if let Some(name) = entry.file_name().to_str().filter(|name| name.strip_suffix(suffix).is_some_and(is_hash))
            {
                found.push(format!("{folder}/{name}"));
            }
        }
    }
    found
}

/// Moves each file that is not `current` to `.old`. Its time of modification says from then on when that was.
pub fn retire(root: &Path, current: &HashSet<String>) {
    let old = root.join(OLD_FOLDER);
    for name in content_files(&old).into_iter().filter(|name| current.contains(name)) {
        let _ = files::remove(&old.join(name));
    }
    for name in content_files(root).into_iter().filter(|name| !current.contains(name)) {
        let from = root.join(&name);
        let to = old.join(&name);
        let _ = files::touch(&from);
        let _ = fs::create_dir_all(to.parent().unwrap_or(&old));
        if fs::rename(&from, &to).is_err() && to.exists() {
            let _ = files::remove(&from);
        }
    }
}

/// Deletes what has waited too long, and then the oldest of the rest until it fits `room`.
pub fn prune(root: &Path, room: u64) {
    let old = root.join(OLD_FOLDER);
    let mut waiting = Vec::new();
    for name in content_files(&old) {
        let path = old.join(name);
        if let Ok(metadata) = path.metadata() {
            waiting.push((metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH), metadata.len(), path));
        }
    }
    waiting.sort_unstable();
    let mut taken = 0u64;
    for (retired, bytes, path) in waiting.into_iter().rev() {
        taken = taken.saturating_add(bytes);
        if taken > room || retired.elapsed().is_ok_and(|age| age > KEEP_FOR) {
            let _ = files::remove(&path);
        }
    }
}
