//! Copying a set of entities any number of times, with the references among them redirected to each copy's own.
//!
//! The set is first captured as [`Prototypes`], which own their values, so the same code copies within a world and
//! between two.

use std::sync::Arc;

use foldhash::HashMap;
use subscene_schema::{Buffer, Component, Entity, Kind};

use super::archetype::SharedValues;
use super::info::entity_fields;
use super::value::{Slots, Value};
use super::{ComponentId, ComponentInfo, Location, Spawned, Storage};
use crate::components::{CopiedFrom, InstanceOf, LinkedEntity, LinkedEntityGroup, Prefab, TemplateReference};
use crate::error::Error;

/// The entities to copy.
pub struct Prototypes {
    pub(super) members: Vec<Vec<Part>>,
    /// From each original to its position in `members`.
    positions: HashMap<Entity, usize>,
}

/// One component of one member.
pub(super) struct Part {
    pub value: Arc<Value>,
    pub enabled: bool,
    /// Whether entities in the value are redirected.
    redirected: bool,
    /// Even so, not these, counted in the order in which they are visited: they name the template itself.
    kept: Vec<usize>,
}

/// One member's copies, as they take shape in the target world.
pub(super) struct Batch {
    pub archetype: usize,
    pub ids: Vec<ComponentId>,
    /// For each managed column, a clone per copy.
    clones: Vec<Option<Slots>>,
    pub shared: SharedValues,
    pub chunk_values: Vec<Value>,
    /// Each stretch of rows, and how many.
    spans: Vec<(Location, usize)>,
}

/// Rows exist before they are filled, so unwinding from between the two would expose them.
struct AbortOnUnwind;

impl Drop for AbortOnUnwind {
    fn drop(&mut self) {
        if std::thread::panicking() {
            std::process::abort();
        }
    }
}

impl Part {
    /// One of Subscene's own components, which is not redirected.
    fn built_in<T: Component>(source: &Storage, component: T) -> Result<Self, Error> {
        let info = source.registry.info(source.registry.resolve::<T>()?);
        // SAFETY: `resolve` gives the id that is bound to `T`.
        let value = unsafe { Value::new(info, |to| to.cast::<T>().write(component)) };
        Ok(Self { value: Arc::new(value), enabled: true, redirected: false, kept: Vec::new() })
    }
}

/// What a copy of this entity will have.
fn capture_parts(source: &Storage, entity: Entity, instantiating: bool) -> Result<Vec<Part>, Error> {
    let references = source.get::<Buffer<TemplateReference>>(entity).ok().filter(|_| instantiating);
    let mut parts = Vec::new();
    for view in source.components(entity)? {
        if view.id == ComponentId::DESTROYED {
            return Err(Error::NotAlive(entity));
        }
        let only_for_templates = matches!(view.id, ComponentId::PREFAB | ComponentId::TEMPLATE_REFERENCES);
        if view.info.cleanup || (instantiating && only_for_templates) {
            continue;
        }
        let value = match view.shared {
            // In another world, it must be cloned to have its references changed.
            Some(shared) if instantiating => shared.clone(),
            _ => view.to_value().ok_or_else(|| Error::NotCloneable(view.info.name.clone()))?,
        };
        let kept = match (references, view.layout()) {
            (Some(references), Some(layout)) if layout.has_entities() => {
                let former_names = view.spec().map_or(&[][..], |spec| spec.aliases);
                TemplateReference::positions(references, layout, &view.to_bytes(), former_names)
            }
            _ => Vec::new(),
        };
        let is_origin = matches!(view.id, ComponentId::INSTANCE_OF | ComponentId::COPIED_FROM);
        parts.push(Part { value, enabled: view.enabled, redirected: !(instantiating && is_origin), kept });
    }
    Ok(parts)
}

/// A member that is destroyed or unloaded is not copied, and the copy's group must not list it: that handle is the original's,
/// and is alive again once its section loads.
fn drop_absent_members(
    source: &Storage,
    entity: Entity,
    copied: &HashMap<Entity, usize>,
    parts: &mut [Part],
) -> Result<(), Error> {
    let Ok(group) = source.get::<LinkedEntityGroup>(entity) else { return Ok(()) };
    let is_copied = |member: &&LinkedEntity| copied.contains_key(&member.entity);
    if group.iter().filter(is_copied).count() < group.len() {
        let present = Part::built_in(source, LinkedEntityGroup::from_iter(group.iter().filter(is_copied).copied()))?;
        if let Some(part) = parts.iter_mut().find(|part| part.value.info.name == present.value.info.name) {
            part.value = present.value;
        }
    }
    Ok(())
}

impl Prototypes {
    /// Captures distinct, living entities, without their cleanup components. With the positions of any `roots`, this
    /// is instantiating: the copies will lack `Prefab`, and will remember the entities of the template.
    pub fn capture(source: &Storage, entities: &[Entity], roots: &[usize]) -> Result<Self, Error> {
        let instantiating = !roots.is_empty();
        let mut is_root = vec![false; entities.len()];
        for &root in roots {
            is_root[root] = true;
        }
        let positions = entities.iter().enumerate().map(|(position, entity)| (*entity, position)).collect();
        let mut members = Vec::with_capacity(entities.len());
        for (&entity, is_root) in entities.iter().zip(is_root) {
            let mut parts = capture_parts(source, entity, instantiating)?;
            if instantiating && source.get::<Prefab>(entity).is_ok() {
                let origin = if is_root {
                    Part::built_in(source, InstanceOf { template: entity })?
                } else {
                    Part::built_in(source, CopiedFrom { original: entity })?
                };
                parts.retain(|part| part.value.info.name != origin.value.info.name);
                parts.push(origin);
            }
            drop_absent_members(source, entity, &positions, &mut parts)?;
            members.push(parts);
        }
        Ok(Self { members, positions })
    }

    /// Makes `count` copies, and returns each member's. References to other entities go through `outside`. The first
    /// copy of the first member takes the `reserved` handle, if there is one.
    pub fn stamp(
        &self,
        storage: &mut Storage,
        count: usize,
        reserved: Option<Entity>,
        outside: fn(Entity) -> Entity,
    ) -> Result<Vec<Spawned>, Error> {
        if let Some(taken) = reserved.filter(|entity| !storage.is_vacant(*entity)) {
            return Err(Error::NotAlive(taken));
        }
        let targets: Vec<_> = self.members.iter().map(|parts| target_of(storage, parts)).collect::<Result<_, _>>()?;
        let mut batches: Vec<_> = self
            .members
            .iter()
            .zip(targets)
            .map(|(parts, target)| prepare(storage, parts, target, count, outside))
            .collect();
        if count == 0 {
            return Ok(vec![Spawned::default(); batches.len()]);
        }
        let group = |batch: &Batch| storage.rows.archetypes[batch.archetype].group_for(&batch.shared);
        let groups: Vec<_> = batches.iter().map(group).collect();

        // A recipe takes every handle before any row, and taking a row can free other handles. One copy must get the same handles
        // with a recipe or without, as a snapshot does not say which recipes there were.
        let mut handles = Vec::from_iter(reserved);
        while count == 1 && handles.len() < batches.len() {
            handles.push(storage.reserve_entity());
        }
        let mut handles = handles.into_iter();

        let guard = AbortOnUnwind;
        // SAFETY: `fill` follows at once, and neither runs any user's code.
        let allocate = |(batch, group)| unsafe { allocate(storage, batch, group, count, handles.next()) };
        let copies: Vec<_> = batches.iter_mut().zip(groups).map(allocate).collect();
        for (parts, batch) in self.members.iter().zip(&batches) {
            // SAFETY: the batch was prepared from these parts, and its rows are allocated and empty.
            unsafe { self.fill(storage, parts, batch, &copies, outside) };
        }
        std::mem::forget(guard);

        for ((parts, batch), own) in self.members.iter().zip(&batches).zip(&copies) {
            for (part, &id) in parts.iter().zip(&batch.ids).filter(|(part, _)| self.needs_second_pass(part, outside)) {
                for (copy, entity) in own.iter().enumerate() {
                    let mut visited = 0;
                    let mut redirect = |target: &mut Entity| {
                        if !part.kept.contains(&visited) {
                            *target = match self.positions.get(target) {
                                Some(member) => copies[*member].get(copy).unwrap_or_default(),
                                None => outside(*target),
                            };
                        }
                        visited += 1;
                    };
                    finish(storage, entity, id, part, &mut redirect)?;
                }
            }
        }
        Ok(copies)
    }

    /// Whether `fill` leaves this part unfinished: it is sparse, or has entities at no fixed offset in a row.
    pub(super) fn needs_second_pass(&self, part: &Part, outside: fn(Entity) -> Entity) -> bool {
        let info = &part.value.info;
        if info.kind == Kind::Sparse {
            return true;
        }
        if is_bitwise(&part.value) || !part.redirected || !info.may_hold_entities() || !info.can_clone() {
            return false;
        }
        let mut changes = false;
        // SAFETY: the clone is valid and ours alone, unlike a shared value.
        unsafe {
            let scratch = Value::clone_of(info, part.value.pointer());
            let mut note =
                |target: &mut Entity| changes |= self.positions.contains_key(target) || outside(*target) != *target;
            info.visit_entities(scratch.pointer(), &mut note);
        }
        changes
    }

    /// Writes one member's rows, a chunk at a time so that patching references finds them in the cache.
    unsafe fn fill(
        &self,
        storage: &Storage,
        parts: &[Part],
        batch: &Batch,
        copies: &[Spawned],
        outside: fn(Entity) -> Entity,
    ) {
        let archetype = &storage.rows.archetypes[batch.archetype];
        let mut done = 0;
        let patches: Vec<_> = parts.iter().map(|part| self.patches(part, outside)).collect();
        for &(at, len) in &batch.spans {
            for (index, part) in parts.iter().enumerate() {
                let Some(column) = archetype.column(batch.ids[index]) else { continue };
                if let (Some(switch), false) = (column.switch, part.enabled) {
                    for row in at.row()..at.row() + len {
                        archetype.set_enabled(at.chunk(), row, switch, false);
                    }
                }
                let to = archetype.value(at.chunk(), at.row(), column);
                let stride = column.stride;
                // SAFETY: the column has `len` rows from `to`. Clones are moved, each once. A patch's offset is that of
                // an entity within the value.
                unsafe {
                    match &batch.clones[index] {
                        _ if stride == 0 => continue,
                        Some(clones) => clones.at(done).copy_to_nonoverlapping(to, len * stride),
                        None if is_bitwise(&part.value) => repeat(part.value.pointer(), to, stride, len),
                        None => {
                            (0..len).for_each(|row| column.info.clone_value(part.value.pointer(), to.add(row * stride)))
                        }
                    }
                    for &(offset, target) in &patches[index] {
                        let mut field = to.add(offset);
                        let mut write = |entity| {
                            field.cast::<Entity>().write_unaligned(entity);
                            field = field.wrapping_add(stride);
                        };
                        match target {
                            Err(entity) => (0..len).for_each(|_| write(entity)),
                            Ok(member) => copies[member].runs(done, len).for_each(|(first, len)| {
                                for i in 0..len as u64 {
                                    write(Entity::from_bits(first.to_bits() + i));
                                }
                            }),
                        }
                    }
                }
            }
            done += len;
        }
    }

    /// For a value copied bit for bit: the offset of each entity to replace, and the member or the outsider to put there.
    fn patches(&self, part: &Part, outside: fn(Entity) -> Entity) -> Vec<(usize, Result<usize, Entity>)> {
        if is_bitwise(&part.value) { self.redirections(part, part.value.pointer(), outside) } else { Vec::new() }
    }

    /// The same for any value with a layout, with offsets counted from `start`, which is in the same allocation as its entities.
    pub(super) fn redirections(
        &self,
        part: &Part,
        start: *mut u8,
        outside: fn(Entity) -> Entity,
    ) -> Vec<(usize, Result<usize, Entity>)> {
        let mut patches = Vec::new();
        let Some(layout) = part.value.info.layout.as_ref().filter(|_| part.redirected) else { return patches };
        // SAFETY: a `Value` is valid, and its layout says where its entities are.
        unsafe {
            let fields = entity_fields(layout, part.value.info.elements(part.value.pointer()));
            for (_, field) in fields.enumerate().filter(|(position, _)| !part.kept.contains(position)) {
                let entity = field.read_unaligned();
                let target = self.positions.get(&entity).copied().ok_or_else(|| outside(entity));
                patches.extend((target != Err(entity)).then_some((field.addr() - start.addr(), target)));
            }
        }
        patches
    }
}

/// Whether the value lives in a row, and copying its bytes copies all of it.
pub(super) fn is_bitwise(value: &Value) -> bool {
    match value.info.buffer {
        // SAFETY: a `Value` is valid.
        Some(shape) => unsafe { shape.elements(value.pointer()).0 == value.pointer().wrapping_add(shape.align()) },
        None => value.info.layout.is_some() && value.info.kind == Kind::Plain,
    }
}

/// The ids of a member's components in the target world, and their archetype. Nothing after this can fail.
pub(super) fn target_of(storage: &mut Storage, parts: &[Part]) -> Result<(Vec<ComponentId>, usize), Error> {
    let ids: Vec<_> = parts.iter().map(|part| storage.registry.import(&part.value.info)).collect::<Result<_, _>>()?;
    let plan = storage.plan(None, &ids, &[])?;
    Ok((ids, storage.plans.all[plan].target))
}

/// Does everything that can panic, before the world changes.
pub(super) fn prepare(
    storage: &Storage,
    parts: &[Part],
    (ids, archetype): (Vec<ComponentId>, usize),
    count: usize,
    outside: fn(Entity) -> Entity,
) -> Batch {
    let of_kind = |kind| {
        let columns = storage.rows.archetypes[archetype].columns.iter().filter(move |column| column.kind == kind);
        columns.filter_map(|column| ids.iter().position(|id| *id == column.id)).map(|index| &parts[index].value)
    };
    let clone_all = |Part { value, .. }: &Part| {
        (value.info.layout.is_none() && value.info.kind == Kind::Plain).then(|| {
            let clones = Slots::new(&value.info, count);
            // SAFETY: a `Value` is valid, and there is room for `count`.
            (0..count).for_each(|index| unsafe { value.info.clone_value(value.pointer(), clones.at(index)) });
            clones
        })
    };
    let shared = of_kind(Kind::Shared).cloned().collect();
    // A chunk's value belongs to no one copy, so all that it refers to is outside.
    // SAFETY: a `Value` is valid, and its clone is ours to write.
    let for_chunk = |value: &Arc<Value>| unsafe {
        let clone = Value::clone_of(&value.info, value.pointer());
        value.info.visit_entities(clone.pointer(), &mut |target| *target = outside(*target));
        clone
    };
    let chunk_values = of_kind(Kind::Chunk).map(for_chunk).collect();
    Batch { archetype, clones: parts.iter().map(clone_all).collect(), shared, chunk_values, ids, spans: Vec::new() }
}

/// # Safety
///
/// The caller fills the rows before any user's code runs.
unsafe fn allocate(
    storage: &mut Storage,
    batch: &mut Batch,
    group: u32,
    count: usize,
    mut reserved: Option<Entity>,
) -> Spawned {
    let rows = &mut storage.rows;
    let target = batch.archetype;
    let capacity = rows.archetypes[target].capacity;
    let in_runs = count >= capacity && reserved.is_none();
    let mut spawned = Spawned::in_runs_of(if in_runs { capacity } else { 1 });
    if in_runs {
        rows.expect_batch(target, count);
    }
    while spawned.len() < count {
        // SAFETY: `prepare` gave the batch a value for each chunk column, and the caller fills the rows.
        let (first, at, len) = unsafe {
            if in_runs {
                let len = capacity.min(count - spawned.len());
                let first = rows.entities.take_range(len as u32, false).first;
                let index = rows.add_pool_chunk(target, group, &batch.chunk_values);
                rows.commit_run(target, index, first, len);
                rows.archetypes[target].update_open(index);
                (first, Location::new(target, index, 0), len)
            } else {
                let entity = reserved.take().unwrap_or_else(|| rows.entities.reserve());
                let at = rows.push_row(entity, target, group, &batch.chunk_values);
                rows.entities.set(entity, at);
                rows.note_new_rows(target, at.chunk(), at.row()..at.row() + 1);
                (entity, at, 1)
            }
        };
        spawned.push_run(first, len);
        batch.spans.push((at, len));
    }
    spawned
}

/// Gives a copy its sparse value, or a value whose entities are redirected one by one.
fn finish(
    storage: &mut Storage,
    entity: Entity,
    id: ComponentId,
    part: &Part,
    redirect: &mut dyn FnMut(&mut Entity),
) -> Result<(), Error> {
    let (info, from): (&Arc<ComponentInfo>, _) = (&part.value.info, storage.locate(entity)?);
    let archetype = &storage.rows.archetypes[from.archetype()];
    // SAFETY: a row's own value, or a fresh clone, is valid and ours to write. The plan adds exactly this component.
    unsafe {
        match archetype.column(id).filter(|column| column.kind != Kind::Shared) {
            // `prepare` has seen to it.
            Some(column) if column.kind == Kind::Chunk => {}
            Some(column) => info.visit_entities(archetype.value(from.chunk(), from.row(), column), redirect),
            None => {
                let mut value = Value::clone_of(info, part.value.pointer());
                info.visit_entities(value.pointer(), redirect);
                let plan = storage.plan(Some(from.archetype()), &[id], &[])?;
                storage.rows.apply(entity, Some(from), &storage.plans.all[plan], &[value.give_up()]);
            }
        }
    }
    Ok(())
}

/// Writes a value `count` times, doubling what is already written.
unsafe fn repeat(value: *const u8, to: *mut u8, size: usize, count: usize) {
    let mut written = size;
    let total = size * count;
    // SAFETY: the caller has room for `total` bytes, and each copy reads only what was written before.
    unsafe {
        value.copy_to_nonoverlapping(to, size);
        while written < total {
            let next = written.min(total - written);
            to.copy_to_nonoverlapping(to.add(written), next);
            written += next;
        }
    }
}
