//! Asking a project about itself.

use super::Project;
use super::survey::Survey;
use crate::describe::{self, ComponentListing};
use crate::diagnostic::Level;
use crate::pipeline::Baked;
use crate::plugin::Registry;
use crate::read::{Inputs, SceneFile};
use crate::report::Error;

impl Project {
    /// Everything that can be written in `components`, in order of name.
    pub fn components(&self) -> Result<Vec<ComponentListing>, Error> {
        self.with_registry(|registry, _| describe::list_components(registry))
    }

    /// Rust source for the components that `*.components.ron` files declare, and the types in them.
    pub fn rust_types(&self) -> Result<String, Error> {
        self.with_registry(|registry, survey| describe::rust_types(&registry.catalog, survey.has_collections()))
    }

    fn with_registry<T: Send>(&self, describe: fn(&Registry<'_>, &Survey) -> T) -> Result<T, Error> {
        self.open(|pipeline, survey| {
            if survey.diagnostics.iter().any(|found| found.level == Level::Error) {
                return Err(Error::Content(self.present(&survey, [])));
            }
            Ok(describe(pipeline.registry, &survey))
        })
    }

    /// For one object, as text: where each value came from, each baker that ran and what it asked for, and the result.
    pub fn explain(&self, scene: &str, path: &str) -> Result<String, Error> {
        self.open(|pipeline, survey| {
            let file = survey.scene(scene)?;
            let mut inputs = Inputs::default();
            let baked = match pipeline.read(SceneFile::new(file), &mut inputs) {
                Ok(text) => pipeline.run_whole(file, text, inputs, |scene, log| {
                    describe::explain(scene, pipeline.registry, path, &|file| self.locate(file), log).map(Some)
                })?,
                Err(error) => Baked::failed(vec![*error], inputs),
            };
            baked.output.ok_or_else(|| Error::Content(self.present(&survey, [&baked.diagnostics[..]])))
        })
    }
}
