//! Queries: which entities to visit, and what to borrow from each.
//!
//! A query is a type. Its first parameter says what to fetch, and its second what else must hold:
//!
//! | Fetch | Gives |
//! |---|---|
//! | `&T`, `&mut T` | The component. An entity that lacks it, or has it switched off, is skipped. |
//! | `Entity` | The handle. |
//! | `Option<D>` | `Some` where `D` would match. |
//! | [`Present<D>`] | `D`, even where it is switched off. |
//! | [`Switch<T>`] | The enable bit, on or off. |
//! | a tuple, or an [`Aspect`] | Each of its parts. |
//!
//! | Filter | Holds when |
//! |---|---|
//! | [`With<T>`], [`Without<T>`] | `T` is there and on; or it is not. |
//! | [`Off<T>`] | `T` is there and switched off. |
//! | [`Changed<T>`] | `T`'s chunk was borrowed mutably, or gained an entity, since the system last ran. |
//! | [`Added<T>`], [`Removed<T>`] | The entity has gained `T`, or has lost it, since the system last ran. |
//! | a tuple; [`Or`] of a tuple | All do; any does. |
//! | [`Include<T>`] | Always. Mentioning `Prefab` or `Disabled`, in any way, stops them being skipped. |
//! | [`WriteGroups`] | The entity has no unmentioned member of the write group of a component that is written. |
#![allow(unsafe_code)]

mod access;
mod data;
mod filter;
mod internal;
mod iter;
mod lookup;
mod roster;
mod state;
mod term;
mod transition;
mod view;

pub(crate) use access::Access;
#[doc(hidden)]
pub use access::Terms;
pub use data::{EntityIds, Present, Switch, Switches};
pub use filter::{Changed, Include, Off, Or, With, Without, WriteGroups};
pub use iter::{Chunk, Iter};
pub use lookup::Lookup;
pub use roster::Roster;
#[doc(hidden)]
pub use state::QueryState;
pub use subscene_schema::Aspect;
pub(crate) use term::Ticks;
#[doc(hidden)]
pub use term::{ChunkRef, Rows, Term};
pub use term::{QueryData, QueryFilter, ReadOnly};
pub use transition::{Added, Removed};
pub use view::Query;

#[doc(hidden)]
pub use crate::storage::Archetype;
