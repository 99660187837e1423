//! Expansion: from a scene's syntax, its prefabs and its generators, to one flat tree of named objects.
//!
//! An object is made from a stack of layers, innermost first: its prefab's root (and that prefab's, for a variant),
//! the object as written, then each override that reaches it. Overrides travel down the tree, shedding a name a level.

mod children;
mod generator;
mod grid;
mod importer;
mod new_object;
mod object;
mod prefabs;
mod tree;

pub use generator::Generator;
pub use importer::Importer;
pub use new_object::NewObject;
pub(crate) use new_object::quoted;
pub(crate) use tree::{Authored, Object, ScopeId, Scopes, Tree, Unit};

use std::borrow::Cow;

use elsa::FrozenVec;

use crate::declare::{Catalog, EntryId};
use crate::diagnostic::{Log, Spot};
use crate::read::{Document, FileKind, SourcePath, Sources};
use crate::values::{Layer, ObjectRef};
use children::Child;
use prefabs::Prefabs;

/// Holds the documents that generators write, for as long as the tree points into them.
pub type Generated = FrozenVec<Box<Document>>;

pub struct Expander<'a, 's> {
    sources: &'s Sources<'s>,
    catalog: &'s Catalog<'s>,
    generated: &'s Generated,
    prefabs: Prefabs<'s>,
    /// How many objects the scene will have, as far as is known.
    expected: u64,
    grid: Option<grid::Grid>,
    /// An empty list that each object borrows, so that none allocates.
    spare_components: Vec<(EntryId, Layer<'s>)>,
    pub tree: &'a mut Tree<'s>,
    pub log: &'a mut Log<'s>,
}

impl<'a, 's> Expander<'a, 's> {
    pub fn new(
        sources: &'s Sources<'s>,
        catalog: &'s Catalog<'s>,
        generated: &'s Generated,
        tree: &'a mut Tree<'s>,
        log: &'a mut Log<'s>,
    ) -> Self {
        Self {
            sources,
            catalog,
            generated,
            prefabs: Prefabs::default(),
            expected: 0,
            grid: None,
            spare_components: Vec::new(),
            tree,
            log,
        }
    }

    pub fn scene(&mut self, document: &'s Document) {
        let root = Layer { syntax: document.root(), scope: ScopeId::SCENE };
        if self.log.ok(root.check_wrapper(FileKind::Scene)).is_none() {
            return;
        }
        let [objects, grid] = root.named_fields("a scene", ["objects", "grid"], self.log);
        self.grid = grid.and_then(|written| self.log.ok(grid::Grid::read(written)));
        let Some(objects) = objects.filter(|objects| self.admit(objects.items(), objects.key_spot())) else { return };
        self.tree.reserve(self.expected as usize);
        self.top_level(objects);
    }

    /// Expands a prefab as a template, unless it is one already.
    pub fn template(&mut self, path: &SourcePath, at: Spot<'s>) {
        if self.tree.templates.contains_key(path) {
            return;
        }
        let Some(prefab) = self.prefab(path, at) else { return };
        let root = ObjectRef(self.tree.objects.len() as u32);
        if let Some(namesake) = self.tree.child(None, path.as_str()) {
            let clash =
                self.tree.spot(namesake).error(format!("this object's name is the path of the template `{path}`"));
            return self.log.push(clash.note("the template is used", at));
        }
        let written = Layer { syntax: prefab.document.root(), scope: self.tree.scopes.enter(root, at) };
        if self.admit([written].into_iter(), at) {
            self.tree.templates.insert(path.clone(), root);
            self.object(Child::template(Cow::Owned(path.to_string()), written), None, 0);
        }
    }
}
