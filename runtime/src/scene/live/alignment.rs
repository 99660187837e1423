//! Comparing the values of entities in two bakes: many rows at a time to see that nothing differs, or one to see what does.

use subscene_schema::{Component, Entity, Kind, Layout};

use super::diff::Difference;
use crate::components::{ChunkBounds, WorldBounds};
use crate::image::ImageRow;
use crate::scene::LoadError;
use crate::scene::translate::{ArchetypePlan, Translator};

/// An entity in one bake, or the first of some that follow each other in a chunk.
pub type Side<'a> = (&'a Translator, &'a ImageRow);

/// How the columns of an old archetype and a new one correspond.
pub struct Alignment {
    columns: Vec<Columns>,
    /// The old and new columns of `ChunkBounds`, if they come with `WorldBounds`.
    ///
    /// One new object can shift others between all of a section's chunks, and so change nearly every entity's `ChunkBounds`.
    /// The old box is still around an entity whose own bounds are the same, so such an entity keeps its box and its chunk.
    chunk_bounds: Option<(usize, usize)>,
}

enum Columns {
    Old(usize),
    New(usize),
    /// If `is_comparable`, stored bytes that are equal once their references are resolved mean equal values.
    Both {
        old: usize,
        new: usize,
        is_comparable: bool,
    },
}

fn column_named(plan: &ArchetypePlan, name: &str) -> Option<usize> {
    plan.columns.iter().position(|column| column.target.name() == name)
}

fn baked_layout<'a>((section, row): Side<'a>, column: usize) -> &'a Layout {
    &section.contents.image.archetypes()[row.archetype].layouts[column]
}

impl Alignment {
    pub fn new(was: Side<'_>, is: Side<'_>) -> Self {
        let before = &was.0.archetypes[was.1.archetype];
        let after = &is.0.archetypes[is.1.archetype];
        let has_bounds = [before, after].iter().all(|plan| column_named(plan, WorldBounds::SPEC.name).is_some());
        let mut alignment = Self { columns: Vec::new(), chunk_bounds: None };
        for (old, column) in before.columns.iter().enumerate() {
            let name = column.target.name();
            match column_named(after, name) {
                None => alignment.columns.push(Columns::Old(old)),
                Some(new) if has_bounds && name == ChunkBounds::SPEC.name => alignment.chunk_bounds = Some((old, new)),
                Some(new) => {
                    let has_same_layout = baked_layout(was, old).matches(baked_layout(is, new)).is_ok();
                    let is_comparable = has_same_layout && before.placer == after.placer;
                    alignment.columns.push(Columns::Both { old, new, is_comparable });
                }
            }
        }
        for (new, column) in after.columns.iter().enumerate() {
            if column_named(before, column.target.name()).is_none() {
                alignment.columns.push(Columns::New(new));
            }
        }
        alignment
    }

    /// Whether so many rows are certain to have no [`differences`](Self::differences).
    pub fn are_same(&self, was: Side<'_>, is: Side<'_>, rows: usize) -> bool {
        self.columns.iter().all(|columns| match *columns {
            Columns::Both { old, new, is_comparable: true } => is_same_column((was, old), (is, new), rows),
            _ => false,
        })
    }

    pub fn differences(&self, was: Side<'_>, is: Side<'_>) -> Result<Vec<Difference>, LoadError> {
        let old_part = |column| was.0.part(was.1, column);
        let new_part = |column| is.0.part(is.1, column);
        let mut differences = Vec::new();
        for columns in &self.columns {
            match *columns {
                Columns::Old(old) => differences.push(Difference::Removed(old_part(old)?)),
                Columns::New(new) => differences.push(Difference::Added(new_part(new)?)),
                Columns::Both { old, new, is_comparable: true } if is_same_column((was, old), (is, new), 1) => {}
                Columns::Both { old, new, .. } => {
                    let difference = Difference::Changed(old_part(old)?, new_part(new)?);
                    if !difference.is_void() {
                        differences.push(difference);
                    }
                }
            }
        }
        if let Some((old, new)) = self.chunk_bounds
            && differences.iter().any(|difference| difference.layout().name() == WorldBounds::SPEC.name)
        {
            // Even if both bakes have the same box, as the entity may have kept that of a bake before them.
            differences.push(Difference::Changed(old_part(old)?, new_part(new)?));
        }
        Ok(differences)
    }
}

/// Both columns have one layout.
fn is_same_column((was, old): (Side<'_>, usize), (is, new): (Side<'_>, usize), rows: usize) -> bool {
    let layout = baked_layout(was, old);
    let old_image = &was.0.contents.image;
    let new_image = &is.0.contents.image;
    if layout.kind() == Kind::Plain && !layout.is_enableable() {
        let before = old_image.plain_values(was.1, old, rows);
        let after = new_image.plain_values(is.1, new, rows);
        return are_same_values(layout, (was.0, before), (is.0, after));
    }
    let is_uniform = matches!(layout.kind(), Kind::Shared | Kind::Chunk) && !layout.is_enableable();
    (0..if is_uniform { 1 } else { rows }).all(|offset| {
        match (old_image.stored(&was.1.later(offset), old), new_image.stored(&is.1.later(offset), new)) {
            (Ok((before, was_on)), Ok((after, is_on))) => {
                was_on == is_on && are_same_values(layout, (was.0, before), (is.0, after))
            }
            _ => false,
        }
    })
}

/// Compares values that lie end to end. An unchanged reference may now mean another entity, and a changed one the same.
fn are_same_values(layout: &Layout, (old, before): (&Translator, &[u8]), (new, after): (&Translator, &[u8])) -> bool {
    if !layout.has_entities() || before.len() != after.len() {
        return before == after;
    }
    let old_handle = old.setting.handles.resolver(&old.contents);
    let new_handle = new.setting.handles.resolver(&new.contents);
    let reference = |value: &[u8], at: usize| Entity::from_bits(bytemuck::pod_read_unaligned(&value[at..at + 8]));
    for (before, after) in before.chunks_exact(layout.size()).zip(after.chunks_exact(layout.size())) {
        let mut compared = 0;
        // Where the two differ in a variant, so do the bytes of its tag.
        for at in layout.entity_slots().iter().filter(|slot| layout.is_in(**slot, before)).map(|slot| slot.offset) {
            let handle = old_handle(reference(before, at));
            // Offsets need not ascend. Bytes that are then compared twice can only make the answer a cautious one.
            let has_same_gap = at <= compared || before[compared..at] == after[compared..at];
            if !has_same_gap || handle.is_none() || handle != new_handle(reference(after, at)) {
                return false;
            }
            compared = at + 8;
        }
        if compared < before.len() && before[compared..] != after[compared..] {
            return false;
        }
    }
    true
}
