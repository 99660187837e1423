//! Telling people what a project has: its components, their Rust types, and where an object's values come from.

mod explain;
mod listing;
mod rust;

pub use listing::ComponentListing;

use crate::declare::Catalog;
use crate::{Error, Level, Project};

impl Project {
    /// Everything that can be written in `components`, in order of name.
    pub fn components(&self) -> Result<Vec<ComponentListing>, Error> {
        self.with_catalog(listing::list)
    }

    /// Rust source for the components that `*.components.ron` files declare, and the types in them.
    pub fn rust_types(&self) -> Result<String, Error> {
        self.with_catalog(rust::types)
    }

    fn with_catalog<T: Send>(&self, describe: fn(&Catalog<'_>) -> T) -> Result<T, Error> {
        self.open(|pipeline, survey| match survey.diagnostics.iter().any(|found| found.level == Level::Error) {
            true => Err(Error::Content(self.present(survey.diagnostics))),
            false => Ok(describe(pipeline.catalog)),
        })
    }

    /// For one object, as text: where each value came from, each baker that ran and what it asked for, and the result.
    pub fn explain(&self, scene: &str, path: &str) -> Result<String, Error> {
        self.open(|pipeline, mut survey| {
            let baked = pipeline.run(crate::read::SceneFile::new(survey.scene(scene)?), &mut None, |scene, log| {
                explain::explain(self, &scene, path, log).map(Some)
            })?;
            survey.diagnostics.extend(baked.diagnostics);
            baked.output.ok_or_else(|| Error::Content(self.present(survey.diagnostics)))
        })
    }
}
