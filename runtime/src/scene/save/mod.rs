//! Saved games: the [state](super::state) of a whole world, in a form that outlasts patches.
//!
//! A world gives a [`Capture`], which any thread can turn into bytes. Those are read as a [`Save`], which a world resumes. On the way
//! out each handle becomes an identity, and on the way in each identity is recognised among the objects that the library has now.

mod capture;
#[cfg(feature = "serde")]
mod codecs;
mod compare;
mod error;
mod file;
mod likeness;
mod naming;
mod read;
mod recognise;
mod registry;
mod rehearsal;
mod renames;
mod resume;
mod stock;
mod text;
mod write;

pub use capture::Capture;
pub use compare::losses_between;
pub use error::SaveError;
pub use file::Save;
pub use resume::Resumed;
