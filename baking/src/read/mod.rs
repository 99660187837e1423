//! Reading the scenes folder, and recording what was read.

mod fingerprints;
mod folder;
mod inputs;
mod scan;
mod sources;
mod spelling;

pub use fingerprints::{Fingerprints, Table};
pub use folder::{Folder, Unreadable};
pub use inputs::{Input, Inputs};
pub use sources::{Parsed, SceneFile, Sources, Store};
