//! `bake fmt`, `bake rename` and `bake mv`.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use subscene_baking::editing::{Change, Renamed, SourcePath, Workspace};
use subscene_baking::{Plugin, escape};

use crate::arguments::Sources;
use crate::failure::{Failure, note};
use crate::print;
use crate::reporter::count;

#[derive(Args)]
pub struct Format {
    #[command(flatten)]
    sources: Sources,
    /// Change nothing; list the files that would change, and exit with status 1 if there are any
    #[arg(long)]
    check: bool,
}

#[derive(Args)]
pub struct Rename {
    #[command(flatten)]
    sources: Sources,
    /// Print the edits, and change nothing
    #[arg(long, global = true)]
    dry_run: bool,
    #[command(subcommand)]
    what: What,
}

#[derive(Subcommand)]
enum What {
    /// An object, which gets a `was`
    Object {
        /// A scene or a prefab that has it, such as `town.subscene.ron`
        file: PathBuf,
        /// Its path there, such as `Mill/Sails`; `.` is a prefab's root
        path: String,
        /// Its new name
        new: String,
    },
    /// A declared component, which gets an `alias`; or a declared type
    Component { old: String, new: String },
    /// A declared field or variant, which gets an `Alias(..)`
    Field {
        /// Such as `Health.max`, or `Order.Attack.target`
        path: String,
        /// Its new name
        new: String,
    },
}

#[derive(Args)]
pub struct Move {
    #[command(flatten)]
    sources: Sources,
    /// A file or a folder in the scenes folder
    from: PathBuf,
    /// Its new path, or a folder to move it into
    to: PathBuf,
    /// Print the edits, and change nothing
    #[arg(long)]
    dry_run: bool,
}

fn open(sources: &Sources, plugins: &[Plugin], will_write: bool) -> Result<Workspace, Failure> {
    let workspace = Workspace::new(crate::project(sources, plugins));
    if will_write && workspace.finish_interrupted_change()? {
        note("note: an earlier change had been cut short, and has now been finished");
    }
    Ok(workspace)
}

/// A path is from the scenes folder, unless it starts with that folder, as a shell completes it.
fn source_path(dir: &Path, typed: &Path) -> SourcePath {
    let has_namesake = typed.is_relative() && typed.iter().next().is_some_and(|first| dir.join(first).exists());
    let [dir, full] = [dir, typed].map(|path| std::path::absolute(path).unwrap_or_default());
    let within = full.strip_prefix(dir).ok().filter(|_| !has_namesake || typed.starts_with("."));
    SourcePath::new(&within.unwrap_or(typed).to_string_lossy())
}

impl Format {
    pub fn run(mut self, plugins: &[Plugin]) -> Result<(), Failure> {
        let given = self.sources.dir.clone();
        let only = given.file_name().filter(|_| given.is_file()).map(|name| SourcePath::new(&name.to_string_lossy()));
        if only.is_some() {
            self.sources.dir = given.parent().filter(|parent| *parent != "").unwrap_or(".".as_ref()).into();
        }
        let mut workspace = open(&self.sources, plugins, !self.check)?;
        let files = only.map_or_else(|| workspace.files_to_format(), |only| Ok(vec![only]))?;
        let mut has_failed = false;
        let mut changed = 0;
        for (file, outcome) in files.iter().zip(workspace.format_files(&files, !self.check)?) {
            match outcome {
                Ok(false) => {}
                Ok(true) => {
                    changed += 1;
                    print(&workspace.path_of(file).display().to_string())?;
                }
                Err(refusal) => {
                    Failure::from(refusal).show();
                    has_failed = true;
                }
            }
        }
        let verb = if self.check { "would change" } else { "changed" };
        note(format_args!("{changed} of {} {verb}", count(files.len() as u64, "file", "files")));
        if has_failed || (self.check && changed > 0) { Err(Failure::Reported) } else { Ok(()) }
    }
}

impl Rename {
    pub fn run(self, plugins: &[Plugin]) -> Result<(), Failure> {
        let mut workspace = open(&self.sources, plugins, !self.dry_run)?;
        let change = match &self.what {
            What::Object { file, path, new } => {
                // Other commands take a scene by its name.
                let as_scene = workspace.scene_file(&file.to_string_lossy());
                let file = as_scene.unwrap_or_else(|_| source_path(&self.sources.dir, file));
                workspace.rename(Renamed::Object(&file, path), new)
            }
            What::Component { old, new } => workspace.rename(Renamed::Component(old), new),
            What::Field { path, new } => workspace.rename(Renamed::Member(path), new),
        };
        carry_out(&workspace, &change?, self.dry_run)
    }
}

impl Move {
    pub fn run(self, plugins: &[Plugin]) -> Result<(), Failure> {
        let mut workspace = open(&self.sources, plugins, !self.dry_run)?;
        let from = source_path(&self.sources.dir, &self.from);
        let mut to = source_path(&self.sources.dir, &self.to);
        let is_only_recased = from.is_alike(&to);
        if self.to.to_string_lossy().ends_with(['/', '\\']) || (workspace.path_of(&to).is_dir() && !is_only_recased) {
            to = SourcePath::new(&format!("{to}/{}", from.file_name()));
        }
        let change = workspace.move_paths(&[(from, to)])?;
        carry_out(&workspace, &change, self.dry_run)
    }
}

fn carry_out(workspace: &Workspace, change: &Change, is_dry_run: bool) -> Result<(), Failure> {
    if !is_dry_run {
        workspace.write(change)?;
    }
    let shown = |file: &SourcePath| workspace.path_of(file).display().to_string();
    let mut lines = Vec::new();
    for file in &change.files {
        let path = shown(&file.file);
        lines.push(if is_dry_run {
            format!("--- {path}\n+++ {path}\n{}", file.diff().trim_end())
        } else {
            format!("Edited {path}")
        });
    }
    for (from, to) in &change.moves {
        lines.push(format!("{} {} to {}", if is_dry_run { "Would move" } else { "Moved" }, shown(from), shown(to)));
    }
    if lines.is_empty() {
        lines.push("Nothing needs to change".into());
    }
    for remark in &change.notes {
        note(format_args!("note: {}", escape(remark)));
    }
    print(&lines.join("\n"))
}
