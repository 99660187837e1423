//! What can go wrong with a world's entities, components and systems.

use subscene_schema::{Entity, TypeError};

const UNRESOLVED: &str = ": it is a command buffer's placeholder, kept where playback could not replace it";

/// Why an operation on a world was refused. The world is as it was before.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The handle is null or stale, or its section is not loaded.
    #[error("the entity {} is not alive{}", .0, if .0.is_placeholder() { UNRESOLVED } else { "" })]
    NotAlive(Entity),
    /// The entity lacks a component.
    #[error("the entity {0} has no `{1}`")]
    MissingComponent(Entity, &'static str),
    /// The entity does not match a query.
    #[error("the entity {0} does not match the query")]
    NoMatch(Entity),
    /// A query that should match exactly one entity does not.
    #[error("expected exactly one entity with {query}, but there are {found}")]
    #[non_exhaustive]
    NotSingle {
        /// The query's type.
        query: String,
        /// How many entities it matches.
        found: usize,
    },
    /// The world has no such resource.
    #[error("the world has no resource `{0}`; add it with `insert_resource`")]
    MissingResource(String),
    /// Two Rust types claim one stable name.
    #[error("`{first}` and `{second}` are both the component `{name}`; give one `#[component(name = \"..\")]`")]
    #[non_exhaustive]
    NameClash {
        /// The stable name.
        name: &'static str,
        /// The type that the world met first.
        first: &'static str,
        /// The other.
        second: &'static str,
    },
    /// A component was baked with a layout that differs from the code's. Bake again, or call
    /// [`World::register`](crate::World::register) before loading to have it converted.
    #[error("the component `{component}` does not match its baked form: {difference}")]
    #[non_exhaustive]
    LayoutMismatch {
        /// The stable name.
        component: String,
        /// The first field that differs.
        difference: TypeError,
    },
    /// A bundle lists a component twice.
    #[error("`{0}` is given twice")]
    DuplicateComponent(String),
    /// One entity's components would not fit a chunk.
    #[error("one entity's components must fit a 16 KiB chunk, and these do not: {0}")]
    TooLarge(String),
    /// A managed component stands in the way of copying.
    #[error("`{0}` must implement `Clone` to be copied")]
    NotCloneable(String),
    /// Untyped bytes are not a value of their component.
    #[error("the bytes are not a valid `{0}`")]
    InvalidBytes(String),
    /// A value cannot be stored as a blob.
    #[error("cannot make the blob: {0}")]
    InvalidBlob(String),
    /// No loaded scene has brought this asset.
    #[error(
        "the asset {0} is not loaded; a scene brings the assets that it refers to, and a `*.collection.ron` whole folders"
    )]
    MissingAsset(String),
    /// A reference to no asset was read.
    #[error("the asset reference is null; `is_null` tells so before it is read")]
    NullAsset,
    /// An asset cannot be read as the type that was asked for.
    #[error("the asset `{path}` cannot be read as a `{wanted}`: {difference}")]
    #[non_exhaustive]
    AssetMismatch {
        /// Its path.
        path: String,
        /// The type that was asked for.
        wanted: String,
        /// How that differs.
        difference: TypeError,
    },
    /// Something would be borrowed mutably and borrowed again.
    #[error(
        "`{0}` is written and also read or written elsewhere; separate queries with `With` and `Without`, or use `Either`"
    )]
    Aliased(String),
    /// Systems or groups cannot be put in order.
    #[error("{0}")]
    Schedule(String),
    /// A command used a placeholder from another command buffer.
    #[error("a placeholder entity was used outside the command buffer that made it")]
    ForeignPlaceholder,
    /// A command's value holds a placeholder inside a type that playback cannot reach into.
    #[error(
        "the field `{field}` of `{component}` holds a placeholder entity that playback cannot replace; \
         keep it in a type with `#[derive(HoldsEntities)]`"
    )]
    #[non_exhaustive]
    UnreachablePlaceholder {
        /// The managed component's stable name.
        component: &'static str,
        /// Its field.
        field: &'static str,
    },
    /// A system returned an error of its own, with this message.
    #[error("{0}")]
    Failed(String),
    /// A system failed, or could not be added.
    #[error("in the system `{system}`: {cause}")]
    #[non_exhaustive]
    System {
        /// Its name.
        system: String,
        /// What went wrong.
        cause: Box<Error>,
    },
    /// A snapshot could not be taken or restored.
    #[error("the snapshot is refused: {0}")]
    Snapshot(String),
}

/// A type's name with its module paths removed.
pub(crate) fn short_type_name<T: ?Sized>() -> String {
    shorten(std::any::type_name::<T>())
}

pub(crate) fn shorten(type_name: &str) -> String {
    let words = type_name.split_inclusive(|c: char| !(c.is_alphanumeric() || "_:{}".contains(c)));
    words.map(|word| word.rsplit("::").find(|part| *part != "{{closure}}").unwrap_or(word)).collect()
}

/// The message, since this is what `unwrap`, and `?` in `main`, show.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}
