//! A material, said in the terms of the renderer's one shader.

use std::sync::Arc;

use kiss3d::prelude::{AlphaMode, SceneNode3d};
use kiss3d::resource::Texture;
use subscene_render::{Alpha, MaterialTexture, PbrMaterial, TextureSlot};
use subscene_runtime::prelude::*;

use super::color;
use super::textures::{Recipe, black};
use crate::notes::note;

const LIT_SLOTS: [TextureSlot; 5] = [
    TextureSlot::Color,
    TextureSlot::Normal,
    TextureSlot::MetallicRoughness,
    TextureSlot::Emissive,
    TextureSlot::Occlusion,
];

/// Leaves the textures that the shader has a slot for, and that lie as the most important one does, since it has one set of
/// coordinates. That texture comes first.
pub fn drop_unusable_textures(material: &mut PbrMaterial) {
    let rank = |map: &MaterialTexture| LIT_SLOTS.iter().position(|slot| *slot == map.slot);
    if material.unlit {
        material.textures.retain(|map| map.slot == TextureSlot::Color);
    }
    for map in material.textures.extract_if(.., |map| rank(map).is_none()) {
        note(format!("the viewer draws no `{:?}` textures", map.slot));
    }
    material.textures.sort_by_key(rank);
    let Some(&first) = material.textures.first() else { return };
    for map in material.textures.extract_if(.., |map| (map.uv_set, map.transform) != (first.uv_set, first.transform)) {
        note(format!("the viewer leaves out a `{:?}` texture that lies unlike its `{:?}` one", map.slot, first.slot));
    }
}

/// `palette` stands in for the colour texture of a material that has none.
pub fn dress(
    node: &mut SceneNode3d,
    material: &PbrMaterial,
    palette: Option<Arc<Texture>>,
    mut upload: impl FnMut(&MaterialTexture, Recipe) -> Option<Arc<Texture>>,
) {
    let mut texture = |slot, recipe| upload(material.texture(slot)?, recipe);
    let mut base = material.color;
    node.enable_backface_culling(true).set_alpha_mode(match material.alpha {
        Alpha::Opaque => AlphaMode::Opaque,
        Alpha::Mask(cutoff) => AlphaMode::Mask(cutoff),
        Alpha::Blend => {
            // The renderer blends only what has a factor below 1, whatever its texture's alpha.
            base.w = base.w.min(0.999);
            AlphaMode::Blend
        }
    });
    let colors = texture(TextureSlot::Color, Recipe::AsBaked).or(palette);
    if let Some(colors) = &colors {
        node.set_texture(colors.clone());
    }

    if material.unlit {
        // A black surface that no light reaches, and that glows in its colour.
        node.set_color(color(Vec3::ZERO.extend(base.w))).set_light_layers(0).set_ao_map(black());
        node.set_emissive(color(base.with_w(1.0)));
        if let Some(colors) = colors {
            node.set_emissive_map(colors);
        }
        return;
    }

    node.set_color(color(base)).set_emissive(color(material.emissive.extend(1.0)));
    node.set_metallic(material.metallic).set_roughness(material.roughness);
    if let Some(map) = texture(TextureSlot::MetallicRoughness, Recipe::metallic_roughness(material)) {
        node.set_metallic_roughness_map(map);
    }
    if let Some(map) = texture(TextureSlot::Normal, Recipe::Normal { scale: material.normal_scale.to_bits() }) {
        node.set_normal_map(map);
    }
    if let Some(map) = texture(TextureSlot::Occlusion, Recipe::occlusion(material)) {
        node.set_ao_map(map);
    }
    if let Some(map) = texture(TextureSlot::Emissive, Recipe::AsBaked) {
        node.set_emissive_map(map);
    }

    // Head on, the shader reflects 0.16 times the square of this.
    let reflectance = 2.5 * (material.ior - 1.0) / (material.ior + 1.0) * material.specular.sqrt();
    node.set_reflectance(reflectance).set_specular_tint(color(material.specular_color.extend(1.0)));
    node.set_clearcoat(material.clearcoat, material.clearcoat_roughness);
    node.set_anisotropy(material.anisotropy_strength, material.anisotropy_rotation);
    node.set_transmission(material.transmission).set_ior(material.ior).set_thickness(material.thickness);
    node.set_attenuation(color(material.attenuation_color.extend(1.0)), material.attenuation_distance);
}
