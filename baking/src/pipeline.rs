//! One scene's way through the stages.

use subscene_schema::image::SceneEntry;

use crate::assemble::{Assembled, assemble, drop_needless_groups};
use crate::bakers::{Batch, Recording, Replay, Stage};
use crate::diagnostic::Diagnostic;
use crate::expand::{Expander, Generated, Tools, Tree};
use crate::log::{Log, ScopeId};
use crate::plugin::Registry;
use crate::publish::Destination;
use crate::read::{Inputs, SceneFile};
use crate::reader::Environment;
use crate::report::Error;
use crate::syntax::{Document, Reused};
use crate::values::{BlobCache, Layer};
use crate::write::write;

/// What baking a scene came to.
pub struct Baked<T> {
    /// `None` if it has errors.
    pub output: Option<T>,
    pub diagnostics: Vec<Diagnostic>,
    pub inputs: Inputs,
}

/// What one bake of a scene leaves for the next.
pub struct Kept {
    pub document: Document,
    pub recording: Option<Recording>,
}

#[derive(Clone, Copy)]
pub struct Pipeline<'p> {
    pub environment: &'p Environment<'p>,
    pub registry: &'p Registry<'p>,
}

impl<'p> Pipeline<'p> {
    pub fn bake(
        self,
        file: SceneFile<'_>,
        kept: &mut Option<Kept>,
        destination: &Destination<'_>,
    ) -> Result<Baked<SceneEntry>, Error> {
        let name = file.path.scene_name().unwrap_or_default();
        self.run(file, kept, |scene, log| write(name, scene, destination, log))
    }

    /// Takes a scene as far as its world, and if all is well, lets `finish` make something of that.
    pub fn run<T>(
        self,
        file: SceneFile<'_>,
        kept: &mut Option<Kept>,
        finish: impl for<'s> FnOnce(Assembled<'_, 's>, &mut Log<'s>) -> Result<Option<T>, Error>,
    ) -> Result<Baked<T>, Error> {
        let mut inputs = Inputs::default();
        let (document, reused) = match self.read(file, kept, &mut inputs) {
            Ok(read) => read,
            Err(error) => return Ok(Baked { output: None, diagnostics: vec![*error], inputs }),
        };
        let earlier = kept.take().and_then(|kept| kept.recording);
        let generated = Generated::default();
        let blobs = BlobCache::default();
        let mut tree = Tree::default();
        let mut log = Log::default();
        log.inputs = inputs;

        let mut expander = Expander::new(self.tools(&generated), &mut tree, &mut log);
        expander.scene(&document);
        // Only then do the bakers see all that the text says, so that what they do is worth recording.
        let is_whole = expander.log.errors() == 0;
        let replay =
            earlier.as_ref().filter(|_| is_whole).and_then(|earlier| Replay::new(earlier, &reused, expander.tree));
        let batches = self.run_bakers(expander, &blobs, replay.as_ref());

        let stage = self.stage(&tree, &blobs);
        let assembly = assemble(stage, &batches, &mut log);
        let mut output = None;
        if log.errors() == 0 {
            let start = Layer { syntax: document.root(), scope: ScopeId::SCENE }.head();
            let mut scene = Assembled { stage, batches: &batches, assembly, start };
            crate::systems::run(&self.registry.systems, &mut scene, &mut log);
            if log.errors() == 0 {
                drop_needless_groups(&mut scene);
                output = finish(scene, &mut log)?;
            }
        }
        let (diagnostics, inputs) = log.finish(&tree.scopes);
        let recording = is_whole.then(|| Recording::new(std::mem::take(&mut tree.units), batches));
        // These point into the document.
        drop((tree, blobs));
        *kept = Some(Kept { document, recording });
        Ok(Baked { output, diagnostics, inputs })
    }

    fn read(
        self,
        file: SceneFile<'_>,
        kept: &mut Option<Kept>,
        inputs: &mut Inputs,
    ) -> Result<(Document, Reused), Box<Diagnostic>> {
        let path = file.path;
        let bytes = file.into_bytes(&self.environment.sources, inputs).map_err(|cause| cause.into_diagnostic(path))?;
        Document::reread(path, bytes, kept.as_mut().map(|kept| &mut kept.document))
    }

    fn tools<'s>(self, generated: &'s Generated) -> Tools<'s>
    where
        'p: 's,
    {
        let Registry { catalog, extensions, .. } = self.registry;
        Tools { environment: self.environment, catalog, extensions, generated }
    }

    fn stage<'a, 's>(self, tree: &'a Tree<'s>, blobs: &'a BlobCache<'s>) -> Stage<'a, 's>
    where
        'p: 's,
    {
        let Registry { catalog, bakers, .. } = self.registry;
        Stage { environment: self.environment, catalog, bakers, tree, blobs }
    }

    /// Bakers ask for templates, whose own bakers may ask for more, so this goes in rounds.
    fn run_bakers<'s>(
        self,
        mut expander: Expander<'_, 's>,
        blobs: &BlobCache<'s>,
        replay: Option<&Replay<'_>>,
    ) -> Vec<Batch<'s>>
    where
        'p: 's,
    {
        let mut batches = Vec::new();
        let mut baked = 0;
        while baked < expander.tree.objects.len() {
            let round = self.stage(expander.tree, blobs).bake(baked, replay);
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
