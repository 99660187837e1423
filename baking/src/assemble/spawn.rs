//! Giving each kept slot its entity: the bakers' components, and those that its object's fields call for.

use std::ops::Range;

use subscene_runtime::reflect::{ComponentId, RawComponent, append_bytes, from_bytes};
use subscene_runtime::transform::{LocalToWorld, LocalTransform, Parent, PostTransformMatrix};
use subscene_runtime::{
    Buffer, Component, Disabled, Entity, Error, LinkedEntity, LinkedEntityGroup, Prefab, Static, StaysInactive,
    TemplateReference, World,
};

use super::requests::Addition;
use super::{Requests, Section, groups};
use crate::bakers::{Action, BakedType, Batch, Stage, Target};
use crate::diagnostic::did_you_mean;
use crate::log::{Log, Problem};
use crate::transform_usage::{Outcome, Transforms};
use crate::values::ObjectRef;

const TRANSFORM_COMPONENTS: [&str; 4] =
    [LocalToWorld::SPEC.name, LocalTransform::SPEC.name, PostTransformMatrix::SPEC.name, Parent::SPEC.name];

struct Spawner<'a, 'b, 's> {
    stage: Stage<'a, 's>,
    requests: &'a Requests<'b, 's>,
    outcomes: &'a [Outcome],
    world: World,
    entities: Vec<Entity>,
    /// By batch, then type; `None` for one that the world refused.
    ids: Vec<Vec<Option<ComponentId>>>,
    /// The entity being built: its components, where in `bytes` each is, and whether it is on.
    parts: Vec<(ComponentId, Range<usize>, bool)>,
    bytes: Vec<u8>,
    /// And those of its fields that name its own template.
    template_references: Vec<TemplateReference>,
    /// By object; see [`groups::wakes_with`].
    wakes_with: Vec<Option<ObjectRef>>,
}

pub fn spawn<'s>(
    stage: Stage<'_, 's>,
    requests: &Requests<'_, 's>,
    outcomes: &[Outcome],
    log: &mut Log<'s>,
) -> (World, Vec<Entity>) {
    let mut world = World::new();
    let entities = outcomes
        .iter()
        .map(|outcome| if *outcome == Outcome::Dropped { Entity::NULL } else { world.reserve_entity() })
        .collect();
    let mut spawner = Spawner {
        stage,
        requests,
        outcomes,
        world,
        entities,
        ids: Vec::new(),
        parts: Vec::new(),
        bytes: Vec::new(),
        template_references: Vec::new(),
        wakes_with: groups::wakes_with(stage.tree),
    };
    spawner.register(log);
    let mut additions = &requests.additions[..];
    for (slot, outcome) in outcomes.iter().enumerate() {
        let own;
        (own, additions) =
            additions.split_at(additions.iter().take_while(|addition| addition.slot as usize == slot).count());
        if *outcome != Outcome::Dropped {
            log.ok(spawner.entity(slot, own));
        }
    }
    (spawner.world, spawner.entities)
}

impl<'b, 's> Spawner<'_, 'b, 's> {
    /// Tells the world of each batch's types and blobs.
    fn register(&mut self, log: &mut Log<'s>) {
        for batch in self.requests.batches {
            let mut ids = Vec::new();
            for (index, ty) in (0..).zip(&batch.types) {
                let id = match ty {
                    BakedType::Declared(layout) => self.world.register_layout(layout),
                    BakedType::Rust(rust) => (rust.register)(&mut self.world),
                };
                if let Err(error) = &id {
                    let adds_it = |action: &Action| matches!(action, Action::Add { ty, .. } | Action::AddManaged { ty, .. } if *ty == index);
                    self.blame(batch, error, adds_it, log);
                }
                ids.push(id.ok());
            }
            self.ids.push(ids);
            for (id, blob) in &batch.blobs {
                if let Err(error) = self.world.add_blob_data(blob) {
                    self.blame(batch, &error, |action| matches!(action, Action::Blob(used) if used == id), log);
                }
            }
        }
        for blob in &self.stage.tree.blobs {
            if let Err(error) = self.world.add_blob_data(blob) {
                log.push(self.stage.tree.spot(ObjectRef(0)).error(error.to_string()));
            }
        }
    }

    /// Reports an error at the first run that has such an action.
    fn blame(&self, batch: &Batch<'s>, error: &Error, is_cause: impl Fn(&Action) -> bool, log: &mut Log<'s>) {
        if let Some((run, _)) = batch.runs().find(|(_, actions)| actions.iter().any(&is_cause)) {
            log.push(self.stage.author(run).1.error(error.to_string()));
        }
    }

    fn type_of(&self, addition: &Addition<'b>) -> (&'b BakedType, Option<ComponentId>) {
        let (Action::Add { ty, .. } | Action::AddManaged { ty, .. }) = *addition.action else {
            unreachable!("an addition adds")
        };
        (
            &self.requests.batches[addition.batch as usize].types[ty as usize],
            self.ids[addition.batch as usize][ty as usize],
        )
    }

    fn entity(&mut self, slot: usize, additions: &[Addition<'b>]) -> Result<(), Problem<'s>> {
        let tree = self.stage.tree;
        let owner = self.requests.slots.owner(slot);
        self.parts.clear();
        self.bytes.clear();
        self.template_references.clear();
        for (index, addition) in additions.iter().enumerate() {
            self.check_addition(slot, addition, &additions[..index])?;
            self.push_addition(slot, addition)?;
        }
        // A guest's bakers have not run, so it has nothing to switch off.
        if slot == owner.index() && !tree.object(owner).role.is_guest() {
            self.switch_off(slot, additions)?;
        }
        let refused = |error: Error| tree.spot(owner).error(error.to_string());
        self.push_built_in(slot).map_err(refused)?;
        let raw = |(id, bytes, enabled): &(_, Range<usize>, bool)| {
            let mut raw = RawComponent::new(*id, &self.bytes[bytes.clone()]);
            raw.enabled = (!enabled).then_some(false);
            raw
        };
        let components: smallvec::SmallVec<[_; 12]> = self.parts.iter().map(raw).collect();
        self.world.edit_raw(self.entities[slot], &components, &[]).map_err(refused)?;
        for addition in additions {
            if let Action::AddManaged { add, .. } = addition.action {
                let map = |held| {
                    let slot = self.requests.slot_of(addition.batch as usize, held);
                    slot.map_or(Entity::NULL, |slot| self.entities[slot])
                };
                add(&mut self.world, self.entities[slot], &map).map_err(refused)?;
            }
        }
        Ok(())
    }

    fn check_addition(
        &self,
        slot: usize,
        addition: &Addition<'b>,
        earlier: &[Addition<'b>],
    ) -> Result<(), Problem<'s>> {
        let (ty, id) = self.type_of(addition);
        if let Some(first) = earlier.iter().find(|first| id.is_some() && self.type_of(first).1 == id) {
            let (one, there) = self.stage.author(first.run);
            let (other, here) = self.stage.author(addition.run);
            return Err(here
                .error(format!("{one} and {other} both add `{}` to one entity", ty.short_name()))
                .note("the first is caused", there));
        }
        if self.outcomes[slot] != Outcome::Manual
            && matches!(ty, BakedType::Rust(_))
            && TRANSFORM_COMPONENTS.contains(&ty.name())
        {
            let (who, at) = self.stage.author(addition.run);
            let hint =
                "request `TransformUsageFlags::MANUAL_OVERRIDE` on the entity to add transform components yourself";
            return Err(at
                .error(format!("{who} adds `{}`, which the transform usage flags decide", ty.short_name()))
                .help(hint));
        }
        Ok(())
    }

    fn push_addition(&mut self, slot: usize, addition: &Addition<'b>) -> Result<(), Problem<'s>> {
        let batch = addition.batch as usize;
        let start = self.bytes.len();
        let (Action::Add { bytes, enabled, .. }, (ty, Some(id))) = (addition.action, self.type_of(addition)) else {
            return Ok(());
        };
        self.bytes.extend_from_slice(&self.requests.batches[batch].bytes[bytes.clone()]);
        self.parts.push((id, start..self.bytes.len(), *enabled));
        let Some(layout) = ty.layout().filter(|layout| layout.has_entities()) else { return Ok(()) };
        let tree = self.stage.tree;
        let mut is_stray = false;
        let mut position = 0;
        let mut own_template_at = Vec::new();
        for value in self.bytes[start..].chunks_exact_mut(layout.size()) {
            layout.map_entities(value, |placeholder| {
                let named = self.requests.slot_of(batch, placeholder);
                let entity = named.map_or(Entity::NULL, |named| self.entities[named]);
                if let Some(Target::Template(_)) = Target::of(placeholder) {
                    // One that could not be expanded has been reported.
                    let owner = self.requests.slots.owner(slot).index();
                    if named.is_some_and(|root| (root..tree.objects[root].end as usize).contains(&owner)) {
                        own_template_at.push(position);
                    }
                } else {
                    is_stray |= entity.is_null() && !placeholder.is_null();
                }
                position += 1;
                entity
            });
        }
        for position in own_template_at {
            self.template_references.extend(TemplateReference::new(layout, &self.bytes[start..], position));
        }
        if is_stray {
            let (who, at) = self.stage.author(addition.run);
            return Err(at.error(format!("{who} puts an entity that it was not given in `{}`", ty.short_name())));
        }
        Ok(())
    }

    /// Applies the object's `disabled`.
    fn switch_off(&mut self, slot: usize, additions: &[Addition<'b>]) -> Result<(), Problem<'s>> {
        for written in self.stage.tree.layers(&self.stage.tree.objects[slot].disabled) {
            let name = written.word()?;
            let is_named = |ty: &BakedType| {
                let catalog = self.stage.catalog;
                ty.short_name() == name
                    || matches!(ty, BakedType::Rust(rust) if rust.spec.aliases.contains(&name))
                    || catalog.named(name).is_some_and(|entry| catalog.entry(entry).name == ty.name())
            };
            let Some((ty, id)) = additions.iter().map(|addition| self.type_of(addition)).find(|(ty, _)| is_named(ty))
            else {
                let help = did_you_mean(name, additions.iter().map(|addition| self.type_of(addition).0.short_name()));
                return Err(written.error(format!("there is no `{name}` here to disable")).help(help));
            };
            if !ty.layout().is_some_and(|layout| layout.is_enableable()) {
                let hint = "give it `enableable: true` in its declaration, or `#[component(enableable)]` in Rust";
                return Err(written.error(format!("`{name}` is not enableable")).help(hint));
            }
            for part in self.parts.iter_mut().filter(|part| Some(part.0) == id) {
                part.2 = false;
            }
        }
        Ok(())
    }

    /// Adds a component of Subscene's own, unless a baker has.
    #[inline]
    fn push<T: Component>(&mut self, value: Option<T>) -> Result<(), Error> {
        let Some(value) = value else { return Ok(()) };
        let id = self.world.component_id::<T>()?;
        let start = self.bytes.len();
        if self.parts.iter().all(|(added, ..)| *added != id) {
            append_bytes(&value, &mut self.bytes);
            self.parts.push((id, start..self.bytes.len(), true));
        }
        Ok(())
    }

    fn push_built_in(&mut self, slot: usize) -> Result<(), Error> {
        let owner = self.requests.slots.owner(slot);
        let node = self.requests.nodes[slot];
        let object = self.stage.tree.object(owner);
        let is_additional = slot != owner.index();
        let outcome = self.outcomes[slot];
        let has_parent = object.parent.is_some();
        let Transforms { world, local, post } = match self.requests.carriers.get(&slot) {
            Some(carrier) => self.requests.carried_transforms(self.stage.tree, slot, *carrier, outcome),
            None => Transforms::of(&object.world, &object.pose, has_parent, is_additional, outcome, node.flags()),
        };
        self.push(world)?;
        self.push(local)?;
        self.push(post)?;
        self.push(
            node.parent
                .filter(|_| outcome == Outcome::Attached)
                .map(|parent| Parent { entity: self.entities[parent as usize] }),
        )?;
        self.push(object.is_static.then_some(Static))?;
        self.push(object.is_inactive.then_some(Disabled))?;
        self.push(object.in_template.then_some(Prefab))?;
        self.push(Some(Section { number: object.section }))?;
        if let Some(&Some(awaited)) = self.wakes_with.get(owner.index()) {
            let until = Some(self.entities[awaited.index()]).filter(|entity| !entity.is_null());
            self.push(Some(StaysInactive { until: until.unwrap_or(self.entities[slot]) }))?;
        }
        if !self.template_references.is_empty() {
            self.push(Some(Buffer::from_iter(self.template_references.iter().copied())))?;
        }
        if let Some(paths) = self.stage.tree.former_paths.get(&owner).filter(|_| !is_additional) {
            self.push(Some(Buffer::from_iter(paths.iter().copied())))?;
        }
        let has_group =
            !is_additional && (object.is_linked || !self.requests.slots.additional_of(slot..slot + 1).is_empty());
        if has_group { self.push_group(owner) } else { Ok(()) }
    }

    /// Adds the object's linked group. If a baker has given it one, whatever else that lists is kept.
    fn push_group(&mut self, object: ObjectRef) -> Result<(), Error> {
        let slots = groups::members(self.stage.tree, &self.requests.slots, object);
        let mut members: Vec<_> =
            slots.into_iter().map(|slot| self.entities[slot]).filter(|entity| !entity.is_null()).collect();
        let id = self.world.component_id::<LinkedEntityGroup>()?;
        if let Some((_, bytes, _)) = self.parts.extract_if(.., |part| part.0 == id).next() {
            let given: LinkedEntityGroup = from_bytes(&self.bytes[bytes])?;
            let listed: foldhash::HashSet<Entity> = members.iter().copied().collect();
            members.extend(given.iter().map(|member| member.entity).filter(|entity| !listed.contains(entity)));
        }
        self.push(Some(LinkedEntityGroup::from_iter(members.into_iter().map(|entity| LinkedEntity { entity }))))
    }
}
