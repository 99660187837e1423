//! What a designer says of a material.

use std::ops::RangeInclusive;

use serde::Deserialize;
use subscene_baking::{BakeError, Color, FileRef, Reader};
use subscene_runtime::glam::Affine2;
use subscene_runtime::prelude::*;

use super::plain::needs_target;
use super::{Map, Surface, UNUSED_MATERIAL_FIELD, imported};
use crate::baking::textures::{Image, Source};
use crate::{Alpha, Filter, TextureSlot, Wrap};

const FRACTION: RangeInclusive<f32> = 0.0..=1.0;
const NOT_NEGATIVE: RangeInclusive<f32> = 0.0..=f32::INFINITY;

/// Whatever is left out stays as the model, or the default, has it.
#[derive(Deserialize, Debug, Default)]
pub struct MaterialEdit {
    from: Option<ModelsMaterial>,
    color: Option<Color>,
    metallic: Option<f32>,
    roughness: Option<f32>,
    emissive: Option<Color>,
    alpha: Option<Alpha>,
    double_sided: Option<bool>,
    texture: Option<FileRef>,
    metallic_roughness_texture: Option<FileRef>,
    normal_texture: Option<FileRef>,
    emissive_texture: Option<FileRef>,
    occlusion_texture: Option<FileRef>,
    tiling: Option<Vec2>,
    offset: Option<Vec2>,
    wrap: Option<Wrap>,
    filter: Option<Filter>,
    unlit: Option<bool>,
    normal_scale: Option<f32>,
    occlusion_strength: Option<f32>,
    transmission: Option<f32>,
    thickness: Option<f32>,
    attenuation_distance: Option<f32>,
    attenuation_color: Option<Color>,
    ior: Option<f32>,
    specular: Option<f32>,
    specular_color: Option<Color>,
    clearcoat: Option<f32>,
    clearcoat_roughness: Option<f32>,
    anisotropy_strength: Option<f32>,
    /// In degrees.
    anisotropy_rotation: Option<f32>,
}

#[derive(Deserialize, Debug)]
struct ModelsMaterial {
    file: FileRef,
    name: String,
}

fn set<T>(target: &mut T, written: Option<T>) {
    if let Some(value) = written {
        *target = value;
    }
}

impl MaterialEdit {
    fn textures(&self) -> [(TextureSlot, &'static str, &Option<FileRef>); 5] {
        [
            (TextureSlot::Color, "texture", &self.texture),
            (TextureSlot::MetallicRoughness, "metallic_roughness_texture", &self.metallic_roughness_texture),
            (TextureSlot::Normal, "normal_texture", &self.normal_texture),
            (TextureSlot::Emissive, "emissive_texture", &self.emissive_texture),
            (TextureSlot::Occlusion, "occlusion_texture", &self.occlusion_texture),
        ]
    }

    /// The name of the field that chooses a slot's texture, if one does.
    pub fn field_for(&self, slot: TextureSlot) -> Option<&'static str> {
        let written = self.textures().into_iter().find(|(own, _, file)| *own == slot && file.is_some());
        written.map(|(_, name, _)| name).or(self.from.as_ref().map(|_| "from"))
    }

    /// An error comes with the name of its field.
    pub fn check(&self) -> Result<(), (&'static str, BakeError)> {
        let color = self.color.map(Color::rgba);
        let ranges = [
            ("metallic", self.metallic, FRACTION),
            ("roughness", self.roughness, FRACTION),
            ("color", color.map(Vec4::max_element), FRACTION),
            ("color", color.map(Vec4::min_element), FRACTION),
            ("occlusion_strength", self.occlusion_strength, FRACTION),
            ("transmission", self.transmission, FRACTION),
            ("specular", self.specular, FRACTION),
            ("clearcoat", self.clearcoat, FRACTION),
            ("clearcoat_roughness", self.clearcoat_roughness, FRACTION),
            ("anisotropy_strength", self.anisotropy_strength, FRACTION),
            ("thickness", self.thickness, NOT_NEGATIVE),
            ("attenuation_distance", self.attenuation_distance, NOT_NEGATIVE),
            ("ior", self.ior, 1.0..=f32::INFINITY),
        ];
        for (name, value, range) in ranges {
            if value.is_some_and(|value| !range.contains(&value)) {
                let end = if range.end().is_finite() { format!("to {}", range.end()) } else { "up".into() };
                return Err((name, format!("a material's `{name}` runs from {} {end}", range.start()).into()));
            }
        }
        let without_alpha = [
            ("emissive", self.emissive),
            ("attenuation_color", self.attenuation_color),
            ("specular_color", self.specular_color),
        ];
        for (name, color) in without_alpha {
            if color.and_then(Color::alpha).is_some_and(|alpha| alpha != 1.0) {
                return Err((name, format!("a material's `{name}` has no alpha").into()));
            }
        }
        Ok(())
    }

    fn apply_factors(&self, surface: &mut Surface) {
        let factors = &mut surface.factors;
        if let Some(color) = self.color {
            factors.color = color.rgb().extend(color.alpha().unwrap_or(factors.color.w));
            if color.rgba().w < 1.0 && factors.alpha == Alpha::Opaque {
                factors.alpha = Alpha::Blend;
            }
        }
        set(&mut factors.metallic, self.metallic);
        set(&mut factors.roughness, self.roughness);
        set(&mut factors.emissive, self.emissive.map(Color::rgb));
        set(&mut factors.alpha, self.alpha);
        set(&mut factors.double_sided, self.double_sided);
        set(&mut factors.unlit, self.unlit);
        set(&mut factors.normal_scale, self.normal_scale);
        set(&mut factors.occlusion_strength, self.occlusion_strength);
        set(&mut factors.transmission, self.transmission);
        set(&mut factors.thickness, self.thickness);
        set(&mut factors.attenuation_distance, self.attenuation_distance);
        set(&mut factors.attenuation_color, self.attenuation_color.map(Color::rgb));
        set(&mut factors.ior, self.ior);
        set(&mut factors.specular, self.specular);
        set(&mut factors.specular_color, self.specular_color.map(Color::rgb));
        set(&mut factors.clearcoat, self.clearcoat);
        set(&mut factors.clearcoat_roughness, self.clearcoat_roughness);
        set(&mut factors.anisotropy_strength, self.anisotropy_strength);
        set(&mut factors.anisotropy_rotation, self.anisotropy_rotation.map(f32::to_radians));
    }

    fn apply_textures(&self, surface: &mut Surface) {
        for (slot, _, file) in self.textures() {
            let Some(file) = file else { continue };
            let source = Source::Image(Image::File(file.clone()));
            // A new image is laid on as the one that it replaces.
            let map = surface.maps.entry(slot).or_insert_with(|| Map::new(source.clone()));
            map.source = source;
        }
        let scale = Affine2::from_scale(self.tiling.unwrap_or(Vec2::ONE));
        for map in surface.maps.values_mut() {
            if self.is_tiled() {
                map.transform = Affine2::from_translation(self.offset.unwrap_or_default()) * scale * map.transform;
            }
            set(&mut map.sampler.wrap, self.wrap.map(|wrap| [wrap; 2]));
            map.written_filter = self.filter.or(map.written_filter);
        }
    }

    fn is_tiled(&self) -> bool {
        self.tiling.is_some() || self.offset.is_some()
    }

    /// The first of its fields that is about how textures are laid on.
    fn field_that_needs_a_texture(&self) -> Option<&'static str> {
        let fields = [
            ("tiling", self.tiling.is_some()),
            ("offset", self.offset.is_some()),
            ("wrap", self.wrap.is_some()),
            ("filter", self.filter.is_some()),
        ];
        fields.into_iter().find(|(_, is_written)| *is_written).map(|(name, _)| name)
    }

    /// What to say if it has been applied to these surfaces, and to no others, in vain.
    pub fn unused_field<'a>(
        &self,
        mut surfaces: impl Iterator<Item = &'a Surface> + Clone,
    ) -> Option<(&'static str, BakeError)> {
        let is_dark = |surface: &Surface| surface.factors.emissive == Vec3::ZERO;
        if self.emissive_texture.is_some() && self.emissive.is_none() && surfaces.clone().all(is_dark) {
            let warning =
                BakeError::new("`emissive_texture` has no effect, as it multiplies `emissive`, which is black");
            return Some(("emissive_texture", warning.help("add `emissive: (1, 1, 1)`").code(UNUSED_MATERIAL_FIELD)));
        }
        let name = self.field_that_needs_a_texture().filter(|_| surfaces.all(|surface| surface.maps.is_empty()))?;
        Some((
            name,
            BakeError::new(format!("`{name}` has no effect, as there is no texture")).code(UNUSED_MATERIAL_FIELD),
        ))
    }

    /// What to say of it in a bake with no target.
    pub fn loss_without_target(&self) -> Option<BakeError> {
        let mut alone = Surface::default();
        self.apply_factors(&mut alone);
        if self.occlusion_texture.is_none()
            && self.field_that_needs_a_texture().is_none()
            && alone.beyond_plain().is_empty()
        {
            return None;
        }
        let mut lost = alone.beyond_plain();
        lost.extend(self.occlusion_texture.as_ref().map(|_| "its occlusion map"));
        lost.extend(self.field_that_needs_a_texture().map(|_| "how its textures are laid on"));
        Some(needs_target(format!("with no target, this material loses {}", lost.join(", "))))
    }

    /// It fails only if `from` names no material.
    pub fn apply(&self, surface: &mut Surface, reader: &mut Reader<'_>) -> Result<(), BakeError> {
        if let Some(ModelsMaterial { file, name }) = &self.from {
            let replacement = reader.memo((file.clone(), name.clone()), imported::named)?;
            surface.factors.clone_from(&replacement.factors);
            surface.maps.clone_from(&replacement.maps);
        }
        self.apply_factors(surface);
        self.apply_textures(surface);
        Ok(())
    }
}
