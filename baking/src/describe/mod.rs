//! Telling people what a project has: its components, their Rust types, and where an object's values come from.

mod explain;
mod listing;
mod origins;
mod rust;

pub(crate) use explain::explain;
pub use listing::ComponentListing;
pub(crate) use listing::{list_components, listing_of};
pub(crate) use origins::Origins;
pub(crate) use rust::types as rust_types;
