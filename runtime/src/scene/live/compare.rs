//! Going through the new bake chunk by chunk, to list the entities that come, change and go.

use foldhash::HashMap;
use subscene_schema::Entity;
use subscene_schema::image::Links;

use super::alignment::{Alignment, Side};
use super::diff::Difference;
use super::outline::Source;
use super::snapshot::OldInstance;
use super::survey::NewSection;
use crate::image::ImageRow;
use crate::scene::LoadError;
use crate::scene::translate::{Part, Translator};

/// What a bake does to the entities of an instance's loaded sections.
#[derive(Default)]
pub struct Comparison {
    pub removed: Vec<Entity>,
    pub added: Vec<(Entity, Vec<Part>)>,
    pub changed: Vec<(Entity, Vec<Difference>)>,
}

struct Comparer<'a> {
    instance: &'a OldInstance,
    before: &'a [Option<Translator>],
    /// By old section and index, whether the entity is in a section of the new bake that will be loaded.
    stays: Vec<Vec<bool>>,
    /// By the old section and archetype, for the new archetype in hand.
    alignments: HashMap<(u32, usize), Alignment>,
    found: Comparison,
}

/// `before` and `after` read each bake's sections. `origins` is empty for a section that keeps its rows.
pub fn compare(
    instance: &OldInstance,
    sections: &[NewSection],
    before: &[Option<Translator>],
    after: &[Option<Translator>],
    origins: &[Vec<Source>],
) -> Result<Comparison, LoadError> {
    let mut stays = Vec::new();
    for section in &instance.sections {
        stays.push(vec![false; section.contents.as_ref().map_or(0, |_| section.entry.index_span as usize)]);
    }
    let mut comparer =
        Comparer { instance, before, stays, alignments: HashMap::default(), found: Comparison::default() };

    let mut may_lose_entities = vec![true; instance.sections.len()];
    for (position, section) in sections.iter().enumerate() {
        let Some(new) = after[position].as_ref().filter(|_| section.will_be_loaded) else { continue };
        let Some(old) = section.same_rows_as() else {
            comparer.section(position, new, |index| origins[position][index as usize])?;
            continue;
        };
        may_lose_entities[old] = false;
        if !comparer.loaded(old as u32).is_some_and(|old| has_same_imports(old, new)) {
            comparer.section(position, new, |index| Source { section: old as u32, index })?;
        }
    }
    for (position, may_lose_entities) in may_lose_entities.into_iter().enumerate() {
        if may_lose_entities {
            comparer.note_removed(position);
        }
    }
    Ok(comparer.found)
}

/// Whether what one image refers to in other sections has the same handles in both bakes.
fn has_same_imports(old: &Translator, new: &Translator) -> bool {
    let count = new.contents.links().imports.len();
    let old_handle = old.setting.handles.resolver(&old.contents);
    let new_handle = new.setting.handles.resolver(&new.contents);
    // Format 1 has no list of them.
    new.entry.format > 1
        && count == old.contents.links().imports.len()
        && (0..count as u32).map(Links::import).all(|import| old_handle(import) == new_handle(import))
}

impl<'a> Comparer<'a> {
    fn loaded(&self, old_section: u32) -> Option<&'a Translator> {
        self.instance.sections.get(old_section as usize)?.contents.as_ref()?;
        self.before[old_section as usize].as_ref()
    }

    fn section(
        &mut self,
        position: usize,
        new: &Translator,
        origin_of: impl Fn(u32) -> Source,
    ) -> Result<(), LoadError> {
        for (archetype, stored) in new.contents.image.archetypes().iter().enumerate() {
            self.alignments.clear();
            for &chunk in &stored.chunks {
                let mut row = ImageRow { archetype, chunk, row: 0 };
                while row.row < chunk.rows {
                    row.row += self.next_run(position, (new, &row), &origin_of)?;
                }
            }
        }
        Ok(())
    }

    /// Deals with the rows from `is` on that followed each other in a chunk of the old bake too. Returns how many there are.
    fn next_run(
        &mut self,
        position: usize,
        is: Side<'_>,
        origin_of: impl Fn(u32) -> Source,
    ) -> Result<usize, LoadError> {
        let (new, new_row) = is;
        let first = origin_of(new_row.index());
        let origin = self.loaded(first.section).and_then(|old| Some((old, old.contents.image.row_at(first.index)?)));
        let Some((old, old_row)) = origin else {
            let handle = new.setting.handles.0[position].1.get(new_row.index()).unwrap_or_default();
            self.found.added.push((handle, new.parts(new_row)?));
            return Ok(1);
        };

        let source_at = |offset: usize| Source { index: first.index + offset as u32, ..first };
        let most = (new_row.chunk.rows - new_row.row).min(old_row.chunk.rows - old_row.row);
        let rows = (1..most).find(|offset| origin_of(new_row.index() + *offset as u32) != source_at(*offset));
        let rows = rows.unwrap_or(most);
        self.stays[first.section as usize][first.index as usize..][..rows].fill(true);

        let was = (old, &old_row);
        let key = (first.section, old_row.archetype);
        let alignment = self.alignments.entry(key).or_insert_with(|| Alignment::new(was, is));
        if !alignment.are_same(was, is, rows) {
            for offset in 0..rows {
                let differences =
                    alignment.differences((old, &old_row.later(offset)), (new, &new_row.later(offset)))?;
                if !differences.is_empty() {
                    self.found.changed.push((self.instance.handle(source_at(offset)), differences));
                }
            }
        }
        Ok(rows)
    }

    fn note_removed(&mut self, position: usize) {
        let Some(contents) = &self.instance.sections[position].contents else { return };
        for chunk in contents.image.archetypes().iter().flat_map(|archetype| &archetype.chunks) {
            let stays = &self.stays[position][chunk.first_index as usize..][..chunk.rows];
            for (_, index) in stays.iter().zip(chunk.first_index..).filter(|(stays, _)| !**stays) {
                self.found.removed.push(self.instance.handle(Source { section: position as u32, index }));
            }
        }
    }
}
