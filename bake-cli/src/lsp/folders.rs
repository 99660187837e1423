//! Finding the scenes folder of a file, and seeing it as the editor does.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;
use subscene_baking::editing::{SourcePath, Workspace};
use subscene_baking::{Plugin, Project};

use super::checker::Checker;
use super::documents::{Page, Snapshot, path_of_uri, uri_of_path};

/// What the command line and the editor have said of where things are.
pub struct Locations {
    roots: Vec<PathBuf>,
    scenes: Vec<PathBuf>,
    assets: Vec<PathBuf>,
}

/// Without `.` and `..`, which no editor's own paths have.
fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for name in std::path::absolute(path).unwrap_or_default().components() {
        if name == Component::ParentDir {
            tidy.pop();
        } else {
            tidy.push(name);
        }
    }
    tidy
}

fn has_suffix(path: &Path, suffix: &str) -> bool {
    path.to_string_lossy().to_lowercase().ends_with(suffix)
}

/// Whether a folder has such a file, at most `depth` levels down.
fn has_file(folder: &Path, suffix: &str, depth: usize) -> bool {
    let entries = walkdir::WalkDir::new(folder).min_depth(1).max_depth(depth);
    entries.into_iter().flatten().any(|entry| has_suffix(entry.path(), suffix))
}

impl Locations {
    pub fn new(scenes: Option<PathBuf>, assets: Vec<PathBuf>) -> Self {
        let all_tidied = |paths: &[PathBuf]| paths.iter().map(|path| tidied(path)).collect();
        Self { roots: Vec::new(), scenes: all_tidied(scenes.as_slice()), assets: all_tidied(&assets) }
    }

    pub fn configure(&mut self, initialization: &Value) {
        self.add_roots(&initialization["workspaceFolders"]);
        self.roots.extend(initialization["rootUri"].as_str().and_then(path_of_uri));
        let base = self.roots.first().cloned().unwrap_or_default();
        for (name, folders) in [("scenes", &mut self.scenes), ("assets", &mut self.assets)] {
            let setting = &initialization["initializationOptions"][name];
            let paths = setting.as_array().map_or(std::slice::from_ref(setting), Vec::as_slice);
            folders.extend(
                paths
                    .iter()
                    .filter_map(Value::as_str)
                    .filter(|path| !path.is_empty())
                    .map(|path| tidied(&base.join(path))),
            );
        }
    }

    pub fn add_roots(&mut self, workspace_folders: &Value) {
        let uris = workspace_folders.as_array().into_iter().flatten().filter_map(|folder| folder["uri"].as_str());
        self.roots.extend(uris.filter_map(path_of_uri));
    }

    pub fn configured(&self) -> &[PathBuf] {
        &self.scenes
    }

    pub fn assets(&self) -> &[PathBuf] {
        &self.assets
    }

    /// The rules are in the manual. A file that is not Subscene's by its name has no folder unless there are signs of one.
    pub fn scenes_folder_of(&self, file: &Path) -> Option<PathBuf> {
        let root = self.roots.iter().find(|root| file.starts_with(root));
        let mut above = Vec::new();
        for folder in file.ancestors().skip(1) {
            above.push(folder);
            if folder.join(".git").exists() || folder.join("Cargo.toml").exists() {
                break;
            }
        }
        let is_ours = [".subscene.ron", ".prefab.ron", ".components.ron"].iter().any(|suffix| has_suffix(file, suffix));
        let in_workspace = above.iter().rev().filter(|folder| root.is_none_or(|root| folder.starts_with(root)));
        let found = (above.iter().find(|folder| folder.join("project.settings.ron").is_file()))
            .or_else(|| {
                in_workspace.clone().find(|it| has_file(it, ".components.ron", 1) && has_file(it, ".subscene.ron", 4))
            })
            .or_else(|| {
                above
                    .iter()
                    .find(|folder| folder.ends_with("scenes") && (is_ours || has_file(folder, ".subscene.ron", 4)))
            })
            .or_else(|| in_workspace.clone().find(|folder| has_file(folder, ".subscene.ron", 1)));
        // A crate's folder has its build in it, which is too much to look through after each keystroke.
        let whole_workspace = root.filter(|root| !root.join("Cargo.toml").exists()).map(PathBuf::as_path);
        found.copied().or(whole_workspace.or(file.parent()).filter(|_| is_ours)).map(PathBuf::from)
    }
}

pub struct Folder {
    pub view: View,
    pub checker: Checker,
}

impl Folder {
    pub fn open(root: PathBuf, assets: &[PathBuf], plugins: &[Plugin]) -> Self {
        let view = || View::new(root.clone(), assets.into(), plugins.into());
        Self { view: view(), checker: Checker::start(view()) }
    }
}

/// A scenes folder with the editor's open documents over it.
pub struct View {
    pub root: PathBuf,
    pub workspace: Workspace,
    pub open: BTreeMap<SourcePath, Snapshot>,
    assets: Vec<PathBuf>,
    plugins: Vec<Plugin>,
}

/// With links resolved in as much of it as exists, but for its last name.
fn resolved(path: &Path) -> PathBuf {
    let existing = path
        .ancestors()
        .skip(1)
        .find_map(|above| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?)));
    existing.unwrap_or_else(|| path.into())
}

impl View {
    fn new(root: PathBuf, assets: Vec<PathBuf>, plugins: Vec<Plugin>) -> Self {
        let project = assets.iter().fold(Project::new(&root).plugins(plugins.clone()), Project::assets);
        Self { root, workspace: Workspace::new(project), open: BTreeMap::new(), assets, plugins }
    }

    pub fn start_afresh(&mut self) {
        let earlier = std::mem::replace(self, Self::new(self.root.clone(), self.assets.clone(), self.plugins.clone()));
        for (file, snapshot) in earlier.open {
            self.set_open(file, Some(snapshot));
        }
    }

    pub fn set_open(&mut self, file: SourcePath, snapshot: Option<Snapshot>) {
        self.workspace.set_unsaved(&file, snapshot.as_ref().map(|snapshot| snapshot.text.clone()));
        match snapshot {
            Some(snapshot) => self.open.insert(file, snapshot),
            None => self.open.remove(&file),
        };
    }

    /// `None` for a file outside this folder and its assets folders.
    pub fn source_path(&self, path: &Path) -> Option<SourcePath> {
        if let Ok(within) = path.strip_prefix(&self.root) {
            return Some(SourcePath::new(within.to_str()?));
        }
        let path = resolved(path);
        let mut allowed = self.assets.iter().chain([&self.root]).filter_map(|folder| folder.canonicalize().ok());
        allowed.find(|folder| path.starts_with(folder))?;
        let root = self.root.canonicalize().ok()?;
        let (levels, within) =
            root.ancestors().enumerate().find_map(|(up, above)| Some((up, path.strip_prefix(above).ok()?)))?;
        Some(SourcePath::new(&format!("{}{}", "../".repeat(levels), within.to_str()?)))
    }

    pub fn uri_of(&self, file: &SourcePath) -> String {
        self.open
            .get(file)
            .map_or_else(|| uri_of_path(&tidied(&self.root.join(file.as_str()))), |open| open.uri.clone())
    }

    /// A file that is not RON has an empty one.
    pub fn page(&self, file: &SourcePath) -> Page {
        Page::new(self.open.get(file).cloned().unwrap_or_else(|| {
            let text = file.strip_suffix(".ron").and_then(|_| self.workspace.text(file).ok()).unwrap_or_default();
            Snapshot { uri: self.uri_of(file), version: None, text, marks: 0, has_crlf: false }
        }))
    }

    /// The same, for edits, which must end their lines as the file does.
    pub fn page_to_edit(&self, file: &SourcePath) -> Page {
        let mut page = self.page(file);
        if !self.open.contains_key(file) {
            page.snapshot.has_crlf =
                std::fs::read(self.workspace.path_of(file)).is_ok_and(|bytes| bytes.contains(&b'\r'));
        }
        page
    }
}

/// The pages that one answer refers to, each made once.
pub struct Pages<'v>(&'v View, BTreeMap<SourcePath, Page>);

impl<'v> Pages<'v> {
    pub fn new(view: &'v View) -> Self {
        Self(view, BTreeMap::new())
    }

    pub fn get(&mut self, file: &SourcePath) -> &Page {
        self.1.entry(file.clone()).or_insert_with(|| self.0.page(file))
    }
}
