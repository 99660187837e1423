//! A bake's inputs as a Makefile rule, which Ninja, Make and others read.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use subscene_schema::image::MANIFEST_FILE;
use walkdir::{DirEntry, WalkDir};

use super::Project;
use super::survey::Survey;
use crate::diagnostic::{Diagnostic, Place, code};
use crate::publish::is_baked_file;
use crate::report::{Error, Report};

/// A file that is never there. A rule that depends on it runs every time.
const NEVER_THERE: &str = ".subscene-always-bake";

/// A path as both Make and Ninja read it, or the character that they have no common way to write.
fn spell(path: &Path) -> Result<String, char> {
    let text = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    // At the end of a name, Make takes these for a separator, a rule or a member of an archive.
    if let Some(last) = text.chars().last().filter(|last| [' ', ':', ')'].contains(last)) {
        return Err(last);
    }
    let mut spelt = String::new();
    for (offset, character) in text.char_indices() {
        match character {
            // Both know a drive letter for what it is.
            ':' if cfg!(windows) && offset == 1 => spelt.push(':'),
            ' ' | '#' | ':' => spelt.extend(['\\', character]),
            '$' => spelt.push_str("$$"),
            ';' | '=' | '|' | '%' | '\\' | char::REPLACEMENT_CHARACTER => return Err(character),
            _ if character.is_control() => return Err(character),
            _ => spelt.push(character),
        }
    }
    Ok(spelt)
}

fn rule(out: &Path, names: &[String]) -> String {
    // The target is the build system's own choice of name, so whatever is odd in it is its to read.
    let manifest = out.join(MANIFEST_FILE);
    let mut rule = spell(&manifest).unwrap_or_else(|_| manifest.to_string_lossy().replace(' ', "\\ ")) + ":";
    for name in names {
        rule += &format!(" \\\n  {name}");
    }
    rule += "\n";
    // With no rule of its own, an input that is renamed or deleted would stop Make.
    for name in names {
        rule += &format!("\n{name}:\n");
    }
    rule
}

fn unspellable(input: &Path, character: char) -> Diagnostic {
    let message =
        format!("a depfile cannot name a file with {character:?} in its path, so this bake will run every time");
    Diagnostic::warning(code::DEPFILE_NAME, message, Place::whole_file(&input.to_string_lossy())).help("rename it")
}

/// Where a file is or would be, with links followed.
fn real_place(path: &Path) -> Option<PathBuf> {
    let absolute = std::path::absolute(path).ok()?;
    let in_real_folder = || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
    absolute.canonicalize().ok().or_else(in_real_folder).or(Some(absolute))
}

fn is_depfile(file: File) -> bool {
    let mut first_line = String::new();
    let is_text = BufReader::new(file.take(1 << 16)).read_line(&mut first_line).is_ok();
    is_text && first_line.contains(&format!("{MANIFEST_FILE}:"))
}

/// A new scene anywhere changes the time of one of these.
fn folders_under(root: &Path, out: &Path) -> Vec<PathBuf> {
    let out = real_place(out);
    let may_hold_scenes = |entry: &DirEntry| {
        let is_hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        entry.file_type().is_dir() && !is_hidden && real_place(entry.path()) != out
    };
    let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    walk.filter_entry(may_hold_scenes).flatten().map(DirEntry::into_path).collect()
}

impl Project {
    /// Adds to the report a warning for each input that the depfile cannot name.
    pub(super) fn write_depfile(
        &self,
        file: &Path,
        out: &Path,
        survey: &Survey,
        report: &mut Report,
    ) -> Result<(), Error> {
        let mut inputs = report.inputs.clone();
        if self.only_scene.is_none() {
            inputs.extend(folders_under(&self.root, out));
        }
        let mut names = Vec::new();
        for input in &inputs {
            match spell(input) {
                Ok(name) => names.push(name),
                Err(character) => {
                    let warning = unspellable(input, character);
                    report.diagnostics.extend((!self.allows(&warning, survey)).then_some(warning));
                }
            }
        }
        // A bake that fails still writes a manifest, which Make would take for a success the next time.
        if names.len() < inputs.len() || report.has_errors() {
            names.push(NEVER_THERE.into());
        }
        fs::write(file, rule(out, &names)).map_err(|cause| Error::Write { path: file.into(), cause })
    }

    /// Refuses a depfile that would take the place of a source, or of the output.
    pub(super) fn check_depfile(&self, file: &Path, out: &Path) -> Result<(), Error> {
        let Some(real) = real_place(file) else { return Ok(()) };
        let below = |folder: &Path| Some(real.strip_prefix(real_place(folder)?).ok()?.to_owned());
        let is_among_sources = self.assets.iter().chain([&self.root]).any(|folder| below(folder).is_some());
        let is_ron = real.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ron"));
        let holds_other_data = || real.is_file() && !File::open(&real).is_ok_and(is_depfile);
        if is_among_sources && (is_ron || holds_other_data()) {
            return Err(Error::MisplacedDepfile { path: file.into(), over: "a source" });
        }
        if below(out).is_some_and(|name| is_baked_file(&name)) {
            return Err(Error::MisplacedDepfile { path: file.into(), over: "baked output" });
        }
        Ok(())
    }
}
