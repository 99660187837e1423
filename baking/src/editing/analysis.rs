//! [`Analysis`]: the project as it is during one question.

use elsa::FrozenMap;

use crate::declare::Catalog;
use crate::expand::{Expander, Generated, Tree};
use crate::forms::{Form, Forms};
use crate::log::{Log, ScopeId};
use crate::path::{COLLECTION_WRAPPER, FileKind, SourcePath};
use crate::pipeline::Pipeline;
use crate::project::{Survey, Workspace};
use crate::read::{Folder, Inputs, Sources};
use crate::report::Error;
use crate::syntax::{Document, Origin};
use crate::values::{BlobCache, Layer, ObjectRef};

pub struct Analysis<'s> {
    pub pipeline: Pipeline<'s>,
    pub survey: &'s Survey,
    pub forms: Forms<'s>,
    /// One for all scenes, so that a generated object is the same text in each.
    generated: &'s Generated,
    /// The files that the bake has no tree for, as they have syntax errors.
    broken: &'s FrozenMap<SourcePath, Box<Document>>,
}

impl Workspace {
    pub(super) fn analyse<T: Send>(
        &mut self,
        work: impl for<'s> FnOnce(&Analysis<'s>) -> T + Send,
    ) -> Result<T, Error> {
        let sections = self.settings_sections();
        let warning_codes = self.warning_codes();
        self.open(|pipeline, survey| {
            let generated = Generated::default();
            let broken = FrozenMap::new();
            let mut forms = Forms::new(&pipeline.registry.catalog);
            forms.roots = forms.built_in(&sections, &warning_codes);
            Ok(work(&Analysis { pipeline, survey, forms, generated: &generated, broken: &broken }))
        })
    }
}

impl<'s> Analysis<'s> {
    pub fn catalog(&self) -> &'s Catalog<'s> {
        &self.pipeline.registry.catalog
    }

    pub fn sources(&self) -> &'s Sources<'s> {
        &self.pipeline.environment.sources
    }

    pub fn folder(&self) -> &'s Folder<'s> {
        self.sources().folder
    }

    /// A RON file's tree, which is a guess if it has syntax errors. `None` if it cannot be read.
    pub fn document(&self, path: &SourcePath) -> Option<&'s Document> {
        if let Some(sound) = &self.sources().ron(path, &mut Inputs::default()).ok()?.document {
            return Some(sound);
        }
        if let Some(known) = self.broken.get(path) {
            return Some(known);
        }
        let guess = Document::parse_leniently(path, self.folder().text(path).ok()?, Origin::Designer);
        Some(self.broken.insert(path.clone(), guess.into()))
    }

    /// What a file holds by its name. Any other holds what the field that names it expects.
    pub fn form_of_file(&self, document: &Document) -> Option<Form> {
        let path = &document.path;
        let wrapper = document.root().name();
        match path.kind() {
            Some(FileKind::Scene) => Some(self.forms.roots.scene),
            Some(FileKind::Prefab) => Some(Form::Object),
            Some(FileKind::Components) if wrapper == subscene_schema::exported::WRAPPER => None,
            Some(FileKind::Components) => Some(self.forms.roots.declarations),
            None if path.collection_name().is_some() && wrapper == COLLECTION_WRAPPER => Some(Form::Component),
            None => (self.survey.settings_file.as_ref() == Some(path)).then_some(self.forms.roots.settings),
        }
    }

    /// The objects of a scene, or of a prefab by itself, as far as its errors allow. Any other file has none.
    pub fn expand(&self, document: &'s Document) -> Tree<'s> {
        self.expand_then(document, |_| {})
    }

    /// The same, once each object has turned to its target and landed on its ground.
    pub fn expand_and_settle(&self, document: &'s Document) -> Tree<'s> {
        self.expand_then(document, |expander| drop(self.pipeline.finish_poses(expander, 0, &BlobCache::default())))
    }

    fn expand_then(&self, document: &'s Document, finish: impl FnOnce(&mut Expander<'_, 's>)) -> Tree<'s> {
        let mut tree = Tree::new(None);
        tree.routes = Some(Vec::new());
        let mut log = Log::default();
        let mut expander = Expander::new(self.pipeline.tools(self.generated), &mut tree, &mut log);
        match document.path.kind() {
            Some(FileKind::Scene) => expander.scene(document),
            Some(FileKind::Prefab) => expander.prefab_by_itself(document),
            _ => {}
        }
        finish(&mut expander);
        tree
    }

    /// A path as the folder spells it, if it leads anywhere.
    pub fn true_path(&self, path: SourcePath) -> SourcePath {
        self.folder().true_spelling(&path).unwrap_or(path)
    }
}

/// Every object of a tree.
pub fn objects_of(tree: &Tree<'_>) -> impl Iterator<Item = ObjectRef> + use<> {
    (0..tree.objects.len() as u32).map(ObjectRef)
}

/// The first object that an object's or an override's text is a layer of, and the scope that it has there.
pub fn object_with_layer<'s>(tree: &Tree<'s>, text: Layer<'s>) -> Option<(ObjectRef, ScopeId)> {
    objects_of(tree).find_map(|object| {
        let mut layers = tree.layers(&tree.object(object).layers).iter();
        layers.find(|layer| layer.syntax.identity() == text.syntax.identity()).map(|layer| (object, layer.scope))
    })
}
