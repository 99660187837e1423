//! What the designer changed in one entity, and doing just that to the entity as the game has it.

use std::sync::Arc;

use foldhash::HashSet;
use subscene_schema::{Component, Entity, Layout, Type};

use crate::components::LinkedEntityGroup;
use crate::error::Error;
use crate::image::ImageRow;
use crate::scene::LoadError;
use crate::scene::translate::{Part, Translator};
use crate::storage::Storage;

pub enum Difference {
    Added(Part),
    Removed(Part),
    /// As it was baked, and as it is now.
    Changed(Part, Part),
}

/// How the columns of an old archetype and a new one correspond.
pub struct Alignment(Vec<Columns>);

enum Columns {
    Old(usize),
    New(usize),
    /// If `is_literal`, equal stored bytes mean equal values.
    Both {
        old: usize,
        new: usize,
        is_literal: bool,
    },
}

type Side<'a> = (&'a Translator, &'a ImageRow);

impl Alignment {
    pub fn new((old, old_row): Side<'_>, (new, new_row): Side<'_>) -> Self {
        let before = &old.archetypes[old_row.archetype];
        let after = &new.archetypes[new_row.archetype];
        let pair = |(old, column): (usize, &crate::scene::translate::ColumnPlan)| {
            let Some(new) = after.columns.iter().position(|other| other.target.name() == column.target.name()) else {
                return Columns::Old(old);
            };
            let is_plain = column.conversion.is_none()
                && after.columns[new].conversion.is_none()
                && column.target.entity_offsets().is_empty();
            Columns::Both { old, new, is_literal: is_plain && before.placer == after.placer }
        };
        let is_new =
            |new: &usize| before.columns.iter().all(|column| column.target.name() != after.columns[*new].target.name());
        Self(
            before
                .columns
                .iter()
                .enumerate()
                .map(pair)
                .chain((0..after.columns.len()).filter(is_new).map(Columns::New))
                .collect(),
        )
    }

    pub fn differences(
        &self,
        (before, old_row): Side<'_>,
        (after, new_row): Side<'_>,
    ) -> Result<Vec<Difference>, LoadError> {
        let mut differences = Vec::new();
        for columns in &self.0 {
            match *columns {
                Columns::Old(old) => differences.push(Difference::Removed(before.part(old_row, old)?)),
                Columns::New(new) => differences.push(Difference::Added(after.part(new_row, new)?)),
                Columns::Both { old, new, is_literal: true }
                    if before.image.stored(old_row, old) == after.image.stored(new_row, new) => {}
                Columns::Both { old, new, .. } => {
                    let was = before.part(old_row, old)?;
                    let is = after.part(new_row, new)?;
                    differences.extend(
                        ((&was.bytes, was.enabled) != (&is.bytes, is.enabled)).then_some(Difference::Changed(was, is)),
                    );
                }
            }
        }
        Ok(differences)
    }
}

impl Difference {
    pub fn layout(&self) -> &Arc<Layout> {
        let (Self::Added(part) | Self::Changed(_, part) | Self::Removed(part)) = self;
        &part.layout
    }
}

/// Copies each field that differs between `was` and `is`. As in an override, only structs merge.
fn merge(ty: &Type, was: &[u8], is: &[u8], current: &mut [u8]) {
    if let Type::Struct(ty) = ty {
        for field in &ty.fields {
            let at = field.offset as usize;
            merge(&field.ty, &was[at..], &is[at..], &mut current[at..]);
        }
        return;
    }
    let size = ty.size() as usize;
    if was[..size] != is[..size] {
        current[..size].copy_from_slice(&is[..size]);
    }
}

/// Makes the designer's change to the value, or the buffer's elements, that the game has.
pub fn patch(layout: &Layout, was: &[u8], is: &[u8], bytes: &mut Vec<u8>) {
    if was.len() == is.len() && bytes.len() == is.len() {
        for at in (0..bytes.len()).step_by(layout.size().max(1)) {
            merge(layout.ty(), &was[at..], &is[at..], &mut bytes[at..]);
        }
    } else if was != is {
        // Once a buffer's length has changed, nothing says which element is which.
        *bytes = is.into();
    }
}

/// A group is a set, so the members that the game has added or removed can be told from the designer's.
fn patched_group(was: &[u8], is: &[u8], current: &[u8]) -> Vec<u8> {
    let [was, is, current] = [was, is, current].map(|bytes| bytes.as_chunks::<8>().0);
    let [in_was, in_is, in_current] = [was, is, current].map(HashSet::from_iter);
    let baked = is.iter().filter(|member| in_current.contains(member) || !in_was.contains(member));
    let added_by_game = current.iter().filter(|member| !in_was.contains(member) && !in_is.contains(member));
    baked.chain(added_by_game).flatten().copied().collect()
}

fn patched(was: &Part, is: Part, (mut bytes, enabled): (Vec<u8>, bool)) -> Part {
    if is.layout.name() == LinkedEntityGroup::SPEC.name {
        bytes = patched_group(&was.bytes, &is.bytes, &bytes);
    } else {
        patch(&is.layout, &was.bytes, &is.bytes, &mut bytes);
    }
    Part { layout: is.layout, bytes, enabled: if was.enabled == is.enabled { enabled } else { is.enabled } }
}

/// Takes away the components that the designer removed.
pub fn apply_removals(storage: &mut Storage, entity: Entity, differences: &[Difference]) -> Result<(), Error> {
    let removals = differences.iter().filter(|difference| matches!(difference, Difference::Removed(_)));
    let removed: Vec<_> = removals.filter_map(|removal| storage.registry().named(removal.layout().name())).collect();
    if removed.is_empty() { Ok(()) } else { storage.edit_raw(entity, &[], &removed) }
}

/// Adds and patches the rest.
pub fn apply_values(storage: &mut Storage, entity: Entity, differences: Vec<Difference>) -> Result<(), Error> {
    let mut parts = Vec::new();
    for difference in differences {
        match difference {
            Difference::Added(part) => parts.push(part),
            Difference::Removed(_) => {}
            // What the game has removed stays removed.
            Difference::Changed(was, is) => {
                let id = storage.register_layout(&is.layout)?;
                let current = storage.components(entity)?.find(|view| view.id() == id);
                parts.extend(current.map(|view| patched(&was, is, (view.to_bytes(), view.is_enabled()))));
            }
        }
    }
    storage.put_parts(entity, &parts)
}
