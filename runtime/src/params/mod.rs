//! What a system can ask for, and how that is borrowed from a world. `system` runs them, and exports them.

mod claim;
mod commands;
mod events;
mod group;
mod param;

pub(crate) use claim::Claim;
pub(crate) use commands::Playback;
pub use commands::{Commands, Outbox, ThisSystem};
pub use events::{EventReader, EventWriter, Events};
pub use group::Group;
pub use param::{Either, Local, Res, ResMut, Run, Setup, SystemParam};
