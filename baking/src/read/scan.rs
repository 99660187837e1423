//! Listing every file of a scenes folder on disk.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::diagnostic::{Diagnostic, Place, code};
use crate::path::SourcePath;

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn leads_out(link: &Path, allowed: &[PathBuf]) -> bool {
    link.canonicalize().is_ok_and(|real| !allowed.iter().any(|folder| real.starts_with(folder)))
}

struct Scan<'a> {
    root: &'a Path,
    files: Vec<SourcePath>,
    diagnostics: Vec<Diagnostic>,
}

/// Every file but those under a name that starts with a dot, in order; and what got in the way.
pub fn scan(root: &Path, allowed: &[PathBuf]) -> (Vec<SourcePath>, Vec<Diagnostic>) {
    let mut scan = Scan { root, files: Vec::new(), diagnostics: Vec::new() };
    let mut walk = WalkDir::new(root).follow_links(true).min_depth(1).into_iter();
    while let Some(entry) = walk.next() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                scan.note_failure(&error);
                continue;
            }
        };
        let path = entry.path();
        if !entry.file_type().is_dir() {
            if !is_hidden(path) {
                scan.files.push(scan.relative(path));
            }
        } else if is_hidden(path) {
            walk.skip_current_dir();
        } else if entry.path_is_symlink() && leads_out(path, allowed) {
            let message = "this link leads out of the scenes folder, so it was not followed";
            let warning = Diagnostic::warning(code::LINK_OUTSIDE, message, scan.place(path));
            scan.diagnostics.push(warning.help("allow its target with `--assets DIR`"));
            walk.skip_current_dir();
        }
    }
    scan.files.sort();
    scan.diagnostics.sort_by(|a, b| a.place.file.cmp(&b.place.file));
    (scan.files, scan.diagnostics)
}

impl Scan<'_> {
    fn relative(&self, path: &Path) -> SourcePath {
        SourcePath::new(&path.strip_prefix(self.root).unwrap_or(path).to_string_lossy())
    }

    fn place(&self, path: &Path) -> Place {
        Place::whole_file(self.relative(path).as_str())
    }

    fn note_failure(&mut self, error: &walkdir::Error) {
        let path = error.path().unwrap_or(self.root);
        if path != self.root && is_hidden(path) {
            return;
        }
        match error.io_error() {
            // A dangling link is reported if it is read. An editor's temporary file that has gone is no loss.
            Some(cause) if cause.kind() == ErrorKind::NotFound => {
                if path.is_symlink() {
                    self.files.push(self.relative(path));
                }
            }
            Some(cause) if !path.is_symlink() => {
                self.diagnostics.push(Diagnostic::error(format!("cannot list this folder: {cause}"), self.place(path)));
            }
            _ => {
                let message = "this link makes a loop, so it was not followed";
                self.diagnostics.push(Diagnostic::warning(code::LINK_LOOP, message, self.place(path)));
            }
        }
    }
}
