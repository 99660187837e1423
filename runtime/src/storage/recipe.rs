//! Instantiating a template again, from what was worked out the last time.
//!
//! A [`Recipe`] has each member's archetype and values, and where its references go. It holds for as long as nothing has touched the
//! chunks that the template is in. Templates have chunks of their own, thanks to the `Prefab` tag, so that is usually for ever.

use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;
use subscene_schema::{Entity, Kind};

use super::archetype::SharedValues;
use super::copy::{Part, is_bitwise, prepare, target_of};
use super::value::{Value, copy_value};
use super::{ComponentId, Prototypes, Rows, Storage, Tick};
use crate::components::LinkedEntityGroup;
use crate::error::Error;

/// By the template's root.
pub(super) type Recipes = HashMap<Entity, Recipe>;

pub(super) struct Recipe {
    members: Vec<Member>,
    /// The template's entities, in the same order.
    originals: Vec<Entity>,
    /// The archetype and the position of each chunk that has any of them.
    chunks: Vec<(usize, usize)>,
    /// Any later change has a later tick.
    made: Tick,
}

struct Member {
    archetype: usize,
    shared: SharedValues,
    chunk_values: Vec<Value>,
    cells: Vec<Cell>,
    /// The positions of its components that are switched off, among the enableable ones.
    switched_off: Vec<usize>,
}

/// One value that goes in a row.
struct Cell {
    value: Arc<Value>,
    offset: usize,
    stride: usize,
    /// If not, it is a buffer with its elements on the heap.
    is_bitwise: bool,
    /// For each reference to a member: its offset in the value, or else among the elements on the heap; and which member.
    references: Box<[(usize, usize)]>,
}

fn unchanged(entity: Entity) -> Entity {
    entity
}

/// The start of the bytes that a cell's `references` count from.
///
/// # Safety
///
/// `stored` is a valid value of the same component as `value`.
#[inline(always)]
unsafe fn start_of_references(value: &Value, is_bitwise: bool, stored: *mut u8) -> *mut u8 {
    // SAFETY: the caller's promise.
    if is_bitwise { stored } else { value.info.buffer.map_or(stored, |shape| unsafe { shape.elements(stored).0 }) }
}

impl Recipe {
    /// `None` for a template that can change without its chunks showing it, or whose copies need more than their rows written.
    fn new(storage: &mut Storage, originals: &[Entity], prototypes: &Prototypes) -> Result<Option<Self>, Error> {
        let mut chunks = Vec::new();
        for &original in originals {
            let at = storage.locate(original)?;
            chunks.push((at.archetype(), at.chunk()));
            // A member that is absent now may be loaded later.
            let listed = storage.get::<LinkedEntityGroup>(original).map_or(&[][..], |group| group);
            if !storage.rows.archetypes[at.archetype()].has(ComponentId::PREFAB)
                || listed.iter().any(|member| !storage.is_alive(member.entity))
            {
                return Ok(None);
            }
        }
        chunks.sort_unstable();
        chunks.dedup();
        let mut members = Vec::new();
        for parts in &prototypes.members {
            let Some(member) = Member::new(storage, prototypes, parts)? else { return Ok(None) };
            members.push(member);
        }
        Ok(Some(Self { members, originals: originals.into(), chunks, made: storage.rows.advance_tick() }))
    }

    #[inline]
    fn still_holds(&self, rows: &Rows) -> bool {
        for &(archetype, chunk) in &self.chunks {
            let archetype = &rows.archetypes[archetype];
            if archetype.chunks[chunk].is_reshaped_since(self.made) || archetype.any_written_since(chunk, self.made) {
                return false;
            }
        }
        // A sparse component comes with no change to a chunk.
        rows.sparse.iter().all(|set| self.originals.iter().all(|original| set.get(*original, None).is_none()))
    }

    /// Makes one copy, whose root takes this vacant handle.
    #[inline]
    fn follow(&self, rows: &mut Rows, root: Entity) {
        let mut handles = SmallVec::<[Entity; 16]>::new();
        handles.push(root);
        for _ in 1..self.members.len() {
            handles.push(rows.entities.reserve());
        }
        for (member, &entity) in self.members.iter().zip(&handles) {
            member.spawn(rows, entity, &handles);
        }
    }
}

impl Member {
    fn new(storage: &mut Storage, prototypes: &Prototypes, parts: &[Part]) -> Result<Option<Self>, Error> {
        let target = target_of(storage, parts)?;
        let batch = prepare(storage, parts, target, 0, unchanged);
        let archetype = &storage.rows.archetypes[batch.archetype];
        let mut cells = Vec::new();
        let mut switched_off = Vec::new();
        for (part, id) in parts.iter().zip(&batch.ids) {
            let value = &part.value;
            // A managed value can change behind a shared reference.
            let Some(column) = archetype.column(*id).filter(|_| value.info.layout.is_some()) else { return Ok(None) };
            if column.kind == Kind::Shared && prototypes.needs_second_pass(part, unchanged) {
                return Ok(None);
            }
            switched_off.extend(column.switch.filter(|_| !part.enabled));
            if column.stride == 0 {
                continue;
            }
            let is_bitwise = is_bitwise(value);
            // SAFETY: a `Value` is valid.
            let start = unsafe { start_of_references(value, is_bitwise, value.pointer()) };
            let redirections = prototypes.redirections(part, start, unchanged).into_iter();
            let references = redirections.filter_map(|(offset, member)| Some((offset, member.ok()?))).collect();
            cells.push(Cell {
                value: value.clone(),
                offset: column.offset,
                stride: column.stride,
                is_bitwise,
                references,
            });
        }
        let (shared, chunk_values) = (batch.shared, batch.chunk_values);
        Ok(Some(Self { archetype: batch.archetype, shared, chunk_values, cells, switched_off }))
    }

    /// `handles` has one for each member of the recipe, and `entity`, which is vacant, is among them.
    #[inline(always)]
    fn spawn(&self, rows: &mut Rows, entity: Entity, handles: &[Entity]) {
        let group = if self.shared.is_empty() { 0 } else { rows.archetypes[self.archetype].group_for(&self.shared) };
        // SAFETY: `prepare` gave a value for each chunk column. There is a cell for each column that has bytes in a row, and as
        // each has a layout, writing it runs no user's code. A reference's offset is that of an entity in an equal value.
        let at = unsafe {
            let at = rows.push_row(entity, self.archetype, group, &self.chunk_values);
            let data = rows.archetypes[self.archetype].chunks[at.chunk()].own_data();
            for cell in &self.cells {
                let to = data.add(cell.offset + at.row() * cell.stride);
                if cell.is_bitwise {
                    copy_value(cell.value.pointer(), to, cell.stride);
                } else {
                    cell.value.info.clone_value(cell.value.pointer(), to);
                }
                for &(offset, member) in &cell.references {
                    let field = start_of_references(&cell.value, cell.is_bitwise, to).add(offset);
                    field.cast::<Entity>().write_unaligned(handles[member]);
                }
            }
            at
        };
        rows.entities.set(entity, at);
        for &switch in &self.switched_off {
            rows.archetypes[self.archetype].set_enabled(at.chunk(), at.row(), switch, false);
        }
        rows.note_new_rows(self.archetype, at.chunk(), at.row()..at.row() + 1);
    }
}

impl Storage {
    /// Makes one copy of a template, if it has a recipe that still holds. The root takes the `reserved` handle, if there is one.
    #[inline]
    pub fn follow_recipe(&mut self, template: Entity, reserved: Option<Entity>) -> Option<Entity> {
        let recipe = self.recipes.get(&template).filter(|recipe| recipe.still_holds(&self.rows))?;
        let root = match reserved {
            Some(reserved) => self.rows.entities.is_vacant(reserved).then_some(reserved)?,
            None => self.rows.entities.reserve(),
        };
        recipe.follow(&mut self.rows, root);
        Some(root)
    }

    /// Captures a template's entities, of which the root is the first, and keeps a recipe for them if it can.
    pub fn capture_template(&mut self, originals: &[Entity]) -> Result<Prototypes, Error> {
        let prototypes = Prototypes::capture(self, originals, &[0])?;
        if let Some(recipe) = Recipe::new(self, originals, &prototypes)? {
            // Just before the table would grow, so that forgetting costs no more than growing does.
            if self.recipes.len() == self.recipes.capacity() {
                self.recipes.retain(|_, recipe| recipe.still_holds(&self.rows));
            }
            self.recipes.insert(originals[0], recipe);
        }
        Ok(prototypes)
    }
}
