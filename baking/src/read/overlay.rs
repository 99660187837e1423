//! What lies over the scenes folder: an editor's unsaved texts, and changes that are being tried out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use subscene_schema::image::Hash;

use crate::path::SourcePath;

/// A file's text, as the bake would decode it.
pub struct Unsaved {
    pub text: Arc<String>,
    hash: OnceLock<Hash>,
}

impl Unsaved {
    pub fn hash(&self) -> Hash {
        *self.hash.get_or_init(|| blake3::hash(self.text.as_bytes()).into())
    }
}

#[derive(Clone)]
pub enum Overlaid {
    Text(Arc<Unsaved>),
    /// It has the contents that this path has on the disk.
    MovedFrom(SourcePath),
    Gone,
}

impl Overlaid {
    pub fn text(text: Arc<String>) -> Self {
        Self::Text(Arc::new(Unsaved { text, hash: OnceLock::new() }))
    }
}

#[derive(Clone, Default)]
pub struct Overlay(pub BTreeMap<SourcePath, Overlaid>);

impl Overlay {
    pub fn unsaved(&self, path: &SourcePath) -> Option<&Unsaved> {
        if let Overlaid::Text(unsaved) = self.0.get(path)? { Some(unsaved) } else { None }
    }

    /// Corrects the sorted list of the scenes folder's files.
    pub fn amend_files(&self, files: &mut Vec<SourcePath>) {
        if self.0.is_empty() {
            return;
        }
        files.retain(|file| !self.0.contains_key(file));
        for (path, overlaid) in &self.0 {
            // A path into an assets folder starts with a dot too.
            let is_hidden = path.as_str().split('/').any(|name| name.starts_with('.'));
            if !is_hidden && !matches!(overlaid, Overlaid::Gone) {
                files.push(path.clone());
            }
        }
        files.sort();
    }

    /// Corrects the names in one folder, whose path is empty or ends with `/`.
    pub fn amend_names(&self, folder: &str, names: &mut BTreeSet<String>) {
        if self.0.is_empty() {
            return;
        }
        names.retain(|name| !self.0.contains_key(&SourcePath::new(&format!("{folder}{name}"))));
        for (path, _) in self.0.iter().filter(|(_, overlaid)| !matches!(overlaid, Overlaid::Gone)) {
            let name = path.as_str().strip_prefix(folder).and_then(|rest| rest.split('/').next());
            names.extend(name.filter(|name| *name != "..").map(String::from));
        }
    }
}
