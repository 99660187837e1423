//! A tower defense with no window. `docs/plugins.md` walks through its plugin.
#![allow(missing_docs)]

#[cfg(feature = "bake")]
pub mod baking;
pub mod components;
pub mod game;
