//! The scenes folder, on disk or in memory: which files it has, and which may be read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use elsa::sync::FrozenMap;
use foldhash::HashMap;
use subscene_schema::image::Hash;

use super::Fingerprints;
use super::overlay::{Overlaid, Overlay, Unsaved};
use super::spelling::{Listing, Spelling};
use crate::diagnostic::{Diagnostic, Help, Place};
use crate::limits;
use crate::path::SourcePath;
use crate::report::Error;
use crate::syntax::Document;

/// How the small text file starts that Git leaves in place of one that Git LFS keeps.
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

/// Why a file cannot be read.
#[derive(Clone, Debug)]
pub struct Unreadable {
    pub message: String,
    pub help: Help,
}

impl Unreadable {
    pub fn new(message: String, help: impl Into<Help>) -> Self {
        Self { message, help: help.into() }
    }

    fn io(path: &SourcePath, cause: &io::Error) -> Self {
        Self::new(format!("cannot read `{path}`: {cause}"), None)
    }

    /// For a file that no other names, so that there is no better place for the error than the file itself.
    pub fn into_diagnostic(self, path: &SourcePath) -> Diagnostic {
        Diagnostic::error(self.message, Place::whole_file(path.as_str())).help(self.help)
    }
}

/// A file that exists and may be read.
pub enum Found<'p> {
    /// Where it is, with links resolved.
    OnDisk(PathBuf, fs::Metadata),
    InMemory(&'p [u8]),
    Unsaved(&'p Unsaved),
}

impl Found<'_> {
    fn read(&self, path: &SourcePath, limit: u64) -> Result<Vec<u8>, Unreadable> {
        let bytes = match self {
            Self::InMemory(bytes) => bytes.to_vec(),
            Self::Unsaved(unsaved) => unsaved.text.as_bytes().into(),
            Self::OnDisk(real, metadata) => read_whole(path, real, metadata.len(), limit)?,
        };
        if bytes.starts_with(LFS_POINTER) {
            let message = format!("`{path}` is a Git LFS pointer, and not the file itself");
            return Err(Unreadable::new(message, "run `git lfs pull`"));
        }
        Ok(bytes)
    }
}

pub struct Folder<'p> {
    medium: Medium<'p>,
    overlay: &'p Overlay,
    /// Each folder met so far, by its path with a `/` at the end.
    listings: FrozenMap<String, Box<Listing>>,
    /// By its last name, the first file that has it. It is made once a file has been missed.
    by_name: OnceLock<HashMap<String, SourcePath>>,
    scanned: OnceLock<(Vec<SourcePath>, Vec<Diagnostic>)>,
}

enum Medium<'p> {
    Disk {
        root: PathBuf,
        /// The root and the assets folders, with links resolved.
        allowed: Vec<PathBuf>,
    },
    Memory(&'p BTreeMap<SourcePath, Vec<u8>>),
}

impl<'p> Folder<'p> {
    fn new(medium: Medium<'p>, overlay: &'p Overlay) -> Self {
        Self { medium, overlay, listings: FrozenMap::new(), by_name: OnceLock::new(), scanned: OnceLock::new() }
    }

    pub fn has_assets(&self) -> bool {
        matches!(&self.medium, Medium::Disk { allowed, .. } if allowed.len() > 1)
    }

    pub fn on_disk(root: &Path, assets: &[PathBuf], overlay: &'p Overlay) -> Result<Self, Error> {
        let mut allowed = Vec::new();
        for folder in [root].into_iter().chain(assets.iter().map(AsRef::as_ref)) {
            let real = fs::read_dir(folder).and_then(|_| folder.canonicalize());
            allowed.push(real.map_err(|cause| Error::NoFolder { folder: folder.into(), cause })?);
        }
        Ok(Self::new(Medium::Disk { root: allowed[0].clone(), allowed }, overlay))
    }

    pub fn in_memory(files: &'p BTreeMap<SourcePath, Vec<u8>>, overlay: &'p Overlay) -> Self {
        Self::new(Medium::Memory(files), overlay)
    }

    /// Every file but those under a name that starts with a dot, in order; and what got in the way. The folder is walked once.
    pub fn scan(&self) -> &(Vec<SourcePath>, Vec<Diagnostic>) {
        self.scanned.get_or_init(|| {
            let (mut files, diagnostics) = match &self.medium {
                Medium::Memory(files) => (files.keys().cloned().collect(), Vec::new()),
                Medium::Disk { root, allowed } => super::scan::scan(root, allowed),
            };
            self.overlay.amend_files(&mut files);
            (files, diagnostics)
        })
    }

    /// Those of the files that [`scan`](Self::scan) finds that are at this path, or below it.
    pub fn files_below(&self, path: &SourcePath) -> Vec<SourcePath> {
        let Ok(real) = (if path.as_str().is_empty() { Ok(path.clone()) } else { self.true_spelling(path) }) else {
            return Vec::new();
        };
        self.scan().0.iter().filter(|file| file.is_within(&real)).cloned().collect()
    }

    fn listing(&self, folder: &str) -> &Listing {
        let listed = self.listings.get(folder);
        listed.unwrap_or_else(|| self.listings.insert(folder.into(), Box::new(Listing::new(self.names_in(folder)))))
    }

    /// The files and folders in a folder, whose path is empty or ends with `/`.
    pub fn names_in(&self, folder: &str) -> BTreeSet<String> {
        let mut names = match &self.medium {
            Medium::Disk { root, .. } => {
                let entries = fs::read_dir(joined(root, folder)).into_iter().flatten().flatten();
                entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
            }
            Medium::Memory(files) => {
                let below = files.keys().filter_map(|path| path.as_str().strip_prefix(folder));
                below.filter_map(|rest| rest.split('/').next()).map(String::from).collect()
            }
        };
        self.overlay.amend_names(folder, &mut names);
        names
    }

    /// Advice about a file of the same name in another folder.
    fn namesake(&self, missing: &SourcePath) -> Option<String> {
        let by_name = self.by_name.get_or_init(|| {
            let last_first = self.scan().0.iter().rev();
            last_first.map(|path| (path.file_name().to_owned(), path.clone())).collect()
        });
        let found = by_name.get(missing.file_name())?;
        Some(format!("did you mean `/{found}`? Without the `/`, a path starts at the file that it is written in"))
    }

    /// `name` is the part of `path` that `listing` lacks.
    fn not_found(&self, path: &SourcePath, name: &str, listing: &Listing) -> Unreadable {
        let help = if name.ends_with(':') {
            "a path is relative to its file, or starts with `/` for the scenes folder".into()
        } else if name.contains('\u{fffd}') {
            "its name is not valid Unicode; rename it".into()
        } else {
            Help::nearest(name, listing.candidates(), self.namesake(path))
        };
        Unreadable::new(format!("there is no file `{path}`"), help)
    }

    /// The path as the folder itself spells it.
    pub fn true_spelling(&self, path: &SourcePath) -> Result<SourcePath, Unreadable> {
        let mut real = String::new();
        let mut has_wrong_case = false;
        for written in path.as_str().split('/') {
            let listing = self.listing(&real);
            let name = match listing.find(written) {
                _ if written == ".." => written,
                Some(Spelling::Right(name)) => name,
                Some(Spelling::WrongCase(name)) => {
                    has_wrong_case = true;
                    name
                }
                None => return Err(self.not_found(path, written, listing)),
            };
            real.extend([name, "/"]);
        }
        let real = SourcePath::new(&real);
        if has_wrong_case {
            let message = format!("`{path}` has the wrong letter case: the file is `{real}`");
            return Err(Unreadable::new(message, "spell it exactly, so that the scene bakes on every system"));
        }
        Ok(real)
    }

    /// Whether a folder is one of those that may be read, or lies in one.
    pub fn may_read(&self, folder: &SourcePath) -> bool {
        let Medium::Disk { root, allowed } = &self.medium else { return !folder.as_str().starts_with("..") };
        let real = joined(root, folder.as_str()).canonicalize();
        real.is_ok_and(|real| allowed.iter().any(|allowed| real.starts_with(allowed)))
    }

    /// Checks that a file exists and may be read.
    pub fn locate(&self, path: &SourcePath) -> Result<Found<'p>, Unreadable> {
        let not_a_file = || Unreadable::new(format!("`{path}` is not a file"), None);
        let mut spelling = self.true_spelling(path);
        match spelling.as_ref().ok().and_then(|real| self.overlay.0.get(real)) {
            Some(Overlaid::Text(unsaved)) => return Ok(Found::Unsaved(unsaved)),
            Some(Overlaid::MovedFrom(origin)) => spelling = Ok(origin.clone()),
            Some(Overlaid::Gone) | None => {}
        }
        let (root, allowed) = match &self.medium {
            Medium::Memory(files) => {
                let bytes = files.get(&spelling?).ok_or_else(not_a_file)?;
                return Ok(Found::InMemory(bytes));
            }
            Medium::Disk { root, allowed } => (root, allowed),
        };
        let full = joined(root, spelling.as_ref().unwrap_or(path).as_str());
        let real = full.canonicalize();
        // Before any error about its spelling, which would tell what is in a folder that may not be read.
        let target = real.as_ref().unwrap_or(&full);
        if !allowed.iter().any(|folder| target.starts_with(folder)) {
            let how = if *target == full { "is outside" } else { "is a link that leads out of" };
            let help = "move it inside, or allow its folder with `--assets DIR`";
            return Err(Unreadable::new(format!("`{path}` {how} the scenes folder"), help));
        }
        spelling?;
        let real = real.map_err(|cause| Unreadable::io(path, &cause))?;
        let metadata = fs::metadata(&real).map_err(|cause| Unreadable::io(path, &cause))?;
        // Opening a pipe or a device could wait for ever.
        if metadata.is_file() { Ok(Found::OnDisk(real, metadata)) } else { Err(not_a_file()) }
    }

    pub fn size(&self, path: &SourcePath) -> Option<u64> {
        match self.locate(path).ok()? {
            Found::OnDisk(_, metadata) => Some(metadata.len()),
            Found::InMemory(bytes) => Some(bytes.len() as u64),
            Found::Unsaved(unsaved) => Some(unsaved.text.len() as u64),
        }
    }

    /// The name that a text file starts with, judged from its first few kilobytes.
    pub fn first_word(&self, path: &SourcePath) -> Option<String> {
        let mut head = Vec::new();
        match self.locate(path).ok()? {
            Found::OnDisk(real, _) => fs::File::open(real).ok()?.take(8192).read_to_end(&mut head),
            Found::InMemory(bytes) => bytes.take(8192).read_to_end(&mut head),
            Found::Unsaved(unsaved) => unsaved.text.as_bytes().take(8192).read_to_end(&mut head),
        }
        .ok()?;
        Some(crate::syntax::first_word(head))
    }

    /// A RON file's text, which is not hashed.
    pub fn text(&self, path: &SourcePath) -> Result<String, Box<Diagnostic>> {
        let bytes = self.locate(path).and_then(|found| found.read(path, limits::TEXT_BYTES));
        Document::decode(path, bytes.map_err(|cause| cause.into_diagnostic(path))?)
    }

    /// Reads and hashes a file of at most `limit` bytes. It is not mapped, because an editor may truncate it meanwhile.
    pub fn read(
        &self,
        path: &SourcePath,
        limit: u64,
        fingerprints: &Fingerprints,
        hash: fn(&[u8]) -> Hash,
    ) -> Result<(Vec<u8>, Hash), Unreadable> {
        let found = self.locate(path)?;
        let bytes = found.read(path, limit)?;
        let hash = hash(&bytes);
        if let Found::OnDisk(real, metadata) = &found {
            fingerprints.learn(real, metadata, hash);
        }
        Ok((bytes, hash))
    }
}

/// A source path on this system. `root` has no links in it, so `..` is simply its parent.
fn joined(root: &Path, path: &str) -> PathBuf {
    let mut full = root.to_owned();
    for name in path.split('/').filter(|name| !name.is_empty()) {
        if name != ".." || !full.pop() {
            full.push(name);
        }
    }
    full
}

fn read_whole(path: &SourcePath, real: &Path, len: u64, limit: u64) -> Result<Vec<u8>, Unreadable> {
    if len > limit {
        let message = format!("`{path}` is {len} bytes, and the file size limit is {} GiB", limit >> 30);
        return Err(Unreadable::new(message, None));
    }
    // With room for the read that finds the end.
    let mut bytes = Vec::with_capacity(len as usize + 1);
    let read = fs::File::open(real).and_then(|file| file.take(limit).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|cause| Unreadable::io(path, &cause))
}
