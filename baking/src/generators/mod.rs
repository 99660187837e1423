//! The plugin that every project has. Its generators use nothing that another plugin could not.

mod scatter;
mod tile_map;

use crate::plugin::Plugin;

pub fn plugin() -> Plugin {
    Plugin::new("subscene").generator(tile_map::tile_map).generator(scatter::scatter).baker(crate::bakers::collect)
}
