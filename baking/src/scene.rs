//! One scene's way through the pipeline.

use subscene_schema::image::SceneEntry;

use crate::assemble::{Assembly, assemble};
use crate::bakers::{Batch, Recording, Replay, Stage};
use crate::declare::Catalog;
use crate::diagnostic::{Log, Spot};
use crate::expand::{Expander, Generated, ScopeId, Tree};
use crate::publish::Destination;
use crate::read::{Document, Inputs, Reused, SceneFile, Sources};
use crate::values::Layer;
use crate::write::write;
use crate::{Diagnostic, Error, Level, Place};

/// What baking a scene came to.
pub struct Baked<T> {
    /// `None` if it has errors.
    pub output: Option<T>,
    pub diagnostics: Vec<Diagnostic>,
    pub inputs: Inputs,
}

/// A scene that has been assembled without error.
pub struct Assembled<'a, 's> {
    pub stage: Stage<'a, 's>,
    pub batches: &'a [Batch<'s>],
    pub assembly: Assembly,
    /// The start of its file.
    pub start: Spot<'s>,
}

/// What one bake of a scene leaves for the next.
pub struct Kept {
    pub document: Document,
    pub recording: Option<Recording>,
}

#[derive(Clone, Copy)]
pub struct Pipeline<'p> {
    pub sources: &'p Sources<'p>,
    pub catalog: &'p Catalog<'p>,
}

impl Pipeline<'_> {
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
        let (path, mut inputs) = (file.path, Inputs::default());
        let unreadable = |cause: crate::read::Unreadable| {
            Diagnostic::new(Level::Error, cause.message, Place::whole_file(path.as_str())).help(cause.help)
        };
        let bytes = file.into_bytes(self.sources, &mut inputs).map_err(|cause| Box::new(unreadable(cause)));
        let (document, reused) =
            match bytes.and_then(|bytes| Document::reread(path, bytes, kept.as_mut().map(|kept| &mut kept.document))) {
                Ok(read) => read,
                Err(error) => return Ok(Baked { output: None, diagnostics: vec![*error], inputs }),
            };
        let earlier = kept.take().and_then(|kept| kept.recording);
        let (generated, mut tree, mut log) = (Generated::new(), Tree::default(), Log::default());
        log.inputs = inputs;
        let (batches, is_whole) =
            self.expand_and_bake(&document, &generated, (earlier.as_ref(), &reused), &mut tree, &mut log);
        let (stage, mut output) = (Stage { sources: self.sources, catalog: self.catalog, tree: &tree }, None);
        let assembly = assemble(stage, &batches, &mut log);
        if log.errors() == 0 {
            let start = Layer { syntax: document.root(), scope: ScopeId::SCENE }.head();
            let mut scene = Assembled { stage, batches: &batches, assembly, start };
            crate::systems::run(&mut scene, &mut log);
            output = if log.errors() == 0 { finish(scene, &mut log)? } else { None };
        }
        let (diagnostics, inputs) = log.finish(&tree.scopes);
        let recording = is_whole.then(|| Recording::new(std::mem::take(&mut tree.units), batches));
        drop(tree);
        *kept = Some(Kept { document, recording });
        Ok(Baked { output, diagnostics, inputs })
    }
}

impl<'p> Pipeline<'p> {
    /// Bakers ask for templates, whose own bakers may ask for more, so this goes in rounds. Also returns whether the scene
    /// expanded without error, as only then do the bakers see all that its text says.
    fn expand_and_bake<'s>(
        self,
        document: &'s Document,
        generated: &'s Generated,
        (earlier, reused): (Option<&Recording>, &Reused),
        tree: &mut Tree<'s>,
        log: &mut Log<'s>,
    ) -> (Vec<Batch<'s>>, bool)
    where
        'p: 's,
    {
        let (sources, catalog) = (self.sources, self.catalog);
        let mut expander = Expander::new(sources, catalog, generated, tree, log);
        expander.scene(document);
        let is_whole = expander.log.errors() == 0;
        let replay = earlier.filter(|_| is_whole).and_then(|earlier| Replay::new(earlier, reused, expander.tree));
        let (mut batches, mut baked) = (Vec::new(), 0);
        while baked < expander.tree.objects.len() {
            let round = Stage { sources, catalog, tree: expander.tree }.bake(baked, replay.as_ref());
            baked = expander.tree.objects.len();
            let mut templates: Vec<_> =
                round.iter().flat_map(|(batch, _)| batch.templates.iter().zip(&batch.template_spots)).collect();
            templates.sort_by(|a, b| a.0.cmp(b.0));
            templates.into_iter().for_each(|(path, at)| expander.template(path, *at));
            for (batch, log) in round {
                expander.log.append(log);
                batches.push(batch);
            }
        }
        (batches, is_whole)
    }
}
