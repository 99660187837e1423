//! The batches' actions, regrouped by the entity that they are about.

use std::collections::BTreeMap;

use subscene_runtime::{Aabb, Entity};

use super::Slots;
use super::packing::Carrier;
use crate::bakers::{Action, Batch, Run, Stage, Target};
use crate::expand::{Role, Tree};
use crate::log::Log;
use crate::transform_usage::{Node, Outcome, TransformUsageFlags};
use crate::values::ObjectRef;

/// One component for one entity.
#[derive(Clone, Copy)]
pub struct Addition<'b> {
    pub slot: u32,
    pub batch: u32,
    pub run: &'b Run,
    pub action: &'b Action,
}

pub struct Requests<'b, 's> {
    pub batches: &'b [Batch<'s>],
    pub slots: Slots,
    /// By slot.
    pub nodes: Vec<Node>,
    /// By slot: whether a baker looked at its transform.
    pub transform_read: Vec<bool>,
    /// In order of slot.
    pub additions: Vec<Addition<'b>>,
    /// The boxes that slots' sections must cover, and the objects that the grid must leave alone.
    pub covers: Vec<(usize, Aabb)>,
    pub out_of_grid: Vec<ObjectRef>,
    /// For the slots that do not hang on their parent or their owner.
    pub carriers: BTreeMap<usize, Carrier>,
    /// By batch: the slot of its first additional entity, and those of its templates.
    bases: Vec<(usize, Vec<Option<usize>>)>,
}

/// Gives a slot to each entity that a batch creates.
fn number_additional(batch: &Batch<'_>, slots: &mut Slots) {
    if batch.additional == 0 {
        return;
    }
    for (run, actions) in batch.runs() {
        for _ in actions.iter().filter(|action| matches!(action, Action::Create)) {
            let earlier = slots.additional.last().filter(|(owner, _)| *owner == run.object);
            slots.additional.push((run.object, earlier.map_or(1, |(_, number)| number + 1)));
        }
    }
}

/// A slot's node before any baker has asked for anything.
fn as_written(tree: &Tree<'_>, slots: &Slots, slot: usize) -> Node {
    let object = tree.object(slots.owner(slot));
    let is_own = slot < slots.objects;
    let parent = slots.parent(tree, slot);
    let mut request = object.usage.filter(|_| is_own);
    // The game will want to put a template's copy somewhere.
    if object.in_template && parent.is_none() {
        request = Some(request.unwrap_or_default() | TransformUsageFlags::DYNAMIC);
    }
    let role = if is_own { object.role } else { Role::Inner };
    // A guest's own entity is thrown away. These flags have the effect on its children that its real ones do, and no warning.
    if let Role::Guest { anchors_children } = role {
        request = Some(if anchors_children {
            TransformUsageFlags::MANUAL_OVERRIDE
        } else {
            TransformUsageFlags::WORLD_SPACE
        });
    }
    Node {
        parent: parent.map(|parent| parent as u32),
        request,
        is_fixed: object.is_static && !object.in_template,
        is_needed: is_own && (object.is_linked || tree.former_paths.contains_key(&slots.owner(slot))),
        carries_absent_child: matches!(role, Role::Branch(support) if support.carries_child),
    }
}

impl<'b, 's> Requests<'b, 's> {
    pub fn gather(stage: Stage<'_, 's>, batches: &'b [Batch<'s>], log: &mut Log<'s>) -> Self {
        let tree = stage.tree;
        let mut slots = Slots { objects: tree.objects.len(), additional: Vec::new() };
        let mut bases = Vec::new();
        for batch in batches {
            let templates = batch.templates.iter().map(|path| tree.templates.get(path).map(|root| root.index()));
            bases.push((slots.len(), templates.collect()));
            number_additional(batch, &mut slots);
        }
        let mut requests = Self {
            batches,
            nodes: (0..slots.len()).map(|slot| as_written(tree, &slots, slot)).collect(),
            transform_read: vec![false; slots.len()],
            slots,
            additions: Vec::new(),
            covers: Vec::new(),
            out_of_grid: Vec::new(),
            carriers: BTreeMap::new(),
            bases,
        };
        for (_, actions) in batches.iter().flat_map(Batch::runs) {
            for action in actions {
                if let Action::Carry { target: Target::Object(object), .. } = *action {
                    requests.withdraw_imported_usage(tree, object);
                }
            }
        }
        for (index, batch) in batches.iter().enumerate() {
            for (run, actions) in batch.runs() {
                if requests.note_run(index, run, actions).is_none() {
                    let (who, at) = stage.author(run);
                    log.push(
                        at.error(format!("{who} uses an entity that it was not given"))
                            .help("an entity is good only until its baker returns"),
                    );
                }
            }
        }
        for [_, looked_at] in &tree.ties {
            requests.transform_read[looked_at.index()] = true;
        }
        requests.hang_on_carriers();
        requests.additions.sort_by_key(|addition| addition.slot);
        requests
    }

    /// `None` if it uses an entity that it was not given.
    fn note_run(&mut self, batch: usize, run: &'b Run, actions: &'b [Action]) -> Option<()> {
        let mut keeps_entity = true;
        for action in actions {
            self.note(batch, run, action, keeps_entity)?;
            keeps_entity = !matches!(action, Action::OnlyIfKept);
        }
        Some(())
    }

    fn note(&mut self, batch: usize, run: &'b Run, action: &'b Action, keeps_entity: bool) -> Option<()> {
        match *action {
            // A template that could not be expanded has been reported.
            Action::Request { target: Target::Template(index), .. }
            | Action::Add { target: Target::Template(index), .. }
            | Action::AddManaged { target: Target::Template(index), .. }
            | Action::Cover(Target::Template(index), _)
            | Action::Refer(Target::Template(index))
                if self.bases[batch].1.get(index as usize) == Some(&None) => {}
            Action::Request { target, flags } => {
                let slot = self.slot(batch, target)?;
                self.nodes[slot].request = Some(self.nodes[slot].flags() | flags);
            }
            Action::Add { target, .. } | Action::AddManaged { target, .. } => {
                let slot = self.slot(batch, target)?;
                self.nodes[slot].is_needed |= keeps_entity;
                self.additions.push(Addition { slot: slot as u32, batch: batch as u32, run, action });
            }
            Action::Refer(target) => {
                let slot = self.slot(batch, target)?;
                self.nodes[slot].is_needed = true;
            }
            Action::Carry { target, carrier, flags } => {
                self.carriers.insert(self.slot(batch, target)?, Carrier { object: carrier, flags });
            }
            Action::Cover(target, aabb) => self.covers.push((self.slot(batch, target)?, aabb)),
            Action::KeepOutOfGrid => self.out_of_grid.push(run.object),
            Action::Read { object, transform: true } => *self.transform_read.get_mut(object.index())? = true,
            _ => {}
        }
        Some(())
    }

    /// The slot that a batch's target stands for. Each was made by a request, so its entity is never dropped.
    pub fn slot(&self, batch: usize, target: Target) -> Option<usize> {
        let (first_additional, templates) = &self.bases[batch];
        match target {
            Target::Object(object) => Some(object.index()).filter(|slot| *slot < self.slots.objects),
            Target::Template(index) => *templates.get(index as usize)?,
            Target::Additional(index) => {
                (index < self.batches[batch].additional).then_some(first_additional + index as usize)
            }
        }
    }

    pub fn slot_of(&self, batch: usize, placeholder: Entity) -> Option<usize> {
        self.slot(batch, Target::of(placeholder)?)
    }

    /// By slot: whether anything uses its transform, or a descendant's.
    pub fn used_transforms(&self, tree: &Tree<'_>, outcomes: &[Outcome]) -> Vec<bool> {
        let mut used = self.transform_read.clone();
        for unit in &tree.units {
            used[unit.index()] |= matches!(tree.object(*unit).role, Role::Branch(support) if support.is_used);
        }
        // Children come after their parents.
        for (slot, node) in self.nodes.iter().enumerate().rev() {
            used[slot] |= !matches!(outcomes[slot], Outcome::Bare | Outcome::Dropped);
            if let Some(parent) = node.parent {
                used[parent as usize] |= used[slot];
            }
        }
        used
    }

    /// Each request of flags by a baker or component: on which slot, by whom, and which.
    pub fn flag_requests(&self) -> impl Iterator<Item = (usize, &'b Run, TransformUsageFlags)> {
        let runs = self
            .batches
            .iter()
            .enumerate()
            .flat_map(|(index, batch)| batch.runs().map(move |(run, actions)| (index, run, actions)));
        runs.flat_map(move |(batch, run, actions)| {
            actions.iter().filter_map(move |action| match *action {
                Action::Request { target, flags } => Some((self.slot(batch, target)?, run, flags)),
                _ => None,
            })
        })
    }
}
