//! Finding the few entities of a loaded section that may differ from the bake, without reading the rest.

use subscene_schema::{Component, Entity, Kind};

use super::Fields;
use super::matrices::{follows_transform, is_derived};
use super::recorder::is_saved;
use crate::components::{LocalToWorld, Parent, Transient};
use crate::image::{ImageChunk, ImageRow};
use crate::scene::LoadError;
use crate::scene::translate::Translator;
use crate::storage::{ChunkIds, Location, Storage, Tick};

pub struct Search<'a> {
    pub storage: &'a Storage,
    pub translator: &'a Translator,
    pub ids: &'a ChunkIds,
    /// A column with no later stamp is as it was loaded.
    pub loaded_at: Tick,
    pub is_orphan: &'a dyn Fn(Entity) -> bool,
}

/// Entities are given by index.
#[derive(Default)]
pub struct Findings {
    /// Each needs looking at whole.
    pub suspects: Vec<u32>,
    /// Plain values that differ. For an entity that is no suspect, these are all its changes.
    pub edits: Vec<(u32, Fields)>,
}

/// An archetype of the world that has just the components of one in the image.
struct Counterpart {
    archetype: usize,
    /// The positions of the columns that count, in the image and in the world.
    columns: Vec<(usize, usize)>,
    /// The position of `LocalToWorld` in the world, if that follows from a parent's. It counts only for an orphan.
    inherited_matrix: Option<usize>,
}

impl Search<'_> {
    /// Sparse components are not looked at.
    pub fn run(&self) -> Result<Findings, LoadError> {
        let mut found = Findings::default();
        for (archetype, baked) in self.translator.contents.image.archetypes().iter().enumerate() {
            let mut counterpart = None;
            for chunk in &baked.chunks {
                self.search_chunk(ImageRow { archetype, chunk: *chunk, row: 0 }, &mut counterpart, &mut found)?;
            }
        }
        Ok(found)
    }

    fn search_chunk(
        &self,
        first: ImageRow,
        counterpart: &mut Option<Counterpart>,
        found: &mut Findings,
    ) -> Result<(), LoadError> {
        let mut done = 0;
        while done < first.chunk.rows {
            let row = first.later(done);
            let at = self.ids.get(row.index()).and_then(|entity| self.storage.rows().entities.locate(entity));
            if let Some(at) = at.filter(|at| counterpart.as_ref().is_none_or(|known| known.archetype != at.archetype()))
            {
                *counterpart = self.counterpart(row.archetype, at.archetype()).or(counterpart.take());
            }
            match at.zip(counterpart.as_ref()).filter(|(at, known)| at.archetype() == known.archetype) {
                Some((at, counterpart)) => {
                    let is_intact = done == 0 && self.is_intact(&row.chunk, at);
                    let rows = if is_intact { row.chunk.rows } else { self.neighbours(&row, at) };
                    self.compare(&row, at, rows, is_intact, counterpart, found)?;
                    done += rows;
                }
                None => {
                    found.suspects.push(row.index());
                    done += 1;
                }
            }
        }
        Ok(())
    }

    fn counterpart(&self, baked: usize, archetype: usize) -> Option<Counterpart> {
        let plans = &self.translator.archetypes[baked].columns;
        let live = &self.storage.archetypes()[archetype];
        if live.columns.iter().any(|column| column.info.name == Transient::SPEC.name) {
            return None;
        }
        let has_derived_matrix = is_derived(live);
        let mut columns = Vec::new();
        let mut unmatched = plans.len();
        for (position, column) in live.columns.iter().enumerate() {
            let baked = plans.iter().position(|plan| plan.target.name() == column.info.name);
            unmatched -= usize::from(baked.is_some());
            if is_saved(&column.info) {
                let baked = baked?;
                let follows = has_derived_matrix && follows_transform(&column.info.name);
                columns.extend((!follows).then_some((baked, position)));
            }
        }
        let position_of = |name: &str| live.columns.iter().position(|column| column.info.name == name);
        let inherits = has_derived_matrix && position_of(Parent::SPEC.name).is_some();
        let inherited_matrix = position_of(LocalToWorld::SPEC.name).filter(|_| inherits);
        (unmatched == 0).then_some(Counterpart { archetype, columns, inherited_matrix })
    }

    /// Whether no entity has come to the chunk or left it since it was loaded.
    fn is_intact(&self, baked: &ImageChunk, at: Location) -> bool {
        let chunk = &self.storage.archetypes()[at.archetype()].chunks[at.chunk()];
        matches!(self.ids, ChunkIds::Run(_))
            && chunk.len() == baked.rows
            && chunk.run() == self.ids.get(baked.first_index)
    }

    /// How many entities from this one on are in consecutive rows, both in the image and in the world.
    fn neighbours(&self, first: &ImageRow, at: Location) -> usize {
        let chunk = &self.storage.archetypes()[at.archetype()].chunks[at.chunk()];
        let most = (first.chunk.rows - first.row).min(chunk.len() - at.row());
        (0..most)
            .take_while(|step| self.ids.get(first.index() + *step as u32) == Some(chunk.entity(at.row() + step)))
            .count()
    }

    fn compare(
        &self,
        first: &ImageRow,
        at: Location,
        rows: usize,
        is_intact: bool,
        counterpart: &Counterpart,
        found: &mut Findings,
    ) -> Result<(), LoadError> {
        let image = &self.translator.contents.image;
        let baked = &image.archetypes()[first.archetype];
        let live = &self.storage.archetypes()[at.archetype()];
        let words = baked.record.disabled.len() / baked.chunks.len();
        let switches = &baked.record.disabled[first.chunk.ordinal * words..][..words];
        let has_same_switches = is_intact && self.storage.has_switches(at, switches);
        let mut suspect = |step: usize| found.suspects.push(first.index() + step as u32);

        if let Some(matrix) = counterpart.inherited_matrix
            && (!is_intact || live.changed_since(at.chunk(), &live.columns[matrix], self.loaded_at))
        {
            for step in 0..rows {
                if (self.is_orphan)(live.chunks[at.chunk()].entity(at.row() + step)) {
                    suspect(step);
                }
            }
        }
        for &(baked_column, live_column) in &counterpart.columns {
            let column = &live.columns[live_column];
            if let Some(switch) = column.switch.filter(|_| !has_same_switches) {
                let was_on = |step| baked.is_enabled(&first.chunk, baked_column, first.row + step);
                let is_on = |step| live.is_enabled(at.chunk(), at.row() + step, switch);
                (0..rows).filter(|step| was_on(*step) != is_on(*step)).for_each(&mut suspect);
            }
            if is_intact && !live.changed_since(at.chunk(), column, self.loaded_at) {
                continue;
            }
            if self.is_verbatim(first.archetype, baked_column) {
                let layout = &self.translator.archetypes[first.archetype].columns[baked_column].target;
                let values = image.plain_values(first, baked_column, rows);
                self.storage.compare_column(at, live_column, values, |step, current| {
                    let base = &values[step * current.len()..][..current.len()];
                    found.edits.push((first.index() + step as u32, Fields::differing(layout, current, Some(base))));
                });
                continue;
            }
            let mut current = Vec::new();
            let distinct = if column.is_uniform() { 1 } else { rows };
            for step in 0..distinct {
                current.clear();
                let entity = live.chunks[at.chunk()].entity(at.row() + step);
                self.storage.append_column(column.id, [entity].into_iter(), &mut current);
                if current != self.translator.part(&first.later(step), baked_column)?.bytes {
                    (step..step + rows / distinct).for_each(&mut suspect);
                }
            }
        }
        Ok(())
    }

    /// Whether loading leaves a column's bytes as they are in the image.
    fn is_verbatim(&self, archetype: usize, column: usize) -> bool {
        let archetype = &self.translator.archetypes[archetype];
        let plan = &archetype.columns[column];
        let is_placed = archetype.placer.is_some_and(|placer| placer.moves(&plan.target));
        plan.target.kind() == Kind::Plain && plan.conversion.is_none() && !plan.target.has_entities() && !is_placed
    }
}
