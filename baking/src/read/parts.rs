//! The parts of an imported file that scenes name, as in `"kit.glb#Door"`.

use std::sync::OnceLock;

use elsa::sync::FrozenMap;

use super::{Parsed, Unreadable};

type Part = Result<Parsed, Unreadable>;

/// Each is made at its first use, from what the importer has kept. So a kit is read once, however many of its pieces are placed.
pub struct FileParts {
    make: Box<dyn Fn(&str) -> Part + Send + Sync>,
    made: FrozenMap<String, Box<OnceLock<Part>>>,
}

impl FileParts {
    pub fn new(make: impl Fn(&str) -> Part + Send + Sync + 'static) -> Self {
        Self { make: Box::new(make), made: FrozenMap::new() }
    }

    pub fn get(&self, name: &str) -> Result<&Parsed, Unreadable> {
        let part = self.made.get(name).unwrap_or_else(|| self.made.insert(name.into(), Box::default()));
        part.get_or_init(|| (self.make)(name)).as_ref().map_err(Clone::clone)
    }
}
