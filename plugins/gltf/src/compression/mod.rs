//! Compressed geometry. Each decoder is a feature of this crate.

#[cfg(feature = "draco")]
pub mod draco;
#[cfg(feature = "meshopt")]
mod filters;
#[cfg(feature = "meshopt")]
pub mod meshopt;

use std::collections::BTreeMap;

pub const DRACO: &str = "KHR_draco_mesh_compression";

/// A primitive's geometry, out of Draco.
pub struct Decoded {
    /// Three for each triangle. A cloud of points has none.
    pub indices: Vec<u32>,
    /// By Draco's id: the numbers, and how many of them each vertex has.
    pub attributes: BTreeMap<u32, (Vec<f32>, usize)>,
}

/// The feature that decodes an extension, and whether it is on.
pub fn feature_for(extension: &str) -> Option<(&'static str, bool)> {
    match extension {
        DRACO => Some(("draco", cfg!(feature = "draco"))),
        "EXT_meshopt_compression" | "KHR_meshopt_compression" => Some(("meshopt", cfg!(feature = "meshopt"))),
        _ => None,
    }
}

#[cfg(not(feature = "draco"))]
pub mod draco {
    pub fn decode(_: &[u8], _: usize, _: &crate::budget::Budget) -> Result<super::Decoded, String> {
        Err("`bake` was built without the feature `draco`".into())
    }
}

#[cfg(not(feature = "meshopt"))]
pub mod meshopt {
    pub fn decode(_: &[u8], _: usize, _: usize, _: &str, _: Option<&str>) -> Result<Vec<u8>, String> {
        Err("`bake` was built without the feature `meshopt`".into())
    }
}
