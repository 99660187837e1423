//! Expansion: from a scene's syntax, its prefabs and its generators, to one flat tree of named objects.
//!
//! An object is made from a stack of layers, innermost first: its prefab's root (and that prefab's, for a variant),
//! the object as written, then each override that reaches it. Overrides travel down the tree, shedding a name a level.

mod aim;
mod children;
mod fields;
mod forecast;
mod former_paths;
mod generator;
mod grid;
mod importer;
mod new_object;
mod object;
mod partial;
mod paths;
mod prefabs;
mod properties;
mod tree;

pub(crate) use aim::facing;
pub(crate) use fields::{DESIGNERS_KEYS, KEYS, Key};
pub(crate) use former_paths::{former_paths_of_prefab, split_levels};
pub use generator::Generator;
pub(crate) use generator::{GenerateFn, Generated};
pub(crate) use importer::ImportHandler;
pub use importer::Importer;
pub use new_object::NewObject;
pub(crate) use partial::{NUMBERED, Partial, Role, Support};
pub use properties::Property;
pub(crate) use tree::{Authored, Object, Tree};

use std::borrow::Cow;

use crate::declare::{Catalog, EntryId, Handlers};
use crate::limits;
use crate::log::{Dependencies, Log, Need, ScopeId, Spot};
use crate::path::{COLLECTION_WRAPPER, FileKind, SourcePath};
use crate::reader::Environment;
use crate::syntax::Document;
use crate::values::{Layer, ObjectRef};
use children::Child;
use prefabs::Prefabs;

/// What the plugins add to expansion.
#[derive(Default)]
pub struct Extensions<'s> {
    pub generators: Handlers<'s, GenerateFn>,
    /// In the order of registering.
    pub importers: Vec<&'s ImportHandler>,
}

impl Extensions<'_> {
    /// Whether a file is a prefab, or can be imported as one.
    pub fn can_place(&self, file: &SourcePath) -> bool {
        file.kind() == Some(FileKind::Prefab) || self.importers.iter().any(|importer| importer.suffixes.include(file))
    }
}

/// What expansion only reads.
#[derive(Clone, Copy)]
pub struct Tools<'s> {
    pub environment: &'s Environment<'s>,
    pub catalog: &'s Catalog<'s>,
    pub extensions: &'s Extensions<'s>,
    pub generated: &'s Generated,
}

pub struct Expander<'a, 's> {
    tools: Tools<'s>,
    prefabs: Prefabs<'s>,
    /// How many objects the scene will have, as far as is known.
    expected: u64,
    most_objects: u64,
    /// An empty list that each object borrows, so that none allocates.
    spare_components: Vec<(EntryId, Layer<'s>)>,
    /// The objects that look at another, which may not be expanded yet.
    unaimed: Vec<(ObjectRef, Layer<'s>)>,
    pub tree: &'a mut Tree<'s>,
    pub log: &'a mut Log<'s>,
}

impl<'a, 's> Expander<'a, 's> {
    pub fn new(tools: Tools<'s>, tree: &'a mut Tree<'s>, log: &'a mut Log<'s>) -> Self {
        let most_objects = tree.partial.as_ref().map_or(limits::OBJECTS, |partial| partial.most_objects);
        Self {
            tools,
            prefabs: Prefabs::default(),
            expected: 0,
            most_objects,
            spare_components: Vec::new(),
            unaimed: Vec::new(),
            tree,
            log,
        }
    }

    /// Notes that the text at `at` rests on these.
    fn note_use(&mut self, at: Spot<'s>, dependencies: &Dependencies) {
        if self.prefabs.is_measuring() {
            self.log.depend_on(dependencies);
        } else if self.tree.partial.is_some() && !dependencies.is_empty() {
            self.tree.uses.push((at, dependencies.clone()));
        }
    }

    /// Notes that a partial bake has run out of its share of objects.
    fn ask_for_room(&mut self) {
        if self.most_objects < limits::OBJECTS {
            self.log.needs.push(Need::Room);
        }
    }

    pub fn scene(&mut self, document: &'s Document) {
        let root = Layer { syntax: document.root(), scope: ScopeId::SCENE };
        if document.path.collection_name().is_some() {
            let entry =
                self.tools.catalog.named("subscene::Collection").expect("every project has the built-in plugin");
            return self.object(Child::of_component(COLLECTION_WRAPPER, entry, root), None, 0);
        }
        if self.log.ok(root.check_wrapper(FileKind::Scene)).is_none() {
            return;
        }
        let [objects, grid] = root.named_fields("a scene", ["objects", "grid"], self.log).map(|field| field?.given());
        self.tree.grid = grid.and_then(|written| self.log.ok(grid::Grid::read(written)));
        let Some(objects) = objects else { return };
        if self.admit(objects.items(), objects.key_spot()) && self.admit_generated(objects.items(), document) {
            self.tree.reserve(self.expected as usize);
            self.top_level(objects);
        }
    }

    /// Expands a prefab as the first object of an empty tree, however many errors it has.
    pub fn prefab_by_itself(&mut self, document: &'s Document) {
        let start = Layer::root_of(document).head();
        let written = Layer { syntax: document.root(), scope: self.tree.scopes.enter(0, start) };
        if self.admit([written].into_iter(), start) && self.admit_generated([written].into_iter(), document) {
            self.object(Child::template(Cow::Borrowed(document.path.as_str()), written), None, 0);
        }
    }

    /// Expands a prefab as a template, unless it is one already.
    pub fn template(&mut self, path: &SourcePath, at: Spot<'s>) {
        if self.tree.templates.contains_key(path) {
            return;
        }
        let Some(prefab) = self.prefab(path, at) else { return };
        // One whose accents are encoded otherwise is another path, and so another `PrefabId`.
        let namesake = self.tree.child(None, path.as_str());
        if let Some(namesake) = namesake.filter(|object| self.tree.object(*object).name == path.as_str()) {
            let clash =
                self.tree.spot(namesake).error(format!("this object's name is the path of the template `{path}`"));
            return self.log.push(clash.note("the template is used", at));
        }
        let root = ObjectRef(self.tree.objects.len() as u32);
        let written = Layer { syntax: prefab.document.root(), scope: self.tree.scopes.enter(root.0, at) };
        self.note_use(written.head(), &self.prefabs.dependencies_of(prefab));
        if self.admit([written].into_iter(), at) && self.admit_generated([written].into_iter(), prefab.document) {
            self.tree.templates.insert(path.clone(), root);
            self.object(Child::template(Cow::Owned(path.to_string()), written), None, 0);
        }
    }
}
