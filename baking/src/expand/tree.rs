//! The expanded scene: objects in prefix order, each followed by its descendants.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use glam::DAffine3;
use hashbrown::HashTable;
use subscene_schema::blob::BlobData;
use subscene_schema::names;

use super::former_paths::by_former_name;
use super::grid::Grid;
use super::{Partial, Role};
use crate::declare::EntryId;
use crate::diagnostic::{Candidates, code};
use crate::log::{Dependencies, Need, Problem, Scopes, Spot};
use crate::path::{SourcePath, composed};
use crate::transform_usage::{Pose, TransformUsageFlags};
use crate::values::{Layer, ObjectRef};

pub struct Object<'s> {
    pub name: Cow<'s, str>,
    /// Whether its name may pass to another object when its siblings change.
    pub is_named_by_position: bool,
    pub parent: Option<ObjectRef>,
    pub role: Role,
    /// Just past its last descendant.
    pub end: u32,
    pub pose: Pose,
    /// The product of the authored matrices, in double precision so that rounding happens once.
    pub world: DAffine3,
    pub usage: Option<TransformUsageFlags>,
    /// These four are inherited.
    pub is_static: bool,
    pub is_inactive: bool,
    pub in_template: bool,
    pub section: u32,
    /// Whether it has `active: false` itself.
    pub is_inactive_itself: bool,
    /// Whether the grid chose its section by its own position.
    pub is_placed_by_grid: bool,
    /// Whether its descendants stay in its section, whatever the grid says.
    pub holds_section: bool,
    pub is_linked: bool,
    /// In [`Tree::components`].
    pub components: Range<u32>,
    /// Both in [`Tree::layers`]: what it is made from, and the names in its `disabled`.
    pub layers: Range<u32>,
    pub disabled: Range<u32>,
    /// How many of its layers, at the end, are overrides.
    pub overrides: u32,
}

impl Object<'_> {
    /// Its number, if it has no name but that.
    pub fn number(&self) -> Option<u32> {
        self.is_named_by_position.then(|| names::ordinal(&self.name))?
    }
}

/// One component of one object.
pub struct Authored {
    pub entry: EntryId,
    pub layers: Range<u32>,
}

/// One name in an override's path, and the child that it has led to. That child may have been deleted since.
#[derive(Clone, Copy)]
pub struct Route<'s> {
    pub key: Layer<'s>,
    /// The end of the path, from this name on.
    pub rest: &'s str,
    pub child: Layer<'s>,
    pub name: Option<Layer<'s>>,
}

#[derive(Default)]
pub struct Tree<'s> {
    pub objects: Vec<Object<'s>>,
    /// These three are for a bake of only part of the scene: what it is, the top of each unit, and what its text rests on.
    pub partial: Option<Partial>,
    pub units: Vec<ObjectRef>,
    pub uses: Vec<(Spot<'s>, Dependencies)>,
    /// For the same: the objects that look at another, with that other, or with what the bake lacks to find it.
    pub ties: Vec<[ObjectRef; 2]>,
    pub lacks: Vec<(ObjectRef, Need)>,
    /// The objects whose generators have run, and succeeded.
    pub generators: Vec<ObjectRef>,
    /// Each step that an override has taken. Only an editor asks for them, by making this `Some`.
    pub routes: Option<Vec<Route<'s>>>,
    pub components: Vec<Authored>,
    pub layers: Vec<Layer<'s>>,
    pub scopes: Scopes<'s>,
    pub templates: BTreeMap<SourcePath, ObjectRef>,
    pub grid: Option<Grid<'s>>,
    /// For the few objects that have a `was`.
    pub former_paths: HashMap<ObjectRef, Vec<subscene_runtime::FormerPath>>,
    /// Those that generators and importers have built.
    pub blobs: Vec<Arc<BlobData>>,
    /// By parent and name.
    by_name: HashTable<(u32, ObjectRef)>,
    /// The names below each parent at which a path has gone astray.
    candidates: Mutex<HashMap<Option<ObjectRef>, Arc<Candidates>>>,
    /// Likewise, the names that a model's nodes have had.
    former_names: Mutex<HashMap<ObjectRef, HashMap<String, Option<ObjectRef>>>>,
}

/// Half a hash, so that growing the table need not visit the objects again. It is the same however accents are encoded.
fn short_hash(parent: Option<ObjectRef>, name: &str) -> u32 {
    FixedState::default().hash_one((parent, composed(name))) as u32
}

fn widen(hash: u32) -> u64 {
    u64::from(hash) * 0x1_0000_0001
}

/// The warning for a path that leads through such a name.
pub(super) fn positional_name<'s>(written: Layer<'s>, name: &str) -> Problem<'s> {
    let message = format!("`{name}` names an object by its place among its siblings, so an edit can make it another");
    written.spot().warning(code::POSITIONAL_NAME, message).help("give that object a name of its own, and use that")
}

impl<'s> Tree<'s> {
    pub fn new(partial: Option<Partial>) -> Self {
        Self { partial, ..Self::default() }
    }

    /// Whether this object's children, or the top-level objects, may not all be here.
    pub fn has_units_below(&self, parent: Option<ObjectRef>) -> bool {
        self.partial.is_some() && parent.is_none_or(|parent| self.object(parent).role.is_branch())
    }

    /// The role of the next object, which is not a template's root.
    pub(super) fn take_role(&mut self, parent: Option<ObjectRef>) -> Role {
        let Some(partial) = self.partial.as_ref().filter(|_| self.has_units_below(parent)) else { return Role::Inner };
        let role = partial.roles.get(self.units.len()).copied().unwrap_or(Role::Leaf);
        self.units.push(ObjectRef(self.objects.len() as u32));
        role
    }

    pub(super) fn reserve(&mut self, objects: usize) {
        self.objects.reserve(objects);
        // A guess. Room that is never touched costs nothing, and growing would copy.
        self.components.reserve(3 * objects);
        self.layers.reserve(4 * objects);
        self.by_name.reserve(objects, |(hash, _)| widen(*hash));
    }

    #[inline(always)]
    pub(super) fn push(&mut self, object: Object<'s>) {
        let hash = short_hash(object.parent, &object.name);
        self.by_name.insert_unique(widen(hash), (hash, ObjectRef(self.objects.len() as u32)), |(hash, _)| widen(*hash));
        self.objects.push(object);
    }

    pub(super) fn push_layers(&mut self, layers: impl IntoIterator<Item = Layer<'s>>) -> Range<u32> {
        let start = self.layers.len() as u32;
        self.layers.extend(layers);
        start..self.layers.len() as u32
    }

    #[inline]
    pub fn object(&self, object: ObjectRef) -> &Object<'s> {
        &self.objects[object.index()]
    }

    #[inline]
    pub fn layers(&self, range: &Range<u32>) -> &[Layer<'s>] {
        &self.layers[range.start as usize..range.end as usize]
    }

    #[inline]
    pub fn components(&self, object: ObjectRef) -> &[Authored] {
        let range = &self.object(object).components;
        &self.components[range.start as usize..range.end as usize]
    }

    /// The child whose name is this, or looks the same.
    pub fn child(&self, parent: Option<ObjectRef>, name: &str) -> Option<ObjectRef> {
        let hash = short_hash(parent, name);
        let mut lookalike = None;
        for (_, found) in self.by_name.iter_hash(widen(hash)).filter(|(known, _)| *known == hash) {
            let object = self.object(*found);
            if object.parent == parent && object.name == name {
                return Some(*found);
            }
            if object.parent == parent && composed(&object.name) == composed(name) {
                lookalike = Some(*found);
            }
        }
        lookalike
    }

    /// The object, then its parent, and so on up.
    pub fn lineage(&self, object: ObjectRef) -> impl Iterator<Item = ObjectRef> {
        std::iter::successors(Some(object), |at| self.object(*at).parent)
    }

    /// An object's children, or the top-level objects and the templates.
    pub fn children(&self, parent: Option<ObjectRef>) -> impl Iterator<Item = ObjectRef> + use<'_, 's> {
        let range = parent.map_or(0..self.objects.len() as u32, |parent| parent.0 + 1..self.object(parent).end);
        let within = move |index: u32| range.contains(&index).then_some(ObjectRef(index));
        std::iter::successors(within(parent.map_or(0, |parent| parent.0 + 1)), move |child| {
            within(self.object(*child).end)
        })
    }

    pub fn path(&self, object: ObjectRef) -> String {
        let mut names: Vec<_> = self.lineage(object).map(|at| &*self.object(at).name).collect();
        names.reverse();
        names.join("/")
    }

    /// Where an object is written: its name if it has one there.
    pub fn spot(&self, object: ObjectRef) -> Spot<'s> {
        let layers = self.layers(&self.object(object).layers);
        layers
            .iter()
            .rev()
            .find_map(|layer| layer.given_field("name"))
            .map_or(layers[layers.len() - 1].head(), Layer::spot)
    }

    /// An object as its parent's `children` has it, without its prefab or any override.
    pub fn written(&self, object: ObjectRef) -> Layer<'s> {
        let object = self.object(object);
        self.layers[(object.layers.end - object.overrides - 1) as usize]
    }

    /// The outermost layer that gives the object one of these fields.
    pub fn field(&self, object: ObjectRef, keys: &[&str]) -> Option<Layer<'s>> {
        self.layers(&self.object(object).layers)
            .iter()
            .rev()
            .find_map(|layer| layer.given_fields().find(|item| keys.contains(&item.key())))
    }

    /// A child that a path can lead to. Templates are at the top too, but no `Object(..)` reaches them.
    pub fn is_reachable(&self, child: ObjectRef) -> bool {
        let object = self.object(child);
        object.parent.is_some() || !object.in_template
    }

    /// The model's node that once had this name.
    pub(super) fn formerly(&self, parent: ObjectRef, name: &str) -> Option<ObjectRef> {
        let mut all = self.former_names.lock().unwrap_or_else(PoisonError::into_inner);
        let children = self.children(Some(parent)).map(|child| (child, self.written(child)));
        *all.entry(parent).or_insert_with(|| by_former_name(children)).get(name)?
    }

    pub(super) fn candidates_below(&self, parent: Option<ObjectRef>) -> Arc<Candidates> {
        let mut all = self.candidates.lock().unwrap_or_else(PoisonError::into_inner);
        let children = self.children(parent).filter(|child| self.is_reachable(*child));
        all.entry(parent)
            .or_insert_with(|| Arc::new(Candidates::new(children.map(|child| &self.object(child).name))))
            .clone()
    }
}
