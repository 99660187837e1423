//! Making an edit to a template reach the copies that the game has made of it.
//!
//! The plan simply gains, for each copy, what it has for the template's own entities, with the references among those redirected. So
//! copies are checked and patched by the same code as everything else.

use foldhash::{HashMap, HashSet};
use subscene_schema::{Buffer, Component, Entity};

use super::diff::Difference;
use super::plan::Plan;
use crate::components::{
    Disabled, InstanceOf, LinkedEntityGroup, LocalToWorld, LocalTransform, Parent, Prefab, TemplateReference,
};
use crate::query::Include;
use crate::scene::translate::Part;
use crate::scene::twins::{Twins, is_only_for_templates, part_of};
use crate::storage::{append_bytes, from_bytes};
use crate::world::World;

/// What a plan does to templates' entities.
struct TemplateEdits<'p> {
    changed: HashMap<Entity, &'p [Difference]>,
    added: HashMap<Entity, &'p [Part]>,
    removed: HashSet<Entity>,
}

/// The entities of one edited template.
struct Template {
    root: Entity,
    before: Vec<Entity>,
    added: Vec<Entity>,
}

/// What is to be added to the plan.
#[derive(Default)]
struct CopyEdits {
    changed: Vec<(Entity, Vec<Difference>)>,
    added: Vec<(Entity, Vec<Part>)>,
    removed: Vec<Entity>,
}

/// The handles that it sets aside for new members are added to `reserved`.
pub fn extend_to_copies(plan: &mut Plan, world: &mut World, reserved: &mut Vec<Entity>) {
    let edits = TemplateEdits::of(plan, world);
    if edits.changed.is_empty() {
        return;
    }
    let Ok(roots) = world.read_filtered::<(Entity, &InstanceOf), Include<Disabled>>() else { return };
    let roots: Vec<_> = roots.into_iter().map(|(root, of)| (root, of.template)).collect();
    let mut templates = HashMap::default();
    let mut found = CopyEdits::default();
    for (root, original) in roots {
        let Some(template) = templates.entry(original).or_insert_with(|| edits.template(original, world)) else {
            continue;
        };
        let mut twins = Twins::of(root, original, template.before.iter().copied(), world);
        for &member in &template.added {
            let twin = world.reserve_entity();
            twins.0.insert(member, twin);
            reserved.push(twin);
        }
        edits.follow(root, template, &twins, world, &mut found);
    }
    plan.changed.extend(found.changed);
    plan.added.extend(found.added);
    plan.removed.extend(found.removed);
}

impl<'p> TemplateEdits<'p> {
    fn of(plan: &'p Plan, world: &World) -> Self {
        let changed = plan.changed.iter().filter(|(entity, _)| world.has::<Prefab>(*entity));
        let added = plan.added.iter().filter(|(_, parts)| parts.iter().any(Part::is::<Prefab>));
        Self {
            changed: changed.map(|(entity, differences)| (*entity, &differences[..])).collect(),
            added: added.map(|(entity, parts)| (*entity, &parts[..])).collect(),
            removed: plan.removed.iter().copied().filter(|entity| world.has::<Prefab>(*entity)).collect(),
        }
    }

    /// The value that the edit gives to a component of an entity, if it gives one.
    fn new_value<T: Component>(&self, entity: Entity) -> Option<&'p Part> {
        if let Some(parts) = self.added.get(&entity) {
            return parts.iter().find(|part| part.is::<T>());
        }
        self.changed.get(&entity)?.iter().find_map(|difference| match difference {
            Difference::Added(part) | Difference::Changed(_, part) if part.is::<T>() => Some(part),
            _ => None,
        })
    }

    /// `None` if the edit leaves it alone. The copies of a template that is taken out of the scene stay too.
    fn template(&self, root: Entity, world: &World) -> Option<Template> {
        let before = world.group_of(root).ok().filter(|_| !self.removed.contains(&root))?;
        // A member that comes or goes changes the group that lists it.
        before.iter().find(|member| self.changed.contains_key(member))?;
        let mut added = Vec::new();
        let mut seen = HashSet::default();
        let mut pending = before.clone();
        while let Some(owner) = pending.pop() {
            for member in self.new_value::<LinkedEntityGroup>(owner).into_iter().flat_map(Part::members) {
                if self.added.contains_key(&member) && seen.insert(member) {
                    added.push(member);
                    pending.push(member);
                }
            }
        }
        Some(Template { root, before, added })
    }

    /// Adds what the edit means for the copy with this root.
    fn follow(&self, root: Entity, template: &Template, twins: &Twins, world: &World, found: &mut CopyEdits) {
        for &original in &template.before {
            let twin = twins.0[&original];
            if twin.is_null() {
                continue;
            }
            if self.removed.contains(&original) {
                found.removed.push(twin);
            } else if let Some(differences) = self.changed.get(&original) {
                let kept_before = world.get::<Buffer<TemplateReference>>(original).cloned().unwrap_or_default();
                let kept_after = self.template_references(original).unwrap_or_else(|| kept_before.clone());
                let for_twin = |difference| twins.difference(difference, [&kept_before, &kept_after], twin == root);
                let mut differences: Vec<_> = differences.iter().filter_map(for_twin).collect();
                if twin != root
                    && let Some(shift) = self.shift([template.root, original], [root, twin], world)
                {
                    differences.retain(|each| {
                        ![LocalTransform::SPEC.name, LocalToWorld::SPEC.name].contains(&each.layout().name())
                    });
                    differences.push(shift);
                }
                found.changed.push((twin, differences));
            }
        }
        for &original in &template.added {
            let mut parts = twins.copy_of(original, self.added[&original], false, &world.storage);
            if world.has::<Disabled>(root) && !parts.iter().any(Part::is::<Disabled>) {
                parts.extend(part_of(&Disabled, &world.storage));
            }
            found.added.push((twins.0[&original], parts));
        }
    }

    /// A template's entity's transform before the edit, and after it.
    fn transforms(&self, entity: Entity, world: &World) -> Option<[LocalTransform; 2]> {
        let before = *world.get::<LocalTransform>(entity).ok()?;
        let after = self.new_value::<LocalTransform>(entity).and_then(|part| from_bytes(&part.bytes).ok());
        Some([before, after.unwrap_or(before)])
    }

    /// What moves a copy's member as far as the edit has moved the template's, as seen from their roots.
    ///
    /// It is for a member with no parent. The template's transform is then in world space, and means nothing where the copy is.
    /// `None` for any other member, and for one that still stands where the template's does.
    fn shift(
        &self,
        [original_root, original]: [Entity; 2],
        [root, twin]: [Entity; 2],
        world: &World,
    ) -> Option<Difference> {
        self.new_value::<LocalTransform>(original)?;
        if world.has::<Parent>(original) || self.new_value::<Parent>(original).is_some() {
            return None;
        }
        let [was, now] = self.transforms(original, world)?;
        let current = *world.get::<LocalTransform>(twin).ok().filter(|current| **current != was)?;
        let [root_was, root_now] = self.transforms(original_root, world).unwrap_or([LocalTransform::IDENTITY; 2]);
        let copy_root = world.get::<LocalTransform>(root).copied().unwrap_or(root_was);

        let offset_was = root_was.rotation.inverse() * (was.position - root_was.position);
        let offset_now = root_now.rotation.inverse() * (now.position - root_now.position);
        let turn_was = root_was.rotation.inverse() * was.rotation;
        let turn_now = root_now.rotation.inverse() * now.rotation;
        let growth = if root_was.scale == 0.0 { 1.0 } else { copy_root.scale / root_was.scale };
        let shifted = LocalTransform {
            position: current.position + copy_root.rotation * (offset_now - offset_was) * growth,
            rotation: (current.rotation * turn_was.inverse() * turn_now).normalize(),
            scale: if now.scale == was.scale { current.scale } else { now.scale * growth },
        };
        Some(Difference::Changed(part_of(&current, &world.storage)?, part_of(&shifted, &world.storage)?))
    }

    /// Those that the edit gives an entity.
    fn template_references(&self, entity: Entity) -> Option<Buffer<TemplateReference>> {
        let is_removal =
            |each: &Difference| matches!(each, Difference::Removed(part) if part.is::<Buffer<TemplateReference>>());
        if self.changed.get(&entity).is_some_and(|differences| differences.iter().any(is_removal)) {
            return Some(Buffer::new());
        }
        from_bytes(&self.new_value::<Buffer<TemplateReference>>(entity)?.bytes).ok()
    }
}

impl Twins {
    /// `None` if it does not concern a copy. `kept` is for the old bake, and then for the new.
    fn difference(
        &self,
        difference: &Difference,
        kept: [&[TemplateReference]; 2],
        is_root: bool,
    ) -> Option<Difference> {
        match difference {
            Difference::Added(part) | Difference::Removed(part) | Difference::Changed(_, part)
                if is_only_for_templates(part) || (is_root && part.is::<LocalToWorld>()) =>
            {
                None
            }
            Difference::Changed(was, now) if is_root && now.is::<LocalTransform>() => {
                let scale = from_bytes::<LocalTransform>(&now.bytes).ok()?.scale;
                let mut rescaled = Part { bytes: Vec::new(), ..now.clone() };
                append_bytes(&LocalTransform { scale, ..from_bytes(&was.bytes).ok()? }, &mut rescaled.bytes);
                Some(Difference::Changed(was.clone(), rescaled))
            }
            Difference::Added(now) => Some(Difference::Added(self.redirected(now, kept[1]))),
            Difference::Removed(was) => Some(Difference::Removed(self.redirected(was, kept[0]))),
            Difference::Changed(was, now) => {
                Some(Difference::Changed(self.redirected(was, kept[0]), self.redirected(now, kept[1])))
            }
        }
    }
}
