//! Repeating what a baker did in the last bake of a scene, instead of running it.
//!
//! That is right when the text of its top-level object is the same, as is that of every other that it looked at, and no
//! other file has changed. The caller sees to the last.

use subscene_runtime::Entity;

use super::{Action, BATCH_OBJECTS, Batch, Target};
use crate::expand::{Tree, Unit};
use crate::log::Log;
use crate::syntax::Reused;
use crate::values::{Layer, ObjectRef};

fn unit_of(units: &[Unit], object: ObjectRef) -> Option<usize> {
    Some(units.partition_point(|unit| unit.objects.end <= object.0)).filter(|unit| *unit < units.len())
}

/// What a scene's bakers did.
pub struct Recording {
    units: Vec<Unit>,
    batches: Vec<Batch<'static>>,
}

impl Recording {
    pub fn new(units: Vec<Unit>, batches: Vec<Batch<'_>>) -> Self {
        Self { units, batches: batches.into_iter().map(Batch::into_owned).collect() }
    }
}

/// A recording, lined up with the scene as it is now.
pub struct Replay<'r> {
    recording: &'r Recording,
    units: Vec<Unit>,
    reused: &'r Reused,
    /// By old unit: the new one with the same text and path. Empty if their order has changed, which a baker can see.
    successors: Vec<Option<usize>>,
}

impl<'r> Replay<'r> {
    pub fn new(recording: &'r Recording, reused: &'r Reused, tree: &Tree<'_>) -> Option<Self> {
        let units = tree.units.clone();
        let mut successors = vec![None; recording.units.len()];
        if units.len() != reused.len() {
            return None;
        }
        for (new, old) in reused.iter().enumerate().filter_map(|(new, old)| Some((new, (*old)?))) {
            let was = recording.units.get(old)?;
            let is = &units[new];
            if was.objects.len() != is.objects.len() {
                return None;
            }
            successors[old] = successors[old].or((was.ordinal == is.ordinal).then_some(new));
        }
        if !successors.iter().flatten().is_sorted() {
            successors.clear();
        }
        Some(Self { recording, units, reused, successors })
    }

    /// Appends the actions of the object's `ordinal`th run, if they still hold.  `layers` are its component's.
    pub fn repeat<'s>(
        &self,
        object: ObjectRef,
        ordinal: usize,
        layers: &[Layer<'s>],
        batch: &mut Batch<'s>,
        log: &mut Log<'s>,
    ) -> Option<()> {
        let olds = &self.recording.units;
        let new = unit_of(&self.units, object)?;
        let old = self.reused[new]?;
        let former = olds[old].objects.start + object.0 - self.units[new].objects.start;
        let source = self.recording.batches.get(former as usize / BATCH_OBJECTS)?;
        let actions = source.quiet_run(ObjectRef(former), ordinal)?;
        let moved = |object: ObjectRef| {
            let from = unit_of(olds, object)?;
            let to = if from == old { new } else { (*self.successors.get(from)?)? };
            Some(ObjectRef(object.0 - olds[from].objects.start + self.units[to].objects.start))
        };
        // An unnamed object whose number has shifted has another path, and other objects have its old one.
        let has_same_path = olds[old].ordinal == self.units[new].ordinal;
        let still_holds = |action: &Action| match *action {
            Action::Read { object, .. } => has_same_path && moved(object).is_some(),
            Action::Request { target: Target::Object(object), .. } => moved(object).is_some(),
            _ => true,
        };
        actions.iter().all(still_holds).then(|| copy(source, actions, &moved, layers, batch, log))
    }
}

fn copy<'s>(
    source: &Batch<'_>,
    actions: &[Action],
    moved: &dyn Fn(ObjectRef) -> Option<ObjectRef>,
    layers: &[Layer<'s>],
    batch: &mut Batch<'s>,
    log: &mut Log<'s>,
) {
    // Each entity that the run was given, and what stands for it now. Any other is a stray, and stays one.
    let mut given = smallvec::SmallVec::<[(Entity, Entity); 4]>::new();
    for action in actions {
        let now = |then: Entity| given.iter().rfind(|(old, _)| *old == then).map_or(then, |(_, new)| *new);
        let target_now = |target: &Target| Target::of(now(target.entity())).unwrap_or(*target);
        let repeated = match action {
            Action::Template(index) => {
                given.push((
                    Target::Template(*index).entity(),
                    batch.template_named_in(layers, &source.templates[*index as usize]),
                ));
                continue;
            }
            Action::Blob(id) => {
                log.ok(batch.keep_blob(&source.blobs[id]).map_err(|cause| layers[0].error(cause)));
                continue;
            }
            Action::Create(index) => {
                given.push((Target::Additional(*index).entity(), Target::Additional(batch.additional).entity()));
                Action::Create(batch.additional)
            }
            Action::Request { target: Target::Object(object), flags } => {
                let target = Target::Object(moved(*object).unwrap_or(*object));
                given.push((Target::Object(*object).entity(), target.entity()));
                Action::Request { target, flags: *flags }
            }
            Action::Request { target, flags } => Action::Request { target: target_now(target), flags: *flags },
            Action::Add { target, ty, bytes, enabled } => {
                let ty = &source.types[*ty as usize];
                let start = batch.bytes.len();
                batch.bytes.extend_from_slice(&source.bytes[bytes.clone()]);
                if let Some(layout) = ty.layout().filter(|layout| !layout.entity_offsets().is_empty()) {
                    for value in batch.bytes[start..].chunks_exact_mut(layout.size()) {
                        layout.map_entities(value, now);
                    }
                }
                Action::Add {
                    target: target_now(target),
                    ty: batch.same_type(ty),
                    bytes: start..batch.bytes.len(),
                    enabled: *enabled,
                }
            }
            Action::AddManaged { target, ty, add, entities } => Action::AddManaged {
                target: target_now(target),
                ty: batch.same_type(&source.types[*ty as usize]),
                add: add.clone(),
                entities: entities.iter().map(|(held, meant)| (*held, now(*meant))).collect(),
            },
            Action::Read { object, transform } => {
                Action::Read { object: moved(*object).unwrap_or(*object), transform: *transform }
            }
            Action::Refer(target) => Action::Refer(target_now(target)),
            Action::Cover(target, aabb) => Action::Cover(target_now(target), *aabb),
            Action::KeepOutOfGrid => Action::KeepOutOfGrid,
            Action::File(path, input) => {
                log.inputs.record(path, *input);
                action.clone()
            }
        };
        batch.push(repeated);
    }
}
