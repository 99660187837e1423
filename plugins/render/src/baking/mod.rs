//! The bakers.
//!
//! ```text
//! renderer ─┬─ geometry ── meshes      what a `MeshRenderer` draws
//!           └─ materials ── textures ── images
//! ```

mod drawn;
mod environment;
mod geometry;
mod heights;
mod images;
mod lod;
mod materials;
mod meshes;
mod overrides;
mod reach;
mod renderer;
mod settings;
mod textures;

use subscene_baking::{Plugin, Target, TransformUsageFlags as Usage};
use subscene_runtime::Buffer;

pub use drawn::DrawnMesh;
pub use heights::{HeightField, HeightGrid};

use crate::{BaseColor, Camera, Deformable, DisableRendering, Drawable, EmissiveColor, Environment, Light};
use crate::{LodRange, OuterLodRange, RenderFilter};

/// `MeshRenderer`, `MaterialOverride`, `LodGroup`, `Camera`, `Light`, `Environment`, `BaseColor`, `EmissiveColor` and
/// `DisableRendering`; and the settings `textures` and `meshes`.
pub fn plugin() -> Plugin {
    let plugin = Plugin::new("render")
        .baker(renderer::bake_mesh_renderer)
        .baker(overrides::check_material_override)
        .baker(lod::check_lod_group)
        .baker(environment::bake_environment)
        .baker(reach::bake_camera_reach)
        .baker(reach::bake_light_reach)
        .surface(drawn::surface)
        .settings::<settings::TextureSettings>(settings::TEXTURES)
        .settings::<settings::MeshSettings>(settings::MESHES)
        .warning(lod::NEVER_DRAWN)
        .warning(materials::NEEDS_TARGET)
        .warning(materials::UNUSED_MATERIAL_FIELD)
        .warning(materials::TEXTURE_COORDINATES)
        .warning(meshes::NOT_SIMPLIFIED)
        .warning(renderer::STRAY_CUBE)
        .component::<Camera>(Usage::RENDERABLE)
        .component::<Light>(Usage::RENDERABLE)
        .component::<BaseColor>(Usage::NONE)
        .component::<EmissiveColor>(Usage::NONE)
        .component::<DisableRendering>(Usage::NONE)
        .only_for::<Drawable>(Target::CLIENTS)
        .only_for::<Deformable>(Target::CLIENTS)
        .only_for::<RenderFilter>(Target::CLIENTS)
        .only_for::<LodRange>(Target::CLIENTS)
        .only_for::<Buffer<OuterLodRange>>(Target::CLIENTS)
        .only_for::<Environment>(Target::CLIENTS)
        .only_for::<Camera>(Target::CLIENTS)
        .only_for::<Light>(Target::CLIENTS)
        .only_for::<BaseColor>(Target::CLIENTS)
        .only_for::<EmissiveColor>(Target::CLIENTS)
        .only_for::<DisableRendering>(Target::CLIENTS);
    if cfg!(feature = "astc") { plugin } else { plugin.refuse_target(Target::Mobile, textures::NO_ASTC) }
}
