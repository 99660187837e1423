//! Reading and writing components as bytes, through their layouts.

use std::fmt;
use std::mem::MaybeUninit;
use std::sync::Arc;

use smallvec::SmallVec;
use subscene_schema::{Component, ComponentSpec, Entity, Kind, Layout};

use super::info::{data_of, has_slot, plain_values};
use super::value::Value;
use super::{Column, ComponentId, ComponentInfo, Storage};
use crate::error::Error;

/// A component's value as bytes, to be added to an entity.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RawComponent<'a> {
    /// From `World::register_layout`.
    pub id: ComponentId,
    /// One value; for a buffer, its elements end to end.
    pub bytes: &'a [u8],
    /// Switches an enableable component on or off; `None` leaves it as it is, or on if it is new.
    pub enabled: Option<bool>,
}

impl<'a> RawComponent<'a> {
    /// A value that leaves the enable bit alone.
    #[inline]
    pub fn new(id: ComponentId, bytes: &'a [u8]) -> Self {
        Self { id, bytes, enabled: None }
    }
}

/// One component of one entity, whether or not the game has a type for it. `Debug` prints its value.
#[derive(Clone, Copy)]
pub struct ComponentView<'w> {
    pub(super) id: ComponentId,
    pub(super) info: &'w Arc<ComponentInfo>,
    /// Valid, and not written, for `'w`.
    pub(super) value: *mut u8,
    pub(super) enabled: bool,
    pub(super) shared: Option<&'w Arc<Value>>,
}

impl<'w> ComponentView<'w> {
    /// Its number in this world.
    #[inline]
    pub fn id(&self) -> ComponentId {
        self.id
    }

    /// Its stable name.
    pub fn name(&self) -> &'w str {
        &self.info.name
    }

    /// Its layout, unless it is managed.
    #[inline]
    pub fn layout(&self) -> Option<&'w Arc<Layout>> {
        self.info.layout.as_ref()
    }

    /// Its Rust type's attributes, if this world has met that type.
    pub fn spec(&self) -> Option<&'w ComponentSpec> {
        self.info.spec()
    }

    /// The size and alignment that it takes in a row.
    pub(crate) fn extent(&self) -> (usize, usize) {
        if matches!(self.info.kind, Kind::Plain | Kind::Buffer { .. }) {
            (self.info.size, self.info.align)
        } else {
            (0, 1)
        }
    }

    /// A clone of its value, or a share in it. `None` if the component is not `Clone`.
    pub(super) fn to_value(self) -> Option<Arc<Value>> {
        if !self.info.can_clone() {
            return None;
        }
        // SAFETY: `value` is valid.
        Some(self.shared.cloned().unwrap_or_else(|| Arc::new(unsafe { Value::clone_of(self.info, self.value) })))
    }

    /// False if it is switched off.
    #[inline]
    pub fn is_enabled(&self) -> bool {
        self.enabled
    }

    /// Appends the value, or a buffer's elements, with padding zeroed. A managed component has no bytes.
    #[inline]
    pub fn append_bytes(&self, out: &mut Vec<u8>) {
        // SAFETY: `value` is valid.
        unsafe { append_stored(self.info.layout.as_deref(), self.value, out) }
    }

    /// What [`append_bytes`](Self::append_bytes) appends.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.append_bytes(&mut bytes);
        bytes
    }
}

/// Appends a value, or a buffer's elements, with padding zeroed. A managed component has no bytes.
#[inline]
pub fn append_bytes<T: Component>(value: &T, out: &mut Vec<u8>) {
    // SAFETY: `Component` promises that the layout describes the value.
    unsafe { append_stored(T::layout(), std::ptr::from_ref(value).cast_mut().cast(), out) }
}

/// The inverse of [`append_bytes`].
pub fn from_bytes<T: Component>(bytes: &[u8]) -> Result<T, Error> {
    let layout = check_bytes(T::SPEC.name, T::layout(), bytes)?;
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: `Component` promises that the layout describes `T`, and the bytes fit it.
    unsafe {
        write_stored(layout, bytes, value.as_mut_ptr().cast());
        Ok(value.assume_init())
    }
}

/// Checks that `bytes` are one value, or whole buffer elements.
#[inline]
fn check_bytes<'a>(name: &str, layout: Option<&'a Layout>, bytes: &[u8]) -> Result<&'a Layout, Error> {
    let fits = |layout: &&Layout| {
        let is_value = |value: &[u8]| value.len() == layout.size() && layout.is_valid(value);
        if matches!(layout.kind(), Kind::Buffer { .. }) {
            bytes.chunks(layout.size()).all(is_value)
        } else {
            is_value(bytes)
        }
    };
    layout.filter(fits).ok_or_else(|| Error::InvalidBytes(name.into()))
}

/// # Safety
///
/// `bytes` passed [`check_bytes`], and `to` has room for a stored value of `layout`.
unsafe fn write_stored(layout: &Layout, bytes: &[u8], to: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe {
        let Some(shape) = layout.buffer_shape() else { return bytes.as_ptr().copy_to_nonoverlapping(to, bytes.len()) };
        shape.initialize(to);
        shape.append(to, bytes.as_ptr(), bytes.len() / layout.size());
    }
}

/// # Safety
///
/// `value` is a valid stored value of `layout`, if there is one.
#[inline]
pub(super) unsafe fn append_stored(layout: Option<&Layout>, value: *mut u8, out: &mut Vec<u8>) {
    let Some(layout) = layout else { return };
    if let ([all], None) = (layout.data_slots(), layout.buffer_shape())
        && all.len == layout.size()
    {
        // SAFETY: the caller's promise, and there is no padding.
        return out.extend_from_slice(unsafe { std::slice::from_raw_parts(value, all.len) });
    }
    // SAFETY: the caller's promise.
    unsafe {
        for element in plain_values(layout, value) {
            let start = out.len();
            for (offset, bytes) in data_of(layout, element) {
                out.resize(start + offset, 0);
                out.extend_from_slice(bytes);
            }
            out.resize(start + layout.size(), 0);
        }
    }
}

impl fmt::Debug for ComponentView<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.info.short_name();
        match &self.info.layout {
            Some(layout) => crate::value::print_value(f, layout, &self.to_bytes())?,
            // SAFETY: `value` is valid.
            None => unsafe { self.info.debug(self.value, f) }.unwrap_or_else(|| write!(f, "{name}(..)"))?,
        }
        if self.enabled { Ok(()) } else { f.write_str(" (off)") }
    }
}

impl ComponentInfo {
    /// The bytes of one default value or buffer element: the Rust type's `Default`, or else the layout's.
    pub fn default_bytes(self: &Arc<Self>) -> Vec<u8> {
        let mut bytes = Vec::new();
        if let Some(default) = self.rust.get().and_then(|rust| rust.default) {
            // SAFETY: `default` writes a valid value.
            unsafe { append_stored(self.layout.as_deref(), Value::new(self, |to| default(to)).pointer(), &mut bytes) };
        }
        if let (Some(layout), true) = (&self.layout, bytes.is_empty()) {
            bytes.resize(layout.size(), 0);
            layout.ty().write_default(&mut bytes);
        }
        bytes
    }
}

impl Storage {
    /// An entity's components, in order of name, then its sparse ones.
    #[inline]
    pub fn components(&self, entity: Entity) -> Result<impl Iterator<Item = ComponentView<'_>>, Error> {
        let at = self.locate(entity)?;
        let archetype = &self.rows.archetypes[at.archetype()];
        let in_chunk = archetype.columns.iter().map(move |column: &Column| ComponentView {
            id: column.id,
            info: &column.info,
            value: archetype.value(at.chunk(), at.row(), column),
            enabled: column.switch.is_none_or(|switch| archetype.is_enabled(at.chunk(), at.row(), switch)),
            shared: (column.kind == Kind::Shared)
                .then(|| &archetype.groups[archetype.chunks[at.chunk()].group as usize].shared[column.offset]),
        });
        let sparse = self.rows.sparse.iter().filter_map(move |set| {
            Some(ComponentView {
                id: set.id,
                info: &set.info,
                value: set.get(entity, None)?,
                enabled: true,
                shared: None,
            })
        });
        Ok(in_chunk.chain(sparse))
    }

    /// Appends the value that each of `entities` has of one component. `None` at the first that has none in its chunk.
    pub fn append_column(
        &self,
        id: ComponentId,
        entities: impl Iterator<Item = Entity>,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        let mut last = None::<(usize, &Column)>;
        for entity in entities {
            let at = self.rows.entities.locate(entity)?;
            let archetype = &self.rows.archetypes[at.archetype()];
            let column = match last {
                Some((known, column)) if known == at.archetype() => column,
                _ => last.insert((at.archetype(), archetype.column(id)?)).1,
            };
            // SAFETY: the column is of the entity's archetype, so its value is valid.
            unsafe { append_stored(column.info.layout.as_deref(), archetype.value(at.chunk(), at.row(), column), out) }
        }
        Some(())
    }

    /// Checks that an entity, or a new one, could be given these components and lose those.
    pub fn check_edit(&mut self, entity: Entity, added: &[ComponentId], removed: &[ComponentId]) -> Result<(), Error> {
        self.plan(self.rows.entities.locate(entity).map(|from| from.archetype()), added, removed).map(drop)
    }

    /// Adds and removes components, on a living entity or at a vacant handle.
    pub fn edit_raw(
        &mut self,
        entity: Entity,
        added: &[RawComponent<'_>],
        removed: &[ComponentId],
    ) -> Result<(), Error> {
        let from = match self.locate(entity) {
            Err(_) if self.rows.entities.is_vacant(entity) => None,
            found => Some(found?),
        };
        let known = |id: &ComponentId| {
            self.registry.infos().get(id.index()).ok_or_else(|| Error::InvalidBytes(format!("{id:?}")))
        };
        removed.iter().try_for_each(|id| known(id).map(drop))?;
        for raw in added {
            known(&raw.id).and_then(|info| check_bytes(&info.name, info.layout.as_deref(), raw.bytes))?;
        }
        let ids: SmallVec<[_; 16]> = added.iter().map(|raw| raw.id).collect();
        let plan = self.plan(from.map(|from| from.archetype()), &ids, removed)?;
        let plan = &self.plans.all[plan];
        if plan.revives {
            return Err(Error::NotAlive(entity));
        } else if plan.ends {
            self.rows.erase(entity);
            return Ok(());
        }
        let mut buffers = Vec::new();
        let pointer = |(raw, added): (&RawComponent<'_>, &super::plans::Added)| {
            let (Some(_), Some(layout)) = (added.info.buffer, &added.info.layout) else {
                return raw.bytes.as_ptr().cast_mut();
            };
            // SAFETY: the bytes were checked.
            let mut buffer = unsafe { Value::new(&added.info, |to| write_stored(layout, raw.bytes, to)) };
            let pointer = buffer.give_up();
            buffers.push(buffer);
            pointer
        };
        let values: SmallVec<[_; 16]> = added.iter().zip(&plan.added).map(pointer).collect();
        // SAFETY: the bytes were checked, and only the buffers, which are ours, need dropping.
        unsafe { self.rows.apply(entity, from, plan, &values) };

        for (id, enabled) in added.iter().filter_map(|raw| Some((raw.id, raw.enabled?))) {
            self.set_switch(entity, id, enabled)?;
        }
        Ok(())
    }

    /// Switches a component on or off, if the entity has it and it is enableable.
    #[inline]
    pub(super) fn set_switch(&mut self, entity: Entity, id: ComponentId, enabled: bool) -> Result<(), Error> {
        let at = self.locate(entity)?;
        let archetype = &self.rows.archetypes[at.archetype()];
        if let Some(switch) = archetype.column(id).and_then(|column| column.switch) {
            archetype.set_enabled(at.chunk(), at.row(), switch, enabled);
        }
        Ok(())
    }

    /// Calls `found` with each blob reference in any component.
    pub fn visit_blob_refs(&self, mut found: impl FnMut(u64)) {
        for archetype in &self.rows.archetypes {
            for column in &archetype.columns {
                let Some(layout) = column.info.layout.as_ref().filter(|layout| layout.has_blobs()) else {
                    continue;
                };
                for (index, chunk) in archetype.chunks.iter().enumerate() {
                    let rows = if column.stride == 0 { chunk.len().min(1) } else { chunk.len() };
                    for row in 0..rows {
                        // SAFETY: each row's value is valid, and the layout says that a `u64` is at each offset.
                        unsafe {
                            for value in column.info.elements(archetype.value(index, row, column)) {
                                for slot in layout.blob_slots().filter(|slot| has_slot(layout, *slot, value)) {
                                    found(value.add(slot.offset).cast::<u64>().read_unaligned());
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}
