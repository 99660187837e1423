//! The plugin that every project has.

mod ground;
mod scatter;
mod tile_map;

pub use ground::land;

use crate::plugin::Plugin;

pub fn plugin() -> Plugin {
    Plugin::new("subscene").generator(tile_map::tile_map).generator(scatter::scatter).baker(crate::bakers::collect)
}
