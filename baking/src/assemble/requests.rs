//! The batches' actions, regrouped by the entity that they are about.

use subscene_runtime::Entity;

use super::Slots;
use crate::TransformUsageFlags;
use crate::bakers::{Action, Batch, Run, Stage, Target};
use crate::diagnostic::Log;
use crate::transform_usage::Node;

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
    /// By batch: the slot of its first additional entity, and those of its templates.
    bases: Vec<(usize, Vec<Option<usize>>)>,
}

impl<'b, 's> Requests<'b, 's> {
    pub fn gather(stage: Stage<'_, 's>, batches: &'b [Batch<'s>], log: &mut Log<'s>) -> Self {
        let (tree, mut bases) = (stage.tree, Vec::new());
        let mut slots = Slots { objects: tree.objects.len(), additional: Vec::new() };
        for batch in batches {
            let templates = batch.templates.iter().map(|path| tree.templates.get(path).map(|root| root.index()));
            bases.push((slots.len(), templates.collect()));
            for (run, actions) in batch.runs().filter(|_| batch.additional > 0) {
                for _ in actions.iter().filter(|action| matches!(action, Action::Create(_))) {
                    let earlier = slots
                        .additional
                        .last()
                        .filter(|(owner, _)| *owner == run.object)
                        .map_or(0, |(_, number)| *number);
                    slots.additional.push((run.object, earlier + 1));
                }
            }
        }
        let node = |slot: usize| {
            let (owner, is_own) = (slots.owner(slot), slot < slots.objects);
            let object = tree.object(owner);
            let parent = if is_own { object.parent } else { Some(owner) }.map(|parent| parent.0);
            let is_template_root = object.in_template && parent.is_none();
            let request = match object.usage.filter(|_| is_own) {
                usage if is_template_root => Some(usage.unwrap_or_default() | TransformUsageFlags::DYNAMIC),
                usage => usage,
            };
            Node {
                parent,
                request,
                is_fixed: object.is_static && !object.in_template,
                is_needed: is_own && object.is_linked,
            }
        };
        let (nodes, transform_read) = ((0..slots.len()).map(node).collect(), vec![false; slots.len()]);
        let mut requests = Self { batches, slots, nodes, transform_read, additions: Vec::new(), bases };
        for (index, batch) in batches.iter().enumerate() {
            for (run, actions) in batch.runs() {
                if actions.iter().try_for_each(|action| requests.note(index, run, action)).is_none() {
                    let (who, at) = stage.author(run);
                    log.push(
                        at.error(format!("{who} uses an entity that it was not given"))
                            .hint("an entity is good only until its baker returns"),
                    );
                }
            }
        }
        requests.additions.sort_by_key(|addition| addition.slot);
        requests
    }

    fn note(&mut self, batch: usize, run: &'b Run, action: &'b Action) -> Option<()> {
        match *action {
            // A template that could not be expanded has been reported.
            Action::Request { target: Target::Template(index), .. }
            | Action::Add { target: Target::Template(index), .. }
            | Action::AddManaged { target: Target::Template(index), .. }
            | Action::Refer(Target::Template(index))
                if self.bases[batch].1.get(index as usize) == Some(&None) => {}
            Action::Request { target, flags } => {
                let slot = self.slot(batch, target)?;
                self.nodes[slot].request = Some(self.nodes[slot].flags() | flags);
            }
            Action::Add { target, .. } | Action::AddManaged { target, .. } => {
                let slot = self.slot(batch, target)?;
                self.nodes[slot].is_needed = true;
                self.additions.push(Addition { slot: slot as u32, batch: batch as u32, run, action });
            }
            Action::Refer(target) => {
                let slot = self.slot(batch, target)?;
                self.nodes[slot].is_needed = true;
            }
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
