//! One scene's way through the stages.

use subscene_schema::image::SceneEntry;

use crate::assemble::{Assembled, assemble, drop_needless_groups};
use crate::assets::AssetCache;
use crate::bakers::{Batch, Stage};
use crate::diagnostic::{Diagnostic, code};
use crate::expand::{Expander, Generated, Partial, Tools, Tree};
use crate::fragment::{RowTypes, extract};
use crate::generators;
use crate::log::{Log, ScopeId};
use crate::path::SourcePath;
use crate::plugin::Registry;
use crate::read::{Inputs, SceneFile};
use crate::reader::Environment;
use crate::report::Error;
use crate::syntax::{Document, Origin};
use crate::values::{BlobCache, Layer};
use crate::write::{self, Output, Piece, Pieces};

/// What baking a scene came to.
pub struct Baked<T> {
    /// `None` if it has errors.
    pub output: Option<T>,
    pub diagnostics: Vec<Diagnostic>,
    pub inputs: Inputs,
    /// How many objects went through the stages.
    pub objects: u64,
    /// Why they all had to go through together, if they had.
    pub whole_because: Option<String>,
}

impl<T> Baked<T> {
    pub fn failed(diagnostics: Vec<Diagnostic>, inputs: Inputs) -> Self {
        Self { output: None, diagnostics, inputs, objects: 0, whole_because: None }
    }
}

#[derive(Clone, Copy)]
pub struct Pipeline<'p> {
    pub environment: &'p Environment<'p>,
    pub registry: &'p Registry<'p>,
}

/// Writes a scene that is all in one world.
fn write_whole<'s>(
    scene: &Assembled<'_, 's>,
    output: Output<'_>,
    log: &mut Log<'s>,
) -> Result<Option<SceneEntry>, Error> {
    let row_types = RowTypes::default();
    let extracted = extract(scene, &row_types, log);
    if log.errors() > 0 {
        return Ok(None);
    }
    let tree = scene.stage.tree;
    let fragment = &extracted.fragment;
    let first_template = tree.templates.values().map(|root| root.index()).min().unwrap_or(tree.objects.len());
    let mut pieces = Pieces::default();
    pieces.push(fragment, extracted.items_of(0..first_template));
    pieces.push(fragment, extracted.made_by_systems());
    for (path, items) in &fragment.templates {
        pieces.templates.insert(path, Piece { fragment, items: items.clone() });
    }
    let Some(written) = write::write(&pieces, &row_types, &mut Default::default(), output)? else {
        return Ok(log.ok(Err(scene.start.error("the names in one section take more than the limit of 4 GiB"))));
    };
    if let Some(message) = written.padding {
        let at = tree.grid.map_or(scene.start, |grid| grid.at);
        log.push(at.warning(code::MOSTLY_PADDING, message).help(write::help_with_padding(tree.grid.is_some())));
    }
    Ok(Some(written.entry))
}

impl<'p> Pipeline<'p> {
    pub fn asset_cache(self) -> &'p AssetCache {
        &self.environment.assets.setup.cache
    }

    /// A scene's text.
    pub fn read(self, file: SceneFile<'_>, inputs: &mut Inputs) -> Result<String, Box<Diagnostic>> {
        let path = file.path;
        let bytes = file.into_bytes(&self.environment.sources, inputs).map_err(|cause| cause.into_diagnostic(path))?;
        Document::decode(path, bytes)
    }

    /// Bakes all of a scene's objects together. `inputs` has the scene's own file.
    pub fn bake_whole(
        self,
        path: &SourcePath,
        text: String,
        inputs: Inputs,
        output: Output<'_>,
    ) -> Result<Baked<SceneEntry>, Error> {
        self.run_whole(path, text, inputs, |scene, log| write_whole(scene, output, log))
    }

    /// Takes a whole scene as far as its world, and if all is well, lets `finish` make something of that.
    pub fn run_whole<T>(
        self,
        path: &SourcePath,
        text: String,
        mut inputs: Inputs,
        finish: impl for<'s> FnOnce(&Assembled<'_, 's>, &mut Log<'s>) -> Result<Option<T>, Error>,
    ) -> Result<Baked<T>, Error> {
        let document = match Document::parse(path, text, Origin::Designer) {
            Ok(document) => document,
            Err(errors) => return Ok(Baked::failed(errors, inputs)),
        };
        self.stages(&document, None, &BlobCache::default(), |scene, mut log| {
            let output = if log.errors() == 0 { finish(&scene, &mut log)? } else { None };
            let tree = scene.stage.tree;
            let (diagnostics, read) = log.finish(&tree.scopes);
            inputs.append(&read);
            Ok(Baked { output, diagnostics, inputs, objects: tree.objects.len() as u64, whole_because: None })
        })
    }

    /// Takes a scene, or a part of one, from its syntax to its world. `finish` is called even if there are errors.
    pub fn stages<T>(
        self,
        document: &Document,
        partial: Option<Partial>,
        blobs: &BlobCache,
        finish: impl for<'s> FnOnce(Assembled<'_, 's>, Log<'s>) -> T,
    ) -> T {
        let generated = Generated::default();
        let mut log = Log::new(partial.is_some());
        let mut tree = Tree::new(partial);
        let mut expander = Expander::new(self.tools(&generated), &mut tree, &mut log);
        expander.scene(document);
        let batches = self.run_bakers(expander, blobs);

        let stage = self.stage(&tree, blobs);
        let assembly = assemble(stage, &batches, &mut log);
        let start = Layer { syntax: document.root(), scope: ScopeId::SCENE }.head();
        let mut scene = Assembled { stage, batches: &batches, assembly, start };
        if log.errors() == 0 {
            crate::systems::run(&self.registry.systems, &mut scene, &mut log);
            drop_needless_groups(&mut scene);
        }
        finish(scene, log)
    }

    pub fn names_of_generators(self) -> Vec<&'p str> {
        self.registry.extensions.names_of_generators(&self.registry.catalog).collect()
    }

    pub fn tools<'s>(self, generated: &'s Generated) -> Tools<'s>
    where
        'p: 's,
    {
        let Registry { catalog, extensions, .. } = self.registry;
        Tools { environment: self.environment, catalog, extensions, generated }
    }

    fn stage<'a, 's>(self, tree: &'a Tree<'s>, blobs: &'a BlobCache) -> Stage<'a, 's>
    where
        'p: 's,
    {
        let Registry { catalog, bakers, .. } = self.registry;
        Stage { environment: self.environment, catalog, bakers, tree, blobs }
    }

    /// Moves and turns those of the objects from `first` on whose place depends on others.
    pub fn finish_poses<'s>(self, expander: &mut Expander<'_, 's>, first: usize, blobs: &BlobCache) -> Batch<'s>
    where
        'p: 's,
    {
        let aims = expander.take_aims();
        expander.aim(&aims);
        let landings = generators::land(self.stage(expander.tree, blobs), &self.registry.surfaces, first, expander.log);
        for (object, pose) in &landings.poses {
            expander.tree.objects[object.index()].pose = *pose;
            expander.tree.place_again(*object);
        }
        // An aim may have turned the ground, and now the ground may have moved a target.
        if !landings.poses.is_empty() {
            expander.aim(&aims);
        }
        landings.batch
    }

    /// Bakers ask for templates, whose own bakers may ask for more, so this goes in rounds.
    fn run_bakers<'s>(self, mut expander: Expander<'_, 's>, blobs: &BlobCache) -> Vec<Batch<'s>>
    where
        'p: 's,
    {
        let mut batches = Vec::new();
        let mut baked = 0;
        while baked < expander.tree.objects.len() {
            batches.push(self.finish_poses(&mut expander, baked, blobs));
            let round = self.stage(expander.tree, blobs).bake(baked);
            baked = expander.tree.objects.len();
            // In order of path, so that the order does not depend on which object asks first.
            let mut templates: Vec<_> =
                round.iter().flat_map(|(batch, _)| batch.templates.iter().zip(&batch.template_spots)).collect();
            templates.sort_by(|a, b| a.0.cmp(b.0));
            for (path, at) in templates {
                expander.template(path, *at);
            }
            for (batch, log) in round {
                expander.log.append(log);
                batches.push(batch);
            }
        }
        batches
    }
}
