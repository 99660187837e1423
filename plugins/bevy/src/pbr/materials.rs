//! A baked material as a `StandardMaterial`.

use bevy_asset::Handle;
use bevy_color::{ColorToComponents, LinearRgba};
use bevy_image::Image;
use bevy_material::AlphaMode;
use bevy_mesh::UvChannel;
use bevy_pbr::StandardMaterial;
use subscene_render::{Alpha, MaterialTexture, PbrMaterial, TextureSlot};

use super::warn_once;

/// All of its textures have one transform. The caller sets `cull_mode`, which depends on the instance.
pub fn standard(
    source: &PbrMaterial,
    mut image: impl FnMut(&MaterialTexture) -> Option<Handle<Image>>,
) -> StandardMaterial {
    let mut material = untextured(source);
    // Without the feature, Bevy's shader draws such a material white, whether or not it has the texture.
    if !cfg!(feature = "pbr_anisotropy_texture") && material.anisotropy_strength > 0.0 {
        warn_once("anisotropy needs subscene-bevy's feature `pbr_anisotropy_texture`".into());
        material.anisotropy_strength = 0.0;
    }
    if let Some(map) = source.textures.first() {
        material.uv_transform = map.uv_transform();
    }
    for map in &source.textures {
        let Some((texture, channel)) = slot(&mut material, map.slot) else {
            warn_once(format!("`{:?}` textures need one of subscene-bevy's `pbr_*` features", map.slot));
            continue;
        };
        *texture = image(map);
        *channel = if map.uv_set == 0 { UvChannel::Uv0 } else { UvChannel::Uv1 };
    }
    // Bevy's shader halves the reflectance where this texture scales it.
    #[cfg(feature = "pbr_specular_textures")]
    if material.specular_texture.is_some() {
        material.reflectance *= 2.0;
    }

    for (name, value, slot) in [
        ("normal_scale", source.normal_scale, TextureSlot::Normal),
        ("clearcoat_normal_scale", source.clearcoat_normal_scale, TextureSlot::ClearcoatNormal),
        ("occlusion_strength", source.occlusion_strength, TextureSlot::Occlusion),
    ] {
        if value != 1.0 && source.texture(slot).is_some() {
            warn_once(format!("Bevy's materials have no `{name}`, so it is drawn as 1"));
        }
    }
    material
}

fn untextured(source: &PbrMaterial) -> StandardMaterial {
    // Head on, Bevy reflects 0.16 times the square of `reflectance * specular_tint`.
    let reflectance = 2.5 * (source.ior - 1.0) / (source.ior + 1.0) * source.specular.sqrt();
    let specular_tint = source.specular_color.map(f32::sqrt);
    StandardMaterial {
        base_color: LinearRgba::from_vec4(source.color).into(),
        emissive: LinearRgba::from_vec3(source.emissive),
        metallic: source.metallic,
        perceptual_roughness: source.roughness,
        double_sided: source.double_sided,
        unlit: source.unlit,
        alpha_mode: match source.alpha {
            Alpha::Opaque => AlphaMode::Opaque,
            Alpha::Mask(cutoff) => AlphaMode::Mask(cutoff),
            Alpha::Blend => AlphaMode::Blend,
        },
        reflectance,
        specular_tint: LinearRgba::from_vec3(specular_tint).into(),
        specular_transmission: source.transmission,
        thickness: source.thickness,
        ior: source.ior,
        attenuation_distance: source.attenuation_distance,
        attenuation_color: LinearRgba::from_vec3(source.attenuation_color).into(),
        clearcoat: source.clearcoat,
        clearcoat_perceptual_roughness: source.clearcoat_roughness,
        anisotropy_strength: source.anisotropy_strength,
        anisotropy_rotation: source.anisotropy_rotation,
        ..Default::default()
    }
}

/// `None` if Bevy was built without it.
fn slot(material: &mut StandardMaterial, slot: TextureSlot) -> Option<(&mut Option<Handle<Image>>, &mut UvChannel)> {
    Some(match slot {
        TextureSlot::Color => (&mut material.base_color_texture, &mut material.base_color_channel),
        TextureSlot::MetallicRoughness => {
            (&mut material.metallic_roughness_texture, &mut material.metallic_roughness_channel)
        }
        TextureSlot::Normal => (&mut material.normal_map_texture, &mut material.normal_map_channel),
        TextureSlot::Occlusion => (&mut material.occlusion_texture, &mut material.occlusion_channel),
        TextureSlot::Emissive => (&mut material.emissive_texture, &mut material.emissive_channel),
        #[cfg(feature = "pbr_transmission_textures")]
        TextureSlot::Transmission => {
            (&mut material.specular_transmission_texture, &mut material.specular_transmission_channel)
        }
        #[cfg(feature = "pbr_transmission_textures")]
        TextureSlot::Thickness => (&mut material.thickness_texture, &mut material.thickness_channel),
        #[cfg(feature = "pbr_specular_textures")]
        TextureSlot::Specular => (&mut material.specular_texture, &mut material.specular_channel),
        #[cfg(feature = "pbr_specular_textures")]
        TextureSlot::SpecularColor => (&mut material.specular_tint_texture, &mut material.specular_tint_channel),
        #[cfg(feature = "pbr_multi_layer_material_textures")]
        TextureSlot::Clearcoat => (&mut material.clearcoat_texture, &mut material.clearcoat_channel),
        #[cfg(feature = "pbr_multi_layer_material_textures")]
        TextureSlot::ClearcoatRoughness => {
            (&mut material.clearcoat_roughness_texture, &mut material.clearcoat_roughness_channel)
        }
        #[cfg(feature = "pbr_multi_layer_material_textures")]
        TextureSlot::ClearcoatNormal => {
            (&mut material.clearcoat_normal_texture, &mut material.clearcoat_normal_channel)
        }
        #[cfg(feature = "pbr_anisotropy_texture")]
        TextureSlot::Anisotropy => (&mut material.anisotropy_texture, &mut material.anisotropy_channel),
        _ => return None,
    })
}
