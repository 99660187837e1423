//! The scenes folder, on disk or in memory: which files it has, and which may be read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use elsa::sync::FrozenMap;
use subscene_schema::image::Hash;
use walkdir::WalkDir;

use super::cursor::{skip_blank, word_end};
use super::{Fingerprints, SourcePath};
use crate::diagnostic::did_you_mean;
use crate::{Diagnostic, Error, Level, Place};

/// Why a file cannot be read.
#[derive(Clone, Debug)]
pub struct Unreadable {
    pub message: String,
    pub help: Option<String>,
}

fn unreadable(message: String, help: impl Into<Option<String>>) -> Unreadable {
    Unreadable { message, help: help.into() }
}

pub struct Folder<'p> {
    store: Store<'p>,
    /// The names in each folder met so far, so that letter case is checked alike on every system.
    listings: FrozenMap<String, Arc<BTreeSet<String>>>,
    /// Every file, once one has been missed.
    all: std::sync::OnceLock<Vec<SourcePath>>,
}

enum Store<'p> {
    Disk {
        root: PathBuf,
        /// The root and the assets folders, with links resolved.
        allowed: Vec<PathBuf>,
    },
    Memory(&'p BTreeMap<SourcePath, Vec<u8>>),
}

impl<'p> Folder<'p> {
    pub fn on_disk(root: &Path, assets: &[PathBuf]) -> Result<Self, Error> {
        let resolve = |folder: &Path| {
            let real = fs::read_dir(folder).and_then(|_| folder.canonicalize());
            real.map_err(|cause| Error::NoFolder { folder: folder.into(), cause })
        };
        let allowed: Vec<_> =
            [root].into_iter().chain(assets.iter().map(AsRef::as_ref)).map(resolve).collect::<Result<_, _>>()?;
        Ok(Self {
            store: Store::Disk { root: allowed[0].clone(), allowed },
            listings: FrozenMap::new(),
            all: Default::default(),
        })
    }

    pub fn in_memory(files: &'p BTreeMap<SourcePath, Vec<u8>>) -> Self {
        Self { store: Store::Memory(files), listings: FrozenMap::new(), all: Default::default() }
    }

    /// Every file but those under a name that starts with a dot, in order; and what got in the way.
    pub fn scan(&self) -> (Vec<SourcePath>, Vec<Diagnostic>) {
        let (root, allowed) = match &self.store {
            Store::Memory(files) => return (files.keys().cloned().collect(), Vec::new()),
            Store::Disk { root, allowed } => (root, allowed),
        };
        let relative = |path: &Path| SourcePath::new(&path.strip_prefix(root).unwrap_or(path).to_string_lossy());
        let about = |level, path: &Path, message: &str| {
            Diagnostic::new(level, message, Place::whole_file(relative(path).as_str()))
        };
        let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        let (mut files, mut diagnostics) = (Vec::new(), Vec::new());
        let mut walk = WalkDir::new(root).follow_links(true).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    let (path, gone) =
                        (error.path().unwrap_or(root), |e: &io::Error| e.kind() == io::ErrorKind::NotFound);
                    match error.io_error() {
                        _ if path != root && is_hidden(path) => {}
                        // A dangling link is reported if it is read; an editor's temporary file is no loss.
                        Some(cause) if gone(cause) => files.extend(path.is_symlink().then(|| relative(path))),
                        Some(cause) if !path.is_symlink() => {
                            diagnostics.push(about(Level::Error, path, &format!("cannot list this folder: {cause}")))
                        }
                        _ => diagnostics.push(about(
                            Level::Warning,
                            path,
                            "this link makes a loop, so it was not followed",
                        )),
                    }
                    continue;
                }
            };
            let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
            let leads_out =
                || path.canonicalize().is_ok_and(|real| !allowed.iter().any(|folder| real.starts_with(folder)));
            if is_folder && (is_hidden(path) || (entry.path_is_symlink() && leads_out())) {
                if !is_hidden(path) {
                    let warning =
                        about(Level::Warning, path, "this link leads out of the scenes folder, so it was not followed");
                    diagnostics.push(warning.help("allow its target with `--assets DIR`".to_owned()));
                }
                walk.skip_current_dir();
            } else if !is_folder && !is_hidden(path) {
                files.push(relative(path));
            }
        }
        files.sort();
        diagnostics.sort_by(|a, b| a.place.file.cmp(&b.place.file));
        (files, diagnostics)
    }

    fn listing(&self, folder: &str) -> &BTreeSet<String> {
        self.listings.get(folder).unwrap_or_else(|| {
            let names = match &self.store {
                Store::Disk { root, .. } => {
                    let entries = fs::read_dir(root.join(folder)).into_iter().flatten().flatten();
                    entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
                }
                Store::Memory(files) => files
                    .keys()
                    .filter_map(|path| Some(path.as_str().strip_prefix(folder)?.split('/').next()?.to_owned()))
                    .collect(),
            };
            self.listings.insert(folder.into(), Arc::new(names))
        })
    }

    /// Advice about a file of the same name in another folder.
    fn namesake(&self, missing: &SourcePath) -> Option<String> {
        let name = |path: &SourcePath| path.as_str().rsplit('/').next().map(str::to_owned);
        let found = self.all.get_or_init(|| self.scan().0).iter().find(|path| name(path) == name(missing))?;
        Some(format!("did you mean `/{found}`? Without the `/`, a path starts at the file that it is written in"))
    }

    /// Checks that each name in the path exists in exactly that spelling.
    fn check_spelling(&self, path: &SourcePath) -> Result<(), Unreadable> {
        let mut real = String::new();
        for part in path.as_str().split('/') {
            let names = self.listing(&real);
            let in_any_case =
                || names.iter().find(|name| name.to_lowercase() == part.to_lowercase()).map(String::as_str);
            let Some(name) = (part == ".." || names.contains(part)).then_some(part).or_else(in_any_case) else {
                let help = match part {
                    _ if part.ends_with(':') => {
                        Some("a path is relative to its file, or starts with `/` for the scenes folder".into())
                    }
                    _ if part.contains('\u{fffd}') => Some("its name is not valid Unicode; rename it".into()),
                    _ => did_you_mean(part, names).or_else(|| self.namesake(path)),
                };
                return Err(unreadable(format!("there is no file `{path}`"), help));
            };
            real.extend([name, "/"]);
        }
        match real.trim_end_matches('/') {
            real if real == path.as_str() => Ok(()),
            real => Err(unreadable(
                format!("`{path}` has the wrong letter case: the file is `{real}`"),
                "spell it exactly, so that the scene bakes on every system".to_owned(),
            )),
        }
    }

    /// Checks that a file exists and may be read. Returns where it is, unless it is in memory.
    pub fn locate(&self, path: &SourcePath) -> Result<Option<(PathBuf, fs::Metadata)>, Unreadable> {
        let not_a_file = || unreadable(format!("`{path}` is not a file"), None);
        let (root, allowed) = match &self.store {
            Store::Memory(files) => {
                return self.check_spelling(path).and(files.get(path).map(|_| None).ok_or_else(not_a_file));
            }
            Store::Disk { root, allowed } => (root, allowed),
        };
        let confine = |full: &Path, how: &str| match allowed.iter().any(|folder| full.starts_with(folder)) {
            true => Ok(()),
            false => Err(unreadable(
                format!("`{path}` {how} the scenes folder"),
                "move it inside, or allow its folder with `--assets DIR`".to_owned(),
            )),
        };
        let full = path.as_str().split('/').fold(root.clone(), |full, part| match (part, full.parent()) {
            ("..", Some(parent)) => parent.into(),
            _ => full.join(part),
        });
        let real = full.canonicalize();
        if real.is_err() {
            confine(&full, "is outside")?;
        } else if let Ok(real) = &real {
            confine(real, if *real == full { "is outside" } else { "is a link that leads out of" })?;
        }
        self.check_spelling(path)?;
        let found = real.and_then(|real| Ok((fs::metadata(&real)?, real))).map_err(|cause| io_failure(path, &cause))?;
        // Opening a pipe or a device could wait for ever.
        if found.0.is_file() { Ok(Some((found.1, found.0))) } else { Err(not_a_file()) }
    }

    /// The name that a text file starts with, judged from its first few kilobytes.
    pub fn first_word(&self, path: &SourcePath) -> Option<String> {
        let mut head = Vec::new();
        match self.locate(path).ok()? {
            Some((real, _)) => drop(fs::File::open(real).ok()?.take(8192).read_to_end(&mut head)),
            None => head = self.read(path, u64::MAX, &Fingerprints::new(Default::default())).ok()?.0,
        }
        let text = super::text::decode(head).unwrap_or_else(|bad| bad.valid);
        let start = skip_blank(&text, 0);
        Some(text[start..word_end(&text, start)].into())
    }

    /// Reads and hashes a file of at most `limit` bytes. It is not mapped, because an editor may truncate it meanwhile.
    pub fn read(
        &self,
        path: &SourcePath,
        limit: u64,
        fingerprints: &Fingerprints,
    ) -> Result<(Vec<u8>, Hash), Unreadable> {
        let (real, metadata) = match (self.locate(path)?, &self.store) {
            (Some(found), _) => found,
            (None, Store::Memory(files)) => return Ok((files[path].clone(), blake3::hash(&files[path]).into())),
            (None, Store::Disk { .. }) => unreachable!("a file on disk has a place"),
        };
        if metadata.len() > limit {
            let message =
                format!("`{path}` is {} bytes, and the file size limit is {} GiB", metadata.len(), limit >> 30);
            return Err(unreadable(message, None));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        fs::File::open(&real)
            .and_then(|file| file.take(limit).read_to_end(&mut bytes))
            .map_err(|cause| io_failure(path, &cause))?;
        let hash = blake3::hash(&bytes).into();
        fingerprints.learn(&real, &metadata, hash);
        Ok((bytes, hash))
    }
}

fn io_failure(path: &SourcePath, cause: &io::Error) -> Unreadable {
    unreadable(format!("cannot read `{path}`: {cause}"), None)
}
