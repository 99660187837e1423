//! Objects that a baker has [packed](crate::Baker::pack) into an ancestor, and entities that hang on one.

use glam::DAffine3;
use subscene_runtime::transform::LocalTransform;

use super::Requests;
use crate::expand::Tree;
use crate::transform_usage::{Outcome, Pose, TransformUsageFlags, Transforms};
use crate::values::ObjectRef;

/// What a slot hangs on, in place of its parent or its owner.
#[derive(Clone, Copy)]
pub struct Carrier {
    pub object: ObjectRef,
    /// What the slot is given if it is kept.
    pub flags: TransformUsageFlags,
}

impl Requests<'_, '_> {
    /// Takes back what importers asked for the packed objects. Call it before bakers' requests are added to that.
    pub(super) fn withdraw_imported_usage(&mut self, tree: &Tree<'_>, object: ObjectRef) {
        let document = tree.field(object, &["usage"]).map(|usage| usage.syntax.document);
        if document.is_some_and(|from| from.is_from_plugin() && !from.is_generated()) {
            self.nodes[object.index()].request = None;
        }
    }

    /// Call it once all requests are known.
    pub(super) fn hang_on_carriers(&mut self) {
        for (&slot, carrier) in &self.carriers {
            let node = &mut self.nodes[slot];
            node.parent = Some(carrier.object.0);
            // Whoever wants a joint wants to know where it is.
            if node.is_needed || node.request.is_some() {
                node.request = Some(node.flags() | TransformUsageFlags::RENDERABLE);
            }
        }
    }

    /// The transform components of a slot that has a carrier.
    pub(super) fn carried_transforms(
        &self,
        tree: &Tree<'_>,
        slot: usize,
        carrier: Carrier,
        outcome: Outcome,
    ) -> Transforms {
        let flags = self.nodes[slot].flags() | carrier.flags;
        if slot >= self.slots.objects {
            return Transforms::of(&tree.object(carrier.object).world, &Pose::IDENTITY, true, true, outcome, flags);
        }
        let own = ObjectRef(slot as u32);
        let object = tree.object(own);
        if outcome != Outcome::Attached {
            return Transforms::of(&object.world, &object.pose, true, false, outcome, flags);
        }
        // Not by way of the carrier's inverse, as it may be scaled to nothing.
        let mut relative = DAffine3::IDENTITY;
        for between in tree.lineage(own).take_while(|above| *above != carrier.object) {
            relative = tree.object(between).pose.matrix() * relative;
        }
        Transforms::attached(&object.world, LocalTransform::decompose(relative.into()), flags)
    }
}
