//! [`ComponentInfo`]: how to handle a component's values with its type erased.

use std::any::{TypeId, type_name};
use std::fmt;
use std::hash::{BuildHasher, Hasher};
use std::sync::{Arc, OnceLock};

use subscene_schema::{BufferShape, Component, ComponentSpec, Entity, Kind, Layout, Slot};

/// A component, known by its layout, its Rust type, or both.
///
/// Each unsafe method needs its pointers to point to valid values of this component, except `to`, which is room for
/// one. Plain values may be unaligned.
#[derive(Clone)]
pub struct ComponentInfo {
    pub name: String,
    pub kind: Kind,
    pub enableable: bool,
    pub cleanup: bool,
    /// The size and alignment of a stored value.
    pub(super) size: usize,
    pub(super) align: usize,
    /// `None` for a managed component.
    pub(super) layout: Option<Arc<Layout>>,
    pub(super) buffer: Option<BufferShape>,
    /// Set at the first typed use, which may come after an image brought the layout.
    pub(super) rust: OnceLock<RustType>,
    drop: Option<unsafe fn(*mut u8)>,
}

type Visit = unsafe fn(*mut u8, &mut dyn FnMut(&mut Entity));
type Intern = (unsafe fn(*const u8, *const u8) -> bool, unsafe fn(*const u8, &mut dyn Hasher));

#[derive(Clone)]
pub struct RustType {
    pub id: TypeId,
    pub name: &'static str,
    pub spec: ComponentSpec,
    pub layout: Option<&'static Layout>,
    clone: Option<unsafe fn(*const u8, *mut u8)>,
    pub(super) default: Option<unsafe fn(*mut u8)>,
    debug: Option<unsafe fn(*const u8, &mut fmt::Formatter<'_>) -> fmt::Result>,
    intern: Option<Intern>,
    visit: Option<Visit>,
}

impl RustType {
    pub fn of<T: Component>() -> Self {
        // A function pointer cannot capture, so each asks `T` again; the call folds to a constant.
        macro_rules! erase {
            ($ability:ident, |$($argument:ident),*| $body:expr) => {
                match T::abilities().$ability {
                    None => None,
                    Some(_) => Some(|$($argument),*| {
                        #[allow(unused_variables)]
                        let $ability = T::abilities().$ability.expect("a component's abilities never change");
                        // SAFETY: the callers in `ComponentInfo` pass pointers to `T`s, or to room for one.
                        unsafe { $body }
                    }),
                }
            };
        }
        let equal: Option<unsafe fn(*const u8, *const u8) -> bool> =
            erase!(intern, |a, b| intern.0(&*a.cast(), &*b.cast()));
        let hash: Option<unsafe fn(*const u8, &mut dyn Hasher)> =
            erase!(intern, |a, hasher| intern.1(&*a.cast(), hasher));
        Self {
            id: TypeId::of::<T>(),
            name: type_name::<T>(),
            spec: T::SPEC,
            layout: T::layout(),
            clone: erase!(clone, |from, to| to.cast::<T>().write(clone(&*from.cast()))),
            default: erase!(default, |to| to.cast::<T>().write(default())),
            debug: erase!(debug, |value, f| debug(&*value.cast(), f)),
            intern: equal.zip(hash),
            visit: erase!(visit_entities, |value, visit| visit_entities(&mut *value.cast(), visit)),
        }
    }
}

#[allow(clippy::missing_safety_doc, reason = "stated once, on the type")]
impl ComponentInfo {
    pub fn of_layout(layout: Arc<Layout>) -> Self {
        let (size, align) = layout.stored();
        Self {
            name: layout.name().into(),
            kind: layout.kind(),
            enableable: layout.is_enableable(),
            cleanup: false,
            size,
            align,
            buffer: layout.buffer_shape(),
            layout: Some(layout),
            rust: OnceLock::new(),
            drop: None,
        }
    }

    pub fn layout(&self) -> Option<&Arc<Layout>> {
        self.layout.as_ref()
    }

    pub fn of_type<T: Component>() -> Self {
        const {
            let own_rows = matches!(T::SPEC.kind, Kind::Plain | Kind::Buffer { .. });
            assert!(own_rows || !T::SPEC.enableable, "only plain components and buffers are enableable");
            assert!(
                !(matches!(T::SPEC.kind, Kind::Chunk) && std::mem::needs_drop::<T>()),
                "a chunk value is plain data"
            );
            assert!(align_of::<T>() <= 4096, "a component can be aligned to 4096 at most");
        }
        let layout = T::layout();
        assert!(layout.is_some() || !matches!(T::SPEC.kind, Kind::Chunk), "a chunk component needs a layout");
        unsafe fn drop<T>(value: *mut u8) {
            // SAFETY: `drop_value` passes a valid `T`.
            unsafe { value.cast::<T>().drop_in_place() }
        }
        Self {
            name: T::SPEC.name.into(),
            kind: T::SPEC.kind,
            enableable: T::SPEC.enableable,
            cleanup: T::SPEC.cleanup,
            size: size_of::<T>(),
            align: align_of::<T>(),
            buffer: layout.and_then(Layout::buffer_shape),
            layout: layout.cloned().map(Arc::new),
            rust: RustType::of::<T>().into(),
            drop: std::mem::needs_drop::<T>().then_some(drop::<T>),
        }
    }

    pub fn short_name(&self) -> &str {
        self.name.rsplit("::").next().unwrap_or_default()
    }

    pub fn spec(&self) -> Option<&ComponentSpec> {
        self.rust.get().map(|rust| &rust.spec)
    }

    #[inline]
    pub fn needs_drop(&self) -> bool {
        self.drop.is_some() || self.buffer.is_some()
    }

    pub fn can_clone(&self) -> bool {
        self.layout.is_some() || self.managed().is_some_and(|rust| rust.clone.is_some())
    }

    fn managed(&self) -> Option<&RustType> {
        self.rust.get().filter(|_| self.layout.is_none())
    }

    pub(super) unsafe fn drop_value(&self, value: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe {
            match (self.buffer, self.drop) {
                (Some(shape), _) => shape.free(value),
                (None, Some(drop)) => drop(value),
                (None, None) => {}
            }
        }
    }

    /// Panics unless [`can_clone`](Self::can_clone).
    pub(super) unsafe fn clone_value(&self, from: *const u8, to: *mut u8) {
        // SAFETY: the caller's promise; a value with a layout is plain bytes, or a buffer of them.
        unsafe {
            if let Some(shape) = self.buffer {
                let (elements, len) = shape.elements(from.cast_mut());
                shape.initialize(to);
                shape.append(to, elements, len);
            } else if self.layout.is_some() {
                from.copy_to_nonoverlapping(to, self.size);
            } else {
                self.managed().and_then(|rust| rust.clone).expect("checked by `can_clone`")(from, to);
            }
        }
    }

    /// The plain values in `value`: itself, or a buffer's elements. Empty for a managed component.
    #[inline]
    pub(super) unsafe fn elements(&self, value: *mut u8) -> impl Iterator<Item = *mut u8> + use<> {
        // SAFETY: the caller's promise.
        self.layout.as_ref().map(|layout| unsafe { plain_values(layout, value) }).into_iter().flatten()
    }

    pub fn may_hold_entities(&self) -> bool {
        self.layout.as_ref().is_none_or(|layout| layout.has_entities())
    }

    /// Needs `value` to be writable.
    pub(super) unsafe fn visit_entities(&self, value: *mut u8, visit: &mut dyn FnMut(&mut Entity)) {
        // SAFETY: the caller's promise; the layout says that an entity is at each offset.
        unsafe {
            match &self.layout {
                Some(layout) => visit_plain_entities(layout, self.elements(value), visit),
                None => self.managed().and_then(|rust| rust.visit).into_iter().for_each(|each| each(value, visit)),
            }
        }
    }

    /// The bytes of one plain value that are not padding.
    unsafe fn data(&self, value: *const u8) -> impl Iterator<Item = &[u8]> {
        // SAFETY: the caller's promise.
        self.layout.iter().flat_map(move |layout| unsafe { data_of(layout, value) }).map(|(_, bytes)| bytes)
    }

    /// For shared and chunk values. Plain ones compare by their bits.
    pub(super) unsafe fn equal(&self, a: *const u8, b: *const u8) -> bool {
        // SAFETY: the caller's promise.
        unsafe {
            match self.managed() {
                Some(rust) => a == b || rust.intern.is_some_and(|(equal, _)| equal(a, b)),
                None => self.data(a).eq(self.data(b)),
            }
        }
    }

    pub(super) unsafe fn hash(&self, value: *const u8) -> u64 {
        let mut hasher = foldhash::fast::FixedState::default().build_hasher();
        // SAFETY: the caller's promise.
        unsafe {
            match self.managed().and_then(|rust| rust.intern) {
                Some((_, hash)) => hash(value, &mut hasher),
                None => self.data(value).for_each(|bytes| hasher.write(bytes)),
            }
        }
        hasher.finish()
    }

    /// `None` unless the Rust type is known and is `Debug`.
    pub(super) unsafe fn debug(&self, value: *const u8, f: &mut fmt::Formatter<'_>) -> Option<fmt::Result> {
        // SAFETY: the caller's promise.
        self.rust.get()?.debug.map(|debug| unsafe { debug(value, f) })
    }
}

/// Whether a value has a slot, which depends on its enums' tags.
///
/// # Safety
///
/// `value` is a valid value or element of `layout`.
#[inline]
pub(super) unsafe fn has_slot(layout: &Layout, slot: Slot, value: *const u8) -> bool {
    // SAFETY: the layout only asks for the tags that the value has, and those are initialised.
    layout.has_slot(slot, |offset| unsafe { value.add(offset).read() })
}

/// The stretches of a value that are not padding, each with its offset.
///
/// # Safety
///
/// `value` is a valid value or element of `layout`, and is not written while the result is used.
#[inline]
pub(super) unsafe fn data_of(layout: &Layout, value: *const u8) -> impl Iterator<Item = (usize, &[u8])> {
    // SAFETY: the caller's promise, and what is not padding in the variants that the value has is initialised.
    layout.data_slots().iter().filter_map(move |slot| unsafe {
        has_slot(layout, *slot, value)
            .then(|| (slot.offset, std::slice::from_raw_parts(value.add(slot.offset), slot.len)))
    })
}

/// Where each entity of these values is. An image's layout need not align it.
///
/// # Safety
///
/// Each of `values` is a valid value or element of `layout`, for as long as the result is used.
#[inline]
pub(super) unsafe fn entity_fields(
    layout: &Layout,
    values: impl Iterator<Item = *mut u8>,
) -> impl Iterator<Item = *mut Entity> {
    values.flat_map(move |value| {
        // SAFETY: the caller's promise.
        let held = layout.entity_slots().iter().filter(move |slot| unsafe { has_slot(layout, **slot, value) });
        held.map(move |slot| value.wrapping_add(slot.offset).cast())
    })
}

/// # Safety
///
/// Each of `values` is a valid, writable value or element of `layout`.
#[inline]
pub(super) unsafe fn visit_plain_entities(
    layout: &Layout,
    values: impl Iterator<Item = *mut u8>,
    mut visit: impl FnMut(&mut Entity),
) {
    // SAFETY: the caller's promise, and the layout says that an entity is at each.
    unsafe {
        for field in entity_fields(layout, values) {
            let mut entity = field.read_unaligned();
            visit(&mut entity);
            field.write_unaligned(entity);
        }
    }
}

/// The plain values in a stored value: itself, or a buffer's elements.
///
/// # Safety
///
/// `value` is a valid stored value of `layout`.
#[inline]
pub(super) unsafe fn plain_values(layout: &Layout, value: *mut u8) -> impl Iterator<Item = *mut u8> + use<> {
    // SAFETY: the caller's promise.
    let ((first, len), stride) =
        (layout.buffer_shape().map_or((value, 1), |shape| unsafe { shape.elements(value) }), layout.size());
    (0..len).map(move |index| first.wrapping_add(index * stride))
}
