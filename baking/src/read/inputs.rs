//! The record of what a bake has looked at.

use std::collections::{BTreeMap, BTreeSet};

use subscene_schema::image::Hash;

use crate::path::SourcePath;

/// What was learned about a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, std::hash::Hash, bincode::Encode, bincode::Decode)]
pub enum Input {
    /// It is not there, or may not be read.
    Missing,
    /// It is there, and its contents did not matter.
    Present,
    Content(Hash),
    /// The hash of the names of all that is in and below a folder.
    Listing(Hash),
}

#[derive(Clone, Debug, Default, PartialEq, bincode::Encode, bincode::Decode)]
pub struct Inputs(BTreeMap<SourcePath, Input>);

impl Inputs {
    pub fn record(&mut self, path: &SourcePath, input: Input) {
        match self.0.get_mut(path) {
            // A file that comes, goes or changes during a bake counts as missing, so that the next bake looks again.
            Some(known) if *known == Input::Missing || input == Input::Present => {}
            Some(known) => *known = if *known == Input::Present || *known == input { input } else { Input::Missing },
            None => drop(self.0.insert(path.clone(), input)),
        }
    }

    pub fn append(&mut self, other: &Self) {
        for (path, input) in other.iter() {
            self.record(path, input);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_any_of(&self, paths: &BTreeSet<SourcePath>) -> bool {
        self.0.keys().any(|path| paths.contains(path))
    }

    pub fn forget(&mut self, path: &SourcePath) {
        self.0.remove(path);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&SourcePath, Input)> {
        self.0.iter().map(|(path, input)| (path, *input))
    }
}
