//! Which transform components each entity gets, from the flags requested on it and on its relatives.
//!
//! `docs/transforms.md` states the rules.

mod flags;
mod pose;
mod rules;
mod values;

pub use flags::TransformUsageFlags;
pub(crate) use pose::Pose;
pub(crate) use rules::{Decisions, Node, Outcome, decide};
pub(crate) use values::Transforms;
