//! From what the bakers asked for, to a world: the one that baking systems see, and that is written out.

mod groups;
mod packing;
mod requests;
mod sections;
mod spawn;
mod warnings;

use std::borrow::Cow;
use std::ops::Range;

use subscene_runtime::{Component, Entity, World};
use subscene_schema::names;

pub(crate) use groups::drop_needless_groups;
pub(crate) use requests::Requests;

use crate::bakers::{Batch, Stage};
use crate::expand::Tree;
use crate::log::{Log, Spot};
use crate::transform_usage::{Decisions, decide};
use crate::values::ObjectRef;

/// Marks an entity that baking systems see, and the image leaves out. Designers can write it too.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(name = "subscene::BakingOnly")]
pub struct BakingOnly;

/// The streaming section that an entity will be written to. Without one, it is 0.
///
/// A baking system may change it. The entity's linked group and its additional entities then follow.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[component(name = "subscene::Section", baking_only)]
#[repr(C)]
pub struct Section {
    /// The section's number.
    pub number: u32,
}

/// A box in world space that an entity's section must cover, besides its `WorldBounds` or its position: that of a collider, say.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq)]
#[component(name = "subscene::Extent", baking_only)]
#[repr(C)]
pub struct Extent {
    /// The box.
    pub aabb: subscene_runtime::Aabb,
}

/// The place of each would-be entity in a scene's order: first the objects, then the additional entities.
#[derive(Default)]
pub struct Slots {
    pub objects: usize,
    /// For each additional entity, its owner, and the number after the `+` in its name.
    pub additional: Vec<(ObjectRef, u32)>,
}

impl Slots {
    pub fn len(&self) -> usize {
        self.objects + self.additional.len()
    }

    /// The object that a slot is, or belongs to.
    pub fn owner(&self, slot: usize) -> ObjectRef {
        slot.checked_sub(self.objects).map_or(ObjectRef(slot as u32), |index| self.additional[index].0)
    }

    /// The slot of an object's parent, or of an additional entity's owner. It comes earlier.
    pub fn parent(&self, tree: &Tree<'_>, slot: usize) -> Option<usize> {
        let owner = self.owner(slot);
        if slot < self.objects { tree.object(owner).parent } else { Some(owner) }.map(ObjectRef::index)
    }

    /// The slots of the additional entities of a range of objects.
    pub fn additional_of(&self, objects: Range<usize>) -> Range<usize> {
        let first_from = |object| self.objects + self.additional.partition_point(|(owner, _)| owner.index() < object);
        first_from(objects.start)..first_from(objects.end)
    }

    /// The last name in a slot's path.
    pub fn name<'t>(&self, tree: &'t Tree<'_>, slot: usize) -> Cow<'t, str> {
        let name = &tree.object(self.owner(slot)).name;
        slot.checked_sub(self.objects)
            .map_or(Cow::Borrowed(name), |index| names::additional(name, self.additional[index].1).into())
    }

    pub fn path(&self, tree: &Tree<'_>, slot: usize) -> String {
        let above = tree.object(self.owner(slot)).parent.map(|parent| tree.path(parent) + "/");
        above.unwrap_or_default() + &self.name(tree, slot)
    }
}

pub struct Assembly {
    pub world: World,
    pub slots: Slots,
    /// These two are by slot.
    pub decisions: Decisions,
    pub used_transforms: Vec<bool>,
    /// By slot; null where it was dropped.
    pub entities: Vec<Entity>,
}

/// A scene that has been assembled without error.
pub struct Assembled<'a, 's> {
    pub stage: Stage<'a, 's>,
    pub batches: &'a [Batch<'s>],
    pub assembly: Assembly,
    /// The start of its file.
    pub start: Spot<'s>,
}

impl<'s> Assembled<'_, 's> {
    /// Where a slot's object is written.
    pub fn spot(&self, slot: usize) -> Spot<'s> {
        self.stage.tree.spot(self.assembly.slots.owner(slot))
    }
}

pub fn assemble<'s>(stage: Stage<'_, 's>, batches: &[Batch<'s>], log: &mut Log<'s>) -> Assembly {
    let requests = Requests::gather(stage, batches, log);
    let decisions = decide(&requests.nodes);
    let outcomes = &decisions.outcomes;
    let used_transforms = requests.used_transforms(stage.tree, outcomes);
    // With errors, some requests are missing, and what follows from that is not worth a warning.
    if log.errors() == 0 {
        warnings::check(stage, &requests, outcomes, &used_transforms, log);
    }
    let (mut world, entities) = spawn::spawn(stage, &requests, outcomes, log);
    if log.errors() == 0 {
        sections::apply_requests(stage, &requests, &entities, &mut world, log);
    }
    Assembly { world, slots: requests.slots, decisions, used_transforms, entities }
}
