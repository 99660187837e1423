//! Matching a written name to the names in a folder, alike on every system.
//!
//! Letter case must match, although Windows and macOS would forgive it. How an accent is encoded need not, although Linux
//! would mind: nobody can see the difference, or choose it when typing.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use crate::diagnostic::Candidates;
use crate::path::{composed, folded};

/// The names in one folder.
pub struct Listing {
    names: BTreeSet<String>,
    /// These two are made at the first name that is not there as it is written.
    by_folded: OnceLock<HashMap<String, Vec<String>>>,
    candidates: OnceLock<Arc<Candidates>>,
}

pub enum Spelling<'l> {
    Right(&'l str),
    WrongCase(&'l str),
}

impl Listing {
    pub fn new(names: BTreeSet<String>) -> Self {
        Self { names, by_folded: OnceLock::new(), candidates: OnceLock::new() }
    }

    pub fn find(&self, written: &str) -> Option<Spelling<'_>> {
        if let Some(name) = self.names.get(written) {
            return Some(Spelling::Right(name));
        }
        let by_folded = self.by_folded.get_or_init(|| {
            let mut by_folded = HashMap::<_, Vec<_>>::default();
            for name in &self.names {
                by_folded.entry(folded(name)).or_default().push(name.clone());
            }
            by_folded
        });
        let alike = by_folded.get(&folded(written))?;
        match alike.iter().find(|name| composed(name) == composed(written)) {
            Some(name) => Some(Spelling::Right(name)),
            None => Some(Spelling::WrongCase(&alike[0])),
        }
    }

    pub fn candidates(&self) -> &Arc<Candidates> {
        self.candidates.get_or_init(|| Arc::new(Candidates::new(&self.names)))
    }
}
