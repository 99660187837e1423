//! The expanded scene: objects in prefix order, each followed by its descendants.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;
use glam::{DAffine3, DQuat, DVec3};
use hashbrown::HashTable;

use crate::TransformUsageFlags;
use crate::declare::EntryId;
use crate::diagnostic::{Problem, Spot, did_you_mean};
use crate::read::SourcePath;
use crate::values::{Layer, ObjectRef};

/// One use of a file: the scene itself, or one instance of a prefab.
#[derive(Clone, Copy, PartialEq)]
pub struct ScopeId(u32);

impl ScopeId {
    pub const SCENE: Self = Self(u32::MAX);
    /// For a declaration's defaults, from which no object can be referred to.
    pub const NONE: Self = Self(u32::MAX - 1);
}

/// For each scope, the object that its paths start from, and the place that brought it in.
#[derive(Default)]
pub struct Scopes<'s>(Vec<(ObjectRef, Spot<'s>)>);

impl<'s> Scopes<'s> {
    pub fn enter(&mut self, root: ObjectRef, entrance: Spot<'s>) -> ScopeId {
        self.0.push((root, entrance));
        ScopeId(self.0.len() as u32 - 1)
    }

    pub fn entrance(&self, scope: ScopeId) -> Option<Spot<'s>> {
        self.0.get(scope.0 as usize).map(|(_, entrance)| *entrance)
    }

    pub fn root(&self, scope: ScopeId) -> Option<ObjectRef> {
        self.0.get(scope.0 as usize).map(|(root, _)| *root)
    }
}

pub struct Object<'s> {
    pub name: Cow<'s, str>,
    pub parent: Option<ObjectRef>,
    /// Just past its last descendant.
    pub end: u32,
    pub position: DVec3,
    pub rotation: DQuat,
    pub scale: DVec3,
    /// The product of the authored matrices, in double precision so that rounding happens once.
    pub world: DAffine3,
    pub usage: Option<TransformUsageFlags>,
    /// These four are inherited.
    pub is_static: bool,
    pub is_inactive: bool,
    pub in_template: bool,
    pub section: u32,
    /// Whether its descendants stay in its section, whatever the grid says.
    pub holds_section: bool,
    pub is_linked: bool,
    /// In [`Tree::components`].
    pub components: Range<u32>,
    /// Both in [`Tree::layers`]: what it is made from, and the names in its `disabled`.
    pub layers: Range<u32>,
    pub disabled: Range<u32>,
}

/// One component of one object.
pub struct Authored {
    pub entry: EntryId,
    pub layers: Range<u32>,
}

/// A top-level object and its descendants.
#[derive(Clone)]
pub struct Unit {
    pub objects: Range<u32>,
    /// Its number, if it has no name.
    pub ordinal: Option<u32>,
}

#[derive(Default)]
pub struct Tree<'s> {
    pub objects: Vec<Object<'s>>,
    pub units: Vec<Unit>,
    pub components: Vec<Authored>,
    pub layers: Vec<Layer<'s>>,
    pub scopes: Scopes<'s>,
    pub templates: BTreeMap<SourcePath, ObjectRef>,
    /// By parent and name.
    by_name: HashTable<(u32, ObjectRef)>,
}

/// Half a hash, so that growing the table need not visit the objects again.
fn short_hash(parent: Option<ObjectRef>, name: &str) -> u32 {
    FixedState::default().hash_one((parent, name)) as u32
}

fn widen(hash: u32) -> u64 {
    u64::from(hash) * 0x1_0000_0001
}

impl Object<'_> {
    #[inline]
    pub fn local(&self) -> DAffine3 {
        let mut local = DAffine3::from_scale_rotation_translation(DVec3::ONE, self.rotation, self.position);
        // A quarter turn leaves 1e-16 where there should be a zero.
        let snap = |axis: DVec3| DVec3::select(axis.abs().cmplt(DVec3::splat(1e-14)), DVec3::ZERO, axis);
        (0..3).for_each(|axis| *local.matrix3.col_mut(axis) = snap(local.matrix3.col(axis)) * self.scale[axis]);
        local
    }

    pub fn has_identity_transform(&self) -> bool {
        self.position == DVec3::ZERO && self.scale == DVec3::ONE && self.rotation.xyz() == DVec3::ZERO
    }
}

impl<'s> Tree<'s> {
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

    pub fn child(&self, parent: Option<ObjectRef>, name: &str) -> Option<ObjectRef> {
        let hash = short_hash(parent, name);
        let is_it = |(known, found): &(u32, ObjectRef)| {
            *known == hash && self.object(*found).parent == parent && self.object(*found).name == name
        };
        self.by_name.find(widen(hash), is_it).map(|(_, found)| *found)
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
        let mut names: Vec<_> = std::iter::successors(Some(object), |at| self.object(*at).parent)
            .map(|at| &*self.object(at).name)
            .collect();
        names.reverse();
        names.join("/")
    }

    /// Where an object is written: its name if it has one there.
    pub fn spot(&self, object: ObjectRef) -> Spot<'s> {
        let layers = self.layers(&self.object(object).layers);
        layers.iter().rev().find_map(|layer| layer.field("name")).map_or(layers[layers.len() - 1].head(), Layer::spot)
    }

    /// The outermost layer that gives the object one of these fields.
    pub fn field(&self, object: ObjectRef, keys: &[&str]) -> Option<Layer<'s>> {
        self.layers(&self.object(object).layers)
            .iter()
            .rev()
            .find_map(|layer| layer.items().find(|item| keys.contains(&item.key())))
    }

    /// The object that the string in an `Object(..)` names.
    pub fn resolve(&self, written: Layer<'s>, suggest: bool) -> Result<ObjectRef, Problem<'s>> {
        let (path, root) = (written.text()?, self.scopes.root(written.scope));
        if let (".", Some(root)) = (path, root) {
            return Ok(root);
        }
        let mut found = root;
        for name in path.strip_prefix("./").unwrap_or(path).split('/') {
            let is_visible = |child: &ObjectRef| found.is_some() || !self.object(*child).in_template;
            found = Some(self.child(found, name).filter(is_visible).ok_or_else(|| {
                let names = self.children(found).filter(is_visible).map(|child| &self.object(child).name);
                let start = if root.is_some() { "below the root of the prefab" } else { "at the top of the scene" };
                let help = suggest.then(|| did_you_mean(name, names)).flatten();
                written
                    .error(format!("there is no object `{path}`"))
                    .help(help.unwrap_or(format!("a path starts {start} that it is written in")))
            })?);
        }
        found.ok_or_else(|| written.error("this path is empty"))
    }
}
