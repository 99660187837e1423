//! The bundled generators. They use nothing that another plugin could not.

mod scatter;
mod tile_map;

use crate::plugin::Plugin;

pub fn plugin() -> Plugin {
    Plugin::new("subscene").generator(tile_map::tile_map).generator(scatter::scatter)
}
