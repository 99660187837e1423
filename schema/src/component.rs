//! [`Component`]: what a world needs to know about a Rust type.
#![allow(unsafe_code)]

use std::fmt;
use std::hash::Hasher;

use crate::{Entity, Layout};

/// Where a component's values live.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// One value per entity, in a column of its chunk. A tag takes no space.
    Plain,
    /// A list per entity, in a column until it outgrows `capacity`.
    Buffer {
        /// How many elements fit in the chunk.
        capacity: u32,
    },
    /// One interned value for many entities. Entities with different values never share a chunk.
    Shared,
    /// One plain value per chunk.
    Chunk,
    /// One value per entity, outside the chunks, so that adding and removing it moves nothing. Never baked.
    Sparse,
}

impl Kind {
    /// The inline capacity of a buffer that states none: as many elements of this size as fit 128 bytes.
    pub const fn default_capacity(element_size: usize) -> u32 {
        match 128usize.checked_div(element_size) {
            Some(capacity) => capacity as u32,
            None => 0,
        }
    }
}

/// A component's attributes, as `#[component(..)]` gives them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ComponentSpec {
    /// The stable name, which is the component's identity.
    pub name: &'static str,
    /// Where its values live.
    pub kind: Kind,
    /// Whether it can be switched off without a structural change.
    pub enableable: bool,
    /// Whether it outlives `destroy`.
    pub cleanup: bool,
    /// Whether it exists only for baking systems.
    pub baking_only: bool,
    /// Whether saves and unloaded sections forget what the game does to it.
    pub transient: bool,
    /// The components whose write groups it is a member of.
    pub write_groups: &'static [&'static str],
    /// Names that it used to have.
    pub aliases: &'static [&'static str],
    /// Its doc comment.
    pub doc: &'static str,
}

impl ComponentSpec {
    /// A component with no other attribute.
    pub const fn new(name: &'static str, kind: Kind) -> Self {
        Self {
            name,
            kind,
            enableable: false,
            cleanup: false,
            baking_only: false,
            transient: false,
            write_groups: &[],
            aliases: &[],
            doc: "",
        }
    }
}

/// The optional traits that a component turned out to implement.
#[allow(clippy::type_complexity, reason = "each is the signature of one std trait's method")]
#[non_exhaustive]
pub struct Abilities<T> {
    /// `Clone`, which instantiating a managed component needs.
    pub clone: Option<fn(&T) -> T>,
    /// `Default`, for omitted and newly added fields.
    pub default: Option<fn() -> T>,
    /// `Debug`, for printing a managed component.
    pub debug: Option<fn(&T, &mut fmt::Formatter<'_>) -> fmt::Result>,
    /// `Eq` and `Hash`, which interning a managed shared value needs.
    pub intern: Option<(fn(&T, &T) -> bool, fn(&T, &mut dyn Hasher))>,
    /// Visits the entities in a managed component. A layout already says where a baked one's are.
    pub visit_entities: Option<fn(&mut T, &mut dyn FnMut(&mut Entity))>,
    /// Names a field of a managed component in which a command buffer's placeholder can be seen.
    #[doc(hidden)]
    pub find_placeholder: Option<fn(&T) -> Option<&'static str>>,
}

impl<T> Default for Abilities<T> {
    fn default() -> Self {
        Self { clone: None, default: None, debug: None, intern: None, visit_entities: None, find_placeholder: None }
    }
}

/// A type that entities can have. Derive it.
///
/// # Safety
///
/// [`layout`](Self::layout) must always return the same value. If that is a layout, it must describe `Self` as
/// [`Plain`](crate::Plain) demands, agree with [`SPEC`](Self::SPEC), and `Self` must be plain data. Only
/// [`Buffer`](crate::Buffer) may have [`Kind::Buffer`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a component",
    note = "add `#[derive(Component)]`; for a buffer's element type, use `Buffer<{Self}>`"
)]
pub unsafe trait Component: Send + Sync + Sized + 'static {
    /// Its name and attributes.
    const SPEC: ComponentSpec;

    /// How it is baked, or `None` for a managed component.
    fn layout() -> Option<&'static Layout>;

    /// What else can be done with a value.
    fn abilities() -> Abilities<Self>;
}

/// A field of a managed component whose entities follow `instantiate` and command buffer playback. For a type of your
/// own, derive it.
pub trait HoldsEntities {
    /// Calls `visit` on each handle.
    fn visit_entities(&mut self, visit: &mut dyn FnMut(&mut Entity));
}

impl HoldsEntities for Entity {
    fn visit_entities(&mut self, visit: &mut dyn FnMut(&mut Entity)) {
        visit(self);
    }
}

impl<T: HoldsEntities + ?Sized> HoldsEntities for Box<T> {
    fn visit_entities(&mut self, visit: &mut dyn FnMut(&mut Entity)) {
        T::visit_entities(self, visit);
    }
}

macro_rules! holds_each {
    ($([$($generics:tt)*] $collection:ty => $iterate:ident),*) => {$(
        impl<T: HoldsEntities, $($generics)*> HoldsEntities for $collection {
            fn visit_entities(&mut self, visit: &mut dyn FnMut(&mut Entity)) {
                for item in self.$iterate() {
                    item.visit_entities(visit);
                }
            }
        }
    )*};
}

holds_each!(
    [] Option<T> => iter_mut,
    [] [T] => iter_mut,
    [const N: usize] [T; N] => iter_mut,
    [] Vec<T> => iter_mut,
    [] std::collections::VecDeque<T> => iter_mut,
    [K] std::collections::BTreeMap<K, T> => values_mut,
    [K, S] std::collections::HashMap<K, T, S> => values_mut
);
