//! Giving each kept slot its entity: the bakers' components, and those that its object's fields call for.

use std::ops::Range;

use subscene_runtime::reflect::{ComponentId, RawComponent, append_bytes};
use subscene_runtime::transform::{LocalToWorld, LocalTransform, Parent, PostTransformMatrix};
use subscene_runtime::{Component, Disabled, Entity, Error, LinkedEntity, LinkedEntityGroup, Prefab, Static, World};

use super::requests::Addition;
use super::{Requests, Section};
use crate::bakers::{Action, BakedType, Stage, Target};
use crate::diagnostic::{Log, Problem, did_you_mean};
use crate::transform_usage::{Outcome, Transforms};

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
    let mut spawner =
        Spawner { stage, requests, outcomes, world, entities, ids: Vec::new(), parts: Vec::new(), bytes: Vec::new() };
    spawner.register(log);
    let mut additions = &requests.additions[..];
    for slot in (0..outcomes.len()).filter(|slot| outcomes[*slot] != Outcome::Dropped) {
        let own;
        (own, additions) =
            additions.split_at(additions.iter().take_while(|addition| addition.slot as usize == slot).count());
        log.ok(spawner.entity(slot, own));
    }
    (spawner.world, spawner.entities)
}

impl<'b, 's> Spawner<'_, 'b, 's> {
    /// Tells the world of each batch's types and blobs.
    fn register(&mut self, log: &mut Log<'s>) {
        for batch in self.requests.batches {
            let mut ok = |result: Result<_, Error>, is_user: &dyn Fn(&Action) -> bool| {
                let user = || {
                    batch
                        .runs()
                        .find(|(_, actions)| actions.iter().any(is_user))
                        .map(|(run, _)| self.stage.author(run).1)
                };
                result.map_err(|error| user().map_or_else(|| (), |at| log.push(at.error(error.to_string())))).ok()
            };
            let register = |(index, ty): (usize, &BakedType)| {
                let registered = match ty {
                    BakedType::Declared(layout) => self.world.register_layout(layout),
                    BakedType::Rust(rust) => (rust.register)(&mut self.world),
                };
                ok(
                    registered.map(Some),
                    &|action| matches!(action, Action::Add { ty, .. } | Action::AddManaged { ty, .. } if *ty as usize == index),
                )?
            };
            self.ids.push(batch.types.iter().enumerate().map(register).collect());
            for (id, blob) in &batch.blobs {
                ok(
                    self.world.add_blob_data(blob).map(|()| None),
                    &|action| matches!(action, Action::Blob(used) if used == id),
                );
            }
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
        let (tree, owner) = (self.stage.tree, self.requests.slots.owner(slot));
        self.parts.clear();
        self.bytes.clear();
        for (index, addition) in additions.iter().enumerate() {
            self.check_addition(slot, addition, &additions[..index])?;
            self.push_addition(addition)?;
        }
        if slot == owner.index() {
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
            if let Action::AddManaged { add, entities, .. } = addition.action {
                let meant: foldhash::HashMap<_, _> = entities.iter().copied().collect();
                let map = |held| {
                    let placeholder = meant.get(&held).copied().unwrap_or_default();
                    self.requests
                        .slot_of(addition.batch as usize, placeholder)
                        .map_or(Entity::NULL, |slot| self.entities[slot])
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
            let ((one, there), (other, here)) = (self.stage.author(first.run), self.stage.author(addition.run));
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
                .hint(hint));
        }
        Ok(())
    }

    fn push_addition(&mut self, addition: &Addition<'b>) -> Result<(), Problem<'s>> {
        let (batch, start) = (addition.batch as usize, self.bytes.len());
        let (Action::Add { bytes, enabled, .. }, (ty, Some(id))) = (addition.action, self.type_of(addition)) else {
            return Ok(());
        };
        self.bytes.extend_from_slice(&self.requests.batches[batch].bytes[bytes.clone()]);
        self.parts.push((id, start..self.bytes.len(), *enabled));
        let Some(layout) = ty.layout().filter(|layout| !layout.entity_offsets().is_empty()) else { return Ok(()) };
        let mut is_stray = false;
        for value in self.bytes[start..].chunks_exact_mut(layout.size()) {
            layout.map_entities(value, |placeholder| {
                let entity = self.requests.slot_of(batch, placeholder).map_or(Entity::NULL, |slot| self.entities[slot]);
                // A template that could not be expanded has been reported.
                is_stray |= entity.is_null()
                    && !placeholder.is_null()
                    && !matches!(Target::of(placeholder), Some(Target::Template(_)));
                entity
            });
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
                ty.short_name() == name || matches!(ty, BakedType::Rust(rust) if rust.spec.aliases.contains(&name))
            };
            let Some((ty, id)) = additions.iter().map(|addition| self.type_of(addition)).find(|(ty, _)| is_named(ty))
            else {
                let help = did_you_mean(name, additions.iter().map(|addition| self.type_of(addition).0.short_name()));
                return Err(written.error(format!("there is no `{name}` here to disable")).help(help));
            };
            if !ty.layout().is_some_and(|layout| layout.is_enableable()) {
                let hint = "give it `enableable: true` in its declaration, or `#[component(enableable)]` in Rust";
                return Err(written.error(format!("`{name}` is not enableable")).hint(hint));
            }
            self.parts.iter_mut().filter(|part| Some(part.0) == id).for_each(|part| part.2 = false);
        }
        Ok(())
    }

    /// Adds a component of Subscene's own, unless a baker has.
    #[inline]
    fn push<T: Component>(&mut self, value: Option<T>) -> Result<(), Error> {
        let Some(value) = value else { return Ok(()) };
        let (id, start) = (self.world.component_id::<T>()?, self.bytes.len());
        if self.parts.iter().all(|(added, ..)| *added != id) {
            append_bytes(&value, &mut self.bytes);
            self.parts.push((id, start..self.bytes.len(), true));
        }
        Ok(())
    }

    fn push_built_in(&mut self, slot: usize) -> Result<(), Error> {
        let (owner, node) = (self.requests.slots.owner(slot), self.requests.nodes[slot]);
        let (object, is_additional, outcome) =
            (self.stage.tree.object(owner), slot != owner.index(), self.outcomes[slot]);
        let Transforms { world, local, post } = Transforms::of(object, is_additional, outcome, node.flags());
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
        self.push((object.is_linked && !is_additional).then(|| self.linked_group(slot..object.end as usize)))
    }

    /// The kept entities of a range of objects, then their additional ones.
    fn linked_group(&self, objects: Range<usize>) -> LinkedEntityGroup {
        let slots = &self.requests.slots;
        let bound =
            |object: usize| slots.objects + slots.additional.partition_point(|(owner, _)| owner.index() < object);
        let members =
            self.entities[objects.clone()].iter().chain(&self.entities[bound(objects.start)..bound(objects.end)]);
        members.filter(|entity| !entity.is_null()).map(|&entity| LinkedEntity { entity }).collect()
    }
}
