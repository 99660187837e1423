//! From a model's material to a [`Surface`].

use std::collections::{BTreeMap, BTreeSet};

use subscene_baking::{
    BakeError, FileRef, ModelMaterial, ModelSampler, ModelSpecularGlossiness, ModelTexture, ModelTextureSlot,
    ModelWrap, Reader,
};
use subscene_runtime::prelude::*;

use super::plain::needs_target;
use super::{Map, Surface, TEXTURE_COORDINATES, UvSets};
use crate::baking::textures::{Converted, Factors, Images, Source};
use crate::{Alpha, Filter, PbrMaterial, Sampler, TextureSlot, Wrap};

type Textures = BTreeMap<ModelTextureSlot, ModelTexture>;

fn slot_of(slot: ModelTextureSlot) -> Option<TextureSlot> {
    Some(match slot {
        ModelTextureSlot::Color => TextureSlot::Color,
        ModelTextureSlot::MetallicRoughness => TextureSlot::MetallicRoughness,
        ModelTextureSlot::Normal => TextureSlot::Normal,
        ModelTextureSlot::Occlusion => TextureSlot::Occlusion,
        ModelTextureSlot::Emissive => TextureSlot::Emissive,
        ModelTextureSlot::Transmission => TextureSlot::Transmission,
        ModelTextureSlot::Thickness => TextureSlot::Thickness,
        ModelTextureSlot::Specular => TextureSlot::Specular,
        ModelTextureSlot::SpecularColor => TextureSlot::SpecularColor,
        ModelTextureSlot::Clearcoat => TextureSlot::Clearcoat,
        ModelTextureSlot::ClearcoatRoughness => TextureSlot::ClearcoatRoughness,
        ModelTextureSlot::ClearcoatNormal => TextureSlot::ClearcoatNormal,
        ModelTextureSlot::Anisotropy => TextureSlot::Anisotropy,
        _ => return None,
    })
}

fn sampler_of(sampler: ModelSampler) -> Sampler {
    let filter = |is_nearest| if is_nearest { Filter::Nearest } else { Filter::Linear };
    let wrap = sampler.wrap.map(|wrap| match wrap {
        ModelWrap::Mirror => Wrap::Mirror,
        ModelWrap::Clamp => Wrap::Clamp,
        _ => Wrap::Repeat,
    });
    Sampler {
        wrap,
        magnify: filter(sampler.magnifies_nearest),
        minify: filter(sampler.minifies_nearest),
        mipmap: filter(sampler.picks_nearest_mipmap),
    }
}

fn factors_of(material: &ModelMaterial) -> PbrMaterial {
    let otherwise = if material.is_blended { Alpha::Blend } else { Alpha::Opaque };
    PbrMaterial {
        color: material.color,
        metallic: material.metallic,
        roughness: material.roughness,
        emissive: material.emissive,
        alpha: material.alpha_cutoff.map_or(otherwise, Alpha::Mask),
        double_sided: material.double_sided,
        unlit: material.is_unlit,
        normal_scale: material.normal_scale,
        occlusion_strength: material.occlusion_strength,
        transmission: material.transmission,
        thickness: material.thickness,
        attenuation_distance: material.attenuation_distance,
        attenuation_color: material.attenuation_color,
        ior: material.ior,
        specular: material.specular,
        specular_color: material.specular_color,
        clearcoat: material.clearcoat,
        clearcoat_roughness: material.clearcoat_roughness,
        clearcoat_normal_scale: material.clearcoat_normal_scale,
        anisotropy_strength: material.anisotropy_strength,
        anisotropy_rotation: material.anisotropy_rotation,
        textures: Vec::new(),
    }
}

/// A model's reader may have filled in only the four basic textures.
fn textures_of(material: &ModelMaterial) -> Textures {
    if !material.textures.is_empty() {
        return material.textures.clone();
    }
    let basic = [
        (ModelTextureSlot::Color, &material.color_texture),
        (ModelTextureSlot::MetallicRoughness, &material.metallic_roughness_texture),
        (ModelTextureSlot::Normal, &material.normal_texture),
        (ModelTextureSlot::Emissive, &material.emissive_texture),
    ];
    basic.into_iter().filter_map(|(slot, image)| Some((slot, ModelTexture::new(image.clone()?)))).collect()
}

/// The first two sets, unless the textures use others.
fn choose_uv_sets(textures: &Textures) -> UvSets {
    let mut chosen = Vec::new();
    for set in textures.values().map(|texture| texture.uv_set).chain([0, 1]) {
        if chosen.len() < 2 && !chosen.contains(&set) {
            chosen.push(set);
        }
    }
    UvSets([chosen[0].min(chosen[1]), chosen[0].max(chosen[1])])
}

fn are_laid_alike<'t>(textures: impl Iterator<Item = &'t ModelTexture>) -> bool {
    let ways: Vec<_> = textures.map(|texture| (texture.uv_set, texture.transform)).collect();
    ways.iter().all(|way| *way == ways[0])
}

impl Surface {
    /// What a message calls it.
    pub fn describe(&self, file: &FileRef) -> String {
        match &self.name {
            Some(name) => format!("the material `{name}` of `{}`", file.path()),
            None => format!("a material of `{}`", file.path()),
        }
    }

    fn map_of(&self, source: Source, texture: &ModelTexture) -> Map {
        Map {
            uv_set: u8::from(texture.uv_set == self.uv_sets.0[1]),
            transform: texture.transform,
            sampler: sampler_of(texture.sampler),
            has_mipmaps: !texture.sampler.ignores_mipmaps,
            ..Map::new(source)
        }
    }

    pub fn imported(
        material: &ModelMaterial,
        file: &FileRef,
        images: &Images<'_>,
        reader: &mut Reader<'_>,
    ) -> Result<Self, BakeError> {
        let textures = textures_of(material);
        let name = (!material.name.is_empty()).then(|| material.name.as_str().into());
        let mut surface =
            Self { name, factors: factors_of(material), maps: BTreeMap::new(), uv_sets: choose_uv_sets(&textures) };
        for (slot, texture) in &textures {
            if let Some(slot) = slot_of(*slot) {
                surface.maps.insert(slot, surface.map_of(Source::Image(images.name(&texture.image)?), texture));
            }
        }
        let subject = surface.describe(file);
        if reader.target().is_none() {
            let mut lost = surface.beyond_plain();
            lost.extend(material.specular_glossiness.map(|_| "its specular-glossiness surface"));
            lost.extend((!are_laid_alike(textures.values())).then_some("each texture's own coordinates"));
            if !lost.is_empty() {
                reader.warn(needs_target(format!("with no target, {subject} loses {}", lost.join(", "))));
            }
            if let Some(factors) = &material.specular_glossiness {
                surface.approximate(factors, textures.get(&ModelTextureSlot::Diffuse), images)?;
            }
            return Ok(surface);
        }

        if textures.values().map(|texture| texture.uv_set).collect::<BTreeSet<_>>().len() > 2 {
            let message =
                format!("{subject} uses more than two sets of texture coordinates, and the rest get the first");
            reader.warn(BakeError::new(message).code(TEXTURE_COORDINATES));
        }
        if let Some(factors) = &material.specular_glossiness {
            let pair =
                [ModelTextureSlot::Diffuse, ModelTextureSlot::SpecularGlossiness].map(|slot| textures.get(&slot));
            if !are_laid_alike(pair.into_iter().flatten()) {
                let message = format!(
                    "the specular map of {subject} is merged with its diffuse map, and so is laid on as that is"
                );
                reader.warn(BakeError::new(message).code(TEXTURE_COORDINATES));
            }
            surface.convert(Factors::new(factors), pair, images)?;
        }
        Ok(surface)
    }

    /// What a plain material can hold of a specular-glossiness surface: its diffuse colour, unless it has a colour map already.
    fn approximate(
        &mut self,
        factors: &ModelSpecularGlossiness,
        diffuse: Option<&ModelTexture>,
        images: &Images<'_>,
    ) -> Result<(), BakeError> {
        if self.maps.contains_key(&TextureSlot::Color) {
            return Ok(());
        }
        let Some(diffuse) = diffuse else { return self.convert(Factors::new(factors), [None, None], images) };
        self.maps.insert(TextureSlot::Color, self.map_of(Source::Image(images.name(&diffuse.image)?), diffuse));
        self.factors.color = factors.diffuse;
        self.factors.metallic = 0.0;
        self.factors.roughness = 1.0 - factors.glossiness;
        Ok(())
    }

    /// Replaces its colour, metalness and roughness with those of a specular-glossiness surface.
    fn convert(
        &mut self,
        factors: Factors,
        pair: [Option<&ModelTexture>; 2],
        images: &Images<'_>,
    ) -> Result<(), BakeError> {
        let slots = [TextureSlot::Color, TextureSlot::MetallicRoughness];
        self.maps.retain(|slot, _| !slots.contains(slot));
        let Some(first) = pair[0].or(pair[1]) else {
            let Converted { color, metallic, roughness } = factors.convert(Vec4::ONE, Vec4::ONE);
            self.factors = PbrMaterial { color, metallic, roughness, ..self.factors.clone() };
            return Ok(());
        };
        let [diffuse, specular] = pair.map(|texture| texture.map(|texture| images.name(&texture.image)).transpose());
        let map = self.map_of(Source::SpecularGlossiness(factors, [diffuse?, specular?]), first);
        self.maps.extend(slots.map(|slot| (slot, map.clone())));
        self.factors = PbrMaterial { color: Vec4::ONE, metallic: 1.0, roughness: 1.0, ..self.factors.clone() };
        Ok(())
    }
}

/// One of a model's materials, by name.
pub fn named((file, name): &(FileRef, String), reader: &mut Reader<'_>) -> Result<Surface, BakeError> {
    let model = reader.model(file)?;
    Surface::imported(model.find_material(name)?, file, &Images::of(file, &model), reader)
}
