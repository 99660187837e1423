//! [`Twins`]: which of a copy's entities is which of its template's.

use foldhash::{HashMap, HashSet};
use subscene_schema::{Buffer, Component, Entity};

use super::translate::Part;
use crate::components::{CopiedFrom, InstanceOf, LinkedEntityGroup, Prefab, TemplateReference};
use crate::storage::{Storage, append_bytes, from_bytes};
use crate::world::World;

/// From each of a template's entities to one copy's, which is null if the game has destroyed it.
pub struct Twins(pub HashMap<Entity, Entity>);

impl Twins {
    pub fn of(root: Entity, original_root: Entity, originals: impl Iterator<Item = Entity>, world: &World) -> Self {
        let mut twins: HashMap<_, _> = originals.map(|original| (original, Entity::NULL)).collect();
        twins.insert(original_root, root);
        // The game may have added another copy to the group, whose members are not this one's.
        let members = world.group_of(root).unwrap_or_default();
        let other_roots = members.iter().filter(|member| **member != root && world.has::<InstanceOf>(**member));
        let others: HashSet<_> = other_roots.flat_map(|other| world.group_of(*other).unwrap_or_default()).collect();
        for member in members.into_iter().filter(|member| !others.contains(member)) {
            let twin = world.get::<CopiedFrom>(member).ok().and_then(|from| twins.get_mut(&from.original));
            if let Some(twin) = twin.filter(|twin| twin.is_null()) {
                *twin = member;
            }
        }
        Self(twins)
    }

    /// `kept` are the fields that name the template itself, and go on doing so in a copy.
    pub fn redirected(&self, part: &Part, kept: &[TemplateReference]) -> Part {
        let mut part = part.clone();
        if !part.layout.has_entities() {
            return part;
        }
        let kept = TemplateReference::positions(kept, &part.layout, &part.bytes, &[]);
        let mut position = 0;
        for value in part.bytes.chunks_exact_mut(part.layout.size()) {
            part.layout.map_entities(value, |entity| {
                position += 1;
                self.0.get(&entity).copied().filter(|_| !kept.contains(&(position - 1))).unwrap_or(entity)
            });
        }
        if part.is::<LinkedEntityGroup>() {
            let present = part.members().filter(|member| !member.is_null());
            part.bytes = present.flat_map(|member| member.to_bits().to_le_bytes()).collect();
        }
        part
    }

    /// The values of a fresh copy of one of the template's entities.
    pub fn copy_of(&self, original: Entity, parts: &[Part], is_root: bool, storage: &Storage) -> Vec<Part> {
        let references = parts.iter().find(|part| part.is::<Buffer<TemplateReference>>());
        let kept: Buffer<TemplateReference> =
            references.and_then(|part| from_bytes(&part.bytes).ok()).unwrap_or_default();
        let copied = parts.iter().filter(|part| !is_only_for_templates(part));
        let mut parts: Vec<_> = copied.map(|part| self.redirected(part, &kept)).collect();
        parts.extend(match is_root {
            true => part_of(&InstanceOf { template: original }, storage),
            false => part_of(&CopiedFrom { original }, storage),
        });
        parts
    }
}

pub fn is_only_for_templates(part: &Part) -> bool {
    part.is::<Prefab>() || part.is::<Buffer<TemplateReference>>()
}

/// For one of the components that every world has.
pub fn part_of<T: Component>(value: &T, storage: &Storage) -> Option<Part> {
    let registry = storage.registry();
    let layout = registry.info(registry.named(T::SPEC.name)?).layout()?.clone();
    let mut bytes = Vec::new();
    append_bytes(value, &mut bytes);
    Some(Part { layout, bytes, enabled: true })
}
