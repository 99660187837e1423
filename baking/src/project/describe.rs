//! Asking a project about itself.

use serde_json::json;

use super::Project;
use super::survey::Survey;
use crate::describe::{self, ComponentListing};
use crate::diagnostic::Level;
use crate::expand::former_paths_of_prefab;
use crate::forms::Forms;
use crate::path::SourcePath;
use crate::pipeline::{Baked, Pipeline};
use crate::read::{Inputs, SceneFile};
use crate::report::Error;

impl Project {
    /// Everything that can be written in `components`, in order of name.
    pub fn components(&self) -> Result<Vec<ComponentListing>, Error> {
        self.with_pipeline(|pipeline, _| describe::list_components(pipeline.registry))
    }

    /// Rust source for the components that `*.components.ron` files declare, and the types in them.
    pub fn rust_types(&self) -> Result<String, Error> {
        self.with_pipeline(|pipeline, survey| {
            describe::rust_types(&pipeline.registry.catalog, survey.has_collections())
        })
    }

    /// What `bake components --json` prints.
    #[doc(hidden)]
    pub fn schema(&self) -> Result<String, Error> {
        self.with_pipeline(|pipeline, survey| {
            let mut prefabs = Vec::new();
            for file in survey.files.iter().filter(|file| pipeline.registry.extensions.can_place(file)) {
                let was = former_paths_of_prefab(&pipeline.environment.sources, file, &mut Inputs::default());
                prefabs.push(
                    json!({ "path": file.as_str(), "was": was.iter().map(SourcePath::as_str).collect::<Vec<_>>() }),
                );
            }
            let mut schema = Forms::new(&pipeline.registry.catalog).schema();
            schema["prefabs"] = prefabs.into();
            schema.to_string()
        })
    }

    fn with_pipeline<T: Send>(&self, describe: fn(Pipeline<'_>, &Survey) -> T) -> Result<T, Error> {
        self.open(|pipeline, survey| {
            if survey.diagnostics.iter().any(|found| found.level == Level::Error) {
                return Err(Error::Content(self.present(&survey, [])));
            }
            Ok(describe(pipeline, &survey))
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
