//! Making what a designer adds to a linked group share what the game has done to that group.
//!
//! A bake knows nothing of the game. Without this, a new part of a destroyed car would appear by itself, and a new part of a car
//! that is switched off would be on.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};
use subscene_schema::{Component, Entity};

use super::diff::Difference;
use super::plan::Plan;
use crate::components::{Disabled, LinkedEntityGroup, StaysInactive};
use crate::error::Error;
use crate::image::ImageRow;
use crate::scene::LoadError;
use crate::scene::translate::Translator;
use crate::world::World;

/// A group of the new bake that the edit matters to.
pub struct TouchedGroup {
    owner: Entity,
    is_baked_inactive: bool,
    /// How many members it lists. A group within another lists fewer.
    size: usize,
    /// The members that are new to it, or that the designer has switched off or on.
    touched: Vec<Entity>,
}

/// Each entity that a plan takes out of a group, and that group's owner.
fn leavers(plan: &Plan) -> HashMap<Entity, Entity> {
    let mut leavers = HashMap::default();
    for (owner, differences) in &plan.changed {
        for difference in differences {
            let (before, staying): (_, HashSet<Entity>) = match difference {
                Difference::Removed(before) if before.is::<LinkedEntityGroup>() => {
                    (before, [*owner].into_iter().collect())
                }
                Difference::Changed(before, after) if after.is::<LinkedEntityGroup>() => {
                    (before, after.members().collect())
                }
                _ => continue,
            };
            leavers.extend(before.members().filter(|member| !staying.contains(member)).map(|member| (member, *owner)));
        }
    }
    leavers
}

/// Each entity that a plan takes out of a group and that is baked active, with that group's owner.
pub fn freed_members(plan: &Plan, sections: &[Option<Translator>]) -> Vec<(Entity, Entity)> {
    let leavers = leavers(plan);
    let mut freed = Vec::new();
    for (position, section) in sections.iter().enumerate().filter(|_| !leavers.is_empty()) {
        let Some(section) = section else { continue };
        for (index, archetype) in section.contents.image.archetypes().iter().enumerate() {
            if archetype.layouts.iter().all(|layout| layout.name() != Disabled::SPEC.name) {
                let baked_active = section
                    .contents
                    .image
                    .rows(index)
                    .filter_map(|row| plan.setting.handles.0[position].1.get(row.index()));
                freed.extend(baked_active.filter_map(|entity| Some((entity, *leavers.get(&entity)?))));
            }
        }
    }
    freed
}

/// The entities that a plan adds, puts in a group, or switches off or on.
fn touched_entities(plan: &Plan) -> HashSet<Entity> {
    let mut touched: HashSet<Entity> = plan.added.iter().map(|(entity, _)| *entity).collect();
    // They may still be in an outer group that is off.
    touched.extend(plan.freed.iter().map(|(member, _)| *member));
    for (entity, differences) in &plan.changed {
        for difference in differences {
            match difference {
                Difference::Added(part) | Difference::Removed(part) if part.is::<Disabled>() => {
                    touched.insert(*entity);
                }
                Difference::Added(group) if group.is::<LinkedEntityGroup>() => touched.extend(group.members()),
                Difference::Changed(before, after) if after.is::<LinkedEntityGroup>() => {
                    let old: HashSet<Entity> = before.members().collect();
                    touched.extend(after.members().filter(|member| !old.contains(member)));
                }
                _ => {}
            }
        }
    }
    touched
}

/// Rules out most groups without copying them. One that is damaged, or needs converting, is left for a closer look.
fn may_list_any(section: &Translator, row: &ImageRow, column: usize, entities: &HashSet<Entity>) -> bool {
    let Ok((stored, _)) = section.contents.image.stored(row, column) else { return true };
    let handle_of = section.setting.handles.resolver(&section.contents);
    let is_listed = |bits: &[u8; 8]| {
        handle_of(Entity::from_bits(u64::from_le_bytes(*bits))).is_none_or(|member| entities.contains(&member))
    };
    section.archetypes[row.archetype].columns[column].conversion.is_some() || stored.as_chunks().0.iter().any(is_listed)
}

/// Finds the groups that a plan touches, innermost first. `sections` reads each of its new sections.
pub fn touched_groups(plan: &Plan, sections: &[Option<Translator>]) -> Result<Vec<TouchedGroup>, LoadError> {
    let touched = touched_entities(plan);
    let mut groups = Vec::new();
    if touched.is_empty() {
        return Ok(groups);
    }
    for (position, section) in sections.iter().enumerate() {
        let Some(section) = section.as_ref().filter(|_| plan.sections[position].will_be_loaded) else { continue };
        for (index, archetype) in section.contents.image.archetypes().iter().enumerate() {
            let column_of = |name| archetype.layouts.iter().position(|layout| layout.name() == name);
            let Some(column) = column_of(LinkedEntityGroup::SPEC.name) else { continue };
            for row in section.contents.image.rows(index).filter(|row| may_list_any(section, row, column, &touched)) {
                let owner = plan.setting.handles.0[position].1.get(row.index()).unwrap_or_default();
                let group = section.part(&row, column)?;
                groups.push(TouchedGroup {
                    owner,
                    is_baked_inactive: column_of(Disabled::SPEC.name).is_some(),
                    size: group.members().count(),
                    touched: group.members().filter(|member| *member != owner && touched.contains(member)).collect(),
                });
                groups.pop_if(|group| group.touched.is_empty());
            }
        }
    }
    groups.sort_by_key(|group| group.size);
    Ok(groups)
}

/// Changes a plan so that what it adds to a destroyed group is not made, and what it moves into one goes.
pub fn leave_out_destroyed(plan: &mut Plan, world: &World) {
    let added: HashSet<Entity> = plan.added.iter().map(|(entity, _)| *entity).collect();
    let mut doomed = HashSet::default();
    let by_owner: HashMap<Entity, &TouchedGroup> = plan.groups.iter().map(|group| (group.owner, group)).collect();
    let will_exist = |entity| world.is_alive(entity) || added.contains(&entity);
    let mut destroyed: Vec<_> = plan.groups.iter().filter(|group| !will_exist(group.owner)).collect();
    while let Some(group) = destroyed.pop() {
        for &member in group.touched.iter().filter(|member| doomed.insert(**member)) {
            destroyed.extend(by_owner.get(&member));
            if !added.contains(&member) {
                plan.removed.push(member);
            }
        }
    }
    plan.added.retain(|(entity, _)| !doomed.contains(entity));
    plan.changed.retain(|(entity, _)| !doomed.contains(entity));
}

/// Once a plan has been carried out, wakes what was off only because the game had switched off a group that it has now left.
pub fn wake(freed: &[(Entity, Entity)], world: &mut World) -> Result<(), Error> {
    let is_off_for_its_group = |&&(member, owner): &&(Entity, Entity)| {
        world.has::<Disabled>(owner) && world.has::<Disabled>(member) && !world.has::<StaysInactive>(member)
    };
    let waking: Vec<_> = freed.iter().filter(is_off_for_its_group).collect();
    for &(member, _) in waking {
        world.remove::<Disabled>(member)?;
    }
    Ok(())
}

/// Once a plan has been carried out, switches the touched members of each group as the game has switched its owner.
pub fn follow_switches(groups: &[TouchedGroup], world: &mut World) -> Result<(), Error> {
    // For each member, the innermost owner that the game has switched.
    let mut switched_by = HashMap::default();
    for group in groups {
        if world.is_alive(group.owner) && world.has::<Disabled>(group.owner) != group.is_baked_inactive {
            for member in group.touched.iter().filter(|member| world.is_alive(**member)) {
                switched_by.entry(*member).or_insert(group.owner);
            }
        }
    }
    // A group does not list what is nested very deep in it, so that is reached through the groups between.
    let by_owner: HashMap<Entity, &TouchedGroup> = groups.iter().map(|group| (group.owner, group)).collect();
    let mut pending: Vec<_> = groups.iter().filter(|group| switched_by.contains_key(&group.owner)).collect();
    while let Some(group) = pending.pop() {
        let switched = switched_by[&group.owner];
        for member in group.touched.iter().filter(|member| world.is_alive(**member)) {
            if let Entry::Vacant(entry) = switched_by.entry(*member) {
                entry.insert(switched);
                pending.extend(by_owner.get(member));
            }
        }
    }

    let members = groups.iter().flat_map(|group| &group.touched);
    let mut to_switch_off = Vec::new();
    for (member, owner) in members.filter_map(|member| switched_by.remove_entry(member)) {
        let is_inactive_by_itself = world.has::<StaysInactive>(member);
        match (world.has::<Disabled>(owner), world.has::<Disabled>(member)) {
            (true, false) => to_switch_off.push((member, owner)),
            // This marks it as inactive by itself, so that it does not wake with the group.
            (true, true) if !is_inactive_by_itself => world.set_active(member, false)?,
            (false, true) if !is_inactive_by_itself => world.remove::<Disabled>(member)?,
            _ => {}
        }
    }
    for (member, owner) in to_switch_off {
        world.add(member, Disabled)?;
        match world.get::<StaysInactive>(owner).copied() {
            Ok(waiting) => world.add(member, waiting)?,
            Err(_) => world.remove::<StaysInactive>(member)?,
        }
    }
    Ok(())
}
