//! The bakers.

mod geometry;
mod lod;
mod materials;
mod reach;
mod renderer;

use subscene_baking::{Plugin, TransformUsageFlags as Usage};

use crate::{BaseColor, Camera, DisableRendering, EmissiveColor, Light};

/// `MeshRenderer`, `LodGroup`, `Camera`, `Light`, `BaseColor`, `EmissiveColor` and `DisableRendering`.
pub fn plugin() -> Plugin {
    Plugin::new("render")
        .baker(renderer::bake_mesh_renderer)
        .baker(lod::check_lod_group)
        .baker(reach::bake_camera_reach)
        .baker(reach::bake_light_reach)
        .warning(lod::NEVER_DRAWN)
        .component::<Camera>(Usage::RENDERABLE)
        .component::<Light>(Usage::RENDERABLE)
        .component::<BaseColor>(Usage::NONE)
        .component::<EmissiveColor>(Usage::NONE)
        .component::<DisableRendering>(Usage::NONE)
}
