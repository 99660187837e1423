//! From what the bakers asked for, to a world: the one that baking systems see, and that is written out.

mod requests;
mod spawn;
mod warnings;

use std::borrow::Cow;

use subscene_runtime::{Component, Entity, World};

pub(crate) use requests::Requests;

use crate::bakers::{Batch, Run, Stage};
use crate::diagnostic::{Log, Spot};
use crate::expand::Tree;
use crate::transform_usage::{Outcome, decide};
use crate::values::ObjectRef;

/// Marks an entity that baking systems see, and the image leaves out. Designers can write it too.
#[derive(Component, Clone, Copy, Debug, Default)]
#[component(name = "subscene::BakingOnly")]
pub struct BakingOnly;

/// The streaming section that an entity will be written to. Baking systems may change it; without one, it is 0.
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

    /// The last name in a slot's path.
    pub fn name<'t>(&self, tree: &'t Tree<'_>, slot: usize) -> Cow<'t, str> {
        let name = &tree.object(self.owner(slot)).name;
        slot.checked_sub(self.objects)
            .map_or(Cow::Borrowed(name), |index| format!("{name}+{}", self.additional[index].1).into())
    }

    pub fn path(&self, tree: &Tree<'_>, slot: usize) -> String {
        let above = tree.object(self.owner(slot)).parent.map(|parent| tree.path(parent) + "/");
        above.unwrap_or_default() + &self.name(tree, slot)
    }
}

pub struct Assembly {
    pub world: World,
    pub slots: Slots,
    /// By slot.
    pub outcomes: Vec<Outcome>,
    /// By slot; null where it was dropped.
    pub entities: Vec<Entity>,
}

pub fn assemble<'s>(stage: Stage<'_, 's>, batches: &[Batch<'s>], log: &mut Log<'s>) -> Assembly {
    let requests = Requests::gather(stage, batches, log);
    let outcomes = decide(&requests.nodes);
    // With errors, some requests are missing, and what follows from that is not worth a warning.
    if log.errors() == 0 {
        warnings::check(stage, &requests, &outcomes, log);
    }
    let (world, entities) = spawn::spawn(stage, &requests, &outcomes, log);
    Assembly { world, slots: requests.slots, outcomes, entities }
}

impl<'s> Stage<'_, 's> {
    /// Who a run is, for a message, and the component that caused it.
    pub fn author(self, run: &Run) -> (String, Spot<'s>) {
        let authored = &self.tree.components[run.component as usize];
        let (entry, layers) = (self.catalog.entry(authored.entry), self.tree.layers(&authored.layers));
        let who = match run.baker {
            Some(index) => format!("the baker `{}`", entry.bakers[usize::from(index)].name),
            None => format!("the component `{}`", entry.short_name()),
        };
        (who, layers[layers.len() - 1].head())
    }
}
